"""Where data files are looked for: `REPRO_DATA`, then the cache, then their canonical source."""

import gzip
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from repro.errors import InputError, MissingDataError
from repro.files import cache_dir, expand

GITHUB = "https://raw.githubusercontent.com"
_SECONDS = (5, 20)  # to connect to each of a host's addresses, and to wait for more bytes
_EWT = f"{GITHUB}/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb"
_EWT_SHA256 = {
    "train": "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    "dev": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    "test": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
}


def find(relative: str) -> Path | None:
    folders = [os.environ.get("REPRO_DATA"), cache_dir() / "data"]
    paths = (expand(folder) / relative for folder in folders if folder)
    return next((path for path in paths if path.exists()), None)


def missing(relative: str, source: str) -> MissingDataError:
    return MissingDataError(
        f"{relative} was not found and could not be downloaded. Get it from {source}, put it at "
        f"that path under a folder of yours, and set REPRO_DATA to the folder."
    )


def require(relative: str, source: str) -> Path:
    """A file or folder that has no download."""
    if path := find(relative):
        return path
    raise missing(relative, source)


def fetch(relative: str, url: str, checksum: str | None = None) -> Path:
    """The local file, downloaded if need be. `url` must name a fixed revision."""
    if path := find(relative):
        return path
    import pooch

    target = cache_dir() / "data" / relative
    downloader = pooch.HTTPDownloader(timeout=_SECONDS)
    try:
        pooch.retrieve(url, checksum, target.name, target.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # the second is a wrong hash
        raise missing(relative, url) from error
    return target


def lines(path: Path) -> Iterator[str]:
    """The lines of a text file, which may be gzipped."""
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    opener = gzip.open if path.suffix == ".gz" else open
    # Only \n ends a line: a tweet may hold a stray \r.
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="\n") as file:
            yield from file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def ewt_path(split: str) -> Path:
    """The split "train", "dev" or "test" of UD English EWT 2.16 (Silveira et al., 2014)."""
    name = f"en_ewt-ud-{split}.conllu"
    return find(f"ud_ewt/{name}.gz") or fetch(
        f"ud_ewt/{name}", f"{_EWT}/{name}", _EWT_SHA256[split]
    )
