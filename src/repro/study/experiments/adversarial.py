"""Adversarial removal in a pretrained encoder (Kumar's revised Figures 4 and 10 to 12)."""

import itertools
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pandas as pd
import torch
from tqdm import trange
from tqdm.contrib.itertools import product

from repro.models import Adversary, Classifier, Schedule, TextEncoder, train_epochs
from repro.study.corpora.sampling import sample_clean
from repro.study.experiments import real_text
from repro.study.experiments.bench import OTHER_SEEDS, Bench, labels, log_odds
from repro.study.experiments.synthetic_text import KAPPAS, SMALLEST_MODEL
from repro.study.experiments.top_layer import trainable
from repro.study.runs import Experiment, Settings

AUTHORS_STRENGTHS = (0.01, 0.1, 1.0, 2.0, 4.0, 8.0)  # from their launch scripts

_ACCURACY_ALLOWANCE = 0.02


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(real_text.CorpusConfig):
    kappas: tuple[float, ...] = (0.5, 0.7, 0.9)
    top_layers: int = 1  # or -1 for the whole encoder
    epochs: int = 5
    learning_rate: float = 1e-4
    batch_size: int = 32


@dataclass(frozen=True, kw_only=True)
class SweepConfig(TrainingConfig):
    # The paper's printed values. They are tried at the highest κ, on `sweep_seeds` seeds.
    strengths: tuple[float, ...] = (1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 1.0, 2.0)
    sweep_seeds: int = 1


@dataclass(frozen=True, kw_only=True)
class CleanStartConfig(TrainingConfig):
    strength: float = 1.0


class Runs:
    """Trains copies of one encoder on samples of one corpus, and scores them."""

    def __init__(self, config: TrainingConfig, device: torch.device) -> None:
        rows, encoder = real_text.corpus_rows(config, config.kappas), TextEncoder(config.model)
        tokens, self.width = real_text.tokenize(encoder, rows), encoder.width
        self.inputs, self.encoder = trainable(encoder.to(device), tokens, config.top_layers)
        self.bench = Bench(rows, torch.zeros(len(rows), self.width).to(device), config.train_rows)
        self.schedule = Schedule(config.epochs, config.learning_rate, config.batch_size)

    def training(self, sample: pd.DataFrame, seed: int, strength: float) -> Any:
        """The inputs, task, schedule and adversary that `train_epochs` takes after its model."""
        adversary = Adversary(self.width, labels(sample, "concept"), strength, seed=seed)
        inputs, schedule = [self.inputs[i] for i in sample.index], replace(self.schedule, seed=seed)
        return inputs, labels(sample, "task"), schedule, adversary if strength else None

    def train(self, sample: pd.DataFrame, seed: int, strength: float = 0) -> Classifier:
        model = Classifier(deepcopy(self.encoder), self.width, seed=seed).to(self.bench.vectors)
        list(train_epochs(model, *self.training(sample, seed, strength)))
        return model

    def scores(self, model: Classifier, *samples: pd.DataFrame) -> pd.DataFrame:
        """One row: the test accuracies, and those on the validation rows by which λ is chosen.

        The bench then holds the model's vectors of those rows, and of `samples`.
        """
        bench, rows = self.bench, self.bench.part("validation")
        index = pd.concat([rows, bench.part("test"), *samples]).index.tolist()
        bench.vectors[index] = model.encode([self.inputs[i] for i in index], batch_size=128)
        correct = (log_odds(model.head(bench.of(rows))).numpy() > 0) == rows["task"]
        return bench.scores(lambda vectors: model.head(vectors)[None]).assign(
            validation_accuracy=correct.mean(),
            validation_minority=correct[rows["task"] != rows["concept"]].mean(),
        )


def choose_strength(sweep: pd.DataFrame, clean_minority: float) -> float:
    """The λ whose validation ψ is nearest 0, and on a tie the largest.

    A λ that costs over two points of balanced validation accuracy against ERM (λ = 0) is passed
    over, unless all do; then the most accurate is taken.
    """
    means = sweep.groupby("strength").mean(numeric_only=True).sort_index(ascending=False)
    accuracy, tried = means["validation_accuracy"], means.drop(0.0)
    floor = min(accuracy[0.0] - _ACCURACY_ALLOWANCE, tried["validation_accuracy"].max())
    minority = tried["validation_minority"][accuracy >= floor]
    return float((minority - clean_minority).abs().round(9).idxmin())


def compare(config: SweepConfig, device: torch.device) -> pd.DataFrame:
    """A row for each run. `chosen` is the λ that `choose_strength` picked."""
    runs, seeds, top = Runs(config, device), range(config.seeds), max(config.kappas)
    bench = runs.bench

    def clean_run(seed: int) -> pd.DataFrame:
        unseen = bench.rows.query("part in ['clean', 'pool']")
        sample = sample_clean(unseen, config.train_rows, seed + OTHER_SEEDS)
        return runs.scores(runs.train(sample, seed)).assign(method="clean", seed=seed)

    @cache
    def run(kappa: float, strength: float, seed: int) -> pd.DataFrame:
        sample, method = bench.draw(kappa, seed), "adversarial" if strength else "ERM"
        row = runs.scores(runs.train(sample, seed, strength), sample).join(bench.probe(kappa, seed))
        return row.assign(method=method, kappa=kappa, strength=strength, seed=seed)

    def grid(*axes: Any) -> pd.DataFrame:
        return pd.concat(run(*point) for point in product(*axes, leave=False, delay=5))

    clean = pd.concat(map(clean_run, seeds))
    sweep = grid([top], [0.0, *config.strengths], range(config.sweep_seeds))
    chosen = choose_strength(sweep, clean["validation_minority"].mean())
    table = pd.concat([sweep, grid(config.kappas, [0.0, chosen], seeds), clean])
    return table.drop_duplicates(ignore_index=True).assign(chosen=chosen)


def from_clean(config: CleanStartConfig, device: torch.device) -> pd.DataFrame:
    """A row for each epoch after a start at κ = 0.5. ERM shows what the data alone do to it."""
    runs, rows = Runs(config, device), []
    methods = {"ERM": 0.0, "adversarial": config.strength}
    for seed in trange(config.seeds, leave=False, delay=5):
        start = runs.train(runs.bench.draw(0.5, seed + OTHER_SEEDS), seed)
        for kappa, method in itertools.product(config.kappas, methods):
            model, sample = deepcopy(start), runs.bench.draw(kappa, seed)
            *_, adversary = training = runs.training(sample, seed, methods[method])
            for epoch in itertools.chain([0], train_epochs(model, *training)):
                row = runs.scores(model).assign(method=method, kappa=kappa, seed=seed, epoch=epoch)
                if adversary and epoch:
                    row["adversary_accuracy"] = adversary.accuracies[-1]
                rows.append(row)
    return pd.concat(rows, ignore_index=True)


def _presets(profile: str, settings: Settings) -> Settings:
    presets = real_text.text_presets(profile, settings)
    if profile == "smoke":
        return {**presets, "epochs": 2, "learning_rate": 1e-3}
    whole = {**presets, "learning_rate": real_text.paper_rate(settings), "top_layers": -1}
    if profile == "paper":
        return whole | {"epochs": 20, "kappas": KAPPAS}
    return whole if settings.get("model") == SMALLEST_MODEL else presets


SMALL = {"model": SMALLEST_MODEL, "corpus": "happydb-agency", "seeds": 10, "kappas": 0.9}
SMALL_SWEEP = {"strengths": AUTHORS_STRENGTHS, "sweep_seeds": 3}
_PAPER = {"corpus": "multinli-substring"}
TEXT = Experiment(
    name="adversarial-text",
    summary="Adversarial removal in a pretrained encoder (revised Figures 4, 10 and 11)",
    version=1,
    config=SweepConfig,
    compute=compare,
    grids={
        "smoke": [{"strengths": (0.1, 1.0), "kappas": 0.9}],
        "laptop": [
            {"corpus": "multinli-subset", "model": real_text.ROBERTA, "sweep_seeds": 3},
            {"corpus": "multinli-subset", "model": real_text.BERT},
            {**SMALL, **SMALL_SWEEP},
        ],
        "paper": [
            {**_PAPER, "model": [real_text.ROBERTA, real_text.BERT], "strengths": AUTHORS_STRENGTHS}
        ],
    },
    presets=_presets,
    pinned_model=SMALLEST_MODEL,
)
FROM_CLEAN = Experiment(
    name="from-clean-text",
    summary="Adversarial removal from a clean encoder (revised Figures 4c and 12b)",
    version=2,
    config=CleanStartConfig,
    compute=from_clean,
    grids={"smoke": [{"kappas": 0.9}], "laptop": [SMALL], "paper": [_PAPER]},
    presets=_presets,
    axes=("method", "kappa", "epoch"),
)
