import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from repro import Inlp, load_eraser
from repro.erasure import RandomDropout, RandomProjection
from repro.errors import FitWarning
from repro.probes import LinearProbe


def stretched(classes=2, rows=1500, width=20):
    rng = np.random.default_rng(0)
    z = rng.integers(classes, size=rows)
    X = rng.normal(size=(rows, width)) + 0.7 * rng.normal(size=(classes, width))[z]
    return X * np.linspace(0.5, 2, width) + 3, z


def held_out_accuracy(X, z):
    return LogisticRegression(solver="newton-cg").fit(X[:1000], z[:1000]).score(X[1000:], z[1000:])


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("classes", [2, 4])
def test_it_stops_once_the_concept_is_gone(loss, classes):
    X, z = stretched(classes)
    eraser = Inlp(loss=loss).fit(X[:1000], concept=z[:1000])
    assert held_out_accuracy(X, z) > 0.9
    assert held_out_accuracy(eraser.transform(X), z) < 1 / classes + 0.1
    *earlier, last = eraser.rounds_.itertuples()
    assert last.accuracy <= last.majority + 0.01 < min(r.accuracy for r in earlier)
    assert last.rank == earlier[-1].rank == eraser.rank_ < 20


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [2, 4])
def test_each_round_is_an_orthogonal_projection_of_measured_rank(classes, dtype):
    X, z = stretched(classes)
    eraser = Inlp(3, tolerance=None).fit(X.astype(dtype), concept=z)
    for rounds in range(4):
        P = eraser.after(rounds).transform(np.eye(20))
        np.testing.assert_allclose(P @ P.T, P, atol=1e-12)
        assert 20 - np.linalg.matrix_rank(P, tol=1e-8) == rounds * (classes - 1)
        assert eraser.after(rounds).rank_ == rounds * (classes - 1)
    assert eraser.after(99).rank_ == eraser.rank_


def test_the_rounds_are_those_of_a_loop_over_scikit_learn():
    X, z = stretched()
    eraser, left = Inlp(3, tolerance=None).fit(X, concept=z), X
    scale = np.sqrt(X.var(0).mean())
    for rounds, probe in enumerate(eraser.probes_, start=1):
        peer = LogisticRegression(C=1000 / len(X), solver="newton-cholesky", tol=1e-12)
        peer.fit(left / scale, z)
        scores = peer.decision_function(left / scale)
        np.testing.assert_allclose(probe.decision_function(X), scores, atol=1e-2)
        u = peer.coef_[0] / np.linalg.norm(peer.coef_)
        left = left - np.outer(left @ u, u)
        np.testing.assert_allclose(eraser.after(rounds).transform(X), left, atol=1e-3)


def test_the_unit_of_the_data_does_not_matter():
    X, z = stretched()
    tiny = Inlp().fit_transform(X * 1e-8, concept=z)
    np.testing.assert_allclose(tiny * 1e8, Inlp().fit_transform(X, concept=z), atol=1e-3)


def test_small_and_degenerate_data():
    rng = np.random.default_rng(0)
    X, z = np.c_[rng.normal(size=(12, 30)), np.ones(12)], [0] * 5 + [1] * 5 + [2] * 2
    X[:, 0] += 20 * np.array(z)
    assert 2 <= Inlp().fit(X, concept=z).rank_ <= 11
    assert Inlp(50, tolerance=None).fit_transform(X, concept=z).std(0).max() < 0.01
    assert Inlp(50, tolerance=None).fit(X[:, :2], concept=z).rank_ == 2
    assert Inlp(tolerance=None).fit(np.ones((12, 3)), concept=z).rank_ == 0


def test_a_saved_eraser_keeps_its_rounds(tmp_path):
    X, z = stretched(3)
    eraser = Inlp().fit(X, concept=z)
    eraser.save(tmp_path / "e")
    loaded = load_eraser(tmp_path / "e")
    assert loaded.rounds_.equals(eraser.rounds_)
    np.testing.assert_array_equal(loaded.after(1).transform(X), eraser.after(1).transform(X))
    np.testing.assert_array_equal(loaded.probes_[1].predict(X), eraser.probes_[1].predict(X))


@pytest.mark.parametrize(
    "bad", [{"loss": "l2"}, {"max_rounds": 0}, {"alpha": 0}, {"validation_fraction": 1}]
)
def test_bad_settings(bad):
    X, z = stretched()
    with pytest.raises(ValueError, match=next(iter(bad))):
        Inlp(**bad).fit(X, concept=z)


@pytest.mark.parametrize("kind", [RandomProjection, RandomDropout])
def test_controls_remove_what_they_say(kind):
    identity = np.eye(10)
    for rank, removed in {0: 0, 3: 3, 779: 10}.items():
        control = kind(rank).fit(identity)
        assert (
            control.rank_
            == 10 - np.linalg.matrix_rank(control.transform(identity), 1e-9)
            == removed
        )
    assert not kind(10).fit_transform(identity).any()
    draws = [kind(3, seed).fit_transform(identity) for seed in (0, 1)]
    assert not np.allclose(*draws)
    assert (np.count_nonzero(draws[0]) == 7) == (kind is RandomDropout)


def test_least_squares_rounds_from_moments_equal_rounds_on_the_rows():
    rng = np.random.default_rng(0)
    z = rng.integers(3, size=500)
    left = X = rng.normal(size=(500, 12)) @ rng.normal(size=(12, 12)) + rng.normal(size=(3, 12))[z]
    for _ in range(3):
        weights = LinearProbe("squared", scale=X.var(0).mean() ** 0.5).fit(left, z).coef_.numpy()
        left = left - left @ np.linalg.pinv(weights, rcond=1e-6) @ weights
    eraser = Inlp(3, loss="squared", tolerance=None).fit(X, concept=z)
    np.testing.assert_allclose(eraser.transform(X), left, atol=1e-6)
    assert eraser.rank_ == 6 and not np.allclose(eraser.after(2).transform(X), left, atol=0.1)


def readability(X, z):
    """An independent probe's AUC on the last third of the rows, which no eraser saw."""
    probe = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    return cross_val_score(probe, X[2000:], z[2000:], scoring="roc_auc", cv=2).mean()


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_a_rare_class_is_erased(loss):
    blind = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        z = rng.random(4000) < 0.1
        X = rng.normal(size=(4000, 16)) + np.outer(z, np.eye(16)[0])
        erased = Inlp(loss=loss).fit(X[:2000], concept=z[:2000]).transform(X)
        assert readability(erased, z) < 0.6 < 0.68 < readability(X, z)
        with warnings.catch_warnings(record=True, action="always") as caught:
            if Inlp(loss=loss, stop="accuracy").fit(X[:2000], concept=z[:2000]).rank_ == 0:
                blind += "nothing is erased" in str(caught[0].message)
    assert blind >= 6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("column", "unit"), [(5, 1e4), (5, 1e8), (0, 1e4), (0, 1e-4)])
def test_a_column_in_other_units_hides_nothing(column, unit, dtype):
    rng = np.random.default_rng(0)
    y, z = rng.integers(2, size=(2, 4000))
    X = rng.normal(size=(4000, 16)) + 2 * np.c_[z, y, np.zeros((4000, 14))]
    X[:, column] *= unit
    eraser = Inlp().fit(X[:2000].astype(dtype), concept=z[:2000])
    erased = eraser.transform(X.astype(dtype))
    assert readability(erased, z) < 0.58 < 0.9 < readability(X, z)
    assert np.corrcoef(erased[:, 1], X[:, 1])[0, 1] > 0.9  # the task's column is spared
    np.testing.assert_allclose(eraser.after(99).transform(X), eraser.transform(X))


def test_it_says_when_the_rounds_ran_out():
    X, z = stretched()
    with pytest.warns(FitWarning, match="still be read after 1 rounds"):
        Inlp(1).fit(X, concept=z)
    with warnings.catch_warnings(action="error"):
        assert Inlp(Inlp().fit(X, concept=z).rank_).fit(X, concept=z).rank_ > 1


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
@pytest.mark.parametrize("classes", [2, 4])
def test_both_solvers_find_the_same_rounds(loss, classes):
    X, z = stretched(classes)
    quick, full, brief = (
        Inlp(2, loss=loss, tolerance=None, steps=steps).fit_transform(X, concept=z)
        for steps in ("auto", None, 1)
    )
    np.testing.assert_allclose(quick, full, atol=5e-3)
    assert np.allclose(brief, full, atol=5e-3) == (loss == "squared")


def test_far_outliers_are_not_taken_for_another_unit():
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=4000)
    X = rng.normal(size=(4000, 16)) + 3 * np.outer(z, np.eye(16)[0])
    X[:20, 1] += 1000
    assert readability(Inlp().fit(X[:2000], concept=z[:2000]).transform(X), z) < 0.6


@pytest.mark.parametrize("seed", range(5))
def test_with_no_direction_left_it_does_not_ask_for_more_rounds(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(4000) < 0.5
    z = y == (rng.random(4000) < 0.9)
    with pytest.warns(FitWarning) as caught:
        eraser = Inlp().fit(np.c_[y, z] + rng.normal(0, 0.3, (4000, 2)), concept=z)
    assert eraser.rank_ == 2 and not any("max_rounds" in str(w.message) for w in caught)
