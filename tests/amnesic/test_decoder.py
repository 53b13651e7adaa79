"""Decoders, against a plain forward pass of one sentence at a time."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from torch.nn.functional import cross_entropy

from repro import Leace, amnesic_probe, read_conllu
from repro.cli import main
from repro.errors import InputError
from repro.models import LanguageModel

QUICK = {"erasers": "LEACE", "draws": 2, "placebos": 0, "selectivity": None}
BLOCKS = {"gpt2": "transformer.h", "llama": "model.layers", "gpt_neox": "gpt_neox.layers"}


def build(files, folder, family, **changes):
    """GPT-2 gets its own kind of tokenizer, which adds no marks; the rest get both of RoBERTa's."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(files.roberta)
    if family == "gpt2":
        bpe = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
        merges, marks = (
            list(map(tuple, bpe["merges"])),
            dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<s>"),
        )
        tokenizer = transformers.GPT2Tokenizer(vocab=bpe["vocab"], merges=merges, **marks)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    sizes |= {"vocab_size": 340, "initializer_range": 0.3, "bos_token_id": 0, "eos_token_id": 2}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **sizes | changes)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


@torch.no_grad()
def by_hand(model, tokenizer, files, layer, masked):
    """Accuracy, KL and loss, with nothing erased and after LEACE."""
    blocks = model.get_submodule(BLOCKS[model.config.model_type])
    reader = model.get_output_embeddings() if layer == "head" else blocks[layer]

    def sentences(path):
        for _, words in read_conllu(path).groupby("sentence"):
            spelt = [" " * (i > 0) + form for i, form in enumerate(words["form"])]
            pieces = tokenizer(spelt, add_special_tokens=False).input_ids
            tags = [tag for tag, ids in zip(words["upos"], pieces, strict=True) for _ in ids]
            ids = [tokenizer.bos_token_id, *(piece for word in pieces for piece in word)]
            yield torch.tensor([ids]), tags[1:] if masked else tags[:-1]

    def run(ids, change):
        def edit(_, inputs):
            states = inputs[0].clone()
            states[0, 1:-1] = change(states[0, 1:-1])
            return states, *inputs[1:]

        with reader.register_forward_pre_hook(edit):
            return model(ids).logits[0, 1:-1].double()

    vectors, labels = [], []
    for ids, tags in sentences(files.train):
        run(ids, lambda x: vectors.append(x.clone()) or x)
        labels += tags
    eraser = Leace().fit(torch.cat(vectors), concept=labels)
    texts = [ids for ids, _ in sentences(files.test)]
    target = torch.cat([ids[0, 2:] for ids in texts])
    plain, erased = (
        torch.cat([run(ids, f) for ids in texts]) for f in (torch.clone, eraser.transform)
    )
    for logits in (plain, erased):
        kl = (plain.softmax(1) * (plain.log_softmax(1) - logits.log_softmax(1))).sum(1).mean()
        yield [
            float(v)
            for v in (
                (logits.argmax(1) == target).double().mean(),
                kl,
                cross_entropy(logits, target),
            )
        ]


@pytest.mark.parametrize(
    ("family", "layer", "masked"),
    [
        ("gpt2", "head", False),
        ("gpt2", 1, True),
        ("llama", "head", True),
        ("llama", 0, False),
        ("gpt_neox", 1, False),
    ],
)
def test_the_tables_equal_a_plain_forward_pass(files, tmp_path, family, layer, masked):
    model, tokenizer = build(files, tmp_path, family)
    found = amnesic_probe(
        tmp_path, files.train, files.test, "upos", layers=layer, masked=masked, **QUICK
    )
    plain, erased = by_hand(model, tokenizer, files, layer, masked)
    ours = found.behaviour[["accuracy", "kl", "loss"]].to_numpy()
    assert ours[0] == pytest.approx(plain, abs=1e-4)
    assert ours[1] == pytest.approx(erased, abs=1e-3)
    assert erased[1] > 0.02 and abs(erased[2] - plain[2]) > 0.005


@pytest.mark.parametrize("masked", [False, True])
def test_a_long_sentence_is_scored_whole_in_windows(files, tmp_path, masked):
    _, tokenizer = build(files, tmp_path, "gpt2", max_position_embeddings=12)
    words = read_conllu(files.test)[:60].assign(sentence=0)
    pieces = LanguageModel(str(tmp_path), torch.device("cpu")).pieces(
        words, words["form"].notna(), masked=masked
    )
    ids = tokenizer(" ".join(words["form"])).input_ids
    assert pieces.target.tolist() == ids[1:] and max(map(len, pieces.windows)) == 12
    read = [int(pieces.windows[w][p]) for w, p in zip(pieces.window, pieces.position, strict=True)]
    assert read == ids[:-1]


def test_the_command_runs_every_control_on_a_decoder(files, tmp_path, capsys):
    build(files, tmp_path, "gpt2")
    given = {"model": tmp_path, "train": files.train, "test": files.test, "out": tmp_path / "out"}
    options = (
        "--property Number --task upos --erasers LEACE,within --placebos 2 --selectivity paper"
    )
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["amnesic", *options.split(), *(f"--{name}={value}" for name, value in given.items())])
    assert "piece that it had just read" in capsys.readouterr().out
    controls, restored = (
        pd.read_csv(tmp_path / f"out/{n}.csv") for n in ("controls", "selectivity")
    )
    assert {"random", "placebo"} <= set(controls["control"]) and len(restored) == 6
    assert set(controls["method"]) == {"LEACE, within"} and controls["excess_loss"].abs().min() > 0


def test_random_controls_keep_a_large_mean_if_their_eraser_does(files, tmp_path):
    model, _ = build(files, tmp_path, "gpt2")
    model.transformer.ln_f.bias.data[0] = 100  # a large mean, as GPT-2 has
    model.lm_head.weight.data[:, 0] = 0
    model.save_pretrained(tmp_path)
    options = QUICK | {"erasers": ["LEACE", "MP"]}
    found = amnesic_probe(tmp_path, files.train, files.test, "Number", **options)
    kl = found.behaviour.query("intervention == 'random'").set_index("method")["kl"]
    assert kl["LEACE"] < 0.2 < 2 < kl["MP"]


def test_a_decoder_that_changes_its_logits_afterwards_is_refused(files, tmp_path):
    build(files, tmp_path, "gemma2", num_key_value_heads=1, head_dim=8, final_logit_softcapping=2.0)
    with pytest.raises(InputError, match="no scaling or cap"):
        amnesic_probe(tmp_path, files.train, files.test, "upos", **QUICK)


def test_a_model_that_can_see_ahead_is_refused(files, monkeypatch):
    for module in ("_hub", "_transformer"):
        monkeypatch.setattr(f"repro.models.{module}.is_decoder", lambda _: True)
    with pytest.raises(InputError, match="can see the piece"):
        LanguageModel(str(files.bert), torch.device("cpu"))


def test_the_loss_decides(files, tmp_path):
    build(files, tmp_path, "gpt2")
    controls = amnesic_probe(
        tmp_path, files.train, files.test, "upos", layers="all", **QUICK
    ).controls
    by_loss, by_accuracy = (
        np.select(
            [controls[f"{name}_low"] > 0, controls[f"{name}_high"] <= 0],
            ["passes", "fails"],
            "inconclusive",
        )
        for name in ("excess_loss", "excess")
    )
    assert controls["verdict"].tolist() == by_loss.tolist() != by_accuracy.tolist()
