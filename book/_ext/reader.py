"""The Sphinx side: a page's source is its executed notebook. Pages run on all cores at once."""

import base64
import json
import os
import shutil
import sys
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from docutils import nodes
from execution import execute, workers
from sphinx.errors import SphinxError
from sphinx.util.osutil import relative_uri

import repro
from repro.files import digest
from repro.study.runs.grid import path_digest

_PHONE = "(max-width: 600px)"  # as in book.css


def setup(app: Any) -> dict[str, Any]:
    # Sphinx reads every page again when this value changes.
    fingerprint = digest(path_digest(Path(repro.__file__).parent), sys.executable)
    app.add_config_value("repro_fingerprint", fingerprint, "env")
    runs = _Runs()
    app.connect("env-before-read-docs", runs.start)
    app.connect("source-read", runs.read)
    app.connect("build-finished", runs.stop)
    app.connect("doctree-resolved", _fit_figures)
    return {"parallel_read_safe": False}


def executed(app: Any) -> Path:
    """The folder of executed notebooks, and of their figures and tables."""
    return Path(app.doctreedir).parent / "executed"


class _Runs:
    def __init__(self) -> None:
        self.pending: dict[str, Future[Any]] = {}
        self.resources = ExitStack()

    def start(self, app: Any, env: Any, docnames: list[str]) -> None:
        pages = {name: Path(env.doc2path(name)) for name in docnames}
        pages = {name: page for name, page in pages.items() if page.suffix == ".py"}
        pool = workers(Path(self.resources.enter_context(TemporaryDirectory())), len(pages))
        self.resources.callback(pool.shutdown, cancel_futures=True)
        self.pending = {name: pool.submit(execute, page) for name, page in pages.items()}

    def read(self, app: Any, docname: str, source: list[str]) -> None:
        if docname not in self.pending:
            return
        run = self.pending.pop(docname)
        if error := run.exception():
            raise SphinxError(f"The page {docname} failed. {error}")
        notebook, path = run.result(), executed(app) / f"{docname}.ipynb"
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, path)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = _as_myst(app, cell.outputs)
        source[0] = nbformat.writes(notebook)

    def stop(self, app: Any, error: Exception | None) -> None:
        self.resources.close()


def _as_myst(app: Any, outputs: list[Any]) -> list[Any]:
    """What `say`, `show` and `ledger` displayed, as the book has it."""
    kept: list[Any] = []
    for output in outputs:
        if ours := output.get("metadata", {}).pop("repro", None):
            if "claims" in ours:
                myst = f"```{{claims}}\n{json.dumps(ours['claims'])}\n```"
            elif "figure" in ours:
                myst = _figure(app, kept.pop().data["image/png"], ours["myst"], ours["figure"])
            else:
                myst = ours["myst"]
            output.data["text/markdown"] = myst
        kept.append(output)
    return kept


def _figure(app: Any, png: str, caption: str, figure: Any) -> str:
    """The MyST for a figure, with its files written where Sphinx will fetch them."""
    stem = executed(app) / figure.name
    Path(f"{stem}.png").write_bytes(base64.b64decode(png))
    address = "/" + Path(os.path.relpath(stem, app.srcdir)).as_posix()
    if figure.narrow:
        Path(f"{stem}.narrow.png").write_bytes(base64.b64decode(figure.narrow))
    if figure.csv:
        Path(f"{stem}.csv").write_text(figure.csv, "utf-8")
        caption += f" {{download}}`CSV <{address}.csv>`"
    options = {
        "name": f"fig-{figure.name}",
        "alt": json.dumps(figure.alt, ensure_ascii=False),
        "width": f"{figure.width}px",
        "figclass": "chart" if figure.has_axes else "diagram",
        "class": f"no-scaled-link {'stacks' if figure.narrow else 'pans'}",
    }
    lines = "".join(f":{name}: {value}\n" for name, value in options.items())
    return f":::{{figure}} {address}.png\n{lines}\n{caption}\n:::"


def _fit_figures(app: Any, doctree: Any, page: str) -> None:
    """A phone gets a figure's narrow drawing, or failing that one which scrolls sideways."""
    for image in list(doctree.findall(nodes.image)):
        if "stacks" in image["classes"]:
            name = f"{Path(image['uri']).stem}.narrow.png"
            (folder := Path(app.outdir, "_images")).mkdir(exist_ok=True)
            shutil.copyfile(executed(app) / name, folder / name)
            address = relative_uri(page, f"_images/{name}")
            tags = f'<picture><source media="{_PHONE}" srcset="{address}">', "</picture>"
        elif "pans" in image["classes"]:
            tags = f'<div class="pan" tabindex="0" style="--width: {image["width"]}">', "</div>"
        else:
            continue
        before, after = (nodes.raw("", tag, format="html") for tag in tags)
        image.parent.replace(image, [before, image, after])
