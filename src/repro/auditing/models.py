"""Running a Hugging Face classifier, and training one for examples: the part that needs torch."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from repro.auditing import example_table
from repro.errors import InputError
from repro.files import AnyPath
from repro.models import Transformer, evaluating, load_pretrained, tiny_tokenizer, train_tiny_bert

_BATCH_SIZE, _STEPS = 32, 120


class SequenceClassifier(Transformer):
    """A trained classifier, by its name on the hub or its folder. No remote code is run.

    `model` and `tokenizer` are Hugging Face's own objects, and `labels` names the outputs. A text's
    *vector* is what `last_layer` reads. A model in half precision runs as it is, while its logits
    and vectors come in float32. `truncated` counts the texts that were too long, in the last run.
    """

    def __init__(self, name: str, device: str | None = None) -> None:
        super().__init__(*load_pretrained(name, "classifier", device))
        self.labels = [str(label) for _, label in sorted(self.model.config.id2label.items())]
        kind = self.model.config.problem_type
        if kind == "regression" or (kind == "multi_label_classification" and len(self.labels) > 1):
            raise InputError(
                f"{name} gives quantities, or several labels a text, and not a choice of one class "
                f"(problem_type={kind!r}). Put one output in a column, and audit that score."
            )
        self._has_vectors = self.ends_in_linear()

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
