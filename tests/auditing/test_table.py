import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from repro import audit
from repro.auditing import audit_table, example_table
from repro.errors import InputError

REVIEWS = example_table(400)
EXPECTED = audit(REVIEWS["shortcut_score"], REVIEWS["sentiment"], REVIEWS["genre"])


def run(table=REVIEWS, **options):
    return audit_table(table, "sentiment", "genre", **{"score": "shortcut_score"} | options)


def test_the_example_has_one_clean_model_and_one_that_is_not():
    reviews = example_table(20_000, kappa=0.7)
    clean, shortcut = (run(reviews, score=s).result for s in ("clean_score", "shortcut_score"))
    assert (clean.verdict, shortcut.verdict) == ("negligible", "depends")
    assert shortcut.effect * shortcut.gap == pytest.approx(1.5, abs=0.15)
    assert shortcut.kappa == pytest.approx(0.7, abs=0.01)


def test_an_untidy_file_gives_the_clean_result_and_says_what_it_did(tmp_path):
    untidy = REVIEWS.replace({"genre": {"comedy": "NA", "horror": "None"}})
    untidy.loc[:9, "sentiment"] = untidy["sentiment"].str.upper() + " "
    gaps = [untidy[:2].assign(genre=""), untidy[:1].assign(shortcut_score=np.nan)]
    text = pd.concat([untidy, *gaps]).to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "t.csv").write_text("Reviews\n\n" + text, encoding="utf-16")
    audited = run(tmp_path / "t.csv")
    assert audited.result.interval == pytest.approx(EXPECTED.interval)
    assert set(audited.result.cells["concept"]) == {"NA", "None"}
    assert (
        "3 of 403 rows for missing values (2 in 'genre', 1 in 'shortcut_score')" in audited.notes[0]
    )


def test_na_is_neither_a_class_nor_a_gap_in_silence():
    assert (
        "Left out 20 of 60 rows" in run(REVIEWS[:60].assign(genre=["0", "1", "NA"] * 20)).notes[0]
    )
    with pytest.raises(InputError, match="'NA' could be a label or a gap"):
        run(REVIEWS[:60].assign(genre=["EU", "AS", "NA"] * 20))


def test_identical_twin_columns_are_one_column(tmp_path):
    twins = REVIEWS[["sentiment", "genre", "shortcut_score", "shortcut_score"]]
    twins.to_csv(tmp_path / "t.csv", index=False)
    assert run(tmp_path / "t.csv").result.interval == pytest.approx(EXPECTED.interval)


def test_probabilities_are_recognised_unless_told_otherwise():
    table = REVIEWS.assign(shortcut_score=expit(REVIEWS["shortcut_score"]))
    assert run(table).result.effect == pytest.approx(EXPECTED.effect)
    assert "read as probabilities" in run(table).result.conclusion
    assert run(table, probabilities=False).result.effect != pytest.approx(EXPECTED.effect)


@pytest.mark.parametrize("names", [("2", "10"), ("-1", "1"), ("No", "Yes"), ("spam", "ham")])
def test_one_score_finds_its_positive_label(names):
    table = REVIEWS.replace({"sentiment": dict(zip(("negative", "positive"), names, strict=True))})
    assert run(table).settings["classes"] == list(names)
    assert f"high 'shortcut_score' stands for {names[1]!r}" in run(table).notes[-1]
    with pytest.raises(InputError, match="wrong classes"):
        run(table, classes=names[::-1])


def test_many_scores_are_matched_by_name_or_by_classes_and_never_by_luck():
    rng = np.random.default_rng(0)
    y, c = rng.integers(3, size=(2, 300))
    logits = 3 * np.eye(3)[y] + rng.normal(size=(300, 3))
    labels = np.array(["toxic", "not_toxic", "unsure"])
    table = pd.DataFrame(logits, columns=[f"logit_{label}" for label in labels])
    table = table.assign(sentiment=labels[y], genre=c, packed=list(logits))
    expected = pytest.approx(audit(logits, y, c).interval)
    assert run(table, score=list(table.columns[[2, 0, 1]])).result.interval == expected
    assert (
        run(table, score="packed", classes=np.char.upper(labels).tolist()).result.interval
        == expected
    )
    assert run(table.assign(sentiment=y), score="packed").result.interval == expected
    with pytest.raises(InputError, match="Name the labels in that order with --classes"):
        run(table, score="packed")


def test_groups_given_and_pairs_reach_the_audit():
    table = REVIEWS.assign(author=np.arange(400) // 4, length=REVIEWS["text"].str.len() * 1.5)
    direct = audit(
        *(table[c] for c in ("shortcut_score", "sentiment", "genre", "author", "length"))
    )
    assert direct.interval != pytest.approx(EXPECTED.interval)
    assert run(table, groups="author", given="length").result.effect == pytest.approx(direct.effect)
    both = pd.concat([table.assign(genre=genre, pair=table.index) for genre in "ab"])
    both.iloc[0, both.columns.get_loc("shortcut_score")] = np.nan  # its partner goes too
    paired = run(both, pairs="pair").result
    assert (paired.verdict, paired.causal, paired.n) == ("negligible", True, 798)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({}, {"score": None}, "either --score"),
        ({}, {"text": "text"}, "either --score"),
        ({}, {"score": "logit"}, "no column 'logit'.*'clean_score'"),
        ({"genre": REVIEWS["text"]}, {}, "class per row"),
        ({"genre": ""}, {}, "Every row has a missing value"),
        ({"sentiment": "good"}, {}, "only one class"),
        ({"sentiment": "good"}, {"score": None, "predicted": "genre"}, "only one class"),
        ({"age": [*map(str, range(399)), "old"]}, {"given": "age"}, "holds 'old'"),
    ],
)
def test_a_table_that_cannot_be_audited_is_refused_with_the_cause(change, options, cause):
    with pytest.raises(InputError, match=cause):
        run(REVIEWS.assign(**change), **options)


def test_the_repair_that_is_advised_does_not_write_over_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(sure_labels=True).command.endswith("--out repaired --sure-labels")
    (tmp_path / "repaired" / "model").mkdir(parents=True)
    assert "--out repaired-again " in run(sure_labels=True).command


def test_rows_hold_the_scores_as_they_were_compared():
    audited = run(REVIEWS.assign(shortcut_score=expit(REVIEWS["shortcut_score"])))
    assert audited.rows["score"].to_numpy() == pytest.approx(REVIEWS["shortcut_score"], abs=1e-6)
    assert "own_scores" not in audited.to_dict()
