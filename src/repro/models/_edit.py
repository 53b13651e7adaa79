"""Erasers at places inside one model: applying them, saving them, and folding them in.

An eraser is x ↦ P x + c, with P = I - U Vᵀ and c = U Vᵀ m. A layer W x + b that reads it becomes
(W P) x + (b + W c). If the layer has no bias, W c goes into the first of these that exists:

1. the LayerNorm that made x, which can be made to give out a constant (see `_write`);
2. a bias that the model's configuration can switch on, as LLaMA's can.

Where there is neither, only a map with c = 0 folds, and `scrub` fits one.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NoReturn
from unittest.mock import patch

import torch
from torch import Tensor, nn

from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.files import AnyPath
from repro.models._hooks import Arguments, Site, evaluating, hooked, nested
from repro.models._hub import quietly
from repro.tensor_file import read_tensors, write_tensors

Maps = Mapping[Site, LowRankMap]


@dataclass(frozen=True, eq=False, repr=False)
class Edit:
    """What `scrub` returns. `maps` has a `LowRankMap` for each site, in the order that they run."""

    maps: dict[Site, LowRankMap]
    _architecture: str
    _fingerprint: Tensor  # the size and a few values of each of the model's weights
    _sample: dict[str, Tensor]  # made-up input, on which a fold is checked

    @contextmanager
    def applied(self, model: Any, *, same_weights: bool = True) -> Iterator[None]:
        """Inside the block, all that `model` computes sees the erasure, and it cannot be saved.

        Nothing runs compiled there: for speed, compile the result of `fold`.

        A model with other weights is refused, since an eraser knows only the directions of the
        one that it was fitted on. After training under the edit, pass `same_weights=False`.
        """
        self._require_fit(model, same_weights)
        maps = {site: erase.placed(model) for site, erase in self.maps.items()}
        # Compiled code would run on as it was traced, without the hooks.
        with hooked(model, maps), _guarded(model), torch.compiler.set_stance("force_eager"):
            yield

    def fold(self, model: Any, *, same_weights: bool = True) -> Any:
        """A copy of `model` with the erasure in its weights, for transformers alone to load.

        Raises `ValueError` unless the copy gives the logits of `applied(model)`.
        """
        self._require_fit(model, same_weights)
        sample = {name: values.to(model.device) for name, values in self._sample.items()}
        plain = _folded(model, self.maps, sample)
        with evaluating(model), hooked(model, self.maps), evaluating(plain):
            expected, found = model(**sample)[0], plain(**sample)[0]
        error, size = float((found - expected).abs().max()), float(expected.abs().max())
        if not error <= max(1e-3 * min(size, 1), 8 * _rounding(model) * size):
            raise NotFoldable(f"the logits of the folded model are out by {error:.2g}.")
        return plain

    def save(self, path: AnyPath) -> None:
        """Write a safetensors file that `load_edit` reads. It holds none of the texts."""
        tensors = {f"sample.{name}": values for name, values in self._sample.items()}
        for number, erase in enumerate(self.maps.values()):
            tensors |= erase.state_dict(prefix=f"{number}.")
        # Format 1 has a place for the sample's settings, which a fold can do without.
        description = {"architecture": self._architecture, "sites": list(self.maps), "sample": {}}
        write_tensors(path, "edit", tensors | {"fingerprint": self._fingerprint}, description)

    def __repr__(self) -> str:
        lines = (f"\n  {site}: rank {erase.rank}" for site, erase in self.maps.items())
        return f"Edit of a {self._architecture}{''.join(lines)}"

    def _require_fit(self, model: Any, same_weights: bool) -> None:
        require_unedited(model)
        kind, found = type(model).__name__, fingerprint(model)
        if kind != self._architecture:
            raise InputError(f"This edit was fitted on a {self._architecture}, not a {kind}.")
        if not found[:, :2].equal(self._fingerprint[:, :2]):
            raise InputError(f"This edit was fitted on a {kind} of another size.")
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
    return Edit(maps, description["architecture"], tensors["fingerprint"], under("sample."))


def fingerprint(model: Any) -> Tensor:
    """A row for each weight, by name: its first and last sizes, then four of its values."""
    rows = []
    for _, weight in sorted(model.named_parameters(remove_duplicate=False)):
        values = torch.atleast_1d(weight.detach())
        some = values.flatten()[[part * values.numel() // 4 for part in range(4)]]
        rows.append([len(values), values.shape[-1], *some.tolist()])
    return torch.tensor(rows, dtype=torch.float64)


def require_unedited(model: nn.Module) -> None:
    if "save_pretrained" in vars(model):
        raise InputError(
            "An erasure is already applied to this model: leave its `with` block first. To stack "
            "two edits, fold one and scrub the result."
        )


def _guarded(model: Any) -> Any:
    """Refuse what would lose the erasure: saving, and running blocks again once it has gone."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "save_pretrained would save the model without its erasure. After this block, save "
            "edit.fold(model), where edit comes from repro.scrub."
        )

    def require_applied(_: Tensor) -> None:
        if "save_pretrained" not in vars(model):
            raise InputError(
                "With gradient checkpointing, backward() runs the model again, now without its "
                "erasure. Call it inside `with edit.applied(model)`."
            )

    def watch(*call: Any) -> None:
        if torch.is_grad_enabled() and model.is_gradient_checkpointing:
            for values in call[-1][:2]:  # the loss, if there is one, and the logits or states
                if getattr(values, "requires_grad", False):
                    values.register_hook(require_applied)

    return nested(
        guard
        for part in model.modules()
        if hasattr(part, "save_pretrained")
        for guard in (
            patch.object(part, "save_pretrained", refuse),
            part.register_forward_hook(watch),
        )
    )


def _rounding(model: Any) -> float:
    """The relative error of a product, which is measured since TF32 leaves the dtype as it is."""
    one = torch.eye(64, device=model.device)
    return 12 * float(((one / 3).to(model.dtype) @ one.to(model.dtype) - one / 3).abs().max())


# Folding: writing the maps into a copy of the weights. Nothing below knows of `Edit`.


class NotFoldable(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"This edit cannot be folded exactly: {reason} Use edit.applied(model).")


def without_room(model: Any, sites: Iterable[Site], sample: Arguments) -> list[Site]:
    """The sites at which only an offset would stand in the way of a fold."""
    try:
        possible, places = _possible_weights(model), _find_places(model, sites, sample)
    except NotFoldable:
        return []
    return [site for site, place in places.items() if not place.norm and place.no_bias - possible]


@torch.no_grad()
def _folded(model: Any, maps: Maps, sample: Arguments) -> Any:
    places = _find_places(model, maps, sample)
    # Without a bias, the offset needs another place.
    shifted = [s for s, e in maps.items() if places[s].no_bias and (e.centre @ e.reader).any()]
    needed = {bias for site in shifted if not places[site].norm for bias in places[site].no_bias}
    if lacking := needed - _possible_weights(model):
        raise NotFoldable(
            f"there is no bias {min(lacking)} for the eraser's offset, and the edit was not fitted "
            "with foldable=True."
        )
    config = _with_biases(model) if needed else deepcopy(model.config)
    plain = _copy(model, config, [name for place in places.values() for name in place.readers])
    for site, (norm_name, readers, _) in places.items():
        norm = plain.get_submodule(norm_name) if norm_name and site in shifted else None
        for name in readers:
            _write(plain.get_submodule(name), maps[site], norm)
        if norm:
            norm.weight.fill_(1)
            norm.bias.fill_(1)
    return plain.to(model.device)  # only now, since not every device has float64


class _Place(NamedTuple):
    """Where the map of one site can go."""

    norm: str | None  # the LayerNorm that made the site's states, if one did
    readers: list[str]  # the linear layers that read them
    no_bias: set[str]  # the biases that those layers lack


def _find_places(model: Any, sites: Iterable[Site], sample: Arguments) -> dict[Site, _Place]:
    """Put NaN at each site, and hide it from the linear layers that are handed that very tensor.

    If any NaN gets further, something else reads the site too, such as a residual connection.
    """
    places: dict[Site, _Place] = {}
    # By a tensor's storage, which it shares with its views.
    norms: dict[torch.UntypedStorage, str] = {}
    poisoned: dict[torch.UntypedStorage, _Place] = {}

    def require_clean(states: Tensor) -> None:
        if places and states.isnan().any():
            raise NotFoldable(
                f"not only linear layers read {list(places)[-1]}: a residual connection may too."
            )

    def note(name: str, states: Tensor) -> Tensor:
        norms[states.untyped_storage()] = name
        return states

    def poison(site: Site, states: Tensor) -> Tensor:
        require_clean(states)
        places[site] = _Place(norms.get(states.untyped_storage()), [], set())
        states = torch.full_like(states, torch.nan)
        poisoned[states.untyped_storage()] = places[site]
        return states

    def shield(name: str, states: Tensor) -> Tensor:
        if not (place := poisoned.get(states.untyped_storage())):
            return states
        place.readers.append(name)
        if model.get_submodule(name).bias is None:
            place.no_bias.add(f"{name}.bias")
        return torch.zeros_like(states)

    watches = {}
    for name, module in model.named_modules():
        if _weight(module) is not None:
            watches[Site(name, "input")] = partial(shield, name)
        elif type(module) is nn.LayerNorm and module.bias is not None:  # a subclass may differ
            watches[Site(name, "output")] = partial(note, name)
    poisons = {site: partial(poison, site) for site in sites}
    with evaluating(model), hooked(model, poisons), hooked(model, watches):
        require_clean(model(**sample)[0])
    return places


def _weight(module: Any) -> Tensor | None:
    """A linear layer's weight as (outputs, inputs). GPT-2's `Conv1D` stores it transposed."""
    from transformers.pytorch_utils import Conv1D

    if isinstance(module, nn.Linear | Conv1D) and module.weight.is_floating_point():
        return module.weight.T if isinstance(module, Conv1D) else module.weight
    return None


def _with_biases(model: Any) -> Any:
    """The model's configuration, with every setting for biases switched on."""
    config = deepcopy(model.config)
    config.update({k: True for k, v in vars(config).items() if k.endswith("bias") and v is False})
    return config


def _possible_weights(model: Any) -> set[str]:
    try:
        with torch.device("meta"):
            return set(type(model)(_with_biases(model)).state_dict())
    except TypeError as error:
        raise NotFoldable(
            f"a {type(model).__name__} wraps the model. Merge its adapters, or take the model out "
            "of it, and scrub that."
        ) from error


def _copy(model: Any, config: Any, changed: list[str]) -> Any:
    """The model as transformers would load it on the CPU, which starts the new biases at zero."""
    own = model.state_dict()
    every = dict(model.named_parameters(remove_duplicate=False))
    tied = every.keys() - dict(model.named_parameters())
    if any(every[name] is every[f"{layer}.weight"] for name in tied for layer in changed):
        config.tie_word_embeddings, tied = False, set()  # or the embeddings would change too
    with quietly():
        plain, report = type(model).from_pretrained(
            None,
            config=config,
            state_dict={name: own[name].to("cpu", copy=True) for name in own if name not in tied},
            dtype=model.dtype,
            attn_implementation=model.config._attn_implementation,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    if report["mismatched_keys"] or report["unexpected_keys"]:
        raise NotFoldable("the model's layers are not those that its configuration describes.")
    if model.can_generate():
        plain.generation_config = deepcopy(model.generation_config)
    return plain


def _write(layer: Any, erase: LowRankMap, norm: Any) -> None:
    """W ← W P and b ← b + W c, in float64, a few rows at a time since a head can be vast."""
    weight = _weight(layer)
    assert weight is not None
    U, V, m = (part.to(weight.device, torch.float64) for part in erase.buffers())
    for start in range(0, len(weight), 1024):
        rows = slice(start, start + 1024)
        W = weight[rows].double()
        W, shift = W - W @ U @ V.T, W @ U @ (m @ V)
        if norm is not None:
            # With its γ and β set to 1 the norm gives out n + 1, where n has mean 0. So the mean of
            # its output is the constant 1, which serves as a bias in W (γ n + β) + shift.
            W, constant = W * norm.weight.double(), W @ norm.bias.double() + shift
            W += (constant - W.sum(1)).unsqueeze(1) / W.shape[1]
        elif layer.bias is not None:
            layer.bias[rows] += shift
        weight[rows] = W
