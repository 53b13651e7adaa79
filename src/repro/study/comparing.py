"""`repro compare`: a user's erasers beside the published rows. Heavy imports wait for the run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any
from unittest.mock import patch

from typer import Argument, Option

from repro.errors import InputError
from repro.files import together, writable_folder, write_csv
from repro.study.commands import DEVICE, PROFILE


def compare(
    names: list[str] | None = Argument(
        None,
        metavar="[MODULE:CLASS]...",
        help="Your erasers: classes with fit(X, y, concept=...) and transform(X), on NumPy arrays. "
        "MODULE is importable, or a file in the current folder.",
    ),
    out: str = Option(..., metavar="DIR", help="Gets compare.csv, compare.tex and compare.png."),
    profile: str = PROFILE,
    device: str | None = DEVICE,
) -> None:
    """Hold erasers to the true effect of editing a concept out of the text."""
    writable_folder(out)
    import pandas as pd

    from repro.study.display import compare as display
    from repro.study.experiments.compare import COMPARE, score
    from repro.study.experiments.edited_texts import load_task
    from repro.study.runs import obtain
    from repro.tensor_file import trace
    from repro.validation import warn

    tables: list[Any] = []
    with _importing_afresh():
        entrants = {name: _entrant(name) for name in names or ()}
        for config in COMPARE.grid(profile):
            trace.cache_clear()
            # A newcomer's rows are never stored, so none can be stale.
            task = load_task(config.task, config.model, device) if entrants else None
            own, inputs = score(task, entrants, config) if task else None, trace().inputs
            [(cell, origin)] = obtain(COMPARE, [config], device)
            print(f"{config.task}: done, and our rows are {origin}.", flush=True)
            if task and inputs != cell.provenance["inputs"]:
                warn(f"Your texts or model for {config.task} differ from those of our rows.")
            tables += cell.table, own
    table = pd.concat(tables, ignore_index=True)
    kappa = table["kappa"].max()
    top = table[table["kappa"] == kappa]
    shown = display.main_rows(top, *entrants)
    with together(out) as folder:
        write_csv(table.loc[:, :"task_effect"], folder / "compare.csv")  # less the book's example
        (folder / "compare.tex").write_text(display.latex(top), "utf-8")
        display.figure(shown).savefig(folder / "compare.png", dpi=200)
    print(f"At κ = {kappa}, as mean ± standard deviation over seeds:")
    print(display.standings(shown).to_string())
    print(f"{display.KEY}\nEvery eraser, κ and seed is in {Path(out, 'compare.csv')}.")


def _entrant(name: str) -> Callable[[int], Any]:
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise InputError(f"Name an eraser as MODULE:CLASS, such as mine:MyEraser, not {name!r}.")
    try:
        kind = getattr(import_module(module.removeprefix("./").removesuffix(".py")), attribute)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        raise InputError(f"Cannot import {name}: {error!r}") from error
    return lambda seed: kind()


@contextmanager
def _importing_afresh() -> Iterator[None]:
    """The current folder can be imported from, and what is found there is afterwards forgotten.

    No bytecode is written, as it would hide an edit of the same length within the same second.
    """
    known = set(sys.modules)
    invalidate_caches()
    try:
        with patch.multiple(sys, path=[str(Path.cwd()), *sys.path], dont_write_bytecode=True):
            yield
    finally:
        for name in sys.modules.keys() - known:
            top = name.partition(".")[0]
            if Path(f"{top}.py").exists() or Path(top, "__init__.py").exists():
                del sys.modules[name]
