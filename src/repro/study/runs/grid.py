"""An experiment is a frozen config in and a tidy table out. One config makes one cell."""

import hashlib
import itertools
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import pandas as pd

from repro.errors import InputError
from repro.files import INPUTS, digest, expand
from repro.validation import require_choice, warn

PROFILES = ("smoke", "laptop", "paper")
_COUNTS = ("seeds", "rows", "rounds")

Settings = Mapping[str, Any]


def by_profile(**presets: Settings) -> Callable[[str, Settings], Settings]:
    """Presets that depend on the profile alone."""
    return lambda profile, _: presets.get(profile, {})


@dataclass(frozen=True)
class Experiment:
    """`compute(config, device)` gives the table for one instance of the dataclass `config`.

    Raise `version` when the table's meaning or a default changes. `grids` lists, for each profile,
    the blocks of settings whose combinations it runs; by default they are the laptop's.
    `presets(profile, settings)` fills in the sizes that depend on them. `tolerance` is how far
    `repro verify` lets a number move.
    `axes` are the columns that, with `seed`, name a row: give them if rounding can change a run.
    Blocks that name `pinned_model` suit no other, so setting another `model` leaves them out.
    """

    name: str
    summary: str
    version: int
    config: type[Any]
    compute: Callable[[Any, Any], pd.DataFrame]
    grids: Mapping[str, Sequence[Settings]]
    presets: Callable[[str, Settings], Settings]
    tolerance: float = 0.05
    axes: tuple[str, ...] = ()
    pinned_model: str = ""

    def grid(self, profile: str, overrides: Settings | None = None) -> list[Any]:
        """The profile's configs, with `overrides` in place of its own settings."""
        configs = []
        for block in self.grids.get(profile, self.grids["laptop"]):
            settings = {**block, **(overrides or {})}
            if block.get("model") == self.pinned_model != settings["model"]:
                warn(f"{self.name} leaves out the cells that are meant for {self.pinned_model}.")
            else:
                configs += self.combinations(profile, settings)
        return list(dict.fromkeys(configs))

    def combinations(self, profile: str, settings: Settings) -> list[Any]:
        """A config for each combination of the settings' values."""
        require_choice(profile, "profile", PROFILES)
        kinds = get_type_hints(self.config)
        if unknown := sorted(set(settings) - set(kinds)):
            raise InputError(
                f"{self.name} has no setting {', '.join(unknown)}. It takes: {', '.join(kinds)}."
            )
        axes = {k: _values(k, kinds[k], v) for k, v in settings.items() if v is not None}
        points = (dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values()))
        return list(dict.fromkeys(self.config(**{**self.presets(profile, p), **p}) for p in points))

    def key(self, config: Any) -> str:
        """Defaults are left out, so that a field added later keeps old keys valid.

        A field whose metadata has `names` holds one of those names or else, perhaps, a path. A
        path enters the key by its content.
        """
        named = {}
        for field in fields(config):
            value = getattr(config, field.name)
            may_be_path = value not in field.metadata.get("names", [value])
            if may_be_path and value and (path := expand(value)).exists():
                INPUTS.add(path)
                named[field.name] = {"content": path_digest(path)}
            elif value != field.default:
                named[field.name] = json.loads(json.dumps(value), parse_int=float)  # 1 is 1.0
        return digest(self.name, self.version, named)

    def label(self, config: Any) -> str:
        """The experiment's name, with the settings that its grids vary."""
        varied = dict.fromkeys(name for block in self.grids["laptop"] for name in block)
        return " ".join([self.name, *(f"{name}={getattr(config, name)}" for name in varied)])


def _values(name: str, kind: Any, given: Any) -> list[Any]:
    """The values that one setting runs through. A tuple field takes all of them at once."""
    if isinstance(given, str) and not (kind is str and expand(given).exists()):
        given = [part.strip() for part in given.strip("[]()").split(",") if part.strip()]
    items = list(given) if pd.api.types.is_list_like(given) else [given]
    if not items:
        raise InputError(f"{name} needs at least one value.")
    if get_origin(kind) is tuple:
        return [tuple(dict.fromkeys(_convert(name, get_args(kind)[0], item) for item in items))]
    return [_convert(name, kind, item) for item in items]


def _convert(name: str, kind: type, value: Any) -> Any:
    if kind is str:
        return str(value)
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise InputError(f"{name} must be a {'whole ' * (kind is int)}number, not {value!r}.")
    if name.endswith(_COUNTS) and number < 1:
        raise InputError(f"{name} must be at least 1, not {value}.")
    return kind(round(number, 12))  # 0.1 + 0.7 is meant as 0.8


def path_digest(path: Path) -> str:
    """A hash of a file's content, or of the names and contents of a folder's visible files."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    visible = sorted(p for p in path.iterdir() if not p.name.startswith((".", "__pycache__")))
    return digest([(p.name, path_digest(p)) for p in visible])
