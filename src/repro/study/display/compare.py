"""The table of erasers against the truth, as text, as LaTeX and as a figure."""

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from repro.study.display.output import PALETTE

MAIN = ["untouched", "ideal edit", "random", "INLP", "MP", "LEACE", "SPLINCE", "LEACE, within"]
MAIN += ["edited pairs"]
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


def standings(table: pd.DataFrame) -> pd.DataFrame:
    """Each measure's mean and standard deviation over the seeds, at the highest κ."""
    runs = _at_highest_kappa(table).groupby(["task", "eraser"], sort=False)[MEASURES]
    return runs.agg(lambda values: f"{values.mean():z.2f} ± {values.std():.2f}")


def latex(table: pd.DataFrame) -> str:
    """A table for each task. It needs the package booktabs."""
    kappa = table["kappa"].max()
    return "\n".join(
        rows.reset_index("eraser")
        .to_latex(index=False, escape=True, caption=rf"{TITLES[task]}, $\kappa = {kappa}$. {KEY}")
        .replace("±", r"$\pm$")
        for task, rows in standings(table).groupby("task", sort=False)
    )


def figure(table: pd.DataFrame) -> Figure:
    """A row for each eraser and a mark for each task, with the seeds' range, at the highest κ."""
    table = _at_highest_kappa(table)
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
        ax.set_xscale("symlog", linthresh=1)
        ax.set(title=title, xlabel="share of the untouched")
        ax.xaxis.set_major_formatter("{x:g}")
    axes[0].set_yticks(range(len(names)), names, parse_math=False)
    axes[0].invert_yaxis()
    drawn.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return drawn


def _at_highest_kappa(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["kappa"] == table["kappa"].max()]
