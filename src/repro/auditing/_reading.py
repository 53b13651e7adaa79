"""From a user's table to tidy rows and named scores. Whatever is decided is told to the user."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from repro.auditing._audit import audit
from repro.auditing._result import AuditResult
from repro.auditing._rows import MAX_LEVELS, MIN_CLUSTERS, Codes
from repro.data import column, label_key, label_notes, labels, listing, numbers, texts
from repro.errors import InputError

_GIVEN = "given:"
_POSITIVE = {"true", "yes", "pos", "positive"}
_GLANCE = 1000  # rows


def score_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A column of lists, as JSON and Parquet can hold, becomes `name.0`, `name.1` and so on."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The score column {repeated[0]!r} is named twice.")
    scores: dict[str, pd.Series] = {}
    for name in names:
        present = column(table, name).dropna()
        if (
            len(present)
            and present.dtype == object
            and present.map(pd.api.types.is_list_like).all()
        ):
            wide = pd.DataFrame(map(list, present), present.index).add_prefix(f"{name}.")
            scores |= {each: numbers(wide, each) for each in wide.columns}
        else:
            scores[name] = numbers(table, name)
    return pd.DataFrame(scores, table.index)


def read_columns(
    table: pd.DataFrame, names: dict[str, str | None], given: Sequence[str], scores: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """The complete rows, with a column for each role in `names` and for each of `given`."""
    roles = {role: name for role, name in names.items() if name}
    roles |= {_GIVEN + name: name for name in given}
    rows, notes = pd.DataFrame(index=table.index), []
    for role, name in roles.items():
        if role.endswith("text"):
            rows[role] = texts(table, name)
        elif role.startswith(_GIVEN) and _is_quantity(table, name):
            rows[role] = numbers(table, name)
            notes.append(f"{name!r} was held fixed as a quantity, not as a set of labels.")
        else:
            rows[role] = labels(table, name)
            notes += label_notes(table, name, rows[role])

    gaps = pd.concat([rows.isna().set_axis(list(roles.values()), axis=1), scores.isna()], axis=1)
    incomplete = gaps.any(axis=1)
    if "pairs" in rows:  # half a pair is of no use
        incomplete |= rows["pairs"].isin(rows["pairs"][incomplete])
    where = ", ".join(f"{count:,} in {name!r}" for name, count in gaps.sum().items() if count)
    if incomplete.all():
        raise InputError(f"Every row has a missing value ({where}).")
    if incomplete.any():
        left_out = f"{incomplete.sum():,} of {len(rows):,} rows"
        notes.insert(0, f"Left out {left_out} for missing values ({where}).")
    return rows[~incomplete], notes


def given_columns(rows: pd.DataFrame) -> pd.DataFrame | None:
    names = [name for name in rows.columns if str(name).startswith(_GIVEN)]
    return rows[names] if names else None


def audit_rows(logits: Any, rows: pd.DataFrame, **options: Any) -> AuditResult:
    """`audit` on rows whose columns are named after their roles."""
    roles = {role: rows[role] for role in ("task", "concept", "groups", "pairs") if role in rows}
    options.setdefault("scale", "logits")
    return audit(logits, **roles, given=given_columns(rows), **options)


def holds_labels(table: pd.DataFrame, name: str, task: str, scale: str | None) -> bool:
    """Whether a column of scores is really the predicted label. Two numbers remain a score."""
    if scale not in (None, "predictions"):
        return False
    if column(table, name)[:_GLANCE].astype(str).nunique() > _GLANCE / 2:
        return False
    found, known = ({label_key(x) for x in texts(table, c).dropna().unique()} for c in (name, task))
    if found and all(re.fullmatch(r"label_\d+", key) for key in found):
        return True
    two_numbers = len(known) <= 2 and all(re.fullmatch(r"[-+]?\d+", key) for key in known)
    return bool(found) and found <= known and not two_numbers


def copied_rows(
    table: pd.DataFrame, rows: pd.DataFrame, scores: pd.DataFrame, used: Sequence[str | None]
) -> Codes | None:
    """A code shared by a row's copies, which discrete scores cannot show but a text or id can."""
    if "text" in rows or (scores[:_GLANCE].nunique() > MAX_LEVELS).any():
        return None
    taken = {label_key(name) for name in used if name}
    others = [i for i, name in enumerate(table.columns) if label_key(name) not in taken]
    if not others:
        return None
    spelt = table.loc[rows.index].astype(str)
    copies: Codes = pd.factorize(pd.util.hash_pandas_object(spelt, index=False))[0]
    if not MIN_CLUSTERS <= (count := copies.max() + 1) < len(rows):
        return None
    # Only a column that tells rows apart is evidence. A measurement can repeat by chance.
    telling = (spelt.iloc[:, i] for i in others if spelt.iloc[:, i].nunique() >= 0.95 * count)
    named = any(not values.str.fullmatch(r"[-+]?\d*[.,]\d+").any() for values in telling)
    return copies if named else None


def match_predicted(
    predicted: pd.Series, task: pd.Series, classes: Sequence[str] | None
) -> tuple[pd.Series, Any]:
    """The predicted labels and the classes, spelt as in `task`. `LABEL_1` is the second class."""
    spelling = {label_key(label): label for label in sorted(task.unique())}
    named = [spelling.get(label_key(c), str(c)) for c in classes or spelling.values()]
    numbered = enumerate(named) if classes else spelling.items()
    known = {f"label_{i}": label for i, label in numbered} | {label_key(c): c for c in named}
    return predicted.map({p: known.get(label_key(p), p) for p in predicted.unique()}), named


def match_classes(
    outputs: Sequence[str], task: pd.Series, classes: Sequence[str] | None, *, by_position: bool
) -> list[str] | None:
    """The label of each output, spelt as in `task`, or `None` where one output leaves it open.

    `outputs` are the names of score columns or of a model's outputs. With `by_position`, the
    labels 0, 1, ... may stand for the outputs in order.
    """
    spelling = {label_key(label): label for label in sorted(task.unique())}
    if classes is not None:
        return [spelling.get(label_key(label), str(label)) for label in classes]
    if len(outputs) == 1:
        if all(re.fullmatch(r"[-+]?\d+", key) for key in spelling):
            return [spelling[key] for key in sorted(spelling, key=int)]
        order = sorted(spelling, key=lambda key: key in _POSITIVE)
        return [spelling[key] for key in order] if _POSITIVE & set(order) else None
    for names in (outputs, map(str, range(len(outputs))) if by_position else ()):
        named = [_label_in(name, spelling) for name in names]
        if set(spelling.values()) <= set(named) and len(set(named)) == len(named):
            return named
    raise InputError(
        f"Cannot tell which of the labels {listing(list(spelling.values()))} goes with each of "
        f"{listing(list(outputs))}. Name the labels in that order with --classes."
    )


def describe_match(outputs: Sequence[str], classes: Sequence[str]) -> str:
    if len(outputs) == 1:
        return f"A high {outputs[0]!r} stands for {classes[1]!r}, and a low one for {classes[0]!r}."
    if list(outputs) == list(classes):
        return "Each score stands for the label of the same name."
    shown = [f"{output!r} for {label!r}" for output, label in zip(outputs, classes, strict=True)]
    return f"The scores stand for labels: {', '.join(shown[:10])}{', ...' * (len(shown) > 10)}."


def _label_in(name: str, spelling: dict[str, str]) -> str:
    """The label that a name like `p_cat` or `cat score` ends or begins with, or else the name."""
    key = label_key(name)
    cuts = [match.start() for match in re.finditer(r"[_\s.:]", key)]
    pieces = [key, *(key[cut + 1 :] for cut in cuts), *(key[:cut] for cut in reversed(cuts))]
    return next((spelling[piece] for piece in pieces if piece in spelling), name)


def _is_quantity(table: pd.DataFrame, name: str) -> bool:
    """Mostly numbers, so that a stray word is reported and does not turn them all into labels."""
    values = texts(table, name).dropna()
    numeric = values.str.fullmatch(r"[-+−]?[\d.,]+(?:[eE][-+]?\d+)?\s*%?")
    return bool(values[numeric].nunique() > MAX_LEVELS and np.mean(numeric) > 0.5)
