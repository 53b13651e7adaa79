"""Theorem 3.3 in both texts, their lemmas, and Figure 2."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from repro.study.claims.theory import smallest_rise
from repro.theory.adversary import (
    LOSSES,
    SMALL_TILT,
    contest,
    encoders,
    fixed_adversary,
    trained_adversary,
)
from repro.theory.datasets import (
    BALANCED,
    FAR_POINT,
    FIGURE_1,
    REVERSAL,
    UNDECIDED,
    from_points,
    random_dataset,
)

families = st.builds(
    random_dataset,
    st.integers(0, 10**6).map(np.random.default_rng),
    st.integers(1, 4),
    st.integers(1, 4),
    kappa=st.sampled_from([0.5, 0.8]),
    aligned=st.just(True),
).map(encoders)
losses = pytest.mark.parametrize("loss", list(LOSSES))
seeded = settings(max_examples=40, derandomize=True, deadline=None)


@seeded
@given(families)
def test_the_trained_adversary_is_where_a_minimiser_puts_it(family):
    h = family.output(1)
    peer = minimize_scalar(lambda beta: np.log1p(np.exp(-beta * family.c * h)).mean())
    assert trained_adversary(h, family.c).beta == pytest.approx(peer.x, abs=1e-6)


@losses
@seeded
@given(families)
def test_theorem_3_3_as_repaired(loss, family):
    result = contest(family, loss)
    assert result.same_accuracy
    assert result.tilted.loss != result.clean.loss
    assert result.higher_loss == (result.clean.beta < 0)


def test_theorem_3_3_part_1_needs_a_sign_to_keep():
    family = encoders(UNDECIDED)
    for alpha in np.linspace(family.tilt.bound, 1, 12)[1:-1]:
        result = contest(family, alpha=alpha)
        assert (result.clean.accuracy, result.tilted.accuracy) == (1 / 2, 2 / 3)
        assert not result.same_accuracy
    assert not contest(family).same_accuracy


@losses
def test_theorem_3_3_part_2_fails_for_every_encoder(loss):
    assert all(REVERSAL.assumptions()[name] for name in ("3.2", "3.4", "C.1", "C.2"))
    angles = np.linspace(-np.pi, np.pi, 1000)
    outputs = np.column_stack([np.cos(angles), np.sin(angles)]) @ REVERSAL.Z.T
    wider = outputs[(REVERSAL.y * outputs).min(axis=1) > 1]
    clean = trained_adversary(REVERSAL.z_m[:, 0], REVERSAL.c, loss).loss
    assert len(wider) > 100
    assert max(trained_adversary(h, REVERSAL.c, loss).loss for h in wider) < clean


def test_figure_2():
    result = contest(encoders(FIGURE_1), alpha=4 / np.sqrt(17))
    assert result.margin_ratio == pytest.approx(5 / np.sqrt(17))
    assert result.clean.accuracy == result.tilted.accuracy == 0.5


def test_lemma_e_1_is_false():
    family = encoders(FAR_POINT)
    assert family.tilt.bound < 0.8 < family.gain_bound == pytest.approx(15 / 17)
    assert FAR_POINT.c[3] == -1
    assert (family.output(1)[3], family.output(0.8)[3]) == pytest.approx((-4, -3.8))


@seeded
@given(families)
def test_lemmas_e_1_and_e_2_as_repaired(family):
    bound = family.gain_bound
    assert family.gain(bound + 0.01 * (1 - bound)).min() > 0
    assert bound == 0 or family.gain(0.99 * bound).min() < 0


@losses
@seeded
@given(families)
def test_lemma_e_3_depends_on_the_sign_of_beta(loss, family):
    alpha = (1 + family.gain_bound) / 2
    for beta in (-1, 1):
        clean, tilted = (
            fixed_adversary(family.output(a), family.c, beta, loss) for a in (1, alpha)
        )
        assert (tilted.loss > clean.loss) == (beta < 0)


@losses
def test_lemma_e_4(loss):
    assert smallest_rise(LOSSES[loss], np.random.default_rng(0)) > 0


def test_squared_and_hinge_losses_do_not_meet_definition_e_1():
    rng = np.random.default_rng(0)
    assert smallest_rise(lambda s: np.mean((1 - s) ** 2), rng) < 0
    assert smallest_rise(lambda s: np.maximum(0, 1 - s).mean(), rng) == 0


def test_unmet_hypotheses_are_reported():
    with pytest.raises(ValueError, match=r"Assumption 3\.4"):
        encoders(BALANCED)
    with pytest.raises(ValueError, match="no minimiser"):
        contest(encoders(FAR_POINT))


@losses
def test_a_second_concept_column_leaves_room_to_sidestep(loss):
    data = from_points([[1, 1, 1], [3, 1, -5], [2, -1, 1]])
    clean, turned = (data.Z @ [np.cos(t), 0, np.sin(t)] for t in (0, 0.01))
    assert (data.y * turned).min() > (data.y * clean).min()
    before, after = (trained_adversary(h, data.c, loss).loss for h in (clean, turned))
    assert after > before


@pytest.mark.parametrize("data", [FAR_POINT, REVERSAL, UNDECIDED])
def test_each_counterexample_meets_the_printed_hypotheses(data):
    assert all(data.assumptions()[name] for name in ("3.2", "3.4", "C.1", "C.2"))


def test_the_concept_labels_may_swap_names():
    opposite, equal = from_points([[1, -1], [2, 1]]), from_points([[1, 1], [2, -1]])
    assert opposite.assumptions()["3.4"]
    for alpha in (1, 0.95):
        np.testing.assert_allclose(encoders(opposite).gain(alpha), encoders(equal).gain(alpha))
    assert encoders(opposite).margin_ratio(0.95) > 1


def exact_game(points, beta, x):
    """The head's and the adversary's scores in fractions, where x = tan(θ / 2)."""
    cos, sin, v = (1 - x**2) / (1 + x**2), 2 * x / (1 + x**2), Fraction(1, min(points)[0])
    head = [v * (m * cos + p * sin) for m, p in points]
    return head, [
        beta * score * (1 if p > 0 else -1) for score, (_, p) in zip(head, points, strict=True)
    ]


def lowest(scores):
    return {i for i, score in enumerate(scores) if score == min(scores)}


@pytest.mark.parametrize("beta", [Fraction(-2), Fraction(2, 5), Fraction(1)])
def test_the_revised_theorem_in_exact_arithmetic(beta):
    grid, outcomes = [(m, p) for m in (1, 2, 3) for p in (-2, -1, 1, 3)], set()
    for points in combinations(grid, 3):
        if min(points)[1] < 0:  # Assumption 3.4, with the labels as they are named
            continue
        clean, tilted = (exact_game(points, beta, Fraction(x, 1000)) for x in (0, 1))
        M, P = map(lowest, clean)
        assert lowest(tilted[0]) <= M and lowest(tilted[1]) <= P
        met = all(points[i][1] > abs(beta * points[j][1]) for i in M for j in P)
        before, after = (min(head) - min(rival) for head, rival in (clean, tilted))
        assert after > before or not (met or beta < 0)
        outcomes.add(met)

        family = encoders(from_points(points))
        assert met == (abs(beta) < family.strength_limit(np.sign(float(beta))) - 1e-9)
        alpha = np.cos(2 * np.arctan(0.001))
        assert family.objective(alpha, float(beta)) == pytest.approx(float(after), abs=1e-9)
    assert outcomes == {True, False}


def test_the_revised_theorem_needs_its_strict_inequality():
    family = encoders(REVERSAL)
    assert family.strength_limit(1) == pytest.approx(1)
    assert family.objective(0.9, 1) == pytest.approx(3 * 0.9)
    for beta in (0.99, 1.01):
        assert (family.objective(SMALL_TILT, beta) > family.objective(1, beta)) == (beta < 1)


def test_an_adversary_with_two_best_signs_needs_the_assumption_for_the_positive_one():
    family = encoders(from_points([[1, 2], [2, 1], [2, -3]]))
    assert family.objective(1, 1) == family.objective(1, -1)
    assert family.strength_limit(1) < 1 < family.strength_limit(-1)
    assert family.objective(0.999, 1) < family.objective(1, 1) < family.objective(0.999, -1)
