"""An audit's rows as codes, and which may be compared: one task class, the same `given` values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from repro.errors import InputError
from repro.validation import as_array, encode_labels

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

MAX_TASK_CLASSES = 1000
MAX_CONCEPT_CLASSES = 250
MIN_CLUSTERS = 20
MAX_LEVELS = 20  # numbers with more distinct values are a quantity, and with fewer are discrete
_MAX_BANDS, _ROWS_A_BAND = 10, 100


@dataclass(frozen=True)
class Rows:
    """`task` and `predicted` are positions in `classes`, and `concept` in `concepts`."""

    outputs: Floats  # (n, 1) for two classes, in favour of the second; otherwise (n, classes)
    task: Codes
    concept: Codes
    classes: list[Any]
    concepts: list[Any]
    predicted: NDArray[Any] | None  # ratings predict nothing until they have a threshold
    levels: int | None  # how many values the scores take, if they are discrete

    @property
    def compared(self) -> range:
        """The concept classes to set against the rest. Of two, one is enough."""
        return range(len(self.concepts) == 2, len(self.concepts))

    def count(self, weights: Any = None) -> NDArray[Any]:
        """Rows, or the sum of their weights, in each task class and concept class."""
        shape = len(self.classes), len(self.concepts)
        cell = self.task * shape[1] + self.concept
        return np.bincount(cell, weights, minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class Given:
    strata: Codes
    quantities: Floats  # (n, columns)


@dataclass(frozen=True)
class TaskClass:
    """The rows of one task class that lie in strata where the concept varies."""

    index: int
    members: Codes  # their positions among all rows
    outputs: Floats
    concept: Codes
    strata: Codes
    quantities: Floats
    clusters: Codes | None

    def without_trend(self, cells: Codes) -> Floats:
        """The outputs less their slope on the quantities, as fitted within `cells`."""
        if not self.quantities.size:
            return self.outputs
        slope = np.linalg.lstsq(centred(self.quantities, cells), centred(self.outputs, cells))[0]
        return self.outputs - self.quantities @ slope


def encode(values: Any, name: str, rows: int | None) -> tuple[Codes, list[Any]]:
    """Each row's position among the sorted distinct values, and those values."""
    codes, distinct = encode_labels(values, name, rows)
    return codes, [v.item() if isinstance(v, np.generic) else v for v in distinct.tolist()]


def encode_classes(values: Any, name: str, rows: int | None, limit: int) -> tuple[Codes, list[Any]]:
    codes, classes = encode(values, name, rows)
    if len(classes) > max(2, len(codes) / 2):
        raise InputError(
            f"The {name} has {len(classes):,} classes in {len(codes):,} rows, nearly a class per "
            "row. If it is an identifier, choose another column; if a quantity, cut it into bands."
        )
    if len(classes) > limit:
        raise InputError(f"The {name} has {len(classes):,} classes, and the limit is {limit:,}.")
    return codes, classes


def encode_clusters(values: Any, name: str, rows: int) -> Codes:
    codes, clusters = encode(values, name, rows)
    if len(clusters) < MIN_CLUSTERS:
        raise InputError(
            f"{name} makes only {len(clusters)} clusters of rows, and an error rate cannot be "
            f"promised with fewer than {MIN_CLUSTERS}. To hold a few kinds of row fixed, use given."
        )
    return codes


def encode_given(given: Any, rows: int) -> Given:
    """Labels make strata. A quantity is cut into bands, and kept for its slope within them."""
    strata, quantities = np.zeros(rows, np.intp), []
    for column in _columns(given, rows):
        codes, levels = encode(column, "given", rows)
        if len(levels) > MAX_LEVELS and all(isinstance(level, int | float) for level in levels):
            values = np.array(levels, float)[codes]
            if not np.isfinite(values).all():
                raise InputError("given has an infinite value.")
            quantities.append((values - values.mean()) / values.std())
        else:
            strata = crossed(strata, codes)
    room = rows / _ROWS_A_BAND / (strata.max() + 1)
    for values in quantities:
        bands = int(np.clip(room ** (1 / len(quantities)), 1, _MAX_BANDS))
        edges = np.quantile(values, np.arange(1, bands) / bands)
        strata = crossed(strata, np.searchsorted(edges, values))
    return Given(strata, np.reshape(quantities, (-1, rows)).T)


def task_classes(rows: Rows, given: Given, clusters: Codes | None) -> Iterator[TaskClass]:
    for index in range(len(rows.classes)):
        members = np.flatnonzero(rows.task == index)
        if len(members):
            members = members[varies(rows.concept[members], given.strata[members])]
        if len(members):
            yield TaskClass(
                index,
                members,
                rows.outputs[members],
                rows.concept[members],
                renumbered(given.strata[members]),
                given.quantities[members],
                None if clusters is None else clusters[members],
            )


def varies(values: Codes, strata: Codes) -> Any:
    """For each row, whether its stratum holds more than one value."""
    return distinct(values, strata) > 1


def distinct(values: Codes, strata: Codes) -> Codes:
    """For each row, how many different values its stratum holds."""
    width = values.max() + 1
    counts: Codes = np.bincount(pd.unique(strata * width + values) // width)[strata]
    return counts


def sums(values: Floats, codes: Codes) -> Floats:
    """The sum of the rows of `values` for each code."""
    width = values.shape[1]
    entries = codes if width == 1 else codes[:, None] * width + np.arange(width)
    return np.asarray(np.bincount(entries.ravel(), values.ravel()), float).reshape(-1, width)


def centred(values: Floats, strata: Codes) -> Floats:
    """Each row less the mean of its stratum."""
    if not strata.any():
        return np.asarray(
            values - values.cumsum(0)[-1] / len(values)
        )  # adds in the order of `sums`
    means = sums(values, strata) / np.maximum(np.bincount(strata), 1)[:, None]
    return values - means.take(strata, axis=0)


def crossed(first: Codes, second: Codes) -> Codes:
    return renumbered(first * (second.max() + 1) + second)


def renumbered(codes: Codes) -> Codes:
    dense: Codes = pd.factorize(codes, sort=True)[0]
    return dense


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
