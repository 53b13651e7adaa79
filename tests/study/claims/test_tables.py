"""Each rule of Parts III and IV follows its table, case by case and in the right direction."""

import pandas as pd
import pytest

from repro.study.claims import Claim, Verdict
from repro.study.claims import amnesic_tables as rules
from repro.study.claims.judging import published_rows
from repro.study.experiments.amnesic import PROPERTIES, SETTINGS, pooled

BERT = published_rows("amnesic", setting=SETTINGS, property=PROPERTIES, seed=0)
MASKED = BERT[BERT.setting == "masked"]
ROW = Claim("A source", "A claim.", "", "", Verdict.NOT_RUN, "amnesic/probing")


def changed(table, where, **values):
    table = table.copy()
    rows = table.eval(where)
    assert rows.any()
    table.loc[rows, list(values)] = list(values.values())
    return table


def failed(rule, table):
    return {case for case, met in rule.find(table)[1].items() if not met}


# One planted change moves exactly one case, and in the stated direction.
@pytest.mark.parametrize(
    ("rule", "table", "where", "values", "case", "then_holds"),
    [
        (
            rules.RULES["probing"],
            MASKED,
            "method == 'MP' and property == 'dep'",
            {"accuracy": 0.17},
            "for MP",
            False,
        ),
        (
            rules.RULES["probing"],
            MASKED,
            "method == 'INLP' and property == 'c-pos'",
            {"accuracy": 0.21},
            "for INLP on c-pos",
            True,
        ),
        (
            rules.RULES["precise pass"],
            MASKED,
            "method == 'LEACE' and property == 'dep' and control == 'random, nominal'",
            {"excess_low": 0},
            "for LEACE",
            False,
        ),
        (
            rules.RULES["inlp costs more"],
            MASKED,
            "method == 'MP' and property == 'f-pos'",
            {"accuracy": 0.1},
            "against MP",
            False,
        ),
        (
            rules.RULES["inlp fails"],
            MASKED,
            "property == 'dep' and control == 'random, nominal'",
            {"excess_low": -0.01},
            "on dep",
            True,
        ),
        (
            rules.RULES["equal rank"],
            BERT,
            "setting == 'masked' and property == 'dep' and control == 'random'",
            {"excess_low": -0.01},
            "on masked dep",
            True,
        ),
        (
            rules.RULES["selectivity"],
            MASKED,
            "method == 'MP' and property == 'c-pos' and labels == 'gold'",
            {"accuracy": 0.6},
            "for MP",
            False,
        ),
        (
            rules.RULES["geometry"],
            MASKED,
            "method == 'MP' and property == 'dep'",
            {"rank_change": 700},
            "by rank",
            False,
        ),
        (
            rules.RULES["geometry"],
            MASKED,
            "method == 'MP' and property == 'dep'",
            {"cosine": 0.2},
            "by cosine",
            False,
        ),
        (
            rules.RULES["categories"],
            BERT,
            "setting == 'masked' and method == 'MP' and category == 'NOUN'",
            {"drop": 1},
            "for masked MP",
            False,
        ),
        (
            rules.RULES["restoration"],
            BERT,
            "setting == 'masked' and method == 'MP' and property == 'dep'",
            {"gain": 0.02, "gain_low": 0.01},
            "for masked MP",
            False,
        ),
        (
            rules.RULES["placebo"],
            BERT,
            "setting == 'masked' and method == 'MP' and intervention == 'placebo'",
            {"accuracy_high": 0.6},
            "for masked MP",
            True,
        ),
    ],
)
def test_a_rule_on_bert(rule, table, where, values, case, then_holds):
    before, after = failed(rule, table), failed(rule, changed(table, where, **values))
    assert before ^ after == {case}
    assert (case not in after) == then_holds


@pytest.mark.parametrize(
    ("rule", "holds_at"), [(rules.RULES["damage"], 0.9), (rules.RULES["acquittal"], 0.5)]
)
def test_a_rule_on_clean_heads(rule, holds_at):
    for kappa in (0.5, 0.9):
        cases = rule.find(published_rows("conviction", kappa=kappa))[1]
        assert cases == {
            f"for {m} on Gaussian features": kappa == holds_at for m in ("MP", "LEACE")
        }


def test_one_counterexample_refutes_a_general_claim():
    conjecture, controls, _ = rules.claims("bridge.yaml")
    assert "LEACE on Synthetic-Text: yes" in controls.rule and controls.verdict == Verdict.FAILS
    assert (conjecture.verdict, conjecture.revised) == (Verdict.CONDITIONAL, "unchanged")


def test_seeds_that_disagree_widen_an_interval():
    shifted = MASKED.assign(seed=1, accuracy=MASKED.accuracy + 0.02)
    one, two = (pooled(t, "probing") for t in (MASKED, pd.concat([MASKED, shifted])))
    assert (one.accuracy_high - one.accuracy_low).max() < 0.05 and one.accuracy_seed_sd.isna().all()
    assert (two.accuracy_high - two.accuracy_low).min() > 0.2 and (two.seeds == 2).all()
    assert two.accuracy_seed_sd.to_numpy() == pytest.approx(0.02 / 2**0.5)


def test_one_seed_that_disagrees_changes_the_verdict_although_the_mean_agrees():
    odd = changed(MASKED, "method == 'MP' and property == 'dep'", cosine=0.45).assign(seed=1)
    same, mixed = (pd.concat([MASKED, other]) for other in (MASKED.assign(seed=1), odd))
    assert not failed(rules.RULES["geometry"], mixed)
    assert rules.judged(ROW, rules.RULES["geometry"], same).verdict == Verdict.REPRODUCED
    row = rules.judged(ROW, rules.RULES["geometry"], mixed)
    assert row.verdict == Verdict.PARTLY and "over 2 seeds" in row.rule
    assert row.ours.startswith("It holds by rank, but not by cosine.")


def test_a_property_that_no_probe_can_read_tests_nothing(monkeypatch):
    blind = changed(BERT, "table == 'probing' and method == 'none'", accuracy=0.2)
    monkeypatch.setattr(
        rules, "published_rows", lambda name, **_: blind if name == "amnesic" else None
    )
    assert {row.verdict for row in rules.claims()} == {Verdict.NOT_TESTED, Verdict.NOT_RUN}


def test_a_row_short_of_reproduced_says_which_part_held_or_why_none_did():
    rows = rules.claims()
    for row in rows:
        assert row.ours.startswith("It holds ") == (row.verdict == Verdict.PARTLY)
        explained = "likeliest cause" in row.ours and "amnesic-authors tested" in row.ours
        assert explained == (row.verdict == Verdict.NOT_REPRODUCED)
    assert {Verdict.PARTLY, Verdict.NOT_REPRODUCED} <= {row.verdict for row in rows}
