"""From erased vectors to accuracy, KL and loss, a few rows at a time.

The logits of a test set would take gigabytes, so they only ever exist for one chunk of rows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import nll_loss, pad

from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.models import progress
from repro.tensors import as_floats

Head = Callable[[Tensor], Tensor]
# Given maps: chunks of rows, each with its original logits and those under each map.
Chunks = Iterator[tuple[Tensor, Tensor, Iterable[Tensor]]]
Readout = Callable[[Sequence[LowRankMap]], Chunks]

_LOGITS_A_CHUNK = 2**24  # with much under 300 rows at a time, a large head runs at half speed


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


@torch.no_grad()
def score(
    readout: Readout, maps: Sequence[LowRankMap], target: Tensor
) -> dict[LowRankMap, np.ndarray]:
    """`(3, rows)` scores under each map, from one pass of the original logits.

    They are 1 where the top logit is the target's, KL(original ‖ erased), and the target's
    cross-entropy. The last two are in nats.
    """
    scores = target.new_empty(len(maps), 3, len(target), dtype=torch.float32)
    with progress(desc="scoring", total=len(target)) as bar:
        for rows, original, versions in readout(maps):
            log_p, wanted = original.log_softmax(1), target[rows]
            p = log_p.exp()
            for own, logits in zip(scores, versions, strict=True):
                log_q = logits.log_softmax(1)
                loss = nll_loss(log_q, wanted, reduction="none")
                kl = -log_q.sub_(log_p).mul_(p).sum(1)
                own[:, rows] = torch.stack([_top(logits) == wanted, kl, loss]).float()
            bar.update(len(rows))
    if not scores[:, 1].isfinite().all():
        raise InputError("The head gave logits that are NaN or infinite.")
    # Rounding can take a KL below zero.
    return dict(zip(maps, scores.clamp(min=0).cpu().numpy(), strict=True))


def head_readout(head: Head, vectors: Tensor) -> Readout:
    """The head reads the erased vectors directly.

    A map x - U Vᵀ (x - m) lowers the logits of a linear head W by (W U) Vᵀ (x - m). At a low rank
    that is far quicker than running the head again.
    """

    def readout(maps: Sequence[LowRankMap]) -> Chunks:
        shifts = {
            erase: erase.removed.T.to(vectors) @ head.weight.T
            for erase in maps
            if isinstance(head, nn.Linear) and erase.rank <= head.in_features // 2
        }

        def erased(erase: LowRankMap, x: Tensor, logits: Tensor) -> Tensor:
            if erase not in shifts:
                return head(erase(x))
            amounts = (x - erase.centre.to(x)) @ erase.reader.to(x)
            return logits.addmm(amounts, shifts[erase], alpha=-1)

        for rows in chunks(len(vectors), head(vectors[:2]).shape[1]):
            logits = head(x := vectors[rows])
            yield rows, logits, (erased(erase, x, logits) for erase in maps)

    return readout


def _top(logits: Tensor) -> Tensor:
    if logits.is_cpu and logits.dtype != torch.bfloat16:  # NumPy's is several times as fast
        return torch.from_numpy(logits.numpy().argmax(1))
    return logits.argmax(1)
