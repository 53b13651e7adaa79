"""The rules are shown tables that are made to pass them, and tables that are made to fail."""

import itertools
import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from repro import cli
from repro.study.claims import Claim, Verdict, adversarial, inlp_figures, judging
from repro.study.experiments.synthetic_text import KAPPAS

BOOK = Path(__file__).parents[3] / "book"
CLAIM = Claim("Kumar Figure 0", "", "")
CLEAN = {"concept_gap": 0.1, "task_gap": 10, "gap_error": 0.1, "balanced": 0.8}


def inlp_table(effect):
    """With `effect` 1 everything goes as the paper says, and with 0 nothing happens."""
    rows = [
        {"kappa": kappa, "seed": seed, "round": done}
        | {"accuracy": 1 - effect * min(0.5, done * kappa / 2), "norm": 5 - effect * done}
        | {"delta_prob": effect * (done == 1) * 0.3, "probe_psi": effect * kappa}
        | {"probe_accuracy": kappa if effect else 0.99}
        for kappa, seed, done in itertools.product(KAPPAS, range(3), range(3))
    ]
    return pd.DataFrame(rows).assign(eraser="INLP, Adam", reference=1, **CLEAN)


def adversarial_table(effect, plain=0.5):
    """`plain` is ERM's ψ. With `effect` 0, removal leaves none, and hides the concept."""
    rows = [{"method": "clean", "minority": 0.8 + seed / 100, "seed": seed} for seed in range(3)]
    for strength, seed in itertools.product([0, 0.1, 1], range(3)):
        psi = effect * 0.3 if strength else plain
        rows.append(
            {"method": "adversarial" if strength else "ERM", "strength": strength, "seed": seed}
            | {"psi": psi, "minority": 0.8 * (1 - psi), "probe_accuracy": 0.5 + 0.4 * effect}
            | {"adversary_1": 0.7, "adversary_2": 0.5}
        )
    shared = {"kappa": 0.9, "chosen": 1.0, "reference": 0.8, "test_rows": 1200, "noise": 0.1}
    return pd.DataFrame(rows).assign(**shared, **CLEAN)


def both_depths(effect):
    top, whole = adversarial_table(1), adversarial_table(effect)
    return pd.concat([top.assign(top_layers=1), whole.assign(top_layers=-1)])


def with_dropout(effect):
    rates = (0, 0.9)
    return pd.concat(
        adversarial_table(1).assign(dropout=r, delta_prob=1 - effect * r) for r in rates
    )


def across_kappa(effect):
    table = adversarial_table(1)
    return pd.concat(
        table.assign(kappa=k, psi=k, delta_prob=k if effect else abs(k - 0.7)) for k in KAPPAS
    )


def from_clean(effect):
    table = adversarial_table(effect).query("strength in (0, 1)")
    return pd.concat([table.assign(epoch=0, psi=0), table.assign(epoch=1)])


@pytest.mark.parametrize(
    ("rule", "table"),
    [
        (inlp_figures._ruin, inlp_table),
        (inlp_figures._faster, inlp_table),
        (inlp_figures._early_stopping, inlp_table),
        (inlp_figures._ruined_at_the_lowest, inlp_table),
        (inlp_figures._ruined_at_the_lowest, lambda e: inlp_table(e).query("kappa == 0.9")),
        (inlp_figures._spared, lambda effect: inlp_table(1 - effect)),
        (inlp_figures._loses, inlp_table),
        (inlp_figures._shrinks, inlp_table),
        (inlp_figures._reads_task, inlp_table),
        (inlp_figures._peak, inlp_table),
        (
            inlp_figures._probe,
            lambda e: inlp_table(e).query("round == 0").assign(condition="absent"),
        ),
        (adversarial._remains, adversarial_table),
        (adversarial._weakened, lambda effect: adversarial_table(1, 0.5 if effect else 0.3)),
        (adversarial._still_read, adversarial_table),
        (adversarial._sweep, adversarial_table),
        (adversarial._depth, both_depths),
        (adversarial._harms, lambda effect: adversarial_table(effect, plain=0)),
        (adversarial._dropout, with_dropout),
        (adversarial._agreement, across_kappa),
        (adversarial._spoilt, from_clean),
    ],
)
def test_every_condition_can_pass_and_can_fail(rule, table):
    assert set(rule(table(1))[1].values()) == {True}
    assert set(rule(table(0))[1].values()) == {False}


FAIR = partial(adversarial._if_fair, adversarial._remains)
RUIN = inlp_figures._if_clean(inlp_figures._ruin)


@pytest.mark.parametrize(
    ("rule", "table", "change", "reason"),
    [
        (FAIR, adversarial_table(1), lambda t: t.assign(minority=0.8), "little of the shortcut"),
        (FAIR, adversarial_table(1), lambda t: t.assign(adversary_1=0.2), "outrun: in epoch 1"),
        (FAIR, adversarial_table(1), lambda t: t.filter(regex="^(?!adversary)"), "not recorded"),
        (FAIR, adversarial_table(1), lambda t: t.assign(balanced=0.55), "near chance"),
        (
            FAIR,
            adversarial_table(1),
            lambda t: t.assign(balanced=t.balanced.mask(t.strength == 1, 0.5)),
            "Removal left the classifier near chance",
        ),
        (
            RUIN,
            inlp_table(1),
            lambda t: t.drop(columns="delta_prob").assign(concept_gap=-2),
            "not clean",
        ),
        (RUIN, inlp_table(1).assign(concept_gap=2), lambda t: t.assign(delta_prob=1), "not clean"),
        (adversarial._spoilt, from_clean(1), lambda t: t.assign(concept_gap=2), "not clean"),
        (adversarial._harms, adversarial_table(1, 0), lambda t: t.assign(psi=0.3), "ERM relies"),
    ],
)
def test_a_failed_premise_leaves_nothing_to_judge(rule, table, change, reason):
    ours, conditions = rule(change(table))
    assert reason in ours and not conditions
    assert reason not in rule(table)[0] and rule(table)[1]


def test_each_adversary_is_judged_on_its_own_runs():
    one = adversarial_table(1).assign(corpus="a").drop(columns="chosen").replace({"ERM": "erm"})
    runs = one[one.strength == 1]
    table = pd.concat(
        [
            one[one.method != "adversarial"],
            runs.assign(method="paper", adversary_1=0.1),
            runs.assign(method="strong"),
            runs.assign(method="strong, passed over", strength=2, psi=0, adversary_1=0.1),
        ]
    )
    assert not adversarial._against("paper", adversarial._remains, table)[1]
    assert list(adversarial._against("strong", adversarial._remains, table)[1].values()) == [True]
    assert list(adversarial._against("strong", adversarial._sweep, table)[1].values()) == [False]


@pytest.mark.parametrize(
    ("met", "verdict", "ours"),
    [
        ({"a": 1, "b": 1}, Verdict.REPRODUCED, "Found."),
        ({"a": 1, "b": 0}, Verdict.PARTLY, "Found. The part that held: a. Why."),
        ({"a": 0, "b": 0}, Verdict.NOT_REPRODUCED, "Found. Why."),
        ({}, Verdict.NOT_TESTED, "Found."),
    ],
)
def test_the_verdict_counts_conditions(met, verdict, ours):
    row = judging.judge(CLAIM, lambda _: ("Found.", met), "probe-synthetic", "Why.")
    assert (row.verdict, row.ours) == (verdict, ours)


def test_no_verdict_without_a_table():
    row = judging.judge(CLAIM, lambda _: ("", {"a": True}), "inlp-synthetic", kappa=0.123)
    assert row.verdict == "not run"


def test_every_row_is_judged_and_says_why_when_the_paper_is_not_borne_out():
    rows = [*inlp_figures.claims(), *adversarial.claims()]
    assert len({(row.source, row.claim) for row in rows}) == len(rows)
    assert {"Kumar revised Figure 9", "Kumar revised Table 1"} <= {row.source for row in rows}
    for row in rows:
        assert row.verdict != Verdict.NOT_RUN
        assert (row.revised == "new") == ("revised" in row.source)
        assert row.evidence.removeprefix("fig-") in (BOOK / f"{row.page}.py").read_text("utf-8")
        if row.verdict in (Verdict.PARTLY, Verdict.NOT_REPRODUCED):
            assert "likeliest cause" in row.ours


def test_the_ledger_covers_every_figure_and_links_to_pages(capsys):
    with pytest.raises(SystemExit):
        cli.main(["claims", "--json"])
    rows = json.loads(capsys.readouterr().out)
    assert len({(row["source"], row["claim"], row["page"]) for row in rows}) == len(rows)
    assert {f"Kumar Figure {n}" for n in range(2, 13)} <= {row["source"] for row in rows}
    for row in rows:
        assert all(row[key] for key in ("source", "claim", "paper", "ours", "verdict"))
        assert any((BOOK / f"{row['page']}{suffix}").exists() for suffix in (".py", ".md"))
