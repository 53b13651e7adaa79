"""The ledger's rows for Part I. Each has its verdict, and loses it when its machinery breaks."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from repro import erasure, theory
from repro.errors import InputError
from repro.study.claims.claim import Claim, Verdict
from repro.study.claims.outcome import Draws, Outcome
from repro.study.claims.theory import STATEMENTS, check, confirmed
from repro.theory import adversary, datasets, leakage, nullspace

BOOK = Path(__file__).parents[3] / "book"
HOLDS, CONDITIONAL, FAILS = Verdict.HOLDS, Verdict.CONDITIONAL, Verdict.FAILS


def swap(module, name, make):
    """A fault: wherever the package has bound this name, put `make(original)` in its place."""

    def apply(monkeypatch):
        original = getattr(module, name)
        for other in [m for path, m in sys.modules.items() if path.startswith("repro.")]:
            if vars(other).get(name) is original:
                monkeypatch.setattr(other, name, make(original))

    return apply


def attribute(owner, name, value):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, value)


def solver(wrong):
    """A solver that still separates the classes, or nearly, but misses the widest margin."""

    def broken(Z, y, right):
        signed = np.asarray(Z, dtype=float) * np.asarray(y)[:, None]
        w = wrong(right(Z, y), signed)
        return w / abs((signed @ w).min())

    return swap(theory, "max_margin", lambda right: lambda Z, y: broken(Z, y, right))


def first_axis(w, signed):
    """Never leaks: it keeps the first column that separates the classes alone."""
    return np.eye(len(w))[np.argmax(signed.min(axis=0) > 0)]


def always_tied(rng, *widths, aligned=False, ties=0, draw=datasets.random_dataset, **options):
    return draw(rng, *widths, **options | {"kappa": 0.5, "ties": 12})


def arbitrary_probe(Z, c):
    return np.random.default_rng(0).standard_normal(len(Z)) ** 3 @ Z


class Identity:
    def fit_transform(self, Z, concept):
        return Z


FAULTS = {
    "a solver that never leaks": solver(first_axis),
    "a solver that always leaks": solver(lambda w, signed: w + 0.01 * np.abs(w).max()),
    "no projection": swap(nullspace, "projection", lambda _: lambda w: np.eye(len(w))),
    "half a projection": swap(
        nullspace, "projection", lambda right: lambda w: (right(w) + np.eye(len(w))) / 2
    ),
    "arbitrary later probes": swap(nullspace, "logistic_probe", lambda _: arbitrary_probe),
    "SGD that forgets its start": swap(
        nullspace,
        "sgd_path",
        lambda right: lambda signed, w, rng, **options: right(signed, 0 * w, rng, **options),
    ),
    "steps that take nothing": swap(
        nullspace,
        "run_inlp",
        lambda right: lambda Z, c: [s._replace(after=s.before) for s in right(Z, c)],
    ),
    "no Assumptions 3.3 and 3.4": swap(datasets, "random_dataset", lambda _: always_tied),
    "no Assumption D.1": attribute(adversary.Encoders, "strength_limit", lambda self, sign: 5.0),
    "no bound on the tilt": attribute(leakage.Tilt, "steady_bound", 0.0),
    "no bound on the gain": attribute(adversary.Encoders, "gain_bound", 0.0),
    "an objective without its adversary": attribute(
        adversary.Encoders, "objective", lambda self, alpha, beta: self.margin_ratio(alpha)
    ),
    "a tilt away from the concept": swap(
        leakage, "tilt", lambda right: lambda problem, direction: right(problem, -direction)
    ),
    "an adversary that is not trained": swap(
        adversary,
        "trained_adversary",
        lambda _: lambda h, c, loss: adversary.fixed_adversary(h, c, -1, loss),
    ),
    "a loss of the wrong sign": lambda monkeypatch: monkeypatch.setitem(
        adversary.LOSSES, "max-margin", np.min
    ),
    "no MP": swap(erasure, "MeanProjection", lambda _: Identity),
    "MP for LEACE": swap(erasure, "Leace", lambda _: erasure.MeanProjection),
}
CLEAN, LEAKY = "a solver that never leaks", "a solver that always leaks"
UNALIGNED, BACKWARDS = "no Assumptions 3.3 and 3.4", "a tilt away from the concept"
HALF, IDLE = "half a projection", "steps that take nothing"
UNTRAINED = "an adversary that is not trained"

# Each row in order: its source, its verdict, what the revision did, and faults that must show.
ROWS = [
    ("Kumar Lemma 3.1", HOLDS, "unchanged", [LEAKY, CLEAN, UNALIGNED]),
    ("Kumar Lemma C.5", HOLDS, "unchanged", [LEAKY, CLEAN, UNALIGNED]),
    ("Kumar Lemma C.1", HOLDS, "unchanged", [LEAKY, CLEAN]),
    ("Kumar Lemma C.2", HOLDS, "unchanged", [LEAKY, CLEAN]),
    ("Kumar Lemma C.3", HOLDS, "unchanged", [LEAKY, CLEAN]),
    ("Kumar Lemma C.4", HOLDS, "unchanged", [LEAKY, CLEAN]),
    ("Kumar Theorem 3.2", HOLDS, "mended", [CLEAN, LEAKY, "no projection"]),
    ("Kumar revised Theorem 3.2", HOLDS, "new", [CLEAN, LEAKY, HALF]),
    ("Kumar Lemma D.1", HOLDS, "unchanged", [HALF]),
    ("Kumar Lemma D.3", CONDITIONAL, "unchanged", [HALF, "SGD that forgets its start"]),
    ("Kumar Theorem 3.2", CONDITIONAL, "unchanged", [LEAKY, HALF, "arbitrary later probes"]),
    ("Kumar Lemma D.2", CONDITIONAL, "mended", [IDLE, "arbitrary later probes"]),
    ("Kumar revised Lemma C.2", CONDITIONAL, "new", [IDLE]),
    ("Kumar Theorem 3.3", CONDITIONAL, "unchanged", [UNALIGNED, UNTRAINED]),
    (
        "Kumar revised Theorem 3.3",
        HOLDS,
        "new",
        [UNALIGNED, BACKWARDS, "no Assumption D.1", "an objective without its adversary"],
    ),
    ("Kumar revised Lemma D.1", HOLDS, "new", [UNALIGNED, "no bound on the tilt"]),
    ("Kumar Lemma E.1", FAILS, "dropped", [BACKWARDS, "no bound on the gain"]),
    ("Kumar Lemma E.2", HOLDS, "dropped", [BACKWARDS, "no bound on the gain"]),
    ("Kumar Lemma E.3", FAILS, "dropped", [BACKWARDS, "a loss of the wrong sign"]),
    ("Kumar Lemma E.4", HOLDS, "dropped", ["a loss of the wrong sign"]),
    ("Kumar Theorem 3.3", FAILS, "replaced", [UNALIGNED, UNTRAINED]),
    ("Dobrzeniecka Section 2.2", HOLDS, "", ["no MP"]),
    ("Dobrzeniecka Section 2.2", HOLDS, "", ["no MP"]),
    ("Dobrzeniecka Section 2.2", HOLDS, "", ["MP for LEACE"]),
]
PAIRS = list(zip(STATEMENTS, ROWS, strict=True))


def judged(statement, seed=0):
    row, test = statement
    return test(Draws(seed, dimension=3, instances=8)).fill(row)


@pytest.mark.parametrize(("statement", "expected"), PAIRS, ids=[row[0] for row in ROWS])
def test_every_statement_has_its_verdict_at_two_seeds(statement, expected):
    for row in (judged(statement), judged(statement, seed=1)):
        assert (row.source, row.verdict, row.revised) == expected[:3]
    assert expected[3]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a fault may divide by zero
@pytest.mark.parametrize(
    ("statement", "fault"),
    [pytest.param(s, fault, id=f"{row[0]}: {fault}") for s, row in PAIRS for fault in row[3]],
)
def test_a_fault_costs_the_row_its_verdict(statement, fault, monkeypatch):
    FAULTS[fault](monkeypatch)
    with suppress(InputError):  # the constructions refuse data that miss their hypotheses
        assert not confirmed([judged(statement)])


def test_every_row_points_to_evidence_on_a_page_that_names_it():
    for row, _ in STATEMENTS:
        page = (BOOK / f"{row.page}.py").read_text(encoding="utf-8")
        figures = [f"fig-{name}" for name in re.findall(r'name="(.+)",\n', page)]
        assert row.source.split()[-1] in page, row
        assert row.evidence in figures + re.findall(r"# \((.+)\)=", page), row


def test_the_numbers_follow_the_parameters():
    settings = [(0, 2, 5), (1, 2, 5), (0, 3, 5), (0, 2, 6)]
    found = [tuple(check("leaky-probes", *setting)) for setting in settings]
    assert len(set(found)) == len(settings)
    assert found[0] == tuple(check("leaky-probes", *settings[0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nowhere", 0, 2, 5), "mixing"),
        (("mixing", 0, 0, 5), "dimension"),
        (("mixing", 0, 2, 0), "instances"),
    ],
)
def test_bad_parameters(arguments, message):
    with pytest.raises(ValueError, match=message):
        check(*arguments)


@pytest.mark.parametrize(
    ("passes", "adverse_passes", "verdict"),
    [
        ([True, True], False, FAILS),
        ([True, False], False, Verdict.NOT_REPRODUCED),
        ([True, True], True, Verdict.NOT_REPRODUCED),
        ([], False, Verdict.NOT_REPRODUCED),
    ],
)
def test_a_verdict_needs_all_of_its_evidence(passes, adverse_passes, verdict):
    row = Outcome("{}", passes, "", adverse_passes, FAILS).fill(Claim("", "", ""))
    assert (row.verdict, row.ours) == (verdict, f"{sum(passes)} of {len(passes)}")
