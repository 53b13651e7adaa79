"""The affine map that every eraser ends up as."""

from typing import Self

import torch
from torch import Tensor, nn

from repro.tensors import at_least_float32, chunk_rows, require_width


class LowRankMap(nn.Module):
    """x ↦ x - U Vᵀ (x - m), on `(..., d)` tensors.

    `removed` (U) spans the directions that are erased, `reader` (V) measures how much of each a
    vector holds, and `centre` (m) stays where it is. U and V are `(d, rank)`, with Vᵀ U = I.
    """

    removed: Tensor
    reader: Tensor
    centre: Tensor

    def __init__(self, removed: Tensor, reader: Tensor, centre: Tensor) -> None:
        super().__init__()
        for name, value in {"removed": removed, "reader": reader, "centre": centre}.items():
            self.register_buffer(name, value.clone(memory_format=torch.contiguous_format))

    @classmethod
    def orthogonal(cls, basis: Tensor) -> Self:
        """The projection that deletes the span of the orthonormal columns of `basis`."""
        return cls(basis, basis, basis.new_zeros(len(basis)))

    @property
    def rank(self) -> int:
        return self.removed.shape[1]

    def forward(self, vectors: Tensor) -> Tensor:
        require_width(vectors, len(self.centre))
        x = at_least_float32(vectors)
        if self.rank == len(self.centre):  # exactly, or a probe could read the rounding error
            erased = 0 * x + self.centre.to(x)
        else:
            with torch.autocast(x.device.type, enabled=False):  # half precision leaves a trace
                erased = x - (x - self.centre.to(x)) @ self.reader.to(x) @ self.removed.to(x).T
        return erased.to(vectors.dtype) if vectors.is_floating_point() else erased

    @torch.no_grad()
    def write(self, vectors: Tensor, out: Tensor) -> Tensor:
        """`forward` into a contiguous `out`, a few rows at a time. `out` may be `vectors`."""
        width, dtype = len(self.centre), torch.promote_types(vectors.dtype, torch.float32)
        erase = LowRankMap(*(part.to(vectors.device, dtype) for part in self.buffers()))
        size = 4 * chunk_rows(vectors)
        sources, targets = vectors.reshape(-1, width).split(size), out.view(-1, width).split(size)
        for source, target in zip(sources, targets, strict=True):
            target.copy_(erase(source))
        return out

    def extra_repr(self) -> str:
        return f"width={len(self.centre)}, rank={self.rank}"
