"""The running sums from which Σxx and Σxz follow, in float64, and the erasers that need no more.

A concept is a vector z with one entry for each quantity, and an indicator for each class. The sums
are kept apart for each group of rows, which is what conditioning on the task needs.
"""

from ast import literal_eval
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress, product
from typing import Any, ClassVar, NamedTuple, Self

import pandas as pd
import psutil
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from repro.erasure._base import Eraser, LowRankMap
from repro.erasure._concept import ONLY, ConceptType, Labels, check_classes, check_size, describe
from repro.errors import InputError
from repro.tensor_file import Tensors
from repro.tensors import as_matrix, chunk_rows, require_finite, require_width
from repro.validation import require_choice

SINGLE = torch.finfo(torch.float32).eps
_SUMS = ("weights", "x", "xx", "z", "zz", "zx")
_CONDITIONINGS = ("within", "each", "balanced")
_GRAM_ROWS = 6144  # each product also costs a pass over the d × d result
_BAND = 192  # columns
_FEWEST_ROWS = 20_000  # below this, single precision saves less than its check costs
_FAINT = 1e-3  # a variance, in units of the columns' own, that float32 products measure badly


class Term(NamedTuple):
    """An entry of z, within one group of rows."""

    group: Any
    column: str
    label: Any  # the class, or `None` for a quantity


class Covariances(NamedTuple):
    """All that a closed-form eraser needs."""

    mean: Tensor
    xx: Tensor  # Σxx, or only its diagonal
    xz: Tensor  # (d, rank): a basis for the columns of Σxz
    deviation: Tensor  # of each column, with 1 for a constant one
    rows: int
    precision: float

    def basis(self, gaps: Tensor) -> Tensor:
        """A basis for the columns of `gaps`, less any direction that rounding could explain."""
        precision = min(self.precision, SINGLE)  # half-precision vectors are erased in float32
        rounding = precision * self.deviation + torch.finfo(gaps.dtype).eps * self.mean.abs()
        _, sizes, mixtures = torch.linalg.svd(gaps / rounding[:, None], full_matrices=False)
        noise = sum(side**0.5 for side in gaps.shape) + 1e-12 * sizes[:1]
        basis: Tensor = gaps @ mixtures[sizes > noise].T
        return basis


@dataclass(frozen=True)
class Moments:
    """x and each quantity are measured from a point near the data, so no offset cancels digits."""

    origin: Tensor  # (d,)
    zeros: dict[str, float | None]  # each column's origin, or `None` for classes
    groups: tuple[Any, ...]
    weights: Tensor  # (groups,)
    x: Tensor  # (groups, d)
    xx: Tensor  # (1, d, d), or (1, d) for the variances alone; one for each group if `apart`
    terms: tuple[Term, ...]
    z: Tensor  # (terms,)
    zz: Tensor  # (terms,)
    zx: Tensor  # (terms, d)
    rows: int
    precision: float  # the relative rounding error of the input
    apart: bool

    @classmethod
    def of(cls, X: Tensor, labels: Labels, conditioning: str | None, *, full: bool) -> Self:
        """The sums of one batch. Unless `full`, only the diagonal of Σ x xᵀ is kept."""
        X, concept = X if labels.kept.all() else X[labels.kept], labels.columns
        origin = X[0].to(torch.float64, copy=True)
        codes, groups = labels.groups(conditioning)
        group, w = torch.as_tensor(codes, device=X.device), origin.new_tensor(labels.weights)
        # A stream's group sizes are known only at its end, so balancing keeps groups apart.
        apart = conditioning == "balanced"
        zeros: dict[str, float | None] = {}
        terms, z, zz, entries = [], [], [], [(group, w)]
        for name, (values, classes) in concept.items():
            if classes is None:
                zeros[name] = zero = float(values.double().mean())
                codes, value = group, values.to(w) - zero
                terms += [Term(g, name, None) for g in groups]
            else:
                zeros[name], value, k = None, torch.ones_like(w), len(classes)
                pairs, codes = torch.unique(group * k + values.to(group), return_inverse=True)
                terms += [Term(groups[i // k], name, classes[i % k]) for i in pairs.tolist()]
            z.append(codes.bincount(w * value))
            zz.append(codes.bincount(w * value**2))
            entries.append((codes, w * value))

        if full:
            _require_room(len(groups) if apart else 1, origin)
        xx, x, *zx = (w.new_zeros(len(part), len(origin)) for part in (groups, groups, *z))
        for rows, shifted in _chunks(X, origin, 8 * chunk_rows(X)):
            for total, (codes, factor) in zip((x, *zx), entries, strict=True):
                _add(total, codes[rows], factor[rows], shifted)
            if not full:
                _add(xx, group[rows], w[rows], shifted.square_())
        if full and apart:
            xx = torch.stack([gram(X, origin, w * (group == g)) for g in range(len(groups))])
        elif full and not conditioning and (w == 1).all():
            # Nothing will be subtracted from this covariance, so float32 products will do.
            shift = x[0] / len(X)
            xx = (quick_gram(X, origin + shift) + len(X) * torch.outer(shift, shift))[None]
        elif full:
            xx = gram(X, origin, w)[None]
        inputs = [X, *(column.values for column in concept.values() if column.classes is None)]
        exact = all(v.dtype == torch.float64 for v in inputs)
        precision = 1e-13 if exact else max(SINGLE, torch.finfo(X.dtype).eps)
        by_group = tuple(groups), group.bincount(w), x, xx if apart else xx.sum(0, keepdim=True)
        by_term = tuple(terms), torch.cat(z), torch.cat(zz), torch.cat(zx)
        return cls(origin, zeros, *by_group, *by_term, len(X), precision, apart)

    def merge(self, other: Self) -> Self:
        """The sums over both sets of rows."""
        if self.zeros.keys() != other.zeros.keys():
            raise InputError(
                f"The concept's columns differ: {list(self.zeros)} and {list(other.zeros)}."
            )
        if mixed := self.quantities ^ other.quantities:
            raise InputError(
                f"{describe(min(mixed))} is classes in some batches and a quantity in others. "
                "Start again, and say which with concept_type."
            )
        if self.apart and self.xx.ndim == 3:
            _require_room(len({*self.groups, *other.groups}), self.origin)
        other = other.about(self.origin, self.zeros)
        both: dict[str, Any] = {n: torch.cat([getattr(self, n), getattr(other, n)]) for n in _SUMS}
        rows, precision = self.rows + other.rows, max(self.precision, other.precision)
        stacked = replace(self, rows=rows, precision=precision, **both)
        return stacked._regrouped(self.groups + other.groups, self.terms + other.terms)

    def pooled(self) -> Self:
        """The sums with all rows in one group."""
        terms = [term._replace(group=None) for term in self.terms]
        return replace(self, apart=False)._regrouped([None] * len(self.groups), terms)

    def balanced(self) -> Self:
        """The pooled sums, once every group has been given the same weight."""
        possible = product(*(dict.fromkeys(labels) for labels in zip(*self.groups, strict=True)))
        if absent := next((group for group in possible if group not in self.groups), None):
            raise InputError(
                f"No row has task {absent[0]!r} and concept {', '.join(map(repr, absent[1:]))}, so "
                "the groups cannot be balanced. conditioning='within' needs less."
            )
        of_group, of_term = 1 / self.weights, 1 / self.weights[self._group_of_term]
        return replace(
            self,
            weights=torch.ones_like(of_group),
            x=of_group[:, None] * self.x,
            xx=torch.tensordot(of_group, self.xx, dims=1)[None],
            z=of_term * self.z,
            zz=of_term * self.zz,
            zx=of_term[:, None] * self.zx,
        ).pooled()

    def covariances(self, *, pool: bool = True) -> Covariances:
        """Taken about each group's own mean. Unless they are pooled, each group has its own Σxz."""
        total, own = self.weights.sum(), self._group_of_term
        means = self.x / self.weights[:, None]
        between = self.x.T @ means if self.xx.ndim == 3 else (self.x * means).sum(0)
        xx = (self.xx.sum(0) - between) / total
        variance = xx.diagonal() if xx.ndim == 2 else xx
        deviation = torch.where(variance > 0, variance, 1).sqrt()

        keys = [term._replace(group=None) for term in self.terms] if pool else self.terms
        parts = (self.zx - self.z[:, None] * means[own], self.z, self._scatter, self.weights[own])
        terms, zx, z, scatter, weights = _summed(keys, *parts)
        # A class gives the gap from its mean to the whole's, and a quantity the change for one
        # standard deviation. So neither a rare class nor a small unit is taken for noise.
        is_class = torch.tensor([term.label is not None for term in terms], device=z.device)
        gaps = (zx / torch.where(is_class, z, (scatter * weights).sqrt())[:, None])[scatter > 0]
        found = Covariances(self.mean, xx, gaps.T, deviation, self.rows, self.precision)
        return found._replace(xz=found.basis(gaps.T))

    def about(self, origin: Tensor, zeros: dict[str, float | None]) -> Self:
        """The same sums about other origins, and on the device of `origin`."""
        weights, x, xx, z, zz, zx = (getattr(self, name).to(origin) for name in _SUMS)
        own, step = self._group_of_term, self.origin.to(origin) - origin
        rise = origin.new_tensor([(self.zeros[c] or 0) - (zeros[c] or 0) for _, c, _ in self.terms])
        # With x ↦ x + s, Σ x xᵀ gains h sᵀ + s hᵀ, where h = Σ (x + s / 2).
        halfway = x + weights[:, None] * step / 2
        halfway = halfway if self.apart else halfway.sum(0, keepdim=True)
        if xx.ndim == 3:
            xx = xx + halfway[:, :, None] * step + step[:, None] * halfway[:, None]
        else:
            xx = xx + 2 * halfway * step
        x = x + weights[:, None] * step
        zx = zx + z[:, None] * step + rise[:, None] * x[own]
        z, zz = z + rise * weights[own], zz + rise * (2 * z + rise * weights[own])
        return replace(
            self, origin=origin, zeros=zeros, weights=weights, x=x, xx=xx, z=z, zz=zz, zx=zx
        )

    def varying(self) -> set[str]:
        """The concept's columns that vary within some group."""
        spreads = zip(self.terms, self._scatter.tolist(), strict=True)
        return {term.column for term, scatter in spreads if scatter > 0}

    def classes(self, column: str) -> list[Any]:
        return list(dict.fromkeys(term.label for term in self.terms if term.column == column))

    @property
    def mean(self) -> Tensor:
        return self.origin + self.x.sum(0) / self.weights.sum()

    @property
    def quantities(self) -> set[str]:
        return {term.column for term in self.terms if term.label is None}

    @property
    def _scatter(self) -> Tensor:
        """Σ (z - z̄)² for each term, with 0 for what is only rounding error."""
        scatter = self.zz - self.z**2 / self.weights[self._group_of_term]
        return torch.where(scatter > 1e-11 * self.zz, scatter, 0)

    @property
    def _group_of_term(self) -> list[int]:
        position = {group: i for i, group in enumerate(self.groups)}
        return [position[term.group] for term in self.terms]

    def _regrouped(self, groups: Iterable[Any], terms: Iterable[Term]) -> Self:
        """These sums under new names. Those that share a name are added."""
        xx = _summed(groups, self.xx)[1] if self.apart else self.xx.sum(0, keepdim=True)
        groups, weights, x = _summed(groups, self.weights, self.x)
        terms, z, zz, zx = _summed(terms, self.z, self.zz, self.zx)
        return replace(
            self, groups=groups, weights=weights, x=x, xx=xx, terms=terms, z=z, zz=zz, zx=zx
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The earliest pickles hold a sum for each class, or for each (task, class) pair."""
        if "sums" in state:
            origin, labels, w, x, xx, precision, apart = state.values()
            kept = w > 0
            pairs = [p if isinstance(p, tuple) else (None, p) for p in compress(labels, kept)]
            terms = tuple(Term(pair if apart else pair[0], ONLY, pair[1]) for pair in pairs)
            groups, w, x = tuple(term.group for term in terms), w[kept], x[kept]
            sums = groups, w, x, xx[kept] if apart else xx, terms, w, w, x
            found = Moments(origin, {ONLY: None}, *sums, int(w.sum()), precision, apart)
            state = vars(found._regrouped(groups, terms))
        vars(self).update(state)


def gram(X: Tensor, centre: Tensor, weight: Tensor | None = None) -> Tensor:
    """Σ w (x - centre)(x - centre)ᵀ, with products in the dtype of `centre` and a float64 total."""
    total = centre.new_zeros(len(centre), len(centre), dtype=torch.float64)
    for rows, x in _chunks(X, centre, _GRAM_ROWS):
        if weight is not None:
            counted = weight[rows] > 0
            x = x[counted] * weight[rows][counted, None].sqrt()
        for i in range(0, len(centre), _BAND):  # it is symmetric, so the lower half is enough
            total[i:, i : i + _BAND] += x[:, i:].T @ x[:, i : i + _BAND]
    return total.tril() + total.tril(-1).T


def quick_gram(X: Tensor, mean: Tensor) -> Tensor:
    """`gram` about the mean, with float32 products for many float32 rows on a CPU.

    Those blur directions of very little variance, such as the one that LayerNorm flattens, so
    these are measured again in float64.
    """
    if X.dtype != torch.float32 or not X.is_cpu or len(X) < _FEWEST_ROWS:
        return gram(X, mean)
    total = gram(X, centre := mean.float())
    size = total.diagonal().sqrt()[:, None]
    if not (total.isfinite().all() and size.min() > 1e-9):  # past float32's range, or constant
        return gram(X, mean)
    correlation = total / size / size.T
    if torch.linalg.cholesky_ex(correlation - _FAINT * torch.eye(len(mean))).info:
        variances, axes = torch.linalg.eigh(correlation)
        faint = axes[:, variances < _FAINT]
        reader, axes = faint / size, faint * size
        centred = (chunk - centre.double() for chunk in X.split(chunk_rows(X)))
        error = sum(x.T @ (x @ reader) for x in centred) - total @ reader
        total += error @ axes.T + axes @ error.T - axes @ (reader.T @ error) @ axes.T
    return total - len(X) * torch.outer(mean - centre, mean - centre)


def _chunks(X: Tensor, centre: Tensor, size: int) -> Iterator[tuple[slice, Tensor]]:
    """Some rows at a time, less the centre. They share one buffer, since fresh memory is slow."""
    buffer = centre.new_empty(X[:size].shape)
    for i, part in enumerate(X.split(size)):
        yield slice(i * size, (i + 1) * size), buffer[: len(part)].copy_(part).sub_(centre)


def _add(total: Tensor, codes: Tensor, factor: Tensor, x: Tensor) -> None:
    """Add each row of x, times its factor, to the row of `total` that its code names."""
    if len(total) == 1:
        total += factor @ x
    else:
        total.index_add_(0, codes, x if (factor == 1).all() else factor[:, None] * x)


def _summed(keys: Iterable[Any], *tensors: Tensor) -> tuple[Any, ...]:
    """The distinct keys, and each tensor with the rows of one key added up."""
    position: dict[Any, int] = {}
    codes = [position.setdefault(key, len(position)) for key in keys]
    places = torch.tensor(codes, device=tensors[0].device)
    totals = (t.new_zeros(len(position), *t.shape[1:]).index_add_(0, places, t) for t in tensors)
    return tuple(position), *totals


def _require_room(groups: int, origin: Tensor) -> None:
    """A covariance has up to four copies while it is gathered, and two more to be whitened."""
    size = 8 * len(origin) ** 2 * (4 * groups + 2)
    on_gpu = origin.is_cuda
    room = torch.cuda.mem_get_info(origin.device)[1] if on_gpu else psutil.virtual_memory().total
    if size > room:
        raise InputError(
            f"Whitening {len(origin):,} columns needs about {size / 1e9:.0f} GB of "
            f"memory, and there are {room / 1e9:.0f}. Use MeanProjection, or fewer columns or "
            "groups."
        )


def conditioned_names(name: str) -> dict[str, dict[str, Any]]:
    return {name: {}} | {f"{name}, {kind}": {"conditioning": kind} for kind in _CONDITIONINGS}


@dataclass(eq=False, repr=False)
class MomentEraser(Eraser):
    """An eraser whose `_erase` needs only the covariances of the vectors and the concept."""

    __metadata_request__partial_fit: ClassVar = {"concept": True}
    _needs_covariance: ClassVar[bool]
    _guessed = frozenset[str]()  # the columns whose type the user did not give

    conditioning: str | None = None
    _: KW_ONLY
    concept_type: ConceptType = "auto"
    missing: str = "error"

    @property
    def needs_task(self) -> bool:
        return self.conditioning is not None

    @property
    def map_(self) -> LowRankMap:
        """The fitted map, in float64. After `partial_fit` it is found when first asked for."""
        if super().map_ is None:
            self._map = self._solve(self._running_sums())
        return super().map_

    def fit(self, X: Any, y: Any = None, *, concept: Any = None, sample_weight: Any = None) -> Self:
        """Find the map from these rows alone. `concept` may have several columns."""
        moments = self._gather(None, X, y, concept, sample_weight)
        if moments is None:
            raise InputError("No row has both a label and a weight, so there is not one class.")
        self._keep(moments, self._solve(moments))._note_columns(X, len(moments.origin))
        return self

    def partial_fit(
        self, X: Any, y: Any = None, *, concept: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch, which may hold any of the classes. A refused batch changes nothing."""
        earlier = self._running_sums() if hasattr(self, "_map") else None
        self._check_columns(X)
        batch = self._gather(earlier, X, y, concept, sample_weight)
        if batch is None:
            return self
        if earlier is None:
            self._note_columns(X, len(batch.origin))
        return self._keep(earlier.merge(batch) if earlier else batch)

    def merge(self, *others: Self) -> Self:
        """A new eraser, as if fitted on the rows of this one and of `others` together.

        Fit each shard with `partial_fit`, which accepts one that holds a single class.
        """
        moments = self._running_sums()
        for other in others:
            if type(other) is not type(self) or other.conditioning != self.conditioning:
                raise InputError(f"{other!r} cannot be merged: its kind or conditioning differs.")
            sums, names = other._running_sums(), {self._columns, other._columns} - {()}
            if len(sums.origin) != len(moments.origin) or len(names) > 1:
                raise InputError("Erasers can be merged only if their columns are the same.")
            moments = moments.merge(sums)
        return copy(self)._keep(moments)

    def _erase(self, found: Covariances) -> LowRankMap:
        raise NotImplementedError

    def _map_from(self, moments: Moments) -> LowRankMap:
        if self.conditioning == "balanced":
            return self._erase(moments.balanced().covariances())
        if fixed := moments.pooled().varying() - moments.varying():
            raise InputError(
                f"{describe(min(fixed))} never varies within a task class, so nothing tells them "
                "apart."
            )
        return self._erase(moments.covariances(pool=self.conditioning != "each"))

    def _solve(self, moments: Moments) -> LowRankMap:
        if not moments.pooled().varying():
            raise InputError("concept has only one class or value; it needs at least two.")
        erase = self._map_from(moments)
        for name in self._guessed - moments.quantities:
            check_classes(name, moments.classes(name))
        check_size(moments.rows, len(moments.origin), erase.rank)
        return erase

    def _keep(self, moments: Moments, erase: LowRankMap | None = None) -> Self:
        self._moments, self._map, self._gathered_for = moments, erase, self.conditioning
        self.__dict__.pop("classes_", None)
        if moments.zeros == {ONLY: None}:
            self.classes_ = pd.factorize(pd.Series(moments.classes(ONLY)).to_numpy(), sort=True)[1]
        return self

    def _running_sums(self) -> Moments:
        check_is_fitted(self)
        if not hasattr(self, "_moments"):
            raise InputError("This eraser's file held no running sums, so it cannot go on fitting.")
        if self._gathered_for != self.conditioning:
            raise InputError("conditioning cannot change between batches: start again with fit.")
        return self._moments

    def _gather(
        self, earlier: Moments | None, X: Any, y: Any, concept: Any, sample_weight: Any
    ) -> Moments | None:
        """The sums of one batch, or `None` if none of its rows counts."""
        require_choice(self.conditioning, "conditioning", (None, *_CONDITIONINGS))
        vectors = as_matrix(X)
        if earlier:
            require_width(vectors, len(earlier.origin))
        # A quantity stays one, even where a batch's values happen to be whole.
        settings = self.concept_type, self.missing, earlier.quantities if earlier else ()
        labels = Labels(X, y, concept, sample_weight, *settings)
        if not labels.kept.any():
            return None
        self._guessed = frozenset(labels.guessed)
        moments = Moments.of(vectors, labels, self.conditioning, full=self._needs_covariance)
        if not (moments.xx.isfinite().all() and moments.zz.isfinite().all()):
            require_finite(vectors)
            raise InputError("There are values too large to square in float64: rescale them.")
        return moments

    def _state(self) -> tuple[Tensors, Any]:
        """The sums too, about their mean so that no row is in the file."""
        with suppress(AttributeError, ValueError):  # there are none, or a label is such as a date
            moments = self._moments.about(self._moments.mean, self._moments.zeros)
            tensors = {name: getattr(moments, name) for name in ("origin", *_SUMS)}
            rest = {name: value for name, value in vars(moments).items() if name not in tensors}
            literal_eval(history := repr(rest | {"terms": tuple(map(tuple, moments.terms))}))
            with suppress(InputError):  # a shard of one class has no map
                tensors |= self.map_.state_dict()
            return tensors, history
        return super()._state()

    def _restore(self, tensors: Tensors, history: Any) -> None:
        if history:
            fields = literal_eval(history) | {name: tensors[name] for name in ("origin", *_SUMS)}
            fields["terms"] = tuple(map(Term._make, fields["terms"]))
            self._keep(Moments(**fields)).n_features_in_ = len(fields["origin"])
        if "centre" in tensors:
            super()._restore(tensors, history)
