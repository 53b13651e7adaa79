"""`repro erase`: a sentence-embedding model whose vectors hide a concept from a linear probe.

Mean Projection is fitted on the model's finished vectors, and becomes one more layer. If those have
unit length, the new ones are given it again. So the new model's vector is a function of the old
one, and a user's stored vectors can be converted without their texts.

LEACE would not do here. It leaves the vectors in a plane that misses the origin, and rescaling them
then turns how much each one lost into a coordinate, from which a linear probe reads the concept.
"""

import math
import os
import sys
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize
from sklearn.preprocessing import normalize

from repro.auditing import read_columns
from repro.data import Table, as_frame, label_key, name_of
from repro.erasure import MeanProjection
from repro.errors import InputError
from repro.files import AnyPath, together
from repro.models import loading, progress, saving
from repro.probes import leakage
from repro.report import free_folder, render, write_json_and_html
from repro.tensors import choose_device
from repro.validation import warn, warnings_as_notes

_SLACK = 0.1  # a probe that is within this of chance has found little


def erase_embeddings(
    table: Table,
    concept: str,
    *,
    text: str,
    model: AnyPath,
    out: AnyPath,
    task: str | None = None,
    groups: str | None = None,
    random_state: int = 0,
    device: str | None = None,
) -> dict[str, Any]:
    """Write `model`, `eraser.safetensors`, `erase.html` and `erase.json` in `out`: all or none.

    A trial eraser is fitted on two thirds of the rows and judged on the rest. The one that is
    written is fitted on them all. Returns the content of `erase.json`.

    Args:
        table: A file or a DataFrame.
        concept: The column of the classes to erase.
        text: The column of texts.
        model: The name or folder of a model that sentence-transformers loads.
        out: A folder that has no `model` yet.
        task: A column of classes to spare. The concept is then erased within each of them.
        groups: A column that marks rows which are held out together, such as their author.
        random_state: Seeds the split and the probes.
        device: Where the model runs. By default, a GPU if there is one.
    """
    columns = {"text": text, "concept": concept, "task": task, "groups": groups}
    with warnings_as_notes(notes := list[str]()):
        rows = _read(table, columns, random_state)
    free_folder(out, model, "eraser.safetensors", "erase.html", "erase.json")
    encoder, held = _load(model, device), rows["held"]
    [example] = _encode(encoder, rows[:1])
    width, is_unit = len(example), math.isclose(example @ example, 1, abs_tol=1e-4)
    needed = rows_needed(width, rows["concept"], rows.get("task"))
    for role in rows.filter(["concept", "task"]):
        if sum(rows[held].groupby(role)["groups"].nunique() > 5) < 2:
            raise InputError(
                f"There are too few rows to erase {concept!r}: it takes about {needed:,} different "
                f"texts, and there are {len(rows):,}. Even a trial needs two classes of "
                f"{columns[role]!r} with about 25 texts each, from as many groups if there are any."
            )

    vectors, finish = _encode(encoder, rows), normalize if is_unit else np.asarray
    with warnings_as_notes([]):  # the report says the same, in the words of the command
        trial = fit_eraser(vectors[~held], rows[~held], is_unit=is_unit)
        eraser = fit_eraser(vectors, rows, is_unit=is_unit)
        stages = progress([vectors[held], finish(trial.transform(vectors[held]))], "probing")
        (before, old), (after, new) = (_judge(encoder, v, rows[held], random_state) for v in stages)
    report = {
        "format": 1,
        "outcome": "too few rows" if len(rows) < needed else _outcome(before, after),
        "rows": len(rows),
        "rows_needed": needed,
        "held_out": sum(held),
        "classes": rows["concept"].value_counts().to_dict(),
        "dimensions": width,
        "removed": eraser.rank_,
        "normalised": is_unit,
        "has_prompts": any(encoder.prompts.values()),
        "before": before,
        "after": after,
        "neighbours_changed": 1 - (old[:, :, None] == new[:, None]).any(2).mean().item(),
        "notes": notes,
        "settings": {
            "table": name_of(table),
            "model": name_of(model),
            **columns,
            "seed": random_state,
        },
    }
    report["conclusion"] = render("erase-conclusion.txt", report=report)

    dense = Dense(width, width, activation_function=None)
    dense.linear = eraser.to_linear()
    encoder.extend([dense, Normalize()] if is_unit else [dense])
    with together(out) as folder:
        with saving():  # the source's model card would no longer be true
            encoder.save(saved := f"{folder}/model", create_model_card=False)
        expected = finish(eraser.transform(vectors[:8]))
        if abs(_encode(_load(saved, device), rows[:8]) - expected).max() > 1e-3 * expected.max():
            raise InputError("The saved model did not give the erased vectors, so it was not kept.")
        (folder / "model/README.md").write_text(render("erase-card.txt", report=report), "utf-8")
        eraser.save(folder / "eraser.safetensors")
        write_json_and_html(folder, "erase", report, report=report)
    return report


def fit_eraser(vectors: Any, rows: pd.DataFrame, *, is_unit: bool) -> MeanProjection:
    """Make the classes of `concept` equal in mean, within each `task`, in the vectors as returned.

    Unit length stretches most the vectors that lost most, which parts the means again. So each
    further round fits on the vectors as the last round's eraser would stretch them.
    """
    eraser, stretched = MeanProjection("each" if "task" in rows else None), vectors
    for _ in range(10 if is_unit else 1):
        eraser.fit(stretched, rows.get("task"), concept=rows["concept"].astype("category"))
        lengths = np.linalg.norm(eraser.transform(vectors), axis=1, keepdims=True)
        stretched = vectors / lengths.clip(1e-6)
    return eraser


def rows_needed(width: int, concept: Any, task: Any = None) -> int:
    """How many rows like these keep the best linear probe under 60% on new rows.

    The gap between two classes' means is measured with an error, and the eraser removes the gap
    as measured, so on new rows the error is left. In units of the vectors' own spread, its square
    is about width × (1/n₀ + 1/n₁). A probe tells normal classes that are ½ apart 60% of the time.
    Here each class is set against the rest, and with a task, in the task's average class.
    """
    counts = pd.crosstab(np.zeros(len(concept)) if task is None else task, concept)
    scatter = (counts - counts.pow(2).div(counts.sum(axis=1), axis=0)).mean()  # 1 / (1/n₀ + 1/n₁)
    if not scatter.all():
        raise InputError(
            f"Nothing can be compared with the concept's class {scatter.idxmin()!r}: it needs rows "
            "of another class, and with --task, rows that have the same task label."
        )
    return round(4 * width * len(concept) / float(scatter.min()))


def _read(table: Table, columns: dict[str, str | None], seed: int) -> pd.DataFrame:
    """One row for each text, shuffled, with a third of the groups `held` out."""
    every = read_columns(as_frame(table), columns, [], pd.DataFrame())
    every = every.sample(frac=1, random_state=seed)
    rows = every[~every["text"].map(label_key).duplicated()]
    if copies := len(every) - len(rows):
        warn(f"Left out {copies:,} rows that repeat the text of another.")
    for role, classes in rows.filter(["concept", "task"]).nunique().items():
        is_quantity = role == "concept" and rows[role].str.fullmatch(r"[-+.,\deE]+").all()
        if classes > (10 if is_quantity else 250):
            raise InputError(
                f"{columns[role]!r} has {classes:,} different values. Cut a quantity into a few "
                "bands. Classes need names, unless they are ten at most, and the limit is 250."
            )
    unit = pd.factorize(rows.get("groups", rows["text"]))[0]
    return rows.assign(groups=unit, held=unit % 3 == 0)


def _load(name: AnyPath, device: str | None) -> Any:
    """In single precision, since half precision would leave a trace of the concept."""
    place, name = str(choose_device(device)), os.path.expanduser(name)  # noqa: PTH111 (keeps a hub's name)
    with loading(name, "sentence-embedding model"):
        return SentenceTransformer(name, device=place, trust_remote_code=False).float()


def _encode(encoder: Any, rows: pd.DataFrame) -> Any:
    """At full width, even if the model cuts its vectors short: any part of them is then erased."""
    parts = progress(np.array_split(rows["text"].to_numpy(), len(rows) // 512 + 1), "encoding")
    return np.vstack([encoder.encode(texts, truncate_dim=sys.maxsize) for texts in parts])


def _judge(encoder: Any, vectors: Any, rows: pd.DataFrame, seed: int) -> tuple[Any, Any]:
    """What new probes find, and each row's ten nearest neighbours among 5,000 rows at most."""
    task, concept = rows.get("task"), rows["concept"].to_numpy()
    found = leakage(vectors, concept, task, rows["groups"], seed)
    similarity = encoder.similarity(vectors[:5000], vectors[:5000]).fill_diagonal_(-math.inf)
    nearest = similarity.topk(10).indices.numpy()
    measures = {
        "concept": asdict(found),
        "task": task
        if task is None
        else asdict(leakage(vectors, task, None, rows["groups"], seed)),
        "neighbours_alike": float((concept[nearest] == concept[:5000, None]).mean()),
    }
    return measures, nearest


def _outcome(before: Any, after: Any) -> str:
    for measures, outcome in ((before, "little to erase"), (after, "hidden from a linear probe")):
        found = measures["concept"]["within"] or measures["concept"]
        if found["linear"] <= found["chance"] + _SLACK:
            return outcome
    return "still found"
