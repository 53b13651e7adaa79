import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from repro.errors import InputError
from repro.models import LanguageModel
from repro.study.toy import tiny_tokenizer

SENTENCES = [["the", "dogs", "saw", "Hà Nội", "."], ["a", "cat"], ["the", "cats", "saw", "[MASK]"]]
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 40,
    "initializer_range": 0.3,
}


def table(sentences):
    rows = [(number, form) for number, forms in enumerate(sentences) for form in forms]
    return pd.DataFrame(rows, columns=["sentence", "form"])


def tokenizer_for(kind):
    if kind == "roberta":
        bpe = ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        bpe.train_from_iterator(
            ["the dog saw a cat"] * 2, special_tokens=special, show_progress=False
        )
        return transformers.RobertaTokenizer(tokenizer_object=bpe._tokenizer)
    return tiny_tokenizer("the a dog cat saw ha noi . [ ] mask ##s".split())  # noqa: SIM905


def save(kind, folder, head=transformers.AutoModelForMaskedLM):
    tokenizer = tokenizer_for(kind)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **SIZES
    )
    config.conv_kernel_size = 3  # DeBERTa then reads the embeddings again after its first block
    torch.manual_seed(0)
    head.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return LanguageModel(str(folder), torch.device("cpu"))


@pytest.fixture(scope="module", params=["bert", "roberta"])
def lm(request, tmp_path_factory):
    return save(request.param, tmp_path_factory.mktemp("model"))


def pieces_of(lm, sentences=SENTENCES, **options):
    words = table(sentences)
    wanted = options.pop("wanted", np.ones(len(words), bool))
    return lm.pieces(words, wanted, **options)


def own_ids(lm, forms):
    return lm.tokenizer(" ".join(forms), split_special_tokens=True, return_tensors="pt").input_ids


def test_the_pieces_of_each_word_spell_it(lm):
    pieces = pieces_of(lm)
    for word, form in enumerate(table(SENTENCES)["form"]):
        spelt = lm.tokenizer.decode(pieces.target[pieces.word == word])
        expected = form if lm.model.config.model_type == "roberta" else form.lower()
        assert spelt.replace(" ", "") == expected.replace("hà nội", "hanoi").replace(" ", "")
    assert len(pieces.target) > len(table(SENTENCES))
    assert lm.tokenizer.mask_token_id not in pieces.target


def test_the_decoder_gives_the_models_own_logits(lm):
    own = torch.cat([lm.model(own_ids(lm, forms)).logits[0, 1:-1] for forms in SENTENCES])
    assert torch.allclose(lm.last_layer(lm.encode(pieces_of(lm))), own, atol=1e-5)
    assert not torch.allclose(lm.last_layer(lm.encode(pieces_of(lm), 2)), own, atol=1e-2)


def test_masking_hides_one_piece_at_a_time(lm, monkeypatch):
    monkeypatch.setattr("repro.models._pieces.TOKENS_A_BATCH", 30)
    own = []
    for forms in SENTENCES:
        for position in range(1, own_ids(lm, forms).shape[1] - 1):
            ids = own_ids(lm, forms)
            ids[0, position] = lm.tokenizer.mask_token_id
            own.append(lm.model(ids).logits[0, position])
    masked = lm.encode(pieces_of(lm, masked=True))
    assert torch.allclose(lm.last_layer(masked), torch.stack(own), atol=1e-5)
    assert not torch.allclose(masked, lm.encode(pieces_of(lm)), atol=1e-2)


@pytest.mark.parametrize("layer", [0, 1, 2])
def test_layers_are_the_models_hidden_states(lm, layer):
    runs = [lm.model(own_ids(lm, forms), output_hidden_states=True) for forms in SENTENCES]
    own = torch.cat([run.hidden_states[layer][0, 1:-1] for run in runs])
    assert torch.allclose(lm.encode(pieces_of(lm), layer), own, atol=1e-5)


@pytest.mark.parametrize("layer", [0, 1, 2])
def test_the_rest_of_the_model_runs_on_the_edit(lm, layer):
    def edit(states):
        return states * (torch.arange(16) >= 5)

    [(_, inputs, places)] = lm.piece_batches(pieces_of(lm, SENTENCES[:1]))
    same, edited = map(lm.last_layer, lm.continuations(inputs, places, layer, [lambda x: x, edit]))

    base = lm.model.base_model
    states = lm.model(**inputs, output_hidden_states=True).hidden_states[layer]
    states[:, 1:-1] = edit(states[:, 1:-1])
    for block in base.encoder.layer[layer:]:
        states = block(states)
    head = lm.model.cls if hasattr(lm.model, "cls") else lm.model.lm_head
    assert torch.allclose(edited, head(states)[0, 1:-1], atol=1e-5)
    assert torch.allclose(same, lm.model(**inputs).logits[0, 1:-1], atol=1e-5)
    assert not torch.allclose(same, edited, atol=1e-2)


def test_the_context_of_a_masked_piece_is_not_edited(lm):
    pieces, seen = pieces_of(lm, SENTENCES[:1], masked=True), []
    [(_, inputs, places)] = lm.piece_batches(pieces)
    lm.continuations(inputs, places, 1, [lambda states: seen.append(states) or states])
    assert torch.equal(torch.cat(seen), lm.encode(pieces, 1))


@pytest.mark.parametrize("kind", ["distilbert", "electra", "modernbert", "deberta-v2"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_other_architectures(kind, tmp_path):
    lm = save(kind, tmp_path)
    [(_, inputs, places)] = lm.piece_batches(pieces_of(lm, SENTENCES[:1]))
    own = lm.model(**inputs).logits[0, 1:-1]
    for layer in (0, 1, 2):
        same, negated = map(
            lm.last_layer, lm.continuations(inputs, places, layer, [lambda x: x, torch.neg])
        )
        assert torch.allclose(same, own, atol=1e-5)
        assert not torch.allclose(negated, own, atol=1e-2)


def test_shared_blocks_leave_only_the_head(tmp_path):
    lm = save("albert", tmp_path)
    assert lm.encode(pieces_of(lm), "head").isfinite().all()
    with pytest.raises(InputError, match="only its layer 'head'"):
        lm.site(1)


@pytest.mark.parametrize("length", [36, 37, 55, 131])
def test_a_long_sentence_is_windowed_and_loses_no_piece(lm, length):
    forms = np.random.default_rng(0).choice(["dog", "saw", "a", "cat"], length - 1).tolist()
    ids = own_ids(lm, ["the", *forms])[0, 1:-1]
    pieces = pieces_of(lm, [["the", *forms]])
    assert torch.equal(pieces.target, ids)
    assert (len(pieces.windows) > 1) == (length > 36)
    vectors = lm.encode(pieces, 1)
    for index, (window, position) in enumerate(zip(pieces.window, pieces.position, strict=True)):
        text = torch.tensor(pieces.windows[window])
        start = index - position + 1
        assert torch.equal(text[1:-1], ids[start : start + 36])
        assert position - 1 >= min(index, 8)
        assert len(text) - position - 2 >= min(length - 1 - index, 8)
    own = lm.model(text[None], output_hidden_states=True).hidden_states[1][0, position]
    assert torch.allclose(vectors[-1], own, atol=1e-5)


def test_unwanted_words_are_still_context(lm):
    wanted = table(SENTENCES)["form"] == "saw"
    some, every = pieces_of(lm, wanted=wanted), pieces_of(lm)
    assert some.word.tolist() == [2, 9]
    assert torch.allclose(lm.encode(some), lm.encode(every)[torch.isin(every.word, some.word)])


def test_a_sample_holds_whole_sentences(lm):
    sentences = [["the", "dog", "saw"]] * 50
    one, other = (pieces_of(lm, sentences, enough=10, seed=seed) for seed in (0, 1))
    assert (one.word % 3).tolist() == [0, 1, 2] * 4
    assert set(one.word.tolist()) != set(other.word.tolist())


def test_the_cache_tells_settings_apart(lm, monkeypatch):
    cases = [(pieces_of(lm), 1), (pieces_of(lm), "head"), (pieces_of(lm, masked=True), 1)]
    fresh = [lm.encode(*case) for case in cases]
    for case in cases:
        lm.encode(*case, cache=True)
    monkeypatch.setattr(lm, "piece_batches", None)
    assert all(map(torch.equal, fresh, [lm.encode(*case, cache=True) for case in cases]))


def test_naming_layers(lm):
    assert lm.site("1") == lm.site(1) == lm.site(np.int64(1)) != lm.site(0)
    for wrong in (3, -1, 1.5, "last"):
        with pytest.raises(InputError, match="from 0 to 2"):
            lm.site(wrong)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("bert", "not a trained language model"),
        ("vit", "not a language model"),
    ],
)
def test_a_model_without_the_head_is_refused(kind, message, tmp_path):
    with pytest.raises(InputError, match=message):
        save(kind, tmp_path, transformers.AutoModel)
