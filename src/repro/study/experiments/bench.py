"""What the removal experiments share: rows to train on, and the scores taken on one test set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from repro import metrics
from repro.models import (
    ADVERSARIES,
    Adversary,
    Classifier,
    Inputs,
    Schedule,
    fine_tune,
    train_epochs,
)
from repro.probes import LinearProbe
from repro.study.corpora.sampling import sample_at_kappa, sample_clean
from repro.study.corpora.synthetic import add_label_noise
from repro.validation import require_choice

OTHER_SEEDS = 1000  # an offset, so that a reference is not trained on the sample that it judges

Row = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """`rows` has the columns `task`, `concept` and `part`, and its index points into `inputs`.

    Noise touches only the labels that are trained on. A clean sample has the concept "fixed" at 0
    or "independent" of the task.
    """

    rows: pd.DataFrame
    inputs: Inputs
    new_model: Callable[[int], Classifier]
    schedule: Schedule
    train_rows: int
    noise: float = 0.0
    clean: str = "fixed"

    def __post_init__(self) -> None:
        require_choice(self.clean, "clean", ("fixed", "independent"))

    def part(self, *names: str) -> pd.DataFrame:
        return self.rows[self.rows["part"].isin(names)]

    def draw(self, kappa: float, seed: int) -> pd.DataFrame:
        sample = sample_at_kappa(self.part("pool"), self.train_rows, kappa, seed)
        return add_label_noise(sample, self.noise, seed)

    def draw_clean(self, seed: int, rows: int | None = None) -> pd.DataFrame:
        size, seed = rows or self.train_rows, seed + OTHER_SEEDS
        if self.clean == "fixed":
            sample = sample_clean(self.part("clean", "pool"), size, seed)
        else:
            sample = sample_at_kappa(self.part("pool"), size, 0.5, seed)
        return add_label_noise(sample, self.noise, seed)

    def encode(self, model: Classifier, rows: pd.DataFrame) -> Tensor:
        return model.encode(self._inputs_of(rows), batch_size=128)

    def _inputs_of(self, rows: pd.DataFrame) -> Inputs:
        if isinstance(self.inputs, Tensor):
            return self.inputs[list(rows.index)]
        return [self.inputs[i] for i in rows.index]

    def adversary(
        self, model: Classifier, rows: pd.DataFrame, seed: int, strength: float, kind: str
    ) -> Adversary | None:
        """An adversary for the concept of `rows`, or none if `strength` is 0."""
        require_choice(kind, "adversary", ADVERSARIES)
        if not strength:
            return None
        concept = labels(rows, "concept")
        return ADVERSARIES[kind](model.head.in_features, concept, strength, seed=seed)

    def epochs(
        self, model: Classifier, rows: pd.DataFrame, seed: int, adversary: Adversary | None
    ) -> Iterator[int]:
        inputs, schedule = self._inputs_of(rows), replace(self.schedule, seed=seed)
        return train_epochs(model, inputs, labels(rows, "task"), schedule, adversary)

    def train(self, rows: pd.DataFrame, seed: int) -> Classifier:
        return self.train_against(rows, seed, 0.0)[0]

    def train_clean(self, seed: int) -> Classifier:
        return self.train(self.draw_clean(seed), seed)

    def cached_clean(self, seed: int) -> Classifier:
        """`train_clean` for a model that several cells need, so its weights are cached."""
        rows, schedule = self.draw_clean(seed), replace(self.schedule, seed=seed)
        inputs = self._inputs_of(rows)
        return fine_tune(self.new_model(seed), inputs, labels(rows, "task"), schedule)

    def train_against(
        self, rows: pd.DataFrame, seed: int, strength: float, kind: str = "paper"
    ) -> tuple[Classifier, list[float]]:
        """A new model trained against an adversary, and that adversary's accuracy by epoch."""
        model = self.new_model(seed)
        adversary = self.adversary(model, rows, seed, strength, kind)
        list(self.epochs(model, rows, seed, adversary))
        return model, adversary.accuracies if adversary else []


def labels(rows: pd.DataFrame, column: str) -> Tensor:
    return torch.tensor(rows[column].to_numpy(), dtype=torch.long)


def group_columns(name: str) -> list[str]:
    return [f"{name}_{group}" for group in ("00", "01", "10", "11")]


def groups(name: str, correct: Any, rows: pd.DataFrame) -> Row:
    accuracies = metrics.group_accuracies(correct, rows["task"], rows["concept"])
    return dict(zip(group_columns(name), accuracies, strict=True))


def probe_groups(probe: LinearProbe, vectors: Tensor, rows: pd.DataFrame) -> Row:
    return groups("probe", probe.predict(vectors) == rows["concept"], rows)


@torch.no_grad()
def logits(model: Classifier, vectors: Tensor) -> Tensor:
    """The log-odds of task 1."""
    scores = model.head(vectors.to(model.head.weight))
    odds: Tensor = scores[:, 1] - scores[:, 0]
    return odds.cpu()


def task_scores(bench: Bench, predict: Callable[[pd.DataFrame], Tensor]) -> Row:
    """Group accuracies of the log-odds `predict(rows)`, with ΔProb where the text can be edited.

    `concept_gap` is the change in the mean log-odds with the concept, within a task class, and
    `task_gap` the change with the task.
    """
    test, intervened = bench.part("test"), bench.part("intervened")
    scores = predict(test)
    by_group = pd.Series(scores.numpy(), test.index).groupby([test["task"], test["concept"]])
    means = by_group.mean().to_numpy(float).reshape(2, 2)
    row = groups("task", (scores.numpy() > 0) == test["task"], test) | {
        "task_gap": np.diff(means, axis=0).mean(),
        "concept_gap": np.diff(means, axis=1).mean(),
        "gap_error": float(by_group.sem().pow(2).sum() ** 0.5 / 2),
    }
    if len(intervened):
        row["delta_prob"] = metrics.delta_prob(scores.sigmoid(), predict(intervened).sigmoid())
    return row


def model_scores(bench: Bench, model: Classifier) -> Row:
    return task_scores(bench, lambda rows: logits(model, bench.encode(model, rows)))


def selection_scores(bench: Bench, model: Classifier) -> Row:
    """`model_scores`, and the accuracies on the validation rows by which λ is chosen."""
    rows = bench.part("validation")
    correct = (logits(model, bench.encode(model, rows)).numpy() > 0) == rows["task"]
    return model_scores(bench, model) | {
        "validation_accuracy": correct.mean(),
        "validation_minority": correct[rows["task"] != rows["concept"]].mean(),
    }


def adversary_scores(accuracies: list[float]) -> Row:
    return {f"adversary_{epoch}": value for epoch, value in enumerate(accuracies, 1)}


def balanced_probe(bench: Bench, model: Classifier, seed: int) -> list[float]:
    """The group accuracies of a clean probe: one trained at κ = 0.5, where the task is no help."""
    return list(fresh_probe(bench, model, bench.draw(0.5, seed + OTHER_SEEDS)).values())


def probe_reference(bench: Bench, model: Classifier, seed: int) -> Row:
    return {"probe_reference": float(metrics.minority_accuracy(balanced_probe(bench, model, seed)))}


def fresh_probe(bench: Bench, model: Classifier, sample: pd.DataFrame) -> Row:
    """The test accuracies of a probe trained on the model's representation of `sample`."""
    probe = LinearProbe().fit(bench.encode(model, sample), sample["concept"])
    test = bench.part("test")
    return probe_groups(probe, bench.encode(model, test), test)
