"""Parts of speech scrubbed from every norm of a decoder, after Belrose et al. (2023)."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from repro.amnesic import nonsense_tags
from repro.data import read_conllu, word_labels
from repro.erasure import RandomProjection
from repro.errors import InputError
from repro.files import AnyPath, digest
from repro.intervals import Resampler
from repro.models import (
    Edit,
    Labels,
    Site,
    Transformer,
    evaluating,
    hooked,
    load_pretrained,
    quietly,
    scrub,
)
from repro.probes import leakage
from repro.study.corpora.sources import ewt_path
from repro.study.runs import Experiment
from repro.study.toy import tiny_tokenizer, train_tiny_bert, write_treebank
from repro.tensor_file import tensor_digest, trace

DISTILGPT2 = "distilbert/distilgpt2"
SEEDS = [0, 1, 2]

_PROBED_ROWS = 1500  # of the test tokens; a probe costs as much as a pass of the model


@dataclass(frozen=True, kw_only=True)
class Config:
    model: str = field(default=DISTILGPT2, metadata={"names": ["toy"]})
    property: str = "upos"
    eraser: str = "LEACE"
    train_words: int = 12_000
    test_words: int = 2_500
    seed: int = 0  # draws the sentences, the random subspace and the placebo's tags


def compute(config: Config, device: torch.device) -> pd.DataFrame:
    """A row for each intervention and norm. The loss is the whole model's, so it repeats."""
    with TemporaryDirectory() as folder:
        if config.model == "toy":
            train_toy(folder)
            paths = [write_treebank(Path(folder, f"{i}.conllu"), 200, i) for i in (1, 2)]
        else:
            paths = [ewt_path(split) for split in ("train", "test")]
        name = folder if config.model == "toy" else config.model
        lm = Transformer(*load_pretrained(name, "causal language model", device))
        trace().inputs["model"] = tensor_digest(lm.model.parameters())
        return _compare(lm, *_sentences(paths, config), config)


def train_toy(folder: AnyPath, seed: int = 0) -> None:
    """Save a tiny GPT-2, trained on the made-up language of `repro.study.toy`."""
    words = read_conllu(write_treebank(Path(folder, "corpus.conllu"), 600, 100 + seed))
    # GPT-2 would add BERT's token types to its embeddings.
    tokenizer = tiny_tokenizer(sorted(set(words["form"])), model_input_names=["input_ids"])
    tokens = tokenizer(list(words.groupby("sentence")["form"].agg(" ".join)))["input_ids"]
    corpus = pad_sequence(list(map(torch.tensor, tokens)), batch_first=True)

    def losses(model: Any) -> Iterator[Tensor]:
        for ids in corpus[torch.randint(len(corpus), (100, 24))]:
            logits = model(ids, attention_mask=ids > 0).logits
            yield cross_entropy(logits[:, :-1].mT, ids[:, 1:], ignore_index=0)

    train_tiny_gpt2(folder, tokenizer, losses, seed, width=48, lr=3e-3)


def train_tiny_gpt2(
    folder: AnyPath, tokenizer: Any, losses: Any, seed: int, width: int, lr: float
) -> None:
    """Build a GPT-2 of two blocks, take a step for each of `losses(model)`, and save it."""
    from transformers import GPT2LMHeadModel

    sizes = {"n_embd": width, "n_positions": 32, "bos_token_id": None, "eos_token_id": None}
    settings = sizes | dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], 0.0)
    adam = {"lr": lr, "fused": True}
    with quietly():
        train_tiny_bert(folder, GPT2LMHeadModel, tokenizer, losses, seed, adam, **settings)


class _CentredRandom(RandomProjection):
    """It keeps the mean, as LEACE does. GPT-2's is vast, and moving it would swamp the control."""

    def fit(self, X: Any, y: Any = None, *, concept: Any = None) -> Self:
        super().fit(X).map_.centre.copy_(X.mean(0))
        return self


def _sentences(paths: list[Path], config: Config) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and test sentences, each with lists of its forms, its tags and its placebo tags."""
    rng, parts = np.random.default_rng(config.seed), {}
    sizes = {"train": config.train_words, "test": config.test_words}
    for (split, size), path in zip(sizes.items(), paths, strict=True):
        words = read_conllu(path)
        trace().inputs[split] = digest(words.to_csv())
        lengths = words.groupby("sentence").size().sample(frac=1, random_state=rng)
        chosen = words["sentence"].isin(lengths.index[lengths.cumsum() <= size])
        if not chosen.any():
            raise InputError(f"{split}_words = {size} is too few for one sentence.")
        parts[split] = words.assign(tags=word_labels(words, config.property).fillna("_"))[chosen]
    words = pd.concat(parts, names=["split", None])
    words["placebo"] = nonsense_tags(words["form"], words["tags"], rng)
    sentences = words.groupby(["split", "sentence"])[["form", "tags", "placebo"]].agg(list)
    return sentences.loc["train"], sentences.loc["test"]


def _compare(lm: Transformer, train: Any, test: Any, config: Config) -> pd.DataFrame:
    fit = partial(scrub, lm.model, lm.tokenizer, at="all", foldable=False, random_state=config.seed)
    edits: dict[str, Edit | None] = {"none": None}
    edits["tags"] = real = fit(train["form"], concept=train["tags"], eraser=config.eraser)
    edits["placebo"] = fit(train["form"], concept=train["placebo"], eraser=config.eraser)
    rank, few = max(erase.rank for erase in real.maps.values()), train[::8]  # enough for a mean
    edits["random"] = fit(
        few["form"], concept=few["tags"], eraser=_CentredRandom(rank, config.seed)
    )

    rows, sites = [], list(real.maps)
    for name, edit in edits.items():
        losses, tokens, states = _run(lm, edit, test, sites)
        if edit is None:
            untouched, before = losses, states
        resampler = Resampler(losses["sentence"], config.seed)
        scores = {"tokens": len(losses), "loss": losses["loss"].mean()}
        scores |= resampler.mean(losses["loss"] - untouched["loss"], "rise")
        labels = tokens["placebo" if name == "placebo" else "tags"]
        for number, site in enumerate(sites):
            row = {"intervention": name, "norm": number + 1, "site": site.module}
            row |= {"rank": edit.maps[site].rank if edit else 0} | scores
            row["explained"] = _explained(states[site], labels)
            row["explained_before"] = _explained(before[site], labels)
            row["explained_by_chance"] = (labels.nunique() - 1) / (len(labels) - 1)
            if name in ("none", "tags") and number in (0, len(sites) // 2, len(sites) - 1):
                row |= _probes(states[site], tokens, config.seed)
            rows.append(row)
    return pd.DataFrame(rows)


def _run(
    lm: Transformer, edit: Edit | None, test: pd.DataFrame, sites: list[Site]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[Site, Tensor]]:
    """Each predicted token's loss; each labelled token's labels; and its states at `sites`."""
    labels = Labels(test["form"], test["tags"], test["placebo"])
    losses, rows, sentences, states = [], [], [], defaultdict(list)

    def keep(site: Site, found: Tensor) -> Tensor:
        states[site].append(found.flatten(0, 1).float().cpu())
        return found

    keeps = {site: partial(keep, site) for site in sites}
    erasing = edit.applied(lm.model) if edit else nullcontext()
    # A later hook runs sooner, so `keep` sees what the erasers leave.
    with evaluating(lm.model), hooked(lm.model, keeps), erasing:
        for batch in lm.batches(labels.texts):
            ids, logits = batch.inputs["input_ids"], lm.model(**batch.inputs).logits
            loss = -logits[:, :-1].float().log_softmax(2).gather(2, ids[:, 1:, None])
            sentence = batch.rows.repeat_interleave(ids.shape[1] - 1)
            losses.append(pd.DataFrame({"loss": loss.flatten().cpu(), "sentence": sentence}))
            own = labels.rows(batch)
            own[:, 0] = -1  # no eraser is fitted on it, and its size would swamp every measure
            rows.append(own.flatten())
            sentences.append(batch.rows.repeat_interleave(ids.shape[1]))
    known = torch.cat(rows) >= 0
    placebo, tags = labels.take(torch.cat(rows)[known])
    tokens = pd.DataFrame(
        {"tags": tags, "placebo": placebo, "sentence": torch.cat(sentences)[known]}
    )
    vectors = {site: torch.cat(parts)[known] for site, parts in states.items()}
    return pd.concat(losses, ignore_index=True), tokens, vectors


def _explained(vectors: Tensor, labels: pd.Series) -> float:
    """The share of a coordinate's variance that lies between the classes, on average."""
    classes = torch.tensor(pd.get_dummies(labels).to_numpy(np.float32))
    centred = vectors - vectors.mean(0)
    between = ((classes.T @ centred).square() / classes.sum(0)[:, None]).sum(0)
    return float((between / centred.square().sum(0)).mean())


def _probes(vectors: Tensor, tokens: pd.DataFrame, seed: int) -> dict[str, float]:
    some = tokens.sample(min(_PROBED_ROWS, len(tokens)), random_state=seed)
    # A tag in a handful of sentences would only add noise to a balanced accuracy.
    some = some[some.groupby("tags")["sentence"].transform("nunique") >= 10]
    found = leakage(vectors[some.index.tolist()], some["tags"], None, some["sentence"], seed)
    return {"linear": found.linear, "nonlinear": found.nonlinear, "chance": found.chance}


_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {"model": "toy", "train_words": 1500, "test_words": 300},
    "laptop": {},
    "paper": {"train_words": 250_000, "test_words": 30_000},  # all of EWT
}
SCRUB_DECODER = Experiment(
    name="scrub-decoder",
    summary="parts of speech scrubbed from a decoder, beside a random subspace and a placebo",
    version=2,
    config=Config,
    compute=compute,
    grids={"smoke": [{"seed": 0}], "laptop": [{"seed": SEEDS}], "paper": [{"seed": SEEDS}]},
    presets=lambda profile, _: _PRESETS[profile],
    tolerance=0.02,
)
