"""An audit's rows as codes: which may be compared, and which are copies of each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import pdtrc

from repro.errors import InputError
from repro.validation import as_array, encode_labels, one_a_row

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

MAX_LEVELS = 20  # numbers with more distinct values are a quantity, and with fewer are discrete
_MAX_BANDS, _ROWS_A_BAND = 10, 100
_BY_CHANCE = 1e-3  # how seldom rounding alone may pass for repetition
_LONE_RUN = 10  # times as many rows as share the two scores beside it
_JITTER = (1e-2, 1e-3, 1e-4, 1e-5, 0)  # how far apart copies may score, in standard deviations


@dataclass
class Rows:
    """`task` and `predicted` are positions in `classes`, and `concept` in `concepts`."""

    outputs: Floats  # (n, 1) for two classes, in favour of the second; otherwise (n, classes)
    task: Codes
    concept: Codes
    classes: Sequence[Any]
    concepts: Sequence[Any]
    strata: Codes  # only rows of one stratum are compared
    predicted: NDArray[Any] | None  # ratings predict nothing until they have a threshold
    levels: int = 0  # how many values the scores take, if they are discrete
    quantities: Floats | None = None  # what is held fixed by its slope
    clusters: Codes | None = None
    paired: bool = False  # whether each stratum holds edited copies of one input
    shared: Floats | None = None  # the mean of outputs that were only presumed to be logits

    @property
    def compared(self) -> Codes:
        """The concept classes to set against the rest. Of two, the second is enough."""
        return np.unique(self.concept)[int(len(self.concepts) == 2) :]

    @property
    def first(self) -> int:
        """The class of the first output."""
        return len(self.classes) - len(self.outputs.T)

    @property
    def decisions(self) -> Floats:
        """In the shape of `outputs`, a 1 where that class was predicted."""
        return np.eye(len(self.classes))[np.asarray(self.predicted, int), self.first :]

    def take(self, chosen: NDArray[Any]) -> "Rows":
        columns: dict[str, Any] = {
            name: value[chosen] for name, value in vars(self).items() if hasattr(value, "shape")
        }
        columns["strata"] = renumbered(columns["strata"])
        return replace(self, **columns)

    def count(self, among: Any = 1) -> NDArray[Any]:
        """The rows of each task class and concept class, or those for which `among` is true."""
        counts = np.zeros((len(self.classes), len(self.concepts)), int)
        np.add.at(counts, (self.task, self.concept), among)
        return counts

    def without_trend(self, values: Floats, cells: Codes) -> Floats:
        """The values less their slope on the quantities, as fitted within `cells`."""
        if self.quantities is None:
            return values
        slope = np.linalg.lstsq(centred(self.quantities, cells), centred(values, cells))[0]
        return values - self.quantities @ slope


def task_classes(rows: Rows) -> dict[int, Rows]:
    """The rows of each task class that lie in strata where the concept varies."""
    usable = varies(rows.concept, crossed(rows.task, rows.strata))
    return {task: rows.take(usable & (rows.task == task)) for task in np.unique(rows.task[usable])}


def encode_given(given: Any, rows: int) -> tuple[Codes, Floats | None]:
    """Labels make strata. A quantity is cut into bands, and kept for its slope within them."""
    strata, quantities = np.zeros(rows, np.intp), []
    for column in () if given is None else _columns(given, rows):
        values = one_a_row(column, "given", rows)
        if values.dtype.kind not in "iuf":
            strata = crossed(strata, encode_labels(values, "given")[0])
        elif not np.isfinite(numbers := values.to_numpy(float)).all():
            raise InputError("given has a missing or infinite value.")
        # Numbers that repeat often may name sites or batches, and are safely held fixed as labels.
        elif values.nunique() <= max(MAX_LEVELS, rows / (20 if (numbers % 1).any() else 2)):
            strata = crossed(strata, renumbered(values))
        else:
            quantities.append((numbers - numbers.mean()) / numbers.std())
    room = rows / _ROWS_A_BAND / (strata.max() + 1)
    for numbers in quantities:
        bands = int(np.clip(room ** (1 / len(quantities)), 1, _MAX_BANDS))
        edges = np.quantile(numbers, np.arange(1, bands) / bands)
        strata = crossed(strata, np.searchsorted(edges, numbers))
    return strata, np.transpose(quantities) if quantities else None


def _columns(given: Any, rows: int) -> Any:
    """One column, a matrix, a table, or a list or mapping of columns."""
    if isinstance(given, Mapping | pd.DataFrame):
        return [column for _, column in given.items()]
    if isinstance(given, list | tuple) and len(given) != rows:
        return given
    return as_array(given).T if np.ndim(given) == 2 else [given]


def repeated_rows(rows: Rows) -> Codes | None:
    """A code shared by the copies of a row, or `None` if chance explains the equal scores.

    A *run* is the rows of one task class whose scores are equal, or nearly so. Copies share their
    concept. Rows that tie by chance differ in it as often as they differ from the row below.
    """
    # Equal scores are put in random order, since the table may be sorted by the concept.
    score = rows.outputs[:, 0]
    order = np.lexsort([np.random.default_rng(0).random(len(score)), score, rows.task])
    task, concept, steps = rows.task[order], rows.concept[order], np.diff(score[order], prepend=0)
    differs = np.diff(concept, prepend=concept[0]) != 0
    for jitter in () if rows.levels else _JITTER:  # discrete scores tie too often to tell
        starts = (steps > jitter * score.std()) | (np.diff(task, prepend=-1) != 0)
        run = starts.cumsum() - 1
        size, pure = np.bincount(run), np.bincount(run, differs & ~starts) == 0
        # Where a run and the row below are mixed, that row is the odd one once in size + 1 times.
        mixed = (size > 1) & (differs[starts] | ~pure)
        found, expected = np.sum(pure[mixed]), np.sum(1 / (size[mixed] + 1))
        copied = found > max(2 * expected, 4) and pdtrc(found - 1, expected) < _BY_CHANCE
        if not jitter:  # one row may be copied many times, but at a class's ends that is saturation
            sizes = pd.Series(size).groupby(task[starts])
            copied |= any(pure & (size > _LONE_RUN * (sizes.shift() + sizes.shift(-1))))
        if copied:
            return crossed(run, concept)[order.argsort()]
    return None


def varies(values: Codes, strata: Codes) -> Any:
    """For each row, whether its stratum holds more than one value."""
    return distinct(values, strata) > 1


def distinct(values: Codes, strata: Codes) -> Codes:
    """For each row, how many different values its stratum holds."""
    width = values.max() + 1
    return np.bincount(pd.unique(strata * width + values) // width).take(strata)


def sums(values: NDArray[Any], codes: Codes) -> Floats:
    """The sum of the rows of `values` for each code."""
    return np.stack([np.bincount(codes, column) for column in values.T], axis=1)


def centred(values: NDArray[Any], strata: Codes) -> Floats:
    """Each row less the mean of its stratum."""
    means = sums(values, strata) / np.maximum(np.bincount(strata), 1)[:, None]
    return np.asarray(values - means.take(strata, axis=0))


def crossed(first: Codes, second: Codes) -> Codes:
    """A code for each combination of two codes."""
    return renumbered(first * (second.max() + 1) + second)


def renumbered(values: NDArray[Any] | pd.Series) -> Codes:
    return np.asarray(pd.factorize(values, sort=True)[0])
