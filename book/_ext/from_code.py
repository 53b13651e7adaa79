"""Reference text that is written from the code whenever the book is built."""

import inspect
import re
from pathlib import Path

import jupytext
import nbformat
import typer

from repro import cli
from repro.study.display import plain


def command_line(app):
    sections = []
    for name, command in typer.main.get_command(cli.app).commands.items():
        context = command.context_class(command, info_name=f"repro {name}")
        usage = " ".join(["repro", name, *command.collect_usage_pieces(context)])
        sections += [
            f"## repro {name}",
            f"```text\n{usage}\n```",
            _flags_as_code(inspect.cleandoc(command.help)),
        ]
        for parameter in command.params:
            if record := parameter.get_help_record(context):
                sections.append(f"`{record[0]}`\n: {_flags_as_code(plain(record[1]))}")
    return "\n\n".join(sections)


def _flags_as_code(text):
    """In prose, two hyphens would become a dash."""
    return re.sub(r"(?<![`\w])--[a-z][a-z-]*", r"`\g<0>`", text)


def page_parameters(app):
    rows = []
    for page in _pages(app):
        cells = jupytext.read(page).cells
        source = next(c.source for c in cells if "parameters" in c.metadata.get("tags", ()))
        name = page.relative_to(app.srcdir).as_posix()
        rows.append(f"[](/{name}), in `book/{name}`\n\n```python\n{source}\n```")
    return "\n\n".join(rows)


GENERATED = {"reference/command-line": command_line, "reference/experiments": page_parameters}


def _pages(app):
    """The pages with code, in the order of the contents."""
    site = app.config.external_site_map
    paths = (Path(app.srcdir, f"{name}.py") for name in site[site.root.docname].child_files())
    return [path for path in paths if path.exists()]


def _append(app, docname, source):
    if docname not in GENERATED:
        return
    text = GENERATED[docname](app)
    if app.env.doc2path(docname).endswith(".md"):
        source[0] += f"\n{text}\n"
    else:  # a notebook, which has been executed by now
        notebook = nbformat.reads(source[0], 4)
        notebook.cells[-1].source += f"\n\n{text}"
        source[0] = nbformat.writes(notebook)


def setup(app):
    app.connect("source-read", _append, priority=600)
    app.connect("env-get-outdated", lambda app, env, *_: GENERATED.keys() & env.found_docs)
    return {"parallel_read_safe": True}
