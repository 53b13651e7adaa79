"""Theorem 3.2, Lemmas C.1 to C.3, and Figure 1."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.optimize import approx_fprime, linprog
from sklearn.linear_model import LogisticRegression

from repro.theory import max_margin, unit
from repro.theory.datasets import BALANCED, FIGURE_1, UNSHRUNK, from_points, random_dataset
from repro.theory.nullspace import (
    logistic_probe,
    mixes,
    projection,
    run_inlp,
    separation_after,
    sgd_path,
    signal,
)

datasets = st.builds(
    random_dataset,
    st.integers(0, 10**6).map(np.random.default_rng),
    st.integers(1, 5),
    st.integers(1, 5),
    aligned=st.just(True),
)
seeded = settings(max_examples=30, derandomize=True, deadline=None)


@seeded
@given(datasets)
def test_theorem_3_2_mixing_and_lemma_c_1(data):
    P, d_m = projection(max_margin(data.Z, data.c)), data.z_m.shape[1]
    assert mixes(data) and np.linalg.norm(P[:d_m, d_m:]) > 1e-10
    assert np.linalg.matrix_rank(P, 1e-10) == len(P) - 1


def test_a_clean_probe_does_not_mix():
    assert not mixes(BALANCED)


def test_figure_1():
    probe = max_margin(FIGURE_1.Z, FIGURE_1.c)
    np.testing.assert_allclose(probe, [2 / 5, 3 / 5])
    np.testing.assert_allclose((FIGURE_1.Z @ projection(probe))[1:3, 0], [-6 / 13, 36 / 13])


@seeded
@given(datasets)
def test_there_is_no_second_hard_margin_probe(data):
    probe = max_margin(data.Z, data.c)
    assert not separation_after(data.Z, data.c, probe).separable
    rest = (data.Z * data.c[:, None]) @ null_space([probe])
    peer = linprog(np.zeros(rest.shape[1]), -rest, -np.ones(len(rest)), bounds=(None, None))
    assert peer.status == 2  # infeasible
    assert separation_after(data.Z, data.c, np.eye(len(probe))[0]).separable


def test_rounding_does_not_pass_for_a_second_probe():
    data = from_points([[0.3, 0.7]])
    assert not separation_after(data.Z, data.c, max_margin(data.Z, data.c)).separable


@seeded
@given(datasets)
def test_the_logistic_probe_is_scikit_learns(data):
    peer = LogisticRegression(
        C=1 / (0.01 * len(data.c)), fit_intercept=False, solver="newton-cholesky", tol=1e-10
    )
    expected = peer.fit(data.Z, data.c).coef_[0]
    np.testing.assert_allclose(logistic_probe(data.Z, data.c), expected, atol=1e-6)


@seeded
@given(datasets)
def test_theorem_3_2_removal_as_repaired(data):
    steps = run_inlp(data.Z, data.c)
    assert not steps[0].unshrunk.size
    for step in steps:
        fall = (step.before**2 - step.after**2).sum(axis=1)
        np.testing.assert_allclose(fall, (step.before @ step.direction) ** 2, atol=1e-11)
    for step in steps[1:]:  # keeping the directions orthogonal has not turned the probe
        assert np.linalg.norm(unit(logistic_probe(step.before, data.c)) - step.direction) < 1e-5
    assert min(np.sum(step.before**2 - step.after**2) for step in steps) > 1e-6
    assert signal(steps[-1].after, data.c) < 1e-7


def test_lemma_c_2_has_an_exception_and_inlp_can_stop_short_of_zero():
    assert all(UNSHRUNK.assumptions()[name] for name in ("3.2", "3.3"))
    _, second = run_inlp(UNSHRUNK.Z, UNSHRUNK.c)
    np.testing.assert_allclose(
        unit(logistic_probe(second.before, UNSHRUNK.c)), second.direction, atol=1e-12
    )
    assert second.unshrunk.tolist() == [0, 1, 3, 4]
    np.testing.assert_allclose(np.linalg.norm(second.after[:3], axis=1), [1, 1, 0], atol=1e-12)


@pytest.mark.parametrize("convex", [True, False])
@settings(seeded, max_examples=10)
@given(datasets)
def test_lemma_c_3_needs_a_zero_start_and_not_convexity(convex, data):
    rng = np.random.default_rng(0)
    first = unit(logistic_probe(data.Z, data.c))
    signed = data.c[:, None] * data.Z @ projection(first)

    def overlap(start):
        return abs(unit(sgd_path(signed, start, rng, convex=convex)[-1]) @ first)

    assert overlap(np.zeros(len(first))) < 1e-12
    assert overlap(0.3 * rng.standard_normal(len(first))) > 1e-4


@pytest.mark.parametrize("convex", [True, False])
def test_a_step_of_sgd_follows_the_gradient_of_its_loss(convex):
    point, start = np.array([[1.0, 2]]), np.array([0.3, -0.4])
    loss = (lambda s: np.logaddexp(0, -s)) if convex else (lambda s: 1 / (1 + np.exp(s)))
    gradient = approx_fprime(start, lambda w: loss(point[0] @ w))
    step = sgd_path(point, start, np.random.default_rng(0), convex=convex)[1] - start
    np.testing.assert_allclose(step, -0.05 * gradient, atol=1e-8)
