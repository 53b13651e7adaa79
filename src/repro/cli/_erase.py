"""`repro erase`."""

from pathlib import Path

from typer import Argument

from repro.cli._shared import DEVICE, JSON, SEED, column, for_the_library, option, remark, show


def erase(
    table: Path = Argument(metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or xlsx."),
    text: str = column("The texts. One that is repeated counts once.", ...),
    concept: str = column("The classes to erase, up to 250 of them.", ...),
    model: str = option("A sentence-transformers model, or its folder.", "NAME", ...),
    out: Path = option(
        "Write DIR/model, eraser.safetensors, erase.html and erase.json.", "DIR", ...
    ),
    task: str | None = column("Classes to spare. The concept is then erased within each of them."),
    groups: str | None = column("Marks rows to hold out together, such as an author's."),
    random_state: int = SEED,
    device: str | None = DEVICE,
    as_json: bool = JSON,
) -> None:
    """Erase a concept from a sentence-embedding model.

    The new model loads with sentence-transformers alone, and the source is never changed. Two
    classes of equal size need 16 texts for each dimension of the vectors. Exits with 0 whatever
    the outcome, and with 2 on bad input.
    """
    options = for_the_library(locals())
    from repro.embeddings import erase_embeddings
    from repro.report import render

    report = erase_embeddings(**options, out=out)
    show(report, render("erase.txt", report=report, folder=str(out / "model")), as_json)
    remark(f"Wrote {out / 'model'} and the report, {out / 'erase.html'}.", as_json)
