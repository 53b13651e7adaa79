"""How the check of a mathematical statement becomes a row of the ledger."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from repro.errors import InputError
from repro.study.claims.claim import Claim, Verdict
from repro.theory.datasets import Draws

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
