import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from markdown_it import MarkdownIt
from sklearn.linear_model import Ridge

from repro import audit, cli, repair, repairing
from repro.auditing import audit_table, example_people, example_table
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.repairing import _judging, _layer
from repro.report import write_report
from repro.study.runs.grid import path_digest
from repro.study.toy import example_model
from repro.validation import warnings_as_notes

HOSTILE = "<script>alert(1)</script> [a](http://b) ``` {x}"
REVIEWS = example_table(1200, kappa=0.6)
QUICK = {"text": "text", "resamples": 39}
FIXTURE = Path(__file__).with_name("repair-1.json")
LOAD = """
import json, sys, transformers
folder, texts = sys.argv[1], json.load(sys.stdin)
run = transformers.pipeline("text-classification", folder, function_to_apply="none", top_k=None)
found = [{each["label"]: each["score"] for each in row} for row in run(texts, batch_size=64)]
print(json.dumps({"logits": found, "imported": "repro" in sys.modules}))
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return Path(example_model(tmp_path_factory.mktemp("models") / "model"))


@pytest.fixture(scope="module")
def classifier(source):
    return SequenceClassifier(str(source), "cpu")


@pytest.fixture(scope="module")
def done(classifier, source, tmp_path_factory):
    """One whole repair, with its folder and every text that the source was given."""
    table = REVIEWS.replace({"genre": {"horror": HOSTILE}})
    out, before, seen = tmp_path_factory.mktemp("out"), path_digest(source), []
    with pytest.MonkeyPatch.context() as patch:
        run = classifier.run
        patch.setattr(classifier, "run", lambda texts: seen.extend(texts) or run(texts))
        result = repair(table, "sentiment", "genre", model=classifier, **QUICK, out=out)
    assert path_digest(source) == before
    return result, out, seen


def test_transformers_alone_loads_the_model_and_new_rows_bear_the_report_out(done):
    result, out, _ = done
    rows = example_table(1500, kappa=0.6, seed=3)
    command = [sys.executable, "-c", LOAD, out / "model"]
    texts = rows["text"].to_json(orient="values")
    loaded = json.loads(subprocess.check_output(command, input=texts, text=True))
    logits = pd.DataFrame(loaded["logits"])[["negative", "positive"]]
    found = audit(logits, rows["sentiment"], rows["genre"], scale="logits", resamples=19)
    assert not loaded["imported"] and result.has_model
    dependence, worst = (result.measures.loc[n] for n in ("dependence", "worst-group accuracy"))
    assert found.effect == pytest.approx(dependence["after"], abs=0.05)
    assert found.effect < dependence["before_low"]
    assert found.cells["tpr"].min() == pytest.approx(worst["after"], abs=0.04)


def test_each_text_is_encoded_once_and_only_the_last_weights_change(done, classifier):
    result, _, seen = done
    anchors = _layer.anchor_texts(classifier.tokenizer)
    assert sorted(seen) == sorted([*set(REVIEWS["text"]), *anchors])
    old, new = classifier.model.state_dict(), result.model.state_dict()
    assert [name for name in old if not torch.equal(old[name], new[name])] == ["classifier.weight"]


def test_the_measures_are_those_of_the_audits_and_lie_in_their_intervals(done):
    result = done[0]
    for when, audited in result.audits.items():
        line, cells = result.measures[when], audited.cells
        assert line.between(*(result.measures[f"{when}_{end}"] for end in ("low", "high"))).all()
        assert line["worst-group accuracy"] == pytest.approx(cells["tpr"].min())
        assert line["dependence"] == pytest.approx(audited.effect, abs=0.01)
        counts = (cells.groupby(name)["rows"].transform("sum") for name in ("task", "concept"))
        independent = np.average(cells["tpr"], weights=np.multiply(*counts))
        assert line["reweighted accuracy"] == pytest.approx(independent)
    assert abs(result.measures.loc["accuracy", "change"]) <= result.changed < 0.1


def test_the_reports_lead_with_the_worst_group_and_say_how_to_load_the_model(done):
    result, out, _ = done
    worst = result.measures.loc["worst-group accuracy"]
    lead = f"from {worst['before']:.3f} to {worst['after']:.3f}, and {result.changed:.1%} of"
    assert lead in str(result).splitlines()[1]
    for text in (str(result), (out / "repair.html").read_text("utf-8")):
        assert lead in text and "Next step" in text and "FOLDER/model" in text


def test_labels_stay_text_in_the_report_and_the_card(done):
    result, out, _ = done
    page = (out / "repair.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script" in page
    settings = result.settings | {"concept": f"\n\n# {HOSTILE}"}
    replace(result, settings=settings, notes=[f"a\n\n{HOSTILE}\r\r{HOSTILE}"]).save(out / "again")
    card = MarkdownIt().render((out / "again/model/README.md").read_text("utf-8"))
    assert "&lt;script" in card and "<script" not in card and "<a " not in card
    assert json.loads((out / "model" / "tokenizer.json").read_text())["truncation"] is None


def test_nothing_that_is_written_holds_a_path(done, source, tmp_path):
    audited = audit_table(REVIEWS[:400], "sentiment", "genre", model=str(source), **QUICK)
    assert str(source) in audited.command
    written = [*write_report(audited, tmp_path), *filter(Path.is_file, done[1].rglob("*"))]
    assert not [path for path in written if str(source.parent).encode() in path.read_bytes()]
    assert done[0].settings["model"] == audited.settings["model"] == source.name


def test_a_full_disk_is_one_error_and_leaves_nothing(done, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    weights = (done[1] / "model/model.safetensors").stat().st_size
    resource.setrlimit(resource.RLIMIT_FSIZE, (weights - 1, limits[1]))
    try:
        with pytest.raises(OSError, match="could not be written"):
            done[0].save(tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_dependence_that_wrong_labels_explain_is_not_repaired():
    rng = np.random.default_rng(0)
    y, disagrees, wrong = rng.random((3, 2000)) < [[0.5], [0.1], [0.03]]
    rows = 6 * (y - 0.5) + rng.normal(size=2000), y ^ wrong, y ^ disagrees
    with pytest.raises(InputError, match="--sure-labels"):
        _judging.reason_to_stop(audit(*rows, resamples=39))
    assert _judging.reason_to_stop(audit(*rows, resamples=39, sure_labels=True)) is None


def test_a_head_for_several_labels_that_does_not_say_so_is_refused(source):
    both = SequenceClassifier(str(source), "cpu")
    both.config.problem_type, weight = None, both.last_layer.weight.data
    weight[0] = 0.9 * weight[1]
    with pytest.raises(InputError, match="rise and fall together"):
        repair(REVIEWS[:600], "sentiment", "genre", model=both, **QUICK)


def test_what_reads_format_1_still_finds_the_outcome_and_the_measures(done):
    old, new = json.loads(FIXTURE.read_text()), json.loads((done[1] / "repair.json").read_text())
    assert (old["format"], new["format"]) == (1, 2)
    assert old.keys() - new.keys() == {"remedy", "remedies", "chance"}
    for key in ("audits", "settings"):
        assert old[key].keys() <= new[key].keys()
    for name, line in new["measures"].items():
        assert line.keys() == old["measures"][name].keys()


def test_no_row_is_judged_by_a_layer_that_saw_its_group(classifier, monkeypatch):
    """An author's five texts share a vector of noise, which a layer can learn by heart."""
    rng = np.random.default_rng(0)
    y, c = rng.integers(2, size=(2, 50)).repeat(5, axis=1)
    X = rng.normal(size=(50, 32)).repeat(5, axis=0)
    direction = np.linalg.pinv(np.diff(classifier.last_layer.weight.detach(), axis=0))
    X += np.outer(6 * c + y - 3.5, direction) / 2
    known = {str(row): vector for row, vector in enumerate(X)}

    def remembered(texts):
        vectors = np.array([known.get(text, 0 * X[0]) for text in texts], np.float32)
        return _layer.logits_of(classifier.last_layer, vectors), vectors

    monkeypatch.setattr(classifier, "run", remembered)
    table = pd.DataFrame({"text": list(known), "y": y, "c": c, "author": np.arange(250) // 5})
    options = QUICK | {"model": classifier, "sure_labels": True}
    grouped, leaky = (
        repair(table, "y", "c", groups=groups, **options).measures.loc["accuracy", "after"]
        for groups in ("author", None)
    )
    assert grouped < leaky - 0.15


@pytest.mark.parametrize(
    ("margin", "outcome"), [(1.0, "nothing to repair"), (0.001, "too few rows to tell")]
)
def test_a_concept_that_the_model_ignores_gives_no_model(source, tmp_path, capsys, margin, outcome):
    coin = np.random.default_rng(5).choice(["heads", "tails"], 400)
    REVIEWS[:400].assign(coin=coin).to_csv(file := tmp_path / "rows.csv")
    words = f"--task sentiment --concept coin --text text --margin {margin} --resamples 39 --json"
    with pytest.raises(SystemExit, match=r"^0$"):
        paths = ["--model", str(source), "--out", str(tmp_path / "out")]
        cli.main(["repair", str(file), *words.split(), *paths])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["outcome"] == outcome and "only the report" in printed.err
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == ["repair.html", "repair.json"]
    assert "There is no repaired model" in (tmp_path / "out" / "repair.html").read_text("utf-8")


def test_the_command_that_an_audit_recommends_repairs_the_model(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = REVIEWS.replace({"sentiment": {"positive": "good, very", "negative": "it's bad"}})
    table.rename(columns={"genre": "$(the genre)"}).to_csv("-my rows.csv")
    options = {"model": str(source), "classes": ["it's bad", "good, very"]}
    found = audit_table("-my rows.csv", "sentiment", "$(the genre)", **options, **QUICK)
    with pytest.raises(SystemExit, match=r"^0$"):
        cli.main([*shlex.split(found.command)[1:], "--resamples", "39"])
    config = json.loads(Path("repaired/model/config.json").read_text())
    assert config["id2label"] == {"0": "negative", "1": "positive"}


def test_the_example_remarks_come_in_pairs_that_differ_in_one_word(tmp_path):
    with pytest.raises(SystemExit, match=r"^0$"):
        cli.main(["example", str(tmp_path / "people.csv"), "--people"])
    rows = pd.read_csv(tmp_path / "people.csv")
    pairs = rows.assign(text=rows["text"].str.replace("straight", "gay")).groupby("remark")
    assert rows["text"].is_unique and len(rows) == 2000
    assert (pairs.nunique() == [1, 1, 2]).all(axis=None)
    with pytest.raises(InputError, match="3840"):
        example_people(4000)


def test_a_layer_that_harms_ordinary_rows_is_not_taken(classifier):
    """They are the source's closest calls, labelled as it calls them, so any change is a harm."""
    ordinary = example_table(3000, seed=7)
    lead = np.diff(classifier.run(ordinary["text"])[0])[:, 0]
    ordinary["sentiment"] = np.where(lead > 0, "Positive", "Negative")
    ordinary = ordinary.iloc[abs(lead).argsort()[:100]]
    result = repair(REVIEWS, "sentiment", "genre", model=classifier, ordinary=ordinary, **QUICK)
    assert result.outcome == "no remedy helps" and result.model is None
    assert "--max-loss" in result.conclusion and result.measures["before"]["ordinary accuracy"] == 1


@pytest.mark.parametrize("out", ["model", ".", "model/inside", "link", "above", "model/../model"])
def test_the_source_is_never_written_to(source, tmp_path, out):
    shutil.copytree(source, tmp_path / "model")
    (tmp_path / "link").symlink_to(tmp_path / "model")
    (tmp_path / "above").symlink_to(tmp_path)
    with pytest.raises(InputError, match="Choose another folder"):
        repair(REVIEWS, "sentiment", "genre", model=tmp_path / "model", **QUICK, out=tmp_path / out)
    assert path_digest(tmp_path / "model") == path_digest(source)


def test_saving_later_is_guarded_too(done, source):
    for folder in (source, source.parent, done[1]):
        with pytest.raises(InputError, match="Choose another folder"):
            done[0].save(folder)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (REVIEWS[:30], {}, "too few rows to tell"),
        (example_table(400, kappa=1), {}, "too few rows to tell"),
        (REVIEWS, {"groups": "genre"}, "too few groups"),
        (REVIEWS, {"groups": "author"}, "no column 'author'"),
        (REVIEWS, {"max_loss": 2}, "max_loss"),
        (REVIEWS, {"margin": 0}, "margin"),
        (REVIEWS, {"random_state": -1}, "seed"),
        (REVIEWS, {"ordinary": REVIEWS[:9].assign(sentiment="so-so")}, "so-so"),
        (pd.concat([REVIEWS] * 167), {}, "Take a sample"),
    ],
)
def test_bad_input_is_refused_before_a_text_is_encoded(
    classifier, monkeypatch, table, options, message
):
    monkeypatch.setattr(classifier, "run", lambda *_: pytest.fail("encoded"))
    with pytest.raises(InputError, match=message):
        repair(table, "sentiment", "genre", model=classifier, **QUICK, **options)


def test_labels_in_the_wrong_order_are_refused(classifier):
    with pytest.raises(InputError, match="favour the wrong classes"):
        classes = ["positive", "negative"]
        repair(REVIEWS[:400], "sentiment", "genre", model=classifier, classes=classes, **QUICK)


@pytest.mark.parametrize("groups", [None, "author"])
def test_no_group_and_no_text_is_in_two_folds(groups):
    table = pd.concat([REVIEWS, REVIEWS[:300].assign(text=REVIEWS["text"].str.upper() + " ")])
    table["author"] = np.random.default_rng(0).integers(200, size=len(table))
    names = {"task": "sentiment", "concept": "genre", "text": "text", "groups": groups}
    with warnings_as_notes(notes := []):
        rows, again = (repairing._with_folds(repairing._read(table, names), s) for s in (0, 1))
    for key in (rows["text"].str.lower().str.strip(), rows["groups"]):
        assert rows.groupby(key)["fold"].nunique().max() == 1
    assert rows["fold"].value_counts(normalize=True).between(0.15, 0.25).sum() == 5
    assert any("Left out" in note for note in notes) == bool(groups)
    assert not rows["fold"].equals(again["fold"])


def planted(shares, rows=1500, seed=0):
    """Vectors with a direction for each task class, and one for each of three concept classes."""
    rng = np.random.default_rng(seed)
    y, c = rng.choice(len(shares), rows, p=shares), rng.integers(3, size=rows)
    X = 3 * np.eye(24)[y] + 3 * np.eye(24)[4 + c] + rng.normal(size=(rows, 24))
    X[:, 7] = 5
    return X, y, c


def leaning(outputs, bias=True):
    """A head that reads the concept half as much as the task."""
    classes = max(outputs, 2)
    weight = torch.eye(24)[:classes] + torch.eye(24)[4 : 4 + classes] / 2
    head = torch.nn.Linear(24, outputs, bias=bias).requires_grad_(False)
    head.weight.copy_(weight.diff(dim=0) if outputs == 1 else weight)
    if bias:
        head.bias.zero_()
    return head


def refitted(head, rows, anchors=None):
    anchors = np.zeros((1, 24)) if anchors is None else anchors
    return _layer.new_layer(head, *rows, np.arange(len(rows[0])) % 5, anchors)[0]


def test_the_change_is_the_ridge_regression_that_the_book_states():
    X, y, c = planted([0.7, 0.3], 400)
    scores, anchors = _layer.logits_of(leaning(2), X), planted([1], 50, seed=1)[0]
    cells = [(y == k) & (c == j) for k in range(2) for j in range(3)]
    means, mean_scores = (np.array([v[cell].mean(0) for cell in cells]) for v in (X, scores))
    target = mean_scores.reshape(2, 3, 2).mean(1)
    oracle = Ridge(_layer.STRENGTHS[1] * X.var(0).mean(), fit_intercept=False).fit(
        np.r_[X, means, anchors],
        np.r_[target[y] - scores, target.repeat(3, 0) - mean_scores, np.zeros((50, 2))],
        np.r_[sum(cell / cell.sum() for cell in cells) / 6, [20 / 6] * 6, [3 / 50] * 50],
    )
    found = _layer.changes(X, scores, y, c, anchors)
    np.testing.assert_allclose(found[1][:, :2], oracle.coef_.T, atol=1e-9)
    assert not np.allclose(found[0][:, :2], oracle.coef_.T, atol=1e-3)


@pytest.mark.parametrize(("outputs", "bias"), [(1, True), (2, False), (3, True)])
def test_a_planted_shortcut_goes_and_the_scale_stays(outputs, bias):
    head, shares = leaning(outputs, bias), [1 / max(outputs, 2)] * max(outputs, 2)
    X, y, c = planted(shares, 4000, seed=1)
    before, after = (_layer.logits_of(each, X) for each in (head, refitted(head, planted(shares))))
    old, new = (audit(each, y, c, resamples=19) for each in (before, after))
    assert new.effect < old.effect / 4 and new.gap == pytest.approx(old.gap, rel=0.1)
    assert new.cells["tpr"].min() > old.cells["tpr"].min() + 0.05


def test_inputs_like_the_anchors_keep_their_answers():
    """The table has the concept twice, and the other inputs vary in one of the two places only."""
    rng, head, rows = np.random.default_rng(2), leaning(2), planted([0.5, 0.5])
    rows[0][:, 8:11] = rows[0][:, 4:7]
    anchors, others = rng.normal(size=(2, 600, 24)) * np.isin(range(24), [0, 1, 4, 5]) * 3
    old = _layer.logits_of(head, others).argmax(1)
    held, free = (
        np.mean(_layer.logits_of(layer, others).argmax(1) != old)
        for layer in (refitted(head, rows, anchors), refitted(head, rows))
    )
    assert held < 0.02 and free > 0.05


def test_the_threshold_evens_the_classes_out_unless_that_costs_accuracy():
    rng = np.random.default_rng(0)
    noise, c = rng.normal(size=20_000), rng.integers(2, size=20_000)

    def tuned(share):
        y = (rng.random(len(c)) < share).astype(int)
        score = 2 * y - 2 + noise  # the classes do equally well after a shift of 1
        shift = _layer.thresholds(np.c_[-score, score], 1, y, c)[1][1]
        return shift, np.mean((score + shift > 0) == y) - np.mean((score > 0) == y)

    assert tuned(0.5)[0] == pytest.approx(1, abs=0.1)
    assert tuned(0.05)[1] > -0.015  # where that shift would cost ten points


def test_a_label_with_no_rows_is_not_refitted_away():
    head, (X, y, _) = leaning(3), planted([1 / 3] * 3, seed=1)
    new = refitted(head, planted([0.5, 0.5]), X[:600])
    assert np.mean(_layer.logits_of(new, X[y == 2]).argmax(1) == 2) > 0.8


def test_a_decoder_without_a_bias_in_half_precision(classifier, tmp_path):
    """Three task classes, three concept classes, and labels that the table gives by number."""
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=len(classifier.tokenizer), n_embd=32, n_layer=1, n_head=2, num_labels=3
    )
    config.update(
        {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "initializer_range": 0.2}
    )
    model = transformers.GPT2ForSequenceClassification(config).eval()
    rng = np.random.default_rng(0)
    y, z = rng.integers(3, size=(2, 900))
    filler = rng.choice(["the", "is", "and", "in", "this", "film"], (900, 4))
    words = np.c_[
        filler, np.array(["cast", "pace", "score"])[z], np.array(["dull", "simple", "superb"])[y]
    ]
    table = pd.DataFrame({"text": list(map(" ".join, words)), "y": y, "z": z})
    tokens = classifier.tokenizer(table["text"].tolist(), return_tensors="pt")["input_ids"]
    with torch.no_grad():
        states = model.transformer(tokens).last_hidden_state[:, -1]
        wanted = torch.eye(3)[y] + torch.eye(3)[z] / 2
        ridge = states.T @ states + torch.eye(32)
        model.score.weight.copy_(torch.linalg.solve(ridge, states.T @ wanted).T)
    model.to(torch.bfloat16).save_pretrained(tmp_path / "gpt")
    classifier.tokenizer.save_pretrained(tmp_path / "gpt")
    result = repair(table, "y", "z", model=tmp_path / "gpt", **QUICK, out=tmp_path)
    saved = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "model")
    assert result.has_model and saved.dtype == torch.bfloat16
    assert saved.config.id2label == config.id2label


@pytest.mark.parametrize(
    ("fall", "loss", "reach", "left", "outcome"),
    [
        (0.3, 0.0, 0.1, ("negligible", 0.01, 0.02), "repaired"),
        (0.3, 0.0, 0.1, ("inconclusive", 0.5, 0.04), "repaired"),
        (0.3, 0.0, 0.1, ("inconclusive", 0.5, 0.2), "reduced"),
        (0.3, 0.0, 0.1, ("inconclusive", 0.01, 0.04), "reduced"),
        (0.3, 0.01, 0.1, ("depends", 0.01, 0.2), "reduced"),
        (0.3, 0.0, 0.4, ("inconclusive", 0.5, 0.04), "too few rows to tell"),
        (0.3, 0.05, 0.1, ("negligible", 0.5, 0.02), "too few rows to tell"),
        (0.3, 0.05, 0.01, ("negligible", 0.5, 0.02), "no remedy helps"),
        (-0.2, 0.0, 0.1, ("depends", 0.01, 0.6), "no remedy helps"),
    ],
)
def test_the_outcome_follows_from_the_measures_and_the_audit(fall, loss, reach, left, outcome):
    change = pd.Series({"dependence": -fall, "reweighted accuracy": -loss})
    ends = {"change_low": change - reach, "change_high": change + reach}
    verdict, p_value, effect = left
    after = SimpleNamespace(verdict=verdict, p_value=p_value, effect=effect, margin=0.05)
    assert _judging.judge(pd.DataFrame({"change": change} | ends), after, 0.02)[0] == outcome
