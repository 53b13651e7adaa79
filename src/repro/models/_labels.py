"""Labels that come a text or a word at a time, handed on to tokens."""

import re
from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd
import torch

from repro.errors import InputError
from repro.models._transformer import Batch, text_columns
from repro.validation import is_missing, require_same_order

_LIST = list | tuple | np.ndarray | pd.Series


def word_of_tokens(text: Any, encoding: Any) -> np.ndarray:
    """The word that each token of `encoding` is a piece of, or -1 for one that is not from `text`.

    A list of words must have been tokenised as running text, joined by spaces: some tokenizers
    drop a word's leading space if given the words apart. A space goes with the next word.
    """
    ends = _word_ends(text)
    word = np.searchsorted(ends, [start for start, _ in encoding.offsets], "right")
    return np.where((np.array(encoding.sequence_ids) == 0) & (word < len(ends)), word, -1)


class Labels:
    """The texts, and one table of labels with a row for each text, or else for each word.

    A text is a string, whose words are parted by white space, or a list of words. A row is
    unlabelled where the concept or the task is missing.
    """

    def __init__(self, texts: Any, concept: Any, y: Any) -> None:
        if concept is None:
            raise InputError("Pass the labels to erase by keyword, as concept=z; y is the task.")
        if isinstance(texts, str | pd.DataFrame):
            raise InputError("Texts must be a list of strings, or of lists of words.")
        self._given = list(texts)
        joined = (" ".join(map(str, t)) if isinstance(t, _LIST) else t for t in self._given)
        [self.texts] = text_columns(joined)
        given = {"concept": concept} if y is None else {"concept": concept, "y": y}
        tables = {name: self._by_text(values, name) for name, values in given.items()}
        require_same_order(texts=texts, concept=concept, y=y)
        self.by_word = any(map(_has_lists, tables.values()))
        if self.by_word:
            counts = np.array([len(_word_ends(text)) for text in self._given])
            self._first_word = counts.cumsum() - counts
            tables = {name: _by_word(rows, counts, name) for name, rows in tables.items()}
        every = pd.concat(tables, axis=1).map(str, na_action="ignore")
        known = ~every.apply(is_missing).any(axis=1).to_numpy()
        if not known.any():
            raise InputError("Nothing is labelled: every label is None, NaN, a blank or -100.")
        self._tables = {name: rows[known].infer_objects() for name, rows in tables.items()}
        self._row = torch.tensor(np.where(known, known.cumsum() - 1, -1))

    def rows(self, batch: Batch) -> torch.Tensor:
        """Each token's row of the table, or -1 if it has no label, as marks like [CLS] have not."""
        if not self.by_word:  # marks are unlike words, and short texts have a larger share of them
            marks = [each.special_tokens_mask for each in batch.encodings] or [[0]]
            rows = self._row[batch.rows, None].repeat(1, batch.inputs["input_ids"].shape[1])
            return rows.masked_fill(torch.tensor(marks).bool(), -1)
        if not batch.encodings:
            raise InputError("Labels for words need a fast tokenizer, which knows their places.")
        rows = torch.full(batch.inputs["input_ids"].shape, -1)
        for own, text, encoding in zip(rows, batch.rows, batch.encodings, strict=True):
            word = word_of_tokens(self._given[text], encoding)
            own[word >= 0] = self._row[self._first_word[text] + word[word >= 0]]
        return rows

    def take(self, rows: torch.Tensor) -> tuple[Any, Any]:
        """The task, if there is one, and the concept."""
        found = {k: v.iloc[rows.numpy()].reset_index(drop=True) for k, v in self._tables.items()}
        return found.get("y"), found["concept"]

    def _by_text(self, values: Any, name: str) -> Any:
        if isinstance(values, str) or not isinstance(values, Sized):
            raise InputError(f"{name} must hold a label, or a list of labels, for each text.")
        if len(values) != len(self.texts):
            raise InputError(
                f"The lengths differ: {len(self.texts)} texts, but {len(values)} labels in {name}."
            )
        if isinstance(values, pd.DataFrame) or hasattr(values, "cat"):  # categories stay so
            return values.reset_index(drop=True)  # type: ignore[union-attr]
        return pd.Series([v.tolist() if hasattr(v, "tolist") else v for v in values], dtype=object)  # type: ignore[attr-defined]


def _word_ends(text: Any) -> Any:
    if isinstance(text, str):
        return [word.end() for word in re.finditer(r"\S+", text)]
    return np.cumsum([len(str(word)) + 1 for word in text]) - 1


def _has_lists(rows: Any) -> bool:
    return rows.ndim == 1 and any(isinstance(labels, _LIST) for labels in rows)


def _by_word(rows: Any, counts: Any, name: str) -> Any:
    """A row for each word, from a label or a list of labels for each text."""
    if not _has_lists(rows):
        return rows.loc[rows.index.repeat(counts)].reset_index(drop=True)
    for row, (labels, count) in enumerate(zip(rows, counts, strict=True)):
        found = len(labels) if isinstance(labels, _LIST) else "no list of"
        if found != count:
            raise InputError(
                f"The text in row {row} has {count} words, but {name} has {found} labels for it. "
                "Give each text as a list of words, or several concepts for each text as a "
                "DataFrame."
            )
    return pd.Series([label for labels in rows for label in labels], dtype=object)
