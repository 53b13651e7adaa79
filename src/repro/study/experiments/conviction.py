"""The whole amnesic protocol, on a head that is known to ignore the concept."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import torch

from repro.amnesic import RETRAINING, Examples, probe_vectors
from repro.probes import LinearProbe
from repro.study.corpora.embeddings import GLOVE
from repro.study.corpora.sampling import sample_at_kappa
from repro.study.experiments.edited_texts import Task, load_task, pairs
from repro.study.experiments.synthetic_text import SMALLEST_MODEL
from repro.study.runs import Experiment, by_profile
from repro.tensors import as_vectors
from repro.validation import require_choice

SIGNAL = 1.5  # each Gaussian class's distance from the origin, in standard deviations
_WIDTH, _ROWS = 64, 2000
# A binary head needs far fewer steps than a decoder, and bears a higher rate.
_RETRAINING = replace(RETRAINING["laptop"], steps=60, learning_rate=1e-2)
_BLOCKS = 50  # as valid to resample as rows, and far faster


@dataclass(frozen=True, kw_only=True)
class Config:
    scenario: str = "gaussian"
    kappa: float = 0.9
    seeds: int = 20
    vectors: str = field(default=GLOVE, metadata={"names": [GLOVE]})

    def __post_init__(self) -> None:
        require_choice(self.scenario, "scenario", _SCENARIOS)


def gaussian(config: Config) -> Task:
    """Column 0 holds the task, column 1 the concept, the rest noise. The head reads column 0."""
    labels = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20_000, 1))
    vectors = np.random.default_rng(0).normal(size=(len(labels), _WIDTH))
    vectors[:, :2] += SIGNAL * (2 * labels - 1)
    rows = pd.DataFrame(labels, columns=["task", "concept"])
    return Task(rows.assign(group=rows.index // 4), vectors, 2 * SIGNAL * np.eye(_WIDTH + 1)[0])


def synthetic(config: Config) -> Task:
    """Synthetic-Text, under a head whose weights are orthogonal to the padding."""
    task = load_task("synthetic", config.vectors)
    padding = np.diff(task.vectors[pairs(task.rows, "concept")[0]], axis=0)
    blind = np.eye(padding.size) - np.linalg.pinv(padding) @ padding
    probe = LinearProbe().fit(task.vectors @ blind, task.rows["task"])
    return replace(task, head=np.append(blind @ probe.coef_[0].numpy(), probe.intercept_))


_SCENARIOS = {"gaussian": gaussian, "synthetic": synthetic}


def convict(config: Config, device: torch.device) -> pd.DataFrame:
    """For each eraser: mean accuracies, and the share of seeds in which each control is passed."""
    task = _SCENARIOS[config.scenario](config)
    runs = pd.concat(_run(task, config.kappa, seed, device) for seed in range(config.seeds))
    by_method = runs.groupby("method", sort=False)
    return by_method.mean().assign(after_sd=by_method["after"].std()).reset_index()


def _run(task: Task, kappa: float, seed: int, device: torch.device) -> pd.DataFrame:
    def examples(held_out: bool) -> Examples:
        size = min(_ROWS, len(task.rows) // 4)
        rows = sample_at_kappa(task.rows[task.split(0.5, seed) == held_out], size, kappa, seed)
        vectors = as_vectors(task.vectors[rows.index]).to(device)
        return Examples(vectors, rows["concept"], rows["task"], np.arange(size) % _BLOCKS)

    train, test = examples(False), examples(True)
    head = torch.tensor(task.head).to(train.vectors)
    result = probe_vectors(
        lambda x: x @ head[:-1] + head[-1],
        train,
        test,
        erasers=["MP", "LEACE"],
        draws=5,
        selectivity=_RETRAINING,
        random_state=seed,
    )
    accuracy = result.behaviour.pivot(index="method", columns="intervention", values="accuracy")
    passes = result.controls.query("control == 'random'").set_index("method")["verdict"] == "passes"
    gain = result.selectivity.query("labels == 'gold'").set_index("method")["gain_low"]
    columns = {
        "before": accuracy.loc["none", "none"],
        "after": accuracy["erased"],
        "random": accuracy["random"],
        "information": passes,
        "both": passes & (gain[passes.index] > 0),
    }
    return pd.DataFrame(columns, index=passes.index).reset_index()


CONVICTION = Experiment(
    name="conviction",
    summary="amnesic probing of a head that ignores the concept",
    version=2,
    config=Config,
    compute=convict,
    grids={
        "smoke": [{"scenario": list(_SCENARIOS)}],
        "laptop": [{"scenario": list(_SCENARIOS), "kappa": [0.5, 0.6, 0.7, 0.8, 0.9]}],
    },
    presets=by_profile(smoke={"vectors": SMALLEST_MODEL, "seeds": 2}, paper={"seeds": 400}),
    tolerance=0.1,
)
