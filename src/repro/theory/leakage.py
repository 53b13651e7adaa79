"""Lemmas 3.1 and B.1 to B.5: when a max-margin classifier uses the spurious block."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from repro.errors import InputError
from repro.theory import (
    Floats,
    Indices,
    margin_points,
    max_margin,
    rows_on_margin,
    separate,
    sign_points,
    unit,
)
from repro.theory.datasets import Problem

# Weights that are zero in theory come out near 1e-15 of the whole.
_ZERO_SHARE = 1e-10


class Leak(NamedTuple):
    """How the max-margin classifier divides its weights between the blocks.

    Attributes:
        causal: Its weights on the causal block.
        spurious: Its weights on the spurious block.
        share: The length of the spurious weights, as a fraction of the length of all.
        tempted: Whether Assumption 3.3 (for a probe) or B.2 (for a head) holds.
    """

    causal: Floats
    spurious: Floats
    share: float
    tempted: bool

    @property
    def leaks(self) -> bool:
        return self.share > _ZERO_SHARE


def measure_leak(problem: Problem) -> Leak:
    """Solve for the classifier, and test the assumption that is meant to make it leak."""
    causal, spurious, labels = problem
    full = max_margin(np.hstack([causal, spurious]), labels)
    kept, leaked = np.split(full, [causal.shape[1]])
    share = float(np.linalg.norm(leaked) / np.linalg.norm(full))
    return Leak(kept, leaked, share, _helpful_weights(problem) is not None)


def _helpful_weights(problem: Problem) -> Floats | None:
    """The spurious weights that best separate the clean classifier's margin points, if any do."""
    causal, spurious, labels = problem
    rows = margin_points(causal, labels)
    return separate(sign_points(spurious[rows], labels[rows])).weights


class Tilt(NamedTuple):
    """The clean classifier turned towards a spurious direction, at a fixed norm.

    Attributes:
        clean: Each point's signed score at ``alpha = 1``, the clean classifier.
        push: Each point's signed score at ``alpha = 0``, the spurious direction.
    """

    clean: Floats
    push: Floats

    def scores(self, alpha: float) -> Floats:
        """Signed scores of the tilted classifier. It beats the clean one if all exceed 1."""
        return alpha * self.clean + float(np.sqrt(1 - alpha**2)) * self.push

    @property
    def bound(self) -> float:
        """The tilt widens the margin exactly when ``bound < alpha < 1``."""
        m, t = self.clean.copy(), self.push
        m[self.lowest] = 1
        return alpha_of(((t + np.sqrt(t**2 + (m**2 - 1))) / (m + 1)).min())

    @property
    def lowest(self) -> Indices:
        """The margin points before the tilt: those with the lowest score, which may be negative."""
        return rows_on_margin(self.clean)

    @property
    def steady_bound(self) -> float:
        """No other point joins the margin exactly when ``alpha`` exceeds it (Lemma D.1)."""
        gaps = np.delete(self.clean - self.clean.min(), self.lowest)
        closing = np.delete(self.push[self.lowest].min() - self.push, self.lowest)
        cotangent = (closing / gaps).max(initial=0.0)
        return float(cotangent / np.hypot(1, cotangent))


def tilt(problem: Problem, direction: Floats | None = None) -> Tilt:
    """Tilt towards a ``direction``; by default, the one that best helps the margin points."""
    direction = _helpful_weights(problem) if direction is None else direction
    if direction is None:
        raise InputError("no spurious direction separates the margin points")
    causal, spurious, labels = problem
    clean = max_margin(causal, labels)
    push = np.linalg.norm(clean) * (spurious @ unit(direction))
    return Tilt(labels * (causal @ clean), labels * push)


def alpha_of(tau: float) -> float:
    """The cosine of the angle whose half has tangent ``tau``, up to a right angle."""
    return max(0.0, float((1 - tau**2) / (1 + tau**2)))


def blocking_pairs(problem: Problem, *, same_class: bool) -> list[tuple[int, int]]:
    """Pairs of margin points that no spurious direction separates (Lemmas B.4 and B.5)."""
    causal, spurious, labels = problem
    return [
        (i, j)
        for i, j in combinations(margin_points(causal, labels).tolist(), 2)
        if (labels[i] == labels[j]) == same_class
        and not separate(sign_points(spurious, labels)[[i, j]]).separable
    ]
