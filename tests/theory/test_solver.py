"""The solver against exact rational arithmetic, against SLSQP, and on bad input."""

import subprocess
import sys
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog, minimize

from repro.theory import margin_points, max_margin, separate
from repro.theory.datasets import random_dataset


def solve_exactly(matrix):
    """Solve ``matrix @ x = 1`` for a Gram matrix of integers; None if it is singular."""
    rows = np.array([[Fraction(int(v)) for v in row] + [Fraction(1)] for row in matrix])
    for i in range(len(rows)):
        if rows[i, i] == 0:
            return None
        pivot = rows[i] / rows[i, i]
        rows = rows - np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return rows[:, -1]


def exact_max_margin(signed):
    """Try every independent set of tight constraints, and keep the shortest feasible answer."""
    points, feasible = np.unique(signed, axis=0), []
    for size in range(1, signed.shape[1] + 1):
        for subset in map(np.array, combinations(points, size)):
            multipliers = solve_exactly(subset @ subset.T)
            if multipliers is not None:
                w = multipliers @ subset.astype(object)
                if min(signed.astype(object) @ w) >= 1:
                    feasible.append(w)
    return min(feasible, key=lambda w: w @ w, default=None)


@st.composite
def lattice_data(draw):
    """Small integer points, where ties, duplicates and zero rows are the rule."""
    n, d = draw(st.integers(1, 6)), draw(st.integers(1, 3))
    signed = draw(arrays(np.int64, (n, d), elements=st.integers(-3, 3), fill=st.nothing()))
    if draw(st.booleans()):
        signed[:, 0] = 1 + np.abs(signed[:, 0]) // 2
    signed = np.vstack([signed, signed[: draw(st.integers(0, n))]])
    y = draw(arrays(np.int64, len(signed), elements=st.sampled_from([-1, 1])))
    return signed * y[:, None], y


@settings(max_examples=400, derandomize=True, deadline=None)
@given(lattice_data())
def test_agrees_with_exact_arithmetic(data):
    Z, y = data
    signed = Z * y[:, None]
    exact = exact_max_margin(signed)
    if exact is None:
        with pytest.raises(ValueError, match="not linearly separable"):
            max_margin(Z, y)
        mixture = separate(signed).mixture
        assert mixture.min() >= 0
        assert mixture.sum() == pytest.approx(1)
        np.testing.assert_allclose(mixture @ signed, 0, atol=1e-12)
    else:
        np.testing.assert_allclose(max_margin(Z, y), exact.astype(float), atol=1e-11)
        on_margin = np.flatnonzero(signed.astype(object) @ exact == 1)
        np.testing.assert_array_equal(margin_points(Z, y), on_margin)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(2, 60), st.integers(0, 2))
def test_agrees_with_slsqp(seed, width, n, ties):
    data = random_dataset(np.random.default_rng(seed), width, width, n=n, ties=ties)
    signed = data.Z * data.y[:, None]
    constraint = {"type": "ineq", "fun": lambda w: signed @ w - 1, "jac": lambda w: signed}
    peer = minimize(
        lambda w: (w @ w / 2, w),
        np.zeros(2 * width),
        jac=True,
        constraints=constraint,
        method="SLSQP",
        tol=1e-14,
    )
    np.testing.assert_allclose(max_margin(data.Z, data.y), peer.x, atol=1e-6)


def test_many_tied_points_agree_with_linear_programming():
    # A few of these lead a plain non-negative least-squares solver astray.
    rng = np.random.default_rng(0)
    for _ in range(500):
        signed = rng.integers(-1, 2, (rng.integers(15, 50), rng.integers(4, 8))).astype(float)
        signed[:, 0] = rng.integers(1, 3, len(signed))
        w = max_margin(signed, np.ones(len(signed)))
        tight = signed[signed @ w < 1 + 1e-9]
        assert (signed @ w).min() > 1 - 1e-9
        assert linprog(np.zeros(len(tight)), A_eq=tight.T, b_eq=w).success


@pytest.mark.parametrize("scale", [1e-150, 1e-8, 1e8, 1e150])
def test_any_scale(scale):
    w = max_margin(scale * np.array([[1, 1], [-2, 1]]), [1, -1])
    np.testing.assert_allclose(scale * w, [2 / 3, 1 / 3])


def test_a_thin_margin_is_still_exact():
    np.testing.assert_allclose(max_margin([[1, 1e-7], [1, -1e-7]], [1, -1]), [0, 1e7], atol=1e-2)


def test_there_is_no_bias():
    with pytest.raises(ValueError, match="through the origin"):
        max_margin([[1], [2]], [-1, 1])


def test_input_is_left_alone_and_output_is_float64():
    Z = np.array([[1, 1], [-2, 1]], dtype=np.float32)
    assert max_margin(Z, [1, -1]).dtype == np.float64
    np.testing.assert_array_equal(Z, [[1, 1], [-2, 1]])


@pytest.mark.parametrize("function", [max_margin, margin_points])
@pytest.mark.parametrize(
    ("Z", "y", "message"),
    [
        ([1, 2], [1, -1], "matrix"),
        (np.empty((0, 2)), [], "non-empty"),
        ([[1], [np.nan]], [1, -1], "NaN"),
        ([[1], [1j]], [1, -1], "complex"),
        ([[1], [1, 2]], [1, -1], "real numbers"),
        ([[1], [-1]], ["yes", "no"], "real numbers"),
        ([[1], [-1]], [1, 0], "0/1 labels"),
        ([[1], [-1]], [1], "lengths differ"),
    ],
)
def test_bad_input(function, Z, y, message):
    with pytest.raises(ValueError, match=message):
        function(Z, y)


def test_importing_does_not_load_torch():
    code = "import sys, repro.theory; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
