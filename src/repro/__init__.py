"""Probing and erasing concepts: the package behind the book."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from repro.amnesic import amnesic_probe
    from repro.auditing import audit
    from repro.data import read_conllu
    from repro.erasure import Inlp, Leace, MeanProjection, Splince, load_eraser
    from repro.models import load_edit, scrub
    from repro.probes import leakage
    from repro.repairing import repair

__all__ = [
    "Inlp",
    "Leace",
    "MeanProjection",
    "Splince",
    "amnesic_probe",
    "audit",
    "leakage",
    "load_edit",
    "load_eraser",
    "read_conllu",
    "repair",
    "scrub",
]
__version__ = "0.2.0"

# Those that need no torch come first, since it takes seconds to import.
_PACKAGES = ("data", "auditing", "probes", "erasure", "models", "amnesic", "repairing")


def __getattr__(name: str) -> Any:
    for package in _PACKAGES if name in __all__ else ():
        if found := getattr(import_module(f"repro.{package}"), name, None):
            return found
    raise AttributeError(f"module 'repro' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
