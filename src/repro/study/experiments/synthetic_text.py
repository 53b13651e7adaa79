"""Synthetic-Text under a bag of word vectors, as a bench.

The paper says that a sentence is the sum of its word vectors, and that its filler is "pad". The
first author's code (github.com/BigBang0072/debugging) averages vectors of unit length, and fills
with "fill". The sizes here are that code's too.
"""

from dataclasses import dataclass, field

import pandas as pd
import torch

from repro.study.corpora.embeddings import GLOVE, nbow, word_vectors
from repro.study.corpora.synthetic import WORDS, synthetic_text
from repro.study.experiments.bench import Bench
from repro.study.runs import by_profile
from repro.validation import require_choice

KAPPAS = (0.5, 0.6, 0.7, 0.8, 0.9)
PAPER_KAPPAS = (*KAPPAS, 0.99)
NOISES = [0.0, 0.1, 0.3]
SMALLEST_MODEL = "google/bert_uncased_L-2_H-128_A-2"

_FILLERS = {"authors": "fill", "printed": "pad"}


@dataclass(frozen=True, kw_only=True)
class SyntheticConfig:
    vectors: str = field(default=GLOVE, metadata={"names": [GLOVE]})
    recipe: str = "authors"  # or "printed"
    noise: float = 0.0
    train_rows: int = 1600
    test_rows: int = 1000
    epochs: int = 20
    learning_rate: float = 5e-3
    batch_size: int = 25
    seeds: int = 10


# Two cores can afford the paper's sizes.
synthetic_presets = by_profile(
    smoke={"vectors": SMALLEST_MODEL, "train_rows": 200, "test_rows": 80, "epochs": 4, "seeds": 2}
)


def synthetic_bench(config: SyntheticConfig, device: torch.device) -> Bench:
    require_choice(config.recipe, "recipe", _FILLERS)
    filler = _FILLERS[config.recipe]
    test = synthetic_text(config.test_rows, seed=0, filler=filler)
    parts = {
        "pool": synthetic_text(10 * config.train_rows, seed=1, filler=filler),
        "test": test,
        "intervened": test.assign(text=test["intervened"], concept=1 - test["concept"]),
    }
    rows = pd.concat([part.assign(part=name) for name, part in parts.items()], ignore_index=True)
    table = word_vectors(config.vectors, (*WORDS, filler))
    if config.recipe == "printed":
        vectors = nbow(rows["text"], table)
    else:
        total = nbow(rows["text"], {word: v / v.norm() for word, v in table.items()})
        vectors = total / torch.tensor([[len(text.split()) + 1] for text in rows["text"]])
    return Bench(rows, vectors.to(device), config.train_rows, config.noise)
