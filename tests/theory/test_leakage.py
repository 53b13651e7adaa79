"""Lemmas 3.1 and B.1 to B.5."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, linprog
from sklearn.svm import SVC

from repro.study.claims.theory_probes import blocked_problem, bound_is_tight
from repro.theory import margin_points, max_margin
from repro.theory.datasets import BALANCED, LEAKY, WIDE, from_points, random_dataset
from repro.theory.leakage import blocking_pairs, measure_leak, tilt

rngs = st.integers(0, 10**6).map(np.random.default_rng)
widths = st.integers(1, 6)
sides = pytest.mark.parametrize("side", ["for_probe", "for_head"])
seeded = settings(max_examples=50, derandomize=True, deadline=None)


@sides
@seeded
@given(rngs, widths, widths)
def test_lemmas_3_1_and_b_1(side, rng, d_m, d_p):
    problem = getattr(random_dataset(rng, d_m, d_p, aligned=True), side)
    leak = measure_leak(problem)
    assert leak.tempted
    assert leak.leaks
    assert leak.causal @ max_margin(problem.causal, problem.labels) > 0


def test_the_worked_example_and_its_control():
    leak = measure_leak(LEAKY.for_head)
    np.testing.assert_allclose([*leak.causal, *leak.spurious], [2 / 3, 1 / 3])
    assert tilt(LEAKY.for_head).bound == pytest.approx(0.8)
    assert not measure_leak(BALANCED.for_head).tempted
    assert not measure_leak(BALANCED.for_head).leaks


@seeded
@given(rngs, widths, widths)
def test_the_bound_on_alpha_is_where_a_root_finder_puts_it(rng, d_m, d_p):
    family = tilt(random_dataset(rng, d_m, d_p, aligned=True).for_probe)
    root = brentq(lambda alpha: family.scores(alpha).min() - 1, 0, (1 + family.bound) / 2)
    assert family.bound == pytest.approx(root, abs=1e-9)
    assert bound_is_tight(family)


def test_a_tilt_the_wrong_way_never_helps():
    assert not bound_is_tight(tilt(LEAKY.for_head, np.array([-1.0])))
    with pytest.raises(ValueError, match="no spurious direction"):
        tilt(BALANCED.for_head)


@sides
def test_lemmas_b_2_and_b_3(side):
    rng = np.random.default_rng(0)
    shape = (2, 1) if side == "for_probe" else (1, 2)
    problems = [getattr(random_dataset(rng, *shape, kappa=0.5, ties=4), side) for _ in range(100)]
    outcomes = {(leak.tempted, leak.leaks) for leak in map(measure_leak, problems)}
    assert outcomes == {(True, True), (False, False)}


def test_the_converse_needs_one_causal_column():
    leak = measure_leak(WIDE)
    assert not leak.tempted
    np.testing.assert_allclose([*leak.causal, *leak.spurious], [2 / 3, 7 / 6, 1 / 6])


@settings(seeded, max_examples=80)
@given(rngs, st.integers(1, 3), st.integers(2, 10))
def test_leaks_agree_with_the_optimality_conditions(rng, d_m, ties):
    causal, spurious, y = problem = random_dataset(rng, d_m, 1, kappa=0.5, ties=ties).for_head
    leak = measure_leak(problem)
    signed = (np.hstack([causal, spurious]) * y[:, None])[margin_points(causal, y)]
    clean = [*max_margin(causal, y), 0]
    clean_is_optimal = linprog(np.zeros(ties), A_eq=signed.T, b_eq=clean).success
    assert leak.leaks != clean_is_optimal


@pytest.mark.parametrize("same_class", [False, True], ids=["B.4", "B.5"])
@seeded
@given(rngs, widths)
def test_lemmas_b_4_and_b_5(same_class, rng, width):
    problem = blocked_problem(rng, width, same_class=same_class)
    [(first, _)] = blocking_pairs(problem, same_class=same_class)
    assert not blocking_pairs(problem, same_class=not same_class)
    assert not measure_leak(problem).leaks
    problem.causal[first] *= 2
    assert measure_leak(problem).leaks


def test_the_two_cases_are_not_exhaustive():
    triple = from_points([[1, 1, 0], [1, 0, 1], [1, -1, -1]]).for_head
    assert not measure_leak(triple).tempted
    assert not blocking_pairs(triple, same_class=True)
    assert not blocking_pairs(triple, same_class=False)
    assert not measure_leak(triple).leaks


def test_a_bias_can_keep_a_head_clean():
    Z = np.array([[1, 1], [2, -2], [-3, 1]])
    assert max_margin(Z, [1, 1, -1])[1] > 0.1
    peer = SVC(kernel="linear", C=1e6, tol=1e-9).fit(Z, [1, 1, -1])
    np.testing.assert_allclose([*peer.coef_[0], *peer.intercept_], [0.5, 0, 0.5], atol=1e-6)
