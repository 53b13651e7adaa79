import numpy as np
import pytest
import torch
from scipy.stats import norm

from repro import Leace, leakage
from repro.errors import FitWarning

pytestmark = pytest.mark.filterwarnings("error")


def sample(rows=1500, width=12, share=0.5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, width)), (rng.random(rows) < share).astype(int)


def covers(interval, value):
    return interval[0] <= value <= interval[1]


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_it_finds_the_best_balanced_accuracy_in_any_units(share):
    X, z = sample(share=share)
    X[:, 0] += 2 * z
    found = leakage(X * np.logspace(-4, 4, 12), np.array(["f", "m"])[z])
    assert found.linear == pytest.approx(norm.cdf(1), abs=0.04) and found.chance == 0.5
    assert covers(found.linear_interval, norm.cdf(1)) and found.nonlinear > 0.72
    assert found.rows == 1500 and found.within is None


def test_both_probes_find_a_faint_direction():
    X, z = sample()
    X[:, 0] += 4 * z
    found = leakage(X + 100 * sample(width=3, seed=1)[0] @ sample(3, seed=2)[0], z)
    assert min(found.linear, found.nonlinear) > 0.93


def test_classes_on_a_line_are_all_found():
    X, _ = sample(600)
    X[:, 0] += 8 * (z := np.arange(600) % 3)
    assert leakage(X, z).linear > 0.98


def test_noise_stays_at_chance():
    runs = [leakage(*sample(150, 5, 0.3, seed)) for seed in range(30)]
    assert sum(covers(run.linear_interval, 0.5) for run in runs) >= 27
    assert sum(covers(run.nonlinear_interval, 0.5) for run in runs) >= 27


def test_only_the_non_linear_probe_reads_what_leace_leaves():
    X, z = sample(3000)
    X[:, 0] += 2 * z
    X[:, 1] = np.abs(X[:, 1]) * np.sign(X[:, 2]) * (2 * z - 1)
    erased = Leace().fit(X[:1500], concept=z[:1500]).transform(X)
    with torch.inference_mode():
        found = leakage(erased[1500:], z[1500:])
    assert found.linear < 0.56 and found.nonlinear_interval[0] > 0.8
    with pytest.raises(ValueError, match="rows that the eraser never saw"):
        leakage(Leace().fit_transform(few := sample(300, 60)[0], concept=z[:300]), z[:300])
    assert leakage(few, z[:300]).linear_interval[1] > 0.5


def test_within_task_classes():
    X, y = sample()
    z = np.where(np.random.default_rng(1).random(1500) < 0.8, y, 1 - y)
    X[:, 0] += 4 * y
    found = leakage(X, z, y)
    assert found.linear > 0.75 and covers(found.within.linear_interval, 0.5)
    X[:, 1] += 3 * z * (2 * y - 1)  # a direction that reverses from one task class to the other
    assert leakage(X, z, y).within.linear > 0.88


@pytest.mark.parametrize("jitter", [0, 1e-6])
def test_copies_of_a_row_stay_in_one_fold(jitter):
    X, z = sample(60, 40)
    repeated = np.arange(600) % 60
    X, z = X[repeated] + jitter * sample(600, 40, seed=1)[0], z[repeated]
    assert leakage(X, z, groups=np.arange(600)).linear > 0.8
    found = leakage(X, z)
    assert covers(found.linear_interval, 0.5) and covers(found.nonlinear_interval, 0.5)


def test_discrete_features_are_no_copies_and_perfect_pairs_no_training_rows():
    X, z = sample(200)
    assert leakage(z[:, None], z).linear == 1
    assert leakage(X.repeat(2, axis=0), np.arange(400) % 2).linear == 0.5


@pytest.mark.parametrize("spoilt", [np.s_[::100, 0], np.s_[::100, 1], np.s_[:5]])
def test_outliers_hide_nothing(spoilt):
    X, z = sample()
    X[:, 0] += 3 * z
    X[spoilt] = -9999 * (1 + abs(X[spoilt]))
    found = leakage(X, z)
    assert [found.linear, found.nonlinear] == pytest.approx([norm.cdf(1.5)] * 2, abs=0.03)


def test_a_rare_class_that_lies_far_away_is_still_found():
    X, z = sample(share=0.03)
    X[:, 0] += 1000 * z
    assert leakage(X, z).linear > 0.95


def test_a_quantity_is_cut_at_its_quartiles():
    X, _ = sample(800)
    found = leakage(X, X[:, 0] * 10)
    assert found.chance == 0.25 and found.linear > 0.85 and "chance 0.250" in str(found)


def test_too_few_rows():
    X, z = sample(100)
    with pytest.raises(ValueError, match="two classes with 5 rows"):
        leakage(X, np.arange(100) < 3)
    with pytest.warns(FitWarning, match="1 classes of z have fewer"):
        assert leakage(X + z[:, None], np.r_[2, z[1:]]).rows == 99
    with pytest.raises(ValueError, match="lengths differ"):
        leakage(X, z[1:])
