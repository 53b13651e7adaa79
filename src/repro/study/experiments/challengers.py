"""Two erasers that try to beat the library's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from repro.erasure import Eraser, Leace
from repro.study.experiments.edited_texts import Array

_SHRINKAGES = (0.001, 0.01, 0.1, 0.3, 0.9)
_FOLDS = 3


@dataclass
class TunedLeace:
    """LEACE, with the shrinkage under which its map best reads the concept of held-out rows.

    The map measures how much of the concept a vector holds, and takes that much away. A reading is
    judged by its correlation with the concept, which for "within" is taken inside task classes.
    """

    conditioning: str | None = None

    def fit(self, X: Array, y: Array, concept: Array) -> Self:
        fold = np.arange(len(X)) % _FOLDS
        classes = y if self.conditioning else np.zeros(len(y))
        target = concept - pd.Series(concept).groupby(classes).transform("mean")

        def fitted(shrinkage: float, rows: Array) -> Leace:
            eraser = Leace(self.conditioning, shrinkage=shrinkage)
            return eraser.fit(X[rows], y[rows], concept=concept[rows])

        def quality(shrinkage: float) -> float:
            total = 0.0
            for i in range(_FOLDS):
                reading = X[fold == i] @ fitted(shrinkage, fold != i).map_.reader.numpy()[:, 0]
                total += abs(np.corrcoef(reading, target[fold == i])[0, 1])
            return total

        self.best = fitted(max(_SHRINKAGES, key=quality), fold >= 0)
        return self

    def transform(self, X: Array) -> Array:
        return np.asarray(self.best.transform(X))


def fitted_on_pairs(both: Array) -> Eraser:
    """LEACE that makes the two vectors of each of these `(pairs, 2, d)` equal.

    Each pair is a concept of its own: -1 for its first text, 1 for its second, and 0 elsewhere.
    """
    signs = np.kron(np.eye(len(both)), [[-1], [1]])
    eraser = Leace(concept_type="continuous", shrinkage="auto")
    return eraser.fit(np.concatenate(both), concept=signs)
