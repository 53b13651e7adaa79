"""What the removal experiments share: rows to train on, and the scores taken on one test set."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from repro import metrics
from repro.probes import LinearProbe
from repro.study.corpora.sampling import sample_at_kappa
from repro.study.corpora.synthetic import add_label_noise

OTHER_SEEDS = 1000  # an offset, so that a reference is not trained on the sample that it judges


@dataclass(frozen=True)
class Bench:
    """`rows` has the columns `task`, `concept` and `part`, and its index points into `vectors`.

    Noise touches only the labels that are trained on.
    """

    rows: pd.DataFrame
    vectors: Tensor
    train_rows: int
    noise: float = 0.0

    def part(self, name: str) -> pd.DataFrame:
        return self.rows[self.rows["part"] == name]

    def of(self, rows: pd.DataFrame) -> Tensor:
        return self.vectors[rows.index.tolist()]

    def draw(self, kappa: float, seed: int) -> pd.DataFrame:
        sample = sample_at_kappa(self.part("pool"), self.train_rows, kappa, seed)
        return add_label_noise(sample, self.noise, seed)

    def stack(self, kappa: float, seeds: int, first: int = 0) -> list[Tensor]:
        """The vectors, task and concept of a sample for each seed, with the seed as first axis."""
        rows = pd.concat(self.draw(kappa, first + seed) for seed in range(seeds))
        columns = self.of(rows), labels(rows, "task"), labels(rows, "concept")
        return [c.unflatten(0, (seeds, -1)).to(self.vectors.device) for c in columns]

    def scores(self, classify: Any) -> pd.DataFrame:
        """A row for each seed of a model that maps vectors to `(seeds, rows, 2)` logits.

        It holds the accuracy in each group, and ΔProb where the texts can be edited.
        """
        test, edited = self.part("test"), self.part("intervened")
        before = log_odds(classify(self.of(test)))
        table = accuracies(before, test, "task")
        if len(edited):
            after = log_odds(classify(self.of(edited)))
            table["delta_prob"] = [*map(metrics.delta_prob, before.sigmoid(), after.sigmoid())]
        return table

    def probe(self, kappa: float, seed: int) -> pd.DataFrame:
        """One row: the test accuracies of a converged probe, trained on a sample at this κ."""
        sample, test = self.draw(kappa, seed), self.part("test")
        probe = LinearProbe().fit(self.of(sample), sample["concept"])
        return accuracies(probe.decision_function(self.of(test))[None].cpu(), test, "probe")

    def probe_reference(self, seed: int) -> float:
        """The minority accuracy of a clean probe: one trained where the task is no help."""
        return float(metrics.minority_accuracy(self.probe(0.5, seed + OTHER_SEEDS).iloc[0]))


def labels(rows: pd.DataFrame, column: str) -> Tensor:
    return torch.tensor(rows[column].tolist())


def log_odds(logits: Tensor) -> Tensor:
    return (logits[..., 1] - logits[..., 0]).detach().cpu()


def by_group(values: Tensor, rows: pd.DataFrame) -> Any:
    """`(seeds, rows)` values, in the groups (task, concept) = 00, 01, 10 and 11."""
    return pd.DataFrame(values.T.numpy()).groupby((2 * rows["task"] + rows["concept"]).to_numpy())


def accuracies(odds: Tensor, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """The accuracy of each seed's "task" head or "probe", in each of the four groups."""
    correct = (odds > 0) == labels(rows, "task" if name == "task" else "concept")
    table: pd.DataFrame = by_group(correct, rows).mean().T
    return table.set_axis(group_columns(name), axis="columns").rename_axis("seed")


def group_columns(name: str) -> list[str]:
    return [f"{name}_{group}" for group in ("00", "01", "10", "11")]
