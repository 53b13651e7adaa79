"""The one kind of figure in the removal experiments: a grid of curves with bands over seeds."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from repro.study.display.output import METHOD_COLOURS, PALETTE
from repro.study.experiments.summary import title

LABELS = {
    "accuracy": "task accuracy",
    "balanced": "balanced accuracy",
    "retrained": "accuracy, head retrained",
    "minority": "minority accuracy",
    "adversary_accuracy": "adversary's accuracy",
    "psi": "task ψ, signed",
    "probe_accuracy": "probe accuracy",
    "probe_psi": "probe ψ, signed",
    "delta_prob": "ΔProb",
    "norm": "mean norm",
    "kappa": "κ",
    "round": "INLP round",
    "strength": "λ",
}
_EXTRA_COLOURS = ["#332288", "#999933", "#CC6677", "#44AA99"]  # Tol's, which no method has
_MARKERS = "os^DvPX"


def over_seeds(
    table: pd.DataFrame, x: str, measures: Sequence[str], lines: str, columns: str | None = None
) -> pd.DataFrame:
    """What `panels` draws: each measure's mean and standard deviation, at each point of a curve."""
    keys = [name for name in (columns, lines, x) if name]
    values = table.melt(keys, measures, "measure").dropna(subset="value")
    groups = values.groupby(["measure", *keys], sort=False)["value"]
    return groups.agg(mean="mean", deviation="std", runs="size").reset_index()


def label(column: str) -> str:
    return LABELS.get(column, column)


def panels(
    points: pd.DataFrame,
    x: str,
    measures: Sequence[str],
    lines: str,
    columns: str | None,
) -> Figure:
    """Plot each measure of `over_seeds` against `x`, with a curve for each value of `lines`.

    A band is one standard deviation. With `columns`, each of its values gets a column of panels.
    """
    parts = dict(list(points.groupby(columns, sort=False))) if columns else {None: points}
    shape = (len(measures), len(parts)) if columns else (1, len(measures))
    size = (min(7.5, 0.6 + 3.3 * shape[1]), 1.1 + 1.85 * shape[0])
    figure, grid = plt.subplots(
        *shape, figsize=size, sharex=True, sharey="row" if columns else False, squeeze=False
    )
    keys, legend = sorted(points[lines].unique()), {}
    for (value, part), axes in zip(parts.items(), grid.T if columns else grid, strict=True):
        for measure, ax in zip(measures, axes, strict=True):
            for key, rows in part[part["measure"] == measure].groupby(lines):
                curve, place = rows.set_index(x).sort_index(), keys.index(key)
                mean, deviation = curve["mean"], curve["deviation"]
                colour = _colour(lines, key, place)
                [legend[_name(lines, key)]] = ax.plot(
                    mean, color=colour, marker=_MARKERS[place % 8], markevery=len(mean) // 7 + 1
                )
                band = (mean - deviation, mean + deviation)
                ax.fill_between(mean.index, *band, color=colour, alpha=0.16, linewidth=0)
            guide = 0.5 if "accuracy" in label(measure) else 0  # chance, or no dependence
            ax.axhline(guide, color=PALETTE["grey"], linewidth=0.8, linestyle=":")
            if not columns or ax in grid[:, 0]:
                ax.set_ylabel(label(measure))
        if columns:
            axes[0].set_title(_name(columns, value), parse_math=False)
    for ax in grid[-1]:
        ax.set(xlabel=label(x), xscale="log" if x == "strength" else "linear")
        if x in ("round", "epoch"):
            ax.locator_params("x", integer=True, nbins=4)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=6)
    return figure


def _colour(column: str, value: Any, place: int) -> Any:
    """A given κ or method has one colour in every figure."""
    if column == "kappa":
        return colormaps["viridis"]((value - 0.5) / 0.53)
    return METHOD_COLOURS.get(value, _EXTRA_COLOURS[place % 4])


def _name(column: str, value: Any) -> str:
    return title(value) if isinstance(value, str) else f"{label(column)} = {value:g}"
