"""An audit for people to read: as plain text, as plots, and as one HTML file with no scripts.

Labels come from users, so none is read as mathematics.
"""

import base64
import io
import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from repro.auditing import TableAudit
from repro.files import AnyPath, expand, together
from repro.report._text import printable, render, short, write_json_and_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "plot_effects",
    "plot_scores",
    "printable",
    "render",
    "summarise",
    "write_json_and_html",
    "write_report",
]

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9")
_LINES = ("-", "--", "-.", ":", "-")
_OVER, _OTHER = ("#D55E00", "D"), ("#0072B2", "o")
_PARTS, _PANELS = 16, 6


def summarise(audited: TableAudit) -> str:
    """The verdict and its grounds, as plain text."""
    return render("audit.txt", audited=audited)


def write_report(audited: TableAudit, folder: AnyPath) -> tuple[Path, Path]:
    """Write `audit.json` and `audit.html` into the folder, both or neither. Returns their paths."""
    with together(folder) as temporary:
        write_json_and_html(
            temporary,
            "audit",
            audited.to_dict(),
            audited=audited,
            effects_plot=None if audited.result.effects.empty else _embedded(plot_effects(audited)),
            scores_plot=_embedded(plot_scores(audited)),
        )
    return expand(folder) / "audit.json", expand(folder) / "audit.html"


def plot_effects(audited: TableAudit) -> "Figure":
    """The largest parts of the effect with their bounds, against the margin."""
    result, margin = audited.result, audited.result.margin
    parts = result.largest(_PARTS).sort_index()
    figure = _figure(1.3 + 0.3 * max(len(parts), 2))
    ax = figure.subplots()
    ends = parts[["effect", "lower", "upper"]].abs().to_numpy()
    edge = 1.1 * ends.max(where=np.isfinite(ends), initial=2 * margin)
    ax.axvspan(-margin, margin, color="#e4e4e4", linewidth=0, label="within the margin")
    names = []
    for y, part in enumerate(parts.itertuples()):
        colour, marker = _OVER if max(part.lower, -part.upper) > margin else _OTHER
        ax.plot(np.clip([part.lower, part.upper], -edge, edge), [y, y], color=colour, linewidth=2)
        ax.plot(np.clip(part.effect, -edge, edge), y, marker, color=colour)
        output = f" of {short(part.output, 14)}" * (result.effects["output"].nunique() > 1)
        sides = f"{short(part.concept, 12)} − {short(part.against, 12)}"
        names.append(f"{short(part.task, 18)}, {sides}: {part.measure}{output}")
    ax.set_yticks(range(len(parts)), names, parse_math=False)
    ax.set(xlim=(-edge, edge), xlabel="difference, in task gaps")
    ax.invert_yaxis()
    figure.legend(loc="outside lower right", frameon=False)
    return figure


def plot_scores(audited: TableAudit) -> "Figure":
    """The distribution of the score in each concept class, with a panel for each task class."""
    rows = audited.rows
    ranked = [*audited.result.largest(1000)["task"], *rows["task"].value_counts().index]
    tasks = sorted(list(dict.fromkeys(ranked))[:_PANELS])
    concepts = sorted(rows["concept"].value_counts().index[: len(_COLOURS)])
    lines = math.ceil(len(tasks) / 2)
    figure = _figure(0.8 + 2.2 * lines)
    shares, ax = np.linspace(0, 1, 201), None
    for panel, task in enumerate(tasks, 1):
        ax = figure.add_subplot(lines, 2, panel, sharex=ax, sharey=ax)
        for concept, colour, line in zip(concepts, _COLOURS, _LINES, strict=False):
            scores = rows["score"][(rows["task"] == task) & (rows["concept"] == concept)]
            ax.plot(scores.quantile(shares, "higher"), shares, color=colour, linestyle=line)
        ax.set_title(f"task: {short(task, 24)}", parse_math=False, fontsize=10)
    figure.supxlabel(
        "score (with over two classes, for the row's own), with probabilities as logits",
        fontsize=10,
    )
    figure.supylabel("share of rows below", fontsize=10)
    names = [f"concept: {short(concept, 14)}" for concept in concepts]
    for text in figure.legend(names, loc="outside upper center", ncols=3, frameon=False).texts:
        text.set_parse_math(False)
    return figure


def _figure(height: float) -> "Figure":
    from matplotlib.figure import Figure  # slow to import, and a plain verdict does without it

    return Figure(figsize=(7, height), layout="constrained")


def _embedded(figure: "Figure") -> str:
    """SVG with its words left as text, so that the browser's fonts can set any script."""
    from matplotlib import rc_context

    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "audit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
