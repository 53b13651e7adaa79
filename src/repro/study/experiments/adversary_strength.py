"""The paper's adversary and a stronger one, on corpora with a real shortcut.

The whole encoder is trained. Group-balanced training and linear erasers are run beside them.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import torch
from torch import nn
from tqdm import trange

from repro import metrics
from repro.erasure import Leace
from repro.models import Classifier, TextEncoder
from repro.probes import LinearProbe
from repro.study.corpora.loading import CORPORA
from repro.study.experiments import real_text
from repro.study.experiments.adversarial import choose_strength
from repro.study.experiments.bench import (
    Bench,
    Row,
    adversary_scores,
    balanced_probe,
    fresh_probe,
    group_columns,
    model_scores,
    selection_scores,
    task_scores,
)
from repro.study.experiments.synthetic_text import SMALLEST_MODEL
from repro.study.runs import Experiment, Settings

KAPPAS = [0.5, 0.7, 0.9]
# A larger encoder, on the two corpora where the smallest learns a shortcut.
MINILM_CELLS: Settings = {
    "corpus": ["happydb-agency", "multinli-hypotheses"],
    "model": real_text.MINILM,
    "kappa": 0.9,
}
# At every usual λ the strong adversary takes MiniLM to chance, so this cell tries smaller ones.
GENTLE_CELL: Settings = {
    **MINILM_CELLS,
    "corpus": "happydb-agency",
    "paper_strengths": (0.1,),
    "strong_strengths": (0.003, 0.01, 0.03),
}
# The gap between those two sets. It decides no verdict, but tests a cause: λ was too small if, at
# the value chosen here, every premise holds and ψ is clearly under ERM's.
BETWEEN_CELL: Settings = {**GENTLE_CELL, "strong_strengths": (0.05, 0.07)}

# What the published cells at κ = 0.9 chose. As in the paper, one λ serves a corpus at every κ.
_CHOSEN = {
    "happydb-agency": {"paper_strengths": (2.0,), "strong_strengths": (0.5,)},
    "multinli-hypotheses": {"paper_strengths": (0.1,), "strong_strengths": (0.5,)},
    "davidson": {"paper_strengths": (1.0,), "strong_strengths": (0.2,)},
}
_CONDITIONINGS = {"LEACE": None, "LEACE, within": "within", "LEACE, balanced": "balanced"}


@dataclass(frozen=True, kw_only=True)
class StrengthConfig(real_text.TrainingConfig):
    corpus: str = field(default="happydb-agency", metadata={"names": list(CORPORA)})
    model: str = field(default=SMALLEST_MODEL, metadata={"names": []})
    kappa: float = 0.9
    paper_strengths: tuple[float, ...] = (0.1, 0.5, 1.0, 2.0)  # the four largest of the paper's
    strong_strengths: tuple[float, ...] = (0.1, 0.2, 0.3, 0.5)
    learning_rate: float = real_text.SMALLEST_RATE
    clean_rows: int = 3000
    train_rows: int = 3000


def compare(config: StrengthConfig, device: torch.device) -> pd.DataFrame:
    """A row for each method and seed. λ is chosen with seed 0, on the validation rows."""
    rows, encoder = real_text.corpus_rows(config, [config.kappa]), TextEncoder(config.model)
    bench = real_text.trainable_bench(config, encoder.to(device), rows, lean=True)
    runs: list[Row] = []
    for seed in trange(config.seeds, desc="without an adversary", leave=False, delay=5):
        runs += _without_adversary(bench, config.kappa, seed)
    baselines = pd.DataFrame(runs)
    runs += _with_adversary(bench, config, "paper", config.paper_strengths, baselines)
    runs += _with_adversary(bench, config, "strong", config.strong_strengths, baselines)
    return _summarised(pd.DataFrame(runs), config.kappa)


def _without_adversary(bench: Bench, kappa: float, seed: int) -> Iterator[Row]:
    sample, shared = bench.draw(kappa, seed), {"seed": seed, "strength": 0.0, "head": "own"}
    clean, erm = (_frozen(bench, m) for m in (bench.cached_clean(seed), bench.train(sample, seed)))
    # At κ = 0.5 the groups are of one size already.
    balanced = erm if kappa == 0.5 else _frozen(bench, bench.train(_balanced(sample, seed), seed))
    for method, frozen in {"clean": clean, "erm": erm, "group-balanced": balanced}.items():
        yield {"method": method} | shared | _measure(*frozen, sample, seed)
    for row in _erased(*erm, sample):
        yield shared | row


def _with_adversary(
    bench: Bench,
    config: StrengthConfig,
    kind: str,
    strengths: tuple[float, ...],
    baselines: pd.DataFrame,
) -> list[Row]:
    def run(strength: float, seed: int) -> Row:
        sample = bench.draw(config.kappa, seed)
        model, accuracies = bench.train_against(sample, seed, strength, kind)
        return (
            {"method": kind, "seed": seed, "strength": strength, "head": "own"}
            | _measure(*_frozen(bench, model), sample, seed)
            | {"adversary": accuracies[-1]}
            | adversary_scores(accuracies)
        )

    sweep = [run(strength, 0) for strength in strengths]
    erm = baselines.query("method == 'erm' and seed == 0")
    clean = baselines.query("method == 'clean'")["validation_minority"].mean()
    chosen = choose_strength(pd.concat([erm, pd.DataFrame(sweep)]), clean)
    for row in sweep:
        if row["strength"] != chosen:
            row["method"] = f"{kind}, passed over"
    return sweep + [run(chosen, seed) for seed in range(1, config.seeds)]


def _balanced(sample: pd.DataFrame, seed: int) -> pd.DataFrame:
    """As many rows, drawn with replacement, so that the four groups are of one size."""
    groups = sample.groupby(["task", "concept"])
    return groups.sample(len(sample) // 4, replace=True, random_state=seed)


def _frozen(bench: Bench, model: Classifier) -> tuple[Bench, Classifier]:
    """A bench of the model's vectors, and its head alone: each row is then encoded only once."""
    head = Classifier(nn.Identity(), model.head.in_features)
    head.head = deepcopy(model.head)
    rows = bench.part("pool", "validation", "test")
    vectors = model.head.weight.new_zeros(len(bench.rows), model.head.in_features)
    vectors[rows.index.tolist()] = bench.encode(model, rows)
    return replace(bench, rows=rows, inputs=vectors), head


def _measure(bench: Bench, head: Classifier, sample: pd.DataFrame, seed: int) -> Row:
    balanced = {"balanced_probe": np.mean(balanced_probe(bench, head, seed))}
    return selection_scores(bench, head) | fresh_probe(bench, head, sample) | balanced


def _erased(bench: Bench, head: Classifier, sample: pd.DataFrame) -> Iterator[Row]:
    """Each eraser on the vectors of plain training, under the model's own head and a new one."""
    train = bench.encode(head, sample)
    for method, conditioning in _CONDITIONINGS.items():
        task = sample["task"] if conditioning else None
        eraser = Leace(conditioning).fit(train, task, concept=sample["concept"])
        erased = replace(bench, inputs=eraser.transform(bench.inputs))
        yield {"method": method} | model_scores(erased, head)
        yield {"method": method, "head": "refitted"} | _refitted(erased, head, sample)


def _refitted(bench: Bench, model: Classifier, sample: pd.DataFrame) -> Row:
    head = LinearProbe().fit(bench.encode(model, sample), sample["task"])
    return task_scores(bench, lambda rows: head.decision_function(bench.encode(model, rows)).cpu())


def _summarised(table: pd.DataFrame, kappa: float) -> pd.DataFrame:
    minority = metrics.minority_accuracy(table[group_columns("task")])
    clean = minority[table["method"] == "clean"].mean()
    summary = table[["method", "head", "seed", "strength"]].assign(
        minority=minority,
        psi=metrics.spuriousness(minority, clean, signed=True),
        adversary=table["adversary"],
        fresh_probe=metrics.accuracy_at_kappa(table[group_columns("probe")], kappa),
    )
    return summary.join(table.drop(columns=summary.columns, errors="ignore"))


def _presets(profile: str, settings: Settings) -> Settings:
    point = {"corpus": StrengthConfig.corpus, "model": SMALLEST_MODEL, **settings}
    presets = {
        **real_text.size_presets(profile, point),
        "learning_rate": real_text.paper_rate(point),
    }
    if profile == "smoke":
        strengths = {"paper_strengths": (1.0,), "strong_strengths": (0.1, 0.3)}
        return presets | strengths | {"epochs": 2, "learning_rate": 1e-3, "seeds": 2}
    if profile == "paper":
        return presets | {"epochs": 20}
    if point["model"] == SMALLEST_MODEL and point.get("kappa", 0.9) != 0.9:
        return presets | _CHOSEN.get(point["corpus"], {})
    return presets


STRENGTH = Experiment(
    name="adversary-strength",
    summary="The paper's adversary and a stronger one, on corpora with a real shortcut",
    version=1,
    config=StrengthConfig,
    compute=compare,
    grids={
        "smoke": [{"corpus": "synthetic"}],
        "laptop": [
            {"kappa": KAPPAS, "corpus": real_text.SHORTCUT_CORPORA},
            MINILM_CELLS,
            GENTLE_CELL,
            BETWEEN_CELL,
        ],
        "paper": [
            {
                "model": [real_text.MINILM, real_text.ROBERTA],
                "kappa": KAPPAS,
                "corpus": real_text.SHORTCUT_CORPORA,
            }
        ],
    },
    presets=_presets,
    tolerance=0.05,
    axes=("method", "head", "strength"),
    pinned_model=real_text.MINILM,
)
