"""`repro audit`, and `repro example`, which writes a table to try it on."""

from collections.abc import Sequence
from pathlib import Path

from typer import Argument, Option

from repro.cli._shared import (
    DEVICE,
    JSON,
    SECOND_TEXT,
    SEED,
    SURE_LABELS,
    column,
    create,
    for_the_library,
    labels,
    option,
    remark,
    show,
)


def audit(
    table: Path = Argument(
        metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or xlsx, up to 1 GiB."
    ),
    task: str = column("The true labels, of up to 1,000 classes.", ...),
    concept: str = column("The concept, of up to 250 classes.", ...),
    score: list[str] | None = column("The model's scores. Once for two classes, or once for each."),
    predicted: str | None = column("The model's label: alone, or with its confidence as --score."),
    text: str | None = column("Texts for --model to score."),
    second_text: str | None = SECOND_TEXT,
    model: str | None = option("A Hugging Face classifier, or its folder.", "NAME"),
    classes: Sequence[str] | None = labels(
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
    groups: str | None = column("Marks rows that share an author or a source. At least 20 groups."),
    given: list[str] | None = column(
        "Compare only rows that agree in this column too. May repeat."
    ),
    pairs: str | None = column("Marks copies of one input that were edited in the concept alone."),
    independent: bool = Option(
        False, "--independent", help="Count rows separately even if they look copied."
    ),
    sure_labels: bool = SURE_LABELS,
    margin: float = Option(
        0.05,
        help="The largest effect that does not matter, as a share of the task's own effect.",
    ),
    resamples: int = Option(999, help="Shuffles behind the p-value."),
    random_state: int = SEED,
    device: str | None = DEVICE,
    as_json: bool = JSON,
    out: Path | None = option("Write audit.json and audit.html.", "DIR"),
) -> None:
    """Ask whether a model's scores depend on a concept, given the task.

    Exits with 0 whatever the verdict, and with 2 on bad input.
    """
    options = for_the_library(locals(), "audit.json", "audit.html")
    from repro.auditing import audit_table
    from repro.report import printable, summarise, write_report

    audited = audit_table(**options)
    written = write_report(audited, out) if out else None
    show(audited.to_dict(), summarise(audited), as_json)
    if as_json:
        remark(printable("\n".join(audited.notes), keep="\n"), as_json)
    if written:
        remark(f"Wrote {written[0]} and {written[1]}.", as_json)


def example(
    file: Path = Argument(metavar="FILE", help="The CSV file to create."),
    rows: int = Option(2000, max=10**6, help="How many rows."),
    people: bool = Option(
        False,
        "--people",
        help="Instead, up to 3,840 remarks, each made of a gay and of a straight person, "
        "to try repro repair on.",
    ),
) -> None:
    """Write a table of generated film reviews to try repro audit on."""
    from repro.auditing import example_people, example_table

    create(file, example_people(rows) if people else example_table(rows), "rows")
