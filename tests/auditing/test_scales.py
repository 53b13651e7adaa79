"""Each kind of score gives the answer of the logits behind it, or a refusal that names a flag."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from repro import audit
from repro.auditing import audit_table
from repro.errors import InputError

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=2000)
C = np.where(RNG.random(2000) < 0.7, Y, 1 - Y)
NAMES = np.array(["neg", "pos"])
# The first is so sure of itself that its effect, 0.2 in logits, vanishes in probabilities.
SURE = 10 * (Y - 0.5 + 0.2 * (C - 0.5)) + 0.7 * RNG.normal(size=2000)
UNSURE = 3 * (Y - 0.5 + 0.3 * (C - 0.5)) + 1.5 * RNG.normal(size=2000)
P, TRUTH = expit(SURE), audit(SURE, Y, C)


def as_arrays(scores, task=Y, **options):
    return audit(scores, task, C, resamples=99, **options)


def as_table(scores, task=Y, predicted=None, **options):
    columns = pd.DataFrame(scores).add_prefix("score_")
    table = columns.assign(y=task, c=C, **({} if predicted is None else {"label": predicted}))
    options |= {"score": list(columns), "predicted": None if predicted is None else "label"}
    return audit_table(table, "y", "c", resamples=99, **options).result


both_ways = pytest.mark.parametrize("run", [as_arrays, as_table])


def first_is(value, scores):
    return np.r_[value, scores[1:]]


@both_ways
def test_ordinary_scores_are_quiet_and_their_reading_is_told(run):
    for scores, options, scale in [
        (SURE, {}, "logits"),
        (P, {}, "probabilities"),
        (P, {"probabilities": True}, "probabilities"),
        (np.c_[1 - P, P], {}, "probabilities"),
        (100 * np.c_[1 - P, P], {}, "percentages"),
        (np.log(np.c_[1 - P, P]), {}, "logits"),
        (np.c_[10 - SURE, 10 + SURE], {}, "logits"),
    ]:
        result = run(scores, **options)
        assert result.interval == pytest.approx(TRUTH.interval)
        assert (result.verdict, result.notes, result.to_dict()["scale"]) == ("depends", (), scale)
        assert f"read as {scale}" in result.conclusion


@both_ways
@pytest.mark.parametrize(
    ("scores", "scale"),
    [(100 * P, "percentages"), (np.log(P), "log-probabilities")],
    ids=["percentages", "logs"],
)
def test_scores_that_may_be_on_another_scale_are_refused_and_the_flag_settles_it(
    run, scores, scale
):
    with pytest.raises(InputError, match=f"--scale {scale}"):
        run(scores)
    assert run(scores, scale=scale).interval == pytest.approx(TRUTH.interval)
    assert run(scores, scale="ratings").effect != pytest.approx(TRUTH.effect, abs=0.1)


@both_ways
def test_probabilities_are_taken_for_logits_only_on_request(run):
    assert run(P).verdict == "depends"
    assert run(P, scale="logits").verdict == run(P, probabilities=False).verdict == "negligible"


@both_ways
def test_percentages_of_a_rare_class_are_not_taken_for_ratings(run):
    with pytest.raises(InputError, match="--scale percentages"):
        run(100 * expit(UNSURE - 8))


@pytest.mark.parametrize("value", [-1e-7, 1.0000001, 1.0009])
def test_rounding_may_carry_a_probability_past_its_end(value):
    scores = P.copy()
    scores[P.argmin() if value < 0 else P.argmax()] = value
    for result in (
        as_table(scores),
        as_arrays(scores, probabilities=True),
        as_arrays(100 * scores, scale="percentages"),
    ):
        assert result.interval == pytest.approx(TRUTH.interval, abs=1e-3)


@both_ways
@pytest.mark.parametrize(
    "scores", [first_is(1.01, P), first_is(-1, P), first_is(-1, 100 * P), first_is(-1, P / 4)]
)
def test_a_stray_value_does_not_turn_probabilities_into_logits(run, scores):
    with pytest.raises(InputError, match="out of range and give --scale p"):
        run(scores)
    with pytest.raises(InputError, match="one score is"):
        run(scores, probabilities=True)


@both_ways
@pytest.mark.parametrize(("shift", "scale"), [(15, "ratings"), (500, None), (-15, "ratings")])
def test_scores_of_one_sign_keep_their_effect_and_have_rates_only_at_a_threshold(run, shift, scale):
    expected, result = audit(UNSURE, Y, C), run(UNSURE + shift, scale=scale)
    assert (result.scale, result.verdict) == ("ratings", "depends")
    assert result.interval == pytest.approx(expected.interval)
    assert result.cells["tpr"].isna().all() and "--threshold" in " ".join(result.notes)
    assert (
        run(UNSURE + shift, scale=scale, threshold=shift).cells["tpr"].equals(expected.cells["tpr"])
    )


@both_ways
def test_deciles_have_the_rates_of_their_threshold(run):
    deciles = pd.qcut(UNSURE, 10, labels=False) + 1
    assert run(deciles).cells["tpr"].isna().all()
    result = run(deciles, threshold=5)
    rates = pd.Series((deciles >= 5) == Y).groupby([Y, C]).mean()
    assert result.cells["tpr"].tolist() == pytest.approx(rates.tolist())
    assert (result.verdict, result.threshold) == ("depends", 5)
    assert "ratings, with 5 or more" in result.conclusion


@both_ways
def test_hard_predictions_mean_the_same_in_every_coding(run):
    hard = (UNSURE > 0).astype(int)
    rate = pd.Series(hard).groupby([Y, C]).mean()
    widest = rate.unstack().diff(axis=1).abs().max(axis=None)
    expected = run(hard)
    assert expected.effect * expected.gap == pytest.approx(widest)
    assert run(hard, probabilities=True).interval == pytest.approx(expected.interval)
    for result in (
        run(hard == 1),
        run(2 * hard - 1),
        run(100 * hard),
        run(hard + 1, Y + 1),
        run(np.eye(2)[hard]),
        run(NAMES[hard], NAMES[Y]),
        run(None, NAMES[Y], predicted=NAMES[hard]),
    ):
        assert (result.scale, result.verdict) == ("predictions", "depends")
        assert result.interval == pytest.approx(expected.interval)
        assert result.cells["tpr"].equals(expected.cells["tpr"])


@both_ways
@pytest.mark.parametrize("top", [1, 100])
def test_the_confidence_in_the_top_class_needs_its_label(run, top):
    confidence, label, expected = top * expit(abs(UNSURE)), (UNSURE > 0) * 1, audit(UNSURE, Y, C)
    for options in ({}, {"scale": "probabilities" if top == 1 else "percentages"}):
        with pytest.raises(InputError, match="--predicted"):
            run(confidence, **options)
    result = run(confidence, predicted=label)
    assert result.interval == pytest.approx(expected.interval)
    assert result.scale == "confidence" and result.cells["tpr"].equals(expected.cells["tpr"])
    with pytest.raises(InputError, match="must be the confidence"):
        run(top * expit(UNSURE), predicted=label)


@both_ways
def test_probabilities_that_are_all_high_need_a_threshold(run):
    assert run(expit(UNSURE + 9), threshold=expit(9)).effect == pytest.approx(run(UNSURE).effect)
    named = run(expit(UNSURE + 9), scale="probabilities")  # or a name, since they rise plainly
    assert named.effect == pytest.approx(run(UNSURE).effect)


@both_ways
def test_three_classes_as_labels_or_confidence(run):
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=2000)
    logits = 2 * np.eye(3)[y] + rng.normal(size=(2000, 3)) + 1.5 * np.outer(C, [1, 0, 0])
    label, confidence = logits.argmax(1), softmax(logits, axis=1).max(1)
    full, hard, both = run(logits, y), run(label, y), run(confidence, y, predicted=label)
    assert hard.interval == pytest.approx(run(np.eye(3)[label], y).interval)
    for result in (hard, both):
        assert result.verdict == "depends" and result.cells["tpr"].equals(full.cells["tpr"])
    with pytest.raises(InputError, match="--predicted"):
        run(confidence, y)


def test_a_pipelines_numbered_labels_follow_classes():
    label, confidence = np.where(UNSURE > 0, "LABEL_0", "LABEL_1"), expit(abs(UNSURE))
    expected = pytest.approx(audit(UNSURE, Y, C).interval)
    assert as_table(confidence, 1 - Y, label).interval == expected
    assert as_table(confidence, NAMES[Y], label, classes=["pos", "neg"]).interval == expected
    with pytest.raises(InputError, match="--classes"):
        as_table(confidence, NAMES[Y], label)


@both_ways
@pytest.mark.parametrize(
    ("scores", "options", "cause"),
    [
        (SURE, {"scale": "stars"}, "scale must be one of.*'stars'"),
        (P, {"scale": "ratings", "probabilities": True}, "cannot be both"),
        (P, {"scale": "predictions"}, "Predictions are"),
        (SURE, {"scale": "log-probabilities"}, "at or below 0"),
        (P, {"probabilities": True, "threshold": 50}, "between 0 and 1"),
        (SURE, {"threshold": np.nan}, "must be a number"),
        (np.c_[-SURE, SURE], {"threshold": 0}, "single score"),
    ],
)
def test_options_that_do_not_fit_the_scores_are_refused(run, scores, options, cause):
    with pytest.raises(InputError, match=cause):
        run(scores, **options)
