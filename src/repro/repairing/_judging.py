"""Judging a remedy: what is measured, and the rule that draws the outcome from it.

The rule makes three decisions: whether to try, which remedy to test, and what the test showed.
Each gives an outcome with its reason in words. Only the last sees the test rows.
"""

from typing import Any

import numpy as np
import pandas as pd

from repro.auditing import ALPHA, AuditResult, largest_effect, predictions, relative_logits
from repro.errors import InputError
from repro.intervals import rate_interval, redraw
from repro.probes import leakage
from repro.validation import warn

DEPENDENCE, ACCURACY, WORST = "dependence", "accuracy", "worst-group accuracy"
REWEIGHTED, ORDINARY = "reweighted accuracy", "ordinary accuracy"
UNTOUCHED = "none"
KEPT = ("repaired", "partly repaired")  # the outcomes that come with a model
_COLUMNS = [when + end for when in ("before", "after", "change") for end in ("", "_low", "_high")]

Outcome = tuple[str, str]
# For each measure: before, after and the change, as far as known, each as (value, low, high).
Lines = dict[str, Any]


def reason_to_stop(audit: AuditResult) -> Outcome | None:
    """Go on only if the training and validation rows show a dependence, above the margin."""
    if audit.recheck:  # a remedy would fit the wrong labels, and make a sound model depend
        raise InputError(
            "Up to 3% of wrong task labels would explain this dependence. `repro audit` lists the "
            "rows to check. Once the labels are sure, give --sure-labels (sure_labels=True)."
        )
    if audit.p_value <= ALPHA and audit.effect > audit.margin:
        return None
    found = f"On the training and validation rows the dependence is {audit.effect:.3f} task gaps"
    if audit.verdict == "negligible":
        return "nothing to repair", f"{found}, surely under the margin of {audit.margin:g}."
    more = "More rows like these are unlikely to settle it."
    if audit.rows_needed:
        more = f"About {audit.rows_needed / audit.n:.1f} times as many rows would settle it."
    return "too few rows to tell", (
        f"{found}. They neither show a dependence above the margin of {audit.margin:g} nor rule "
        f"one out. {more}"
    )


def choose(remedies: pd.DataFrame, max_loss: float) -> str | Outcome:
    """The least dependence on validation rows, among the remedies that cost little accuracy."""
    guarded = remedies.filter([REWEIGHTED, ORDINARY])
    loss = (guarded.loc[UNTOUCHED] - guarded).max(axis=1).round(9)
    lower = remedies[DEPENDENCE][remedies[DEPENDENCE] < remedies[DEPENDENCE][UNTOUCHED]]
    if lower.empty:
        return "no remedy helps", "No remedy lowered the dependence on the validation rows."
    if (affordable := lower[loss <= max_loss]).empty:
        cheapest = loss[lower.index].idxmin()
        return "no remedy helps", (
            "Every remedy that lowered the dependence on the validation rows cost more accuracy "
            f"than --max-loss allows ({max_loss:g}). The cheapest, {cheapest!r}, cost "
            f"{loss[cheapest]:.3f}."
        )
    return str(affordable.idxmin())


def judge(measures: pd.DataFrame, remedy: str, margin: float, max_loss: float) -> Outcome:
    """Repaired means that the dependence surely fell, by half or to the margin, at little cost."""
    dependence, accuracy = measures.loc[DEPENDENCE], measures.loc[ACCURACY]
    found = (
        f"On the test rows, {remedy!r} took the dependence from {dependence['before']:.3f} to "
        f"{dependence['after']:.3f} task gaps, and accuracy from {accuracy['before']:.3f} to "
        f"{accuracy['after']:.3f}."
    )
    loss = -measures["change"].filter([REWEIGHTED, ORDINARY]).round(9)
    if loss.max() > max_loss:
        return "no remedy helps", (
            f"{found} The {loss.idxmax()} fell by {loss.max():.3f}, which is more than "
            f"--max-loss allows ({max_loss:g})."
        )
    if not dependence["change"] < 0:
        return "no remedy helps", f"{found} The gain on the validation rows did not carry over."
    if not dependence["change_high"] < 0:
        return (
            "too few rows to tell",
            f"{found} With so few rows or groups, that fall could be luck.",
        )
    if dependence["after"] > max(dependence["before"] / 2, margin):
        return "partly repaired", f"{found} More than half of the dependence is left."
    if dependence["after_high"] < margin:
        return "repaired", f"{found} What is left is surely under the margin of {margin:g}."
    surely = "is surely" if dependence["after_low"] > margin else "may still be"
    return "repaired", f"{found} What is left {surely} above the margin of {margin:g}."


def reweighting(task: Any, concept: Any) -> Any:
    """Weights under which the concept says nothing about the task, so that no shortcut pays."""
    y, z = pd.factorize(task)[0], pd.factorize(concept)[0]
    cell = y * (z.max() + 1) + z
    weights = np.bincount(z)[z] / np.bincount(cell)[cell]
    return weights * (np.bincount(y) / np.bincount(y, weights))[y]


def point_estimates(logits: Any, rows: pd.DataFrame) -> dict[str, float]:
    """The dependence is the largest part of the effect. Ordinary rows have only an accuracy."""
    task, concept = rows["output"].to_numpy(), pd.factorize(rows["concept"], sort=True)[0]
    right = rows["output"] == predictions(logits)
    if concept.max() < 0:
        return {ORDINARY: right.mean()}
    return {
        DEPENDENCE: largest_effect(logits, task, concept),
        ACCURACY: right.mean(),
        REWEIGHTED: np.average(right, weights=reweighting(task, concept)),
        WORST: right.groupby([task, concept]).mean().min(),
    }


def bootstrapped(logits: list[Any], rows: pd.DataFrame, resamples: int, seed: int) -> Lines:
    """Every model is scored on the same draws of whole units, so a change has a narrow interval."""
    unit = pd.factorize(rows["unit"])[0]

    def measure(times: Any) -> pd.DataFrame:
        chosen = np.arange(len(rows)).repeat(times[unit])
        found = pd.DataFrame(point_estimates(each[chosen], rows.iloc[chosen]) for each in logits)
        return pd.concat([found, found.diff()[1:]]).T  # a column for before, after and the change

    once = np.ones(unit.max() + 1, int)
    value, draws = measure(once), list(map(measure, redraw(once, resamples, seed)))
    low, high = np.nanquantile(draws, [0.025, 0.975], axis=0, method="inverted_cdf")
    # A bootstrap cannot draw a mistake that it has not seen, so exact bounds are a floor.
    smallest = rows.groupby(["task", "concept"], dropna=False).size().min()
    trials = np.where(value.index == WORST, smallest, len(rows))[:, None]
    is_rate = np.outer(value.index != DEPENDENCE, np.arange(value.shape[1]) < len(logits))
    least, most = np.where(is_rate, rate_interval(value * trials, trials), value)
    estimates = np.dstack([value, np.minimum(least, low), np.maximum(most, high)])
    return dict(zip(value.index, estimates, strict=True))


def leakages(logits: list[Any], rows: pd.DataFrame, seed: int) -> tuple[Lines, float]:
    """How well probes read the concept within task classes, and what they would score by chance.

    A new head changes no vector, so the vectors leak as much afterwards as before.
    """
    try:
        found = [
            leakage(X, rows["concept"], rows["task"], rows["unit"], seed).within
            for X in (np.stack(rows["vector"]), *map(relative_logits, logits))
        ]
    except InputError as error:
        warn(f"Leakage was not measured: {error}")
        found = []
    if not any(found):
        return {}, np.nan
    hidden, *shown = filter(None, found)
    return {
        "leakage from logits, linear": [(x.linear, *x.linear_interval) for x in shown],
        "leakage from logits, non-linear": [(x.nonlinear, *x.nonlinear_interval) for x in shown],
        "leakage from vectors, linear": [(hidden.linear, *hidden.linear_interval)] * len(shown),
    }, hidden.chance


def as_table(lines: Lines) -> pd.DataFrame:
    values = [dict(zip(_COLUMNS, np.ravel(line), strict=False)) for line in lines.values()]
    return pd.DataFrame(values, pd.Index(lines, name="measure"), _COLUMNS)
