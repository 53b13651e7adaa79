"""What each paper says of the other's ground, judged from the experiments of Part IV."""

import pandas as pd

from repro.study.claims.amnesic_tables import PRECISE, Rule, judge
from repro.study.claims.claim import Claim, Verdict, read_rows
from repro.study.claims.judging import Finding, at
from repro.study.experiments.amnesic import pooled

_SCENARIOS = {"gaussian": "Gaussian features", "synthetic": "Synthetic-Text"}
_ARGUED = (Verdict.HOLDS, Verdict.CONDITIONAL, Verdict.FAILS)
_UNIVERSAL = (Verdict.HOLDS, Verdict.FAILS, Verdict.FAILS)  # one counterexample is enough


def claims() -> list[Claim]:
    return read_rows("bridge.yaml", RULES, judge)


def _precise(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["method"].isin(PRECISE)]
    return rows.set_index(rows["method"] + " on " + rows["scenario"].map(_SCENARIOS))


def _damage(table: pd.DataFrame) -> Finding:
    rows = _precise(table)
    drop = rows["random"] - rows["after"]
    ours = "; ".join(f"{case} {100 * value:z.1f}" for case, value in drop.items())
    return f"Points lost beyond a random direction: {ours}.", {
        f"for {case}": value > 0.05 for case, value in drop.items()
    }


def _acquittal(table: pd.DataFrame) -> Finding:
    rate = _precise(table)["both"]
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
