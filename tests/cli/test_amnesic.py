import json

import pandas as pd
import pytest

from repro import amnesic_probe, read_conllu
from repro.amnesic import ProbedModel
from repro.cli import main
from repro.study import toy


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    return {
        "model": toy.train_model(folder / "model", seed=0, steps=1),
        "train": toy.write_treebank(folder / "train.conllu", 30, seed=1),
        "test": toy.write_treebank(folder / "test.conllu", 10, seed=2),
    }


@pytest.fixture
def run(paths, capsys):
    def run(options, *more):
        own, usual = [*options.split(), *map(str, more)], paths | {"selectivity": "none"}
        given = [f"--{name}={value}" for name, value in usual.items() if f"--{name}" not in own]
        with pytest.raises(SystemExit) as stop:
            main(["amnesic", *given, *own])
        return stop.value.code, capsys.readouterr()

    return run


def test_the_command_equals_the_call(run, paths, tmp_path):
    options = "--property dep --layers 0 head --erasers mp,leace --masked --draws 2 --seed 3"
    code, output = run(f"{options} --train-pieces 200 --test-pieces 50 --json --out", tmp_path)
    expected = amnesic_probe(
        **paths,
        property="dep",
        layers=[0, "head"],
        erasers=["MP", "LEACE"],
        masked=True,
        draws=2,
        selectivity=None,
        train_pieces=200,
        test_pieces=50,
        random_state=3,
    )
    assert code == 0
    assert json.loads(output.out) == expected.to_dict()
    assert "dropout" in set(expected.controls["control"])
    assert (tmp_path / "layers.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv(tmp_path / "selectivity.csv")["gain"].empty
    saved = pd.read_csv(tmp_path / "behaviour.csv")
    assert saved["kl"].tolist() == pytest.approx(expected.behaviour["kl"].tolist())


def test_plain_output_comes_layer_by_layer(run, monkeypatch, capsys):
    at, printed = ProbedModel._at, []

    def watched(*arguments):
        printed.append(capsys.readouterr().out)
        return at(*arguments)

    monkeypatch.setattr(ProbedModel, "_at", watched)
    code, output = run("--property Number --erasers MP --layers 1 head")
    assert code == 0 and printed[0] == ""
    assert printed[1].startswith("Layer 1\n") and "vs placebo" in printed[1]
    assert output.out.startswith("Layer head\n") and len(output.out.splitlines()) < 15
    assert "gold" not in output.out
    assert "Unmasked: the model saw" in output.out
    assert output.out.splitlines()[-1].startswith("Answer (")
    assert "unmasked, erasing Number" in output.out.splitlines()[-1]


@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_excel"])
def test_a_table_gives_what_its_treebank_does(run, paths, tmp_path, monkeypatch, write):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, spelling in {"train": str.upper, "test": str.lower}.items():
        words = read_conllu(paths[name])
        table = {
            "Text": "s" + words["sentence"].astype(str),
            "Token": words["form"],
            "Tag": words["upos"].map(spelling),
        }
        with (tmp_path / name).open("wb") as file:
            getattr(pd.DataFrame(table), write)(file, index=False)
    columns = "--word token --sentence Text --label Tag"
    quick = "--erasers MP --draws 2 --placebos 2 --json"
    code, output = run(f"{quick} --train ~/train --test ~/test {columns} --out ~/out")
    found, expected = json.loads(output.out), json.loads(run(f"{quick} --property upos")[1].out)
    assert code == 0 and (tmp_path / "out/result.json").exists()
    assert all(found[name] == expected[name] for name in ("probing", "behaviour", "controls"))


def test_the_example_runs_with_no_test_file_and_with_a_task(paths, tmp_path, capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["amnesic", *map(str, arguments)])
        return stop.value.code

    file = tmp_path / "words.csv"
    assert (command("--example", file), command("--example", file)) == (0, 2)
    assert "already exists" in capsys.readouterr().err
    options = "--property number --task upos --draws 2 --placebos 0 --selectivity none --json"
    erasers = "--erasers", "mp,leace,", "within", "MP, within"
    assert command("--model", paths["model"], "--train", file, *erasers, *options.split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert [row["method"] for row in found["directions"]] == ["MP", "LEACE, within", "MP, within"]
    assert "in 320 sentences" in found["notes"][2] and "in 80 sentences" in found["notes"][3]


def test_a_folder_that_cannot_be_written_is_found_before_the_work(run, paths):
    code, output = run("--property upos --model no/such-model --out", paths["train"] / "out")
    assert code == 2 and "Cannot write in the folder" in output.err


def test_a_table_without_the_columns_lists_those_it_has(run, tmp_path):
    (tmp_path / "words.csv").write_text("id,token,tag\n1,dog,N\n")
    code, output = run("--property tag --train", tmp_path / "words.csv")
    assert code == 2 and "no column 'form'. The columns are: 'id', 'token', 'tag'" in output.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--property Case", "It has: upos, deprel, Number."),
        ("--property upos --layers 1 7", "no layer 7"),
        ("--property upos --test absent.conllu", "no file absent.conllu"),
    ],
)
def test_a_mistake_ends_in_one_line(run, options, message):
    code, output = run(options)
    assert (code, output.out) == (2, "")
    assert message in output.err.splitlines()[-1]
