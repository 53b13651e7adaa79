"""Two-dimensional pictures for Part I. Colour shows the concept, and shape shows the task."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from repro.study.display.output import PALETTE
from repro.theory import Floats
from repro.theory.datasets import Dataset

_COLOURS = {1: PALETTE["orange"], -1: PALETTE["blue"]}
_SHAPES = {1: "o", -1: "s"}


def planes(*titles: str, extent: float, plot: str = "") -> tuple[Figure, list[Axes]]:
    """A square panel for each title, side by side, and then an ordinary one if `plot` names it."""
    count = len(titles) + bool(plot)
    figure, [axes] = plt.subplots(1, count, figsize=(3.2 + 2 * count, 4.4), squeeze=False)
    for ax, title in zip(axes, titles, strict=False):
        ax.set(xlim=(-extent, extent), ylim=(-extent, extent), aspect="equal", title=title)
        ax.set(xlabel="task feature $z_m$", ylabel="concept feature $z_p$")
    if plot:
        axes[-1].set(title=plot, box_aspect=1)
    return figure, list(axes)


def points(ax: Axes, data: Dataset, at: Floats | None = None, *, alpha: float = 1) -> None:
    """Draw a dataset, or its labels at other positions."""
    Z = data.Z if at is None else at
    for y, c in sorted(set(zip(data.y, data.c, strict=True)), reverse=True):
        across, up = Z[(data.y == y) & (data.c == c)].T
        label = f"$y = {y:+g}$, $c = {c:+g}$"
        ax.scatter(
            across, up, 36, _COLOURS[c], marker=_SHAPES[y], alpha=alpha, zorder=3, label=label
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
    style = {"arrowstyle": "->", "color": PALETTE[colour]}
    for start, end in zip(*np.broadcast_arrays(*np.atleast_2d(starts, ends)), strict=True):
        ax.annotate("", xy=tuple(end), xytext=tuple(start), arrowprops=style)


def legend(figure: Figure) -> None:
    """One legend under the panels, with each name once."""
    named = {
        name: handle
        for ax in figure.axes
        for handle, name in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(named.values(), named, loc="outside lower center", ncols=4)


def table(series: Mapping[str, ArrayLike], data: Dataset | None = None) -> pd.DataFrame:
    """A picture's points and vectors. A series with a row for each of `data`'s gets its labels."""
    parts = []
    for name, at in series.items():
        part = pd.DataFrame(np.atleast_2d(at), columns=["across", "up"]).assign(series=name)
        if data is not None and len(part) == len(data.y):
            part = part.assign(task=data.y, concept=data.c)
        parts.append(part)
    return pd.concat(parts, ignore_index=True)
