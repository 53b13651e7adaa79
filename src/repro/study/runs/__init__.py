"""Grids of cells: their keys, their stores, and running and verifying them."""

from repro.study.runs.grid import Experiment, Settings, by_profile
from repro.study.runs.runner import obtain, tidy, verify
from repro.study.runs.store import Cell, Store, published

__all__ = [
    "Cell",
    "Experiment",
    "Settings",
    "Store",
    "by_profile",
    "obtain",
    "published",
    "tidy",
    "verify",
]
