"""What all erasers share: applying the map, the table of their names, saving and loading."""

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
from torch import Tensor

from repro.erasure._concept import is_reordered
from repro.erasure._map import LowRankMap
from repro.errors import InputError
from repro.files import AnyPath
from repro.tensor_file import read_tensors, write_tensors
from repro.tensors import as_floats, like, require_finite, require_width
from repro.validation import warn

#: Every eraser that has a name. Each value makes a new one.
ERASERS: dict[str, Callable[[], "Eraser"]] = {}
_KINDS: dict[str, type["Eraser"]] = {}


class Eraser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer whose `fit` finds a `LowRankMap`.

    In `fit(X, y, concept=z)`, `y` is the task label, as everywhere in scikit-learn. The concept
    comes only by keyword, so a `Pipeline` can never pass the task in its place.

    A subclass that sets `names`, a dictionary from names to its parameters, enters `ERASERS`.
    """

    __metadata_request__transform: ClassVar = {"out": UNUSED}
    names: ClassVar[dict[str, dict[str, Any]]]
    _map: LowRankMap | None
    _columns: tuple[str, ...] = ()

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
        if self._map is None:
            self._map = self._solve()
        return self._map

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
        erase = self.map_
        self._check_columns(X)
        vectors = as_floats(X)
        require_width(vectors, len(erase.centre))
        require_finite(vectors)
        if out is not None:
            erase.write(vectors, _destination(out, vectors))
            return out
        if vectors.requires_grad or vectors.ndim == 1:
            return like(erase(vectors), X)
        return like(erase.write(vectors, vectors.new_empty(vectors.shape)), X)

    def to_module(self) -> LowRankMap:
        """A copy of the map for use inside a torch model. Gradients flow through it."""
        return deepcopy(self.map_)

    def save(self, path: AnyPath) -> None:
        """Write a safetensors file that `load_eraser` reads."""
        kind = type(self)
        if unwrap(kind.transform) is not unwrap(Eraser.transform):
            raise InputError(
                f"{kind.__name__} has a transform of its own, and the file holds only a "
                "LowRankMap. Pickle it instead."
            )
        arrays = (name for name in ("classes_", "feature_names_in_") if hasattr(self, name))
        description = {
            "eraser": kind.__name__ if _KINDS.get(kind.__name__) is kind else None,
            "parameters": self.get_params(),
            "labels": {name: np.asarray(getattr(self, name)).tolist() for name in arrays},
            "columns": self._columns,
            "history": self._history(),
        }
        write_tensors(path, "eraser", self.map_.state_dict(), description)

    def _solve(self) -> LowRankMap:
        """Find the map, for an eraser that puts this off until it is needed."""
        raise NotImplementedError

    def _history(self) -> dict[str, Any]:
        """What else to save, as JSON."""
        return {}

    def _restore(self, history: dict[str, Any]) -> None:
        """The reverse of `_history`."""

    def _note_columns(self, X: Any, width: int) -> None:
        self.n_features_in_ = width
        self._columns = tuple(map(str, X.columns)) if isinstance(X, pd.DataFrame) else ()
        self.__dict__.pop("feature_names_in_", None)
        if self._columns and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.asarray(X.columns, dtype=object)

    def _check_columns(self, X: Any) -> None:
        if not isinstance(X, pd.DataFrame | pd.Series):
            return
        names = getattr(self, "feature_names_in_", ())
        if isinstance(X, pd.DataFrame) and len(names) == X.shape[1] and (names != X.columns).any():
            raise InputError("X's columns differ in name or order from those that were fitted.")
        if is_reordered(pd.Index(self._columns or names), X.axes[-1].map(str)):
            warn(
                "X has the columns that were fitted in another order, and they are matched by "
                "position. Put them in the order of the fit."
            )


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
    eraser._map, eraser._columns = LowRankMap(**tensors), tuple(description.get("columns", ()))
    eraser.n_features_in_ = len(tensors["centre"])
    for name, labels in description["labels"].items():
        has_text = any(isinstance(label, str) for label in labels)
        setattr(eraser, name, np.array(labels, dtype=object if has_text else None))
    eraser._restore(description["history"])
    return eraser


def _destination(out: Any, vectors: Tensor) -> Tensor:
    writable = isinstance(out, np.ndarray) and out.flags.writeable and out.dtype.kind == "f"
    tensor = torch.from_numpy(out) if writable else out
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        raise InputError("out must be a writable NumPy array or a tensor, of floats.")
    if tensor.shape != vectors.shape or not tensor.is_contiguous():
        raise InputError(f"out must be contiguous, with the shape of X: {tuple(vectors.shape)}.")
    return tensor
