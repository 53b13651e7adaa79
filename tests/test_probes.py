import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import LinearSVC

from repro import leakage
from repro.probes import LinearProbe


def labelled(classes):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, 600, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    X = (rng.normal(size=(600, 5)) + rng.normal(size=(classes, 5))[y]) @ rng.normal(size=(5, 5))
    return X - X.mean(0), np.array(list("abcd"))[y]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        ("logistic", LogisticRegression(C=1 / 6, solver="newton-cg", tol=1e-10)),
        # liblinear penalises the intercept, unless its column is made huge.
        ("hinge", LinearSVC(C=1 / 6, dual=False, intercept_scaling=1e3, tol=1e-12)),
    ],
)
def test_the_optimum_is_scikit_learns(classes, loss, peer):
    X, y = labelled(classes)
    probe = LinearProbe(loss, alpha=0.01, scale=1.0).fit(X, y)
    np.testing.assert_allclose(probe.coef_, peer.fit(X, y).coef_, atol=1e-3)
    assert probe.score(X, y) == pytest.approx(peer.score(X, y), abs=0.004)
    assert not np.allclose(
        LinearProbe(loss, alpha=1, scale=1.0).fit(X, y).coef_, peer.coef_, atol=1e-2
    )


def test_units_and_offsets_do_not_matter():
    X, y = labelled(2)
    moved = X * 1e6 + 1e9
    expected = LinearProbe().fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        LinearProbe().fit(moved, y).decision_function(moved), expected, atol=1e-4
    )


def test_shuffled_labels_cannot_be_learnt():
    X, y = labelled(2)
    shuffled = np.random.default_rng(1).permutation(y)
    for labels, learnable in ((y, True), (shuffled, False)):
        accuracy = LinearProbe().fit(X[:300], labels[:300]).score(X[300:], labels[300:])
        assert (accuracy > np.mean(labels[300:] == "b") + 0.05) == learnable


@pytest.mark.parametrize("classes", [2, 4])
def test_the_squared_loss_is_ridge_regression(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=300)
    X = rng.normal(size=(300, 6)) + rng.normal(size=(classes, 6))[y]
    probe = LinearProbe("squared", alpha=0.1, scale=1).fit(X, y)
    peer = RidgeClassifier(alpha=0.1 * len(X) / 2).fit(X, y)
    np.testing.assert_allclose(probe.decision_function(X), peer.decision_function(X), atol=1e-9)


def test_rows_and_columns_in_another_order_are_refused():
    X, y = labelled(2)
    frame, labels = pd.DataFrame(X, columns=list("abcde")), pd.Series(y)
    probe = LinearProbe().fit(frame, labels)
    assert probe.score(frame, labels) == probe.score(X, y) > 0.75
    with pytest.raises(ValueError, match="name or order"):
        probe.predict(frame.iloc[:, ::-1])
    for step in (probe.score, probe.fit, leakage):
        with pytest.raises(ValueError, match="another order"):
            step(frame, labels.sort_values())


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_autocast_changes_nothing(loss):
    X, y = labelled(4)
    with torch.autocast("cpu"):
        probe = LinearProbe(loss).fit(torch.tensor(X).float(), y)
    np.testing.assert_allclose(probe.coef_, LinearProbe(loss).fit(X, y).coef_, atol=0.01)


OVERLAPPING_FITS = """
import time
from threading import Thread

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

from repro.probes import LinearProbe

rows, fit = (np.eye(4), [0, 1, 0, 1]), LogisticRegression.fit
LinearProbe().fit(*rows)
before = threadpool_info()
LogisticRegression.fit = lambda *arguments: time.sleep(0.6) or fit(*arguments)
threads = [Thread(target=LinearProbe().fit, args=rows) for _ in range(2)]
for thread in threads:
    thread.start()
    time.sleep(0.3)
for thread in threads:
    thread.join()
assert threadpool_info() == before
"""


def test_fits_that_overlap_leave_the_thread_counts_alone():
    """Each puts back the count that it found, and the second must not find the first's."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", OVERLAPPING_FITS], env=environment)
    assert done.returncode == 0
