"""Running a Hugging Face classifier and judging an erasure: the part that needs torch."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import torch

from repro.auditing import audit_rows, example_table
from repro.errors import InputError
from repro.files import AnyPath
from repro.models import Transformer, evaluating, load_pretrained, tiny_tokenizer, train_tiny_bert
from repro.probes import Leakage, LinearProbe, leakage

__all__ = ["SequenceClassifier", "example_model", "judge_erasure", "split_rows"]

_MAX_ROWS = 20_000  # more would only cost time
_BATCH_SIZE, _STEPS = 32, 120
_LEAKAGE = (
    "chance",
    "probe",
    "probe_low",
    "probe_high",
    "nonlinear",
    "nonlinear_low",
    "nonlinear_high",
)


class SequenceClassifier(Transformer):
    """A trained classifier, by its name on the hub or its folder. No remote code is run.

    `model` and `tokenizer` are Hugging Face's own objects, and `labels` names the outputs. `head`
    is the last linear layer, and a text's *vector* is what that layer reads. A model in half
    precision runs as it is, while its logits, its vectors and `head` come in float32; `last_layer`
    is then the model's own. `truncated` counts the texts that were too long, in the last run.
    """

    def __init__(self, name: str, device: str | None = None) -> None:
        super().__init__(*load_pretrained(name, "classifier", device))
        self.labels = [str(self.config.id2label[i]) for i in range(self.config.num_labels)]
        if self.config.problem_type == "multi_label_classification" and len(self.labels) > 1:
            raise InputError(
                f"{name} gives several labels a text. Audit one label's score at a time."
            )
        head, self._has_vectors = self.last_layer, self.ends_in_linear()
        self.head = head if head.weight.dtype == torch.float32 else deepcopy(head).float()

    def run(
        self, texts: Iterable[str], second_texts: Iterable[str] | None = None
    ) -> tuple[Any, Any]:
        """The logits and the vectors, as arrays. The vectors are `None` for an unusual head."""
        with evaluating(self.model):
            parts = [
                [batch.rows, *(output.float().cpu() for output in self.predict(batch.inputs))]
                for batch in self.batches(texts, second_texts)
            ]
        rows, logits, vectors = map(np.concatenate, zip(*parts, strict=True))
        return logits[rows.argsort()], vectors[rows.argsort()] if self._has_vectors else None


def split_rows(rows: pd.DataFrame, seed: int | None = 0) -> tuple[Any, Any]:
    """The positions of two random halves, which share no `groups`, or else no `pairs` or `text`."""
    unit = _units(rows)
    place = np.random.default_rng(seed).permutation(unit.max() + 1)[unit] / (unit.max() + 1)
    share = min(0.5, _MAX_ROWS / 2 / len(rows))
    return np.flatnonzero(place < share), np.flatnonzero(place >= 1 - share)


def judge_erasure(
    classifier: SequenceClassifier, vectors: Any, rows: pd.DataFrame, halves: Any, **options: Any
) -> dict[str, Any]:
    """Scores on the second of `halves`, with the head frozen and with one refitted on the first.

    `rows` has the columns `task` and `concept`, and perhaps `groups`. `options` go to `audit`.
    `probe` and `nonlinear` are `leakage`'s balanced accuracies for the concept, inside the second
    half, with bounds as `probe_low`, `probe_high` and so on, and `chance`. The same keys after
    `within_` hold the task fixed.
    """
    if vectors is None:
        raise InputError("this model's logits do not come from one last linear layer.")
    (train, known), (test, unseen) = ((vectors[half], rows.iloc[half]) for half in halves)
    seed = options.get("random_state", 0)
    pooled = leakage(test, unseen["concept"], unseen["task"], _units(unseen), seed)
    scores = _leakage_scores(pooled, "") | _leakage_scores(pooled.within, "within_")

    with torch.no_grad():
        frozen = classifier.head(torch.as_tensor(test, device=classifier.device))
    head = LinearProbe().fit(train, known["task"])
    both = unseen["task"].isin(head.classes_).to_numpy()
    refitted = options | {"classes": head.classes_}
    results = {
        "frozen": audit_rows(frozen, unseen, **options),
        "refitted": audit_rows(head.decision_function(test)[both], unseen[both], **refitted),
    }
    for name, result in results.items():
        cells = result.cells[result.cells["rows"] > 0]
        scores |= {
            f"{name}_accuracy": float(np.average(cells["tpr"], weights=cells["rows"])),
            f"{name}_worst_group": float(cells["tpr"].min()),
            f"{name}_effect": result.effect,
            f"{name}_verdict": result.verdict,
        }
    return scores


def example_model(folder: AnyPath, seed: int = 0) -> str:
    """Train a two-layer BERT on reviews whose genre mostly tells their sentiment, and save it."""
    from transformers import BertForSequenceClassification

    rows = example_table(_BATCH_SIZE * _STEPS, kappa=0.9, seed=seed + 1)  # not the rows to audit
    words = sorted(set(re.findall(r"\w+|\S", " ".join(rows["text"]).lower())))
    tokenizer = tiny_tokenizer(words, model_max_length=64)
    tokens = dict(tokenizer(rows["text"].tolist(), padding=True, return_tensors="pt"))
    tokens["labels"] = torch.tensor((rows["sentiment"] == "positive").tolist()).long()

    def losses(model: Any) -> Iterator[torch.Tensor]:
        for batch in torch.arange(len(rows)).view(_STEPS, _BATCH_SIZE):
            yield model(**{name: values[batch] for name, values in tokens.items()}).loss

    train_tiny_bert(
        folder,
        BertForSequenceClassification,
        tokenizer,
        losses,
        seed,
        adam={"lr": 2e-3},
        hidden_size=32,
        intermediate_size=64,
        max_position_embeddings=64,
        initializer_range=0.1,  # the usual 0.02 suits a far wider model
        id2label={0: "negative", 1: "positive"},
    )
    return str(folder)


def _units(rows: pd.DataFrame) -> Any:
    """A code shared by rows that must not be parted."""
    roles = [role for role in ("groups", "pairs", "text") if role in rows]
    return pd.factorize(rows[roles[0]])[0] if roles else np.arange(len(rows))


def _leakage_scores(found: Leakage | None, prefix: str) -> dict[str, Any]:
    keys = [prefix + key for key in _LEAKAGE]
    if not found:
        return dict.fromkeys(keys, np.nan)
    linear = found.linear, *found.linear_interval
    nonlinear = found.nonlinear, *found.nonlinear_interval
    return dict(zip(keys, [found.chance, *linear, *nonlinear], strict=True))
