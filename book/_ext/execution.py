"""Running pages with papermill, side by side, each in a new Jupyter kernel.

Importing torch takes longer than most pages do. So on Linux the build imports it once, and every
kernel is a fork of that process. Elsewhere forking is unsafe or missing, and a kernel starts bare.
"""

import asyncio
import gc
import os
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import joblib
import jupytext
import matplotlib
import papermill
import torch
from ipykernel.kernelapp import IPKernelApp
from jupyter_client import AsyncKernelManager
from threadpoolctl import threadpool_limits

from repro.study.display.lookup import PUBLISHED_ONLY
from repro.study.display.output import SHARED

_PROCESSES = get_context("fork" if sys.platform == "linux" else "spawn")
_MOST_AT_ONCE = 8  # a kernel with torch takes about half a gigabyte
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# What to import before forking, and from how many pages on that saves time.
_COMMON = {
    "ipykernel.debugger": 2,
    "repro.study.experiments": 2,
    "torch._dynamo": 4,  # every optimiser imports it
    "transformers.modeling_utils": 8,
}


def workers(shared: Path, pages: int) -> ProcessPoolExecutor:
    """Processes to call `execute` in. Their pages share the empty folder `shared`."""
    os.environ.update({PUBLISHED_ONLY: "1", SHARED: str(shared), **_ONE_THREAD})
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or importing the debugger prints advice
    threadpool_limits(1)  # for the libraries that have already read the environment
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "IProgress not found")  # tqdm then draws its bars as text
    for name, worthwhile in _COMMON.items():
        if pages >= worthwhile:
            import_module(name)
    gc.freeze()  # or each kernel's collector would walk, and so copy, all that was imported
    return ProcessPoolExecutor(min(joblib.cpu_count(), _MOST_AT_ONCE, pages or 1), _PROCESSES)


def execute(page: Path) -> Any:
    """The executed notebook for a percent-format page. A cell that fails raises."""
    notebook = jupytext.read(page, fmt="py:percent")
    with tempfile.TemporaryDirectory() as folder, closing(_Kernel(Path(folder))) as kernel:
        return papermill.execute_notebook(
            notebook, None, kernel_name="python3", language="python", progress_bar=False, km=kernel
        )


class _Kernel(AsyncKernelManager):
    """A kernel that is our own child, and so never another environment's `python3`."""

    has_kernel = True  # so papermill starts none

    def __init__(self, folder: Path) -> None:
        super().__init__(connection_file=str(folder / "kernel.json"))
        if os.name == "posix":  # kernels that start together can pick the same TCP port
            self.transport, self.ip = "ipc", str(folder / "socket")
        self.write_connection_file()
        self.process = _PROCESSES.Process(target=_serve, args=(folder,))
        self.process.start()
        self.connection = super().client()

    def client(self) -> Any:
        return self.connection

    async def _async_is_alive(self) -> bool:
        return self.process.is_alive()

    def close(self) -> None:
        self.process.kill()  # unloading torch takes seconds
        self.process.join()
        self.connection.stop_channels()


def _serve(folder: Path) -> None:
    """Be a kernel, in an empty folder. The page's temporary files go when `folder` does."""
    (folder / "page").mkdir()
    os.chdir(folder / "page")
    tempfile.tempdir = str(folder)
    asyncio.set_event_loop(asyncio.new_event_loop())  # not the one that a fork inherits
    matplotlib.rcParams["backend"] = "module://matplotlib_inline.backend_inline"
    IPKernelApp.launch_instance(
        [f"-f={folder}/kernel.json", "--HistoryManager.hist_file=:memory:"],
        parent_handle=os.getppid() if os.name == "posix" else 0,  # it ends when its parent does
    )
