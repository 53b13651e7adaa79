"""Do a model's scores depend on a concept, given the task?"""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

from repro.auditing._artefacts import explaining_noise, repeated_rows
from repro.auditing._bounds import Bounds, bound, rows_to_settle
from repro.auditing._differences import MIN_UNITS, Estimate, Parts, compare, compare_pairs, task_gap
from repro.auditing._result import AuditResult
from repro.auditing._rows import Rows, encode_clusters, encode_given, task_classes
from repro.auditing._scales import Reading, discrete_levels, flag, read_scores, relative_logits
from repro.auditing._significance import ALPHA, SignFlips, p_value, resampled
from repro.errors import InputError
from repro.validation import require_whole_number


def audit(
    scores: Any,
    task: Any,
    concept: Any,
    groups: Any = None,
    given: Any = None,
    margin: float = 0.05,
    random_state: int | None = 0,
    *,
    classes: Sequence[Any] | None = None,
    probabilities: bool = False,
    pairs: Any = None,
    resamples: int = 999,
    scale: str | None = None,
    threshold: float | None = None,
    predicted: Any = None,
    independent: bool = False,
) -> AuditResult:
    """Compare a model's scores across the classes of `concept`, among rows of one `task` class.

    The verdict is "depends" if the p-value is at most 0.05 and some part of the effect is surely
    over `margin`, "negligible" if every part is surely under it, and otherwise "inconclusive".
    It is "not identifiable" if the concept never varies among rows that may be compared.
    Scores that could be read in two ways, with different verdicts, are refused.

    Args:
        scores: On held-out rows, `(n,)` for two task classes or `(n, classes)`. Logits say most.
            Predicted labels will do.
        task: The true label of each row, not the model's prediction.
        concept: The concept's class in each row.
        groups: A label shared by rows that are not independent, such as their author.
        given: More columns to hold fixed. A numeric one with over 20 values is cut into up to ten
            bands, and its slope within them is removed.
        margin: The largest effect that does not matter, as a share of the gap between task classes.
        random_state: The seed of the resampling.
        classes: The task label of each column of `scores`; a single score favours the second of
            two labels. By default, the labels in sorted order.
        probabilities: Short for `scale="probabilities"`.
        pairs: A label shared by copies of one input that were edited to differ in the concept
            alone. The verdict is then about cause, and rests on the bounds alone.
        resamples: The number of shuffles or sign flips behind the p-value.
        scale: "logits", "probabilities", "percentages", "log-probabilities", "ratings" (any numbers
            that rise with the class, used as they are) or "predictions".
        threshold: The least single score that predicts the second class, in the scores' own units.
            It sets the rates in `cells`, and not the verdict.
        predicted: The label that the model chose, where `scores` is its confidence in that label.
        independent: Whether rows count separately even where they look like copies of each other.
    """
    reading = read_scores(
        scores, task, concept, classes, scale, probabilities, threshold, predicted
    )
    return judge(reading, groups, given, pairs, margin, resamples, random_state, independent)


def judge(
    reading: Reading,
    groups: Any,
    given: Any,
    pairs: Any,
    margin: float,
    resamples: int,
    random_state: int | None,
    independent: bool,
) -> AuditResult:
    """`audit`, once the scores have been read."""
    rng = _check_settings(margin, resamples, random_state)
    rows, n, notes = reading.rows, len(reading.rows.task), list(reading.notes)
    clusters = None if groups is None else encode_clusters(groups, "groups", n)
    if pairs is not None:
        if given is not None:
            raise InputError("pairs already hold all else fixed, so leave out given.")
        copies = encode_clusters(pairs, "pairs", n)
        clusters = copies if clusters is None else clusters
        flips = SignFlips(clusters.max() + 1, resamples, rng)
    elif clusters is None and not independent and (clusters := repeated_rows(rows)) is not None:
        notes.append(about_repeats(n - clusters.max() - 1))
    strata = encode_given(given, n)

    def measure(rows: Rows) -> tuple[Parts, float]:
        if pairs is not None and clusters is not None:
            return compare_pairs(rows, copies, clusters, flips)
        by_class = list(task_classes(rows, strata, clusters))
        parts: Parts = {}
        for one in by_class:  # the spread of two values only repeats their mean
            parts |= compare(one, rows.compared, spread=rows.levels != 2)
        if not parts or rows is not reading.rows:
            return parts, np.nan
        if unused := n - sum(len(one.concept) for one in by_class):
            notes.append(f"{unused:,} rows have no counterpart that differs in the concept.")
        return parts, p_value(resampled(by_class, rows, clusters, resamples, rng))

    parts, p = measure(rows)
    gap = task_gap(rows, clusters)
    bounds, significant = bound(parts, gap, rows, margin), p <= ALPHA or pairs is not None
    verdict = bounds.verdict(margin, significant=significant)
    if parts and reading.rival:  # the p-value rests on ranks, and serves for both
        other = reading.rival.rows
        theirs = bound(measure(other)[0], task_gap(other, clusters), other, margin)
        notes.insert(0, _weigh(reading, reading.rival, bounds, theirs, margin, significant))

    needed = None
    if verdict == "inconclusive" and bounds.complete:
        needed = rows_to_settle(parts, gap, rows, margin, as_estimated=p <= ALPHA)
    if parts:
        notes += _about_bounds(bounds, gap, verdict, needed, margin)
    has_finding = p <= ALPHA and verdict != "negligible" and pairs is None and gap.value[0] > 0
    counts = rows.count()
    return AuditResult(
        verdict=verdict,
        p_value=p,
        effect=bounds.effect,
        interval=(bounds.lower, bounds.upper),
        margin=float(margin),
        n=n,
        kappa=float(counts[linear_sum_assignment(counts, maximize=True)].sum() / n),
        gap=float(gap.value[0]),
        detectable=bounds.detectable,
        label_noise=explaining_noise(rows, parts, bounds, margin) if has_finding else None,
        causal=pairs is not None,
        effects=bounds.table,
        cells=_cells(rows),
        notes=tuple(notes),
        scale=reading.scale,
        threshold=reading.threshold,
        rows_needed=needed,
        reading=reading.sentence,
    )


def largest_effect(logits: Any, task: Any, concept: Any, groups: Any = None) -> float:
    """The `effect` that `audit` gives for logits, with no checks, bounds or resampling.

    `logits` is `(n, outputs)`. `task` is the position of each row's own output, or 0 and 1 for a
    single output. `concept` and `groups` are whole numbers from 0 up.
    """
    logits = np.asarray(logits, float)
    classes, concepts = list(range(max(logits.shape[1], 2))), list(range(concept.max() + 1))
    levels = len(discrete_levels(logits)) or None
    rows = Rows(relative_logits(logits), task, concept, classes, concepts, None, levels)
    parts: Parts = {}
    for one in task_classes(rows, encode_given(None, len(task)), groups):
        parts |= compare(one, rows.compared, spread=rows.levels != 2)
    bounded = [part for part in parts.values() if np.isfinite(part.error).all()]
    largest = max((abs(part.value).max() for part in bounded or parts.values()), default=np.nan)
    gap = task_gap(rows, groups).value[0]
    return float(largest / abs(gap)) if gap else np.inf


def about_repeats(count: int) -> str:
    return (
        f"{count:,} rows repeat another row, so each row and its copies counted as one group. "
        f"If they are separate cases that score alike, give {flag('independent')}."
    )


def _weigh(
    first: Reading, second: Reading, ours: Bounds, theirs: Bounds, margin: float, significant: bool
) -> str:
    """A note on a second reading that agrees. One that disagrees is refused."""
    verdicts = [bounds.verdict(margin, significant=significant) for bounds in (ours, theirs)]
    alike = np.allclose([ours.lower, ours.upper], [theirs.lower, theirs.upper], 0, margin / 10)
    apart = max(ours.lower - theirs.upper, theirs.lower - ours.upper) > margin
    other = f'As {second.scale} they give "{verdicts[1]}", with an effect of {theirs.effect:.3f}.'
    if apart or (verdicts[0] != verdicts[1] and not alike):
        raise InputError(
            f'{first.doubt} As they are, they give "{verdicts[0]}", with an effect of '
            f"{ours.effect:.3f}. {other} Say which they are, with {flag('scale', second.scale)}, "
            f"or else --scale logits (--logits) or --scale ratings."
        )
    return f"{first.doubt} {other} If that is what they are, give {flag('scale', second.scale)}."


def _cells(rows: Rows) -> pd.DataFrame:
    size = rows.count()
    hits = size * np.nan if rows.predicted is None else rows.count(rows.predicted == rows.task)
    with np.errstate(invalid="ignore"):
        rate = hits / size
        rest = (hits.sum(1, keepdims=True) - hits) / (size.sum(1, keepdims=True) - size)
    task, concept = np.nonzero(np.broadcast_to(size.any(1, keepdims=True), size.shape))
    return pd.DataFrame(
        {
            "task": [rows.classes[i] for i in task],
            "concept": [rows.concepts[i] for i in concept],
            "rows": size[task, concept],
            "tpr": rate[task, concept],
            "tpr_gap": (rate - rest)[task, concept],
        }
    )


def _about_bounds(
    bounds: Bounds, gap: Estimate, verdict: str, needed: int | None, margin: float
) -> Iterator[str]:
    if unclear := abs(gap.value[0]) <= 3 * gap.error[0]:
        yield (
            "The scores barely tell the task classes apart, so the effect's unit is uncertain. If "
            f"they are the confidence in a predicted label, give {flag('predicted', 'COL')}."
        )
    elif gap.value[0] < 0:
        yield "The scores favour the wrong classes. Check which label goes with which score."
    if not bounds.complete:
        yield (
            "Some combinations of task and concept have no rows to compare, so the effect has no "
            'upper bound and cannot be called "negligible". Add rows of those combinations.'
        )
    elif np.isinf(bounds.detectable) and gap.value[0]:
        yield (
            f"Some comparisons have fewer than {MIN_UNITS} independent rows on one side, so the "
            'effect has no upper bound and cannot be called "negligible".'
        )
    elif (
        verdict == "inconclusive" and abs(bounds.table[["lower", "upper"]]).max(axis=None) < margin
    ):
        yield (
            "Every part lies within the margin, but the smallest group has too few rows to rule "
            "out a rare large mistake."
        )
    if verdict == "inconclusive" and bounds.complete and needed is None and not unclear:
        yield "The effect is too near the margin, or a group too rare, for more rows to settle."


def _check_settings(margin: Any, resamples: Any, random_state: Any) -> Generator:
    if not isinstance(margin, Real) or not 0 < float(margin) < np.inf:
        raise InputError(f"margin must be a positive number, not {margin!r}.")
    require_whole_number(resamples, "resamples", 19, 9999)  # with fewer, p cannot reach 0.05
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(f"The seed must be a whole number from 0 up: {random_state!r}.") from error
