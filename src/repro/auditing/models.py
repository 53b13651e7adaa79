"""Running a Hugging Face classifier and judging an erasure: the part that needs torch."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm.auto import tqdm

from repro.auditing import audit_rows, example_table
from repro.errors import InputError
from repro.files import AnyPath
from repro.models import (
    Batch,
    Transformer,
    evaluating,
    hook,
    text_columns,
    tiny_tokenizer,
    train_tiny_bert,
)
from repro.probes import Leakage, LinearProbe, leakage

__all__ = ["SequenceClassifier", "example_model", "judge_erasure", "split_rows"]

Texts = Iterable[str]

_MAX_ROWS = 20_000  # more would only cost time
_BATCH_SIZE, _STEPS = 32, 120


class SequenceClassifier:
    """A trained classifier, by its name on the hub or its folder. No remote code is run.

    `model` and `tokenizer` are Hugging Face's own objects, and `labels` names the outputs. `head`
    is the last linear layer, and a text's *vector* is what that layer reads. A model in half
    precision runs as it is, while its logits, its vectors and `head` come in float32.
    """

    def __init__(self, name: str, device: str | None = None) -> None:
        self._transformer = Transformer.load(name, "classifier", device)
        self.model, self.tokenizer = self._transformer.model, self._transformer.tokenizer
        self.device, config = self.model.device, self.model.config
        if config.problem_type == "multi_label_classification" and config.num_labels > 1:
            raise InputError(
                f"{name} gives several labels a text. Audit one label's score at a time."
            )
        self.labels = [str(config.id2label[i]) for i in range(config.num_labels)]
        head = self.last_layer = self.model.get_submodule(self._transformer.head.module)
        self.head = head if head.weight.dtype == torch.float32 else deepcopy(head).float()
        self.truncated = 0  # texts that were too long, in the last call

    def run(self, texts: Texts, second_texts: Texts | None = None) -> tuple[Any, Any]:
        """The logits and the vectors, as arrays. The vectors are `None` for an unusual head."""
        order, logits, vectors, seen = [], [], [], []
        site = self._transformer.head

        def note(states: Tensor) -> Tensor:
            seen.append(states)
            return states

        with evaluating(self.model), hook(self.model, site, note):
            for batch in self._batches(texts, second_texts):
                logits.append(self.model(**batch.inputs).logits.float().cpu())
                found = self._transformer.vectors(site, seen.pop(), batch.inputs["input_ids"])
                vectors.append(found.float().cpu())
                order.append(batch.rows)
            back = torch.cat(order).argsort()
            all_logits, all_vectors = torch.cat(logits)[back], torch.cat(vectors)[back]
            again = self.head(all_vectors.to(self.device)).cpu()
        rounding = 4 * torch.finfo(self.model.dtype).eps
        usual = again.shape == all_logits.shape and again.allclose(all_logits, rounding, 1e-3)
        return all_logits.numpy(), all_vectors.numpy() if usual else None

    def _batches(self, texts: Texts, second_texts: Texts | None) -> Iterator[Batch]:
        first, *second = text_columns(texts, second_texts)
        self.truncated = 0
        with tqdm(desc="scoring", total=len(first), leave=False, delay=5, disable=None) as bar:
            for batch in self._transformer.batches(first, second[0] if second else None):
                self.truncated += batch.truncated
                yield batch
                bar.update(len(batch.rows))


def split_rows(rows: pd.DataFrame, seed: int | None = 0) -> tuple[Any, Any]:
    """The positions of two random halves, which share no `groups`, or else no `pairs` or `text`."""
    unit = _units(rows)
    place = np.random.default_rng(seed).permutation(unit.max() + 1)[unit] / (unit.max() + 1)
    reach = min(0.5, _MAX_ROWS / 2 / len(rows))
    return np.flatnonzero(place < reach), np.flatnonzero(place >= 1 - reach)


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
    found = leakage(test, unseen["concept"], unseen["task"], _units(unseen), seed)
    scores = _leakage_scores(found, "") | _leakage_scores(found.within, "within_")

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
    names = [name + end for name in ("probe", "nonlinear") for end in ("", "_low", "_high")]
    values = [np.nan] * (len(names) + 1)
    if found:
        linear = found.linear, *found.linear_interval
        values = [*linear, found.nonlinear, *found.nonlinear_interval, found.chance]
    return {prefix + name: value for name, value in zip([*names, "chance"], values, strict=True)}
