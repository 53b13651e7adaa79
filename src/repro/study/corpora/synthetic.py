"""Synthetic-Text (Kumar et al., 2022, Appendix F.1): a concept that can be switched at will."""

import numpy as np
import pandas as pd

from repro.errors import InputError
from repro.study.corpora.sampling import GROUPS, group_sizes

_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen twenty thirty forty fifty sixty seventy eighty ninety hundred "
    "thousand"
)
_OTHERS = (
    "nice device try picture signature trailer harry potter malfoy john switch taste glove "
    "balloon dog horse watch sun cloud river town cow shadow pencil eraser"
)
_LENGTH = 10

WORDS = (*_NUMBERS.split(), *_OTHERS.split())
VOCABULARY = (*WORDS, "pad")


def synthetic_text(
    n: int, kappa: float = 0.5, noise: float = 0.0, seed: int = 0, *, filler: str = "pad"
) -> pd.DataFrame:
    """Sentences of ten number words (task 1) or ten other words, long if the concept is 1.

    A long sentence ends in the `filler` ten times. `intervened` is the same sentence with its
    length switched. κ is exact before `noise` flips the labels.
    """
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(GROUPS, group_sizes(n, kappa), axis=0))
    words, endings = (_OTHERS.split(), _NUMBERS.split()), ("", f" {filler}" * _LENGTH)
    rows = []
    for task, concept in labels:
        sentence = " ".join(words[task][i] for i in rng.integers(len(words[task]), size=_LENGTH))
        rows.append((sentence + endings[concept], sentence + endings[1 - concept], task, concept))
    table = pd.DataFrame(rows, columns=["text", "intervened", "task", "concept"])
    return add_label_noise(table, noise, seed)


def add_label_noise(rows: pd.DataFrame, noise: float, seed: int) -> pd.DataFrame:
    """Flip each task label and each concept label, independently, with probability `noise`."""
    if not 0 <= noise <= 0.5:
        raise InputError(f"noise is a probability from 0 to 0.5, not {noise}.")
    # A stream of its own keeps the flips independent of the sampling that used this seed.
    flips = (np.random.default_rng([seed, 1]).random((2, len(rows))) < noise).astype(int)
    return rows.assign(task=rows["task"] ^ flips[0], concept=rows["concept"] ^ flips[1])
