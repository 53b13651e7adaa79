import inspect
import io
import json
import subprocess
import sys

import numpy as np
import pytest

import repro
from repro.auditing import example_table
from repro.cli import _audit, main

COLUMNS = ["--task", "sentiment", "--concept", "genre"]


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


@pytest.fixture
def reviews(tmp_path, capsys):
    assert run("example", tmp_path / "reviews.csv") == 0
    capsys.readouterr()
    return tmp_path / "reviews.csv"


def test_the_verdict_is_printed_and_the_report_is_written(reviews, tmp_path, capsys):
    arguments = ["audit", reviews, *COLUMNS, "--score", "shortcut_score"]
    assert run(*arguments) == 0
    assert capsys.readouterr().out.startswith("Verdict: depends\n")
    flags = ["--json", "--margin", 0.5, "--resamples", 99, "--classes", "Negative, positive"]
    assert run(*arguments, *flags, "--out", tmp_path / "new") == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["verdict"], printed["p_value"], printed["n"]) == ("negligible", 0.01, 2000)
    assert printed == json.loads((tmp_path / "new/audit.json").read_bytes())
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == [
        "audit.html",
        "audit.json",
    ]


def test_bad_input_is_one_line_and_status_2(reviews, capsys):
    assert run("audit", reviews, *COLUMNS, "--score", "logit") == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "'clean_score', 'shortcut_score'" in line


def test_the_example_overwrites_nothing(reviews):
    before = reviews.read_bytes()
    assert run("example", reviews, "--rows", 10) == 2
    assert reviews.read_bytes() == before


def test_every_option_of_audit_has_a_flag():
    renamed = {"scores": "score"}
    options = {renamed.get(name, name) for name in inspect.signature(repro.audit).parameters}
    assert options <= set(inspect.signature(_audit.audit).parameters)


def test_a_table_of_scores_needs_neither_torch_nor_transformers(reviews, tmp_path):
    arguments = ["audit", reviews, *COLUMNS, "--score", "clean_score", "--out", tmp_path]
    command = [sys.executable, "-X", "importtime", "-m", "repro", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "transformers"}


def test_the_flags_say_how_to_read_the_scores(tmp_path, capsys):
    table = example_table(400)
    chance = 1 / (1 + np.exp(-table["shortcut_score"]))
    table = table.assign(
        percent=100 * chance,
        confidence=np.maximum(chance, 1 - chance),
        label=np.where(chance > 0.5, "POSITIVE", "NEGATIVE"),
    )
    table.to_csv(tmp_path / "t.csv", index=False)

    def printed(*flags):
        assert run("audit", tmp_path / "t.csv", *COLUMNS, *flags, "--json") == 0
        return json.loads(capsys.readouterr().out)

    logits = printed("--score", "shortcut_score")
    percent = printed("--score", "percent", "--scale", "percentages", "--threshold", 90)
    both = printed("--score", "confidence", "--predicted", "label")
    assert [x["scale"] for x in (logits, percent, both)] == ["logits", "percentages", "confidence"]
    assert percent["effect"] == pytest.approx(logits["effect"]) == both["effect"]
    assert percent["threshold"] == 90 and percent["cells"] != logits["cells"] == both["cells"]
    assert run("audit", tmp_path / "t.csv", *COLUMNS, "--score", "confidence") == 2
    assert "--predicted" in capsys.readouterr().err


def test_out_is_checked_before_the_table_is_read_and_a_failure_leaves_nothing(reviews, capsys):
    arguments = ["audit", reviews.with_name("absent.csv"), *COLUMNS, "--score", "x", "--out"]
    assert run(*arguments, reviews / "report") == 2
    assert "Cannot write in the folder" in capsys.readouterr().err
    assert run(*arguments, reviews.with_name("report")) == 2
    assert list(reviews.parent.iterdir()) == [reviews]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert run("example", "~/r.csv", "--rows", 100) == 0
    assert run("example", "~/r.csv") == 2
    assert run("audit", "~/r.csv", *COLUMNS, "--score", "clean_score", "--out", "~/report") == 0
    assert (tmp_path / "report/audit.html").exists()


def test_a_label_that_the_terminal_cannot_show_is_escaped(tmp_path, monkeypatch):
    example_table(200).replace("horror", "恐").to_csv(tmp_path / "t.csv")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), "cp1252"))
    assert run("audit", tmp_path / "t.csv", *COLUMNS, "--score", "clean_score") == 0
    sys.stdout.flush()
    assert rb"\u6050" in raw.getvalue()
