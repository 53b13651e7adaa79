"""Safe writes, content hashes and the location of the cache."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from repro.errors import InputError

AnyPath = str | PathLike[str]

#: Each table or treebank that this process has read, or is about to. None is ever written over.
INPUTS: set[Path] = set()


def expand(path: AnyPath) -> Path:
    """The path with `~` expanded. Unlike `Path.expanduser`, it takes a file called `~old.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def existing_file(path: AnyPath) -> Path:
    if (file := expand(path)).is_dir() or not file.exists():  # a pipe will do
        raise InputError(f"There is no file {file}.")
    return file


def cache_dir() -> Path:
    """`REPRO_CACHE`, or else the platform's usual folder."""
    if chosen := os.environ.get("REPRO_CACHE"):
        return expand(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("probing-repro")


def writable_folder(path: AnyPath, *names: str) -> Path:
    """Check, before long work, that files of these names can be written here. Nothing is left."""
    folder = expand(path)
    for file in filter(Path.exists, map(folder.joinpath, names)):
        if any(source.exists() and source.samefile(file) for source in INPUTS):
            raise InputError(
                f"{file} is an input, and would be overwritten. Choose another folder."
            )
    try:
        with _scratch(folder) as trial:
            Path(trial, *folder.resolve().parts[1:]).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write in the folder {folder}: {error.strerror}.") from error
    return folder


@contextmanager
def atomic(path: AnyPath) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has succeeded."""
    target = expand(path).resolve()
    with together(target.parent) as folder:
        yield folder / target.name


@contextmanager
def together(folder: AnyPath) -> Iterator[Path]:
    """Yield an empty folder whose content all moves into `folder` on success, and none otherwise.

    A file replaces its namesake, whose permissions it takes. A link is followed. No subfolder is
    ever replaced.
    """
    target = writable_folder(folder)
    with _scratch(target) as scratch:
        yield Path(scratch)
        names = os.listdir(scratch)  # noqa: PTH208
        writable_folder(target, *names)
        moves = {Path(scratch, name): (target / name).resolve() for name in names}
        for entry, place in moves.items():
            if place.is_dir() or (place.exists() and entry.is_dir()):
                raise InputError(f"Cannot write {place}: something else has that name.")
            if entry.is_file():
                with entry.open("rb+") as written:
                    os.fsync(written.fileno())
            if place.exists():
                shutil.copymode(place, entry)
        target.mkdir(parents=True, exist_ok=True)
        for entry, place in moves.items():
            shutil.move(entry, place)  # a renaming, unless a link leads to another disk


def _scratch(folder: Path) -> TemporaryDirectory[str]:
    """A hidden folder on the disk where `folder` is or will be, so that a move is a renaming."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return TemporaryDirectory(dir=nearest, prefix=".repro-")


def write_csv(table: Any, path: Path) -> None:
    """Write a DataFrame so that no spreadsheet runs a label such as "=A1" as a formula."""

    def inert(value: object) -> object:
        formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if formula else value

    with atomic(path) as temporary:
        table.map(inert).rename(columns=inert).to_csv(temporary, index=False)


def digest(*parts: object) -> str:
    """A short hash of bytes and of values that JSON can hold."""
    total = hashlib.sha256()
    for part in parts:
        if not isinstance(part, bytes | memoryview):
            part = json.dumps(part, sort_keys=True).encode()
        total.update(hashlib.sha256(part).digest())
    return total.hexdigest()[:16]
