"""The whole audit, beside a permutation test that finds its p-value alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import stats

from benchmarks._pairs import Pair, Setup
from repro import audit
from repro.auditing import p_value

_RESAMPLES = 999


def pairs(setup: Setup) -> Iterator[Pair]:
    rng, n = np.random.default_rng(0), setup.size(100_000, 2000)
    task = np.arange(n) % 2
    concept = np.where(rng.random(n) < 0.8, task, 1 - task)
    # A faint effect keeps the p-value away from 0, where any two tests would agree.
    scores = 3 * task + 5 / n**0.5 * concept + rng.normal(size=n)

    def compare(ours: float, peer: float) -> tuple[bool, str]:
        error = np.sqrt(2 * peer * (1 - peer) / _RESAMPLES)
        return abs(ours - peer) <= 4 * error, f"p = {ours:.3f} against {peer:.3f}"

    yield Pair(
        f"The audit, {n:,} rows",
        "scipy.stats.permutation_test",
        5,
        lambda: audit(scores, task, concept, resamples=_RESAMPLES).p_value,
        lambda: _by_permutation(scores, task, concept),
        compare,
        repeats=3,
    )


def _by_permutation(scores: Any, task: Any, concept: Any) -> float:
    """The audit's z-scores for location and spread, with the concept shuffled in each class."""
    concepts, weights, seen = [], [], []
    for y in (0, 1):
        height = (stats.rankdata(scores[task == y]) - 0.5) / np.sum(task == y)
        distance = np.maximum(abs(2 * height - 1), 0.5 / len(height))
        normal = stats.zscore(stats.norm.ppf(np.c_[height, distance]))
        concepts.append(concept[task == y].astype(float))
        weights.append(normal / (concepts[-1].std() * len(height) ** 0.5))

    def statistic(*shuffled: Any, axis: int) -> Any:
        z = np.concatenate([c @ w for c, w in zip(shuffled, weights, strict=True)], axis=-1)
        seen.append(np.atleast_2d(z))  # the p-value combines their sum of squares and their maximum
        return np.square(z).sum(-1)

    stats.permutation_test(
        concepts, statistic, permutation_type="pairings", n_resamples=_RESAMPLES, batch=50
    )
    return p_value([np.vstack(seen)])
