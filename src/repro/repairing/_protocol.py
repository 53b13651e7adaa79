"""Split, audit, try the remedies, choose one on validation rows, and test it on the rest."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from repro.auditing import AuditResult, audit, describe_match, match_classes, relative_logits
from repro.auditing.models import SequenceClassifier
from repro.errors import FitWarning, InputError
from repro.files import AnyPath, expand
from repro.repairing import _measures, _rule, _splits
from repro.repairing._measures import DEPENDENCE, ORDINARY, is_right, point_estimates
from repro.repairing._remedies import BY_GROUP, REMEDIES, logits_of, new_head
from repro.repairing._result import Repair
from repro.repairing._saving import free_folder
from repro.repairing._splits import Table
from repro.validation import require_whole_number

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
    files = [expand(each) for each in (table, ordinary) if isinstance(each, str | PathLike)]
    sources = tuple(path.resolve() for path in (expand(source), *files) if path.exists())
    if out is not None:
        free_folder(out, sources)

    names = {"task": task, "text": text, "second_text": second_text}
    rows, notes = _splits.read(table, names | {"concept": concept, "groups": groups})
    if len(rows) > _MAX_ROWS:
        raise InputError(f"The limit is {_MAX_ROWS:,} rows, not {len(rows):,}. Take a sample.")
    options: dict[str, Any] = {"margin": margin, "resamples": resamples}
    options["random_state"] = random_state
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

    classifier = (
        model if isinstance(model, SequenceClassifier) else SequenceClassifier(source, device)
    )
    trial = _Trial(classifier, rows, others, classes, options, notes)
    with _noting(notes, ""):
        outcome, remedy, remedies, head = trial.decide(max_loss)
        measures, audits, chance = trial.test(head)
    if remedy:
        outcome = _rule.judge(measures, remedy, margin, max_loss)
    assert outcome is not None
    settings = {"table": _name(table), "model": source, **names, "concept": concept}
    settings |= {"groups": groups, "ordinary": None if ordinary is None else _name(ordinary)}
    settings |= {"classes": trial.classes, "max_loss": max_loss, **options}
    result = Repair(
        *outcome,
        remedy=remedy,
        measures=measures,
        remedies=remedies,
        audits=audits,
        chance=chance,
        parts=rows["part"],
        settings=settings,
        notes=tuple(dict.fromkeys(notes)),
        _classifier=classifier,
        _head=head if outcome[0] in _rule.KEPT else None,
        _sources=sources,
        _sample=trial.sample(),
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
        self.seed, outputs = options["random_state"], classifier.labels
        named = match_classes(outputs, rows["task"], classes, by_position=True)
        blank = np.zeros((len(rows), len(outputs)))  # to check the classes before the model runs
        audit(blank, rows["task"], rows["concept"], classes=named, scale="logits", resamples=19)
        if ordinary is not None:
            task = _splits.respelt(ordinary["task"], named or list(rows["task"].unique()))
            rows = pd.concat(
                [rows, ordinary.assign(task=task, part="ordinary " + ordinary["part"])]
            )

        texts = rows.filter(["text", "second_text"])
        self.texts = texts.drop_duplicates()
        _, self.vectors = classifier.run(*(self.texts[name] for name in texts))
        if self.vectors is None:
            raise InputError("This model's logits do not come from one last linear layer.")
        if classifier.truncated:
            notes.append(f"{classifier.truncated:,} texts were cut to the model's longest input.")
        self.rows = rows.assign(vector=texts.groupby(list(texts), sort=False).ngroup().to_numpy())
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

    def decide(
        self, max_loss: float
    ) -> tuple[_rule.Outcome | None, str | None, pd.DataFrame, nn.Linear | None]:
        """Either an outcome, or a remedy to test. No test row is read."""
        found = self.audit(self.head, self.part("training", "validation"))
        if found.gap <= 0:
            raise InputError(
                f"The model's scores do not favour the right classes. {self.notes[-1]} "
                "If that is wrong, name the labels in the outputs' order with --classes."
            )
        stop, training = _rule.reason_to_stop(found), self.part("training")
        heads, vectors = {_rule.UNTOUCHED: self.head}, self.vectors[training["vector"]]
        doubts = {
            name: list[str]() for name in REMEDIES if name != BY_GROUP or "groups" in training
        }
        for name in () if stop else doubts:
            try:
                with _noting(doubts[name], f"With {name!r}: "):
                    heads[name] = new_head(name, self.head, vectors, training, self.seed)
            except InputError as error:
                self.notes.append(f"The remedy {name!r} was left out: {error}")
        scores = {name: self._validated(head) for name, head in heads.items()}
        remedies = pd.DataFrame.from_dict(scores, orient="index").rename_axis("remedy")
        choice = stop or _rule.choose(remedies, max_loss)
        if isinstance(choice, str):
            self.notes += doubts[choice]
            return None, choice, remedies, heads[choice]
        return choice, None, remedies, None

    def test(self, head: nn.Linear | None) -> tuple[pd.DataFrame, dict[str, AuditResult], float]:
        heads = {"before": self.head} | ({} if head is None else {"after": head})
        rows, ordinary = self.part("test"), self.part("ordinary test")
        logits = [self.logits(each, rows) for each in heads.values()]
        lines = _measures.bootstrapped(logits, rows, self.options["resamples"], self.seed)
        audits = {when: self.audit(each, rows) for when, each in heads.items()}
        lines[DEPENDENCE][: len(heads)] = [(a.effect, *a.interval) for a in audits.values()]
        if np.isinf(audits["before"].interval[1]):
            self.notes.append(
                "Some combinations of task and concept have too few test rows, so the dependence "
                "has no upper bound, and a repair is not shown to hold for them."
            )
        if len(ordinary):
            everyday = [self.logits(each, ordinary) for each in heads.values()]
            lines[ORDINARY] = _measures.ordinary_accuracy(everyday, ordinary, self.seed)
        vectors = self.vectors[rows["vector"]]
        outputs = [relative_logits(each.astype(float)) for each in logits]
        leaks, chance = _measures.leakages(outputs, vectors, rows, self.seed, self.notes.append)
        return _measures.as_table(lines | leaks), audits, chance

    def sample(self) -> tuple[list[Any], Any]:
        """A few test texts and their vectors, on which a saved model is checked."""
        chosen = self.part("test")["vector"][:4]
        return [self.texts[name].iloc[chosen] for name in self.texts], self.vectors[chosen]

    def _validated(self, head: nn.Linear) -> dict[str, float]:
        rows, ordinary = self.part("validation"), self.part("ordinary validation")
        found = point_estimates(self.logits(head, rows), rows)
        if len(ordinary):
            found[ORDINARY] = is_right(self.logits(head, ordinary), ordinary).mean()
        return found


@contextmanager
def _noting(notes: list[str], lead: str) -> Iterator[None]:
    """A doubt about a fit belongs in the report."""
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", FitWarning)
        yield
    notes += [f"{lead}{doubt.message}" for doubt in doubts if doubt.category is FitWarning]


def _name(table: Table) -> str:
    return "a table" if isinstance(table, pd.DataFrame) else Path(table).name
