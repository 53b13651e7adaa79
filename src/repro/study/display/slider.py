"""The explorable: every frame is computed here, and the browser only draws it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repro.erasure import Inlp, Leace, MeanProjection
from repro.study.display.output import METHOD_COLOURS, PALETTE

_ROWS, _DRAWN, _NOISE = 4000, 200, 0.6
_ERASERS = {
    "INLP, one round": Inlp(max_rounds=1, tolerance=None),
    "MP": MeanProjection(),
    "LEACE": Leace(),
    "LEACE, within task classes": Leace("within"),
}

_Array = NDArray[Any]


def explorable(seed: int = 0) -> str:
    """HTML that needs no server and no other file.

    A point is (y, c) plus normal noise. The clean head is the sign of its first coordinate.
    """
    noise = np.random.default_rng(seed).normal(scale=_NOISE, size=(2, _ROWS, 2))
    data = {
        "frames": [_frame(noise, percent / 100) for percent in range(50, 100, 2)],
        "erasers": {label: METHOD_COLOURS[label.partition(",")[0]] for label in _ERASERS},
        "palette": PALETTE,
    }
    template = Path(__file__).with_name("explorable.html").read_text("utf-8")
    return template.replace("{{ data }}", json.dumps(data, separators=(",", ":")))


def _frame(noise: _Array, kappa: float) -> dict[str, Any]:
    """What each eraser does to new points, and to the clean head."""
    # Every κ has the same noise, so only the rows whose concept flips move with the slider.
    position = np.arange(_ROWS) % _DRAWN
    y = 2 * (position % 2) - 1
    c = np.where(position < round(kappa * _DRAWN), y, -y)
    train, test = np.c_[y, c] + noise

    def state(Z: _Array) -> dict[str, Any]:
        right = np.sign(Z[:, 0]) == y
        parts = {"all": right, "majority": right[y == c], "minority": right[y != c]}
        accuracy = {name: part.mean().round(4) for name, part in parts.items()}
        return {"points": Z[:_DRAWN].round(2).tolist(), "accuracy": accuracy}

    erased = {}
    for label, eraser in _ERASERS.items():
        direction = eraser.fit(train, y if eraser.needs_task else None, concept=c).map_.removed[
            :, 0
        ]
        erased[label] = state(eraser.transform(test))
        erased[label]["direction"] = (direction / direction.norm()).tolist()
    labels = {"task": y[:_DRAWN].tolist(), "concept": c[:_DRAWN].tolist()}
    return {"kappa": kappa, "erased": erased} | labels | state(test)
