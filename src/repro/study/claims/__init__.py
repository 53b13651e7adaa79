"""The ledger: each claim of the two papers, beside our evidence and a verdict.

Judging takes half a minute, so its result is published in one file, which the book and
`repro claims` read. A test judges every row again.
"""

import json
from dataclasses import asdict
from pathlib import Path

from repro.errors import InputError
from repro.files import atomic
from repro.study.claims.claim import Claim, Verdict

__all__ = ["PARTS", "Claim", "Verdict", "all_claims", "judge", "publish"]

PARTS = ("theory", "removal", "amnesic", "bridge")
LEDGER = Path(__file__).parents[1] / "results" / "claims.json"


def all_claims(*parts: str) -> list[Claim]:
    """The published rows of these parts of the book, or of all."""
    stored = json.loads(LEDGER.read_bytes())
    rows = [row for part in parts or PARTS for row in stored[part]]
    return [Claim(**row | {"verdict": Verdict(row["verdict"])}) for row in rows]


def judge(part: str) -> list[Claim]:
    """A part's rows, afresh: theory by its checks, and experiments from their published tables."""
    from repro.study.claims import amnesic, amnesic_tables, removal, theory

    if part == "theory":
        return theory.claims()
    if part == "removal":
        return removal.claims()
    if part == "amnesic":
        return amnesic_tables.claims() + amnesic.checked()
    return amnesic_tables.claims("bridge.yaml")


def publish(*parts: str) -> None:
    """Judge these parts, or all, and write their rows into the checkout."""
    if not (LEDGER.parents[4] / ".git").exists():
        raise InputError("Publishing needs a git checkout of the project, installed with pip -e.")
    stored = json.loads(LEDGER.read_bytes()) if parts else {}
    for part in parts or PARTS:
        stored[part] = [asdict(row) for row in judge(part)]
    with atomic(LEDGER) as temporary:
        temporary.write_text(json.dumps(stored, indent=0, ensure_ascii=False) + "\n", "utf-8")
