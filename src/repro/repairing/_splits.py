"""A user's rows in three parts: to fit the remedies, to choose one, and to test the choice."""

from typing import Any

import numpy as np
import pandas as pd

from repro.auditing import MIN_CLUSTERS, MIN_UNITS, read_columns, varies
from repro.data import Table, as_frame, label_key
from repro.errors import InputError
from repro.validation import warn

_PARTS = ("training", "validation", "test")
_DEAL = np.array([0, 2, 1, 0, 2])  # 40%, 20% and 40% of the groups


def read(table: Table, names: dict[str, str | None]) -> pd.DataFrame:
    """The complete rows by role, with a `wording` that the repeats of a text share."""
    rows = read_columns(as_frame(table), names, [], pd.DataFrame())
    texts = rows.filter(like="text").to_numpy()
    return rows.assign(wording=["\n".join(map(label_key, each)) for each in texts])


def split(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add `part`, and `unit`: a code shared by rows that an interval must count as one."""
    text = pd.factorize(rows["wording"])[0]
    group = pd.factorize(rows["groups"])[0] if "groups" in rows else text
    part = _dealt(group, rows.groupby(["task", "concept"]).ngroup().to_numpy(), seed)
    kept = part == pd.Series(part).groupby(text).transform("min").to_numpy()
    if not kept.all():
        warn(f"Left out {(~kept).sum():,} rows whose text is also in an earlier part.")

    unit, tested = group, len(np.unique(group[kept & (part == 2)]))
    if tested < MIN_CLUSTERS and "groups" in rows:
        if varies(pd.factorize(rows["concept"])[0], group).mean() < 0.5:
            raise InputError(
                f"There are too few groups to tell whether a repair works: {tested} would be "
                f"tested, and it takes {MIN_CLUSTERS} where a group has one class of the concept."
            )
        unit = text
        warn(
            f"The test rows come from only {tested} groups, so the intervals count texts. They "
            "hold for those groups, and do not say how much other groups would differ."
        )
    rows = rows.assign(part=np.array(_PARTS)[part], unit=unit)[kept]
    for name in _PARTS:
        _require_enough(rows[rows["part"] == name], name)
    return rows


def split_ordinary(ordinary: pd.DataFrame, rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Nothing is fitted on ordinary rows: 40% help to choose, and the rest are for the test."""
    ordinary = ordinary[~ordinary["wording"].isin(rows["wording"])]
    unit, distinct = pd.factorize(ordinary["wording"])
    if len(distinct) < 2 * MIN_CLUSTERS:
        raise InputError(
            f"The ordinary table has {len(distinct)} texts that are not in the other table, "
            f"which is too few to tell: it takes {2 * MIN_CLUSTERS}."
        )
    part = _dealt(unit, pd.factorize(ordinary["task"])[0], seed)
    return ordinary.assign(
        part=np.where(part == 0, "ordinary validation", "ordinary test"), unit=unit
    )


def _dealt(group: Any, cell: Any, seed: int) -> Any:
    """Each row's part. Groups are dealt out kind by kind, so each part gets its share of each."""
    rng, size = np.random.default_rng(seed), np.bincount(group)
    rows = rng.permutation(len(group))
    kind = np.empty(len(size), int)
    kind[group[rows]] = cell[rows]  # that of one of its rows
    huge = size > len(group) / 2  # such a group comes first, and goes to training
    part = np.empty(len(size), int)
    part[np.lexsort([rng.random(len(size)), kind, ~huge])] = np.resize(_DEAL, len(size))
    return part[group]


def _require_enough(rows: pd.DataFrame, name: str) -> None:
    units = rows.groupby(["task", "concept"])["unit"].nunique()
    compared = (units >= MIN_UNITS).groupby("task").sum()
    few = name != "validation" and rows["unit"].nunique() < MIN_CLUSTERS
    if few or len(compared) < 2 or compared.max() < 2:
        raise InputError(
            f"There are too few rows to tell whether a repair works. The {name} part has "
            f"{len(rows):,}. It needs two task classes, and within one of them two classes of the "
            f"concept with {MIN_UNITS} independent rows each. Add rows or groups, above all where "
            "task and concept disagree."
        )
