"""Kumar's claims about adversarial removal: Figures 3 and 8 to 12, and the revised Table 1.

Each is judged at κ = 0.9, and only where the adversary kept up. A claim that removal falls short
also needs a shortcut to remove, and a classifier that survives. A ψ is "clearly positive" when its
interval lies above zero and its mean above the noise floor.
"""

from functools import partial

import pandas as pd

from repro.study.claims import judging
from repro.study.claims.claim import Claim, read_rows
from repro.study.claims.judging import Finding, Rule, at, by_corpus, by_noise, each
from repro.study.experiments.summary import agreement, difference, noise_floor, over_seeds, psi

_KAPPA = 0.9


def claims() -> list[Claim]:
    rules = {
        "remains, paper adversary": partial(_against, "paper", _remains),
        "remains, strong adversary": partial(_against, "strong", _remains),
        "weakened, strong adversary": partial(_against, "strong", _weakened),
        "still read, strong adversary": partial(_against, "strong", _still_read),
        "sweep, strong adversary": partial(_against, "strong", _sweep),
        "remains": partial(_if_fair, _remains),
        "sweep": partial(_if_fair, _sweep),
        "depth": _depth,
        "harms": _harms,
        "dropout": _dropout,
        "agreement": _agreement,
        "spoilt": _spoilt,
    }
    return read_rows("adversarial.yaml", rules, judging.judge)


def _against(adversary: str, rule: Rule, table: pd.DataFrame) -> Finding:
    """`_if_fair`, on one adversary's rows of the experiment that has two."""
    own = table["method"].str.startswith(adversary)
    rows = table[own | table["method"].isin(["clean", "erm"])]
    chosen = at(rows, method=adversary).groupby("corpus")["strength"].first()
    return _if_fair(rule, rows.assign(chosen=rows["corpus"].map(chosen)))


def _if_fair(rule: Rule, table: pd.DataFrame) -> Finding:
    return each(by_corpus(table), rule, judging.without_shortcut, _outrun, _collapsed)


def _collapsed(table: pd.DataFrame) -> str:
    return "" if judging.unlearnt(table) else judging.collapsed(_removal(table))


def _outrun(table: pd.DataFrame) -> str:
    return judging.outrun(_removal(table))


def _runs(table: pd.DataFrame, strength: float) -> pd.DataFrame:
    return at(table[table["method"] != "clean"], kappa=_KAPPA, strength=strength)


def _removal(table: pd.DataFrame) -> pd.DataFrame:
    return _runs(table, table["chosen"].iloc[0])


def _clearly_positive(runs: pd.DataFrame, table: pd.DataFrame) -> bool:
    return psi(runs).positive and psi(runs).mean > noise_floor(table)


def _remains(table: pd.DataFrame) -> Finding:
    ours = (
        f"ψ is {psi(_runs(table, 0.0))} for ERM and {psi(_removal(table))} at "
        f"λ = {table['chosen'].iloc[0]:g}, over a floor of {noise_floor(table):.2f}."
    )
    return ours, {"ψ is clearly positive after removal": _clearly_positive(_removal(table), table)}


def _weakened(table: pd.DataFrame) -> Finding:
    fall = difference(_runs(table, 0.0), _removal(table), "psi")
    return f"ψ falls by {fall}.", {"ψ is lower than ERM's": fall.positive}


def _still_read(table: pd.DataFrame) -> Finding:
    probe = over_seeds(_removal(table)["probe_accuracy"])
    return f"a fresh probe scores {probe}.", {
        "the probe scores at least κ less 0.05": probe.mean >= _KAPPA - 0.05
    }


def _sweep(table: pd.DataFrame) -> Finding:
    means = at(table[table["strength"] > 0], kappa=_KAPPA).groupby("strength")["psi"].mean()
    floor = noise_floor(table)
    ours = (
        f"the lowest ψ of {len(means)} values of λ is {means.min():.2f}, at {means.idxmin():g}, "
        f"over a floor of {floor:.2f}."
    )
    return ours, {
        "the mean ψ, with no interval, is above the noise floor at every λ": means.min() > floor
    }


def _depth(table: pd.DataFrame) -> Finding:
    def alike(whole: pd.DataFrame) -> Finding:
        part, full = (psi(_removal(rows)) for rows in (at(table, top_layers=1), whole))
        return f"after removal, ψ is {part} for the top layer and {full} for the whole encoder.", {
            "the two differ by at most 0.1": abs(part.mean - full.mean) <= 0.1
        }

    return _if_fair(alike, at(table, top_layers=-1))


def _harms(table: pd.DataFrame) -> Finding:
    def relied_on(rows: pd.DataFrame) -> str:
        return "ERM relies on the concept too." * _clearly_positive(_runs(rows, 0.0), rows)

    return each(by_noise(table), _remains, relied_on, _outrun)


def _dropout(table: pd.DataFrame) -> Finding:
    def falls(rows: pd.DataFrame) -> Finding:
        none, most = (at(_removal(rows), dropout=rate) for rate in (0.0, 0.9))
        before, after = (over_seeds(runs["delta_prob"]) for runs in (none, most))
        fall = difference(none, most, "delta_prob")
        return f"ΔProb goes from {before} to {after}.", {"it is lower with dropout": fall.positive}

    return each(by_noise(table), falls, _outrun)


def _agreement(table: pd.DataFrame) -> Finding:
    def correlated(rows: pd.DataFrame) -> Finding:
        means, runs = agreement(at(rows, strength=1.0))
        return f"the correlation is {means:.2f} across κ, and {runs:.2f} across single runs.", {
            "across κ it is at least 0.8": means >= 0.8
        }

    return each(by_noise(table), correlated)


def _spoilt(table: pd.DataFrame) -> Finding:
    def ends_high(rows: pd.DataFrame) -> Finding:
        last = at(rows, epoch=rows["epoch"].max())
        erm, removal = (psi(at(last, method=method)) for method in ("ERM", "adversarial"))
        return f"ψ ends at {removal}; without the adversary, at {erm}.", {
            "ψ ends with its interval above zero": removal.positive
        }

    def outrun(rows: pd.DataFrame) -> str:
        return judging.outrun(at(rows, method="adversarial"))

    return each(by_corpus(at(table, kappa=_KAPPA)), ends_high, judging.unclean, outrun)
