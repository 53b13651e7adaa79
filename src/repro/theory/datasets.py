"""Two-block datasets: random ones that meet the paper's assumptions, and the worked examples."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from repro.errors import InputError
from repro.theory import AssumptionCheck, Floats, as_points, check_assumptions, margin_points


class Problem(NamedTuple):
    """A dataset as one classifier meets it: the block that it should use, and the other."""

    causal: Floats
    spurious: Floats
    labels: Floats


@dataclass(frozen=True, eq=False)
class Dataset:
    """A task block ``z_m``, a concept block ``z_p``, and labels ``y`` and ``c`` in {-1, +1}."""

    z_m: Floats
    z_p: Floats
    y: Floats
    c: Floats

    @property
    def Z(self) -> Floats:
        return np.hstack([self.z_m, self.z_p])

    @property
    def for_probe(self) -> Problem:
        return Problem(self.z_p, self.z_m, self.c)

    @property
    def for_head(self) -> Problem:
        return Problem(self.z_m, self.z_p, self.y)

    def assumptions(self) -> dict[str, AssumptionCheck]:
        columns = range(self.z_m.shape[1], self.Z.shape[1])
        return check_assumptions(self.Z, self.y, concept=self.c, concept_columns=columns)


def from_points(points: ArrayLike, d_m: int = 1) -> Dataset:
    """The points and their mirror images, so that the dataset is centred.

    The first ``d_m`` columns are the task block. Each label is the sign of its block's first
    column, with zero counted as positive before mirroring.
    """
    half = as_points(points)
    y, c = np.where(half[:, [0, d_m]] >= 0, 1.0, -1.0).T
    Z = np.vstack([half, -half])
    return Dataset(Z[:, :d_m], Z[:, d_m:], np.append(y, -y), np.append(c, -c))


def random_dataset(
    rng: np.random.Generator,
    d_m: int = 2,
    d_p: int = 2,
    *,
    n: int | None = None,
    kappa: float = 0.8,
    ties: int = 0,
    aligned: bool = False,
) -> Dataset:
    """A dataset in which each block separates its own label (Assumptions 3.2 and B.1).

    The first column of a block is its label times ``1 + |N(0, 1)|``; the rest are N(0, 1).

    Args:
        rng: The source of randomness.
        d_m: Width of the task block.
        d_p: Width of the concept block.
        n: Number of points; by default ten for each column.
        kappa: The share of points with ``y == c``, to the nearest point.
        ties: Put exactly this many points on each clean margin. Continuous features rarely tie.
        aligned: Give every margin point ``y == c``, which implies Assumptions 3.3, 3.4 and B.2.
    """
    n = 10 * (d_m + d_p) if n is None else n
    blocks = []
    for width in (d_m, d_p):
        block = rng.standard_normal((n, width))
        block[:, 0] = 1 + np.abs(block[:, 0])
        if ties:
            # The tied points average to (1, 0, ...), so the clean classifier is the first axis.
            rows = rng.choice(n, ties, replace=False)
            block[rows] -= block[rows].mean(axis=0)
            block[rows, 0] = 1
        blocks.append(block)

    # A clean margin depends on the signed block alone, so the labels can be chosen afterwards.
    free = np.arange(n)
    if aligned:
        free = np.setdiff1d(free, np.concatenate([margin_points(b, np.ones(n)) for b in blocks]))
    minority = round((1 - kappa) * n)
    if minority > len(free):
        raise InputError(f"only {len(free)} points lie off the margins: raise n or kappa")
    y = rng.permutation(np.resize([1.0, -1.0], n))
    c = y.copy()
    c[rng.choice(free, minority, replace=False)] *= -1
    return Dataset(blocks[0] * y[:, None], blocks[1] * c[:, None], y, c)


# Two points whose max-margin head leans on the concept, and two whose head does not.
LEAKY = from_points([[1, 1], [2, -1]])
BALANCED = from_points([[1, 1], [1, -1]])
# With two causal columns, a classifier can leak although Assumption B.2 fails.
WIDE = Problem(np.eye(2), np.array([[2.0], [-1.0]]), np.ones(2))
# Shows the paper's Figures 1 and 2.
FIGURE_1 = from_points([[1, 1], [2, 4], [2, -3], [3, -4]])
# The second probe is orthogonal to the first two points: the exception to Lemma C.2.
UNSHRUNK = from_points([[1, 1, 1], [1, -1, 1], [-1, 0, 3]], d_m=2)
# The second point lies far from the margin: against early Lemma E.1.
FAR_POINT = from_points([[1, 1], [4, 1]])
# The clean encoder leaves a cross-entropy adversary no preferred sign: Theorem 3.3(1).
UNDECIDED = from_points([[1, 1], [2, 1], [3, -1]])
# Every encoder with a larger margin helps a trained adversary: against early Theorem 3.3(2).
# At |beta| = 1 it just misses Assumption D.1 of the revised text, and that theorem's conclusion.
REVERSAL = from_points([[1, 1], [3, 1], [2, -1]])
