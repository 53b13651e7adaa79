"""Do a model's scores depend on a concept, given the task?"""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from repro.auditing import _bounds, _comparisons
from repro.auditing._result import ALPHA, AuditResult
from repro.auditing._rows import Codes, Rows, crossed, encode_given, repeated_rows, varies
from repro.auditing._scales import count_levels, read_scores, relative_logits
from repro.errors import InputError
from repro.validation import encode_labels, require_whole_number

MIN_CLUSTERS = 20
_EFFECTS = ["task", "concept", "output", "measure", "effect", "lower", "upper"]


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
    probabilities: bool | None = None,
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
    Logits, probabilities, hard predictions and ratings are told from their values. Scores that may
    be on another scale are refused until `scale` names it.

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
        probabilities: Short for `scale="probabilities"`, or if false for `scale="logits"`.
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
    if not isinstance(margin, Real) or not 0 < margin < np.inf:
        raise InputError(f"margin must be a positive number, not {margin!r}.")
    require_whole_number(resamples, "resamples", 19, 9999)  # with fewer, p cannot reach 0.05
    if random_state is not None:
        require_whole_number(random_state, "The seed", 0)
    if pairs is not None and given is not None:
        raise InputError("pairs already hold all else fixed, so leave out given.")
    rows, reading, notes = read_scores(
        scores, task, concept, classes, probabilities, scale, threshold, predicted
    )
    rng = np.random.default_rng(random_state)
    n, causal = len(rows.task), pairs is not None
    rows.strata, rows.quantities = encode_given(given, n)
    if groups is not None:
        rows.clusters = _encode_clusters(groups, "groups", n)
    if causal:
        _pair_up(rows, _encode_clusters(pairs, "pairs", n))
    elif groups is None and not independent and (copies := repeated_rows(rows)) is not None:
        rows.clusters = copies
        notes.append(about_repeats(copies))

    parts, p = _comparisons.compare(rows), np.nan
    if parts:
        p = _comparisons.p_value(_comparisons.resampled(rows, resamples, rng))
        if unused := np.sum(~varies(rows.concept, crossed(rows.task, rows.strata))):
            notes.append(f"{unused:,} rows have no counterpart that differs in the concept.")
    gap = _comparisons.task_gap(rows)
    bounds = _bounds.bound(parts, gap, rows, margin)
    needed = noise = None
    if not parts:
        verdict = "not identifiable"
    elif bounds.lower > margin and (p <= ALPHA or causal):
        verdict = "depends"
    else:
        verdict = "negligible" if bounds.upper < margin else "inconclusive"
    if verdict == "inconclusive" and bounds.complete:
        needed = _bounds.rows_to_settle(bounds.parts, gap, rows, margin, as_estimated=p <= ALPHA)
    if p <= ALPHA and verdict != "negligible" and not causal and gap.value > 0:
        noise = _bounds.explaining_noise(bounds.parts, rows, margin)

    if parts:
        notes += _about_bounds(bounds, gap)
    counts = rows.count()
    return AuditResult(
        verdict=verdict,
        p_value=p,
        effect=_bounds.largest_part(parts, gap),
        interval=(bounds.lower, bounds.upper),
        margin=float(margin),
        n=n,
        kappa=float(counts[linear_sum_assignment(-counts)].sum() / n),
        gap=gap.value.item(),
        detectable=bounds.detectable,
        label_noise=noise,
        causal=causal,
        effects=_labelled(bounds.parts[_EFFECTS], rows),
        cells=_labelled(_cells(rows), rows),
        notes=tuple(notes),
        rows_needed=needed,
        **reading,
    )


def largest_effect(logits: Any, task: Any, concept: Any, groups: Any = None) -> float:
    """The `effect` that `audit` gives for logits, with no checks, bounds or resampling.

    `logits` is `(n, outputs)`. `task` is the position of each row's own output, or 0 and 1 for a
    single output. `concept` and `groups` are whole numbers from 0 up.
    """
    outputs = relative_logits(logits.astype(float))
    classes, concepts = range(max(logits.shape[1], 2)), range(concept.max() + 1)
    rows = Rows(outputs, task, concept, classes, concepts, 0 * task, None, groups)
    rows.levels = count_levels(logits)
    return _bounds.largest_part(_comparisons.compare(rows), _comparisons.task_gap(rows))


def about_repeats(copies: Codes) -> str:
    return (
        f"{len(copies) - copies.max() - 1:,} rows repeat another row, so each row and its copies "
        "counted as one group. If they are separate cases that score alike, give --independent "
        "(independent=True)."
    )


def _encode_clusters(values: Any, name: str, rows: int) -> Any:
    codes, clusters = encode_labels(values, name, rows)
    if len(clusters) < MIN_CLUSTERS:
        raise InputError(
            f"{name} makes only {len(clusters)} clusters of rows, and an error rate cannot be "
            f"promised with fewer than {MIN_CLUSTERS}. To hold a few kinds of row fixed, use given."
        )
    return codes


def _pair_up(rows: Rows, pairs: Codes) -> None:
    """A pair is a stratum of its own, and lies within one cluster."""
    rows.strata, rows.paired = pairs, True
    if rows.clusters is None:
        rows.clusters = pairs
    faults = {
        "have one concept class only; each needs an edited copy": ~varies(rows.concept, pairs),
        "differ in the task label, so more than the concept was edited": varies(rows.task, pairs),
        "are split between groups": varies(rows.clusters, pairs),
    }
    for fault, faulty in faults.items():
        if faulty.any():
            raise InputError(f"{len(set(pairs[faulty])):,} of the pairs {fault}.")


def _cells(rows: Rows) -> pd.DataFrame:
    size = rows.count()
    hits = size * np.nan if rows.predicted is None else rows.count(rows.predicted == rows.task)
    with np.errstate(invalid="ignore"):
        rate = hits / size
        rest = (hits.sum(1, keepdims=True) - hits) / (size.sum(1, keepdims=True) - size)
    task, concept = np.indices(size.shape)
    columns = {"task": task, "concept": concept, "rows": size, "tpr": rate, "tpr_gap": rate - rest}
    return pd.DataFrame({name: values[size.any(1)].ravel() for name, values in columns.items()})


def _labelled(table: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    """With the user's labels in place of their positions."""
    labels = {"task": rows.classes, "output": rows.classes, "concept": rows.concepts}
    return table.assign(**{c: pd.Index(labels[c]).take(table[c]) for c in labels if c in table})


def _about_bounds(bounds: _bounds.Bounds, gap: _comparisons.Estimate) -> Iterator[str]:
    if abs(gap.value) <= 3 * gap.error:
        yield (
            "The scores barely tell the task classes apart, so the effect's unit is uncertain. If "
            "they are the confidence in a predicted label, give --predicted COL (predicted=...)."
        )
    elif gap.value < 0:
        yield "The scores favour the wrong classes. Check which label goes with which score."
    if np.isinf(bounds.detectable) and gap.value:
        yield (
            f"Some combinations of task and concept have fewer than {_comparisons.MIN_UNITS} "
            "independent rows to compare, so the effect has no upper bound and cannot be called "
            '"negligible". Add rows of those combinations.'
        )
