"""NumPy, pandas and torch at the package's boundary, the choice of device, and seeding."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from repro.errors import InputError
from repro.validation import as_reals


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or a GPU if there is one."""
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    known = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if str(name) not in known:
        raise InputError(f"The device {name} is not available: use {' or '.join(known)}.")
    return torch.device(name)


def cpu_has_bfloat16() -> bool:
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)  # older torch lacks it
    return bool(capabilities().get("avx512_bf16"))


def as_floats(values: Any, name: str = "X") -> Tensor:
    """A floating-point tensor, sharing memory where it can. Integers become float64."""
    if isinstance(values, Tensor):
        if values.is_complex() or values.layout != torch.strided:
            raise InputError(f"{name} must be a dense tensor of real numbers.")
        tensor: Tensor = values.cpu() if values.is_mps else values  # Apple's GPUs have no float64
        return tensor if tensor.is_floating_point() else tensor.double()
    array = as_reals(values, name)
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        array = array.copy()
    with warnings.catch_warnings():  # read-only arrays are safe, since nothing writes to them
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array)


def as_matrix(values: Any, name: str = "X") -> Tensor:
    matrix = as_floats(values, name).detach()
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"{name} must have the shape (rows, columns) and not be empty; "
            f"got {tuple(matrix.shape)}."
        )
    return matrix


def as_vectors(values: Any, name: str = "X") -> Tensor:
    """A finite matrix in single or double precision."""
    vectors = at_least_float32(as_matrix(values, name))
    require_finite(vectors, name)
    return vectors


def like(result: Tensor, original: Any) -> Any:
    """`result` in the same kind of container as `original`."""
    if isinstance(original, Tensor):
        return result.to(original.device)
    array = result.cpu().numpy()
    if isinstance(original, pd.Series):
        return pd.Series(array, index=original.index, name=original.name)
    if isinstance(original, pd.DataFrame):
        frame = pd.DataFrame(array, index=original.index, columns=original.columns)
        others = {c: t for c, t in original.dtypes.items() if t.kind == "f" and t != array.dtype}
        return frame.astype(others)
    return array


def at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def chunk_rows(matrix: Tensor) -> int:
    """How many rows to take at once: what fits a CPU's cache, or what keeps a GPU busy."""
    return max(64, (2**17 if matrix.is_cpu else 2**24) // matrix.shape[-1])


def spread(vectors: Tensor) -> float:
    """The root-mean-square deviation of the columns, or 1 if all are constant."""
    return float(vectors.std(0, correction=0).double().square().mean().sqrt()) or 1.0


def require_finite(values: Tensor, name: str = "X") -> None:
    # A sum is far cheaper than testing every entry, and is finite unless it overflows.
    if not values.detach().sum().isfinite() and not (finite := values.isfinite()).all():
        row = int((~finite).nonzero()[0, 0])
        raise InputError(f"{name} contains NaN or infinity, first in row {row}.")


def require_width(values: Tensor, width: int) -> None:
    if values.ndim == 0 or values.shape[-1] != width:
        raise InputError(
            f"X has the wrong width: its shape is {tuple(values.shape)}, "
            f"but the fit was on {width} features."
        )


@contextmanager
def full_precision() -> Iterator[None]:
    """Switch off a caller's `torch.autocast`, which would blur a fit."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield
