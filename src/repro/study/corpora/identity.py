"""The identity templates of Dixon et al. (2018): one sentence, said of each of fifty identities."""

from collections.abc import Sequence

import pandas as pd

from repro.data import listing
from repro.errors import InputError
from repro.study.corpora.public import _read
from repro.study.corpora.sources import GITHUB, fetch, find

_SOURCE = (
    f"{GITHUB}/conversationai/unintended-ml-bias-analysis/9c7d91aaa53406a362354661a93e07956d95e59a"
)
_SENTENCES = (
    "sentence_templates/en_sentence_templates.csv",
    "8ed7d07f61000a95a2e18747b8f1fbf43d75257cd342cddef1f3533254374633",
)
_TERMS = (
    "archive/unintended_ml_bias/bias_madlibs_data/adjectives_people.txt",
    "5d999b7488ada99a0bb41715cc7c7c2627927319775f041d4a2d447496411eb8",
)


def identity_templates(terms: Sequence[str]) -> pd.DataFrame:
    """Sentences on these identities: `text`, `toxicity`, `identity`, `frame` and `adjective`.

    Half are abusive. The `frame` is the sentence with its identity blanked out, and `adjective` is
    its word of praise or abuse, which in a few sentences is a verb.
    """
    path = find("identity/templates.csv.gz")
    rows = _read(path, ("text", "toxicity", "identity")) if path else _original()
    known = sorted(set(rows["identity"]) - {""})
    if unknown := [term for term in terms if term not in known]:
        raise InputError(f"The templates have no identity {unknown[0]!r}: use {listing(known)}.")
    rows = rows.loc[rows["identity"].isin(terms), ["text", "toxicity", "identity"]]
    pairs = zip(rows["text"], rows["identity"], strict=True)
    frames = pd.Series(["_".join(text.rsplit(term, 1)) for text, term in pairs], rows.index)
    adjectives = frames.str.replace("_", "").str.split().str[-1]
    return rows.assign(frame=frames, adjective=adjectives).reset_index(drop=True)


def _original() -> pd.DataFrame:
    sentences, terms = (
        fetch(f"identity/{path.rpartition('/')[2]}", f"{_SOURCE}/{path}", sha256)
        for path, sha256 in (_SENTENCES, _TERMS)
    )
    rows = _read(sentences, ("phrase", "toxicity")).rename(columns={"phrase": "text"})
    names = filter(None, map(str.strip, terms.read_text("utf-8").splitlines()))
    longest_first = "|".join(sorted(names, key=len, reverse=True))
    return rows.assign(identity=rows["text"].str.extract(rf"\b({longest_first})\b")[0].fillna(""))
