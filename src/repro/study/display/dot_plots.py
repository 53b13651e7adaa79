"""Dot plots: a row for each method, with its interval, in a grid of panels."""

import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from repro.study.display.output import METHOD_COLOURS


def dots(table: pd.DataFrame, down: str, across: str, axis: str, title: str = "{0}, {1}") -> Figure:
    """Plot the columns `value`, `low` and `high` by `label`, in the colour of `colour`.

    The columns `down` and `across` pick the panel, and their values fill in its `title`. `axis`
    labels the x axis. A column `paper` is drawn as crosses.
    """
    rows, columns, labels = (list(table[name].unique()) for name in (down, across, "label"))
    size = (7.5, 0.7 + len(rows) * (0.6 + 0.19 * len(labels)))
    figure, grid = plt.subplots(
        len(rows), len(columns), figsize=size, sharex="row", sharey=True, squeeze=False
    )
    for (row, column), part in table.groupby([down, across], sort=False):
        ax, y = grid[rows.index(row), columns.index(column)], part["label"].map(labels.index)
        colours = [METHOD_COLOURS.get(name, "black") for name in part["colour"]]
        ax.hlines(y, part["low"], part["high"], colors=colours)
        ax.scatter(part["value"], y, color=colours, zorder=3, s=28)
        if "paper" in part:
            crosses = ax.plot(part["paper"], y, "kx", markersize=6)
        ax.set_title(title.format(row, column), parse_math=False)
    grid[0, 0].set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.4, -0.6))
    figure.supxlabel(axis, size="medium")
    if "paper" in table and table["paper"].notna().any():
        figure.legend(crosses, ["the paper's (dots are ours)"], loc="outside upper center")
    return figure
