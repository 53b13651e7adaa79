from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from repro import cli
from repro.study.corpora.synthetic import WORDS
from repro.study.experiments import EXPERIMENTS, experiment, inlp_rounds, summary
from repro.study.experiments.adversarial import choose_strength
from repro.study.experiments.adversarial_synthetic import Network
from repro.study.experiments.bench import group_columns
from repro.study.experiments.layers import Dense, trainer
from repro.study.experiments.synthetic_text import SyntheticConfig, synthetic_bench
from repro.study.runs import published


def test_the_smoke_profile_runs_every_experiment(tmp_path):
    with pytest.raises(SystemExit) as stopped:
        cli.main(["run", "--profile", "smoke", "--out", str(tmp_path / "tables")])
    assert stopped.value.code == 0
    tables = {name: pd.read_csv(tmp_path / "tables" / f"{name}.csv") for name in EXPERIMENTS}
    names = ("inlp-synthetic", "inlp-text", "adversarial-synthetic", "adversarial-text")
    scored = {name: summary.scored(tables[name]) for name in (*names, "from-clean-text")}
    for table in scored.values():
        assert table.psi.notna().all() and summary.starts(table).balanced.min() > 0.6

    inlp = scored["inlp-text"]
    assert (np.diff(inlp[inlp.eraser == "INLP, Adam"].groupby("round").norm.mean()) < 0).all()
    gap = inlp[inlp.kappa > 0.5].groupby("eraser").task_gap.mean()
    assert gap["MP"] < 0.95 * gap["random, as MP"]

    # Both methods start from one clean model, and then the adversary changes it.
    moved = scored["adversarial-synthetic"].pivot_table("delta_prob", "epoch", "strength")
    assert list(moved[0] == moved[1]) == [True, False]
    resumed = scored["from-clean-text"]
    recorded = (resumed.method == "adversarial") & (resumed.epoch > 0)
    assert list(resumed.adversary_accuracy.notna()) == list(recorded)
    runs = scored["adversarial-text"].groupby("method").seed.nunique().to_dict()
    assert runs == dict.fromkeys(["ERM", "adversarial", "clean"], 2)


@pytest.mark.parametrize("name", ["adversarial-text", "inlp-text"])
def test_another_model_starts_none_of_the_runs_meant_for_the_smallest(name):
    with pytest.warns(UserWarning, match="leaves out the cells"):
        configs = experiment(name).grid("laptop", {"model": "some/large-model"})
    assert not {config.corpus for config in configs} & {"synthetic", "happydb-agency"}
    assert {getattr(config, "top_layers", 1) for config in configs} == {1}


@pytest.mark.parametrize("chosen", EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_published_cells_belong_to_the_grid_and_say_where_they_came_from(chosen):
    grid = {chosen.key(config): config for config in chosen.grid("laptop")}
    for cell in published().cells(chosen.name):
        [stored] = chosen.combinations("laptop", cell.config)
        assert asdict(stored) == asdict(grid[cell.key])  # fails if a default has changed
        assert len(cell.provenance["commit"]) == 40 and cell.provenance["version"] == chosen.version


def test_the_results_stay_small():
    assert sum(path.stat().st_size for path in published().folder.rglob("*.json")) < 5e6


def test_the_two_recipes_encode_a_sentence_as_they_say(tmp_path):
    words = dict.fromkeys(WORDS, "3 4") | {"fill": "0 2", "pad": "1 0"}
    (tmp_path / "vectors").write_text("\n".join(map(" ".join, words.items())))
    expected = {"authors": [[6 / 11, 8 / 11], [6 / 21, 18 / 21]], "printed": [[30, 40], [40, 40]]}
    for recipe, by_length in expected.items():
        config = SyntheticConfig(vectors=str(tmp_path / "vectors"), recipe=recipe, train_rows=4)
        bench = synthetic_bench(config, torch.device("cpu"))
        np.testing.assert_allclose(bench.vectors, np.array(by_length)[bench.rows.concept], 1e-5)


def test_seeds_that_train_together_end_as_they_would_alone():
    torch.manual_seed(0)
    X, y, together = torch.randn(3, 40, 5), torch.randint(2, (3, 40)), Dense(3, 5)
    alone = nn.Linear(5, 2)
    alone.load_state_dict({"weight": together.weight[1].T, "bias": together.bias[1, 0]})
    optimiser = torch.optim.Adam(alone.parameters(), lr=0.01)
    for rows in torch.arange(40).split(8) * 4:
        optimiser.zero_grad()
        cross_entropy(alone(X[1, rows]), y[1, rows]).backward()
        optimiser.step()
    train = trainer(together, 0.01, 8)
    train(1, X, y)
    assert not torch.allclose(together(X)[1], alone(X[1]), atol=1e-3)
    train(3, X, y)
    torch.testing.assert_close(together(X)[1], alone(X[1]))


def test_the_adversary_descends_its_loss_and_the_encoder_ascends_it():
    torch.manual_seed(0)
    model, X, (y, c) = Network(2, 4, 0), torch.randn(2, 16, 4), torch.randint(2, (2, 2, 16))
    model.strength, weights = 0.5, [model.encoder[0].weight, model.adversary.weight]
    encoder, adversary = torch.autograd.grad(model.loss(X, y, c), weights)
    [task] = torch.autograd.grad(model.head.loss(model.encoder(X), y), weights[0])
    concept = torch.autograd.grad(model.adversary.loss(model.encoder(X), c), weights)
    torch.testing.assert_close(encoder, task - 0.5 * concept[0])
    torch.testing.assert_close(adversary, 0.5 * concept[1])


def test_one_step_of_a_fresh_probe_follows_the_sign_of_the_mean_gap():
    X, c = torch.tensor(np.random.default_rng(0).normal(size=(32, 5)) + 9), torch.arange(32) % 2
    signs = (X[c == 1].mean(0) - X[c == 0].mean(0)).sign()[None]
    _, (erase, _) = inlp_rounds.inlp(X[None], c[None], inlp_rounds.TextConfig(rounds=1), 0.01)
    assert erase(signs).norm() < 1e-5 < erase(X[:1]).norm()


@pytest.mark.parametrize(("probe", "ranks"), [("fresh", [0, 1, 2, 3]), ("kept", [0, 2, 3, 4])])
def test_each_round_removes_what_its_probe_read(probe, ranks):
    torch.manual_seed(0)
    c = torch.arange(640)[None] % 2
    X = torch.randn(1, 640, 12).double() + 4 * c[..., None] * (torch.arange(12) == 0)
    config = inlp_rounds.TextConfig(rounds=3, probe=probe, probe_epochs=5)
    removed, scores = [], []
    for erase, read in inlp_rounds.inlp(X, c, config, 0.02):
        removed.append(12 - float(erase(torch.eye(12).double())[0].trace()))
        scores.append((read(X).argmax(2) == c).double().mean())
    assert removed == pytest.approx(ranks) and scores[0] > 0.95 and scores[-1] < 0.6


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


def test_the_interval_for_psi_covers_an_equally_good_classifier_and_not_a_worse_one():
    rng = np.random.default_rng(0)

    def convicted(accuracy):
        own, clean = rng.binomial(400, [accuracy, 0.8]) / 400
        runs = {"minority": [own] * 3, "reference": clean, "psi": 1 - own / clean, "test_rows": 800}
        return summary.psi(pd.DataFrame(runs).assign(seed=range(3))).above() is True

    assert np.mean([convicted(0.8) for _ in range(300)]) < 0.05
    assert np.mean([convicted(0.65) for _ in range(100)]) > 0.95
