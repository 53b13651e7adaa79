"""Reading a concept as people have it, and saying when a fit on it cannot be trusted."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy import stats
from torch import Tensor

from repro.errors import InputError
from repro.tensors import require_finite
from repro.validation import as_array, as_reals, encode_classes, warn

ConceptType = str | Mapping[Any, str]
ONLY = "concept"  # the name of a concept's one column

_TYPES = ("auto", "categorical", "continuous")
_SKIPPED = (-100, "")  # as Hugging Face and spreadsheets mark a row without a label
_PLACEHOLDERS = (-100, -999, -9999, "", "-100", "?", "<na>", "n/a", "na", "nan", "null")
_ROWS_A_COLUMN = 3


class Column(NamedTuple):
    """One column of a concept: each row's position among `classes`, or else its quantity."""

    values: Tensor
    classes: list[Any] | None


def concept_table(concept: Any, y: Any, rows: int) -> pd.DataFrame:
    """The concept with a name for each column, and its rows numbered from 0."""
    if concept is None:
        raise InputError(
            "Pass the labels to erase by keyword, as fit(X, concept=z); y is the task label. "
            "In a Pipeline that is step__concept=z, or concept=z with metadata routing."
        )
    if not isinstance(concept, pd.DataFrame | pd.Series | pd.Categorical | Mapping):
        is_tensor = isinstance(concept, Tensor) and concept.dtype != torch.bfloat16
        concept = concept.numpy(force=True) if is_tensor else as_array(concept)
        if concept.ndim not in (1, 2):
            raise InputError(f"concept must hold one label a row; its shape is {concept.shape}.")
    table = pd.DataFrame(concept).reset_index(drop=True).rename(columns=str)
    for name, given in {"concept": table, "y": y}.items():
        if given is not None and len(given) != rows:
            raise InputError(f"The lengths differ: {rows} rows, but {len(given)} labels in {name}.")
    if table.empty or table.columns.has_duplicates:
        raise InputError("concept needs at least one column, and a different name for each.")
    return table


def concept_types(table: pd.DataFrame, given: ConceptType) -> dict[str, str]:
    """What the user said of each column."""
    types = dict.fromkeys(table.columns, "auto" if isinstance(given, Mapping) else given)
    named = {str(name): kind for name, kind in given.items()} if isinstance(given, Mapping) else {}
    if unknown := named.keys() - types.keys():
        raise InputError(f"concept_type names {min(unknown)!r}, but the columns are {list(types)}.")
    if wrong := [kind for kind in (types | named).values() if kind not in _TYPES]:
        raise InputError(f"concept_type must be one of {_TYPES}, not {wrong[0]!r}.")
    return {name: str(kind) for name, kind in (types | named).items()}


def labelled(values: pd.Series, kind: str) -> NDArray[np.bool_]:
    """The rows that `missing="skip"` keeps."""
    known = values.notna()
    if not _is_continuous(values[known], kind):
        marks = [label for label in values[known].unique() if _spelling(label) in _SKIPPED]
        known &= ~values.isin(marks)
    return np.asarray(known)


def read_column(values: pd.Series, name: str, kind: str) -> Column:
    if _is_continuous(values, kind):
        try:
            numbers = torch.tensor(as_reals(values, name))
        except InputError as error:
            raise InputError(
                f"{describe(name)} cannot be continuous, since it does not hold numbers. For mixed "
                "columns, name the quantities: concept_type={'age': 'continuous'}."
            ) from error
        require_finite(numbers, describe(name))
        return Column(numbers, None)
    try:
        codes, classes = pd.factorize(np.asarray(values.infer_objects()), sort=True)
    except TypeError as error:
        raise InputError(f"{describe(name)} must hold one label a row: {error}") from error
    return Column(torch.from_numpy(codes).long(), classes.tolist())


def describe(name: str) -> str:
    return "concept" if name == ONLY else f"The concept's column {name!r}"


def _is_continuous(values: pd.Series, kind: str) -> bool:
    if kind != "auto":
        return kind == "continuous"
    values = values.infer_objects()
    return values.dtype.kind == "f" and not (values % 1 == 0).all()


def _spelling(label: Any) -> Any:
    return label.strip().lower() if isinstance(label, str) else label


def doubt_order(**arguments: Any) -> None:
    """Rows are matched by position, where pandas would match them by index."""
    kinds = pd.DataFrame | pd.Series
    indexes = [(name, v.index) for name, v in arguments.items() if isinstance(v, kinds)]
    for name, index in indexes[1:]:
        if is_reordered(indexes[0][1], index):
            warn(
                f"The index of {name} is that of {indexes[0][0]} in another order, and rows are "
                f"matched by position. To match them by index, pass {name}.loc[{indexes[0][0]}"
                ".index]; if the positions are right, pass NumPy arrays."
            )


def is_reordered(first: pd.Index, second: pd.Index) -> bool:
    same_members = len(first) == len(second) and first.isin(second).all()
    return bool(same_members) and not first.equals(second)


def doubt_classes(name: str, classes: list[Any], *, guessed: bool) -> None:
    """`guessed` says that the user did not call these classes."""
    numeric = all(isinstance(label, Real) for label in classes)
    marks = [label for label in classes if _spelling(label) in _PLACEHOLDERS]
    if numeric and len(classes) > 3 and sorted(classes)[:2] == [-1, 0]:  # -1, 0, 1 is a scale
        marks.append(-1)
    if marks:
        warn(
            f"{describe(name)} has the label {marks[0]!r}, which usually means 'unlabelled', and "
            "was taken for a class. To leave such rows out, make it None and pass missing='skip' "
            "to Leace or MeanProjection."
        )
    if numeric and guessed:
        are_codes = min(classes) in (0, 1) and max(classes) <= len(classes)
        if len(classes) > (50 if are_codes else 20):
            warn(
                f"{describe(name)} has {len(classes)} different whole numbers, and each was taken "
                "for a class. For a quantity such as age, pass concept_type='continuous' to Leace "
                "or MeanProjection; for classes, concept_type='categorical'."
            )


def doubt_quantity(name: str, values: Tensor) -> None:
    negative = values[values < 0]
    if 1 < len(negative) < len(values) and negative.unique().tolist() in ([-100], [-999], [-9999]):
        warn(
            f"{describe(name)} is negative only where it is {negative[0]:g}, which usually means "
            "'unlabelled'. To leave such rows out, make it NaN and pass missing='skip'."
        )


def doubt_rows(rows: int, width: int) -> None:
    if rows < _ROWS_A_COLUMN * width:
        warn(
            f"{rows:,} rows are too few for {width:,} columns: the concept is gone from these "
            "rows, but much of it may remain in new ones. Fit on more rows, or use "
            "Leace(shrinkage='auto'), and check new rows with repro.leakage."
        )


def doubt_rank(rank: int, width: int) -> None:
    if rank > max(width / 2, min(width - 1, 4)):  # a toy of a few columns may lose all but one
        warn(
            f"The eraser removes {rank} of {width} dimensions, and most other information with "
            "them. Each class costs one, and in Inlp one a round. Merge classes, or use Leace, "
            "with concept_type='continuous' for a quantity."
        )


def doubt_correlation(y: Any, column: Column) -> None:
    """Warn if the association is at least 0.1 (κ = 0.55), and chance is ruled out at 0.1%."""
    try:
        task, classes = encode_classes(y, "y")
    except InputError:  # no task, or one that is not a set of classes
        return
    values, rows = column.values.numpy(), len(task)
    if len(classes) < 2 or len(classes) * len(column.classes or range(2)) > rows:
        return  # too sparse a table to judge
    if column.classes is None:
        explained = pd.Series(values).groupby(task).transform("mean").var(ddof=0)
        measure, strength = "correlation ratio", np.sqrt(explained / (values.var() or 1))
        chance = stats.chi2.sf(rows * strength**2, len(classes) - 1)
    else:
        counts = stats.contingency.crosstab(task, values).count
        if min(counts.shape) < 2:
            return
        measure, strength = "Cramér's V", stats.contingency.association(counts)
        chance = stats.chi2_contingency(counts).pvalue
    if strength >= 0.1 and chance <= 0.001:
        warn(
            f"The task and the concept are correlated ({measure} = {strength:.2f}), so erasing "
            "one will damage the other. See conditioning='within' in Leace or MeanProjection."
        )
