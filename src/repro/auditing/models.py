"""Running a Hugging Face classifier: the part of the audit that needs torch."""

from typing import Any

import numpy as np

from repro.errors import InputError
from repro.models import Texts, Transformer, evaluating, load_pretrained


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

    def run(self, texts: Texts, second_texts: Texts | None = None) -> tuple[Any, Any]:
        """The logits and the vectors, as arrays. The vectors are `None` for an unusual head."""
        with evaluating(self.model):
            parts = [
                [batch.rows, *(output.float().cpu() for output in self.predict(batch.inputs))]
                for batch in self.batches(texts, second_texts)
            ]
        rows, logits, vectors = map(np.concatenate, zip(*parts, strict=True))
        order = rows.argsort()
        return logits[order], vectors[order] if self._has_vectors else None
