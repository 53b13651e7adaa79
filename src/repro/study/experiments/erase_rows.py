"""How much of a concept is left in new sentence embeddings, by the rows that LEACE was given."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from repro.erasure import Leace
from repro.probes import leakage
from repro.study.corpora import load_corpus
from repro.study.runs import Experiment
from repro.validation import warnings_as_notes


@dataclass(frozen=True, kw_only=True)
class Config:
    model: str = field(default="sentence-transformers/all-MiniLM-L6-v2", metadata={"names": []})
    corpus: str = field(default="happydb", metadata={"names": ["happydb", "synthetic"]})
    rows: int = 6144  # to fit on, at most; a third as many again are held out


def compute(config: Config, device: Any) -> pd.DataFrame:
    """The corpus's task label is what is erased, as `repro erase` does. 0 rows is no erasure."""
    from sentence_transformers import SentenceTransformer

    texts = load_corpus(config.corpus).query("text.str.len() < 80")  # short ones encode quickly
    texts = texts.groupby("task").sample(2 * config.rows // 3, random_state=0)
    encoder = SentenceTransformer(config.model, device=str(device))
    X, c, lines = encoder.encode(list(texts["text"])), texts["task"].to_numpy(), []
    for seed in range(3):
        seen, new = np.split(np.random.default_rng(seed).permutation(len(X)), [config.rows])
        for rows in (0, *config.rows // np.array([16, 4, 2, 1])):
            left = X[new]
            if rows:
                with warnings_as_notes([]):  # that the rows are few is the point
                    eraser = Leace(shrinkage="auto").fit(X[seen[:rows]], concept=c[seen[:rows]])
                left = eraser.transform(left)
            found = leakage(left / np.linalg.norm(left, axis=1, keepdims=True), c[new])
            lines.append((seed, X.shape[1], rows, found.linear, found.nonlinear))
    return pd.DataFrame(lines, columns=["seed", "width", "fitted", "linear", "nonlinear"])


_SMOKE = {"model": "google/bert_uncased_L-2_H-128_A-2", "corpus": "synthetic", "rows": 192}
ERASE_ROWS = Experiment(
    name="erase-rows",
    summary="what a probe finds in new sentence embeddings, by the rows that LEACE was given",
    version=1,
    config=Config,
    compute=compute,
    grids={"laptop": [{}]},
    presets=lambda profile, _: _SMOKE if profile == "smoke" else {},
    tolerance=0.02,
)
