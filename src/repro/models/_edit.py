"""Erasers at places inside one model: applying, saving and folding them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.files import AnyPath
from repro.models._fold import fold
from repro.models._hooks import Site, editing, require_unedited
from repro.models._transformer import Transformer
from repro.tensor_file import read_tensors, write_tensors


@dataclass(frozen=True, eq=False, repr=False)
class Edit:
    """What `scrub` returns. `maps` has a `LowRankMap` for each site, in the order that they run."""

    maps: dict[Site, LowRankMap]
    _architecture: str
    _fingerprint: Tensor  # the size and a few values of each of the model's weights
    _sample: dict[str, Any]  # made-up input, on which a fold is checked

    @classmethod
    def _of(cls, transformer: Transformer, maps: Mapping[Site, LowRankMap]) -> Self:
        model = transformer.model
        on_cpu = {site: deepcopy(erase).cpu() for site, erase in maps.items()}
        return cls(
            on_cpu, type(model).__name__, _fingerprint(model), _to(transformer.sample, "cpu")
        )

    @contextmanager
    def applied(self, model: Any, *, same_weights: bool = True) -> Iterator[None]:
        """Inside the block, all that `model` computes sees the erasure, and it cannot be saved.

        A model with other weights is refused, since an eraser knows only the directions of the
        one that it was fitted on. After training under the edit, pass `same_weights=False`.
        """
        self._require_fit(model, same_weights)
        with editing(model, {site: placed(erase, model) for site, erase in self.maps.items()}):
            yield

    def fold(self, model: Any, *, same_weights: bool = True) -> Any:
        """A copy of `model` with the erasure in its weights, for transformers alone to load.

        Raises `ValueError` unless the copy gives the logits of `applied(model)`.
        """
        self._require_fit(model, same_weights)
        return fold(model, self.maps, _to(self._sample, model.device))

    def save(self, path: AnyPath) -> None:
        """Write a safetensors file that `load_edit` reads. It holds none of the texts."""
        tensors = {f"sample.{k}": v for k, v in self._sample.items() if isinstance(v, Tensor)}
        for number, erase in enumerate(self.maps.values()):
            tensors |= erase.state_dict(prefix=f"{number}.")
        description = {
            "architecture": self._architecture,
            "sites": list(self.maps),
            "sample": {k: v for k, v in self._sample.items() if not isinstance(v, Tensor)},
        }
        tensors["fingerprint"] = self._fingerprint
        write_tensors(path, "edit", tensors, description)

    def __repr__(self) -> str:
        lines = (f"\n  {site}: rank {erase.rank}" for site, erase in self.maps.items())
        return f"Edit of a {self._architecture}{''.join(lines)}"

    def _require_fit(self, model: Any, same_weights: bool) -> None:
        if type(model).__name__ != self._architecture:
            raise InputError(
                f"This edit was fitted on a {self._architecture}, not a {type(model).__name__}."
            )
        require_unedited(model)
        found = _fingerprint(model)
        if found.shape != self._fingerprint.shape or (found != self._fingerprint)[:, :2].any():
            raise InputError(f"This edit was fitted on a {self._architecture} of another size.")
        # The tolerance lets through the same weights in half precision.
        if same_weights and not torch.allclose(found, self._fingerprint, rtol=0.01, atol=1e-6):
            raise InputError(
                "This edit was fitted on a model with other weights. Scrub this one, or pass "
                "same_weights=False if it was trained from that one with the edit applied."
            )


def load_edit(path: AnyPath) -> Edit:
    """Read what `edit.save(path)` wrote. No code in the file is ever run."""
    tensors, description = read_tensors(path, "edit")

    def under(prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    sites = enumerate(description["sites"])
    maps = {Site(*site): LowRankMap(**under(f"{number}.")) for number, site in sites}
    sample = under("sample.") | description["sample"]
    return Edit(maps, description["architecture"], tensors["fingerprint"], sample)


def placed(erase: LowRankMap, model: Any) -> LowRankMap:
    """A copy that needs no conversion each time that the model calls it."""
    return deepcopy(erase).to(model.device, torch.promote_types(model.dtype, torch.float32))


def _fingerprint(model: Any) -> Tensor:
    """A row for each weight, by name: its first and last sizes, then four of its values."""
    rows = []
    for _, weight in sorted(model.named_parameters(remove_duplicate=False)):
        values = torch.atleast_1d(weight.detach())
        some = values.flatten()[[part * values.numel() // 4 for part in range(4)]]
        rows.append([len(values), values.shape[-1], *some.tolist()])
    return torch.tensor(rows, dtype=torch.float64)


def _to(inputs: dict[str, Any], device: Any) -> dict[str, Any]:
    return {k: v.to(device) if isinstance(v, Tensor) else v for k, v in inputs.items()}
