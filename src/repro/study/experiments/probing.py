"""What a probe reports when the concept is absent, and when it is present (Kumar's Figure 5)."""

from dataclasses import dataclass, replace

import pandas as pd
import torch

from repro.study.experiments import real_text, synthetic_text
from repro.study.experiments.bench import Bench
from repro.study.runs import Experiment


@dataclass(frozen=True, kw_only=True)
class SyntheticConfig(synthetic_text.SyntheticConfig):
    kappas: tuple[float, ...] = synthetic_text.PAPER_KAPPAS


def on_synthetic(config: SyntheticConfig, device: torch.device) -> pd.DataFrame:
    return _compare(synthetic_text.synthetic_bench(config, device), config)


def on_text(config: real_text.CleanConfig, device: torch.device) -> pd.DataFrame:
    return _compare(real_text.frozen_bench(config, device)[0], config)


def _compare(bench: Bench, config: SyntheticConfig | real_text.CleanConfig) -> pd.DataFrame:
    table = []
    for condition, chosen in {"absent": _without_concept(bench), "present": bench}.items():
        for seed in range(config.seeds):
            reference = chosen.probe_reference(seed)
            for kappa in config.kappas:
                run = {"condition": condition, "kappa": kappa, "seed": seed}
                table.append(chosen.probe(kappa, seed).assign(**run, probe_reference=reference))
    return pd.concat(table, ignore_index=True)


def _without_concept(bench: Bench) -> Bench:
    """Only texts that lack the concept, under concept labels that have nothing to do with them.

    The pool's texts get their labels at random. Each test text appears once with each label.
    """
    pool, test = (bench.part(name).query("concept == 0") for name in ("pool", "test"))
    pool = pool.assign(concept=pool.groupby("task").cumcount() % 2)  # the pool is shuffled
    rows = pd.concat([pool, test, test.assign(concept=1)])
    smallest_group = int(pool.groupby(["task", "concept"]).size().min())
    return replace(bench, rows=rows, train_rows=min(bench.train_rows, 2 * smallest_group))


SYNTHETIC = Experiment(
    name="probe-synthetic",
    summary="Probing for an absent and a present concept in Synthetic-Text (revised Figure 5)",
    version=2,
    config=SyntheticConfig,
    compute=on_synthetic,
    grids={"laptop": [{}]},
    presets=synthetic_text.synthetic_presets,
    tolerance=0.02,
)
TEXT = Experiment(
    name="probe-text",
    summary="Probing for an absent and a present concept in a clean encoder (revised Figure 5)",
    version=1,
    config=real_text.CleanConfig,
    compute=on_text,
    grids={
        "smoke": [{}],
        "laptop": [{"corpus": "multinli-subset"}],
        "paper": [{"corpus": "multinli-substring"}],
    },
    presets=real_text.clean_presets,
)
