"""Fitting an eraser from running sums, in one call, batch by batch or shard by shard."""

from copy import copy
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from repro.erasure import _concept
from repro.erasure._base import Eraser
from repro.erasure._concept import ONLY, Column, ConceptType, describe
from repro.erasure._map import LowRankMap
from repro.erasure._moments import Covariances, Moments
from repro.errors import InputError
from repro.tensors import as_floats, as_matrix, require_finite, require_width
from repro.validation import as_array, encode_classes

_CONDITIONINGS = ("within", "each", "balanced")


def conditioned_names(name: str) -> dict[str, dict[str, Any]]:
    return {name: {}} | {f"{name}, {kind}": {"conditioning": kind} for kind in _CONDITIONINGS}


class MomentEraser(Eraser):
    """An eraser whose `_erase` needs only the covariances of the vectors and the concept."""

    __metadata_request__fit: ClassVar = {"concept": True}
    __metadata_request__partial_fit: ClassVar = {"concept": True}
    _needs_covariance: ClassVar[bool]
    _moments: Moments
    _gathered_for: str | None
    _declared: tuple[str, ...] = ()  # the columns whose type the user gave
    conditioning: str | None
    concept_type: ConceptType = "auto"
    missing = "error"
    shrinkage: float | str = 0.0

    @property
    def needs_task(self) -> bool:
        return self.conditioning is not None

    def fit(self, X: Any, y: Any = None, *, concept: Any = None, sample_weight: Any = None) -> Self:
        """Find the map from these rows alone. `concept` may have several columns."""
        moments = self._gather(None, X, y, concept, sample_weight)
        if moments is None:
            raise InputError("No row has both a label and a weight, so there is not one class.")
        erase = self._checked_map(moments)
        self._note_columns(X, len(moments.origin))
        return self._keep(moments, erase)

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
            if type(other) is not type(self):
                raise InputError(f"{other!r} cannot be merged with {self!r}.")
            sums = other._running_sums()
            if other._gathered_for != self._gathered_for:
                raise InputError("Erasers can be merged only if their conditioning is the same.")
            names = [list(getattr(e, "feature_names_in_", ())) for e in (self, other)]
            if len(sums.origin) != len(moments.origin) or (all(names) and names[0] != names[1]):
                raise InputError("Erasers can be merged only if their columns are the same.")
            moments = moments.merge(sums)
        return copy(self)._keep(moments)

    def _erase(self, found: Covariances) -> LowRankMap:
        raise NotImplementedError

    def _map_from(self, moments: Moments) -> LowRankMap:
        if self.conditioning == "balanced":
            _require_every_group(moments.groups)
            return self._erase(moments.balanced().covariances())
        if fixed := moments.pooled().varying() - moments.varying():
            raise InputError(
                f"{describe(min(fixed))} never varies within a task class, so nothing tells them "
                "apart."
            )
        return self._erase(moments.covariances(pool=self.conditioning != "each"))

    def _solve(self) -> LowRankMap:
        return self._checked_map(self._running_sums())

    def _checked_map(self, moments: Moments) -> LowRankMap:
        if not moments.pooled().varying():
            raise InputError("concept has only one class or value; it needs at least two.")
        erase, width = self._map_from(moments), len(moments.origin)
        for name in (name for name, zero in moments.zeros.items() if zero is None):
            guessed = name not in self._declared
            _concept.doubt_classes(name, moments.classes(name), guessed=guessed)
        _concept.doubt_rank(erase.rank, width)
        if not self.shrinkage:
            _concept.doubt_rows(moments.rows, width)
        return erase

    def _keep(self, moments: Moments, erase: LowRankMap | None = None) -> Self:
        self._moments, self._map, self._gathered_for = moments, erase, self.conditioning
        self.__dict__.pop("classes_", None)
        if moments.zeros == {ONLY: None}:
            labels = pd.Series(moments.classes(ONLY), dtype=object).infer_objects()
            self.classes_ = pd.factorize(labels.to_numpy(), sort=True)[1]
        return self

    def _running_sums(self) -> Moments:
        check_is_fitted(self)
        if not hasattr(self, "_moments"):
            raise InputError("A saved eraser holds no running sums: pickle one to go on fitting.")
        if self._gathered_for != self.conditioning:
            raise InputError("conditioning cannot change between batches: start again with fit.")
        return self._moments

    def _check_parameters(self) -> None:
        if self.conditioning not in (None, *_CONDITIONINGS):
            raise InputError(
                "conditioning must be None, 'within', 'each' or 'balanced', not "
                f"{self.conditioning!r}."
            )
        if self.missing not in ("error", "skip"):
            raise InputError(f"missing must be 'error' or 'skip', not {self.missing!r}.")

    def _gather(
        self, earlier: Moments | None, X: Any, y: Any, concept: Any, sample_weight: Any
    ) -> Moments | None:
        """The sums of one batch, or `None` if none of its rows counts."""
        self._check_parameters()
        vectors = as_matrix(X)
        if earlier:
            require_width(vectors, len(earlier.origin))
        table = _concept.concept_table(concept, y, len(vectors))
        types = _concept.concept_types(table, self.concept_type)
        if len(types) == 1:
            table, types = table.set_axis([ONLY], axis=1), {ONLY: types.popitem()[1]}
        self._declared = tuple(name for name in types if types[name] != "auto")
        if earlier:  # a quantity stays one, even where a batch's values happen to be whole
            types |= {n: "continuous" for n in types if earlier.zeros.get(n) is not None}
        _concept.doubt_order(X=X, concept=concept, y=y, sample_weight=sample_weight)

        weight = None if sample_weight is None else _weights(sample_weight, len(vectors))
        counts = np.ones(len(vectors), dtype=bool) if weight is None else weight.numpy() > 0
        for name in types if self.missing == "skip" else ():
            counts &= _concept.labelled(table[name], types[name])
        if self.missing == "error" and (absent := table.isna().any(axis=1)).any():
            raise InputError(
                f"concept has a missing label (NaN or None) in row {absent.argmax()}. To leave "
                "such rows out of the fit, pass missing='skip'."
            )
        if not counts.any():
            return None
        kept = vectors
        if not counts.all():
            chosen = torch.from_numpy(counts)
            kept, table = vectors[chosen], table[counts]
            y = None if y is None else as_array(y)[counts]
            weight = None if weight is None else weight[chosen]

        columns = {name: _concept.read_column(table[name], name, types[name]) for name in types}
        for name, column in columns.items():
            if column.classes is None:
                _concept.doubt_quantity(name, column.values)
            if not self.conditioning and weight is None:  # weights may be there to undo it
                _concept.doubt_correlation(y, column)
        group, groups = self._groups(y, columns, len(kept))
        # A stream's group sizes are known only at its end, so balancing keeps groups apart.
        options = {"covariance": self._needs_covariance, "apart": self.conditioning == "balanced"}
        moments = Moments.of(kept, columns, group, groups, weight, **options)
        if not (moments.xx.isfinite().all() and moments.zz.isfinite().all()):
            require_finite(vectors)
            raise InputError("There are values too large to square in float64: rescale them.")
        return moments

    def _groups(self, y: Any, columns: dict[str, Column], rows: int) -> tuple[Tensor, list[Any]]:
        """Each row's group, and the groups: one, the task classes, or every set of labels."""
        if not self.conditioning:
            return torch.zeros(rows, dtype=torch.long), [None]
        if y is None:
            raise InputError("This eraser needs the task labels too: fit(X, y, concept=z).")
        task, tasks = encode_classes(y, "y", rows)
        if self.conditioning != "balanced":
            return torch.from_numpy(task), tasks.tolist()
        codes, labels = [torch.from_numpy(task)], [tasks.tolist()]
        for name, (values, classes) in sorted(columns.items()):
            if classes is None:
                raise InputError(
                    f"{describe(name)} is continuous, so it has no groups for "
                    "conditioning='balanced' to weigh. Use 'within', or cut it into bands."
                )
            codes, labels = [*codes, values], [*labels, classes]
        group, found = pd.MultiIndex.from_arrays([c.numpy() for c in codes]).factorize()
        named = [tuple(own[i] for own, i in zip(labels, row, strict=True)) for row in found]
        return torch.from_numpy(group), named


def _require_every_group(groups: tuple[Any, ...]) -> None:
    present = set(groups)
    possible = product(*(dict.fromkeys(labels) for labels in zip(*groups, strict=True)))
    if absent := next((group for group in possible if group not in present), None):
        raise InputError(
            f"No row has task {absent[0]!r} and concept {', '.join(map(repr, absent[1:]))}, so the "
            "groups cannot be balanced. conditioning='within' needs less."
        )


def _weights(values: Any, rows: int) -> Tensor:
    weight = as_floats(values, "sample_weight").detach().cpu().double()
    if weight.shape != (rows,):
        raise InputError(
            f"The lengths differ: {rows} rows, but sample_weight has shape {tuple(weight.shape)}."
        )
    if not (weight.isfinite() & (weight >= 0)).all():
        raise InputError("sample_weight must be finite and not negative.")
    return weight
