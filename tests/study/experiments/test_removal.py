from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import torch

from repro import cli
from repro.study.experiments import EXPERIMENTS, experiment, summary
from repro.study.experiments.adversarial import choose_strength
from repro.study.experiments.bench import group_columns
from repro.study.experiments.inlp_rounds import brief_inlp
from repro.study.experiments.real_text import BOOK_CORPORA, MINILM
from repro.study.experiments.synthetic_text import SMALLEST_MODEL
from repro.study.runs import obtain, published, tidy


def test_the_smoke_profile_runs_every_experiment(tmp_path):
    with pytest.raises(SystemExit) as stopped:
        cli.main(["run", "--profile", "smoke", "--out", str(tmp_path / "tables")])
    assert stopped.value.code == 0
    tables = {name: pd.read_csv(tmp_path / "tables" / f"{name}.csv") for name in EXPERIMENTS}
    for data in ("synthetic", "text"):
        inlp, adversarial, resumed = (
            summary.scored(tables[f"{name}-{data}"])
            for name in ("inlp", "adversarial", "from-clean")
        )
        for table in (inlp, adversarial, resumed):
            assert table.psi.notna().all() and summary.starts(table).balanced.min() > 0.6

        for name in ("INLP, Adam", "INLP, converged"):
            rounds = inlp[inlp.eraser == name].groupby("round")[["rank", "norm", "kl"]].mean()
            assert list(rounds["rank"]) == [0, 1, 2, 3] and (np.diff(rounds.norm) < 0).all()
            assert rounds.kl[0] == 0 < rounds.kl[3]
        gap = inlp[inlp.kappa > 0.5].groupby("eraser").task_gap.mean()
        assert gap["MP"] < 0.95 * gap["random, as MP"]

        # The adversary changes the model, and only a run that has one records its accuracy.
        top = adversarial.query("kappa == 0.9 and seed == 0")
        assert top.task_gap.is_unique and list(top.adversary_1.isna()) == list(top.strength == 0)
        gaps = resumed.pivot_table("task_gap", "epoch", "method")
        assert list(gaps.adversarial == gaps.ERM) == [True] + [False] * (len(gaps) - 1)

    strength = tables["adversary-strength"].set_index("method")
    four = strength.loc[["clean", "erm", "paper", "strong"]]
    assert len(four) == 8 and four[["corpus", "kappa", "minority", "fresh_probe"]].notna().all(
        axis=None
    )
    assert list(four.adversary.notna()) == [False] * 4 + [True] * 4
    np.testing.assert_allclose(
        four.psi, 1 - four.minority / four.minority["clean"].mean(), atol=1e-4
    )


@pytest.mark.parametrize("name", ["adversarial-text", "from-clean-text", "inlp-text"])
def test_another_model_starts_none_of_the_runs_meant_for_the_smallest(name):
    chosen = experiment(name)
    with pytest.warns(UserWarning, match="leaves out the cells"):
        configs = chosen.grid("laptop", {"model": "some/large-model"})
    assert {config.corpus for config in configs} <= set(BOOK_CORPORA)
    assert {getattr(config, "top_layers", 1) for config in configs} == {1}


@pytest.mark.filterwarnings("error")
def test_only_another_model_leaves_out_the_runs_of_minilm():
    chosen = experiment("adversary-strength")
    assert len(chosen.grid("laptop")) == len(chosen.grid("laptop", {"seeds": 1})) == 13
    assert {config.model for config in chosen.grid("laptop", {"model": MINILM})} == {MINILM}
    with pytest.warns(UserWarning, match=f"leaves out the cells that are meant for {MINILM}"):
        assert len(chosen.grid("laptop", {"model": SMALLEST_MODEL})) == 9


def test_the_lower_kappas_use_the_strengths_that_were_chosen_at_the_highest():
    table = tidy(published().cells("adversary-strength")).query("method in ('paper', 'strong')")
    runs = table[table.model == SMALLEST_MODEL].groupby(["corpus", "method"])
    assert runs[["strength", "kappa"]].nunique().to_numpy().tolist() == [[1, 3]] * 6


@pytest.mark.filterwarnings("ignore:.*leaves out the cells")
def test_every_layer_is_trained_when_that_is_asked_for():
    configs = experiment("adversarial-text").grid("laptop", {"model": "large", "top_layers": -1})
    assert {config.top_layers for config in configs} == {-1}


@pytest.mark.parametrize("name", ["adversary-strength", "inlp-probes", "inlp-text"])
def test_the_laptop_grid_is_published(name):
    chosen = experiment(name)
    assert all(published().read(name, chosen.key(config)) for config in chosen.grid("laptop"))


@pytest.mark.parametrize("chosen", EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_published_cells_belong_to_the_grid_and_say_where_they_came_from(chosen):
    grid = {chosen.key(config): config for config in chosen.grid("laptop")}
    for cell in published().cells(chosen.name):
        [stored] = chosen.combinations("laptop", cell.config)
        assert asdict(stored) == asdict(grid[cell.key])  # fails if a default has changed
        assert len(cell.provenance["commit"]) == 40 and cell.provenance["version"] == chosen.version


def test_cells_of_one_corpus_and_model_share_one_fine_tuned_encoder():
    cells = [cell for name in EXPERIMENTS for cell in published().cells(name)]
    found = pd.DataFrame(cell.config | cell.provenance["derived"] for cell in cells)
    weights = found.dropna(subset="clean weights").groupby(["corpus", "model"])["clean weights"]
    assert weights.size().max() > 1 and weights.nunique().max() == 1


def test_the_results_stay_small():
    assert sum(path.stat().st_size for path in published().folder.rglob("*.json")) < 5e6


def test_mean_projection_hurts_a_clean_classifier_only_under_correlation():
    chosen = experiment("inlp-synthetic")
    configs = chosen.combinations("smoke", {"kappa": [0.5, 0.95], "epochs": 40, "rounds": 1})
    table = summary.scored(tidy(cell for cell, _ in obtain(chosen, configs)))
    accuracy = table.pivot_table("accuracy", "eraser", "kappa")
    assert accuracy.loc["MP", 0.5] > 0.95 and accuracy.loc["random, as MP", 0.95] > 0.95
    assert accuracy.loc["MP", 0.95] < 0.8


def test_one_step_of_adam_follows_the_sign_of_the_mean_gap():
    X, z = torch.tensor(np.random.default_rng(0).normal(size=(32, 5)) + 9), torch.arange(32) % 2
    expected = (X[z == 1].mean(0) - X[z == 0].mean(0)).sign() / 5**0.5
    _, (erase, _) = brief_inlp(X, z, rounds=1, rate=0.01)
    assert abs(erase.removed[:, 0] @ expected) == pytest.approx(1)


@pytest.mark.parametrize(("rows", "ranks"), [(1, [0, 1, 2, 3]), (2, [0, 2, 3, 4])])
def test_each_round_removes_what_its_probe_read(rows, ranks):
    torch.manual_seed(0)
    z = torch.arange(640) % 2
    X = torch.randn(640, 12).double() + 4 * z[:, None] * (torch.arange(12) == 0)
    kept = torch.nn.Linear(12, 2).double() if rows == 2 else None
    rounds = list(brief_inlp(X, z, 3, 0.02, 5, kept))
    assert [erase.rank for erase, _ in rounds] == ranks
    first, *_, last = ((read(X) == z).double().mean() for _, read in rounds)
    assert first > 0.95 and last < 0.6
    basis = rounds[-1][0].removed
    torch.testing.assert_close(basis.T @ basis, torch.eye(ranks[-1]).double())


@pytest.mark.parametrize(
    ("accuracy", "minority", "chosen"),
    [
        ([0.8, 0.8, 0.8], [0.6, 0.79, 0.9], 0.5),  # overshooting is no better
        ([0.8, 0.7, 0.8], [0.7, 0.8, 0.6], 0.1),  # the best ψ costs too much
        ([0.8, 0.8, 0.8], [0.8, 0.8, 0.8], 2.0),
        ([0.6, 0.7, 0.5], [0.8, 0.5, 0.8], 0.5),  # all cost too much
    ],
)
def test_choosing_the_strength(accuracy, minority, chosen):
    sweep = {
        "strength": [0, 0.1, 0.5, 2],
        "validation_accuracy": [0.8, *accuracy],
        "validation_minority": [0.8, *minority],
    }
    assert choose_strength(pd.DataFrame(sweep), clean_minority=0.8) == chosen


def test_psi_is_measured_against_the_clean_runs_of_its_own_cell():
    runs = [
        ("a", "clean", 0.7),
        ("a", "clean", 0.9),
        ("a", "ERM", 0.4),
        ("b", "clean", 0.5),
        ("b", "ERM", 0.6),
    ]
    table = pd.DataFrame(runs, columns=["corpus", "method", "accuracy"]).assign(kappa=0.9)
    table = summary.scored(table.assign(**dict.fromkeys(group_columns("task"), table.accuracy)))
    np.testing.assert_allclose(table.psi[table.method == "ERM"], [0.5, -0.2])
    assert summary.noise_floor(table[table.corpus == "a"]) == pytest.approx(2 / 7)


def test_the_interval_for_psi_covers_an_equally_good_classifier_and_not_a_worse_one():
    rng = np.random.default_rng(0)

    def convicted(accuracy):
        own, clean = rng.binomial(400, [accuracy, 0.8]) / 400
        runs = {"minority": [own] * 3, "reference": clean, "psi": 1 - own / clean, "test_rows": 800}
        return summary.psi(pd.DataFrame(runs)).positive

    assert np.mean([convicted(0.8) for _ in range(300)]) < 0.05
    assert np.mean([convicted(0.65) for _ in range(100)]) > 0.95
