"""The clean heads are clean, and amnesic probing convicts them only under correlation."""

import numpy as np
import pytest
import torch
from scipy.stats import norm

from repro import Leace, MeanProjection
from repro.erasure import Splince
from repro.errors import InputError
from repro.study.corpora.sampling import sample_at_kappa
from repro.study.experiments import conviction
from repro.study.experiments.conviction import SIGNAL, Config, convict
from repro.study.experiments.edited_texts import pairs

GAUSSIAN = conviction.gaussian(Config())


@pytest.mark.parametrize("eraser", [MeanProjection, Leace, Splince])
@pytest.mark.parametrize("kappa", [0.5, 0.7, 0.9])
def test_the_closed_form(eraser, kappa):
    rows = sample_at_kappa(GAUSSIAN.rows, 30_000, kappa)
    task = rows["task"].to_numpy() if eraser is Splince else None
    erased = eraser().fit_transform(GAUSSIAN.vectors[rows.index], task, concept=[*rows["concept"]])
    accuracy = np.mean((erased @ GAUSSIAN.head[:-1] > 0) == rows["task"])
    shares = np.array([kappa, 1 - kappa])
    expected = shares @ norm.cdf(2 * SIGNAL * (1 - shares) / np.hypot(1, 2 * kappa - 1))
    assert accuracy == pytest.approx(expected, abs=0.015)


def test_the_synthetic_head_follows_the_task_and_not_the_padding(tiny_bert):
    task = conviction.synthetic(Config(vectors=tiny_bert))
    scores = task.vectors @ task.head[:-1]
    padding, words = (np.diff(scores[pairs(task.rows, label)]) for label in ("concept", "task"))
    assert abs(padding).max() < 1e-3 and words.min() > 1


def test_the_protocol_convicts_a_clean_head_only_under_correlation():
    low, high = (convict(Config(kappa=k, seeds=1), torch.device("cpu")) for k in (0.5, 0.9))
    assert not low.both.any() and high.both.all()


def test_an_unknown_scenario_is_refused():
    with pytest.raises(InputError, match="scenario"):
        Config(scenario="gauss")
