"""The effect's bounds, the rows that would settle it, and the wrong labels that would fit it."""

from bisect import bisect_left
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from repro.auditing._comparisons import MIN_UNITS, NORMAL_SPREAD, Estimate, compare
from repro.auditing._result import ALPHA
from repro.auditing._rows import Floats, Rows, centred

_POWER = 0.8
_GROWTH = np.geomspace(1.1, 1000, 70)  # the multiples of the rows that `rows_to_settle` tries
_NOISE_RATES = np.arange(801) / 2000
_ORDINARY_NOISE = 0.03  # the share of wrong labels that any table may have
_DECISIVE_PARTS = 1000
_COLUMNS = ["task", "concept", "against", "measure", "output", "value", "error", "units"]


class Bounds:
    """Bonferroni's bounds on each difference and on the gap, and from them on their ratio.

    `parts` has a row for each output of each part, with its classes as positions. `effect` is the
    largest part in size, and `lower` and `upper` bound it. Decisions are bounded apart from the
    scores, and left out if those are surely over the margin by themselves.
    """

    @np.errstate(divide="ignore", invalid="ignore")  # the gap may be zero
    def __init__(self, rows: Rows, gap: Estimate, margin: float) -> None:
        self.rows, self.gap, self.margin, self.unit = rows, gap, margin, abs(gap.value)
        parts = pd.DataFrame(compare(rows, gap), columns=_COLUMNS)
        value, error, units = parts[_COLUMNS[-3:]].to_numpy(float).T
        measure, bounded = parts["measure"].to_numpy(), units >= MIN_UNITS
        self.units, self.is_decision = units, measure == "decision"
        # A change without its sign proves nothing, since a scorer's own noise makes one too.
        self.signed = measure != "change"
        # A few rows cannot show their own error. They count if they stand out from all the rest.
        scatter = centred(rows.outputs, rows.task).std()
        self.error = np.where(bounded, error, scatter / np.sqrt(units)).clip(1e-100)
        self.size = abs(value) * (bounded | (units >= 2) & (abs(value) > 3 * self.error))

        radius, narrow, wide = self._radii(1)
        low, high, effect = value - radius, value + radius, np.where(value, value / self.unit, 0)
        lower = np.where(self.signed, np.fmin(low / wide, low / narrow), 0)
        upper = np.fmax(high / wide, high / narrow)
        sure = np.maximum(lower, -upper)
        kept = ~self.is_decision | all(sure[~self.is_decision] <= margin)
        self.parts = parts.assign(effect=effect, lower=lower, upper=upper, sure=sure)[kept]

        counted = kept & self.signed & ((self.size > 0) | ~bounded.any())
        self.effect = float(max(abs(np.where(counted, effect, 0)), default=np.nan))
        self.lower, self.upper, self.detectable = float(sure[kept].max(initial=0)), np.inf, np.inf
        # Two classes that were never compared could hide anything. Pairs speak of their own edits.
        expected = comb(len(rows.concepts), 2) * len(pd.unique(rows.task))
        self.complete = rows.paired or 0 < len(parts.drop_duplicates(_COLUMNS[:3])) == expected
        if self.complete:
            self.upper = float(max(np.maximum(upper, -lower)[kept].max(), self._least_upper(1)))
            self.detectable = float(max(self._needed(1)[kept] / self.unit))

    def rows_to_settle(self, *, as_estimated: bool) -> int | None:
        """How many rows like these would give a verdict four times in five, to two digits.

        The true effect is taken to be as estimated, or else zero. `None` stands for over a
        thousand times as many, as when the effect lies at the margin.
        """
        truth = self.size * (as_estimated | ~self.signed)
        luck = ndtri(1 - (1 - _POWER) / len(truth)) * self.error  # enough for every part at once

        def settles(growth: float) -> bool:
            radius, narrow, _ = self._radii(growth)
            cleared = all(truth + radius + luck / growth**0.5 < self.margin * narrow)
            convicted = any(truth * self.signed > self._needed(growth))
            return convicted or (cleared and self._least_upper(growth) < self.margin)

        if not self.complete or not settles(_GROWTH[-1]):
            return None
        rows = len(self.rows.task) * _GROWTH[bisect_left(_GROWTH, True, key=settles)]
        return int(float(f"{1.05 * rows:.2g}"))  # rounded up

    def _needed(self, growth: float) -> Any:
        """For each part, the smallest difference that would convict four times in five."""
        radius, _, wide = self._radii(growth)
        luck = _student(self.units * growth, _POWER) * self.error / growth**0.5
        return self.margin * wide + radius + luck

    def _radii(self, growth: float) -> tuple[Floats, Floats, Floats]:
        """With `growth` times the rows: each part's half-width, and the gap's two bounds."""
        bounded = np.bincount(self.is_decision, self.units * growth >= MIN_UNITS)
        tail = ALPHA / 2 / (bounded.take(self.is_decision) + 1)

        def radius(error: Floats, units: Any, span: Any) -> Floats:
            # Discrete scores can all agree by luck, and their standard error is then zero. So add,
            # as in Wilson's interval, the shift that unseen rows could make over their span.
            usual = _student(units, 1 - tail) * error / np.sqrt(growth)
            shift = span * _unseen(units, tail) / 2
            return np.where(units < MIN_UNITS, np.inf, shift + np.hypot(usual, shift))

        span = np.ptp(self.rows.outputs) if self.rows.levels else 0
        spans = np.where(self.is_decision, self.unit, span)
        own = radius(self.gap.error, self.gap.units * growth, span)
        return (
            radius(self.error, self.units * growth, spans),
            (self.unit - own).clip(0),
            self.unit + own,
        )

    def _least_upper(self, growth: float) -> Any:
        """However steady its scores, a small group may hide a share that lies a whole gap away.

        Pairs that do not move say more than rows that agree, and rule out twice the margin.
        """
        return _unseen(self.units.min() * growth, ALPHA) / (2 if self.rows.paired else 1)


def explaining_noise(bounds: Bounds) -> tuple[float | None, tuple[int, ...]]:
    """The rate of uniform label noise that best fits a finding, and the rows to check again.

    Where task and concept are correlated, a row on which they disagree is likelier to be
    mislabelled. A clean model follows the true label, and so seems to follow the concept.

    The rate is `None` if a part would still be over the margin, or if the model is too accurate.
    There are rows only if ordinary noise is enough: the model's mistakes, the grossest first.
    """
    rows, margin = bounds.rows, bounds.margin
    parts = bounds.parts.nlargest(_DECISIVE_PARTS, "sure")
    effect, lower, upper = parts[["effect", "lower", "upper"]].to_numpy().T
    most = _noise_effects(parts, rows.count())
    fitted = (parts["measure"] == "location") & np.isfinite(upper - lower)
    misfit = (most - effect)[:, fitted] / (upper - lower)[fitted].clip(1e-12)
    best = np.sum(misfit**2, 1).argmin()
    # The model's own scatter hides some of what noise adds to a spread or to a rate of mistakes.
    fits = np.maximum(lower - most.clip(0), most.clip(max=0) - upper).max(1) <= margin
    rate = _NOISE_RATES[best].item()

    # A model cannot foresee which labels are wrong, so it errs at least as often as they are.
    predicted, score = rows.predicted, rows.outputs[:, 0]
    if predicted is None:  # ratings are cut halfway between the means of the two classes
        predicted = score > pd.Series(score).groupby(rows.task).mean().mean()
    grossest = np.argsort(-abs(centred(rows.outputs, rows.task)).max(1))
    mistakes = tuple(grossest[(predicted != rows.task)[grossest]].tolist())
    if (
        not rate
        or not fits[best]
        or rate * len(score) > len(mistakes) + 2 * np.sqrt(len(mistakes) + 1)
    ):
        return None, ()
    if bounds.lower > margin:
        enough = fits[_NOISE_RATES <= _ORDINARY_NOISE].any()
    else:  # bounds that reach the margin fit any rate, so the estimates decide
        enough = rate <= _ORDINARY_NOISE and abs(most[best]).max() > bounds.effect / 2
    return rate, mistakes if enough else ()


def _noise_effects(parts: pd.DataFrame, counts: Floats) -> Floats:
    """For each rate, the most that it adds to each part. The counts are of all strata together."""
    rate, column = _NOISE_RATES[:, None, None], counts.sum(0)
    leak = rate / (counts.any(1).sum() - 1)  # to each other class
    true = np.clip((counts - leak * column) / (1 - rate - leak), 0, column)
    gap = (1 - rate - leak) * (true - true**2 / column).sum((1, 2), keepdims=True)
    gap /= (counts - counts**2 / column).sum()
    # On each side of a part, the share of the rows that truly belong to its output's class.
    chance = np.where(parts["output"] == parts["task"], 1 - rate, leak)[:, 0]
    own, other = (
        (chance * true[:, parts["output"], side] / counts[parts["task"], side]).clip(max=1)
        for side in (parts["concept"], parts["against"])
    )
    mixing = np.where(parts["measure"] == "spread", 2 * NORMAL_SPREAD * (1 - own - other), 1)
    return np.asarray((own - other) * mixing / gap[:, 0].clip(1e-9))


def _student(units: Any, level: float) -> Any:
    """A quantile of Student's t for a mean of this many units."""
    return stdtrit(np.maximum(units - 1, 1), level)


def _unseen(units: Any, tail: float) -> Any:
    """The largest share of a group that this many draws could all miss: Clopper and Pearson's."""
    return 1 - tail ** (1 / np.maximum(units, 1))
