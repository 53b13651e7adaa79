"""An audit's rows as codes: which may be compared, and which are copies of each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr

from repro.errors import InputError
from repro.validation import as_array, encode_labels, one_a_row

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

MAX_LEVELS = 20  # numbers with more distinct values are a quantity, and with fewer are discrete
_MAX_BANDS, _ROWS_A_BAND = 10, 100
_BY_CHANCE = 1e-3  # how seldom rounding alone may pass for repetition
_LONE_RUN = 10  # times as many rows as share the scores nearby


@dataclass
class Rows:
    """`task` and `predicted` are positions in `classes`, and `concept` in `concepts`."""

    outputs: Floats  # (n, 1) for two classes, in favour of the second; otherwise (n, classes)
    task: Codes
    concept: Codes
    classes: Sequence[Any]
    concepts: Sequence[Any]
    strata: Codes  # only rows of one stratum are compared
    quantities: Floats | None = None  # what is held fixed by its slope
    clusters: Codes | None = None
    predicted: NDArray[Any] | None = None  # ratings predict nothing until they have a threshold
    levels: int = 0  # how many values the scores take, if they are discrete
    paired: bool = False  # whether each stratum holds edited copies of one input

    @property
    def compared(self) -> Codes:
        """The concept classes to set against the rest. Of two, the second is enough."""
        return np.unique(self.concept)[int(len(self.concepts) == 2) :]

    def take(self, chosen: NDArray[Any]) -> "Rows":
        columns: dict[str, Any] = {
            name: value[chosen] for name, value in vars(self).items() if hasattr(value, "shape")
        }
        columns["strata"] = renumbered(columns["strata"])
        return replace(self, **columns)

    def count(self, weights: Any = None) -> NDArray[Any]:
        """Rows, or the sum of their weights, in each task class and concept class."""
        shape = len(self.classes), len(self.concepts)
        cell = np.ravel_multi_index((self.task, self.concept), shape)
        return np.bincount(cell, weights, np.prod(shape)).reshape(shape)

    def without_trend(self, cells: Codes) -> Floats:
        """The outputs less their slope on the quantities, as fitted within `cells`."""
        if self.quantities is None:
            return self.outputs
        slope = np.linalg.lstsq(centred(self.quantities, cells), centred(self.outputs, cells))[0]
        return self.outputs - self.quantities @ slope


def task_classes(rows: Rows) -> dict[int, Rows]:
    """The rows of each task class that lie in strata where the concept varies."""
    usable = varies(rows.concept, crossed(rows.task, rows.strata))
    return {task: rows.take(usable & (rows.task == task)) for task in np.unique(rows.task[usable])}


def encode_given(given: Any, rows: int) -> tuple[Codes, Floats | None]:
    """Labels make strata. A quantity is cut into bands, and kept for its slope within them."""
    strata, quantities = np.zeros(rows, np.intp), []
    for column in _columns(given, rows):
        values = one_a_row(column, "given", rows)
        if values.dtype.kind not in "iuf":
            strata = crossed(strata, encode_labels(values, "given")[0])
        elif not np.isfinite(numbers := values.to_numpy(float)).all():
            raise InputError("given has a missing or infinite value.")
        elif values.nunique() <= MAX_LEVELS:
            strata = crossed(strata, renumbered(numbers))
        else:
            quantities.append((numbers - numbers.mean()) / numbers.std())
    room = rows / _ROWS_A_BAND / (strata.max() + 1)
    for numbers in quantities:
        bands = int(np.clip(room ** (1 / len(quantities)), 1, _MAX_BANDS))
        edges = np.quantile(numbers, np.arange(1, bands) / bands)
        strata = crossed(strata, np.searchsorted(edges, numbers))
    return strata, np.transpose(quantities) if quantities else None


def _columns(given: Any, rows: int) -> list[Any]:
    """One column, a matrix, a table, or a list or mapping of columns."""
    if given is None:
        return []
    if isinstance(given, Mapping | pd.DataFrame):
        return [column for _, column in given.items()]
    if isinstance(given, list | tuple) and len(given) != rows:
        return list(given)
    array = as_array(given)
    return list(array.T) if array.ndim == 2 else [given]


def repeated_rows(rows: Rows) -> Codes | None:
    """A code shared by the copies of a row, or `None` if rounding explains the equal scores.

    A *run* is the rows of one task class that have the same score. Copies share their concept.
    Rows that tie by rounding differ in it as often as rows with neighbouring scores do.
    """
    score = np.polyval(rows.outputs.T[:10], np.pi)  # one number, equal where the outputs are
    table = pd.DataFrame({"task": rows.task, "score": score, "concept": rows.concept})
    if rows.levels or table["score"].is_unique:  # discrete scores tie too often to tell
        return None
    table = table.sort_values(["task", "score"])
    runs, concept = table.groupby(["task", "score"])["concept"], table["concept"].to_numpy()
    size, pure = runs.size(), runs.nunique() == 1

    # Two rows of each run and one of the run below, at random, since the table may be sorted.
    size_below, rng = size.groupby("task").shift(fill_value=0), np.random.default_rng(0)
    tied = (size > 1) & (size_below > 0)
    start, length = (size.cumsum() - size)[tied], size[tied]
    one = rng.integers(length)
    own = concept[start + one]
    differs_inside = own != concept[start + (one + rng.integers(1, length)) % length]
    differs_below = own != concept[start - 1 - rng.integers(size_below[tied])]
    inside, below = sum(differs_inside > differs_below), sum(differs_below > differs_inside)
    by_sign_test = 2 * inside < below and bdtr(inside, inside + below, 0.5) < _BY_CHANCE
    # A few long runs can settle it too: the odd one out is the row below once in length + 1 times.
    by_size = pure.all() and np.prod(1 / (length[differs_below] + 1)) < _BY_CHANCE
    # One row copied many times. At either end of the scale that is saturation, and `nearby` is NaN.
    nearby = size.groupby("task").rolling(9, center=True).quantile(0.75).to_numpy()
    copied = (by_sign_test or by_size) | (pure & (size >= _LONE_RUN * nearby))
    if not copied.any():
        return None
    table["row"] = np.where(copied.repeat(size), -1, table.index)  # the other rows stay apart
    return np.asarray(table.groupby(list(table), sort=False).ngroup().sort_index())


def varies(values: Codes, strata: Codes) -> Any:
    """For each row, whether its stratum holds more than one value."""
    return distinct(values, strata) > 1


def distinct(values: Codes, strata: Codes) -> Codes:
    """For each row, how many different values its stratum holds."""
    width = values.max() + 1
    return np.bincount(pd.unique(strata * width + values) // width).take(strata)


def sums(values: NDArray[Any], codes: Codes) -> Floats:
    """The sum of the rows of `values` for each code."""
    width = values.shape[1]
    entries = codes[:, None] * width + np.arange(width)
    return np.bincount(entries.ravel(), values.ravel()).astype(float).reshape(-1, width)


def centred(values: NDArray[Any], strata: Codes) -> Floats:
    """Each row less the mean of its stratum."""
    means = sums(values, strata) / np.maximum(np.bincount(strata), 1)[:, None]
    return np.asarray(values - means.take(strata, axis=0))


def crossed(first: Codes, second: Codes) -> Codes:
    """A code for each combination of two codes."""
    return renumbered(first * (second.max() + 1) + second)


def renumbered(values: NDArray[Any]) -> Codes:
    return np.asarray(pd.factorize(values, sort=True)[0])
