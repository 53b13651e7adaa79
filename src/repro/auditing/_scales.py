"""What kind of number a score is, and how it becomes the output that the audit compares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from repro.auditing._rows import (
    MAX_CONCEPT_CLASSES,
    MAX_LEVELS,
    MAX_TASK_CLASSES,
    Codes,
    Floats,
    Rows,
    encode,
    encode_classes,
)
from repro.data import listing
from repro.errors import InputError
from repro.validation import as_array, as_reals

SCALES = ("logits", "probabilities", "percentages", "log-probabilities", "ratings", "predictions")
MAX_SCORES = 10**8  # rows times outputs
MAX_COMPARISONS = 2_500_000  # task classes times concept classes times outputs

_CERTAINTY = {"probabilities": 1, "percentages": 100}
_THRESHOLDS = {
    "logits": 0,
    "probabilities": 0.5,
    "percentages": 50,
    "log-probabilities": -np.log(2),
}
_OVERSHOOT = 1e-3  # how far rounding may carry a probability past 0 or 1
_STRAYS = 0.02  # the share of values that may lie outside a scale which is still suspected


@dataclass(frozen=True)
class Reading:
    """Scores read on one scale. If another is plausible, `rival` is that one and `doubt` why."""

    rows: Rows
    scale: str
    threshold: float | None
    sentence: str
    notes: tuple[str, ...] = ()
    rival: "Reading | None" = None
    doubt: str = ""


def read_scores(
    scores: Any,
    task: Any,
    concept: Any,
    classes: Sequence[Any] | None,
    scale: str | None,
    probabilities: bool | None,
    threshold: float | None,
    predicted: Any,
) -> Reading:
    """With `probabilities=None`, scores between 0 and 1 are probabilities without a second look."""
    if scale not in (None, *SCALES):
        raise InputError(f"There is no scale {scale!r}: choose from {', '.join(SCALES)}.")
    if probabilities and scale not in (None, "probabilities"):
        raise InputError(f"The scores cannot be both probabilities and {scale}.")
    scale = "probabilities" if probabilities else scale
    task_codes, seen = encode_classes(task, "task", None, MAX_TASK_CLASSES)
    if predicted is None and scale in (None, "predictions") and _are_labels(scores, seen):
        scores, predicted = None, scores
    values = None if scores is None and predicted is not None else _as_scores(scores)
    n = len(task_codes)
    if values is not None and len(values) != n:
        raise InputError(f"The lengths differ: {len(values)} rows of scores, but {n} of task.")
    concept_codes, concepts = encode_classes(concept, "concept", n, MAX_CONCEPT_CLASSES)
    if len(seen) < 2:
        raise InputError(f"The task has only one class, {listing([str(s) for s in seen])}.")

    single = predicted is None and values is not None and values.shape[1] == 1
    if threshold is not None and not single:
        raise InputError("A threshold cuts a single score of two classes, with no predicted label.")
    if values is None or predicted is not None:
        width = len(seen if classes is None else classes)
    else:
        width = values.shape[1]
    if len(seen) * len(concepts) * width > MAX_COMPARISONS or n * width > MAX_SCORES:
        raise InputError(
            f"{n:,} rows, {len(seen)} task classes, {len(concepts)} concept classes and {width} "
            f"scores a row pass the limit of {MAX_COMPARISONS:,} comparisons or of {MAX_SCORES:,} "
            "scores. Merge some classes, or take a sample."
        )
    named = _name_outputs(seen, max(width, 2), classes)
    task_codes = np.array([named.index(label) for label in seen])[task_codes]
    rows = Rows(np.empty((n, 0)), task_codes, concept_codes, named, concepts, None, None)
    if values is None or predicted is not None:
        return _with_labels(rows, values, _positions(predicted, named, n), scale)
    return _as_numbers(rows, values, scale, threshold, recognise=probabilities is None)


def flag(name: str, value: str | None = None) -> str:
    """An option as the command line spells it, and as Python does."""
    if value is None:
        return f"--{name} ({name}=True)"
    return f"--{name} {value} ({name}={'...' if value.isupper() else repr(value)})"


def _as_numbers(
    rows: Rows, values: Floats, scale: str | None, threshold: float | None, *, recognise: bool
) -> Reading:
    levels, single = discrete_levels(values), values.shape[1] == 1
    rows, declared = replace(rows, levels=len(levels) or None), scale is not None
    hard = _are_hard(values, levels, rows.classes)
    if scale == "predictions" and not hard and not (single and len(levels) == 2):
        raise InputError("Predictions are the task's labels, two numbers, or a 1 among 0s a row.")
    hard &= not declared or (scale == "probabilities" and levels == {0, 1})
    notes, rival, doubt = [], None, ""
    if scale == "predictions" or (hard and threshold is None):
        scale = "predictions"
    elif not declared:
        rival, doubt = _suspect(values, levels)
        certain = rival in _CERTAINTY and _within(values, _CERTAINTY[rival]).all()
        if rival == "probabilities" and certain and recognise:
            notes.append("All scores lie between 0 and 1, so they were read as probabilities.")
            scale, rival = rival, None
        elif rival == "percentages" and certain and not single and _add_up(values / 100):
            scale, rival = rival, None
        else:
            one_sided = values.min() >= 0 or values.max() <= 0
            scale = "ratings" if single and (rival or one_sided) else "logits"
    assert scale is not None
    if scale in _CERTAINTY or scale == "log-probabilities":
        _check_range(values, scale)
    if single and threshold is None and (scale in _CERTAINTY or rival in _CERTAINTY):
        _refuse_confidence(rows, values[:, 0] / _CERTAINTY[rival or scale], declared)
    reading = _on_scale(rows, values, scale, threshold)
    other = _on_scale(rows, values, rival, None) if rival else None
    return replace(reading, notes=(*notes, *reading.notes), rival=other, doubt=doubt)


def _suspect(values: Floats, levels: set[float]) -> tuple[str | None, str]:
    """The scale, other than their face value, that the scores look like, and why."""
    low, high, single = values.min(), values.max(), values.shape[1] == 1
    stars = levels and all(level % 0.5 == 0 and abs(level) <= MAX_LEVELS for level in levels)
    if low == high or (stars and (low < 0 or high > 1)):
        return None, ""
    if single and high <= _OVERSHOOT and low < -_OVERSHOOT:
        return "log-probabilities", "No score is above 0, as with log-probabilities."
    for scale, top in _CERTAINTY.items():
        inside = _within(values, top)
        strays, reaches = values[~inside], values.max(where=inside, initial=0) > top / 2
        if not len(strays) and (single or top == 1 or reaches or _add_up(values / top)):
            return scale, f"All scores lie between 0 and {top}, as {scale} do."
        share = len(strays) / values.size
        # One value, however often it comes, is a code for "missing".
        if len(strays) and reaches and (share <= _STRAYS or (share < 0.2 and not np.ptp(strays))):
            return scale, (
                f"The scores lie between 0 and {top}, as {scale} do, but for {len(strays):,} such "
                f"as {strays[0]:g}, which would have to be mended or left out."
            )
    return None, ""


def _on_scale(rows: Rows, values: Floats, scale: str, threshold: float | None) -> Reading:
    notes: list[str] = []
    single, logits = values.shape[1] == 1, values
    if scale in _CERTAINTY:
        chances = np.clip(values / _CERTAINTY[scale], 0, 1)
        logits = _log(np.hstack([1 - chances, chances]) if single else chances, notes)
    elif scale == "log-probabilities" and single:
        logs = np.minimum(values, 0)
        logits = _log(np.hstack([-np.expm1(logs), np.exp(logs)]), notes)
    elif scale == "predictions" and single:
        logits = (values == values.max()) - 0.5
    outputs = relative_logits(logits)
    predicted = outputs[:, 0] > 0 if len(rows.classes) == 2 else outputs.argmax(1)
    sentence = f"The scores were read as {'hard ' * (scale == 'predictions')}{scale}"

    if threshold is not None:
        top = _CERTAINTY.get(scale, np.inf)
        if not isinstance(threshold, Real) or not np.isfinite(threshold):
            raise InputError(f"threshold must be a number, not {threshold!r}.")
        if scale in _CERTAINTY and not 0 <= threshold <= top:
            raise InputError(
                f"A threshold for {scale} lies between 0 and {top}, not at {threshold}."
            )
        predicted, threshold = values[:, 0] >= threshold, float(threshold)
        sentence += f", with {threshold:g} or more predicting {rows.classes[1]!r}"
    elif single and scale == "ratings":
        predicted = None
        notes.append(
            "Ratings do not say where one class ends, so there are no true-positive rates. "
            f"For those, give {flag('threshold', 'VALUE')}."
        )
    elif single and scale in _THRESHOLDS:
        threshold = float(_THRESHOLDS[scale])
    if single and predicted is not None and predicted.all() == predicted.any():
        notes.append(
            "Every score lies on one side of the threshold, so each rate is 0 or 1. Check the "
            "threshold, and that the scores are not the confidence in a predicted label."
        )
    read = replace(rows, outputs=outputs, predicted=predicted)
    return Reading(read, scale, threshold, sentence + ".", tuple(notes))


def _with_labels(
    rows: Rows, confidence: Floats | None, chosen: Codes, scale: str | None
) -> Reading:
    """Predicted labels, alone or with the model's confidence in each."""
    width = len(rows.classes)
    is_chosen = chosen[:, None] == np.arange(width)
    if confidence is None:
        if scale not in (None, "predictions"):
            raise InputError(f"Predicted labels alone are not {scale}. Give the scores too.")
        outputs = is_chosen[:, 1:] - 0.5 if width == 2 else relative_logits(is_chosen.astype(float))
        rows = replace(rows, outputs=outputs, predicted=chosen, levels=2)
        return Reading(rows, "predictions", None, "The scores were read as hard predictions.")

    scale = scale or ("probabilities" if _within(confidence, 1).all() else "percentages")
    top = _CERTAINTY.get(scale)
    if not top or confidence.shape[1] > 1 or confidence.min() / top < 1 / width - 0.01:
        raise InputError(
            "Beside a predicted label, the score must be the confidence in that label: one "
            f"probability or percentage, of at least 1 in {width}. For other scores leave out "
            "--predicted, and if the model has more classes, name them all with --classes."
        )
    _check_range(confidence, scale)
    chances, notes = np.clip(confidence / top, 0, 1), []
    if width > 2:
        notes.append("What confidence was left over was shared equally among the other classes.")
    outputs = relative_logits(
        _log(np.where(is_chosen, chances, (1 - chances) / (width - 1)), notes)
    )
    rows = replace(
        rows, outputs=outputs, predicted=chosen, levels=2 * len(discrete_levels(chances)) or None
    )
    sentence = f"The scores were read as the confidence in the predicted label, in {scale}."
    return Reading(rows, "confidence", None, sentence, tuple(notes))


def _refuse_confidence(rows: Rows, chances: Floats, declared: bool) -> None:
    """The likelier of two classes never has under a half, whichever class that is."""
    if chances.min() < 0.5 - _OVERSHOOT or not np.ptp(chances):
        return
    # A user who names the scale is believed if the scores plainly rise with the second class.
    height = -np.log(np.maximum(1 - chances, 1e-9))
    lead = height[rows.task == 1].mean() - height[rows.task == 0].mean()
    if not declared or lead < height.std():
        raise InputError(
            "No score is under one half, as when each is the confidence in whichever label was "
            f"predicted. If so, name that label with {flag('predicted', 'COL')}. If a high score "
            f"always stands for {rows.classes[1]!r}, say from where with "
            f"{flag('threshold', 'VALUE')}, or give --scale ratings."
        )


def _check_range(values: Floats, scale: str) -> None:
    top = _CERTAINTY.get(scale)
    inside = _within(values, top) if top else values <= _OVERSHOOT
    if not inside.all():
        raise InputError(
            f"{scale.capitalize()} lie {f'between 0 and {top}' if top else 'at or below 0'}, and "
            f"one score is {values[~inside][0]:g}. Mend it, or name another scale with --scale."
        )
    if top and values.shape[1] > 1 and not _add_up(values / top):
        raise InputError(
            f"The {scale} of a row do not add up to {top}. Give one for each class, or take them "
            f"as they are with {flag('scale', 'ratings')}."
        )


def _within(values: Floats, top: float) -> Any:
    return (values >= -_OVERSHOOT * top) & (values <= (1 + _OVERSHOOT) * top)


def _add_up(chances: Floats) -> bool:
    return bool(abs(chances.sum(1) - 1).max() <= 0.01 * chances.shape[1])


def _log(chances: Floats, notes: list[str]) -> Floats:
    """An exact 0 was rounded, so it becomes half of the nearest value that was not."""
    if rounded := int(((chances == 0) | (chances == 1)).any(1).sum()):
        notes.append(f"A probability is 0 or 1 in {rounded:,} of the rows. Logits would say more.")
    floor = chances.min(where=chances > 0, initial=0.01) / 2
    logs: Floats = np.log(np.maximum(chances, max(floor, 1e-300)))
    return logs


def relative_logits(logits: Floats) -> Floats:
    """Each logit less the mean of the others: a softmax ignores what they share."""
    if (width := logits.shape[1]) > 1:
        logits = (logits - logits.mean(1, keepdims=True)) * (width / (width - 1))
    return np.asarray(logits[:, 1:] if width == 2 else logits)


def discrete_levels(values: Floats) -> set[float]:
    """The values that discrete scores take, and none for other scores."""
    for part in (values[:1000], values):  # a glance settles most
        if len(found := pd.unique(part.ravel())) > min(MAX_LEVELS, max(values.size / 2, 2)):
            return set()
    return set(found.tolist())


def _are_hard(values: Floats, levels: set[float], classes: list[Any]) -> bool:
    """Whether the scores are a usual code for two classes, or a 1 among 0s in each row."""
    if values.shape[1] > 1:
        return levels == {0, 1} and bool((values.sum(1) == 1).all())
    as_labels = {f"{level:g}" for level in levels} == set(map(str, classes))
    return as_labels or levels in ({0, 1}, {-1, 1}, {0, 100})


def _are_labels(scores: Any, seen: list[Any]) -> bool:
    """Whether the scores are the task's labels. Two numbers are still a score: low and high."""
    if len(seen) <= 2 and all(isinstance(label, Real) for label in seen):
        return False
    array = as_array(scores)
    if array.ndim == 0 or not array.size or array.size != len(array):
        return False
    return bool(all(pd.Series(part.ravel()).isin(seen).all() for part in (array[:100], array)))


def _as_scores(values: Any) -> Floats:
    """A finite `(rows, columns)` matrix."""
    scores = as_reals(values, "scores")
    if scores.ndim not in (1, 2) or scores.size == 0:
        raise InputError(f"scores must have the shape (rows,) or (rows, classes): {scores.shape}.")
    if scores.size > MAX_SCORES:
        raise InputError(f"There are more scores than the limit of {MAX_SCORES:,}. Take a sample.")
    scores = scores.reshape(len(scores), -1).astype(np.float64, copy=False)
    if not (usable := (abs(scores) < 1e100).all(1)).all():
        raise InputError(f"scores has NaN, infinity or a huge value in row {usable.argmin()}.")
    return scores


def _positions(predicted: Any, classes: list[Any], rows: int) -> Codes:
    codes, labels = encode(predicted, "predicted", rows)
    if unknown := [label for label in labels if label not in classes]:
        raise InputError(
            f"The predicted label {unknown[0]!r} is none of {listing([str(c) for c in classes])}. "
            "Spell it as the task does, or name all the model's classes in order with --classes."
        )
    positions: Codes = np.array([classes.index(label) for label in labels])[codes]
    return positions


def _name_outputs(seen: list[Any], width: int, classes: Sequence[Any] | None) -> list[Any]:
    """The task label that each output stands for."""
    shown = listing([str(label) for label in seen])
    if classes is None:
        if len(seen) == width:
            return seen
        if all(label in range(width) for label in seen):
            return list(range(width))
        raise InputError(
            f"The scores are for {width} classes, but the task has {len(seen)}: {shown}. "
            "Give a score for each class, and name them in order with classes. If the score is "
            f"the confidence in a predicted label, name that with {flag('predicted', 'COL')}."
        )
    named: list[Any] = as_array(classes).ravel().tolist()
    if len(named) != width or len(set(named)) != width:
        raise InputError(f"classes must name {width} different labels, in the scores' order.")
    if unknown := [label for label in seen if label not in named]:
        raise InputError(f"classes lacks the label {unknown[0]!r}. The task's labels are: {shown}.")
    return named
