"""The agreement table, against plain forward passes of whole texts with a hook."""

import gzip
import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from repro import Leace
from repro.errors import InputError
from repro.models import Transformer
from repro.study.corpora import public as corpus
from repro.study.experiments import agreement
from repro.study.experiments.agreement import TOY_WORDS, checks, score_erasers
from repro.study.runs import obtain, tidy


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    agreement.train_toy(folder := tmp_path_factory.mktemp("toy"))
    return folder


@pytest.fixture(scope="module")
def lm(toy):
    return Transformer(
        AutoModelForCausalLM.from_pretrained(toy), AutoTokenizer.from_pretrained(toy)
    )


class Bend:
    """Neither linear nor an `Eraser`, and it changes its input in place."""

    def fit(self, X, y, concept):
        pass

    def transform(self, X):
        return X.tanh_().numpy()


def plainly(lm, frames, concept, module, change):
    """The table's measures, from texts written out here and run whole."""
    texts = [f"the {a[i]} {p} the {b[j]}" for a, p, b in frames for i in (0, 1) for j in (0, 1)]
    ids = lm.tokenizer(texts, add_special_tokens=False, return_tensors="pt")["input_ids"]

    def at_last_token(_, __, output):
        states = output[0] if isinstance(output, tuple) else output
        states[:, -1] = change(states[:, -1])

    with torch.no_grad():
        before = lm.model(ids).logits[:, -1].unflatten(0, (-1, 2, 2))
        with lm.model.get_submodule(module).register_forward_hook(at_last_token):
            after = lm.model(ids).logits[:, -1].unflatten(0, (-1, 2, 2))
    own, other = (2, 1) if concept == "distractor" else (1, 2)
    truth = before.mean(own, keepdim=True)
    singular, plural = lm.tokenizer.convert_tokens_to_ids(["is", "are"])
    score, true_score = (x[..., plural] - x[..., singular] for x in (after, truth))
    p, q = (torch.distributions.Categorical(logits=x) for x in (truth.expand_as(after), after))
    return {
        "effect": score.diff(dim=own).mean().item(),
        "other_effect": score.diff(dim=other).mean().item(),
        "error": (score - true_score).abs().mean().item(),
        "accuracy": ((score > 0) == torch.tensor([[False], [True]])).float().mean().item(),
        "kl": torch.distributions.kl_divergence(p, q).mean().item(),
    }


@pytest.mark.parametrize("concept", agreement.CONCEPTS)
def test_resuming_from_a_layer_equals_a_whole_pass_with_a_hook(toy, lm, concept):
    modules = {"0": "drop", "1": "h.0", "2": "h.1", "head": "ln_f"}
    table = score_erasers(
        {"bend": Bend()}, toy, TOY_WORDS, concept=concept, kappas=[0.9], layers=[0, 1, 2, "head"]
    ).set_index(["eraser", "layer"])
    _, frames = agreement._split(lm, TOY_WORDS, 0)
    for layer, module in modules.items():
        for name, change in {"none": torch.clone, "bend": torch.tanh}.items():
            expected = plainly(lm, frames, concept, f"transformer.{module}", change)
            assert dict(table.loc[(name, layer), list(expected)]) == pytest.approx(
                expected, abs=1e-4
            )
    assert table.loc["bend", "kl"].round(4).is_unique  # so a wrong layer would have shown
    assert table.error["ideal", "head"] < 1e-4 < table.error["none", "head"]


@pytest.mark.filterwarnings("ignore:The task and the concept are correlated")
def test_plain_erasure_reverses_the_effect_and_conditioned_erasure_removes_it(toy):
    erasers = {"plain": Leace(shrinkage="auto"), "within": Leace("within")}
    table = score_erasers(erasers, toy, TOY_WORDS, kappas=[0.5, 0.9], layers=["head"])
    rows = table.set_index(["eraser", "kappa"])
    assert rows.effect["none", 0.9] == pytest.approx(1, abs=0.3)  # as the toy was taught
    assert rows.other_effect["none", 0.9] == pytest.approx(8, abs=0.5)
    # Equal class means at κ leave an effect of -(2κ - 1) times the other noun's.
    assert rows.effect["plain", 0.9] == pytest.approx(-0.8 * rows.other_effect["plain", 0.9], 0.2)
    assert rows.effect["plain", 0.9] < -3
    assert abs(rows.effect["plain", 0.5]) < 0.4 and abs(rows.effect["within", 0.9]) < 0.4
    assert rows.gap["plain", 0.9] < 0.2 and rows.gap_within["within", 0.9] < 0.2
    assert min(rows.gap["within", 0.9], rows.gap_within["plain", 0.9]) > 0.5
    control = rows.loc["random, 1", 0.9]
    assert min(control.effect, control.gap, control.gap_within, control.probe) > 0.7
    assert not hasattr(erasers["plain"], "_map")


def test_erasers_are_fitted_at_kappa_on_nouns_that_are_never_scored(toy, lm):
    fitted_on, held_out = agreement._split(lm, TOY_WORDS, 3)
    seen, new = ({w for a, _, b in part for w in a + b} for part in (fitted_on, held_out))
    assert len(seen) == len(new) == 20 and not seen & new
    assert agreement._split(lm, TOY_WORDS, 4)[1] != held_out
    calls = []

    class Spy(Bend):
        def fit(self, X, y, concept):
            calls.append((X, np.mean(y == concept), concept))

        def transform(self, X):
            calls.append(X)
            return X

    # At layer 0 the last token's state is its embedding, which names the noun and its number.
    score_erasers({"spy": Spy()}, toy, TOY_WORDS, kappas=[0.7], layers=[0], seed=3)
    (train, kappa, concept), test = calls
    assert kappa == pytest.approx(0.7, abs=0.01) and torch.cdist(train, test).min() > 0.01
    embeddings = lm.model.transformer.wte.weight + lm.model.transformer.wpe.weight[4]
    words = lm.tokenizer.convert_ids_to_tokens(torch.cdist(train, embeddings).argmin(1))
    assert [word.startswith("cars") for word in words] == list(concept == 1)


class Broken(Bend):
    def transform(self, X):
        return X * np.nan


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"erasers": Leace()}, "a dictionary"),
        ({"erasers": {"mine": Leace}}, "an object with fit and transform"),
        ({"erasers": {"none": Leace()}}, "own rows"),
        ({"erasers": {"mine": Broken()}, "layers": [1, 2]}, "mine must return finite vectors"),
        ({"concept": "verb"}, "'distractor' or 'subject'"),
        ({"kappas": [1]}, "between 0 and 1"),
        ({"layers": [3]}, "no layer 3"),
        ({"layers": ["last"]}, "a number or 'head'"),
        ({"words": replace(TOY_WORDS, subjects=[("ox", "oxen")] * 9)}, "single tokens"),
    ],
)
def test_bad_input_is_refused(toy, change, message):
    with pytest.raises(InputError, match=message):
        score_erasers(**{"erasers": {}, "model": toy, "words": TOY_WORDS, "layers": [1]} | change)


@pytest.mark.parametrize(
    ("check", "eraser", "column", "value"),
    [
        (0, "none", "accuracy", 0.8),
        (1, "none", "effect", [1.5, 0.1, 1.5]),
        (2, "LEACE", "gap", 0.6),
        (3, "LEACE, within", "gap_within", 0.6),
        (4, "LEACE", "effect", [-9, -2, -9]),
        (5, "LEACE, within", "effect", [0.4, -0.4, 0]),
        (6, "LEACE, within", "accuracy", 0.95),
    ],
)
def test_each_check_can_fail_alone(check, eraser, column, value):
    effects = {"none": 1.0, "LEACE": -6.0, "LEACE, within": 0.0}
    table = pd.DataFrame(product(effects, range(3)), columns=["eraser", "seed"])
    table = table.assign(concept="distractor", layer="head", kappa=0.9, accuracy=1.0, gap=0.1)
    table = table.assign(gap_within=0.1, effect=table.eraser.map(effects))
    assert checks(table).holds.all()
    table.loc[table.eraser == eraser, column] = value
    assert list(np.flatnonzero(~checks(table).holds)) == [check]


def test_the_words_are_the_same_from_the_originals_and_from_the_joined_file(tmp_path, monkeypatch):
    def row(clean, patch, case):
        return {"clean_prefix": f"The {clean}", "patch_prefix": f"The {patch}", "case": case}

    rows = [
        row("man near the cars", "men near the cars", "singular_plural"),
        row("men behind the car", "man behind the car", "plural_singular"),
    ]
    expected = corpus.Words([("man", "men")], ["behind", "near"], [("car", "cars")])
    (folder := tmp_path / "agreement").mkdir()
    monkeypatch.setenv("REPRO_DATA", str(tmp_path))
    for name, one in zip(corpus._AGREEMENT_SHA256, rows, strict=True):
        (folder / name).write_text(json.dumps(one) + "\n")
    assert corpus.agreement_words() == expected

    def join(*more):
        table = pd.DataFrame([*rows, *more]).assign(structure="nounpp")
        table.loc[9] = ["The kid", "The kids", "singular", "simple"]
        (folder / "agreement.csv.gz").write_bytes(gzip.compress(table.to_csv().encode()))

    join()
    assert corpus.agreement_words() == expected
    join(row("man near the mice", "men near the mice", "singular_plural"))
    with pytest.raises(InputError, match="no singular for the distractor 'mice'"):
        corpus.agreement_words()


def test_the_chapters_prose_agrees_with_the_published_cells():
    chosen = agreement.AGREEMENT
    table = tidy(cell for cell, _ in obtain(chosen, chosen.grid("laptop"), published_only=True))
    assert list(checks(table).holds) == [True] * 5 + [False, True]
    means = table.groupby(["concept", "eraser", "layer", "kappa"]).mean(numeric_only=True)
    error, effect = means.error["distractor"], means.effect["subject"]
    for form in ("within", "each", "balanced"):
        assert (error[f"LEACE, {form}"] < error["none"]).all()
    assert (error["none", "head"] < error["MP, centred", "head"]).all()
    assert (error["MP, centred", "head"] < error["MP", "head"] / 2).all()
    assert means.effect["distractor"].idxmin() == ("SPLINCE", "head", 0.9)
    assert (effect["ideal", "6"] > 0.9 * effect["none", "6"]).all()
