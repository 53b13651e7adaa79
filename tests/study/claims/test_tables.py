"""Each rule of Parts III and IV follows its table, case by case and in the right direction."""

import pandas as pd
import pytest

from repro.study.claims import Claim, Verdict
from repro.study.claims import amnesic_tables as rules
from repro.study.claims.judging import published_rows
from repro.study.experiments.amnesic import PROPERTIES, SETTINGS, pooled

BERT = published_rows("amnesic", setting=SETTINGS, property=PROPERTIES, seed=0)
MASKED = BERT[BERT.setting == "masked"]
ROW = Claim("A source", "A claim.", "", "", Verdict.INCONCLUSIVE, "amnesic/probing")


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
    ("rule", "method", "where", "values", "then_holds"),
    [
        ("probing", "MP", "table == 'probing'", {"accuracy": 0.4}, False),
        ("unseen", "MP", "table == 'probing'", {"accuracy": 0.21, "accuracy_low": 0.2}, True),
        ("precise pass", "LEACE", "control == 'random, nominal'", {"excess_low": 0}, False),
        ("precision", "MP", "table == 'behaviour'", {"accuracy": 0.1}, False),
        ("inlp fails", "INLP", "control == 'random, nominal'", {"excess_low": -0.01}, True),
        ("equal rank", "INLP", "control == 'random'", {"excess_low": -0.01}, False),
        ("selectivity", "MP", "labels == 'gold'", {"accuracy": 0.5}, False),
        ("geometry", "MP", "table == 'directions'", {"rank_change": 700}, False),
        ("geometry", "MP", "table == 'behaviour'", {"cosine": 0.2}, False),
        ("restoration", "MP", "labels == 'gold'", {"gain": 0.02, "gain_low": 0.01}, False),
        ("placebo", "MP", "intervention == 'placebo'", {"accuracy_high": 0.6}, True),
    ],
)
def test_a_rule_on_bert(rule, method, where, values, then_holds):
    other = changed(MASKED, f"method == {method!r} and property == 'dep' and {where}", **values)
    before, after = (failed(rules.RULES[rule], table) for table in (MASKED, other))
    assert before ^ after == {f"{method}, masked dep"}
    assert (after < before) == then_holds


def test_content_words_can_lose_more_than_function_words():
    table = BERT[BERT.property == "c-pos"]
    nouns = changed(table, "setting == 'masked' and method == 'MP' and category == 'NOUN'", drop=1)
    assert [failed(rules.RULES["categories"], t) for t in (table, nouns)] == [set(), {"MP, masked"}]


@pytest.mark.parametrize(
    ("rule", "values", "verdict"),
    [
        ("damage", {"after": 0.96}, Verdict.CONDITIONAL),
        ("acquittal", {"both": 0.15}, Verdict.FAILS),  # one counterexample is enough
    ],
)
def test_a_rule_on_clean_heads(rule, values, verdict):
    table = pd.DataFrame({"method": ["MP", "LEACE"]})
    table = table.assign(scenario="gaussian", random=1.0, after=0.9, both=0.05)
    tables = table, changed(table, "method == 'MP'", **values)
    verdicts = [rules.judged(ROW, rules.RULES[rule], t).verdict for t in tables]
    assert verdicts == [Verdict.HOLDS, verdict]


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
    assert "MP, masked dep: no." in row.rule
