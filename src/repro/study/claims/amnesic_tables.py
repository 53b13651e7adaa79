"""The rules of Parts III and IV, which hold or fail case by case.

They judge Dobrzeniecka's result tables, from our rerun on BERT with every published seed, and what
each paper says of the other's ground.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from repro.study import dobrzeniecka
from repro.study.claims.claim import Claim, Verdict, read_rows
from repro.study.claims.judging import (
    RERUN,
    Finding,
    at,
    decide,
    published_rows,
    unpublished,
)
from repro.study.experiments.amnesic import SETTINGS, pooled, published_seeds

FUNCTION_WORDS, CONTENT_WORDS = ["CCONJ", "DET", "PRON"], ["NOUN", "VERB", "ADJ", "ADV"]
PRECISE = ["MP", "LEACE"]

_DISPUTED = ["dep", "f-pos"]  # where the paper's INLP fails its control
_NOMINAL = "random, nominal"
_SCENARIOS = {"gaussian": "Gaussian features", "synthetic": "Synthetic-Text"}
_ARGUED = (Verdict.HOLDS, Verdict.CONDITIONAL, Verdict.FAILS)
_UNIVERSAL = (Verdict.HOLDS, Verdict.FAILS, Verdict.FAILS)  # one counterexample is enough
_PASSES = "An eraser passes if the 95% interval of its cost beyond the control is above zero."


class Rule(NamedTuple):
    """`find` tries `test` on each of several cases. `cause` explains it when all of them fail.

    `scale` holds the verdicts for when all, some and none of the cases hold.
    """

    test: str
    find: Callable[[pd.DataFrame], Finding]
    cause: Callable[[pd.DataFrame], str] = lambda table: ""
    scale: tuple[Verdict, ...] = RERUN


def claims(file: str = "amnesic_tables.yaml") -> list[Claim]:
    return read_rows(file, RULES, judge)


def judge(row: Claim, rule: Rule, name: str, **cells: Any) -> Claim:
    """The row, judged on these cells of the experiment `name`."""
    if name == "amnesic":
        cells["seed"] = published_seeds()
    if (table := published_rows(name, **cells)) is None:
        return unpublished(row, name)
    if name == "amnesic":  # the premise: before erasure, a probe reads every property well
        lead = at(table, table="probing", method="none").eval("accuracy - majority").min()
        if lead < 0.2:
            ours = (
                f"Before erasure a probe beats the majority class by only {100 * lead:.1f} points."
            )
            return replace(row, ours=ours, verdict=Verdict.NOT_TESTED)
    return judged(row, rule, table)


def judged(row: Claim, rule: Rule, table: pd.DataFrame) -> Claim:
    """A case holds if it does over the pooled seeds, and also in each seed alone."""
    ours, cases = rule.find(table)
    seeds = table["seed"].unique() if "seed" in table else []
    alone = [rule.find(at(table, seed=seed))[1] for seed in seeds if len(seeds) > 1]
    cases = {case: bool(met) and all(one[case] for one in alone) for case, met in cases.items()}
    held, failed = ([case for case in cases if cases[case] == met] for met in (True, False))
    row = decide(row, (ours, cases), rule.scale)
    if row.verdict in (Verdict.PARTLY, Verdict.CONDITIONAL):
        ours = f"It holds {_listed(held)}, but not {_listed(failed, 'or')}. {ours}"
    elif row.verdict == Verdict.NOT_REPRODUCED:
        ours = f"{ours} {rule.cause(table)}".strip()
    several = f" A case must hold over {len(seeds)} seeds, and in each alone."
    over = {0: "", 1: " One seed."}.get(len(seeds), several)
    return replace(row, ours=ours, rule=f"{rule.test}{over} {row.rule}")


def _listed(items: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _wide(table: pd.DataFrame, name: str, value: str, **where: Any) -> pd.DataFrame:
    """A row for each setting and property, and a column for each method."""
    rows = pooled(at(table, **where), name)
    return rows.pivot_table(value, ["setting", "property"], "method", sort=False)


def _each(values: pd.Series, scale: float = 100, digits: int = 1) -> str:
    return ", ".join(f"{scale * value:z.{digits}f}" for value in values)


def _by_method(table: pd.DataFrame, scale: float = 100, digits: int = 1) -> str:
    return "; ".join(f"{method} {_each(table[method], scale, digits)}" for method in table)


def _properties(table: pd.DataFrame) -> str:
    return _listed(list(table["property"].unique()))


def _probing(table: pd.DataFrame) -> Finding:
    accuracy, majority = (_wide(table, "probing", value) for value in ("accuracy", "majority"))
    near = (accuracy - majority).droplevel("setting") <= 0.05
    ours = (
        f"Probe accuracy for {_properties(table)}, in %: before erasure {_each(accuracy['none'])}; "
        f"{_by_method(accuracy.drop(columns='none'))}; majority {_each(majority['none'])}."
    )
    return ours, {f"for {method}": near[method].all() for method in PRECISE} | {
        f"for INLP on {name}": met for name, met in near["INLP"].items()
    }


def _against_control(table: pd.DataFrame, methods: list[str]) -> tuple[str, pd.DataFrame]:
    """The accuracies in words, and where each method passes the paper's control."""
    erased, random = (
        _wide(table, "behaviour", "accuracy", intervention=kind).filter(methods)
        for kind in ("erased", _NOMINAL)
    )
    ours = (
        f"Accuracy for {_properties(table)}, in %: {_by_method(erased)}. "
        f"Under the paper's control: {_by_method(random)}."
    )
    excess = _wide(table, "controls", "excess_low", control=_NOMINAL).filter(methods)
    return ours, excess.droplevel("setting") > 0


def _precise_pass(table: pd.DataFrame) -> Finding:
    ours, passes = _against_control(table, PRECISE)
    return ours, {f"for {method}": passes[method].all() for method in passes}


def _inlp_as_printed(table: pd.DataFrame) -> Finding:
    ours, passes = _against_control(table, ["INLP"])
    return ours, {f"on {p}": passed != (p in _DISPUTED) for p, passed in passes["INLP"].items()}


def _inlp_costs_more(table: pd.DataFrame) -> Finding:
    erased = _wide(table, "behaviour", "accuracy", intervention="erased")
    return f"Accuracy for {_properties(table)}, in %: {_by_method(erased)}.", {
        f"against {method}": (erased["INLP"] < erased[method]).all() for method in PRECISE
    }


def _equal_rank(table: pd.DataFrame) -> Finding:
    rows = at(pooled(table, "controls"), method="INLP", control="random")
    rows = rows.set_index(rows["setting"] + " " + rows["property"])
    ours = "; ".join(f"{case} {100 * excess:z.1f}" for case, excess in rows["excess"].items())
    return f"Points that INLP costs beyond a random removal of its own rank: {ours}.", {
        f"on {case}": low <= 0 for case, low in rows["excess_low"].items()
    }


def _smaller_control(table: pd.DataFrame) -> str:
    own = _wide(table, "directions", "nominal")["INLP"]
    theirs = at(dobrzeniecka.printed(), method="INLP").set_index(["setting", "property"])
    ours, printed = (_listed([f"{n:.0f}" for n in c]) for c in (own, theirs["nominal"][own.index]))
    return (
        f"The likeliest cause is that our INLP stops sooner, so its control is smaller: "
        f"{ours} directions against {printed}. {_tested()}"
    )


def _larger_control(table: pd.DataFrame) -> str:
    return f"The likeliest cause is that the paper's control removes more than INLP. {_tested()}"


def _tested() -> str:
    if (table := published_rows("amnesic-authors", property="dep")) is None:
        return "No run has tested this."
    size = at(pooled(table, "directions"), method="INLP").iloc[0]
    excess = 100 * at(pooled(table, "controls"), method="INLP").set_index("control")["excess"]
    return (
        f"The run amnesic-authors tested this on unmasked dep: the authors' INLP costs "
        f"{excess[_NOMINAL]:z.1f} points beyond their control of {size['nominal']:.0f} directions, "
        f"and {excess['random']:z.1f} beyond one of its own rank, {size['rank']:.0f}."
    )


def by_kind_of_word(table: pd.DataFrame) -> pd.DataFrame:
    """The accuracy lost on function words and on content words, by setting and method."""
    rows = pooled(table, "categories").eval("lost = drop * n")
    kinds = {"function words": FUNCTION_WORDS, "content words": CONTENT_WORDS}
    groups = {
        kind: rows[rows["category"].isin(tags)].groupby(["setting", "method"], sort=False)
        for kind, tags in kinds.items()
    }
    return pd.DataFrame({kind: g["lost"].sum() / g["n"].sum() for kind, g in groups.items()})


def _categories(table: pd.DataFrame) -> Finding:
    lost = 100 * by_kind_of_word(at(table, property="c-pos"))
    cases = [(" ".join(key), function, content) for key, function, content in lost.itertuples()]
    ours = "; ".join(f"{case} {first:z.1f} against {second:z.1f}" for case, first, second in cases)
    return f"Points lost on function words against content words: {ours}.", {
        f"for {case}": function > content for case, function, content in cases
    }


def _selectivity(table: pd.DataFrame) -> Finding:
    gold, untrained = (
        _wide(table, "selectivity", value, labels="gold").drop(columns="none")
        for value in ("accuracy", "untrained")
    )
    return f"Accuracy with gold labels for {_properties(table)}, in %: {_by_method(gold)}.", {
        f"for {m}": ((gold[m] > gold["INLP"]) & (gold[m] > untrained[m])).all() for m in PRECISE
    }


def _restoration(table: pd.DataFrame) -> Finding:
    gain, low, high = (
        _wide(table, "selectivity", value, labels="gold")
        for value in ("gain", "gain_low", "gain_high")
    )
    points = 100 * gain.rename(columns={"none": "nothing erased"})
    spans = "; ".join(f"{m} {points[m].min():z.1f} to {points[m].max():z.1f}" for m in points)
    return f"Points that gold labels add to retraining without labels: {spans}.", {
        f"for {setting} {method}": (low.loc[setting, method] > high.loc[setting, "none"]).all()
        for setting in SETTINGS
        for method in gain.drop(columns="none")
    }


def _geometry(table: pd.DataFrame) -> Finding:
    rank = _wide(table, "directions", "rank_change")
    cosine = _wide(table, "behaviour", "cosine", intervention="erased")
    ours = (
        f"Rank lost for {_properties(table)}: {_by_method(rank, 1, 0)}. "
        f"Cosine: {_by_method(cosine, 1, 2)}."
    )
    return ours, {
        "by rank": (rank.idxmax(axis=1) == "INLP").all(),
        "by cosine": (cosine.idxmin(axis=1) == "INLP").all(),
    }


def _precise_cases(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["method"].isin(PRECISE)]
    return rows.set_index(rows["method"] + " on " + rows["scenario"].map(_SCENARIOS))


def _damage(table: pd.DataFrame) -> Finding:
    rows = _precise_cases(table)
    drop = rows["random"] - rows["after"]
    ours = "; ".join(f"{case} {100 * value:z.1f}" for case, value in drop.items())
    return f"Points lost beyond a random direction: {ours}.", {
        f"for {case}": value > 0.05 for case, value in drop.items()
    }


def _acquittal(table: pd.DataFrame) -> Finding:
    rate = _precise_cases(table)["both"]
    ours = "; ".join(f"{case} {value:.0%}" for case, value in rate.items())
    return f"Runs in which a clean head passes both: {ours}.", {
        f"for {case}": value <= 0.1 for case, value in rate.items()
    }


def _placebo(table: pd.DataFrame) -> Finding:
    rows = pooled(table, "behaviour")
    rows = rows[rows["method"].isin(PRECISE)].set_index(["setting", "property", "method"])
    nonsense, random = (at(rows, intervention=kind) for kind in ("placebo", "random"))
    passes = nonsense["accuracy_high"] < random["accuracy_low"]
    excess = 100 * (random["accuracy"] - nonsense["accuracy"])
    ours = (
        f"A nonsense property beats the random control in {passes.sum()} of {len(passes)} cases, "
        f"by {excess.min():.1f} to {excess.max():.1f} points."
    )
    by_eraser = passes.groupby(["setting", "method"], sort=False).any()
    return ours, {f"for {' '.join(case)}": not passed for case, passed in by_eraser.items()}


RULES = {
    "probing": Rule(
        "On every property, the probe ends within 5 points of the majority class.", _probing
    ),
    "precise pass": Rule(f"{_PASSES} It must pass on every property.", _precise_pass),
    "inlp costs more": Rule("On every property, accuracy is lower after INLP.", _inlp_costs_more),
    "inlp fails": Rule(f"{_PASSES} Otherwise it fails.", _inlp_as_printed, _smaller_control),
    "equal rank": Rule(
        "The 95% interval of INLP's cost beyond that control reaches zero.",
        _equal_rank,
        _larger_control,
    ),
    "categories": Rule(
        "Conjunctions, determiners and pronouns lose more than nouns, verbs, adjectives and "
        "adverbs.",
        _categories,
    ),
    "selectivity": Rule(
        "On every property, accuracy with gold labels is above INLP's, and above that before "
        "training.",
        _selectivity,
    ),
    "restoration": Rule(
        "On every property, the labels' gain is clearly above their gain with nothing erased.",
        _restoration,
    ),
    "geometry": Rule(
        "On every property, INLP lowers the rank most and leaves the lowest cosine.", _geometry
    ),
    "inlp as printed": Rule(_PASSES, _inlp_as_printed),
    "damage": Rule(
        "Erasure costs over 5 points more than a random direction does.", _damage, scale=_ARGUED
    ),
    "acquittal": Rule(
        "A clean head passes both in at most 10% of runs. A case with more is a counterexample.",
        _acquittal,
        scale=_UNIVERSAL,
    ),
    "placebo": Rule(
        "On every property, nonsense costs no more than random directions, within their 95% "
        "intervals. A case in which it costs more is a counterexample.",
        _placebo,
        scale=_UNIVERSAL,
    ),
}
