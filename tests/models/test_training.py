from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers
from sklearn.base import clone
from torch import nn
from torch.nn.functional import cross_entropy

from repro.models import Classifier, TextClassifier, TextEncoder, _training
from repro.models._training import Adversary, Schedule, StrongAdversary, fine_tune, train_epochs
from repro.study.corpora import synthetic_text
from repro.study.experiments.top_layer import LeanEncoder, TopLayer, lower_activations

TEXTS = ["a long sentence about a dog and a river", "short", "one two three"]


@pytest.fixture(scope="module", params=["bert", "roberta", "distilbert"])
def architecture(request, tmp_path_factory, tiny_bert):
    folder = tmp_path_factory.mktemp(request.param)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        request.param, vocab_size=len(tokenizer), pad_token_id=0, initializer_range=0.5, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            nn.init.normal_(weight)  # at zero, a forgotten bias would go unnoticed
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def small_model():
    torch.manual_seed(0)
    return Classifier(nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.5)), 8)


def small_data():
    inputs = torch.randn(64, 4, generator=torch.Generator().manual_seed(0))
    return inputs, (inputs[:, 0] > 0).long()


def test_batched_encoding_is_the_models_own_output(architecture):
    encoder = TextEncoder(architecture)
    vectors = Classifier(encoder, 16).encode(encoder.tokenize(TEXTS, TEXTS[::-1]))
    for vector, *pair in zip(vectors, TEXTS, TEXTS[::-1], strict=True):
        output = encoder.backbone(**encoder.tokenizer(*pair, return_tensors="pt"))
        expected = output.get("pooler_output", output.last_hidden_state[:, 0])
        torch.testing.assert_close(vector, expected[0], atol=1e-4, rtol=0)


def test_only_the_top_layers_are_trained(architecture):
    before = TextEncoder(architecture).state_dict()
    settings = {"top_layers": 2, "epochs": 1, "learning_rate": 0.01, "strength": 1}
    fitted = TextClassifier(architecture, **settings).fit(TEXTS, [0, 1, 2], concept=list("aab"))
    after = fitted.module_.encoder.state_dict()
    changed = " ".join(name for name in before if not torch.equal(before[name], after[name]))
    assert "layer.1." in changed and "layer.2." in changed
    assert "layer.0." not in changed and "embeddings" not in changed


@pytest.mark.parametrize("architecture", ["bert", "roberta"], indirect=True)
def test_the_shortcut_has_the_full_layers_output_and_gradient(architecture):
    encoder = TextEncoder(architecture).double().eval()
    tokens, top = encoder.tokenize(TEXTS), TopLayer(encoder).eval()
    rows, cpu = torch.arange(3), torch.device("cpu")
    full = encoder(*_training.collate(tokens, rows, cpu))
    states = [state.double() for state in lower_activations(encoder, tokens)]
    short = top(*_training.collate(states, rows, cpu))
    torch.testing.assert_close(short, full, atol=1e-5, rtol=0)
    (full.square().sum() + short.square().sum()).backward()
    for name, weight in encoder.backbone.encoder.layer[-1].named_parameters():
        gradient = top.layer.get_parameter(name).grad
        gradient = torch.zeros_like(weight) if gradient is None else gradient
        torch.testing.assert_close(gradient, weight.grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("architecture", ["bert", "roberta"], indirect=True)
def test_the_lean_encoder_has_the_whole_encoders_output_and_gradient(architecture):
    encoder = TextEncoder(architecture).double().eval()
    tokens = encoder.tokenize(TEXTS)
    lean = LeanEncoder(encoder, tokens).eval()
    batch = _training.collate(tokens, torch.arange(3), torch.device("cpu"))
    full, short = encoder(*batch), lean(*batch)
    torch.testing.assert_close(short, full)
    (full.square().sum() + short.square().sum()).backward()
    whole, kept = (m.backbone.get_input_embeddings().weight.grad for m in (encoder, lean.lower))
    torch.testing.assert_close(kept, whole[lean.words])
    assert len(kept) < 20 and whole.any(1).sum() == kept.any(1).sum() > 0


def test_the_strong_adversary_follows_a_concept_that_moves_and_shrinks():
    generator = torch.Generator().manual_seed(0)
    concept, accuracy = torch.arange(32) % 2, {}
    for kind in (Adversary, StrongAdversary):
        adversary = kind(2, concept, 1.0)
        optimiser = torch.optim.Adam(adversary.parameters(), lr=3e-4)
        for angle in torch.linspace(0, 2 * torch.pi, 600):
            signal = (2 * concept[:, None] - 1) * torch.stack([angle.cos(), angle.sin()])
            vectors = 0.1 * (signal + 0.3 * torch.randn(32, 2, generator=generator))
            optimiser.zero_grad()
            adversary(vectors.requires_grad_(), torch.arange(32)).backward()
            optimiser.step()
        adversary.end_epoch()
        [accuracy[kind]] = adversary.accuracies
    assert accuracy[Adversary] < 0.6 and accuracy[StrongAdversary] > 0.85


def test_a_step_against_the_strong_adversary_raises_its_loss():
    vectors, concept = small_data()
    adversary = StrongAdversary(4, concept, strength=0.5)
    [gradient] = torch.autograd.grad(adversary(vectors.requires_grad_(), torch.arange(64)), vectors)
    standard = ((v - v.mean(0)) / v.std(0) for v in (vectors, vectors - gradient))
    before, after = (cross_entropy(adversary.probe(v), concept) for v in standard)
    assert after > before


def test_cached_weights_bring_their_adversarys_accuracy():
    (inputs, task), found = small_data(), []
    for kind in (Adversary, Adversary, StrongAdversary):
        adversary = kind(8, task, 0.5)
        fine_tune(small_model(), inputs, task, Schedule(3, 0.01), adversary)
        found.append(adversary.accuracies)
    assert len(found[0]) == 3 and found[0] == found[1] != found[2]


def test_the_adversary_descends_and_the_encoder_ascends():
    vectors, concept = small_data()
    vectors.requires_grad_()
    adversary = Adversary(4, concept, strength=0.5)
    wrt = [vectors, adversary.probe.weight]
    plain = torch.autograd.grad(cross_entropy(adversary.probe(vectors), concept), wrt)
    reversed_ = torch.autograd.grad(adversary(vectors, torch.arange(64)), wrt)
    torch.testing.assert_close(reversed_, (-0.5 * plain[0], 0.5 * plain[1]))


def test_a_fine_tune_is_cached(monkeypatch, own_cache):
    data, schedule = small_data(), Schedule(epochs=3, learning_rate=0.01)
    plain = small_model()
    list(train_epochs(plain, *data, schedule))
    epochs, batches = [], _training.shuffled_batches

    def counted(*arguments):
        epochs.append(None)
        return batches(*arguments)

    monkeypatch.setattr(_training, "shuffled_batches", counted)
    for _ in range(2):
        tuned = fine_tune(small_model(), *data, schedule)
        torch.testing.assert_close(tuned.state_dict(), plain.state_dict(), atol=0, rtol=0)
        assert len(epochs) == 3
    fine_tune(small_model(), data[0], 1 - data[1], schedule)
    assert len(epochs) == 6


def test_cached_vectors_follow_the_weights_and_survive_damage(own_cache):
    model, (inputs, _) = small_model(), small_data()
    first = model.encode(inputs, cache=True).clone()
    [path] = own_cache.glob("vectors/*")
    path.write_bytes(b"damaged")
    torch.testing.assert_close(model.encode(inputs, cache=True), first)
    other = deepcopy(model)
    nn.init.zeros_(other.encoder[0].weight)
    assert not torch.allclose(other.encode(inputs, cache=True), first)


def test_a_text_classifier_learns_its_task_with_and_without_an_adversary(tiny_bert):
    train, test = synthetic_text(96, 0.8), synthetic_text(40, seed=1)
    names = np.array(["word", "number"])
    erm = TextClassifier(tiny_bert, epochs=3, learning_rate=1e-3)
    adversarial = clone(erm).set_params(strength=0.3)
    strong = clone(erm).set_params(strength=0.1, adversary="strong")
    for model in (erm, adversarial, strong):
        model.fit(train.text, names[train.task], concept=train.concept)
        assert model.score(test.text, names[test.task]) > 0.9
    assert not np.allclose(erm.transform(test.text), adversarial.transform(test.text), atol=0.01)
    assert [len(m.adversary_accuracy_) for m in (erm, adversarial, strong)] == [0, 3, 3]


@pytest.mark.parametrize(
    ("settings", "texts", "message"),
    [
        ({"strength": 1}, TEXTS, "concept=z"),
        ({"adversary": "best"}, TEXTS, "'paper', 'strong'"),
        ({"top_layers": 9}, TEXTS, "has 2 layers"),
        ({"device": "cuda:99"}, TEXTS, "not available"),
        ({"epochs": 0}, TEXTS, "positive"),
        ({}, ["a", None, "b"], "none missing"),
    ],
)
def test_bad_input(tiny_bert, settings, texts, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier(tiny_bert, **settings).fit(texts, [0, 1, 0])


@pytest.mark.parametrize(
    ("native", "large", "dtype"),
    [(True, True, torch.bfloat16), (True, False, torch.float32), (False, True, torch.float32)],
)
def test_a_cpu_mixes_precision_only_where_that_is_faster(native, large, dtype, monkeypatch):
    monkeypatch.setattr(_training, "cpu_has_bfloat16", lambda: native)
    monkeypatch.setattr(_training, "_LARGE_MODEL", 10 if large else 1000)
    model, (inputs, task), seen = small_model(), small_data(), set()
    model.head.register_forward_hook(lambda _, __, output: seen.add(output.dtype))
    list(train_epochs(model, inputs, task, Schedule(epochs=20, learning_rate=0.02)))
    assert seen == {dtype} and model.head.weight.dtype == torch.float32
    assert (model.head(model.encode(inputs)).argmax(1) == task).float().mean() > 0.9
