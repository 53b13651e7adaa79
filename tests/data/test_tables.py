import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import zipfile

import numpy as np
import pandas as pd
import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from repro.data import _tables
from repro.data._columns import column, labels, numbers, texts
from repro.data._tables import read_table
from repro.errors import InputError

CLEAN = pd.DataFrame(
    {
        "text": ['Café, "très" bon', "two\nlines; here", "plain", "€5"],
        "label": ["EU", "None", "EU", "007"],
        "score": [0.25, -1.5, 3.0, 1e-05],
    }
)
CSV = CLEAN.to_csv(index=False)


def workbook(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def arrow(writer, frame=CLEAN):
    table = pyarrow.Table.from_pandas(frame)
    options = pyarrow.ipc.IpcWriteOptions(compression="zstd")
    with writer(content := io.BytesIO(), table.schema, options=options) as file:
        file.write(table)
    return content.getvalue()


ROWS = [list(CLEAN.columns), *CLEAN.to_numpy().tolist()]
SAVED = {
    "csv": CSV.encode(),
    "with an index": CLEAN.to_csv().encode(),
    "tabs": CLEAN.to_csv(index=False, sep="\t").encode(),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=",").encode(),
    "named delimiter": ("sep=;\r\n" + CLEAN.to_csv(index=False, sep=";")).encode(),
    "utf-8 with a mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-be"),
    "windows-1252": CSV.encode("cp1252"),
    "windows lines": CLEAN.to_csv(index=False, lineterminator="\r\n").encode(),
    "title": ("Scores, March\n\n" + CSV).encode(),
    "padded title": ("Scores,,\nBy:,me,\n,,\n" + CSV).encode(),
    "empty rows": CSV.replace("plain", ",,\n\nplain").encode() + b"\n,,\n",
    "repeated header": CSV.replace("plain", "text,label,score\nplain").encode(),
    "loose header": CSV.replace("text,label,score", "Text , LABEL,score ").encode(),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": zipped(table=CSV),
    "utf-32": CSV.encode("utf-32"),
    "feather": arrow(pyarrow.ipc.new_file),
    "arrow stream": arrow(pyarrow.ipc.new_stream),
    **{f"json by {way}": CLEAN.to_json(orient=way) for way in ("columns", "index", "split")},
    **{f"indented {way}": CLEAN.to_json(orient=way, indent=1) for way in ("columns", "table")},
    "json under a key": json.dumps({"model": "m", "results": CLEAN.to_dict("records")}),
    "json of lists": json.dumps(CLEAN.to_dict("list")),
    "json lines": CLEAN.to_json(orient="records", lines=True).encode(),
    "json list": CLEAN.to_json(orient="records", indent=2).encode(),
    "parquet": CLEAN.to_parquet(),
    "xlsx": workbook(about=[["Made in March"]], data=[["Scores"], [], *ROWS]),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "table")

    return read


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, way):
    table = read(SAVED[way])
    assert texts(table, "text").tolist() == CLEAN["text"].tolist()
    assert labels(table, "label").tolist() == CLEAN["label"].tolist()
    assert numbers(table, "score").tolist() == pytest.approx(CLEAN["score"].tolist())


@pytest.mark.parametrize(
    "rows",
    [
        [['"Oh', "a"], ['so" he said', "b"]],
        [['"Great, then dull', "0"], ["fine", "1"], ['it is 15"', "1"], ["works", "0"]],
        [['"Both ends', 'of one line"', "1"], ["a", "b", "0"]],
        [["1", '"last column'], ['first column"', "2"]],
        [["1", '"never closed, no'], *[["2", "a, b"]] * 5],
        [['"Whole"', "1"], ['a 5" nail', "0"]],
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_stray_quotation_marks_between_tabs_are_text(read, rows, newline):
    header = ["a", "b", "c"][: len(rows[0])]
    assert read(newline.join(map("\t".join, [header, *rows]))).to_numpy().tolist() == rows


def test_texts_of_several_lines_are_not_taken_for_rows(read):
    frame = pd.DataFrame({"a": ["Dear Jo,\nthanks", "one\ntwo", "so, so, so\nlong"], "b": "1"})
    assert read(frame.to_csv(index=False))["a"].tolist() == frame["a"].tolist()


def test_json_keeps_long_identifiers_and_nested_keys(read):
    table = read('{"id": 9007199254740993, "a": {"b": 1}}\n{"a": {"b": 2}}\n')
    assert texts(table, "id")[1] == "9007199254740993"
    assert numbers(table, "a.b").tolist() == [1, 2]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('ab" \n', max_size=6).map("x{}".format), min_size=1, max_size=5),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.permutations(["text", "label"]),
)
def test_a_tsv_that_pandas_quoted_reads_back(read, cells, quoting, order):
    frame = pd.DataFrame({"text": [*cells, "a\ttab"], "label": "1"})[order]
    content = frame.to_csv(sep="\t", index=False, quoting=quoting, lineterminator="\n")
    assert read(content).to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "row 4 has more cells"),
        ('a,b\n1,2\n"open,2\n3,4\n', "line 3 is misplaced or never closed"),
        ("a,b\né,1\n".encode() + "é,2\n".encode("cp1252"), "encoding is mixed"),
        ('{"a": 1}\n{"a": \n', "JSON.* line 3"),
        ('{"a": 1}\n[1]\n', "JSON.* line 2"),
        ('# remark\n{"a": 1}\n', "JSON.* line 1"),
        (b"a,b\n\0\0", "not text"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (SAVED["parquet"][:-20], "Parquet.* corrupted"),
        (SAVED["xlsx"][:-200], "BadZipFile"),
        (SAVED["gzip"][:-20], "Compressed file ended"),
        (SAVED["bzip2"][:-20], "Compressed file ended"),
        (SAVED["xz"][:-20], "Compressed file ended"),
        (SAVED["feather"][:-20], "Not an Arrow file"),
        (zipped(dev=CSV, test=CSV), "zip archive of 2 files"),
        (pickle.dumps(ROWS), "is a pickle"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "LFS pointer"),
        (CLEAN.to_json(orient="values"), "dict|no rows"),
        ('{"a": [1, 2], "b": [1]}', "same length"),
        ('// remark\n{\n "a": [1, 2]\n}', "JSON.* line 1"),
        ("a,b\nпривет,1\n".encode("cp1251"), "Save it as UTF-8"),
        ("[" * 100_000, "RecursionError"),
        ('a,b\n"x,1\ny,2\nz",3\n', "line 2 enclose lines"),
        ('a,b\nw,0\n"x,1\nz",3\n', "line 3 enclose lines"),
        ('a\tb\tc\r"x\t1\t1\ny\t2\ny\t2\t2\r\nz"\t3\t3\r', "line 2 enclose lines"),
        ("a,b\n" + "é,2\n" * 2 + "\0", "not text"),
        ('a\tb\n"x\t1\ny"\t2\n5" wide\t3\n"in\npieces"\t4\n', "line 2 enclose lines"),
        (workbook(dev=ROWS, test=ROWS), r"several sheets .*\(dev, test\)"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch, pack):
    monkeypatch.setattr(_tables, "MAX_BYTES", 1000)
    assert len(read(pack(b"a,b\n" + b"1,2\n" * 200))) == 200
    with pytest.raises(InputError, match="more than the limit"):
        read(pack(b"a,b\n" + b"1,2\n" * 300))


def test_the_size_limit_counts_unpacked_columns(read, monkeypatch):
    monkeypatch.setattr(_tables, "MAX_BYTES", 5000)
    with pytest.raises(InputError, match="more than the limit"):
        read(arrow(pyarrow.ipc.new_file, pd.DataFrame({"a": np.zeros(1000)})))


def test_a_wrong_column_name_lists_the_right_ones(read):
    with pytest.raises(InputError, match=r"no column 'lable'.* 'text', 'label', 'score'"):
        column(read(CSV), "lable")
    with pytest.raises(InputError, match="2 columns are called 'a'"):
        column(read("a,a\n1,2\n"), "a")


def test_identical_twin_columns_are_one(read):
    assert numbers(read("a,b,a,A\n1,x,1,0\n,x,,0\n"), "a").fillna(-1).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n0,x\n1,x\nNA,x\n", ["0", "1", "gap"]),
        ("a,b\nTRUE,x\nFALSE,x\n#N/A,x\n", ["TRUE", "FALSE", "gap"]),
        ('"a","b"\n"EU",1e-04\n"AS",NA\nNA,TRUE\n', ["EU", "AS", "gap"]),  # R's write.csv
        ("a,b\nEU,1\nNA,2\n", ["EU", "NA"]),
        ("a,b\n1,x\n2,x\nNone,x\n", ["1", "2", "None"]),
    ],
)
def test_na_is_a_gap_or_a_label_where_only_one_makes_sense(read, content, expected):
    assert labels(read(content), "a").fillna("gap").tolist() == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["EU", "AS", "NA"], "'NA' could be a label or a gap"),
        (["clerk", "nurse", "?"], "could be a label or a gap"),
        (["Xxxx", "xxxx", "XXXX"], "differ only in case"),
    ],
)
def test_labels_that_could_mean_two_things_are_refused_unless_they_are_a_category(cells, cause):
    table = pd.DataFrame({"a": cells})
    with pytest.raises(InputError, match=cause):
        labels(table, "a")
    assert labels(table.astype("category"), "a").tolist() == cells


@pytest.mark.parametrize("mark", [" ", "\t", ","])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_table_as_r_writes_it(read, mark, numbered):
    rows = [['"1"'] * numbered + ['"no way"', score] for score in ("-3.2", "NA", "4")]
    table = read("\n".join(map(mark.join, [['"label"', '"score"'], *rows])) + "\n")
    assert texts(table, "label").tolist() == ["no way"] * 3
    np.testing.assert_array_equal(numbers(table, "score"), [-3.2, np.nan, 4])


@pytest.mark.parametrize("cells", [["£", "€5"], ["—", "…"], ["ÀÉÎ"], ["½ × ±"], ["\x1b[0m", "é"]])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "cp1252"])
def test_symbols_do_not_mislead_about_the_encoding(read, cells, encoding):
    for label in ("1", "10"):  # only an even number of bytes can pass for UTF-16
        text = "text\tlabel\n" + "".join(f"{cell}\t1\n" for cell in cells) + f"end\t{label}\n"
        assert read(text.encode(encoding))["text"].tolist() == [*cells, "end"]


def test_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "table.csv").write_bytes(SAVED["csv"])
    assert len(read_table("~/table.csv")) == 4


def test_labels_that_differ_in_case_or_spaces_take_the_commonest_spelling():
    table = pd.DataFrame({"a": ["no  way", "No way", "No way ", "1.0", 1, "1.10", " ", None]})
    assert labels(table, "a", "merge").fillna("gap").tolist() == [
        *["No way"] * 3,
        *["1", "1", "1.10", "gap", "gap"],
    ]


def test_numbers_know_gaps_and_percentages(read):
    parsed = numbers(read("a;b\n12,5 %;x\nNA;x\n;x\n−125%;x\n"), "a")
    np.testing.assert_array_equal(parsed, [0.125, np.nan, np.nan, -1.25])


@pytest.mark.parametrize(
    ("other", "cell", "cause"),
    [
        ("1", "high", "not a finite"),
        ("1", "inf", "not a finite"),
        ("1", "1,234", "thousands"),
        ("804", "1.362", "thousands"),
        ("5%", "3.9", "Use one scale"),
    ],
)
def test_a_doubtful_number_is_named_with_its_row(read, other, cell, cause):
    with pytest.raises(InputError, match=f"Row 4 of the column 'a' holds '{cell}'.*{cause}"):
        numbers(read(f"a;b\n{other};x\n\n{cell};x\n"), "a")


def test_three_decimals_are_not_taken_for_thousands(read):
    assert numbers(read("a,b\n1.362,x\n2,x\n"), "a").tolist() == [1.362, 2]


def test_minus_100_is_no_label(read):
    assert labels(read("a,b\n1,x\n-100,x\n"), "a").isna().tolist() == [False, True]
