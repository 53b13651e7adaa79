"""Amnesic probing: erase a property from a model's vectors, and see what the model loses."""

from repro.amnesic._controls import RETRAINING, Settings, nonsense_tags
from repro.amnesic._examples import Columns, Examples
from repro.amnesic._language_model import ProbedModel, amnesic_probe
from repro.amnesic._protocol import METHODS, probe_vectors, read_unseen
from repro.amnesic._readout import chunks, head_readout, score
from repro.amnesic._result import TABLES, AmnesicResult

__all__ = [
    "METHODS",
    "RETRAINING",
    "TABLES",
    "AmnesicResult",
    "Columns",
    "Examples",
    "ProbedModel",
    "Settings",
    "amnesic_probe",
    "chunks",
    "head_readout",
    "nonsense_tags",
    "probe_vectors",
    "read_unseen",
    "score",
]
