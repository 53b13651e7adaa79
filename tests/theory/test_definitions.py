"""Definitions 2.1 and 3.1."""

import numpy as np

from repro.theory.datasets import LEAKY, Dataset, from_points, random_dataset, with_concept_flipped
from repro.theory.definitions import causal_part, probe_spuriousness, spuriousness_of


def test_definition_2_1_depends_on_the_basis_and_its_subspace_does_not():
    rng = np.random.default_rng(0)
    data = random_dataset(rng, 3, 2)
    flipped = with_concept_flipped(data).Z
    assert causal_part(data.Z, flipped).columns.tolist() == [3, 4]
    rotation = np.linalg.qr(rng.standard_normal((5, 5)))[0]
    turned = causal_part(data.Z @ rotation, flipped @ rotation)
    assert len(turned.columns) == 5
    np.testing.assert_allclose(
        turned.subspace @ turned.subspace.T, rotation[3:].T @ rotation[3:], atol=1e-12
    )


def test_definition_3_1_counts_minority_errors_only():
    data = from_points([[1, 1], [1, -3], [2, -1], [3, -1], [4, -1]])
    assert spuriousness_of(np.array([1.0, 1.0]), data) == 1 / 4
    assert spuriousness_of(np.array([1.0, -5.0]), data) == 0
    assert [spuriousness_of(axis, data) for axis in np.eye(2)] == [0, 1]
    copied = Dataset(data.z_m, data.z_m, data.y, data.c)
    assert [spuriousness_of(axis, copied) for axis in np.eye(2)] == [0, 0]


def test_a_head_can_use_the_concept_and_score_zero():
    assert spuriousness_of(np.array([2 / 3, 1 / 3]), LEAKY) == 0


def test_a_probes_score_is_its_error_on_the_minority():
    data = random_dataset(np.random.default_rng(0), 1, 3, n=200)
    probe, minority = np.array([1, 1, 0.3, 0]), data.y != data.c
    wrong = np.mean(np.sign(data.Z @ probe)[minority] != data.c[minority])
    assert 0 < wrong < 1 and np.isclose(probe_spuriousness(probe, data), wrong)
