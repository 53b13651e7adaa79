"""The benchmarks run, and notice a wrong answer. Nothing here is timed."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def test_every_pair_agrees_at_toy_size():
    groups = ["scrub", "erasers", "bert", "audit", "scale"]  # the book's build has its own tests
    command = [sys.executable, "-m", "benchmarks", "--small", "--only", *groups]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert printed.count("  agree: ") == 13 and "MP fit, 20,000 rows" in printed


def with_dependencies(names):
    """These installed distributions, and all that pip would bring with them."""
    found, wanted = {}, list(names)
    while wanted:
        if (each := distribution(wanted.pop())).name not in found:
            found[each.name] = each
            needs = map(Requirement, each.requires or ())
            wanted += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found.values()


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_gpu_needs_only_what_the_manual_names(tmp_path):
    """On the CPU, in a Python that sees no other package. A few of the device tests will do."""
    manual = (ROOT / "book" / "reference" / "performance.py").read_text("utf-8")
    names = re.search(r"pip install (.*pytest.*)", manual)[1].split()
    (site := tmp_path / "site").mkdir()
    for each in with_dependencies(names):
        for top in {file.parts[0] for file in each.files} - {"..", *os.listdir(site)}:  # noqa: PTH208
            (site / top).symlink_to(each.locate_file(top))
    assert not {"platformdirs", "hypothesis", "concept_erasure"} & {p.name for p in site.iterdir()}
    command = ["make", "gpu", "DEVICE=cpu", "BIN=absent", f"PYTHON={sys.executable} -S"]
    settings = {"PYTHONPATH": str(site), "PYTEST_ADDOPTS": "-k 'classifier or fake'"}
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout and "  agree: " in done.stdout and "Left out" in done.stdout


def test_a_wrong_answer_is_noticed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks._pairs import Pair, close, measure

    def agrees(answer):
        return measure(Pair("", "", 1, lambda: answer, lambda: [1.0, 2.0], close))["agrees"]

    assert agrees([1.0, 2.0]) and not agrees([1.0, 2.01])
