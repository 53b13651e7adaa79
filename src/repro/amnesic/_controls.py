"""The controls that an erasure is read against.

Information: does it cost more than removing as much at random, or than erasing nonsense?

Selectivity: can the gold labels give back what it took? Retraining helps by itself, and so may any
extra input. Each eraser, and no eraser, is therefore retrained three times from one starting
point: with gold labels, shuffled labels and none.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from repro.amnesic._examples import Examples
from repro.amnesic._readout import Head
from repro.data import respelt
from repro.erasure import (
    ERASERS,
    Eraser,
    Inlp,
    LowRankMap,
    RandomDropout,
    RandomProjection,
    make_eraser,
)
from repro.errors import InputError
from repro.intervals import Resampler
from repro.models import progress
from repro.tensors import seeded
from repro.validation import require_choice, require_whole_number, warnings_as_notes

Erasers = str | Sequence[str] | Mapping[str, Eraser]
Rows = Iterator[dict[str, Any]]
Interventions = dict[tuple[str, str], list[LowRankMap]]  # by method and kind, a map for each draw

UNERASED = "none"  # the method of the rows in which nothing is erased
_LABEL_WIDTH = 32
_SCORED_AT_ONCE = 256  # rows, since the logits of all would take gigabytes


@dataclass(frozen=True)
class Retraining:
    rows: int | None  # how many training rows are drawn
    outputs: int | None  # how many of the commonest targets a linear head keeps
    train_head: bool  # and start the new layer at random; otherwise it starts as the identity
    steps: int | None  # None is one pass over the rows
    batch_size: int
    learning_rate: float
    note: str = ""  # what a result says of it


RETRAINING = {
    "laptop": Retraining(
        30_000,
        4_000,
        train_head=False,
        steps=500,
        batch_size=128,
        learning_rate=3e-4,
        note="Selectivity: the decoder is frozen, with at most 30,000 training pieces and their "
        "4,000 commonest targets. Pieces with other targets are left out.",
    ),
    "paper": Retraining(
        None,
        None,
        train_head=True,
        steps=None,
        batch_size=32,
        learning_rate=1e-4,
        note="Selectivity: a random new layer and the decoder are trained on every piece.",
    ),
}


class Settings:
    """The choices that both entry points share, checked before any work starts."""

    decoder = False  # then the loss decides, and controls keep the mean if their eraser does
    all_controls = True  # also the two that decide nothing: the nominal one, and dropout

    def __init__(
        self,
        erasers: Erasers,
        draws: int,
        selectivity: str | Retraining | None,
        seed: int,
        placebos: int,
        task: Any = None,
    ) -> None:
        if placebos != 0:
            require_whole_number(placebos, "placebos, unless it is 0,", 2, 100)
        require_whole_number(draws, "draws", 2, 100)
        require_whole_number(seed, "The seed", 0, 2**31)
        if not isinstance(selectivity, Retraining):
            require_choice(selectivity, "selectivity", [*RETRAINING, "none", None])
            selectivity = RETRAINING.get(str(selectivity))
        if not isinstance(erasers, Mapping):
            names = respelt([erasers] if isinstance(erasers, str) else erasers, ERASERS)
            erasers = {name: make_eraser(name, seed) for name in names}
        if not erasers:
            raise InputError("Name at least one eraser.")
        for name, eraser in erasers.items():
            if name == UNERASED or not isinstance(eraser, Eraser):
                raise InputError(f"erasers must be repro's, under names other than {UNERASED!r}.")
            if eraser.needs_task and task is None:
                raise InputError(f"The eraser {name!r} needs task labels: give `task` too.")
        self.erasers, self.retraining = erasers, selectivity
        self.draws, self.seed, self.placebos = draws, int(seed), placebos


def nominal_count(eraser: Eraser, classes: int) -> int:
    """Rounds × classes: the paper's "directions removed", which can exceed the width."""
    ranks = getattr(eraser, "rounds_", {"rank": [1]})["rank"]
    return classes * len(set(ranks) - {0})  # a round that removed nothing does not count


def fitted(eraser: Eraser, train: Examples, concept: Any) -> Eraser:
    """A fitted copy. Only an eraser that needs the task is told it."""
    task = train.task if eraser.needs_task else None
    copy: Eraser = clone(eraser)
    return copy.fit(train.vectors, task, concept=pd.Categorical(concept))


def interventions(
    erasers: dict[str, Eraser], classes: int, train: Examples, settings: Settings
) -> Interventions:
    """No change, and then each fitted eraser and its controls."""
    vectors = train.vectors
    width = vectors.shape[1]
    seeds = np.random.SeedSequence(settings.seed).generate_state(settings.draws).tolist()

    @cache  # erasers of equal rank share their controls, which are then scored once
    def drawn(kind: Any, rank: int, keep_mean: bool) -> list[LowRankMap]:
        centre = keep_mean * vectors.mean(0).double()
        own = seeds if 0 < rank < width else seeds[:1]
        bases = (kind(rank, seed).fit(vectors[:1]).map_.removed for seed in own)
        return [LowRankMap(Q, Q, centre) for Q in bases]

    rng = np.random.default_rng(settings.seed)
    placebos = 0 if train.word is None else settings.placebos
    tagged = (nonsense_tags(train.word, train.concept, rng) for _ in range(placebos))
    nonsense = list(filter(np.ptp, tagged))  # one word gives one class

    found = {(UNERASED, UNERASED): drawn(RandomProjection, 0, False)}
    for method, eraser in erasers.items():
        keep_mean = settings.decoder and bool(eraser.map_.centre.any())
        found[method, "erased"] = [eraser.map_]
        found[method, "random"] = drawn(RandomProjection, eraser.rank_, keep_mean)
        if settings.all_controls:
            nominal = min(nominal_count(eraser, classes), width)
            found[method, "random, nominal"] = drawn(RandomProjection, nominal, keep_mean)
            found[method, "dropout"] = drawn(RandomDropout, eraser.rank_, keep_mean)
        if nonsense and not isinstance(eraser, Inlp):
            # A nonsense tag may miss a task class. The protocol then notes the missing placebo.
            with suppress(InputError), warnings_as_notes([]):
                found[method, "placebo"] = [fitted(eraser, train, tags).map_ for tags in nonsense]
    return found


def nonsense_tags(word: Any, concept: Any, rng: np.random.Generator) -> np.ndarray:
    """A random tag for each word type, after Hewitt and Liang (2019), given row by row.

    The tags are about as frequent as the classes of `concept`.
    """
    types = pd.factorize(word)[0]
    sizes, room = np.bincount(types), np.bincount(pd.factorize(concept)[0])
    tags = np.empty_like(sizes)
    # The commonest words choose first, so that the many rare ones can even out the totals.
    for chosen in np.lexsort((rng.random(len(sizes)), -sizes)):
        odds = np.cumsum(room * (room >= min(sizes[chosen], room.max())))
        tags[chosen] = np.searchsorted(odds, rng.integers(odds[-1]), side="right")
        room[tags[chosen]] -= sizes[chosen]
    return np.asarray(tags[types])


def selectivity_rows(
    head: Head,
    train: Examples,
    test: Examples,
    maps: dict[str, LowRankMap],
    plan: Retraining,
    seed: int,
) -> Rows:
    """A row for each map and each kind of label."""
    rng = np.random.default_rng(seed)
    drawn = rng.permutation(len(train.target))[: plan.rows]
    seen, unseen = train.target, test.target
    if isinstance(head, nn.Linear) and plan.outputs and head.out_features > plan.outputs:
        counts = np.bincount(seen[drawn], minlength=head.out_features)
        common = np.argsort(-counts, kind="stable")[: plan.outputs]
        head = partial(linear, **{name: part[common] for name, part in head.state_dict().items()})
        seen, unseen = map(pd.Index(common).get_indexer, (seen, unseen))  # the others become -1
    drawn, scored = drawn[seen[drawn] >= 0], np.flatnonzero(unseen >= 0)
    if not len(scored):
        raise InputError("No test target is among those kept for the selectivity test.")

    # The rows that are trained on come first, and then those that are scored.
    n, classes = len(drawn), pd.Index(train.concept[drawn]).unique()
    vectors = torch.cat([train.vectors[drawn], test.vectors[scored]])
    gold = classes.get_indexer([*train.concept[drawn], *test.concept[scored]]) + 1
    shuffled = np.r_[rng.permutation(gold[:n]), rng.permutation(gold[n:])]
    target, *kinds = torch.tensor(
        np.array([np.r_[seen[drawn], unseen[scored]], 0 * gold, shuffled, gold])
    ).to(vectors.device)
    resampler = Resampler(test.sentence[scored], seed)

    for method, erase in maps.items():
        correct = {}
        for kind, labels in zip(("none", "shuffled", "gold"), kinds, strict=True):
            with seeded(seed):
                untrained, correct[kind] = _retrain(
                    head, erase(vectors), labels, len(classes), target, n, plan
                )
            yield {
                "method": method,
                "labels": kind,
                "n": len(scored),
                "untrained": untrained.mean(),
                **resampler.mean(correct[kind], "accuracy"),
                **resampler.mean(correct[kind] - correct["none"], "gain"),
            }


@torch.enable_grad()
def _retrain(
    head: Head, x: Tensor, labels: Tensor, classes: int, target: Tensor, n: int, plan: Retraining
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the later rows are right, before and after training on the first `n`.

    The model is `head(A [erased vector; label embedding] + b)`, as in Elazar et al. (2021).
    """
    width = x.shape[1]
    embed = nn.Embedding(classes + 1, _LABEL_WIDTH, padding_idx=0)  # 0 means no label
    mix = nn.Linear(width + _LABEL_WIDTH, width)
    trained = nn.ModuleList([embed, mix]).to(x)
    if not plan.train_head:
        nn.init.eye_(mix.weight)
        nn.init.zeros_(mix.bias)
    elif isinstance(head, nn.Module):
        trained.append(head := deepcopy(head).requires_grad_())

    def logits(rows: Tensor) -> Tensor:
        return head(mix(torch.cat([x[rows], embed(labels[rows])], dim=1)))

    def correct() -> np.ndarray:
        guesses = [
            logits(rows).argmax(1) for rows in torch.arange(n, len(x)).split(_SCORED_AT_ONCE)
        ]
        return (torch.cat(guesses) == target[n:]).cpu().double().numpy()

    before, weights = correct(), list(trained.parameters())
    optimiser = torch.optim.Adam(weights, plan.learning_rate, fused=True)
    batches: list[Tensor] = []
    while len(batches) < (plan.steps or 1):
        batches += torch.randperm(n).split(plan.batch_size)
    for rows in progress(batches[: plan.steps], "retraining"):
        optimiser.zero_grad()
        cross_entropy(logits(rows), target[rows]).backward(inputs=weights)
        optimiser.step()
    return before, correct()
