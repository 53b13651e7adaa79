"""Numbers quoted from Dobrzeniecka et al. (2025), and what follows from them by arithmetic.

This module serves the book and is not part of the public interface.
"""

from pathlib import Path

import pandas as pd

WIDTH = 768
TEST_PIECES = 47_095  # Table 10
CLASSES = {"dep": 41, "f-pos": 45, "c-pos": 12}  # Table 1
SIZES = {"train": (39_832, 1_113_133), "test": (1700, TEST_PIECES)}  # sentences and tokens

# Table 3: accuracy before erasure, and its drop under INLP, MP and LEACE. The names are UD's.
CATEGORIES = {
    "NOUN": (53.85, 16.24, 5.13, -0.85),
    "PUNCT": (74.47, 31.91, 2.13, 4.26),
    "VERB": (42.31, 9.62, 0.0, 0.0),
    "PRON": (100.0, 50.0, 50.0, 50.0),
    "ADP": (56.52, 21.74, 0.0, -8.70),
    "ADJ": (16.67, 0.0, -4.17, 0.0),
    "DET": (88.24, 79.41, 67.65, 67.65),
    "ADV": (54.55, 18.18, 0.0, 18.18),
    "NUM": (22.22, -11.11, 0.0, -11.11),
    "CCONJ": (80.0, 80.0, 80.0, 60.0),
    "PART": (100.0, 44.44, 0.0, 0.0),
}


def printed(unerased: bool = False) -> pd.DataFrame:
    """One row for each setting, method and property. Accuracies are percentages.

    Unmasked: Tables 1, 2, 4 and 12. Masked: Tables 6 to 9.
    """
    table = pd.read_csv(Path(__file__).with_suffix(".csv"))
    if unerased:
        return table
    erased = table.query("method != 'none'").drop(columns="majority").reset_index(drop=True)
    return erased.astype({"nominal": int, "rank change": int})


def wrong_differences() -> pd.DataFrame:
    """The cells of the selectivity tables whose last block is not the gap between the others."""
    table = printed().eval("computed = gold - amnesic")
    return table[(table["computed"] - table["difference"]).abs() > 0.015]  # beyond rounding
