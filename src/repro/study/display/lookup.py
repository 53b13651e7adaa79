"""What a page asks for: its parameters, the rows of an experiment, and rows of the ledger."""

import os
import re
import warnings
from collections import Counter
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from symtable import symtable
from typing import Any

import pandas as pd
from matplotlib import style

from repro.errors import InputError
from repro.study.claims import Claim, Verdict, all_claims
from repro.study.display.markdown import plain
from repro.study.display.output import emit, say

PUBLISHED_ONLY = "REPRO_PUBLISHED_ONLY"  # set while the book is built
_INJECTED = "# Parameters\n"  # how papermill opens the cell that it adds


def start() -> None:
    """Check the page's parameters and set the plot style. Call it after the parameters cell.

    papermill itself only warns about a parameter that the page does not have.
    """
    from IPython import get_ipython

    style.use(Path(__file__).with_name("book.mplstyle"))
    warnings.filterwarnings("ignore", "IProgress not found")  # tqdm then draws its bars as text
    cells = get_ipython().history_manager.input_hist_raw if get_ipython() else []
    if len(cells) >= 3 and cells[-2].startswith(_INJECTED):
        declared = _assigned(cells[-3])
        if unknown := sorted(_assigned(cells[-2]) - declared):
            raise InputError(
                f"This page has no parameter {', '.join(unknown)}. "
                f"It takes: {', '.join(sorted(declared))}."
            )


def results(name: str, profile: str = "laptop", **settings: Any) -> pd.DataFrame:
    """The rows of an experiment for every combination of `settings`, computed if need be.

    A setting may be one value, a list, or a string with commas. `None` leaves it to the profile.
    """
    from repro.study.experiments import experiment
    from repro.study.runs import obtain, tidy

    chosen = experiment(name)
    configs = chosen.combinations(profile, settings)
    found = list(obtain(chosen, configs, published_only=bool(os.environ.get(PUBLISHED_ONLY))))
    origins = Counter(origin for _, origin in found)
    summary = ", ".join(f"{count} {origin}" for origin, count in origins.items())
    say(f"*Cells of `{name}`: {summary}.*")
    return tidy(cell for cell, _ in found)


def ledger(claims: str | list[Claim]) -> None:
    """Show these claims, or those of one page, or those of a folder like "theory/"."""
    rows = [_row(claim) for claim in (claims_of(claims) if isinstance(claims, str) else claims)]
    lines = []
    for row in rows:
        revised = f" ({row['revision']})" if row["revision"] else ""
        lines += [
            f"**{plain(row['cited'])}: {row['verdict']}**{revised}. {plain(row['claim'])}\n",
            *(f"- *{label}.* {plain(text)}" for label, text in row["facts"]),
            "",
        ]
    emit("\n".join(lines), claims=rows)


def main_claims(paper: str = "") -> None:
    """Show the main claims of "Kumar", of "Dobrzeniecka" or of both, with their rows' verdicts."""
    groups: dict[tuple[str, str], list[Claim]] = {}
    for row in all_claims():
        if row.main and row.source.startswith(paper):
            groups.setdefault((row.source.split()[0], row.main), []).append(row)
    lines = ["| Paper | Main claim | Verdict |", "|---|---|---|"]
    for (author, text), rows in groups.items():
        counts = Counter(row.verdict for row in rows)
        tally = " <br> ".join(f"**{name}** ({counts[name]})" for name in Verdict if name in counts)
        verdict = tally if len(counts) > 1 else f"**{rows[0].verdict}**"
        lines.append(f"| {author} | {{doc}}`{text} </{rows[0].page}>` | {verdict} |")
    say("\n".join(lines))


def claims_of(prefix: str = "") -> list[Claim]:
    """The published claims whose page begins with `prefix`."""
    return [claim for claim in all_claims() if claim.page.startswith(prefix)]


def _row(claim: Claim) -> dict[str, Any]:
    """The anchor follows from the claim and its page, so new rows and verdicts leave it valid."""
    facts = {"Paper": claim.paper, "Ours": claim.ours, "Rule": claim.rule, "Set-up": claim.setup}
    words = re.findall(r"[a-z0-9]+", claim.source.lower())
    mark = sha256(f"{claim.page} {claim.claim}".encode()).hexdigest()[:4]
    return asdict(claim) | {
        "anchor": "-".join([*words, mark]),
        "cited": claim.cited,
        "revision": claim.revised and f"{claim.revised} in the revised text",
        "facts": [[label, text] for label, text in facts.items() if text],
    }


def _assigned(source: str) -> set[str]:
    symbols = symtable(source, "cell", "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
