"""The book's experiments, by name: every `Experiment` that a module of this package defines."""

from importlib import import_module
from pkgutil import iter_modules

from repro.errors import InputError
from repro.study.runs import Experiment

EXPERIMENTS = {
    found.name: found
    for module in iter_modules(__path__, f"{__name__}.")
    for found in vars(import_module(module.name)).values()
    if isinstance(found, Experiment)
}


def experiment(name: str) -> Experiment:
    if name not in EXPERIMENTS:
        raise InputError(f"There is no experiment {name!r}: choose from {', '.join(EXPERIMENTS)}.")
    return EXPERIMENTS[name]
