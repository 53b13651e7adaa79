"""What kind of number a score is, and how it becomes the output that the audit compares."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from math import comb
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from repro.auditing._rows import MAX_LEVELS, Codes, Floats, Rows, centred, sums
from repro.data import label_key, listing
from repro.errors import InputError
from repro.validation import as_array, as_reals, encode_labels, predictions, require_choice

WHOLE_NUMBER = re.compile(r"[-+]?\d+")
_THRESHOLDS = {  # each scale, and the single score from which it predicts the second class
    "logits": 0.0,
    "probabilities": 0.5,
    "percentages": 50.0,
    "log-probabilities": -np.log(2),
    "ratings": None,
    "predictions": None,
}
_CERTAINTY = {"probabilities": 1, "confidence": 1, "percentages": 100}
_SURELY, _FEW = 4, 4  # standard errors; and rows of a class, which prove nothing
_OVERSHOOT = 1e-3  # how far rounding may carry a probability past 0 or 1
_MAX_TASK_CLASSES, _MAX_CONCEPT_CLASSES = 1000, 250
_MAX_SCORES = 100_000_000  # rows times outputs
_MAX_COMPARISONS = 2_500_000  # task classes times pairs of concept classes times outputs


def read_scores(
    scores: Any,
    task: Any,
    concept: Any,
    classes: Sequence[Any] | None,
    probabilities: bool | None,
    scale: str | None,
    threshold: float | None,
    predicted: Any,
) -> tuple[Rows, dict[str, Any], list[str]]:
    """Check `audit`'s arguments of these names, and turn the scores into outputs.

    Returns the rows, the fields of the result that say how they were read, and some notes.
    """
    if probabilities is not None:
        short = "probabilities" if probabilities else "logits"
        if scale not in (None, short):
            raise InputError(f"The scores cannot be both {short} and {scale}.")
        scale = short
    require_choice(scale, "scale", [None, *_THRESHOLDS, "outputs"])
    codes, seen = _encoded(task, "task", _MAX_TASK_CLASSES)
    named, n = scale, len(codes)
    if predicted is None and scale in (None, "predictions") and are_labels(scores, seen):
        scores, predicted = None, scores
    if predicted is None or scores is not None:
        scores = _as_scores(scores, n)
    concept, concepts = _encoded(concept, "concept", _MAX_CONCEPT_CLASSES, n)
    if len(seen) < 2:
        raise InputError(f"The task has only one class, {seen[0]!r}.")
    width = scores.shape[1] if predicted is None else len(seen if classes is None else classes)
    if len(seen) * comb(len(concepts), 2) * width > _MAX_COMPARISONS or n * width > _MAX_SCORES:
        raise InputError(
            f"{n:,} rows, {len(seen)} task classes, {len(concepts)} concept classes and {width} "
            f"scores a row pass the limit of {_MAX_COMPARISONS:,} comparisons or of "
            f"{_MAX_SCORES:,} scores. Merge some classes, or take a sample."
        )
    classes = _name_outputs(seen, max(width, 2), classes)
    task = _positions(task, "task", classes, n)

    notes: list[str] = []
    if predicted is not None:
        chosen = np.eye(width)[_positions(predicted, "predicted", classes, n)]
        if scores is not None:
            scores, scale = _share_out(scores, chosen, scale, notes), "confidence"
        elif scale in (None, "predictions"):
            scores = chosen
        else:
            raise InputError(f"Predicted labels alone are not {scale}. Give the scores too.")
    scale = "logits" if scale == "outputs" else scale or _plain_scale(scores)
    outputs = _as_outputs(scores, scale, notes)
    rows = Rows(outputs, task, concept, classes, concepts, 0 * task, predictions(outputs))
    rows.levels = count_levels(scores)

    sentence = f"The scores were read as {scale}"
    if threshold is not None:
        top = _CERTAINTY.get(scale)
        if (
            width > 1
            or not isinstance(threshold, Real)
            or not np.isfinite(threshold)
            or (top and not _within(threshold, top))
        ):
            raise InputError(
                "threshold cuts a single score, with no predicted label. It must be a number in "
                f"the scores' own units, so between 0 and 1 for probabilities, not {threshold!r}."
            )
        rows.predicted, threshold = scores[:, 0] >= threshold, float(threshold)
        sentence += f", with {threshold:g} or more predicting {classes[1]!r}"
    elif width == 1:
        threshold = _THRESHOLDS[scale]
        if scale == "ratings":
            rows.predicted = None
            notes.append(
                "Ratings do not say where one class ends, so no decisions were compared. "
                "For those, give --threshold VALUE (threshold=...)."
            )
        # The likelier of two classes never has under a half, whichever class that is. A user who
        # names the scale is believed if the scores plainly rise with the second class.
        rises = outputs[task == 1].mean() - outputs[task == 0].mean() >= outputs.std()
        if scale in _CERTAINTY and -0.01 < outputs.min() < outputs.max() and not (named and rises):
            raise InputError(
                "No score is under one half, as when each is the confidence in whichever label "
                "was predicted. If so, name that label with --predicted COL (predicted=...). If a "
                f"high score always stands for {classes[1]!r}, say from where with --threshold "
                "VALUE (threshold=...)."
            )
    elif scale == "logits" and named != scale:
        rows.shared = scores.mean(1, keepdims=True)
    _require_right_classes(rows)
    return rows, {"scale": scale, "threshold": threshold, "reading": f"{sentence}."}, notes


def relative_logits(logits: Floats) -> Floats:
    """Each logit less the mean of the others, since a softmax ignores what they share.

    Of two, only the second is kept: the first is its negative.
    """
    if (width := logits.shape[1]) > 1:
        logits = (logits - logits.mean(1, keepdims=True)) * (width / (width - 1))
    return logits[:, 1:] if width == 2 else logits


def count_levels(scores: Floats) -> int:
    """How many values discrete scores take, and 0 for other scores."""
    count = len(pd.unique(scores.ravel()))
    return count if count <= np.clip(scores.size / 2, 2, MAX_LEVELS) else 0


def are_labels(scores: Any, task: Iterable[Any]) -> bool:
    """Whether the scores are predicted labels. Two numbers are still a score: low and high."""
    known, array = set(map(label_key, task)), as_array(scores)
    if len(known) == 2 and all(map(WHOLE_NUMBER.fullmatch, known)):
        known.clear()
    keys = map(cache(label_key), array.flat)
    return (
        array.size > 0
        and array.shape[1:] in ((), (1,))
        and all(key in known or key.startswith("label_") for key in keys)
    )


def _require_right_classes(rows: Rows) -> None:
    """Refuse scores in which, with the concept held fixed, two classes surely favour each other."""
    scores = centred(rows.outputs, rows.concept)
    size = np.bincount(rows.task)[:, None]
    scores = np.c_[-scores, scores][:, -len(rows.classes) :][:, : len(size)]  # one speaks for two
    # For each two classes: how far their rows prefer each other's score, and how that varies.
    lead, variance = (
        table + table.T - table.diagonal() - table.diagonal()[:, None]
        for table in (sums(scores, rows.task) / size.clip(1), -np.cov(scores.T))
    )
    share = 1 / (size - _FEW).clip(1e-9)
    excess = lead - _SURELY * np.sqrt(variance.clip(1e-18) * (share + share.T))
    if excess.max() > 0:
        swapped = rows.classes[excess.max(0).argmax()]
        raise InputError(
            f"The scores favour the wrong classes: that for {swapped!r} suits another class's "
            "rows better. Name the label of each score, in order, with --classes (classes=...). A "
            "single score stands for the second."
        )


def _plain_scale(scores: Floats) -> str:
    """The scale that the values show. Where another is plausible, they are refused."""
    single, low, high = scores.shape[1] == 1, scores.min(), scores.max()
    points = count_levels(scores) and not (scores % 0.5).any()  # whole or half, as stars are
    if points and _are_hard(scores):
        return "predictions"
    if _within(scores, 1).all():
        return "probabilities"
    if not single and _within(scores, 100).all() and _add_up(scores / 100):
        return "percentages"
    suspects = {
        "log-probabilities": single and high <= _OVERSHOOT,
        "probabilities": _mostly_within(scores, 1),
        "percentages": _mostly_within(scores, 100) and (high > 50 or (single and low > -0.1)),
    }
    for scale, plausible in suspects.items():
        if plausible and not (points and max(high, -low) <= MAX_LEVELS):
            raise InputError(
                f"The scores run from {low:g} to {high:g}, and may be {scale}. If so, mend any "
                f"that are out of range and give --scale {scale} (scale={scale!r}); if not, "
                "--scale logits or --scale ratings. If they are the confidence in a predicted "
                "label, name that with --predicted."
            )
    return "ratings" if single and low * high >= 0 else "logits"


def _as_outputs(scores: Floats, scale: str, notes: list[str]) -> Floats:
    """Logits, or numbers that stand in for them. Scores that do not fit the scale are refused."""
    single, top = scores.shape[1] == 1, _CERTAINTY.get(scale)
    if scale == "predictions":
        if not _are_hard(scores):
            raise InputError("Predictions are the task's labels, two numbers, or one 1 among 0s.")
        scores = (scores == scores.max()) - 0.5
        return scores[:, -1:] if scores.shape[1] <= 2 else relative_logits(scores)
    if scale == "log-probabilities":
        if scores.max() > _OVERSHOOT:
            raise InputError(f"Log-probabilities lie at or below 0, and one is {scores.max():g}.")
        if single:
            scores, top = np.exp(scores), 1
    if not top:
        return scores if scale == "ratings" else relative_logits(scores)

    if len(strays := scores[~_within(scores, top)]):
        raise InputError(
            f"Read as {scale}, scores lie between 0 and {top}, and one score is {strays[0]:g}. "
            "Mend it, or name another scale with --scale."
        )
    chances = np.clip(scores / top, 0, 1)
    chances = np.c_[1 - chances, chances] if single else chances
    if not _add_up(chances):
        raise InputError(
            f"The {scale} of a row do not add up to {top}. Give one for each class, or take them "
            "as they are with --scale ratings (scale='ratings')."
        )
    if rounded := np.isin(chances, (0, 1)).any(1).sum():
        notes.append(f"A probability is 0 or 1 in {rounded:,} of the rows. Logits would say more.")
    # An exact 0 was rounded, so it becomes half of the nearest value that was not.
    floor = chances.min(where=chances > 0, initial=0.01) / 2
    return relative_logits(np.log(chances.clip(max(floor, 1e-300))))


def _share_out(confidence: Floats, chosen: Any, scale: str | None, notes: list[str]) -> Floats:
    """Probabilities from the confidence in the chosen class. The others share what is left."""
    scale = scale or ("probabilities" if _within(confidence, 1).all() else "percentages")
    width, top = chosen.shape[1], _CERTAINTY.get(scale)
    if not top or confidence.shape[1] > 1 or confidence.min() / top < 1 / width - 0.01:
        raise InputError(
            "Beside a predicted label, the score must be the confidence in that label: one "
            f"probability or percentage, of at least 1 in {width}. For other scores leave out "
            "--predicted, and if the model has more classes, name them all with --classes."
        )
    if width > 2:
        notes.append("What confidence was left over was shared equally among the other classes.")
    return np.where(chosen, confidence, (top - confidence) / (width - 1)) / top


def _within(scores: Floats, top: int) -> Any:
    return abs(scores / top - 0.5) <= 0.5 + _OVERSHOOT


def _mostly_within(scores: Floats, top: int) -> bool:
    """But for a few, or for one value that may be a code for "missing"."""
    strays = scores[~_within(scores, top)]
    return len(strays) < 0.2 * scores.size and len(set(strays)) <= 1 + 0.02 * scores.size


def _add_up(chances: Floats) -> bool:
    return np.allclose(chances.sum(1), 1, 0, 0.01 * chances.shape[1])


def _are_hard(scores: Floats) -> bool:
    """Whether the scores are one column of two numbers, or a 1 among 0s in each row."""
    if scores.shape[1] == 1:
        return count_levels(scores) == 2
    return np.array_equal(scores, scores == 1) and all(scores.sum(1) == 1)


def _as_scores(values: Any, rows: int) -> Floats:
    """A finite `(rows, columns)` matrix."""
    scores = as_reals(values, "scores")
    if scores.ndim not in (1, 2) or scores.size == 0 or len(scores) != rows:
        raise InputError(
            f"scores must have the shape ({rows},) or ({rows}, classes), to match task. Its shape "
            f"is {scores.shape}."
        )
    scores = scores.reshape(rows, -1).astype(float, copy=False)
    if not (usable := (abs(scores) < 1e100).all(1)).all():
        raise InputError(f"scores has NaN, infinity or a huge value in row {usable.argmin()}.")
    return scores


def _encoded(values: Any, name: str, limit: int, rows: int | None = None) -> tuple[Codes, Any]:
    codes, classes = encode_labels(values, name, rows)
    if len(classes) > np.clip(len(codes) / 2, 2, limit):
        raise InputError(
            f"The {name} has {len(classes):,} classes in {len(codes):,} rows. The limit is "
            f"{limit:,}, and nearly a class per row is too many. If it is an identifier, choose "
            "another column; if a quantity, cut it into bands."
        )
    return codes, classes.tolist()


def _name_outputs(seen: list[Any], width: int, classes: Sequence[Any] | None) -> list[Any]:
    """The task label that each output stands for."""
    if classes is None:  # whole numbers may index outputs whose classes do not all occur
        classes = range(width) if set(seen) < set(range(width)) else seen
    named = list(as_array(classes).ravel().tolist())
    if not len(named) == len(set(named)) == width:
        raise InputError(
            f"The scores are for {width} classes, but the labels are "
            f"{listing(list(map(str, named)))}. Give a score for each class, and name each once, "
            "in order, with --classes. If the score is the confidence in a predicted label, name "
            "that with --predicted COL (predicted=...)."
        )
    return named


def _positions(values: Any, name: str, classes: list[Any], rows: int) -> Codes:
    """Each row's position in `classes`."""
    codes, labels = encode_labels(values, name, rows)
    for label in labels.tolist():
        if label not in classes:
            raise InputError(
                f"classes lacks the label {label!r} of {name}: it has "
                f"{listing(list(map(str, classes)))}. Spell the labels as the task does, and name "
                "all the model's classes in order with --classes."
            )
    return np.asarray(np.take(list(map(classes.index, labels)), codes))
