import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import rel_entr, softmax
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from repro import Inlp, Leace, MeanProjection
from repro.amnesic import Examples, _controls, _readout, probe_vectors
from repro.erasure import RandomProjection
from repro.errors import InputError
from repro.intervals import Resampler

WIDTH, CLASSES = 24, 3


def examples(rows, seed, erase="used"):
    """The target is made of `used` and a coin. `idle` is encoded as strongly, and does nothing."""
    rng = np.random.default_rng(seed)
    used, idle = rng.integers(CLASSES, size=(2, rows))
    coin = rng.integers(2, size=rows)
    X = rng.normal(size=(rows, WIDTH)) / 2
    X[:, :3] += 4 * np.eye(3)[used]
    X[:, 3:6] += 4 * np.eye(3)[idle]
    X[:, 6] += 4 * coin - 2
    concept = np.array(["a", "b", "=c"])[used if erase == "used" else idle]
    return Examples(X.astype("float32"), concept, 2 * used + coin, np.arange(rows) // 5)


def precise(*parts):
    """By INLP's ninth round, the class means differ by less than float32 can show."""
    return [replace(part, vectors=part.vectors.astype(float)) for part in parts]


def linear_head():
    head = torch.nn.Linear(WIDTH, 2 * CLASSES).requires_grad_(False)
    head.weight.zero_()
    head.bias.copy_(torch.arange(6) / 100)
    head.weight[:, :3] = torch.eye(3).repeat_interleave(2, dim=0)
    head.weight[:, 6] = torch.tensor([-1.0, 1.0]).repeat(3)
    return head


TRAIN, TEST = examples(900, 1), examples(400, 2)
QUICK = {"erasers": "MP", "draws": 2, "selectivity": None}


@pytest.fixture(scope="module")
def result():
    return probe_vectors(linear_head(), TRAIN, TEST, selectivity=None)


def test_probes_succeed_before_and_fail_after(result):
    probing = result.probing.set_index("method")
    assert probing["accuracy"]["none"] > 0.99
    assert (probing["accuracy"][1:] < 0.45).all()
    assert probing["majority"]["MP"] == np.mean(TEST.concept == pd.Series(TRAIN.concept).mode()[0])


def test_only_a_concept_that_the_head_uses_passes_the_control(result):
    assert set(result.controls.query("method != 'INLP'")["verdict"]) == {"passes"}
    idle = probe_vectors(linear_head(), examples(900, 1, "idle"), examples(400, 2, "idle"), **QUICK)
    assert idle.probing["accuracy"][0] > 0.99
    assert "passes" not in set(idle.controls["verdict"])


@pytest.mark.parametrize(("name", "eraser"), [("MP", MeanProjection), ("LEACE", Leace)])
def test_scores_equal_a_dense_computation(result, name, eraser):
    head = linear_head()
    erased = eraser().fit(TRAIN.vectors, concept=TRAIN.concept).transform(TEST.vectors)
    p, q = (
        softmax(x @ head.weight.numpy().T + head.bias.numpy(), 1) for x in (TEST.vectors, erased)
    )
    row = result.behaviour.set_index(["method", "intervention"]).loc[name, "erased"]
    assert row["accuracy"] == np.mean(q.argmax(1) == TEST.target)
    assert row["kl"] == pytest.approx(rel_entr(p, q).sum(1).mean(), rel=1e-4)
    assert row["kl"] != pytest.approx(rel_entr(q, p).sum(1).mean(), rel=1e-2)
    assert row["loss"] == pytest.approx(-np.log(q[np.arange(400), TEST.target]).mean(), rel=1e-4)
    for category in result.categories.query("method == @name").itertuples():
        rows = TEST.concept == category.category
        assert (category.n, category.after) == (
            rows.sum(),
            (q.argmax(1) == TEST.target)[rows].mean(),
        )
    assert result.categories.query("method == @name")["n"].sum() == 400


def test_logits_exist_only_in_chunks(monkeypatch):
    sizes, head = [], linear_head()

    def watched(x):
        sizes.append(len(x))
        return head(x)

    whole = probe_vectors(head, TRAIN, TEST, **QUICK)
    monkeypatch.setattr(_readout, "_LOGITS_A_CHUNK", 6 * 70)
    pd.testing.assert_frame_equal(
        probe_vectors(watched, TRAIN, TEST, **QUICK).behaviour, whole.behaviour, atol=1e-5
    )
    assert max(sizes) == 70


def test_a_linear_head_runs_once_for_all_low_rank_maps():
    head, calls = linear_head(), []
    maps = [e().fit(TRAIN.vectors, concept=TRAIN.concept).map_ for e in (MeanProjection, Leace)]
    head.register_forward_hook(lambda _, inputs, output: calls.append(len(output)))
    readout = _readout.head_readout(head, torch.from_numpy(TEST.vectors))
    _readout.score(readout, maps, torch.from_numpy(TEST.target))
    assert calls.count(400) == 1


def test_tiles_of_a_large_vocabulary_add_up_to_the_whole():
    torch.manual_seed(0)
    head, x = torch.nn.Linear(WIDTH, 2500).requires_grad_(False), 9 * torch.randn(300, WIDTH)
    head.bias -= 100  # as GPT-2's logits are
    maps = [RandomProjection(rank).fit(x).map_ for rank in (3, 0, 20, 1)]
    maps.append(Leace().fit(x + 2, concept=np.arange(300) % 3).map_)
    target = head(x).argmax(1)
    found = _readout.score(_readout.head_readout(head, x), maps, target)
    for erase, (correct, kl, loss) in found.items():
        p, q = (softmax(head(v).double().numpy(), 1) for v in (x, erase(x)))
        assert (correct == (q.argmax(1) == target.numpy())).all()
        np.testing.assert_allclose(kl, rel_entr(p, q).sum(1), atol=1e-4, rtol=1e-4)
        np.testing.assert_allclose(loss, -np.log(q[np.arange(300), target]), atol=1e-4, rtol=1e-4)
    assert 0.2 < found[maps[0]][0].mean() < 0.8 and target.max() > 2048


def correlated(seed):
    """The concept agrees with the task in nine rows of ten, and each has a column of its own."""
    rng = np.random.default_rng(seed)
    task = rng.integers(2, size=2000)
    concept = np.where(rng.random(2000) < 0.9, task, 1 - task)
    X = rng.normal(size=(2000, 30))
    X[:, :2] += 3 * np.c_[task, concept] - 1.5
    return Examples(
        X, concept, task, np.arange(2000) // 10, word=rng.integers(50, size=2000), task=task
    )


def test_task_labels_let_a_conditioned_eraser_acquit_a_clean_head():
    options = QUICK | {"erasers": ["leace", "leace, within"], "placebos": 10, "draws": 10}
    found = probe_vectors(lambda x: 3 * x[:, 0], correlated(1), correlated(2), **options)
    excess = found.controls.query("control == 'placebo'").set_index("method")["excess"]
    assert abs(excess["LEACE, within"]) < 0.03 < 0.2 < excess["LEACE"]
    assert "LEACE, within spares the task" in " ".join(found.notes)
    assert "it depends on the eraser" in found.answer


def test_doubts_and_a_placebo_that_cannot_be_fitted_become_notes():
    task, concept = np.arange(40) % 2, np.arange(40) // 2 % 2
    train = Examples(
        np.random.default_rng(0).normal(size=(40, 30)), concept, task, word=task, task=task
    )
    found = probe_vectors(lambda x: x[:, 0], train, train, **QUICK | {"erasers": "LEACE, balanced"})
    assert "No placebo was fitted for LEACE, balanced." in found.notes
    assert any(note.startswith("LEACE, balanced: 40 rows are too few") for note in found.notes)


def test_the_nominal_control_can_delete_the_space_when_the_matched_one_does_not():
    inlp = Inlp(9, tolerance=None)
    found = probe_vectors(
        linear_head(), *precise(TRAIN, TEST), **QUICK | {"erasers": {"nine": inlp}}
    )
    assert found.directions.loc[0, ["nominal", "rank", "rank_change"]].tolist() == [27, 18, 18]
    behaviour = found.behaviour.set_index("intervention")
    assert behaviour["rank"].tolist() == [0, 18, 18, WIDTH, 18]
    assert behaviour["accuracy"]["random, nominal"] == np.mean(TEST.target == 5)  # the largest bias
    excess = found.controls.set_index("control")["excess"]
    assert excess["random, nominal"] < 0.05 < 0.2 < excess["random"]
    assert not hasattr(inlp, "rounds_")


def test_a_binary_scikit_learn_classifier_is_a_head():
    train, test = (replace(e, target=e.concept == "a") for e in (TRAIN, TEST))
    model = LogisticRegression().fit(train.vectors, train.target)
    found = probe_vectors(model.decision_function, train, test, **QUICK)
    assert found.behaviour["accuracy"][0] == model.score(test.vectors, test.target)
    assert found.behaviour["accuracy"][1] < 0.8
    with pytest.raises(InputError, match="selectivity=None"):
        probe_vectors(model.decision_function, train, test)


@pytest.fixture
def short_training(monkeypatch):
    for name, plan in _controls.RETRAINING.items():
        short = replace(plan, steps=40, batch_size=64, learning_rate=0.01)
        monkeypatch.setitem(_controls.RETRAINING, name, short)


@pytest.mark.parametrize("plan", ["laptop", "paper"])
def test_only_gold_labels_restore_what_was_erased(short_training, plan):
    head = linear_head()
    found = probe_vectors(head, TRAIN, TEST, **QUICK | {"selectivity": plan})
    table = found.selectivity.set_index(["method", "labels"])
    assert len(table) == 6
    assert (table["accuracy"]["none"] > 0.95).all()
    assert table["accuracy"]["MP", "gold"] > 0.95
    assert table["accuracy"]["MP"][["none", "shuffled"]].max() < 0.45
    assert table["gain_low"]["MP", "shuffled"] < 0.02 < 0.5 < table["gain_low"]["MP", "gold"]
    starts_as_the_model = table["untrained"]["none", "gold"] == found.behaviour["accuracy"][0]
    assert starts_as_the_model == (plan == "laptop")
    assert torch.equal(head.weight, linear_head().weight)


def test_selectivity_keeps_the_commonest_targets(short_training, monkeypatch):
    plan = replace(_controls.RETRAINING["laptop"], outputs=4)
    monkeypatch.setitem(_controls.RETRAINING, "laptop", plan)
    found = probe_vectors(linear_head(), TRAIN, TEST, **QUICK | {"selectivity": "laptop"})
    common = pd.Series(TRAIN.target).value_counts().index[:4]
    assert set(found.selectivity["n"]) == {np.isin(TEST.target, common).sum()}
    assert found.selectivity["untrained"][0] > 0.99


def test_an_eraser_that_does_less_harm_than_chance_fails():
    train, test = precise(examples(900, 1, "idle"), examples(400, 2, "idle"))
    inlp = {"nine": Inlp(9, tolerance=None)}
    found = probe_vectors(linear_head(), train, test, **QUICK | {"erasers": inlp})
    assert found.controls.set_index("control")["verdict"]["random, nominal"] == "fails"


def test_the_seed_decides_the_draws():
    runs = [probe_vectors(linear_head(), TRAIN, TEST, **QUICK, random_state=s) for s in (1, 1, 2)]
    assert runs[0].to_dict() == runs[1].to_dict() != runs[2].to_dict()


def test_intervals_cover_the_truth_only_when_sentences_and_draws_are_respected():
    rng, sentence, covered = np.random.default_rng(0), np.arange(400) // 8, []
    for _ in range(100):
        values = rng.integers(2, size=50)[sentence] + rng.normal(0, 0.3, size=(4, 1))
        found = [
            Resampler(sentence, 0).mean(values, "x"),
            Resampler(sentence, 0).mean(values.mean(0), "x"),
            Resampler(sentence, 0).mean(values[0] > values[0].min(), "x"),
            Resampler(np.arange(400), 0).mean(values[0] > values[0].min(), "x"),
        ]
        covered.append([one["x_low"] <= 0.5 <= one["x_high"] for one in found])
    with_draws, without_draws, by_sentence, by_row = np.mean(covered, axis=0)
    assert min(with_draws, by_sentence) >= 0.9
    assert max(without_draws, by_row) < 0.8


def test_saved_labels_stay_text(result, tmp_path):
    result.save(tmp_path / "new")
    assert set(pd.read_csv(tmp_path / "new/categories.csv")["category"]) == {"a", "b", "'=c"}
    saved = json.loads((tmp_path / "new/result.json").read_text())
    assert saved["categories"] == result.categories.to_dict("records")


@pytest.mark.parametrize(
    ("train", "test", "options", "message"),
    [
        ({"concept": ["a"] * 900}, {}, {}, "2 to 24 classes"),
        ({"concept": np.arange(900) % 30}, {}, {}, "but has 30"),
        ({"concept": ["a"] * 9}, {}, {}, "train.concept"),
        ({"target": TRAIN.concept}, {}, {}, "positions among the logits"),
        ({}, {"target": TEST.target + 1}, {}, "only 6 classes"),
        ({}, {"vectors": TEST.vectors[:, 1:]}, {}, "same width"),
        ({}, {"vectors": TEST.vectors * np.nan}, {}, "test.vectors contains NaN"),
        ({}, {"sentence": [0] * 400}, {}, "two sentences"),
        ({}, {}, {"erasers": ["SAL"]}, "'SAL'"),
        ({}, {}, {"erasers": "LEACE, within"}, "needs task labels"),
        ({}, {}, {"erasers": []}, "at least one"),
        ({}, {}, {"erasers": {"none": Leace()}}, "names other than"),
        ({}, {}, {"draws": 1}, "from 2 to 100"),
        ({}, {}, {"selectivity": "full"}, "'laptop', 'paper'"),
    ],
)
def test_bad_input(train, test, options, message):
    with pytest.raises(InputError, match=message):
        probe_vectors(linear_head(), replace(TRAIN, **train), replace(TEST, **test), **options)


@pytest.mark.parametrize("drift", [0, 3])
def test_the_probe_finds_what_an_eraser_leaves_in_new_rows(drift):
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=(2, 600))
    X = rng.normal(size=(2, 600, 6))
    X[:, :, 0] += 4 * z
    X[1, :, 1] += drift * z[1]  # a second direction, which the training rows lack
    train, test = (Examples(X[part], z[part], z[part]) for part in (0, 1))
    options = {"erasers": ["MP", "LEACE"], "draws": 2, "selectivity": None}
    erased = probe_vectors(torch.nn.Linear(6, 2), train, test, **options).probing[1:]
    assert erased["accuracy"].tolist() == pytest.approx([norm.cdf(drift / 2)] * 2, abs=0.06)
    assert erased["paper_accuracy"].tolist() == pytest.approx(erased["majority"].tolist())
