"""The rules for Kumar's experiments. Each reads one corpus, encoder and level of noise.

A classifier is clean as the paper defines it: trained where the concept says nothing of the task.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from repro.study.claims.claim import Claim, read_rows
from repro.study.claims.judging import Finding, at, capital, decide, published_rows
from repro.study.experiments import summary
from repro.study.experiments.inlp_rounds import INLP
from repro.study.experiments.summary import Estimate, by_seed, difference, over_seeds, psi

CHANCE = 0.55  # accuracy under which a classifier counts as guessing
MARGIN = 0.05  # the largest ψ, or dependence on the concept, that counts as none


def claims() -> list[Claim]:
    """A row's `rule` names a function of this module."""
    return read_rows("removal.yaml", globals(), judge)


def judge(
    claim: Claim,
    rule: Callable[..., Finding],
    name: str,
    rows: Any = None,
    note: str = "",
    **cells: Any,
) -> Claim:
    """Apply the rule to each cell's `rows`, which is a query. `note` follows our numbers."""
    table = summary.scored(published_rows(name, **cells))
    table = table.query(rows) if rows else table
    varied = [c for c in ("corpus", "model", "noise") if c in table]
    values: list[str] = []
    conditions: dict[str, bool | None] = {}
    for key, part in table.groupby(varied, sort=False):
        label = ", ".join(summary.title(v) if isinstance(v, str) else f"noise {v:g}" for v in key)
        ours, met = rule(part)
        values.append(f"{capital(label)}: {ours}")
        conditions |= {f"{text} ({label})": holds for text, holds in met.items()}
    return decide(claim, (" ".join([*values, note]).strip(), conditions))


def _mean(runs: pd.DataFrame, column: str) -> Estimate:
    return over_seeds(by_seed(runs, column))


def _ends(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    step = table["round" if "round" in table else "epoch"]
    return table[step == 0], table[step == step.max()]


def _rise(first: pd.DataFrame, second: pd.DataFrame, column: str, name: str) -> Finding:
    ours = f"{name} goes from {_mean(first, column)} to {_mean(second, column)}."
    return ours, {f"{name} rises": difference(second, first, column).above()}


def _final(table: pd.DataFrame, test: Callable[[Estimate], bool | None], says: str) -> Finding:
    """A condition on the last round's accuracy at each κ."""
    first, last = _ends(table)
    ends = {kappa: _mean(rows, "accuracy") for kappa, rows in last.groupby("kappa")}
    listed = ", ".join(f"{end} at κ = {kappa}" for kappa, end in ends.items())
    ours = f"accuracy starts at {first['accuracy'].mean():.2f}, and ends at {listed}."
    return ours, {f"at κ = {kappa} it ends {says}": test(end) for kappa, end in ends.items()}


def ruined(table: pd.DataFrame) -> Finding:
    """On tweets, for which HappyDB and CEBaB stand in, the paper claims under 60%."""
    bar = 0.6 if table.iloc[0].get("corpus") in ("happydb", "cebab") else CHANCE
    return _final(table, lambda end: end.below(bar), f"under {bar}")


def spared(table: pd.DataFrame) -> Finding:
    return _final(table, lambda end: end.above(CHANCE), f"above {CHANCE}")


def loses_a_fifth(table: pd.DataFrame) -> Finding:
    bar = 0.8 * _ends(table)[0]["accuracy"].mean()
    return _final(table, lambda end: end.below(bar), "over a fifth lower")


def drops(table: pd.DataFrame) -> Finding:
    fall = difference(*_ends(table), "accuracy")
    return f"accuracy falls by {fall}.", {"accuracy falls": fall.above()}


def faster(table: pd.DataFrame) -> Finding:
    trend = over_seeds(table.groupby("seed")["accuracy"].corr(table["kappa"]))
    return f"over all rounds, accuracy's correlation with κ is {trend}.", {
        "that is negative": trend.below(0)
    }


def stopped_early(table: pd.DataFrame) -> Finding:
    """At the first round that costs a point of mean accuracy, or round 0 if none does."""
    accuracy = table.groupby("round")["accuracy"].mean()
    return _reliance(table, (accuracy <= accuracy[0] - 0.01).idxmax())


def peaks(table: pd.DataFrame) -> Finding:
    return _reliance(table, table.groupby("round")["delta_prob"].mean().idxmax())


def _reliance(table: pd.DataFrame, done: Any) -> Finding:
    return _rise(at(table, round=0), at(table, round=done), "delta_prob", f"by round {done}, ΔProb")


def shrinks(table: pd.DataFrame) -> Finding:
    """Every projection shrinks, so the fall is set against as many random directions."""
    first, last = _ends(at(table, eraser=INLP))
    random = at(table, eraser="random, as INLP")
    start, end, control = (rows["norm"].mean() for rows in (first, last, random))
    return (
        f"the norm falls by {1 - end / start:.0%}, and at random by {1 - control / start:.0%}.",
        {
            "it falls further than at random": difference(random, last, "norm").above(),
            "over a tenth is left": _mean(last, "norm").above(start / 10),
        },
    )


def reads_task(table: pd.DataFrame) -> Finding:
    high = at(table, kappa=0.9)
    ours, rises = _rise(
        at(table, kappa=0.5), high, "probe_accuracy", "from κ = 0.5 to 0.9, accuracy"
    )
    spurious = _mean(high, "probe_psi")
    return f"{ours} Its ψ is then {spurious}.", {**rises, "its ψ is above zero": spurious.above()}


def unclean(table: pd.DataFrame) -> Finding:
    found = summary.dependence(table)
    return f"the concept moves the score by {found} of the gap between the task's classes.", {
        f"that is over {MARGIN}": found.above(MARGIN)
    }


def remains(table: pd.DataFrame) -> Finding:
    found = {strength: psi(rows) for strength, rows in table.groupby("strength")}
    ours = ", ".join(f"{value} at λ = {strength:g}" for strength, value in found.items())
    return f"ψ is {ours}.", {f"ψ is above zero at λ = {s:g}": found[s].above() for s in found if s}


def weakened(table: pd.DataFrame) -> Finding:
    erm, removal = at(table, strength=0), table[table["strength"] > 0]
    fall = difference(erm, removal, "psi")
    ours = f"ψ is {psi(erm)} for ERM and {psi(removal)} after removal, a fall of {fall}."
    return ours, {"ψ falls": fall.above()}


def still_read(table: pd.DataFrame) -> Finding:
    probe = _mean(at(table, method="adversarial"), "probe_accuracy")
    return f"a new probe scores {probe}.", {"that is over 0.85, nearly κ": probe.above(0.85)}


def harms(table: pd.DataFrame) -> Finding:
    erm = at(table, strength=0)
    ours, rises = _rise(erm, at(table, strength=1), "psi", "from ERM to removal, ψ")
    return ours, {**rises, f"ERM's ψ is under {MARGIN}": psi(erm).below(MARGIN)}


def more_sensitive(table: pd.DataFrame) -> Finding:
    erm, removal = at(table, strength=0), at(table, strength=1)
    return _rise(erm, removal, "delta_prob", "from ERM to removal, ΔProb")


def spoilt(table: pd.DataFrame) -> Finding:
    ours, rises = _rise(*_ends(at(table, method="adversarial")), "psi", "ψ")
    erm = _mean(_ends(at(table, method="ERM"))[1], "psi")
    return f"{ours} With no adversary, it ends at {erm}.", rises


def dropout_helps(table: pd.DataFrame) -> Finding:
    return _rise(
        at(table, dropout=0.9),
        at(table, dropout=0),
        "delta_prob",
        "from dropout 0.9 to none, ΔProb",
    )


def correlated(table: pd.DataFrame) -> Finding:
    """Over six values of κ, 0.81 is the correlation at which p is 0.05."""
    means = table[["psi", "delta_prob"]].abs().groupby(table["kappa"]).mean()
    found = means["psi"].corr(means["delta_prob"])
    ours = f"the correlation across κ is {found:.2f}.".replace("nan", "undefined")
    return ours, {"it is over 0.81": bool(found > 0.81)}
