"""The study's commands: `repro run`, `repro verify` and `repro claims`.

Each imports what it needs when it runs, so `repro --help` is instant.
"""

import json
import random
from dataclasses import asdict
from typing import TYPE_CHECKING

from typer import Argument, Exit, Option

from repro.errors import InputError
from repro.files import writable_folder, write_csv

if TYPE_CHECKING:
    from repro.study.runs import Experiment

_NAMES = Argument(None, metavar="[NAME]...", help="Experiments. Default: all.")
PROFILE = Option("laptop", help="smoke, laptop or paper.")
DEVICE = Option(None, help="cpu, cuda or cuda:N. Default: a GPU if present.")
_OVERRIDES = Option(
    None, "--set", metavar="KEY=VALUE", help="A setting. Commas separate several values."
)


def run(
    names: list[str] | None = _NAMES,
    profile: str = PROFILE,
    overrides: list[str] | None = _OVERRIDES,
    device: str | None = DEVICE,
    publish: bool = Option(False, "--publish", help="Write the cells into the checkout."),
    out: str | None = Option(None, help="Write each experiment's table as CSV.", metavar="DIR"),
    scheduler: str | None = Option(
        None, help="A Dask scheduler, whose workers compute the cells.", metavar="ADDRESS"
    ),
) -> None:
    """Compute the cells of experiments. Finished cells are kept, so a stopped run resumes."""
    folder = writable_folder(out) if out else None
    from tqdm import tqdm

    from repro.study import runs
    from repro.tensors import choose_device

    if not scheduler:  # else the device is the workers'
        choose_device(device)
    if publish and profile == "smoke":
        raise InputError("Smoke cells only test the code, and are never published.")
    settings = _parse(overrides)
    # Every grid is made first, so that a mistake in the last is not found hours later.
    grids = [(chosen, chosen.grid(profile, settings)) for chosen in _experiments(names)]
    for chosen, configs in grids:
        cells = []
        found = runs.obtain(chosen, configs, device, publish=publish, scheduler=scheduler)
        for config, (cell, origin) in zip(configs, found, strict=True):
            tqdm.write(f"{origin:9} {chosen.label(config)} ({len(cell.table)} rows)")
            cells.append(cell)
        if folder:
            write_csv(runs.tidy(cells), folder / f"{chosen.name}.csv")


def verify(
    names: list[str] | None = _NAMES,
    sample: int | None = Option(
        None, min=1, help="Cells to draw from each experiment. Default: all."
    ),
    overrides: list[str] | None = _OVERRIDES,
    device: str | None = DEVICE,
) -> None:
    """Recompute published cells and compare. Exits with 1 if any disagrees."""
    from repro.study import runs

    settings, outcomes = _parse(overrides), []
    for chosen in _experiments(names):
        cells = [
            (cell, config)
            for cell in runs.published().cells(chosen.name)
            for config in chosen.combinations("laptop", cell.config)
            if config in chosen.combinations("laptop", {**cell.config, **settings})
        ]
        for cell, config in random.sample(cells, min(sample, len(cells))) if sample else cells:
            outcome, difference = runs.verify(chosen, cell, device)
            outcomes.append(outcome)
            print(
                f"{outcome}: {chosen.label(config)} "
                f"(largest difference {difference:.2g}, tolerance {chosen.tolerance:g})",
                flush=True,
            )
    if not outcomes:
        raise InputError("No published cell matches, so there is nothing to verify.")
    if "disagrees" in outcomes:
        raise Exit(1)


def _experiments(names: list[str] | None) -> list["Experiment"]:
    from repro.study.experiments import EXPERIMENTS, experiment

    return [experiment(name) for name in names or EXPERIMENTS]


def _parse(overrides: list[str] | None) -> dict[str, str]:
    if malformed := [item for item in overrides or () if "=" not in item]:
        raise InputError(f"--set takes KEY=VALUE, not {malformed[0]!r}.")
    settings = dict(item.split("=", 1) for item in overrides or ())
    if len(settings) < len(overrides or ()):
        raise InputError("--set names one setting twice. Put commas between its values.")
    return settings


def claims(
    parts: list[str] | None = Argument(
        None, metavar="[PART]...", help="theory, removal, amnesic or bridge. Default: all."
    ),
    as_json: bool = Option(False, "--json", help="Print a list of objects."),
    publish: bool = Option(
        False, "--publish", help="First judge the claims again, and write them into the checkout."
    ),
) -> None:
    """Print the ledger: what each paper claims, what we found, and the verdict."""
    from repro.study import claims as ledger

    parts = parts or []
    if unknown := set(parts) - set(ledger.PARTS):
        raise InputError(f"The ledger has no part {min(unknown)}. Use {', '.join(ledger.PARTS)}.")
    if publish:
        ledger.publish(*parts)
    rows = [asdict(row) for row in ledger.all_claims(*parts)]
    for row in rows:
        del row["main"]  # the book's summary, and no part of the format
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    for row in rows:
        print(f"{row['source']}: {row['verdict']}\n  {row['claim']}")
        for field in ("paper", "revised", "ours", "rule", "setup", "page"):
            if row[field]:
                print(f"  {field + ':':9}{row[field]}")
        print()
