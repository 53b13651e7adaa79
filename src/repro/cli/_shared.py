"""What the commands share: options, checks before the work, and printing.

A command's parameters have the names of its function's, so they are handed on as they are.
"""

import csv
import json
import sys
from pathlib import Path
from typing import Any

from typer import Option
from typer.core import TyperCommand

from repro.errors import InputError
from repro.files import INPUTS, atomic, expand, writable_folder


def option(description: str, metavar: str, default: object = None) -> Any:
    """An option whose value has a name in the help. A default of `...` makes it required."""
    return Option(default, help=description, metavar=metavar)


def column(description: str, default: object = None) -> Any:
    return option(description, "COL", default)


def labels(description: str) -> Any:
    """An option that is read as a line of CSV, so that a label in quotes may hold a comma."""

    def parse(line: str) -> list[str] | None:
        return next(csv.reader([line], skipinitialspace=True)) or None

    return Option(None, help=description, metavar="A,B,...", parser=parse)


DEVICE = Option(None, help="cpu, cuda or cuda:N. Default: a GPU if present.")
SECOND_TEXT = column("The second text, if the model reads two.")
SURE_LABELS = Option(
    False, "--sure-labels", help="The task labels are right, so no finding is put down to them."
)
SEED = Option(0, "--seed", help="Seeds everything that is random.")
JSON = Option(False, "--json", help="Print one JSON object.")


class ListCommand(TyperCommand):
    """Reads `--layers 0 6 12` as `--layers 0,6,12`, and the same for `--erasers`.

    An option that takes one value is refused a second, which would silently replace the first.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for argument in args:
            if not argument.startswith("-") and joined[-2:-1] in (["--layers"], ["--erasers"]):
                joined[-1] += f",{argument}"
            else:
                joined.append(argument)
        given = self.make_parser(ctx).parse_args(list(joined))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise InputError(f"{option.opts[0]} is given twice. Run once for each value.")
        return super().parse_args(ctx, joined)


def for_the_library(options: dict[str, Any], *written: str) -> dict[str, Any]:
    """A command's options, less those that the command handles itself."""
    INPUTS.update(expand(options[name]) for name in ("table", "train", "test") if options.get(name))
    if options["out"]:  # a folder that cannot be written to should not be found out hours later
        writable_folder(options["out"], *written)
    return {name: options[name] for name in options if name not in ("out", "as_json", "example")}


def show(content: dict[str, Any], text: object, as_json: bool) -> None:
    print(json.dumps(content, indent=2) if as_json else text)


def remark(text: str, as_json: bool) -> None:
    """Print after the result. JSON has the standard output to itself."""
    print(f"\n{text}", file=sys.stderr if as_json else sys.stdout)


def create(file: Path, table: Any, unit: str) -> None:
    """Write a DataFrame as a new CSV file."""
    if (file := expand(file)).exists():
        raise InputError(f"{file} already exists. Choose another name.")
    with atomic(file) as temporary:
        table.to_csv(temporary, index=False)
    print(f"Wrote {len(table):,} {unit} to {file}, with the columns {', '.join(table.columns)}.")
