"""Gaussian vectors for Part III: a language in miniature, and outliers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from repro.amnesic import Examples
from repro.erasure import Leace, MeanProjection
from repro.probes import LinearProbe

_WORDS_A_CLASS = {"DET": 2, "PRON": 5, "VERB": 40, "NOUN": 80}


def made_up_words(
    seed: int = 0, rows: int = 2000, width: int = 48
) -> tuple[Examples, Examples, Callable[[Any], Any]]:
    """Training rows, test rows, and a decoder from vectors to a logit for each word.

    There are four equally frequent parts of speech, of 2, 5, 40 and 80 words. A row's vector is
    its part of speech's, plus its word's own, plus noise. The decoder prefers the nearest word.
    """
    rng, sizes = np.random.default_rng(seed), np.array(list(_WORDS_A_CLASS.values()))
    tags = np.repeat(list(_WORDS_A_CLASS), sizes)
    shared = rng.normal(size=(len(sizes), width)).repeat(sizes, axis=0)
    words = 0.8 * shared + rng.normal(size=shared.shape)

    def draw() -> Examples:
        word = rng.choice(len(words), rows, p=1 / len(sizes) / sizes.repeat(sizes))
        vectors = words[word] + 1.5 * rng.normal(size=(rows, width))
        return Examples(vectors, concept=tags[word], target=word, word=word)

    def decoder(vectors: Any) -> Any:
        return np.asarray(vectors) @ words.T - (words**2).sum(axis=1) / 2

    return draw(), draw(), decoder


def leak_from_outliers(distance: float, seed: int = 0) -> dict[str, float]:
    """How well a probe reads clean vectors, after each eraser was fitted with 1% of outliers.

    Two classes with unit noise stand 4 apart. The outliers are all of one class, and are moved by
    `distance` along an axis that has nothing to do with the concept.
    """
    concept = np.arange(2000) % 2
    vectors = np.random.default_rng(seed).normal(size=(3, 2000, 16))
    vectors[:, :, 0] += 4 * concept
    dirty, train, test = vectors
    dirty[:40:2, 1] += distance
    # The paper's remedy: leave out the rows that lie far from the median.
    spread = np.linalg.norm(dirty - np.median(dirty, axis=0), axis=1)
    near = spread < 3 * np.median(spread)
    erasers = {
        "MP": MeanProjection().fit(dirty, concept=concept),
        "LEACE": Leace().fit(dirty, concept=concept),
        "MP, trimmed": MeanProjection().fit(dirty[near], concept=concept[near]),
    }
    return {
        name: LinearProbe().fit(e.transform(train), concept).score(e.transform(test), concept)
        for name, e in erasers.items()
    }
