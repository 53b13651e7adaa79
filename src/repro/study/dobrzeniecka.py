"""Numbers quoted from Dobrzeniecka et al. (2025), and what follows from them by arithmetic.

This module serves the book and is not part of the public interface.
"""

from pathlib import Path

import pandas as pd

_QUOTED = Path(__file__).with_name("quoted")

WIDTH = 768
TEST_PIECES = 47_095  # Table 10
CLASSES = {"dep": 41, "f-pos": 45, "c-pos": 12}  # Table 1
SIZES = {"train": (39_832, 1_113_133), "test": (1700, TEST_PIECES)}  # sentences and tokens

# Table 3: accuracy before erasure, and its drop under INLP, MP and LEACE. The names are UD's.
CATEGORIES = pd.read_csv(_QUOTED / "categories.csv", index_col=0).T.to_dict("list")


def printed(unerased: bool = False) -> pd.DataFrame:
    """One row for each setting, method and property. Accuracies are percentages.

    Unmasked: Tables 1, 2, 4 and 12. Masked: Tables 6 to 9.
    """
    table = pd.read_csv(_QUOTED / "results.csv")
    if unerased:
        return table
    erased = table.query("method != 'none'").drop(columns="majority").reset_index(drop=True)
    return erased.astype({"nominal": int, "rank change": int})


def wrong_differences() -> pd.DataFrame:
    """The cells of the selectivity tables whose last block is not the gap between the others."""
    table = printed().eval("computed = gold - amnesic")
    return table[(table["computed"] - table["difference"]).abs() > 0.015]  # beyond rounding
