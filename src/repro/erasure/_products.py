"""The sums over the rows that a fit costs: Σ z x, and Σ x xᵀ, which is nearly all of LEACE."""

import operator
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import TypeVar

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from repro.tensors import chunk_rows

_Total = TypeVar("_Total", Tensor, np.ndarray)

_BLOCK_ROWS = 12_288
_WIDEST = 2048  # wider products divide well among the cores as they are
_LIMITING = threading.Lock()  # BLAS has one thread count for the whole process
_CHUNK_ROWS = 2048
_QUICK_ROWS = 6144  # each product also costs a pass over the d × d result
_BLOCK = 128
_FEWEST_ROWS = 20_000  # below this, single precision saves less than its check costs
_FAINT = 1e-3  # a variance, in units of the columns' own, that float32 products measure badly


def weighted_sums(
    X: Tensor, origin: Tensor, entries: list[tuple[Tensor, Tensor | None]], *, squares: bool
) -> tuple[list[Tensor], Tensor]:
    """Σ z (x - origin) by code, for each entry's codes and values z; `None` stands for ones.

    With `squares`, the first entry also gives Σ z (x - origin)², column by column.
    """
    counts = [int(codes.max()) + 1 for codes, _ in entries]
    sizes, size = [*counts, counts[0]], chunk_rows(X)

    def of_block(block: slice) -> Tensor:
        total = origin.new_zeros(sum(sizes), len(origin))
        *sums, of_squares = total.split(sizes)
        buffer = origin.new_empty(min(size, len(X)), len(origin))
        for start in range(block.start, block.stop, size):
            rows = slice(start, min(start + size, block.stop))
            x = buffer[: rows.stop - start].copy_(X[rows]).sub_(origin)
            for own, entry in zip(sums, entries, strict=True):
                add(own, x, rows, *entry)
            if squares:
                add(of_squares, x.square_(), rows, *entries[0])
        return total

    def add(own: Tensor, x: Tensor, rows: slice, codes: Tensor, z: Tensor | None) -> None:
        x = x if z is None else z[rows, None] * x
        if len(own) == 1:
            own += x.sum(0)
        else:
            own.index_add_(0, codes[rows], x)

    *sums, of_squares = _sum_blocks(of_block, X).split(sizes)
    return sums, of_squares


def gram(
    X: Tensor, centre: Tensor, weight: Tensor | None = None, among: Tensor | None = None
) -> Tensor:
    """Σ w (x - centre)(x - centre)ᵀ in float64, over the rows `among` or all.

    It is symmetric, so only the blocks from the diagonal up are computed.
    """
    total = centre.new_zeros(len(centre), len(centre))
    weight = None if weight is None else weight.to(X.device)
    for start in range(0, len(X if among is None else among), _CHUNK_ROWS):
        span = slice(start, start + _CHUNK_ROWS)
        rows = span if among is None else among[span].to(X.device)
        x = X[rows].to(centre) - centre
        weighted = x if weight is None else weight[rows, None].to(x) * x
        for i in range(0, len(centre), _BLOCK):
            total[i : i + _BLOCK, i:].addmm_(weighted[:, i : i + _BLOCK].T, x[:, i:])
    return total.triu() + total.triu(1).T


def quick_gram(X: Tensor, mean: Tensor) -> Tensor:
    """`gram` about the mean, twice as fast for many float32 rows on a CPU.

    Products are made in float32 and summed in float64. That blurs directions of very little
    variance, such as the one that LayerNorm flattens, so those are measured again.
    """
    if X.dtype != torch.float32 or not X.is_cpu or not mean.is_cpu or len(X) < _FEWEST_ROWS:
        return gram(X, mean)
    centre = mean.float().numpy()

    def of_block(block: slice) -> np.ndarray:
        total = np.zeros((len(mean), len(mean)))
        buffer = np.empty((_QUICK_ROWS, len(mean)), np.float32)
        for chunk in X[block].split(_QUICK_ROWS):
            with np.errstate(all="ignore"):
                x = np.subtract(chunk.numpy(), centre, out=buffer[: len(chunk)])
                total += x.T @ x  # NumPy, unlike torch, sees that this is symmetric
        return total

    with np.errstate(all="ignore"):
        total = _sum_blocks(of_block, X)
    size = np.sqrt(total.diagonal())[:, None]
    if not (np.isfinite(total).all() and size.min() > 1e-9):  # past float32's range, or constant
        return gram(X, mean)
    correlation = torch.from_numpy(total / size / size.T)
    if torch.linalg.cholesky_ex(correlation - _FAINT * torch.eye(len(mean))).info:
        variances, axes = np.linalg.eigh(correlation.numpy())
        faint = axes[:, variances < _FAINT]
        if faint.shape[1] > len(mean) // 8:
            return gram(X, mean)
        reader, axes = faint / size, faint * size
        centred = (chunk.numpy() - centre.astype(float) for chunk in X.split(_CHUNK_ROWS))
        error = sum(x.T @ (x @ reader) for x in centred) - total @ reader
        total += error @ axes.T + axes @ error.T - axes @ (reader.T @ error) @ axes.T
    rounding = mean - mean.float()
    return torch.from_numpy(total) - len(X) * torch.outer(rounding, rounding)


def _sum_blocks(work: Callable[[slice], _Total], X: Tensor) -> _Total:
    """The sum of `work` over blocks of X's rows, in order, so that the cores change no digit.

    A step on a few rows is too short to share, so each thread takes whole blocks.
    """
    if not X.is_cpu or len(X) <= _BLOCK_ROWS or X.shape[1] > _WIDEST:
        return work(slice(0, len(X)))
    blocks = [slice(i, min(i + _BLOCK_ROWS, len(X))) for i in range(0, len(X), _BLOCK_ROWS)]
    with (
        _LIMITING,
        _libraries().select(user_api="blas").limit(limits=1),
        ThreadPoolExecutor(torch.get_num_threads(), initializer=_keep_to_one_core) as pool,
    ):
        return reduce(operator.add, pool.map(work, blocks))


def _keep_to_one_core() -> None:
    """OpenMP's count is a thread's own, whereas `torch.set_num_threads` would reach others."""
    torch.get_num_threads()  # torch sets the count on a thread's first call, so that comes first
    _libraries().select(user_api="openmp").limit(limits=1)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
