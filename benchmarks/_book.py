"""Executing the book's first pages in forked kernels, beside papermill's own bare ones."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks._pairs import Pair, Setup

_BOOK = Path(__file__).parents[1] / "book"


def pairs(setup: Setup) -> Iterator[Pair]:
    names = re.findall(r"file: (\S+)", (_BOOK / "_toc.yml").read_text())
    pages = [str(page) for name in names if (page := _BOOK / f"{name}.py").exists()]
    pages = pages[: setup.size(8, 1)]

    def run(way: str) -> list[str]:
        """In a new process, so that each way pays for all its imports."""
        command = [sys.executable, "-m", __name__, way, *pages]
        return json.loads(subprocess.check_output(command, cwd=_BOOK.parent))

    def compare(ours: list[str], peer: list[str]) -> tuple[bool, str]:
        return ours == peer != [], f"{len(ours)} printed outputs, compared as text"

    work = f"Executing the book's first {len(pages)} pages"
    beside = "papermill with a bare kernel for each"
    yield Pair(work, beside, 2, partial(run, "forked"), partial(run, "bare"), compare, repeats=2)


def _bare(page: Path) -> Any:
    import jupytext
    import papermill
    from traitlets.config import Config

    config = Config(
        KernelManager={"transport": "ipc" if os.name == "posix" else "tcp"},
        NotebookClient={"shutdown_kernel": "immediate"},
    )
    options = {"kernel_name": "python3", "language": "python", "progress_bar": False}
    with TemporaryDirectory() as folder:
        return papermill.execute_notebook(
            jupytext.read(page), None, cwd=folder, config=config, **options
        )


def _printed(way: str, pages: list[Path]) -> list[str]:
    sys.path.append(str(_BOOK / "_ext"))
    with TemporaryDirectory() as shared:
        if way == "forked":
            from execution import execute, workers

            pool = workers(Path(shared), len(pages))
        else:  # with the settings of `workers`, whose import would cost this way time
            from joblib import cpu_count

            os.environ.update(REPRO_BUILD_FOLDER=shared, OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
            execute, pool = _bare, ProcessPoolExecutor(min(cpu_count(), 8))
        with pool:
            cells = [cell for notebook in pool.map(execute, pages) for cell in notebook.cells]
    outputs = (o for cell in cells for o in cell.get("outputs", ()) if o.get("name") != "stderr")
    return [o.get("text") or o.data.get("text/markdown") or o.data["text/plain"] for o in outputs]


if __name__ == "__main__":
    print(json.dumps(_printed(sys.argv[1], list(map(Path, sys.argv[2:])))))
