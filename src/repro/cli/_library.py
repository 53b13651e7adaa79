"""The library's commands: `repro audit`, `repro repair`, `repro example` and `repro amnesic`.

A command's parameters have the names of its function's, so they are handed on as they are.
"""

import csv
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Argument, Exit, Option
from typer.core import TyperCommand

from repro.errors import InputError
from repro.files import atomic, expand, writable_folder

_EXAMPLE_SENTENCES = 400


def option(description: str, metavar: str | None = None) -> Any:
    return Option(help=description, metavar=metavar)


def column(description: str) -> Any:
    return option(description, "COL")


def _labels(description: str) -> Any:
    """An option that is read as a line of CSV, so that a label in quotes may hold a comma."""

    def parse(line: str) -> list[str] | None:
        return next(csv.reader([line], skipinitialspace=True)) or None

    return Option(help=description, metavar="A,B,...", parser=parse)


Device = Annotated[str | None, option("cpu, cuda or cuda:N. Default: a GPU if present.")]
SecondText = Annotated[str | None, column("The second text, if the model reads two.")]
Seed = Annotated[int, Option("--seed", help="Seeds everything that is random.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def audit(
    table: Annotated[
        Path, Argument(metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or xlsx, up to 1 GiB.")
    ],
    task: Annotated[str, column("The true labels, of up to 1,000 classes.")],
    concept: Annotated[str, column("The concept, of up to 250 classes.")],
    score: Annotated[
        list[str] | None, column("The model's scores. Once for two classes, or once for each.")
    ] = None,
    predicted: Annotated[
        str | None, column("The model's label: alone, or with its confidence as --score.")
    ] = None,
    text: Annotated[str | None, column("Texts for --model to score.")] = None,
    second_text: SecondText = None,
    model: Annotated[
        str | None, option("A Hugging Face classifier, or its folder.", "NAME")
    ] = None,
    classes: Annotated[
        Sequence[str] | None,
        _labels(
            "The task label of each score or model output, in order. A single score favours "
            "the second of two. Default: matched by name, and printed."
        ),
    ] = None,
    probabilities: Annotated[
        bool | None,
        Option(
            "--probabilities/--logits", help="Short for --scale probabilities and --scale logits."
        ),
    ] = None,
    scale: Annotated[
        str | None,
        option(
            "What the scores are: logits, probabilities, percentages, log-probabilities, "
            "ratings or predictions. Default: told from their values, and printed; refused where "
            "another scale is plausible.",
            "KIND",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        option(
            "The least score that predicts the second class, for the true-positive rates.", "VALUE"
        ),
    ] = None,
    groups: Annotated[
        str | None, column("Marks rows that share an author or a premise. At least 20 groups.")
    ] = None,
    given: Annotated[list[str] | None, column("Another column to hold fixed. May repeat.")] = None,
    pairs: Annotated[
        str | None, column("Marks copies of one input that were edited in the concept alone.")
    ] = None,
    independent: Annotated[
        bool, Option("--independent", help="Count rows separately even if they look copied.")
    ] = False,
    margin: Annotated[
        float, option("The largest effect that does not matter, in task gaps.")
    ] = 0.05,
    resamples: Annotated[int, option("Shuffles behind the p-value.")] = 999,
    random_state: Seed = 0,
    device: Device = None,
    as_json: AsJson = False,
    out: Annotated[Path | None, option("Write audit.json and audit.html.", "DIR")] = None,
) -> None:
    """Ask whether a model's scores depend on a concept, given the task.

    Exits with 0 whatever the verdict, and with 2 on bad input.
    """
    options = _for_the_library(locals())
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
    table: Annotated[
        Path, Argument(metavar="FILE", help="A table, as for `repro audit`, of up to 200,000 rows.")
    ],
    task: Annotated[str, column("The true labels.")],
    concept: Annotated[str, column("The concept, of two classes or more.")],
    text: Annotated[str, column("The texts.")],
    model: Annotated[str, option("A Hugging Face classifier, or its folder.", "NAME")],
    out: Annotated[
        Path,
        option(
            "Write repair.json, repair.html and, if a repair passes its test, DIR/model.", "DIR"
        ),
    ],
    groups: Annotated[
        str | None, column("Marks rows that must stay in one part of the split, as an author's.")
    ] = None,
    second_text: SecondText = None,
    classes: Annotated[
        Sequence[str] | None,
        _labels("The task label of each model output, in order. Default: matched by name."),
    ] = None,
    ordinary: Annotated[
        Path | None,
        option(
            "Everyday inputs, with the same text and task columns, on which the model must "
            "keep its accuracy too.",
            "FILE",
        ),
    ] = None,
    margin: Annotated[
        float, option("The largest dependence that does not matter, in task gaps.")
    ] = 0.05,
    max_loss: Annotated[
        float, option("The largest fall in accuracy allowed; 0.02 is two points.")
    ] = 0.02,
    resamples: Annotated[int, option("Draws behind the intervals.")] = 399,
    random_state: Annotated[
        int, Option("--seed", help="Seeds the split, and all else that is random.")
    ] = 0,
    device: Device = None,
    as_json: AsJson = False,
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
    file: Annotated[Path, Argument(metavar="FILE", help="The CSV file to create.")],
    rows: Annotated[int, Option(max=10**6, help="How many rows.")] = 2000,
    people: Annotated[
        bool,
        Option(
            "--people",
            help="Instead, up to 3,840 remarks, each made of a gay and of a straight person, "
            "to try `repro repair` on.",
        ),
    ] = False,
) -> None:
    """Write a table of generated film reviews to try `repro audit` on."""
    from repro.auditing import example_people, example_table

    _create(file, example_people(rows) if people else example_table(rows), "rows")


def _example_words(file: Path | None) -> None:
    """`repro amnesic --example`, which is read first and so needs none of the other options."""
    if file:
        from repro.data import read_conllu
        from repro.study.toy import write_treebank

        with TemporaryDirectory() as folder:
            words = read_conllu(write_treebank(Path(folder, "words"), _EXAMPLE_SENTENCES, seed=0))
        words["number"] = words["feats"].str.removeprefix("Number=")
        _create(file, words[["sentence", "form", "upos", "deprel", "number"]], "words")
        raise Exit


def amnesic(
    *,
    model: Annotated[str, option("A masked or causal language model: its name or folder.", "NAME")],
    train: Annotated[
        str,
        option(
            "Words to fit erasers and probes on: CoNLL-U, or a table with one row a word.", "FILE"
        ),
    ],
    test: Annotated[
        str | None,
        option("Words to measure on. Default: a fifth of the training sentences.", "FILE"),
    ] = None,
    property: Annotated[
        str,
        Option(
            "--property",
            "--label",
            metavar="P",
            help="A table's column of labels. In CoNLL-U: upos, xpos, deprel, dep (without "
            "subtypes), or a FEATS or MISC key such as Number. Words without it serve only as "
            "context.",
        ),
    ],
    task: Annotated[
        str | None, option("A second property, for conditioned erasers to spare.", "P")
    ] = None,
    word: Annotated[str, column("A table's column of words.")] = "form",
    sentence: Annotated[str, column("The column that names each word's sentence.")] = "sentence",
    layers: Annotated[
        list[str] | None,
        option("Numbers (0 is the embeddings), all, or head (the default).", "L..."),
    ] = None,
    masked: Annotated[
        bool,
        Option(
            "--masked",
            help="Hide each piece while it is predicted, which is much slower. In a decoder, erase "
            "the next piece's property and not that of the piece just read.",
        ),
    ] = False,
    erasers: Annotated[
        list[str] | None,
        option(
            "Default: INLP MP LEACE. With --task, also such as 'LEACE, within' and SPLINCE.", "E..."
        ),
    ] = None,
    draws: Annotated[int, option("Draws of each random control.")] = 5,
    placebos: Annotated[
        int, option("Nonsense properties for MP and LEACE to erase. 0 is none.")
    ] = 5,
    selectivity: Annotated[str, option("laptop, paper (hours) or none.")] = "laptop",
    train_pieces: Annotated[
        int | None, option("Draw sentences up to about this many pieces. Default: all.")
    ] = None,
    test_pieces: Annotated[int | None, option("The same for the test file.")] = None,
    cache: Annotated[
        bool, Option("--cache", help="Keep the vectors on disk for later runs.")
    ] = False,
    random_state: Seed = 0,
    device: Device = None,
    as_json: Annotated[bool, Option("--json", help="Print one object of tables.")] = False,
    out: Annotated[Path | None, option("Write the tables as CSV and JSON.", "DIR")] = None,
    example: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            callback=_example_words,
            is_eager=True,
            help="Write a CSV table of generated sentences to try this command on, and stop.",
        ),
    ] = None,
) -> None:
    """Erase a property from a language model, and measure what it loses."""
    options = _for_the_library(locals())
    from repro.amnesic import METHODS, amnesic_probe

    options["layers"] = _words(layers or ["head"])
    options["erasers"] = _eraser_names(erasers) if erasers else METHODS
    result = amnesic_probe(**options)
    if out:
        result.save(out)
    _show(result.to_dict(), result, as_json)


class ListCommand(TyperCommand):
    """Reads `--layers 0 6 12` as `--layers 0,6,12`, and the same for `--erasers`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for argument in args:
            if not argument.startswith("-") and joined[-2:-1] in (["--layers"], ["--erasers"]):
                joined[-1] += f",{argument}"
            else:
                joined.append(argument)
        return super().parse_args(ctx, joined)


def _words(values: list[str]) -> list[str]:
    return ",".join(values).replace(",", " ").split()


def _eraser_names(values: list[str]) -> list[str]:
    """Commas and spaces separate names, except inside a name such as "LEACE, within"."""
    from repro.erasure import ERASERS

    known = {" ".join(_words([name])).casefold(): name for name in ERASERS}
    longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    found = re.findall(rf"(?:{longest_first})(?!\S)|\S+", " ".join(_words(values)), re.IGNORECASE)
    return [known.get(name.casefold(), name) for name in found]


def _for_the_library(options: dict[str, Any]) -> dict[str, Any]:
    """A command's options, less those that the command handles itself."""
    if options["out"]:  # a folder that cannot be written to should not be found out hours later
        writable_folder(options["out"])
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
