"""Auditing a user's table, which holds a model's scores or else texts for a model to score."""

import csv
import io
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from repro.auditing import _reading
from repro.auditing._audit import about_repeats, judge
from repro.auditing._result import AuditResult, jsonable
from repro.auditing._scales import read_scores
from repro.data import read_table
from repro.errors import InputError
from repro.files import AnyPath, expand


@dataclass(frozen=True, eq=False)
class TableAudit:
    """An audit, with what a report needs besides.

    `rows` holds the rows that were used, with columns named by role (`task`, `concept`, `text`)
    and a `score`: the one output, or with many that of the row's own class. `next_step` says what
    to do about the verdict, and `command` is the `repro repair` that goes with it, if one does.
    """

    result: AuditResult
    settings: dict[str, Any]
    notes: tuple[str, ...]  # on how the table was read, and then those of the result
    rows: pd.DataFrame = field(repr=False)
    next_step: str = field(default="", repr=False)
    command: str | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        # "erasers" is always null, and stays so that every key of format 1 is there.
        more = {"notes": self.notes, "settings": self.settings, "erasers": None}
        more |= {"next_step": self.next_step, "command": self.command}
        return self.result.to_dict() | dict(jsonable(more))


def audit_table(
    table: AnyPath | pd.DataFrame,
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
) -> TableAudit:
    """`audit` with column names in place of arrays. Rows with a missing value are left out.

    Give `score`, one column or one for each class; or `predicted`, alone or with its confidence as
    `score`; or `text` and `model`, a Hugging Face classifier or its folder. By default, scores that
    all lie between 0 and 1 are probabilities, and `probabilities=False` makes them logits.
    """
    score, given = (
        [names] if isinstance(names, str) else list(names or ()) for names in (score, given)
    )
    scored = bool(score or predicted)
    if scored == bool(text) or bool(text) != bool(model) or (second_text and not text):
        raise InputError("Give either --score or --predicted, or both --text and --model.")
    if model and (probabilities or scale not in (None, "logits") or threshold is not None):
        raise InputError(
            "A model gives logits: leave out --probabilities, --scale and --threshold."
        )
    if probabilities is False and scale not in (None, "logits"):
        raise InputError(f"The scores cannot be both logits and {scale}.")
    scale = "logits" if model or probabilities is False else scale
    source = "a table" if isinstance(table, pd.DataFrame) else Path(table).name
    frame = table.reset_index(drop=True) if isinstance(table, pd.DataFrame) else read_table(table)
    if len(score) == 1 and not predicted and _reading.holds_labels(frame, score[0], task, scale):
        score, predicted = [], score[0]
    names = {"task": task, "concept": concept, "groups": groups, "pairs": pairs}
    names |= {"text": text, "second_text": second_text, "predicted": predicted}
    scores = _reading.score_columns(frame, score)
    rows, notes = _reading.read_columns(frame, names, given, scores)
    if not (groups or pairs or independent):
        copies = _reading.copied_rows(frame, rows, scores, [*names.values(), *score, *given])
        if copies is not None:
            rows = rows.assign(groups=copies)
            notes.append(about_repeats(len(rows) - copies.max() - 1))
    del frame
    options: dict[str, Any] = {"margin": margin, "random_state": random_state}

    if model:
        from repro.auditing.models import SequenceClassifier

        classifier = SequenceClassifier(str(model), device)
        outputs = classifier.labels
    else:
        outputs, values = list(scores.columns), scores.loc[rows.index].to_numpy()
    if predicted:
        rows["predicted"], named = _reading.match_predicted(
            rows["predicted"], rows["task"], classes
        )
        outputs = named
    else:
        named = _reading.match_classes(outputs, rows["task"], classes, by_position=bool(model))
    if model:
        # On stand-in scores first, so that a mistake is not found after an hour of encoding.
        _reading.audit_rows(np.zeros((len(rows), len(outputs))), rows, classes=named, **options)
        values, _ = classifier.run(rows["text"], rows.get("second_text"))
        if classifier.truncated:
            notes.append(f"{classifier.truncated:,} texts were cut to the model's longest input.")
    matched = []
    if named is None:
        means = pd.Series(values[:, 0], rows.index).groupby(rows["task"]).mean()
        named = list(means.sort_values().index)
        matched.append("The label with the higher mean score was taken as positive: see --classes.")

    options["classes"] = named if classes or len(named) == max(len(outputs), 2) else None
    reading = read_scores(
        values if values.size else None,
        rows["task"],
        rows["concept"],
        options["classes"],
        scale,
        probabilities,
        threshold,
        rows.get("predicted"),
    )
    links = rows.get("groups"), _reading.given_columns(rows), rows.get("pairs")
    result = judge(reading, *links, margin, resamples, random_state, independent)
    if not predicted:
        matched.append(_reading.describe_match(outputs, named))

    settings: dict[str, Any] = {"table": source, **names, "score": score, "given": given, **options}
    settings |= {
        "model": model and str(model),
        "probabilities": result.scale == "probabilities",
        "scale": result.scale,
        "threshold": threshold,
        "independent": independent,
        "resamples": resamples,
    }
    read = reading.rows
    own = read.outputs[np.arange(len(rows)), read.task if len(read.classes) > 2 else 0]
    later = [note for note in result.notes if note not in reading.notes]
    told = (*notes, *reading.notes, *matched, *later)
    file = "FILE" if isinstance(table, pd.DataFrame) else str(expand(table))
    advice = next_step(result, settings | {"table": file, "classes": classes})
    return TableAudit(result, settings, told, rows.assign(score=own), *advice)


_USUAL_MARGIN = 0.05


def next_step(result: AuditResult, settings: dict[str, Any]) -> tuple[str, str | None]:
    """The advice in words, and the command that it calls for, if any."""
    if result.verdict == "negligible":
        return "None. For rows like these there is nothing to repair.", None
    if result.verdict == "not identifiable":
        return "Find or write rows in which the concept varies within a task class.", None
    if not result.gap > 0:
        return "Check which label goes with which score: they do not favour the right class.", None
    if result.verdict == "inconclusive":
        rarest = result.cells.iloc[int(result.cells["rows"].argmin())]
        where = f"The fewest are those with {rarest['task']!r} and {rarest['concept']!r}."
        if result.rows_needed:
            return f"Add rows, to about {result.rows_needed:,}, and audit again. {where}", None
        return f"Add rows where they are scarce, or edited pairs, and audit again. {where}", None

    advice = "Rule out the caveats. Then try for a model that depends less on the concept"
    if not settings["model"]:
        advice += ". If it is a Hugging Face classifier, fill in its NAME and the COLUMN of texts"
    if settings["given"]:
        advice += ". A repair holds only the task fixed, and not the given columns"
    return f"{advice}:", _command(settings)


def _command(settings: dict[str, Any]) -> str:
    classes = io.StringIO()
    if settings["model"] and settings["classes"]:  # those of scores may be in another order
        csv.writer(classes, lineterminator="").writerow(settings["classes"])
    options = {
        "task": settings["task"],
        "concept": settings["concept"],
        "text": settings["text"] or "COLUMN",
        "second-text": settings["second_text"],
        "groups": settings["groups"] or settings["pairs"],
        "model": settings["model"] or "NAME",
        "classes": classes.getvalue(),
        "margin": settings["margin"] != _USUAL_MARGIN and settings["margin"],
        "out": "repaired",
    }
    words = [word for name, value in options.items() if value for word in (f"--{name}", str(value))]
    file = "./" * settings["table"].startswith("-") + settings["table"]
    return shlex.join(["repro", "repair", file, *words])
