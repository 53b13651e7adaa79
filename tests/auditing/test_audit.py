import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.metrics import recall_score

from repro import audit
from repro.auditing._comparisons import Contrast
from repro.errors import InputError


def draw(n=2000, kappa=0.8, weight=0.0, seed=0):
    """The gap between the task classes is 3, and the true effect is `weight`."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    c = np.where(rng.random(n) < kappa, y, 1 - y)
    return 3 * (y - 0.5 + weight * (c - 0.5)) + rng.normal(size=n), y, c


def part(result, **where):
    chosen = result.effects.loc[(result.effects[list(where)] == pd.Series(where)).all(axis=1)]
    return chosen.squeeze()


@pytest.mark.parametrize(
    ("n", "kappa", "weight", "verdict"),
    [
        (2000, 0.8, 0.25, "depends"),
        (20_000, 0.8, 0.0, "negligible"),
        (200, 0.8, 0.0, "inconclusive"),
        (2000, 1.0, 1.0, "not identifiable"),
        (2000, 0.0, 1.0, "not identifiable"),
    ],
)
def test_the_four_verdicts(n, kappa, weight, verdict):
    assert audit(*draw(n, kappa, weight)).verdict == verdict


def test_a_real_but_tiny_effect_is_negligible_unless_the_margin_is_smaller():
    rows = draw(200_000, weight=0.02)
    assert audit(*rows, resamples=99).p_value == 0.01
    assert audit(*rows, resamples=99).verdict == "negligible"
    assert audit(*rows, margin=0.005, resamples=99, sure_labels=True).verdict == "depends"


def test_opposite_signs_and_unequal_spreads_are_not_cleared():
    f, y, c = draw(20_000)
    xor = audit(f + 0.75 * (c == y), y, c)
    assert part(xor, task=0, measure="location").effect == pytest.approx(-0.75 / 3, abs=0.03)
    assert part(xor, task=1, measure="location").effect == pytest.approx(0.75 / 3, abs=0.03)
    wider = audit(f + (f - 3 * (y - 0.5)) * c, y, c)
    assert part(wider, task=1, measure="spread").effect == pytest.approx(1 / 3, abs=0.03)
    assert xor.verdict == wider.verdict == "depends"


def test_the_gap_is_not_widened_by_the_concept():
    result = audit(*draw(20_000, kappa=0.9, weight=1.0))
    assert result.gap == pytest.approx(3, abs=0.1)
    assert result.interval[0] < 1 < result.interval[1] < 1.15


def test_a_head_that_reads_only_the_concept_depends_on_it():
    _, y, c = draw()
    result = audit(2.0 * c - 1, y, c)
    assert result.verdict == "depends"
    assert result.interval[1] == np.inf
    assert audit(np.zeros(len(y)), y, c).verdict == "inconclusive"


def test_the_standard_error_is_welchs():
    rng = np.random.default_rng(0)
    small, large = rng.normal(1, 3, 30), rng.normal(0, 1, 200)
    inside = np.repeat([1, 0], [30, 200])
    found = Contrast(inside, 0 * inside, None).location(np.r_[small, large][:, None])
    welch = stats.ttest_ind(small, large, equal_var=False)
    assert found.value / found.error == pytest.approx(welch.statistic)


def test_copies_in_a_cluster_count_once():
    rng = np.random.default_rng(0)
    values, inside = rng.normal(size=40), np.arange(40) % 2
    copies = np.arange(40).repeat(7)
    found = Contrast(inside[copies], 0 * copies, copies).location(values[copies, None])
    welch = stats.ttest_ind(values[inside == 1], values[inside == 0], equal_var=False)
    assert found.value / found.error == pytest.approx(welch.statistic)


def test_the_p_value_is_exact_over_every_placing_of_a_tiny_minority():
    scores, y = np.r_[np.arange(12.0) ** 2, 200, 201], np.repeat([0, 1], [12, 2])
    p = [
        audit(scores, y, np.isin(np.arange(14), chosen), resamples=1999).p_value
        for chosen in itertools.combinations(range(12), 2)
    ]
    for level in (0.1, 0.3, 0.6):
        assert level - 0.1 < np.mean(np.array(p) <= level) <= level + 0.02


def test_sign_flips_keep_their_level_with_ties_and_a_small_group():
    rng, y = np.random.default_rng(0), np.arange(10_200) % 2
    c = np.arange(len(y)) < 40  # these rows are mostly all right, which must not look steady
    predictions = (np.where(rng.random(len(y)) < 0.98, y, 1 - y) - 0.5 for _ in range(60))
    p = np.array(
        [audit(f, y, c, resamples=99, random_state=i).p_value for i, f in enumerate(predictions)]
    )
    assert (p <= 0.05).sum() <= stats.binom.ppf(0.999, 60, 0.05)
    assert audit(np.where(c, 0.5 - y, y - 0.5), y, c).p_value <= 0.05


def test_groups_stop_copied_rows_from_counting_as_evidence():
    copies = np.arange(100).repeat(20)
    marked, unmarked = [], []
    for seed in range(40):
        rows = [column[copies] for column in draw(100, 0.6, seed=seed)]
        marked.append(audit(*rows, groups=copies, resamples=99).p_value)
        unmarked.append(audit(*rows, resamples=19, independent=True).p_value)
    assert np.mean(np.array(marked) <= 0.05) < 0.2
    assert np.mean(np.array(unmarked) <= 0.05) > 0.8
    assert audit(*draw(weight=0.5), groups=copies).verdict == "depends"


@pytest.mark.parametrize("kind", ["label", "quantity"])
def test_given_blocks_a_path_through_another_attribute_and_no_other(kind):
    f, y, c = draw(30_000, 0.6)
    other = c + np.random.default_rng(1).normal(size=len(c))
    other = other if kind == "quantity" else (other > 0.5) * 2
    assert audit(f + other, y, c).verdict == "depends"
    assert audit(f + other, y, c, given=other).verdict == "negligible"
    both = audit(f + other + 0.6 * c, y, c, given=pd.DataFrame({"a": other, "b": y}))
    assert both.effect * both.gap == pytest.approx(0.6, abs=0.05)
    assert audit(f, y, c, given=[other, c]).verdict == "not identifiable"


@pytest.mark.parametrize("values", [3, 50])
def test_minus_100_is_a_number_like_any_other_in_given(values):
    f, y, c = draw()
    other = np.arange(len(f)) % values
    shifted = audit(f, y, c, given=other - 100)
    assert shifted.interval == pytest.approx(audit(f, y, c, given=other).interval)


def test_what_was_never_compared_is_never_negligible():
    f, y, c = draw(40_000, 0.5)
    assert audit(f, y, c).verdict == "negligible"
    assert audit(f, y, c * y).interval[1] == np.inf  # one combination is empty
    assert audit(f, y, np.where(np.arange(len(c)) < 3, 2, c)).interval[1] == np.inf
    # In strata of two rows, a doubled spread is invisible.
    twins, side = np.arange(len(f)) // 2, np.arange(len(f)) % 2
    wider = 3 * (y[twins] - 0.5) + (f - 3 * (y - 0.5)) * (1 + side)
    assert audit(wider, y[twins], side, given=twins.astype(str)).verdict != "negligible"


def test_many_classes_show_where_the_effect_lies():
    rng = np.random.default_rng(0)
    y, c = rng.integers(4, size=(2, 12_000))
    logits = 4 * np.eye(4)[y] + rng.normal(size=(len(y), 4)) + 50 * rng.normal(size=(len(y), 1))
    assert audit(logits, y, c, margin=0.1).verdict == "negligible"
    logits[(y == 1) & (c == 2), 3] += 2  # a wrong class's logit, in one cell
    result = audit(logits, y, c, margin=0.1)
    top = result.largest(1).squeeze()
    assert (result.verdict, top.task, top.output) == ("depends", 1, 3)
    sign = {top.concept: 1, top.against: -1}[2]
    assert top.lower < sign * 2 / (4 * 4 / 3) < top.upper
    recall = [recall_score(y[m], logits[m].argmax(1), average=None)[1] for m in (c == 2, c != 2)]
    cell = result.cells.query("task == 1 and concept == 2").squeeze()
    assert (cell.tpr, cell.tpr_gap) == pytest.approx((recall[0], recall[0] - recall[1]))
    assert cell.rows == np.sum((y == 1) & (c == 2))
    as_probabilities = audit(softmax(logits, axis=1), y, c, margin=0.1, probabilities=True)
    assert as_probabilities.interval == pytest.approx(result.interval)


def test_the_form_of_the_input_does_not_matter():
    import torch

    f, y, c = draw(weight=0.1)
    names, expected = np.array(["spam", "ham"])[y], audit(f, y, c)
    for same in (
        audit(np.c_[-f, f] * 7, 2 * y - 1, c == 1),
        audit(torch.tensor(f, requires_grad=True), torch.tensor(y), c.tolist()),
        audit(pd.Series(f), pd.Series(names), pd.Categorical(c), classes=["spam", "ham"]),
        audit(expit(f), y, c, probabilities=True),
    ):
        assert (same.p_value, *same.interval) == pytest.approx(
            (expected.p_value, *expected.interval)
        )
        assert not same.notes
    assert expected.kappa == np.mean(y == c) == audit(f, y, 1 - c).kappa
    with pytest.raises(InputError, match="wrong classes"):
        audit(f, names, c)
    assert "probabilities" in audit(expit(f), y, c).conclusion


def test_the_label_noise_matches_the_closed_form_and_the_truth():
    f, y, c = draw(100_000)
    noisy = np.where(np.random.default_rng(1).random(len(y)) < 0.05, 1 - y, y)
    result = audit(f, noisy, c, resamples=99)
    _, task, concept = np.linalg.lstsq(np.c_[np.ones(len(y)), noisy, c], f)[0]
    ratio, r = concept / task, np.corrcoef(noisy, c)[0, 1]
    closed_form = (1 - np.sqrt(r * (1 + ratio * r) / (ratio + r))) / 2
    assert result.verdict == "depends"
    assert result.label_noise == pytest.approx(closed_form, rel=0.05)
    assert result.label_noise == pytest.approx(0.05, rel=0.1)


def test_label_noise_is_recovered_with_three_unequal_classes():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 60_000, p=[0.5, 0.3, 0.2])
    c, noisy = (
        np.where(rng.random(len(y)) < p, y, (y + rng.integers(1, 3, len(y))) % 3)
        for p in (0.7, 0.92)
    )
    result = audit(4 * np.eye(3)[y] + rng.normal(size=(len(y), 3)), noisy, c, resamples=99)
    assert result.label_noise == pytest.approx(0.08, rel=0.15)


@pytest.mark.parametrize(("kappa", "weight"), [(0.5, 0.3), (0.8, -0.3)])
def test_noise_cannot_explain_an_effect_without_or_against_the_correlation(kappa, weight):
    result = audit(*draw(20_000, kappa, weight))
    assert (result.verdict, result.label_noise) == ("depends", None)


def test_noise_cannot_exceed_the_share_of_the_models_mistakes():
    f, y, c = draw(20_000, weight=0.15)
    sharper = audit(f + 3 * (y - 0.5 + 0.15 * (c - 0.5)), y, c)  # the same effect, and few mistakes
    assert audit(f, y, c).label_noise == pytest.approx(0.033, abs=0.01)
    assert (sharper.verdict, sharper.label_noise) == ("depends", None)


def test_an_effect_of_the_detectable_size_is_usually_found():
    size = audit(*draw()).detectable
    for share, least, most in ((1.0, 0.65, 0.95), (0.5, 0.0, 0.3)):
        found = [
            audit(f + 3 * share * size * (y == 0) * c, y, c, resamples=19, sure_labels=True).verdict
            for f, y, c in (draw(seed=seed) for seed in range(100))
        ]
        assert least <= found.count("depends") / 100 <= most


def test_only_pairs_earn_a_causal_word():
    f, y, _ = draw(300)
    pair, c = np.arange(600) // 2, np.arange(600) % 2

    def edited(change):
        return audit(f[pair] + c * change, y[pair], c, pairs=pair)

    assert edited(0.0).verdict == "negligible"
    assert audit(f[pair], y[pair], c).verdict == "inconclusive"
    shifted = edited(0.6)
    assert (shifted.verdict, shifted.causal, shifted.p_value) == ("depends", True, 0.001)
    assert shifted.effect * shifted.gap == pytest.approx(0.6)
    both_ways = edited(np.where(pair % 2, 0.6, -0.6))  # not cleared, though the mean is zero
    assert both_ways.verdict == "inconclusive" and "both ways" in both_ways.notes[-1]
    assert "changes" in shifted.conclusion
    assert "changes" not in audit(*draw(weight=0.5)).conclusion


def test_memory_grows_in_step_with_the_rows():
    rows = draw(200_000)
    tracemalloc.start()
    audit(*rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak / 200_000 < 1000  # bytes a row


F, Y, C = draw(100)
ROW = np.arange(100)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scores": np.r_[F[:-1], np.nan]}, "NaN.* row 99"),
        ({"scores": ["high"] * 100}, "real numbers"),
        ({"scores": []}, "shape"),
        ({"task": Y[:50]}, r"shape \(50,\).*to match task"),
        ({"concept": C[:50]}, "lengths differ"),
        ({"task": 0 * Y}, "only one class"),
        ({"task": ROW % 3}, "for 2 classes, but the labels are '0', '1', '2'"),
        ({"concept": ["a", None] * 50}, "missing label.* row 1"),
        ({"concept": F}, "class per row"),
        ({"groups": ROW % 5}, "only 5 clusters"),
        ({"classes": ["no", "yes"]}, "lacks the label 0"),
        ({"probabilities": True}, "between 0 and 1"),
        ({"scores": np.full((100, 2), 0.9), "probabilities": True}, "add up"),
        ({"margin": 0}, "margin"),
        ({"resamples": 5}, "resamples"),
        ({"random_state": -1}, "seed"),
        ({"pairs": ROW // 2}, "one concept class only"),
        ({"pairs": ROW // 2, "concept": ROW % 2}, "differ in the task label"),
        ({"pairs": ROW // 2, "given": C}, "leave out given"),
    ],
)
def test_bad_input_is_refused_with_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        audit(**{"scores": F, "task": Y, "concept": C} | change)


def test_the_limit_on_classes():
    f, y, _ = draw(1000)
    assert audit(f, y, np.arange(1000) % 250, resamples=19).verdict == "inconclusive"
    with pytest.raises(InputError, match="limit is 250"):
        audit(f, y, np.arange(1000) % 251)
