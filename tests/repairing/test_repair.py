import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from markdown_it import MarkdownIt

from repro import audit, cli, repair, repairing
from repro.auditing import audit_table, example_people, example_table
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.repairing import _judging, _remedies, _splits
from repro.report import write_report
from repro.study.runs.grid import path_digest
from repro.study.toy import example_model
from repro.validation import warnings_as_notes

HOSTILE = "<script>alert(1)</script> [a](http://b) ``` {x}"
REVIEWS = example_table(2000, kappa=0.6)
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


def test_transformers_alone_loads_the_model_and_gets_the_reported_figures(done):
    result, out, _ = done
    rows = REVIEWS.loc[result.parts.index[result.parts == "test"]]
    command, texts = (
        [sys.executable, "-c", LOAD, out / "model"],
        rows["text"].to_json(orient="values"),
    )
    loaded = json.loads(subprocess.check_output(command, input=texts, text=True))
    logits = pd.DataFrame(loaded["logits"], rows.index)[["negative", "positive"]]
    found = audit(logits, rows["sentiment"], rows["genre"], rows["text"], scale="logits")
    right = logits.idxmax(axis=1) == rows["sentiment"]
    worst = right.groupby([rows["sentiment"], rows["genre"]]).mean().min()
    after = result.measures["after"]
    assert not loaded["imported"] and result.outcome == "repaired"
    assert found.effect == pytest.approx(after["dependence"], abs=1e-4)
    assert (right.mean(), worst) == pytest.approx(
        tuple(after[["accuracy", "worst-group accuracy"]])
    )
    assert found.effect < result.measures["before"]["dependence"] / 2


def test_each_text_is_encoded_once_and_only_the_last_layer_changes(done, classifier):
    result, _, seen = done
    assert sorted(seen) == sorted(set(REVIEWS["text"]))
    old, new = classifier.model.state_dict(), result.model.state_dict()
    changed = {name for name in old if not torch.equal(old[name], new[name])}
    assert changed == {"classifier.weight", "classifier.bias"}


def test_every_measure_lies_in_its_interval(done):
    measures = done[0].measures
    for when in ("before", "after"):
        assert measures[when].between(measures[f"{when}_low"], measures[f"{when}_high"]).all()
    leaks = measures.loc["leakage from vectors, linear"]
    assert leaks["after"] == leaks["before"] and leaks["before_low"] > done[0].chance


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


def test_the_json_keeps_the_keys_of_its_format(done):
    old, new = json.loads(FIXTURE.read_text()), json.loads((done[1] / "repair.json").read_text())
    assert new["format"] == old["format"] == 1 and new["outcome"] == old["outcome"]
    assert all(type(new[key]) is type(value) for key, value in old.items())
    for key in ("rows", "measures", "remedies", "audits", "settings"):
        assert old[key].keys() <= new[key].keys()
    assert old["measures"]["dependence"].keys() <= new["measures"]["dependence"].keys()


def test_the_test_rows_have_no_say_in_the_choice(done, classifier):
    result, table = done[0], REVIEWS.replace({"genre": {"horror": HOSTILE}})
    tested = result.parts.index[result.parts == "test"]
    texts = table.loc[tested, "text"]
    # The same split, with the test texts made to carry no genre.
    marks = pd.Series(pd.factorize(texts)[0], tested).map(lambda n: " ." + " ," * (n % 7))
    table["group"] = table["text"]
    table.loc[tested, "text"] = texts.str.replace("comedy|horror", "film", regex=True) + marks
    again = repair(table, "sentiment", "genre", model=classifier, groups="group", **QUICK)
    pd.testing.assert_frame_equal(again.remedies.drop("MP, each group"), result.remedies, atol=1e-4)
    assert again.remedy and again.outcome != "repaired"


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


def test_a_remedy_that_harms_ordinary_rows_is_not_taken(classifier):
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
        (REVIEWS, {"ordinary": REVIEWS[:100]}, "0 texts that are not in the other"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_loaded(monkeypatch, table, options, message):
    monkeypatch.setattr(SequenceClassifier, "__init__", lambda *_: pytest.fail("loaded"))
    with pytest.raises(InputError, match=message):
        repair(table, "sentiment", "genre", model="unused", **QUICK, **options)


def test_labels_in_the_wrong_order_are_refused(classifier):
    with pytest.raises(InputError, match="favour the wrong classes"):
        classes = ["positive", "negative"]
        repair(REVIEWS[:400], "sentiment", "genre", model=classifier, classes=classes, **QUICK)


@pytest.mark.parametrize("authors", [0, 12, 200])
def test_no_group_and_no_text_is_in_two_parts(authors):
    table = pd.concat([REVIEWS, REVIEWS[:300].assign(text=REVIEWS["text"].str.upper() + " ")])
    table["author"] = np.random.default_rng(0).integers(max(authors, 1), size=len(table))
    names = {"task": "sentiment", "concept": "genre", "text": "text"}
    with warnings_as_notes(notes := []):
        rows = _splits.read(table, names | {"groups": "author" if authors else None})
        rows = _splits.split(rows, 0)
        again = _splits.split(rows, 1)
    for key in (rows["text"].str.lower(), rows.get("groups", rows["unit"])):
        assert rows.groupby(key)["part"].nunique().max() == 1
    assert rows["part"].value_counts(normalize=True).between(0.12, 0.55).sum() == 3
    assert any("intervals count texts" in note for note in notes) == (authors == 12)
    assert not rows["part"].equals(again["part"])


def planted(classes, rows=3000, seed=0):
    """Vectors with a direction for each task class, and one for each of three concept classes."""
    rng = np.random.default_rng(seed)
    y, z = rng.integers(classes, size=rows), rng.integers(3, size=rows)
    X = 3 * np.eye(48)[y] + 3 * np.eye(48)[4 + z] + rng.normal(size=(rows, 48))
    X[:, 7] = 1
    table = pd.DataFrame({"task": y.astype(str), "concept": z.astype(str), "output": y})
    table["groups"] = rng.integers(5, size=rows)
    return table.assign(vector=list(X.astype(np.float32)))


@pytest.mark.parametrize("name", _remedies.REMEDIES)
@pytest.mark.parametrize(("outputs", "bias"), [(1, True), (2, False), (3, True)])
def test_a_remedy_removes_a_planted_shortcut_and_keeps_the_scale(name, outputs, bias):
    classes = max(outputs, 2)
    weight = 5 * (torch.eye(48)[:classes] + torch.eye(48)[4 : 4 + classes] / 2)
    head = torch.nn.Linear(48, outputs, bias=bias).requires_grad_(False)
    head.weight.copy_(weight.diff(dim=0) if outputs == 1 else weight)
    if bias:
        head.bias.copy_(torch.arange(outputs) + 2)
    new = _remedies.new_head(name, head, planted(classes), seed=0)
    rows = planted(classes, 6000, seed=1)
    before, after = (_remedies.logits_of(each, rows) for each in (head, new))
    effects = [
        audit(x, rows["task"], rows["concept"], resamples=19).effect for x in (before, after)
    ]
    assert effects[1] < effects[0] / 3 and (new.bias is not None) == bias
    means = [pd.DataFrame(x).groupby(rows["task"]).mean() for x in (before, after)]
    np.testing.assert_allclose(*means, atol=1.0)  # the classes lie 15 or 30 apart


def test_a_label_with_no_rows_is_not_refitted_away():
    with pytest.raises(InputError, match="no training rows"):
        _remedies.new_head("logistic head", torch.nn.Linear(48, 3), planted(2), seed=0)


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
    assert result.outcome == "repaired" and saved.dtype == torch.bfloat16
    assert saved.config.id2label == config.id2label


def test_reweighting_makes_the_concept_independent_of_the_task():
    weights = _judging.reweighting(REVIEWS["sentiment"], REVIEWS["genre"])
    found = pd.crosstab(REVIEWS["sentiment"], REVIEWS["genre"], weights, aggfunc="sum")
    counts = (REVIEWS[name].value_counts().sort_index() for name in ("sentiment", "genre"))
    np.testing.assert_allclose(found, np.outer(*counts) / len(REVIEWS))


def test_the_choice_is_the_least_dependence_that_is_affordable():
    columns = {"dependence": [0.4, 0.1, 0.2, 0.5], "reweighted accuracy": [0.9, 0.85, 0.88, 0.95]}
    remedies = pd.DataFrame(columns, ["none", "dear", "fair", "worse"])
    assert [_judging.choose(remedies, loss) for loss in (0.02, 0.05)] == ["fair", "dear"]
    assert _judging.choose(remedies, 0.01)[0] == "no remedy helps"
    assert _judging.choose(remedies.loc[["none", "worse"]], 1)[0] == "no remedy helps"


@pytest.mark.parametrize(
    ("after", "reach", "loss", "outcome"),
    [
        (0.1, 0.1, 0.02, "repaired"),
        (0.3, 0.05, 0.0, "partly repaired"),
        (0.1, 0.4, 0.0, "too few rows to tell"),
        (0.1, 0.1, 0.03, "no remedy helps"),
        (0.5, 0.1, 0.0, "no remedy helps"),
    ],
)
def test_the_outcome_follows_from_the_test_rows(after, reach, loss, outcome):
    def line(before, after):
        return [(x, x - reach, x + reach) for x in (before, after, after - before)]

    lines = dict.fromkeys(("accuracy", "reweighted accuracy"), line(0.9, 0.9 - loss))
    measures = _judging.as_table(lines | {"dependence": line(0.4, after)})
    assert _judging.judge(measures, "a remedy", 0.05, 0.02)[0] == outcome


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(repairing, "_MAX_ROWS", 100)
    with pytest.raises(InputError, match="Take a sample"):
        repair(REVIEWS, "sentiment", "genre", model="unused", **QUICK)
