"""The same answers on a GPU, with no download. Without one, fake tensors catch a wrong device."""

from functools import partial

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensor, FakeTensorMode
from transformers import AutoModelForMaskedLM, AutoTokenizer

from repro import Inlp, Leace, MeanProjection, amnesic_probe, load_edit, read_conllu, scrub
from repro.amnesic import head_readout, score
from repro.auditing.models import SequenceClassifier
from repro.erasure import LowRankMap, Splince
from repro.models import TextClassifier, _edit, _hooks
from repro.probes import LinearProbe
from repro.study import toy
from tests.models import zoo

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
# Each answer is checked against one worked out in another way, so these test the CPU too.
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])

rng = np.random.default_rng(0)
y, z = rng.integers(2, size=600), rng.integers(3, size=600)
X = torch.tensor(rng.normal(size=(600, 12)) + 2 * np.eye(12)[z] + 2 * np.eye(12)[y + 5]).float()
ERASERS = {
    "MP": MeanProjection,
    "LEACE": Leace,
    "within": partial(Leace, "within"),
    "balanced": partial(Leace, "balanced"),
    "SPLINCE": Splince,
    "INLP": partial(Inlp, 2),
    "squared": partial(Inlp, 2, loss="squared"),
}


@pytest.fixture(scope="module")
def language(tmp_path_factory):
    folder = tmp_path_factory.mktemp("language")
    words = [read_conllu(toy.write_treebank(folder / str(n), n, seed=n)) for n in (120, 40)]
    return str(toy.train_model(folder / "bert", seed=0, steps=60)), *words


def means(vectors, labels):
    return np.stack([vectors[labels == label].mean(0) for label in np.unique(labels)])


def concept_gaps(name, vectors):
    """The differences between the concept's classes that an eraser promises to remove."""
    cells = means(vectors, 3 * y + z).reshape(2, 3, -1)
    if name == "within":
        return means(vectors - means(vectors, y)[y], z)
    centres = cells.mean(0) if name == "balanced" else means(vectors, z)
    return centres - centres[0]


@devices
@pytest.mark.parametrize("name", ERASERS)
def test_erasers(name, device):
    erased = ERASERS[name]().fit_transform(X.to(device), y, concept=torch.tensor(z, device=device))
    assert erased.device.type == device
    erased, allowed = erased.cpu().numpy(), 0.4 if name in ("INLP", "squared") else 1e-4
    assert (
        abs(concept_gaps(name, erased)).max()
        < allowed
        < 1
        < abs(concept_gaps(name, X.numpy())).max()
    )
    assert abs(np.diff(means(erased, y), axis=0)).max() > 1.5  # the task is still there
    in_double = ERASERS[name]().fit_transform(X.double().numpy(), y, concept=z)
    np.testing.assert_allclose(erased, in_double, atol=0.02)


@devices
@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_probes(loss, device):
    own, in_double = (LinearProbe(loss).fit(vectors, z) for vectors in (X.to(device), X.double()))
    assert own.coef_.device.type == device and own.score(X.to(device), z) > 0.8
    assert own.coef_.argmax(1).tolist() == [0, 1, 2]  # where the classes were put
    np.testing.assert_allclose(own.coef_.cpu(), in_double.coef_, atol=0.02)


@devices
@pytest.mark.parametrize("masked", [False, True])
def test_encoding_and_scoring(language, masked, device):
    settings = {"erasers": "MP", "layers": [1, "head"], "draws": 2, "placebos": 0}
    own = amnesic_probe(
        *language, "upos", masked=masked, device=device, selectivity="paper", **settings
    )
    untouched = own.behaviour[own.behaviour["kl"] < 1e-6]
    assert len(untouched) == 2 and own.behaviour["kl"].max() > 0.1
    np.testing.assert_allclose(untouched["accuracy"], plain_accuracy(language, masked), atol=0.01)
    if device != "cpu":
        on_cpu = amnesic_probe(
            *language, "upos", masked=masked, device="cpu", selectivity="paper", **settings
        )
        measures = ["accuracy", "kl", "cosine"]
        np.testing.assert_allclose(own.behaviour[measures], on_cpu.behaviour[measures], atol=0.01)


def plain_accuracy(language, masked):
    """With transformers alone, on the CPU, a sentence at a time."""
    folder, _, test = language
    model, right = AutoModelForMaskedLM.from_pretrained(folder), []
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for text in test.groupby("sentence")["form"].agg(" ".join):
        ids = tokenizer(text, return_tensors="pt").input_ids[0]
        hidden = masked & torch.eye(len(ids), dtype=torch.bool)
        logits = model(torch.where(hidden, tokenizer.mask_token_id, ids)).logits
        right += (logits.argmax(2).diagonal() == ids)[1:-1].tolist()
    return np.mean(right)


@devices
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize(
    ("family", "eraser"), [("gpt2", "LEACE"), ("llama", "LEACE"), ("gpt2", "INLP")]
)
@pytest.mark.filterwarnings("ignore::repro.errors.FitWarning")
@torch.no_grad()
def test_scrubbing_and_folding(family, eraser, dtype, device, tmp_path):
    texts, tags, _ = zoo.corpus(200)
    model, eraser = (
        zoo.build(family, "CausalLM").to(device, dtype),
        Inlp(2) if eraser == "INLP" else eraser,
    )
    scrub(model, zoo.TOKENIZER, texts, concept=tags, at="all", eraser=eraser).save(
        tmp_path / "edit"
    )
    edit = load_edit(tmp_path / "edit")
    plain = edit.fold(model)
    assert {(w.device.type, w.dtype) for m in (model, plain) for w in m.parameters()} == {
        (device, dtype)
    }

    tokens = zoo.TOKENIZER(texts, padding=True, return_tensors="pt").to(device)
    tag = np.concatenate(tags)

    def word_logits(model):
        logits = model(**tokens).logits.float().cpu().numpy()
        return np.concatenate([own[1 : 1 + len(t)] for own, t in zip(logits, tags, strict=True)])

    with edit.applied(model):
        hooked = word_logits(model)
    folded, before = word_logits(plain), word_logits(model)
    rounding = max(1e-4, 4 * torch.finfo(dtype).eps)
    assert abs(folded - hooked).mean() < rounding < abs(before - hooked).mean()
    # The logits are linear in the last norm's output, so their class means must meet too.
    gap, was = (abs(np.diff(means(logits, tag), axis=0)).max() for logits in (folded, before))
    assert gap < (rounding if eraser == "LEACE" else was / 2) and was > 0.1


@devices
def test_a_classifier_in_half_precision(device, tmp_path):
    model, texts = zoo.build("bert"), zoo.corpus(20)[0]
    expected = zoo.alone(model, texts)
    model.half().save_pretrained(tmp_path)
    zoo.TOKENIZER.save_pretrained(tmp_path)
    classifier = SequenceClassifier(str(tmp_path), device)
    logits, vectors = classifier.run(texts)
    assert (classifier.model.device.type, classifier.model.dtype) == (device, torch.float16)
    np.testing.assert_allclose(logits, expected, atol=0.01)
    assert vectors.shape == (20, zoo.WIDTH)


@devices
@pytest.mark.parametrize("strength", [0.0, 0.3])
def test_fine_tuning_and_adversarial_training(language, strength, device):
    model, *treebanks = language
    train, test = (words.groupby("sentence")["form"].agg(" ".join) for words in treebanks)
    task = [texts.str.endswith("!") for texts in (train, test)]
    fitted = TextClassifier(model, strength=strength, epochs=8, learning_rate=3e-3, device=device)
    fitted.fit(train, task[0], concept=train.str.contains("my"))
    assert fitted.module_.device.type == device and fitted.score(test, task[1]) > 0.9


def pick(tensor, index):
    parts = index if isinstance(index, tuple) else (index,)
    for axis, part in reversed(list(enumerate(parts))):
        if isinstance(part, slice):
            tensor = torch.ops.aten.slice(tensor, axis, part.start, part.stop)
        elif isinstance(part, int):
            tensor = tensor.select(axis, part)
        else:
            tensor = torch.ops.aten.index(tensor, [None] * axis + [part])
    return tensor


def put(tensor, _, value):
    """Whatever the place, a tensor is written only from its own device."""
    assert value.device == tensor.device


@pytest.fixture
def fake(monkeypatch):
    """Makes tensors that claim to be on a GPU. Reading a value from one is an error."""
    # These methods ask for CUDA's driver before they see that a tensor is fake.
    monkeypatch.setattr(FakeTensor, "copy_", lambda *tensors: torch.ops.aten.copy_(*tensors))
    monkeypatch.setattr(FakeTensor, "__getitem__", pick)
    monkeypatch.setattr(FakeTensor, "__setitem__", put)
    with FakeTensorMode(allow_non_fake_inputs=True):
        yield partial(torch.empty, device="cuda")


MAPS = [Leace().fit(X, concept=z).map_, LowRankMap.orthogonal(torch.eye(12)[:, :9].double())]


@pytest.mark.parametrize("erase", MAPS, ids=["low rank", "high rank"])
def test_transforming_on_fake_cuda(erase, fake):
    assert erase(fake(5, 3, 12)).is_cuda and erase.write(fake(5, 12), fake(5, 12)).is_cuda


def test_scoring_reads_no_value_until_its_loop_has_ended(fake, monkeypatch):
    monkeypatch.setattr("repro.amnesic._readout._LOGITS_A_CHUNK", 7 * 4)
    head, done = torch.nn.Linear(12, 7), []
    head.weight, head.bias = (torch.nn.Parameter(w, False) for w in (fake(7, 12), fake(7)))

    def readout(*arguments):
        for chunk in head_readout(head, fake(9, 12))(*arguments):
            yield chunk
            done.append(len(chunk[0]))

    with pytest.raises(DataDependentOutputException):  # the check for NaN
        score(readout, MAPS, fake(9, dtype=torch.long))
    assert done == [4, 4, 1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_applying_and_folding_on_fake_cuda(dtype, fake):
    half = partial(fake, dtype=dtype)
    model = torch.nn.Sequential(torch.nn.LayerNorm(12), torch.nn.Linear(12, 7))
    for layer in model:
        layer.weight, layer.bias = (
            torch.nn.Parameter(half(w.shape), False) for w in layer.parameters()
        )
    with _hooks.hooked(model, {_hooks.Site("0", "output"): MAPS[0]}):
        logits = model(half(5, 12))
    for norm in (None, model[0]):
        _edit._write(model[1], MAPS[0], norm)
    assert all(part.is_cuda and part.dtype == dtype for part in (logits, *model.parameters()))


def test_fake_cuda_catches_a_wrong_device_and_a_copy_to_the_host(fake):
    with pytest.raises(RuntimeError, match="device"):
        fake(5, 12) @ MAPS[0].reader.float()
    with pytest.raises(RuntimeError):
        float(fake(1))
