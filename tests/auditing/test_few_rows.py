"""A few rows, or a few rows many times over, give no certainty."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from repro import audit
from repro.auditing import audit_table, example_table
from repro.intervals import rate_interval


def two_small_groups(size, errors=0, n=1000):
    y = np.arange(n) % 2
    c = np.where(np.arange(n) < 2 * size, 1 - y, y)
    return np.where(np.arange(n) < 2 * errors, 0, y), y, c


def draw(n, seed, weight=0.0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    c = np.where(rng.random(n) < 0.8, y, 1 - y)
    return 3 * (y - 0.5 + weight * c) + rng.normal(size=n), y, c


def is_noted(notes):
    return any("repeat another row" in note for note in notes)


def test_the_exact_chance_of_clearing_twice_the_margin_is_under_5_percent_at_every_size():
    cleared = {}
    for size in [*range(3, 130), 200, 400]:
        errors = 0
        while audit(*two_small_groups(size, errors), resamples=19).verdict == "negligible":
            errors += 1
        cleared[size] = stats.binom.cdf(errors - 1, size, 0.1 / 1.05)
    assert max(cleared.values()) <= 0.05
    assert cleared[200] > 0  # a flawless model is cleared once there are enough rows


@pytest.mark.parametrize(("size", "errors"), [(5, 0), (30, 0), (30, 1), (100, 3), (200, 20)])
def test_the_bound_on_a_rate_is_no_tighter_than_the_exact_one(size, errors):
    result = audit(*two_small_groups(size, errors), resamples=19)
    exact = rate_interval(errors, size)[1]
    assert exact <= result.interval[1] * result.gap <= 2 * exact


def test_steady_continuous_scores_of_a_few_rows_clear_nobody():
    jitter = np.random.default_rng(0).normal(0, 0.001, 1000)
    few, many = (audit(f - 0.5 + jitter, y, c) for f, y, c in map(two_small_groups, (10, 100)))
    assert (few.verdict, many.verdict) == ("inconclusive", "negligible")
    assert few.interval[1] >= 1 - 0.05**0.1  # what ten rows can all miss


@pytest.mark.parametrize(("count", "verdict"), [(40, "inconclusive"), (400, "negligible")])
def test_pairs_of_hard_predictions_that_never_flip(count, verdict):
    pair = np.arange(2 * count) // 2
    assert audit(pair % 2, pair % 2, np.arange(2 * count) % 2, pairs=pair).verdict == verdict


@pytest.mark.parametrize("hard", [False, True])
def test_the_rows_needed_clear_a_clean_model_about_four_times_in_five(hard):
    def run(n, seed):
        f, y, c = draw(n, seed)
        return audit(f > 0 if hard else f, y, c, margin=0.15, resamples=19)

    first = run(400, 0)
    assert f"about {first.rows_needed:,} rows" in first.conclusion
    for share, least, most in ((1, 0.6, 0.97), (0.5, 0, 0.4)):
        runs = [run(int(share * first.rows_needed), seed).verdict for seed in range(1, 41)]
        assert least <= runs.count("negligible") / 40 <= most


def test_rows_are_estimated_for_a_tiny_group_and_not_for_a_missing_one():
    needed = audit(*two_small_groups(3, n=100)).rows_needed
    assert audit(*two_small_groups(3 * needed // 100, n=needed)).verdict == "negligible"
    f, y, c = draw(400, 0)
    missing = audit(f, y, c * y)
    assert missing.rows_needed is None and "Add rows of those" in missing.notes[-1]
    assert audit(*draw(2000, 0, weight=0.5)).rows_needed is None


@pytest.mark.parametrize(("rows", "copies", "digits"), [(100, 20, 9), (40, 10, 9), (400, 5, 2)])
def test_copies_count_once_and_are_noted(rows, copies, digits):
    found, trusted = [], []
    for seed in range(15):
        f, y, c = (column.repeat(copies) for column in draw(rows, seed))
        found.append(audit(f.round(digits), y, c, resamples=19))
        trusted.append(audit(f.round(digits), y, c, resamples=19, independent=True))
    assert sum(is_noted(result.notes) for result in found) >= 13
    assert sum(r.p_value <= 0.05 for r in found) <= 3 < sum(r.p_value <= 0.05 for r in trusted)


def test_an_oversampled_minority_and_one_much_copied_row_are_noticed():
    f, y, c = draw(500, 0)
    one = np.flatnonzero((y != c) & (abs(f) < 2))[0]
    for times in (np.where(y != c, 4, 1), np.where(np.arange(500) == one, 200, 1)):
        assert is_noted(audit(f.repeat(times), y.repeat(times), c.repeat(times)).notes)


def test_a_small_copied_group_is_noticed_in_a_large_table():
    f, y, c = draw(130_000, 0)
    times = np.where(y == c, 1, 20 * (np.arange(len(y)) < 150))
    assert is_noted(audit(*(x.repeat(times) for x in (f, y, c))).notes)


@pytest.mark.parametrize("weight", [0, 0.3, 3])
@pytest.mark.parametrize("n", [200, 5000])
def test_rounding_and_saturation_are_not_repetition(n, weight):
    f, y, c = draw(n, 0, weight)
    order = np.lexsort([c, y])  # nor is a sorted table
    for scores in (f.round(1), f.round(3), f.astype(np.float16), f.clip(-2, 2)):
        assert not is_noted(audit(scores[order], y[order], c[order], resamples=19).notes)
    rounded = expit(3 * f).round(2)
    assert not is_noted(audit(rounded, y, c, probabilities=True, resamples=19).notes)


def test_a_text_shows_the_copies_that_hard_predictions_hide():
    once = example_table(100).assign(hard=lambda t: t["clean_score"] > 0)
    once = once[["text", "sentiment", "genre", "hard"]]

    def run(table, **options):
        return audit_table(table, "sentiment", "genre", score="hard", resamples=19, **options)

    copied = pd.concat([once] * 20)
    assert is_noted(run(copied).notes) and not is_noted(run(once).notes)
    assert run(copied).result.interval[1] > 2 * run(copied, independent=True).result.interval[1]
