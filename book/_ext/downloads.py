"""The notebook in a page's download menu: executed, and with no markup that needs the book."""

import json
import re
from pathlib import Path

import nbformat
from docutils import nodes
from reader import executed
from sphinx import addnodes
from sphinx.transforms.post_transforms import SphinxPostTransform

from repro.study.display.markdown import portable

_FOLDED = {"hide-input", "remove-input", "remove-cell"}


class MarkRoles(SphinxPostTransform):
    """Wraps each cross-reference, so that its printed words can be read once it is resolved."""

    default_priority = 4

    def run(self):
        for node in list(self.document.findall(addnodes.pending_xref)):
            if role := re.fullmatch(r":([\w:-]+):`(.*)`", node.rawsource, re.DOTALL):
                wrapper = nodes.inline(source_role=" ".join([role[1], *role[2].split()]))
                node.parent.replace(node, wrapper)
                wrapper += node


def _offer(app, page, template, context, doctree):
    if context.get("page_source_suffix") != ".py":
        return
    marked = (node for node in doctree.findall(nodes.inline) if "source_role" in node)
    words = {node["source_role"]: node.astext() for node in marked}
    numbers = app.env.toc_fignumbers.get(page, {}).get("figure", {})
    context["ipynb_source"] = name = f"{page}.ipynb"
    notebook = nbformat.read(executed(app) / name, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = portable(cell.source, words)
        if _FOLDED.intersection(cell.metadata.get("tags", ())):
            cell.metadata["jupyter"] = {"source_hidden": True}
        if cell.cell_type == "code":  # as in the book, without progress bars
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in cell.get("outputs", ()):
            ours = output.get("metadata", {}).pop("repro", {})
            if "myst" in ours:
                number = "figure" in ours and numbers.get(nodes.make_id(f"fig-{ours.figure.name}"))
                lead = f"**Fig. {'.'.join(map(str, number))}** " if number else ""
                output.data["text/markdown"] = lead + portable(ours["myst"], words)
    target = Path(app.outdir, "_sources", name)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text := nbformat.writes(notebook), "utf-8")
    # For a book that is opened from disk: see _static/reading.js.
    Path(f"{target}.js").write_text(f"window.notebook = {json.dumps(text)};")


def setup(app):
    app.add_post_transform(MarkRoles)
    app.connect("html-page-context", _offer)
    return {"parallel_read_safe": True}
