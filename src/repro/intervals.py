"""95% intervals: for a mean over clusters of rows, for a rate, and for a mean over draws."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

_RESAMPLES = 2000


def redraw(counts: Any, resamples: int, seed: int) -> Any:
    """The bootstrap: from `counts` clusters of each kind, how many each resample holds."""
    return np.random.default_rng(seed).multinomial(counts.sum(), counts / counts.sum(), resamples)


class Resampler:
    """A bootstrap over sentences, since the pieces of one sentence are not independent."""

    def __init__(self, sentence: Any, seed: int) -> None:
        self.sentence, self.seed = pd.factorize(sentence)[0], seed

    def mean(self, values: Any, name: str) -> dict[str, float]:
        """The mean of `(rows,)` or `(draws, rows)` values, as `name`, `name_low`, `name_high`."""
        draws = np.atleast_2d(values).astype(float)
        mean = draws.mean()
        distances = np.abs(np.quantile(self._resampled(draws.mean(0)), [0.025, 0.975]) - mean)
        # The two sources of error are independent, so their squares add.
        distances = np.hypot(distances, half_width(draws.mean(1)))
        low, high = np.clip([mean - distances[0], mean + distances[1]], draws.min(), draws.max())
        return {name: float(mean), f"{name}_low": float(low), f"{name}_high": float(high)}

    def _resampled(self, values: Any) -> Any:
        # Sentences with the same total and size are interchangeable, and there are few kinds.
        sentences = np.c_[np.bincount(self.sentence, values), np.bincount(self.sentence)]
        kinds, counts = np.unique(sentences, axis=0, return_counts=True)
        totals, sizes = (redraw(counts, _RESAMPLES, self.seed) @ kinds).T
        return totals / sizes


def rate_interval(hits: Any, trials: Any) -> tuple[Any, Any]:
    """Clopper and Pearson's exact bounds on a rate, for numbers or arrays."""
    misses = np.subtract(trials, hits)
    low, high = stats.beta.ppf(0.025, hits, misses + 1), stats.beta.isf(0.025, hits + 1, misses)
    return np.nan_to_num(low, nan=0.0), np.nan_to_num(high, nan=1.0)


def half_width(draws: Any) -> float:
    """Half the width of Student's interval for the mean of independent draws; 0 for one draw."""
    if len(draws) < 2:
        return 0.0
    return float(stats.t.ppf(0.975, len(draws) - 1) * stats.sem(draws))
