import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repro.study.corpora import synthetic_text
from repro.study.corpora.loading import Sizes, largest_sizes, split_corpus
from repro.study.corpora.sampling import sample_at_kappa

ROWS = synthetic_text(4000).assign(group=np.arange(4000) // 3)


@given(n=st.integers(2, 1000), kappa=st.floats(0, 1), seed=st.integers(0, 9))
def test_kappa_is_exact_and_the_task_balanced(n, kappa, seed):
    sample = sample_at_kappa(ROWS, n, kappa, seed)
    assert len(sample) == n and sample.index.is_unique
    assert abs((sample.task == sample.concept).sum() - n * kappa) <= 0.5
    assert abs(sample.task.sum() - n / 2) <= 0.5


def test_seeds_repeat_and_differ():
    first, again, other = (sample_at_kappa(ROWS, 100, 0.8, seed).index for seed in (0, 0, 1))
    assert first.equals(again) and set(first) != set(other)


def test_a_group_that_is_too_small_is_named():
    with pytest.raises(ValueError, match="task=0, concept=0 has 1000 rows, but 1350 are needed"):
        sample_at_kappa(ROWS, 3000, 0.9)
    with pytest.raises(ValueError, match="between 0 and 1"):
        sample_at_kappa(ROWS, 10, 80)


def test_the_parts_share_no_row_and_the_test_no_group():
    rows = split_corpus(ROWS, Sizes(400, 400, 80, 200), [0.95])
    part = dict(list(rows.groupby("part")))
    assert rows.text.is_unique
    assert set(part["clean"].concept) == {0}
    assert part["test"].groupby(["task", "concept"]).size().tolist() == [50] * 4
    side = rows.part.replace({"clean": "train", "pool": "train"})
    assert side.groupby(rows.group).nunique().max() == 1 < rows.groupby("group").size().max()
    assert len(sample_at_kappa(part["pool"], 400, 0.95)) == 400


def test_the_largest_sizes_can_be_drawn_at_every_kappa():
    lopsided = pd.concat([ROWS.query("concept == 0"), ROWS.query("concept == 1").head(500)])
    sizes = largest_sizes(lopsided, Sizes(9999, 9999, 9999, 40))
    assert sizes.test_rows == 40 and sizes.train_rows > 300
    pool = split_corpus(lopsided, sizes, [1.0]).query("part == 'pool'")
    assert all(len(sample_at_kappa(pool, sizes.train_rows, k)) for k in (0.5, 1.0))
    with pytest.raises(ValueError, match="too small"):
        largest_sizes(ROWS.head(20), sizes)


def test_the_intervention_changes_the_length_and_nothing_else():
    for row in synthetic_text(40, 0.8).itertuples():
        short, long = sorted((row.text, row.intervened), key=len)
        assert long == short + " pad" * 10 and len(short.split()) == 10
        assert (row.text == long) == row.concept


def test_noise_flips_both_labels_independently_and_leaves_the_text():
    clean, noisy = synthetic_text(4000, 0.8), synthetic_text(4000, 0.8, noise=0.3)
    task, concept = clean.task != noisy.task, clean.concept != noisy.concept
    assert clean.text.equals(noisy.text)
    np.testing.assert_allclose(
        [task.mean(), concept.mean(), (task & concept).mean()], [0.3, 0.3, 0.09], atol=0.025
    )
