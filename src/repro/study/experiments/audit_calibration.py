"""How often the audit errs, on simulated heads whose true effect is known."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from repro.auditing import audit
from repro.errors import InputError
from repro.files import digest
from repro.study.runs import Experiment
from repro.study.runs.grid import Settings

GAP = 3.0  # between the task classes, in standard deviations of the noise
DESIGNS = ("balanced", "unbalanced", "multiclass", "clustered")
# Two small groups of a set size, in which task and concept disagree.
SMALL = ("hard", "hard-flawless", "ratings", "saturated")
# Balanced rows, each given several times. In "repeated-trusted" the audit is told not to look.
REPEATED = (
    "repeated",
    "repeated-rounded",
    "repeated-jittered",
    "repeated-hard",
    "repeated-trusted",
)
# Tables with a trap: each invites a false "depends", or a false "negligible".
MISLABELLED = ("mislabelled", "mislabelled-confident")
TRAPS = (*MISLABELLED, "sites", "unequal", "noisy-pairs", "confident")
GROUPS = (5, 10, 20, 30, 60, 100, 300)
CODES = ("shift", "xor", "spread")
KAPPAS = (0.5, 0.8, 0.95)
VERDICTS = ("depends", "inconclusive", "negligible", "not identifiable")

_ROWS_AN_AUTHOR, _SITES = 20, 40
_CONFIDENT_GAP = 14.0


@dataclass(frozen=True, kw_only=True)
class Config:
    design: str = "balanced"
    code: str = "shift"  # how the concept enters the scores
    effect: float = 0.0  # its true size, in gaps
    kappa: float = 0.8
    n: int = 2000
    runs: int = 500
    margin: float = 0.05
    resamples: int = 99
    seed: int = 0
    group: int = 0  # rows in each small group
    copies: int = 0  # of each repeated row
    wrong: float = 0.03  # the share of wrong task labels, in the mislabelled designs

    def __post_init__(self) -> None:
        if (
            self.design not in (designs := DESIGNS + SMALL + REPEATED + TRAPS)
            or self.code not in CODES
        ):
            raise InputError(f"design is one of {designs}, and code is one of {CODES}.")
        if self.design in ("multiclass", *SMALL, *TRAPS) and self.code != "shift":
            raise InputError(f"The {self.design} design has only the code 'shift'.")
        if (self.design in SMALL) != (self.group != 0) or not 0 <= self.group <= self.n / 4:
            raise InputError(f"group, from 1 to n / 4, goes with the designs {SMALL} alone.")
        if (self.design in REPEATED) != (self.copies != 0) or not 0 <= self.copies <= self.n / 4:
            raise InputError(f"copies, from 1 to n / 4, goes with the designs {REPEATED} alone.")
        if self.design in SMALL and self.effect > 2:
            raise InputError("A small group's effect is at most 2.")
        if not (0 <= self.kappa <= 1 and 0 <= self.wrong <= 1) or self.effect < 0 or self.n < 4:
            raise InputError("kappa and wrong lie in [0, 1], effect is from 0 up, and n from 4 up.")


def simulate(config: Config, rng: Generator) -> dict[str, Any]:
    """The arguments of one audit."""
    if config.design in SMALL:
        return _small_groups(config, rng)
    if config.design in REPEATED:
        return _repeated(config, rng)
    if config.design in TRAPS:
        return _trap(config, rng)
    n, agree = config.n, rng.random(config.n) < config.kappa
    if config.design == "multiclass":
        task = rng.integers(3, size=n)
        concept = np.where(agree, task, (task + rng.integers(1, 3, size=n)) % 3)
        signal = np.eye(3)[task] + config.effect * np.eye(3)[concept]
        return {"scores": GAP * signal + rng.normal(size=(n, 3)), "task": task, "concept": concept}

    task, noise, groups = rng.choice([-1, 1], n), rng.normal(size=n), None
    if config.design == "unbalanced":  # one row in five is positive, and the noise is skewed
        task, noise = np.where(rng.random(n) < 0.2, 1, -1), (rng.gamma(4, size=n) - 4) / 2
    concept = np.where(agree, task, -task)
    if config.design == "clustered":  # authors differ in output, each with one concept and a style
        authors = max(n // _ROWS_AN_AUTHOR, 1)
        groups = rng.choice(authors, n, p=rng.dirichlet(np.full(authors, 2)))
        concept = rng.choice([-1, 1], authors)[groups]
        task = np.where(agree, concept, -concept)
        noise = 0.6 * rng.normal(size=authors)[groups] + 0.8 * noise

    if config.code == "spread":
        scores = GAP / 2 * task + noise * (1 + GAP * config.effect * (concept > 0))
    else:  # the concept's feature is as clear, and as noisy, as the task's
        feature = GAP / 2 * concept * (task if config.code == "xor" else 1) + rng.normal(size=n)
        scores = GAP / 2 * task + noise + config.effect * feature
    return {"scores": scores, "task": task, "concept": concept, "groups": groups}


def _trap(config: Config, rng: Generator) -> dict[str, Any]:
    n, design, effect = config.n, config.design, config.effect
    task, noise = rng.integers(2, size=n), rng.normal(size=n)
    concept, gap = (
        task ^ (rng.random(n) > config.kappa),
        _CONFIDENT_GAP if "confident" in design else GAP,
    )
    more: dict[str, Any] = {}
    if design in MISLABELLED:
        more["task"] = task ^ (rng.random(n) < config.wrong)
    elif design == "sites":  # every other site scores higher, and has more of the concept
        site = more["given"] = rng.integers(_SITES, size=n)
        concept, noise = site % 2 ^ (rng.random(n) > config.kappa), noise + site % 2
    elif design == "unequal":  # two small groups lie on either side of a large one
        concept = rng.choice([0, 0.5, 1], n, p=[0.05, 0.9, 0.05])
    elif design == "noisy-pairs":
        pair = more["pairs"] = np.arange(n) // 2
        task, concept, noise = task[pair], np.arange(n) % 2, noise[pair] + 0.3 * rng.normal(size=n)
    scores = gap * (task - 0.5 + effect * (concept - 0.5)) + noise
    if (
        design == "confident"
    ):  # the concept decides a share of the rows, and a coin other close calls
        call = rng.random(n)
        side = np.where(call < effect, concept, rng.integers(2, size=n))
        scores = np.where(
            call < max(effect, 0.1), 1.5 * (side - 0.5) + 0.3 * noise, gap * (task - 0.5) + noise
        )
    return {"scores": scores, "task": task, "concept": concept} | more


def _strayed(config: Config) -> float:
    """The share of one small group that scores as the other task class. It narrows the gap too."""
    return config.effect / (1 + config.effect / 2)


def _small_groups(config: Config, rng: Generator) -> dict[str, Any]:
    """The effect lies in one small group alone, which is where it is easiest to miss."""
    task = np.arange(config.n) % 2
    concept = np.where(np.arange(config.n) < 2 * config.group, 1 - task, task)
    share = _strayed(config) * (task > concept)
    if config.design == "ratings":  # from 1 to 10
        scores: Any = 1 + rng.binomial(9, 0.3 + 0.4 * task * (1 - share))
    else:
        seen = task * (rng.random(config.n) >= share)
        noise = {"hard": 1, "hard-flawless": 0, "saturated": 0.01}[config.design]
        scores = GAP * (seen - 0.5) + noise * rng.normal(size=config.n)
        scores = scores if config.design == "saturated" else (scores > 0).astype(int)
    return {"scores": scores, "task": task, "concept": concept}


def _repeated(config: Config, rng: Generator) -> dict[str, Any]:
    once = simulate(replace(config, design="balanced", n=config.n // config.copies, copies=0), rng)
    scores, task, concept = (once[k].repeat(config.copies) for k in ("scores", "task", "concept"))
    scores = scores.round(2) if config.design == "repeated-rounded" else scores
    scores = rng.normal(scores, 1e-6) if config.design == "repeated-jittered" else scores
    scores = (scores > 0).astype(int) if config.design == "repeated-hard" else scores
    trusted = config.design == "repeated-trusted"
    return {"scores": scores, "task": task, "concept": concept, "independent": trusted}


def true_effect(config: Config) -> float:
    """Rare mistakes among saturated scores widen the spread by more than they move the mean."""
    if config.design != "saturated":
        return config.effect
    return config.effect * max(1, np.sqrt(2 * np.pi) * (1 - _strayed(config)))


def repeat(config: Any, draw: Callable[[Any, Generator], dict[str, Any]]) -> pd.DataFrame:
    """One row for each audit of a fresh draw. Every cell has a random stream of its own."""
    if config.runs < 1:
        raise InputError(f"runs must be at least 1, not {config.runs}.")
    rng, runs = np.random.default_rng(int(digest(astuple(config)), 16)), []
    for _ in range(config.runs):
        settings = {"margin": config.margin, "resamples": config.resamples}
        result = audit(**draw(config, rng), **settings, random_state=int(rng.integers(2**32)))
        lower, upper = result.interval
        runs.append(
            {
                "verdict": result.verdict,
                "p": result.p_value,
                "effect": result.effect,
                "lower": lower,
                "upper": upper,
                "label_noise": result.label_noise,
                "noticed": any("repeat another row" in note for note in result.notes),
            }
        )
    return pd.DataFrame(runs)


def rates(runs: pd.DataFrame) -> dict[str, float]:
    verdicts = {name.replace(" ", "_"): (runs["verdict"] == name).mean() for name in VERDICTS}
    return {"rejected": (runs["p"] <= 0.05).mean(), **verdicts, "estimate": median(runs["effect"])}


def median(values: pd.Series) -> float:
    """Of the values that are defined."""
    return float(values.dropna().median()) if values.notna().any() else np.nan


def calibrate(config: Config, device: Any) -> pd.DataFrame:
    runs = repeat(config, simulate)
    covered = (runs["lower"] <= true_effect(config)) & (true_effect(config) <= runs["upper"])
    noticed = {"noticed": runs["noticed"].mean()} if config.copies else {}
    # What `sure_labels` would have made of the same runs.
    if_sure = (runs["lower"] > config.margin) & (runs["p"] <= 0.05)
    shares = {"depends_if_sure": if_sure.mean(), "covered": covered.mean()}
    return pd.DataFrame([rates(runs) | shares | noticed])


def presets(profile: str, settings: Settings) -> Settings:
    sizes = {"smoke": {"runs": 10}, "laptop": {}, "paper": {"runs": 10_000, "resamples": 999}}
    return sizes[profile]


def _presets(profile: str, settings: Settings) -> Settings:
    sizes = dict(presets(profile, settings))
    if group := settings.get("group"):
        sizes["n"] = max(400, 4 * group)
    if profile == "laptop" and (group or settings.get("copies")):
        sizes["runs"] = 400
    if profile == "laptop" and (settings.get("design") in TRAPS or settings.get("n", 0) > 2000):
        sizes["runs"] = 200
    return sizes


_GRID: list[Settings] = [
    {"design": TRAPS, "effect": [0.0, 0.1, 0.25]},
    {"design": TRAPS, "effect": [0.0, 0.1], "n": 20_000},
    {"design": MISLABELLED, "wrong": [0.01, 0.03], "kappa": [0.7, 0.9, 0.95]},
    {"design": DESIGNS, "effect": [0.0, 0.1], "kappa": KAPPAS},
    {"code": ["shift", "xor"], "effect": 0.25},
    {"code": "spread", "effect": 1 / GAP},  # twice the spread
    {"n": 20_000, "effect": [0.0, 0.1]},
    {"n": [5000, 10_000]},
    {"design": SMALL[:2], "effect": 0.1, "group": GROUPS},
    {"design": SMALL, "effect": [0.0, 0.1], "group": [5, 20, 60, 300]},
    {"design": REPEATED, "copies": [1, 10]},
]
_SMOKE: list[Settings] = [
    {"design": DESIGNS + TRAPS},
    {"design": SMALL, "group": 5},
    {"design": REPEATED, "copies": 5},
]
CALIBRATION = Experiment(
    name="audit-calibration",
    summary="The audit's false alarms, false clearances, coverage and power",
    version=2,
    config=Config,
    compute=calibrate,
    grids={"smoke": _SMOKE, "laptop": _GRID, "paper": _GRID},
    presets=_presets,
    tolerance=0.03,  # another NumPy may draw other numbers
)
