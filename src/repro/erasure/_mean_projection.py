"""Mean Projection (Haghighatkhah et al., 2022).

Let Σxz be the cross-covariance of the vectors with the concept. For classes, its columns span the
differences between the class means. With Q an orthonormal basis for them,

    x ↦ x - Q Qᵀ x,    or, centred,    x ↦ x - Q Qᵀ (x - μ).
"""

from dataclasses import dataclass, field
from typing import ClassVar

import torch

from repro.erasure._base import LowRankMap
from repro.erasure._moments import Covariances, MomentEraser, conditioned_names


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
