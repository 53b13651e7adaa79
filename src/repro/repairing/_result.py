"""What a repair returns, and how it is printed and saved."""

import os
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from repro.auditing import AuditResult, jsonable
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.files import AnyPath, expand, together, writable_folder
from repro.models import quietly
from repro.report import render, write_json_and_html

_FORMAT = 1  # raised when a key of `to_dict` goes or changes its meaning


@dataclass(frozen=True, eq=False)
class Repair:
    """Print it for a summary.

    `outcome` is "repaired" or "partly repaired", which come with a `model`; or else "no remedy
    helps", "nothing to repair" or "too few rows to tell". `conclusion` gives the reason.
    `remedy` is the one that was chosen and tested, whether or not the test bore it out.

    `measures` is from the test rows, with the columns `before`, `after` and `change`, each with a
    95% interval as `before_low`, `before_high` and so on. Leakage is a probe's balanced accuracy
    within task classes, to be set against `chance`. `audits` holds the full audits of the test
    rows, under "before" and "after". `remedies` is from the validation rows. `parts` says where
    each row of the table went, by its position.
    """

    outcome: str
    conclusion: str
    remedy: str | None
    measures: pd.DataFrame
    remedies: pd.DataFrame
    audits: dict[str, AuditResult]
    chance: float
    parts: pd.Series
    settings: dict[str, Any]
    notes: tuple[str, ...]
    _classifier: SequenceClassifier
    _head: torch.nn.Linear | None
    _source: Path  # the model's folder, if it has one, which saving must leave alone
    _sample: tuple[Any, Any]  # a few texts, and the logits that were measured for them

    @property
    def has_model(self) -> bool:
        return self._head is not None

    @cached_property
    def model(self) -> Any:
        """A copy of the Hugging Face model with its new last layer, or `None`."""
        if not self.has_model:
            return None
        return deepcopy(self._classifier.model, {id(self._classifier.last_layer): self._head})

    def save(self, folder: AnyPath) -> list[Path]:
        """Write `repair.json`, `repair.html` and, if there is one, `model`: all of them or none.

        A folder that already has a `model`, or that lies in the source's, is refused.
        """
        with together(free_folder(folder, self._source)) as temporary:
            write_json_and_html(temporary, "repair", self.to_dict(), repair=self)
            if self.has_model:
                self._write_model(temporary / "model")
            names = sorted(path.name for path in temporary.iterdir())
        return [expand(folder) / name for name in names]

    def to_dict(self) -> dict[str, Any]:
        """The result for JSON. What is undefined or unbounded is `None`."""
        content = {
            "format": _FORMAT,
            "outcome": self.outcome,
            "conclusion": self.conclusion,
            "has_model": self.has_model,
            "remedy": self.remedy,
            "rows": self.parts.value_counts().to_dict(),
            "measures": self.measures.to_dict("index"),
            "chance": self.chance,
            "remedies": self.remedies.to_dict("index"),
            "audits": {when: audit.to_dict() for when, audit in self.audits.items()},
            "settings": self.settings,
            "notes": self.notes,
        }
        return jsonable(content)

    def __str__(self) -> str:
        return render("repair.txt", repair=self)

    def __repr__(self) -> str:
        return f"Repair(outcome={self.outcome!r}, remedy={self.remedy!r})"

    def _write_model(self, folder: Path) -> None:
        tokenizer = deepcopy(self._classifier.tokenizer)
        tokenizer("a")  # or it would be saved with the truncation of its last call
        try:
            with quietly():
                self.model.save_pretrained(folder)
                tokenizer.save_pretrained(folder)
        except Exception as error:  # on a full disk, safetensors and tokenizers raise no OSError
            raise OSError(f"The model could not be written, so nothing was: {error}") from error
        card = render("model-card.txt", repair=self)
        (folder / "README.md").write_text(card, encoding="utf-8")
        self._check_model(folder)

    def _check_model(self, folder: Path) -> None:
        """Load what was saved, and refuse it unless it gives the logits that were measured."""
        texts, measured = self._sample
        saved = SequenceClassifier(str(folder), "cpu")
        error = abs(saved.run(*texts)[0] - measured).max()
        rounding = max(1e-3, 16 * torch.finfo(saved.model.dtype).eps)
        if not error <= rounding * max(abs(measured).max(), 1):
            raise InputError(
                f"The saved model's logits were out by {error:.2g}, so it was not kept."
            )


def free_folder(out: AnyPath, source: Path) -> Path:
    """The folder, if writing there can replace neither an input nor any model."""
    real = expand(out).resolve()
    if source.exists() and any(map(source.samefile, filter(Path.exists, [real, *real.parents]))):
        raise InputError(f"Writing in {out} would change {source}. Choose another folder.")
    if os.path.lexists(real / "model"):
        raise InputError(
            f"{out} already has a model, and no model is ever overwritten. Choose another folder."
        )
    return writable_folder(out, "repair.json", "repair.html")
