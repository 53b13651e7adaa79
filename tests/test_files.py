from pathlib import Path

import pandas as pd
import pytest

from repro.data import read_table
from repro.errors import InputError
from repro.files import atomic, expand, together, writable_folder, write_csv


def content(folder):
    paths = sorted(folder.rglob("*"))
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_text() for p in paths}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_the_home_folder_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert writable_folder("~/a/b") == tmp_path / "a" / "b" and not content(tmp_path)
    with atomic(Path("~/one")) as temporary:
        temporary.write_text("1")
    with together("~") as folder:
        fill(folder, {"two": "2"})
    assert content(tmp_path) == {"one": "1", "two": "2"}
    assert expand("~$no such user.csv").name == "~$no such user.csv"


@pytest.mark.parametrize("name", ["file", "file/below", "new/" + "x" * 300])
def test_a_folder_that_cannot_be_made_is_refused(tmp_path, name):
    fill(tmp_path, {"file": "mine"})
    with pytest.raises(InputError, match="Cannot write in the folder"):
        writable_folder(tmp_path / name)
    assert content(tmp_path) == {"file": "mine"}


def test_files_replace_their_namesakes_only(tmp_path):
    fill(tmp_path, {"report": "old", "notes": "mine"})
    with together(tmp_path) as folder:
        fill(folder, {"report": "new", "model/weights": "new"})
        assert (tmp_path / "report").read_text() == "old"
    expected = {"model": False, "model/weights": "new", "notes": "mine", "report": "new"}
    assert content(tmp_path) == expected


def test_an_interrupted_block_leaves_not_even_the_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), together(tmp_path / "a" / "b") as folder:
        fill(folder, {"report": "new"})
        raise KeyboardInterrupt
    assert not content(tmp_path)


def test_a_name_that_is_taken_stops_every_move(tmp_path):
    fill(tmp_path, {"a": "old", "c/mine": "mine"})
    before = content(tmp_path)
    with pytest.raises(InputError, match="has that name"), together(tmp_path) as folder:
        fill(folder, dict.fromkeys("abc", "new"))
    assert content(tmp_path) == before


def test_no_cell_or_heading_is_a_formula(tmp_path):
    write_csv(pd.DataFrame({"=A1": ["@b"], "n": [-1]}), tmp_path / "table")
    assert (tmp_path / "table").read_text().split() == ["'=A1,n", "'@b,-1"]


@pytest.mark.parametrize("linked", [False, True])
def test_a_file_keeps_its_mode_and_a_link_its_target(tmp_path, linked):
    real = name = tmp_path / "real"
    real.touch(0o600)
    if linked:
        (name := tmp_path / "link").symlink_to(real)
    with atomic(name) as temporary:
        temporary.write_text("1")
    with together(tmp_path) as folder:
        fill(folder, {name.name: real.read_text() + "2", "new": ""})
    assert (real.read_text(), name.is_symlink()) == ("12", linked)
    assert real.stat().st_mode & 0o777 == 0o600 != (tmp_path / "new").stat().st_mode & 0o777


def test_a_table_that_was_read_is_never_written_over(tmp_path):
    fill(tmp_path, {"table.csv": "a,b\n1,2\n", "other.csv": "old"})
    (tmp_path / "alias").symlink_to(tmp_path)
    table = read_table(tmp_path / "table.csv")
    with pytest.raises(InputError, match="is an input"):
        write_csv(table, tmp_path / "alias" / "table.csv")
    write_csv(table[["a"]], tmp_path / "other.csv")
    assert [(tmp_path / name).read_text() for name in ("table.csv", "other.csv")] == [
        "a,b\n1,2\n",
        "a\n1\n",
    ]
