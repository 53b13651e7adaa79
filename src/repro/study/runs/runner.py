"""Finding, computing and verifying cells, here or on the workers of a Dask scheduler."""

import platform
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from subprocess import DEVNULL, CalledProcessError, check_output
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from repro.errors import InputError, MissingDataError
from repro.files import digest, writable_folder
from repro.study.runs.grid import Experiment
from repro.study.runs.store import Cell, DamagedCellError, cached, published
from repro.tensor_file import trace
from repro.tensors import choose_device, cpu_has_bfloat16

_PACKAGE = Path(__file__).parents[2]
_PACKAGES = ("probing-repro", "torch", "transformers", "numpy", "pandas")
_SECONDS_TO_CONNECT = 10
_ONE_AT_A_TIME = threading.Lock()  # torch's seed is global, so jobs cannot share a process


def obtain(
    experiment: Experiment,
    configs: Sequence[Any],
    device: str | None = None,
    *,
    published_only: bool = False,
    publish: bool = False,
    scheduler: str | None = None,
) -> Iterator[tuple[Cell, str]]:
    """Each config's cell, and whether it was "published", "cached" or "computed".

    A computed cell is stored at once, so a stop loses little. With `publish` it goes into the
    checkout, and the cache is passed over, since its cells may be another commit's. With
    `scheduler`, the address of a Dask scheduler, its workers compute what is missing.
    """
    if publish and _commit() is None:
        raise InputError("Publishing needs a git checkout of the project, installed with pip -e.")
    store = published() if publish else cached()

    def find(config: Any) -> tuple[Cell, str] | None:
        key = experiment.key(config)
        if cell := published().read(experiment.name, key):
            return cell, "published"
        if published_only:
            raise MissingDataError(
                f"The book needs a cell that is not published: {experiment.label(config)}. "
                f"Compute it with `repro run {experiment.name} --publish`."
            )
        with suppress(DamagedCellError):  # the cache can always be computed again
            cell = store.read(experiment.name, key)
        return (cell, "cached") if cell else None

    progress = partial(tqdm, desc=experiment.name, unit="cell", leave=False, delay=1)
    arrived = {}
    if scheduler and (missing := [config for config in configs if not find(config)]):
        writable_folder(store.folder)
        jobs = {config: partial(compute, experiment, config, device) for config in missing}
        for config, cell in progress(spread(jobs, scheduler), total=len(jobs)):
            if cell.key != experiment.key(config):
                raise InputError(f"A worker reads other files for {experiment.label(config)}.")
            arrived[config] = store.write(cell), "computed"
    for config in progress(configs):
        if not (found := arrived.get(config) or find(config)):
            writable_folder(store.folder)
            found = store.write(compute(experiment, config, device)), "computed"
        yield found


def compute(experiment: Experiment, config: Any, device: str | None = None) -> Cell:
    chosen, key, commit = choose_device(device), experiment.key(config), _commit()
    started = time.perf_counter()
    trace.cache_clear()
    table, used = experiment.compute(config, chosen), trace()
    provenance = {
        "version": experiment.version,
        "commit": commit,
        "date": time.strftime("%Y-%m-%d", time.gmtime()),
        "packages": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "device": _describe(chosen),
        "seconds": round(time.perf_counter() - started - used.seconds_in_stages, 1),
        "stages": used.stages,
        "inputs": used.inputs,
        "derived": used.derived,
    }
    return Cell(experiment.name, key, asdict(config), provenance, table)


def tidy(cells: Iterable[Cell]) -> pd.DataFrame:
    """The cells' rows in one table, each beside the single-valued settings of its cell."""
    tables = []
    for cell in cells:
        settings = {
            name: value
            for name, value in cell.config.items()
            if name not in cell.table and not isinstance(value, list | tuple)
        }
        tables.append(cell.table.assign(**settings))
    return pd.concat(tables, ignore_index=True)


def verify(experiment: Experiment, cell: Cell, device: str | None = None) -> tuple[str, float]:
    """How a fresh run compares with a stored one, and their largest difference."""
    [config] = experiment.combinations("laptop", cell.config)
    fresh = compute(experiment, config, device)
    difference = _difference(cell.table, fresh.table)
    if fresh.provenance["inputs"] != cell.provenance["inputs"]:
        return "other input data", difference
    if difference <= experiment.tolerance:
        return "agrees", difference
    near = (
        experiment.axes and difference < np.inf and _same_means(experiment, cell.table, fresh.table)
    )
    return "agrees over seeds" if near else "disagrees", difference


def _same_means(experiment: Experiment, old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Whether no mean over seeds moved by more than both the tolerance and its standard error."""
    rows = old.groupby(list(experiment.axes), dropna=False).ngroup().to_numpy()
    numbers = old.select_dtypes("number").columns
    before, after = (t[numbers].astype(float).groupby(rows) for t in (old, new))
    allowed = np.fmax(experiment.tolerance * before.mean().abs().clip(lower=1), before.sem())
    return not ((after.mean() - before.mean()).abs() > allowed).any(axis=None)


def _difference(old: pd.DataFrame, new: pd.DataFrame) -> float:
    """Relative for numbers above 1, and infinite unless only numbers differ."""
    numbers = old.select_dtypes("number").columns
    labels = (t.filter(old.columns.drop(numbers)).astype(object).fillna("") for t in (old, new))
    if (
        list(old) != list(new)
        or not np.array_equal(old.isna(), new.isna())
        or not np.array_equal(*labels)
    ):
        return np.inf
    before, after = (t[numbers].to_numpy(float) for t in (old, new))
    return float(np.nanmax(abs(after - before) / np.maximum(1, abs(before)), initial=0))


def spread(jobs: Mapping[Any, Callable[[], Any]], scheduler: str) -> Iterator[tuple[Any, Any]]:
    """Each job's name and result, as they finish. Dask repeats the job of a worker that dies.

    A job that raises does not stop the others: its error is raised after the last result.
    """
    try:
        from distributed import Client, KilledWorker, as_completed

        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except ImportError as error:
        raise InputError("A scheduler needs Dask: install the extra `cluster`.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        code = _code_digest()
        names = {client.submit(_run, job, code, pure=False): name for name, job in jobs.items()}
        for future in as_completed(names, loop=client.loop):
            if future.status == "finished":
                yield names[future], future.result()
        try:
            client.gather(list(names))  # which raises, if any job did
        except KilledWorker as error:
            raise InputError("Every worker that ran one of the cells died.") from error


def _run(job: Callable[[], Any], code: str) -> Any:
    if code != _code_digest():
        raise InputError("A worker has another version of repro: install the same one everywhere.")
    with _ONE_AT_A_TIME:
        return job()


def _code_digest() -> str:
    return digest(*map(Path.read_bytes, sorted(_PACKAGE.rglob("*.py"))))


def _describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    kind = "CPU with bfloat16" if cpu_has_bfloat16() else "CPU"
    return f"{platform.machine()} {kind}, {torch.get_num_threads()} threads"


def _commit() -> str | None:
    """HEAD, marked if the package's code differs from it. `None` outside a checkout."""

    def git(line: str) -> str:
        return check_output(["git", *line.split()], cwd=_PACKAGE, text=True, stderr=DEVNULL).strip()

    with suppress(OSError, CalledProcessError):
        git("ls-files --error-unmatch __init__.py")  # or it is only installed inside some checkout
        changed = git("status --porcelain -- . :!study/results")
        return git("rev-parse HEAD") + ("-modified" if changed else "")
    return None
