"""Theorem 3.2 and Lemmas C.1 to C.3: what projecting out a probe does to a representation."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import root
from scipy.special import expit

from repro.theory import Floats, Indices, Separation, max_margin, separate, sign_points, unit
from repro.theory.datasets import Dataset

# Quantities that are zero in theory come out near 1e-15 of the data's scale.
_ZERO = 1e-10
# With less signal than this, rounding would choose the probe's direction.
_NO_SIGNAL = 1e-8
_STEPS, _BATCH, _RATE = 100, 16, 0.05


def projection(weights: Floats) -> Floats:
    """The orthogonal projection onto the null space of a probe."""
    u = unit(weights)
    return np.eye(len(u)) - np.outer(u, u)


def mixes(data: Dataset) -> bool:
    """Whether projecting out the max-margin probe changes both blocks of every point."""
    changes = data.Z @ projection(max_margin(data.Z, data.c)) - data.Z
    blocks = np.hsplit(changes, [data.z_m.shape[1]])
    return all(np.linalg.norm(block, axis=1).min() > _ZERO for block in blocks)


def separation_after(Z: Floats, c: Floats, weights: Floats) -> Separation:
    """Look for a hard-margin probe once the direction of ``weights`` is projected out."""
    rest = sign_points(Z, c) @ projection(weights)
    # The solver ignores scale, so it would separate what rounding leaves of a vanished point.
    rest[np.abs(rest) <= 1e-13 * np.abs(Z).max()] = 0
    return separate(rest)


def logistic_probe(Z: Floats, c: Floats, penalty: float = 0.01) -> Floats:
    """Minimise mean cross-entropy plus ``penalty / 2 * |w|^2``, without a bias."""

    def gradient(w: Floats) -> Floats:
        return np.asarray(penalty * w - (c * expit(-c * (Z @ w))) @ Z / len(Z))

    # Comparing losses resolves only half the digits; a root of the gradient resolves them all.
    return np.asarray(root(gradient, np.zeros(Z.shape[1]), tol=1e-13).x)


def sgd_path(signed: Floats, w: Floats, rng: np.random.Generator, *, convex: bool = True) -> Floats:
    """The weights of a probe that starts at ``w``, before SGD and after each of its minibatches.

    The loss is cross-entropy, or else the sigmoid of minus the signed score, which is not convex.
    """
    path = [w]
    for batch in rng.choice(signed, (_STEPS, _BATCH)):
        scores = batch @ path[-1]
        slopes = expit(-scores) if convex else expit(-scores) * expit(scores)
        path.append(path[-1] + _RATE * slopes @ batch / _BATCH)
    return np.array(path)


class Step(NamedTuple):
    """One projection of INLP.

    Attributes:
        before: The points going in.
        after: The points coming out.
        direction: The unit vector removed.
    """

    before: Floats
    after: Floats
    direction: Floats

    @property
    def unshrunk(self) -> Indices:
        """The non-zero points that the step leaves where they were, against Lemma C.2."""
        moved = np.linalg.norm(self.after - self.before, axis=1) > _ZERO
        return np.flatnonzero(~moved & (np.linalg.norm(self.before, axis=1) > _NO_SIGNAL))


def run_inlp(Z: Floats, c: Floats) -> list[Step]:
    """INLP with a max-margin probe and then logistic ones, until the probe is zero."""
    steps, kept = [], np.eye(Z.shape[1])
    probe, floor = unit(max_margin(Z, c)), _NO_SIGNAL * np.abs(Z).max()
    for _ in range(Z.shape[1]):
        # In theory the probe avoids the earlier directions. This stops rounding from compounding.
        u = unit(kept @ probe)
        steps.append(Step(Z, Z @ projection(u), u))
        Z, kept = steps[-1].after, kept @ projection(u)
        if signal(Z, c) < floor:
            break
        probe = unit(logistic_probe(Z, c))
    return steps


def signal(Z: Floats, c: Floats) -> float:
    """The length of the mean signed point. The logistic probe is zero exactly when this is."""
    return float(np.linalg.norm(c @ Z) / len(Z))
