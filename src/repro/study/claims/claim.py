"""A row of the ledger, and how the check of a mathematical statement becomes one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TypeVar

import yaml

from repro.errors import InputError
from repro.theory.datasets import Draws

T = TypeVar("T")


class Verdict(StrEnum):
    HOLDS = "holds"
    CONDITIONAL = "holds with a condition"
    FAILS = "fails as stated"
    REPRODUCED = "reproduced"
    PARTLY = "partly reproduced"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"  # an interval is too wide to decide
    NOT_TESTED = "not tested"  # the experiment ran, but its premise failed
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Claim:
    """What a paper says, what we found, and the page of the book that shows it.

    `rule` states how an empirical verdict follows from the tables, and `setup` how our
    experiment differs from the paper's. `evidence` is the label of the figure or section that
    shows it. On a row about Kumar et al., `revised` says what their revised text did to the
    claim: "unchanged", "mended", "replaced", "dropped" or "new".
    """

    source: str
    claim: str
    paper: str
    ours: str = ""
    verdict: Verdict = Verdict.NOT_RUN
    page: str = ""
    rule: str = ""
    setup: str = ""
    revised: str = ""
    evidence: str = ""


def read_rows(file: str, rules: Mapping[str, object], use: Callable[..., T]) -> list[T]:
    """`use(claim, rule, **run)` for each row of a file in `rows/`.

    A row has the fields of a `Claim`, with `setup` as a list of sentences. `rule` is a key of
    `rules`. `run` holds an experiment's `name`, the settings of its cells, and perhaps a `cause`;
    for a check of Part I it holds the check's options.
    """
    found = []
    for row in yaml.safe_load((Path(__file__).parent / "rows" / file).read_bytes())["rows"]:
        rule, run, setup = rules[row.pop("rule")], row.pop("run", {}), row.pop("setup", [])
        found.append(use(Claim(**row, setup=" ".join(setup)), rule, **run))
    return found


_RULES = {
    Verdict.HOLDS: "The check passes on every instance, and fails on a control: {}.",
    Verdict.CONDITIONAL: (
        "The wording has two readings. The check passes on every instance under one, and fails "
        "under the other: {}."
    ),
    Verdict.FAILS: (
        "An example meets the printed hypotheses and breaks the conclusion: {}. The repaired "
        "statement passes on every instance."
    ),
}


@dataclass(frozen=True)
class Outcome:
    """A check that was run on many instances and on one adverse case.

    Attributes:
        ours: What was measured, with `{}` where the tally of `passes` goes.
        passes: The check of the statement (as repaired, if it needs repair) on each instance.
        adverse: The adverse case, in words. It is never one of the instances.
        adverse_passes: The check on that case.
        means: What follows if that case fails. HOLDS if it breaks a printed hypothesis,
            CONDITIONAL if it reads the wording in another way, FAILS if it does neither.
        premise: Whether the instances, and a counterexample, meet the hypotheses.
    """

    ours: str
    passes: Sequence[object]
    adverse: str
    adverse_passes: object
    means: Verdict = Verdict.HOLDS
    premise: object = True

    def fill(self, row: Claim) -> Claim:
        tally = sum(map(bool, self.passes))
        verdict, rule = self.means, _RULES[self.means].format(self.adverse)
        if not self.premise:
            verdict, rule = Verdict.NOT_TESTED, "An instance misses the statement's hypotheses."
        elif not 0 < tally == len(self.passes):
            verdict, rule = Verdict.NOT_REPRODUCED, "The check must pass on every instance."
        elif self.adverse_passes:
            verdict, rule = Verdict.NOT_REPRODUCED, f"The check must fail on {self.adverse}."
        ours = self.ours.replace("{}", f"{tally} of {len(self.passes)}")
        return replace(row, ours=ours, verdict=verdict, rule=rule)


class Statement:
    """A row that is still to be judged, and the check that judges it."""

    def __init__(self, row: Claim, check: Callable[..., Outcome], **options: object) -> None:
        self.row, self.check = row, partial(check, **options)

    def judge(self, draws: Draws) -> Claim:
        try:
            return self.check(draws).fill(self.row)
        except InputError as error:  # the constructions refuse data that miss their hypotheses
            return replace(self.row, ours=f"The check stopped: {error}", verdict=Verdict.NOT_TESTED)
