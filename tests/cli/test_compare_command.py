"""`repro compare`, as a user runs it: an eraser in a file of the current folder."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from repro import cli

ERASER = """
from helper import FACTOR

class My_Eraser:
    def fit(self, X, y, concept):
        pass

    def transform(self, X):
        return {}
"""


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def folder(own_cache, caches, tmp_path, monkeypatch):
    """Our own rows are computed once for all of these tests."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(caches, own_cache)
    Path("helper.py").write_text("FACTOR = 1")
    yield
    shutil.copytree(own_cache, caches, dirs_exist_ok=True)


def compare(*names, status=0):
    with pytest.raises(SystemExit, match=f"^{status}$"):
        cli.main(["compare", *names, "--profile", "smoke", "--out", "out"])


def shares(name):
    table = pd.read_csv("out/compare.csv")
    return table.loc[table["eraser"] == name, ["left", "kept"]].round(6).to_numpy()


def test_a_newcomer_stands_in_the_table_and_an_edit_of_its_source_counts(capsys):
    Path("=mine.py").write_text(ERASER.format("FACTOR * X"))
    compare("=mine:My_Eraser")
    assert shares("'=mine:My_Eraser").tolist() == [[1, 1]] * 4  # and no formula
    assert shares("ideal edit")[:, 0] == pytest.approx(0, abs=1e-4)
    assert r"=mine:My\_Eraser & 1.00 $\pm$ 0.00" in Path("out/compare.tex").read_text("utf-8")
    assert Path("out/compare.png").read_bytes().startswith(b"\x89PNG")
    assert "=mine:My_Eraser" in capsys.readouterr().out

    # The same length and time, which is all that Python's bytecode cache looks at.
    stamp = Path("helper.py").stat()
    Path("helper.py").write_text("FACTOR = 2")
    os.utime("helper.py", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    compare("=mine:My_Eraser")
    assert shares("'=mine:My_Eraser").tolist() == [[2, 2]] * 4
    assert "our rows are cached" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("mine:My_Eraser", "1 / 0", "mine:My_Eraser failed on synthetic: ZeroDivisionError"),
        ("mine.py:My_Eraser", "X[:, 1:]", "and gave (3200, 127)"),
        ("mine:My_Eraser", "X * float('nan')", "gave NaN"),
        ("mine:My_Eraser", "(", "Cannot import mine:My_Eraser: SyntaxError"),
        ("mine:Other", "X", "has no attribute 'Other'"),
        ("theirs:My_Eraser", "X", "No module named 'theirs'"),
        ("mine", "X", "MODULE:CLASS"),
    ],
)
def test_a_faulty_eraser_gets_one_line(name, body, message, capsys):
    Path("mine.py").write_text(ERASER.format(body))
    compare(name, status=2)
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and not Path("out").exists()
