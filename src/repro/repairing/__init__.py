"""From a table and a classifier to a classifier that depends less on a concept.

Audit, fit a new last layer on all rows, and judge that fit by cross-validation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from repro.auditing import (
    MIN_CLUSTERS,
    audit_rows,
    describe_match,
    match_classes,
    read_columns,
    rehearse,
    run_model,
)
from repro.auditing.models import SequenceClassifier
from repro.data import Table, as_frame, label_key, name_of, respelt
from repro.errors import InputError
from repro.files import AnyPath
from repro.models import progress
from repro.repairing._judging import judge, measure, reason_to_stop
from repro.repairing._layer import anchor_texts, changes, logits_of, new_layer, thresholds
from repro.repairing._result import Repair, require_free
from repro.validation import predictions, require_whole_number, warn, warnings_as_notes

__all__ = ["Repair", "anchor_texts", "changes", "logits_of", "new_layer", "repair", "thresholds"]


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

    The layer is fitted on all rows. To judge it, the whole fit is repeated five times, each without
    a fifth of the rows, and scored on those. There is a repaired model only if that bears it out.
    The source is never changed.

    Args:
        table: A file or a DataFrame, of rows that the model was not trained on.
        task: The column of true labels.
        concept: The column of the concept's classes.
        text: The column of texts.
        model: A classifier's name on the hub, its folder, or a loaded `SequenceClassifier`.
        groups: A column that marks rows which must stay in one fold, such as their author.
        second_text: A second column of texts, for a model that reads pairs.
        classes: The task label of each of the model's outputs. By default, matched by name.
        ordinary: A table of the model's everyday inputs, with the same `text` and `task` columns,
            on which it must keep its accuracy too. Nothing is fitted on them.
        margin: The largest dependence that does not matter, as a share of the gap between the task
            classes' mean scores.
        max_loss: The largest fall in accuracy that is allowed; 0.02 is two points.
        resamples: The number of draws behind the intervals and the audit's p-value.
        random_state: Seeds the folds, and all else that is random.
        device: Where the model runs. By default, a GPU if there is one.
        out: A folder for `Repair.save`, which is checked before the work begins.
        sure_labels: Whether the task labels are known to be right. If not, a dependence that 3% of
            wrong ones would explain is refused.
    """
    require_whole_number(random_state, "The seed", 0)
    if not 0 <= max_loss < 1:
        raise InputError(f"max_loss is a share from 0 to 1, such as 0.02, not {max_loss!r}.")
    if not isinstance(model, SequenceClassifier):
        model = SequenceClassifier(str(model), device)
    if out:
        require_free(out, model)
    names = {"task": task, "text": text, "second_text": second_text}
    roles = names | {"concept": concept, "groups": groups}
    settings: dict[str, Any] = {
        "table": name_of(table),
        "model": name_of(model.name),
        **roles,
        "ordinary": name_of(ordinary),
        "max_loss": max_loss,
    }
    options: dict[str, Any] = {
        "margin": margin,
        "resamples": resamples,
        "random_state": random_state,
        "sure_labels": sure_labels,
    }
    with warnings_as_notes(notes := list[str]()):
        rows = _with_folds(_read(table, roles), random_state)
        both = pd.concat(
            [rows, None if ordinary is None else _read(ordinary, names)], ignore_index=True
        )
        both["task"] = respelt(both["task"], rows["task"])
        # Ordinary rows have no concept, but their labels must be the model's too.
        rehearse(model.labels, both[["task", "concept"]].ffill(), classes, **options)
        scores, X, scale = run_model(model, both)
        if X is None:
            raise InputError("This model's logits do not come from one last linear layer.")
        named = options["classes"] = match_classes(scores, both["task"], classes)
        warn(describe_match(model.labels, named))

    y, c = both["task"].map(named.index).to_numpy(), pd.factorize(both["concept"])[0]
    # An ordinary row is scored by the last fit, unless its text is in the table too.
    fold = both["fold"].fillna(both.groupby("text")["fold"].transform("first")).to_numpy(na_value=5)
    own = c >= 0
    layer = old = model.last_layer
    before = logits_of(old, X)
    after = before.copy()
    audits = {"before": audit_rows(before[own], rows, scale=scale, **options)}
    if not (stop := reason_to_stop(audits["before"])):
        anchors = model.run(anchor_texts(model.tokenizer))[1]
        for each in progress(range(6), "fitting"):  # the last fit has every row but the ordinary
            seen = own & (fold != each)
            layer, settings["strength"] = new_layer(
                old, X[seen], y[seen], c[seen], fold[seen], anchors
            )
            after[fold == each] = logits_of(layer, X[fold == each])
        audits["after"] = audit_rows(after[own], rows, scale="logits", **options)

    unit = pd.factorize(both["groups"].astype(object).fillna(both["text"]))[0]
    measures = measure(before, after, y, c, unit, resamples, random_state)
    result = Repair(
        *stop or judge(measures, audits["after"], max_loss),
        measures,
        np.mean(predictions(before) != predictions(after), where=own),
        audits,
        rows["fold"],
        settings | options,
        (*notes, *audits["before"].notes),
        model,
        layer,
    )
    if out:
        result.save(out)
    return result


def _read(table: Table, names: dict[str, str | None]) -> pd.DataFrame:
    rows = read_columns(as_frame(table), names, [], pd.DataFrame())
    if len(rows) > 200_000:  # every row's vector is held in memory
        raise InputError(f"The limit is 200,000 rows, not {len(rows):,}. Take a sample.")
    return rows


def _with_folds(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Deal the groups into five folds that share no text. Without groups, each text is one."""
    text = rows.filter(like="text").map(label_key).sum(axis=1)
    rows["groups"], names = pd.factorize(rows.get("groups", text))
    rows["fold"] = np.random.default_rng(seed).permutation(len(names))[rows["groups"]] % 5
    compared = (rows.groupby(["task", "concept"]).size() >= 10).groupby("task").sum()
    if min(len(compared), compared.max()) < 2 or len(names) < MIN_CLUSTERS:
        raise InputError(
            "There are too few rows to tell whether a repair works, or too few groups. It takes "
            f"{MIN_CLUSTERS} groups, two task classes, and in one of those two classes of the "
            "concept with 10 rows each."
        )
    if any(repeated := rows["fold"] != rows.groupby(text)["fold"].transform("first")):
        warn(f"Left out {repeated.sum():,} rows whose text is also in a group of another fold.")
    return rows[~repeated]
