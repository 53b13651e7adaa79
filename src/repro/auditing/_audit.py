"""Do a model's scores depend on a concept, given the task?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from repro.auditing._bounds import Bounds, explaining_noise
from repro.auditing._comparisons import MIN_UNITS, p_value, resampled, task_gap
from repro.auditing._result import ALPHA, LABELS, AuditResult
from repro.auditing._rows import Codes, Rows, crossed, encode_given, repeated_rows, varies
from repro.auditing._scales import read_scores, relative_logits
from repro.errors import InputError
from repro.validation import encode_labels, predictions, require_whole_number

MIN_CLUSTERS = 20
_MOST_SHARED = 0.25  # in gaps; even what a softmax ignores may follow the concept a little
_EFFECTS = [*LABELS, "measure", "effect", "lower", "upper"]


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
    sure_labels: bool = False,
) -> AuditResult:
    """Compare a model's scores across the classes of `concept`, among rows of one `task` class.

    The verdict is "depends" if the p-value is at most 0.05 and some part of the effect is surely
    over `margin`, "negligible" if every part is surely under it, and otherwise "inconclusive".
    Decisions are parts too, unless the scores alone are over the margin. A finding that 3% of wrong
    labels would explain is "inconclusive".
    It is "not identifiable" if the concept never varies among rows that may be compared.
    Logits, probabilities, hard predictions and ratings are told from their values. Scores that may
    be on another scale are refused until `scale` names it.

    Args:
        scores: On held-out rows, `(n,)` for two task classes or `(n, classes)`. Logits say most.
            Predicted labels will do.
        task: The true label of each row, not the model's prediction.
        concept: The concept's class in each row.
        groups: A label shared by rows that are not independent, such as their author.
        given: More columns to hold fixed. Numbers that repeat often are labels. Others are cut into
            up to ten bands, and their slope within those is removed.
        margin: The largest effect that does not matter, as a share of the gap between task classes.
        random_state: The seed of the resampling.
        classes: The task label of each column of `scores`; a single score favours the second of
            two labels. By default, the labels in sorted order.
        probabilities: Short for `scale="probabilities"`, or if false for `scale="logits"`.
        pairs: A label shared by copies of one input that were edited to differ in the concept
            alone. The verdict is then about cause.
        resamples: The number of shuffles or sign flips behind the p-value.
        scale: "logits", "probabilities", "percentages", "log-probabilities", "ratings" (any numbers
            that rise with the class, used as they are), "predictions" or "outputs" (a model's,
            which are logits unless what they share moves with the task or the concept).
        threshold: The least single score that predicts the second class, in the scores' own units.
            It sets the decisions.
        predicted: The label that the model chose, where `scores` is its confidence in that label.
        independent: Whether rows count separately even where they look like copies of each other.
        sure_labels: Whether the task labels are known to be right, so that noise explains nothing.
    """
    if not isinstance(margin, Real) or not 0 < margin < np.inf:
        raise InputError(f"margin must be a positive number, not {margin!r}.")
    require_whole_number(resamples, "resamples", 19, 9999)  # with fewer, p cannot reach 0.05
    if random_state is not None:
        require_whole_number(random_state, "The seed", 0)
    if pairs is not None and given is not None:
        raise InputError("Pairs already hold all else fixed, so leave out given (--given).")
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

    bounds = Bounds(rows, task_gap(rows), margin)
    _require_softmax(bounds)
    p, noise, recheck = np.nan, None, tuple[int, ...]()
    if bounds.parts.empty:
        verdict = "not identifiable"
    else:
        p = p_value(resampled(rows, resamples, rng))
        if bounds.lower > margin and p > ALPHA and rows.predicted is not None:
            # A few rows near the threshold can decide much, and hardly move the scores' ranks.
            p = p_value(resampled(replace(rows, outputs=rows.decisions), resamples, rng))
        verdict = "negligible" if bounds.upper < margin else "inconclusive"
        notes += _about(bounds)
    if verdict == "inconclusive" and p <= ALPHA:
        if not (causal or sure_labels):
            noise, recheck = explaining_noise(bounds)
        if bounds.lower > margin and not recheck:
            verdict = "depends"
    needs_rows = verdict == "inconclusive" and not recheck

    counts = rows.count()
    return AuditResult(
        verdict=verdict,
        p_value=p,
        effect=bounds.effect,
        interval=(bounds.lower, bounds.upper),
        margin=float(margin),
        n=n,
        kappa=float(counts[linear_sum_assignment(-counts)].sum() / n),
        gap=bounds.gap.value.item(),
        detectable=bounds.detectable,
        label_noise=noise,
        causal=causal,
        effects=_labelled(bounds.parts[_EFFECTS], rows),
        cells=_labelled(_cells(rows), rows),
        notes=tuple(notes),
        rows_needed=bounds.rows_to_settle(as_estimated=p <= ALPHA) if needs_rows else None,
        recheck=recheck,
        own_scores=rows.outputs[np.arange(n), rows.task % rows.outputs.shape[1]],
        **reading,
    )


def largest_effect(logits: Any, task: Any, concept: Any) -> float:
    """The largest part of the effect of logits, decisions included, with no checks or resampling.

    `logits` is `(n, outputs)`. `task` is the position of each row's own output, or 0 and 1 for a
    single output. `concept` holds whole numbers from 0 up.
    """
    outputs = relative_logits(logits.astype(float))
    classes, concepts = range(max(logits.shape[1], 2)), range(concept.max() + 1)
    rows = Rows(outputs, task, concept, classes, concepts, 0 * task, predictions(outputs))
    return Bounds(rows, task_gap(rows), np.inf).effect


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
            f"{name} makes only {len(clusters)} clusters of rows, and the audit needs "
            f"{MIN_CLUSTERS}. To compare rows within a few kinds, use --given (given=...)."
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
    for name in table.columns.intersection(LABELS):
        labels = rows.classes if name in ("task", "output") else rows.concepts
        table[name] = pd.Index(labels).take(table[name])
    return table.reset_index(drop=True)


def _require_softmax(bounds: Bounds) -> None:
    """What logits share is ignored. Refuse if it says more than they do: no softmax reads these.

    Nor is a model cleared that would depend on the concept if its outputs were read one at a time.
    """
    if bounds.rows.shared is None:
        return
    rows = replace(bounds.rows, outputs=bounds.rows.shared, predicted=None)
    rows.classes = range(rows.task.max() + 1)  # a single output is that of the last class
    by_concept, by_task = Bounds(rows, bounds.gap, np.inf), task_gap(rows)
    allowed = bounds.margin if bounds.upper < bounds.margin else max(_MOST_SHARED, bounds.effect)
    if by_concept.lower > allowed or abs(by_task.value) - 3 * by_task.error > bounds.unit:
        raise InputError(
            "The outputs rise and fall together, as those of a regression or of several labels "
            "do. If so, audit one of them at a time, as --score. If a softmax reads them, give "
            "--scale logits (scale='logits'), or set the model's problem_type to "
            "single_label_classification."
        )


def _about(bounds: Bounds) -> Iterator[str]:
    rows = bounds.rows
    if unused := np.sum(~varies(rows.concept, crossed(rows.task, rows.strata))):
        yield f"{unused:,} rows were compared with nothing: no like row differs in the concept."
    if bounds.unit <= 3 * bounds.gap.error:
        yield (
            "The scores barely tell the task classes apart, so the size of the effect is unsure. "
            "If they are the confidence in a predicted label, give --predicted COL (predicted=...)."
        )
    elif np.isinf(bounds.upper):
        yield (
            f"Some combinations of task and concept have fewer than {MIN_UNITS} independent rows "
            'to compare, so the effect has no upper bound and cannot be called "negligible". Add '
            "rows of those combinations."
        )
    if bounds.lower <= bounds.margin and any(
        bounds.size * ~bounds.signed > bounds.margin * bounds.unit
    ):
        yield (
            "Single pairs differ by more than the margin, but both ways. If the scorer is noisy, "
            "average several scores of each text. If it is not, the edits make these changes."
        )
