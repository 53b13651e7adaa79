"""One cell is one JSON file, renamed into place, so no reader ever sees half of one."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from repro.errors import InputError
from repro.files import atomic, cache_dir, digest

_FORMAT = 1
_CONTENT = ("config", "provenance", "columns", "rows")


class DamagedCellError(InputError):
    """A cell's file cannot be parsed, or is not as it was written."""


@dataclass(frozen=True)
class Cell:
    """One config's table, with where it came from."""

    experiment: str
    key: str
    config: dict[str, Any]
    provenance: dict[str, Any]
    table: pd.DataFrame


@dataclass(frozen=True)
class Store:
    """A folder of cells."""

    folder: Path

    def read(self, experiment: str, key: str) -> Cell | None:
        path = self._path(experiment, key)
        if not path.exists():
            return None
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] == _FORMAT:
                # The checksum is optional, as the first release wrote none.
                if "checksum" in stored and stored["checksum"] != _checksum(stored):
                    raise ValueError("its checksum does not match")
                table = pd.DataFrame(stored["rows"], columns=stored["columns"])
                return Cell(experiment, key, stored["config"], stored["provenance"], table)
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedCellError(
                f"{path} is damaged: {error!r}. Restore it, or delete it to compute it again."
            ) from error
        raise InputError(
            f"{path} has format version {stored['format']}, and this release reads version "
            f"{_FORMAT}. Upgrade probing-repro."
        )

    def write(self, cell: Cell) -> Cell:
        """Store the cell with five significant digits, and return it as it will be read."""
        head: dict[str, Any] = {
            "format": _FORMAT,
            "config": cell.config,
            "provenance": cell.provenance,
            "columns": list(cell.table.columns),
        }
        rows = [[_rounded(value) for value in row] for row in cell.table.itertuples(index=False)]
        head["checksum"] = _checksum(json.loads(json.dumps(head | {"rows": rows})))
        # A row a line keeps diffs readable.
        lines = "".join(f'"{name}": {json.dumps(value)},\n' for name, value in head.items())
        body = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
        with atomic(self._path(cell.experiment, cell.key)) as temporary:
            temporary.write_text(f'{{\n{lines}"rows": [\n{body}\n]}}\n', encoding="utf-8")
        return replace(cell, table=pd.DataFrame(rows, columns=cell.table.columns))

    def cells(self, experiment: str) -> list[Cell]:
        keys = sorted(path.stem for path in (self.folder / experiment).glob("*.json"))
        return [cell for key in keys if (cell := self.read(experiment, key))]

    def _path(self, experiment: str, key: str) -> Path:
        return self.folder / experiment / f"{key}.json"


def published() -> Store:
    """The cells that ship with the package, from which the book is built."""
    return Store(Path(__file__).parents[1] / "results")


def cached() -> Store:
    return Store(cache_dir() / "cells")


def _checksum(stored: dict[str, Any]) -> str:
    """Of the values and not of the bytes, which git may give other line ends."""
    return digest(*(stored[part] for part in _CONTENT))


def _rounded(value: Any) -> Any:
    if pd.isna(value):
        return None
    is_count = not isinstance(value, float) or value.is_integer()
    return value if is_count else float(f"{value:.5g}")
