"""Linear concept erasers and their controls. Each fits to one `LowRankMap`."""

from repro.erasure._base import ERASERS, Eraser, load_eraser, make_eraser
from repro.erasure._controls import RandomDropout, RandomProjection, random_controls
from repro.erasure._inlp import Inlp, new_directions
from repro.erasure._leace import Leace
from repro.erasure._map import LowRankMap
from repro.erasure._mean_projection import MeanProjection
from repro.erasure._splince import Splince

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
