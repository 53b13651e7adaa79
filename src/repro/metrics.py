"""What the two papers measure. Every function takes NumPy, pandas or torch input.

Binary labels may be booleans, 0/1, -1/+1 or any two values, of which the later in sorted order
counts as 1. The four groups are always ordered by (task, concept): 00, 01, 10, 11.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from repro.errors import InputError
from repro.tensors import as_floats, as_vectors
from repro.validation import as_labels, as_reals, encode_classes, require_same_order

__all__ = [
    "accuracy_at_kappa",
    "delta_prob",
    "group_accuracies",
    "kappa",
    "kl_divergence",
    "mean_cosine",
    "minority_accuracy",
    "rank_change",
    "spuriousness",
]


def kappa(task: Any, concept: Any) -> float:
    """The share of rows in which the two binary labels agree."""
    require_same_order(task=task, concept=concept)
    y = _binary(task, "task")
    return float(np.mean(y == _binary(concept, "concept", len(y))))


def group_accuracies(correct: Any, task: Any, concept: Any) -> NDArray[np.float64]:
    """The mean of the booleans `correct` in each of the four groups."""
    require_same_order(correct=correct, task=task, concept=concept)
    right = as_labels(correct, "correct")
    if not np.isin(right, (0, 1)).all():
        raise InputError("correct must be boolean, such as `predictions == task`.")
    groups = 2 * _binary(task, "task", len(right)) + _binary(concept, "concept", len(right))
    sizes = np.bincount(groups, minlength=4)
    if not sizes.all():
        y, c = divmod(int(sizes.argmin()), 2)
        raise InputError(f"The group task={y}, concept={c} has no rows, so it has no accuracy.")
    return np.bincount(groups, weights=right, minlength=4) / sizes


def accuracy_at_kappa(groups: Any, kappa: Any) -> Any:
    """Accuracy on a test set with this κ, from `(..., 4)` group accuracies. 0.5 is balanced."""
    by_group, share = as_reals(groups, "groups"), np.asarray(kappa)
    if by_group.shape[-1:] != (4,) or not np.all((share >= 0) & (share <= 1)):
        raise InputError("Expected four group accuracies a row, and kappa between 0 and 1.")
    majority, minority = by_group[..., [0, 3]].mean(-1), by_group[..., [1, 2]].mean(-1)
    return share * majority + (1 - share) * minority


def minority_accuracy(groups: Any) -> Any:
    """Accuracy where task and concept disagree, from `(..., 4)` group accuracies."""
    return accuracy_at_kappa(groups, 0.0)


def spuriousness(minority: Any, clean_minority: Any, *, signed: bool = False) -> Any:
    """ψ = `|1 - minority / clean_minority|`, from two classifiers' minority accuracies.

    Signed, it is positive when the classifier does worse on the minority than the clean one.
    """
    if not np.all(np.asarray(clean_minority) > 0):
        raise InputError("ψ needs a clean classifier whose minority accuracy is above zero.")
    psi = 1 - np.divide(minority, clean_minority)
    return psi if signed else abs(psi)


def delta_prob(probabilities: Any, intervened: Any) -> float:
    """The mean absolute change in the predicted probability when the concept is switched.

    For `(rows, classes)` input, the change is the total variation distance.
    """
    before, after = _pair(probabilities, intervened)
    if min(before.min(), after.min()) < 0 or max(before.max(), after.max()) > 1:
        raise InputError("ΔProb takes probabilities between 0 and 1, not logits.")
    change = (before - after).abs()
    return float((change.sum(-1) / 2 if change.shape[-1] > 1 else change).mean())


def kl_divergence(logits: Any, modified: Any) -> float:
    """The mean KL(original ‖ modified) in nats, from logits. One column means a binary task."""
    pair = _pair(logits, modified)
    if pair[0].shape[-1] == 1:
        pair = [torch.nn.functional.pad(scores, (1, 0)) for scores in pair]
    before, after = (scores.log_softmax(-1) for scores in pair)
    return float((before.exp() * (before - after)).sum(-1).mean())


def mean_cosine(vectors: Any, modified: Any) -> float:
    """The mean cosine between each row and its modified self. A zero row counts as 0."""
    before, after = _pair(vectors, modified)
    return float(torch.cosine_similarity(before, after, dim=-1, eps=1e-150).mean())


def rank_change(vectors: Any, modified: Any) -> int:
    """The rank before less the rank after.

    Both use one cut-off, set by the coarser dtype: with one each, a projection can seem to raise
    the rank.
    """
    eps = max(torch.finfo(as_floats(m).dtype).eps for m in (vectors, modified))
    before, after = map(torch.linalg.svdvals, _pair(vectors, modified))
    # Rounding moves a singular value by at most eps times the Frobenius norm.
    cut_off = max(4 * eps, 1e-12) * before.norm()
    return int((before > cut_off).sum() - (after > cut_off).sum())


def _binary(values: Any, name: str, rows: int | None = None) -> NDArray[np.int64]:
    codes, classes = encode_classes(values, name, rows)
    if len(classes) == 1 and classes[0] in (-1, 0, 1):
        return np.full(len(codes), int(classes[0] == 1))
    if len(classes) != 2:
        raise InputError(f"{name} must be binary, but it has {len(classes)} classes.")
    return np.asarray(codes)


def _pair(first: Any, second: Any) -> list[Tensor]:
    """Two finite float64 matrices of one shape. A vector becomes a column."""
    a, b = (as_floats(values, "Each input").double() for values in (first, second))
    if a.shape != b.shape or a.numel() == 0:
        raise InputError(f"Expected one shape, not empty; got {tuple(a.shape)}, {tuple(b.shape)}.")
    width = a.shape[-1] if a.ndim > 1 else 1
    return [as_vectors(values.reshape(-1, width).to(a), "An input") for values in (a, b)]
