"""How a verdict on an experiment follows from its published table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from repro.study.claims.claim import Claim, Verdict
from repro.study.experiments import experiment, summary
from repro.study.runs import published, tidy

# The evidence in words, and each condition of the rule with whether it is met: `None` where its
# interval is too wide to tell. With no condition, nothing was tested.
Finding = tuple[str, Mapping[str, bool | None]]
Rule = Callable[[pd.DataFrame], Finding]

RERUN = (Verdict.REPRODUCED, Verdict.PARTLY, Verdict.NOT_REPRODUCED)
_ANSWERS = {True: "yes", False: "no", None: "open"}

LEARNT = 0.6  # balanced accuracy below which a classifier is too near chance to judge by
SHORTCUT = 0.1  # minority accuracy that plain training must lose, for there to be a shortcut
KEPT_UP = 0.45  # a guess gets 0.5, so an adversary that falls under this is being misled
MARGIN = 0.05  # a clean classifier's dependence on the concept: the audit's own margin


def judge(claim: Claim, rule: Rule, name: str, cause: str = "", **cells: Any) -> Claim:
    """`decide` on an experiment of Part II. `cause` is our account of whatever did not hold."""
    if (found := published_rows(name, **cells)) is None:
        return unpublished(claim, name)
    ours, conditions = rule(summary.scored(found))
    if not conditions:
        return replace(claim, ours=ours, verdict=Verdict.NOT_TESTED)
    held = [text for text, met in conditions.items() if met]
    if len(held) < len(conditions):
        part = f" The part that held: {'; '.join(held)}." if held else ""
        ours = f"{ours}{part} {cause}".strip()
    return decide(claim, (ours, conditions))


def each(
    parts: Mapping[str, pd.DataFrame],
    rule: Rule,
    *premises: Callable[[pd.DataFrame], str],
) -> Finding:
    """The rule on each named part. One that fails a premise gives its numbers, but no condition."""
    values: list[str] = []
    conditions: dict[str, bool | None] = {}
    for name, rows in parts.items():
        ours, met = rule(rows)
        values.append(f"{name[0].upper()}{name[1:]}: {ours}")
        if reasons := [reason for premise in (unlearnt, *premises) if (reason := premise(rows))]:
            values += ["That is no test.", *reasons]
        else:
            conditions |= {f"{text} ({name})": holds for text, holds in met.items()}
    return " ".join(values), conditions


def by_corpus(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if "corpus" not in table:
        return {"Synthetic-Text": table}
    return {summary.title(str(name)): rows for name, rows in table.groupby("corpus", sort=False)}


def by_noise(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {f"noise {noise:g}": rows for noise, rows in table.groupby("noise")}


def unlearnt(table: pd.DataFrame) -> str:
    """Why the clean classifier is too poor to judge by, or "" if it learnt the task."""
    if "reference" not in table or (clean := summary.starts(table)["balanced"].mean()) >= LEARNT:
        return ""
    return f"The clean classifier is too near chance, at {clean:.3f}."


def unclean(table: pd.DataFrame) -> str:
    """How the clean classifier depends on the concept, or "" if it is not shown to."""
    starts = summary.starts(table)
    found = summary.dependence(starts)
    # Where the concept can be switched, the paper's own test is whether the prediction moves.
    unmoved = "delta_prob" in starts and starts["delta_prob"].mean() <= MARGIN
    if unmoved or abs(found.mean) - found.margin <= MARGIN:
        return ""
    return (
        f"The classifier is not clean: the concept moves its score by {found} of the gap between "
        f"the task's classes, and the margin is {MARGIN}."
    )


def without_shortcut(table: pd.DataFrame) -> str:
    """Why there was nothing to remove, or "" if plain training learnt the shortcut."""
    if (gap := summary.shortcut(table)) >= SHORTCUT:
        return ""
    return (
        f"Plain training learnt little of the shortcut: at κ = 0.9 its minority accuracy is "
        f"{abs(100 * gap):.1f} points {'under' if gap > 0 else 'over'} the clean model's, and the "
        f"premise is {100 * SHORTCUT:.0f} under."
    )


def collapsed(runs: pd.DataFrame) -> str:
    """Why ψ says nothing of these runs: a classifier that guesses has a high one too."""
    if (balanced := runs["balanced"].mean()) >= LEARNT:
        return ""
    return f"Removal left the classifier near chance, at {balanced:.2f}."


def outrun(runs: pd.DataFrame) -> str:
    """How the adversary of these runs fell behind, or "" if it kept up in every epoch."""
    by_epoch = summary.adversary_by_epoch(runs).mean()
    if by_epoch.empty:
        return "The adversary's accuracy was not recorded, so it may have been outrun."
    if by_epoch.min() >= KEPT_UP:
        return ""
    return (
        f"The adversary was outrun: in epoch {by_epoch.idxmin()} its accuracy is "
        f"{by_epoch.min():.2f}, where a guess gets 0.5."
    )


def published_rows(name: str, **cells: Any) -> pd.DataFrame | None:
    chosen = experiment(name)
    found = [published().read(name, chosen.key(c)) for c in chosen.combinations("laptop", cells)]
    return None if None in found else tidy(cell for cell in found if cell)


def unpublished(claim: Claim, name: str) -> Claim:
    return replace(claim, ours=f"The experiment {name} has no published cell for this.")


def decide(claim: Claim, finding: Finding, scale: tuple[Verdict, ...] = RERUN) -> Claim:
    """The scale's first verdict if every condition is met, its last if none is, else the middle.

    It is inconclusive if a condition that is still open could change that.
    """
    ours, conditions = finding
    answers = set(conditions.values())
    if {True, False} <= answers:
        verdict = scale[1]
    elif None in answers:
        verdict = Verdict.INCONCLUSIVE
    else:
        verdict = scale[0] if True in answers else scale[2]
    listed = " ".join(
        f"{text[0].upper()}{text[1:]}: {_ANSWERS[holds]}." for text, holds in conditions.items()
    )
    return replace(claim, ours=ours, verdict=verdict, rule=listed)


def at(table: pd.DataFrame, /, **values: Any) -> pd.DataFrame:
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]
