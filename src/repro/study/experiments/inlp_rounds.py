"""INLP on a clean classifier, round by round (Kumar's Figures 2, 5, 6 and 7, and revised 9).

The paper's probes are layers trained briefly. It gives their loss and rate, and the revised text
their epochs and batch size. Adam and a new start at zero in each round are our reading of the rest.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from tqdm import trange
from tqdm.contrib.itertools import product

from repro import metrics
from repro.erasure import (
    Inlp,
    Leace,
    LowRankMap,
    MeanProjection,
    RandomDropout,
    RandomProjection,
    new_directions,
)
from repro.models import Classifier
from repro.probes import LinearProbe
from repro.study.experiments import real_text, synthetic_text
from repro.study.experiments.bench import (
    OTHER_SEEDS,
    Bench,
    Row,
    groups,
    labels,
    logits,
    probe_groups,
    probe_reference,
    task_scores,
)
from repro.study.runs import Experiment, Settings
from repro.tensors import seeded

_BATCH_SIZE = 32

Map = Callable[[Tensor], Tensor]


@dataclass(frozen=True, kw_only=True)
class SyntheticConfig(synthetic_text.SyntheticConfig):
    kappa: float = 0.8
    rounds: int = 20


@dataclass(frozen=True, kw_only=True)
class ProbesConfig(SyntheticConfig):
    probe_epochs: int = 10  # as the revised text states, and for the retrained head too


@dataclass(frozen=True, kw_only=True)
class TextConfig(real_text.CleanConfig):
    rounds: int = 20
    head_epochs: int = 0  # above 0 adds runs whose head is trained again after every round


def on_synthetic(config: SyntheticConfig, device: torch.device) -> pd.DataFrame:
    bench = synthetic_text.synthetic_bench(config, device)
    table: list[Row] = []
    for seed in range(config.seeds):
        model = bench.train_clean(seed)
        table += _erase(bench, model, config.kappa, config.rounds, config.learning_rate, seed)
    return pd.DataFrame(table)


def on_text(config: TextConfig, device: torch.device) -> pd.DataFrame:
    bench, rate = real_text.frozen_bench(config, device), config.clean_learning_rate
    table: list[Row] = []
    for kappa, seed in product(
        config.kappas, range(config.seeds), desc="erasing", leave=False, delay=5
    ):
        model = bench.new_model(seed)
        table += _erase(bench, model, kappa, config.rounds, rate, seed, config.head_epochs)
    return pd.DataFrame(table)


def with_other_probes(config: ProbesConfig, device: torch.device) -> pd.DataFrame:
    """The revised text's probe, a probe that is kept, and heads retrained after each round."""
    bench, rate = synthetic_text.synthetic_bench(config, device), config.learning_rate
    table: list[Row] = []
    for seed in trange(config.seeds, leave=False, delay=5):
        model, sample = bench.train_clean(seed), bench.draw(config.kappa, seed)
        train, concept = bench.encode(model, sample).double(), labels(sample, "concept")
        inlp, epochs = partial(brief_inlp, train, concept, config.rounds, rate), config.probe_epochs
        with seeded(seed + 1):
            kept = nn.Linear(train.shape[1], 2).to(train)
        fresh, warm, brief = (
            [erase for erase, _ in rounds] for rounds in (inlp(epochs), inlp(epochs, kept), inlp(1))
        )
        retrained = partial(_retrained, bench, model, sample, rate=rate, epochs=epochs)
        variants = {
            "INLP, as stated": (_scores(bench, model, erase) for erase in fresh),
            "INLP, kept softmax": (_scores(bench, model, erase) for erase in warm),
            "INLP, head retrained": retrained(fresh),
            "INLP, Adam, head retrained": retrained(brief),
        }
        for name, rows in variants.items():
            table += ({"eraser": name, "seed": seed, "round": i} | r for i, r in enumerate(rows))
    return pd.DataFrame(table)


def brief_inlp(
    vectors: Tensor,
    concept: Tensor,
    rounds: int,
    rate: float,
    epochs: int = 1,
    kept: nn.Linear | None = None,
) -> Iterator[tuple[LowRankMap, Map]]:
    """For round 0 onwards: the projection so far, and a probe of the vectors that it leaves.

    Each probe is a new logistic unit on centred vectors, unless a softmax layer is `kept` from
    round to round. Then both rows of its weights are projected out. They change by equal and
    opposite steps, so after the first round they add one direction, not two.
    """
    basis = vectors.new_zeros(vectors.shape[1], 0)
    centre = torch.zeros_like(vectors[0]) if kept else vectors.mean(0)
    for _ in range(rounds + 1):
        erase, layer = LowRankMap.orthogonal(basis), kept or _unit_at_zero(vectors)
        train_layer(layer, erase(vectors - centre), concept, rate, epochs)
        yield erase, partial(_read, deepcopy(layer), erase, centre)
        basis = torch.cat([basis, new_directions(erase(layer.weight.detach()), basis)], dim=1)


def train_layer(layer: nn.Linear, X: Tensor, y: Tensor, rate: float, epochs: int) -> None:
    """Adam on rows that are already shuffled. A layer with one output is logistic."""
    optimiser = torch.optim.Adam(layer.parameters(), lr=rate, fused=True)
    batches = list(zip(X.split(_BATCH_SIZE), y.to(X.device).split(_BATCH_SIZE), strict=True))
    for x, target in batches * epochs:
        optimiser.zero_grad()
        if layer.out_features == 1:
            loss = binary_cross_entropy_with_logits(layer(x)[:, 0], target.to(x))
        else:
            loss = cross_entropy(layer(x), target)
        loss.backward()
        optimiser.step()


def _unit_at_zero(vectors: Tensor) -> nn.Linear:
    unit = nn.Linear(vectors.shape[1], 1).to(vectors)
    for weights in unit.parameters():
        nn.init.zeros_(weights)
    return unit


@torch.no_grad()
def _read(layer: nn.Linear, erase: Map, centre: Tensor, vectors: Tensor) -> Tensor:
    scores: Tensor = layer(erase(vectors - centre))
    return (scores[:, 0] > 0 if layer.out_features == 1 else scores.argmax(1)).long().cpu()


def _scores(bench: Bench, model: Classifier, erase: Map) -> Row:
    return task_scores(bench, lambda rows: logits(model, erase(bench.encode(model, rows).double())))


def _retrained(
    bench: Bench,
    model: Classifier,
    sample: pd.DataFrame,
    projections: list[LowRankMap],
    rate: float,
    epochs: int,
) -> Iterator[Row]:
    """The scores after each round, when the head goes on training on what that round left."""
    model, train = deepcopy(model), bench.encode(model, sample)
    for erase in projections:
        if erase.rank:
            train_layer(model.head, erase(train), labels(sample, "task"), rate, epochs)
        yield _scores(bench, model, erase)


def _erase(
    bench: Bench,
    model: Classifier,
    kappa: float,
    rounds: int,
    rate: float,
    seed: int,
    head_epochs: int = 0,
) -> Iterator[Row]:
    """A row for each round of both INLPs, for each other eraser, and for a second clean head."""

    def vectors(rows: pd.DataFrame) -> Tensor:
        return bench.encode(model, rows).double()

    sample, test = bench.draw(kappa, seed), bench.part("test")
    train, concept, original = vectors(sample), sample["concept"], vectors(test)
    shared = {"kappa": kappa, "seed": seed}

    def describe(name: str, erase: Map, rank: int) -> Row:
        erased = erase(original)
        return (
            shared
            | {"eraser": name, "rank": rank, "norm": float(erased.norm(dim=1).mean())}
            | {"kl": metrics.kl_divergence(logits(model, original), logits(model, erased))}
            | _scores(bench, model, erase)
        )

    reference = probe_reference(bench, model, seed)
    brief = list(brief_inlp(train, labels(sample, "concept"), rounds, rate))
    for done, (erase, read) in enumerate(brief):
        probed = groups("probe", read(original).numpy() == test["concept"], test)
        yield describe("INLP, Adam", erase, erase.rank) | {"round": done} | probed | reference

    published = partial(Inlp, stop="accuracy", steps=None, rescale=False)
    # A round's probe is the one trained on what that round left, so the last needs one more.
    converged = published(max_rounds=rounds + 1, tolerance=None).fit(train, concept=concept)
    for done in range(rounds + 1):
        probe, so_far = converged.probes_[: done + 1][-1], converged.after(done)
        row = describe("INLP, converged", so_far.transform, so_far.rank_)
        yield row | {"round": done} | probe_groups(probe, original, test) | reference

    stopped = published(max_rounds=rounds, random_state=seed)
    erasers = {"INLP, stopped": stopped, "MP": MeanProjection(), "LEACE": Leace()}
    for name, eraser in erasers.items():
        yield describe(name, eraser.fit(train, concept=concept).transform, eraser.rank_)
    for name, rank in {"MP": 1, "INLP, stopped": stopped.rank_, "INLP": rounds}.items():
        for kind, control in {"random": RandomProjection, "dropout": RandomDropout}.items():
            fitted = control(rank, seed).fit(train)
            yield describe(f"{kind}, as {name}", fitted.transform, fitted.rank_)

    clean = bench.draw_clean(seed + OTHER_SEEDS, bench.train_rows // 2)
    head = LinearProbe().fit(vectors(clean), clean["task"])
    second = task_scores(bench, lambda rows: head.decision_function(vectors(rows)).cpu())
    yield shared | {"eraser": "second clean head"} | second

    if head_epochs:
        scores = _retrained(bench, model, sample, [erase for erase, _ in brief], rate, head_epochs)
        for done, row in enumerate(scores):
            yield shared | {"eraser": "INLP, head retrained", "round": done} | row


SYNTHETIC = Experiment(
    name="inlp-synthetic",
    summary="INLP on a clean classifier of Synthetic-Text (Figures 2 and 7)",
    version=1,
    config=SyntheticConfig,
    compute=on_synthetic,
    grids={
        "smoke": [{"rounds": 3}],
        "laptop": [
            {"pooling": "sum", "noise": synthetic_text.NOISES, "kappa": synthetic_text.KAPPAS},
            {"pooling": "mean", "noise": 0.0, "kappa": synthetic_text.KAPPAS},
            {"pooling": ["sum", "mean"], "noise": 0.0, "kappa": 0.8, "clean": "fixed"},
        ],
    },
    presets=synthetic_text.synthetic_presets,
    tolerance=0.02,
    axes=("eraser", "kappa", "round"),
)
PROBES = Experiment(
    name="inlp-probes",
    summary="INLP with the revised text's probes, and a retrained head (Figure 2, revised 9)",
    version=2,
    config=ProbesConfig,
    compute=with_other_probes,
    grids={
        "smoke": [{"rounds": 3}],
        "laptop": [
            {"noise": 0.0, "kappa": synthetic_text.KAPPAS},
            {"noise": synthetic_text.NOISES[1:], "kappa": 0.9},
        ],
    },
    presets=synthetic_text.synthetic_presets,
    tolerance=0.02,
    axes=("eraser", "round"),
)
SMALL_CELLS: Settings = {
    "model": synthetic_text.SMALLEST_MODEL,
    "corpus": [*real_text.SHORTCUT_CORPORA, "cebab"],
    "head_epochs": 1,
}
TEXT = Experiment(
    name="inlp-text",
    summary="INLP on a fine-tuned clean encoder (Figures 2, 5 and 6)",
    version=1,
    config=TextConfig,
    compute=on_text,
    grids={
        "smoke": [{"rounds": 3, "head_epochs": 1}],
        "laptop": [
            real_text.BOOK_CELLS,
            SMALL_CELLS,
            {"model": synthetic_text.SMALLEST_MODEL, "corpus": "synthetic"},
        ],
        "paper": [real_text.PAPER_CELLS],
    },
    presets=real_text.clean_presets,
    tolerance=0.05,
    axes=("eraser", "kappa", "round"),
    pinned_model=synthetic_text.SMALLEST_MODEL,
)
