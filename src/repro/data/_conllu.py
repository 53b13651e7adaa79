"""Treebanks in CoNLL-U, CoNLL-U Plus and CoNLL-X, and the labels of their words."""

import re
from collections.abc import Iterator

import pandas as pd

from repro.data._tables import decode, reading
from repro.errors import InputError
from repro.files import AnyPath

_COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_SUITED = "^(?!(sentence|id|form|lemma|feats|head|deps|misc)$)"  # columns that hold classes
_PAPER_NAMES = {"c-pos": "upos", "f-pos": "xpos", "dep": "deprel"}


def read_conllu(path: AnyPath) -> pd.DataFrame:
    """One row a word, from a CoNLL-U, CoNLL-U Plus or CoNLL-X file, plain or compressed.

    `sentence` counts from 0. The other columns are the format's: `id`, `form`, `lemma`, `upos`,
    `xpos`, `feats`, `head`, `deprel`, `deps` and `misc`, and then any that `global.columns` adds.
    All but `id` are text, and an annotation written `_` is missing. Multiword tokens and empty
    nodes are left out.
    """
    with reading(path) as content:
        words = pd.DataFrame(_words(decode(content)))
        if words.empty:
            raise InputError("it holds no words.")
    unannotated = words == "_"
    unannotated["lemma"] &= words["form"] != "_"
    return words.mask(unannotated.assign(form=False))


def word_labels(words: pd.DataFrame, name: str, source: str = "The treebank") -> pd.Series:
    """A column, or the value of a FEATS or MISC key. Words without it get a missing value.

    The paper's `c-pos`, `f-pos` and `dep` mean `upos`, `xpos` and `deprel` without subtypes.
    """
    column = name if name in words else _PAPER_NAMES.get(name, name)
    keyed = words.reindex(columns=["feats", "misc"]).astype("string").fillna("")
    pairs = "|" + keyed["feats"] + "|" + keyed["misc"]
    pattern = rf"\|{re.escape(name)}=([^|]+)"
    labels = words[column] if column in words else pairs.str.extract(pattern)[0]
    if labels.isna().all():
        columns = words.dropna(axis=1, how="all").filter(regex=_SUITED)
        keys = sorted(set(re.findall(r"\|([^|=]+)=", pairs.str.cat())))
        raise InputError(
            f"{source} does not annotate {name!r}. "
            f"It has: {', '.join(map(str, [*columns, *keys]))}."
        )
    return labels.str.split(":").str[0] if (name, column) == ("dep", "deprel") else labels


def _words(text: str) -> Iterator[dict[str, object]]:
    columns, sentence, position = _COLUMNS, -1, 0
    blank = dict.fromkeys(["sentence", *_COLUMNS], "_")
    for number, raw in enumerate(text.split("\n"), start=1):
        line = raw.lstrip("\ufeff ").rstrip("\t ")  # joined files have a mark at every joint
        cells = [cell.strip(" ") or cell for cell in line.split("\t")]  # a space can be a word
        if not line:
            position = 0
        elif declared := re.match(r"(?i)#\s*global\.columns\s*=(.*)", line):
            columns = [c.lower() if c.lower() in _COLUMNS else c for c in declared[1].split()]
            if "form" not in columns or len({*columns, "sentence"}) <= len(columns):
                raise InputError(f"line {number}: global.columns must name FORM, and none twice.")
        # Where a form comes first, it may itself begin with #.
        elif line[0] != "#" or (columns[0] != "id" and 1 < len(cells) == len(columns)):
            if len(cells) != len(columns) or "" in cells:
                raise InputError(
                    f"line {number}: expected {len(columns)} columns with tabs between them, and _ "
                    f"for no value, but found {sum(map(bool, cells))}."
                )
            word = blank | dict(zip(columns, cells, strict=True))
            if re.fullmatch(r"\d+[-.]\d+", word["id"]):  # a multiword token, or an empty node
                continue
            sentence += position == 0
            position += 1
            if "id" in columns and word["id"] != str(position):
                raise InputError(
                    f"line {number}: expected word {position} of a sentence, but the ID is "
                    f"{word['id'][:20]!r}. Is a word or a blank line missing?"
                )
            if not re.fullmatch(r"_|\d+", word["head"]):
                raise InputError(f"line {number}: HEAD must be a word's number or _.")
            yield {**word, "sentence": sentence, "id": position}
