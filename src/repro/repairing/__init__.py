"""From a table and a classifier to a classifier that depends less on a concept.

Split, audit, try the remedies, choose one on validation rows, and test it on the rest.
"""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import pandas as pd
from torch import nn

from repro.auditing import (
    AuditResult,
    audit_rows,
    describe_match,
    match_classes,
    rehearse,
    respelt,
    run_model,
)
from repro.auditing.models import SequenceClassifier
from repro.data import Table, name_of
from repro.errors import InputError
from repro.files import AnyPath, expand
from repro.repairing import _splits
from repro.repairing._judging import (
    DEPENDENCE,
    KEPT,
    UNTOUCHED,
    Lines,
    as_table,
    bootstrapped,
    choose,
    judge,
    leakages,
    point_estimates,
    reason_to_stop,
)
from repro.repairing._remedies import BY_GROUP, REMEDIES, logits_of, new_head
from repro.repairing._result import Repair, free_folder
from repro.validation import require_whole_number, warn, warnings_as_notes

__all__ = ["Repair", "repair"]

_MAX_ROWS = 200_000  # every row's vector is held in memory


def repair(
    table: Table,
    task: str,
    concept: str,
    *,
    text: str,
    model: AnyPath | SequenceClassifier,
    groups: str | None = None,
    second_text: str | None = None,
    classes: Sequence[str] | None = None,
    ordinary: Table | None = None,
    margin: float = 0.05,
    max_loss: float = 0.02,
    resamples: int = 399,
    random_state: int = 0,
    device: str | None = None,
    out: AnyPath | None = None,
    sure_labels: bool = False,
) -> Repair:
    """Give a Hugging Face classifier a new last layer that depends less on a concept.

    The remedies are fitted on 40% of the rows, one is chosen on 20%, and it is tested on the rest.
    There is a repaired model only if that test bears it out. The source is never changed.

    Args:
        table: A file or a DataFrame, of rows that the model was not trained on.
        task: The column of true labels.
        concept: The column of the concept's classes.
        text: The column of texts.
        model: A classifier's name on the hub, its folder, or a loaded `SequenceClassifier`.
        groups: A column that marks rows which must stay in one part, such as their author.
        second_text: A second column of texts, for a model that reads pairs.
        classes: The task label of each of the model's outputs. By default, matched by name.
        ordinary: A table of the model's everyday inputs, with the same `text` and `task` columns,
            on which it must keep its accuracy too.
        margin: The largest dependence that does not matter, in task gaps.
        max_loss: The largest fall in accuracy that is allowed; 0.02 is two points.
        resamples: The number of draws behind the intervals and the audit's p-value.
        random_state: Seeds the split, and all else that is random.
        device: Where the model runs. By default, a GPU if there is one.
        out: A folder for `Repair.save`, which is checked before the work begins.
        sure_labels: Whether the task labels are known to be right. If not, a dependence that 3% of
            wrong ones would explain is refused.
    """
    require_whole_number(random_state, "The seed", 0)
    if not isinstance(max_loss, Real) or not 0 <= max_loss < 1:
        raise InputError(f"max_loss is a share from 0 to 1, such as 0.02, not {max_loss!r}.")
    source = model.model.name_or_path if isinstance(model, SequenceClassifier) else str(model)
    folder = expand(source).resolve()
    if out is not None:
        free_folder(out, folder)

    names = {"task": task, "text": text, "second_text": second_text}
    roles = names | {"concept": concept, "groups": groups}
    options: dict[str, Any] = {
        "margin": margin,
        "resamples": resamples,
        "random_state": random_state,
        "sure_labels": sure_labels,
    }
    notes: list[str] = []
    with warnings_as_notes(notes):
        rows = _splits.read(table, roles)
        if len(rows) > _MAX_ROWS:
            raise InputError(f"The limit is {_MAX_ROWS:,} rows, not {len(rows):,}. Take a sample.")
        rehearse(rows["task"].unique(), rows[["task", "concept"]], None, **options)
        rows, everyday = _splits.split(rows, random_state), None
        if ordinary is not None:
            with warnings_as_notes(notes, "In the ordinary table: "):
                everyday = _splits.split_ordinary(_splits.read(ordinary, names), rows, random_state)
        if not isinstance(model, SequenceClassifier):
            model = SequenceClassifier(source, device)
        encoded, options["classes"], scale = _encoded(model, rows, everyday, classes)
        warn(describe_match(model.labels, options["classes"]))

        seen = _part(encoded, "training", "validation")
        found = _audit(model.last_layer, seen, scale, options)
        stop = reason_to_stop(found)
        heads, training = {UNTOUCHED: model.last_layer}, _part(encoded, "training")
        for name in () if stop else REMEDIES:
            if name == BY_GROUP and not groups:
                continue
            try:
                with warnings_as_notes([]):  # a poor fit shows on the rows that it has not seen
                    heads[name] = new_head(name, model.last_layer, training, random_state)
            except InputError as error:
                warn(f"The remedy {name!r} was left out: {error}")
        remedies = pd.DataFrame(
            [_validated(head, encoded) for head in heads.values()], pd.Index(heads, name="remedy")
        )

        choice = stop or choose(remedies, max_loss)
        remedy = choice if isinstance(choice, str) else None
        tested = {"before": model.last_layer} | ({"after": heads[remedy]} if remedy else {})
        measures, audits, chance = _tested(tested, encoded, options)
    notes += [f"In the test rows: {note}" for note in audits["before"].notes]
    if isinstance(choice, str):
        choice = judge(measures, choice, margin, max_loss)
    head, sample = heads[remedy or UNTOUCHED], _part(encoded, "test")[:4]
    settings = {
        "table": name_of(table),
        "model": name_of(source),
        **roles,
        "ordinary": name_of(ordinary),
        "max_loss": max_loss,
        **options,
    }
    result = Repair(
        *choice,
        remedy,
        measures,
        remedies,
        audits,
        chance,
        parts=rows["part"],
        settings=settings,
        notes=tuple(notes),
        _classifier=model,
        _head=head if choice[0] in KEPT else None,
        _source=folder,
        _sample=(sample.filter(like="text").to_numpy().T, logits_of(head, sample)),
    )
    if out is not None:
        result.save(out)
    return result


def _encoded(
    model: SequenceClassifier,
    rows: pd.DataFrame,
    ordinary: pd.DataFrame | None,
    classes: Sequence[str] | None,
) -> tuple[pd.DataFrame, list[str], str]:
    """Both tables' rows with their `vector` and right `output`, each output's label, the scale."""
    if ordinary is not None:
        ordinary["task"] = respelt(ordinary["task"], rows["task"])
    both = pd.concat([rows, ordinary], ignore_index=True)
    # Ordinary rows have no concept, but their labels must be the model's too.
    rehearse(model.labels, both[["task", "concept"]].ffill(), classes, resamples=19)
    scores, vectors, scale = run_model(model, both)
    if vectors is None:
        raise InputError("This model's logits do not come from one last linear layer.")
    named = match_classes(scores, both["task"], classes)
    return both.assign(vector=list(vectors), output=both["task"].map(named.index)), named, scale


def _validated(head: nn.Linear, encoded: pd.DataFrame) -> dict[str, float]:
    found: dict[str, float] = {}
    for _, rows in _part(encoded, "validation", "ordinary validation").groupby("part", sort=False):
        found |= point_estimates(logits_of(head, rows), rows)
    return found


def _tested(
    heads: dict[str, nn.Linear], encoded: pd.DataFrame, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, AuditResult], float]:
    """The measures and audits of the test rows, and a probe's score by chance."""
    seed = options["random_state"]
    lines: Lines = {}
    for _, rows in _part(encoded, "test", "ordinary test").groupby("part", sort=False):
        logits = [logits_of(head, rows) for head in heads.values()]
        lines |= bootstrapped(logits, rows, options["resamples"], seed)
    rows = _part(encoded, "test")
    audits = {when: _audit(head, rows, "logits", options) for when, head in heads.items()}
    for estimate, audited in zip(lines[DEPENDENCE], audits.values(), strict=False):
        # An audit that convicts by the scores has not bounded the decisions; the bootstrap has.
        estimate[1:] = audited.interval[0], max(audited.interval[1], estimate[2])
    leaks, chance = leakages([logits_of(head, rows) for head in heads.values()], rows, seed)
    return as_table(lines | leaks), audits, chance


def _audit(head: nn.Linear, rows: pd.DataFrame, scale: str, options: dict[str, Any]) -> AuditResult:
    return audit_rows(
        logits_of(head, rows), rows.assign(groups=rows["unit"]), scale=scale, **options
    )


def _part(rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    return rows[rows["part"].isin(names)].reset_index(drop=True)
