"""The rules of Parts III and IV, which hold or fail case by case."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from repro.study.claims.claim import Claim, Verdict, read_rows
from repro.study.claims.judging import RERUN, Finding, at, decide, published_rows
from repro.study.experiments.amnesic import SEEDS, UNSTOPPED, pooled

PRECISE = ["MP", "LEACE"]
_ERASERS = ["INLP", *PRECISE]
_KINDS = {
    "function words": ["CCONJ", "DET", "PRON"],
    "content words": ["NOUN", "VERB", "ADJ", "ADV"],
}
_ARGUED = (Verdict.HOLDS, Verdict.CONDITIONAL, Verdict.FAILS)
_UNIVERSAL = (Verdict.HOLDS, Verdict.FAILS, Verdict.FAILS)  # one counterexample is enough
_PASSES = "An eraser passes if the 95% interval of its cost beyond the control is above zero."


class Rule(NamedTuple):
    """`find` tries `test` on each case. `scale` has the verdicts for all, some and none holding."""

    test: str
    find: Callable[[pd.DataFrame], Finding]
    scale: tuple[Verdict, ...] = RERUN


def claims(file: str = "amnesic_tables.yaml") -> list[Claim]:
    return read_rows(file, RULES, judge)


def judge(row: Claim, rule: Rule, name: str, **cells: Any) -> Claim:
    """The row, judged on these cells of the experiment `name`."""
    table = published_rows(name, **cells | ({"seed": SEEDS} if name == "amnesic" else {}))
    if name == "amnesic-authors":  # MP has no settings, so its run on the same vectors serves
        table = pd.concat([table, at(published_rows("amnesic", **cells), method="MP")])
    return judged(row, rule, table)


def judged(row: Claim, rule: Rule, table: pd.DataFrame) -> Claim:
    """A case holds if it does over the pooled seeds, and also in each seed alone."""
    ours, cases = rule.find(table)
    alone = [rule.find(one)[1] for _, one in table.groupby("seed")] if "seed" in table else []
    cases = {case: bool(met) and all(one[case] for one in alone) for case, met in cases.items()}
    row = decide(row, (ours, cases), rule.scale)
    over = f" A case must hold over {len(alone)} seeds, and in each alone." * (len(alone) > 1)
    return replace(row, rule=f"{rule.test}{over} {row.rule}")


def _wide(table: pd.DataFrame, name: str, value: str, **where: Any) -> pd.DataFrame:
    """A row for each case, such as "masked dep", and a column for each method."""
    rows = at(pooled(table, name), **where)
    return rows.pivot_table(value, rows["setting"] + " " + rows["property"], "method", sort=False)


def _finding(met: pd.DataFrame, shown: dict[str, pd.DataFrame]) -> Finding:
    """The numbers in words, and a condition for each entry of `met`."""
    parts = [f"For {', '.join(met.index)}."]
    for title, values in shown.items():
        each = (f"{name} {', '.join(map('{:z.3g}'.format, values[name]))}" for name in values)
        parts.append(f"{title}: {'; '.join(each)}.")
    return " ".join(parts), {f"{name}, {case}": held for (case, name), held in met.stack().items()}


def _probing(table: pd.DataFrame) -> Finding:
    accuracy, majority = (_wide(table, "probing", value) for value in ("accuracy", "majority"))
    lead = accuracy - majority
    shown = 100 * accuracy.assign(majority=majority["none"]).rename(columns={"none": "not erased"})
    return _finding(lead[_ERASERS].lt(lead["none"] / 2, axis=0), {"Probe accuracy, in %": shown})


def _unseen(table: pd.DataFrame) -> Finding:
    low, majority = (_wide(table, "probing", value) for value in ("accuracy_low", "majority"))
    shown = 100 * _wide(table, "probing", "accuracy")[PRECISE].assign(majority=majority["none"])
    return _finding((low > majority)[PRECISE], {"Probe accuracy, in %": shown})


def _control(
    methods: list[str], table: pd.DataFrame, passes: bool = True, kind: str = "random, nominal"
) -> Finding:
    erased, random = (
        100 * _wide(table, "behaviour", "accuracy", intervention=name)[methods]
        for name in ("erased", kind)
    )
    removed = _wide(table, "behaviour", "rank", intervention=kind)[methods]
    low = _wide(table, "controls", "excess_low", control=kind)[methods]
    shown = {"Accuracy, in %": erased, "Under the control": random, "Which removes": removed}
    return _finding((low > 0) == passes, shown)


def _above_inlp(name: str, table: pd.DataFrame, **where: str) -> Finding:
    accuracy = 100 * _wide(table, name, "accuracy", **where)[_ERASERS]
    return _finding(accuracy[PRECISE].gt(accuracy["INLP"], axis=0), {"Accuracy, in %": accuracy})


def _geometry(table: pd.DataFrame) -> Finding:
    rank = _wide(table, "directions", "rank_change")[_ERASERS]
    cosine = _wide(table, "behaviour", "cosine", intervention="erased")[_ERASERS]
    met = rank.lt(rank["INLP"], axis=0) & cosine.gt(cosine["INLP"], axis=0)
    return _finding(met[PRECISE], {"Rank lost": rank, "Cosine": cosine})


def _restoration(table: pd.DataFrame) -> Finding:
    gain, low, high = (
        _wide(table, "selectivity", value, labels="gold")
        for value in ("gain", "gain_low", "gain_high")
    )
    shown = {"Points that they add": 100 * gain.rename(columns={"none": "not erased"})}
    return _finding(low[_ERASERS].gt(high["none"], axis=0), shown)


def _categories(table: pd.DataFrame) -> Finding:
    rows, lost = pooled(table, "categories").eval("lost = drop * n"), {}
    for kind, tags in _KINDS.items():
        sums = rows[rows["category"].isin(tags)].pivot_table(
            ["lost", "n"], "setting", "method", "sum"
        )
        lost[f"Points lost on {kind}"] = 100 * sums["lost"] / sums["n"]
    function, content = lost.values()
    return _finding(function > content, lost)


def _placebo(table: pd.DataFrame) -> Finding:
    nonsense, random = (
        partial(_wide, table, "behaviour", intervention=kind) for kind in ("placebo", "random")
    )
    beyond = 100 * (random("accuracy") - nonsense("accuracy"))[PRECISE]
    met = nonsense("accuracy_high") >= random("accuracy_low")[PRECISE]
    return _finding(met, {"Points that nonsense costs beyond random directions": beyond})


def _on_clean_heads(table: pd.DataFrame, value: str) -> pd.DataFrame:
    return (
        100
        * table.assign(value=table.eval(value)).pivot_table("value", "scenario", "method")[PRECISE]
    )


def _damage(table: pd.DataFrame) -> Finding:
    drop = _on_clean_heads(table, "random - after")
    return _finding(drop > 5, {"Points lost beyond a random direction": drop})


def _acquittal(table: pd.DataFrame) -> Finding:
    rate = _on_clean_heads(table, "both")
    return _finding(rate <= 10, {"Runs in which a clean head passes both, in %": rate})


RULES = {
    "probing": Rule(
        "The probe loses over half of its lead over the majority class. The paper names no "
        "cut-off, and this one was chosen after the unmasked run.",
        _probing,
    ),
    "precise pass": Rule(_PASSES, partial(_control, PRECISE)),
    "inlp passes": Rule(_PASSES, partial(_control, ["INLP"])),
    "inlp fails": Rule(f"{_PASSES} Otherwise it fails.", partial(_control, ["INLP"], passes=False)),
    "precision": Rule(
        "Accuracy is higher than after INLP.",
        partial(_above_inlp, "behaviour", intervention="erased"),
    ),
    "selectivity": Rule(
        "Accuracy with gold labels is higher than after INLP.",
        partial(_above_inlp, "selectivity", labels="gold"),
    ),
    "geometry": Rule("The rank falls less than after INLP, and the cosine is higher.", _geometry),
    "categories": Rule(
        "Conjunctions, determiners and pronouns lose more than nouns, verbs, adjectives and "
        "adverbs.",
        _categories,
    ),
    # The book's own.
    "unseen": Rule(
        "The 95% interval of its accuracy is above the majority class.", _unseen, _ARGUED
    ),
    "equal rank": Rule(_PASSES, partial(_control, ["INLP"], kind="random"), _ARGUED),
    "converged": Rule(_PASSES, partial(_control, ["INLP"]), _ARGUED),
    "unstopped": Rule(
        f"{_PASSES} Otherwise it fails.", partial(_control, [UNSTOPPED], passes=False), _ARGUED
    ),
    "restoration": Rule(
        "The labels' gain over retraining without labels is clearly above their gain with nothing "
        "erased.",
        _restoration,
        _ARGUED,
    ),
    "damage": Rule("Erasure costs over 5 points more than a random direction.", _damage, _ARGUED),
    "acquittal": Rule(
        "A clean head passes both in at most 10% of runs. A case with more is a counterexample.",
        _acquittal,
        _UNIVERSAL,
    ),
    "placebo": Rule(
        "Nonsense costs no more than random directions, within their 95% intervals. A case in "
        "which it costs more is a counterexample.",
        _placebo,
        _UNIVERSAL,
    ),
}
