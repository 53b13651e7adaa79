"""Reference answers for mean projection, LEACE and random projections.

Nothing here calls ``repro.erasure``, so that the erasers can be held to it.
"""

import numpy as np
from scipy.special import poch

from repro.errors import InputError
from repro.theory import Floats, Indices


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


def edit_size(Z: Floats, erased: Floats) -> float:
    """The mean squared distance that an eraser moves a point."""
    return float(((erased - Z) ** 2).sum(axis=1).mean())


def mean_directions(Z: Floats, c: Indices) -> Floats:
    """The paper's directions for mean projection: each class's mean minus that of the rest."""
    return np.array([Z[c == j].mean(axis=0) - Z[c != j].mean(axis=0) for j in np.unique(c)])


def expected_cosine(r: int, d: int) -> float:
    """The exact mean cosine between a vector and its image once ``r`` random directions go."""
    if r < 0 or d < 1:
        raise InputError(f"need r >= 0 and d >= 1, but r = {r} and d = {d}")
    # The squared cosine is Beta((d - r) / 2, r / 2), and this is its moment of order 1/2.
    return float(poch(max(d - r, 0) / 2, 0.5) / poch(d / 2, 0.5))
