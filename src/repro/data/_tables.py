"""The one reader for users' tables: delimited text, JSON, Parquet, Feather and xlsx."""

import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd

from repro.data._content import decode, lines, read_content, require_small
from repro.data._delimited import CHUNK_ROWS, TEXT, read_delimited, table_from_rows
from repro.errors import InputError
from repro.files import AnyPath, expand

_COMPACT = {"string": TEXT, "floating": "float64"}
_COLUMNAR = {b"PAR1": "Parquet", b"ARROW1\0\0": "Feather", b"\xff\xff\xff\xff": "Arrow"}
# JSON on the second line counts too, so that a remark above it is named as the fault.
_JSON = re.compile(r'\s*(\[\s*)?\{|\s*\[\s*\[|.*\n\{".*\}\s*\n|(//|```).*\n\s*[\[{]\s*["{]')


def read_table(path: AnyPath) -> pd.DataFrame:
    """Read a table, telling its format from its content. The index is the row's number in the file.

    No type is guessed: a cell of a text file or a sheet stays text, so `NA` and `007` survive.
    Only an empty cell is missing, or a bare `NA` in a file that quotes every word, as R's do.
    `labels`, `numbers` and `texts` give a column its meaning.
    """
    file = expand(path)
    if not file.exists() or file.is_dir():
        raise InputError(f"There is no file {file}.")
    try:
        table = _parse(read_content(file))
        if table.empty:
            raise InputError("it has no rows of data.")
    except InputError as error:
        raise InputError(f"Cannot read {file}: {error}") from error
    return table


def _parse(content: bytes) -> pd.DataFrame:
    for start, name in _COLUMNAR.items():
        if content.startswith(start):
            return _read_columnar(content, name)
    if content.startswith(b"PK\x03\x04"):
        return _read_xlsx(content)
    text = decode(content)
    return _read_json(text) if _JSON.match(text[:100_000]) else read_delimited(text)


def _read_columnar(content: bytes, name: str) -> pd.DataFrame:
    import pyarrow
    from pyarrow import ipc, parquet

    try:
        if name == "Parquet":
            file = parquet.ParquetFile(io.BytesIO(content))
            parts = (file.metadata.row_group(i) for i in range(file.num_row_groups))
            require_small(sum(part.total_byte_size for part in parts))
            columns = file.read()
        elif name == "Feather":
            file = ipc.open_file(content)
            batches = map(file.get_batch, range(file.num_record_batches))
            columns = pyarrow.Table.from_batches(_within_limit(batches), file.schema)
        else:
            file = ipc.open_stream(content)
            columns = pyarrow.Table.from_batches(_within_limit(file), file.schema)
        table = columns.flatten().to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"the {name} file is damaged ({error}).") from error
    return table.set_axis(range(1, len(table) + 1))


def _within_limit(batches: Iterable[Any]) -> Iterator[Any]:
    size = 0
    for batch in batches:
        require_small(size := size + batch.nbytes)
        yield batch


def _read_xlsx(content: bytes) -> pd.DataFrame:
    from openpyxl import load_workbook

    try:
        workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        visible = (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
        sheets = {sheet.title: table_from_rows(_sheet_rows(sheet)) for sheet in visible}
    except (BadZipFile, KeyError, OSError, ParseError, zlib.error) as error:
        raise InputError(f"it is a damaged workbook, or another kind of zip ({error}).") from error
    # A sheet of remarks has one column.
    tables = {name: sheet for name, sheet in sheets.items() if len(sheet) and sheet.shape[1] > 1}
    if len(tables) > 1:
        raise InputError(
            f"several sheets hold a table ({', '.join(tables)}). Save the one you mean on its own."
        )
    return max((tables or sheets).values(), key=len, default=pd.DataFrame())


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record the wrong size
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else str(cell) for cell in row]


def _read_json(text: str) -> pd.DataFrame:
    """One object a line, or one document. Nested keys are joined with dots."""
    records, chunks = _json_records(text), []
    while chunk := dict(islice(records, CHUNK_ROWS)):
        if faulty := [number for number, record in chunk.items() if not isinstance(record, dict)]:
            raise InputError(f"row {faulty[0]} is not a JSON object with a key for each column.")
        # As objects, so that a gap does not turn a column of long identifiers into floats.
        table = pd.DataFrame(map(_flat, chunk.values()), index=list(chunk), dtype=object)
        kinds = {name: pd.api.types.infer_dtype(values) for name, values in table.items()}
        chunks.append(table.astype({n: _COMPACT[k] for n, k in kinds.items() if k in _COMPACT}))
    return pd.concat(chunks) if chunks else pd.DataFrame()


def _json_records(text: str) -> Iterator[tuple[int, Any]]:
    number = 0
    try:
        # In JSON Lines the first line closes its object, and more follows.
        if not re.match(r"(\s*\{[^\r\n]*\}[ \t,]*[\r\n]\s*[^\s,}])|\s*[^\s\[{]", text):
            yield from enumerate(_document_records(json.loads(text)), start=1)
            return
        for number, line in enumerate(lines(text), start=1):
            if line.strip():
                yield number, json.loads(line.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        hint = " JSON Lines has one whole object on each line." if number else ""
        place = number or error.lineno
        raise InputError(f"line {place} is not valid JSON ({error.msg}).{hint}") from error
    except RecursionError as error:
        raise InputError("its JSON is nested too deeply to be a table.") from error


def _document_records(document: Any) -> Iterable[Any]:
    """The rows of a list, of columns as lists, or of any layout of pandas' `to_json` with names."""
    if isinstance(document, list):
        return document
    parts = list(document.values())
    try:
        if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
            names = list(map(str, document["columns"]))
            return [dict(zip(names, row, strict=True)) for row in document["data"]]
        tables = [p for p in parts if isinstance(p, list) and p and isinstance(p[0], dict)]
        lists = [part for part in parts if isinstance(part, list)]
        if len(tables) == len(lists) == 1:  # the rows, beside a schema or remarks
            return tables[0]
        if len(lists) == len(parts):
            return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    except (TypeError, ValueError) as error:
        raise InputError("the lists in its JSON differ in length, so they are no table.") from error
    if not all(isinstance(part, dict) for part in parts):
        return [document]
    if all(map(str.isdigit, document)) and not all(map(str.isdigit, parts[0])):
        return parts
    rows = dict.fromkeys(row for part in parts for row in part)
    return ({name: cells.get(row) for name, cells in document.items()} for row in rows)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in record.items():
        name = prefix + key.strip()
        cells |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return cells
