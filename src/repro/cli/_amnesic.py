"""`repro amnesic`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from repro.cli._runs import Device
from repro.errors import InputError
from repro.files import atomic, expand, writable_folder

_LISTS = ("--layers", "--erasers")
_EXAMPLE_SENTENCES = 400


class ListCommand(TyperCommand):
    """Reads `--layers 0 6 12` as the option given three times."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        for argument in args:
            if not argument.startswith("-") and len(spelt_out) > 1 and spelt_out[-2] in _LISTS:
                spelt_out.append(spelt_out[-2])
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


def _write_example(file: str | None) -> None:
    if file is None:
        return
    if expand(file).exists():
        raise InputError(f"{file} already exists. Choose another name.")
    from repro.data import read_conllu
    from repro.study.toy import write_treebank

    with atomic(file) as temporary:
        words = read_conllu(write_treebank(temporary, _EXAMPLE_SENTENCES, seed=0))
        words["number"] = words["feats"].str.removeprefix("Number=")
        table = words[["sentence", "form", "upos", "deprel", "number"]]
        table.to_csv(temporary, index=False)
    print(f"Wrote {len(table):,} words to {file}, with the columns {', '.join(table.columns)}.")
    raise typer.Exit


def amnesic(
    *,
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="A masked or causal language model: its name or folder."),
    ],
    train: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help="Words to fit erasers and probes on: CoNLL-U, or a table with one row a word.",
        ),
    ],
    test: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Words to measure on. Default: a fifth of the training sentences."
        ),
    ] = None,
    property: Annotated[
        str,
        typer.Option(
            "--property",
            "--label",
            metavar="P",
            help="A table's column of labels. In CoNLL-U: upos, xpos, deprel, dep (without "
            "subtypes), or a FEATS or MISC key such as Number. Words without it serve only as "
            "context.",
        ),
    ],
    task: Annotated[
        str | None,
        typer.Option(metavar="P", help="A second property, for conditioned erasers to spare."),
    ] = None,
    word: Annotated[str, typer.Option(metavar="COL", help="A table's column of words.")] = "form",
    sentence: Annotated[
        str, typer.Option(metavar="COL", help="The column that names each word's sentence.")
    ] = "sentence",
    layers: Annotated[
        list[str] | None,
        typer.Option(
            metavar="L...", help="Numbers (0 is the embeddings), all, or head (the default)."
        ),
    ] = None,
    masked: Annotated[
        bool,
        typer.Option(
            "--masked",
            help="Hide each piece while it is predicted, which is much slower. In a decoder, erase "
            "the next piece's property and not that of the piece just read.",
        ),
    ] = False,
    erasers: Annotated[
        list[str] | None,
        typer.Option(
            metavar="E...",
            help="Default: INLP MP LEACE. With --task, also such as 'LEACE, within' and SPLINCE.",
        ),
    ] = None,
    draws: Annotated[int, typer.Option(help="Draws of each random control.")] = 5,
    placebos: Annotated[
        int, typer.Option(help="Nonsense properties for MP and LEACE to erase. 0 is none.")
    ] = 5,
    selectivity: Annotated[str, typer.Option(help="laptop, paper (hours) or none.")] = "laptop",
    train_pieces: Annotated[
        int | None, typer.Option(help="Draw sentences up to about this many pieces. Default: all.")
    ] = None,
    test_pieces: Annotated[int | None, typer.Option(help="The same for the test file.")] = None,
    cache: Annotated[
        bool, typer.Option("--cache", help="Keep the vectors on disk for later runs.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Seeds everything that is random.")] = 0,
    device: Device = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object of tables.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables as CSV and JSON.")
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            callback=_write_example,
            is_eager=True,
            help="Write a CSV table of generated sentences to try this command on, and stop.",
        ),
    ] = None,
) -> None:
    """Erase a property from a language model, and measure what it loses."""
    if out:  # a folder that cannot be written to should not be found out hours later
        writable_folder(out)
    from repro.amnesic import METHODS, amnesic_probe

    result = amnesic_probe(
        model,
        train,
        test,
        property,
        layers=_split(layers or ["head"]),
        masked=masked,
        erasers=_eraser_names(erasers) if erasers else METHODS,
        draws=draws,
        placebos=placebos,
        selectivity=selectivity,
        train_pieces=train_pieces,
        test_pieces=test_pieces,
        cache=cache,
        random_state=seed,
        device=device,
        task=task,
        word=word,
        sentence=sentence,
    )
    if out:
        result.save(out)
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)


def _split(values: list[str]) -> list[str]:
    return ",".join(values).replace(",", " ").split()


def _eraser_names(values: list[str]) -> list[str]:
    """Commas and spaces separate names, except inside a name such as "LEACE, within"."""
    from repro.erasure import ERASERS

    known = {" ".join(_split([name])).casefold(): name for name in ERASERS}
    longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    found = re.findall(rf"(?:{longest_first})(?!\S)|\S+", " ".join(_split(values)), re.IGNORECASE)
    return [known.get(name.casefold(), name) for name in found]
