"""The costly steps of amnesic probing: encoding, INLP and scoring."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import kl_div

from benchmarks._pairs import Pair, Setup, close
from repro import Inlp, read_conllu
from repro.amnesic import chunks, head_readout, score
from repro.erasure import RandomProjection
from repro.models import LanguageModel
from repro.probes import LinearProbe
from repro.study import toy
from repro.study.corpora.sources import ewt_path
from repro.study.experiments.amnesic import OnePassInlp
from repro.study.experiments.real_text import BERT

_BASE = {
    "vocab_size": 30_522,
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
}
_PROBE_ERROR = 0.01  # two probes that know nothing differ by about this much


def pairs(setup: Setup) -> Iterator[Pair]:
    lm, words = _model_and_words(setup)
    first = words["sentence"].unique()[: setup.size(512, 40)]
    yield _encoding(lm, words[words["sentence"].isin(first)])

    pieces = lm.pieces(words, words["form"].notna())
    vectors, tags = lm.encode(pieces, cache=True), words["xpos"].to_numpy()[pieces.word]
    scored = slice(setup.size(1000, 100))
    yield _scoring(lm, vectors[scored], pieces.target[scored].to(setup.device))
    held_out = pieces.window.numpy() % 5 == 0
    for loss in ("logistic", "squared"):
        yield _inlp(loss, vectors, tags, held_out)


def _model_and_words(setup: Setup) -> tuple[LanguageModel, pd.DataFrame]:
    if not setup.generated:
        return LanguageModel(BERT, setup.device), read_conllu(ewt_path("test"))
    with TemporaryDirectory() as folder:
        model = toy.train_model(folder, seed=0, steps=0, **({} if setup.small else _BASE))
        words = read_conllu(toy.write_treebank(Path(folder, "words"), setup.size(3000, 100), 0))
        tags = words["form"] if not setup.small else words["upos"]
        return LanguageModel(model, setup.device), words.assign(xpos=tags)


def _encoding(lm: LanguageModel, words: pd.DataFrame) -> Pair:
    def ours() -> Tensor:
        wanted = words["form"].notna()
        pieces = lm.pieces(words, wanted)
        return lm.encode(pieces, lm.model.config.num_hidden_layers)

    def padded() -> Tensor:
        texts, found = words.groupby("sentence", sort=False)["form"].agg(" ".join).tolist(), []
        options = {"padding": True, "return_special_tokens_mask": True, "return_tensors": "pt"}
        for start in range(0, len(texts), 32):
            batch = lm.tokenizer(texts[start : start + 32], **options).to(lm.device)
            ordinary = batch.pop("special_tokens_mask") == 0
            found.append(lm.model.base_model(**batch).last_hidden_state[ordinary])
        return torch.cat(found)

    work = f"Encoding {words['sentence'].nunique()} sentences of a treebank"
    return Pair(work, "padded batches of 32 in file order", 2, ours, padded, close, repeats=3)


def _scoring(lm: LanguageModel, vectors: Tensor, target: Tensor) -> Pair:
    rank = min(44, vectors.shape[1] // 4)
    maps = [RandomProjection(rank, seed).fit(vectors).map_ for seed in range(20)]

    def ours() -> Any:
        scores = score(head_readout(lm.last_layer, vectors), maps, target)
        return np.array([(correct.mean(), kl.mean()) for correct, kl, _ in scores.values()])

    def full_passes() -> Any:
        totals = vectors.new_zeros(len(maps), 2)
        for rows in chunks(len(vectors), lm.last_layer.out_features):
            log_p = lm.last_layer(vectors[rows]).log_softmax(1)
            for erase, total in zip(maps, totals, strict=True):
                logits = lm.last_layer(erase(vectors[rows]))
                total[0] += (logits.argmax(1) == target[rows]).sum()
                total[1] += kl_div(logits.log_softmax(1), log_p, reduction="sum", log_target=True)
        return totals / len(vectors)

    work = f"Accuracy and KL for 20 erasers of rank {rank}, {len(vectors):,} pieces"
    agree = partial(close, tolerance=5e-3)  # one near tie among the logits may fall either way
    return Pair(work, "a full decoder pass for each", 4, ours, full_passes, agree, repeats=3)


def _inlp(loss: str, vectors: Tensor, tags: Any, held_out: Any) -> Pair:
    X, z = vectors[~held_out], tags[~held_out]
    majority = np.mean(tags[held_out] == pd.Series(z).mode()[0])
    probe = LinearProbe(scale=float(X.var(0).mean().sqrt()))

    def compare(*erasers: Any) -> tuple[bool, str]:
        ours, peer = (
            probe.fit(e.transform(X), z).score(e.transform(vectors[held_out]), tags[held_out])
            for e in erasers
        )
        return ours <= max(peer, majority) + _PROBE_ERROR, (
            f"a fresh probe scores {ours:.3f} against {peer:.3f} (majority {majority:.3f}), "
            f"at rank {erasers[0].rank_} against {erasers[1].rank_}"
        )

    settings = "with its defaults" if loss == Inlp().loss else f"{loss} loss"
    return Pair(
        f"INLP, {settings}, up to 20 rounds, {len(set(z))} tags, {len(z):,} pieces",
        "the authors' loop of SGDClassifier",
        5 if loss == "logistic" else 20,
        lambda: Inlp(loss=loss).fit(X, concept=z),
        lambda: OnePassInlp().fit(X, concept=z),
        compare,
        repeats=3 if loss == "logistic" else 2,
    )
