"""Erasers against the truth: what each leaves of a concept's effect, and keeps of the task's.

An effect is the mean change in a head's score between the two texts of a pair. An eraser is fitted
on rows in which task and concept agree at the rate κ, and judged on texts that it never saw.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import GroupKFold, cross_val_score

from repro.erasure import Leace, RandomProjection, make_eraser
from repro.errors import InputError
from repro.intervals import half_width
from repro.study.corpora.sampling import sample_at_kappa
from repro.study.experiments.challengers import TunedLeace, fitted_on_pairs
from repro.study.experiments.edited_texts import TASKS, Array, Task, load_task, pairs
from repro.study.experiments.summary import difference
from repro.study.experiments.synthetic_text import SMALLEST_MODEL
from repro.study.runs import Experiment, by_profile
from repro.validation import require_choice, warnings_as_notes

UNTOUCHED, IDEAL, PAIRS = "untouched", "ideal edit", "edited pairs"
CHALLENGERS = ["LEACE, tuned", "LEACE, within, tuned", PAIRS]

_LIBRARY = [
    "INLP",
    "INLP, as published",
    "MP",
    "MP, centred",
    "MP, within",
    "MP, each",
    "MP, balanced",
    "SPLINCE",
    "LEACE",
    "LEACE, within",
    "LEACE, each",
    "LEACE, balanced",
]
_BY_ROWS = ["MP, centred", "LEACE", "LEACE, shrunk", "LEACE, tuned"]
_HELD_OUT = 0.3  # of the groups
_FEW_PAIRS = 32

#: Each value takes a seed, and makes an object with `fit(X, y, concept=...)` and `transform(X)`.
Entrants = Mapping[str, Callable[[int], Any]]

_OURS: Entrants = {
    "random": partial(RandomProjection, 1),
    **{name: partial(make_eraser, name) for name in _LIBRARY},
    "LEACE, shrunk": lambda _: Leace(shrinkage="auto"),
    "LEACE, within, shrunk": lambda _: Leace("within", shrinkage="auto"),
    "LEACE, tuned": lambda _: TunedLeace(),
    "LEACE, within, tuned": lambda _: TunedLeace("within"),
}


@dataclass(frozen=True, kw_only=True)
class Config:
    task: str = "synthetic"
    model: str = field(default="", metadata={"names": [""]})  # by default, the task's own
    kappas: tuple[float, ...] = (0.5, 0.7, 0.9)
    rows: tuple[int, ...] = (900,)  # that an eraser is fitted on
    seeds: int = 5  # each draws the held-out groups, and the rows to fit on

    def __post_init__(self) -> None:
        require_choice(self.task, "task", TASKS)


def score(task: Task, entrants: Entrants, config: Config, *, ours: bool = False) -> pd.DataFrame:
    """A row for each entrant, κ, number of rows and seed.

    `ours` adds those that need more than labels: the references, and the eraser fitted on pairs.
    """
    table = []
    for seed in range(config.seeds):
        trial = _Trial(task, seed, config.task)
        known = dict(trial.references()) if ours else {}
        for kappa, size in product(config.kappas, config.rows):
            fitted = sample_at_kappa(trial.training, size, kappa, seed)
            measure = trial.measurer(fitted, kappa)
            run = {"kappa": kappa, "rows": size, "seed": seed}
            for name in [*known, *entrants]:
                erased = known[name] if name in known else trial.erase(name, entrants[name], fitted)
                table.append({"task": config.task, "eraser": name} | run | measure(erased))
        if ours and not seed:
            table[0]["example"] = "\n".join(task.rows["text"][trial.example])
    return pd.DataFrame(table)


class _Trial:
    """One split of a task's groups, with its head and its true effects."""

    def __init__(self, task: Task, seed: int, name: str) -> None:
        self.task, self.seed, self.name, rows = task, seed, name, task.rows
        held_out = task.split(_HELD_OUT, seed)
        self.training, self.test = rows[~held_out], rows[held_out]
        self.head = task.head_for(self.training)
        self.before = self.scores(task.vectors)
        self.pairs = [pairs(self.test, label) for label in ("concept", "task")]
        self.example = pairs(self.test[self.test["task"] == 1], "concept")[0]
        for label, both in zip(("concept", "task"), self.pairs, strict=True):
            moves = np.diff(self.before[both])[:, 0]
            if not abs(moves.mean()) > max(half_width(pd.Series(moves)), 1e-4 * self.before.std()):
                raise InputError(f"In {name}, editing the {label} has no clear effect on the head.")

    def scores(self, vectors: Array) -> Array:
        return np.asarray(vectors @ self.head[:-1] + self.head[-1])

    def references(self) -> Iterator[tuple[str, Array]]:
        vectors, known = self.task.vectors, pairs(self.training, "concept")
        few = np.random.default_rng(self.seed).permutation(known)[:_FEW_PAIRS]
        yield UNTOUCHED, vectors
        yield IDEAL, self.task.ideal()
        with warnings_as_notes([]):  # it has few rows
            eraser = fitted_on_pairs(vectors[few])
        yield PAIRS, eraser.transform(vectors)

    def erase(self, name: str, make: Callable[[int], Any], fitted: pd.DataFrame) -> Array:
        """Every vector, after a new eraser. It is given copies, so it can spoil nothing."""
        vectors, (y, concept) = self.task.vectors, fitted[["task", "concept"]].to_numpy(copy=True).T
        try:
            with warnings_as_notes([]):
                eraser = make(self.seed)
                eraser.fit(vectors[fitted.index], y, concept=concept)
                erased = np.asarray(eraser.transform(vectors.copy()), float)
        except (Exception, SystemExit) as error:  # a user's code may raise anything
            raise InputError(f"{name} failed on {self.name}: {error!r}") from error
        if erased.shape != vectors.shape:
            raise InputError(
                f"{name} was given the shape {vectors.shape}, and gave {erased.shape}."
            )
        if not np.isfinite(erased).all():
            raise InputError(f"{name} gave NaN or infinite values on {self.name}.")
        return erased

    def measurer(self, fitted: pd.DataFrame, kappa: float) -> Callable[[Array], dict[str, float]]:
        """Every measure, of vectors from an eraser that was fitted on these rows."""
        seen = [pairs(self.training, label) for label in ("concept", "task")]
        seen = [both[np.isin(both, fitted.index).any(1)] for both in seen]
        rarest = self.test.groupby(["task", "concept"]).size().min()
        probed = sample_at_kappa(self.test, int(2 * rarest / max(kappa, 1 - kappa)) - 1, kappa)
        before = self.before[self.pairs[0]]
        truth = before.mean(1, keepdims=True)

        def measure(erased: Array) -> dict[str, float]:
            scores = self.scores(erased)
            after = scores[self.pairs[0]]
            (d0, s0), (d, s) = (_effects(x, self.pairs) for x in (self.before, scores))
            (seen_d0, _), (seen_d, seen_s) = (_effects(x, seen) for x in (self.before, scores))
            return {
                "left": d / d0,
                "pairwise": abs(np.diff(after)).mean() / abs(np.diff(before)).mean(),
                "kept": s / s0,
                "distance": abs(after - truth).mean() / abs(before - truth).mean(),
                "probe": _probe(erased[probed.index], probed),
                "law": (1 - 2 * kappa) * s / d0,  # what `left` is if the class means are equal
                "fitted_left": seen_d / seen_d0,
                "fitted_law": (1 - 2 * kappa) * seen_s / seen_d0,
                "effect": d,
                "task_effect": s,
                **dict(zip(("score_0", "score_1"), scores[self.example], strict=True)),
            }

        return measure


def _effects(scores: Array, kinds: Sequence[Array]) -> list[float]:
    return [np.diff(scores[both]).mean() for both in kinds]


def _probe(vectors: Array, rows: pd.DataFrame) -> float:
    """A new linear probe's accuracy, cross-validated in three folds of groups."""
    probe, folds = RidgeClassifierCV(np.logspace(-2, 6, 9)), GroupKFold(3)
    X = vectors.astype(float)
    return float(cross_val_score(probe, X, rows["concept"], groups=rows["group"], cv=folds).mean())


def wins(table: pd.DataFrame) -> pd.DataFrame:
    """The tasks and κ at which each of `CHALLENGERS` wins. This rule was fixed before the runs.

    To win, its `distance` must be lower than that of the untouched model, of the random control and
    of every eraser of the library, each by a 95% interval over the seeds that excludes zero.
    """
    found = []
    for (task, kappa), rows in table.groupby(["task", "kappa"], sort=False):
        runs = dict(list(rows.groupby("eraser")))
        rivals = [runs[name] for name in runs.keys() - {IDEAL, *CHALLENGERS}]
        for name in CHALLENGERS:
            if all(difference(rival, runs[name], "distance").above() for rival in rivals):
                found.append((name, task, kappa))
    return pd.DataFrame(found, columns=["eraser", "task", "kappa"])


def _compare(config: Config, device: Any) -> pd.DataFrame:
    return score(load_task(config.task, config.model, device), _OURS, config, ours=True)


def _by_rows(config: Config, device: Any) -> pd.DataFrame:
    task, entrants = load_task(config.task, config.model, device), {n: _OURS[n] for n in _BY_ROWS}
    columns = ["eraser", "kappa", "rows", "seed", "left", "kept", "fitted_left"]
    return score(task, entrants, config)[columns]


_presets = by_profile(
    smoke={"model": SMALLEST_MODEL, "kappas": (0.5, 0.9), "rows": (200,), "seeds": 2},
    paper={"kappas": (0.5, 0.6, 0.7, 0.8, 0.9), "seeds": 20},
)
COMPARE = Experiment(
    name="compare",
    summary="every eraser against the true effect of an edit",
    version=1,
    config=Config,
    compute=_compare,
    grids={"smoke": [{"task": "synthetic"}], "laptop": [{"task": list(TASKS)}]},
    presets=_presets,
)
BY_ROWS = replace(
    COMPARE,
    name="compare-rows",
    summary="what an eraser leaves, by the number of rows that it is fitted on",
    compute=_by_rows,
    presets=lambda *given: {"rows": (50, 150, 500, 1600), **_presets(*given), "kappas": (0.5,)},
)
