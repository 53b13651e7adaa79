"""From the stored group accuracies to the quantities that the paper plots."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from repro import metrics
from repro.intervals import half_width
from repro.study.experiments.bench import group_columns

_CELL = ["corpus", "model", "recipe", "noise", "dropout"]
TITLES = {
    "multinli": "MultiNLI",
    "multinli-subset": "MultiNLI",
    "happydb": "HappyDB",
    "cebab": "CEBaB",
    "happydb-agency": "HappyDB agency",
    "multinli-substring": "MultiNLI, authors' label",
    "multinli-subset-substring": "MultiNLI, authors' label",
    "synthetic": "Synthetic-Text",
}


@dataclass(frozen=True)
class Estimate:
    """A mean, and the half-width of its 95% interval."""

    mean: float
    margin: float

    def above(self, bar: float = 0.0) -> bool | None:
        """Whether the quantity is over `bar`, or `None` if the interval lies on both sides."""
        return None if self.mean - self.margin <= bar < self.mean + self.margin else self.mean > bar

    def below(self, bar: float) -> bool | None:
        return Estimate(-self.mean, self.margin).above(-bar)

    def __str__(self) -> str:
        return f"{round(self.mean, 2) + 0:.2f} ± {self.margin:.2f}"


def title(name: str) -> str:
    """A corpus or a model as a reader knows it."""
    return TITLES.get(name, Path(name).name)


def scored(table: pd.DataFrame) -> pd.DataFrame:
    """Add accuracies at each row's κ, and signed ψ for the task and the probe.

    The task's reference is the mean of the clean classifiers, before anything was removed.
    """
    table, kappa = table.copy(), table["kappa"].fillna(0.5).to_numpy()
    if "probe_00" in table:
        probe = table[group_columns("probe")]
        table["probe_accuracy"] = metrics.accuracy_at_kappa(probe, kappa)
        if "probe_reference" in table:
            table["probe_psi"] = 1 - metrics.minority_accuracy(probe) / table["probe_reference"]
    if "task_00" in table:
        task = table[group_columns("task")]
        table["accuracy"] = metrics.accuracy_at_kappa(task, kappa)
        table["balanced"] = metrics.accuracy_at_kappa(task, 0.5)
        table["minority"] = metrics.minority_accuracy(task)
        clean = starts(table)["minority"].reindex(table.index)
        table["reference"] = clean.groupby([table[c] for c in _CELL if c in table]).transform(
            "mean"
        )
        table["psi"] = metrics.spuriousness(table["minority"], table["reference"], signed=True)
    return table


def starts(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the clean classifiers, before anything was removed."""
    return table[table.filter(["round", "epoch", "method"]).isin([0, "clean"]).any(axis=1)]


def over_seeds(values: pd.Series) -> Estimate:
    """Student's interval. One seed gives no interval at all."""
    return Estimate(float(values.mean()), half_width(values) if len(values) > 1 else np.inf)


def by_seed(runs: pd.DataFrame, column: str) -> pd.Series:
    return runs.groupby("seed")[column].mean()


def difference(first: pd.DataFrame, second: pd.DataFrame, column: str) -> Estimate:
    """`first` less `second`, paired by seed."""
    return over_seeds((by_seed(first, column) - by_seed(second, column)).dropna())


def psi(runs: pd.DataFrame) -> Estimate:
    """Signed ψ. The interval adds the error of the test set, which every seed shares.

    That error treats the two accuracies as independent, which can only widen it.
    """
    seeds = over_seeds(by_seed(runs, "psi"))
    own, clean = runs["minority"].mean(), runs["reference"].mean()
    variance = (own * (1 - own) + clean * (1 - clean)) / (runs["test_rows"].iloc[0] / 2)
    return Estimate(seeds.mean, float(np.hypot(seeds.margin, 1.96 * variance**0.5 / clean)))


def dependence(runs: pd.DataFrame) -> Estimate:
    """How far the concept moves the log-odds within a task class, over the gap between classes."""
    gap = runs["task_gap"].mean()
    return Estimate(runs["concept_gap"].mean() / gap, 1.96 * runs["gap_error"].mean() / abs(gap))
