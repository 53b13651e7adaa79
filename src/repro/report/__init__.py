"""An audit for people to read: as plain text, as plots, and as one HTML file with no scripts.

Labels come from users, so none is read as markup or mathematics, or reaches a terminal as a control
character. The repair uses the same templates.
"""

import base64
import io
import json
import math
import re
import textwrap
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

import repro
from repro.auditing import TableAudit
from repro.files import AnyPath, expand, together

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 96
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9")
_LINES = ("-", "--", "-.", ":", "-")
_OVER = "#D55E00"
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
    ends = parts[["effect", "lower", "upper"]].to_numpy(float)
    edge = 1.1 * abs(ends).max(where=np.isfinite(ends), initial=2 * margin)
    ax.axvspan(-margin, margin, color="#e4e4e4", linewidth=0, label="within the margin")
    places, (effect, lower, upper) = range(len(parts)), ends.clip(-edge, edge).T
    colours = np.where(np.maximum(lower, -upper) > margin, _OVER, _COLOURS[0])
    ax.hlines(places, lower, upper, list(colours), linewidth=2)
    ax.scatter(effect, places, color=colours)
    names = [
        f"{_short(part.task, 18)}, {_short(part.concept, 12)} − {_short(part.against, 12)}: "
        f"{part.measure}"
        + f" of {_short(part.output, 14)}"
        * (len(audited.settings["classes"]) > 2)
        for part in parts.itertuples()
    ]
    ax.set_yticks(places, names, parse_math=False)
    ax.set(xlim=(-edge, edge), ylim=(len(parts), -1), xlabel="difference, in task gaps")
    figure.legend(loc="outside lower right", frameon=False)
    return figure


def plot_scores(audited: TableAudit) -> "Figure":
    """The distribution of the score in each concept class, with a panel for each task class."""
    rows = audited.rows
    tasks = sorted(pd.concat([audited.result.largest(1000), rows])["task"].unique()[:_PANELS])
    concepts = sorted(rows["concept"].value_counts().index[: len(_COLOURS)])
    lines = math.ceil(len(tasks) / 2)
    figure = _figure(0.8 + 2.2 * lines)
    shares, ax = np.linspace(0, 1, 201), None
    for panel, task in enumerate(tasks, 1):
        ax = figure.add_subplot(lines, 2, panel, sharex=ax, sharey=ax)
        for concept, colour, line in zip(concepts, _COLOURS, _LINES, strict=False):
            scores = rows["score"][(rows["task"] == task) & (rows["concept"] == concept)]
            ax.plot(scores.quantile(shares, "higher"), shares, color=colour, linestyle=line)
        ax.set_title(f"task: {_short(task, 24)}", parse_math=False, fontsize=10)
    figure.supxlabel(
        "score (with over two classes, for the row's own), with probabilities as logits",
        fontsize=10,
    )
    figure.supylabel("share of rows below", fontsize=10)
    names = [f"concept: {_short(concept, 14)}" for concept in concepts]
    for text in figure.legend(names, loc="outside upper center", ncols=3, frameon=False).texts:
        text.set_parse_math(False)
    return figure


def render(template: str, **values: Any) -> str:
    """One of this folder's templates. In HTML, every value is escaped."""
    environment = Environment(
        loader=PackageLoader("repro.report", "."),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "number": _number,
        "thousands": "{:,}".format,
        "short": _short,
        "wrap": _wrap,
    }
    environment.globals |= {
        "version": repro.__version__,
        "render": render,
        "span": _span,
        "cell_table": _cell_table,
    }
    environment.tests["finite"] = math.isfinite
    return printable(environment.get_template(template).render(values), keep="\n")


def write_json_and_html(folder: Path, name: str, content: dict[str, Any], **values: Any) -> None:
    """Write `content` as NAME.json, and beside it the template NAME.html."""
    data = json.dumps(content, indent=2, allow_nan=False) + "\n"
    page = render(f"{name}.html", settings=content["settings"], **values)
    (folder / f"{name}.json").write_text(data, encoding="utf-8")
    (folder / f"{name}.html").write_text(page, encoding="utf-8")


def _short(label: object, width: int = 40) -> str:
    text = printable(str(label))
    return text if len(text) <= width else text[: width - 3] + "..."


def printable(text: str, keep: str = "") -> str:
    """Without control characters, which a terminal would obey and an SVG cannot hold."""
    return _CONTROLS.sub(lambda found: found[0] if found[0] in keep else "?", text)


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,  # a flag stays whole
    )


def _number(value: float, sign: str = "") -> str:
    if math.isfinite(value):
        return f"{value:{sign}z.3f}"
    return "-" if math.isnan(value) else "unbounded"


def _span(lower: float, upper: float) -> str:
    if math.isfinite(upper):
        return f"{_number(lower)} to {_number(upper)}"
    return f"{_number(lower)} or more" if math.isfinite(lower) else "unbounded"


def _cell_table(cells: pd.DataFrame, limit: int) -> pd.DataFrame:
    """An audit's cells with the widest gaps in true-positive rate, in their own order, as text."""
    widest = cells.loc[cells["tpr_gap"].abs().fillna(0).nlargest(limit).index].sort_index()
    table = widest[["task", "concept"]].map(_short).assign(rows=widest["rows"].map("{:,}".format))
    if widest["tpr"].notna().any():
        table["true-positive rate"] = widest["tpr"].map(_number)
        table["gap to the rest"] = widest["tpr_gap"].apply(_number, sign="+")
    return table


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
