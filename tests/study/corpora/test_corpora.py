"""Every loader reads small files written here. No test downloads a corpus."""

import gzip
import json
import zipfile

import datasets
import pandas as pd
import pooch
import pytest

from repro.study.corpora import load_corpus

NLI = pd.DataFrame(
    {
        "premise": ["It rains.", "it rains", "A cat.", "A dog."],
        "hypothesis": ["NO rain falls.", "It is not known.", "Nobody's cat.", "Unlabelled."],
        "label": [2, 1, 0, -1],
    }
)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("REPRO_DATA", str(tmp_path))

    def write(relative, content):
        path = tmp_path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        raw = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(raw) if path.suffix == ".gz" else raw)
        return path

    return write


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError("offline")

    monkeypatch.setattr(pooch, "retrieve", refuse)
    monkeypatch.setattr(datasets, "load_dataset", refuse)


def labels(rows):
    return rows[["task", "concept"]].to_numpy().tolist()


def test_multinli_through_datasets(monkeypatch):
    monkeypatch.setattr(datasets, "load_dataset", lambda *a, **k: datasets.Dataset.from_pandas(NLI))
    rows = load_corpus("multinli")
    assert labels(rows) == [[1, 1], [0, 0], [0, 1]]
    assert rows.group[0] == rows.group[1] != rows.group[2]


def test_the_partial_copy_is_never_taken_for_the_whole(data):
    for name in ("train_subset", "validation_matched", "validation_mismatched"):
        data(f"multinli/{name}.jsonl.gz", NLI.to_json(orient="records", lines=True))
    assert len(load_corpus("multinli-subset")) == 9
    with pytest.raises(ValueError, match=r"multinli/train\.jsonl\.gz"):
        load_corpus("multinli")


@pytest.mark.parametrize(
    "name", ["multinli", "multinli-subset", "happydb", "cebab", "twitter-aae", "twitter-pan16"]
)
def test_a_missing_corpus_says_where_to_put_it(name):
    with pytest.raises(ValueError, match=r"Get it from .* set REPRO_DATA"):
        load_corpus(name)


def test_happydb_from_the_original_files(data):
    header = "moment,social,gender\n"
    data("happydb/TRAIN/labeled_10k.csv", header + "I  met Zoë.,yes,f\nI slept.,no,o\n")
    data(
        "happydb/TEST/labeled_17k.csv",
        (header + "I met Zoë.,yes,f\nI ran.,no,m\n").encode("cp1252"),
    )
    rows = load_corpus("happydb")
    assert rows.text.tolist() == ["I met Zoë.", "I ran."] and labels(rows) == [[1, 1], [0, 0]]


def test_cebab_from_the_original_archive(data):
    kinds = [("5", "unknown"), ("1", "Positive"), ("3", "Negative"), ("4", "no majority")]
    reviews = [
        {
            "description": "Text.",
            "original_id": "07",
            "review_majority": s,
            "ambiance_aspect_majority": a,
        }
        for s, a in kinds
    ]
    with zipfile.ZipFile(data("cebab/CEBaB-v1.1.zip", ""), "w") as archive:
        for part in ("train_inclusive", "dev", "test"):
            archive.writestr(f"CEBaB-v1.1/{part}.json", json.dumps(reviews))
    assert labels(load_corpus("cebab")) == [[1, 0], [0, 1]] * 3


@pytest.mark.parametrize("name", ["twitter-aae", "twitter-pan16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_processed_twitter_layout(data, name, newline):
    data(f"{name}/vocab", "\ufeff" + newline.join(["good", "bad", "day"]))
    for file, ids in {"neg_neg": "1", "neg_pos": "1 2", "pos_neg": "0", "pos_pos": "0 2"}.items():
        path = data(f"{name}/{file}", ids + newline * 2)
    rows = load_corpus(name)
    assert rows.text.tolist() == ["bad", "bad day", "good", "good day"]
    assert labels(rows) == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert load_corpus(path.parent).equals(rows)
    path.write_text("0\n7\n")
    with pytest.raises(ValueError, match="pos_pos, line 2: '7'"):
        load_corpus(name)


def test_a_users_table(data):
    path = data(
        "mine.csv", "Text;Task;Concept\r\nfine;yes;NA\r\npoor;no;EU\r\nok;yes ;EU\r\n;no;EU\r\n"
    )
    with pytest.warns(match="left out 1 rows"):
        assert labels(load_corpus(path)) == [[1, 1], [0, 0], [1, 0]]
    with pytest.raises(ValueError, match="differ only in case"):
        load_corpus(data("case.csv", "text,task,concept\na,Yes,0\nb,yes,1\nc,no,0\n"))
    with pytest.raises(ValueError, match="task needs two classes, but it has 3"):
        load_corpus(data("three.csv", "text,task,concept\na,1,0\nb,2,1\nc,3,0\n"))
    with pytest.raises(ValueError, match="not a file, a folder or one of"):
        load_corpus("multi-nli")


def test_a_users_table_with_named_columns(data):
    path = data("mine.csv", "review,mood,group,author,task\nfine,up,f,ann,x\npoor,down,m,ann,x\n")
    rows = load_corpus(path, text="review", task="mood", concept="group", groups="author")
    assert labels(rows) == [[1, 0], [0, 1]] and rows.group.tolist() == ["ann", "ann"]
    assert rows.attrs["classes"] == {"task": ["down", "up"], "concept": ["f", "m"]}
    # The column called "group" is the concept here, so it must not decide the split as well.
    rows = load_corpus(path, text="review", task="mood", concept="group")
    assert rows.group.tolist() == ["fine", "poor"]
    with pytest.raises(ValueError, match="no column 'writer'"):
        load_corpus(path, text="review", task="mood", concept="group", groups="writer")
    with pytest.raises(ValueError, match="columns of synthetic are fixed"):
        load_corpus("synthetic", task="mood")


def test_the_authors_label_is_a_substring_in_lower_case(data):
    data("multinli/train.jsonl.gz", NLI.to_json(orient="records", lines=True))
    assert load_corpus("multinli").concept.tolist() == [1, 0, 1]
    assert load_corpus("multinli-substring").concept.tolist() == [0, 1, 0]


def test_agency_against_being_alone(data):
    moments = "moment,agency,social,gender\nI ran.,yes,no,f\nShe called.,no,yes,f\n"
    data("happydb/claff_happydb.csv.gz", moments)
    assert labels(load_corpus("happydb-agency")) == [[1, 1], [0, 0]]


def test_toxicity_against_dialect(data):
    with pytest.raises(ValueError, match=r"davidson\.csv\.gz .*twitteraae.* set REPRO_DATA"):
        load_corpus("davidson")
    rows = "a,hate,aae\nNA,offensive,white\nRT @user: A!,neither,aae\nd,hate,hispanic\ne,neither,\n"
    data("davidson/davidson.csv.gz", "text,label,dialect\n" + rows)
    rows = load_corpus("davidson")
    assert labels(rows) == [[1, 1], [1, 0], [0, 1]] and rows.group.tolist() == ["a", "na", "a"]


def test_a_damaged_or_unsuited_copy_is_named(data):
    path = data("davidson/davidson.csv.gz", "text,label,dialect\na,2,aae\n")
    with pytest.raises(ValueError, match="hate, offensive or neither, not 2"):
        load_corpus("davidson")
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match="gz is damaged"):
        load_corpus("davidson")
    data("davidson/davidson.csv.gz", "tweet,class\na,2\n")
    with pytest.raises(ValueError, match="lacks the columns: text, label, dialect"):
        load_corpus("davidson")
