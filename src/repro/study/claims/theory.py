"""The ledger's rows for Part I. A page and the ledger run the same checks.

Those on adversaries and on erasers are here, and `rows/theory.yaml` names them. Those on probes are
in `theory_probes`.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.linalg import null_space
from sklearn.linear_model import LinearRegression, LogisticRegression

from repro.erasure import Leace, MeanProjection, RandomProjection
from repro.metrics import mean_cosine
from repro.study.claims import theory_probes
from repro.study.claims.claim import Claim, Verdict, read_rows
from repro.study.claims.outcome import Outcome, Statement
from repro.theory import Floats, Indices, erasers
from repro.theory.adversary import (
    LOSSES,
    SMALL_TILT,
    Encoders,
    contest,
    encoders,
    fixed_adversary,
)
from repro.theory.datasets import FAR_POINT, REVERSAL, UNDECIDED, Dataset, Draws
from repro.theory.leakage import Tilt
from repro.theory.nullspace import projection
from repro.validation import require_choice

_ZERO = 1e-9

# The defaults of each page's parameters: its dimension, and its number of instances.
PAGES = {
    "definitions": (3, 100),
    "leaky-probes": (3, 200),
    "clean-probes": (2, 200),
    "mixing": (3, 200),
    "norm-decay": (3, 50),
    "orthogonal-probes": (5, 50),
    "adversary-accuracy": (3, 200),
    "adversary-objective": (3, 200),
    "adversary-lemmas": (3, 200),
    "adversary-loss": (3, 200),
    "mean-projection": (16, 30),
    "leace": (16, 50),
    "random-projections": (256, 1000),
}


def check(page: str, seed: int, dimension: int, instances: int) -> list[Claim]:
    """The rows of one page, such as "mixing", judged on random instances."""
    require_choice(page, "page", PAGES)
    draws = Draws(seed, dimension, instances)
    return [item.judge(draws) for item in STATEMENTS if item.row.page == f"theory/{page}"]


def claims(seed: int = 0) -> list[Claim]:
    """Every page's rows, at its defaults. The seed should change the numbers, and no verdict."""
    return [row for page, sizes in PAGES.items() for row in check(page, seed, *sizes)]


def confirmed(rows: list[Claim]) -> bool:
    """Whether every check came out as the book argues, the counterexamples included."""
    return all(row.verdict in (Verdict.HOLDS, Verdict.CONDITIONAL, Verdict.FAILS) for row in rows)


@lru_cache(maxsize=1)
def _families(draws: Draws) -> list[Encoders]:
    return [encoders(data) for data in draws.aligned]


@lru_cache(maxsize=1)
def _with_ties(draws: Draws) -> list[Encoders]:
    return _families(draws) + [encoders(data) for data in draws.datasets(aligned=True, ties=3)]


def _wider_margins(family: Encoders) -> Floats:
    """A grid over all the tilts that widen the task margin."""
    return np.linspace(family.tilt.bound, 1, 22)[1:-1]


def _meets_hypotheses(data: Dataset) -> bool:
    met = data.assumptions()
    return all(met[name] for name in ("3.2", "3.4", "C.1", "C.2"))


def _same_accuracy(draws: Draws) -> Outcome:
    """Kumar Theorem 3.3.

    Part 1: an encoder can use the concept and leave the adversary's accuracy unchanged.
    """
    tied = encoders(UNDECIDED)
    return Outcome(
        "True, with a wider task margin, in {} trials whose adversary keeps its sign. Half use "
        "each loss.",
        [contest(family, loss).same_accuracy for family in _families(draws) for loss in LOSSES],
        "an adversary trained afresh on each encoder, which on the clean one prefers neither sign",
        any(contest(tied, alpha=alpha).same_accuracy for alpha in _wider_margins(tied)),
        Verdict.CONDITIONAL,
        premise=_meets_hypotheses(UNDECIDED),
    )


def _pays(family: Encoders, alpha: float, beta: float) -> bool:
    better = family.objective(alpha, beta) > family.objective(1, beta)
    return better and family.margin_ratio(alpha) > 1


def _combined_objective(draws: Draws) -> Outcome:
    """Kumar revised Theorem 3.3.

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
        premise=_meets_hypotheses(REVERSAL),
    )


def _steady_margins(draws: Draws) -> Outcome:
    """Kumar revised Lemma D.1.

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


def _moves_towards(family: Encoders, label: int, alpha: float) -> bool:
    return bool(family.gain(alpha)[family.c == label].min() > 0)


def _gains(draws: Draws, label: int) -> list[bool]:
    """Whether the points with this label gain, just above a bound that is exact."""
    return [
        _moves_towards(family, label, family.gain_bound + 0.01 * (1 - family.gain_bound))
        and (family.gain_bound == 0 or family.gain(0.99 * family.gain_bound).min() < 0)
        for family in _families(draws)
    ]


def _negative_points(draws: Draws) -> Outcome:
    """Kumar Lemma E.1.

    Any tilt that widens the margin lowers the encoding of every point with c = −1.
    """
    far = encoders(FAR_POINT)
    return Outcome(
        f"A counterexample breaks it for α up to {far.gain_bound:.2f}. True above Lemma E.2's "
        "bound in {} datasets.",
        _gains(draws, -1),
        "the points (1, 1) and (4, 1) at α = 0.8",
        _moves_towards(far, -1, 0.8),
        Verdict.FAILS,
        premise=_meets_hypotheses(FAR_POINT) and far.margin_ratio(0.8) > 1,
    )


def _positive_points(draws: Draws) -> Outcome:
    """Kumar Lemma E.2. A small enough tilt raises the encoding of every point with c = +1."""
    passes, far = _gains(draws, 1), _moves_towards(encoders(FAR_POINT), 1, 0.8)
    return Outcome("True in {} datasets.", passes, "a tilt beyond the lemma's bound", far)


def _fixed_adversary(draws: Draws) -> Outcome:
    """Kumar Lemma E.3. The tilt raises the adversary's loss."""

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

    It is positive for a loss that meets Definition E.1.
    """
    distances = rng.uniform(-4, 4, (200, 1)) + rng.standard_normal((200, 5))
    nearer = distances - rng.uniform(0.01, 0.5, distances.shape)
    return min(loss(new) - loss(old) for old, new in zip(distances, nearer, strict=True))


def _the_two_losses(draws: Draws) -> Outcome:
    """Kumar Lemma E.4.

    At a fixed norm, cross-entropy and the max-margin loss are boundary-distance losses.
    """
    return Outcome(
        "{} losses rise in every random trial.",
        [smallest_rise(loss, draws.rng()) > 0 for loss in LOSSES.values()],
        "the squared loss",
        smallest_rise(lambda s: float(np.mean((1 - s) ** 2)), draws.rng()) > 0,
    )


def _higher_loss(draws: Draws) -> Outcome:
    """Kumar Theorem 3.3.

    Part 2: an encoder that uses the concept can widen the margin and raise the adversary's loss.
    """
    reversal, passes, counts = encoders(REVERSAL), [], []
    for kappa in (0.5, 0.8):
        families = [encoders(data) for data in draws.datasets(kappa=kappa, aligned=True)]
        for loss in LOSSES:
            found = [contest(family, loss) for family in families]
            passes += [(r.tilted.loss - r.clean.loss) * r.clean.beta < 0 for r in found]
            counts.append(sum(result.higher_loss for result in found))
    return Outcome(
        "A counterexample has no such scalar encoder. The sign of the trained adversary's weight "
        f"predicts what the paper's tilt does in {{}} trials. Of {draws.instances} datasets, the "
        f"tilt raises cross-entropy in {counts[0]} at κ = 0.5 and {counts[2]} at κ = 0.8, and the "
        f"max-margin loss in {counts[1]} and {counts[3]}.",
        passes,
        "the points (1, 1), (3, 1) and (2, −1)",
        any(contest(reversal, k, a).higher_loss for k in LOSSES for a in _wider_margins(reversal)),
        Verdict.FAILS,
        premise=_meets_hypotheses(REVERSAL),
    )


@lru_cache(maxsize=1)
def _classes(draws: Draws) -> list[tuple[Floats, Indices, Floats]]:
    """Points, their classes, and their images under MP."""
    rng = draws.rng()
    counts = rng.integers(2, max(2, min(draws.dimension // 2, 8)) + 1, draws.instances)
    samples = [erasers.random_classes(rng, draws.dimension, k) for k in counts]
    return [(Z, c, MeanProjection().fit(Z, concept=c).transform(Z)) for Z, c in samples]


def span(directions: Floats) -> Floats:
    """The span of these rows, as its orthogonal projector: one matrix for each subspace."""
    return np.linalg.pinv(directions, rcond=_ZERO) @ directions


def kernel(Z: Floats, erased: Floats) -> Floats:
    """The projector onto an affine map's kernel, from what it did to points that span the space."""
    return np.eye(Z.shape[1]) - span(LinearRegression().fit(Z, erased).coef_)


def least_squares_erasure(Z: Floats, c: Indices) -> Floats:
    """The nearest guarded affine image of ``Z``: regress it on its own guarded coordinates."""
    guarded = Z @ null_space(erasers.class_offsets(Z, c), rcond=_ZERO)
    return np.asarray(LinearRegression().fit(guarded, Z).predict(guarded))


def _at_random(draws: Draws) -> tuple[Floats, Indices, Floats]:
    """The first of those datasets, under a random projection of MP's rank."""
    Z, c, _ = _classes(draws)[0]
    return Z, c, RandomProjection(int(c.max()), random_state=draws.seed).fit(Z).transform(Z)


def _directions(draws: Draws) -> Outcome:
    """Dobrzeniecka Section 2.2. MP removes one direction for each of the k classes."""

    def removes_them(Z: Floats, c: Indices, erased: Floats) -> bool:
        found, spanned = kernel(Z, erased), span(erasers.mean_directions(Z, c))
        return np.allclose(found, spanned, rtol=0) and round(found.trace()) == c.max()

    Z, c = erasers.random_classes(draws.rng(), 3, 3)
    in_turn = np.linalg.multi_dot([Z, *map(projection, erasers.mean_directions(Z, c))])
    return Outcome(
        "It removes exactly their span, which has k − 1 dimensions, in {} datasets.",
        [removes_them(*sample) for sample in _classes(draws)],
        "the same directions, removed one after another",
        removes_them(Z, c, in_turn),
    )


def _guards(draws: Draws) -> Outcome:
    """Dobrzeniecka Section 2.2. MP removes the linear information about a concept."""

    def weight(Z: Floats, c: Indices) -> float:
        return float(np.abs(LogisticRegression(solver="newton-cholesky").fit(Z, c).coef_).max())

    def guarded(_: Floats, c: Indices, erased: Floats) -> bool:
        return erasers.mean_gap(erased, c) < 1e-9 and weight(erased, c) < 1e-4

    before = min(weight(Z, c) for Z, c, _ in _classes(draws))
    return Outcome(
        "The class means coincide, and a logistic probe has no weight above 0.0001, in {} "
        f"datasets. Before MP its largest weight is at least {before:.2f}.",
        [guarded(*sample) for sample in _classes(draws)],
        "a random projection of the same rank",
        guarded(*_at_random(draws)),
    )


def _least_squares(draws: Draws) -> Outcome:
    """Dobrzeniecka Section 2.2. LEACE guards with the least squared change."""
    passes, mp_passes, ratios = [], [], []
    for Z, c, by_mp in _classes(draws):
        best, erased = least_squares_erasure(Z, c), Leace().fit(Z, concept=c).transform(Z)
        passes.append(np.allclose(erased, best, atol=1e-7))
        mp_passes.append(np.allclose(by_mp, best, atol=1e-7))
        ratios.append(erasers.edit_size(Z, by_mp) / erasers.edit_size(Z, erased))
    ours = (
        "It equals a least-squares solver in {} datasets. MP's mean squared change is "
        f"{min(ratios):.2f} to {max(ratios):.2f} times as large."
    )
    return Outcome(ours, passes, "MP in place of LEACE", any(mp_passes))


def _shared_kernel(draws: Draws) -> Outcome:
    """Dobrzeniecka Section 4. MP and LEACE remove the same information."""

    def agrees(Z: Floats, c: Indices, erased: Floats) -> bool:
        by_leace = kernel(Z, Leace().fit(Z, concept=c).transform(Z))
        return np.allclose(kernel(Z, erased), by_leace, rtol=0)

    return Outcome(
        "They have the same kernel in {} datasets.",
        [agrees(*sample) for sample in _classes(draws)],
        "a random projection of the same rank",
        agrees(*_at_random(draws)),
    )


# Ranks and cosines of the random controls for MP, and for INLP on c-pos, in the paper's Table 12.
_REPORTED, _WIDTH = {12: 0.99, 41: 0.97, 45: 0.96, 240: 0.83}, 768


def _random_cosine(draws: Draws) -> Outcome:
    """Dobrzeniecka Table 12.

    Removing r of d directions at random leaves a cosine of about √(1 − r/d).
    """
    # On vectors that favour no axis, any projection would pass, whether random or not.
    Z = draws.rng().standard_normal((draws.instances, _WIDTH)) * np.geomspace(2, 1, _WIDTH)

    def tolerance(r: int) -> float:
        """Five standard errors, from sampling the vectors and from sampling the subspace."""
        variance = 1 - r / _WIDTH - erasers.expected_cosine(r, _WIDTH) ** 2
        return float(5 * np.sqrt(variance * (1 / len(Z) + 1 / _WIDTH)))

    def follows(r: int, cosine: float) -> bool:
        return bool(abs(cosine - np.sqrt(1 - r / _WIDTH)) < tolerance(r))

    maps = {r: RandomProjection(r, random_state=draws.seed).fit(Z) for r in _REPORTED}
    cosines = {r: mean_cosine(Z, eraser.transform(Z)) for r, eraser in maps.items()}
    return Outcome(
        ", ".join(f"{cosine:.3f}" for cosine in cosines.values()) + f" in {_WIDTH} dimensions: "
        f"{{}} are within five standard errors of the rule, or at most {tolerance(240):.3f}.",
        [follows(r, cosine) for r, cosine in cosines.items()],
        "the 240 widest axes, removed in place of random directions",
        follows(240, mean_cosine(Z, Z * (np.arange(_WIDTH) >= 240))),
    )


STATEMENTS = theory_probes.STATEMENTS + read_rows("theory.yaml", globals(), Statement)
