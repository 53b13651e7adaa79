"""What an audit returns, in numbers and in words."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

ALPHA = 0.05  # the level of the test, and one less the confidence of the bounds
LABELS = ["task", "concept", "against", "output"]  # the columns that hold the user's labels
_FORMAT = 1  # raised when a key of `to_dict` goes or changes its meaning
_MAX_PARTS = 1000  # in `to_dict`


@dataclass(frozen=True, eq=False)
class AuditResult:
    """Effects are in units of `gap`, the distance between the task classes' mean scores.

    `effects` has a row for each part of the effect: a task class, a concept class, another that it
    is set `against`, an output and a measure. `effect` is the largest part in size, and `interval`
    bounds it with 95% confidence. `cells` has the rows and the true-positive rate of each task
    class and concept class, and `tpr_gap`, that rate less the rate of the task class's other rows.

    `detectable` is the smallest effect that would be called "depends" four times in five, in any
    part, with sure labels. `label_noise` is the share of wrong task labels that best fits the
    finding, or `None` if there is no finding or noise cannot produce it. `kappa` is the share of
    rows that agree when task classes and concept classes are paired as well as they can be.

    `scale` names what the scores were taken for, and `reading` says it in words. The rates in
    `cells` are those at `threshold`; ratings without one have none. `rows_needed` is about how many
    rows like these would settle an inconclusive verdict, or `None` if no likely number would.
    `recheck` has the positions of the rows whose labels the model contradicts, the grossest first,
    if ordinary label noise would explain a finding. It is otherwise empty. `own_scores` has each
    row's score as it was compared: with several outputs, that of the row's own class.
    """

    verdict: str
    p_value: float
    effect: float
    interval: tuple[float, float]
    margin: float
    n: int
    kappa: float
    gap: float
    detectable: float
    label_noise: float | None
    causal: bool  # whether the rows were edited pairs
    effects: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)  # about these rows
    # A stored result may lack these.
    scale: str | None = None
    threshold: float | None = None
    rows_needed: int | None = None
    reading: str = field(default="", repr=False)
    recheck: tuple[int, ...] = field(default=(), repr=False)
    own_scores: Any = field(default=None, repr=False)

    @property
    def conclusion(self) -> str:
        """The verdict in words, with what would settle it and how the scores were read."""
        words = self._finding()
        if self.rows_needed:
            truth = "the effect is as estimated" if self.p_value <= ALPHA else "there is no effect"
            words += f" If {truth}, about {self.rows_needed:,} rows like these would settle it."
        return f"{words} {self.reading}"

    def _finding(self) -> str:
        if self.verdict == "not identifiable":
            return (
                "Rows that have the same true label, and agree in all else that is held fixed, "
                "never differ in the concept. So these rows cannot show whether the model depends "
                "on it, nor that it does not."
            )
        claim = "Among rows with the same true label, the scores differ with the concept"
        if self.causal:
            claim = "Editing the concept changes the scores"
        if self.verdict == "depends":
            return f"{claim} by more than the margin."
        if self.verdict == "negligible":
            return f"{claim} by less than the margin, if at all."
        if self.recheck:
            return f"{claim}, but wrong labels in 3% of the rows, or fewer, would explain that."
        if self.p_value <= ALPHA:
            return f"{claim}, but these rows cannot tell whether by more than the margin."
        return "These rows show no clear difference, but cannot rule out one above the margin."

    @property
    def caveats(self) -> tuple[str, ...]:
        """What no audit of this kind can rule out."""
        if self.causal:
            return (
                "This shows cause only if each edit changed the concept and nothing else.",
                "Changes that go both ways and cancel look like a noisy scorer, so they never give "
                'the verdict "depends".',
            )
        return (
            "A difference does not show that the model uses the concept. To show that, edit the "
            "concept in each text, and mark each text and its copy with --pairs.",
            "A model that ignores the concept can score its classes differently if their texts "
            "differ in another way, as when one group writes more plainly.",
            "Many wrong task labels can make a difference too.",
            "If rows share an author or a source, name that column with --groups.",
        )

    def largest(self, count: int) -> pd.DataFrame:
        """Rows of `effects`: that of `effect`, those surely largest, then those estimated so."""
        sure = np.maximum(self.effects["lower"], -self.effects["upper"]).clip(lower=0)
        size = self.effects["effect"].abs().where(lambda size: size <= self.effect, 0)
        return self.effects.iloc[np.lexsort([-size, -sure, size != self.effect])[:count]]

    def to_dict(self) -> dict[str, Any]:
        """The result for JSON. What is undefined or unbounded is `None`; labels are text."""
        content = {
            "format": _FORMAT,
            **asdict(self),
            "conclusion": self.conclusion,
            "caveats": self.caveats,
            "effects": _records(self.largest(_MAX_PARTS).sort_index()),
            "cells": _records(self.cells),
        }
        del content["own_scores"]
        return jsonable(content)


def _records(table: pd.DataFrame) -> Any:
    return table.astype(dict.fromkeys(table.filter(LABELS), str)).to_dict("records")


def jsonable(content: dict[str, Any]) -> dict[str, Any]:
    """As JSON would hold it, with `None` for what is undefined or unbounded."""
    text = json.dumps(content, default=np.generic.item)
    return dict(json.loads(text, parse_constant=lambda _: None))
