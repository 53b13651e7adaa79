"""Parts of speech scrubbed from every norm of a decoder, after Belrose et al. (2023)."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from repro.amnesic import nonsense_tags
from repro.data import read_conllu, word_labels
from repro.erasure import RandomProjection
from repro.errors import InputError
from repro.files import digest
from repro.models import Labels, Transformer, evaluating, hooked, load_pretrained, scrub
from repro.probes import leakage
from repro.study import toy
from repro.study.corpora.sources import ewt_path
from repro.study.runs import Experiment, by_profile
from repro.tensor_file import tensor_digest, trace

_PROBED_ROWS = 1500  # of the test tokens; a probe costs as much as a pass of the model


@dataclass(frozen=True, kw_only=True)
class Config:
    model: str = field(default="distilbert/distilgpt2", metadata={"names": ["toy"]})
    property: str = "upos"
    eraser: str = "LEACE"
    train_words: int = 12_000
    test_words: int = 2_500
    seed: int = 0  # draws the sentences, the random subspace and the placebo's tags


def compute(config: Config, device: torch.device) -> pd.DataFrame:
    """A row for each intervention."""
    with TemporaryDirectory() as folder:
        if config.model == "toy":
            name, treebanks = toy.train_model(folder, 0, decoder=True), [toy.example_words()] * 2
        else:
            name, treebanks = config.model, [read_conllu(ewt_path(s)) for s in ("train", "test")]
        lm = Transformer(*load_pretrained(name, "causal language model", device))
        trace().inputs["model"] = tensor_digest(lm.model.parameters())
        train, test = _sentences(treebanks, config)
        return pd.DataFrame(_compare(lm, train, test, config))


class _CentredRandom(RandomProjection):
    """It keeps the mean, as LEACE does. GPT-2's is vast, and moving it would swamp the control."""

    def fit(self, X: Any, y: Any = None, *, concept: Any = None) -> Any:
        super().fit(X).map_.centre.copy_(X.mean(0))
        return self


def _sentences(treebanks: list[pd.DataFrame], config: Config) -> Any:
    """Training and test sentences, each with lists of its forms, its tags and its placebo tags."""
    rng, parts = np.random.default_rng(config.seed), {}
    sizes = {"train": config.train_words, "test": config.test_words}
    for (split, size), words in zip(sizes.items(), treebanks, strict=True):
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


def _compare(lm: Transformer, train: Any, test: Any, config: Config) -> Iterator[dict[str, Any]]:
    def maps(rows: Any, labels: str, eraser: Any = config.eraser) -> Any:
        options = {"at": "all", "eraser": eraser, "foldable": False, "random_state": config.seed}
        return scrub(lm.model, lm.tokenizer, rows["form"], concept=rows[labels], **options).maps

    edits = {"none": {}, "tags": maps(train, "tags"), "placebo": maps(train, "placebo")}
    # The random subspace needs only a mean, which an eighth of the sentences gives.
    edits["random"] = maps(train[::8], "tags", _CentredRandom(_rank(edits["tags"]), config.seed))
    for name, edit in edits.items():
        with evaluating(lm.model), hooked(lm.model, edit):
            loss, vectors, tokens = _run(lm, test)
        probed = _probes(vectors, tokens, config.seed) if name in ("none", "tags") else {}
        yield {"intervention": name, "rank": _rank(edit), "loss": loss} | probed


def _rank(maps: Any) -> int:
    return max((erase.rank for erase in maps.values()), default=0)


def _run(lm: Transformer, test: Any) -> tuple[float, torch.Tensor, pd.DataFrame]:
    """The mean next-token loss, what the head reads of each token, and its sentence and tag."""
    labels, parts = Labels(test["form"], test["tags"], range(len(test))), []
    for batch in lm.batches(labels.texts):
        logits, vectors = lm.predict(batch.inputs)
        following = batch.inputs["input_ids"][:, 1:]
        losses = cross_entropy(logits[:, :-1].float().mT, following, reduction="none")
        # No eraser is fitted on a first token.
        parts.append([x.flatten(0, 1) for x in (losses, vectors[:, 1:], labels.rows(batch)[:, 1:])])
    losses, vectors, rows = map(torch.cat, zip(*parts, strict=True))
    tokens = pd.concat(labels.take(rows[rows >= 0]), axis=1, keys=["sentence", "tag"])
    return float(losses.mean()), vectors[rows >= 0], tokens


def _probes(vectors: torch.Tensor, tokens: pd.DataFrame, seed: int) -> dict[str, float]:
    some = tokens.sample(min(_PROBED_ROWS, len(tokens)), random_state=seed)
    # A tag in a handful of sentences would only add noise to a balanced accuracy.
    some = some[some.groupby("tag")["sentence"].transform("nunique") >= 10]
    found = leakage(vectors[list(some.index)], some["tag"], None, some["sentence"], seed)
    return {"linear": found.linear, "nonlinear": found.nonlinear, "chance": found.chance}


SCRUB_DECODER = Experiment(
    name="scrub-decoder",
    summary="parts of speech scrubbed from a decoder, beside a random subspace and a placebo",
    version=2,
    config=Config,
    compute=compute,
    grids={"smoke": [{"seed": 0}], "laptop": [{"seed": [0, 1, 2]}]},
    presets=by_profile(
        smoke={"model": "toy", "train_words": 1500, "test_words": 300},
        paper={"train_words": 250_000, "test_words": 30_000},  # all of EWT
    ),
    tolerance=0.02,
)
