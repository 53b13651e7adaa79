"""The remedies. Each is an affine map from what the head reads to logits, and so is a new head.

With an eraser x ↦ P x + c before it, the head W x + b becomes (W P) x + (W c + b).
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from torch import Tensor, nn

from repro.erasure import Leace, MeanProjection
from repro.errors import InputError
from repro.probes import LinearProbe
from repro.repairing._judging import reweighting

BY_GROUP = "MP, each group"
# Without shrinkage, LEACE would stretch the directions in which the training rows hardly vary.
REMEDIES = {
    "LEACE, within": Leace("within", shrinkage="auto"),
    "LEACE, balanced": Leace("balanced", shrinkage="auto"),
    "LEACE, each": Leace("each", shrinkage="auto"),
    "MP, within": MeanProjection("within"),
    "MP, each": MeanProjection("each"),
    BY_GROUP: MeanProjection("each"),
    "logistic head": LinearProbe("logistic", 1e-3),
    # A squared loss also pulls a class's scores together, which narrows a difference in spread.
    "least-squares head": LinearProbe("squared", 0.1),
}

_DRAWS = 5
_MOST_ERASED = 1 / 8  # of the dimensions, when each group has its own directions
_LEAST_DRAWN = 20  # from each combination that has as many, so that one rare one cannot starve all

Affine = Callable[[Tensor], Tensor]


def new_head(name: str, head: nn.Linear, rows: pd.DataFrame, seed: int) -> nn.Linear:
    """The remedy as a layer of the same shape and dtype as `head`.

    `rows` has the `vector`, `task`, `concept` and `groups`, and as `output` the task's position.
    Its index counts from 0.
    """
    old = deepcopy(head).to("cpu", torch.float64).requires_grad_(False)
    X, remedy = torch.tensor(np.stack(rows["vector"])).double(), clone(REMEDIES[name])
    if isinstance(remedy, LinearProbe):
        scores = _refitted(remedy, X, rows, old.out_features, seed)
    else:
        held = _task_and_group(rows, X.shape[1]) if name == BY_GROUP else rows["task"]
        remedy.fit(X, held, concept=pd.Categorical(rows["concept"]))
        scores = nn.Sequential(remedy.map_, old)
    scores = _on_the_old_scale(scores, old, X, rows)

    bias = scores(X.new_zeros(1, X.shape[1]))[0]
    weight = (scores(torch.eye(X.shape[1]).to(X)) - bias).T
    layer = deepcopy(head)
    with torch.no_grad():
        if layer.bias is None:
            weight += torch.outer(bias, _constant(X))
        else:
            layer.bias.copy_(bias)
        layer.weight.copy_(weight)
    return layer


@torch.no_grad()
def logits_of(head: nn.Linear, rows: pd.DataFrame) -> Any:
    """In the head's own precision, as the model would give them."""
    return head(torch.tensor(np.stack(rows["vector"])).to(head.weight)).double().cpu().numpy()


def _task_and_group(rows: pd.DataFrame, width: int) -> Any:
    """The concept's direction can differ with the wording too. Too many groups are pooled."""
    keys, most = [rows["task"], rows["groups"]], _MOST_ERASED * width
    pools = max(1, int(most / rows["task"].nunique() / (rows["concept"].nunique() - 1)))
    return rows.groupby(keys).ngroup() % pools + pools * rows["output"]


def _refitted(probe: LinearProbe, X: Tensor, rows: pd.DataFrame, outputs: int, seed: int) -> Affine:
    """The mean of heads trained on draws with equal groups (Kirichenko et al., 2023)."""
    if rows["output"].nunique() < max(outputs, 2):
        raise InputError("some of the model's labels have no training rows, and would be lost.")
    rng = np.random.default_rng(seed)
    size = max(rows.groupby(["task", "concept"]).size().min(), _LEAST_DRAWN)
    probes = []
    for _ in range(_DRAWS):
        drawn = rows.sample(frac=1, random_state=rng).groupby(["task", "concept"]).head(size)
        probes.append(clone(probe).fit(X[drawn.index.tolist()].float(), drawn["output"]))

    def scores(x: Tensor) -> Tensor:
        mean = torch.stack([each.decision_function(x) for each in probes]).mean(0)
        return torch.stack([-mean, mean], 1)[:, -outputs:] if mean.ndim == 1 else mean

    return scores


def _on_the_old_scale(scores: Affine, old: Affine, X: Tensor, rows: pd.DataFrame) -> Affine:
    """Stretch and shift the scores until each task class has the mean logits that it had.

    That is exact for two classes, and by least squares for more. So a threshold keeps its place
    between the classes. What all logits share, which a softmax ignores, stays as it was.
    """

    def apart(logits: Tensor) -> Tensor:
        return logits - logits.mean(1, keepdim=True) if logits.shape[1] > 1 else logits

    members = pd.get_dummies(rows["output"]).to_numpy(float)
    weights = torch.tensor(members.T * reweighting(rows["task"], rows["concept"]))
    centres = weights @ X / weights.sum(1, keepdim=True)
    wanted, found = apart(old(centres)), apart(scores(centres))
    target, spread = wanted - wanted.mean(0), found - found.mean(0)
    stretch = (target * spread).sum() / spread.square().sum()
    if not 0 < stretch < 1e4:
        raise InputError("it leaves nothing that tells the task classes apart.")
    shift = (wanted - stretch * found).mean(0)
    return lambda x: old(x) - apart(old(x)) + stretch * apart(scores(x)) + shift


def _constant(X: Tensor) -> Tensor:
    """The a for which aᵀx is nearest to 1. It stands in for the bias of a head that has none."""
    squares = X.T @ X
    squares.diagonal().add_(1e-4 * squares.diagonal().median())
    a: Tensor = torch.linalg.solve(squares, X.sum(0))
    return a
