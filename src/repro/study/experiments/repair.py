"""Ways to stop a classifier from using a concept, compared on the same rows."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import torch
from torch import nn
from tqdm import trange

from repro import metrics
from repro.models import Adversary, Classifier, Schedule, train_epochs
from repro.study.experiments import scenarios
from repro.study.experiments.adversarial import choose_strength
from repro.study.experiments.bench import log_odds
from repro.study.experiments.scenarios import Array, Head, Sample, ScenarioConfig
from repro.study.experiments.verdicts import fitted_erasers
from repro.study.runs import Experiment
from repro.study.runs.grid import Settings
from repro.tensors import seeded

SCENARIOS = ["gaussian", "planted", "cebab"]
STRENGTHS = (0.1, 0.5, 1.0, 2.0)

_HIDDEN_WIDTH = 50

Row = dict[str, object]

Model = Callable[[Array], Array]


def compare(config: ScenarioConfig, device: torch.device) -> pd.DataFrame:
    """A row for each method, way of getting its head, and seed."""
    scenario, table = scenarios.scenario(config, device), []
    for seed in trange(config.seeds, leave=False, delay=5):
        rng = np.random.default_rng(seed)
        train, balanced = (scenario.draw(kappa, "pool", rng) for kappa in (config.kappa, 0.5))
        validation, test = (scenario.draw(0.5, part, rng) for part in ("validation", "test"))
        clean = Head.trained(balanced.vectors, balanced.task)
        reference = metrics.minority_accuracy(_groups(clean, test))
        models: list[tuple[str, str, Model]] = [
            ("clean", "refitted", clean),
            *_linear(train, seed, rng),
            *_adversarial(train, validation, clean, seed, device),
        ]
        table += [
            {"method": method, "head": head, "seed": seed} | _measure(model, test, reference)
            for method, head, model in models
        ]
    return pd.DataFrame(table)


def _linear(train: Sample, seed: int, rng: np.random.Generator) -> Iterator[tuple[str, str, Model]]:
    erm = Head.trained(train.vectors, train.task)
    yield "ERM", "refitted", erm
    for name, eraser in fitted_erasers(train, seed).items():
        refitted = Head.trained(eraser.transform(train.vectors), train.task)
        yield name, "frozen", _composed(erm, eraser.transform)
        yield name, "refitted", _composed(refitted, eraser.transform)
    groups = pd.Series(range(len(train.task))).groupby([train.task, train.concept])
    kept = groups.sample(int(groups.size().min()), random_state=rng).to_numpy()
    yield "group-balanced", "refitted", Head.trained(train.vectors[kept], train.task[kept])


def _adversarial(
    train: Sample, validation: Sample, clean: Head, seed: int, device: torch.device
) -> Iterator[tuple[str, str, Model]]:
    """An adversary needs a layer to act on, so ERM is run with that layer too."""
    models = {strength: _network(train, strength, seed, device) for strength in (0.0, *STRENGTHS)}
    groups = np.array([_groups(model, validation) for model in models.values()])
    sweep = {
        "strength": list(models),
        "validation_accuracy": groups.mean(1),
        "validation_minority": metrics.minority_accuracy(groups),
    }
    target = metrics.minority_accuracy(_groups(clean, validation))
    yield "ERM, hidden layer", "refitted", models[0.0]
    yield "adversarial", "refitted", models[choose_strength(pd.DataFrame(sweep), target)]


def _network(train: Sample, strength: float, seed: int, device: torch.device) -> Model:
    with seeded(seed):
        layer = nn.Sequential(nn.Linear(train.vectors.shape[1], _HIDDEN_WIDTH), nn.ReLU())
    model = Classifier(layer, _HIDDEN_WIDTH, seed=seed).to(device)
    inputs, task = torch.tensor(train.vectors).float(), torch.tensor(train.task)
    adversary = Adversary(_HIDDEN_WIDTH, torch.tensor(train.concept), strength, seed=seed)
    schedule = Schedule(epochs=20, learning_rate=5e-3, batch_size=128, clip=None, seed=seed)
    list(train_epochs(model, inputs, task, schedule, adversary if strength else None))
    return lambda X: log_odds(model.head(model.encode(torch.tensor(X).float()))).numpy()


def _composed(head: Model, erase: Model) -> Model:
    return lambda X: head(erase(X))


def _groups(model: Model, rows: Sample) -> Array:
    return metrics.group_accuracies((model(rows.vectors) > 0) == rows.task, rows.task, rows.concept)


def _measure(model: Model, test: Sample, reference: float) -> Row:
    groups = _groups(model, test)
    return {
        "balanced": groups.mean(),
        "worst_group": groups.min(),
        "psi": metrics.spuriousness(metrics.minority_accuracy(groups), reference, signed=True),
        "edit_effect": scenarios.edit_effect(model(test.vectors), model(test.edited), test),
    }


_GRID: list[Settings] = [{"scenario": SCENARIOS}]
REPAIR = Experiment(
    name="repair",
    summary="Every removal method, by worst-group accuracy and ψ",
    version=1,
    config=ScenarioConfig,
    compute=compare,
    grids={"smoke": [{"scenario": "planted"}], "laptop": _GRID, "paper": _GRID},
    presets=scenarios.presets,
    tolerance=0.1,
)
