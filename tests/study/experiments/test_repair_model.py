import numpy as np

from repro.metrics import group_accuracies
from repro.study.experiments.repair_model import _baselines


def test_every_baseline_ignores_a_shortcut_that_an_unweighted_head_takes():
    rng = np.random.default_rng(0)
    y, c = rng.integers(2, size=(2, 8000))
    X = np.c_[2 * y - 1, 4 * c - 2] + rng.normal(size=(8000, 2))
    fit = (np.arange(8000) < 4000) & ((y == c) | (rng.random(8000) < 0.1))
    scores = _baselines(X, fit, y[fit], c[fit], np.arange(sum(fit)) % 5, rng)
    scores["unweighted"] = X @ np.linalg.lstsq(X[fit], 2 * y[fit] - 1)[0]
    worst = {
        name: group_accuracies(((score > 0) == y)[4000:], y[4000:], c[4000:]).min()
        for name, score in scores.items()
    }
    assert worst.pop("unweighted") < 0.5
    assert len(worst) == 3 and min(worst.values()) > 0.78  # the best possible is 0.84
