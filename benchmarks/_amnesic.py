"""The command `repro amnesic` on three layers of a decoder, beside that of the last release."""

import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._pairs import Pair, Setup
from repro.study.corpora.sources import ewt_path

_ROOT, _RELEASE = Path(__file__).parents[1], "3f04cdb"
_OPTIONS = (
    "--model distilbert/distilgpt2 --property upos --erasers LEACE --layers 1 3 5 "
    "--train-pieces 4000 --test-pieces 500"
)


def pairs(setup: Setup) -> Iterator[Pair]:
    if setup.generated:
        print("\nLeft out, since it needs a model and a treebank: repro amnesic")
        return
    release = ["git", "archive", "--format=zip", _RELEASE, "src"]
    archive = BytesIO(subprocess.check_output(release, cwd=_ROOT))
    given = ["--train", ewt_path("train"), "--test", ewt_path("test"), f"--device={setup.device}"]

    def run(checkout: Path, *more: str) -> str:
        command = [sys.executable, "-m", "repro", "amnesic", *_OPTIONS.split(), *given, *more]
        environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
        return subprocess.check_output(command, env=environment, text=True)

    with TemporaryDirectory() as folder:
        zipfile.ZipFile(archive).extractall(folder)
        yield Pair(
            "repro amnesic, three layers of DistilGPT2, 4,000 pieces, one eraser",
            "the last release",
            3,
            lambda: run(_ROOT),
            lambda: run(Path(folder), "--json"),  # which does the same work as its plain output
            _compare,
            repeats=2,
        )


def _compare(printed: str, stored: str) -> tuple[bool, str]:
    lines = [line.split() for line in printed.splitlines()]
    ours = [float(words[4]) for words in lines if words[:1] == ["LEACE"]]
    rows = json.loads(stored)["behaviour"]
    peer = [round(row["accuracy"], 3) for row in rows if row["intervention"] == "erased"]
    return ours == peer != [], f"accuracy after erasure is {ours} against {peer}"
