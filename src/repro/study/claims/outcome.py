"""How the check of a mathematical statement becomes a row of the ledger."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from repro.study.claims.claim import Claim, Verdict

RULES = {
    Verdict.HOLDS: "The check passes on every instance, and fails on a control: {}.",
    Verdict.CONDITIONAL: "The check passes on every instance, and fails on the exception: {}.",
    Verdict.FAILS: (
        "An example meets the printed hypotheses and breaks the conclusion: {}. The repaired "
        "statement passes on every instance."
    ),
}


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
