"""Each rule is shown a table where the paper is right, one where it is wrong, and a noisy one."""

import itertools
from pathlib import Path

import pandas as pd
import pytest

from repro.study.claims import Claim, Verdict, all_claims, removal
from repro.study.experiments.summary import Estimate

BOOK = Path(__file__).parents[3] / "book"
CLAIM = Claim("Kumar Figure 0", "", "")


def rounds(e):
    """With the effect `e` at 1 all goes as the paper says, and at 0 nothing happens."""
    rows = [
        {"kappa": kappa, "round": done, "eraser": "INLP, Adam"}
        | {"accuracy": 1 - e * min(0.5, done * kappa / 2) + (1 - e) * kappa / 100}
        | {"norm": 5 - e * done, "delta_prob": e * (done == 1) * 0.3}
        | {"probe_accuracy": 0.5 + e * (kappa - 0.5), "probe_psi": e * kappa}
        for kappa, done in itertools.product((0.5, 0.7, 0.9), range(3))
    ]
    return pd.DataFrame(rows)


def with_control(e):
    control = {"kappa": 0.9, "eraser": "random, as INLP", "norm": 4.9}
    return pd.concat([rounds(e), pd.DataFrame([control])], ignore_index=True)


def trained(erm, removed, probe=0.9):
    psi = pd.Series([erm, removed])
    return pd.DataFrame(
        {"method": ["ERM", "adversarial"], "strength": [0, 1], "psi": psi, "kappa": 0.9}
    ).assign(minority=0.8 * (1 - psi), reference=0.8, test_rows=10**6, probe_accuracy=probe)


def resumed(e):
    return pd.concat([trained(0, 0).assign(epoch=0), trained(0.2, 0.3 * e).assign(epoch=5)])


CASES = {
    **dict.fromkeys(["ruined", "loses_a_fifth", "drops", "faster", "reads_task"], rounds),
    **dict.fromkeys(["stopped_early", "peaks"], rounds),
    "spared": lambda e: rounds(1 - e),
    "shrinks": with_control,
    "remains": lambda e: trained(0.5, 0.4 * e - 0.1),
    "weakened": lambda e: trained(0.5, 0.5 - 0.3 * e),
    "still_read": lambda e: trained(0.5, 0.3, probe=0.5 + 0.4 * e),
    "harms": lambda e: trained(0, 0.3 * e),
    "more_sensitive": lambda e: trained(0, 0).assign(delta_prob=[0.1, 0.1 + e / 10]),
    "spoilt": resumed,
    "dropout_helps": lambda e: pd.DataFrame({"dropout": [0, 0.9], "delta_prob": [1, 1 - e / 2]}),
    "unclean": lambda e: pd.DataFrame([{"concept_gap": 2 * e, "task_gap": 9, "gap_error": 0.1}]),
    "correlated": lambda e: pd.DataFrame(
        {"kappa": [0.5, 0.7, 0.9], "psi": [0, -0.1, 0.2], "delta_prob": [0, 0.1, 0.2 * e]}
    ),
}


def answers(rule, effects):
    seeds = (CASES[rule](e).assign(seed=seed) for seed, e in enumerate(effects))
    return set(getattr(removal, rule)(pd.concat(seeds, ignore_index=True))[1].values())


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_can_pass_and_can_fail(rule):
    assert answers(rule, [1, 1, 1]) == {True}
    assert False in answers(rule, [0, 0, 0])


@pytest.mark.parametrize("rule", sorted(set(CASES) - {"unclean", "correlated"}))
def test_seeds_that_disagree_count_against_no_claim(rule):
    found = answers(rule, [1, 0, 1])
    assert None in found and False not in found


def test_an_interval_is_below_a_bar_only_when_all_of_it_is():
    assert [Estimate(0.5, 0.1).below(bar) for bar in (0.3, 0.55, 0.7)] == [False, None, True]


def test_each_corpus_is_judged_apart():
    def rule(table):
        return "found.", {"it is CEBaB": set(table.corpus) == {"cebab"}}

    row = removal.judge(CLAIM, rule, "inlp-text", corpus=["happydb", "cebab"], note="Why.")
    assert row.verdict == Verdict.PARTLY
    assert row.ours == "HappyDB, roberta-base: found. CEBaB, roberta-base: found. Why."


def test_no_verdict_without_a_table():
    with pytest.raises(ValueError, match="not published"):
        removal.judge(CLAIM, removal.ruined, "inlp-synthetic", kappa=0.123)


def test_every_row_is_judged_and_points_to_its_evidence():
    for row in all_claims("removal"):
        assert (row.revised == "new") == ("revised" in row.source)
        assert row.evidence.removeprefix("fig-") in (BOOK / f"{row.page}.py").read_text("utf-8")
        assert row.verdict != Verdict.INCONCLUSIVE or "would decide it" in row.ours
