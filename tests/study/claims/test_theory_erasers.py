"""The real erasers against the reference answers, and the references against a control."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import poch
from sklearn.linear_model import LinearRegression, LogisticRegression

from repro import Leace, MeanProjection
from repro.erasure import RandomProjection
from repro.metrics import mean_cosine
from repro.study.claims.theory_erasers import (
    least_squares_erasure,
    mean_directions,
    mean_gap,
    random_classes,
)


def from_page(page, name):
    """The function that a page of Part I defines, so that it is the book's own that is tested."""
    source = (Path(__file__).parents[3] / "book" / "theory" / f"{page}.py").read_text("utf-8")
    exec(re.search(rf"def {name}\(.*\n(?:    .*\n)+", source)[0], found := {"poch": poch})
    return found[name]


edit_size = from_page("mean-projection", "edit_size")
expected_cosine = from_page("random-projections", "expected_cosine")
datasets = st.builds(
    random_classes,
    st.integers(0, 10**6).map(np.random.default_rng),
    st.integers(6, 12),
    st.integers(2, 6),
)
seeded = settings(max_examples=20, derandomize=True, deadline=None)


def span(directions):
    """The span of these rows, as its orthogonal projector."""
    return np.linalg.pinv(directions, rcond=1e-9) @ directions


def kernel(Z, erased):
    """The projector onto an affine map's kernel, from what it did to points that span the space."""
    return np.eye(Z.shape[1]) - span(LinearRegression().fit(Z, erased).coef_)


def erase(eraser, Z, c):
    return eraser.fit(Z, concept=c).transform(Z)


@seeded
@given(datasets)
def test_mean_projection_has_rank_k_minus_1_and_guards(data):
    Z, c = data
    erased = erase(MeanProjection(), Z, c)
    assert kernel(Z, erased).trace() == pytest.approx(c.max())
    assert np.linalg.norm(kernel(Z, erased) - span(mean_directions(Z, c)), 2) < 1e-8
    assert mean_gap(erased, c) < 1e-10 < mean_gap(Z, c)


def test_a_probe_learns_before_mean_projection_and_not_after():
    Z, c = random_classes(np.random.default_rng(0), 8, 3)
    probe = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    assert probe.fit(Z, c).score(Z, c) > 0.9
    assert np.abs(probe.fit(erase(MeanProjection(), Z, c), c).coef_).max() < 1e-6


@seeded
@given(datasets)
def test_leace_is_the_least_squares_eraser_and_mean_projection_is_not(data):
    Z, c = data
    best = least_squares_erasure(Z, c)
    np.testing.assert_allclose(erase(Leace(), Z, c), best, atol=1e-8)
    assert edit_size(Z, erase(MeanProjection(), Z, c)) > edit_size(Z, best) + 1e-6


@seeded
@given(datasets)
def test_the_two_share_a_kernel_and_a_random_projection_does_not(data):
    Z, c = data
    shared = kernel(Z, erase(MeanProjection(), Z, c))
    assert np.linalg.norm(shared - kernel(Z, erase(Leace(), Z, c)), 2) < 1e-8
    for rank in (c.max(), c.max() + 1):
        control = RandomProjection(rank=rank, random_state=0)
        assert np.linalg.norm(shared - kernel(Z, erase(control, Z, c)), 2) > 1e-3


@pytest.mark.parametrize("r", [1, 10, 40, 63])
def test_a_random_projection_has_the_expected_cosine(r):
    Z = np.random.default_rng(1).standard_normal((4000, 64))
    erased = erase(RandomProjection(rank=r, random_state=0), Z, np.arange(4000) % 2)
    assert mean_cosine(Z, erased) == pytest.approx(expected_cosine(r, 64), abs=0.005)


def test_the_directions_are_random_and_not_axes():
    Z = np.random.default_rng(1).standard_normal((2000, 256)) * np.geomspace(2, 1, 256)
    erased = RandomProjection(rank=80, random_state=0).fit_transform(Z)
    assert mean_cosine(Z, erased) == pytest.approx(expected_cosine(80, 256), abs=0.01)
    assert mean_cosine(Z, Z * (np.arange(256) >= 80)) < expected_cosine(80, 256) - 0.05


def test_the_expected_cosine_in_cases_known_by_hand():
    assert expected_cosine(1, 2) == pytest.approx(2 / np.pi)
    assert expected_cosine(2, 3) == pytest.approx(1 / 2)
    assert [expected_cosine(r, 768) for r in (0, 768, 779)] == [1, 0, 0]


@given(st.integers(1, 767))
@seeded
def test_the_square_root_rule_is_within_its_bound(r):
    rule = np.sqrt(1 - r / 768)
    assert rule * (1 - r / ((768 - r) * 770)) <= expected_cosine(r, 768) <= rule


def test_bad_sizes_are_refused():
    with pytest.raises(ValueError, match="k <= d"):
        random_classes(np.random.default_rng(0), 2, 3)
