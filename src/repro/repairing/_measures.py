"""Dependence, accuracy and leakage, before and after a remedy, on the same rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from repro.auditing import largest_effect
from repro.errors import InputError
from repro.intervals import Resampler, rate_interval
from repro.probes import leakage

DEPENDENCE, ACCURACY, WORST = "dependence", "accuracy", "worst-group accuracy"
REWEIGHTED, ORDINARY = "reweighted accuracy", "ordinary accuracy"
MEASURES = (DEPENDENCE, ACCURACY, REWEIGHTED, WORST)
COLUMNS = [when + end for when in ("before", "after", "change") for end in ("", "_low", "_high")]

Estimate = tuple[float, float, float]  # a value and its 95% interval
Line = list[Estimate]  # before, after and the change, as far as each is known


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
    hits, size = _by_group(right, task, concept)
    return {
        DEPENDENCE: largest_effect(logits, task, concept, units),
        ACCURACY: float(np.mean(right)),
        REWEIGHTED: float(np.average(right, weights=reweighting(task, concept))),
        WORST: float((hits / size).min()),
    }


def bootstrapped(
    logits: list[Any], rows: pd.DataFrame, resamples: int, seed: int
) -> dict[str, Line]:
    """Every model is scored on the same draws of whole units, so a change has a narrow interval."""
    units, concept = pd.factorize(rows["unit"])[0], pd.factorize(rows["concept"], sort=True)[0]
    rows = rows[["output"]].assign(concept=concept)
    rng, members = np.random.default_rng(seed), pd.Series(units).groupby(units).indices
    groups = list(members.values())
    sizes = np.array([len(group) for group in groups])

    def measure(chosen: Any, clusters: Any) -> Any:
        among = rows.iloc[chosen]
        found = [list(point_estimates(each[chosen], among, clusters).values()) for each in logits]
        return np.vstack([found, np.diff(found, axis=0)])

    draws = []
    for _ in range(resamples):
        drawn = rng.integers(len(groups), size=len(groups))
        chosen = np.concatenate([groups[i] for i in drawn])
        draws.append(measure(chosen, np.arange(len(groups)).repeat(sizes[drawn])))
    value = measure(np.arange(len(units)), units)
    low, high = np.nanquantile(draws, [0.025, 0.975], axis=0, method="inverted_cdf")
    low, high = np.minimum(low, value), np.maximum(high, value)
    for i, each in enumerate(logits):  # a bootstrap cannot draw a mistake that it has not seen
        hits, size = _by_group(is_right(each, rows), rows["output"], concept)
        whole = rate_interval(value[i, 1:3] * size.sum(), size.sum())
        worst = [end.min() for end in rate_interval(hits, size)]
        low[i, 1:] = np.minimum(low[i, 1:], [*whole[0], worst[0]])
        high[i, 1:] = np.maximum(high[i, 1:], [*whole[1], worst[1]])
    return {
        name: list(zip(value[:, j], low[:, j], high[:, j], strict=True))
        for j, name in enumerate(MEASURES)
    }


def ordinary_accuracy(logits: list[Any], rows: pd.DataFrame, seed: int) -> Line:
    right = np.array([is_right(each, rows) for each in logits], float)
    resampler = Resampler(rows["unit"].to_numpy(), seed)
    means = (resampler.mean(values, "") for values in (*right, *np.diff(right, axis=0)))
    line = [(mean[""], mean["_low"], mean["_high"]) for mean in means]
    for i, (value, low, high) in enumerate(line[: len(right)]):
        exact = rate_interval(right[i].sum(), len(rows))
        line[i] = value, min(low, float(exact[0])), max(high, float(exact[1]))
    return line


def leakages(
    logits: list[Any], vectors: Any, rows: pd.DataFrame, seed: int, note: Callable[[str], None]
) -> tuple[dict[str, Line], float]:
    """How well probes read the concept within task classes, and what they would score by chance.

    A new head changes no vector, so the vectors leak as much afterwards as before.
    """
    labels = rows["concept"], rows["task"], rows["unit"]
    try:
        found = [leakage(X, *labels, seed).within for X in (vectors, *logits)]
    except InputError as error:
        note(f"Leakage was not measured: {error}")
        return {}, np.nan
    if not (within := [each for each in found if each]):
        return {}, np.nan
    hidden, *shown = within
    if shown[-1].nonlinear_interval[0] > shown[0].nonlinear_interval[1]:
        note("A probe reads the concept from the new logits better than from the old: see leakage.")
    return {
        "leakage from logits, linear": [(x.linear, *x.linear_interval) for x in shown],
        "leakage from logits, non-linear": [(x.nonlinear, *x.nonlinear_interval) for x in shown],
        "leakage from vectors, linear": [(hidden.linear, *hidden.linear_interval)] * len(shown),
    }, hidden.chance


def as_table(lines: dict[str, Line]) -> pd.DataFrame:
    values = {
        name: dict(zip(COLUMNS, np.ravel(line), strict=False)) for name, line in lines.items()
    }
    table = pd.DataFrame.from_dict(values, orient="index").reindex(columns=COLUMNS)
    return table.rename_axis("measure")


def _by_group(right: Any, task: Any, concept: Any) -> tuple[Any, Any]:
    """The right answers and the rows of each combination of task and concept that has any."""
    group = pd.factorize(task * (concept.max() + 1) + concept)[0]
    return np.bincount(group, right), np.bincount(group)
