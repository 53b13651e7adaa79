"""The library's commands: `repro audit`, `repro repair`, `repro example` and `repro amnesic`.

A command's parameters have the names of its function's, so they are handed on as they are.
"""

import csv
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from typer import Argument, Exit, Option
from typer.core import TyperCommand

from repro.errors import InputError
from repro.files import INPUTS, atomic, expand, writable_folder

_AMNESIC_TABLES = (
    "probing.csv directions.csv behaviour.csv controls.csv categories.csv selectivity.csv"
)


def option(description: str, metavar: str, default: object = None) -> Any:
    """An option whose value has a name in the help. A default of `...` makes it required."""
    return Option(default, help=description, metavar=metavar)


def column(description: str, default: object = None) -> Any:
    return option(description, "COL", default)


def _labels(description: str) -> Any:
    """An option that is read as a line of CSV, so that a label in quotes may hold a comma."""

    def parse(line: str) -> list[str] | None:
        return next(csv.reader([line], skipinitialspace=True)) or None

    return Option(None, help=description, metavar="A,B,...", parser=parse)


DEVICE = Option(None, help="cpu, cuda or cuda:N. Default: a GPU if present.")
_SECOND_TEXT = column("The second text, if the model reads two.")
_SURE_LABELS = Option(
    False, "--sure-labels", help="The task labels are right, so no finding is put down to them."
)
_SEED = Option(0, "--seed", help="Seeds everything that is random.")
_JSON = Option(False, "--json", help="Print one JSON object.")


def audit(
    table: Path = Argument(
        metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or xlsx, up to 1 GiB."
    ),
    task: str = column("The true labels, of up to 1,000 classes.", ...),
    concept: str = column("The concept, of up to 250 classes.", ...),
    score: list[str] | None = column("The model's scores. Once for two classes, or once for each."),
    predicted: str | None = column("The model's label: alone, or with its confidence as --score."),
    text: str | None = column("Texts for --model to score."),
    second_text: str | None = _SECOND_TEXT,
    model: str | None = option("A Hugging Face classifier, or its folder.", "NAME"),
    classes: Sequence[str] | None = _labels(
        "The task label of each score or model output, in order. A single score favours "
        "the second of two. Default: matched by name, and printed."
    ),
    probabilities: bool | None = Option(
        None, "--probabilities/--logits", help="Short for --scale probabilities and --scale logits."
    ),
    scale: str | None = option(
        "What the scores are: logits, probabilities, percentages, log-probabilities, "
        "ratings, predictions or outputs. Default: told from their values, and printed; refused "
        "where another scale is plausible.",
        "KIND",
    ),
    threshold: float | None = option(
        "The least score that predicts the second class, for the decisions.", "VALUE"
    ),
    groups: str | None = column(
        "Marks rows that share an author or a premise. At least 20 groups."
    ),
    given: list[str] | None = column("Another column to hold fixed. May repeat."),
    pairs: str | None = column("Marks copies of one input that were edited in the concept alone."),
    independent: bool = Option(
        False, "--independent", help="Count rows separately even if they look copied."
    ),
    sure_labels: bool = _SURE_LABELS,
    margin: float = Option(0.05, help="The largest effect that does not matter, in task gaps."),
    resamples: int = Option(999, help="Shuffles behind the p-value."),
    random_state: int = _SEED,
    device: str | None = DEVICE,
    as_json: bool = _JSON,
    out: Path | None = option("Write audit.json and audit.html.", "DIR"),
) -> None:
    """Ask whether a model's scores depend on a concept, given the task.

    Exits with 0 whatever the verdict, and with 2 on bad input.
    """
    options = _for_the_library(locals(), "audit.json", "audit.html")
    from repro.auditing import audit_table
    from repro.report import printable, summarise, write_report

    audited = audit_table(**options)
    written = write_report(audited, out) if out else None
    _show(audited.to_dict(), summarise(audited), as_json)
    if as_json:
        _remark(printable("\n".join(audited.notes), keep="\n"), as_json)
    if written:
        _remark(f"Wrote {written[0]} and {written[1]}.", as_json)


def repair(
    table: Path = Argument(
        metavar="FILE", help="A table, as for `repro audit`, of up to 200,000 rows."
    ),
    task: str = column("The true labels.", ...),
    concept: str = column("The concept, of two classes or more.", ...),
    text: str = column("The texts.", ...),
    model: str = option("A Hugging Face classifier, or its folder.", "NAME", ...),
    out: Path = option(
        "Write repair.json, repair.html and, if a repair passes its test, DIR/model.", "DIR", ...
    ),
    groups: str | None = column(
        "Marks rows that must stay in one part of the split, as an author's."
    ),
    second_text: str | None = _SECOND_TEXT,
    classes: Sequence[str] | None = _labels(
        "The task label of each model output, in order. Default: matched by name."
    ),
    ordinary: Path | None = option(
        "Everyday inputs, with the same text and task columns, on which the model must "
        "keep its accuracy too.",
        "FILE",
    ),
    sure_labels: bool = _SURE_LABELS,
    margin: float = Option(0.05, help="The largest dependence that does not matter, in task gaps."),
    max_loss: float = Option(
        0.02, help="The largest fall in accuracy allowed; 0.02 is two points."
    ),
    resamples: int = Option(399, help="Draws behind the intervals."),
    random_state: int = _SEED,
    device: str | None = DEVICE,
    as_json: bool = _JSON,
) -> None:
    """Give a classifier a new last layer that depends less on a concept.

    Remedies are fitted on 40% of the rows, one is chosen on 20%, and it is tested on the rest. The
    source is never changed. Exits with 0 whatever the outcome, and with 2 on bad input.
    """
    options = _for_the_library(locals())
    from repro import repairing

    result = repairing.repair(**options, out=out)
    _show(result.to_dict(), result, as_json)
    written = f"{out / 'model'} and the report" if result.has_model else "only the report"
    _remark(f"Wrote {written}, {out / 'repair.html'}.", as_json)


def example(
    file: Path = Argument(metavar="FILE", help="The CSV file to create."),
    rows: int = Option(2000, max=10**6, help="How many rows."),
    people: bool = Option(
        False,
        "--people",
        help="Instead, up to 3,840 remarks, each made of a gay and of a straight person, "
        "to try `repro repair` on.",
    ),
) -> None:
    """Write a table of generated film reviews to try `repro audit` on."""
    from repro.auditing import example_people, example_table

    _create(file, example_people(rows) if people else example_table(rows), "rows")


def _example_words(file: Path | None) -> None:
    """`repro amnesic --example`, which is read first and so needs none of the other options."""
    if file:
        from repro.study.toy import example_words

        _create(file, example_words(), "words")
        raise Exit


def amnesic(
    model: str = option("A masked or causal language model: its name or folder.", "NAME", ...),
    train: str = option(
        "Words to fit erasers and probes on: CoNLL-U, or a table with one row a word.", "FILE", ...
    ),
    test: str | None = option(
        "Words to measure on. Default: a fifth of the training sentences.", "FILE"
    ),
    property: str = Option(
        ...,
        "--property",
        "--label",
        metavar="P",
        help="A table's column of labels. In CoNLL-U: upos, xpos, deprel, dep (without "
        "subtypes), or a FEATS or MISC key such as Number. Words without it serve only as "
        "context.",
    ),
    task: str | None = option("A second property, for conditioned erasers to spare.", "P"),
    word: str = column("A table's column of words.", "form"),
    sentence: str = column("The column that names each word's sentence.", "sentence"),
    layers: list[str] | None = option(
        "Numbers (0 is the embeddings), all, or head (the default).", "L..."
    ),
    masked: bool = Option(
        False,
        "--masked",
        help="Hide each piece while it is predicted, which is much slower. In a decoder, erase "
        "the next piece's property and not that of the piece just read.",
    ),
    erasers: list[str] | None = option(
        "Default: INLP MP LEACE. With --task, also such as 'LEACE, within' and SPLINCE.", "E..."
    ),
    draws: int = Option(5, help="Draws of each random control."),
    placebos: int = Option(5, help="Nonsense properties for MP and LEACE to erase. 0 is none."),
    selectivity: str = Option("laptop", help="laptop, paper (hours) or none."),
    train_pieces: int | None = Option(
        None, help="Draw sentences up to about this many pieces. Default: all."
    ),
    test_pieces: int | None = Option(None, help="The same for the test file."),
    cache: bool = Option(False, "--cache", help="Keep the vectors on disk for later runs."),
    random_state: int = _SEED,
    device: str | None = DEVICE,
    as_json: bool = _JSON,
    out: Path | None = option("Write the tables as CSV and JSON.", "DIR"),
    example: Path | None = Option(
        None,
        metavar="FILE",
        callback=_example_words,
        is_eager=True,
        help="Write a CSV table of generated sentences to try this command on, and stop.",
    ),
) -> None:
    """Erase a property from a language model, and measure what it loses."""
    options = _for_the_library(locals(), "result.json", *_AMNESIC_TABLES.split())
    from repro.amnesic import METHODS, amnesic_probe

    options["layers"] = _words(layers or ["head"])
    options["erasers"] = _eraser_names(erasers or METHODS)
    result = amnesic_probe(**options)
    if out:
        result.save(out)
    _show(result.to_dict(), result, as_json)


class ListCommand(TyperCommand):
    """Reads `--layers 0 6 12` as `--layers 0,6,12`, and the same for `--erasers`.

    An option that takes one value is refused a second, which would silently replace the first.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for argument in args:
            if not argument.startswith("-") and joined[-2:-1] in (["--layers"], ["--erasers"]):
                joined[-1] += f",{argument}"
            else:
                joined.append(argument)
        given = self.make_parser(ctx).parse_args(list(joined))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise InputError(f"{option.opts[0]} is given twice. Run once for each value.")
        return super().parse_args(ctx, joined)


def _words(values: Sequence[str]) -> list[str]:
    return ",".join(values).replace(",", " ").split()


def _eraser_names(values: Sequence[str]) -> list[str]:
    """Commas and spaces separate names, except inside a name such as "LEACE, within"."""
    listed = re.sub(r"(?i)\bas, ", "as ", ", ".join(_words(values)))
    return re.split(r"(?i), (?!within|each|balanced|centred|as )", listed)


def _for_the_library(options: dict[str, Any], *written: str) -> dict[str, Any]:
    """A command's options, less those that the command handles itself."""
    INPUTS.update(expand(options[name]) for name in ("table", "train", "test") if options.get(name))
    if options["out"]:  # a folder that cannot be written to should not be found out hours later
        writable_folder(options["out"], *written)
    return {name: options[name] for name in options if name not in ("out", "as_json", "example")}


def _show(content: dict[str, Any], text: object, as_json: bool) -> None:
    print(json.dumps(content, indent=2) if as_json else text)


def _remark(text: str, as_json: bool) -> None:
    """Print after the result. JSON has the standard output to itself."""
    print(f"\n{text}", file=sys.stderr if as_json else sys.stdout)


def _create(file: Path, table: Any, unit: str) -> None:
    """Write a DataFrame as a new CSV file."""
    if (file := expand(file)).exists():
        raise InputError(f"{file} already exists. Choose another name.")
    with atomic(file) as temporary:
        table.to_csv(temporary, index=False)
    print(f"Wrote {len(table):,} {unit} to {file}, with the columns {', '.join(table.columns)}.")
