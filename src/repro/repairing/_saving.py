"""What a repair writes: a summary, a report, and the model with its card."""

import json
import math
import os
import textwrap
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import repro
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.files import AnyPath, expand, writable_folder
from repro.models import quietly
from repro.report import number, printable, render, span, wrap

Content = dict[str, Any]  # from `Repair.to_dict`

_REPORTS = ("repair.json", "repair.html")
_CAVEATS = (
    "The figures hold for rows like the test rows. Other wordings may carry the concept still.",
    "Only the last layer is new. The layers below hold the concept as before, and training the "
    "model further can bring the dependence back.",
    "The dependence is that of group averages. Single texts can still move with the concept.",
    "Running again until a repair passes uses up the test rows.",
)
_CARD = """\
---
library_name: transformers
pipeline_tag: text-classification
---

# A classifier with a new last layer

`repro repair` (probing-repro {version}) wrote this model, to lower its source's dependence on a
concept. Only the last linear layer differs from the source, whose licence and limits still apply.
The labels are the source's. The logits were stretched and shifted to keep each class's mean, so a
threshold keeps its place between the classes; check one that lies far into a tail.

Load it with `transformers.pipeline("text-classification", model=FOLDER)`.

## Where it comes from

{origin}

## What the test showed

{summary}
"""


def free_folder(out: AnyPath, sources: Sequence[Path]) -> Path:
    """The folder, if writing there can replace neither a source nor any other model."""
    folder = expand(out)
    real = Path(os.path.realpath(folder))
    touched = [real, *real.parents, *(real / name for name in _REPORTS)]
    for source in sources:
        if source.exists() and any(os.path.exists(p) and p.samefile(source) for p in touched):  # noqa: PTH110
            raise InputError(f"Writing in {folder} would change {source}. Choose another folder.")
    if os.path.lexists(real / "model"):
        raise InputError(
            f"{folder / 'model'} already exists, and no model is ever overwritten. "
            "Choose another folder."
        )
    return writable_folder(folder)


def write_report(content: Content, folder: Path) -> None:
    data = json.dumps(content, indent=2, allow_nan=False) + "\n"
    page = render(
        "repair.html",
        repair=content,
        settings={name: value for name, value in content["settings"].items() if value is not None},
        measures=_measure_table(content),
        remedies=_remedy_table(content),
        cells=_cell_table(content),
        caveats=_CAVEATS if content["has_model"] else (),
    )
    for name, text in zip(_REPORTS, (data, page), strict=True):
        (folder / name).write_text(text, encoding="utf-8")


def write_model(model: Any, tokenizer: Any, content: Content, folder: Path) -> None:
    tokenizer = deepcopy(tokenizer)
    tokenizer("a")  # or it would be saved with the truncation of its last call
    with quietly():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    settings, source = content["settings"], content["settings"]["model"]
    origin = {"source": expand(source).resolve().name if expand(source).exists() else source}
    origin |= {name: settings[name] for name in ("table", "task", "concept", "groups", "classes")}
    blocks = {
        "origin": "\n".join(f"{name}: {value!r}" for name, value in origin.items()),
        "summary": summary(content),
    }
    # Indented blocks are code, in which no label can be taken for Markdown or HTML.
    blocks = {name: textwrap.indent(text, "    ") for name, text in blocks.items()}
    card = _CARD.format(version=repro.__version__, **blocks)
    (folder / "README.md").write_text(printable(card, keep="\n"), encoding="utf-8")


def check_model(folder: Path, texts: list[Any], measured: Any) -> None:
    """Load what was saved, and refuse it unless it gives the logits that were measured."""
    saved = SequenceClassifier(str(folder), "cpu")
    error = np.abs(saved.run(*texts)[0] - measured).max()
    rounding = max(1e-3, 16 * torch.finfo(saved.model.dtype).eps)
    if not error <= rounding * max(np.abs(measured).max(), 1):
        raise InputError(f"The saved model's logits were out by {error:.2g}, so it was not kept.")


def summary(content: Content) -> str:
    rows, without = content["rows"], "" if content["has_model"] else " There is no repaired model."
    notes = list(content["notes"])
    if content["chance"]:
        notes.append(f"Leakage is within task classes, where chance is {content['chance']:.3f}.")
    blocks = [
        f"Outcome: {content['outcome']}\n{wrap(content['conclusion'] + without)}",
        f"On {rows['test']:,} test rows, with 95% intervals\n"
        + _measure_table(content).iloc[:, :2].to_string(index_names=False),
        f"On {rows['validation']:,} validation rows, after fitting on {rows['training']:,}\n"
        + _remedy_table(content).rename(columns=_brief).to_string(index_names=False),
        "\n".join(["Notes", *(wrap(note, "- ") for note in notes)]),
    ]
    if content["has_model"]:
        blocks.append("\n".join(["Caveats", *(wrap(caveat, "- ") for caveat in _CAVEATS)]))
    return printable("\n\n".join(blocks), keep="\n")


def _brief(measure: str) -> str:
    return measure.removesuffix(" accuracy")


def _measure_table(content: Content) -> pd.DataFrame:
    def cell(line: dict[str, Any], when: str) -> str:
        if line[when] is None:
            return ""
        low, high = line[f"{when}_low"], line[f"{when}_high"]
        interval = span(-math.inf if low is None else low, math.inf if high is None else high)
        return f"{number(line[when], '+' * (when == 'change'))} ({interval})"

    times = ("before", "after", "change") if content["remedy"] else ("before",)
    lines = content["measures"]
    return pd.DataFrame({when: {name: cell(lines[name], when) for name in lines} for when in times})


def _remedy_table(content: Content) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(content["remedies"], orient="index", dtype=float).map(number)
    return table.rename(index={content["remedy"]: f"{content['remedy']} (chosen)"})


def _cell_table(content: Content) -> pd.DataFrame:
    """The accuracy in each combination of task and concept, for the hundred that are worst off."""
    cells = {when: pd.DataFrame(audit["cells"]) for when, audit in content["audits"].items()}
    rates = pd.DataFrame({when: each["tpr"] for when, each in cells.items()}, dtype=float)
    worst = rates.min(axis=1).fillna(-1).nsmallest(100).index.sort_values()
    return cells["before"][["task", "concept", "rows"]].join(rates.map(number)).loc[worst]
