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
                config, provenance, columns, rows = content = [stored[part] for part in _CONTENT]
                # It is of the values and not of the bytes, which git may give other line ends. The
                # first release wrote none.
                if stored.get("checksum") not in (None, digest(*content)):
                    raise ValueError("its checksum does not match")
                return Cell(
                    experiment, key, config, provenance, pd.DataFrame(rows, columns=columns)
                )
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
        rows = [list(map(_rounded, row)) for row in cell.table.itertuples(index=False)]
        head: Any = {
            "config": cell.config,
            "provenance": cell.provenance,
            "columns": list(cell.table),
        }
        head = {"format": _FORMAT, **head, "checksum": digest(*head.values(), rows)}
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


def _rounded(value: Any) -> Any:
    if pd.isna(value):
        return None
    is_count = not isinstance(value, float) or value.is_integer()
    return value if is_count else float(f"{value:.5g}")
