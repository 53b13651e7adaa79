"""What a page of the book calls."""

from repro.study.display.lookup import claims_of, ledger, results, start
from repro.study.display.output import (
    METHOD_COLOURS,
    PALETTE,
    plain,
    say,
    show,
    tabulate,
)

__all__ = [
    "METHOD_COLOURS",
    "PALETTE",
    "claims_of",
    "ledger",
    "plain",
    "results",
    "say",
    "show",
    "start",
    "tabulate",
]
