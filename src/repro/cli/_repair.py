"""`repro repair`."""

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
    for_the_library,
    labels,
    option,
    remark,
    show,
)


def repair(
    table: Path = Argument(
        metavar="FILE", help="A table, as for repro audit, of up to 200,000 rows."
    ),
    task: str = column("The true labels.", ...),
    concept: str = column("The concept, of two classes or more.", ...),
    text: str = column("The texts.", ...),
    model: str = option("A Hugging Face classifier, or its folder.", "NAME", ...),
    out: Path = option(
        "Write repair.json, repair.html and, if the new layer is better, DIR/model.", "DIR", ...
    ),
    groups: str | None = column(
        "Marks rows that must stay in one fold, such as an author's. At least 20 groups."
    ),
    second_text: str | None = SECOND_TEXT,
    classes: Sequence[str] | None = labels(
        "The task label of each model output, in order. Default: matched by name."
    ),
    ordinary: Path | None = option(
        "Everyday inputs, with the same text and task columns, on which the model must "
        "keep its accuracy too.",
        "FILE",
    ),
    sure_labels: bool = SURE_LABELS,
    margin: float = Option(
        0.05,
        help="The largest dependence that does not matter, as in the audit.",
    ),
    max_loss: float = Option(
        0.02, help="The largest fall in accuracy allowed; 0.02 is two points."
    ),
    resamples: int = Option(399, help="Draws behind the intervals."),
    random_state: int = SEED,
    device: str | None = DEVICE,
    as_json: bool = JSON,
) -> None:
    """Give a classifier a new last layer that depends less on a concept.

    The layer is fitted on all rows, and judged by cross-validation. The source is never changed.
    Exits with 0 whatever the outcome, and with 2 on bad input.
    """
    options = for_the_library(locals())
    from repro import repairing

    result = repairing.repair(**options, out=out)
    show(result.to_dict(), result, as_json)
    model_and = f"{out / 'model'} and" if result.has_model else "only"
    remark(f"Wrote {model_and} the report, {out / 'repair.html'}.", as_json)
