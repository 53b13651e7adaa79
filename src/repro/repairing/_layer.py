"""The new last layer: the old one, plus a change that one ridge regression gives.

The change moves each row's logits towards the mean logits of its task class. Every combination of
task and concept (a *cell*) weighs the same, the cells' means weigh far more than single rows, and
texts of random tokens, the *anchors*, are asked to stay where they are.
"""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from torch import nn

STRENGTHS = 1, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0001  # of the ridge
_MEANS, _ANCHORS = 20, 3  # the weights of those two terms, where that of the rows is 1


def anchor_texts(tokenizer: Any) -> list[str]:
    """600 texts of 12 random tokens, which stand in for the inputs that a table does not show."""
    tokens = np.random.default_rng(0).integers(tokenizer.vocab_size, size=(600, 12))
    return [f"{text} ." for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]


def changes(X: Any, scores: Any, task: Any, concept: Any, anchors: Any) -> Any:
    """What to add to the weights, for each strength, as `(width, outputs + 1)`.

    The last column is the change that would raise a logit by 1 on these rows, and not on the
    anchors. It moves a threshold.
    """
    cells = pd.DataFrame(X).groupby([task, concept])
    weight = 1 / cells.transform("size").clip(20).to_numpy()  # a tiny cell weighs less
    weighted = (X + _MEANS * cells.transform("mean").to_numpy()).T * weight / weight.sum()
    target = pd.DataFrame(scores).groupby([task, concept]).mean().groupby(level=0).mean()
    moments = weighted @ np.c_[target.loc[task] - scores, np.ones(len(X))]
    squares = weighted @ X + _ANCHORS * anchors.T.astype(float) @ anchors / len(anchors)
    ridge = X.var(0).mean() * np.eye(len(squares))
    return [np.linalg.solve(squares + each * ridge, moments) for each in STRENGTHS]


def new_layer(
    old: nn.Linear, X: Any, task: Any, concept: Any, fold: Any, anchors: Any
) -> tuple[nn.Linear, float]:
    """A copy of `old` with new weights, and the strength that was chosen.

    `X` and `anchors` are arrays of what `old` reads. `task` is the position of each row's right
    output, and `concept` and `fold` hold whole numbers. The strength and the thresholds are those
    under which the worst cell does best, out of fold.
    """
    scores = logits_of(old, X)
    if old.out_features == 1:
        scores = np.c_[-scores, scores]
    scores -= scores.mean(1, keepdims=True)  # which a softmax ignores

    moves = np.empty((len(STRENGTHS), len(X), len(scores.T) + 1))
    for seen in fold != np.unique(fold)[:, None]:
        fitted = changes(X[seen], scores[seen], task[seen], concept[seen], anchors)
        moves[:, ~seen] = X[~seen] @ fitted
    tried = [thresholds(scores + move[:, :-1], move[:, -1:], task, concept) for move in moves]
    best = np.argmax([worst for worst, _ in tried])

    *moved, lift = changes(X, scores, task, concept, anchors)[best].T
    change = old.weight.new_tensor(moved + np.outer(tried[best][1], lift))
    layer = deepcopy(old)
    layer.weight.data += change[-old.out_features :]
    return layer, STRENGTHS[best]


def logits_of(layer: nn.Linear, X: Any) -> Any:
    """In the layer's own precision, as the model would give them."""
    return layer(layer.weight.new_tensor(X)).double().numpy(force=True)


def thresholds(scores: Any, lift: Any, task: Any, concept: Any) -> Any:
    """The accuracy of the worst cell, and the shift of each logit that leads to it.

    In each of twelve steps, a class rises by as much as its worst cell is behind those of the
    others. So where there is little to gain, little moves. No step is taken that costs a point of
    accuracy, as it would if a class were rare. A shift of 1 raises each row by its `lift`.
    """
    spread, shift, tried = scores.std(), np.zeros_like(scores[0]), []
    for _ in range(12):
        # A near miss counts in part, and a tiny cell leans on the mean, or a few rows would decide.
        right = softmax(5 * (scores + lift * shift) / spread, 1)[range(len(task)), task]
        cells = pd.Series(right).groupby([task, concept])
        worst = ((cells.sum() + 5 * right.mean()) / (cells.size() + 5)).groupby(level=0).min()
        tried.append((right.mean(), worst.min(), shift.copy()))
        shift[worst.index] += spread * (worst.mean() - worst)
    return [step[1:] for step in tried if step[0] > tried[0][0] - 0.01][-1]
