"""Amnesic probing: erase a property from a model's vectors, and see what the model loses."""

from repro.amnesic._controls import RETRAINING, UNERASED, nonsense_tags
from repro.amnesic._examples import Columns, Examples, Treebank
from repro.amnesic._language_model import ProbedModel, amnesic_probe
from repro.amnesic._protocol import METHODS, Settings, probe_vectors, run_protocol
from repro.amnesic._readout import as_head, chunks, head_readout, score
from repro.amnesic._result import AmnesicResult

__all__ = [
    "METHODS",
    "RETRAINING",
    "UNERASED",
    "AmnesicResult",
    "Columns",
    "Examples",
    "ProbedModel",
    "Settings",
    "Treebank",
    "amnesic_probe",
    "as_head",
    "chunks",
    "head_readout",
    "nonsense_tags",
    "probe_vectors",
    "run_protocol",
    "score",
]
