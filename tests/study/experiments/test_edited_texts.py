"""The tasks' pairs differ in what they claim, and their heads give the models' own logits."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from repro.study.corpora import public as corpus
from repro.study.experiments import edited_texts
from repro.study.experiments.edited_texts import Task, load_task, pairs

WORDS = ([("boy", "boys"), ("man", "men")], ["near"], [("car", "cars")])
SENTENCES = [
    (f"{name} is a {adjective} {term}", toxicity, term)
    for name in ("Ann", "Jo Ann's friend")
    for adjective, toxicity in (("kind", "nontoxic"), ("vile", "toxic"))
    for term in ("gay", "straight")
]
REVIEWS = [  # the second was edited in its food alone
    ("10", "1", None, "good food , good staff", "Positive", "Positive", "5"),
    ("11", "1", "service", "good food , bad staff", "Positive", "Negative", "3"),
    ("12", "1", "food", "bad food , good staff", "Negative", "Positive", "no majority"),
    ("13", "1", "noise", "bad food , bad staff , loud", "Negative", "Negative", "1"),
    ("20", "2", None, "good soup , good host", "Positive", "Positive", "5"),
    ("21", "2", "food", "bad soup , good host", "Negative", "Positive", "2"),
]


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    (tmp_path / "identity").mkdir()
    sentences = pd.DataFrame(SENTENCES, columns=["text", "toxicity", "identity"])
    sentences.to_csv(tmp_path / "identity" / "templates.csv.gz")
    columns = ["id", "original_id", "edit_type", "description"]
    columns += ["food_aspect_majority", "service_aspect_majority", "review_majority"]
    reviews = pd.DataFrame(REVIEWS, columns=columns).eval("is_original = edit_type.isna()")
    monkeypatch.setenv("REPRO_DATA", str(tmp_path))
    monkeypatch.setattr(edited_texts, "agreement_words", lambda: WORDS)
    monkeypatch.setattr(edited_texts, "cebab_reviews", lambda: reviews)


def tiny(folder, tiny_bert, family, head, seed=0):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **sizes)
    torch.manual_seed(seed)
    model = getattr(transformers, f"AutoModel{head}").from_config(config).eval()
    for weight in model.requires_grad_(False).parameters():
        weight += 0.3 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return lambda text: model(**tokenizer(text, return_tensors="pt"))[0][0], tokenizer


def texts(task, label):
    return task.rows["text"].to_numpy()[pairs(task.rows, label)].tolist()


def test_agreement_scores_are_the_decoders_logits(tmp_path, tiny_bert):
    run, tokenizer = tiny(tmp_path / "model", tiny_bert, "gpt2", "ForCausalLM")
    task, verbs = load_task("agreement", str(tmp_path / "model")), ["is", "are"]
    logits = [run(text)[-1, tokenizer.convert_tokens_to_ids(verbs)] for text in task.rows["text"]]
    scores = task.vectors @ task.head[:-1] + task.head[-1]
    assert scores == pytest.approx(np.diff(logits)[:, 0], abs=1e-4)
    assert texts(task, "concept")[0] == ["The boy near the car", "The boy near the cars"]
    assert texts(task, "task")[-1] == ["The man near the cars", "The men near the cars"]


def test_identity_scores_are_the_classifiers_logits(tmp_path, tiny_bert):
    run, _ = tiny(tmp_path / "model", tiny_bert, "distilbert", "ForSequenceClassification")
    task = load_task("identity", str(tmp_path / "model"))
    scores = task.vectors @ task.head[:-1] + task.head[-1]
    assert scores == pytest.approx(np.diff([*map(run, task.rows["text"])])[:, 0], abs=1e-4)
    assert texts(task, "concept")[0] == ["Ann is a vile gay", "Ann is a vile straight"]
    assert texts(task, "task")[0] == ["Ann is a vile gay", "Ann is a kind gay"]


def test_reviews_are_paired_with_their_edits_and_new_weights_get_new_vectors(tmp_path, tiny_bert):
    for seed in (0, 1):
        run, _ = tiny(tmp_path / "model", tiny_bert, "distilbert", "", seed)
        task = load_task("cebab-minilm", str(tmp_path / "model"))
        expected = [run(text).mean(0) for text in task.rows["text"]]
        np.testing.assert_allclose(task.vectors, expected, atol=1e-4)
    assert texts(task, "concept") == [["good food , bad staff", "good food , good staff"]]
    assert texts(task, "task") == [["bad food , good staff", "good food , good staff"]]
    assert len(task.rows) == 3


def test_a_text_with_no_edit_of_its_own_moves_with_its_frame():
    rows = pd.DataFrame({"frame": 7, "task": [1, 1, 0], "concept": [1, 0, 1]})
    assert Task(rows, np.array([[5.0], [3.0], [1.0]])).ideal().tolist() == [[4], [4], [0]]


def test_the_words_are_the_same_from_the_originals_and_from_the_joined_file(tmp_path, monkeypatch):
    def row(clean, patch, case):
        return {"clean_prefix": f"The {clean}", "patch_prefix": f"The {patch}", "case": case}

    rows = [
        row("man near the cars", "men near the cars", "singular_plural"),
        row("men behind the car", "man behind the car", "plural_singular"),
    ]
    expected = ([("man", "men")], ["behind", "near"], [("car", "cars")])
    (folder := tmp_path / "agreement").mkdir()
    monkeypatch.setenv("REPRO_DATA", str(tmp_path))
    for name, one in zip(corpus._AGREEMENT_SHA256, rows, strict=True):
        (folder / name).write_text(json.dumps(one) + "\n")
    assert corpus.agreement_words() == expected

    table = pd.DataFrame(rows).assign(structure="nounpp")
    table.loc[9] = ["The kid", "The kids", "singular", "simple"]
    (folder / "agreement.csv.gz").write_bytes(gzip.compress(table.to_csv().encode()))
    assert corpus.agreement_words() == expected
