"""The one reader for users' tables: delimited text, JSON, Parquet, Feather and xlsx."""

import bz2
import csv
import gzip
import json
import lzma
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, TypeAlias
from zipfile import ZipFile

import pandas as pd
import pyarrow
from charset_normalizer import from_bytes
from pyarrow import ipc, parquet

from repro.errors import InputError
from repro.files import INPUTS, AnyPath, existing_file, expand

Table: TypeAlias = AnyPath | pd.DataFrame

MAX_BYTES = 2**30  # after unpacking
_ZIP = b"PK\x03\x04"
_PACKED = {rb"\x1f\x8b": gzip, rb"BZh[1-9]1AY&SY": bz2, rb"\xfd7zXZ\0": lzma}
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or has a password. Save it as xlsx or CSV",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": (
        "a zstd, 7z, rar or tar archive. Unpack it first"
    ),
    rb"\x80[\x02-\x05]": "a pickle, and opening one can run code. Save it as Parquet or CSV",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html)": "a web page. Download the raw file",
}
# Nearly any bytes pass for Windows-1252, but these are pieces of UTF-8 or words of another script.
_NOT_WESTERN = rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}|\xef\xbb\xbf|\xf0\x9f|[\x80-\xff]{6}"
# What R's write.csv gives: every word is between quotation marks, and a gap is a bare NA.
_FROM_R = r'(?=")(?:"[^"]*+"|[^A-Za-z"]++|NA\b|NaN|Inf|TRUE|FALSE|(?<=\d)e)*+'
_QUOTED_BETWEEN_TABS = r'(?<![^\t\n])"(?:[^"\t\n]++|"")*+"(?![^\t\n])'


def read_table(path: AnyPath) -> pd.DataFrame:
    """Read a table, telling its format from its content. The index is the row's number in the file.

    No type is guessed: a cell of a text file or a sheet stays text, so `NA` and `007` survive.
    Only an empty cell is missing, or a bare `NA` in a file that quotes every word, as R's do.
    `labels`, `numbers` and `texts` give a column its meaning.
    """
    with reading(path) as content:
        if content.startswith(_ZIP):
            table = _read_xlsx(content)
        elif content.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
            table = _read_columnar(content)
        # JSON on the second line counts too, so that a remark above it is named as the fault.
        elif re.match(r'\s*(\[\s*)?\{|\s*\[\s*\[|.*\n\{(".*\})?\n', text := decode(content)):
            table = _read_json(text)
        else:
            table = _read_delimited(text)
        if table.empty:
            raise InputError("it has no rows of data.")
    return table.set_axis(table.index + 1)


def as_frame(table: Table) -> pd.DataFrame:
    return table.reset_index(drop=True) if isinstance(table, pd.DataFrame) else read_table(table)


def name_of(source: Table | None) -> str | None:
    """A table or a model as a report names it. Reports are passed on, so they hold no paths."""
    if isinstance(source, pd.DataFrame):
        return "a table"
    if source is None:
        return None
    return expand(source).resolve().name if expand(source).exists() else str(source)


@contextmanager
def reading(path: AnyPath) -> Iterator[bytes]:
    """Yield the file's bytes, unpacked. A failure in the block names the file and the cause."""
    INPUTS.add((file := existing_file(path)).absolute())
    try:
        with file.open("rb") as stream:
            content = _unpacked(stream.read(MAX_BYTES + 1))
        _require_small(len(content))
        for start, what in _REFUSED.items():
            if re.match(start, content):
                raise InputError(f"it is {what}.")
        yield content
    except InputError as error:
        raise InputError(f"Cannot read {file}: {error}") from error
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"Cannot read {file}: {type(error).__name__}: {error}") from error


def decode(content: bytes) -> str:
    """The text of UTF-8, UTF-16, UTF-32 or Windows-1252, with line feeds as its line ends."""
    encodings = [json.detect_encoding(content).removesuffix("-sig"), "cp1252"]
    found = from_bytes(content, cp_isolation=encodings, threshold=math.inf)
    match = min(found, key=lambda each: each.encoding == "cp1252", default=None)  # Unicode first
    if (
        match is None
        or "\0" in str(match)
        or (match.encoding == "cp1252" and re.search(_NOT_WESTERN, content))
    ):
        raise InputError("it is not text, or its encoding is mixed or unclear. Save it as UTF-8.")
    return re.sub(r"\r*\n|\r", "\n", str(match)).rstrip("\x1a")  # the end-of-file mark of DOS


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB. Keep only the columns "
            "that are needed, or a sample of the rows."
        )


def _unpacked(content: bytes) -> bytes:
    for start, library in _PACKED.items():
        if re.match(start, content):
            content = library.open(BytesIO(content)).read(MAX_BYTES + 1)
    if not content.startswith(_ZIP):
        return content
    archive = ZipFile(BytesIO(content))
    _require_small(sum(member.file_size for member in archive.filelist))
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
    if "[Content_Types].xml" in names:  # a workbook
        return content
    if len(names) != 1:
        raise InputError(f"it is a zip archive of {len(names)} files. Unpack the one you mean.")
    return archive.read(names[0])


def _read_columnar(content: bytes) -> pd.DataFrame:
    """A batch at a time, since compressed columns can be far larger than their file."""
    if content.startswith(b"PAR1"):
        batches = parquet.ParquetFile(BytesIO(content)).iter_batches()
    elif content.startswith(b"ARROW1"):
        file = ipc.open_file(content)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = ipc.open_stream(content)
    kept, size = [], 0
    for batch in batches:
        _require_small(size := size + batch.nbytes)
        kept.append(batch)
    columns = pyarrow.Table.from_batches(kept).flatten()
    return columns.to_pandas(ignore_metadata=True, integer_object_nulls=True)


def _read_json(text: str) -> pd.DataFrame:
    """One object a line, a list of objects, or a layout of pandas' `to_json` that has names."""
    with_commas = re.sub(r"\}([^\S\n]*\n\s*)\ufeff?\{", r"},\1{", text)
    # A gap makes floats of whole numbers, so a long identifier stays text.
    records = json.loads(f"[{with_commas}]", parse_int=lambda n: n if len(n) > 15 else int(n))
    match records:
        case [list() as rows]:
            records = rows
        case [{"columns": names, "data": rows}]:
            records = pd.DataFrame(rows, columns=names).to_dict("records")
        case [parts] if len(tables := [p for p in parts.values() if _is_records(p)]) == 1:
            records = tables[0]  # the rows, beside a schema or remarks
        case [columns]:
            table = pd.DataFrame(columns)
            records = (table.T if all(map(str.isdigit, columns)) else table).to_dict("records")
    return pd.json_normalize(records)  # joins nested keys with dots


def _is_records(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(row, dict) for row in value)


def _read_xlsx(content: bytes) -> pd.DataFrame:
    book = pd.ExcelFile(BytesIO(content))
    visible = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
    sheets = pd.read_excel(book, visible, header=None, dtype=str, na_filter=False)
    # A sheet of remarks has one row, or one column.
    tables = [name for name, cells in sheets.items() if min(cells.shape) > 1] or visible[:1]
    if len(tables) > 1:
        raise InputError(
            f"several sheets hold a table ({', '.join(tables)}). Save the one you mean on its own."
        )
    return _under_header(sheets[tables[0]])


def _read_delimited(text: str) -> pd.DataFrame:
    # The delimiter is the mark that most of the first lines have equally often.
    lines = re.sub(r'"[^"]*"', "", text[: 2**20]).split("\n")
    marks = " " if re.match(r'("[^"\n]*" )+"[^"\n]*"\n', text) else "\t;,|"  # R's write.table
    counts = Counter((mark, line.count(mark)) for mark in marks for line in lines if mark in line)
    delimiter, usual = max(counts, key=counts.__getitem__, default=(",", 1))
    if text.startswith('"') and lines[0] == delimiter * (usual - 1) != "":
        text = f'""{delimiter}{text}'  # R gives its column of row names no heading
    if re.fullmatch(_FROM_R, text):
        text = re.sub(r'("[^"]*")|NA', r"\1", text)
    # In many a TSV every line is a whole row, and quotation marks are plain text.
    plain = (
        delimiter == "\t"
        and '"' in re.sub(_QUOTED_BETWEEN_TABS, "", text)
        and len({line.count("\t") for line in text.split("\n") if line}) == 1
    )
    dialect = {
        "delimiter": delimiter,
        "quoting": csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        "skipinitialspace": True,
    }
    cells = pd.read_csv(
        BytesIO(text.encode()),
        names=range(_checked_width(text, dialect, usual)),
        dtype="string[pyarrow]",
        na_filter=False,
        skip_blank_lines=False,
        **dialect,
    )
    return _under_header(cells)


def _checked_width(text: str, dialect: dict[str, Any], usual: int) -> int:
    """The most cells in a row, once the quoting is found sound: pandas forgives a stray mark."""
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(re.findall(r".*\n?", text), strict=True, **dialect)
    mark, width, line = dialect["delimiter"], 1, 1
    enclosed: dict[int, bool] = {}  # the lines of rows that span several: is each a whole row?
    try:
        for row in reader:
            if reader.line_num > line:
                pieces = enumerate(mark.join(row).split("\n"), line)
                enclosed |= {number: piece.count(mark) == usual for number, piece in pieces}
            width, line = max(width, len(row)), reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"a quotation mark in the row from line {line} is misplaced or never closed. "
            'Inside a quoted cell, write one as "".'
        ) from error
    if sum(enclosed.values()) > 2 / 3 * len(enclosed):
        raise InputError(
            f"quotation marks from line {min(enclosed)} enclose lines that look like rows. "
            "Remove the stray marks or, if it is one cell, save the table as Parquet or JSON."
        )
    return width


def _under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """The rows under the header, less empty ones and repeats of the header."""
    cells = cells.fillna("")
    filled = (cells != "").astype(bool)
    filled = filled[filled.any(axis=1)]
    usual = filled.loc[:, filled.mean() > 0.5]
    if usual.empty:
        return usual
    # Unlike a title, the header names most of the usual columns, the last included.
    first = ((usual.mean(axis=1) > 0.5) & usual.iloc[:, -1]).idxmax()
    header, filled = cells.loc[first, filled.loc[first]], filled.loc[first:]
    beyond = filled.loc[:, header.index[-1] + 1 :].any(axis=1)
    if beyond.any():
        raise InputError(
            f"row {beyond.idxmax() + 1} has more cells than the header. Name every column, "
            "and put a cell that holds the delimiter between quotation marks."
        )
    body = cells.loc[filled.index, header.index]
    return body[(body != header).any(axis=1)].replace("", pd.NA).rename(columns=header.str.strip())
