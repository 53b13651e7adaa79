"""What was written against a release, or stored with it, still works.

The folder 0.1.0 was recorded at commit fa4855f. Nothing in it may be edited.
"""

import importlib
import json
import pickle
import runpy
import subprocess
import sys
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from repro import load_eraser
from repro.study.runs import Store, published

HERE = Path(__file__).parent
RELEASE = HERE / "0.1.0"
now = SimpleNamespace(**runpy.run_path(str(HERE / "interface.py")))
THEN, ERASED, CELLS = (
    json.loads((RELEASE / f"{name}.json").read_bytes()) for name in ("interface", "erased", "cells")
)
ROWS = pd.read_csv(RELEASE / "rows.csv")
X, y, z = ROWS.iloc[:, :6].to_numpy(), ROWS["y"].to_numpy(), ROWS["z"].to_numpy()


def accepts_every_call(old, new):
    """The old parameters keep their names, places and defaults, and new ones are optional."""
    positional = [[p for p in side if " POSITIONAL" in p] for side in (old, new)]
    in_place = all(b.startswith(a) for a, b in zip(*positional, strict=False))
    kept = all(any(b.startswith(a) for b in new) for a in old)
    added = (b for b in new if not any(b.startswith(a) for a in old))
    return in_place and kept and all(len(b.split()) > 2 or " VAR_" in b for b in added)


def test_a_changed_signature_is_noticed():
    a, b, c = "a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 1", "c KEYWORD_ONLY"
    assert accepts_every_call([a, b], [a, b, f"{c} 0"])
    for new in ([a], [b, a], [a, b, c], [a, b.replace("1", "2")]):
        assert not accepts_every_call([a, b], new)


def test_names_and_their_parameters():
    broken = []
    for path, old in THEN["python"].items():
        module, name = path.split(":")
        *owners, last = name.split(".")
        owner = reduce(getattr, owners, importlib.import_module(module))
        if not hasattr(owner, last):
            broken.append(path)
        elif old and not accepts_every_call(old, now.parameters(getattr(owner, last))):
            broken.append(f"{path}(...)")
    assert len(THEN["python"]) > 200 and broken == []


def test_flags_and_their_defaults():
    flags = now.flags()
    for command, old in THEN["flags"].items():
        assert old.items() <= flags[command].items()


def test_page_parameters():
    pages = now.page_parameters(HERE.parents[1] / "book")
    for page, old in THEN["pages"].items():
        assert set(old) <= set(pages[page]), page


@pytest.mark.parametrize("name", ERASED)
def test_saved_erasers(name):
    eraser = load_eraser(RELEASE / f"{name}.safetensors")
    np.testing.assert_allclose(eraser.transform(X[:3]), ERASED[name], atol=1e-8)


def test_a_pickled_eraser_goes_on_fitting():
    for name, eraser in pickle.loads((RELEASE / "halfway.pickle").read_bytes()).items():
        assert not np.allclose(eraser.transform(X[:3]), ERASED[name], atol=1e-3)
        rest = type(eraser)(**eraser.get_params()).partial_fit(X[60:], y[60:], concept=z[60:])
        for whole in (eraser.merge(rest), eraser.partial_fit(X[60:], y[60:], concept=z[60:])):
            np.testing.assert_allclose(whole.transform(X[:3]), ERASED[name], atol=1e-8)


def test_other_pickles():
    fitted = pickle.loads((RELEASE / "fitted.pickle").read_bytes())
    assert fitted.pop("probe").score(X, z) > 0.8
    result = fitted.pop("audit")
    assert result.verdict in repr(result) and result.to_dict()["verdict"] == result.verdict
    for name, eraser in fitted.items():
        np.testing.assert_allclose(eraser.transform(X[:3]), ERASED[name], atol=1e-8)
        assert eraser.fit(X, concept=z).rank_ > 0


@pytest.mark.parametrize(
    "path",
    [
        "amnesic._result.AmnesicResult",
        "auditing._table.TableAudit",
        "models._classifier.Classifier",
        "models._estimator.TextClassifier",
        "models._text.TextEncoder",
    ],
)
def test_pickle_finds_a_class_where_it_stood(path):
    module, name = f"repro.{path}".rsplit(".", 1)
    assert pickle.loads(f"c{module}\n{name}\n.".encode()).__name__ == name


def test_a_stored_cell():
    stored = json.loads((RELEASE / "cell.json").read_bytes())
    cell = Store(HERE).read("0.1.0", "cell")
    pd.testing.assert_frame_equal(
        cell.table, pd.DataFrame(stored["rows"], columns=stored["columns"])
    )
    assert (cell.config, cell.provenance) == (stored["config"], stored["provenance"])


@pytest.mark.parametrize("name", CELLS)
def test_published_cells_keep_their_keys_until_the_version_rises(name):
    from repro.study.experiments import experiment

    chosen = experiment(name)
    cells = {cell.key: cell for cell in published().cells(name)}
    assert cells and (chosen.version > 1 or set(CELLS[name]) <= set(cells))
    for key, cell in cells.items():
        assert [chosen.key(c) for c in chosen.combinations("laptop", cell.config)] == [key]


def test_the_library_imports_neither_the_study_nor_its_peer():
    code = "import sys; from repro import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "repro.erasure" in loaded
    assert not [name for name in loaded if name.startswith(("repro.study", "concept_erasure"))]
