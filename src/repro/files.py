"""Safe writes, content hashes and the location of the cache."""

import hashlib
import json
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from repro.errors import InputError

AnyPath = str | PathLike[str]

_TEMPORARIES = f".{'[0-9a-f]' * 32}.tmp"
_HOUR = 3600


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


def writable_folder(path: AnyPath) -> Path:
    """Check, before long work, that this folder can be made and written. Nothing is left behind."""
    folder = expand(path)
    try:
        whole = Path(os.path.abspath(folder))  # noqa: PTH100
        nearest = next(p for p in (whole, *whole.parents) if os.path.lexists(p))
        if not nearest.is_dir():
            raise InputError(f"Cannot write in the folder {folder}: {nearest} is not a folder.")
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".") as trial:
            Path(trial, whole.relative_to(nearest)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write in the folder {folder}: {error.strerror}.") from error
    return folder


@contextmanager
def atomic(path: AnyPath) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has succeeded."""
    target = expand(path)
    temporary = _temporary_in(target.parent)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def together(folder: AnyPath) -> Iterator[Path]:
    """Yield an empty folder whose content all moves into `folder` on success, and none otherwise.

    A file or subfolder replaces its namesake whole. The rest of `folder` is left alone.
    """
    target = writable_folder(folder)
    made = [path for path in (target, *target.parents) if not path.exists()]
    temporary = _temporary_in(target)
    new, old = temporary / "new", temporary / "old"
    try:
        new.mkdir(parents=True)
        old.mkdir()
        yield new
        with ExitStack() as undo:
            for entry in sorted(new.iterdir()):
                place = target / entry.name
                if os.path.lexists(place):
                    if place.is_dir() != entry.is_dir():
                        kind = "folder" if place.is_dir() else "file"
                        raise InputError(f"Cannot write {place}: a {kind} has that name.")
                    undo.callback(place.rename(old / entry.name).rename, place)
                undo.callback(entry.rename(place).rename, entry)
            undo.pop_all()
        made.clear()
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        for path in made:
            with suppress(OSError):
                path.rmdir()


def _temporary_in(folder: Path) -> Path:
    """A fresh name. What a killed process left under such a name long ago is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(_TEMPORARIES):
        with suppress(OSError):  # another process may sweep at the same time
            age = time.time() - left.stat().st_mtime
            if left.is_file() and age > _HOUR:
                left.unlink()
            elif age > 24 * _HOUR:  # a folder can be in use for as long as a run takes
                shutil.rmtree(left)
    return folder / f".{uuid.uuid4().hex}.tmp"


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


def path_digest(path: Path) -> str:
    """A hash of a file's content, or of the names and contents of a folder's visible files."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    visible = sorted(p for p in path.iterdir() if not p.name.startswith((".", "__pycache__")))
    return digest([(p.name, path_digest(p)) for p in visible])
