"""Rules that say whether a head uses a concept, tried on heads for which the truth is known."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import stats
from tqdm import trange

from repro import metrics
from repro.auditing import audit
from repro.erasure import Eraser, make_eraser, random_controls
from repro.study.experiments import scenarios
from repro.study.experiments.amnesic import published_erasers
from repro.study.experiments.scenarios import Head, Sample, ScenarioConfig
from repro.study.runs import Experiment
from repro.study.runs.grid import Settings

MARGIN = 0.05  # the audit's: a head "uses" the concept if edits move it by more gaps than this
KAPPAS = (0.5, 0.7, 0.9)
SCENARIOS = ["gaussian", "strength", "planted", "cebab"]

_TOLD_THE_TASK = ("SPLINCE", "MP, within", "LEACE, within", "LEACE, balanced")
_CONTROLS = 19  # so that beating them all is a test at the 5% level
_LEAST_DROP = 0.01
_PROBE_LEAD = 0.05


def fitted_erasers(train: Sample, seed: int) -> dict[str, Eraser]:
    erasers = published_erasers(seed) | {name: make_eraser(name) for name in _TOLD_THE_TASK}
    return {
        name: e.fit(train.vectors, train.task if e.needs_task else None, concept=train.concept)
        for name, e in erasers.items()
    }


def compare(config: ScenarioConfig, device: torch.device) -> pd.DataFrame:
    """For each head, truth and rule: in how many runs the rule says that the concept is used."""
    scenario = scenarios.scenario(config, device)
    seeds = trange(config.seeds, leave=False, delay=5)
    runs = pd.DataFrame(row for seed in seeds for row in _run(scenario, config.kappa, seed))
    grouped = runs.groupby(["head", "uses", "rule"], sort=False)
    return grouped.agg(
        runs=("guilty", "size"), guilty=("guilty", "sum"), edit_effect=("edit_effect", "mean")
    ).reset_index()


def _run(scenario: scenarios.Scenario, kappa: float, seed: int) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng([seed, round(1000 * kappa)])
    heads = scenario.heads(rng)
    train, test = (scenario.draw(kappa, part, rng) for part in ("pool", "test"))
    trials = {name: _Trial(e, train, test, seed) for name, e in fitted_erasers(train, seed).items()}
    probe = Head.trained(train.vectors, train.concept)
    majority = max(test.concept.mean(), 1 - test.concept.mean())
    lead = _accuracy(probe(test.vectors), test.concept) - majority
    for name, head in heads.items():
        scores = head(test.vectors)
        options: dict[str, Any] = {"resamples": 99, "scale": "logits", "sure_labels": True}
        audited = audit(scores, test.task, test.concept, None, None, MARGIN, seed, **options)
        verdicts = {
            "probe": lead >= _PROBE_LEAD,
            "correlation": stats.pearsonr(scores, test.concept).pvalue <= 0.05,
            **{f"{eraser}: accuracy": trial.by_accuracy(head) for eraser, trial in trials.items()},
            **{f"{eraser}: KL": trial.by_kl(head) for eraser, trial in trials.items()},
            "audit: p ≤ 0.05": audited.p_value <= 0.05,
            "audit: depends": audited.verdict == "depends",
        }
        effect = round(scenarios.edit_effect(scores, head(test.edited), test), 6)
        truth = {"head": name, "uses": int(effect > MARGIN), "edit_effect": effect}
        yield from (truth | {"rule": rule, "guilty": int(v)} for rule, v in verdicts.items())


class _Trial:
    """One eraser beside random projections of its rank."""

    def __init__(self, eraser: Eraser, train: Sample, test: Sample, seed: int) -> None:
        self.eraser, self.train, self.test = eraser, train, test
        self.erased = eraser.transform(test.vectors)
        seeds = range(seed * _CONTROLS, (seed + 1) * _CONTROLS)
        self.controls = random_controls(torch.from_numpy(test.vectors), eraser.rank_, seeds)
        self._with_gold: float | None = None

    def by_accuracy(self, head: Head) -> bool:
        """The drop is a point or more, beats every control's, and gold labels undo half of it."""
        before, after, *controls = (_accuracy(s, self.test.task) for s in self._scores(head))
        informative = before - after >= _LEAST_DROP and after < min(controls)
        return informative and self.with_gold() >= (before + after) / 2

    def by_kl(self, head: Head) -> bool:
        """The scores change more than under any control."""
        before, *changed = self._scores(head)
        own, *controls = (metrics.kl_divergence(before, scores) for scores in changed)
        return own > max(controls)

    def with_gold(self) -> float:
        """The accuracy of a new head that reads the erased vectors and the true concept."""
        if self._with_gold is None:
            erased = self.eraser.transform(self.train.vectors)
            refitted = Head.trained(np.c_[erased, self.train.concept], self.train.task)
            scores = refitted(np.c_[self.erased, self.test.concept])
            self._with_gold = _accuracy(scores, self.test.task)
        return self._with_gold

    def _scores(self, head: Head) -> list[Any]:
        # An orthogonal projection is symmetric, so it may act on the weights, not on every row.
        weights = torch.stack([erase(torch.from_numpy(head.weight)) for erase in self.controls])
        controlled = weights.numpy() @ self.test.vectors.T + head.bias
        return [head(self.test.vectors), head(self.erased), *controlled]


def _accuracy(scores: Any, labels: Any) -> float:
    return float(np.mean((scores > 0) == labels))


def _presets(profile: str, settings: Settings) -> Settings:
    laptop = 30 if settings.get("scenario") in ("planted", "cebab") else 100
    seeds = {"smoke": 2, "laptop": laptop, "paper": 1000}[profile]
    return {**scenarios.presets(profile, settings), "seeds": seeds}


_GRID: list[Settings] = [{"scenario": SCENARIOS, "kappa": KAPPAS}]
VERDICTS = Experiment(
    name="verdicts",
    summary="False alarms and power of every rule for 'the model uses the concept'",
    version=2,
    config=ScenarioConfig,
    compute=compare,
    grids={"smoke": [{"scenario": ["strength", "planted"]}], "laptop": _GRID, "paper": _GRID},
    presets=_presets,
    tolerance=0.1,
)
