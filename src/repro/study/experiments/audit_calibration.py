"""How often the audit errs, on simulated models whose true effect is known."""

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
from repro.validation import require_choice, require_whole_number

GAP = 3.0  # between the task classes, in standard deviations of the noise
DESIGNS = ("balanced", "unbalanced", "multiclass", "clustered")
# Two small groups of a set size, in which task and concept disagree.
SMALL = ("hard", "hard-flawless", "ratings", "saturated")
# Balanced rows, each given several times. In "repeated-trusted" the audit is told not to look.
REPEATED = ("repeated", "repeated-hard", "repeated-trusted")
# Tables with a trap: each invites a false "depends", or a false "negligible".
MISLABELLED = ("mislabelled", "mislabelled-confident")
TRAPS = (*MISLABELLED, "sites", "unequal", "noisy-pairs", "confident")
# Something besides the task label ties the concept to the scores of a clean model.
CONFOUNDED = ("signal", "hidden", "hidden-given")
VERDICTS = ("depends", "inconclusive", "negligible", "not identifiable")

_ROWS_AN_AUTHOR, _SITES = 20, 40
_CONFIDENT_GAP = 14.0


@dataclass(frozen=True, kw_only=True)
class Config:
    """Its values, in this order, seed the cell's random stream."""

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
        require_choice(self.design, "design", DESIGNS + SMALL + REPEATED + TRAPS + CONFOUNDED)
        require_choice(self.code, "code", ["shift", "xor", "spread"])
        require_whole_number(self.runs, "runs", 1)
        require_whole_number(self.n, "n", 4)
        if self.code != "shift" and self.design in ("multiclass", *SMALL, *TRAPS, *CONFOUNDED):
            raise InputError(f"The {self.design} design has only the code 'shift'.")
        for designs, size in ((SMALL, self.group), (REPEATED, self.copies)):
            if (self.design in designs) != (size != 0) or not 0 <= size <= self.n / 4:
                raise InputError(
                    f"group goes with the designs {SMALL} alone, and copies with {REPEATED}. "
                    "Each lies between 1 and n / 4."
                )
        if not all(0 <= share <= 1 for share in (self.kappa, self.wrong, self.effect / 2)):
            raise InputError("kappa and wrong lie between 0 and 1, and effect between 0 and 2.")


def simulate(config: Config, rng: Generator) -> dict[str, Any]:
    """The arguments of one audit."""
    if config.design in SMALL:
        return _small_groups(config, rng)
    if config.design in REPEATED:
        return _repeated(config, rng)
    if config.design not in DESIGNS:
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
    concept = task ^ (rng.random(n) > config.kappa)
    gap = _CONFIDENT_GAP if "confident" in design else GAP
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
    elif design == "signal":  # the task is a signal's sign, and the concept that of a blurred copy
        angle = np.pi * (1 - config.kappa)
        blurred = np.cos(angle) * noise + np.sin(angle) * rng.normal(size=n)
        task, concept = 1 * (noise > 0), blurred > 0
    elif "hidden" in design:  # another attribute is worth half a gap
        attribute = concept ^ (rng.random(n) > 0.8)
        noise += gap / 2 * (attribute - 0.5)
        more["given"] = attribute if design == "hidden-given" else None
    scores = gap * (task - 0.5 + effect * (concept - 0.5)) + noise
    if design == "confident":  # the concept decides some rows, and a coin other close calls
        call = rng.random(n)
        side = np.where(call < effect, concept, rng.integers(2, size=n))
        close = 1.5 * (side - 0.5) + 0.3 * noise
        scores = np.where(call < max(effect, 0.1), close, gap * (task - 0.5) + noise)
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
        scores = scores if config.design == "saturated" else scores > 0
    return {"scores": scores, "task": task, "concept": concept}


def _repeated(config: Config, rng: Generator) -> dict[str, Any]:
    once = simulate(replace(config, design="balanced", n=config.n // config.copies, copies=0), rng)
    rows = {name: once[name].repeat(config.copies) for name in ("scores", "task", "concept")}
    if config.design == "repeated-hard":
        rows["scores"] = rows["scores"] > 0
    return rows | {"independent": config.design == "repeated-trusted"}


def true_effect(config: Config) -> float:
    """Rare mistakes among saturated scores widen the spread by more than they move the mean."""
    if config.design != "saturated":
        return config.effect
    return config.effect * max(1, np.sqrt(2 * np.pi) * (1 - _strayed(config)))


def calibrate(config: Config, device: Any) -> pd.DataFrame:
    """Audit many fresh draws, and give the share of them with each outcome."""
    rng, runs = np.random.default_rng(int(digest(astuple(config)), 16)), []
    for _ in range(config.runs):
        rows, seed = simulate(config, rng), int(rng.integers(2**32))
        found = audit(**rows, margin=config.margin, resamples=config.resamples, random_state=seed)
        rejected, (lower, upper) = found.p_value <= 0.05, found.interval
        runs.append(
            {
                "rejected": rejected,
                **{name.replace(" ", "_"): found.verdict == name for name in VERDICTS},
                "estimate": found.effect,
                "depends_if_sure": rejected and lower > config.margin,  # as with `sure_labels`
                "covered": lower <= true_effect(config) <= upper,
            }
        )
    table = pd.DataFrame(runs)
    return table.mean().to_frame().T.assign(estimate=table["estimate"].median())


def _presets(profile: str, settings: Settings) -> Settings:
    runs, group = 500, settings.get("group")
    if group or settings.get("copies"):
        runs = 400
    if settings.get("design") in TRAPS + CONFOUNDED or settings.get("n", 0) > 2000:
        runs = 200
    sizes = {
        "smoke": {"runs": 10},
        "laptop": {"runs": runs},
        "paper": {"runs": 10_000, "resamples": 999},
    }
    return sizes[profile] | ({"n": max(400, 4 * group)} if group else {})


_GRID: list[Settings] = [
    {"design": DESIGNS, "effect": [0.0, 0.1], "kappa": [0.5, 0.8, 0.95]},
    {"code": ["shift", "xor"], "effect": 0.25},
    {"code": "spread", "effect": 1 / GAP},  # twice the spread
    {"n": [5000, 10_000]},
    {"design": ["balanced", *TRAPS], "effect": [0.0, 0.1], "n": [2000, 20_000]},
    {"design": TRAPS, "effect": 0.25},
    {"design": MISLABELLED, "wrong": [0.01, 0.03], "kappa": [0.7, 0.9, 0.95]},
    {"design": "mislabelled", "wrong": [0.05, 0.1]},
    {"design": CONFOUNDED},
    {"design": SMALL, "effect": [0.0, 0.1], "group": [5, 20, 60, 300]},
    {"design": REPEATED, "copies": 10},
]
_SMOKE: list[Settings] = [
    {"design": DESIGNS + TRAPS + CONFOUNDED},
    {"design": SMALL, "group": 5},
    {"design": REPEATED, "copies": 5},
]
CALIBRATION = Experiment(
    name="audit-calibration",
    summary="The audit's false alarms, false clearances, coverage and power",
    version=2,
    config=Config,
    compute=calibrate,
    grids={"smoke": _SMOKE, "laptop": _GRID},
    presets=_presets,
    tolerance=0.03,  # another NumPy may draw other numbers
)
