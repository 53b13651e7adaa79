"""The protocol of Elazar et al. (2021) and Dobrzeniecka et al. (2025), on any vectors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from tqdm.auto import tqdm

from repro.amnesic._controls import (
    ERASED,
    PLACEBO,
    RETRAINING,
    SELECTIVITY_COLUMNS,
    UNERASED,
    Intervention,
    Retraining,
    fitted,
    interventions,
    nominal_count,
    selectivity_rows,
)
from repro.amnesic._examples import Examples, count_classes
from repro.amnesic._readout import Head, Readout, Scores, as_head, head_readout, score
from repro.amnesic._result import AmnesicResult
from repro.erasure import ERASERS, Eraser, LowRankMap, make_eraser
from repro.errors import InputError
from repro.intervals import Resampler
from repro.metrics import mean_cosine, rank_change
from repro.probes import LinearProbe
from repro.validation import require_whole_number

Erasers = str | Sequence[str] | Mapping[str, Eraser]
Rows = Iterator[dict[str, Any]]
METHODS = ("INLP", "MP", "LEACE")


@dataclass(frozen=True)
class Settings:
    """The choices that both entry points share, checked before any work starts."""

    erasers: dict[str, Eraser]
    draws: int
    retraining: Retraining | None
    seed: int
    placebos: int
    centred: bool = False  # whether random controls keep the mean where their eraser does

    @classmethod
    def parse(
        cls, erasers: Erasers, draws: int, selectivity: str | None, seed: int, placebos: int
    ) -> Self:
        if placebos != 0:
            require_whole_number(placebos, "placebos, unless it is 0,", 2, 100)
        require_whole_number(draws, "draws", 2, 100)
        require_whole_number(seed, "The seed", 0, 2**31)
        if selectivity not in (None, "none", *RETRAINING):
            raise InputError(f"selectivity is 'laptop', 'paper' or 'none', not {selectivity!r}.")
        retraining = RETRAINING.get(str(selectivity))
        return cls(_named(erasers, seed), draws, retraining, int(seed), int(placebos))

    def require_task(self, task: Any) -> None:
        if task is None and (needy := [name for name, e in self.erasers.items() if e.needs_task]):
            raise InputError(f"The eraser {needy[0]!r} needs task labels: give `task` too.")


def _named(erasers: Erasers, seed: int) -> dict[str, Eraser]:
    if not isinstance(erasers, Mapping):
        spelling = {name.casefold(): name for name in ERASERS}
        names = map(str, [erasers] if isinstance(erasers, str) else erasers)
        erasers = {spelling.get(name.casefold(), name): make_eraser(name, seed) for name in names}
    if UNERASED in erasers or not all(isinstance(e, Eraser) for e in erasers.values()):
        raise InputError(f"erasers must map names other than {UNERASED!r} to repro's erasers.")
    if not erasers:
        raise InputError("Name at least one eraser.")
    return dict(erasers)


def probe_vectors(
    head: Any,
    train: Examples,
    test: Examples,
    *,
    erasers: Erasers = METHODS,
    draws: int = 5,
    placebos: int = 5,
    selectivity: str | None = "laptop",
    random_state: int = 0,
) -> AmnesicResult:
    """Amnesic probing of any `head`: a torch module, or a function from vectors to logits.

    Copies of the erasers, and the probes, are fitted on `train`. Every table describes `test`.
    The work is done on the device of `train.vectors`. The keywords are those of `amnesic_probe`.
    """
    settings = Settings.parse(erasers, draws, selectivity, random_state, placebos)
    settings.require_task(train.task)
    train = train._checked("train")
    test = test._checked("test", train.vectors.device)
    x = train.vectors[:2]
    if (test.vectors.shape[1], test.vectors.dtype) != (x.shape[1], x.dtype):
        raise InputError("The training and test vectors must have the same width and dtype.")
    head = as_head(head, x)
    with torch.no_grad():
        outputs = head(x).shape[1]
    if (largest := int(max(train.target.max(), test.target.max()))) >= outputs:
        raise InputError(f"A target is {largest}, but the head has only {outputs} classes.")
    if settings.retraining and not _differentiable(head, x):
        raise InputError("The selectivity test needs a head in torch: pass selectivity=None.")
    return run_protocol(train, test, head_readout(head, test.vectors), head, settings)


def run_protocol(
    train: Examples, test: Examples, readout: Readout, head: Head | None, settings: Settings
) -> AmnesicResult:
    """The protocol on checked examples. Without a `head` there is no selectivity test."""
    classes = count_classes(train.concept, "The property", train.vectors.shape[1])
    if len(pd.unique(test.sentence)) < 2:
        raise InputError("The test set needs at least two sentences that have the property.")
    fitting = tqdm(settings.erasers.items(), "fitting erasers", leave=False, delay=5)
    erasers, notes = {}, []
    for name, eraser in fitting:
        erasers[name], doubts = fitted(eraser, train, train.concept)
        notes += [f"{name}: {doubt}" for doubt in doubts]
    planned = interventions(
        erasers,
        classes,
        train,
        settings.draws,
        settings.placebos,
        settings.seed,
        centred=settings.centred,
    )
    placebos = {one.method for one in planned if one.kind == PLACEBO}
    if settings.placebos and train.word is not None and (left := erasers.keys() - placebos):
        notes.append(f"No placebo was fitted for {' or '.join(sorted(left))}.")
    if len(test.vectors) < test.vectors.shape[1]:
        notes.append("There are fewer test rows than dimensions, so rank_change understates.")
    erasures = {one.method: one.maps[0] for one in planned if one.kind in (UNERASED, ERASED)}

    maps = list(dict.fromkeys(erase for one in planned for erase in one.maps))
    scores = dict(zip(maps, score(readout, maps, test.target), strict=True))
    correct = {method: scores[erase].correct for method, erase in erasures.items()}
    resampler = Resampler(test.sentence, settings.seed)
    restored: Rows = iter(())
    if head is not None and settings.retraining:
        restored = selectivity_rows(head, train, test, erasures, settings.retraining, settings.seed)
    probing = pd.DataFrame(_probing(train, test, erasures, resampler))
    directions = pd.DataFrame(_directions(test, erasers, classes))
    return AmnesicResult(
        probing=probing,
        directions=directions,
        behaviour=pd.DataFrame(_behaviour(test, planned, scores, resampler)),
        controls=pd.DataFrame(_controls(planned, erasures, scores, resampler)),
        categories=pd.DataFrame(_categories(test, correct)),
        selectivity=pd.DataFrame(restored, columns=SELECTIVITY_COLUMNS),
        notes=(*notes, *_warnings(probing, directions, erasers)),
    )


def _warnings(
    probing: pd.DataFrame, directions: pd.DataFrame, erasers: dict[str, Eraser]
) -> Iterator[str]:
    if probing["accuracy_low"][0] <= probing["majority"][0]:
        yield "Even before erasure, the probe does not clearly beat the majority class."
    for method in directions["method"][directions["rank"] == directions["width"]]:
        yield f"{method} deleted the whole space, so no control can do more harm than it does."
    for method in (name for name, eraser in erasers.items() if eraser.needs_task):
        yield f"{method} spares the task, so a probe may still read the property by way of it."


def _probing(
    train: Examples, test: Examples, erasures: dict[str, LowRankMap], resampler: Resampler
) -> Rows:
    """Can a fresh probe still read the property?"""
    majority = np.mean(test.concept == pd.Series(train.concept).value_counts().idxmax())
    # One scale for all probes: rescaling what an eraser leaves could magnify rounding error.
    scale = float(train.vectors.var(0, correction=0).mean().sqrt())
    for method, erase in tqdm(erasures.items(), "probing", leave=False, delay=5):
        probe = LinearProbe(scale=scale).fit(erase(train.vectors), train.concept)
        correct = probe.predict(erase(test.vectors)) == test.concept
        yield {"method": method, **resampler.mean(correct, "accuracy"), "majority": majority}


def _directions(test: Examples, erasers: dict[str, Eraser], classes: int) -> Rows:
    """How much was removed: by the paper's count, by the map's rank, and in the test matrix."""
    for method, eraser in erasers.items():
        yield {
            "method": method,
            "width": test.vectors.shape[1],
            "classes": classes,
            "nominal": nominal_count(eraser, classes),
            "rank": eraser.rank_,
            "rank_change": rank_change(test.vectors, eraser.map_(test.vectors)),
        }


def _behaviour(
    test: Examples,
    planned: list[Intervention],
    scores: dict[LowRankMap, Scores],
    resampler: Resampler,
) -> Rows:
    """What does the model lose?"""
    cosines = {erase: mean_cosine(test.vectors, erase(test.vectors)) for erase in scores}
    for one in planned:
        correct = np.array([scores[erase].correct for erase in one.maps])
        kl = np.array([scores[erase].kl for erase in one.maps])
        loss = np.array([scores[erase].loss for erase in one.maps])
        yield {
            "method": one.method,
            "intervention": one.kind,
            "rank": max(erase.rank for erase in one.maps),
            **resampler.mean(correct, "accuracy"),
            "accuracy_sd": _spread(correct),
            **resampler.mean(kl, "kl"),
            "kl_sd": _spread(kl),
            "cosine": np.mean([cosines[erase] for erase in one.maps]),
            **resampler.mean(loss, "loss"),
            "loss_sd": _spread(loss),
        }


def _spread(draws: Any) -> float:
    return float(draws.mean(1, dtype=float).std(ddof=1)) if len(draws) > 1 else 0.0


def _controls(
    planned: list[Intervention],
    erasures: dict[str, LowRankMap],
    scores: dict[LowRankMap, Scores],
    resampler: Resampler,
) -> Rows:
    """The information control: does erasure cost more accuracy than its control does?"""
    for one in planned:
        if one.kind not in (UNERASED, ERASED):
            own, others = scores[erasures[one.method]], [scores[erase] for erase in one.maps]
            gap = resampler.mean([1.0 * other.correct - own.correct for other in others], "excess")
            verdict = "fails" if gap["excess_high"] <= 0 else "inconclusive"
            verdict = "passes" if gap["excess_low"] > 0 else verdict
            kl = resampler.mean([own.kl - other.kl for other in others], "excess_kl")
            loss = resampler.mean([own.loss - other.loss for other in others], "excess_loss")
            yield {"method": one.method, "control": one.kind, **gap, "verdict": verdict} | kl | loss


def _categories(test: Examples, correct: dict[str, Any]) -> Rows:
    """Which kinds of row pay for the erasure?"""
    for category in pd.Series(test.category).value_counts().index:
        rows = test.category == category
        before = correct[UNERASED][rows].mean()
        for method in list(correct)[1:]:
            after = correct[method][rows].mean()
            scores = {"before": before, "after": after, "drop": before - after}
            yield {"category": category, "n": int(rows.sum()), "method": method, **scores}


@torch.enable_grad()
def _differentiable(head: Head, vectors: torch.Tensor) -> bool:
    try:
        return head(vectors.clone().requires_grad_()).requires_grad
    except RuntimeError:  # NumPy refuses a tensor that requires a gradient
        return False
