"""The table of erasers against the truth, as text, as LaTeX and as a figure."""

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from repro.study.display.output import PALETTE

_MAIN = [
    "untouched",
    "ideal edit",
    "random",
    "INLP",
    "MP",
    "LEACE",
    "SPLINCE",
    "LEACE, within",
    "edited pairs",
]
TITLES = {
    "synthetic": "Synthetic-Text",
    "agreement": "agreement, GPT-2",
    "identity": "identity, DistilBERT",
    "cebab-minilm": "CEBaB, MiniLM",
    "cebab-distilbert": "CEBaB, DistilBERT",
}
MEASURES = ["left", "pairwise", "kept", "distance", "probe"]
KEY = (
    "left: the concept's mean effect, as a share of what it was (aim: 0). pairwise: its size pair "
    "by pair (0). kept: the task's effect (1). distance: from the ideal edit's scores (0). probe: "
    "a new probe's accuracy."
)
_PANELS = {
    "left": ("concept's effect left", 0),
    "pairwise": ("the same, pair by pair", 0),
    "kept": ("task's effect kept", 1),
}


def main_rows(table: pd.DataFrame, *more: str) -> pd.DataFrame:
    """The rows of the references, of one eraser of each kind, and of `more`, in that order."""
    tasks = table.groupby("task", sort=False)
    return pd.concat(rows[rows["eraser"] == name] for _, rows in tasks for name in (*_MAIN, *more))


def standings(table: pd.DataFrame) -> pd.DataFrame:
    """Each measure's mean and standard deviation over the seeds, for rows of one κ."""
    runs = table.groupby(["task", "eraser"], sort=False)[MEASURES]
    return runs.agg(lambda values: f"{values.mean():z.2f} ± {values.std():.2f}")


def latex(table: pd.DataFrame) -> str:
    """A table for each task, from rows of one κ. It needs the package booktabs."""
    kappa = table["kappa"].max()
    return "\n".join(
        rows.reset_index("eraser")
        .to_latex(index=False, escape=True, caption=rf"{TITLES[task]}, $\kappa = {kappa}$. {KEY}")
        .replace("±", r"$\pm$")
        for task, rows in standings(table).groupby("task", sort=False)
    )


def figure(table: pd.DataFrame) -> Figure:
    """A row for each eraser and a mark for each task, with the seeds' range, for rows of one κ."""
    names = table["eraser"].unique()
    size = (7.5, 1.5 + 0.4 * len(names))
    drawn, axes = plt.subplots(1, 3, figsize=size, sharey=True, layout="constrained")
    for ax, (measure, (title, aim)) in zip(axes, _PANELS.items(), strict=True):
        ax.axvline(aim, color="black", linewidth=1, label="the aim")
        styles = zip(table.groupby("task", sort=False), PALETTE.values(), "os^Dv", strict=False)
        for i, ((task, rows), colour, marker) in enumerate(styles):
            runs, y = rows.groupby("eraser")[measure], np.arange(len(names)) + 0.14 * (i - 2)
            ax.hlines(y, runs.min()[names], runs.max()[names], colour, linewidth=1)
            ax.plot(runs.mean()[names], y, marker, color=colour, markersize=4, label=TITLES[task])
        for row in range(0, len(names), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        ax.set_xscale("symlog", linthresh=1)
        ax.set(title=title, xlabel="share of what it was", ylim=(len(names) - 0.5, -0.5))
        ax.grid(False)
        ax.xaxis.set_major_locator(FixedLocator([-10, -1, 0, 1, 3, 10]))
        ax.xaxis.set_major_formatter("{x:g}")
    axes[0].set_yticks(range(len(names)), names, parse_math=False)
    axes[0].set_ylabel(f"eraser, fitted at κ = {table['kappa'].max()}")
    drawn.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return drawn
