"""A figure laid out again for a phone, where shrinking it would leave its labels unreadable."""

from itertools import combinations
from typing import Any

_WIDTH = 4.1  # inches; nine-point type is then 11 pixels high in a column of 360
_MARGIN = 0.45  # the inches of a figure's height that its legend or common label takes


def narrow(figure: Any) -> bool:
    """Put a grid's columns of panels one under another, in place. Says if the result is legible.

    More than six panels stand two abreast, or the figure would be several screens tall.
    """
    panels = figure.axes
    grids = {ax.get_gridspec() for ax in panels}
    places = {ax.get_subplotspec() for ax in panels}
    if len(grids) != 1 or None in grids or len(places) < len(panels) or figure.subfigs:
        return False  # not one plain grid: it has a colour bar, twin axes or a grid within
    if figure.get_figwidth() > 1.4 * _WIDTH and not any(ax.axison for ax in panels):
        return False  # a wide diagram
    rows, columns = grids.pop().get_geometry()
    abreast = min(columns, 1 + (len(panels) > 6))
    # Panels with titles keep their reading order. Otherwise a column stays under its one title.
    titled = columns > 1 and all(ax.get_title() for ax in panels)
    moved, leftmost = {}, dict[int, Any]()
    for number, ax in enumerate(panels):
        row, column = divmod(ax.get_subplotspec().num1, columns)
        block, side = divmod(number if titled else column, abreast)
        moved[ax] = block if titled else block * rows + row, side
        first = leftmost.setdefault(row, ax)
        if titled:
            ax.tick_params(labelbottom=True)
        if not side:
            ax.set_ylabel(ax.get_ylabel() or first.get_ylabel())
            if ax.get_shared_y_axes().joined(ax, first):
                ax.tick_params(labelleft=True)
        for label in (ax.title, ax.xaxis.label, *figure.texts):
            label.set_wrap(True)
    grid = figure.add_gridspec(max(moved.values())[0] + 1, abreast)
    for ax, place in moved.items():
        ax.set_subplotspec(grid[place])
    height = figure.get_figheight() - _MARGIN
    if columns > 1:
        height = grid.nrows * min(max(height / rows, 1.9), 3.3 / abreast)
    figure.set_size_inches(_WIDTH, height)
    inside = [ax.get_legend() for ax in panels if ax.get_legend()]
    for legend in figure.legends[:1] or (inside if len(inside) == 1 else []):
        _move(figure, legend)
    figure.set_layout_engine("constrained", h_pad=0.07)
    figure.canvas.draw()
    return _is_legible(figure)


def _move(figure: Any, legend: Any) -> None:
    """Out of the panels, in as many columns as fit, with room added for it."""
    place = "outside lower center" if figure.get_suptitle() else "outside upper center"
    entries = legend.legend_handles, [text.get_text() for text in legend.texts]
    title = legend.get_title().get_text()
    for columns in (4, 3, 2, 1):
        legend.remove()
        legend = figure.legend(*entries, title=title, ncols=columns, loc=place, columnspacing=1.2)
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
    boxes = [label.get_window_extent().padded(-2) for label in labels if label.get_text()]
    boxes += [legend.get_window_extent() for legend in figure.legends]
    return (
        all(ax.bbox.width > 0.3 * figure.bbox.width for ax in figure.axes)
        and all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)
        and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    )
