"""Figures, tables and prose that a page computes, in the book's colours."""

import base64
import io
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from repro.files import write_csv
from repro.study.display.markdown import plain, portable
from repro.study.display.narrow import narrow

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#D55E00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "grey": "#777777",
    "black": "#000000",
}
METHOD_COLOURS = {
    "INLP": PALETTE["red"],
    "MP": PALETTE["blue"],
    "LEACE": PALETTE["green"],
    "SPLINCE": "#882255",  # from Tol's palette
    "random": PALETTE["grey"],
    "dropout": PALETTE["sky"],
    "ERM": PALETTE["orange"],
    "adversarial": PALETTE["purple"],
    "clean": PALETTE["black"],
}

SHARED = "REPRO_BUILD_FOLDER"  # a temporary folder that the pages of one build share
_PIXELS_AN_INCH = 100  # on screen; the image holds twice as many


def say(text: str) -> None:
    """Show MyST Markdown, so that a number in the prose can come from a table."""
    emit(portable(text), myst=text)


def show(
    figure: Figure, *, name: str, caption: str, alt: str, table: pd.DataFrame | None = None
) -> None:
    """Show a figure with its caption. In the book it is numbered, with the label `fig-<name>`.

    `table` is the tidy table that it was drawn from, which the book offers beside it as CSV.
    """
    from IPython.display import display

    width = round(figure.get_figwidth() * _PIXELS_AN_INCH)
    figure.set_dpi(2 * _PIXELS_AN_INCH)
    FigureCanvasAgg(figure).draw()  # type: ignore[no-untyped-call]
    png = {"image/png": _as_png(figure), "text/plain": alt}
    display(png, raw=True, metadata={"image/png": {"width": width, "alt": alt}})
    details = {
        "name": name,
        "alt": alt,
        "width": width,
        "csv": "" if table is None or table.empty else _as_csv(table),
        "has_axes": any(ax.axison for ax in figure.axes),
        "narrow": _as_png(figure) if SHARED in os.environ and narrow(figure) else "",
    }
    plt.close(figure)
    emit(portable(caption), myst=caption, figure=details)


def tabulate(table: pd.DataFrame) -> None:
    """Show a table's columns, with floats to three significant digits."""
    rows = [list(table.columns), *table.itertuples(index=False)]
    lines = ["| " + " | ".join(_cell(value) for value in row) + " |" for row in rows]
    say("\n".join([lines[0], "|---" * table.shape[1] + "|", *lines[1:]]))


def emit(markdown: str, **for_the_book: Any) -> None:
    from IPython.display import display

    display({"text/markdown": markdown}, raw=True, metadata={"repro": for_the_book})


def _as_png(figure: Any) -> str:
    """The figure as it was last drawn. `savefig` would draw it twice more."""
    image = io.BytesIO()
    plt.imsave(image, figure.canvas.buffer_rgba(), format="png")
    return base64.b64encode(image.getvalue()).decode()


def _cell(value: object) -> str:
    return f"{value:z.3g}" if isinstance(value, float) else plain(str(value))


def _as_csv(table: pd.DataFrame) -> str:
    with TemporaryDirectory() as folder:
        write_csv(table, path := Path(folder, "table.csv"))
        return path.read_text("utf-8")
