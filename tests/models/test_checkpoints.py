"""A checkpoint is scored as transformers would score each text alone, or refused in one line."""

import numpy as np
import pandas as pd
import pytest
import torch

from repro import Leace, scrub
from repro.auditing import audit_table
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.models import TextEncoder
from tests.models.zoo import POSITIONS, TOKENIZER, WIDTH, alone, build, corpus

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

# Some have one length, so that they share a batch, and differ in their end marks or padding.
TEXTS = ["dog", "the dog saw a cat", "a cat ran", "a </s> ran", "a cat <pad>", "it ran .", ""]
FAMILIES = [
    *("albert", "bert", "convbert", "deberta-v2", "distilbert", "electra", "fnet", "modernbert"),
    *("mpnet", "roberta", "xlnet", "bart", "t5", "gpt2", "gpt_neox", "llama", "opt"),
]


def saved(model, folder):
    model.save_pretrained(folder)
    TOKENIZER.save_pretrained(folder)
    return str(folder)


def assert_as_alone(model, folder, texts=TEXTS, **options):
    classifier = SequenceClassifier(saved(model, folder), "cpu")
    logits, vectors = classifier.run(texts)
    expected = alone(model, texts, classifier.tokenizer, **options)
    np.testing.assert_allclose(logits, expected, atol=1e-4)
    np.testing.assert_allclose(
        classifier.last_layer(torch.tensor(vectors)).detach(), logits, atol=1e-4
    )
    assert expected.std(0).min() > 1e-3  # or any order of the texts would pass
    return classifier


@pytest.mark.parametrize("family", FAMILIES)
def test_batching_changes_no_logit(family, tmp_path):
    assert_as_alone(build(family, num_labels=3), tmp_path)


@pytest.mark.parametrize("pad", [None, 0, 2, 9])
def test_a_decoder_keeps_its_own_padding(pad, tmp_path):
    classifier = assert_as_alone(build("gpt2", pad_token_id=pad), tmp_path)
    assert classifier.model.config.pad_token_id == pad


@pytest.mark.parametrize(("family", "reserved"), [("bert", 0), ("roberta", 2), ("mpnet", 2)])
def test_a_long_text_fills_the_positions_that_there_are(family, reserved, tmp_path, monkeypatch):
    monkeypatch.setattr(TOKENIZER, "model_max_length", POSITIONS)
    texts, cut = ["dog", "a cat " * 50], {"truncation": True, "max_length": POSITIONS - reserved}
    assert assert_as_alone(build(family), tmp_path, texts, **cut).truncated == 1
    assert len(TextEncoder(str(tmp_path)).tokenize(texts)[1]) == POSITIONS - reserved


def test_a_layers_states_when_the_tokens_come_first():
    model, (texts, _, concept) = build("xlnet"), corpus(200)
    [erase] = scrub(model, TOKENIZER, texts, concept=concept, at=1).maps.values()
    runs = (model(**TOKENIZER(t, return_tensors="pt"), output_hidden_states=True) for t in texts)
    states = [run.hidden_states[1][0][1:-1].detach() for run in runs]
    x, by_token = torch.cat(states), np.repeat(concept, list(map(len, states)))
    torch.testing.assert_close(
        erase(x), Leace().fit_transform(x, concept=by_token), atol=1e-3, rtol=0
    )


def test_a_sigmoid_head_with_one_output_is_audited(tmp_path):
    model = build("bert", num_labels=1, problem_type="multi_label_classification")
    assert_as_alone(model, tmp_path)
    texts, _, concept = corpus(200)
    scores = alone(model, texts)[:, 0]
    table = pd.DataFrame({"text": texts, "y": (scores > scores.median()).int(), "z": concept})
    by_model = audit_table(table, "y", "z", text="text", model=str(tmp_path))
    by_score = audit_table(table.assign(s=scores + 5), "y", "z", score="s", probabilities=False)
    assert by_model.result.effect == pytest.approx(by_score.result.effect, abs=1e-3)


def test_several_sigmoid_outputs_are_refused(tmp_path):
    model = build("bert", num_labels=3, problem_type="multi_label_classification")
    with pytest.raises(InputError, match="several labels"):
        SequenceClassifier(saved(model, tmp_path))


def test_half_precision_is_kept_except_for_training(tmp_path):
    model = build("bert").bfloat16()
    classifier = SequenceClassifier(saved(model, tmp_path), "cpu")
    logits, vectors = classifier.run(TEXTS)
    assert classifier.model.dtype == torch.bfloat16 and vectors.shape == (len(TEXTS), WIDTH)
    np.testing.assert_allclose(logits, alone(model, TEXTS).float(), atol=0.03)
    assert TextEncoder(str(tmp_path)).backbone.dtype == torch.float32


def test_saving_under_an_eraser_is_refused(tmp_path):
    classifier = SequenceClassifier(saved(build("bert"), tmp_path), "cpu")
    texts, _, concept = corpus(200)
    with scrub(classifier.model, TOKENIZER, texts, concept=concept).applied(classifier.model):
        for part in (classifier.model, classifier.model.base_model):
            with pytest.raises(InputError, match="fold"):
                part.save_pretrained(tmp_path / "misleading")
    classifier.model.save_pretrained(tmp_path / "untouched")
    assert not (tmp_path / "misleading").exists()


def test_the_home_folder_is_expanded(tmp_path, monkeypatch):
    saved(build("bert"), tmp_path / "mine")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert SequenceClassifier("~/mine").labels == ["LABEL_0", "LABEL_1"]


def refusal(folder):
    with pytest.raises(InputError) as caught:
        SequenceClassifier(str(folder)).run(TEXTS)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "llama", "t5", "xlnet", "bart"])
def test_a_folder_without_a_tokenizer_is_refused(family, tmp_path):
    build(family).save_pretrained(tmp_path)
    assert "has no tokenizer" in refusal(tmp_path)


def test_another_models_tokenizer_is_refused(tmp_path):
    assert "tokenizer is not that of" in refusal(saved(build("bert", vocab_size=8), tmp_path))


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1234\n"


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: POINTER, "git lfs pull"),
    ],
    ids=["cut", "empty", "pointer"],
)
def test_spoilt_weights_get_one_line(name, spoil, message, tmp_path):
    saved(model := build("bert"), tmp_path)
    if name.endswith(".bin"):
        (tmp_path / "model.safetensors").unlink()
        torch.save(model.state_dict(), tmp_path / name)
    (tmp_path / name).write_bytes(spoil((tmp_path / name).read_bytes()))
    assert message in refusal(tmp_path)
