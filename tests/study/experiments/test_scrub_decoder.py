"""Scrubbing a toy decoder, against the model's own loss and erasers fitted by hand."""

from contextlib import ExitStack

import pandas as pd
import pytest
import torch

from repro import Leace
from repro.errors import InputError
from repro.models import Transformer, load_pretrained
from repro.study.experiments import scrub_decoder
from repro.study.experiments.scrub_decoder import Config
from repro.study.toy import example_words, train_model

CONFIG = Config(train_words=1200, test_words=300)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = train_model(tmp_path_factory.mktemp("toy"), 0, decoder=True)
    return Transformer(*load_pretrained(folder, "causal language model")), [example_words()] * 2


@pytest.fixture(scope="module")
def sentences(toy):
    return scrub_decoder._sentences(toy[1], CONFIG)


@pytest.fixture(scope="module")
def table(toy, sentences):
    return pd.DataFrame(scrub_decoder._compare(toy[0], *sentences, CONFIG)).set_index(
        "intervention"
    )


@torch.no_grad()
def plainly(lm, sentences, norm):
    """The mean loss, and the vector at `norm` of each piece of a word."""
    total, tokens, vectors = 0, 0, []
    with norm.register_forward_hook(lambda *call: vectors.append(call[-1][0, 1:-1])):
        for words in sentences["form"]:
            ids = lm.tokenizer(" ".join(words), return_tensors="pt")["input_ids"]
            total += lm.model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
            tokens += ids.shape[1] - 1
    return total / tokens, torch.cat(vectors)


def test_the_table_equals_scrubbing_by_hand(toy, sentences, table):
    lm, (train, test) = toy[0], sentences
    norms = [module for module in lm.model.modules() if isinstance(module, torch.nn.LayerNorm)]
    before = plainly(lm, test, norms[-1])[0]
    pieces = [len(lm.tokenizer.tokenize(word)) for word in train["form"].sum()]
    tags = pd.Series(train["tags"].sum()).repeat(pieces)
    with ExitStack() as stack:
        for norm in norms:
            eraser = Leace().fit(plainly(lm, train, norm)[1], concept=tags)

            def erase(_, __, states, eraser=eraser):  # the first token stays where it is
                return torch.cat([states[:, :1], eraser.transform(states[:, 1:])], 1)

            stack.enter_context(norm.register_forward_hook(erase))
        after = plainly(lm, test, norms[-1])[0]
    assert table.loss["none"] == pytest.approx(before, rel=1e-4)
    assert table.loss["tags"] == pytest.approx(after, rel=0.01)


def test_the_tags_go_and_cost_more_than_either_control(table):
    assert table["rank"].tolist() == [0, 5, 5, 5]
    assert table.linear["tags"] < 0.5 < 0.9 < table.linear["none"]
    assert table.loss["tags"] > table.loss["placebo"] > table.loss["random"]


def test_a_word_has_one_placebo_tag_in_training_and_test(sentences):
    train, test = (part.explode(["form", "tags", "placebo"]) for part in sentences)
    seen = dict(zip(train["form"], train["placebo"], strict=True))
    assert (test["form"].map(seen) == test["placebo"]).all()
    assert train.groupby("tags")["placebo"].nunique().min() > 1
    assert 1150 < len(train) <= 1200 and 250 < len(test) <= 300


def test_too_few_words_are_refused(toy):
    with pytest.raises(InputError, match="test_words = 2 is too few"):
        scrub_decoder._sentences(toy[1], Config(test_words=2))


def test_the_random_control_keeps_the_mean():
    X = 100 + torch.randn(50, 8, generator=torch.Generator().manual_seed(0))
    erased = scrub_decoder._CentredRandom(3).fit(X).transform(X)
    torch.testing.assert_close(erased.mean(0), X.mean(0))
    assert torch.linalg.matrix_rank(erased - erased.mean(0), atol=0.01) == 5
