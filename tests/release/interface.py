"""What the manual shows. Run this in a release's checkout to record that release."""

import inspect
import json
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

import jupytext
import typer

from repro import cli


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    simple = (bool, int, float, str, tuple, type(None))
    defaults = [
        "" if p.default is p.empty else repr(p.default) if isinstance(p.default, simple) else "..."
        for p in found
    ]
    return [f"{p.name} {p.kind.name} {d}".strip() for p, d in zip(found, defaults, strict=True)]


def python_names(page):
    """Each name on the API page, with the parameters that it takes."""
    names = []
    entries = r"\.\. auto(\w+):: (\S+)(?:\n +:members:(.*))?"
    for kind, name, members in re.findall(entries, page.read_text("utf-8")):
        members = resolve_name(name).__all__ if kind == "module" else re.findall(r"\w+", members)
        names += [name] * (kind != "module") + [f"{name}.{member}" for member in members]
    return {name: parameters(resolve_name(name)) for name in names}


def flags():
    commands = typer.main.get_command(cli.app).commands
    return {
        name: {flag: repr(p.default) for p in command.params for flag in p.opts + p.secondary_opts}
        for name, command in commands.items()
    }


def page_parameters(book):
    pages = {}
    for page in sorted(book.glob("[a-z]*/*.py")):
        cells = jupytext.read(page).cells
        source = next(c.source for c in cells if "parameters" in c.metadata.get("tags", ()))
        exec(source, {}, values := {})
        pages[page.relative_to(book).as_posix()] = sorted(values)
    return pages


if __name__ == "__main__":
    names = python_names(Path("book/reference/api.md"))
    record = {"python": names, "flags": flags(), "pages": page_parameters(Path("book"))}
    parts = (
        f'"{part}": {{\n' + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in rows.items()) + "\n}"
        for part, rows in record.items()
    )
    Path(sys.argv[1]).write_text("{" + ",\n".join(parts) + "}\n", "utf-8")
