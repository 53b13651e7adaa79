"""A made-up language and a tiny BERT, for pages that must run without a corpus or a model.

This module serves the book and is not part of the public interface.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from repro.files import atomic
from repro.models import tiny_tokenizer, train_tiny_bert

_LEXICON = {
    "DET": ["the", "my", "her", "our"],
    "ADJ": ["old", "small", "red", "quiet", "wet", "bold"],
    "NOUN": ["dog", "cat", "bird", "girl", "king", "boat", "book", "tree", "farm", "road"],
    "VERB": ["see", "like", "find", "help", "paint", "follow", "want", "lift"],
    "ADP": ["near", "under", "with", "behind"],
    "PUNCT": [".", "!"],
}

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


def train_model(folder: Path, seed: int, steps: int = 150, **sizes: int) -> Path:
    """Train a two-layer BERT on fresh sentences of the language, and save it in `folder`."""
    from transformers import BertForMaskedLM

    tokenizer = tiny_tokenizer(["##s", *(word for words in _LEXICON.values() for word in words)])
    rng = np.random.default_rng([seed, 1])
    texts = [" ".join(word[0] for word in _sentence(rng)) for _ in range(1000)]
    corpus = pad_sequence(list(map(torch.tensor, tokenizer(texts)["input_ids"])), batch_first=True)

    def losses(model: Any) -> Iterator[torch.Tensor]:
        for _ in range(steps):
            ids = corpus[torch.randint(len(corpus), (32,))]
            words = ids >= len(tokenizer.all_special_ids)
            hidden = ids.masked_fill(words & (torch.rand(ids.shape) < 0.2), tokenizer.mask_token_id)
            logits = model(input_ids=hidden, attention_mask=ids > 0).logits
            yield cross_entropy(logits[words], ids[words])

    settings = {
        "hidden_size": 48,
        "intermediate_size": 96,
        "max_position_embeddings": 32,
        "hidden_dropout_prob": 0.0,
        "attention_probs_dropout_prob": 0.0,
    }
    adam = {"lr": 3e-3, "fused": True}
    train_tiny_bert(folder, BertForMaskedLM, tokenizer, losses, seed, adam, **settings | sizes)
    return folder


def _sentence(rng: np.random.Generator) -> list[Word]:
    def pick(upos: str) -> str:
        return _LEXICON[upos][rng.integers(len(_LEXICON[upos]))]

    def phrase(opening: list[str], head: int, relation: str, plural: bool) -> None:
        noun = len(words) + len(opening) + 1
        roles = {"ADP": "case", "DET": "det", "ADJ": "amod"}
        words.extend((pick(upos), upos, "_", noun, roles[upos]) for upos in opening)
        words.append((pick("NOUN") + "s" * plural, "NOUN", _number(plural), head, relation))

    words: list[Word] = []
    plural, described = (rng.random((2, 3)) < 0.5).tolist()
    subject, object_, place = (["DET", "ADJ"] if coin else ["DET"] for coin in described)
    verb = len(subject) + 2
    phrase(subject, verb, "nsubj", plural[0])
    words.append((pick("VERB") + "s" * (not plural[0]), "VERB", _number(plural[0]), 0, "root"))
    phrase(object_, verb, "obj", plural[1])
    if rng.random() < 0.5:
        phrase(["ADP", *place], verb, "obl", plural[2])
    return [*words, (pick("PUNCT"), "PUNCT", "_", verb, "punct")]


def _number(plural: bool) -> str:
    return "Number=Plur" if plural else "Number=Sing"
