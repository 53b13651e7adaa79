"""The command line. Commands import what they need when they run, so `--help` is instant."""

import io
import re
import sys
import warnings

import typer

from repro.cli._amnesic import amnesic
from repro.cli._audit import audit, example
from repro.cli._erase import erase
from repro.cli._repair import repair
from repro.cli._shared import ListCommand
from repro.study.commands import claims, run, verify
from repro.study.comparing import compare

_OUT_OF_MEMORY = "allocate memory|out of memory"

app = typer.Typer(
    help="Probe and erase concepts, and rerun the experiments of the book.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (audit, repair, erase, example, amnesic, compare, run, verify, claims):
    app.command(cls=ListCommand)(command)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal's encoding lacks is escaped, and does not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print("Warning:", text, file=sys.stderr)
            app(arguments, prog_name="repro")
    except (ValueError, OSError) as error:
        _refuse(str(error))
    except ModuleNotFoundError as error:
        extra = "embeddings" if error.name == "sentence_transformers" else "book"
        _refuse(f"{error}. In a clone, run: pip install '.[{extra}]'")
    except (MemoryError, RuntimeError) as error:  # torch has no one class for a lack of memory
        if isinstance(error, RuntimeError) and not re.search(_OUT_OF_MEMORY, str(error)):
            raise
        _refuse("There is not enough memory. Use fewer rows, or a smaller model.")


def _refuse(message: str) -> None:
    print("repro:", *message.split(), file=sys.stderr)
    sys.exit(2)
