"""Each assumption, on data that meets it and on data that breaks it."""

import numpy as np
import pandas as pd
import pytest

from repro.theory import check_assumptions, margin_points
from repro.theory.datasets import (
    BALANCED,
    LEAKY,
    Dataset,
    from_points,
    random_dataset,
)


@pytest.fixture
def data():
    return random_dataset(np.random.default_rng(0), 3, 2, aligned=True)


def check(data, Z=None, **options):
    options = {"concept": data.c, "concept_columns": [3, 4]} | options
    return check_assumptions(data.Z if Z is None else Z, data.y, **options)


def test_aligned_data_meet_every_assumption(data):
    checks = check(data, counterfactual=np.hstack([data.z_m, -data.z_p]))
    assert {name: found.holds for name, found in checks.items()} == dict.fromkeys(
        ["3.1", "3.2", "3.3", "3.4", "C.1", "C.2"], True
    )


def test_each_witness_separates_its_rows(data):
    checks = check(data)
    for name, block, labels, rows in [
        ("3.2", data.z_p, data.c, np.arange(50)),
        ("C.1", data.z_m, data.y, np.arange(50)),
        ("3.3", data.z_m, data.c, margin_points(data.z_p, data.c)),
        ("C.2", data.z_p, data.y, margin_points(data.z_m, data.y)),
    ]:
        np.testing.assert_array_equal(checks[name].rows, rows)
        assert (labels * (block @ checks[name].direction))[rows].min() > 0


def test_a_failure_comes_with_a_certificate():
    triple = from_points([[1, 1, 0], [1, 0, 1], [1, -1, -1]])
    found = triple.assumptions()["C.2"]
    signed = (triple.z_p * triple.y[:, None])[found.rows]
    assert not found
    np.testing.assert_allclose(found.mixture, 1 / 3)
    np.testing.assert_allclose(found.mixture @ signed, 0, atol=1e-14)


def test_3_3_and_c_2_are_mirror_images():
    assert [LEAKY.assumptions()[name].holds for name in ("3.3", "C.2")] == [False, True]
    swapped = Dataset(LEAKY.z_p, LEAKY.z_m, LEAKY.c, LEAKY.y)
    assert [swapped.assumptions()[name].holds for name in ("3.3", "C.2")] == [True, False]


def test_3_4_names_the_rows_that_disagree():
    found = BALANCED.assumptions()["3.4"]
    assert found.holds is False
    assert found.rows.tolist() == [1, 3]
    assert from_points([[1, -1], [2, 1]]).assumptions()["3.4"].holds


def test_without_a_clean_classifier_the_margin_assumptions_are_undecided(data):
    checks = check(data, Z=np.random.default_rng(1).standard_normal(data.Z.shape))
    assert [checks[name].holds for name in ("3.2", "C.1")] == [False, False]
    assert [checks[name].holds for name in ("3.1", "3.3", "3.4", "C.2")] == [None] * 4


def test_3_1_fails_when_the_blocks_are_wrong(data):
    flipped = np.hstack([data.z_m, -data.z_p])
    assert "column 3" in check(data, concept_columns=[4], counterfactual=flipped)["3.1"].reason
    assert check(data, concept_columns=[4], counterfactual=flipped)["3.1"].holds is False
    assert check(data, concept_columns=[2, 3, 4], counterfactual=flipped)["3.1"].holds is False


def test_a_data_frame_and_a_mask_work(data):
    checks = check(data, Z=pd.DataFrame(data.Z), concept_columns=np.arange(5) >= 3)
    assert checks["3.3"].reason == check(data)["3.3"].reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concept_columns": [5]}, "positions"),
        ({"concept_columns": ["z"]}, "positions"),
        ({"concept_columns": []}, "concept_columns"),
        ({"concept_columns": [True, False]}, "mask"),
        ({"concept_columns": range(5)}, "each block"),
        ({"concept": np.zeros(50)}, "concept must contain"),
        ({"counterfactual": np.ones((2, 5))}, "shape"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        check(data, **options)


def test_the_generator_gives_the_kappa_and_the_ties_asked_for():
    data = random_dataset(np.random.default_rng(0), 3, 2, n=40, kappa=0.7, ties=5)
    assert np.mean(data.y == data.c) == 0.7
    assert len(margin_points(data.z_m, data.y)) == len(margin_points(data.z_p, data.c)) == 5


def test_the_generator_refuses_the_impossible():
    with pytest.raises(ValueError, match="kappa"):
        random_dataset(np.random.default_rng(0), kappa=0, aligned=True)
