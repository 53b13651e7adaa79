"""Judging a remedy: what is measured, and the rule that draws the outcome from it.

The rule makes three decisions: whether to try, which remedy to test, and what the test showed.
Each gives an outcome with its reason in words. Only the last sees the test rows.
"""

from typing import Any

import numpy as np
import pandas as pd

from repro.auditing import ALPHA, AuditResult, largest_effect, relative_logits
from repro.errors import InputError
from repro.intervals import Resampler, rate_interval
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


def is_right(logits: Any, rows: pd.DataFrame) -> Any:
    chosen = logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(1)
    return chosen == rows["output"].to_numpy()


def point_estimates(logits: Any, rows: pd.DataFrame, units: Any = None) -> dict[str, float]:
    """The dependence is the audit's effect: its largest part, in task gaps."""
    task, concept = rows["output"].to_numpy(), pd.factorize(rows["concept"], sort=True)[0]
    right = is_right(logits, rows)
    return {
        DEPENDENCE: largest_effect(logits, task, concept, units),
        ACCURACY: right.mean(),
        REWEIGHTED: np.average(right, weights=reweighting(task, concept)),
        WORST: pd.Series(right).groupby([task, concept]).mean().min(),
    }


def bootstrapped(logits: list[Any], rows: pd.DataFrame, resamples: int, seed: int) -> Lines:
    """Every model is scored on the same draws of whole units, so a change has a narrow interval."""
    rows = rows[["output", "unit"]].assign(concept=pd.factorize(rows["concept"], sort=True)[0])
    members = list(rows.groupby(pd.factorize(rows["unit"])[0]).indices.values())

    def measure(units: list[Any]) -> Any:
        chosen = np.concatenate(units)
        unit = np.arange(len(units)).repeat(list(map(len, units)))
        found = [point_estimates(each[chosen], rows.iloc[chosen], unit).values() for each in logits]
        return _with_change(list(map(list, found)))

    value, rng = measure(members), np.random.default_rng(seed)
    draws = [
        measure([members[i] for i in rng.integers(len(members), size=len(members))])
        for _ in range(resamples)
    ]
    estimates = np.dstack([value] * 3)  # (before, after and change; measure; value, low and high)
    _widen(estimates, *np.nanquantile(draws, [0.025, 0.975], axis=0, method="inverted_cdf"))
    # A bootstrap cannot draw a mistake that it has not seen, so exact bounds are a floor.
    for each, own in zip(logits, estimates, strict=False):
        accuracies, worst = own[1:3], own[3]
        groups = pd.Series(is_right(each, rows)).groupby([rows["output"], rows["concept"]])
        _widen(accuracies, *rate_interval(accuracies[:, 0] * len(rows), len(rows)))
        _widen(worst, *np.min(rate_interval(groups.sum(), groups.size()), axis=1))
    return dict(
        zip((DEPENDENCE, ACCURACY, REWEIGHTED, WORST), estimates.swapaxes(0, 1), strict=True)
    )


def ordinary_accuracy(logits: list[Any], rows: pd.DataFrame, seed: int) -> Any:
    right = np.array([is_right(each, rows) for each in logits], float)
    resampler = Resampler(rows["unit"], seed)
    line = np.array([list(resampler.mean(each, "").values()) for each in _with_change(right)])
    _widen(line[: len(right)], *rate_interval(right.sum(1), len(rows)))
    return line


def leakages(logits: list[Any], vectors: Any, rows: pd.DataFrame, seed: int) -> tuple[Lines, float]:
    """How well probes read the concept within task classes, and what they would score by chance.

    A new head changes no vector, so the vectors leak as much afterwards as before.
    """
    try:
        hidden, *shown = (
            leakage(X, rows["concept"], rows["task"], rows["unit"], seed).within
            for X in (vectors, *map(relative_logits, logits))
        )
    except InputError as error:
        warn(f"Leakage was not measured: {error}")
        return {}, np.nan
    if not hidden or not (within := list(filter(None, shown))):
        return {}, np.nan
    if within[-1].nonlinear_interval[0] > within[0].nonlinear_interval[1]:
        warn("A probe reads the concept from the new logits better than from the old: see leakage.")
    return {
        "leakage from logits, linear": [(x.linear, *x.linear_interval) for x in within],
        "leakage from logits, non-linear": [(x.nonlinear, *x.nonlinear_interval) for x in within],
        "leakage from vectors, linear": [(hidden.linear, *hidden.linear_interval)] * len(within),
    }, hidden.chance


def as_table(lines: Lines) -> pd.DataFrame:
    values = [dict(zip(_COLUMNS, np.ravel(line), strict=False)) for line in lines.values()]
    return pd.DataFrame(values, pd.Index(lines, name="measure"), _COLUMNS)


def _with_change(values: Any) -> Any:
    """Before and after, and below them their difference. Before alone stays as it is."""
    return np.vstack([values, np.diff(values, axis=0)])


def _widen(estimates: Any, low: Any, high: Any) -> None:
    """Make each (value, low, high) reach as far as these bounds, in place."""
    estimates[..., 1] = np.minimum(estimates[..., 1], low)
    estimates[..., 2] = np.maximum(estimates[..., 2], high)
