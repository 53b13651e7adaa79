"""Sampling rows so that the task and the concept agree in an exact share κ of them."""

import numpy as np
import pandas as pd

from repro.errors import InputError

GROUPS = ((0, 0), (0, 1), (1, 0), (1, 1))  # (task, concept)


def group_sizes(n: int, kappa: float) -> list[int]:
    """Rows in each of `GROUPS`. The task is balanced, and κ is exact to the nearest row."""
    if not 0 <= kappa <= 1:
        raise InputError(f"kappa is a share of rows between 0 and 1, not {kappa}.")
    if n < 2:
        raise InputError(f"Cannot sample {n} rows: both task classes need one.")
    agree = round(n * kappa)
    disagree = n - agree
    return [agree // 2, disagree - disagree // 2, disagree // 2, agree - agree // 2]


def sample_groups(rows: pd.DataFrame, sizes: list[int], seed: int) -> pd.DataFrame:
    """So many rows of each of `GROUPS`, without replacement, shuffled, with their index kept."""
    rng = np.random.default_rng(seed)
    chosen = []
    for (task, concept), size in zip(GROUPS, sizes, strict=True):
        members = np.flatnonzero((rows["task"] == task) & (rows["concept"] == concept))
        if len(members) < size:
            raise InputError(
                f"The group task={task}, concept={concept} has {len(members)} rows, but "
                f"{size} are needed. Ask for fewer rows, or for another kappa."
            )
        chosen.append(rng.permutation(members)[:size])
    return rows.iloc[rng.permutation(np.concatenate(chosen))]


def sample_at_kappa(rows: pd.DataFrame, n: int, kappa: float, seed: int = 0) -> pd.DataFrame:
    """`n` rows in which the 0/1 columns `task` and `concept` agree in a share `kappa`."""
    if absent := {"task", "concept"} - set(rows.columns):
        raise InputError(f"The table needs the columns task and concept; it lacks {absent}.")
    return sample_groups(rows, group_sizes(n, kappa), seed)


def sample_clean(rows: pd.DataFrame, n: int, seed: int = 0) -> pd.DataFrame:
    """`n` rows with the concept held at 0, where it can say nothing about the task."""
    return sample_groups(rows, [n // 2, 0, n - n // 2, 0], seed)
