"""Scrubbing, checked with plain torch hooks on unbatched calls."""

import copy
import re
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from repro import Inlp, Leace, MeanProjection, load_edit, scrub
from repro.erasure import Eraser, LowRankMap, RandomProjection
from repro.errors import InputError
from tests.models.zoo import TOKENIZER, WIDTH, alone, build, corpus

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

TEXTS, TAGS, LABELS = corpus(200)
NEW = corpus(5, seed=1)[0]
FIXTURES = Path(__file__).parents[1] / "fixtures"

LM, TEXT, TOKEN, MASKED = "CausalLM", "SequenceClassification", "TokenClassification", "MaskedLM"
PRE_NORM = [
    *("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3", "gemma", "opt", "gptj", "phi"),
    *("falcon", "olmo"),
]
CASES = [  # the family, its head, the sites, and whether that folds
    *((family, LM, "all", True) for family in PRE_NORM),
    *((family, TEXT, "head", True) for family in ("bert", "roberta", "distilbert", "deberta-v2")),
    *((family, TEXT, "head", True) for family in ("albert", "xlnet", "bart", "gpt2", "llama")),
    ("gpt2", LM, "head", True),
    ("llama", LM, "head", True),
    ("llama", TEXT, "all", True),
    ("bert", MASKED, "head", True),
    ("electra", TOKEN, "head", True),
    ("bert", TEXT, 2, True),  # only the pooler reads the last layer
    ("bert", TEXT, "all", False),
    ("bert", "", [0, 1], False),
    ("mpnet", MASKED, "all", False),
    ("modernbert", MASKED, "all", False),
    ("xlnet", TEXT, "all", False),
    ("gemma2", LM, "all", False),
    ("gpt2", LM, [0, 1, 2, "head"], False),
    ("llama", "", "all", False),
]


def traces(model):
    modules = [vars(module) for module in model.modules()]
    hooks = [len(own["_forward_hooks"]) + len(own["_forward_pre_hooks"]) for own in modules]
    flags = [weight.requires_grad for weight in model.parameters()]
    modes = [(own["training"], "forward" in own, "save_pretrained" in own) for own in modules]
    return hooks, flags, modes, model.config.to_dict()


def states_at(model, sites, texts):
    """For each site, a (tokens, width) tensor for each text, after whatever edit is applied."""
    found, hooks = {site: [] for site in sites}, []
    for site, states in found.items():

        def note(_, inputs, output, side=site.side, states=states):
            value = inputs if side == "input" else output
            value = value if isinstance(value, torch.Tensor) else value[0]
            states.append(value.flatten(0, -2))

        hooks.append(model.get_submodule(site.module).register_forward_hook(note))
    alone(model, texts)
    for hook in hooks:
        hook.remove()
    return found


def gap(vectors, labels):
    """The distance between two class means, in standard deviations."""
    vectors, labels = torch.cat(vectors).float(), torch.tensor(np.concatenate(labels))
    return float(
        (vectors[labels == 0].mean(0) - vectors[labels == 1].mean(0)).norm() / vectors.std()
    )


@pytest.mark.parametrize(("family", "head", "at", "folds"), CASES, ids=str)
def test_an_edit_applies_survives_saving_leaves_no_trace_and_folds(
    family, head, at, folds, tmp_path
):
    model = build(family, head)
    before = alone(model, NEW)
    state = traces(model.train())
    scrub(model, TOKENIZER, TEXTS, concept=LABELS, at=at).save(tmp_path / "edit")
    assert traces(model) == state
    edit, state = load_edit(tmp_path / "edit"), traces(model.eval())
    with edit.applied(model):
        hooked = alone(model, NEW)
        with pytest.raises(InputError, match="fold"):
            model.save_pretrained(tmp_path / "misleading")
    assert (hooked - before).abs().max() > 1e-2
    if folds:
        plain = edit.fold(model)
        plain.save_pretrained(tmp_path / "plain")
        again, report = type(model).from_pretrained(tmp_path / "plain", output_loading_info=True)
        assert not report["missing_keys"] and not report["unexpected_keys"]
        assert list(map(type, again.modules())) == list(map(type, model.modules()))
        for folded in (plain, again):
            torch.testing.assert_close(alone(folded, NEW), hooked, atol=1e-3, rtol=0)
    else:
        with pytest.raises(ValueError, match="cannot be folded"):
            edit.fold(model)
    assert torch.equal(alone(model, NEW), before) and traces(model) == state


@pytest.mark.parametrize(
    ("family", "head", "at", "sites"),
    [
        ("gpt2", LM, "all", 5),
        ("llama", LM, "all", 5),
        ("mistral", LM, "all", 5),
        ("opt", LM, "all", 5),
        ("xlnet", TOKEN, "all", 4),
        ("bert", TOKEN, "all", 5),
        ("deberta-v2", TOKEN, [0, 1, 2], 3),
    ],
)
def test_each_site_is_erased_with_the_earlier_ones_in_place(family, head, at, sites):
    model, texts, tags = build(family, head), TEXTS[:60], TAGS[:60]
    edit = scrub(model, TOKENIZER, texts, concept=tags, at=at)
    assert len(edit.maps) == sites
    before = states_at(model, edit.maps, texts)
    with edit.applied(model):
        after = states_at(model, edit.maps, texts)
    for site in edit.maps:
        assert gap([states[1:-1] for states in before[site]], tags) > 0.1
        assert gap([states[1:-1] for states in after[site]], tags) < 1e-4


@pytest.fixture(scope="module")
def gpt2():
    return build("gpt2", LM)


def same_map(edit, eraser):
    (*_, erase), points = edit.maps.values(), torch.randn(9, WIDTH, dtype=torch.float64)
    torch.testing.assert_close(erase(points), eraser.map_(points), atol=1e-3, rtol=0)


def same_erasure(edit, eraser):
    """A decoder's map also spares the first token, but it deletes the very same directions."""
    (*_, erase), points = edit.maps.values(), torch.randn(9, WIDTH, dtype=torch.float64)
    for one, other in ((erase, eraser.map_), (eraser.map_, erase)):
        torch.testing.assert_close(one(other(points)), one(points), atol=1e-3, rtol=0)
    torch.testing.assert_close(erase.centre, eraser.map_.centre.double(), atol=1e-3, rtol=0)


def test_a_decoder_that_classifies_is_fitted_on_the_token_that_it_pools():
    model = build("gpt2", pad_token_id=2)  # so the end mark is passed over
    edit = scrub(model, TOKENIZER, TEXTS, concept=LABELS)
    (states,) = states_at(model, edit.maps, TEXTS).values()
    same_map(edit, Leace().fit(torch.stack([own[-2] for own in states]), concept=LABELS))


def test_pieces_take_their_words_label_and_unlabelled_words_stay_out(gpt2):
    words = [[f"{first}-{first}", "the dog", *rest] for first, *rest in map(str.split, TEXTS)]
    tags = [
        [first, [None, np.nan, -100, ""][i % 4], *rest] for i, (first, *rest) in enumerate(TAGS)
    ]
    edit = scrub(gpt2, TOKENIZER, words, concept=tags, at=1)
    (states,) = states_at(gpt2, edit.maps, map(" ".join, words)).values()
    vectors = torch.cat([part for own in states for part in (own[1:4], own[6:-1])])
    pieces = [tag for first, *rest in TAGS for tag in (first, first, first, *rest)]
    same_erasure(edit, Leace().fit(vectors, concept=pieces))


def test_several_concepts_over_many_chunks(gpt2, monkeypatch):
    for name, size in {"_TEXTS_AT_ONCE": 70, "TOKENS_A_BATCH": 50}.items():
        monkeypatch.setattr(f"repro.models._transformer.{name}", size)
    monkeypatch.setattr("repro.models._scrub._ROWS_A_CHUNK", 200)
    concepts = pd.DataFrame({"kind": LABELS, "age": np.random.default_rng(0).normal(size=200)})
    edit = scrub(gpt2, TOKENIZER, TEXTS, concept=concepts, at=[0, 1])
    first, second = edit.maps
    with gpt2.transformer.h[0].register_forward_pre_hook(
        lambda _, x: (edit.maps[first](x[0]), *x[1:])
    ):
        states = [own[1:-1] for own in states_at(gpt2, [second], TEXTS)[second]]
    by_token = concepts.loc[concepts.index.repeat([len(own) for own in states])]
    same_erasure(edit, Leace().fit(torch.cat(states), concept=by_token))


def test_a_task_for_each_text_goes_with_a_concept_for_each_word(gpt2):
    edit = scrub(gpt2, TOKENIZER, TEXTS, LABELS, concept=TAGS, at=1, eraser=Leace("within"))
    (states,) = states_at(gpt2, edit.maps, TEXTS).values()
    task = np.repeat(LABELS, [len(tags) for tags in TAGS])
    vectors = torch.cat([own[1:-1] for own in states])
    same_erasure(edit, Leace("within").fit(vectors, task, concept=np.concatenate(TAGS)))


def test_pairs_of_texts_and_unlabelled_texts():
    model, concept = build("bert"), pd.Series(LABELS).map({0: "a", 1: "b"}).mask(np.arange(200) < 9)
    edit = scrub(model, TOKENIZER, TEXTS[::-1], concept=concept, second_texts=TEXTS)
    (states,) = states_at(
        model, edit.maps, [[pair] for pair in zip(TEXTS[::-1], TEXTS, strict=True)]
    ).values()
    same_map(edit, Leace().fit(torch.cat(states[9:]), concept=concept[9:]))


class FirstAxis(Eraser):
    """A user's own eraser, which tells what it was shown."""

    def fit(self, X, y=None, *, concept=None):
        FirstAxis.shown = X, concept
        self._map, self.n_features_in_ = LowRankMap.orthogonal(torch.eye(WIDTH)[:, :1]), WIDTH
        return self


@pytest.mark.parametrize(
    "eraser", [MeanProjection(), Inlp(2), RandomProjection(2), FirstAxis()], ids=repr
)
def test_any_eraser_works_and_is_left_unfitted(gpt2, eraser):
    edit = scrub(gpt2, TOKENIZER, TEXTS, concept=TAGS, at="all", eraser=eraser)
    with edit.applied(gpt2):
        hooked = alone(gpt2, NEW)
    torch.testing.assert_close(alone(edit.fold(gpt2), NEW), hooked, atol=1e-3, rtol=0)
    assert (hooked - alone(gpt2, NEW)).abs().max() > 0.01 and not hasattr(eraser, "_map")


def test_an_eraser_that_cannot_stream_sees_an_even_sample(gpt2, monkeypatch):
    monkeypatch.setattr("repro.models._scrub._ROWS_A_CHUNK", 100)
    numbers = np.arange(len(TEXTS))
    edit = scrub(gpt2, TOKENIZER, TEXTS, concept=numbers, at=1, eraser=FirstAxis(), max_rows=300)
    (states,), (vectors, rows) = states_at(gpt2, edit.maps, TEXTS).values(), FirstAxis.shown
    assert len(vectors) == 300
    assert all(
        (states[row] - x).norm(dim=1).min() < 1e-4 for x, row in zip(vectors, rows, strict=True)
    )
    lengths = np.array([len(own) for own in states])  # batches come one length after another
    for length in set(lengths):
        share = lengths[lengths == length].sum() / lengths.sum()
        assert np.mean(lengths[rows] == length) == pytest.approx(share, abs=0.08)


def test_the_loss_and_generation_see_the_erasure(gpt2):
    edit = scrub(gpt2, TOKENIZER, TEXTS, concept=TAGS, at="all")
    ids = TOKENIZER(NEW[0], return_tensors="pt").input_ids[:, :-1]

    def outcome(model, **options):
        options |= {"output_logits": True, "return_dict_in_generate": True, "min_new_tokens": 5}
        steps = model.generate(ids, max_new_tokens=5, do_sample=False, **options).logits
        return torch.cat([*steps, model(ids, labels=ids).loss.detach().expand(steps[0].shape)])

    with edit.applied(gpt2):
        cached, uncached = outcome(gpt2), outcome(gpt2, use_cache=False)
    for same in (uncached, outcome(edit.fold(gpt2))):
        torch.testing.assert_close(same, cached, atol=1e-3, rtol=0)
    assert ((outcome(gpt2) - cached).abs().amax(1) > 1e-3).all()


def test_no_layer_runs_twice_and_nothing_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model, tokens = build("llama", LM, num_hidden_layers=4), []
    linear = torch.nn.functional.linear

    def counted(x, weight, bias=None):
        if x.shape[1] < 12:  # leave out the sample
            tokens.append(x.shape[0] * x.shape[1])
        return linear(x, weight, bias)

    monkeypatch.setattr(torch.nn.functional, "linear", counted)
    scrub(model, TOKENIZER, TEXTS, concept=TAGS, at="all")
    assert sum(tokens) == 4 * 7 * sum(len(tags) + 2 for tags in TAGS)
    assert not list(tmp_path.glob("repro-*"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_disk_is_named(monkeypatch):
    monkeypatch.setattr("repro.models._scrub.TemporaryFile", partial(open, "/dev/full", "r+b"))
    with pytest.raises(ValueError, match="Set TMPDIR"):
        scrub(build("llama", LM), TOKENIZER, TEXTS, concept=TAGS)


def test_without_room_for_an_offset_the_map_is_linear_and_near():
    model = build("mistral", LM)
    model.model.embed_tokens.weight.data += 0.5  # so that the offset matters
    linear, affine = (
        scrub(model, TOKENIZER, TEXTS, concept=TAGS, foldable=choice) for choice in (True, False)
    )
    with pytest.raises(ValueError, match="no bias"):
        affine.fold(model)
    x = torch.cat([own[1:-1] for own in next(iter(states_at(model, affine.maps, TEXTS).values()))])
    (near,), (exact,) = linear.maps.values(), affine.maps.values()
    dropped = LowRankMap(exact.removed, exact.reader, 0 * exact.centre)
    assert not near.centre.any()
    assert (near(x) - exact(x)).norm() < 0.2 * (dropped(x) - exact(x)).norm()


def test_a_fold_that_gives_other_logits_is_refused():
    model = build("gpt2", LM)
    edit = scrub(model, TOKENIZER, TEXTS, concept=TAGS)
    model.lm_head.register_forward_hook(lambda *call: 2 * call[-1])  # in no weight
    with pytest.raises(ValueError, match="logits of the folded model"):
        edit.fold(model)


def test_a_model_that_transformers_could_not_load_is_not_folded():
    model = build("bert")
    model.classifier = torch.nn.Linear(WIDTH, 5)
    with pytest.raises(ValueError, match="its configuration describes"):
        scrub(model, TOKENIZER, TEXTS, concept=LABELS).fold(model)


def test_an_edit_refuses_a_model_that_it_does_not_fit(gpt2):
    edit = scrub(gpt2, TOKENIZER, TEXTS, concept=TAGS, at="all")
    others = [
        (build("llama", LM), "not a Llama"),
        (build("gpt2", LM, hidden_size=8), "another size"),
        (build("gpt2", LM, num_hidden_layers=3), "another size"),
        (edit.fold(gpt2), "other weights"),
        (build("gpt2", LM, seed=1), "other weights"),
    ]
    for other, message in others:
        with pytest.raises(InputError, match=message), edit.applied(other):
            pass
        with pytest.raises(InputError, match=message):
            edit.fold(other)
    assert edit.fold(other, same_weights=False) is not other
    assert edit.fold(copy.deepcopy(gpt2).bfloat16()).dtype == torch.bfloat16
    with edit.applied(gpt2), pytest.raises(InputError, match="already applied"):
        edit.fold(gpt2)


def test_a_failure_leaves_no_trace(gpt2):
    state = traces(gpt2)
    with pytest.raises(InputError, match=r"one class|one value|constant|vary"):
        scrub(gpt2, TOKENIZER, TEXTS, concept=[0] * len(TEXTS), at="all")
    with pytest.raises(InputError):
        scrub(gpt2, TOKENIZER, TEXTS, concept=TAGS, at="all", eraser=Leace("within"))
    edit = scrub(gpt2, TOKENIZER, TEXTS, concept=TAGS)
    with pytest.raises(KeyError), edit.applied(gpt2):
        raise KeyError
    assert traces(gpt2) == state


def test_long_texts_are_cut_with_a_warning(gpt2):
    with pytest.warns(UserWarning, match="1 texts were cut to 40 tokens"):
        scrub(gpt2, TOKENIZER, [*TEXTS, "dog " * 50], concept=[*TAGS, [0] * 50])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"concept": None}, "by keyword"),
        ({"concept": LABELS[1:]}, "200 texts, but 199"),
        ({"concept": [[0], *TAGS[1:]]}, "row 0 has . words, but concept has 1"),
        ({"concept": [None] * 200}, "Nothing is labelled"),
        ({"texts": pd.Series(TEXTS), "concept": pd.Series(LABELS)[::-1]}, "another order"),
        ({"texts": "a dog"}, "list of strings"),
        ({"texts": [None, *TEXTS[1:]]}, "none missing"),
        ({"at": 3}, "from 0 to 2"),
        ({"at": "norms"}, "'head', 'all' or layer numbers"),
        ({"at": []}, "'head', 'all' or layer numbers"),
        ({"eraser": Leace}, "such as Leace"),
        ({"eraser": "none"}, "no eraser"),
        ({"eraser": type("Own", (Leace,), {"transform": lambda self, X: X})()}, "of its own"),
        ({"max_rows": 0}, "max_rows"),
        ({"model": "gpt2"}, "not a str"),
        ({"tokenizer": None}, "not a NoneType"),
        ({"model": ("bert", TEXT), "concept": TAGS}, "one vector a text"),
        ({"model": ("bert", "")}, "no head"),
        ({"model": ("albert", TEXT), "at": "all"}, "not a plain stack"),
        ({"model": ("bart", TEXT), "at": 1}, "not a plain stack"),
    ],
)
def test_bad_input_is_refused(gpt2, changes, message):
    arguments = {"model": gpt2, "tokenizer": TOKENIZER, "texts": TEXTS, "concept": LABELS} | changes
    if isinstance(arguments["model"], tuple):
        arguments["model"] = build(*arguments["model"])
    with pytest.raises(InputError, match=message):
        scrub(**arguments)


def formula_model():
    """Its weights depend on no random generator, and so on no version of torch."""
    model = build("gpt2", LM, num_hidden_layers=1)
    for number, (_, weight) in enumerate(sorted(model.named_parameters())):
        values = (number + torch.arange(weight.numel()).double() ** 2).sin() / 2
        weight.data = values.view(weight.shape).float()
    return model


def test_the_first_format_is_read_and_damage_is_found(tmp_path, monkeypatch):
    # That release let a map move the first token as it would any other.
    monkeypatch.setattr("repro.models._transformer.is_decoder", lambda _: False)
    model, path = formula_model(), FIXTURES / "edit-v1.safetensors"
    fresh = scrub(model, TOKENIZER, TEXTS, concept=TAGS, at="all", eraser=MeanProjection())
    with fresh.applied(model):
        expected = alone(model, NEW)
    torch.testing.assert_close(alone(load_edit(path).fold(model), NEW), expected, atol=1e-3, rtol=0)
    damaged = Path(shutil.copy(path, tmp_path))
    damaged.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(InputError, match="damaged"):
        load_edit(damaged)
    Leace().fit(torch.randn(200, 3), concept=LABELS).save(tmp_path / "eraser")
    with pytest.raises(InputError, match="not a saved edit"):
        load_edit(tmp_path / "eraser")


def test_the_manuals_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (FIXTURES.parents[1] / "book/reference/scrubbing.md").read_text("utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert (names["model"](names["ids"]).logits - names["erased"]).abs().max() > 0.01
