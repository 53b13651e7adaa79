"""`repro audit` and `repro example`."""

import csv
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from repro.cli._runs import Device
from repro.errors import InputError
from repro.files import atomic, expand, writable_folder


def _column(description: str) -> Any:
    return typer.Option(metavar="COL", help=description)


def audit(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or xlsx, up to 1 GiB."),
    ],
    task: Annotated[str, _column("The true labels, of up to 1,000 classes.")],
    concept: Annotated[str, _column("The concept, of up to 250 classes.")],
    score: Annotated[
        list[str] | None, _column("The model's scores. Once for two classes, or once for each.")
    ] = None,
    predicted: Annotated[
        str | None, _column("The model's label: alone, or with its confidence as --score.")
    ] = None,
    text: Annotated[str | None, _column("Texts for --model to score.")] = None,
    second_text: Annotated[str | None, _column("The second text, if the model reads two.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Hugging Face classifier, or its folder.")
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,...",
            help="The task label of each score or model output, in order. A single score favours "
            "the second of two. Default: matched by name, and printed.",
        ),
    ] = None,
    probabilities: Annotated[
        bool | None,
        typer.Option(
            "--probabilities/--logits",
            help="Short for --scale probabilities and --scale logits.",
        ),
    ] = None,
    scale: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="What the scores are: logits, probabilities, percentages, log-probabilities, "
            "ratings or predictions. Default: told from their values, and printed; refused where "
            "two readings disagree.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="VALUE",
            help="The least score that predicts the second class, for the true-positive rates.",
        ),
    ] = None,
    groups: Annotated[
        str | None, _column("Marks rows that share an author or a premise. At least 20 groups.")
    ] = None,
    given: Annotated[list[str] | None, _column("Another column to hold fixed. May repeat.")] = None,
    pairs: Annotated[
        str | None, _column("Marks copies of one input that were edited in the concept alone.")
    ] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Count rows separately even if they look copied.")
    ] = False,
    margin: Annotated[
        float, typer.Option(help="The largest effect that does not matter, in task gaps.")
    ] = 0.05,
    resamples: Annotated[int, typer.Option(help="Shuffles behind the p-value.")] = 999,
    seed: Annotated[int, typer.Option(help="Seeds everything that is random.")] = 0,
    device: Device = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write audit.json and audit.html."),
    ] = None,
) -> None:
    """Ask whether a model's scores depend on a concept, given the task.

    Exits with 0 whatever the verdict, and with 2 on bad input.
    """
    from repro.auditing import audit_table
    from repro.report import printable, summarise, write_report

    if out:  # a folder that cannot be written to should not be found out after the model has run
        out = writable_folder(out)
    audited = audit_table(
        file,
        task,
        concept,
        score=score,
        text=text,
        second_text=second_text,
        model=model,
        groups=groups,
        given=given,
        pairs=pairs,
        classes=next(csv.reader([classes], skipinitialspace=True)) if classes else None,
        probabilities=probabilities,
        margin=margin,
        resamples=resamples,
        random_state=seed,
        device=device,
        scale=scale,
        threshold=threshold,
        predicted=predicted,
        independent=independent,
    )
    written = write_report(audited, out) if out else ()
    if as_json:
        print(json.dumps(audited.to_dict(), indent=2, allow_nan=False))
        _say(printable("\n".join(audited.notes), keep="\n"), sys.stderr)
    else:
        _say(summarise(audited), sys.stdout)
    if written:
        _say(f"\nWrote {written[0]} and {written[1]}.", sys.stderr if as_json else sys.stdout)


def example(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The CSV file to create.")],
    rows: Annotated[int, typer.Option(max=10**6, help="How many rows.")] = 2000,
    people: Annotated[
        bool,
        typer.Option(
            "--people",
            help="Instead, up to 3,840 remarks, each made of a gay and of a straight person, "
            "to try `repro repair` on.",
        ),
    ] = False,
) -> None:
    """Write a table of generated film reviews to try `repro audit` on."""
    from repro.auditing import example_people, example_table

    if (file := expand(file)).exists():
        raise InputError(f"{file} already exists. Choose another name.")
    table = example_people(rows) if people else example_table(rows)
    with atomic(file) as temporary:
        table.to_csv(temporary, index=False)
    print(f"Wrote {rows:,} rows to {file}, with the columns {', '.join(table.columns)}.")


def _say(text: str, stream: Any) -> None:
    """A label that the terminal's encoding lacks is escaped, and does not cost the verdict."""
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)
