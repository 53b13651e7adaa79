"""Checking numbers and labels at the package's boundary. Nothing here needs torch."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from repro.errors import FitWarning, InputError

_NOT_THE_USER = ("repro.", "sklearn.", "contextlib")
_UNLABELLED = ("", "-100", "-100.0")  # as spreadsheets and Hugging Face mark a row


def as_array(values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):  # a tensor; NumPy has no bfloat16
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    # Left to itself, NumPy would turn a list's NaN into the string "nan".
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def as_reals(values: Any, name: str) -> NDArray[Any]:
    """An array of floats, sharing memory where it can. Whatever is missing becomes NaN."""
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse: call .toarray() on it first.")
    try:
        array = as_array(values) if hasattr(values, "detach") else np.asarray(values)
        if array.dtype.kind == "O":
            array = np.where(pd.isna(array), np.nan, array)
        if array.dtype.kind in "cmM":
            raise TypeError(f"got {array.dtype}")
        is_float = array.dtype in (np.float16, np.float32, np.float64)
        return array if is_float else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only real numbers: {error}") from error


def is_missing(labels: Any) -> NDArray[np.bool_]:
    """Which rows have no label: None, NaN, a blank or -100. A quantity lacks only None and NaN."""
    codes, distinct = pd.factorize(labels)
    marks = [str(label).strip() in _UNLABELLED for label in distinct.tolist()]
    return np.isin(codes, [-1, *np.flatnonzero(marks)])  # None and NaN have the code -1


def has_fractions(values: Any) -> bool:
    """Whether these are quantities, and not classes."""
    return values.dtype.kind == "f" and not all(map(float.is_integer, values.tolist()))


def one_a_row(values: Any, name: str, rows: int | None = None) -> pd.Series:
    """One value for each row, which may be missing."""
    if not isinstance(values, pd.Series):
        array = as_array(values)
        if array.shape[1:] not in ((), (1,)) or array.ndim == 0:
            raise InputError(f"{name} must hold one label a row; its shape is {array.shape}.")
        values = pd.Series(array.ravel())
    if rows is not None and len(values) != rows:
        raise InputError(f"The lengths differ: {rows} rows, but {len(values)} labels in {name}.")
    return values.infer_objects()


def encode_labels(values: Any, name: str, rows: int | None = None) -> tuple[Any, NDArray[Any]]:
    """Each row's position among the sorted labels, and those labels. None may be missing."""
    try:
        codes, labels = pd.factorize(one_a_row(values, name, rows), sort=True)
    except TypeError as error:
        raise InputError(f"{name} must hold one label a row: {error}") from error
    if (absent := np.append(is_missing(labels), True)[codes]).any():  # None has the code -1
        raise InputError(
            f"{name} has a missing label (None, NaN, a blank or -100) in row {absent.argmax()}."
        )
    return codes, np.array(labels)


def encode_classes(
    values: Any, name: str, rows: int | None = None, *, several: bool = False
) -> tuple[Any, NDArray[Any]]:
    """`encode_labels` for a classifier: no fractions, and with `several` at least two classes."""
    codes, classes = encode_labels(as_array(values), name, rows)
    if has_fractions(classes):
        raise InputError(f"{name} must hold class labels, but it has continuous values.")
    if several and len(classes) < 2:
        raise InputError(f"{name} has only one class, {classes.tolist()}; it needs at least two.")
    return codes, classes


def as_labels(values: Any, name: str, rows: int | None = None) -> NDArray[Any]:
    """One class a row, none missing."""
    codes, classes = encode_classes(values, name, rows)
    return np.asarray(classes[codes])


def predictions(scores: NDArray[Any]) -> Any:
    """The position of the class that each row's scores favour. One score speaks for the second."""
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(1)


def require_same_order(**arguments: Any) -> None:
    """Rows are matched by position, where pandas would match them by index."""
    kinds = pd.DataFrame | pd.Series
    indexes = {name: v.index for name, v in arguments.items() if isinstance(v, kinds)}
    for (first, own), (second, other) in pairwise(indexes.items()):
        if not own.equals(other) and len(own) == len(other) and other.isin(own).all():
            raise InputError(
                f"The index of {second} is that of {first} in another order. To match rows by "
                f"index, pass {second}.loc[{first}.index]; if the positions are right, pass arrays."
            )


class FittedColumns:
    """An estimator that refuses other columns than those of its fit."""

    _columns: tuple[str, ...] = ()

    def _note_columns(self, X: Any, width: int) -> None:
        self.n_features_in_ = width
        self._columns = tuple(map(str, X.columns)) if isinstance(X, pd.DataFrame) else ()
        self.__dict__.pop("feature_names_in_", None)
        if self._columns and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.asarray(X.columns, dtype=object)

    def _check_columns(self, X: Any) -> None:
        """Names must be those of the fit. Numbers may differ, but not only in their order."""
        if isinstance(X, pd.DataFrame | pd.Series):
            named = hasattr(self, "feature_names_in_") and X.ndim == 2
            fitted = list(getattr(self, "feature_names_in_", self._columns))
            found = list(map(str, X.axes[-1]))
            if found != fitted and (named or set(found) == set(fitted)):
                raise InputError("X's columns differ in name or order from those that were fitted.")


def require_whole_number(value: Any, name: str, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        span = f"from {least} to {most}" if most else f"from {least} up"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def require_choice(value: Any, name: str, choices: Any) -> None:
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def warn(message: str) -> None:
    """Give a `FitWarning`, at the line of the user's code that led to it."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_NOT_THE_USER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FitWarning, stacklevel=level)


@contextmanager
def warnings_as_notes(notes: list[str], lead: str = "") -> Iterator[None]:
    """Add each `FitWarning` of the block to `notes`, for a report. Other warnings pass on."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FitWarning)
        yield
    for warning in caught:
        if warning.category is FitWarning:
            notes.append(f"{lead}{warning.message}")
        else:
            warnings.warn(warning.message, stacklevel=3)
