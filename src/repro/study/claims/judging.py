"""How a verdict on an experiment follows from its published table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from repro.study.claims.claim import Claim, Verdict
from repro.study.experiments import experiment
from repro.study.runs import obtain, tidy

# The evidence in words, and each condition of the rule with whether it is met: `None` where its
# interval is too wide to tell.
Finding = tuple[str, Mapping[str, bool | None]]

RERUN = (Verdict.REPRODUCED, Verdict.PARTLY, Verdict.NOT_REPRODUCED)
_ANSWERS = {True: "yes", False: "no", None: "open"}


def published_rows(name: str, **cells: Any) -> pd.DataFrame:
    chosen = experiment(name)
    found = obtain(chosen, chosen.combinations("laptop", cells), published_only=True)
    return tidy(cell for cell, _ in found)


def decide(claim: Claim, finding: Finding, scale: tuple[Verdict, ...] = RERUN) -> Claim:
    """The scale's first verdict if every condition is met, its last if none is, else the middle.

    It is inconclusive if a condition that is still open could change that.
    """
    ours, conditions = finding
    answers = set(conditions.values())
    if {True, False} <= answers:
        verdict = scale[1]
    elif None in answers:
        verdict = Verdict.INCONCLUSIVE
    else:
        verdict = scale[0] if True in answers else scale[2]
    listed = " ".join(f"{capital(text)}: {_ANSWERS[holds]}." for text, holds in conditions.items())
    return replace(claim, ours=ours, verdict=verdict, rule=listed)


def capital(text: str) -> str:
    """A Greek letter is a symbol, and keeps its case."""
    return text[0].upper() + text[1:] if text[0].isascii() else text


def at(table: pd.DataFrame, /, **values: Any) -> pd.DataFrame:
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]
