"""The checks of Part I on Mean Projection and LEACE, against answers that use no eraser.

The rows of `rows/theory.yaml` name them.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import null_space
from sklearn.linear_model import LinearRegression, LogisticRegression

from repro.erasure import Leace, MeanProjection, RandomProjection
from repro.errors import InputError
from repro.study.claims.outcome import Draws, Outcome
from repro.theory import Floats, Indices
from repro.theory.nullspace import projection

_ZERO = 1e-9


def random_classes(rng: np.random.Generator, d: int, k: int) -> tuple[Floats, Indices]:
    """Points from ``k`` Gaussian classes of unequal size, with one skewed covariance."""
    if not 2 <= k <= d:
        raise InputError(f"need 2 <= k <= d, but k = {k} and d = {d}")
    c = np.repeat(np.arange(k), rng.integers(10, 40, k) + 10 * d // k)
    rotation = np.linalg.qr(rng.standard_normal((d, d)))[0]
    noise = rng.standard_normal((len(c), d)) * np.geomspace(0.3, 3, d) @ rotation
    return noise + 2 * rng.standard_normal((k, d))[c], c


def class_offsets(Z: Floats, c: Indices) -> Floats:
    """Each class's mean minus the overall mean, one class a row."""
    return np.array([Z[c == label].mean(axis=0) - Z.mean(axis=0) for label in np.unique(c)])


def mean_gap(Z: Floats, c: Indices) -> float:
    """The largest distance of a class mean from the overall mean. Zero means guarded."""
    return float(np.linalg.norm(class_offsets(Z, c), axis=1).max())


def mean_directions(Z: Floats, c: Indices) -> Floats:
    """The paper's directions for mean projection: each class's mean minus that of the rest."""
    return np.array([Z[c == j].mean(axis=0) - Z[c != j].mean(axis=0) for j in np.unique(c)])


@lru_cache(maxsize=1)
def _classes(draws: Draws) -> list[tuple[Floats, Indices, Floats]]:
    """Points, their classes, and their images under MP."""
    rng = draws.rng()
    counts = rng.integers(2, max(2, min(draws.dimension // 2, 8)) + 1, draws.instances)
    samples = [random_classes(rng, draws.dimension, k) for k in counts]
    return [(Z, c, MeanProjection().fit_transform(Z, concept=c)) for Z, c in samples]


def least_squares_erasure(Z: Floats, c: Indices) -> Floats:
    """The nearest guarded affine image of ``Z``: regress it on its own guarded coordinates."""
    guarded = Z @ null_space(class_offsets(Z, c), rcond=_ZERO)
    return np.asarray(LinearRegression().fit(guarded, Z).predict(guarded))


def _directions(draws: Draws) -> Outcome:
    """Dobrzeniecka Section 2.2. MP removes one direction for each of the k classes."""

    def removes_them(Z: Floats, c: Indices, erased: Floats) -> bool:
        kept = null_space(mean_directions(Z, c), rcond=_ZERO)
        return np.allclose(erased, Z @ kept @ kept.T) and len(kept) - len(kept.T) == c.max()

    Z, c = random_classes(draws.rng(), 3, 3)
    in_turn = np.linalg.multi_dot([Z, *map(projection, mean_directions(Z, c))])
    return Outcome(
        "It removes exactly their span, which has k − 1 dimensions, in {} datasets.",
        [removes_them(*sample) for sample in _classes(draws)],
        "the same directions, removed one after another",
        removes_them(Z, c, in_turn),
    )


def _guards(draws: Draws) -> Outcome:
    """Dobrzeniecka Section 2.2. MP removes the linear information about a concept."""

    def guarded(Z: Floats, c: Indices) -> bool:
        probe = LogisticRegression(solver="newton-cholesky").fit(Z, c)
        return bool(mean_gap(Z, c) < 1e-9 and np.abs(probe.coef_).max() < 1e-4)

    Z, c, _ = _classes(draws)[0]
    return Outcome(
        "The class means coincide, and a logistic probe has no weight above 0.0001, in {} "
        "datasets.",
        [guarded(erased, c) for _, c, erased in _classes(draws)],
        "a random projection of the same rank",
        guarded(RandomProjection(c.max(), random_state=draws.seed).fit_transform(Z), c),
    )


def _least_squares(draws: Draws) -> Outcome:
    """Dobrzeniecka Section 2.2. LEACE guards with the least squared change."""

    def nearest(Z: Floats, c: Indices, erased: Floats) -> bool:
        return np.allclose(erased, least_squares_erasure(Z, c), atol=1e-7)

    return Outcome(
        "It equals a least-squares solver in {} datasets.",
        [nearest(Z, c, Leace().fit_transform(Z, concept=c)) for Z, c, _ in _classes(draws)],
        "MP in place of LEACE",
        nearest(*_classes(draws)[0]),
    )
