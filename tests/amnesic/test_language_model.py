from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from repro import Inlp, Leace, amnesic_probe, read_conllu
from repro.errors import InputError

QUICK = {"erasers": "MP", "draws": 2, "placebos": 0, "selectivity": None}


@torch.no_grad()
def by_hand(folder, files, layer):
    """LEACE's accuracy and KL, from one sentence at a time and the model's own modules."""
    model = AutoModelForMaskedLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    head = model.cls.predictions

    def sentences(path):
        for _, words in read_conllu(path).groupby("sentence"):
            tokens = tokenizer(list(words["form"]), is_split_into_words=True, return_tensors="pt")
            run = model(**tokens, output_hidden_states=True)
            states = run.hidden_states
            x = head.transform(states[-1]) if layer == "head" else states[layer]
            labels = words["upos"].iloc[tokens.word_ids()[1:-1]]
            yield x, labels, tokens.input_ids[0, 1:-1], run.logits[0, 1:-1]

    vectors, labels, _, _ = zip(*sentences(files.train), strict=True)
    eraser = Leace().fit(torch.cat([x[0, 1:-1] for x in vectors]), concept=pd.concat(labels))
    correct, kl = [], []
    for x, _, target, logits in sentences(files.test):
        x[0, 1:-1] = eraser.transform(x[0, 1:-1])
        if layer != "head":
            for block in model.bert.encoder.layer[layer:]:
                x = block(x)
            x = head.transform(x)
        p, q = logits.double().softmax(1), head.decoder(x)[0, 1:-1].double().softmax(1)
        correct += (q.argmax(1) == target).tolist()
        kl += (p * (p / q).log()).sum(1).tolist()
    return sum(correct) / len(correct), sum(kl) / len(kl)


@pytest.mark.parametrize("layer", [0, 1, "head"])
def test_the_tables_equal_a_computation_by_hand(files, layer):
    options = QUICK | {"erasers": "leace", "layers": layer}
    found = amnesic_probe(files.bert, files.train, files.test, "upos", **options)
    nothing, erased = found.behaviour.iloc[0], found.behaviour.iloc[1]
    accuracy, kl = by_hand(files.bert, files, layer)
    assert (erased["layer"], erased["intervention"]) == (layer, "erased")
    assert (erased["accuracy"], erased["kl"]) == pytest.approx((accuracy, kl), rel=1e-3)
    assert nothing["kl"] == 0 < 0.01 < kl


def test_a_masked_model_needs_parts_of_speech_but_not_a_coin(files):
    train, test = read_conllu(files.train), read_conllu(files.test)
    for words in (train, test):
        words["coin"] = words.index.map(lambda row: row * 7919 % 13 < 6)
    pos, coin = (
        amnesic_probe(files.bert, train, test, name, masked=True, **QUICK)
        for name in ("c-pos", "coin")
    )
    assert set(pos.controls["verdict"]) == {"passes"}
    assert coin.controls["excess"].max() < pos.controls["excess"].min() / 2
    assert pos.behaviour["accuracy"][0] == coin.behaviour["accuracy"][0] < 0.5
    assert ["does not clearly read" in found.answer for found in (pos, coin)] == [False, True]
    assert set(coin.categories["category"]) == set(test["upos"])


def test_words_without_the_property_are_not_scored(files):
    found = amnesic_probe(files.bert, files.train, files.test, "Number", layers="all", **QUICK)
    assert set(found.categories["category"]) == {"NOUN", "VERB"}
    assert found.directions[["layer", "rank"]].to_numpy().tolist() == [
        [layer, 1] for layer in (0, 1, 2, "head")
    ]


@pytest.mark.parametrize("layers", [["1", 1, np.int64(0)], range(1, -1, -1)], ids=str)
def test_each_named_layer_is_probed_once(files, layers):
    found = amnesic_probe(files.bert, files.train, files.test, "Number", layers=layers, **QUICK)
    assert found.directions["layer"].tolist() == [1, 0]


def test_the_summary_and_the_figure_need_only_the_controls_that_decide(files):
    options = QUICK | {"layers": [1, "head"], "placebos": 2, "test_pieces": 80}
    whole, lean = (
        amnesic_probe(files.bert, files.train, files.test, "upos", **options, all_controls=every)
        for every in (True, False)
    )
    assert set(lean.controls["control"]) == {"random", "placebo"} < set(whole.controls["control"])
    assert repr(lean) == repr(whole)
    erased = whole.behaviour.query("intervention == 'erased'").iloc[-1]
    assert f"{erased['accuracy']:.3f} {erased['loss']:.3f}" in lean.summary.splitlines()[-1]
    curve = whole.figure().axes[1].lines[0]
    random = lean.controls.query("control == 'random'")
    assert list(curve.get_xdata()) == ["1", "head"]
    assert list(curve.get_ydata()) == pytest.approx(list(random["excess_loss"]), abs=1e-5)


def test_notes_warn_of_what_would_mislead(files):
    def notes(*arguments, **options):
        return " ".join(amnesic_probe(files.bert, *arguments, "dep", **QUICK | options).notes)

    words = read_conllu(files.test)
    odd = words.assign(form=words["form"].replace("the", "thé-ish"))
    warnings = ["100.0% of the test", "unknown token", "'head' only", "whole space"]
    ordinary = notes(files.train, words)
    assert not any(warning in ordinary for warning in warnings)
    inlp = {"INLP": Inlp(30, tolerance=None, steps=None)}
    warned = notes(odd, odd, layers=0, selectivity="laptop", erasers=inlp)
    assert all(warning in warned for warning in warnings)


def test_a_table_may_reuse_sentence_names(files):
    words = read_conllu(files.test)
    renamed = words.assign(sentence=(words["sentence"] % 2).astype("string")).set_axis(
        [0] * len(words)
    )
    one, other = (
        amnesic_probe(files.bert, files.train, w, "upos", **QUICK) for w in (words, renamed)
    )
    assert one.to_dict() == other.to_dict()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"property": "xpos"}, "train.conllu does not annotate 'xpos'"),
        ({"train": pd.DataFrame({"form": ["a"]})}, "needs a column 'sentence'"),
        ({"train": pd.DataFrame({"sentence": 0, "form": "a", "upos": range(999)})}, "but has 999"),
        ({"train": pd.DataFrame({"sentence": [0, 1] * 9, "form": "a"})}, "each sentence together"),
        ({"test": pd.DataFrame({"sentence": [0], "form": "a", "upos": "N"})}, "No test word has"),
        ({"erasers": "SPLINCE"}, "needs task labels"),
        ({"test_pieces": 0}, "test_pieces must be"),
        ({"device": "tpu"}, "device tpu"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_loaded(files, changes, message, monkeypatch):
    monkeypatch.setattr("transformers.AutoModelForMaskedLM.from_pretrained", lambda *_, **__: 1 / 0)
    arguments = {"model": files.bert, "train": files.train, "test": files.test, "property": "upos"}
    with pytest.raises(InputError, match=message):
        amnesic_probe(**arguments | changes)


def test_a_result_names_its_model_without_the_path(files):
    quick = {"erasers": "LEACE", "draws": 2, "placebos": 0, "selectivity": None}
    result = amnesic_probe(files.bert, files.train, files.test, "upos", **quick)
    folder = Path(files.bert)
    assert result.title.startswith(f"{folder.name},") and str(folder.parent) not in str(result)
