"""Synthetic-Text under a bag of word vectors, as a bench."""

from dataclasses import dataclass, field

import pandas as pd
import torch
from torch import nn

from repro.errors import InputError
from repro.models import Classifier, Schedule
from repro.study.corpora.embeddings import GLOVE, nbow, word_vectors
from repro.study.corpora.synthetic import VOCABULARY, synthetic_text
from repro.study.experiments.bench import Bench
from repro.study.runs.grid import Settings
from repro.tensors import seeded

KAPPAS = (0.5, 0.6, 0.7, 0.8, 0.9)
NOISES = [0.0, 0.1, 0.3]
SMALLEST_MODEL = "google/bert_uncased_L-2_H-128_A-2"

_HIDDEN_WIDTH = 50


@dataclass(frozen=True, kw_only=True)
class SyntheticConfig:
    vectors: str = field(default=GLOVE, metadata={"names": [GLOVE]})
    pooling: str = "sum"
    # The paper's text says "fixed", but a head that never saw padding is thrown by it.
    clean: str = "independent"
    noise: float = 0.0
    train_rows: int = 800
    test_rows: int = 1000
    epochs: int = 20
    learning_rate: float = 5e-3
    batch_size: int = 32
    seeds: int = 10


def synthetic_presets(profile: str, settings: Settings) -> Settings:
    if profile != "smoke":
        return {}  # two cores can afford the paper's sizes
    return {"vectors": SMALLEST_MODEL, "train_rows": 160, "test_rows": 80, "epochs": 3, "seeds": 2}


def synthetic_bench(
    config: SyntheticConfig, device: torch.device, *, hidden: bool = False, dropout: float = 0.0
) -> Bench:
    """The head reads the bag of words directly or, with `hidden`, through one ReLU layer."""
    if not 0 <= dropout < 1:
        raise InputError(f"dropout is a probability below 1, not {dropout}.")
    test = synthetic_text(config.test_rows, seed=0)
    parts = {
        "pool": synthetic_text(10 * config.train_rows, seed=1),
        "validation": synthetic_text(config.test_rows, seed=2),
        "test": test,
        "intervened": test.assign(text=test["intervened"], concept=1 - test["concept"]),
    }
    rows = pd.concat([part.assign(part=name) for name, part in parts.items()], ignore_index=True)
    inputs = nbow(rows["text"], word_vectors(config.vectors, VOCABULARY), config.pooling)

    def new_model(seed: int) -> Classifier:
        if not hidden:
            return Classifier(nn.Identity(), inputs.shape[1], seed=seed).to(device)
        with seeded(seed):
            layer = nn.Linear(inputs.shape[1], _HIDDEN_WIDTH)
        encoder = nn.Sequential(layer, nn.ReLU(), nn.Dropout(dropout))
        return Classifier(encoder, _HIDDEN_WIDTH, seed=seed).to(device)

    schedule = Schedule(config.epochs, config.learning_rate, config.batch_size, clip=None)
    return Bench(
        rows, inputs.to(device), new_model, schedule, config.train_rows, config.noise, config.clean
    )
