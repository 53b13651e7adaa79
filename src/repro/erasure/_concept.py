"""Reading a concept as people have it, and refusing what could mean two things."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import stats
from torch import Tensor

from repro.errors import InputError
from repro.tensors import require_finite
from repro.validation import (
    as_array,
    as_reals,
    encode_classes,
    encode_labels,
    has_fractions,
    is_missing,
    one_a_row,
    require_choice,
    require_same_order,
    warn,
)

ConceptType = str | Mapping[Any, str]
ONLY = "concept"  # the name of a concept's one column

_CODES = (-99, -100, -999, -9999, -99999, 999, 9999, 99999)  # which surveys write for "no answer"
_GAPS = ("?", "<na>", "n/a", "nan", "null")
_DECLARE = "pass concept_type='categorical', or give the concept as a pandas category"
_ROWS_A_COLUMN = 3


class Column(NamedTuple):
    """One column of a concept: each row's position among `classes`, or else its quantity."""

    values: Tensor
    classes: list[Any] | None


class Labels:
    """What a fit is told about the rows of X: the concept's `columns`, the task and the `weights`.

    They describe the rows that are `kept`: those with a weight, and a label in every column.
    `quantities` are columns known to be such, and `guessed` are those whose type was not given.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        concept: Any,
        sample_weight: Any = None,
        concept_type: ConceptType = "auto",
        missing: str = "error",
        quantities: Iterable[str] = (),
    ) -> None:
        require_choice(missing, "missing", ("error", "skip"))
        table, weights = _as_table(concept, len(X)), _weights(sample_weight, len(X))
        if y is not None and len(y) != len(X):
            raise InputError(f"The lengths differ: {len(X)} rows, but {len(y)} labels in y.")
        require_same_order(X=X, concept=concept, y=y, sample_weight=sample_weight)
        types = _types(table, concept_type)
        if len(types) == 1:
            table, types = table.set_axis([ONLY], axis=1), {ONLY: types.popitem()[1]}
        self.guessed = {
            name for name in types if types[name] == "auto" and table[name].dtype != "category"
        }
        continuous = {*quantities, *(n for n in types if types[n] == "continuous")}
        continuous |= {n for n in self.guessed if has_fractions(table[n].dropna().infer_objects())}

        gaps = [table[n].isna() if n in continuous else is_missing(table[n]) for n in types]
        if (absent := np.any(gaps, axis=0)).any() and missing == "error":
            raise InputError(
                f"concept has a missing label (None, NaN, a blank or -100) in row {absent.argmax()}"
                ". Leace and MeanProjection leave such rows out with missing='skip'."
            )
        self.kept = kept = ~absent & (weights > 0)
        self.weights, self.task = weights[kept], None if y is None else as_array(y)[kept]
        self.columns = {n: _read(table[n][kept], describe(n), n in continuous) for n in types}

    def groups(self, conditioning: str | None) -> tuple[Any, list[Any]]:
        """Each row's group, and the groups: one, the task classes, or every set of labels."""
        if not conditioning:
            if not np.ptp(self.weights):  # unequal weights may be there to undo a correlation
                self.check_correlation()
            return np.zeros(len(self.weights), int), [None]
        if self.task is None:
            raise InputError("This eraser needs the task labels too: fit(X, y, concept=z).")
        codes, groups = encode_classes(self.task, "y")
        if conditioning == "balanced":
            labels = [groups[codes]]
            for name, (values, classes) in sorted(self.columns.items()):
                if classes is None:
                    raise InputError(
                        f"{describe(name)} is continuous, so it has no groups for "
                        "conditioning='balanced' to weigh. Use 'within', or cut it into bands."
                    )
                labels.append(pd.Index(classes)[values.numpy()])
            codes, groups = pd.MultiIndex.from_arrays(labels).factorize()
        return codes, pd.Index(groups).tolist()

    def check_correlation(self) -> None:
        """Warn if Cramér's V is at least 0.1 (κ = 0.55), and chance is ruled out at 0.1%."""
        try:
            task, tasks = encode_classes(self.task, "y", several=True)
        except InputError:  # no task, or one that is not a set of classes
            return
        for values, classes in self.columns.values():
            codes = (values if classes else values > values.median()).numpy()
            if np.ptp(codes + 0) and len(tasks) * (codes.max() + 1) <= len(task):
                counts = stats.contingency.crosstab(task, codes).count
                strength = stats.contingency.association(counts)
                if strength >= 0.1 and stats.chi2_contingency(counts).pvalue <= 0.001:
                    warn(
                        f"The task and the concept are correlated (Cramér's V = {strength:.2f}), "
                        "so erasing one will damage the other. See conditioning='within' in Leace "
                        "or MeanProjection."
                    )


def _read(values: pd.Series, name: str, continuous: bool) -> Column:
    if not continuous:
        codes, classes = encode_labels(np.asarray(values), name)
        return Column(torch.from_numpy(codes), pd.Series(classes).tolist())
    numbers = torch.tensor(as_reals(values, f"{name} cannot be continuous: a quantity"))
    require_finite(numbers, name)
    for code in _CODES:
        rest = numbers[numbers != code]
        if not 1 < len(rest) < len(numbers):
            continue
        low, high = rest.aminmax()
        # It is the only negative value, or further from the rest than they are wide.
        if code < 0 <= low or max(low - code, code - high) > high - low:
            raise InputError(
                f"{name} holds {code}, far from the rest, which usually means 'unlabelled'. "
                "Make it NaN and pass missing='skip'. If it is real, add any number to the column."
            )
    return Column(numbers, None)


def _types(table: pd.DataFrame, given: ConceptType) -> dict[str, str]:
    """What the user said of each column."""
    if not isinstance(given, Mapping):
        given = dict.fromkeys(table, given)
    types = dict.fromkeys(table, "auto") | {str(name): kind for name, kind in given.items()}
    for name, kind in types.items():
        require_choice(name, "A key of concept_type", table)
        require_choice(kind, "concept_type", ("auto", "categorical", "continuous"))
    return types


def _weights(values: Any, rows: int) -> np.ndarray:
    if values is None:
        return np.ones(rows)
    weights = as_reals(one_a_row(values, "sample_weight", rows), "sample_weight")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must be finite and not negative.")
    return weights


def _as_table(concept: Any, rows: int) -> pd.DataFrame:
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
    if len(table) != rows:
        raise InputError(f"The lengths differ: {rows} rows, but {len(table)} labels in concept.")
    if table.empty or table.columns.has_duplicates:
        raise InputError("concept needs at least one column, and a different name for each.")
    return table


def describe(name: str) -> str:
    return "concept" if name == ONLY else f"The concept's column {name!r}"


def check_classes(name: str, classes: list[Any]) -> None:
    """Refuse labels that may be gaps, or a quantity. For a column whose type was not given."""
    numbers = sorted(label for label in classes if isinstance(label, int | float))
    marks = [label for label in classes if label in _CODES or str(label).lower() in _GAPS]
    if len(numbers) > 3 and numbers[:2] == [-1, 0]:  # -1, 0, 1 is a scale
        marks.append(-1)
    if marks:
        raise InputError(
            f"{describe(name)} has the label {marks[0]!r}, which usually means 'unlabelled'. Leave "
            f"such rows out, or make it None and pass missing='skip'. If it is a class, {_DECLARE}."
        )
    # Ids count from 0 or 1, though a few may not occur.
    if len(numbers) > 5 and not (0 <= numbers[0] <= 2 and numbers[-1] <= min(2 * len(numbers), 50)):
        raise InputError(
            f"{describe(name)} has {len(numbers)} different whole numbers, from {numbers[0]} to "
            f"{numbers[-1]}. For a quantity such as age, pass concept_type='continuous' to Leace "
            f"or MeanProjection. If they are classes, {_DECLARE}."
        )


def check_size(rows: int, width: int, rank: int) -> None:
    if rows < _ROWS_A_COLUMN * width:
        warn(
            f"{rows:,} rows are too few for {width:,} columns: the concept is gone from these "
            "rows, but much of it may remain in new ones. Fit on more rows or fewer columns, and "
            "check new rows with repro.leakage."
        )
    if rank > max(width / 2, min(width - 1, 4)):  # a toy of a few columns may lose all but one
        warn(
            f"The eraser removes {rank} of {width} dimensions, and most other information with "
            "them. Each class costs one, and in Inlp one a round. Merge classes, or use Leace, "
            "with concept_type='continuous' for a quantity."
        )
