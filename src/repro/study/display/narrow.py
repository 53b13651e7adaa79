"""A figure laid out again for a phone, where shrinking it would leave its labels unreadable."""

from itertools import combinations
from typing import Any

_WIDTH = 4.1  # inches; nine-point type is then 11 pixels high in a column of 360
_MARGIN = 0.45  # the inches of a figure's height that its legend or common label takes


def narrow(figure: Any) -> bool:
    """Put a grid's columns of panels one under another, in place. Says if the result is legible."""
    if not (panels := figure.axes):
        return False
    rows, columns = panels[0].get_gridspec().get_geometry()
    wide_diagram = figure.get_figwidth() > 1.4 * _WIDTH and not any(ax.axison for ax in panels)
    if wide_diagram or len(panels) > rows * columns:  # as with a colour bar or twin axes
        return False
    # Panels with titles keep their reading order. Otherwise a column stays under its one title.
    titled = columns > 1 and all(ax.get_title() for ax in panels)
    if not titled:
        panels.sort(key=lambda ax: ax.get_subplotspec().colspan.start)
    leftmost: dict[int, Any] = {}
    for ax, place in zip(panels, figure.add_gridspec(len(panels), 1), strict=True):
        row = ax.get_subplotspec().rowspan.start
        ax.set_subplotspec(place)
        if titled:
            ax.tick_params(labelbottom=True)
        first = leftmost.setdefault(row, ax)
        ax.set_ylabel(ax.get_ylabel() or first.get_ylabel())
        if ax.get_shared_y_axes().joined(ax, first):
            ax.tick_params(labelleft=True)
        for label in (ax.title, ax.xaxis.label):
            label.set_wrap(True)
    for label in figure.texts:
        label.set_wrap(True)
    height = figure.get_figheight() - _MARGIN
    if columns > 1:
        height = len(panels) * min(max(height / rows, 1.9), 3.3)
    figure.set_size_inches(_WIDTH, height)
    inside = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    for legend in figure.legends[:1] or (inside if len(inside) == 1 else []):
        above = (columns > 1 or figure.get_supxlabel()) and not figure.get_suptitle()
        _move(legend, "upper" if above else "lower")
    figure.set_layout_engine("constrained", h_pad=0.07)
    figure.draw_without_rendering()
    return _is_legible(figure)


def _move(legend: Any, side: str) -> None:
    """Out of the panels, in as many columns as fit, with room added for it."""
    figure = legend.figure
    entries = legend.legend_handles, [text.get_text() for text in legend.texts]
    title = legend.get_title().get_text()
    for columns in (4, 3, 2, 1):
        legend.remove()
        legend = figure.legend(
            *entries, title=title, ncols=columns, loc=f"outside {side} center", columnspacing=1.2
        )
        if (box := legend.get_window_extent()).width < 0.97 * figure.bbox.width:
            break
    figure.set_figheight(figure.get_figheight() + box.height / figure.dpi)


def _is_legible(figure: Any) -> bool:
    """No panel is squeezed flat, and no label leaves the figure or runs into another."""
    labels = list(figure.texts)
    for ax in figure.axes:
        labels += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        low, high = sorted(ax.get_xlim())
        ticks = (t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high)
        labels += [tick for tick in ticks if ax.axison and not tick.get_rotation()]
    boxes = [label.get_window_extent().padded(-1) for label in labels if label.get_text()]
    boxes += [legend.get_window_extent() for legend in figure.legends]
    return (
        all(ax.bbox.width > 0.3 * figure.bbox.width for ax in figure.axes)
        and all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)
        and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    )
