"""What a repair returns, and how it is printed and saved."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from repro.auditing import AuditResult, jsonable
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.files import AnyPath, expand, together
from repro.models import saving
from repro.report import free_folder, render, write_json_and_html


@dataclass(frozen=True, eq=False)
class Repair:
    """It shows as a summary, when printed or in a notebook.

    `outcome` is "repaired" or "reduced", which come with a `model`; or else "no remedy helps",
    "nothing to repair" or "too few rows to tell". `conclusion` gives the reason. If a layer was
    fitted, whether or not it was kept, `settings` has its `strength`.

    `measures` has the columns `before`, `after` and `change`, each with a 95% interval as
    `before_low`, `before_high` and so on. `changed` is the share of predictions that differ, and
    `audits` holds the full audits, under "before" and "after". In all three, each row is scored by
    a layer that was fitted and tuned without it. `parts` has each row's fold, by its position.
    """

    outcome: str
    conclusion: str
    measures: pd.DataFrame
    changed: float
    audits: dict[str, AuditResult]
    parts: pd.Series
    settings: dict[str, Any]
    notes: tuple[str, ...]
    _classifier: SequenceClassifier
    _head: nn.Linear

    @property
    def has_model(self) -> bool:
        return self.outcome in ("repaired", "reduced")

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
        with together(require_free(folder, self._classifier)) as temporary:
            write_json_and_html(temporary, "repair", self.to_dict(), repair=self)
            if self.has_model:
                self._write_model(temporary / "model")
            return [expand(folder) / path.name for path in temporary.iterdir()]

    def to_dict(self) -> dict[str, Any]:
        """The result for JSON. What is undefined or unbounded is `None`."""
        plain = "outcome", "conclusion", "has_model", "changed", "settings", "notes"
        return jsonable(
            {
                "format": 2,  # raised when a key goes or changes its meaning
                **{name: getattr(self, name) for name in plain},
                "rows": len(self.parts),
                "measures": self.measures.to_dict("index"),
                "audits": {when: audit.to_dict() for when, audit in self.audits.items()},
            }
        )

    def __repr__(self) -> str:
        return render("repair.txt", repair=self)

    def _write_model(self, folder: Path) -> None:
        tokenizer = deepcopy(self._classifier.tokenizer)
        tokenizer("a")  # or it would be saved with the truncation of its last call
        with saving():
            self.model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        (folder / "README.md").write_text(render("model-card.txt", repair=self), "utf-8")
        if not SequenceClassifier(str(folder), "cpu").last_layer.weight.equal(
            self._head.weight.cpu()
        ):
            raise InputError("The saved model did not load with its new layer, so it was not kept.")


def require_free(out: AnyPath, source: SequenceClassifier) -> Path:
    return free_folder(out, source.name, "repair.json", "repair.html")
