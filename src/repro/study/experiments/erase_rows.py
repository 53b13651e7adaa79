"""How much of a concept is left in new sentence embeddings, by the rows that an eraser had."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from repro.erasure import Leace
from repro.probes import leakage
from repro.study.corpora import load_corpus
from repro.study.runs import Experiment, by_profile
from repro.validation import warnings_as_notes


@dataclass(frozen=True, kw_only=True)
class Config:
    model: str = field(default="sentence-transformers/all-MiniLM-L6-v2", metadata={"names": []})
    corpus: str = field(default="happydb", metadata={"names": ["happydb", "synthetic"]})
    rows: int = 6144  # to fit on, at most; a third as many again are held out


def compute(config: Config, device: Any) -> pd.DataFrame:
    """The corpus's task label is erased, and the vectors are given unit length again."""
    from sentence_transformers import SentenceTransformer

    from repro.embeddings import fit_eraser

    texts = load_corpus(config.corpus).query("text.str.len() < 80")  # short ones encode quickly
    texts = texts.groupby("task").sample(2 * config.rows // 3, random_state=0)
    X = normalize(SentenceTransformer(config.model, device=str(device)).encode(list(texts["text"])))
    c, lines = texts["task"].to_numpy(), []
    for seed in range(3):
        seen, new = np.split(np.random.default_rng(seed).permutation(len(X)), [config.rows])
        left = {("none", 0): X[new]}
        for rows in (seen[: config.rows // share] for share in (16, 4, 2, 1)):
            with warnings_as_notes([]):  # that the rows are few is the point
                ours = fit_eraser(X[rows], pd.DataFrame({"concept": c[rows]}), is_unit=True)
                left["MP", len(rows)] = ours.transform(X[new])
                left["LEACE", len(rows)] = Leace().fit(X[rows], concept=c[rows]).transform(X[new])
        for key, vectors in left.items():
            found = leakage(normalize(vectors), c[new])
            lines.append((*key, seed, X.shape[1], found.linear, found.nonlinear))
    return pd.DataFrame(lines, columns=["eraser", "fitted", "seed", "width", "linear", "nonlinear"])


_SMOKE = {"model": "google/bert_uncased_L-2_H-128_A-2", "corpus": "synthetic", "rows": 192}
ERASE_ROWS = Experiment(
    name="erase-rows",
    summary="what a probe finds in new sentence embeddings, by the rows that an eraser had",
    version=2,
    config=Config,
    compute=compute,
    grids={"laptop": [{}]},
    presets=by_profile(smoke=_SMOKE),
    tolerance=0.02,
)
