"""Readers for users' tables and treebanks."""

from repro.data._columns import column, label_key, labels, listing, numbers, respelt, texts
from repro.data._conllu import read_conllu, word_labels
from repro.data._tables import Table, as_frame, name_of, read_table

__all__ = [
    "Table",
    "as_frame",
    "column",
    "label_key",
    "labels",
    "listing",
    "name_of",
    "numbers",
    "read_conllu",
    "read_table",
    "respelt",
    "texts",
    "word_labels",
]
