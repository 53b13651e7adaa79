"""Filling in this folder's templates, for the terminal, the HTML reports and the model card.

Labels come from users, so none is read as markup or reaches a terminal as a control character.
"""

import json
import math
import re
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

import repro

_WIDTH = 96
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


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
        "short": short,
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


def short(label: object, width: int = 40) -> str:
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
    table = widest[["task", "concept"]].map(short).assign(rows=widest["rows"].map("{:,}".format))
    if widest["tpr"].notna().any():
        table["true-positive rate"] = widest["tpr"].map(_number)
        table["gap to the rest"] = widest["tpr_gap"].apply(_number, sign="+")
    return table
