"""The checks of Part I on probes: what they pick up, and what projecting them out does.

The rows of `rows/theory.yaml` name them.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from repro.study.claims.claim import Verdict
from repro.study.claims.outcome import Draws, Outcome
from repro.theory import margin_points, max_margin, sign_points, unit
from repro.theory.datasets import BALANCED, UNSHRUNK, WIDE, Dataset, Problem, random_dataset
from repro.theory.leakage import Tilt, blocking_pairs, measure_leak, tilt
from repro.theory.nullspace import (
    Step,
    mixes,
    projection,
    run_inlp,
    separation_after,
    sgd_path,
    signal,
)

_BALANCED = "the points (1, 1) and (1, −1), where the other block cannot help the margin"


def with_idle_block(data: Dataset) -> Dataset:
    """Each point twice, with ``z_p`` and with ``-z_p``, so that this block predicts no label."""
    z_m, z_p = np.vstack([data.z_m, data.z_m]), np.vstack([data.z_p, -data.z_p])
    return Dataset(z_m, z_p, np.tile(data.y, 2), np.tile(data.c, 2))


def bound_is_tight(family: Tilt) -> bool:
    """Whether the margin widens at several values above the bound, and not just below it."""
    bound = family.bound
    alphas = bound + (1 - bound) * np.array([-0.01, 0.01, 0.5, 0.99])
    below, *above = (family.scores(alpha).min() > 1 for alpha in alphas)
    return bound < 1 and all(above) and (bound == 0 or not below)


def _sufficiency(draws: Draws, *, of_probe: bool) -> Outcome:
    """Kumar Lemmas 3.1 and B.1. A classifier uses a block that separates its margin points."""
    control, *problems = (
        data.for_probe if of_probe else data.for_head for data in [BALANCED, *draws.aligned]
    )
    return Outcome(
        "It leaks, and our bound on the tilt is exact, in {} datasets.",
        [measure_leak(problem).leaks and bound_is_tight(tilt(problem)) for problem in problems],
        _BALANCED,
        measure_leak(control).leaks,
    )


def _necessity(draws: Draws, *, of_probe: bool) -> Outcome:
    """Kumar Lemmas B.2 and B.3. With one causal column, a classifier leaks only then."""
    tied = partial(draws.datasets, kappa=0.5, ties=2 * draws.dimension + 1)
    problems = [d.for_probe for d in tied(d_p=1)] if of_probe else [d.for_head for d in tied(d_m=1)]
    leaks, wide = [measure_leak(problem) for problem in problems], measure_leak(WIDE)
    return Outcome(
        f"The condition predicts {{}} classifiers, of which "
        f"{sum(not leak.leaks for leak in leaks)} are clean.",
        [leak.leaks == leak.tempted for leak in leaks],
        "two causal columns",
        wide.leaks == wide.tempted,
    )


def blocked_problem(rng: np.random.Generator, d_spurious: int, *, same_class: bool) -> Problem:
    """One causal column, and two margin points that no spurious direction can both help."""
    problem = random_dataset(rng, 1, d_spurious, ties=2).for_head
    causal, spurious, labels = problem
    first, second = margin_points(causal, labels)
    side = 1 if same_class else -1
    causal[second] = labels[second] = side * labels[first]
    spurious[second] = -side * rng.uniform(0.2, 2) * spurious[first]
    return problem


def _blocked(draws: Draws, *, same_class: bool) -> Outcome:
    """Kumar Lemmas B.4 and B.5. Two opposed margin points keep a classifier clean."""
    rng, passes, freed = draws.rng(), [], []
    for _ in range(draws.instances):
        problem = blocked_problem(rng, draws.dimension, same_class=same_class)
        pairs = blocking_pairs(problem, same_class=same_class)
        passes.append(pairs and not measure_leak(problem).leaks)
        problem.causal[[first for first, _ in pairs]] *= 2
        freed.append(not measure_leak(problem).leaks)
    control = "the same data, with one of the two points moved off the margin"
    return Outcome("Clean in {} datasets.", passes, control, any(freed))


def _mixes(draws: Draws) -> Outcome:
    """Kumar Theorem 3.2, part 1(a). One step of INLP mixes the task and concept blocks."""
    ours = "Both blocks of every point change in {} datasets."
    return Outcome(ours, [mixes(data) for data in draws.aligned], _BALANCED, mixes(BALANCED))


def _wrong_block(draws: Draws) -> Outcome:
    """Kumar Theorem 3.2, part 1(b). A probe with no concept weight takes the task block alone."""

    def hits_the_task_alone(data: Dataset) -> bool:
        after = data.Z @ projection(max_margin(data.Z, data.c))
        z_m, z_p = np.hsplit(after, [draws.dimension])
        return np.allclose(z_p, data.z_p) and np.linalg.matrix_rank(z_m, 1e-8) < draws.dimension

    loud = [replace(data, z_m=100 * data.z_m) for data in draws.datasets(kappa=1)]
    return Outcome(
        "True in {} datasets whose concept block predicts nothing. Under the theorem's own "
        "assumptions the case cannot arise.",
        [hits_the_task_alone(with_idle_block(replace(data, c=data.y))) for data in draws.aligned],
        "a concept block that separates the concept, beside a task block that does so at 100 times "
        "the scale",
        any(map(hits_the_task_alone, loud)),
    )


def _not_invertible(draws: Draws) -> Outcome:
    """Kumar Lemma C.1. A step of INLP is irreversible."""
    steps = [projection(max_margin(data.Z, data.c)) for data in draws.aligned]
    halved = (steps[0] + np.eye(len(steps[0]))) / 2
    control, *passes = (np.linalg.matrix_rank(P, 1e-10) == len(P) - 1 for P in [halved, *steps])
    adverse = "a map that removes half of the probe's direction"
    return Outcome("Exactly one dimension is lost in {} datasets.", passes, adverse, control)


def _orthogonal(draws: Draws) -> Outcome:
    """Kumar Lemma C.3. Successive probes trained by SGD are orthogonal."""
    rng = draws.rng()

    def overlap(data: Dataset, spread: float = 0, *, convex: bool = True) -> float:
        u = unit(max_margin(data.Z, data.c))
        rest, start = sign_points(data.Z, data.c) @ projection(u), rng.normal(0, spread, len(u))
        return float(abs(unit(sgd_path(rest, start, rng, convex=convex)[-1]) @ u))

    from_elsewhere = np.median([overlap(data, 0.3) for data in draws.aligned])
    return Outcome(
        "True from a zero start in {} datasets, also for a loss that is not convex. From a random "
        f"start the median cosine is {from_elsewhere:.2f}.",
        [overlap(data) + overlap(data, convex=False) < 1e-10 for data in draws.aligned],
        "SGD from a random start, which the lemma's words allow as well as a zero start",
        from_elsewhere < 1e-10,
        Verdict.CONDITIONAL,
    )


def _destroys(draws: Draws) -> Outcome:
    """Kumar Theorem 3.2, part 2. Repeated steps of INLP can shrink every point to zero."""
    passes, vanished, rng = [], 0, draws.rng()
    for data in draws.aligned:
        # An extra column without signal must survive, which it would not under arbitrary probes.
        padded = with_idle_block(Dataset(data.Z, rng.normal(size=(len(data.c), 1)), data.y, data.c))
        steps = run_inlp(padded.Z, padded.c)
        rest, idle = np.hsplit(steps[-1].after, [-1])
        left = np.linalg.matrix_rank(rest, tol=1e-5)
        vanished += int(left == 0)
        passes.append(
            left == rest.shape[1] - len(steps)
            and signal(rest, padded.c) < 1e-6
            and np.allclose(idle, padded.z_p, atol=1e-5)
        )
    return Outcome(
        "With logistic probes, each step takes one dimension and a column that predicts nothing "
        f"survives, in {{}} datasets. Both blocks end at zero in {vanished}.",
        passes,
        "hard-margin probes at every step, of which there is never a second",
        any(separation_after(d.Z, d.c, max_margin(d.Z, d.c)).separable for d in draws.aligned),
        Verdict.CONDITIONAL,
    )


def _every_point_shrinks(draws: Draws) -> Outcome:
    """Kumar early Lemma D.2. A probe in a new direction shrinks every non-zero point."""
    control, *passes = (
        not any(step.unshrunk.size for step in run_inlp(data.Z, data.c))
        for data in [UNSHRUNK, *draws.aligned]
    )
    return Outcome(
        "True at every step in {} datasets.",
        passes,
        "points that lie exactly on the second probe's boundary",
        control,
        Verdict.CONDITIONAL,
    )


def _points_with_a_component_shrink(draws: Draws) -> Outcome:
    """Kumar Lemma C.2. So it does each such point that began with a component along it."""

    def moves_them(first: Step, step: Step) -> bool:
        return np.allclose(first.before[step.unshrunk] @ step.direction, 0)

    runs = [run_inlp(data.Z, data.c) for data in [*draws.aligned, UNSHRUNK]]
    first, u = runs[-1][0], np.eye(3)[2]
    oblique = Step(first.after, first.after @ projection(u), u)
    return Outcome(
        "True in {} datasets, for probes that are orthogonal to the earlier ones. The exception to "
        "the early lemma is among them.",
        [all(moves_them(run[0], step) for step in run) for run in runs],
        "points that lie exactly on the boundary of a second probe which overlaps the first",
        moves_them(first, oblique),
        Verdict.CONDITIONAL,
    )
