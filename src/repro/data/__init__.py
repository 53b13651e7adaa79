"""Readers for users' tables and treebanks, and sampling at a given κ."""

from repro.data._columns import column, label_key, labels, listing, numbers, texts
from repro.data._conllu import read_conllu, word_labels
from repro.data._sampling import GROUPS, group_sizes, sample_at_kappa, sample_clean, sample_groups
from repro.data._tables import read_table

__all__ = [
    "GROUPS",
    "column",
    "group_sizes",
    "label_key",
    "labels",
    "listing",
    "numbers",
    "read_conllu",
    "read_table",
    "sample_at_kappa",
    "sample_clean",
    "sample_groups",
    "texts",
    "word_labels",
]
