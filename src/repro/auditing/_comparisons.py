"""Two concept classes: how far apart they lie, and whether chance could do that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import ndtri

from repro.auditing._rows import (
    Codes,
    Floats,
    Rows,
    centred,
    crossed,
    distinct,
    sums,
    task_classes,
)

MIN_UNITS = 5  # with fewer rows or clusters on one side, a difference has no bounds
NORMAL_SPREAD = np.sqrt(np.pi / 2)  # turns a normal's mean absolute deviation into its deviation
_MAX_SHUFFLED_ROWS = 10_000  # past this, signs are flipped, whose cost does not grow with the rows
_MAX_BLOCKS = 2000


@dataclass
class Estimate:
    """One value for each output."""

    value: Floats
    error: Floats
    units: float  # the independent rows or clusters on the smaller side


class Contrast:
    """The regression of some values on an indicator, with an intercept for each stratum.

    In one stratum, this is a difference of means with Welch's standard error.
    """

    def __init__(self, inside: Codes, strata: Codes, clusters: Codes | None) -> None:
        self.inside, self.strata, self.clusters = inside.astype(int), strata, clusters
        self.indicator = centred(inside[:, None], strata)
        self.weight = self.indicator / max(np.sum(self.indicator**2), 1e-300)
        self.smallness = 1 / np.bincount(strata)[strata, None]
        self.leverage = leverage = self.smallness + self.indicator * self.weight

        # Each side's weights add up to 1. A unit is a cluster, or else a row.
        share = abs(self.weight) * np.c_[1 - inside, inside]
        if clusters is not None:
            share = sums(share, clusters)
            units = distinct(clusters, strata)
            leverage = np.maximum(share[clusters, self.inside], (units > 1) / units)[:, None]
        self.shrinkage = _shrinkage(leverage)
        self.units = round(1 / np.sum(share**2, 0).max(), 6) if share.any() else 0

    def location(self, values: Floats) -> Estimate:
        slope, residuals = self._fit(values)
        residuals /= self.shrinkage
        if self.clusters is not None:
            variance = np.sum(sums(self.weight * residuals, self.clusters) ** 2, 0)
        else:
            # A small side can miss a rare mistake and look steady, so the pooled error is a floor.
            squares, weights = residuals**2, self.weight[:, 0] ** 2
            variance = np.maximum(weights @ squares, weights.sum() * squares.mean(0))
        return Estimate(slope, np.sqrt(variance), self.units)

    def spread(self, values: Floats) -> Estimate:
        """The difference in mean absolute deviation, which outliers sway less than a variance."""
        deviations = self._fit(values)[1] / _shrinkage(self.leverage)
        # Skewed values let an error in the mean leak into the spread. Centring the signs adds a
        # term whose own mean is zero, and which brings that leak into the standard error.
        signs = centred(np.sign(deviations), self.inside)
        found = self.location(NORMAL_SPREAD * deviations * signs)
        # Two rows lie equally far from their own mean: small strata hide a difference in spread.
        if np.vdot(abs(self.weight), self.smallness) > 2 / MIN_UNITS:
            found.units = min(found.units, MIN_UNITS - 1)
        return found

    def _fit(self, values: Floats) -> tuple[Floats, Floats]:
        within = centred(values, self.strata)
        slope = self.weight[:, 0] @ within
        return slope, within - self.indicator * slope


def _shrinkage(leverage: Floats) -> Floats:
    """How much smaller a residual is than the error behind it."""
    return np.asarray(np.sqrt((1 - leverage).clip(1e-12)))


def compare(rows: Rows, gap: Estimate) -> Iterator[tuple[float | str, ...]]:
    """Every two concept classes, within each task class: in their scores, and in their decisions.

    A class against the rest would not do: two small classes on either side of a large one would
    each show half of the distance between them. Each line has the task class, the two concept
    classes, the measure and the output, and then the fields of an `Estimate`.
    """
    sizes = pd.Series(rows.concept).value_counts()
    order = sizes.index if len(sizes) > 2 else sorted(sizes.index)
    for against, concept in combinations(order, 2):
        if against != order[0] and sizes[against] < 2 * MIN_UNITS:
            break  # the rest are too small to be bounded, and each has met the largest
        both = rows.take((rows.concept == against) | (rows.concept == concept))
        for task, one in task_classes(both).items():
            contrast = Contrast(one.concept == concept, one.strata, one.clusters)
            cells = crossed(one.strata, one.concept)
            outputs = one.without_trend(one.outputs, cells)
            found = {"location": contrast.location(outputs)}
            if rows.paired:
                # The mean size of the change, in which opposite ones do not cancel.
                change = abs(centred(outputs, one.strata)) * np.sign(contrast.indicator)
                found["change"] = contrast.location(change)
            elif rows.levels != 2:  # the spread of two values only repeats their mean
                found["spread"] = contrast.spread(outputs)
            if rows.predicted is not None and rows.levels != 2:
                # A changed decision counts as a whole gap, so these parts are differences in rates.
                decisions = abs(gap.value) * one.without_trend(one.decisions, cells)
                found["decision"] = contrast.location(decisions)
            for measure, part in found.items():
                for output, entry in enumerate(
                    zip(part.value, part.error, strict=True), rows.first
                ):
                    yield task, concept, against, measure, output, *entry, part.units


def task_gap(rows: Rows) -> Estimate:
    """How much higher an output is in its own class than elsewhere, averaged over the classes.

    The concept is held fixed if it can be. Otherwise a model that leans on the concept would
    widen the very unit in which its leaning is measured.
    """
    for strata in (rows.concept, 0 * rows.concept):
        gaps = [
            Contrast(rows.task == owner, strata, rows.clusters).location(output[:, None])
            for owner, output in enumerate(rows.outputs.T, rows.first)
            if owner in rows.task
        ]
        if bounded := [gap for gap in gaps if gap.units >= MIN_UNITS]:
            gaps = bounded
            break
    # However the gaps are correlated, the error of their mean is at most the mean of their errors.
    value, error = np.mean([(gap.value, gap.error) for gap in gaps], 0)
    return Estimate(value, error, min(gap.units for gap in gaps))


def p_value(statistics: Iterable[Floats]) -> float:
    """Each array holds z-scores: the observed ones in row 0, and a resampled set in each other row.

    Their sum of squares finds a dependence spread thinly, and their maximum finds one in a single
    place. The product of the two ranks is ranked in turn, so using both costs no validity.
    """
    total = largest = np.zeros(1)
    for z in statistics:
        total, largest = total + np.sum(z**2, 1), np.maximum(largest, np.max(z**2, 1))
    product = _at_least(total) * _at_least(largest)
    return float(np.mean(product <= product[0]))


def resampled(rows: Rows, resamples: int, rng: Generator) -> Iterator[Floats]:
    """The z-scores of each concept class against the rest, as `p_value` takes them."""
    if rows.clusters is None and len(rows.task) <= _MAX_SHUFFLED_ROWS:
        for one in task_classes(rows).values():
            yield from _shuffled(one, resamples, rng)
        return
    # Flip the sign of all that a cluster contributes. Its rows may depend on each other freely.
    clusters = np.arange(len(rows.task)) if rows.clusters is None else rows.clusters
    blocks = rng.permutation(clusters.max() + 1) % _MAX_BLOCKS  # merged ones are still independent
    signs = rng.choice([-1.0, 1.0], (resamples, blocks.max() + 1))
    for one in task_classes(replace(rows, clusters=clusters)).values():
        scores, own = _normal_scores(one, rng), np.asarray(one.clusters)
        used, block = np.unique(blocks[own], return_inverse=True)
        # Centring takes one unit's worth of variance out of each stratum.
        units = distinct(own, one.strata)[:, None]
        restored = np.sqrt(units / (units - 1).clip(1))
        for concept in one.compared:
            terms = centred(one.concept[:, None] == concept, one.strata) * scores
            totals = sums(terms * restored, block)
            scale = np.linalg.norm(totals, axis=0).clip(1e-150)
            yield np.vstack([terms.sum(0), signs[:, used] @ totals]) / scale


def _shuffled(rows: Rows, resamples: int, rng: Generator) -> Iterator[Floats]:
    """Shuffle the concept within each stratum. For independent rows this test is exact."""
    rows = rows.take(np.argsort(rows.strata, kind="stable"))
    scores, concepts = _normal_scores(rows, None), np.tile(rows.concept, (1 + resamples, 1))
    for block in np.split(concepts[1:], np.bincount(rows.strata).cumsum()[:-1], axis=1):
        rng.permuted(block, axis=1, out=block)
    for concept in rows.compared:
        spread = np.linalg.norm(centred(rows.concept[:, None] == concept, rows.strata))
        yield (concepts == concept) @ scores / (spread * scores.std(0) + 1e-6)


def _normal_scores(rows: Rows, rng: Generator | None) -> Floats:
    """How high each output ranks, and how far from the middle, both on a normal scale.

    Flipping signs needs terms that are symmetric about zero, so `rng` breaks ties at random.
    """
    outputs = centred(rows.without_trend(rows.outputs, rows.strata), rows.strata)
    table = pd.DataFrame(outputs)
    ranks = table.sample(frac=1, random_state=rng).rank(method="first") if rng else table.rank()
    height = (ranks.sort_index().to_numpy() - 0.5) / len(outputs)
    distance = abs(2 * height - 1).clip(0.5 / len(outputs))
    return centred(ndtri(np.c_[height, distance]), rows.strata)


def _at_least(values: Floats) -> Codes:
    """For each value, how many are as large, allowing for rounding."""
    return len(values) - np.searchsorted(np.sort(values), values * (1 - 1e-9) - 1e-12)
