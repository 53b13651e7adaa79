"""The one kind of figure in the removal experiments: a grid of curves with bands over seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from repro.study.display.output import METHOD_COLOURS, PALETTE
from repro.study.experiments.summary import title

_LABELS = {
    "accuracy": "task accuracy",
    "balanced": "balanced accuracy",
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
_EXTRA_COLOURS = ["#332288", "#999933", "#CC6677"]  # Tol's, so that no method's colour is reused
COLOURS = METHOD_COLOURS | {
    "gradient reversal": METHOD_COLOURS["adversarial"],
    "strong adversary": "#332288",
    "group-balanced": "#999933",
    "LEACE, within": METHOD_COLOURS["LEACE"],
    "LEACE, balanced": "#44AA99",
}
_MARKERS = "os^DvPX"


def over_seeds(
    table: pd.DataFrame, x: str, measures: Sequence[str], lines: str, columns: str | None = None
) -> pd.DataFrame:
    """What `panels` draws: each measure's mean and standard deviation, at each point of a curve."""
    keys = [name for name in (columns, lines, x) if name]
    values = table[[*keys, *measures]].melt(keys, var_name="measure").dropna(subset="value")
    groups = values.groupby(["measure", *keys], sort=False)["value"]
    found = groups.agg(mean="mean", deviation="std", runs="size").reset_index()
    return found.assign(measure=found["measure"].map(label))


def label(column: str) -> str:
    return _LABELS.get(column, column)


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
    styles = _styles(points[lines])
    for (value, part), axes in zip(parts.items(), grid.T if columns else grid, strict=True):
        for measure, ax in zip(measures, axes, strict=True):
            for key, rows in part[part["measure"] == label(measure)].groupby(lines):
                curve, style = rows.set_index(x).sort_index(), styles[key]
                mean, deviation = curve["mean"], curve["deviation"].fillna(0)
                ax.plot(mean, label=_name(lines, key), markevery=max(1, len(mean) // 5), **style)
                band = (mean - deviation, mean + deviation)
                ax.fill_between(mean.index, *band, color=style["color"], alpha=0.16, linewidth=0)
            guide = 0.5 if "accuracy" in label(measure) else 0  # chance, or no dependence
            ax.axhline(guide, color=PALETTE["grey"], linewidth=0.8, linestyle=":")
            if not columns or ax in grid[:, 0]:
                ax.set_ylabel(label(measure))
        if columns:
            axes[0].set_title(_name(columns, value), parse_math=False)
    for ax in grid[-1]:
        ax.set_xlabel(label(x))
        if x == "strength":
            ax.set_xscale("log")
        elif x in ("round", "epoch"):
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    named = {h.get_label(): h for ax in grid.flat for h in ax.get_legend_handles_labels()[0]}
    across = 2 + 2 * min(shape[1], 2) if lines == "kappa" else 3
    figure.legend(handles=[*named.values()], loc="outside lower center", ncols=across)
    return figure


def _styles(values: pd.Series) -> dict[Any, dict[str, Any]]:
    """A colour and a marker for each curve. A given κ or method has one colour in every figure."""
    styles, extra = {}, iter(_EXTRA_COLOURS * len(values))
    for i, key in enumerate(sorted(values.dropna().unique())):
        if values.name == "kappa":
            colour = colormaps["viridis"](np.clip((key - 0.5) / 0.53, 0, 1))
        else:
            colour = COLOURS.get(key) or next(extra)
        styles[key] = {"color": colour, "marker": _MARKERS[i % len(_MARKERS)]}
    return styles


def _name(column: str, value: Any) -> str:
    return title(value) if isinstance(value, str) else f"{label(column)} = {value:g}"
