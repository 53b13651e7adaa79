"""From erased vectors to accuracy, KL and loss, a few rows at a time.

The logits of a test set would take gigabytes, so they only ever exist for one chunk of rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad
from tqdm.auto import tqdm

from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.tensors import as_floats

Head = Callable[[Tensor], Tensor]
# Given maps and targets: chunks of rows, each with its `Scores` as one (3, maps, rows) tensor.
Readout = Callable[[Sequence[LowRankMap], Tensor], Iterator[tuple[Tensor, Tensor]]]

_LOGITS_A_CHUNK = 2**22
_LOGITS_IN_CACHE = 2**17
_TILE_COLUMNS = 1024
_BITS_A_NAT = 1 / math.log(2)


class Scores(NamedTuple):
    """For each row: whether the top logit is the target's, KL(original ‖ erased), and the loss."""

    correct: NDArray[np.bool_]
    kl: NDArray[np.float32]  # in nats, as is the target's cross-entropy
    loss: NDArray[np.float32]


def as_head(head: Any, vectors: Tensor) -> Head:
    """A head that gives a column for each class. A module is copied, and never changed."""
    if not callable(head):
        raise InputError("head must be a torch module, or a function from vectors to logits.")
    if isinstance(head, nn.Module):
        head = deepcopy(head).to(vectors).eval().requires_grad_(False)
    if type(head) is nn.Linear:
        if head.in_features != vectors.shape[1]:
            raise InputError(f"head takes {head.in_features} features, not {vectors.shape[1]}.")
        if head.out_features > 1:
            return head

    def logits(rows: Tensor) -> Tensor:
        scores = as_floats(head(rows), "The head's output").to(rows)
        if scores.ndim not in (1, 2) or len(scores) != len(rows):
            raise InputError(f"head must give logits for each row, not {tuple(scores.shape)}.")
        scores = scores.reshape(len(rows), -1)
        return pad(scores, (1, 0)) if scores.shape[1] == 1 else scores  # one logit: a binary task

    return logits


def chunks(rows: int, outputs: int) -> tuple[Tensor, ...]:
    return torch.split(torch.arange(rows), max(1, _LOGITS_A_CHUNK // outputs))


def score(readout: Readout, maps: Sequence[LowRankMap], target: Tensor) -> list[Scores]:
    """The scores under each map, from one pass of the original logits."""
    correct, kl, loss = score_on_device(readout, maps, target)
    if not kl.isfinite().all():
        raise InputError("The head gave logits that are NaN or infinite.")
    parts = correct.bool(), kl.clamp(min=0), loss
    return list(map(Scores, *(part.cpu().numpy() for part in parts)))


@torch.no_grad()
def score_on_device(readout: Readout, maps: Sequence[LowRankMap], target: Tensor) -> Tensor:
    """The same as one `(3, maps, rows)` tensor. Nothing here waits for a GPU."""
    scores = target.new_empty(3, len(maps), len(target), dtype=torch.float32)
    with tqdm(desc="scoring", total=len(target), leave=False, delay=5, mininterval=2) as bar:
        for rows, part in readout(maps, target):
            scores.index_copy_(2, rows.to(target.device), part.float())
            bar.update(len(rows))
    return scores


def head_readout(head: Head, vectors: Tensor) -> Readout:
    """The head reads the erased vectors directly."""

    def readout(maps: Sequence[LowRankMap], target: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        # At a high rank the shortcut saves little, and W U would be nearly as large as W.
        most = head.in_features // 2 if isinstance(head, nn.Linear) else 0
        low = [erase for erase in maps if 0 < erase.rank <= most]
        shortcut = _Shortcut(head, low) if low else None
        for rows in chunks(len(vectors), head(vectors[:2]).shape[1]):
            x, wanted = vectors[rows], target[rows]
            log_p = (logits := head(x)).log_softmax(1)
            found = dict(zip(low, shortcut(x, log_p, wanted), strict=True)) if shortcut else {}
            rest = [erase for erase in maps if erase not in found]
            versions = (head(erase(x)) if erase.rank else logits for erase in rest)
            found |= zip(rest, measure(log_p, versions, wanted), strict=True)
            yield rows, torch.stack([found[erase] for erase in maps], dim=1)

    return readout


def measure(log_p: Tensor, versions: Iterable[Tensor], wanted: Tensor) -> Iterator[Tensor]:
    """`(3, rows)` scores for each version of the logits, against the original `log_p`."""
    size = max(1, _LOGITS_IN_CACHE // log_p.shape[1]) if log_p.is_cpu else len(log_p)
    original = [part.split(size) for part in (log_p.exp(), log_p, wanted)]
    for logits in versions:
        blocks = []
        for z, p, log, right in zip(logits.split(size), *original, strict=True):
            log_q = z.log_softmax(1)
            loss = -_pick(log_q, right)
            blocks.append(torch.stack([_top(z) == right, -log_q.sub_(log).mul_(p).sum(1), loss]))
        yield torch.cat(blocks, dim=1)


class _Shortcut:
    """`measure` for a linear head and maps of low rank, without running the head again.

    A map x - U Vᵀ (x - m) turns the log-probabilities log p into the logits

        z = log p - (W U) Vᵀ (x - m),    so that    KL = logsumexp(z) - p·z + p·log p.

    Each term adds up over the vocabulary, so z is only ever made in tiles that fit a CPU's cache.
    """

    def __init__(self, head: Any, maps: list[LowRankMap]) -> None:
        self.weight = W = head.weight
        self.maps = [[part.to(W) for part in (e.removed, e.reader, e.centre)] for e in maps]
        self.columns = _TILE_COLUMNS if W.is_cpu else len(W)
        removed, ranks = torch.cat([U.T for U, _, _ in self.maps]), [e.rank for e in maps]
        self.shifts = [(removed @ tile.T).split(ranks) for tile in W.split(self.columns)]

    def __call__(self, x: Tensor, log_p: Tensor, wanted: Tensor) -> tuple[Tensor, ...]:
        amounts = [(x - m) @ V for _, V, m in self.maps]
        tiles = zip(log_p.split(self.columns, dim=1), self.shifts, strict=True)
        sums = [self._tile(tile, amounts, shifts) for tile, shifts in tiles]
        place, peak, total, dot = (torch.stack(part, dim=-1) for part in zip(*sums, strict=True))
        best = peak.argmax(-1)
        correct = best * self.columns + _pick(place, best) == wanted
        log_total = (peak / _BITS_A_NAT + total.log()).logsumexp(-1)
        own_rows = self.weight.index_select(0, wanted)
        moves = [(own_rows @ U * a).sum(1) for (U, _, _), a in zip(self.maps, amounts, strict=True)]
        loss = log_total - _pick(log_p, wanted) + torch.stack(moves)
        return torch.stack([correct, log_total - dot.sum(-1) / _BITS_A_NAT, loss]).unbind(1)

    @staticmethod
    def _tile(log_p: Tensor, amounts: list[Tensor], shifts: Sequence[Tensor]) -> list[Tensor]:
        """By map and row: the place and value of z's peak, Σ 2^(z - peak), and p·(z - log p)."""
        p, bits = log_p.exp(), log_p * _BITS_A_NAT  # exp2 can be twice as fast as exp
        z, own, found = torch.empty_like(bits), torch.linalg.vecdot(p, bits), []
        for amount, shift in zip(amounts, shifts, strict=True):
            torch.addmm(bits, amount, shift, alpha=-_BITS_A_NAT, out=z)
            place, dot = _top(z), torch.linalg.vecdot(p, z) - own
            peak = _pick(z, place)
            found.append((place, peak, z.sub_(peak.unsqueeze(1)).exp2_().sum(1), dot))
        return [torch.stack(part) for part in zip(*found, strict=True)]


def _pick(values: Tensor, places: Tensor) -> Tensor:
    return values.gather(-1, places.unsqueeze(-1)).squeeze(-1)


def _top(logits: Tensor) -> Tensor:
    if logits.is_cpu and logits.dtype != torch.bfloat16:  # NumPy's is several times as fast
        return torch.from_numpy(logits.numpy().argmax(1))
    return logits.argmax(1)
