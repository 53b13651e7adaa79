"""The whole amnesic protocol, on a head that is known to ignore the concept."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from tqdm import trange

from repro.amnesic import RETRAINING, AmnesicResult, Examples, probe_vectors
from repro.study.experiments import scenarios, synthetic_text
from repro.study.experiments.amnesic import published_erasers
from repro.study.experiments.scenarios import ScenarioConfig
from repro.study.runs import Experiment
from repro.study.runs.grid import Settings
from repro.tensors import as_vectors

# A binary head needs far fewer steps than a decoder, and bears a higher rate.
_RETRAINING = replace(RETRAINING["laptop"], steps=60, learning_rate=1e-2)
_DRAWS = 5
_BLOCKS = 50


def convict(config: ScenarioConfig, device: torch.device) -> pd.DataFrame:
    """For each eraser: mean accuracies, and the share of seeds in which each control is passed."""
    scenario = scenarios.scenario(config, device)
    runs = pd.concat(
        _run(scenario, config.kappa, seed, device)
        for seed in trange(config.seeds, leave=False, delay=5)
    ).groupby("method", sort=False)
    return runs.mean().assign(after_sd=runs["after"].std()).reset_index()


def _run(
    scenario: scenarios.Scenario, kappa: float, seed: int, device: torch.device
) -> pd.DataFrame:
    rng = np.random.default_rng([seed, round(1000 * kappa)])
    clean = scenario.heads(rng)[scenarios.CLEAN]
    samples = [scenario.draw(kappa, part, rng) for part in ("pool", "test")]
    train, test = (_examples(sample, device) for sample in samples)
    weight = torch.from_numpy(clean.weight).to(train.vectors)
    result = probe_vectors(
        lambda x: x @ weight + clean.bias,
        train,
        test,
        erasers=published_erasers(seed),
        draws=_DRAWS,
        selectivity=_RETRAINING,
        random_state=seed,
    )
    effect = scenarios.edit_effect(clean(samples[1].vectors), clean(samples[1].edited), samples[1])
    return _summary(result).assign(edit_effect=round(effect, 6))


def _examples(rows: scenarios.Sample, device: torch.device) -> Examples:
    blocks = np.arange(len(rows.task)) % _BLOCKS  # as valid to resample as rows, and far faster
    return Examples(as_vectors(rows.vectors).to(device), rows.concept, rows.task, blocks)


def _summary(result: AmnesicResult) -> pd.DataFrame:
    accuracy = result.behaviour.pivot(index="method", columns="intervention", values="accuracy")
    verdicts = result.controls.query("control == 'random'").set_index("method")["verdict"]
    gain = result.selectivity.query("labels == 'gold'").set_index("method")["gain_low"]
    columns = {
        "rank": result.directions.set_index("method")["rank"],
        "before": accuracy.loc["none", "none"],
        "after": accuracy["erased"],
        "random": accuracy["random"],
        "information": verdicts == "passes",
        "both": (verdicts == "passes") & (gain[verdicts.index] > 0),
    }
    return pd.DataFrame(columns, index=verdicts.index).reset_index()


def _presets(profile: str, settings: Settings) -> Settings:
    seeds = {"smoke": 2, "laptop": 30, "paper": 400}[profile]
    return {**scenarios.presets(profile, settings), "seeds": seeds}


_SCENARIOS = ["gaussian", "synthetic"]
_GRID: list[Settings] = [{"scenario": _SCENARIOS, "kappa": synthetic_text.KAPPAS}]
CONVICTION = Experiment(
    name="conviction",
    summary="Amnesic probing of a head that ignores the concept",
    version=1,
    config=ScenarioConfig,
    compute=convict,
    grids={"smoke": [{"scenario": _SCENARIOS}], "laptop": _GRID, "paper": _GRID},
    presets=_presets,
    tolerance=0.1,
)
