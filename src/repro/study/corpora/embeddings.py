"""Word vectors from gensim's collection, a file or a Hugging Face model, and a bag of them."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from repro.errors import InputError
from repro.files import expand
from repro.models import Transformer, load_pretrained
from repro.study.corpora.sources import fetch, find, lines
from repro.tensor_file import tensor_digest, trace
from repro.validation import require_choice

GLOVE = "glove-wiki-gigaword-100"
_LOCAL_GLOVE = "glove/glove.6B.100d.top50k.w2v.txt.gz"
_GENSIM = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
_CHECKSUMS = {GLOVE: "md5:40ec481866001177b8cd4cb0df92924f"}  # from gensim's catalogue
_GENSIM_PREFIXES = ("glove-", "word2vec-", "fasttext-")


def word_vectors(source: str, words: Sequence[str]) -> dict[str, Tensor]:
    """The vectors of `words` from a gensim name, a word2vec or GloVe file, or a model."""
    path = (source == GLOVE and find(_LOCAL_GLOVE)) or expand(source)
    if path.is_file():
        table = _read_file(path, words, binary=".bin" in path.suffixes)
    elif source.startswith(_GENSIM_PREFIXES):
        path = fetch(
            f"gensim/{source}.gz", f"{_GENSIM}/{source}/{source}.gz", _CHECKSUMS.get(source)
        )
        table = _read_file(path, words, binary=source.startswith("word2vec-"))
    else:
        table = _embedding_table(source, words)
    if absent := [word for word in words if word not in table]:
        raise InputError(f"{source} has no vector for: {', '.join(absent[:10])}.")
    vectors = {word: torch.tensor(table[word], dtype=torch.float32) for word in words}
    if (
        len({len(v) for v in vectors.values()}) > 1
        or not torch.cat([*vectors.values()]).isfinite().all()
    ):
        raise InputError(f"{source} has vectors of unequal length, or with NaN.")
    trace().inputs["word vectors"] = tensor_digest(vectors.values())
    return vectors


def nbow(texts: Iterable[str], vectors: Mapping[str, Tensor], pooling: str = "sum") -> Tensor:
    """The neural bag of words: the "sum" or the "mean" of each text's word vectors."""
    require_choice(pooling, "pooling", ("sum", "mean"))
    position = {word: i for i, word in enumerate(vectors)}
    bags = [[position[word] for word in text.split() if word in position] for text in texts]
    ids = torch.tensor([i for bag in bags for i in bag], dtype=torch.long)
    starts = torch.tensor([0, *map(len, bags)]).cumsum(0)[:-1]
    return torch.nn.functional.embedding_bag(
        ids, torch.stack([*vectors.values()]), starts, mode=pooling
    )


def _read_file(path: Path, words: Sequence[str], *, binary: bool) -> Any:
    try:
        if binary:
            from gensim.models import KeyedVectors

            return KeyedVectors.load_word2vec_format(path, binary=True)
        # Only the lines that are wanted get parsed, which also makes a header line harmless.
        rows = filter(None, map(str.split, lines(path)))
        return {
            word: [*map(float, numbers)] for word, *numbers in rows if numbers and word in words
        }
    except (ValueError, EOFError, OSError, zlib.error) as error:
        raise InputError(f"{path} is not a file of word vectors: {error}") from error


def _embedding_table(name: str, words: Sequence[str]) -> dict[str, list[float]]:
    """A word of several pieces gets their mean."""
    lm = Transformer(*load_pretrained(name))
    table = lm.model.get_input_embeddings().weight
    pieces = lm.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    return {word: table[ids].mean(0).tolist() for word, ids in zip(words, pieces, strict=True)}
