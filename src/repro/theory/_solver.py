"""The hard-margin classifier without a bias, solved exactly by an active-set method."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import lsq_linear, nnls

from repro.errors import InputError
from repro.validation import as_reals, one_a_row

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# A margin below this fraction of the largest entry could be an artefact of rounding.
SMALLEST_MARGIN = 1e-10
# Scores this close to 1 count as 1: far above rounding, far below any gap that matters.
TIE = 1e-7
# Loose enough for the rounding in the distance to the hull, even at the smallest margin.
_DUALITY_GAP = 1e-5


@dataclass(frozen=True, eq=False)
class Separation:
    """Whether a hyperplane through the origin separates two classes, with the proof either way.

    Attributes:
        weights: The max-margin classifier, or None if there is none.
        mixture: Convex weights on the signed points ``y[i] * Z[i]`` that give the point of their
            hull nearest the origin. Without a classifier, that point is the origin itself.
    """

    weights: Floats | None
    mixture: Floats

    @property
    def separable(self) -> bool:
        return self.weights is not None


def separate(Z: ArrayLike, y: ArrayLike) -> Separation:
    """Find the max-margin classifier, or a mixture of signed points that rules one out."""
    points = as_points(Z)
    signed = points * as_signs(y, len(points))[:, None]
    scale = np.abs(signed).max() or 1.0
    signed /= scale

    for mixture in _nearest_mixtures(signed):
        distance = np.linalg.norm(mixture @ signed)
        if distance < SMALLEST_MARGIN:
            return Separation(None, mixture)
        # The nearest point loses digits to cancellation. Its support does not, so solve on that.
        support = signed[mixture > 0]
        weights = np.linalg.lstsq(support, np.ones(len(support)), rcond=None)[0]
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
    u = np.where(u > 1e-12, u, 0.0)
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
    weights = separate(Z, y).weights
    if weights is None:
        raise InputError("the classes are not linearly separable through the origin")
    return weights


def margin_points(Z: ArrayLike, y: ArrayLike) -> Indices:
    """The rows nearest the boundary of :func:`max_margin`, ties and duplicates included.

    Example:
        >>> margin_points([[1], [3], [-1]], [1, 1, -1])
        array([0, 2])
    """
    points = as_points(Z)
    signs = as_signs(y, len(points))
    return rows_on_margin(signs * (points @ max_margin(points, signs)))


def rows_on_margin(scores: Floats) -> Indices:
    """The rows whose signed score under a max-margin classifier is 1."""
    return np.flatnonzero(scores < 1 + TIE)


def as_points(values: ArrayLike, name: str = "Z") -> Floats:
    """A finite float64 matrix with one point a row."""
    points = as_reals(values, name).astype(np.float64)
    if points.ndim != 2 or points.size == 0:
        raise InputError(f"{name} must be a non-empty (n, d) matrix, but has shape {points.shape}")
    if not np.isfinite(points).all():
        raise InputError(f"{name} contains NaN or infinity")
    return points


def as_signs(values: ArrayLike, n: int, name: str = "y") -> Floats:
    """One label in {-1, +1} for each of ``n`` points."""
    signs: Floats = one_a_row(as_reals(values, name), name, n).to_numpy(np.float64)
    if (others := signs[np.abs(signs) != 1]).size:
        raise InputError(
            f"{name} must contain only -1 and +1, but contains {others[0]:g}; "
            f"for 0/1 labels pass 2 * {name} - 1"
        )
    return signs
