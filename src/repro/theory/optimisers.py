"""Lemma D.3: whether the next probe is orthogonal to the direction just removed."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from repro.theory import Floats, unit
from repro.theory.datasets import Dataset, Draws
from repro.theory.nullspace import logistic_probe, projection
from repro.validation import require_choice

# The derivative of each loss in the signed score. The sigmoid loss is not convex.
_SLOPES: dict[str, Callable[[Floats], Floats]] = {
    "cross-entropy": lambda score: -expit(-score),
    "sigmoid": lambda score: -expit(-score) * expit(score),
}
_STEPS, _BATCH, _RATE = 100, 16, 0.05
# Five ways to train a probe: the optimiser, the loss, and the spread of the starting weights.
_SETTINGS = {
    "SGD from zero": ("sgd", "cross-entropy", 0.0),
    "momentum from zero": ("momentum", "cross-entropy", 0.0),
    "sigmoid loss from zero": ("sgd", "sigmoid", 0.0),
    "SGD from a random start": ("sgd", "cross-entropy", 0.3),
    "Adam from zero": ("adam", "cross-entropy", 0.0),
}


def train_probe(
    Z: Floats,
    c: Floats,
    rng: np.random.Generator,
    *,
    optimiser: str = "sgd",
    loss: str = "cross-entropy",
    start: Floats | None = None,
) -> Floats:
    """The weights before training and after each minibatch, one set a row."""
    require_choice(optimiser, "optimiser", ("sgd", "momentum", "adam"))
    require_choice(loss, "loss", _SLOPES)
    signed = Z * c[:, None]
    w = np.zeros(Z.shape[1]) if start is None else start
    path, average, square = [w], np.zeros_like(w), np.zeros_like(w)
    for step, rows in enumerate(rng.integers(len(Z), size=(_STEPS, _BATCH)), start=1):
        update = _SLOPES[loss](signed[rows] @ w) @ signed[rows] / _BATCH
        average = 0.9 * average + 0.1 * update
        square = 0.999 * square + 0.001 * update**2
        if optimiser == "momentum":
            update = average
        elif optimiser == "adam":
            update = average / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        w = w - _RATE * update
        path.append(w)
    return np.array(path)


def overlaps(draws: Draws) -> dict[str, list[float]]:
    """Remove one probe and train the next: their absolute cosine, by setting and dataset."""
    datasets, [rng] = draws.datasets(), draws.rng().spawn(1)

    def overlap(data: Dataset, optimiser: str, loss: str, spread: float) -> float:
        first = unit(logistic_probe(data.Z, data.c))
        rest, start = data.Z @ projection(first), spread * rng.standard_normal(len(first))
        path = train_probe(rest, data.c, rng, optimiser=optimiser, loss=loss, start=start)
        return float(abs(unit(path[-1]) @ first))

    return {name: [overlap(data, *how) for data in datasets] for name, how in _SETTINGS.items()}
