"""`leakage`: can a new probe, linear or not, still read a concept from these vectors?"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from repro.errors import InputError
from repro.intervals import rate_interval
from repro.tensors import as_vectors
from repro.validation import encode_labels, has_fractions, one_a_row, require_same_order, warn

_FOLDS = 5
_BANDS = 4  # of a continuous concept
_MAX_ROWS = 20_000  # more would only cost time
_MAX_CLASSES = 256
_HIDDEN, _EPOCHS, _MAX_DRAWN = 64, 40, 50_000

Array = np.ndarray


@dataclass(frozen=True)
class Leakage:
    """The balanced accuracy of a linear and of a non-linear probe, with 95% intervals.

    A probe that knows nothing scores `chance`. `rows` is how many were judged. `within` holds the
    same for probes that are trained and judged inside each task class, averaged over those classes.
    """

    linear: float
    linear_interval: tuple[float, float]
    nonlinear: float
    nonlinear_interval: tuple[float, float]
    chance: float
    rows: int
    within: "Leakage | None" = None

    def __str__(self) -> str:
        text = "linear {:.3f} ({:.3f} to {:.3f}), non-linear {:.3f} ({:.3f} to {:.3f})".format(
            self.linear, *self.linear_interval, self.nonlinear, *self.nonlinear_interval
        )
        inside = f"\nwithin task classes: {self.within}" if self.within else ""
        return f"{text}, chance {self.chance:.3f}{inside}"


def leakage(
    X: Any, z: Any, task: Any = None, groups: Any = None, random_state: int | None = 0
) -> Leakage:
    """How well the concept `z` can be read from `X`. Give it rows that the eraser never saw.

    Both probes are cross-fitted in five folds: a ridge discriminant, and a network with one hidden
    layer. Rows that share a value of `groups`, or else that are copies, stay in one fold. Far
    outliers are drawn in, and a continuous concept is cut at its quartiles. Past 20,000 rows, the
    commonest classes are sampled.
    """
    require_same_order(X=X, z=z, task=task, groups=groups)
    vectors, rng = as_vectors(X), np.random.default_rng(random_state)
    labels = one_a_row(z, "z", n := len(vectors))
    if has_fractions(labels.dropna()):
        labels = np.ceil(labels.rank(pct=True) * _BANDS)
    given = {"z": np.asarray(labels), "task": task, "groups": groups}
    codes = {k: encode_labels(v, k, n)[0] for k, v in given.items() if v is not None}
    rows = pd.DataFrame({"task": 0} | codes)
    if (classes := rows["z"].nunique()) > _MAX_CLASSES:
        raise InputError(f"z has {classes:,} classes, and the limit is {_MAX_CLASSES}.")
    rows = rows.iloc[rng.permutation(n)]
    if n > _MAX_ROWS:
        rows = rows.iloc[np.argsort(rows.groupby("z").cumcount(), kind="stable")[:_MAX_ROWS]]
    X = vectors[rows.index.to_numpy(copy=True)].double().cpu().numpy()
    rows = rows.reset_index(drop=True)
    if groups is None:
        rows["groups"] = _copies(X)

    whole = _judgeable(rows)
    if whole.empty:
        raise InputError(f"z needs two classes with {_FOLDS} rows, or groups, each.")
    if lost := classes - whole["z"].nunique():
        warn(f"{lost} classes of z have fewer than {_FOLDS} rows or groups, and are not judged.")
    found = _score(X, [whole], rng)
    if task is None:
        return found
    parts = [kept for _, part in rows.groupby("task") if len(kept := _judgeable(part))]
    if not parts:
        warn(f"No task class has two classes of z with {_FOLDS} rows each, so `within` is None.")
    return replace(found, within=_score(X, parts, rng) if parts else None)


def _copies(X: Array) -> Array:
    """A code shared by rows that are equal but for rounding. A few distinct rows are no copies."""
    line = _standardised(_drawn_in(X) @ np.random.default_rng(0).normal(size=(X.shape[1], 1)))[:, 0]
    codes = np.cumsum(np.diff(np.sort(line), prepend=0) > 1e-5)[line.argsort().argsort()]
    return np.asarray(codes) if codes.max() >= 4 * _FOLDS else np.arange(len(X))


def _drawn_in(X: Array) -> Array:
    """With far outliers put at the edge of the other values, since they would swamp a probe."""
    low, middle, high = np.quantile(X, [0.25, 0.5, 0.75], axis=0)
    far = (abs(X - middle) > 10 * (high - low)) & (high > low)
    return np.where(far, middle + 4 * (high - low) * np.sign(X - middle), X)


def _standardised(X: Array) -> Array:
    return np.asarray(StandardScaler().fit_transform(X - X[0]))  # a constant column is exactly 0


def _have_equal_means(X: Array, z: Array) -> bool:
    """By chance, the squared gaps between class means would be about 1 / rows."""
    gaps = pd.DataFrame(_standardised(X)).groupby(z).mean().to_numpy()
    return bool(len(X) * np.square(gaps).mean() < (1e-4 if X.shape[1] > 4 else 1e-10))


def _judgeable(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of classes that can fill every fold, if there are two such classes."""
    rows = rows[rows.groupby("z")["groups"].transform("nunique") >= _FOLDS]
    return rows if rows["z"].nunique() > 1 else rows[:0]


def _score(vectors: Array, parts: list[pd.DataFrame], rng: np.random.Generator) -> Leakage:
    """Each part has its own probes. The parts count alike, and so do the classes of a part."""
    tables = []
    for part in parts:
        X, z = vectors[part.index], pd.factorize(part["z"], sort=True)[0]
        # Dealing the units out class by class gives every fold its share of each.
        units = part.drop_duplicates("groups").sort_values("z", kind="stable")["groups"]
        fold = pd.Index(units).get_indexer(part["groups"]) % _FOLDS
        # Perfect pairs have equal means in every fold, and an eraser's own rows only in all.
        if _have_equal_means(X, z) and not _have_equal_means(X[fold > 0], z[fold > 0]):
            raise InputError(
                "The classes have equal means, as on the rows that an eraser was fitted on. Those "
                "say nothing about new rows: judge rows that the eraser never saw."
            )
        X = _standardised(_drawn_in(X))
        linear, nonlinear, white = z.copy(), z.copy(), _whitened(X)
        for new in np.unique(fold)[:, None] == fold:
            linear[new] = _linear(X[~new], z[~new], X[new])
            nonlinear[new] = _network(white[~new], z[~new], white[new], rng)
        right = {"linear": linear == z, "nonlinear": nonlinear == z}
        table = part.assign(**right).groupby("z")
        recalls = table[list(right)].mean().assign(units=table["groups"].nunique())
        tables.append(recalls.assign(share=1 / len(recalls) / len(parts), chance=1 / len(recalls)))
    classes = pd.concat(tables)
    # Each fold's probe was trained on the other folds, which can double the variance.
    trials = 1 / (classes["share"] ** 2 / classes["units"]).sum() / 2
    scores: list[Any] = []
    for probe in right:
        mean = min(1.0, float(classes[probe] @ classes["share"]))
        scores += mean, tuple(map(float, rate_interval(mean * trials, trials)))
    scores += float(classes["chance"] @ classes["share"]), sum(map(len, parts))
    return Leakage(*scores)


def _linear(X: Array, z: Array, new: Array) -> Any:
    """Ridge regression on the class indicators, and then the nearest class mean in its scores."""
    seen, own = np.unique(z, return_inverse=True)
    # The indicators have a spare column, so that there are always two.
    ridge = RidgeCV(np.logspace(-5, 5, 11)).fit(X, np.eye(len(seen) + 1)[own])
    means = pd.DataFrame(scores := ridge.predict(X)).groupby(z).mean().to_numpy()
    errors = scores - 0.99 * means[own]  # not 1, as wide data can be fitted exactly
    metric = np.linalg.pinv(np.cov(errors.T), 1e-10, hermitian=True)
    return seen[cdist(ridge.predict(new), means, "mahalanobis", VI=metric).argmin(1)]


def _network(X: Array, z: Array, new: Array, rng: np.random.Generator) -> Any:
    """One hidden layer, trained on batches in which the classes are balanced."""
    rate, odds = 0.1 / max(len(X.T), 16) ** 0.5, 1 / np.bincount(z)[z]
    network = MLPClassifier(_HIDDEN, alpha=1, learning_rate_init=rate, random_state=0)
    drawn = rng.choice(len(X), min(_EPOCHS * len(X), _MAX_DRAWN), p=odds / odds.sum())
    return network.partial_fit(X[drawn], z[drawn], classes=np.unique(z)).predict(new)


def _whitened(X: Array) -> Array:
    """So that a network finds faint directions too. With few rows it changes X little."""
    U, sizes, Vt = np.linalg.svd(X, full_matrices=False)
    variances = sizes**2 / len(X)
    kept = variances / (variances + (X.shape[1] / len(X)) ** 2)
    return np.asarray(U * np.sqrt(len(X) * kept) @ Vt, np.float32)
