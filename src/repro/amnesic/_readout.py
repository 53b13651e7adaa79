"""From erased vectors to accuracy, KL and loss, a few rows at a time.

The logits of a test set would take gigabytes, so they only ever exist for one chunk of rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.linalg import vecdot
from torch.nn.functional import pad
from tqdm.auto import tqdm

from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.tensors import as_floats

Head = Callable[[Tensor], Tensor]
# Given maps and targets: chunks of rows, each with its scores as one (3, maps, rows) tensor.
Readout = Callable[[Sequence[LowRankMap], Tensor], Iterator[tuple[Tensor, Tensor]]]

_LOGITS_A_CHUNK = 2**22
_TILE_COLUMNS = 1024
_BITS_A_NAT = 1 / math.log(2)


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


def score(
    readout: Readout, maps: Sequence[LowRankMap], target: Tensor
) -> dict[LowRankMap, np.ndarray]:
    """`(3, rows)` scores under each map, from one pass of the original logits.

    They are 1 where the top logit is the target's, KL(original ‖ erased), and the target's
    cross-entropy. The last two are in nats.
    """
    scores = score_on_device(readout, maps, target).cpu()
    if not scores[1].isfinite().all():
        raise InputError("The head gave logits that are NaN or infinite.")
    scores[1].clamp_(min=0)  # rounding can take a KL below zero
    return dict(zip(maps, scores.transpose(0, 1).numpy(), strict=True))


@torch.no_grad()
def score_on_device(readout: Readout, maps: Sequence[LowRankMap], target: Tensor) -> Tensor:
    """The same as one `(3, maps, rows)` tensor. Nothing here waits for a GPU."""
    scores = target.new_empty(3, len(maps), len(target), dtype=torch.float32)
    with tqdm(desc="scoring", total=len(target), leave=False, delay=5) as bar:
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
        rest = [erase for erase in maps if erase not in low]
        shortcut = _Shortcut(head, low) if low else None
        for rows in chunks(len(vectors), head(vectors[:2]).shape[1]):
            x, wanted = vectors[rows], target[rows]
            log_p = (logits := head(x)).log_softmax(1)
            found = shortcut(x, log_p, wanted) if shortcut else {}
            versions = (head(erase(x)) if erase.rank else logits for erase in rest)
            found |= zip(rest, measure(log_p, versions, wanted), strict=True)
            yield rows, torch.stack([found[erase] for erase in maps], dim=1)

    return readout


def measure(log_p: Tensor, versions: Iterable[Tensor], wanted: Tensor) -> Iterator[Tensor]:
    """`(3, rows)` scores for each version of the logits, against the original `log_p`."""
    p = log_p.exp()
    for logits in versions:
        log_q = logits.log_softmax(1)
        loss = -_pick(log_q, wanted)
        yield torch.stack([_top(logits) == wanted, -log_q.sub_(log_p).mul_(p).sum(1), loss])


class _Shortcut:
    """`measure` for a linear head and maps of low rank, without running the head again.

    A map x - U Vᵀ (x - m) turns the log-probabilities log p into the logits

        z = log p - (W U) Vᵀ (x - m),    so that    KL = logsumexp(z) - p·(z - log p).

    Each term adds up over the vocabulary, so z is only ever made in tiles that fit a CPU's cache.
    """

    def __init__(self, head: Any, maps: list[LowRankMap]) -> None:
        self.maps, self.weight = maps, (W := head.weight)
        self.columns = _TILE_COLUMNS if W.is_cpu else len(W)
        removed, ranks = torch.cat([e.removed.T.to(W) for e in maps]), [e.rank for e in maps]
        self.shifts = [(removed @ tile.T).split(ranks) for tile in W.split(self.columns)]

    def __call__(self, x: Tensor, log_p: Tensor, wanted: Tensor) -> dict[LowRankMap, Tensor]:
        amounts = [(x - e.centre.to(x)) @ e.reader.to(x) for e in self.maps]
        sums = []
        for tile, shifts in zip(log_p.split(self.columns, dim=1), self.shifts, strict=True):
            p, bits = tile.exp(), tile * _BITS_A_NAT  # exp2 can be twice as fast as exp
            z, own = torch.empty_like(bits), vecdot(p, bits)
            for amount, shift in zip(amounts, shifts, strict=True):
                torch.addmm(bits, amount, shift, alpha=-_BITS_A_NAT, out=z)
                place, dot = _top(z), vecdot(p, z) - own
                peak = _pick(z, place)
                sums.append(
                    torch.stack([place, peak, z.sub_(peak.unsqueeze(1)).exp2_().sum(1), dot])
                )
        found, own_rows = {}, self.weight.index_select(0, wanted)
        for number, erase in enumerate(self.maps):
            # Each by row and tile: where z peaks, that peak, Σ 2^(z - peak), and p·(z - log p).
            place, peak, total, dot = torch.stack(sums[number :: len(amounts)], dim=2)
            best, log_total = _top(peak), (peak / _BITS_A_NAT + total.log()).logsumexp(1)
            correct = best * self.columns + _pick(place, best) == wanted
            move = vecdot(own_rows @ erase.removed.to(x), amounts[number])
            loss = log_total - _pick(log_p, wanted) + move
            found[erase] = torch.stack([correct, log_total - dot.sum(1) / _BITS_A_NAT, loss])
        return found


def _pick(values: Tensor, places: Tensor) -> Tensor:
    return values.gather(1, places.unsqueeze(1)).squeeze(1)


def _top(logits: Tensor) -> Tensor:
    if logits.is_cpu and logits.dtype != torch.bfloat16:  # NumPy's is several times as fast
        return torch.from_numpy(logits.numpy().argmax(1))
    return logits.argmax(1)
