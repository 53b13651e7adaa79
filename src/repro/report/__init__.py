"""Results for people to read: as plain text, and as one HTML file with no scripts or images.

The words are in this folder's templates, which the audit, the repair and `repro erase` share.
Labels come from users, so none is read as markup or reaches a terminal as a control character.
"""

import json
import math
import os
import re
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from repro import __version__
from repro.auditing import TableAudit
from repro.errors import InputError
from repro.files import AnyPath, expand, together, writable_folder

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def summarise(audited: TableAudit) -> str:
    """The verdict and its grounds, as plain text."""
    return render("audit.txt", audited=audited, settings=audited.settings)


def write_report(audited: TableAudit, folder: AnyPath) -> tuple[Path, Path]:
    """Write `audit.json` and `audit.html` into the folder, both or neither. Returns their paths."""
    with together(folder) as temporary:
        content, scores = audited.to_dict(), _quantiles(audited)
        write_json_and_html(temporary, "audit", content, audited=audited, scores=scores)
    return expand(folder) / "audit.json", expand(folder) / "audit.html"


def write_json_and_html(folder: Path, name: str, content: dict[str, Any], **values: Any) -> None:
    """Write `content` as NAME.json, and beside it the template NAME.html."""
    data = json.dumps(content, indent=2, allow_nan=False) + "\n"
    page = render(f"{name}.html", settings=content["settings"], **values)
    (folder / f"{name}.json").write_text(data, encoding="utf-8")
    (folder / f"{name}.html").write_text(page, encoding="utf-8")


def free_folder(out: AnyPath, model: AnyPath, *names: str) -> Path:
    """The folder, if a model and files of these names can replace neither an input nor a model."""
    real, source = expand(out).resolve(), expand(model)
    if source.exists() and any(map(source.samefile, filter(Path.exists, [real, *real.parents]))):
        raise InputError(f"Writing in {out} would change {source}. Choose another folder.")
    if os.path.lexists(real / "model"):
        raise InputError(
            f"{out} already has a model, and no model is ever overwritten. Choose another folder."
        )
    return writable_folder(out, *names)


def render(template: str, **values: Any) -> str:
    """One of this folder's templates. In HTML, every value is escaped."""
    return printable(_TEMPLATES.get_template(template).render(values), keep="\n")


def printable(text: str, keep: str = "") -> str:
    """Without control characters, which a terminal would obey."""
    return _CONTROLS.sub(lambda found: found[0] if found[0] in keep else "?", text)


def _quantiles(audited: TableAudit) -> pd.DataFrame:
    """Of the scores, in up to six classes of the task and of the concept: those most affected."""
    rows, affected = audited.rows, pd.concat([audited.result.largest(1000), audited.rows])
    for role in ("task", "concept"):
        rows = rows[rows[role].isin(affected[role].unique()[:6])]
    return rows.groupby(["task", "concept"])["score"].describe([0.05, 0.25, 0.5, 0.75, 0.95])


def _widest(cells: pd.DataFrame, limit: int) -> pd.DataFrame:
    """An audit's cells with the widest gaps in true-positive rate, in their own order."""
    return cells.loc[cells["tpr_gap"].abs().fillna(0).nlargest(limit).index].sort_index()


def _short(label: object, width: int = 40) -> str:
    """A long name loses its middle, since names tend to differ at an end."""
    text = printable(str(label))
    return text if len(text) <= width else f"{text[: width // 2 - 3]}...{text[-width // 2 :]}"


def _wrap(text: str, lead: str = "") -> str:
    indent = " " * len(lead)
    # A flag stays whole.
    return textwrap.fill(
        text, 80, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False
    )


def _number(value: float, sign: str = "") -> str:
    if math.isfinite(value):
        return f"{value:{sign}z.3f}"
    return "-" if math.isnan(value) else "unbounded"


def _span(lower: float, upper: float) -> str:
    if math.isfinite(upper):
        return f"{_number(lower)} to {_number(upper)}"
    return f"{_number(lower)} or more" if math.isfinite(lower) else "unbounded"


_TEMPLATES = Environment(
    loader=PackageLoader("repro.report", "."),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.filters |= {
    "number": _number,
    "percent": "{:.0%}".format,
    "thousands": "{:,}".format,
    "short": _short,
    "wrap": _wrap,
    "widest": _widest,
}
_TEMPLATES.globals |= {"version": __version__, "render": render, "span": _span}
_TEMPLATES.tests["finite"] = math.isfinite
