"""What a repair returns."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from repro.auditing import AuditResult, jsonable
from repro.auditing.models import SequenceClassifier
from repro.files import AnyPath, expand, together
from repro.repairing import _saving
from repro.repairing._remedies import logits_of
from repro.repairing._splits import PARTS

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
    measures: pd.DataFrame = field(repr=False)
    remedies: pd.DataFrame = field(repr=False)
    audits: dict[str, AuditResult] = field(repr=False)
    chance: float = field(repr=False)
    parts: pd.Series = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    _classifier: SequenceClassifier = field(repr=False)
    _head: Any = field(repr=False)
    _sources: tuple[Path, ...] = field(repr=False)  # what saving must leave alone
    _sample: tuple[list[Any], Any] = field(repr=False)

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
        content = self.to_dict()
        with together(_saving.free_folder(folder, self._sources)) as temporary:
            _saving.write_report(content, temporary)
            if self.has_model:
                texts, vectors = self._sample
                parts = self.model, self._classifier.tokenizer, content
                _saving.write_model(*parts, temporary / "model")
                _saving.check_model(temporary / "model", texts, logits_of(self._head, vectors))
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
            "rows": {name: int((self.parts == name).sum()) for name in PARTS},
            "measures": self.measures.to_dict("index"),
            "chance": self.chance,
            "remedies": self.remedies.to_dict("index"),
            "audits": {when: audit.to_dict() for when, audit in self.audits.items()},
            "settings": self.settings,
            "notes": self.notes,
        }
        return dict(jsonable(content))

    def __str__(self) -> str:
        return _saving.summary(self.to_dict())
