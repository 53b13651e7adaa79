"""Exact checks of the lemmas and theorems, in float64.

This file is the stable interface: an exact hard-margin solver (`max_margin`, `margin_points`), and
a test of the assumptions of Kumar, Tan and Sharma (2022) on any dataset (`check_assumptions`).

The submodules hold the constructions that Part I of the book checks, one module for each group of
results. They use the numbers of the paper's revised text, unless they say "early".
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import lsq_linear, nnls

from repro.errors import InputError
from repro.validation import as_reals, one_a_row

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# A margin below this fraction of the largest entry could be an artefact of rounding.
_SMALLEST_MARGIN = 1e-10
# Scores this close to the lowest tie with it: far above rounding, far below any gap that matters.
_TIE = 1e-7
# Loose enough for the rounding in the distance to the hull, even at the smallest margin.
_DUALITY_GAP = 1e-5
# Encoders usually run in float32, so a smaller relative change is rounding.
_UNCHANGED = 1e-6


class Separation(NamedTuple):
    """Whether a hyperplane through the origin separates two classes, with the proof either way.

    Attributes:
        weights: The max-margin classifier, or None if there is none.
        mixture: Convex weights on the signed points that give the point of their hull
            nearest the origin. Without a classifier, that point is the origin itself.
    """

    weights: Floats | None
    mixture: Floats

    @property
    def separable(self) -> bool:
        return self.weights is not None


def separate(signed: Floats) -> Separation:
    """The max-margin classifier of the points ``y[i] * Z[i]``, or a mixture that rules one out."""
    scale = np.abs(signed).max() or 1.0
    signed = signed / scale

    for mixture in _nearest_mixtures(signed):
        distance = np.linalg.norm(mixture @ signed)
        if distance < _SMALLEST_MARGIN:
            return Separation(None, mixture)
        # The nearest point loses digits to cancellation. Its support does not, so solve on that.
        support = signed[mixture > 0]
        weights = np.linalg.lstsq(support, np.ones(len(support)))[0]
        # No margin exceeds the distance to a point of the hull, so one that equals it is optimal.
        if (signed @ weights).min() / np.linalg.norm(weights) > distance * (1 - _DUALITY_GAP):
            return Separation(weights / scale, mixture)
    raise InputError(
        "the classes are too close to inseparable to decide in float64; "
        "bring the columns of Z to similar scales"
    )


def _nearest_mixtures(signed: Floats) -> Iterator[Floats]:
    """Candidates for the convex weights that bring the points nearest the origin."""
    # The best u >= 0 for |signed.T u|^2 + (sum(u) - 1)^2 is a multiple of those weights.
    system = np.vstack([signed.T, np.ones(len(signed))])
    target = np.append(np.zeros(signed.shape[1]), 1.0)
    u = nnls(system, target, maxiter=30 * sum(system.shape))[0]
    yield u / u.sum()
    # nnls is fast, but on heavily tied points it can admit a dependent column and go astray.
    u = lsq_linear(system, target, (0, np.inf), method="bvls", tol=1e-15).x
    u[u <= 1e-12] = 0
    yield u / u.sum()


def max_margin(Z: ArrayLike, y: ArrayLike) -> Floats:
    """The shortest ``w`` with ``y[i] * (Z[i] @ w) >= 1`` for every row. Its margin is ``1 / |w|``.

    Args:
        Z: Points, shape (n, d). There is no bias: the boundary passes through the origin.
        y: Labels in {-1, +1}, shape (n,).

    Raises:
        ValueError: If the input is malformed or the classes are not separable. A margin below
            1e-10 of the largest entry of ``Z`` counts as none.

    Example:
        >>> max_margin([[1, 1], [-2, 1]], [1, -1]).round(3)
        array([0.667, 0.333])
    """
    weights = separate(sign_points(Z, y)).weights
    if weights is None:
        raise InputError("the classes are not linearly separable through the origin")
    return weights


def margin_points(Z: ArrayLike, y: ArrayLike) -> Indices:
    """The rows nearest the boundary of :func:`max_margin`, ties and duplicates included.

    Example:
        >>> margin_points([[1], [3], [-1]], [1, 1, -1])
        array([0, 2])
    """
    return rows_on_margin(sign_points(Z, y) @ max_margin(Z, y))


def rows_on_margin(scores: Floats) -> Indices:
    """The rows with the lowest signed score, which is 1 under a max-margin classifier."""
    return np.flatnonzero(scores <= scores.min() + _TIE * abs(scores.min()))


def unit(vector: Floats) -> Floats:
    return vector / float(np.linalg.norm(vector))


def sign_points(Z: ArrayLike, y: ArrayLike) -> Floats:
    """Each point times its label, which folds the two classes onto one side of a classifier."""
    points = as_points(Z)
    return points * _as_signs(y, len(points))[:, None]


def as_points(values: ArrayLike, name: str = "Z") -> Floats:
    """A finite float64 matrix with one point a row."""
    points = as_reals(values, name).astype(np.float64)
    if points.ndim != 2 or points.size == 0:
        raise InputError(f"{name} must be a non-empty (n, d) matrix, but has shape {points.shape}")
    if not np.isfinite(points).all():
        raise InputError(f"{name} contains NaN or infinity")
    return points


def _as_signs(values: ArrayLike, n: int, name: str = "y") -> Floats:
    """One label in {-1, +1} for each of ``n`` points."""
    signs: Floats = one_a_row(as_reals(values, name), name, n).to_numpy(np.float64)
    if (others := signs[np.abs(signs) != 1]).size:
        raise InputError(
            f"{name} must contain only -1 and +1, but contains {others[0]:g}; "
            f"for 0/1 labels pass 2 * {name} - 1"
        )
    return signs


@dataclass(frozen=True, eq=False)
class AssumptionCheck:
    """The outcome of testing one assumption.

    Attributes:
        holds: True or False, or None where the data given cannot decide.
        reason: The finding, in one sentence.
        rows: The rows that break the assumption if it fails, and otherwise the rows tested.
        direction: Where a block separates the labels, a unit vector in it that does so.
        mixture: Where it does not, convex weights under which the signed ``rows`` of the block
            average to zero, which proves that no direction can.
    """

    holds: bool | None
    reason: str
    rows: Indices = field(default_factory=lambda: np.arange(0), repr=False)
    direction: Floats | None = field(default=None, repr=False)
    mixture: Floats | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return bool(self.holds)


def check_assumptions(
    Z: ArrayLike,
    y: ArrayLike,
    *,
    concept: ArrayLike,
    concept_columns: ArrayLike,
    counterfactual: ArrayLike | None = None,
) -> dict[str, AssumptionCheck]:
    """Test Assumptions 3.1 to 3.4, C.1 and C.2. Separability is always through the origin.

    The paper's revised text calls the last two B.1 and B.2.

    Args:
        Z: Representations, shape (n, d).
        y: Task labels in {-1, +1}.
        concept: Concept labels in {-1, +1}.
        concept_columns: The columns of the concept block, as positions or a boolean mask.
            The others are the task block.
        counterfactual: The representations of the same inputs with the concept changed.
            Assumption 3.1 is about interventions, and stays undecided without them.

    Returns:
        The checks, under the keys "3.1", "3.2", "3.3", "3.4", "C.1" and "C.2".

    Example:
        >>> Z = [[1, 1], [2, -3]]
        >>> checks = check_assumptions(Z, [1, 1], concept=[1, -1], concept_columns=[1])
        >>> checks["3.3"].holds, checks["3.3"].rows
        (True, array([0]))
    """
    points = as_points(Z)
    task = _as_signs(y, len(points))
    c = _as_signs(concept, len(points), "concept")
    in_concept = _as_mask(concept_columns, points.shape[1])
    z_m, z_p = points[:, ~in_concept], points[:, in_concept]

    rows = np.arange(len(points))
    concept_readable = _check_separable(z_p, c, rows, "concept block", "concept")
    task_readable = _check_separable(z_m, task, rows, "task block", "task")

    probe_tempted = AssumptionCheck(None, "There is no clean probe, as Assumption 3.2 fails.")
    if concept_readable:
        rows = margin_points(z_p, c)
        probe_tempted = _check_separable(z_m, c, rows, "task block", "concept", "margin points")

    head_tempted = AssumptionCheck(None, "There is no clean head, as Assumption C.1 fails.")
    labels_agree = head_tempted
    if task_readable:
        rows = margin_points(z_m, task)
        head_tempted = _check_separable(z_p, task, rows, "concept block", "task", "margin points")
        labels_agree = _check_agreement(task * c, rows)

    return {
        "3.1": _check_blocks(points, counterfactual, in_concept),
        "3.2": concept_readable,
        "3.3": probe_tempted,
        "3.4": labels_agree,
        "C.1": task_readable,
        "C.2": head_tempted,
    }


def _as_mask(columns: ArrayLike, d: int) -> NDArray[np.bool_]:
    mask = np.zeros(d, dtype=bool)
    try:
        mask[np.asarray(columns)] = True
    except (IndexError, ValueError) as error:
        raise InputError(
            f"concept_columns must be positions among the {d} columns of Z, or a mask of them"
        ) from error
    if mask.all() or not mask.any():
        raise InputError("concept_columns must leave at least one column in each block")
    return mask


def _check_blocks(
    points: Floats, counterfactual: ArrayLike | None, in_concept: NDArray[np.bool_]
) -> AssumptionCheck:
    if counterfactual is None:
        return AssumptionCheck(None, "Only counterfactual pairs can show what the concept causes.")
    changed = as_points(counterfactual, "counterfactual")
    if changed.shape != points.shape:
        raise InputError(f"counterfactual has shape {changed.shape}, but Z has {points.shape}")
    moved = np.abs(changed - points) > _UNCHANGED * np.abs(points).max(axis=0)
    wrong = np.flatnonzero(moved.any(axis=0) != in_concept)
    if not wrong.size:
        reason = "Changing the concept moves its block only."
        return AssumptionCheck(True, reason, np.arange(len(points)))
    fault = "never moves" if in_concept[wrong[0]] else "moves the task block's"
    rows = np.flatnonzero((moved != in_concept)[:, wrong].any(axis=1))
    return AssumptionCheck(False, f"Changing the concept {fault} column {wrong[0]}.", rows)


def _check_separable(
    block: Floats, labels: Floats, rows: Indices, name: str, label: str, where: str = "points"
) -> AssumptionCheck:
    weights, mixture = separate(sign_points(block[rows], labels[rows]))
    scope = f"the {label} labels on the {where} (n = {len(rows)})"
    if weights is None:
        used = mixture > 0
        reason = f"No direction in the {name} separates {scope}."
        return AssumptionCheck(False, reason, rows[used], mixture=mixture[used])
    reason = f"The {name} separates {scope}, with margin {1 / np.linalg.norm(weights):.3g}."
    return AssumptionCheck(True, reason, rows, direction=unit(weights))


def _check_agreement(agreement: Floats, rows: Indices) -> AssumptionCheck:
    # The paper's "without loss of generality" allows the two concept labels to swap names.
    usual = 1 if agreement[rows].sum() >= 0 else -1
    relation = "equal" if usual == 1 else "opposite"
    exceptions = rows[agreement[rows] != usual]
    count = f"{len(rows) - len(exceptions)} of {len(rows)}"
    reason = f"The two labels are {relation} on {count} margin points of the clean head."
    return AssumptionCheck(not exceptions.size, reason, exceptions if exceptions.size else rows)
