"""What was written against a release, or stored with it, still works.

The folder 0.1.0 was recorded at commit fa4855f, and the other at the commit that names it. Nothing
in them may be edited. An exception to the recorded interface has its upgrade step in CHANGELOG.md.
"""

import json
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from repro import load_eraser
from repro.study.experiments import EXPERIMENTS, experiment
from repro.study.runs import Store, published

HERE = Path(__file__).parent
FIRST, LAST = HERE / "0.1.0", HERE / "3f04cdb"
now = SimpleNamespace(**runpy.run_path(str(HERE / "interface.py")))
THEN = json.loads((LAST / "interface.json").read_bytes())
ROWS = pd.read_csv(FIRST / "rows.csv")
X, y, z = ROWS.iloc[:, :6].to_numpy(), ROWS["y"].to_numpy(), ROWS["z"].to_numpy()
WITHDRAWN = {"repro.auditing.audit_table": "erasers"}
NEW_DEFAULTS = {"probabilities KEYWORD_ONLY False": "probabilities KEYWORD_ONLY None"}  # in `audit`
LOST_PARAMETERS = {
    "practice/erase.py": {"second_text", "classes", "layer"},
    "bridge/clean-heads.py": {"corpora"},
}
every_release = pytest.mark.parametrize("release", [FIRST, LAST], ids=lambda folder: folder.name)


def erased(release):
    return json.loads((release / "erased.json").read_bytes())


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


@pytest.mark.parametrize("name", THEN["python"])
def test_names_and_their_parameters(name):
    found = resolve_name(name)
    old = [one for one in THEN["python"][name] if one.split()[0] != WITHDRAWN.get(name)]
    old = [NEW_DEFAULTS.get(one, one) for one in old]
    # No parameters are recorded for a result, which only the package makes.
    assert not old or accepts_every_call(old, now.parameters(found))


def test_flags_and_their_defaults():
    flags = now.flags()
    for command, old in THEN["flags"].items():
        assert all(flags[command][flag] == old[flag] for flag in old if flag.startswith("--"))


def test_a_page_keeps_its_parameters_or_the_changelog_says_where_it_went():
    root = HERE.parents[1]
    pages, changelog = (
        now.page_parameters(root / "book"),
        (root / "CHANGELOG.md").read_text("utf-8"),
    )
    for page, old in THEN["pages"].items():
        if page in pages:
            assert set(old) - set(pages[page]) == LOST_PARAMETERS.get(page, set()), page
        else:
            [moved] = re.findall(rf"`{page.removesuffix('.py')}`.* \| `(.+)` \|", changelog)
            assert f"{moved}.py" in pages


@every_release
def test_saved_erasers(release):
    for name, expected in erased(release).items():
        eraser = load_eraser(release / f"{name}.safetensors")
        np.testing.assert_allclose(eraser.transform(X[:3]), expected, atol=1e-8)
    with pytest.raises(ValueError, match="no running sums"):
        load_eraser(release / "leace.safetensors").partial_fit(X, concept=z)


@every_release
def test_a_pickled_eraser_goes_on_fitting_and_keeps_its_sums_when_saved(release, tmp_path):
    for name, pickled in pickle.loads((release / "halfway.pickle").read_bytes()).items():
        pickled.save(tmp_path / name)
        for eraser in (pickled, load_eraser(tmp_path / name)):
            assert not np.allclose(eraser.transform(X[:3]), erased(release)[name], atol=1e-3)
            rest = type(eraser)(**eraser.get_params()).partial_fit(X[60:], y[60:], concept=z[60:])
            for whole in (eraser.merge(rest), eraser.partial_fit(X[60:], y[60:], concept=z[60:])):
                np.testing.assert_allclose(whole.transform(X[:3]), erased(release)[name], atol=1e-8)


@every_release
def test_other_pickles(release):
    fitted = pickle.loads((release / "fitted.pickle").read_bytes())
    if release == FIRST:
        assert fitted.pop("probe").score(X, z) > 0.8
        result = fitted.pop("audit")
        assert result.verdict in repr(result) and result.to_dict()["verdict"] == result.verdict
    else:
        assert fitted["inlp"].probes_[0].score(X, z) > 0.8
    for name, eraser in fitted.items():
        np.testing.assert_allclose(eraser.transform(X[:3]), erased(release)[name], atol=1e-8)
        assert eraser.fit(X, y, concept=z).rank_ > 0


def test_a_stored_cell():
    stored = json.loads((FIRST / "cell.json").read_bytes())
    cell = Store(HERE).read("0.1.0", "cell")
    pd.testing.assert_frame_equal(
        cell.table, pd.DataFrame(stored["rows"], columns=stored["columns"])
    )
    assert (cell.config, cell.provenance) == (stored["config"], stored["provenance"])


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_published_cell_is_found_by_its_config(name):
    chosen = experiment(name)
    cells = {cell.key: cell for cell in published().cells(name)}
    assert cells
    for key, cell in cells.items():
        assert [chosen.key(c) for c in chosen.combinations("laptop", cell.config)] == [key]


def test_the_library_imports_neither_the_study_nor_its_peer():
    code = "import sys; from repro import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "repro.erasure" in loaded
    assert not [name for name in loaded if name.startswith(("repro.study", "concept_erasure"))]


def test_no_package_imports_the_private_module_of_another():
    source, found = HERE.parents[1] / "src" / "repro", []
    for path in source.rglob("*.py"):
        pattern = r"from repro\.(\w+)(?:\._\w+ import| import \(?\s*_)"
        owners = re.findall(pattern, path.read_text("utf-8"))
        found += [(path.relative_to(source).parts[0], owner) for owner in owners]
    assert len(found) > 20 and [pair for pair in found if pair[0] != pair[1]] == []
