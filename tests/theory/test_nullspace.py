"""Theorem 3.2, Lemmas D.1 to D.3, and the first two panels of Figure 1."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression

from repro.study.claims.theory_probes import identity_error
from repro.theory import max_margin, unit
from repro.theory.datasets import BALANCED, FIGURE_1, UNSHRUNK, from_points, random_dataset
from repro.theory.nullspace import (
    Step,
    logistic_probe,
    lost_dimensions,
    measure_mixing,
    projection,
    run_inlp,
    separation_after,
    signal,
)
from repro.theory.optimisers import train_probe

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
def test_theorem_3_2_mixing_and_lemma_d_1(data):
    mixing, probe = measure_mixing(data), max_margin(data.Z, data.c)
    u_m, u_p = np.split(unit(probe), [data.z_m.shape[1]])
    assert mixing.mixes
    assert mixing.coupling == pytest.approx(np.linalg.norm(u_m) * np.linalg.norm(u_p))
    assert lost_dimensions(projection(probe)) == 1


def test_a_clean_probe_does_not_mix_and_half_a_projection_is_invertible():
    assert not measure_mixing(BALANCED).mixes
    assert lost_dimensions((np.eye(2) + projection(np.ones(2))) / 2) == 0


def test_figure_1_a_and_b():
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
    assert max(identity_error(step) for step in steps) < 1e-11
    assert max(step.overlap for step in steps) < 1e-5
    assert min(np.sum(step.before**2 - step.after**2) for step in steps) > 1e-6
    assert signal(steps[-1].after, data.c) < 1e-7


def test_the_identity_fails_for_a_map_that_is_no_projection():
    assert identity_error(Step(FIGURE_1.Z, FIGURE_1.Z / 2, np.array([1.0, 0]), 0)) > 1


def test_lemma_d_2_is_false_and_inlp_can_stop_short_of_zero():
    assert all(UNSHRUNK.assumptions()[name] for name in ("3.2", "3.3"))
    _, second = run_inlp(UNSHRUNK.Z, UNSHRUNK.c)
    assert second.overlap < 1e-12
    assert second.unshrunk.tolist() == [0, 1, 3, 4]
    np.testing.assert_allclose(np.linalg.norm(second.after[:3], axis=1), [1, 1, 0], atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"optimiser": "momentum"}, {"loss": "sigmoid"}])
@settings(seeded, max_examples=10)
@given(datasets)
def test_lemma_d_3_needs_a_zero_start_and_not_convexity(options, data):
    rng = np.random.default_rng(0)
    first = unit(logistic_probe(data.Z, data.c))

    def overlap(start):
        path = train_probe(data.Z @ projection(first), data.c, rng, start=start, **options)
        return abs(unit(path[-1]) @ first)

    assert overlap(None) < 1e-12
    assert overlap(0.3 * rng.standard_normal(len(first))) > 1e-4


def test_adam_follows_the_signs_of_the_gradient():
    # On points along (3, -2), Adam moves along (1, -1), which is not orthogonal to (2, 3).
    first = unit(np.array([2.0, 3.0]))
    rest = FIGURE_1.Z @ projection(first)
    path = train_probe(rest, FIGURE_1.c, np.random.default_rng(0), optimiser="adam")
    assert abs(unit(path[-1]) @ first) == pytest.approx(1 / np.sqrt(26), abs=1e-5)


@pytest.mark.parametrize("optimiser", ["sgd", "momentum", "adam"])
def test_every_optimiser_really_trains(optimiser):
    rng = np.random.default_rng(0)
    data = random_dataset(rng)
    w = train_probe(data.Z, data.c, rng, optimiser=optimiser)[-1]
    assert (data.c * (data.Z @ w)).min() > 0


def test_an_unknown_optimiser_is_refused():
    with pytest.raises(ValueError, match="optimiser"):
        train_probe(FIGURE_1.Z, FIGURE_1.c, np.random.default_rng(0), optimiser="lion")
