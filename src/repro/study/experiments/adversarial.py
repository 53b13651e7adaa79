"""Adversarial removal beside ERM (Kumar's Figures 3 and 8 to 12)."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import pandas as pd
import torch
from tqdm import tqdm

from repro.errors import InputError
from repro.models import Classifier, TextEncoder
from repro.study.experiments import real_text, synthetic_text
from repro.study.experiments.bench import (
    Bench,
    Row,
    adversary_scores,
    fresh_probe,
    model_scores,
    selection_scores,
)
from repro.study.runs import Experiment, Settings

STRENGTHS = (1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 1.0, 2.0)

_ACCURACY_ALLOWANCE = 0.02


@dataclass(frozen=True, kw_only=True)
class AdversaryConfig:
    adversary: str = "paper"  # or "strong"
    tracked: int = 0  # 1 adds columns for the adversary's accuracy


@dataclass(frozen=True, kw_only=True)
class TuningConfig(AdversaryConfig, real_text.TrainingConfig):
    kappas: tuple[float, ...] = (0.5, 0.7, 0.9)
    top_layers: int = 1


@dataclass(frozen=True, kw_only=True)
class SyntheticConfig(AdversaryConfig, synthetic_text.SyntheticConfig):
    kappas: tuple[float, ...] = synthetic_text.KAPPAS
    dropout: float = 0.0
    strengths: tuple[float, ...] = STRENGTHS  # tried at the highest κ, on `sweep_seeds` seeds
    sweep_seeds: int = 10
    fixed_strength: float = 1.0  # run at every κ, beside the chosen one


@dataclass(frozen=True, kw_only=True)
class TextConfig(TuningConfig):
    strengths: tuple[float, ...] = STRENGTHS
    sweep_seeds: int = 1


@dataclass(frozen=True, kw_only=True)
class CleanSyntheticConfig(AdversaryConfig, synthetic_text.SyntheticConfig):
    kappas: tuple[float, ...] = (0.5, 0.7, 0.9)
    strength: float = 1.0


@dataclass(frozen=True, kw_only=True)
class CleanTextConfig(TuningConfig, real_text.CleanConfig):
    strength: float = 1.0
    # The early text starts from the concept "fixed". The revised one makes it "independent" of
    # the task; that start trains the whole encoder throughout, once for each seed.
    clean: str = "fixed"


def on_synthetic(config: SyntheticConfig, device: torch.device) -> pd.DataFrame:
    bench = synthetic_text.synthetic_bench(config, device, hidden=True, dropout=config.dropout)
    return _compare(bench, config, [config.fixed_strength])


def on_text(config: TextConfig, device: torch.device) -> pd.DataFrame:
    rows = real_text.corpus_rows(config, config.kappas)
    encoder = TextEncoder(config.model).to(device)
    bench = real_text.trainable_bench(config, encoder, rows, config.top_layers)
    return _compare(bench, config, [])


def from_clean_synthetic(config: CleanSyntheticConfig, device: torch.device) -> pd.DataFrame:
    bench = synthetic_text.synthetic_bench(config, device, hidden=True)
    return pd.DataFrame(_resume(bench, config, bench.train_clean))


def from_clean_text(config: CleanTextConfig, device: torch.device) -> pd.DataFrame:
    if config.clean == "fixed":
        encoder, clean, rows = real_text.clean_classifier(config, device)
        bench = real_text.trainable_bench(config, encoder, rows, config.top_layers)
        start = bench.new_model(0)
        start.head = clean.head
        return pd.DataFrame(_resume(bench, config, lambda seed: start))
    if config.top_layers != -1:
        raise InputError("Unless clean is 'fixed', every layer is trained: set top_layers=-1.")
    rows, encoder = real_text.corpus_rows(config, config.kappas), TextEncoder(config.model)
    bench = real_text.trainable_bench(config, encoder.to(device), rows, lean=True)
    bench = replace(bench, clean=config.clean)
    return pd.DataFrame(_resume(bench, config, bench.cached_clean))


def choose_strength(sweep: pd.DataFrame, clean_minority: float) -> float:
    """The λ whose validation ψ is nearest 0, and on a tie the largest.

    A λ that costs over two points of balanced validation accuracy against ERM (λ = 0) is passed
    over, unless all do; then the most accurate is taken.
    """
    means = sweep.groupby("strength")[["validation_accuracy", "validation_minority"]].mean()
    accuracy = means["validation_accuracy"].drop(0.0)
    floor = min(means["validation_accuracy"][0.0] - _ACCURACY_ALLOWANCE, accuracy.max())
    distance = (
        means["validation_minority"][accuracy.index[accuracy >= floor]] - clean_minority
    ).abs()
    return float(distance.round(9).sort_index(ascending=False).idxmin())


def _compare(
    bench: Bench, config: SyntheticConfig | TextConfig, fixed: list[float]
) -> pd.DataFrame:
    """A row for each run. `chosen` is the λ that `choose_strength` picked."""
    runs: dict[tuple[float, float, int], Row] = {}

    def run(kappas: Iterable[float], strengths: Iterable[float], seeds: int) -> pd.DataFrame:
        wanted = dict.fromkeys(itertools.product(kappas, strengths, range(seeds)))
        for kappa, strength, seed in tqdm(
            [w for w in wanted if w not in runs], "training", leave=False, delay=5
        ):
            sample = bench.draw(kappa, seed)
            model, accuracies = bench.train_against(sample, seed, strength, config.adversary)
            runs[kappa, strength, seed] = (
                {"method": "adversarial" if strength else "ERM"}
                | {"kappa": kappa, "strength": strength, "seed": seed}
                | selection_scores(bench, model)
                | fresh_probe(bench, model, sample)
                | adversary_scores(accuracies if config.tracked else [])
            )
        return pd.DataFrame(runs.values())

    clean = pd.DataFrame(
        {"method": "clean", "seed": seed} | selection_scores(bench, bench.train_clean(seed))
        for seed in range(config.seeds)
    )
    sweep = run([max(config.kappas)], [0.0, *config.strengths], config.sweep_seeds)
    chosen = choose_strength(sweep, clean["validation_minority"].mean())
    table = run(config.kappas, [0.0, chosen, *fixed], config.seeds)
    return pd.concat([table, clean], ignore_index=True).assign(chosen=chosen)


def _resume(
    bench: Bench, config: CleanSyntheticConfig | CleanTextConfig, clean: Callable[[int], Classifier]
) -> Iterator[Row]:
    """A row for each epoch. ERM from the same start shows what the data do with no adversary."""
    methods = {"ERM": 0.0, "adversarial": config.strength}
    for seed in tqdm(range(config.seeds), "seeds", leave=False, delay=5):
        start = clean(seed)
        for kappa, method in itertools.product(config.kappas, methods):
            model, sample = deepcopy(start), bench.draw(kappa, seed)
            adversary = bench.adversary(model, sample, seed, methods[method], config.adversary)
            for epoch in itertools.chain([0], bench.epochs(model, sample, seed, adversary)):
                row = {"method": method, "kappa": kappa, "seed": seed, "epoch": epoch}
                row |= model_scores(bench, model)
                if config.tracked and adversary and epoch:
                    row["adversary_accuracy"] = adversary.accuracies[-1]
                yield row


def _training_presets(profile: str, settings: Settings) -> Settings:
    if profile == "smoke":
        return {"epochs": 2, "learning_rate": 1e-3}
    if profile == "paper":
        schedule = {"epochs": 20, "learning_rate": real_text.paper_rate(settings)}
        return schedule | {"top_layers": -1, "kappas": synthetic_text.KAPPAS, "tracked": 1}
    if settings.get("model") == synthetic_text.SMALLEST_MODEL:
        return {"learning_rate": real_text.SMALLEST_RATE}
    return {}


def _text_presets(profile: str, settings: Settings) -> Settings:
    presets = {**real_text.text_presets(profile, settings), **_training_presets(profile, settings)}
    point = {"corpus": TextConfig.corpus, "model": TextConfig.model, **presets, **settings}
    if point["corpus"].startswith("multinli") and point["model"] == real_text.ROBERTA:
        presets["sweep_seeds"] = 3  # Figure 9 shows this sweep
    return presets


def _clean_text_presets(profile: str, settings: Settings) -> Settings:
    return {**real_text.clean_presets(profile, settings), **_training_presets(profile, settings)}


_SMOKE_GRID: list[Settings] = [
    {"kappas": (0.5, 0.9), "strengths": (0.1, 1.0), "sweep_seeds": 1, "tracked": 1}
]
DROPOUT_CELLS: Settings = {
    "noise": synthetic_text.NOISES,
    "dropout": [0.0, 0.3, 0.6, 0.9],
    "strengths": 1.0,
    "kappas": (0.5, 0.7, 0.9),
}
# The runs that are judged, once more with the adversary's accuracy.
TRACKED_CELLS: Settings = {"noise": synthetic_text.NOISES[1:], "kappas": 0.9, "tracked": 1}
TRACKED_DROPOUT_CELLS: Settings = {
    **TRACKED_CELLS,
    "noise": 0.3,
    "dropout": [0, 0.9],
    "strengths": 1,
}
SYNTHETIC = Experiment(
    name="adversarial-synthetic",
    summary="Adversarial removal on Synthetic-Text (Figures 3, 11 and 12)",
    version=1,
    config=SyntheticConfig,
    compute=on_synthetic,
    grids={
        "smoke": _SMOKE_GRID,
        "laptop": [
            {"pooling": "sum", "noise": synthetic_text.NOISES},
            DROPOUT_CELLS,
            {"pooling": "mean", "noise": 0.1},
            TRACKED_CELLS,
            TRACKED_DROPOUT_CELLS,
        ],
    },
    presets=synthetic_text.synthetic_presets,
    tolerance=0.05,
)
TEXT = Experiment(
    name="adversarial-text",
    summary="Adversarial removal in a pretrained encoder (Figures 3, 8 and 9)",
    version=1,
    config=TextConfig,
    compute=on_text,
    grids={
        "smoke": _SMOKE_GRID,
        "laptop": [
            real_text.BOOK_CELLS,
            {"model": synthetic_text.SMALLEST_MODEL, "corpus": "cebab", "top_layers": [1, -1]},
        ],
        "paper": [real_text.PAPER_CELLS],
    },
    presets=_text_presets,
    tolerance=0.05,
    pinned_model=synthetic_text.SMALLEST_MODEL,
)

REVISED_START: Settings = {"noise": 0.3, "tracked": 1}
REVISED_TEXT_START: Settings = {
    "model": synthetic_text.SMALLEST_MODEL,
    "corpus": "happydb-agency",
    "clean": "independent",
    "top_layers": -1,
    "kappas": 0.9,
    "tracked": 1,
}
_ADVERSARIES = [{"adversary": "paper", "strength": 1.0}, {"adversary": "strong", "strength": 0.3}]
FROM_CLEAN_SYNTHETIC = Experiment(
    name="from-clean-synthetic",
    summary="Adversarial removal from a clean classifier of Synthetic-Text (Figure 10)",
    version=1,
    config=CleanSyntheticConfig,
    compute=from_clean_synthetic,
    grids={
        "smoke": [{"tracked": 1}],
        "laptop": [
            {"noise": [0.0, 0.1]},
            *({**REVISED_START, **adversary} for adversary in _ADVERSARIES),
        ],
    },
    presets=synthetic_text.synthetic_presets,
    tolerance=0.05,
)
FROM_CLEAN_TEXT = Experiment(
    name="from-clean-text",
    summary="Adversarial removal from a fine-tuned clean encoder (Figure 10)",
    version=1,
    config=CleanTextConfig,
    compute=from_clean_text,
    grids={
        "smoke": [{}],
        "laptop": [
            {"model": real_text.ROBERTA, "corpus": "multinli-subset"},
            *({**REVISED_TEXT_START, **adversary} for adversary in _ADVERSARIES),
        ],
        "paper": [
            {"model": real_text.ROBERTA, "corpus": "multinli", "clean": ["fixed", "independent"]}
        ],
    },
    presets=_clean_text_presets,
    tolerance=0.05,
    pinned_model=synthetic_text.SMALLEST_MODEL,
)
