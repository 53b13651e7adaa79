"""The ledger's rows for Part I. A page and the ledger run the same checks.

`rows/theory.yaml` names them. Those on adversaries are here, and the rest in `theory_probes` and
`theory_erasers`. Numbers are those of Kumar's revised text, unless they are marked "early".
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from repro.study.claims import theory_erasers, theory_probes
from repro.study.claims.claim import Claim, Verdict, read_rows
from repro.study.claims.outcome import RULES, Draws, Outcome
from repro.theory import Floats
from repro.theory.adversary import (
    LOSSES,
    SMALL_TILT,
    Encoders,
    contest,
    encoders,
    fixed_adversary,
)
from repro.theory.datasets import FAR_POINT, REVERSAL, UNDECIDED
from repro.theory.leakage import Tilt
from repro.validation import require_choice

# The defaults of each page's parameters: its dimension, and its number of instances.
PAGES = {
    "leaky-probes": (3, 100),
    "mixing": (3, 100),
    "norm-decay": (3, 50),
    "adversary-objective": (3, 100),
    "adversary-loss": (3, 100),
    "mean-projection": (16, 30),
}


def check(page: str, seed: int, dimension: int, instances: int) -> list[Claim]:
    """The rows of one page, such as "mixing", judged on random instances."""
    require_choice(page, "page", PAGES)
    draws = Draws(seed, dimension, instances)
    return [test(draws).fill(row) for row, test in STATEMENTS if row.page == f"theory/{page}"]


def claims() -> list[Claim]:
    """Every page's rows, at its defaults."""
    return [row for page, sizes in PAGES.items() for row in check(page, 0, *sizes)]


def confirmed(rows: list[Claim]) -> bool:
    """Whether every check came out as the book argues, the counterexamples included."""
    return all(row.verdict in RULES for row in rows)


@lru_cache(maxsize=1)
def _families(draws: Draws) -> list[Encoders]:
    return [encoders(data) for data in draws.aligned]


@lru_cache(maxsize=1)
def _with_ties(draws: Draws) -> list[Encoders]:
    return _families(draws) + [encoders(data) for data in draws.datasets(aligned=True, ties=3)]


def _wider_margins(family: Encoders) -> Floats:
    """A grid over all the tilts that widen the task margin."""
    return np.linspace(family.tilt.bound, 1, 22)[1:-1]


def _same_accuracy(draws: Draws) -> Outcome:
    """Kumar Theorem 3.3.

    Part 1: an encoder can use the concept and leave the adversary's accuracy unchanged.
    """
    tied = encoders(UNDECIDED)
    return Outcome(
        "True, with a wider task margin, in {} trials whose adversary keeps its sign. Half use "
        "each loss.",
        [contest(family, loss).same_accuracy for family in _families(draws) for loss in LOSSES],
        "an adversary whose two signs tie exactly on the clean encoder, when trained afresh",
        any(contest(tied, alpha=alpha).same_accuracy for alpha in _wider_margins(tied)),
        Verdict.CONDITIONAL,
    )


def _pays(family: Encoders, alpha: float, beta: float) -> bool:
    better = family.objective(alpha, beta) > family.objective(1, beta)
    return better and family.margin_ratio(alpha) > 1


def _combined_objective(draws: Draws) -> Outcome:
    """Kumar Theorem 3.3.

    Part 2: under Assumption D.1, the combined objective prefers an encoder that uses the concept.
    """
    passes, missed = [], encoders(REVERSAL)
    for family in _with_ties(draws):
        for share in (-0.9, 0.1, 0.9):
            beta = share * family.strength_limit(np.sign(share))
            passes.append(_pays(family, SMALL_TILT, beta))
    return Outcome(
        "The task margin and the objective both improve in {} trials: three weights of the "
        "adversary for each dataset, with and without ties.",
        passes,
        "the points (1, 1), (3, 1) and (2, −1) at β = 1, which miss only Assumption D.1",
        any(_pays(missed, alpha, 1) for alpha in _wider_margins(missed)),
    )


def _steady_margins(draws: Draws) -> Outcome:
    """Kumar Lemma D.1.

    After a small tilt, the margin points of the head and of the adversary are among the old ones.
    """

    def steady(side: Tilt, reach: float) -> bool:
        alpha = np.cos(reach * np.arccos(side.steady_bound))
        return side.scores(alpha).argmin() in side.lowest

    sides = [
        side
        for family in _with_ties(draws)
        for side in (family.tilt, family.for_adversary(1), family.for_adversary(-1))
    ]
    return Outcome(
        "True of {} classifiers: the head, and an adversary of each sign, with and without ties.",
        [steady(side, 0.1) and steady(side, 0.99) for side in sides],
        "a tilt just past our bound",
        any(steady(side, 1.01) for side in sides if side.steady_bound > 0.02),
    )


def _gains(draws: Draws, label: int, adverse: str, means: str) -> Outcome:
    """Kumar early Lemmas E.1 and E.2. A tilt moves each point with this label towards it.

    The check is the same for both. E.2 has the bound that it needs, and E.1 lacks it.
    """

    def gains(family: Encoders, alpha: float) -> bool:
        return bool(family.gain(alpha)[family.c == label].min() > 0)

    return Outcome(
        "True within the bound of Lemma E.2 in {} datasets.",
        [gains(family, 0.99 * family.gain_bound + 0.01) for family in _families(draws)],
        adverse,
        gains(encoders(FAR_POINT), 0.8),
        Verdict(means),
    )


def _fixed_adversary(draws: Draws) -> Outcome:
    """Kumar early Lemma E.3. The tilt raises the adversary's loss."""

    def rises(family: Encoders, beta: float) -> list[bool]:
        outputs = family.output(1), family.output((1 + family.gain_bound) / 2)
        pairs = [[fixed_adversary(h, family.c, beta, loss) for h in outputs] for loss in LOSSES]
        return [after.loss > before.loss for before, after in pairs]

    forwards = sum(any(rises(family, 1)) for family in _families(draws))
    return Outcome(
        f"True in {{}} datasets at β = −1, and in {forwards} at β = +1.",
        [all(rises(family, -1)) for family in _families(draws)],
        "any adversary with β > 0",
        forwards,
        Verdict.FAILS,
    )


def smallest_rise(loss: Callable[[Floats], float], rng: np.random.Generator) -> float:
    """The least that a loss rises, over random trials in which every signed distance falls.

    It is positive for a loss that meets early Definition E.1.
    """
    distances = rng.uniform(-4, 4, (200, 1)) + rng.standard_normal((200, 5))
    nearer = distances - rng.uniform(0.01, 0.5, distances.shape)
    return min(loss(new) - loss(old) for old, new in zip(distances, nearer, strict=True))


def _the_two_losses(draws: Draws) -> Outcome:
    """Kumar early Lemma E.4.

    At a fixed norm, cross-entropy and the max-margin loss are boundary-distance losses.
    """
    return Outcome(
        "{} losses rise in every random trial.",
        [smallest_rise(loss, draws.rng()) > 0 for loss in LOSSES.values()],
        "the squared loss",
        smallest_rise(lambda s: float(np.mean((1 - s) ** 2)), draws.rng()) > 0,
    )


def _higher_loss(draws: Draws) -> Outcome:
    """Kumar early Theorem 3.3.

    Part 2: an encoder that uses the concept can widen the margin and raise the adversary's loss.
    """
    reversal = encoders(REVERSAL)
    families = _families(draws) + [encoders(d) for d in draws.datasets(kappa=0.5, aligned=True)]
    found = [contest(family, loss) for family in families for loss in LOSSES]
    return Outcome(
        "The sign of the trained adversary's weight predicts what the paper's tilt does in {} "
        f"trials, at κ = 0.5 and 0.8. The loss rises in {sum(r.higher_loss for r in found)}.",
        [(r.tilted.loss - r.clean.loss) * r.clean.beta < 0 for r in found],
        "the points (1, 1), (3, 1) and (2, −1)",
        any(contest(reversal, k, a).higher_loss for k in LOSSES for a in _wider_margins(reversal)),
        Verdict.FAILS,
    )


STATEMENTS = read_rows(
    "theory.yaml",
    vars(theory_probes) | vars(theory_erasers) | globals(),
    lambda row, test, **options: (row, partial(test, **options)),
)
