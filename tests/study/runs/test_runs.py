import multiprocessing
import os
import signal
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from repro import cli
from repro.study import experiments
from repro.study.runs import Experiment, Store, obtain, runner, tidy, verify
from repro.tensor_file import trace

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
publish = partial(obtain, publish=True)
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@dataclass(frozen=True)
class Config:
    x: float = 0.0
    seeds: int = 1
    kappas: tuple[float, ...] = (0.5,)
    corpus: str = field(default="built-in", metadata={"names": ["built-in"]})


def square(config, device):
    trace().inputs["corpus"] = os.environ.get("TOY_DATA", "usual")
    return pd.DataFrame({"name": ["NA", "b"], "y": [config.x**2 / 3, float("nan")], "n": [1, 2]})


GRIDS = {profile: [{"x": [1, 2, 3]}] for profile in ("smoke", "laptop", "paper")}
TOY = Experiment("toy", "", 1, Config, square, GRIDS, lambda *_: {}, tolerance=0.01)


@pytest.fixture(autouse=True)
def own_published_store(tmp_path, monkeypatch):
    for module in ("repro.study.runs.runner", "repro.study.runs"):
        monkeypatch.setattr(f"{module}.published", lambda: Store(tmp_path / "published"))
    monkeypatch.setattr(runner, "_commit", lambda: "abc")
    monkeypatch.setitem(experiments.EXPERIMENTS, "toy", TOY)


def origins(experiment=TOY, **options):
    return [origin for _, origin in obtain(experiment, TOY.grid("laptop"), **options)]


def key(**settings):
    return TOY.key(*TOY.combinations("laptop", settings))


def test_equal_settings_share_a_key():
    assert key(x=1) == key(x=1.0) == key(x="1", seeds=1.0) == TOY.key(Config(x=1)) != key(x=2)
    assert key(x=0.1 + 0.7) == key(x=0.8)
    assert key(kappas="0.5, 0.9") == key(kappas=[0.5, 0.9])
    assert replace(TOY, version=2).key(Config()) != TOY.key(Config())


def test_a_field_added_later_keeps_old_keys():
    @dataclass(frozen=True)
    class Later(Config):
        extra: int = 7

    assert TOY.key(Later(x=2)) == key(x=2) != TOY.key(Later(x=2, extra=8))


def test_a_named_file_counts_by_its_content(tmp_path):
    first, second = tmp_path / "a,1.csv", tmp_path / "b.csv"
    first.write_text("same"), second.write_text("same")
    assert key(corpus=str(first)) == key(corpus=second)
    second.write_text("other")
    assert key(corpus=str(first)) != key(corpus=second)


def test_cells_are_computed_once_and_published_ones_win():
    assert origins() == ["computed"] * 3
    assert origins() == ["cached"] * 3
    with pytest.raises(ValueError, match="not published: toy x=1"):
        origins(published_only=True)
    [(cell, _)] = publish(TOY, [Config(x=2)])
    assert origins() == ["cached", "published", "cached"]
    assert {"commit", "packages", "device", "seconds", "inputs"} <= cell.provenance.keys()


def test_a_table_is_the_same_fresh_or_stored():
    fresh, stored = (tidy(cell for cell, _ in obtain(TOY, [Config(x=1)])) for _ in range(2))
    pd.testing.assert_frame_equal(fresh, stored)
    assert stored.loc[0, ["name", "y", "x"]].tolist() == ["NA", 0.33333, 1]


def test_a_damaged_cell_is_computed_again_but_a_newer_one_is_left(own_cache):
    origins()
    path = own_cache / "cells" / "toy" / f"{key(x=2)}.json"
    path.write_text(path.read_text()[:50])
    assert origins() == ["cached", "computed", "cached"]
    path.write_text('{"format": 99}')
    with pytest.raises(ValueError, match="Upgrade"):
        origins()


@pytest.mark.parametrize("change", [("1.3333", "1.3334"), ('"x": 2', '"x": 3'), ('"y"', '"z"')])
def test_a_changed_cell_that_still_parses_is_not_trusted(own_cache, tmp_path, change):
    def alter(folder, old, new):
        path = folder / "toy" / f"{key(x=2)}.json"
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))

    origins()
    alter(own_cache / "cells", "\n", "\r\n")
    assert origins() == ["cached"] * 3
    alter(own_cache / "cells", *change)
    assert origins() == ["cached", "computed", "cached"]
    list(publish(TOY, [Config(x=2)]))
    alter(tmp_path / "published", *change)
    with pytest.raises(ValueError, match=r"is damaged: .*checksum"):
        origins()


def test_format_version_1_still_opens():
    cell = Store(Path(__file__).parents[2] / "fixtures").read("cells-v1", "toy")
    assert cell.config == {"x": 2.0} and cell.provenance["seconds"] == 0.1
    assert cell.table.fillna(-1).to_dict("list") == {"name": ["NA", "b"], "y": [1.3333, -1]}


@needs_fork
def test_a_killed_run_loses_only_the_cell_in_progress():
    def die_at_three(config, device):
        return os.kill(os.getpid(), signal.SIGKILL) if config.x == 3 else square(config, device)

    run = multiprocessing.get_context("fork").Process(
        target=origins, args=[replace(TOY, compute=die_at_three)]
    )
    run.start(), run.join()
    assert run.exitcode == -signal.SIGKILL
    assert origins() == ["cached", "cached", "computed"]


@needs_fork
def test_two_runs_at_once(own_cache):
    context = multiprocessing.get_context("fork")
    together = context.Barrier(2, timeout=60)

    def in_step(config, device):
        table = pd.concat([square(config, device)] * 3000)
        together.wait()  # both now write this cell
        return table

    runs = [context.Process(target=origins, args=[replace(TOY, compute=in_step)]) for _ in range(2)]
    [run.start() for run in runs], [run.join() for run in runs]
    assert [run.exitcode for run in runs] == [0, 0]
    assert [len(cell.table) for cell in Store(own_cache / "cells").cells("toy")] == [6000] * 3
    assert len(list((own_cache / "cells" / "toy").iterdir())) == 3


def test_verify_tells_other_data_from_disagreement(monkeypatch):
    [(cell, _)] = publish(TOY, [Config(x=2)])
    changes = [lambda t: t.assign(y=t.y * 1.1), lambda t: t.assign(name="c"), lambda t: t.head(1)]
    assert verify(TOY, cell)[0] == "agrees"
    for change in changes:
        assert verify(TOY, replace(cell, table=change(cell.table)))[0] == "disagrees"
    monkeypatch.setenv("TOY_DATA", "other")
    assert verify(TOY, cell)[0] == "other input data"


def test_verify_lets_single_runs_move_but_not_their_mean():
    def runs(*values):
        table = pd.DataFrame({"name": "a", "round": float("nan"), "seed": range(4), "y": values})
        return replace(TOY, compute=lambda *_: table, axes=("name", "round"))

    [(cell, _)] = publish(runs(0.0, 0.2, 0.4, 0.6), [Config()])  # a standard error of 0.13
    assert verify(runs(0.3, 0.1, 0.5, 0.7), cell)[0] == "agrees over seeds"
    assert verify(runs(0.2, 0.4, 0.6, 0.8), cell)[0] == "disagrees"
    assert verify(replace(runs(0.3, 0.1, 0.5, 0.7), axes=()), cell)[0] == "disagrees"


def command(line):
    with pytest.raises(SystemExit) as stopped:
        cli.main(line.split())
    return stopped.value.code


def test_the_commands(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert command("run toy --set x=4,5 --publish --out tables") == 0
    assert pd.read_csv("tables/toy.csv").x.unique().tolist() == [4, 5]
    assert command("verify toy --set x=5") == 0
    assert capsys.readouterr().out.count("agrees: toy x=5") == 1
    wrong = replace(TOY, compute=lambda config, device: square(Config(x=9), device))
    monkeypatch.setitem(experiments.EXPERIMENTS, "toy", wrong)
    assert command("verify toy --sample 1") == 1
    assert capsys.readouterr().out.count("disagrees") == 1


def test_folders_are_checked_before_the_work(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert command("run toy --out ~/tables") == 0 and (tmp_path / "tables" / "toy.csv").exists()
    never = replace(TOY, compute=lambda *_: pytest.fail("the work began"))
    monkeypatch.setitem(experiments.EXPERIMENTS, "toy", never)
    assert command("run toy --set x=7 --out ~/tables/toy.csv") == 2
    monkeypatch.setenv("REPRO_CACHE", "~/tables/toy.csv")
    assert command("run toy --set x=7") == 2
    assert capsys.readouterr().err.count("Not a directory") == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run tyo", "no experiment 'tyo'"),
        ("run toy --set kapa=1", "no setting kapa. It takes: x, seeds"),
        ("run toy --set x", "KEY=VALUE"),
        ("run toy --set seeds=1.5", "whole number"),
        ("run toy --set seeds=0", "at least 1"),
        ("run toy --profile huge", "profile must be one of"),
        ("run toy --profile smoke --publish", "never published"),
        ("run toy --device cuda:99", "not available"),
        ("verify toy", "nothing to verify"),
    ],
)
def test_a_mistake_is_one_line_and_exit_code_2(line, message, capsys):
    assert command(line) == 2
    [printed] = capsys.readouterr().err.splitlines()
    assert message in printed
