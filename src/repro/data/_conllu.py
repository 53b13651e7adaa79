"""Treebanks in CoNLL-U, CoNLL-U Plus and CoNLL-X, and the labels of their words."""

import re
from collections.abc import Iterator

import pandas as pd

from repro.data._content import decode, lines, read_content
from repro.errors import InputError
from repro.files import AnyPath, expand

_COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)", re.IGNORECASE)
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # a multiword token, or an empty node
_PAPER_NAMES = {"c-pos": "upos", "f-pos": "xpos", "dep": "deprel"}
_KEYED = ("feats", "misc")  # columns of the form Key=Value|Key=Value


def read_conllu(path: AnyPath) -> pd.DataFrame:
    """One row a word, from a CoNLL-U, CoNLL-U Plus or CoNLL-X file, plain or compressed.

    `sentence` counts from 0. The other columns are the format's: `id`, `form`, `lemma`, `upos`,
    `xpos`, `feats`, `head`, `deprel`, `deps` and `misc`, and then any that `global.columns` adds.
    All but `id` are text, and an annotation written `_` is missing. Multiword tokens and empty
    nodes are left out.
    """
    file = expand(path)
    if not file.exists() or file.is_dir():
        raise InputError(f"There is no file {file}.")
    try:
        words = pd.DataFrame(_words(decode(read_content(file))))
    except InputError as error:
        raise InputError(f"Cannot read {file}: {error}") from error
    if words.empty:
        raise InputError(f"{file} holds no words.")
    words = words.assign(**{name: "_" for name in _COLUMNS if name not in words})
    words = words[list(dict.fromkeys(["sentence", *_COLUMNS, *words]))]
    annotations = words.columns[3:]
    unannotated = words[annotations] == "_"
    unannotated["lemma"] &= words["form"] != "_"
    words[annotations] = words[annotations].mask(unannotated)
    return words


def word_labels(words: pd.DataFrame, name: str, source: str = "The treebank") -> pd.Series:
    """A column, or the value of a FEATS or MISC key. Words without it get a missing value.

    The paper's `c-pos`, `f-pos` and `dep` mean `upos`, `xpos` and `deprel` without subtypes.
    """
    column = name if name in words else _PAPER_NAMES.get(name, name)
    labels = words[column] if column in words else _values(words, name)
    if labels.isna().all():
        raise InputError(
            f"{source} does not annotate {name!r}. It has: {', '.join(_annotated(words))}."
        )
    return labels.str.split(":").str[0] if (name, column) == ("dep", "deprel") else labels


def _words(text: str) -> Iterator[dict[str, int | str]]:
    columns, sentence, position = _COLUMNS, -1, 0
    for number, raw in enumerate(lines(text), start=1):
        line = raw.lstrip("\ufeff ").rstrip("\r\n\t ")  # joined files have a mark at every joint
        cells = line.split("\t")
        if not line:
            position = 0
        elif declared := _DECLARATION.match(line):
            columns = _declared(declared[1].split(), number)
        # Where a form comes first, it may itself begin with #.
        elif line[0] != "#" or (columns[0] != "id" and 1 < len(cells) == len(columns)):
            # Some tokenisers make a word of a space.
            word = {c: cell.strip(" ") or cell for c, cell in zip(columns, cells, strict=False)}
            if len(cells) != len(columns):
                found = f"{len(columns)} columns with tabs between them, but found {len(cells)}"
                raise InputError(f"line {number}: expected {found}.")
            if problem := _problem(word, position + 1):
                raise InputError(f"line {number}: {problem}")
            if not _NOT_A_WORD.fullmatch(word.get("id", "")):
                sentence += position == 0
                position += 1
                yield {**word, "sentence": sentence, "id": position}


def _declared(names: list[str], number: int) -> list[str]:
    columns = [name.lower() if name.lower() in _COLUMNS else name for name in names]
    if "form" not in columns or len({*columns, "sentence"}) <= len(columns):
        raise InputError(f"line {number}: global.columns must name FORM, and no column twice.")
    return columns


def _problem(word: dict[str, str], expected: int) -> str | None:
    for name, cell in word.items():
        if not cell or (cell[0] == " " and name not in ("form", "lemma")):
            return f"the column {name.upper()} is empty; write _ for no value."
    given = word.get("id", str(expected))
    if given != str(expected) and not _NOT_A_WORD.fullmatch(given):
        hint = " Is the blank line between two sentences missing?" if given == "1" else ""
        return f"expected word {expected} of a sentence, but the ID is {given[:20]!r}.{hint}"
    if not re.fullmatch(r"_|[0-9]+", word.get("head", "_")):
        return f"HEAD must be a word's number or _, not {word['head'][:20]!r}."
    return None


def _values(words: pd.DataFrame, key: str) -> pd.Series:
    return _pairs(words).str.extract(rf"\|{re.escape(key)}=([^|]+)", expand=False)


def _pairs(words: pd.DataFrame) -> pd.Series:
    pairs = pd.Series("", index=words.index, dtype="string")
    for column in _KEYED:
        if column in words:
            pairs += "|" + words[column].astype("string").fillna("")
    return pairs


def _annotated(words: pd.DataFrame) -> list[str]:
    columns = words.dropna(axis="columns", how="all").columns
    keys = {key for text in _pairs(words).unique() for key in re.findall(r"\|([^|=]+)=", text)}
    unsuited = {"sentence", "id", "form", "lemma", "head", "deps", *_KEYED}
    return [*(str(column) for column in columns if column not in unsuited), *sorted(keys)]
