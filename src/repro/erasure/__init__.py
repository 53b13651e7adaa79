"""Linear concept erasers and their controls. Each fits to one `LowRankMap`."""

import sys

from repro.erasure._base import ERASERS, Eraser, LowRankMap, load_eraser, make_eraser
from repro.erasure._closed_form import Leace, MeanProjection, Splince
from repro.erasure._controls import RandomDropout, RandomProjection
from repro.erasure._inlp import Inlp

__all__ = [
    "ERASERS",
    "Eraser",
    "Inlp",
    "Leace",
    "LowRankMap",
    "MeanProjection",
    "RandomDropout",
    "RandomProjection",
    "Splince",
    "load_eraser",
    "make_eraser",
]

# Where stored pickles look for classes.
for _module in ("_leace", "_map", "_mean_based", "_mean_projection", "_splince"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]
