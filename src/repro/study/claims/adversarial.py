"""Kumar's claims about adversarial removal: Figures 3 and 8 to 12, and the revised Table 1.

Each is judged at κ = 0.9, and only where the adversary kept up. A claim that removal falls short
also needs a shortcut to remove, and a classifier that survives. A ψ is "clearly positive" when its
interval lies above zero and its mean above the noise floor.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from repro.study.claims import judging
from repro.study.claims.claim import Claim
from repro.study.claims.judging import Finding, at, by_corpus, by_noise, each, judge, unjudged
from repro.study.experiments import adversarial
from repro.study.experiments.adversary_strength import GENTLE_CELL, MINILM_CELLS
from repro.study.experiments.real_text import BERT, BOOK_CORPORA, ROBERTA, SHORTCUT_CORPORA
from repro.study.experiments.summary import (
    agreement,
    difference,
    noise_floor,
    over_seeds,
    psi,
    title,
)
from repro.study.experiments.synthetic_text import NOISES, SMALLEST_MODEL
from repro.study.runs.grid import Settings

_KAPPA = 0.9
_CHOSEN = "λ is chosen on validation rows."
_REDUCED = (judging.STAND_INS, "Only the top layer and pooler are trained, for 5 epochs.")
_WHOLE = (judging.SMALL_SETUP, "The whole encoder is trained, for 5 epochs.")
_MINILM_SETUP = "An encoder of six layers, on corpora of our choosing, with 3 seeds."
_GENTLE = "The values of λ are a second set: the first, from 0.1 up, took the classifier to chance."
_REMAINS = ("the classifier still relies on the concept.", "ψ stays well above 0.")
_SWEEP = "ψ stays above 0 for all eight values."

_STRONG_CAUSE = (
    "The likeliest cause is that this adversary is stronger than the paper's: in the runs with "
    "gradient reversal, the mean ψ is above ERM's and a probe scores about κ. With three seeds, "
    "our intervals are also wide."
)
_GENTLE_CAUSE = (
    "The likeliest cause is that this adversary cannot part concept from task in MiniLM. A run "
    "tested whether λ was just too small: at 0.05 the adversary still reads the concept and ψ does "
    "not clearly fall, and at 0.07, with one seed, the adversary and the task are both at chance."
)
_HARM_CAUSE = (
    "The likeliest cause is the choice of λ, which our rule keeps small where a large one costs "
    "accuracy. In the runs at λ = 1, the mean ψ is above ERM's, though not clearly."
)
_CLEAN_CAUSE = (
    "The likeliest cause is that number words settle the task, so length has little to add: the "
    "control without an adversary does not take it up either. On HappyDB agency, a harder task "
    "(from-clean-text), ψ does rise."
)
_DROPOUT_CAUSE = (
    "The likeliest cause is that our rule looks at κ = 0.9 alone. In the runs at κ = 0.5 and 0.7, "
    "the mean ΔProb does fall."
)
_AGREEMENT_CAUSE = (
    "The likeliest cause is that ψ varies widely between seeds at noise 0.3, even among clean "
    "classifiers. No run has tried more seeds."
)

Rule = Callable[[pd.DataFrame], Finding]


def claims() -> list[Claim]:
    return [*_on_whole_encoders(), *_on_top_layers(), *_on_synthetic(), *_from_clean()]


def _on_whole_encoders() -> list[Claim]:
    small = _five_rules(
        "",
        "fig-adversary-strength",
        judging.SMALL_SETUP,
        _STRONG_CAUSE,
        corpus=SHORTCUT_CORPORA,
        kappa=_KAPPA,
    )
    larger = partial(_five_rules, " in MiniLM", "fig-adversary-minilm")
    paper, *_ = larger(_MINILM_SETUP, "", **MINILM_CELLS)
    _, *strong = larger(f"{_MINILM_SETUP} {_GENTLE}", _GENTLE_CAUSE, **GENTLE_CELL)
    return [*small, paper, *strong]


def _five_rules(where: str, figure: str, setup: str, cause: str, **cells: Any) -> list[Claim]:
    """The rows of `adversary-strength`. Every encoder is held to the same rules."""
    paper = f"After gradient reversal{where}, "
    strong = f"After training against a strong adversary{where}, "
    less, read = "it relies on the concept less.", "a probe still scores about κ."
    rows: list[tuple[str, Rule, tuple[str, str, str]]] = [
        ("paper", _remains, ("Figure 3", paper + _REMAINS[0], _REMAINS[1])),
        ("strong", _remains, ("Figure 3", strong + _REMAINS[0], _REMAINS[1])),
        ("strong", _weakened, ("Figure 3", strong + less, "On MultiNLI, it does.")),
        ("strong", _still_read, ("Figure 3", strong + read, "It stops in proportion to κ.")),
        ("strong", _sweep, ("Figure 9", f"{strong}ψ is above zero at every λ.", _SWEEP)),
    ]
    return [
        judge(
            unjudged(*row, "adversary-strength", figure, setup, _WHOLE[1], _CHOSEN),
            partial(_against, adversary, rule),
            "adversary-strength",
            cause,
            **cells,
        )
        for adversary, rule, row in rows
    ]


def _on_top_layers() -> list[Claim]:
    page, found = "adversarial-encoders", []
    for source, model, figure in (
        ("Figure 3", ROBERTA, "fig-adversarial-text"),
        ("Figure 8", BERT, "fig-adversarial-text-bert"),
    ):
        for corpus in BOOK_CORPORA:
            claim = f"After adversarial removal in {title(model)} on {title(corpus)}, {_REMAINS[0]}"
            row = unjudged(source, claim, _REMAINS[1], page, figure, *_REDUCED, _CHOSEN)
            cell = {"corpus": corpus, "model": model}
            found.append(judge(row, partial(_if_fair, _remains), "adversarial-text", **cell))
    depth = unjudged(
        "Figures 3 and 8, our shortcut",
        "Training only the top layer leaves the same ψ as training the whole encoder.",
        "No such check: the paper always trains the whole encoder.",
        page,
        "fig-adversarial-shortcut",
        judging.SMALL_SETUP,
        _CHOSEN,
    )
    small: Settings = {"corpus": "cebab", "model": SMALLEST_MODEL, "top_layers": [1, -1]}
    everywhere = "After adversarial removal in RoBERTa, ψ is above zero at every λ."
    sweep = unjudged("Figure 9", everywhere, _SWEEP, page, "fig-adversarial-strengths", *_REDUCED)
    nli = {"corpus": BOOK_CORPORA[0], "model": ROBERTA}
    return [
        *found,
        judge(depth, _depth, "adversarial-text", **small),
        judge(sweep, partial(_if_fair, _sweep), "adversarial-text", **nli),
    ]


def _on_synthetic() -> list[Claim]:
    page, name, setup = "adversarial-synthetic", "adversarial-synthetic", judging.SYNTHETIC_SETUP
    harms = "Adversarial removal makes the classifier use a concept that ERM ignores"
    where = (page, "fig-adversarial-noise", setup, _CHOSEN)
    plain = unjudged("Figure 3", f"{harms}.", "ψ is 0 for ERM, and above 0 after removal.", *where)
    noisy = unjudged("Figure 11", f"{harms}, under label noise.", "So at 0.1 and 0.3.", *where)
    dropout = unjudged(
        "Figure 12",
        "Dropout lowers ΔProb after adversarial removal.",
        "At noise 0.3, ΔProb falls as dropout goes from 0 to 0.9.",
        page,
        "fig-adversarial-dropout",
        setup,
        "λ = 1.",
    )
    table = unjudged(
        "Table 1",
        "ψ follows ΔProb, the direct measure of reliance.",
        "Pearson's correlation across κ is 0.83 at noise 0.1, and 0.95 at noise 0.3.",
        page,
        "psi-and-delta-prob",
        setup,
        "λ = 1, and five values of κ.",
        new=True,
    )
    return [
        judge(plain, _harms, name, _HARM_CAUSE, **{**adversarial.TRACKED_CELLS, "noise": 0.1}),
        judge(noisy, _harms, name, _HARM_CAUSE, **adversarial.TRACKED_CELLS),
        judge(dropout, _dropout, name, _DROPOUT_CAUSE, **adversarial.TRACKED_DROPOUT_CELLS),
        judge(table, _agreement, name, _AGREEMENT_CAUSE, noise=NOISES[1:]),
    ]


def _from_clean() -> list[Claim]:
    claim, paper = "A clean classifier becomes unclean under", "ψ rises from 0 once removal starts."
    found = []
    for adversary, strength in adversarial.FROM_CLEAN_STRENGTHS.items():
        against = "gradient reversal" if adversary == "paper" else "a strong adversary"
        setup = (judging.SYNTHETIC_SETUP, f"Label noise 0.3, and λ = {strength:g}.")
        text = f"{claim} {against}, on Synthetic-Text."
        row = unjudged("Figure 10", text, paper, "from-clean", "fig-from-clean-revised", *setup)
        cell = {**adversarial.REVISED_START, "adversary": adversary, "strength": strength}
        found.append(judge(row, _spoilt, "from-clean-synthetic", _CLEAN_CAUSE, **cell))
        text, setup = (
            f"{claim} {against}, in a small BERT.",
            (" ".join(_WHOLE), f"λ = {strength:g}."),
        )
        row = unjudged("Figure 10", text, paper, "from-clean", "fig-from-clean-small", *setup)
        cell = {**adversarial.REVISED_TEXT_START, "adversary": adversary, "strength": strength}
        found.append(judge(row, _spoilt, "from-clean-text", **cell))
    where = ("from-clean", "fig-from-clean-text", *_REDUCED)
    early = unjudged("Figure 10", f"{claim} gradient reversal, in RoBERTa.", paper, *where)
    return [*found, judge(early, _spoilt, "from-clean-text", corpus=BOOK_CORPORA[0], model=ROBERTA)]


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
