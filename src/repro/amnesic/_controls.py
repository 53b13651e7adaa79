"""The controls that an erasure is read against.

Information: does it cost more than removing as much at random, or than erasing nonsense?

Selectivity: can the gold labels give back what it took? Retraining helps by itself, and so may any
extra input. Each eraser, and no eraser, is therefore retrained three times from one starting
point: with gold labels, shuffled labels and none.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.base import clone
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear
from tqdm.auto import tqdm

from repro.amnesic._examples import Examples
from repro.amnesic._readout import Head, chunks
from repro.erasure import Eraser, Inlp, LowRankMap, RandomDropout, RandomProjection, random_controls
from repro.errors import FitWarning, InputError
from repro.intervals import Resampler
from repro.tensors import seeded

UNERASED = "none"  # the method of the rows in which nothing is erased
ERASED, RANDOM, NOMINAL, DROPOUT = "erased", "random", "random, nominal", "dropout"
PLACEBO = "placebo"
SELECTIVITY_COLUMNS = ["method", "labels", "n", "untrained"] + [
    name + bound for name in ("accuracy", "gain") for bound in ("", "_low", "_high")
]
_LABEL_WIDTH = 32


class Intervention(NamedTuple):
    method: str
    kind: str
    maps: list[LowRankMap]  # one for each draw


def nominal_count(eraser: Eraser, classes: int) -> int:
    """Rounds × classes: the paper's "directions removed", which can exceed the width."""
    if (rounds := getattr(eraser, "rounds_", None)) is None:
        return classes
    return classes * int(np.count_nonzero(np.diff(rounds["rank"], prepend=0)))


def fitted(eraser: Eraser, train: Examples, concept: Any) -> tuple[Eraser, list[str]]:
    """A fitted copy, and its doubts. Only an eraser that needs the task is told it."""
    task = train.task if eraser.needs_task else None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FitWarning)
        copy = clone(eraser).fit(train.vectors, task, concept=concept)
    for other in (one for one in caught if one.category is not FitWarning):
        warnings.warn(other.message, stacklevel=2)
    return copy, [str(one.message) for one in caught if one.category is FitWarning]


def interventions(
    erasers: dict[str, Eraser],
    classes: int,
    train: Examples,
    draws: int,
    placebos: int,
    seed: int,
    *,
    centred: bool,
) -> list[Intervention]:
    """No change, and then each fitted eraser with its controls.

    If `centred`, an eraser that leaves the mean in place has controls that do so too.
    """
    vectors, width = train.vectors, train.vectors.shape[1]
    seeds = np.random.SeedSequence(seed).generate_state(draws).tolist()

    @cache  # erasers of equal rank share their controls, which are then scored once
    def drawn(kind: Any, rank: int, keep_mean: bool) -> list[LowRankMap]:
        maps = random_controls(vectors, rank, seeds if 0 < rank < width else seeds[:1], kind)
        mean = vectors.mean(0).double()
        return [LowRankMap(m.removed, m.reader, mean) for m in maps] if keep_mean else maps

    rng = np.random.default_rng(seed)
    placebos = 0 if train.word is None else placebos
    tagged = (nonsense_tags(train.word, train.concept, rng) for _ in range(placebos))
    nonsense = [tags for tags in tagged if tags.min() < tags.max()]  # one word gives one class

    found = [Intervention(UNERASED, UNERASED, drawn(RandomProjection, 0, False))]
    for method, eraser in erasers.items():
        nominal = min(nominal_count(eraser, classes), width)
        keep_mean = centred and bool(eraser.map_.centre.any())
        found += [
            Intervention(method, ERASED, [eraser.map_]),
            Intervention(method, RANDOM, drawn(RandomProjection, eraser.rank_, keep_mean)),
            Intervention(method, NOMINAL, drawn(RandomProjection, nominal, keep_mean)),
            Intervention(method, DROPOUT, drawn(RandomDropout, eraser.rank_, keep_mean)),
        ]
        if nonsense and not isinstance(eraser, Inlp):
            with suppress(InputError):  # as when a nonsense tag misses a task class; a note says so
                maps = [fitted(eraser, train, tags)[0].map_ for tags in nonsense]
                found.append(Intervention(method, PLACEBO, maps))
    return found


def nonsense_tags(word: Any, concept: Any, rng: np.random.Generator) -> NDArray[np.int64]:
    """A random tag for each word type, after Hewitt and Liang (2019), given row by row.

    The tags are about as frequent as the classes of `concept`.
    """
    types = pd.factorize(word)[0]
    sizes, room = np.bincount(types), np.bincount(pd.factorize(concept)[0])
    tags = np.empty(len(sizes), dtype=np.int64)
    # The commonest words choose first, so that the many rare ones can even out the totals.
    for chosen in np.lexsort((rng.random(len(sizes)), -sizes)):
        odds = np.cumsum(room * (room >= min(sizes[chosen], room.max())))
        tags[chosen] = np.searchsorted(odds, rng.integers(odds[-1]), side="right")
        room[tags[chosen]] -= sizes[chosen]
    return np.asarray(tags[types])


@dataclass(frozen=True)
class Retraining:
    rows: int | None  # how many training rows are drawn
    outputs: int | None  # how many of the commonest targets a linear head keeps
    train_head: bool
    from_identity: bool  # else the new layer starts at random, and must first relearn the task
    steps: int | None  # None is one pass over the rows
    batch_size: int
    learning_rate: float

    @property
    def note(self) -> str:
        if self.train_head:
            return "Selectivity: a random new layer and the decoder are trained on every piece."
        return (
            f"Selectivity: the decoder is frozen, with at most {self.rows:,} training pieces and "
            f"their {self.outputs:,} commonest targets. Pieces with other targets are left out."
        )


RETRAINING = {
    "laptop": Retraining(30_000, 4_000, False, True, steps=500, batch_size=128, learning_rate=3e-4),
    "paper": Retraining(None, None, True, False, steps=None, batch_size=32, learning_rate=1e-4),
}


class Restorer(nn.Module):
    """`head(A [erased vector; label embedding] + b)`, as in Elazar et al. (2021)."""

    def __init__(self, head: Head, width: int, classes: int, plan: Retraining) -> None:
        super().__init__()
        self.embed = nn.Embedding(classes + 1, _LABEL_WIDTH, padding_idx=0)  # 0 means no label
        self.mix = nn.Linear(width + _LABEL_WIDTH, width)
        self.head = head
        if plan.from_identity:
            nn.init.eye_(self.mix.weight)
            nn.init.zeros_(self.mix.bias)
        if plan.train_head and isinstance(head, nn.Module):
            self.head = deepcopy(head).requires_grad_(True)

    def forward(self, vectors: Tensor, labels: Tensor) -> Tensor:
        return self.head(self.mix(torch.cat([vectors, self.embed(labels)], dim=1)))


def selectivity_rows(
    head: Head,
    train: Examples,
    test: Examples,
    maps: dict[str, LowRankMap],
    plan: Retraining,
    seed: int,
) -> Iterator[dict[str, Any]]:
    """A row for each map and each kind of label."""
    rng = np.random.default_rng(seed)
    drawn = rng.permutation(len(train.target))[: plan.rows]
    head, position = _narrowed(head, train.vectors, train.target[drawn], plan.outputs)
    drawn = drawn[(position[train.target[drawn]] >= 0).cpu().numpy()]
    scored = np.flatnonzero((position[test.target] >= 0).cpu().numpy())
    if not len(scored):
        raise InputError("No test target is among those kept for the selectivity test.")
    targets = position[train.target[drawn]], position[test.target[scored]]

    classes = pd.Index(train.concept[drawn]).unique()
    gold = [classes.get_indexer(c) + 1 for c in (train.concept[drawn], test.concept[scored])]
    kinds = {
        "none": [0 * c for c in gold],
        "shuffled": list(map(rng.permutation, gold)),
        "gold": gold,
    }
    resampler = Resampler(test.sentence[scored], seed)

    for method, erase in tqdm(maps.items(), "selectivity", leave=False, delay=5):
        vectors = erase(train.vectors[drawn]), erase(test.vectors[scored])
        correct = {}
        for kind, codes in kinds.items():
            labels = [torch.from_numpy(c).to(position.device) for c in codes]
            with seeded(seed):
                model = Restorer(head, vectors[0].shape[1], len(classes), plan).to(vectors[0])
                untrained = _correct(model, vectors[1], labels[1], targets[1])
                _train(model, vectors[0], labels[0], targets[0], plan)
            correct[kind] = _correct(model, vectors[1], labels[1], targets[1])
            yield {
                "method": method,
                "labels": kind,
                "n": len(scored),
                "untrained": untrained.mean(),
                **resampler.mean(correct[kind], "accuracy"),
                **resampler.mean(correct[kind] - correct["none"], "gain"),
            }


@torch.no_grad()
def _narrowed(head: Head, vectors: Tensor, target: Tensor, kept: int | None) -> tuple[Head, Tensor]:
    """The head for the commonest targets alone, and each old output's new position, or -1."""
    position = torch.arange(head(vectors[:2]).shape[1], device=target.device)
    if kept is None or len(position) <= kept or not isinstance(head, nn.Linear):
        return head, position
    common = target.bincount(minlength=len(position)).argsort(descending=True, stable=True)[:kept]
    weight, bias = head.weight[common], None if head.bias is None else head.bias[common]
    new = torch.full_like(position, -1).index_copy_(0, common, position[:kept])
    return lambda x: linear(x, weight, bias), new


@torch.enable_grad()
def _train(model: Restorer, x: Tensor, labels: Tensor, target: Tensor, plan: Retraining) -> None:
    weights = [w for w in model.parameters() if w.requires_grad]
    optimiser = torch.optim.Adam(weights, lr=plan.learning_rate, fused=True)
    batches: list[Tensor] = []
    while len(batches) < (plan.steps or 1):
        batches += torch.split(torch.randperm(len(x)), plan.batch_size)
    for rows in tqdm(batches[: plan.steps], "retraining", leave=False, delay=5, mininterval=2):
        optimiser.zero_grad()
        loss = cross_entropy(model(x[rows], labels[rows]), target[rows])
        loss.backward(inputs=weights)
        optimiser.step()


@torch.no_grad()
def _correct(model: Restorer, x: Tensor, labels: Tensor, target: Tensor) -> Any:
    parts = chunks(len(x), model(x[:2], labels[:2]).shape[1])
    predicted = torch.cat([model(x[rows], labels[rows]).max(1).indices for rows in parts])
    return (predicted == target).float().cpu().numpy().astype(float)
