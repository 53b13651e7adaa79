"""Linear concept erasers and their controls. Each fits to one `LowRankMap`."""

import sys

from repro.erasure._base import ERASERS, Eraser, LowRankMap, load_eraser, make_eraser
from repro.erasure._controls import RandomDropout, RandomProjection, random_controls
from repro.erasure._inlp import Inlp, new_directions
from repro.erasure._leace import Leace, Splince
from repro.erasure._mean_projection import MeanProjection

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
    "new_directions",
    "random_controls",
]

for _module in ("_map", "_mean_based", "_splince"):  # where stored pickles look for classes
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]
