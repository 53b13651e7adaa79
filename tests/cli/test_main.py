import numpy as np
import pytest
import torch

from repro import cli
from repro.auditing import example_table


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_a_lack_of_memory_is_one_line(allocate, monkeypatch, capsys):
    monkeypatch.setattr(cli, "app", lambda *_, **__: allocate(2**55))
    with pytest.raises(SystemExit, match=r"^2$"):
        cli.main([])
    [line] = capsys.readouterr().err.splitlines()
    assert "not enough memory" in line


def test_a_fault_of_ours_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(cli, "app", lambda *_, **__: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        cli.main([])


AUDIT = "audit {file} --task sentiment --concept genre --score shortcut_score"


def refusal(command, capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        cli.main(command.split())
    [line] = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("audit.json", AUDIT),
        ("audit.html", AUDIT),
        ("categories.csv", "amnesic --model none --property p --train {file}"),
        ("result.json", "amnesic --model none --property p --train other --test {file}"),
    ],
)
def test_out_never_overwrites_an_input(name, command, tmp_path, capsys):
    (file := tmp_path / name).write_text(content := example_table(200).to_csv())
    assert "is an input" in refusal(f"{command.format(file=file)} --out {tmp_path}", capsys)
    assert file.read_text() == content


@pytest.mark.parametrize(
    "command",
    [
        AUDIT + " --concept=text",
        AUDIT + " --logits --probabilities",
        "amnesic --model m --train t --property a --label b",
        "run audit-calibration --set seed=1 --set seed=2",
    ],
)
def test_no_flag_silently_replaces_itself(command, capsys):
    assert "twice" in refusal(command, capsys)
