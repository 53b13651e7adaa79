"""The plots of the page on auditing."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from repro.auditing import TableAudit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9")
_LINES = ("-", "--", "-.", ":", "-")
_OVER = "#D55E00"
_PARTS, _PANELS = 16, 6


def plot_effects(audited: TableAudit) -> "Figure":
    """The largest parts of the effect with their bounds, against the margin."""
    result, margin = audited.result, audited.result.margin
    parts = result.largest(_PARTS).sort_index()
    figure = _figure(1.3 + 0.3 * max(len(parts), 2))
    ax = figure.subplots()
    ends = parts[["effect", "lower", "upper"]].to_numpy(float)
    edge = 1.1 * abs(ends).max(where=np.isfinite(ends), initial=2 * margin)
    ax.axvspan(-margin, margin, color="#e4e4e4", linewidth=0, label="within the margin")
    places, (effect, lower, upper) = range(len(parts)), ends.clip(-edge, edge).T
    colours = np.where(np.maximum(lower, -upper) > margin, _OVER, _COLOURS[0])
    ax.hlines(places, lower, upper, list(colours), linewidth=2)
    ax.scatter(effect, places, color=colours)
    names = [
        f"{_short(part.task, 18)}, {_short(part.concept, 12)} − {_short(part.against, 12)}: "
        f"{part.measure}"
        + f" of {_short(part.output, 14)}"
        * (len(audited.settings["classes"]) > 2)
        for part in parts.itertuples()
    ]
    ax.set_yticks(places, names, parse_math=False)
    ax.set(xlim=(-edge, edge), ylim=(len(parts), -1), xlabel="difference, in task gaps")
    figure.legend(loc="outside lower right", frameon=False)
    return figure


def plot_scores(audited: TableAudit) -> "Figure":
    """The distribution of the score in each concept class, with a panel for each task class."""
    rows = audited.rows
    tasks = sorted(pd.concat([audited.result.largest(1000), rows])["task"].unique()[:_PANELS])
    concepts = sorted(rows["concept"].value_counts().index[: len(_COLOURS)])
    lines = math.ceil(len(tasks) / 2)
    figure = _figure(0.8 + 2.2 * lines)
    shares, ax = np.linspace(0, 1, 201), None
    for panel, task in enumerate(tasks, 1):
        ax = figure.add_subplot(lines, 2, panel, sharex=ax, sharey=ax)
        for concept, colour, line in zip(concepts, _COLOURS, _LINES, strict=False):
            scores = rows["score"][(rows["task"] == task) & (rows["concept"] == concept)]
            ax.plot(scores.quantile(shares, "higher"), shares, color=colour, linestyle=line)
        ax.set_title(f"task: {_short(task, 24)}", parse_math=False, fontsize=10)
    figure.supxlabel(
        "score (with over two classes, for the row's own), with probabilities as logits",
        fontsize=10,
    )
    figure.supylabel("share of rows below", fontsize=10)
    names = [f"concept: {_short(concept, 14)}" for concept in concepts]
    for text in figure.legend(names, loc="outside upper center", ncols=3, frameon=False).texts:
        text.set_parse_math(False)
    return figure


def _figure(height: float) -> "Figure":
    from matplotlib.figure import Figure  # slow to import, and a plain verdict does without it

    return Figure(figsize=(7, height), layout="constrained")


def _short(label: object, width: int) -> str:
    return str(label)[:width]
