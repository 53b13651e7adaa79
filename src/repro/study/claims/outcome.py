"""The check of a mathematical statement: its instances, and the row that it gives the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from repro.study.claims.claim import Claim, Verdict
from repro.theory.datasets import Dataset, random_dataset
from repro.validation import require_whole_number

RULES = {
    Verdict.HOLDS: "The check passes on every instance, and fails on a control: {}.",
    Verdict.CONDITIONAL: "The check passes on every instance, and fails on the exception: {}.",
    Verdict.FAILS: (
        "An example meets the printed hypotheses and breaks the conclusion: {}. The repaired "
        "statement passes on every instance."
    ),
}


@dataclass(frozen=True, eq=False)
class Draws:
    """The random instances of a check. Equal arguments give equal instances."""

    seed: int
    dimension: int
    instances: int

    def __post_init__(self) -> None:
        for name, least in [("seed", 0), ("dimension", 1), ("instances", 1)]:
            require_whole_number(getattr(self, name), name, least)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def datasets(self, d_m: int = 0, d_p: int = 0, **options: Any) -> list[Dataset]:
        """Draws of `random_dataset`. A block is ``dimension`` wide unless told otherwise."""
        rng, widths = self.rng(), (d_m or self.dimension, d_p or self.dimension)
        return [random_dataset(rng, *widths, **options) for _ in range(self.instances)]

    @cached_property
    def aligned(self) -> list[Dataset]:
        """Datasets that meet Assumptions 3.1 to 3.4, B.1 and B.2."""
        return self.datasets(aligned=True)


class Outcome(NamedTuple):
    """A check that was run on many instances and on one adverse case.

    Attributes:
        ours: What was measured, with `{}` where the tally of `passes` goes.
        passes: The check of the statement (as repaired, if it needs repair) on each instance.
        adverse: The adverse case, in words. It is never one of the instances.
        adverse_passes: The check on that case.
        means: What follows if that case fails. HOLDS if it breaks a printed hypothesis.
            CONDITIONAL if it needs an exact tie, or is one of two natural readings of the words.
            FAILS if it is neither.
    """

    ours: str
    passes: Sequence[object]
    adverse: str
    adverse_passes: object
    means: Verdict = Verdict.HOLDS

    def fill(self, row: Claim) -> Claim:
        tally = sum(map(bool, self.passes))
        verdict, rule = self.means, RULES[self.means].format(self.adverse)
        if self.adverse_passes or not 0 < tally == len(self.passes):
            verdict = Verdict.NOT_REPRODUCED
            rule = f"The check must pass on every instance, and fail on {self.adverse}."
        ours = self.ours.replace("{}", f"{tally} of {len(self.passes)}")
        return replace(row, ours=ours, verdict=verdict, rule=rule)
