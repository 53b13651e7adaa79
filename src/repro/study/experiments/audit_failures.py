"""Where the audit breaks. In every case but "tiny-user", the head ignores the concept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from repro.errors import InputError
from repro.study.experiments.audit_calibration import GAP, median, presets, rates, repeat
from repro.study.runs import Experiment
from repro.study.runs.grid import Settings

LEVELS = {
    "signal": (0.5, 0.6, 0.7, 0.8, 0.9),  # κ
    "noise": (0.0, 0.01, 0.03, 0.05, 0.1),  # the share of wrong task labels
    "hidden": (0.5, 0.6, 0.7, 0.8),  # how often the attribute agrees with the concept
    "hidden-given": (0.5, 0.6, 0.7, 0.8),
    "authors": (0.0, 0.1, 0.2, 0.4),  # the share of the noise's variance that an author shares
    "authors-marked": (0.0, 0.1, 0.2, 0.4),
    "tiny-clean": (0, 2, 4, 10, 20, 40),  # rows in which task and concept disagree
    "tiny-user": (0, 2, 4, 10, 20, 40),
}
_WEIGHT = 0.5  # of the hidden attribute, and of the concept in "tiny-user"
_AUTHORS = 50


@dataclass(frozen=True, kw_only=True)
class Config:
    case: str = "signal"
    level: float = 0.8
    kappa: float = 0.8  # where the level does not set it
    n: int = 2000
    runs: int = 200
    margin: float = 0.05
    resamples: int = 99
    seed: int = 0

    def __post_init__(self) -> None:
        if self.case not in LEVELS:
            raise InputError(f"There is no case {self.case!r}: choose from {', '.join(LEVELS)}.")
        top = self.n if self.case.startswith("tiny") else 1
        if not 0 <= self.level <= top or not 0 <= self.kappa <= 1:
            raise InputError(f"level lies between 0 and {top} here, and kappa between 0 and 1.")


def simulate(config: Config, rng: Generator) -> dict[str, Any]:
    """The arguments of one audit."""
    n, level, case = config.n, config.level, config.case

    def agreeing(labels: Any, share: float) -> Any:
        return np.where(rng.random(n) < share, labels, -labels)

    task, noise = rng.choice([-1, 1], n), rng.normal(size=n)
    concept, extra = agreeing(task, config.kappa), {}
    if case == "signal":  # the label is the signal's sign, and the concept a blurred copy of it
        correlation = np.sin(np.pi * (level - 0.5))
        blurred = correlation * noise + np.sqrt(1 - correlation**2) * rng.normal(size=n)
        return {"scores": GAP * noise, "task": noise > 0, "concept": blurred > 0}
    if case == "noise":
        return {
            "scores": GAP / 2 * task + noise,
            "task": agreeing(task, 1 - level),
            "concept": concept,
        }
    if case.startswith("hidden"):
        attribute = agreeing(concept, level)
        noise += _WEIGHT * GAP / 2 * attribute
        extra = {"given": attribute} if case == "hidden-given" else {}
    if case.startswith("authors"):
        author = np.arange(n) % _AUTHORS
        concept = 2 * (author % 2) - 1
        task = agreeing(concept, config.kappa)
        noise = np.sqrt(level) * rng.normal(size=_AUTHORS)[author] + np.sqrt(1 - level) * noise
        extra = {"groups": author} if case == "authors-marked" else {}
    if case.startswith("tiny"):
        task = 2 * (np.arange(n) % 2) - 1
        concept = np.where(np.arange(n) < level, -task, task)
        noise += _WEIGHT * GAP / 2 * concept * (case == "tiny-user")
    return {"scores": GAP / 2 * task + noise, "task": task, "concept": concept, **extra}


def measure(config: Config, device: Any) -> pd.DataFrame:
    runs = repeat(config, simulate)
    return pd.DataFrame([rates(runs) | {"label_noise": median(runs["label_noise"])}])


def _presets(profile: str, settings: Settings) -> Settings:
    small = {"n": 200} if str(settings.get("case")).startswith("tiny") else {}
    return {**presets(profile, settings), **small}


_GRID: list[Settings] = [{"case": case, "level": levels} for case, levels in LEVELS.items()]
FAILURES = Experiment(
    name="audit-failures",
    summary="Data on which the audit convicts a clean head, or cannot tell",
    version=2,
    config=Config,
    compute=measure,
    grids={
        "smoke": [{"case": case, "level": levels[-1]} for case, levels in LEVELS.items()],
        "laptop": _GRID,
        "paper": _GRID,
    },
    presets=_presets,
    tolerance=0.1,  # another NumPy may draw other numbers
)
