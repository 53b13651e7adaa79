"""Controls that remove as many dimensions as an eraser does, but chosen at random."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from numpy.random import RandomState
from sklearn.utils import check_random_state
from torch import Tensor

from repro.erasure._base import Eraser, LowRankMap
from repro.tensors import as_vectors
from repro.validation import require_whole_number


@dataclass(eq=False, repr=False)
class RandomProjection(Eraser):
    """Project out a uniformly random subspace. A `rank` past the width deletes everything."""

    names: ClassVar = {}

    rank: int = 1
    random_state: int | None = 0

    def fit(self, X: Any, y: Any = None, *, concept: Any = None) -> Self:
        """Draw the directions. Only the width and the device of `X` matter."""
        require_whole_number(self.rank, "rank", 0)
        vectors = as_vectors(X)
        width = vectors.shape[1]
        basis = self._draw(check_random_state(self.random_state), width, min(self.rank, width))
        self._map = LowRankMap.orthogonal(basis.to(vectors.device))
        self._note_columns(X, width)
        return self

    def _draw(self, rng: RandomState, width: int, rank: int) -> Tensor:
        basis: Tensor = torch.linalg.qr(torch.from_numpy(rng.standard_normal((width, rank)))).Q
        return basis


class RandomDropout(RandomProjection):
    """Zero `rank` random coordinates, the same in every row, without rescaling the rest."""

    names: ClassVar = {}

    def _draw(self, rng: RandomState, width: int, rank: int) -> Tensor:
        return torch.eye(width, dtype=torch.float64)[:, rng.permutation(width)[:rank]]
