"""Numbers quoted from Dobrzeniecka et al. (2025).

This module serves the book and is not part of the public interface.
"""

from pathlib import Path

import pandas as pd

_QUOTED = Path(__file__).with_name("quoted")

WIDTH = 768

# Table 3: accuracy before erasure, and its drop under INLP, MP and LEACE. The names are UD's.
CATEGORIES = pd.read_csv(_QUOTED / "categories.csv")


def printed() -> pd.DataFrame:
    """One row for each setting, method and property. Accuracies are percentages.

    Unmasked: Tables 1, 2, 4 and 12. Masked: Tables 6 to 9. The method "none" erases nothing.
    """
    return pd.read_csv(_QUOTED / "results.csv")
