"""Grids of cells: their keys, their stores, and running and verifying them."""

from repro.study.runs.grid import Experiment, Settings
from repro.study.runs.runner import obtain, tidy, verify
from repro.study.runs.store import Cell, Store, published

__all__ = ["Cell", "Experiment", "Settings", "Store", "obtain", "published", "tidy", "verify"]
