"""An audit for people to read: as plain text, as plots, and as one HTML file."""

from repro.report._page import plot_effects, plot_scores, render, write_report
from repro.report._words import number, printable, span, summarise, wrap

__all__ = [
    "number",
    "plot_effects",
    "plot_scores",
    "printable",
    "render",
    "span",
    "summarise",
    "wrap",
    "write_report",
]
