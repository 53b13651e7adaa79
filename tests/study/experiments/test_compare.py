"""The table's measures, on vectors whose effects are known by construction."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from repro import Leace
from repro.errors import InputError
from repro.study.experiments.challengers import TunedLeace, fitted_on_pairs
from repro.study.experiments.compare import COMPARE, IDEAL, PAIRS, UNTOUCHED, Config, score, wins
from repro.study.experiments.edited_texts import Task
from repro.study.runs import obtain, tidy

CONFIG = Config(kappas=(0.9,), rows=(400,), seeds=1)
ROWS = pd.DataFrame(product(range(400), (0, 1), (0, 1)), columns=["frame", "task", "concept"])
ROWS = ROWS.assign(group=ROWS["frame"] // 2, text="")
# The columns are the task, the concept, the frame's number and noise. The head reads s = 4, d = 1.
NOISE = np.random.default_rng(0).normal(0, 0.05, size=(400, 6)).repeat(4, 0)
X = np.c_[ROWS[["task", "concept"]] + NOISE[:, :2], ROWS["frame"], NOISE[:, 2:]]
TASK = Task(ROWS, X, np.array([4, 1, 0, 0, 0, 0, 0, 3.0]))
MEASURES = ["left", "pairwise", "kept", "distance"]


class Map:
    def __init__(self, transform, fit=lambda *_, **__: None):
        self.fit, self.transform = fit, transform


def run(eraser, task=TASK, **options):
    return score(task, {"it": lambda _: eraser}, CONFIG, **options).set_index("eraser")


def test_the_identity_leaves_1_and_keeps_1_and_the_ideal_edit_leaves_0():
    table = run(Map(lambda X: X), ours=True)
    for name in ("it", UNTOUCHED):
        assert table.loc[name, MEASURES].tolist() == [1, 1, 1, 1]
        assert table.loc[name, ["effect", "task_effect", "probe"]].tolist() == pytest.approx(
            [1, 4, 1]
        )
    assert table.loc[IDEAL, MEASURES].tolist() == pytest.approx([0, 0, 1, 0], abs=1e-9)
    assert table.loc[PAIRS, MEASURES].tolist() == pytest.approx([0, 0, 1, 0], abs=0.1)
    # With the concept gone, a probe still reads it through the task.
    assert table.loc[IDEAL, "probe"] == pytest.approx(0.9, abs=0.03)


def test_each_measure_sees_its_own_fault():
    def scaled(task, concept):
        return Map(lambda X: X * np.r_[task, concept, np.ones(5)])

    assert run(scaled(0.5, -2)).loc["it", MEASURES[:3]].tolist() == pytest.approx([-2, 2, 0.5])
    assert run(Map(lambda X: X + 1)).loc["it", MEASURES].tolist() == pytest.approx([1, 1, 1, 10])
    # Half of the frames have their effect reversed: the mean is flattered, and the pairs are not.
    flipped = run(Map(lambda X: np.c_[X[:, 0], X[:, 1] * (-1) ** X[:, 2], X[:, 2:]]))
    assert flipped.loc["it", MEASURES[:3]].tolist() == pytest.approx([0, 1, 1], abs=1e-9)
    assert run(Map(np.zeros_like)).loc["it", "probe"] == pytest.approx(0.5, abs=0.05)


def test_the_law_holds_for_leace_and_not_within_task_classes():
    plain, within = (run(eraser).loc["it"] for eraser in (Leace(), Leace("within")))
    assert plain.law == pytest.approx(-0.8 * 4 * plain.kept)
    assert [plain.left, plain.fitted_left] == pytest.approx([plain.law, plain.fitted_law], abs=0.05)
    assert plain.left < -2 and abs(within.left) < 0.1 and within.law < -2


def test_an_eraser_is_fitted_at_kappa_on_groups_that_are_not_scored():
    seen = {}

    def fit(X, y, concept):
        seen.update(groups=X[:, 2] // 2, agreement=np.mean(y == concept))
        assert (X[:, :2].round() == np.c_[y, concept]).all()

    # A map that erases only in the groups that it has met gains nothing.
    table = run(Map(lambda X: X * ~np.isin(X[:, [2]] // 2, seen["groups"]), fit))
    assert table.loc["it", ["left", "fitted_left"]].tolist() == [1, 0]
    assert seen["agreement"] == 0.9


def test_an_eraser_that_writes_to_its_input_spoils_nothing():
    def spoil(*arrays, concept=None):
        for array in (*arrays, concept):
            np.asarray(array)[...] = 0
        return arrays[0]

    vectors, rows = X.copy(), ROWS.copy()
    entrants = {"vandal": lambda _: Map(spoil, spoil), "it": lambda _: Leace()}
    table = score(TASK, entrants, CONFIG).set_index("eraser")
    assert table.loc["it"].equals(run(Leace()).loc["it"]) and table.loc["vandal", "kept"] == 0
    assert (vectors == X).all() and rows.equals(ROWS)


@pytest.mark.parametrize(("weights", "label"), [([4, 0], "concept"), ([0, 1], "task")])
def test_a_task_needs_an_effect_to_remove_and_one_to_keep(weights, label):
    with pytest.raises(InputError, match=f"editing the {label} has no clear effect"):
        run(Leace(), replace(TASK, head=np.r_[weights, np.zeros(6)]))


def test_a_head_is_fitted_without_the_held_out_rows():
    target = (2 * X[:, 0] + X[:, 1]) * np.where(TASK.split(0.3, 0), -50, 1)
    table = run(Map(lambda X: X), Task(ROWS.assign(target=target), X))
    assert table.loc["it", ["effect", "task_effect"]].tolist() == pytest.approx([1, 2], abs=0.01)


def test_tuning_shrinks_only_where_the_covariance_is_noise():
    rng, concept = np.random.default_rng(0), np.arange(150) // 75
    wide = rng.normal(size=(150, 90)) + concept[:, None] / 3
    # Here the concept shows only in the difference between two columns that are nearly equal.
    narrow = rng.normal(size=(150, 1)) + 0.03 * (
        rng.normal(size=(150, 2)) + [3, 0] * concept[:, None]
    )
    with pytest.warns(match="too few"):
        assert TunedLeace().fit(wide, np.arange(150) % 2, concept).best.shrinkage == 0.9
    assert TunedLeace().fit(narrow, np.arange(150) % 2, concept).best.shrinkage == 0.001


def test_a_challenger_must_clearly_beat_every_rival():
    distances = {
        IDEAL: [0, 0, 0],
        UNTOUCHED: [1, 1, 1],
        "LEACE": [0.5, 0.6, 0.7],
        PAIRS: [0.2, 0.31, 0.4],
        "LEACE, tuned": [0.1, 0.65, 0.3],
        "LEACE, within, tuned": [0.8, 0.8, 0.8],
    }
    table = pd.DataFrame(distances).rename_axis("seed").reset_index()
    table = table.melt("seed", var_name="eraser", value_name="distance").assign(task="t", kappa=0.9)
    assert wins(table).eraser.tolist() == [PAIRS]


@pytest.mark.filterwarnings("ignore:.*too few")
def test_the_guides_recipe_is_the_tables_eraser_and_makes_each_pair_equal():
    guide = (Path(__file__).parents[3] / "book/bridge/guide.md").read_text("utf-8")
    first, second, new = np.random.default_rng(0).normal(size=(3, 8, 30))
    names = {"np": np, "Leace": Leace, "first": first, "second": second}
    exec(guide.split("```python")[1].split("```")[0], names)
    erase, ours = names["eraser"].transform, fitted_on_pairs(np.stack([first, second], 1))
    assert np.allclose(erase(first), erase(second)) and not np.allclose(erase(first), erase(new))
    assert np.allclose(erase(new), ours.transform(new))


def test_the_books_prose_agrees_with_the_published_cells():
    table = tidy(cell for cell, _ in obtain(COMPARE, COMPARE.grid("laptop"), published_only=True))
    means = table[table.kappa == 0.9].groupby(["eraser", "task"]).mean(numeric_only=True)
    left, distance, templates = means.left, means.distance, ["synthetic", "agreement", "identity"]
    assert (left["SPLINCE"] < left["LEACE"]).all() and (left["LEACE"][templates] < -1).all()
    assert (left["LEACE, within"][templates].abs() < 0.25).all()
    assert means.pairwise["LEACE, within", "identity"] > 0.95
    assert distance.drop(IDEAL).filter(like="cebab").min() > 0.8
    assert distance["LEACE, within, shrunk"].max() < 1.05 < distance["INLP"].min()
    assert (means.probe["LEACE"] < means.probe[IDEAL] - 0.1).all()
    assert wins(table).empty
