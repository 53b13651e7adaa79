"""Tensors on disk, as safetensors with a version, a description and a checksum.

Saved erasers and edits have this form, and so have the weights and vectors in the cache.
"""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from repro.errors import InputError
from repro.files import AnyPath, atomic, cache_dir, digest, existing_file, writable_folder

Tensors = dict[str, Tensor]

# The version that is written. Every earlier one is read.
_VERSIONS = {"eraser": 3, "edit": 1, "cache": 1}


@dataclass
class Trace:
    """What a result was made from, as loaders and the cache note it."""

    inputs: dict[str, str] = field(default_factory=dict)  # hashes of corpora and pretrained weights
    derived: dict[str, str] = field(default_factory=dict)  # hashes of what was computed from them
    stages: dict[str, float] = field(default_factory=dict)  # first cost of each cached stage
    seconds_in_stages: float = 0.0  # time spent on those stages in this run


trace = cache(Trace)  # gives the same one until `trace.cache_clear()`


def write_tensors(path: AnyPath, kind: str, tensors: Tensors, description: Any) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps(description, default=_plain)
    metadata = {"format": f"repro-{kind}", "version": str(_VERSIONS[kind]), "description": text}
    with atomic(path) as temporary:
        temporary.write_bytes(save(tensors, metadata | {"checksum": _checksum(tensors, text)}))


def read_tensors(path: AnyPath, kind: str) -> tuple[Tensors, Any]:
    try:
        with safe_open(existing_file(path), "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is damaged or is not a saved {kind}: {error}") from error
    if metadata.get("format") != f"repro-{kind}":
        raise InputError(f"{path} is a safetensors file, but not a saved {kind}.")
    if metadata.get("version") not in [str(v + 1) for v in range(_VERSIONS[kind])]:
        raise InputError(
            f"{path} has format version {metadata.get('version')}, and this release reads up to "
            f"version {_VERSIONS[kind]}. Upgrade probing-repro."
        )
    if metadata.get("checksum") != _checksum(tensors, metadata.get("description", "")):
        raise InputError(f"{path} is damaged: its content does not match its checksum.")
    return tensors, json.loads(metadata["description"])


def cached(kind: str, key: str, compute: Callable[[], Tensors]) -> Tensors:
    """The tensors stored under `key`, which are computed and stored if absent or damaged."""
    path, started = cache_dir() / kind / f"{key}.safetensors", time.perf_counter()
    try:
        tensors, seconds = read_tensors(path, "cache")
    except InputError:
        tensors = {}
    if not tensors:
        writable_folder(path.parent)
        tensors = {name: tensor.detach().cpu() for name, tensor in compute().items()}
        write_tensors(path, "cache", tensors, seconds := time.perf_counter() - started)
    trace().stages[f"{kind}/{key}"] = round(seconds, 1)
    trace().seconds_in_stages += time.perf_counter() - started
    return tensors


def tensor_digest(tensors: Iterable[Tensor]) -> str:
    return digest(
        *(t.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data for t in tensors)
    )


def _checksum(tensors: Tensors, description: str) -> str:
    names = sorted(tensors)
    layout = [(name, list(tensors[name].shape), str(tensors[name].dtype)) for name in names]
    return digest(description, layout, *(tensors[n].double().numpy().data for n in names))


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)
