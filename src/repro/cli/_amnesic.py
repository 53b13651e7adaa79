"""`repro amnesic`."""

import re
from collections.abc import Sequence
from pathlib import Path

from typer import Exit, Option

from repro.cli._shared import DEVICE, JSON, SEED, column, create, for_the_library, option, show

_WRITTEN = (
    "result.json layers.png probing.csv directions.csv behaviour.csv controls.csv categories.csv "
    "selectivity.csv"
)


def _example_words(file: Path | None) -> None:
    """`repro amnesic --example`, which is read first and so needs none of the other options."""
    if file:
        from repro.study.toy import example_words

        create(file, example_words(), "words")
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
    random_state: int = SEED,
    device: str | None = DEVICE,
    as_json: bool = JSON,
    out: Path | None = option(
        "Write every table as CSV and JSON, and a figure of the layers.", "DIR"
    ),
    example: Path | None = Option(
        None,
        metavar="FILE",
        callback=_example_words,
        is_eager=True,
        help="Write a CSV table of generated sentences to try this command on, and stop.",
    ),
) -> None:
    """Erase a property from a language model, and measure what it loses."""
    options = for_the_library(locals(), *_WRITTEN.split())
    from repro.amnesic import METHODS, amnesic_probe

    options["layers"] = _words(layers or ["head"])
    options["erasers"] = _eraser_names(erasers or METHODS)
    # The two controls that decide nothing are run only if their tables are kept.
    result = amnesic_probe(**options, all_controls=bool(out or as_json), verbose=not as_json)
    if out:
        result.save(out)
    show(result.to_dict(), "\n".join([*result.notes, "", result.answer]), as_json)


def _words(values: Sequence[str]) -> list[str]:
    return ",".join(values).replace(",", " ").split()


def _eraser_names(values: Sequence[str]) -> list[str]:
    """Commas and spaces separate names, except inside a name such as "LEACE, within"."""
    from repro.erasure import ERASERS

    known = {" ".join(_words([name])).casefold(): name for name in ERASERS}
    longest = "|".join(sorted(known, key=len, reverse=True))
    found = re.findall(rf"(?i)(?:{longest}|\S+)(?!\S)", " ".join(_words(values)))
    return [known.get(name.casefold(), name) for name in found]
