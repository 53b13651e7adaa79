"""The erasers that are one formula of the covariances: Mean Projection, LEACE and SPLINCE.

Let Σxz be the cross-covariance of the vectors with the concept. For classes, its columns span the
differences between the class means. With Q an orthonormal basis for them, Mean Projection
(Haghighatkhah et al., 2022) is

    x ↦ x - Q Qᵀ x,    or, centred,    x ↦ x - Q Qᵀ (x - μ).

Let Σxx be the covariance of the vectors, and W a whitening, so that W Σxx Wᵀ = I. With Q now a
basis for the columns of W Σxz, LEACE (Belrose et al., 2023) is

    x ↦ x - W⁻¹ Q Qᵀ W (x - μ).

Of all affine maps that make Σxz zero, this one moves the vectors least. SPLINCE (Holstege et
al., 2025) is the least such change that also leaves Σxy, the covariance with the task, as it was.
"""

from dataclasses import dataclass, field
from numbers import Real
from typing import ClassVar

import torch
from torch import Tensor

from repro.erasure._base import LowRankMap
from repro.erasure._moments import SINGLE, Covariances, MomentEraser, Moments, conditioned_names
from repro.errors import InputError

_LEAST_SINE = 1e-3  # of the whitened angle between task and concept; SPLINCE stretches by 1 / sine


@dataclass(eq=False, repr=False)
class MeanProjection(MomentEraser):
    """Project orthogonally along the directions in which the vectors covary with the concept.

    It removes at most k - 1 dimensions for k classes, and one for a quantity. The map is linear,
    and so moves the mean too, unless `centre` is set.

    `conditioning` needs the task labels `y`. With "within", covariances are taken inside each task
    class and pooled. With "each" they are not pooled, so every task class has its own directions
    removed. With "balanced", every (task, concept) group gets the same weight.

    `concept_type` is "categorical", "continuous", "auto", or a dictionary of these by column.
    Under "auto", numbers that are not all whole are continuous, and the rest are classes. With
    `missing="skip"`, a row that lacks a label is left out of the fit.
    """

    names: ClassVar = conditioned_names("MP") | {"MP, centred": {"centre": True}}
    _needs_covariance = False

    centre: bool = field(default=False, kw_only=True)

    def _erase(self, found: Covariances) -> LowRankMap:
        Q = torch.linalg.qr(found.xz).Q
        return LowRankMap(Q, Q, found.mean) if self.centre else LowRankMap.orthogonal(Q)


@dataclass(eq=False, repr=False)
class Leace(MomentEraser):
    """Make the vectors uncorrelated with the concept, by the least squared change.

    For classes, that makes their means equal. It is Mean Projection in whitened coordinates.

    `shrinkage`, from 0 to 1 or "auto", pulls the correlations between columns towards zero. The
    guarantee stays, and with few rows for each column the map then changes new rows less.
    `conditioning`, `concept_type` and `missing` are as in `MeanProjection`.
    """

    names: ClassVar = conditioned_names("LEACE")
    _needs_covariance = True

    shrinkage: float | str = field(default=0.0, kw_only=True)

    def _erase(self, found: Covariances) -> LowRankMap:
        return leace(whitening(found, self.shrinkage), found.xz, found.mean)


def leace(W: Tensor, xz: Tensor, mean: Tensor) -> LowRankMap:
    Q, R = torch.linalg.qr(W @ xz)
    removed = torch.linalg.solve_triangular(R, xz, upper=True, left=False)  # W⁻¹ Q, as W Σxz = Q R
    return LowRankMap(removed, W.T @ Q, mean)


def whitening(found: Covariances, shrinkage: float | str) -> Tensor:
    """An invertible W for which W x has unit variance along every direction that varies."""
    if shrinkage != "auto" and not (isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1):
        raise InputError(f"shrinkage must be from 0 to 1, or 'auto', not {shrinkage!r}.")
    correlation = found.xx / found.deviation / found.deviation[:, None]
    identity = torch.eye(len(correlation)).to(correlation)
    share = _oracle_share(correlation, found.rows) if shrinkage == "auto" else float(shrinkage)
    correlation = correlation.lerp_(identity, share)
    # Rounding error comes from our own products, and in half precision from the input too.
    error = max(1000 * min(found.precision, SINGLE), 2 * found.precision)
    floor = max(error**2, 1e-13 * len(correlation))
    if not torch.linalg.cholesky_ex(correlation - floor * identity).info:  # every direction varies
        W: Tensor = torch.linalg.solve_triangular(
            torch.linalg.cholesky(correlation), identity, upper=False
        )
    else:  # axes that hold only rounding error stay unstretched, as with a pseudo-inverse
        variances, axes = torch.linalg.eigh(correlation)
        W = (axes / torch.where(variances > floor, variances, 1).sqrt()).T
    return W / found.deviation


def _oracle_share(correlation: Tensor, rows: int) -> float:
    """The oracle approximating shrinkage of Chen et al. (2010)."""
    total, squares = float(correlation.trace()), float(correlation.square().sum())
    unevenness = (rows + 1) * (squares - total**2 / len(correlation))
    return min(1.0, (squares + total**2) / unevenness) if unevenness > 0 else 1.0


@dataclass(eq=False, repr=False)
class Splince(Leace):
    """LEACE under one more constraint: the task's class means stay put.

    It needs the task labels `y`. The directions that it removes are LEACE's, so a linear head that
    is refitted without a penalty cannot tell the two apart. Only a frozen head can.
    """

    names: ClassVar = {"SPLINCE": {}}
    # Not an option: it makes the sums be kept by task class.
    conditioning: str = field(default="within", init=False)

    def _map_from(self, moments: Moments) -> LowRankMap:
        found = moments.pooled().covariances()
        if len(moments.groups) < 2:
            raise InputError("y has only one class, so there is no task to keep: use Leace.")
        W = whitening(found, self.shrinkage)
        gaps = moments.x / moments.weights[:, None] - moments.x.sum(0) / moments.weights.sum()
        task, concept = (leace(W, cross, found.mean) for cross in (found.basis(gaps.T), found.xz))
        # LEACE's reader, made blind to the task's directions and rescaled so that Vᵀ U = I again.
        reader = concept.reader - task.reader @ (task.removed.T @ concept.reader)
        overlap = reader.T @ concept.removed  # its singular values are the squared sines
        if (torch.linalg.svdvals(overlap) < _LEAST_SINE**2).any():
            raise InputError(
                "The task and the concept cannot be separated: their class means differ along a "
                "shared direction, so no map can erase one and keep the other. This happens when "
                "one label fixes the other, or when there are too many classes for the columns."
            )
        return LowRankMap(concept.removed, torch.linalg.solve(overlap, reader.T).T, concept.centre)
