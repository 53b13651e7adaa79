"""Kumar's claims about probes and INLP: Figures 2 and 4 to 7, and the revised Figure 9.

A claim about INLP is tested only where the classifier that it starts from is clean.
"""

from collections.abc import Callable

import pandas as pd

from repro.study.claims.claim import Claim, read_rows
from repro.study.claims.judging import (
    Finding,
    Rule,
    at,
    by_corpus,
    by_noise,
    each,
    judge,
    unclean,
)
from repro.study.experiments.summary import difference, over_seeds

CHANCE = 0.55  # accuracy at or under which a classifier counts as guessing

# The probes that the revised text states: one epoch on real text, and ten on Synthetic-Text.
_STATED = ("INLP, Adam", "INLP, as stated")
_RETRAINED = ("INLP, head retrained",)


def claims() -> list[Claim]:
    rules = {
        "ruin": _if_clean(_ruin),
        "faster": _if_clean(_faster),
        "early stopping": _if_clean(_early_stopping),
        "ruined without correlation": _if_clean(_ruined_at_the_lowest),
        "spared": _if_clean(_spared),
        "shrinks": _if_clean(_shrinks),
        "reads task": _if_clean(_reads_task),
        "ruined, at each noise": _if_clean(_ruined_at_the_lowest, parts=by_noise),
        "peak, at each noise": _if_clean(_peak, parts=by_noise),
        "loses, head retrained": _if_clean(_loses, _RETRAINED),
        "early stopping, head retrained": _if_clean(_early_stopping, _RETRAINED),
        "probe": _probe,
    }
    return read_rows("inlp_figures.yaml", rules, judge)


def _if_clean(
    rule: Rule,
    erasers: tuple[str, ...] = _STATED,
    parts: Callable[[pd.DataFrame], dict[str, pd.DataFrame]] = by_corpus,
) -> Rule:
    return lambda table: each(parts(table[table["eraser"].isin(erasers)]), rule, unclean)


def _curves(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The mean over seeds, with a row for each round and a column for each κ."""
    return table.pivot_table(column, "round", "kappa")


def _ends(table: pd.DataFrame, kappa: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = at(table, kappa=kappa)
    return at(rows, round=0), at(rows, round=rows["round"].max())


def _fall(table: pd.DataFrame, kappa: float) -> str:
    first, last = (over_seeds(rows["accuracy"]) for rows in _ends(table, kappa))
    return f"at κ = {kappa}, accuracy goes from {first} to {last}"


def _ruin(table: pd.DataFrame) -> Finding:
    lowest = _curves(table, "accuracy").drop(columns=0.5).min()
    ruined = ", ".join(f"{kappa:g}" for kappa in lowest.index[lowest <= CHANCE])
    ours = f"it reaches chance at {f'κ = {ruined}' if ruined else 'no κ'}; {_fall(table, 0.9)}."
    return ours, {f"mean accuracy reaches {CHANCE} at every κ above 0.5": lowest.max() <= CHANCE}


def _faster(table: pd.DataFrame) -> Finding:
    average = _curves(table, "accuracy").mean()
    listed = ", ".join(f"{value:.2f} at κ = {kappa}" for kappa, value in average.items())
    return f"averaged over the rounds, accuracy is {listed}.", {
        "that average falls with each step in κ": (average.diff().dropna() < 0).all()
    }


def _early_stopping(table: pd.DataFrame) -> Finding:
    accuracy, conditions, values = _curves(table, "accuracy"), {}, []
    for kappa in accuracy.columns.drop(0.5, errors="ignore"):
        rows, dropped = at(table, kappa=kappa), accuracy[kappa] <= accuracy[kappa].iloc[0] - 0.01
        stop = at(rows, round=dropped.idxmax())  # round 0, and so no rise, if it never drops
        text = f"at κ = {kappa}, ΔProb has risen when accuracy first loses a point"
        conditions[text] = difference(stop, at(rows, round=0), "delta_prob").positive
        found = f"ΔProb is then {over_seeds(stop['delta_prob'])}"
        values.append(f"at κ = {kappa}, {found if dropped.any() else 'accuracy never drops'}")
    start = over_seeds(_ends(table, table["kappa"].max())[0]["delta_prob"])
    return f"ΔProb starts at {start}; {'; '.join(values)}.", conditions


def _ruined_at_the_lowest(table: pd.DataFrame) -> Finding:
    kappa = table["kappa"].min()
    lowest = _curves(table, "accuracy")[kappa].min()
    return f"{_fall(table, kappa)}.", {f"mean accuracy reaches {CHANCE}": lowest <= CHANCE}


def _spared(table: pd.DataFrame) -> Finding:
    accuracy = _curves(table, "accuracy")[0.5]
    spared = accuracy.min() >= accuracy.iloc[0] - 0.05
    return f"{_fall(table, 0.5)}.", {"mean accuracy stays within 5 points of its start": spared}


def _loses(table: pd.DataFrame) -> Finding:
    accuracy = _curves(table, "accuracy")[0.9]
    return f"{_fall(table, 0.9)}.", {
        "mean accuracy ends more than a fifth lower": accuracy.iloc[-1] < 0.8 * accuracy.iloc[0]
    }


def _shrinks(table: pd.DataFrame) -> Finding:
    norm = _curves(table, "norm")[0.9]
    lost = 1 - norm.iloc[-1] / norm.iloc[0]
    return f"at κ = 0.9, the mean norm falls by {lost:.0%}.", {
        "the norm falls by over 1%, and stops short of zero": 0.01 < lost < 0.99
    }


def _reads_task(table: pd.DataFrame) -> Finding:
    probe, first = _curves(table, "probe_accuracy").iloc[0], _ends(table, 0.9)[0]
    spurious = over_seeds(first["probe_psi"])
    ours = f"at κ = 0.9 it scores {over_seeds(first['probe_accuracy'])}, and its ψ is {spurious}."
    return ours, {
        "it scores within 0.05 of κ at every κ": (probe - probe.index).abs().max() <= 0.05,
        "its ψ is above zero at κ = 0.9": spurious.positive,
    }


def _peak(table: pd.DataFrame) -> Finding:
    first, last = _ends(table, 0.9)
    peak = at(table, kappa=0.9, round=_curves(table, "delta_prob")[0.9].idxmax())
    start, top, end = (over_seeds(rows["delta_prob"]) for rows in (first, peak, last))
    return f"at κ = 0.9, ΔProb goes from {start} through {top} to {end}.", {
        "the peak is above both ends": all(
            difference(peak, rows, "delta_prob").positive for rows in (first, last)
        )
    }


def _probe(table: pd.DataFrame) -> Finding:
    conditions, values = {}, []
    # The paper shows the concept present for MultiNLI alone.
    for condition in ("absent", "present") if "corpus" in table else ("absent",):
        low, high = (at(table, condition=condition, kappa=kappa) for kappa in (0.5, 0.9))
        for column, name in {"probe_accuracy": "accuracy", "probe_psi": "ψ"}.items():
            text = f"with the concept {condition}, {name} is higher at κ = 0.9 than at 0.5"
            conditions[text] = difference(high, low, column).positive
        values.append(
            f"{condition.capitalize()}: accuracy goes from {over_seeds(low['probe_accuracy'])} to "
            f"{over_seeds(high['probe_accuracy'])}, and ψ to {over_seeds(high['probe_psi'])}."
        )
    return " ".join(values), conditions
