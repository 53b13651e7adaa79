"""From a table and a classifier to a classifier that depends less on a concept.

Split, audit, try the remedies, choose one on validation rows, and test it on the rest.
"""

from collections.abc import Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from repro.auditing import AuditResult, audit, describe_match, match_classes
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.files import AnyPath, expand
from repro.repairing import _judging, _splits
from repro.repairing._judging import DEPENDENCE, ORDINARY, UNTOUCHED
from repro.repairing._remedies import BY_GROUP, REMEDIES, logits_of, new_head
from repro.repairing._result import Repair, free_folder
from repro.repairing._splits import Table
from repro.validation import require_whole_number, warnings_as_notes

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
    """
    require_whole_number(random_state, "The seed", 0)
    if not isinstance(max_loss, Real) or not 0 <= max_loss < 1:
        raise InputError(f"max_loss is a share from 0 to 1, such as 0.02, not {max_loss!r}.")
    source = model.model.name_or_path if isinstance(model, SequenceClassifier) else str(model)
    given = (source, table, ordinary)
    sources = [expand(each).resolve() for each in given if isinstance(each, str | PathLike)]
    if out is not None:
        free_folder(out, sources)

    names = {"task": task, "text": text, "second_text": second_text}
    rows, notes = _splits.read(table, names | {"concept": concept, "groups": groups})
    if len(rows) > _MAX_ROWS:
        raise InputError(f"The limit is {_MAX_ROWS:,} rows, not {len(rows):,}. Take a sample.")
    options: dict[str, Any] = {
        "margin": margin,
        "resamples": resamples,
        "random_state": random_state,
    }
    # On stand-in scores first, so that a mistake is not found after an hour of encoding.
    blank = np.zeros((len(rows), rows["task"].nunique()))
    audit(blank, rows["task"], rows["concept"], **options, scale="logits", independent=True)
    rows, said = _splits.split(rows, random_state)
    notes += said
    others = None
    if ordinary is not None:
        others, said = _splits.read(ordinary, names)
        others = _splits.split_ordinary(others, rows, random_state)
        notes += [f"In the ordinary table: {note}" for note in said]

    if not isinstance(model, SequenceClassifier):
        model = SequenceClassifier(source, device)
    trial = _Trial(model, rows, others, classes, options, notes)
    with warnings_as_notes(notes):
        remedies, choice = trial.decide(max_loss)
        remedy = choice if isinstance(choice, str) else None
        measures, audits, chance = trial.test(remedy)
    outcome, conclusion = (
        _judging.judge(measures, choice, margin, max_loss) if isinstance(choice, str) else choice
    )
    head = trial.heads[remedy or UNTOUCHED]
    settings = {"table": _name(table), "model": source, **names, "concept": concept}
    settings |= {"groups": groups, "ordinary": None if ordinary is None else _name(ordinary)}
    settings |= {"classes": trial.classes, "max_loss": max_loss, **options}
    result = Repair(
        outcome,
        conclusion,
        remedy,
        measures,
        remedies,
        audits,
        chance,
        parts=rows["part"],
        settings=settings,
        notes=tuple(dict.fromkeys(notes)),
        _classifier=model,
        _head=head if outcome in _judging.KEPT else None,
        _sources=sources,
        _sample=trial.sample(head),
    )
    if out is not None:
        result.save(out)
    return result


class _Trial:
    """The rows with their vectors. Each distinct text goes through the model once."""

    def __init__(
        self,
        classifier: SequenceClassifier,
        rows: pd.DataFrame,
        ordinary: pd.DataFrame | None,
        classes: Sequence[str] | None,
        options: dict[str, Any],
        notes: list[str],
    ) -> None:
        self.head, self.options, self.notes = classifier.last_layer, options, notes
        self.heads = {UNTOUCHED: self.head}  # and later that of each remedy
        self.seed, outputs = options["random_state"], classifier.labels
        named = match_classes(outputs, rows["task"], classes, by_position=True)
        blank = np.zeros((len(rows), len(outputs)))  # to check the classes before the model runs
        audit(blank, rows["task"], rows["concept"], classes=named, scale="logits", resamples=19)
        if ordinary is not None:
            task = _splits.respelt(ordinary["task"], named or list(rows["task"].unique()))
            rows = pd.concat(
                [rows, ordinary.assign(task=task, part="ordinary " + ordinary["part"])]
            )

        self.rows = rows.assign(vector=rows.groupby(_texts(rows), sort=False).ngroup().to_numpy())
        _, self.vectors = classifier.run(*_texts(self.rows.drop_duplicates("vector")))
        if self.vectors is None:
            raise InputError("This model's logits do not come from one last linear layer.")
        if classifier.truncated:
            notes.append(f"{classifier.truncated:,} texts were cut to the model's longest input.")
        if named is None:
            seen = self.part("training")
            means = pd.Series(self.logits(self.head, seen)[:, 0]).groupby(seen["task"].array).mean()
            named = list(means.sort_values().index)
        notes.append(describe_match(outputs, named))
        self.classes: list[str] = named
        self.rows["output"] = pd.Index(named).get_indexer(rows["task"])

    def part(self, *names: str) -> pd.DataFrame:
        return self.rows[self.rows["part"].isin(names)].reset_index(drop=True)

    def logits(self, head: nn.Linear, rows: pd.DataFrame) -> Any:
        return logits_of(head, self.vectors[rows["vector"]])

    def audit(self, head: nn.Linear, rows: pd.DataFrame) -> AuditResult:
        columns = self.logits(head, rows), rows["task"], rows["concept"], rows["unit"]
        return audit(*columns, classes=self.classes, scale="logits", **self.options)

    def decide(self, max_loss: float) -> tuple[pd.DataFrame, str | _judging.Outcome]:
        """Each head's validation scores, and a remedy to test or else an outcome.

        No test row is read.
        """
        found = self.audit(self.head, self.part("training", "validation"))
        if found.gap <= 0:
            raise InputError(
                f"The model's scores do not favour the right classes. {self.notes[-1]} "
                "If that is wrong, name the labels in the outputs' order with --classes."
            )
        stop = _judging.reason_to_stop(found)
        warned = {} if stop else self._fit_remedies()
        remedies = pd.DataFrame(
            map(self._validated, self.heads.values()), pd.Index(self.heads, name="remedy")
        )
        choice = stop or _judging.choose(remedies, max_loss)
        if isinstance(choice, str):
            self.notes += warned[choice]
        return remedies, choice

    def test(self, remedy: str | None) -> tuple[pd.DataFrame, dict[str, AuditResult], float]:
        """The measures and audits of the test rows, and a probe's score by chance."""
        heads = {"before": self.head} | ({"after": self.heads[remedy]} if remedy else {})
        rows, ordinary = self.part("test"), self.part("ordinary test")
        logits = [self.logits(each, rows) for each in heads.values()]
        lines = _judging.bootstrapped(logits, rows, self.options["resamples"], self.seed)
        audits = {when: self.audit(each, rows) for when, each in heads.items()}
        lines[DEPENDENCE][: len(heads)] = [(a.effect, *a.interval) for a in audits.values()]
        if np.isinf(audits["before"].interval[1]):
            self.notes.append(
                "Some combinations of task and concept have too few test rows, so the dependence "
                "has no upper bound, and a repair is not shown to hold for them."
            )
        if len(ordinary):
            everyday = [self.logits(each, ordinary) for each in heads.values()]
            lines[ORDINARY] = _judging.ordinary_accuracy(everyday, ordinary, self.seed)
        leaks, chance = _judging.leakages(logits, self.vectors[rows["vector"]], rows, self.seed)
        return _judging.as_table(lines | leaks), audits, chance

    def sample(self, head: nn.Linear) -> tuple[list[pd.Series], Any]:
        """A few test texts and their logits, on which a saved model is checked."""
        rows = self.part("test")[:4]
        return _texts(rows), self.logits(head, rows)

    def _fit_remedies(self) -> dict[str, list[str]]:
        """Add to `heads`. Returns each fit's warnings, since only the chosen one's matter."""
        rows = self.part("training")
        vectors = self.vectors[rows["vector"]]
        warned = {name: list[str]() for name in REMEDIES if name != BY_GROUP or "groups" in rows}
        for name, notes in warned.items():
            try:
                with warnings_as_notes(notes, f"With {name!r}: "):
                    self.heads[name] = new_head(name, self.head, vectors, rows, self.seed)
            except InputError as error:
                self.notes.append(f"The remedy {name!r} was left out: {error}")
        return warned

    def _validated(self, head: nn.Linear) -> dict[str, float]:
        rows, ordinary = self.part("validation"), self.part("ordinary validation")
        found = _judging.point_estimates(self.logits(head, rows), rows)
        if len(ordinary):
            found[ORDINARY] = _judging.is_right(self.logits(head, ordinary), ordinary).mean()
        return found


def _texts(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows[name] for name in ("text", "second_text") if name in rows]


def _name(table: Table) -> str:
    return "a table" if isinstance(table, pd.DataFrame) else Path(table).name
