"""What is measured before and after a repair, and the rule that draws the outcome from it."""

from typing import Any

import numpy as np
import pandas as pd

from repro.auditing import ALPHA, AuditResult, largest_effect
from repro.errors import InputError
from repro.intervals import redraw
from repro.models import progress
from repro.validation import predictions

_FEW = "too few rows to tell"
_COLUMNS = "before after change before_low after_low change_low before_high after_high change_high"


def reason_to_stop(audit: AuditResult) -> tuple[str, str] | None:
    """Go on only if the rows show a dependence, and one above the margin."""
    if audit.recheck:  # a repair would fit the wrong labels, and make a sound model depend
        raise InputError(
            "Up to 3% of wrong task labels would explain this dependence. `repro audit` lists the "
            "rows to check. Once the labels are sure, give --sure-labels (sure_labels=True)."
        )
    if audit.verdict == "negligible":
        return "nothing to repair", "The model's dependence is surely under the margin."
    if audit.p_value > ALPHA or audit.effect <= audit.margin:
        return _FEW, "These rows neither show a dependence above the margin nor rule one out."
    return None


def judge(measures: pd.DataFrame, after: AuditResult, max_loss: float) -> tuple[str, str]:
    """The outcome and its reason. A model is kept if the gain is sure, and the cost allowed."""
    for name, line in measures.filter(regex="reweighted|ordinary", axis=0).iterrows():
        if line["change"] < -max_loss:
            return "no remedy helps" if line["change_high"] < -max_loss else _FEW, (
                f"The new layer lowers the {name} by {-line['change']:.3f}, which is more than "
                f"--max-loss allows ({max_loss:g})."
            )
    low, high = measures.loc["dependence", ["change_low", "change_high"]]
    if low >= 0:
        return "no remedy helps", "The new layer does not lower the dependence."
    if high >= 0:
        return _FEW, "With so few rows or groups, what the new layer changes could be luck."
    if after.verdict == "negligible" or (after.p_value > ALPHA and after.effect <= after.margin):
        return "repaired", "The audit no longer finds a dependence that matters."
    return "reduced", "The model depends less on the concept, but the audit does not clear it."


def measure(
    before: Any, after: Any, task: Any, concept: Any, unit: Any, resamples: int, seed: int
) -> pd.DataFrame:
    """Each measure of the two layers' logits, with intervals from the same draws of whole units."""

    def draw(times: Any) -> pd.DataFrame:
        rows = np.arange(len(unit)).repeat(times[unit])
        old, new = (_estimates(each[rows], task[rows], concept[rows]) for each in (before, after))
        return pd.concat([old, new, new - old], axis=1)

    value = draw(once := np.ones(unit.max() + 1, int))
    draws = progress(redraw(once, resamples, seed), "intervals")
    low, high = np.quantile([*map(draw, draws)], [0.025, 0.975], 0)
    table = np.c_[value, np.minimum(low, value), np.maximum(high, value)]
    return pd.DataFrame(table, value.index, _COLUMNS.split()).dropna(how="all")


def _estimates(logits: Any, task: Any, concept: Any) -> pd.Series:
    """Ordinary rows have the concept -1, and count only towards their own accuracy."""
    right, own = pd.Series(task == predictions(logits)), concept >= 0
    task, concept = task[own], concept[own]
    cells = right[own].groupby([task, concept])
    # Under these weights the concept says nothing about the task, so that no shortcut pays.
    weights = np.bincount(task)[task] * np.bincount(concept)[concept] / cells.transform("size")
    return pd.Series(
        {
            "worst-group accuracy": cells.mean().min(),
            "accuracy": right[own].mean(),
            "reweighted accuracy": np.average(right[own], weights=weights),
            "dependence": largest_effect(logits[own], task, concept),
            "ordinary accuracy": right[~own].mean(),
        }
    )
