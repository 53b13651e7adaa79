"""Auditing a user's table, which holds a model's scores or else texts for a model to score."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from repro.auditing._audit import MIN_CLUSTERS, about_repeats, audit
from repro.auditing._result import AuditResult, jsonable
from repro.auditing._rows import MAX_LEVELS, Codes
from repro.auditing._scales import WHOLE_NUMBER, are_labels
from repro.data import (
    Table,
    as_frame,
    column,
    label_key,
    labels,
    listing,
    name_of,
    numbers,
    respelt,
    texts,
)
from repro.errors import InputError
from repro.files import expand
from repro.validation import warn, warnings_as_notes

if TYPE_CHECKING:
    from repro.auditing.models import SequenceClassifier


_GIVEN = "given:"  # before the name of a column that is held fixed
# Merging is safe where the scores' classes check it, and for groups, which it only makes larger.
_CASE = {"task": "merge", "predicted": "merge", "groups": "merge", "pairs": "keep"}
_POSITIVE = {"true", "yes", "pos", "positive"}


@dataclass(frozen=True, eq=False)
class TableAudit:
    """An audit, with what a report needs besides.

    `rows` holds the rows that were used, with columns named by role (`task`, `concept`, `text`)
    and a `score`: the one output, or with many that of the row's own class. `command` is the
    `repro repair` that goes with the verdict, if one does.
    """

    result: AuditResult
    settings: dict[str, Any]
    notes: tuple[str, ...]  # on how the table was read, and then those of the result
    rows: pd.DataFrame = field(repr=False)
    command: str | None = field(repr=False)

    @property
    def next_step(self) -> str:
        """What to do about the verdict."""
        result = self.result
        if result.verdict == "negligible":
            return "None. For rows like these there is nothing to repair."
        if result.verdict == "not identifiable":
            return "Find or write rows that have the same true label, and differ in the concept."
        if result.recheck:
            return (
                f"Check the task labels of the {len(result.recheck):,} rows on which the model "
                f"disagrees with them, beginning with rows {list(result.recheck[:10])}. The JSON "
                'lists them all as "recheck". Once they are right, audit again with --sure-labels '
                "(sure_labels=True)."
            )
        if result.verdict == "depends":
            return (
                "Rule out the caveats. Then repair the model, if it is a Hugging Face classifier. "
                "If it was repaired already, a second repair on the same rows gains nothing: add "
                "rows, or retrain it on balanced groups. A repair ignores --given. Fill in any "
                "word in capitals:"
            )
        rarest = result.cells.loc[result.cells["rows"].idxmin()]
        more = f", to about {result.rows_needed:,}," if result.rows_needed else " or edited pairs,"
        return (
            f"Add rows{more} and audit again. The scarcest have the label {rarest['task']!r} and "
            f"the concept {rarest['concept']!r}."
        )

    def to_dict(self) -> dict[str, Any]:
        """The result for JSON. Reports are passed on, so it has names in place of paths."""
        # "erasers" is always null, and stays so that every key of format 1 is there.
        more = {
            "notes": self.notes,
            "settings": self.settings,
            "erasers": None,
            "next_step": self.next_step,
            "command": self.command and _command(self.settings),
        }
        return self.result.to_dict() | jsonable(more)


def audit_table(
    table: Table,
    task: str,
    concept: str,
    *,
    score: str | Sequence[str] | None = None,
    text: str | None = None,
    second_text: str | None = None,
    model: str | None = None,
    groups: str | None = None,
    given: str | Sequence[str] | None = None,
    pairs: str | None = None,
    classes: Sequence[str] | None = None,
    probabilities: bool | None = None,
    margin: float = 0.05,
    resamples: int = 999,
    random_state: int | None = 0,
    device: str | None = None,
    scale: str | None = None,
    threshold: float | None = None,
    predicted: str | None = None,
    independent: bool = False,
    sure_labels: bool = False,
) -> TableAudit:
    """`audit` with column names in place of arrays. Rows with a missing value are left out.

    Give `score`, one column or one for each class; or `predicted`, alone or with its confidence as
    `score`; or `text` and `model`, a Hugging Face classifier or its folder.
    """
    score, given = ([c] if isinstance(c, str) else list(c or ()) for c in (score, given))
    if (
        bool(score or predicted) == bool(text)
        or bool(text) != bool(model)
        or (second_text and not text)
    ):
        raise InputError("Give either --score or --predicted, or both --text and --model.")
    if model and (probabilities or scale not in (None, "logits") or threshold is not None):
        raise InputError(
            "A model gives logits: leave out --probabilities, --scale and --threshold."
        )
    frame = as_frame(table)
    may_be_labels = len(score) == 1 and not predicted and scale in (None, "predictions")
    if may_be_labels and are_labels(
        texts(frame, score[0]).dropna(), texts(frame, task).dropna().unique()
    ):
        score, predicted = [], score[0]
    names = {
        "task": task,
        "concept": concept,
        "groups": groups,
        "pairs": pairs,
        "text": text,
        "second_text": second_text,
        "predicted": predicted,
    }
    scores = _score_columns(frame, score)
    with warnings_as_notes(notes := list[str]()):
        rows = read_columns(frame, names, given, scores)
    scores = scores.loc[rows.index]
    may_hide_copies = not (
        model or groups or pairs or independent or any(scores.nunique() > MAX_LEVELS)
    )
    outcomes = pd.concat([rows.filter(["concept", "predicted"]), scores], axis=1)
    if may_hide_copies and (copies := _copied_rows(frame.loc[rows.index], outcomes)) is not None:
        rows["groups"] = copies
        notes.append(about_repeats(copies))

    options: dict[str, Any] = {
        "margin": margin,
        "random_state": random_state,
        "independent": independent,
        "sure_labels": sure_labels,
        "resamples": resamples,
    }
    if model:
        from repro.auditing.models import SequenceClassifier

        classifier = SequenceClassifier(str(model), device)
        rehearse(classifier.labels, rows, classes, **options)
        with warnings_as_notes(notes):
            scores, _, presumed = run_model(classifier, rows)
        scale = "logits" if scale or probabilities is not None else presumed
    if predicted:  # a pipeline's LABEL_1 is the class named 1, or the second that was listed
        named = respelt(classes or sorted(rows["task"].unique()), rows["task"])
        numbered = {f"label_{i if classes else label}": label for i, label in enumerate(named)}
        chosen = [numbered.get(label_key(label), label) for label in rows["predicted"]]
        rows["predicted"] = respelt(chosen, named)
    else:
        named = match_classes(scores, rows["task"], classes)
        notes.append(describe_match(list(scores), named))

    result = audit_rows(
        scores.to_numpy() if scores.size else None,
        rows,
        classes=named,
        probabilities=probabilities,
        scale=scale,
        threshold=threshold,
        **options,
    )
    rows["score"] = result.own_scores
    settings = {
        "table": name_of(table),
        **names,
        "score": score,
        "given": given,
        "model": name_of(model),
        "classes": named,
        "probabilities": result.scale == "probabilities",
        "scale": result.scale,
        "threshold": threshold,
        **options,
    }
    # Rows are known by their numbers in the table, some of which may have been left out.
    result = replace(result, recheck=tuple(rows.index[list(result.recheck)]))
    file = "a table" if isinstance(table, pd.DataFrame) else str(expand(table))
    paths = settings | {"table": file, "model": model}
    command = _command(paths) if result.verdict == "depends" else None
    return TableAudit(result, settings, (*notes, *result.notes), rows, command)


def audit_rows(scores: Any, rows: pd.DataFrame, **options: Any) -> AuditResult:
    """`audit` on rows whose columns are named after their roles."""
    given = rows.filter(like=_GIVEN)
    roles = rows.filter(["task", "concept", "groups", "pairs", "predicted"])
    return audit(scores, **roles, given=None if given.empty else given, **options)


def rehearse(
    outputs: Sequence[str], rows: pd.DataFrame, classes: Sequence[str] | None, **options: Any
) -> None:
    """Audit stand-in scores, so that a mistake is not found after an hour of encoding."""
    zeros = pd.DataFrame(0.0, rows.index, outputs)
    named = match_classes(zeros, rows["task"], classes)
    audit_rows(zeros, rows, classes=named, scale="logits", **options)


def run_model(
    classifier: "SequenceClassifier", rows: pd.DataFrame
) -> tuple[pd.DataFrame, Any, str]:
    """The outputs, the vectors if it has any, and the scale. Each distinct text is run once."""
    texts = rows.filter(["text", "second_text"])
    text = texts.groupby(list(texts), sort=False).ngroup()
    logits, vectors = classifier.run(*texts.drop_duplicates().to_numpy().T)
    if classifier.truncated:
        warn(f"{classifier.truncated:,} texts were cut to the model's longest input.")
    has_softmax = classifier.config.problem_type == "single_label_classification"
    return (
        pd.DataFrame(logits[text], rows.index, classifier.labels),
        None if vectors is None else vectors[text],
        "logits" if has_softmax else "outputs",
    )


def read_columns(
    table: pd.DataFrame, names: dict[str, str | None], given: Sequence[str], scores: pd.DataFrame
) -> pd.DataFrame:
    """The complete rows, with a column for each role in `names` and for each of `given`."""
    roles = {role: name for role, name in names.items() if name}
    roles |= {_GIVEN + name: name for name in given}
    rows = pd.DataFrame()
    for role, name in roles.items():
        if role.endswith("text"):
            rows[role] = texts(table, name)
        elif role.startswith(_GIVEN) and _holds_numbers(table, name):
            rows[role] = numbers(table, name)
        else:
            rows[role] = labels(table, name, _CASE.get(role, "refuse"))

    gaps = pd.concat([rows.rename(columns=roles), scores], axis=1).isna()
    incomplete = gaps.any(axis=1)
    if "pairs" in rows:  # half a pair is of no use
        incomplete |= rows["pairs"].isin(rows["pairs"][incomplete])
    where = ", ".join(f"{count:,} in {name!r}" for name, count in gaps.sum().items() if count)
    if incomplete.all():
        raise InputError(f"Every row has a missing value ({where}).")
    if where:
        warn(f"Left out {incomplete.sum():,} of {len(rows):,} rows for missing values ({where}).")
    return rows[~incomplete].copy()


def match_classes(
    scores: pd.DataFrame, task: pd.Series, classes: Sequence[str] | None
) -> list[str]:
    """The label of each column of `scores`, spelt as in `task`. One column has two: low and high.

    Where names do not settle it, the usual order is taken, and the audit refuses a wrong one.
    """
    if classes is not None:
        return respelt(classes, task)
    outputs, seen = list(scores), sorted(task.unique())
    spelling = {label_key(label): label for label in seen}
    for names in (outputs, map(str, range(len(outputs)))) if len(outputs) > 1 else ():
        named = [_label_in(name, spelling) for name in names]
        if set(seen) <= set(named) and len(set(named)) == len(named):
            return named
    if len(outputs) <= 2 and all(map(WHOLE_NUMBER.fullmatch, seen)):
        return sorted(seen, key=int)
    if len(outputs) == 1 or (len(outputs) == 2 and _POSITIVE & spelling.keys()):
        means = scores[outputs[-1]].groupby(task).mean()
        return sorted(seen, key=lambda label: (label_key(label) in _POSITIVE, means[label]))
    raise InputError(
        f"Cannot tell which of the labels {listing(seen)} goes with each of "
        f"{listing(outputs)}. Name the labels in that order with --classes."
    )


def describe_match(outputs: Sequence[str], classes: Sequence[str]) -> str:
    """Which output stands for which label, in words."""
    if len(outputs) == 1:
        return (
            f"A high {outputs[0]!r} stands for {classes[-1]!r}, and a low one for {classes[0]!r}."
        )
    return f"The scores {listing(list(outputs))} stand for the labels {listing(list(classes))}."


def _label_in(name: str, spelling: dict[str, str]) -> str:
    """The longest label that a name like `p_cat` ends with, or else begins with; or the name."""
    key = label_key(name)
    cuts = [match.start() for match in re.finditer(r"[_\s.:]", key)]
    pieces = [key, *(key[cut + 1 :] for cut in cuts), *(key[:cut] for cut in reversed(cuts))]
    return next((spelling[piece] for piece in pieces if piece in spelling), name)


def _score_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A column of lists, which may be written out as text, becomes `name.0`, `name.1` and so on."""
    if len(set(names)) < len(names):
        raise InputError(f"A score column is named twice among {listing(list(names))}.")
    scores: dict[str, pd.Series] = {}
    for name in names:
        present = column(table, name).astype(object).dropna().map(_as_list)
        if len(present) and all(map(pd.api.types.is_list_like, present)):
            wide = pd.DataFrame(map(list, present), present.index).add_prefix(f"{name}.")
            scores |= {each: numbers(wide, each) for each in wide}
        else:
            scores[name] = numbers(table, name)
    return pd.DataFrame(scores, table.index)


def _as_list(cell: object) -> object:
    """The text "[0.1, 0.9]" as a list, and so NumPy's "[0.1 0.9]". Anything else as it is."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "(")):
        return re.findall(r"[^][(),\s]+", cell)
    return cell


def _holds_numbers(table: pd.DataFrame, name: str) -> bool:
    """Mostly so, since a stray word should be reported. An id too long for a float is no number."""
    cells = texts(table, name).dropna()
    numeric = cells.str.fullmatch(r"[-+−]?(?:\d{1,15}|[\d.,]*[.,]\d*)(?:[eE][-+]?\d+)?\s*%?")
    many = cells[numeric].nunique() > MAX_LEVELS and numeric.mean() > 0.5
    return bool(many and column(table, name).dtype != "category")


def _copied_rows(table: pd.DataFrame, outcomes: pd.DataFrame) -> Codes | None:
    """A code shared by a row's copies, which discrete scores cannot show but a text or id can.

    Such a column has many values, and rows that repeat one agree in their concept and scores.
    """
    for codes in sorted((pd.factorize(c.map(str))[0] for _, c in table.items()), key=np.max):
        repeats, agreeing = len(codes) - codes.max() - 1, outcomes.assign(_=codes).duplicated()
        if min(codes.max(), repeats) >= MIN_CLUSTERS and agreeing.sum() >= 0.95 * repeats:
            return np.asarray(codes)
    return None


def _command(settings: dict[str, Any]) -> str:
    """The `repro repair` for the same table and columns."""
    classes = pd.DataFrame([settings["classes"]]).to_csv(header=False, index=False).strip()
    out = "repaired"
    while Path(out, "model").exists():  # a repair never writes over a model
        out += "-again"
    options = {
        "--task": settings["task"],
        "--concept": settings["concept"],
        "--text": settings["text"] or "COLUMN",
        "--second-text": settings["second_text"],
        "--groups": settings["groups"] or settings["pairs"],
        "--model": settings["model"] or "NAME",
        "--classes": settings["model"] and classes,  # those of scores may be in another order
        "--margin": settings["margin"] != 0.05 and settings["margin"],
        "--out": out,
    }
    words = [str(word) for flag, value in options.items() if value for word in (flag, value)]
    words += ["--sure-labels"] * settings["sure_labels"]
    file = re.sub("^-", "./-", re.sub("^a table$", "FILE", settings["table"]))
    return shlex.join(["repro", "repair", file, *words])
