"""INLP on a clean classifier, round by round (Kumar's revised Figures 3 and 6 to 9)."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import torch
from torch import Tensor, nn

from repro.erasure import Leace, MeanProjection, RandomProjection
from repro.study.experiments import real_text, synthetic_text
from repro.study.experiments.bench import OTHER_SEEDS, Bench, accuracies, by_group, log_odds
from repro.study.experiments.layers import Dense, trainer
from repro.study.runs import Experiment
from repro.tensors import seeded
from repro.validation import require_choice

Map = Callable[[Tensor], Tensor]

INLP = "INLP, Adam"  # the `eraser` of the rounds whose head is frozen


@dataclass(frozen=True, kw_only=True)
class SyntheticConfig(synthetic_text.SyntheticConfig):
    kappa: float = 0.8
    rounds: int = 20
    probe: str = "kept"  # see `inlp`
    probe_epochs: int = 10
    head_epochs: int = 10  # above 0 adds runs whose head trains on after every round


@dataclass(frozen=True, kw_only=True)
class TextConfig(real_text.CleanConfig):
    rounds: int = 20
    probe: str = "fresh"
    probe_epochs: int = 1
    head_epochs: int = 0
    batch_size: int = 32


Config = SyntheticConfig | TextConfig


def inlp(X: Tensor, concept: Tensor, config: Config, rate: float) -> Iterator[tuple[Map, Map]]:
    """For round 0 onwards: the projection so far, and a probe of the vectors that it leaves.

    The authors' probe is one softmax layer that is "kept" from round to round. Both its rows are
    projected out. They move by opposite steps, so after the first round they add one direction.
    A "fresh" probe starts at zero in each round, on centred vectors. At half the rate, that is a
    logistic unit.
    """
    require_choice(config.probe, "probe", ("kept", "fresh"))
    fresh = config.probe == "fresh"
    centre, probe = fresh * X.mean(1, keepdim=True), Dense(len(X), X.shape[2]).to(X)
    train, removed = trainer(probe, rate, config.batch_size), 0 * probe.weight.detach()
    for _ in range(config.rounds + 1):
        if fresh:
            for weights in probe.parameters():
                nn.init.zeros_(weights)
            train = trainer(probe, rate / 2, config.batch_size)
        erase = partial(_project_out, removed, torch.linalg.pinv(removed, rtol=1e-8))
        train(config.probe_epochs, erase(X - centre), concept)
        yield erase, lambda vectors, erase=erase: probe(erase(vectors - centre))  # type: ignore[misc]
        removed = torch.cat([removed, probe.weight.detach()], dim=2)


def _project_out(directions: Tensor, inverse: Tensor, vectors: Tensor) -> Tensor:
    return vectors - vectors @ directions @ inverse


def on_synthetic(config: SyntheticConfig, device: torch.device) -> pd.DataFrame:
    bench = synthetic_text.synthetic_bench(config, device)
    bench = replace(bench, vectors=bench.vectors.double())
    # The clean classifier sees long sentences alone. At κ = 0.5 the pool has enough of each task.
    long = bench.part("pool").query("concept == 1")
    long = long.assign(concept=long.groupby("task").cumcount() % 2)
    X, task, _ = replace(bench, rows=long).stack(0.5, config.seeds, OTHER_SEEDS)
    with seeded(0):
        head = Dense(config.seeds, X.shape[2]).to(X)
        trainer(head, config.learning_rate, config.batch_size)(config.epochs, X, task)
        table = pd.concat(_rounds(bench, head, config.kappa, config, config.learning_rate))
    return table.drop(columns=["norm", "task_gap", "concept_gap", "gap_error"]).reset_index()


def on_text(config: TextConfig, device: torch.device) -> pd.DataFrame:
    bench, layer = real_text.frozen_bench(config, device)
    bench = replace(bench, vectors=bench.vectors.double())
    tables = []
    with seeded(0):
        head = Dense(config.seeds, layer.in_features).to(bench.vectors)
        head.weight.data[:], head.bias.data[:] = layer.weight.data.T, layer.bias.data
        for kappa in config.kappas:
            rounds = _rounds(bench, head, kappa, config, config.clean_learning_rate)
            both = pd.concat([*rounds, *_in_one_step(bench, head, kappa, config)])
            tables.append(both.assign(kappa=kappa))
    return pd.concat(tables).reset_index()


def _rounds(
    bench: Bench,
    head: Dense,
    kappa: float,
    config: Config,
    rate: float,
) -> Iterator[pd.DataFrame]:
    X, task, concept = bench.stack(kappa, config.seeds)
    test, retrained = bench.part("test"), deepcopy(head)
    retrain = trainer(retrained, rate, config.batch_size)
    reference = [bench.probe_reference(seed) for seed in range(config.seeds)]
    for done, (erase, probe) in enumerate(inlp(X, concept, config, rate)):
        probed = accuracies(log_odds(probe(bench.of(test))), test, "probe")
        row = _scores(bench, head, erase).assign(eraser=INLP, round=done)
        yield row.join(probed).assign(probe_reference=reference)
        if config.head_epochs:
            retrain(config.head_epochs if done else 0, erase(X), task)
            yield _scores(bench, retrained, erase).assign(eraser="INLP, head retrained", round=done)


def _in_one_step(
    bench: Bench, head: Dense, kappa: float, config: TextConfig
) -> Iterator[pd.DataFrame]:
    """MP and LEACE, and random directions: as many as MP removes, and as many as INLP."""
    X, _, concept = bench.stack(kappa, config.seeds)
    for seed in range(config.seeds):
        erasers = {
            "MP": MeanProjection().fit(X[seed], concept=concept[seed]),
            "LEACE": Leace().fit(X[seed], concept=concept[seed]),
            "random, as MP": RandomProjection(1, seed).fit(X[seed]),
            "random, as INLP": RandomProjection(config.rounds, seed).fit(X[seed]),
        }
        for name, eraser in erasers.items():
            yield _scores(bench, head, eraser.transform).loc[[seed]].assign(eraser=name)


def _scores(bench: Bench, head: Dense, erase: Map) -> pd.DataFrame:
    """The bench's, the mean norm, and how the log-odds move with the task and with the concept."""
    test = bench.part("test")
    erased = erase(bench.of(test)).expand(len(head.weight), -1, -1)
    odds = by_group(log_odds(head(erased)), test)
    return bench.scores(lambda vectors: head(erase(vectors))).assign(
        norm=erased.norm(dim=2).mean(1).tolist(),
        task_gap=odds.mean().T @ [-0.5, -0.5, 0.5, 0.5],
        concept_gap=odds.mean().T @ [-0.5, 0.5, -0.5, 0.5],
        gap_error=odds.sem().pow(2).sum() ** 0.5 / 2,
    )


_FROZEN = {"kappa": synthetic_text.PAPER_KAPPAS, "head_epochs": 0}
SYNTHETIC = Experiment(
    name="inlp-synthetic",
    summary="INLP on a clean classifier of Synthetic-Text (revised Figures 3, 8 and 9)",
    version=2,
    config=SyntheticConfig,
    compute=on_synthetic,
    grids={
        "smoke": [{"rounds": 3}],
        "laptop": [
            {**_FROZEN, "head_epochs": 10},
            {**_FROZEN, "noise": synthetic_text.NOISES[1:]},
            {**_FROZEN, "recipe": "printed"},
        ],
    },
    presets=synthetic_text.synthetic_presets,
    tolerance=0.02,
    axes=("eraser", "round"),
)
AUTHORS_PROBE = {"probe": "kept", "head_epochs": 1}
_ENCODERS = {"model": [real_text.ROBERTA, real_text.BERT]}
TEXT = Experiment(
    name="inlp-text",
    summary="INLP on a fine-tuned clean encoder (revised Figures 3, 6, 7 and 9)",
    version=1,
    config=TextConfig,
    compute=on_text,
    grids={
        "smoke": [{"rounds": 3, "head_epochs": 1}],
        "laptop": [
            {**_ENCODERS, "corpus": ["multinli-subset", "happydb", "cebab"]},
            {**AUTHORS_PROBE, "corpus": "multinli-subset-substring", "seeds": 10},
            {**AUTHORS_PROBE, "model": synthetic_text.SMALLEST_MODEL, "corpus": "cebab"},
            {"model": synthetic_text.SMALLEST_MODEL, "corpus": "synthetic"},
        ],
        "paper": [
            {**AUTHORS_PROBE, **_ENCODERS, "corpus": ["multinli-substring", "happydb", "cebab"]}
        ],
    },
    presets=real_text.clean_presets,
    axes=("eraser", "kappa", "round"),
    pinned_model=synthetic_text.SMALLEST_MODEL,
)
