"""What a page of the book calls."""

from repro.study.display.lookup import claims_of, ledger, main_claims, results, start
from repro.study.display.markdown import plain
from repro.study.display.output import METHOD_COLOURS, PALETTE, say, show, tabulate

__all__ = [
    "METHOD_COLOURS",
    "PALETTE",
    "claims_of",
    "ledger",
    "main_claims",
    "plain",
    "results",
    "say",
    "show",
    "start",
    "tabulate",
]
