"""Scrubbing a toy decoder, against the model's own loss and erasers fitted by hand."""

from contextlib import ExitStack

import pytest
import torch
from sklearn.metrics import r2_score

from repro import Leace
from repro.errors import InputError
from repro.models import Transformer, load_pretrained
from repro.study.experiments import scrub_decoder
from repro.study.experiments.scrub_decoder import Config
from repro.study.toy import write_treebank

CONFIG = Config(train_words=1200, test_words=300)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    scrub_decoder.train_toy(folder := tmp_path_factory.mktemp("toy"))
    paths = [write_treebank(folder / f"{seed}.conllu", 200, seed) for seed in (1, 2)]
    return Transformer(*load_pretrained(folder, "causal language model")), paths


@pytest.fixture(scope="module")
def sentences(toy):
    return scrub_decoder._sentences(toy[1], CONFIG)


@pytest.fixture(scope="module")
def table(toy, sentences):
    return scrub_decoder._compare(toy[0], *sentences, CONFIG).set_index(["intervention", "norm"])


@torch.no_grad()
def plainly(lm, sentences, norm):
    """The mean loss, and each word's vector at `norm`. A word of the toy is one token."""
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
    before, vectors = plainly(lm, test, norms[-1])
    with ExitStack() as stack:
        for norm in norms:
            eraser = Leace().fit(plainly(lm, train, norm)[1], concept=train["tags"].sum())

            def erase(_, __, states, eraser=eraser):  # the first token stays where it is
                return torch.cat([states[:, :1], eraser.transform(states[:, 1:])], 1)

            stack.enter_context(norm.register_forward_hook(erase))
        after, erased = plainly(lm, test, norms[-1])
    row = table.loc["tags", len(norms)]
    assert table.loss["none", 1] == pytest.approx(before, rel=1e-4)
    assert (row.loss, row.rise) == pytest.approx((after, after - before), rel=0.01)
    tags = test["tags"].explode().to_numpy()
    for found, states in ((row.explained_before, vectors), (row.explained, erased)):
        means = torch.stack([states[tags == tag].mean(0) for tag in tags])
        assert found == pytest.approx(r2_score(states, means), rel=0.05)


def test_only_the_tags_eraser_removes_the_tags(table):
    real, random, placebo = (table.loc[name] for name in ("tags", "random", "placebo"))
    assert set(real["rank"]) == set(random["rank"]) == set(placebo["rank"]) == {5}
    assert real.explained.max() < 0.05 < 0.5 < random.explained.min()
    assert placebo.explained.max() < 0.05 < placebo.explained_before.min()
    assert real.linear.max() < 0.5 < 0.9 < table.linear["none"].min()
    assert real.rise_low[1] > placebo.rise_high[1] > placebo.rise_low[1] > random.rise_high[1]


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
