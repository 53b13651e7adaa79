"""Models and settings under which an erasure could silently fail: the right value, or a refusal."""

import copy
import os
import tempfile

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from torch import nn

from repro import Leace, scrub
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.models import LanguageModel, TextClassifier
from tests.models.zoo import TOKENIZER, WIDTH, alone, build, corpus, make_tokenizer

TEXTS, TAGS, LABELS = corpus(80)
IDS = TOKENIZER(TEXTS[0], return_tensors="pt").input_ids
UNMARKED = make_tokenizer()  # like GPT-2's, it puts the first word in the first position
UNMARKED.backend_tokenizer.post_processor = None


def saved(model, folder, tokenizer=TOKENIZER):
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return str(folder)


def states_of(model, module, tokenizer):
    found = []
    with module.register_forward_hook(lambda *call: found.append(call[-1][0])):
        alone(model, TEXTS, tokenizer)
    return found


def gap(vectors, labels):
    """The distance between two class means, in units of the spread along each direction."""
    x, z = vectors.double().numpy(), np.asarray(labels)
    difference = x[z == 1].mean(0) - x[z == 0].mean(0)
    return np.sqrt(difference @ np.linalg.pinv(np.cov(x.T), 1e-8) @ difference)


@pytest.mark.parametrize(
    ("tokenizer", "by_word", "at"),
    [(UNMARKED, True, 1), (UNMARKED, True, "all"), (UNMARKED, False, 1), (TOKENIZER, False, "all")],
    ids=["words at a layer", "words at norms", "texts at a layer", "texts after a mark, at norms"],
)
def test_a_decoders_vast_first_token_neither_swamps_the_fit_nor_is_moved(tokenizer, by_word, at):
    model = build("gpt2", "CausalLM")
    model.transformer.wpe.weight.data[0, 3] += 100
    module = model.transformer.h[0] if at == 1 else model.transformer.h[1].ln_1
    before = states_of(model, module, tokenizer)
    # The class with more first tokens: short texts, or the commoner tag of a first word.
    tags = [[1, *own[1:]] for own in TAGS]
    short = [
        int(len(own) == 4 or (len(own) == 5 and z)) for own, z in zip(TAGS, LABELS, strict=True)
    ]
    edit = scrub(model, tokenizer, TEXTS, concept=tags if by_word else short, at=at)
    with edit.applied(model):
        after = states_of(model, module, tokenizer)

    if tokenizer is TOKENIZER:  # whose closing mark is no word
        before, after = ([own[:-1] for own in states] for states in (before, after))
    by_text = [[z] * len(own) for own, z in zip(before, short, strict=True)]
    labels = tags if by_word else by_text
    later, z = torch.cat([own[1:] for own in before]), np.concatenate([own[1:] for own in labels])
    assert gap(torch.cat([own[1:] for own in after]), z) < 1e-3
    swamped = Leace().fit(torch.cat(before), concept=np.concatenate(labels))
    assert gap(swamped.transform(later), z) > 0.1

    first, moved = (torch.stack([own[0] for own in states]) for states in (before, after))
    unspared = Leace().fit(later, concept=z).transform(first)
    assert (moved - first).norm() < 0.2 * (unspared - first).norm()


def test_amnesic_probing_never_reads_the_first_position(tmp_path):
    tokenizer = copy.deepcopy(UNMARKED)
    tokenizer.bos_token = None  # as in Qwen
    lm = LanguageModel(saved(build("gpt2", "CausalLM"), tmp_path, tokenizer), "cpu")
    words = pd.DataFrame({"form": ["the", "dog", "saw", "a", "cat"], "sentence": 1})
    for masked, read in ((False, [1, 2, 3]), (True, [2, 3, 4])):
        pieces = lm.pieces(words, [True] * 5, masked)
        assert pieces.word.tolist() == read and pieces.position.tolist() == [1, 2, 3]


@pytest.fixture(scope="module")
def gpt2():
    model = build("gpt2", "CausalLM")
    return model, scrub(model, TOKENIZER, TEXTS, concept=TAGS, at="all")


@torch.no_grad()
def test_a_model_that_was_compiled_earlier_is_erased(gpt2):
    model, edit = gpt2
    outer = torch.compile(lambda x: model.lm_head(model.transformer.ln_f(x)), backend="eager")
    x = torch.randn(3, WIDTH, generator=torch.Generator().manual_seed(0))
    before, erase = outer(x), list(edit.maps.values())[-1]
    expected = model.lm_head(erase(model.transformer.ln_f(x)))
    with edit.applied(model):
        torch.testing.assert_close(outer(x), expected, atol=1e-4, rtol=0)
    assert torch.equal(outer(x), before) and (before - expected).abs().max() > 0.01


class Lora(nn.Module):
    def __init__(self, base):
        super().__init__()
        self.base_layer = base
        self.down = nn.Linear(base.in_features, 2, bias=False)
        self.up = nn.Linear(2, base.out_features, bias=False)

    def forward(self, x):
        return self.base_layer(x) + self.up(self.down(x))


class Wrapper(nn.Module):
    """It passes everything on, as PEFT's does."""

    def __init__(self, model, settings):
        super().__init__()
        self.inner, self.forward = model, model.forward

    def __getattr__(self, name):
        inner = super().__getattr__("inner")
        return inner if name == "inner" else getattr(inner, name)


def test_an_adapter_on_the_head_is_refused_and_one_below_it_is_erased():
    model = build("bert")
    model.bert.pooler.dense = Lora(model.bert.pooler.dense)
    edit = scrub(model, TOKENIZER, TEXTS, concept=LABELS)
    assert gap(alone(model, TEXTS), LABELS) > 0.1
    with edit.applied(model):
        assert gap(alone(model, TEXTS), LABELS) < 1e-3
    with pytest.raises(InputError, match="cannot be folded"):
        edit.fold(model)
    model.classifier = Lora(model.classifier)
    with pytest.raises(InputError, match="Merge any adapter"):
        scrub(model, TOKENIZER, TEXTS, concept=LABELS)


def test_a_wrapped_model_is_not_folded():
    model = Wrapper(build("llama", "CausalLM"), None)
    with pytest.raises(InputError, match="Merge its adapters"):
        scrub(model, TOKENIZER, TEXTS, concept=TAGS, at="all").fold(model)


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointed_gradients_are_right_inside_the_block_and_refused_after_it(gpt2, reentrant):
    model, edit = copy.deepcopy(gpt2[0]).train(), gpt2[1]
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
    weight = model.transformer.h[0].mlp.c_fc.weight

    def gradient(loss):
        model.zero_grad()
        loss.backward()
        return weight.grad

    with edit.applied(model):
        loss = model(IDS, labels=IDS).loss
    expected = gradient(loss)  # with no checkpoints, that is right anywhere
    with edit.applied(model):
        model.gradient_checkpointing_enable({"use_reentrant": reentrant})
        torch.testing.assert_close(gradient(model(IDS, labels=IDS).loss), expected)
        output = model(IDS, labels=IDS)
    for loss in (output.loss, output.logits.sum()):
        with pytest.raises(InputError, match="inside"):
            gradient(loss)
    assert not gradient(model(IDS, labels=IDS).loss).allclose(expected, atol=1e-3)


def test_a_text_classifier_reads_a_decoders_last_token(tmp_path):
    folder = saved(build("gpt2", ""), tmp_path)
    fitted = TextClassifier(folder, epochs=1).fit(TEXTS[:8], LABELS[:8])
    backbone = fitted.module_.encoder.backbone
    expected = torch.stack([alone(backbone, [text])[-1] for text in TEXTS[:8]])
    np.testing.assert_allclose(fitted.transform(TEXTS[:8]), expected, atol=1e-4)
    assert expected.std(0).min() > 0.01


def gemma3():
    sizes = {"hidden_size": WIDTH, "intermediate_size": 24, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2}
    text = sizes | {"vocab_size": len(TOKENIZER), "num_key_value_heads": 1, "head_dim": 8}
    config = transformers.Gemma3Config(
        text_config=text | {"initializer_range": 0.2},
        vision_config=sizes | {"image_size": 8, "patch_size": 4},
        mm_tokens_per_image=4,
    )
    torch.manual_seed(0)
    return transformers.Gemma3ForConditionalGeneration(config).eval()


def test_a_nested_configuration_has_layers(tmp_path):
    model = gemma3()
    block, tags = model.model.language_model.layers[0], np.concatenate(TAGS)

    def found():
        return gap(torch.cat([own[1:-1] for own in states_of(model, block, TOKENIZER)]), tags)

    with scrub(model, TOKENIZER, TEXTS, concept=TAGS, at=1).applied(model):
        assert found() < 1e-3
    assert found() > 0.1 and LanguageModel(saved(model, tmp_path), "cpu").depth == 2
    edit = scrub(model, TOKENIZER, TEXTS, concept=TAGS)
    with edit.applied(model):
        expected = alone(model, TEXTS[:3])
    torch.testing.assert_close(alone(edit.fold(model), TEXTS[:3]), expected, atol=1e-3, rtol=0)


@torch.no_grad()
def test_the_head_of_t5_is_erased_and_folded():
    model = build("t5", "Seq2SeqLM")
    edit = scrub(model, TOKENIZER, TEXTS, concept=TAGS)

    def logits(model):
        ids = [TOKENIZER(text, return_tensors="pt").input_ids for text in TEXTS]
        return torch.cat([model(own, labels=own).logits[0, 1:-1] for own in ids])

    with edit.applied(model):
        erased = logits(model)
    tags = np.concatenate(TAGS)
    assert gap(erased, tags) < 1e-3 and gap(logits(model), tags) > 0.1
    torch.testing.assert_close(logits(edit.fold(model)), erased, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("family", "autocast"), [("nemotron", False), ("gpt2", True)])
def test_a_fold_is_exact_with_an_unusual_norm_and_under_autocast(family, autocast):
    model = build(family, "CausalLM", **({} if autocast else {"num_key_value_heads": 1}))
    with torch.autocast("cpu", enabled=autocast):
        edit = scrub(model, TOKENIZER, TEXTS, concept=TAGS, at="all")
        plain = edit.fold(model)
    with edit.applied(model):
        expected = alone(model, TEXTS[:3])
    torch.testing.assert_close(alone(plain, TEXTS[:3]), expected, atol=1e-3, rtol=0)
    assert (alone(model, TEXTS[:3]) - expected).abs().max() > 0.01


class Tf32(torch.overrides.TorchFunctionMode):
    """Single-precision products keep ten bits of their factors, as a GPU can be told to."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        def rounded(x):
            return x.half().float() if x.dtype == torch.float32 else x

        if function.__name__ in ("linear", "matmul", "__matmul__"):
            args = (*map(rounded, args[:2]), *args[2:])
        return function(*args, **kwargs or {})


def test_a_fold_passes_under_tf32():
    model = build("llama", "CausalLM")
    edit = scrub(model, TOKENIZER, TEXTS, concept=TAGS, at="all")
    with Tf32():
        plain = edit.fold(model)
    torch.testing.assert_close(plain.state_dict(), edit.fold(model).state_dict())
    model.lm_head.register_forward_hook(lambda *call: 1.1 * call[-1])
    with Tf32(), pytest.raises(InputError, match="logits of the folded model"):
        edit.fold(model)


def test_no_file_has_a_name_while_scrub_runs_and_few_are_open(tmp_path, monkeypatch):
    """So nothing stays after any signal, with no handler."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("repro.models._transformer.TOKENS_A_BATCH", 50)
    model, names, descriptors = build("gpt2", "CausalLM"), [], []

    def look(*_):
        names.extend(path for path in tmp_path.rglob("*") if path.is_file())
        descriptors.append(len(os.listdir("/dev/fd")))  # noqa: PTH208

    model.transformer.h[1].mlp.register_forward_hook(look)
    scrub(model, TOKENIZER, TEXTS, concept=TAGS, at=[1, 2])
    assert len(descriptors) > 10 and not names and max(descriptors) - min(descriptors) == 2


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_head_that_gives_quantities_is_refused(outputs, tmp_path):
    model = build("bert", num_labels=outputs, problem_type="regression")
    with pytest.raises(InputError, match="gives quantities"):
        SequenceClassifier(saved(model, tmp_path))


def test_a_category_of_numbers_is_erased_as_classes():
    model, ids = build("bert"), pd.Series(np.arange(len(TEXTS)) % 4 + 20, dtype="category")
    [erase] = scrub(model, TOKENIZER, TEXTS, concept=ids).maps.values()
    assert erase.rank == 3


def test_an_encoders_marks_do_not_swamp_classes_of_unequal_length():
    model, short = build("bert"), [int(len(tags) < 6) for tags in TAGS]
    module = model.bert.encoder.layer[0]
    before = states_of(model, module, TOKENIZER)
    with scrub(model, TOKENIZER, TEXTS, concept=short, at=1).applied(model):
        after = states_of(model, module, TOKENIZER)
    lengths = np.array([len(own) for own in before])
    words, erased = (torch.cat([own[1:-1] for own in states]) for states in (before, after))
    swamped = Leace().fit(torch.cat(before), concept=np.repeat(short, lengths))
    z = np.repeat(short, lengths - 2)
    assert gap(erased, z) < 1e-3 < 0.05 < gap(swamped.transform(words), z)
