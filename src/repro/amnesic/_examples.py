"""The rows that the protocol works on, and the labelled words that they come from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from repro.data import Table, label_key, labels, read_conllu, read_table, texts, word_labels
from repro.errors import InputError
from repro.files import AnyPath, existing_file
from repro.tensors import as_vectors
from repro.validation import as_labels, require_same_order

_MAX_CLASSES = 256  # a probe holds several rows × classes matrices
_HELD_OUT = 5  # one sentence in so many, when there is no test set


@dataclass(frozen=True, eq=False)
class Examples:
    """Vectors, each with the `concept` to be erased and the `target` that the head should give.

    A target is the position of the right answer among the head's logits. Rows that share a
    `sentence` are resampled together; without it, rows count as independent. The effect of
    erasure is broken down by `category`, or else by the concept. The placebo needs `word`: rows
    that share it get the same nonsense tag. Conditioned erasers need `task`: the labels that
    they are to leave readable.
    """

    vectors: Any
    concept: Any
    target: Any
    sentence: Any = None
    category: Any = None
    word: Any = None
    task: Any = None

    def _checked(self, name: str, like: Any = None) -> "Examples":
        """The rows with arrays of labels, and vectors of the dtype and device of `like`."""
        require_same_order(**vars(self))
        vectors = as_vectors(self.vectors, f"{name}.vectors").to(like)
        checked = {
            field: as_labels(values, f"{name}.{field}", len(vectors))
            for field, values in vars(self).items()
            if field in ("concept", "target") or (field != "vectors" and values is not None)
        }
        if checked["target"].dtype.kind not in "biuf" or checked["target"].min() < 0:
            raise InputError(f"{name}.target must be positions among the logits: 0, 1 and so on.")
        checked["target"] = checked["target"].astype(int)
        defaults = {"sentence": np.arange(len(vectors)), "category": checked["concept"]}
        return Examples(vectors, **defaults | checked)


def count_classes(concept: Any, name: str, width: int = _MAX_CLASSES) -> int:
    """With more classes than dimensions, erasure would delete the whole space."""
    classes, most = len(pd.unique(concept)), min(width, _MAX_CLASSES)
    if not 2 <= classes <= most:
        raise InputError(f"{name} must have 2 to {most} classes in training, but has {classes}.")
    return classes


@dataclass(frozen=True)
class Columns:
    """Where a treebank or a table of words keeps each thing."""

    property: str
    task: str | None = None
    word: str = "form"
    sentence: str = "sentence"


def labelled_words(
    train: Table, test: Table | None, columns: Columns, seed: int
) -> dict[str, pd.DataFrame]:
    """The words of "train" and "test". Without `test`, some training sentences are held out.

    The columns are `sentence`, `form`, `concept`, `category` and, if one is named, `task`.
    A word whose concept is missing is context only.
    """
    first = _words(train, columns, "training")
    if test is None:
        sentences = np.random.default_rng(seed).permutation(first["sentence"].unique())
        held_out = first["sentence"].isin(sentences[::_HELD_OUT])
        first, second = first[~held_out], first[held_out]
    else:
        second = _words(test, columns, "test")
    known = first["concept"].dropna()
    count_classes(as_labels(known, columns.property), repr(columns.property))
    # Two files may spell one label in two ways, which a probe would count as its own mistake.
    spellings = {label_key(label): label for label in known.unique()}
    if len(spellings) == known.nunique():
        keys = second["concept"].map(label_key, na_action="ignore")
        second = second.assign(concept=keys.map(spellings).fillna(second["concept"]))
    if not second["concept"].isin(known).any():
        raise InputError(f"No test word has a value of {columns.property!r} that training has.")
    return {"train": first, "test": second}


def _words(treebank: Table, columns: Columns, name: str) -> pd.DataFrame:
    if isinstance(treebank, pd.DataFrame):
        words, source = treebank.reset_index(drop=True), f"The {name} table"
    else:
        words, source = _read(treebank, columns), str(treebank)
    for column in (columns.sentence, columns.word):
        if column not in words or words[column].isna().any():
            raise InputError(f"{source} needs a column {column!r} with a value for every word.")
    # A name may come back later, as when two treebanks are joined: that is a new sentence.
    codes, names = pd.factorize(words[columns.sentence])
    sentence = np.cumsum(np.diff(codes, prepend=0) != 0)
    if len(words) and sentence[-1] >= max(len(names), len(words) / 2):
        raise InputError(f"{source} must list the words of each sentence together, in order.")
    concept = word_labels(words, columns.property, source)
    tagged = "upos" in words and words["upos"].notna().any()
    found = {
        "sentence": sentence,
        "form": words[columns.word].astype(str),
        "concept": concept,
        "category": words["upos"].astype("string").fillna("_") if tagged else concept,
    }
    if columns.task:
        task = word_labels(words, columns.task, source)
        found |= {"concept": concept.where(task.notna()), "task": task}
    return pd.DataFrame(found)


def _read(path: AnyPath, columns: Columns) -> pd.DataFrame:
    """A CoNLL file, or else any table that has the named columns. In both, `_` is no label."""
    file = existing_file(path)
    try:
        return read_conllu(file)
    except InputError as error:
        if ".conll" in file.name.lower():
            raise
        not_conll = error
    try:
        table = read_table(file)
        words = {name: texts(table, name) for name in (columns.word, columns.sentence)}
        # Case can be all that parts two classes, as it does the word shapes Xxxx and XXXX.
        words |= {
            name: labels(table, name, "keep").replace("_", pd.NA)
            for name in (columns.property, columns.task, *table.filter(["upos"]))
            if name
        }
    except InputError as error:
        raise InputError(
            f"{path} is neither a table of words nor a treebank. As a table: {error} "
            f"As a treebank: {not_conll}"
        ) from error
    words[columns.sentence] = words[columns.sentence].ffill()  # its first word may name it for all
    return pd.DataFrame(words)
