"""The three decisions of a repair: whether to try, which remedy to test, and what the test showed.

Each gives an outcome with its reason in words. Only the last sees the test rows.
"""

import pandas as pd

from repro.auditing import ALPHA, AuditResult
from repro.repairing._measures import ACCURACY, DEPENDENCE, ORDINARY, REWEIGHTED

UNTOUCHED = "none"
KEPT = ("repaired", "partly repaired")  # the outcomes that come with a model

Outcome = tuple[str, str]


def reason_to_stop(audit: AuditResult) -> Outcome | None:
    """Go on only if the training and validation rows show a dependence, above the margin."""
    if audit.p_value <= ALPHA and audit.effect > audit.margin:
        return None
    found = f"On the training and validation rows the dependence is {audit.effect:.3f} task gaps"
    if audit.verdict == "negligible":
        return "nothing to repair", f"{found}, surely under the margin of {audit.margin:g}."
    more = "More rows like these are unlikely to settle it."
    if audit.rows_needed:
        more = f"About {audit.rows_needed / audit.n:.1f} times as many rows would settle it."
    return "too few rows to tell", (
        f"{found}. They neither show a dependence above the margin of {audit.margin:g} nor rule "
        f"one out. {more}"
    )


def choose(remedies: pd.DataFrame, max_loss: float) -> str | Outcome:
    """The least dependence on validation rows, among the remedies that cost little accuracy."""
    guarded = remedies.filter([REWEIGHTED, ORDINARY])
    loss = (guarded.loc[UNTOUCHED] - guarded).max(axis=1).round(9)
    lower = remedies[DEPENDENCE][remedies[DEPENDENCE] < remedies[DEPENDENCE][UNTOUCHED]]
    if lower.empty:
        return "no remedy helps", "No remedy lowered the dependence on the validation rows."
    if (affordable := lower[loss <= max_loss]).empty:
        cheapest = loss[lower.index].idxmin()
        return "no remedy helps", (
            "Every remedy that lowered the dependence on the validation rows cost more accuracy "
            f"than --max-loss allows ({max_loss:g}). The cheapest, {cheapest!r}, cost "
            f"{loss[cheapest]:.3f}."
        )
    return str(affordable.idxmin())


def judge(measures: pd.DataFrame, remedy: str, margin: float, max_loss: float) -> Outcome:
    """Repaired means that the dependence surely fell, by half or to the margin, at little cost."""
    dependence, accuracy = measures.loc[DEPENDENCE], measures.loc[ACCURACY]
    found = (
        f"On the test rows, {remedy!r} took the dependence from {dependence['before']:.3f} to "
        f"{dependence['after']:.3f} task gaps, and accuracy from {accuracy['before']:.3f} to "
        f"{accuracy['after']:.3f}."
    )
    loss = -measures["change"].filter([REWEIGHTED, ORDINARY]).round(9)
    if loss.max() > max_loss:
        return "no remedy helps", (
            f"{found} The {loss.idxmax()} fell by {loss.max():.3f}, which is more than "
            f"--max-loss allows ({max_loss:g})."
        )
    if not dependence["change"] < 0:
        return "no remedy helps", f"{found} The gain on the validation rows did not carry over."
    if not dependence["change_high"] < 0:
        return (
            "too few rows to tell",
            f"{found} With so few rows or groups, that fall could be luck.",
        )
    if dependence["after"] > max(dependence["before"] / 2, margin):
        return "partly repaired", f"{found} More than half of the dependence is left."
    if dependence["after_high"] < margin:
        return "repaired", f"{found} What is left is surely under the margin of {margin:g}."
    surely = "is surely" if dependence["after_low"] > margin else "may still be"
    return "repaired", f"{found} What is left {surely} above the margin of {margin:g}."
