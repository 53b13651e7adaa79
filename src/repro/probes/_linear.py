"""The linear probe. scikit-learn fits the plain one, and conjugate gradients fit the rest."""

from dataclasses import dataclass
from threading import Lock
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits
from torch import Tensor

from repro.errors import InputError
from repro.tensors import as_vectors, full_precision, require_width, spread
from repro.validation import (
    FittedColumns,
    as_labels,
    encode_classes,
    predictions,
    require_choice,
    require_same_order,
)

_LIMITING = Lock()  # BLAS has one thread count for the whole process
_MAX_STEPS = 300
_MAX_TRIALS = 12  # in one line search


@dataclass(eq=False, repr=False)
class LinearProbe(FittedColumns, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear classifier trained to convergence, on the device of its input.

    It minimises the mean loss plus `alpha / 2` times the squared weights. `loss` is "logistic"
    (softmax for many classes), "hinge" (squared, one class against the rest) or "squared" (ridge
    regression on ±1 targets, in closed form). The vectors are centred and divided by one number,
    `scale`, so that `alpha` means the same in any unit; by default that is their root-mean-square
    deviation.
    """

    loss: str = "logistic"
    alpha: float = 1e-3
    scale: float | None = None

    @full_precision()
    def fit(self, X: Any, y: Any) -> Self:
        require_same_order(X=X, y=y)
        vectors = as_vectors(X)
        codes, classes = encode_classes(y, "y", len(vectors), several=True)
        mean, scale = vectors.mean(0), self.scale or spread(vectors)
        rows = (vectors - mean).div_(scale)
        if self.loss == "logistic" and self.alpha > 0 and rows.is_cpu:
            plain = LogisticRegression(C=1 / self.alpha / len(rows), tol=1e-6, max_iter=2000)
            # NumPy's threads and SciPy's spin while they wait for each other: only large work pays.
            with _LIMITING, threadpool_limits(1 if rows.numel() < 5e7 else None):
                plain.fit(rows.numpy(), codes)
            weights, bias = torch.tensor(plain.coef_.T), torch.tensor(plain.intercept_)
        else:
            covariance = rows.double().T @ rows.double() / len(rows)
            problem = ProbeProblem(rows, indicators(codes).to(rows), covariance)
            weights, bias = problem.solve(self.loss, self.alpha)
        self._note_columns(X, len(mean))
        return self.set_weights(weights.double().T / scale, bias, classes, mean)

    def set_weights(self, coef: Tensor, bias: Tensor, classes: Any, centre: Any = 0) -> Self:
        """Become the probe whose scores are `coef @ (x - centre) + bias`."""
        self.coef_, self.intercept_ = coef, bias - (coef * centre).sum(1)
        self.classes_, self.n_features_in_ = classes, coef.shape[1]
        return self

    def decision_function(self, X: Any) -> Any:
        """One score a row for two classes, and otherwise one a class."""
        scores = self._scores(X).squeeze(-1)
        return scores if isinstance(X, Tensor) else scores.numpy()

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.classes_[predictions(self._scores(X).numpy(force=True))])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        require_same_order(X=X, y=y)
        right = as_labels(y, "y", len(X)) == self.predict(X)
        return float(np.average(right, weights=sample_weight))

    def _scores(self, X: Any) -> Tensor:
        check_is_fitted(self)
        self._check_columns(X)
        vectors = as_vectors(X).double()
        require_width(vectors, self.n_features_in_)
        return torch.addmm(self.intercept_.to(vectors), vectors, self.coef_.to(vectors).T)


def indicators(codes: np.ndarray) -> Tensor:
    """A column of 0 and 1 for each class, or a single column for two classes."""
    columns = torch.eye(int(codes.max()) + 1)[codes]
    return columns[:, 1:] if columns.shape[1] == 2 else columns


class ProbeProblem:
    """Centred rows X and class indicators Y, and the subspace in which a probe may lie.

    The subspace is held as its principal `axes` and the `variances` along them, which turn a
    gradient into nearly a Newton step. The rows are never projected.
    """

    def __init__(self, X: Tensor, Y: Tensor, covariance: Tensor) -> None:
        self.X, self.Y = X, Y
        self.cross = (X.T @ (Y - Y.mean(0))).double() / len(X)
        variances, axes = torch.linalg.eigh(covariance)
        varies = variances > max(1e-13, 1e3 * torch.finfo(X.dtype).eps ** 2) * variances.sum()
        self.variances, self.axes = variances[varies], axes[:, varies]

    def remove(self, directions: Tensor) -> None:
        """Keep later probes orthogonal to these columns."""
        rest = torch.linalg.qr(self.axes.T @ directions, mode="complete").Q[
            :, directions.shape[1] :
        ]
        self.variances, axes = torch.linalg.eigh(rest.T * self.variances @ rest)
        self.axes = self.axes @ (rest @ axes)

    def solve(self, loss: str, alpha: float, steps: int | None = None) -> tuple[Tensor, Tensor]:
        """The weights and biases after so many conjugate gradient steps, or at the optimum."""
        require_choice(loss, "loss", ("logistic", "hinge", "squared"))
        if not alpha > 0:
            raise InputError(f"alpha must be positive, not {alpha}.")
        X, Y, axes, variances = self.X, self.Y, self.axes, self.variances[:, None]
        prior, cross = Y.mean(0).double(), axes.T @ self.cross
        if loss == "squared":
            return axes @ (2 * cross / (variances + alpha / 2)), 2 * prior - 1
        # From the best constant, a probe stays exactly zero if the class means are equal.
        if loss == "hinge":
            bias, curvature, cross = 2 * prior - 1, torch.full_like(prior, 2), 4 * cross
        else:
            bias, curvature = prior.log() if len(prior) > 1 else prior.logit(), prior * (1 - prior)
        # In each of these, the last row is the bias's.
        penalty = torch.vstack([torch.full_like(variances, alpha), variances.new_zeros(1)])
        hessian = torch.vstack([variances * curvature, curvature]) + penalty
        position, gradient = torch.vstack([0 * cross, bias]), torch.vstack([-cross, 0 * bias])
        scores, direction = bias.to(X).expand_as(Y), -gradient / hessian
        for steps_left in reversed(range(min(steps or _MAX_STEPS, _MAX_STEPS))):
            steepness = float((gradient**2 / hessian).sum())
            if steepness < max(1e-20, (100 * torch.finfo(X.dtype).eps) ** 2):
                break
            change = torch.addmm(direction[-1].to(X), X, (axes @ direction[:-1]).to(X))
            terms = gradient, penalty * position, penalty * direction
            derivatives = [float((term * direction).sum()) for term in terms]
            length, scores, slope = _line_search(scores, change, Y, loss, *derivatives)
            position = position + length * direction
            if not steps_left:
                break
            sums = torch.vstack([axes.T @ (slope.T @ X).T.double(), slope.sum(0)])
            earlier, gradient = gradient, sums / len(X) + penalty * position
            carried = max(0.0, float((gradient * (gradient - earlier) / hessian).sum()) / steepness)
            direction = carried * direction - gradient / hessian
            if (direction * gradient).sum() >= 0:
                direction = -gradient / hessian
        weights = position[:-1]
        if loss == "logistic" and len(prior) > 1:  # a softmax ignores what all classes share
            weights = weights - weights.mean(1, keepdim=True)
        return axes @ weights, position[-1]


def _line_search(
    scores: Tensor, change: Tensor, Y: Tensor, loss: str, start: float, pull: float, bend: float
) -> tuple[float, Tensor, Tensor]:
    """A length at which the convex objective is nearly level, with the scores and slopes there.

    Its derivative is `start` at 0, and the penalty's share of that is `pull + length * bend`.
    """
    low, high, length = (0.0, start), None, 1.0
    for _ in range(_MAX_TRIALS):
        moved = torch.add(scores, change, alpha=(tried := length))
        slope = _slope(moved, Y, loss)
        derivative = float(slope.flatten() @ change.flatten()) / len(Y) + pull + tried * bend
        if abs(derivative) < -0.2 * start:
            break
        low, high = ((tried, derivative), high) if derivative < 0 else (low, (tried, derivative))
        if high is None:
            length *= 3
        else:  # the secant's zero, kept away from the ends
            length = low[0] + (high[0] - low[0]) * min(max(low[1] / (low[1] - high[1]), 0.1), 0.7)
    return tried, moved, slope


def _slope(scores: Tensor, Y: Tensor, loss: str) -> Tensor:
    """The derivative of each row's loss in its scores."""
    if loss == "logistic" and Y.shape[1] > 1:
        return scores.softmax(1).sub_(Y)
    signs = 2 * Y - 1
    if loss == "hinge":
        return -2 * signs * (1 - signs * scores).relu()
    return -signs * (-signs * scores).sigmoid()
