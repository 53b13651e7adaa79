"""One column of a user's table as labels, numbers or texts. What is missing stays missing."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from repro.errors import InputError
from repro.validation import is_missing

_GAP = r"#?n/?a|<na>|nan|null|\\n|\?"  # as R, pandas, Excel, SQL and Weka write one
_GAP_OR_NAME = rf"{_GAP}|none|[-–—.]"
_NOT_A_NAME = rf"{_GAP}|[-+]?\d+([.,]\d+)?|true|false|yes|no"


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """The column of this name, or else the one whose name differs only in case or spaces."""
    names = table.columns.astype(str)
    found = table.loc[
        :, names == name if name in names else names.map(label_key) == label_key(name)
    ]
    if found.columns.empty:
        raise InputError(f"There is no column {name!r}. The columns are: {listing(list(names))}.")
    first, *twins = (values for _, values in found.items())
    if not all(map(first.equals, twins)):
        raise InputError(
            f"{len(twins) + 1} columns are called {name!r}, and they differ. Rename all but one."
        )
    return first


def labels(table: pd.DataFrame, name: str, case: str = "refuse") -> pd.Series:
    """A column as text, less stray spaces. A pandas category is taken as it is.

    Labels that differ only in `case` may be typing or may be classes: "merge" gives them all their
    commonest spelling, and "keep" parts them. `NA` and its like are gaps among numbers or truth
    values, and a label beside just one other. Among names they could be either.
    """
    spelt = texts(table, name)
    if column(table, name).dtype == "category":
        return spelt
    counts = spelt.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    tidy = counts.index.to_series().map(_tidy).astype("string")
    tidy = tidy[~is_missing(tidy)]
    keys = tidy.str.casefold()
    if (gaps := keys.str.fullmatch(_GAP)).any() and keys[~gaps].nunique() > 1:
        if not keys.str.fullmatch(_NOT_A_NAME).all():
            raise InputError(
                f"In {name!r}, {tidy[gaps].iloc[0]!r} could be a label or a gap. Leave those cells "
                "empty if it is a gap, and rename it if it is a label."
            )
        tidy = tidy[~gaps]
    commonest = tidy.groupby(keys).transform("first")
    if case == "refuse" and len(odd := tidy[tidy != commonest]):
        raise InputError(
            f"In {name!r}, {odd.iloc[0]!r} and {commonest[odd.index[0]]!r} differ only in case. "
            "Spell them alike if they are one label, and rename one if they are two."
        )
    return spelt.map(commonest if case == "merge" else tidy).astype("string")


def label_key(label: object) -> str:
    """What is left of a label without its case, its stray spaces and the `.0` of `1.0`."""
    return _tidy(str(label)).casefold()


def respelt(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """Each name as it is spelt among `known`, if it is there."""
    spelling = {label_key(label): label for label in set(known)}
    return [spelling.get(label_key(name), str(name)) for name in names]


def texts(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as text, in which a blank cell is missing."""
    return column(table, name).astype("string").str.strip().replace("", pd.NA)


def numbers(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as finite floats, with NaN where missing. Decimal commas and `%` are understood."""

    def refuse(rows: pd.Series, why: str) -> None:
        if rows.any():
            row, cell = next(values[rows].items())
            raise InputError(f"Row {row} of the column {name!r} holds {str(cell)[:60]!r}, {why}.")

    values = column(table, name).infer_objects()
    if pd.api.types.is_numeric_dtype(values):
        refuse(np.isinf(values), "which is not a finite number")
        return values.astype(float)
    spelt = texts(table, name).fillna("na").str.lower().str.replace("−", "-")
    percent = spelt.str.endswith("%")
    parsed = pd.to_numeric(spelt.str.rstrip("% \xa0\u202f").str.replace(",", "."), errors="coerce")
    parsed = parsed.astype(float)
    refuse(
        ~np.isfinite(parsed) & ~spelt.str.fullmatch(_GAP_OR_NAME),
        "which is not a finite number such as -1234.5. Lists of numbers need JSON or Parquet",
    )
    # 1,362 may always be a thousand and more, and 1.362 may be so beside a whole number like 804.
    grouped = spelt.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    if grouped[spelt.str.contains(r"[.,]\d")].all() and spelt.str.match(r".*,|-?\d{3}$").any():
        refuse(grouped, "whose mark could part decimals or thousands. Write 1362, or 1.3620")
    if percent.any():
        refuse(~percent & (parsed.abs() > 0), "but other rows have a %. Use one scale")
        return parsed / 100
    return parsed


def listing(names: list[str]) -> str:
    """Names for a message, quoted, and cut short if they are many or long."""
    return textwrap.shorten(", ".join(map(repr, names)), 1000)


def _tidy(label: str) -> str:
    visible = re.sub("[\ufeff\u200b\u200e\u200f\u2060]", "", unicodedata.normalize("NFKC", label))
    # A gap makes pandas write 1 as 1.0.
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", " ".join(visible.split()))
