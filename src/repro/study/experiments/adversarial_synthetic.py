"""Adversarial removal on Synthetic-Text (Kumar's revised Figures 4f and 12 to 14, and Table 1)."""

import itertools
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from repro.errors import InputError
from repro.study.experiments import synthetic_text
from repro.study.experiments.bench import OTHER_SEEDS
from repro.study.experiments.layers import Dense, trainer
from repro.study.runs import Experiment
from repro.tensors import seeded

_WIDTH = 50


@dataclass(frozen=True, kw_only=True)
class Config(synthetic_text.SyntheticConfig):
    kappas: tuple[float, ...] = synthetic_text.PAPER_KAPPAS
    strengths: tuple[float, ...] = (0.0, 0.1, 1.0, 2.0)  # λ, where 0 is plain training
    dropout: float = 0.0
    from_clean: int = 0  # 1 starts from the clean classifier, and records every fourth epoch
    seeds: int = 30


class Network(nn.Module):
    """One ReLU layer, read by the task's head and, through a gradient reversal, by an adversary."""

    def __init__(self, seeds: int, inputs: int, dropout: float) -> None:
        super().__init__()
        self.encoder = nn.Sequential(Dense(seeds, inputs, _WIDTH), nn.ReLU(), nn.Dropout(dropout))
        self.head, self.adversary, self.strength = Dense(seeds, _WIDTH), Dense(seeds, _WIDTH), 0.0

    def forward(self, X: Tensor) -> Any:
        return self.head(self.encoder(X))

    def loss(self, X: Tensor, task: Tensor, concept: Tensor) -> Tensor:
        z = self.encoder(X)
        reversed_ = 2 * z.detach() - z  # the same values, the opposite gradient
        return self.head.loss(z, task) + self.strength * self.adversary.loss(reversed_, concept)


def compare(config: Config, device: torch.device) -> pd.DataFrame:
    """The clean classifiers are trained at κ = 0.5, as in the revised text."""
    if not 0 <= config.dropout < 1:
        raise InputError(f"dropout is a probability below 1, not {config.dropout}.")
    bench = synthetic_text.synthetic_bench(config, device)
    schedule = (config.learning_rate, config.batch_size)
    stops = [*range(0, config.epochs, 4)] * config.from_clean + [config.epochs]
    with seeded(0):
        untrained = Network(config.seeds, bench.vectors.shape[1], config.dropout).to(device)
        clean = deepcopy(untrained)
        trainer(clean, *schedule)(config.epochs, *bench.stack(0.5, config.seeds, OTHER_SEEDS))
        tables = [bench.scores(clean.eval()).assign(method="clean")]
        for kappa, strength in itertools.product(config.kappas, config.strengths):
            model = deepcopy(clean if config.from_clean else untrained)
            model.strength, method = strength, "adversarial" if strength else "ERM"
            train, sample = trainer(model, *schedule), bench.stack(kappa, config.seeds)
            for last, epoch in itertools.pairwise([0, *stops]):
                model.train()
                train(epoch - last, *sample)
                run = {"method": method, "kappa": kappa, "strength": strength, "epoch": epoch}
                tables.append(bench.scores(model.eval()).assign(**run))
    return pd.concat(tables).reset_index()


SYNTHETIC = Experiment(
    name="adversarial-synthetic",
    summary="Adversarial removal on Synthetic-Text (revised Figures 4, 12, 13 and 14)",
    version=2,
    config=Config,
    compute=compare,
    grids={
        "smoke": [{"kappas": (0.5, 0.9), "from_clean": 1}],
        "laptop": [
            {"noise": synthetic_text.NOISES},
            {"noise": 0.3, "strengths": 1.0, "dropout": [0.0, 0.5, 0.9]},
            {"noise": 0.3, "strengths": (0.0, 1.0), "from_clean": 1},
        ],
    },
    presets=synthetic_text.synthetic_presets,
    axes=("method", "kappa", "strength", "epoch"),
)
