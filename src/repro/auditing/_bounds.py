"""The effect in task gaps: its bounds, the rows that would settle it, and noise that fits it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtrit

from repro.auditing._comparisons import NORMAL_SPREAD, Estimate, Parts
from repro.auditing._result import ALPHA
from repro.auditing._rows import Floats, Rows, centred

_ESTIMATE = ["value", "error", "units"]
_POWER = 0.8
_GROWTH = np.geomspace(1.1, 1000, 70)  # the multiples of the rows that `rows_to_settle` tries
_NOISE_RATES = np.geomspace(1e-4, 0.4, 200)


@dataclass(frozen=True)
class Bounds:
    """`parts` has a row for each output of each part, with its classes as positions."""

    parts: pd.DataFrame
    lower: float  # of the largest part in size
    upper: float
    detectable: float
    complete: bool  # whether every combination of task and concept was compared


def bound(parts: Parts, gap: Estimate, rows: Rows, margin: float) -> Bounds:
    """Bonferroni's bounds on each difference and on the gap, and from them on their ratio."""
    outputs = range(len(rows.classes))[-rows.outputs.shape[1] :]
    lines = (
        (*key, *entry, part.units)
        for key, part in parts.items()
        for entry in zip(outputs, part.value, part.error, strict=True)
    )
    table = pd.DataFrame(lines, columns=["task", "concept", "measure", "output", *_ESTIMATE])
    value, error, units = table[_ESTIMATE].to_numpy(float).T
    tail = ALPHA / 2 / (np.isfinite(error).sum() + 1)
    radius = _half_width(_student(units, 1 - tail) * error, units, tail, rows)
    gap_radius = _half_width(_student(gap.units, 1 - tail) * gap.error, gap.units, tail, rows)

    unit = abs(gap.value)
    narrow, wide = (unit - gap_radius).clip(0), unit + gap_radius
    low, high = value - radius, value + radius
    table["effect"] = _ratio(value, unit, 0)
    table["lower"] = lower = _ratio(low, np.where(low > 0, wide, narrow), -np.inf)
    table["upper"] = upper = _ratio(high, np.where(high < 0, wide, narrow), np.inf)
    detectable = _ratio(margin * wide + radius + _student(units, _POWER) * error, unit, np.inf)
    # A combination of task and concept that was never compared could hide anything.
    complete = len({key[:2] for key in parts}) == len(rows.compared) * len(pd.unique(rows.task))
    return Bounds(
        table,
        float(np.maximum(lower, -upper).max(initial=0)),
        float(np.r_[upper, -lower, _least_upper(units, rows)].max()) if complete else np.inf,
        float(detectable.max()) if complete else np.inf,
        complete,
    )


def largest_part(parts: Parts, gap: Estimate) -> float:
    """The effect: the largest part in size, among those with bounds if any has them."""
    bounded = [part for part in parts.values() if np.isfinite(part.error).all()]
    sizes = (_ratio(part.value, gap.value, 0) for part in bounded or parts.values())
    return float(max((abs(size).max() for size in sizes), default=np.nan))


def rows_to_settle(
    parts: pd.DataFrame, gap: Estimate, rows: Rows, margin: float, *, as_estimated: bool
) -> int | None:
    """How many rows like these would give a verdict four times in five, to two digits.

    The true effect is taken to be as estimated, or else zero. `None` stands for over a thousand
    times as many, as when the effect lies at the margin.
    """
    value, error, units = parts[_ESTIMATE].to_numpy().T
    tail, bounded = ALPHA / 2 / (len(parts) + 1), np.isfinite(error)
    truth = abs(value) * bounded * as_estimated
    scatter = centred(rows.outputs, rows.task).std()  # for parts with no error of their own
    error = np.where(bounded, error, scatter / np.sqrt(units.clip(1))).clip(1e-100)
    for growth in _GROWTH:
        smaller = error / np.sqrt(growth)
        radius = _half_width(ndtri(1 - tail) * smaller, units * growth, tail, rows)
        gap_radius = ndtri(1 - tail) * np.nan_to_num(gap.error, posinf=0) / np.sqrt(growth)
        inside = margin * (abs(gap.value) - gap_radius) - radius
        outside = margin * (abs(gap.value) + gap_radius) + radius
        cleared = (ndtr((inside - truth) / smaller) - ndtr((-inside - truth) / smaller)).clip(0)
        convicted = ndtr((truth - outside) / smaller)
        cleared *= _least_upper(units * growth, rows) < margin
        if max(cleared.prod(), convicted.max()) >= _POWER:
            return int(float(f"{growth * len(rows.task):.2g}"))
    return None


def explaining_noise(parts: pd.DataFrame, rows: Rows, margin: float) -> float | None:
    """The rate of uniform label noise that best fits the shifts in location.

    Where task and concept are correlated, a row on which they disagree is likelier to be
    mislabelled. A clean model follows the true label, and so seems to follow the concept.

    It is `None` if a part would still be over the margin, or if the model is too accurate. Only
    the output of a row's own class is used, and the counts are those of all strata together.
    """
    own = parts if len(rows.classes) == 2 else parts.query("output == task")
    effect, lower, upper = own[["effect", "lower", "upper"]].to_numpy().T
    shift, mixing = _noise_effects(rows.count())[:, :, own["task"], own["concept"]]
    shift *= np.where(own["output"] == own["task"], 1, -1)  # a single output favours the second
    is_location = own["measure"] == "location"
    misfit = (shift - effect) / (upper - lower).clip(1e-12)
    best = np.sum(misfit[:, is_location & np.isfinite(upper - lower)] ** 2, 1).argmin()
    # The model's own scatter hides some of the spread that mixing two classes adds.
    least = np.where(is_location, shift[best], mixing[best].clip(max=0))
    most = np.where(is_location, shift[best], mixing[best].clip(min=0))
    unexplained = np.maximum(lower - most, least - upper).max()

    # A model cannot foresee which labels are wrong, so it errs at least as often as they are.
    predicted, score = rows.predicted, rows.outputs[:, 0]
    if predicted is None:  # ratings are cut halfway between the means of the two classes
        predicted = score > pd.Series(score).groupby(rows.task).mean().mean()
    mistakes, rate = np.sum(predicted != rows.task), float(_NOISE_RATES[best])
    possible = rate * len(score) <= mistakes + 2 * np.sqrt(mistakes + 1)
    return rate if best > 0 and possible and unexplained <= margin else None


def _noise_effects(counts: Floats) -> Floats:
    """The shift, and the most added spread, for each rate, task class and concept class."""
    rate, column = _NOISE_RATES[:, None, None], counts.sum(0)
    leak = rate / (counts.any(1).sum() - 1)
    true = np.clip((counts - leak * column) / (1 - rate - leak), 0, column)
    right = ((1 - rate) * true / counts.clip(1)).clip(max=1)  # the share truly of the class
    strayed = (rate * true / (column - counts).clip(1)).clip(max=1)  # the same, elsewhere
    weight = counts * (column - counts) / column + 1e-12 * counts
    gap = ((right - strayed) * weight).sum((1, 2), keepdims=True) / weight.sum()
    others = (counts.sum(1, keepdims=True) - counts).clip(1)
    rest = ((right * counts).sum(2, keepdims=True) - right * counts) / others
    mixing = 2 * NORMAL_SPREAD * (right * (1 - right) - rest * (1 - rest))
    return np.asarray([right - rest, mixing] / gap.clip(1e-9))


def _student(units: Any, level: float) -> Any:
    """A quantile of Student's t for a mean of this many units."""
    return stdtrit(np.maximum(units - 1, 1), level)


def _unseen(units: Any, tail: float) -> Any:
    """The largest share of a group that this many draws could all miss: Clopper and Pearson's."""
    return 1 - tail ** (1 / np.maximum(units, 1))


def _half_width(usual: Any, units: Any, tail: float, rows: Rows) -> Any:
    """A half-width, widened as in Wilson's interval by the shift that unseen rows could make.

    Only discrete scores need it: they can all agree by luck, and their standard error is then zero.
    """
    shift = np.ptp(rows.outputs) * _unseen(units, tail) / 2 if rows.levels else 0
    return shift + np.hypot(usual, shift)


def _least_upper(units: Floats, rows: Rows) -> Any:
    """However steady its scores, a small group may hide a share that lies a whole gap away.

    Pairs that do not move say more than rows that agree, and need rule out only twice the margin.
    """
    return _unseen(units.min(), ALPHA) / (2 if rows.paired else 1)


def _ratio(top: Floats, bottom: Floats, undefined: float) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = top / bottom
    return np.where(np.isnan(ratio), undefined, ratio)
