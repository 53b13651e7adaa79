"""Two-dimensional pictures for Part I. Colour shows the concept, and shape shows the task."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from repro.study.display.output import PALETTE
from repro.theory.datasets import Dataset

_COLOURS = {1: PALETTE["orange"], -1: PALETTE["blue"]}
_SHAPES = {1: "o", -1: "s"}


def planes(*titles: str, extent: float) -> tuple[Figure, list[Axes]]:
    """One square panel for each title, side by side."""
    size = (7.2, 4.3) if len(titles) > 1 else (5.2, 4.6)
    figure, grid = plt.subplots(1, len(titles), figsize=size, squeeze=False)
    for ax, title in zip(grid[0], titles, strict=True):
        plane(ax, title, extent)
    return figure, list(grid[0])


def plane_and_plot(title: str, extent: float) -> tuple[Figure, Axes, Axes]:
    """A square panel, and an ordinary plot beside it."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.2, 4.3))
    plane(left, title, extent)
    right.set_box_aspect(1)
    return figure, left, right


def plane(ax: Axes, title: str, extent: float) -> None:
    ax.set(xlim=(-extent, extent), ylim=(-extent, extent), aspect="equal", title=title)
    ax.set(xlabel="task feature $z_m$", ylabel="concept feature $z_p$")
    ax.grid(visible=False)
    for through_origin in (ax.axhline, ax.axvline):
        through_origin(0, color="0.88", linewidth=0.8, zorder=0)


def points(ax: Axes, data: Dataset, at: ArrayLike | None = None, *, faint: bool = False) -> None:
    """Draw a dataset, or its labels at other positions."""
    Z = data.Z if at is None else np.asarray(at)
    for y, shape in _SHAPES.items():
        for c, colour in _COLOURS.items():
            across, up = Z[(data.y == y) & (data.c == c)].T
            ax.scatter(
                across, up, s=36, marker=shape, c=colour, alpha=0.3 if faint else 1, zorder=3
            )


def boundary(
    ax: Axes, w: ArrayLike, label: str, colour: str, *, band: bool = False, style: str = "-"
) -> None:
    """The line ``w . z = 0`` and, with ``band``, the strip ``|w . z| <= 1`` around it."""
    normal = np.asarray(w, dtype=float)
    along = 100 * np.array([-normal[1], normal[0]]) / np.linalg.norm(normal)
    ax.plot(*np.array([-along, along]).T, style, color=PALETTE[colour], label=label, linewidth=1.5)
    if band:
        across = normal / (normal @ normal)
        corners = np.array([along + across, along - across, -along - across, across - along])
        ax.fill(*corners.T, color=PALETTE[colour], alpha=0.12, linewidth=0)


def arrows(ax: Axes, starts: ArrayLike, ends: ArrayLike, colour: str = "grey") -> None:
    """An arrow from each start to its end."""
    style = {"arrowstyle": "->", "color": PALETTE[colour], "shrinkA": 2, "shrinkB": 2}
    for start, end in zip(*np.broadcast_arrays(*np.atleast_2d(starts, ends)), strict=True):
        ax.annotate("", xy=tuple(end), xytext=tuple(start), arrowprops=style)


def legend(figure: Figure, *, labels: bool = True) -> None:
    """One legend under the panels: the key to the two labels, then every named line."""
    entries = {}
    if labels:
        for c, colour in _COLOURS.items():
            entries[f"$c = {c:+d}$"] = Line2D([], [], color=colour, linewidth=7)
        for y, shape in _SHAPES.items():
            entries[f"$y = {y:+d}$"] = Line2D([], [], color="0.4", marker=shape, linestyle="")
    for ax in figure.axes:
        entries |= {str(line.get_label()): line for line in ax.get_lines()}
    named = {name: line for name, line in entries.items() if not name.startswith("_")}
    columns = -(-len(named) // 2) if len(named) > 3 else len(named)
    figure.legend(named.values(), named, loc="outside lower center", ncols=columns)


def table(series: Mapping[str, ArrayLike], data: Dataset | None = None) -> pd.DataFrame:
    """A picture's points and vectors. A series with a row for each of `data`'s gets its labels."""
    parts = []
    for name, at in series.items():
        across, up = np.atleast_2d(at).T
        part = pd.DataFrame({"series": name, "first coordinate": across, "second coordinate": up})
        if data is not None and len(part) == len(data.y):
            part = part.assign(**{"task label": data.y, "concept label": data.c})
        parts.append(part)
    return pd.concat(parts, ignore_index=True)
