"""A made-up language and tiny models, for pages that must run without a corpus or a model.

This module serves the book and is not part of the public interface.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

from repro.auditing import example_table
from repro.data import read_conllu
from repro.files import AnyPath, atomic
from repro.tensors import seeded

_LEXICON = {
    "DET": ["the", "my", "her", "our"],
    "ADJ": ["old", "small", "red", "quiet", "wet", "bold"],
    "NOUN": ["dog", "cat", "bird", "girl", "king", "boat", "book", "tree", "farm", "road"],
    "VERB": ["see", "like", "find", "help", "paint", "follow", "want", "lift"],
    "ADP": ["near", "under", "with", "behind"],
    "PUNCT": [".", "!"],
}
_NUMBER = "Number=Sing", "Number=Plur"
_BATCH_SIZE, _STEPS = 32, 120  # of the example classifier

Word = tuple[str, str, str, int, str]  # form, part of speech, features, head, relation


def write_treebank(path: Path, sentences: int, seed: int) -> Path:
    """A CoNLL-U file of sentences such as "the old dogs follow my boat near her farm ."."""
    rng, lines = np.random.default_rng(seed), []
    for _ in range(sentences):
        for number, (form, upos, feats, head, deprel) in enumerate(_sentence(rng), start=1):
            lines.append(f"{number}\t{form}\t_\t{upos}\t_\t{feats}\t{head}\t{deprel}\t_\t_\n")
        lines.append("\n")
    with atomic(path) as temporary:
        temporary.write_text("".join(lines), encoding="utf-8")
    return path


def train_model(
    folder: AnyPath, seed: int, steps: int = 150, *, decoder: bool = False, **sizes: int
) -> str:
    """Train a two-layer BERT, or a GPT-2, on fresh sentences of the language, and save it."""
    from transformers import BertForMaskedLM, GPT2LMHeadModel

    pieces = ["##s", *chain(*_LEXICON.values())]
    # No token types, which GPT-2 would add to its embeddings.
    tokenizer = tiny_tokenizer(pieces, model_input_names=["input_ids", "attention_mask"])
    rng = np.random.default_rng([seed, 1])
    texts = [" ".join(word[0] for word in _sentence(rng)) for _ in range(1000)]
    corpus = tokenizer(texts, padding=True, return_tensors="pt").input_ids
    mask = tokenizer.mask_token_id

    def losses(model: Any) -> Iterator[torch.Tensor]:
        for _ in range(steps):
            ids = seen = corpus[torch.randint(len(corpus), (32,))]
            scored = ids > (0 if decoder else mask)  # the words come after the mask
            if not decoder:
                seen = ids.masked_fill(scored & (torch.rand(ids.shape) < 0.2), mask)
            yield model(seen, attention_mask=ids > 0, labels=ids.where(scored, -100)).loss

    settings = {
        "hidden_size": 48,
        "intermediate_size": 96,
        "max_position_embeddings": 32,
        "hidden_dropout_prob": 0.0,
        "attention_probs_dropout_prob": 0.0,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    kind = GPT2LMHeadModel if decoder else BertForMaskedLM
    return _train(folder, kind, tokenizer, losses, seed, 3e-3, **settings | sizes)


def _sentence(rng: np.random.Generator) -> list[Word]:
    def pick(upos: str) -> str:
        return _LEXICON[upos][rng.integers(len(_LEXICON[upos]))]

    def phrase(opening: list[str], head: int, relation: str, plural: bool) -> None:
        noun = len(words) + len(opening) + 1
        roles = {"ADP": "case", "DET": "det", "ADJ": "amod"}
        words.extend((pick(upos), upos, "_", noun, roles[upos]) for upos in opening)
        words.append((pick("NOUN") + "s" * plural, "NOUN", _NUMBER[plural], head, relation))

    words: list[Word] = []
    plural, described = (rng.random((2, 3)) < 0.5).tolist()
    subject, object_, place = (["DET", "ADJ"] if coin else ["DET"] for coin in described)
    verb = len(subject) + 2
    phrase(subject, verb, "nsubj", plural[0])
    words.append((pick("VERB") + "s" * (not plural[0]), "VERB", _NUMBER[plural[0]], 0, "root"))
    phrase(object_, verb, "obj", plural[1])
    if rng.random() < 0.5:
        phrase(["ADP", *place], verb, "obl", plural[2])
    return [*words, (pick("PUNCT"), "PUNCT", "_", verb, "punct")]


def example_words(sentences: int = 400) -> pd.DataFrame:
    """A table of words to try `repro amnesic` on."""
    with TemporaryDirectory() as folder:
        words = read_conllu(write_treebank(Path(folder, "words"), sentences, seed=0))
    words["number"] = words["feats"].str.removeprefix("Number=")
    return words[["sentence", "form", "upos", "deprel", "number"]]


def example_model(folder: AnyPath, seed: int = 0) -> str:
    """Train a two-layer BERT on reviews whose genre mostly tells their sentiment, and save it."""
    from transformers import BertForSequenceClassification

    rows = example_table(_BATCH_SIZE * _STEPS, kappa=0.9, seed=seed + 1)  # not the rows to audit
    words = sorted(set(re.findall(r"\w+|\S", " ".join(rows["text"]).lower())))
    tokenizer = tiny_tokenizer(words, model_max_length=64)

    def losses(model: Any) -> Iterator[torch.Tensor]:
        for _, batch in rows.groupby(rows.index // _BATCH_SIZE):
            tokens = tokenizer(list(batch["text"]), padding=True, return_tensors="pt")
            liked = torch.tensor(list(batch["sentiment"] == "positive"))
            yield model(**tokens, labels=liked.long()).loss

    return _train(
        folder,
        BertForSequenceClassification,
        tokenizer,
        losses,
        seed,
        rate=2e-3,
        hidden_size=32,
        intermediate_size=64,
        max_position_embeddings=64,
        initializer_range=0.1,  # the usual 0.02 suits a far wider model
        id2label={0: "negative", 1: "positive"},
    )


def tiny_tokenizer(pieces: Iterable[str], **options: Any) -> Any:
    """BERT's tokenizer, with a vocabulary of its five special tokens and then `pieces`."""
    from transformers import BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    return BertTokenizer(vocabulary, do_lower_case=True, **options)  # the default has varied


def _train(
    folder: AnyPath,
    kind: Any,
    tokenizer: Any,
    losses: Callable[[Any], Iterable[torch.Tensor]],
    seed: int,
    rate: float,
    **settings: Any,
) -> str:
    """Build two layers of the class `kind`, take a step for each of `losses(model)`, and save."""
    shape = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "num_attention_heads": 2}
    with seeded(seed):
        model = kind(kind.config_class(**shape | settings))
        optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
        for loss in losses(model):
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    for part in (model, tokenizer):
        part.save_pretrained(Path(folder).expanduser())
    return str(folder)
