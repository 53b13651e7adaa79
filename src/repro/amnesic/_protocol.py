"""The protocol of Elazar et al. (2021) and Dobrzeniecka et al. (2025), on any vectors."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import torch

from repro.amnesic._controls import (
    UNERASED,
    Erasers,
    Interventions,
    Retraining,
    Rows,
    Settings,
    fitted,
    interventions,
    nominal_count,
    selectivity_rows,
)
from repro.amnesic._examples import Examples, count_classes
from repro.amnesic._readout import Head, Readout, as_head, head_readout, score
from repro.amnesic._result import AmnesicResult
from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.intervals import Resampler
from repro.metrics import mean_cosine, rank_change
from repro.models import progress
from repro.probes import LinearProbe
from repro.tensors import spread
from repro.validation import warnings_as_notes

_OWN = UNERASED, "erased"  # the kinds of intervention that are no control
METHODS = ("INLP", "MP", "LEACE")
_SELECTIVITY = (
    "method labels n untrained accuracy accuracy_low accuracy_high gain gain_low gain_high"
)


def probe_vectors(
    head: Any,
    train: Examples,
    test: Examples,
    *,
    erasers: Erasers = METHODS,
    draws: int = 5,
    placebos: int = 5,
    selectivity: str | Retraining | None = "laptop",
    random_state: int = 0,
) -> AmnesicResult:
    """Amnesic probing of any `head`: a torch module, or a function from vectors to logits.

    Copies of the erasers, and the probes, are fitted on `train`. Every table describes `test`.
    The work is done on the device of `train.vectors`. The keywords are those of `amnesic_probe`.
    """
    settings = Settings(erasers, draws, selectivity, random_state, placebos, train.task)
    train = train._checked("train")
    x = train.vectors[:2]
    test = test._checked("test", x)
    if test.vectors.shape[1] != x.shape[1]:
        raise InputError("The training and test vectors must have the same width.")
    head = as_head(head, x)
    with torch.no_grad():
        outputs = head(x).shape[1]
    if (largest := max(train.target.max(), test.target.max())) >= outputs:
        raise InputError(f"A target is {largest}, but the head has only {outputs} classes.")
    if settings.retraining and not _differentiable(head, x):
        raise InputError("The selectivity test needs a head in torch: pass selectivity=None.")
    return run_protocol(train, test, head_readout(head, test.vectors), head, settings)


def run_protocol(
    train: Examples, test: Examples, readout: Readout, head: Head | None, settings: Settings
) -> AmnesicResult:
    """The protocol on checked examples. Without a `head` there is no selectivity test."""
    width = test.vectors.shape[1]
    classes = count_classes(train.concept, "The property", width)
    if any(len(set(test.concept[half])) < 2 for half in _halves(test)):
        raise InputError(
            "The test set needs at least two sentences, and two classes of the property in each "
            "half of them."
        )
    notes: list[str] = []
    erasers = {}
    for name, eraser in progress(settings.erasers.items(), "fitting erasers"):
        with warnings_as_notes(notes, f"{name}: "):
            erasers[name] = fitted(eraser, train, train.concept)
    plan = interventions(erasers, classes, train, settings)
    erasures = {method: plan[method, kind][0] for method, kind in plan if kind in _OWN}
    resampler = Resampler(test.sentence, settings.seed)
    directions = pd.DataFrame(
        {
            "method": method,
            "width": width,
            "classes": classes,
            "nominal": nominal_count(eraser, classes),
            "rank": eraser.rank_,
            "rank_change": rank_change(test.vectors, eraser.map_(test.vectors)),
        }
        for method, eraser in erasers.items()
    )
    restored = None
    if head is not None and settings.retraining:
        restored = selectivity_rows(head, train, test, erasures, settings.retraining, settings.seed)

    for method, eraser in erasers.items():
        if settings.placebos and train.word is not None and (method, "placebo") not in plan:
            notes.append(f"No placebo was fitted for {method}.")
        if eraser.rank_ >= width - 1:  # a LayerNorm leaves one direction empty
            notes.append(f"{method} deleted the whole space, so no control can do more harm.")
        if eraser.needs_task:
            notes.append(
                f"{method} spares the task, so a probe may still read the property by way of it."
            )
    return AmnesicResult(
        pd.DataFrame(_probing(train, test, erasures, resampler)),
        directions,
        *_effects(test, plan, readout, resampler, settings.decoder),
        pd.DataFrame(restored, columns=_SELECTIVITY.split()),
        tuple(notes),
    )


def _probing(
    train: Examples, test: Examples, erasures: dict[str, LowRankMap], resampler: Resampler
) -> Rows:
    """Can a fresh probe still read the property?"""
    majority = np.mean(test.concept == pd.Series(train.concept).value_counts().idxmax())
    # One scale for all probes: rescaling what an eraser leaves could magnify rounding error.
    probe = LinearProbe(scale=spread(train.vectors))
    for method, erase in progress(erasures.items(), "probing"):
        x = erase(test.vectors)
        as_paper = probe.fit(erase(train.vectors), train.concept).predict(x) == test.concept
        yield {
            "method": method,
            **resampler.mean(read_unseen(probe, x, test), "accuracy"),
            **resampler.mean(as_paper, "paper_accuracy"),
            "majority": majority,
        }


def read_unseen(probe: LinearProbe, vectors: torch.Tensor, rows: Examples) -> np.ndarray:
    """Where the probe is right, when each half of the rows is read after training on the other."""
    guesses = rows.concept.copy()
    for half in _halves(rows):
        guesses[half] = probe.fit(vectors[~half], rows.concept[~half]).predict(vectors[half])
    return np.asarray(guesses == rows.concept)


def _halves(rows: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Two random halves of the sentences."""
    codes, names = pd.factorize(rows.sentence)
    first = np.random.default_rng(0).permutation(len(names))[codes] % 2 == 0
    return first, ~first


def _effects(
    test: Examples, plan: Interventions, readout: Readout, resampler: Resampler, by_loss: bool
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """What does the model lose, is that more than under a control, and which rows pay?"""
    vectors = test.vectors
    distinct = list(dict.fromkeys(chain(*plan.values())))
    found = score(readout, distinct, torch.tensor(test.target, device=vectors.device))

    def summary(draws: np.ndarray, name: str) -> dict[str, float]:
        sd = draws.mean(1, dtype=float).std(ddof=1) if len(draws) > 1 else 0.0
        return resampler.mean(draws, name) | {f"{name}_sd": sd}

    behaviour, controls, right = [], [], {}
    for (method, kind), maps in plan.items():
        correct, kl, loss = scores = np.stack([found[erase] for erase in maps], 1)
        behaviour.append(
            {
                "method": method,
                "intervention": kind,
                "rank": max(erase.rank for erase in maps),
                **summary(correct, "accuracy"),
                **summary(kl, "kl"),
                "cosine": np.mean([mean_cosine(vectors, erase(vectors)) for erase in maps]),
                **summary(loss, "loss"),
            }
        )
        if kind in _OWN:  # an eraser comes before its controls
            erased, right[method] = scores, correct[0]
            continue
        gap = resampler.mean(correct - erased[0], "excess")
        rise = resampler.mean(erased[2] - loss, "excess_loss")
        _, low, high = (rise if by_loss else gap).values()
        controls.append(
            {
                "method": method,
                "control": kind,
                **gap,
                "verdict": "passes" if low > 0 else "fails" if high <= 0 else "inconclusive",
                **resampler.mean(erased[1] - kl, "excess_kl"),
                **rise,
            }
        )
    categories = _categories(test.category, right)
    return pd.DataFrame(behaviour), pd.DataFrame(controls), pd.DataFrame(categories)


def _categories(categories: np.ndarray, right: dict[str, np.ndarray]) -> Rows:
    for category, n in pd.Series(categories).value_counts().items():
        accuracy = pd.DataFrame(right, dtype=float)[categories == category].mean()
        before = accuracy.pop(UNERASED)
        for method, after in accuracy.items():
            change = {"before": before, "after": after, "drop": before - after}
            yield {"category": category, "n": n, "method": method, **change}


@torch.enable_grad()
def _differentiable(head: Head, vectors: torch.Tensor) -> bool:
    try:
        return head(vectors.clone().requires_grad_()).requires_grad
    except RuntimeError:  # NumPy refuses a tensor that requires a gradient
        return False
