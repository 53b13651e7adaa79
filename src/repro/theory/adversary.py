"""Theorem 3.3 and its lemmas: a scalar encoder against an adversary."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from repro.errors import InputError
from repro.theory import Floats, max_margin
from repro.theory.datasets import Dataset
from repro.theory.leakage import Tilt, alpha_of, tilt
from repro.theory.nullspace import logistic_probe

# Both texts take "alpha close enough to 1". This one is a turn of 1.4e-7 radians: its effects stand
# far above rounding, yet it changes no margin point and no adversary's sign, short of a tie.
SMALL_TILT = 1 - 1e-14

# The mean logistic loss of the signed scores, and minus the smallest of them.
LOSSES: dict[str, Callable[[Floats], float]] = {
    "cross-entropy": lambda scores: np.logaddexp(0, -scores).mean(),
    "max-margin": lambda scores: -scores.min(),
}


class Adversary(NamedTuple):
    """The classifier ``beta * h`` for the concept, with its training loss and accuracy."""

    beta: float
    loss: float
    accuracy: float


def fixed_adversary(h: Floats, c: Floats, beta: float, loss: str = "cross-entropy") -> Adversary:
    """Score a given ``beta``. A score of zero predicts +1, as in the paper."""
    accuracy = float(np.mean((beta * h >= 0) == (c > 0)))
    return Adversary(beta, LOSSES[loss](beta * c * h), accuracy)


def trained_adversary(h: Floats, c: Floats, loss: str = "cross-entropy") -> Adversary:
    """The ``beta`` that minimises the loss. For the max-margin loss it is -1 or +1."""
    if loss == "max-margin":
        return min((fixed_adversary(h, c, beta, loss) for beta in (1, -1)), key=lambda a: a.loss)
    signed = c * h
    if not signed.min() < 0 < signed.max():
        raise InputError("the encoder separates the concept, so cross-entropy has no minimiser")
    # Where neither sign is better, beta must be zero, and not what rounding leaves of it.
    return fixed_adversary(h, c, logistic_probe(h[:, None], c, penalty=0).round(12).item())


class Encoders(NamedTuple):
    """The paper's scalar encoders: the clean head, tilted towards the concept's own direction."""

    tilt: Tilt
    y: Floats
    c: Floats

    def output(self, alpha: float) -> Floats:
        """Each point's encoding. ``alpha = 1`` is the clean encoder."""
        return self.y * self.tilt.scores(alpha)

    def margin_ratio(self, alpha: float) -> float:
        """The task margin, as a multiple of the clean encoder's."""
        return float(self.tilt.scores(alpha).min())

    def gain(self, alpha: float) -> Floats:
        """How far the tilt moves each encoding towards its concept label."""
        return self.c * (self.output(alpha) - self.output(1))

    @property
    def gain_bound(self) -> float:
        """Every gain is positive exactly when ``gain_bound < alpha < 1``."""
        return alpha_of((self.tilt.push / self.tilt.clean)[self.y == self.c].min())

    def for_adversary(self, beta: float) -> Tilt:
        """The signed scores ``beta * c * h`` of the adversary, as the encoder tilts."""
        factor = beta * self.c * self.y
        return Tilt(factor * self.tilt.clean, factor * self.tilt.push)

    def objective(self, alpha: float, beta: float) -> float:
        """The head's margin minus the adversary's: the paper's Equation 105."""
        return self.margin_ratio(alpha) - float(self.for_adversary(beta).scores(alpha).min())

    def strength_limit(self, sign: float) -> float:
        """Assumption D.1 holds for a ``beta`` of this sign exactly when it is shorter."""
        concept = self.for_adversary(1).push
        at_head, at_adversary = concept[self.tilt.lowest], concept[self.for_adversary(sign).lowest]
        return float(at_head.min() / at_adversary.max())


def encoders(data: Dataset) -> Encoders:
    """Build the encoders of Theorem 3.3, for data that meet Assumptions 3.2, 3.4 and B.1.

    If ``y == -c`` on the head's margin points, the concept labels swap names, as 3.4 allows.
    """
    family = tilt(data.for_head, max_margin(data.z_p, data.c))
    agreement = np.unique((data.y * data.c)[family.lowest])
    if len(agreement) > 1:
        raise InputError("Assumption 3.4 fails: y and c agree on only some of the margin points")
    return Encoders(Tilt(family.clean, agreement * family.push), data.y, agreement * data.c)


class Contest(NamedTuple):
    """A tilted encoder against the clean one, each with its own trained adversary.

    Attributes:
        margin_ratio: The tilted encoder's task margin over the clean one's.
        clean: The adversary trained on the clean encoder.
        tilted: The adversary trained on the tilted one.
    """

    margin_ratio: float
    clean: Adversary
    tilted: Adversary

    @property
    def same_accuracy(self) -> bool:
        """The conclusion of Theorem 3.3(1)."""
        return self.margin_ratio > 1 and self.tilted.accuracy == self.clean.accuracy

    @property
    def higher_loss(self) -> bool:
        """The conclusion of Theorem 3.3(2) in the early text."""
        return self.margin_ratio > 1 and self.tilted.loss > self.clean.loss


def contest(family: Encoders, loss: str = "cross-entropy", alpha: float = SMALL_TILT) -> Contest:
    """Train an adversary on each encoder."""
    clean, tilted = (trained_adversary(family.output(a), family.c, loss) for a in (1, alpha))
    return Contest(family.margin_ratio(alpha), clean, tilted)
