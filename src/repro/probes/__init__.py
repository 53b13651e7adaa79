"""Probes, which try to read a label from vectors, and `leakage`, which asks if one still can."""

from repro.probes._leakage import Leakage, leakage
from repro.probes._linear import LinearProbe, ProbeProblem, indicators

__all__ = ["Leakage", "LinearProbe", "ProbeProblem", "indicators", "leakage"]
