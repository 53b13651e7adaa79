"""From the stored group accuracies to the quantities that the paper plots."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from repro import metrics
from repro.intervals import half_width
from repro.study.experiments.bench import group_columns

_CELL = ["corpus", "model", "top_layers", "pooling", "clean", "noise", "dropout"]
_TITLES = {
    "multinli": "MultiNLI",
    "multinli-subset": "MultiNLI",
    "happydb": "HappyDB",
    "cebab": "CEBaB",
    "happydb-agency": "HappyDB agency",
    "multinli-hypotheses": "MultiNLI hypotheses",
    "davidson": "Davidson",
    "twitter-aae": "Twitter-AAE",
    "twitter-pan16": "Twitter-PAN16",
    "synthetic": "Synthetic-Text",
}


@dataclass(frozen=True)
class Estimate:
    """A mean, and the half-width of its 95% interval."""

    mean: float
    margin: float

    @property
    def positive(self) -> bool:
        return self.mean > self.margin

    def above(self, bar: float = 0.0) -> bool | None:
        """Whether the quantity is over `bar`, or `None` if the interval lies on both sides."""
        return None if self.mean - self.margin <= bar < self.mean + self.margin else self.mean > bar

    def __str__(self) -> str:
        return f"{round(self.mean, 2) + 0:.2f} ± {self.margin:.2f}"


def title(name: str) -> str:
    """A corpus or a model as a reader knows it."""
    return _TITLES.get(name, Path(name).name)


def scored(table: pd.DataFrame) -> pd.DataFrame:
    """Add accuracies at each row's κ, balanced accuracy, and signed ψ for the task and the probe.

    The task's clean reference is the mean of the rows of method "clean" if there are any, and
    otherwise the same classifier before removal began.
    """
    table = table.copy()
    kappa = table["kappa"].fillna(0.5).to_numpy()
    if "probe_00" in table:
        probe = table[group_columns("probe")]
        table["probe_accuracy"] = metrics.accuracy_at_kappa(probe, kappa)
        if "probe_reference" in table:
            table["probe_psi"] = 1 - metrics.minority_accuracy(probe) / table["probe_reference"]
    if "task_00" not in table:
        return table
    task = table[group_columns("task")]
    table["accuracy"] = metrics.accuracy_at_kappa(task, kappa)
    table["balanced"] = metrics.accuracy_at_kappa(task, 0.5)
    table["minority"] = metrics.minority_accuracy(task)
    together = [column for column in _CELL if column in table]
    if "round" in table or "epoch" in table:
        together += ["kappa", "seed"]
    references = table["minority"].where(_is_start(table))
    table["reference"] = references.groupby([table[name] for name in together]).transform("mean")
    table["psi"] = metrics.spuriousness(table["minority"], table["reference"], signed=True)
    return table


def compared(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of an adversarial experiment with ERM or the chosen λ."""
    return table[(table["strength"] == 0) | (table["strength"] == table["chosen"])]


def over_seeds(values: pd.Series) -> Estimate:
    """Student's interval. One seed gives no interval at all."""
    return Estimate(float(values.mean()), half_width(values) if len(values) > 1 else np.inf)


def difference(first: pd.DataFrame, second: pd.DataFrame, column: str) -> Estimate:
    """`first` less `second`, paired by seed."""
    return over_seeds((first.set_index("seed")[column] - second.set_index("seed")[column]).dropna())


def psi(runs: pd.DataFrame) -> Estimate:
    """Signed ψ. The interval adds the error of the test set, which every seed shares.

    That error treats the two accuracies as independent, which can only widen it.
    """
    seeds, own, clean = over_seeds(runs["psi"]), runs["minority"].mean(), runs["reference"].mean()
    variance = (own * (1 - own) + clean * (1 - clean)) / (runs["test_rows"].iloc[0] / 2)
    return Estimate(seeds.mean, float(np.hypot(seeds.margin, 1.96 * variance**0.5 / clean)))


def noise_floor(table: pd.DataFrame) -> float:
    """The largest ψ that one clean classifier gets against another."""
    if "eraser" in table:
        return float(table.loc[table["eraser"] == "second clean head", "psi"].abs().max())
    clean = table.loc[table["method"] == "clean", "minority"]
    return float(clean.max() / clean.min() - 1)


def shortcut(table: pd.DataFrame) -> float:
    """How far plain training's minority accuracy lies under the clean models', at κ = 0.9."""
    method, minority = table["method"].str.lower(), table["minority"]
    plain = minority[(method == "erm") & (table["kappa"] == 0.9)]
    return float(minority[method == "clean"].mean() - plain.mean())


def adversary_by_epoch(runs: pd.DataFrame) -> pd.DataFrame:
    """The adversary's accuracy, with a row for each run and a column for each epoch."""
    if "adversary_accuracy" in runs:
        return runs.pivot_table("adversary_accuracy", "seed", "epoch")
    epochs = runs.filter(regex=r"^adversary_\d+$").dropna(axis=1, how="all")
    return epochs.rename(columns=lambda name: int(name.removeprefix("adversary_")))


def dependence(runs: pd.DataFrame) -> Estimate:
    """How far the concept moves the log-odds within a task class, over the gap between classes."""
    gap = runs["task_gap"].mean()
    return Estimate(runs["concept_gap"].mean() / gap, 1.96 * runs["gap_error"].mean() / abs(gap))


def starts(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the clean classifiers, before anything was removed."""
    return table[_is_start(table)]


def _is_start(table: pd.DataFrame) -> pd.Series:
    step = table.get("round", table.get("epoch"))
    return table["method"] == "clean" if step is None else step == 0


def agreement(runs: pd.DataFrame) -> tuple[float, float]:
    """Pearson's correlation of |ψ| with ΔProb: across the means at each κ, and across runs."""
    pairs = runs.assign(psi=runs["psi"].abs())
    means = pairs.groupby("kappa")[["psi", "delta_prob"]].mean()
    return means["psi"].corr(means["delta_prob"]), pairs["psi"].corr(pairs["delta_prob"])
