"""What every eraser is: an affine map of low rank, with a name, a transform and a file."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from inspect import unwrap
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from repro.errors import InputError
from repro.files import AnyPath
from repro.tensor_file import Tensors, read_tensors, write_tensors
from repro.tensors import (
    as_floats,
    at_least_float32,
    chunk_rows,
    full_precision,
    like,
    require_finite,
    require_width,
)
from repro.validation import FittedColumns

#: Every eraser that has a name. Each value makes a new one.
ERASERS: dict[str, Callable[[], "Eraser"]] = {}
_KINDS: dict[str, type["Eraser"]] = {}
_MAP_PARTS = ("removed", "reader", "centre")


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
        for name, value in zip(_MAP_PARTS, (removed, reader, centre), strict=True):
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
            with full_precision():  # half precision leaves a trace
                held = (x - self.centre.to(x)) @ self.reader.to(x)
                erased = (held @ -self.removed.to(x).T).add_(x)  # in place, since x may be large
        return erased.to(vectors.dtype) if vectors.is_floating_point() else erased

    def placed(self, beside: Any) -> "LowRankMap":
        """A copy that needs no conversion for this tensor, or for this model's states."""
        dtype = torch.promote_types(beside.dtype, torch.float32)
        return LowRankMap(*(part.to(beside.device, dtype) for part in self.buffers()))

    @torch.no_grad()
    def write(self, vectors: Tensor, out: Tensor) -> Tensor:
        """`forward` into a contiguous `out`, a few rows at a time. `out` may be `vectors`."""
        erase, width, size = self.placed(vectors), len(self.centre), 4 * chunk_rows(vectors)
        sources, targets = vectors.reshape(-1, width).split(size), out.view(-1, width).split(size)
        for source, target in zip(sources, targets, strict=True):
            target.copy_(erase(source))
        return out


class Eraser(FittedColumns, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer whose `fit` finds a `LowRankMap`.

    In `fit(X, y, concept=z)`, `y` is the task label, as everywhere in scikit-learn. The concept
    comes only by keyword, so a `Pipeline` can never pass the task in its place.

    A subclass that sets `names`, a dictionary from names to its parameters, enters `ERASERS`.
    """

    __metadata_request__fit: ClassVar = {"concept": True}
    __metadata_request__transform: ClassVar = {"out": UNUSED}
    names: ClassVar[dict[str, dict[str, Any]]]
    _map: Any

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "names" in vars(cls):
            _KINDS.setdefault(cls.__name__, cls)
            ERASERS.update({name: partial(cls, **given) for name, given in cls.names.items()})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_map")

    @property
    def needs_task(self) -> bool:
        """Whether `fit` needs `y`."""
        return False

    @property
    def map_(self) -> LowRankMap:
        """The fitted map, in float64."""
        check_is_fitted(self)
        erase: LowRankMap = self._map
        return erase

    @property
    def rank_(self) -> int:
        """How many dimensions are really removed."""
        return self.map_.rank

    def fit(self, X: Any, y: Any = None, *, concept: Any = None) -> Self:
        """Find the map. A subclass does this, and keeps it as `_map`."""
        raise InputError("A plain Eraser holds only a map, and cannot be fitted.")

    def transform(self, X: Any, *, out: Any = None) -> Any:
        """Erase from `(..., d)` vectors, keeping their container, float dtype and device.

        With `out`, an array or tensor of the same shape, the result is written there a few rows at
        a time. Both may be memory maps, larger than memory.
        """
        erase, vectors = self.map_, as_floats(X)
        require_width(vectors, len(erase.centre))
        require_finite(vectors)
        self._check_columns(X)
        if out is not None:
            erase.write(vectors, _destination(out, vectors))
            return out
        if vectors.requires_grad:
            return like(erase(vectors), X)
        return like(erase.write(vectors, vectors.new_empty(vectors.shape)), X)

    def to_module(self) -> LowRankMap:
        """A copy of the map for use inside a torch model. Gradients flow through it."""
        return deepcopy(self.map_)

    def to_linear(self, dtype: torch.dtype = torch.float32) -> nn.Linear:
        """The map as a plain linear layer, for a model that must load without this package.

        Its weights are frozen, since training them would undo the erasure. If the vectors are then
        scaled to unit length, use `MeanProjection`: after a map with an offset, such as LEACE's,
        that can bring the concept back.
        """
        self.require_only_map("a linear layer holds only its map")
        erase, axes = self.map_, torch.ones_like(self.map_.centre).diag()
        bias, layer = erase(0 * axes[0]), nn.Linear(len(axes), len(axes), device="meta")
        layer.load_state_dict(
            {"weight": (erase(axes) - bias).T.contiguous(), "bias": bias}, assign=True
        )
        return layer.to(dtype).requires_grad_(False)

    def save(self, path: AnyPath) -> None:
        """Write a safetensors file that `load_eraser` reads."""
        self.require_only_map("the file holds only a LowRankMap")
        kind = type(self)
        tensors, history = self._state()
        arrays = vars(self).keys() & {"classes_", "feature_names_in_"}
        description = {
            "eraser": kind.__name__ if _KINDS.get(kind.__name__) is kind else None,
            "parameters": self.get_params(),
            "labels": {name: np.asarray(getattr(self, name)).tolist() for name in sorted(arrays)},
            "columns": self._columns,
            "history": history,
        }
        write_tensors(path, "eraser", tensors, description)

    def require_only_map(self, limit: str) -> None:
        """Refuse an eraser that does more than its map, where only the map would be used."""
        if unwrap(type(self).transform) is not unwrap(Eraser.transform):
            raise InputError(f"{type(self).__name__} has a transform of its own, and {limit}.")

    def _state(self) -> tuple[Tensors, Any]:
        """What to save: tensors, and whatever JSON can hold."""
        return self.map_.state_dict(), {}

    def _restore(self, tensors: Tensors, history: Any) -> None:
        """The reverse of `_state`."""
        self._map = LowRankMap(*(tensors[name] for name in _MAP_PARTS))
        self.n_features_in_ = len(self._map.centre)


def make_eraser(name: str, seed: int | None = 0) -> Eraser:
    """A new eraser by its name in `ERASERS`, in any case. `seed` is its `random_state`."""
    makers = {known.casefold(): make for known, make in ERASERS.items()}
    if str(name).casefold() not in makers:
        raise InputError(f"There is no eraser {name!r}: use {'; '.join(ERASERS)}.")
    eraser = makers[name.casefold()]()
    if "random_state" in eraser.get_params():
        eraser.set_params(random_state=seed)
    return eraser


def load_eraser(path: AnyPath) -> Eraser:
    """Read what `eraser.save(path)` wrote. No code in the file is ever run.

    An eraser of your own class comes back as a plain `Eraser` with the same map, unless that class
    sets `names` and has been imported.
    """
    tensors, description = read_tensors(path, "eraser")
    kind = _KINDS.get(description["eraser"])
    eraser = kind(**description["parameters"]) if kind else Eraser()
    eraser._columns = tuple(description.get("columns", ()))
    for name, labels in description["labels"].items():
        setattr(eraser, name, pd.Series(labels).to_numpy())
    eraser._restore(tensors, description["history"])
    return eraser


def _destination(out: Any, vectors: Tensor) -> Tensor:
    writable = isinstance(out, np.ndarray) and out.flags.writeable and out.dtype.kind == "f"
    tensor = torch.from_numpy(out) if writable else out
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        raise InputError("out must be a writable NumPy array or a tensor, of floats.")
    if tensor.shape != vectors.shape or not tensor.is_contiguous():
        raise InputError(f"out must be contiguous, with the shape of X: {tuple(vectors.shape)}.")
    return tensor
