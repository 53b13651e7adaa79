"""INLP: iterative nullspace projection (Ravfogel et al., 2020).

Round i trains a linear probe for the concept on what is left of the vectors. With Bᵢ an orthonormal
basis for its weights, the eraser after n rounds is

    x ↦ x - (B₁ B₁ᵀ + … + Bₙ Bₙᵀ) x.
"""

from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from scipy import stats
from sklearn.utils import check_random_state
from torch import Tensor

from repro.erasure._base import Eraser, LowRankMap
from repro.erasure._concept import ONLY, Labels, check_classes, check_size
from repro.erasure._moments import quick_gram
from repro.errors import InputError
from repro.probes import LinearProbe, ProbeProblem, indicators
from repro.tensor_file import Tensors
from repro.tensors import as_vectors, full_precision, spread
from repro.validation import encode_classes, predictions, require_choice, require_whole_number, warn

_UNLIKE = 30  # times the median column's deviation, or that many times less
_SAMPLED_ROWS = 2000
_PRODUCTS = 1e9  # what a probe may cost under steps="auto", in rows × columns × classes × steps
_FEWEST_STEPS = 2
_LEVEL = 0.01  # the chance that a gap between classes is taken for real when it is not


@dataclass(eq=False, repr=False)
class Inlp(Eraser):
    """Train a linear probe, project out its weights, and repeat.

    It stops after `max_rounds`, or at a probe that has no new direction, or at one whose accuracy
    on a held-out `validation_fraction` of the rows is within `tolerance` of the majority class.
    That last probe is not projected out. Accuracy is blind to a rare class, so with `stop="gap"`
    it also goes on while any class still stands apart from the rest; "accuracy" is the papers'
    rule. With `tolerance=None` no rows are held out and neither rule applies.

    `loss` and `alpha` are those of `LinearProbe`. `steps` limits each probe's training: "auto"
    lets a small problem converge and gives a large one a few steps, and `None` trains each
    probe to convergence, which is far slower. With `rescale`, if a column is 30 times
    larger or smaller than the median one, the columns are standardised first, so that the penalty
    hides none. The projection is then orthogonal in those units.

    `rounds_` has a row for each probe: its accuracy, the majority share, and the rank removed so
    far. `probes_` holds the probes, and `after(n)` is the eraser as it stood after `n` rounds.
    """

    names: ClassVar = {
        "INLP": {},
        "INLP, as published": {"stop": "accuracy", "steps": None, "rescale": False},
    }

    max_rounds: int = 20
    _: KW_ONLY
    loss: str = "logistic"
    alpha: float = 1e-3
    tolerance: float | None = 0.01
    validation_fraction: float = 0.2
    random_state: int | None = 0
    stop: str = "gap"
    steps: int | str | None = "auto"
    rescale: bool = True

    @full_precision()
    def fit(self, X: Any, y: Any = None, *, concept: Any = None) -> Self:
        self._check_parameters()
        vectors = as_vectors(X)
        codes, classes = _read_classes(Labels(X, y, concept))
        train, held_out = self._split(codes)
        majority = np.bincount(codes[held_out]).max() / len(codes[held_out])

        centre, judged = vectors[train].mean(0), vectors[held_out].double()
        units = _units(vectors) if self.rescale else torch.ones_like(centre)
        # One scale for all rounds: rescaling what is left would magnify rounding error.
        scale = spread(vectors / units)
        rows, targets = (vectors[train] - centre).div_(units * scale), indicators(codes).to(centre)
        covariance = quick_gram(rows, torch.zeros_like(judged[0])) / len(rows)
        problem = ProbeProblem(rows, targets[train], covariance)
        affordable = max(_FEWEST_STEPS, int(_PRODUCTS / rows.numel() / targets.shape[1]))
        steps: Any = affordable if self.steps == "auto" else self.steps

        by_gaps = self.stop == "gap" and self.tolerance is not None
        basis, probes, rounds = judged.new_zeros(len(centre), 0), [], []
        # By gaps, one probe more than is projected out says whether the rounds were enough.
        for number in range(1, self.max_rounds + 1 + by_gaps):
            weights, bias = problem.solve(self.loss, self.alpha, steps)
            probe = LinearProbe(self.loss, self.alpha, scale)
            probe.set_weights(weights.T / units / scale, bias, classes, centre)
            scores = torch.addmm(probe.intercept_, judged, probe.coef_.T)
            accuracy = np.mean(predictions(scores.cpu().numpy()) == codes[held_out])
            gone = self.tolerance is not None and accuracy <= majority + self.tolerance
            if gone and by_gaps and weights.any():  # a constant score has only rounding error
                gone = not self._stands_apart(problem, scores, targets[held_out])
            if number > self.max_rounds:
                break
            new = basis[:, :0] if gone else new_directions(weights.T, basis)
            basis = torch.cat([basis, new], dim=1)
            probes.append(probe)
            rounds.append((number, accuracy, majority, basis.shape[1]))
            if new.shape[1] == 0:
                break
            problem.remove(new)

        removed, reader = basis * units[:, None], basis / units[:, None]
        self._map = LowRankMap(removed, reader, basis.new_zeros(len(basis)))
        self.classes_, self.probes_ = classes, probes
        self.rounds_ = pd.DataFrame(rounds, columns=["round", "accuracy", "majority", "rank"])
        self._note_columns(X, len(basis))
        if self.tolerance is not None:
            check_size(len(vectors), len(basis), self.rank_)
            if by_gaps and not gone:
                warn(
                    f"The concept can still be read after {len(rounds)} rounds. Raise max_rounds, "
                    "or use Leace, which needs only one."
                )
            elif self.rank_ == 0:
                warn(
                    "The first probe did not find the concept, so nothing is erased. To erase all "
                    "the same, pass tolerance=None, or use Leace."
                )
        return self

    def after(self, rounds: int) -> Self:
        """The eraser after so many rounds. 0 gives the identity, and too many give them all."""
        erase = self.map_
        require_whole_number(rounds, "rounds", 0)
        earlier = copy(self)
        earlier.rounds_, earlier.probes_ = self.rounds_.iloc[:rounds], self.probes_[:rounds]
        rank = max(earlier.rounds_["rank"], default=0)
        earlier._map = LowRankMap(erase.removed[:, :rank], erase.reader[:, :rank], erase.centre)
        return earlier

    def _stands_apart(self, problem: ProbeProblem, scores: Tensor, targets: Tensor) -> bool:
        """Whether a class differs from the rest: in the training means, or the held-out scores."""
        whitened = problem.axes.T @ problem.cross / problem.variances.sqrt()[:, None]
        scores = (scores - scores.mean(0)) / scores.std(0)
        held_out = (scores * targets).mean(0).clamp(min=0)[None]
        # Two normal classes this far apart can be told apart with accuracy 0.5 + tolerance.
        least = 2 * stats.norm.ppf(min(0.5 + (self.tolerance or 0), 1))
        return _is_gap(whitened, problem.Y, least) or _is_gap(held_out, targets, least)

    def _split(self, codes: np.ndarray) -> tuple[Any, Any]:
        """Rows to train on and rows to judge by. Every class keeps a row for training."""
        held_out = np.zeros(len(codes), dtype=bool)
        if self.tolerance is not None:
            rng = check_random_state(self.random_state)
            for code in np.unique(codes):
                members = rng.permutation(np.flatnonzero(codes == code))
                held_out[members[: int(self.validation_fraction * len(members))]] = True
        # Held-out rows of one class would make the majority unbeatable.
        if len(np.unique(codes[held_out])) < 2:
            return slice(None), slice(None)
        return ~held_out, held_out

    def _check_parameters(self) -> None:
        require_whole_number(self.max_rounds, "max_rounds", 1)
        if self.steps not in ("auto", None):
            require_whole_number(self.steps, "steps, unless it is 'auto' or None,", 1)
        require_choice(self.stop, "stop", ("gap", "accuracy"))
        if not 0 < self.validation_fraction < 1:
            raise InputError("validation_fraction must lie between 0 and 1.")

    def _state(self) -> tuple[Tensors, Any]:
        probes = [(p.scale, p.coef_.tolist(), p.intercept_.tolist()) for p in self.probes_]
        return self.map_.state_dict(), {"rounds": self.rounds_.to_dict("list"), "probes": probes}

    def _restore(self, tensors: Tensors, history: Any) -> None:
        super()._restore(tensors, history)
        self.rounds_, self.probes_ = pd.DataFrame(history["rounds"]), []
        for scale, *weights in history["probes"]:
            coef, bias = map(self.map_.centre.new_tensor, weights)
            probe = LinearProbe(self.loss, self.alpha, scale)
            self.probes_.append(probe.set_weights(coef, bias, self.classes_))


def _read_classes(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    if ONLY not in labels.columns:
        raise InputError("Inlp takes one label a row. For several concepts at once, use Leace.")
    codes, classes = labels.columns[ONLY]
    if classes is None:
        raise InputError("Inlp needs classes, and this concept is continuous: use Leace.")
    if labels.guessed:
        check_classes(ONLY, classes)
    labels.check_correlation()
    return codes.numpy(), encode_classes(pd.Series(classes), "concept", several=True)[1]


def _units(vectors: Tensor) -> Tensor:
    """What to divide each column by: 1, unless some column is in quite other units."""
    sample = vectors[:: max(1, len(vectors) // _SAMPLED_ROWS)].double()
    deviation, distance = sample.std(0, correction=0), (sample - sample.mean(0)).abs().mean(0)
    varies = deviation > 10 * torch.finfo(vectors.dtype).eps * sample[0].abs()
    size = deviation / deviation[varies].median()
    # The deviation of a sparse column, or of one with far outliers, says nothing of its unit.
    size = torch.where(varies & (distance > deviation / 4), size, 1).to(vectors)
    return size if size.max() > _UNLIKE or size.min() < 1 / _UNLIKE else torch.ones_like(size)


def _is_gap(cross: Tensor, targets: Tensor, least: float) -> bool:
    """Whether a class's mean is more than `least` from the rest's, and further than by chance.

    `cross` is the covariance of whitened columns with each class's indicator.
    """
    share = targets.double().mean(0)
    spread, (columns, classes) = len(targets) * share * (1 - share), cross.shape
    statistic = len(targets) ** 2 * cross.square().sum(0) / spread  # χ², if there is no gap
    real = statistic > stats.chi2.isf(_LEVEL / classes, columns)
    return bool((real & ((statistic - columns) / spread > least**2)).any())


def new_directions(weights: Tensor, basis: Tensor) -> Tensor:
    """An orthonormal basis for the rows of `weights`, orthogonal to `basis`."""
    directions, sizes, _ = torch.linalg.svd(weights.T, full_matrices=False)
    # The rows of a softmax sum to zero, so one singular value is only the optimiser's error.
    directions = directions[:, sizes > max(1e-3 * float(sizes[0]), 1e-9)]
    new: Tensor = torch.linalg.qr(directions - basis @ (basis.T @ directions)).Q
    return new[:, : len(basis) - basis.shape[1]]
