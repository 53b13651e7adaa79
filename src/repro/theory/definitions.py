"""Definitions 2.1, 3.1 and revised E.1: what the concept causes, and what relies on it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from repro.metrics import spuriousness
from repro.theory import Floats, Indices, max_margin
from repro.theory.datasets import Dataset

_UNCHANGED = 1e-10


class CausalPart(NamedTuple):
    """What moves when the concept changes.

    Attributes:
        columns: The concept-causal features of Definition 2.1. They depend on the basis.
        subspace: Orthonormal columns that span the changes. Their number does not.
    """

    columns: Indices
    subspace: Floats


def causal_part(Z: Floats, counterfactual: Floats) -> CausalPart:
    """Compare each representation with that of the same input under the other concept label."""
    change = counterfactual - Z
    change[np.abs(change) <= _UNCHANGED * np.abs(Z).max()] = 0
    return CausalPart(np.flatnonzero(change.any(axis=0)), orth(change.T, rcond=_UNCHANGED))


def spuriousness_of(head: Floats, data: Dataset) -> float:
    """ψ of a linear head on the whole representation, against the clean max-margin head."""
    minority = data.y != data.c
    scores = (data.Z @ head, data.z_m @ max_margin(data.z_m, data.y))
    return float(spuriousness(*(np.mean((data.y * s > 0)[minority]) for s in scores)))


def probe_spuriousness(probe: Floats, data: Dataset) -> float:
    """ψ of a linear probe on the whole representation, against the clean max-margin probe."""
    return spuriousness_of(np.roll(probe, data.z_p.shape[1]), data.swapped())
