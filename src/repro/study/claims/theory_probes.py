"""The checks of Part I on probes: what they pick up, and what projecting them out does.

The rows of `rows/theory_probes.yaml` name them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from repro.study.claims.claim import Verdict, read_rows
from repro.study.claims.outcome import Outcome, Statement
from repro.theory import margin_points, max_margin
from repro.theory.datasets import (
    BALANCED,
    FIGURE_1,
    LEAKY,
    UNSHRUNK,
    WIDE,
    Dataset,
    Draws,
    Problem,
    random_dataset,
)
from repro.theory.leakage import Tilt, blocking_pairs, measure_leak, tilt
from repro.theory.nullspace import (
    Step,
    lost_dimensions,
    measure_mixing,
    projection,
    run_inlp,
    separation_after,
    signal,
)
from repro.theory.optimisers import overlaps

_BALANCED = "the points (1, 1) and (1, −1), where the other block cannot help the margin"
_COPIED = Dataset(LEAKY.z_m, LEAKY.z_m, LEAKY.y, LEAKY.c)


def _on_axes(psi: Callable[[np.ndarray, Dataset], float], data: Dataset) -> list[float]:
    """ψ of the task block's first column, and of the concept block's."""
    return [psi(axis, data) for axis in np.eye(data.Z.shape[1])[[0, data.z_m.shape[1]]]]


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
    """Kumar Lemmas 3.1 and C.5. A classifier uses a block that separates its margin points."""
    control, *problems = (
        d.for_probe if of_probe else d.for_head for d in [BALANCED, *draws.aligned]
    )
    leaks = [measure_leak(problem) for problem in problems]
    low, high = np.quantile([leak.share for leak in leaks], [0.1, 0.9])
    return Outcome(
        f"It leaks, and our bound on the tilt is exact, in {{}} datasets. The spurious weights "
        f"have {low:.2f} to {high:.2f} of its length (middle 80%).",
        [leak.leaks and bound_is_tight(tilt(p)) for leak, p in zip(leaks, problems, strict=True)],
        _BALANCED,
        measure_leak(control).leaks,
    )


def _necessity(draws: Draws, *, of_probe: bool) -> Outcome:
    """Kumar Lemmas C.1 and C.2. With one causal column, a classifier leaks only then."""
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
    """Kumar Lemmas C.3 and C.4. Two opposed margin points keep a classifier clean."""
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
    """Kumar Theorem 3.2. Part 1: one step of INLP mixes the task and concept blocks."""
    found = [measure_mixing(data) for data in draws.aligned]
    return Outcome(
        "Both blocks of every point change in {} datasets. The matrix that carries one into the "
        f"other has a median norm of {np.median([m.coupling for m in found]):.2f}, out of ½.",
        [step.mixes for step in found],
        _BALANCED,
        measure_mixing(BALANCED).mixes,
    )


def _wrong_block(draws: Draws) -> Outcome:
    """Kumar revised Theorem 3.2.

    Part 1(b): projecting out a probe with no concept weight damages the task block alone.
    """

    def hits_the_task_alone(data: Dataset) -> bool:
        after = data.Z @ projection(max_margin(data.Z, data.c))
        z_m, z_p = np.hsplit(after, [data.z_m.shape[1]])
        lost = np.linalg.matrix_rank(data.z_m) - np.linalg.matrix_rank(z_m, tol=1e-8)
        return bool(lost == 1) and np.allclose(z_p, data.z_p)

    idle = [with_idle_block(replace(data, c=data.y)) for data in draws.aligned]
    loud = [replace(data, z_m=100 * data.z_m) for data in draws.datasets(kappa=1)]
    arises = sum(map(hits_the_task_alone, loud))
    return Outcome(
        "True in {} datasets with an idle concept block. Under the theorem's own Assumption 3.2 "
        f"the case cannot arise: it does in {arises} of {len(loud)} datasets, although their task "
        "block separates the concept at 100 times the scale.",
        [hits_the_task_alone(data) for data in idle],
        "probes on data that meet Assumption 3.2",
        arises,
    )


def _not_invertible(draws: Draws) -> Outcome:
    """Kumar Lemma D.1. A step of INLP is irreversible."""
    steps = [projection(max_margin(data.Z, data.c)) for data in draws.aligned]
    return Outcome(
        "Exactly one dimension is lost in {} datasets.",
        [lost_dimensions(P) == 1 for P in steps],
        "a map that removes half of the probe's direction",
        lost_dimensions((steps[0] + np.eye(len(steps[0]))) / 2) == 1,
    )


def _destroys(draws: Draws) -> Outcome:
    """Kumar Theorem 3.2. Part 2: repeated steps of INLP can shrink every point to zero."""
    passes, vanished, second_probes, rng = [], 0, 0, draws.rng()
    can_empty = np.allclose(run_inlp(FIGURE_1.Z, FIGURE_1.c)[-1].after, 0)
    for data in draws.aligned:
        second_probes += separation_after(data.Z, data.c, max_margin(data.Z, data.c)).separable
        # An extra column without signal must survive, which it would not under arbitrary probes.
        padded = with_idle_block(Dataset(data.Z, rng.normal(size=(len(data.c), 1)), data.y, data.c))
        steps = run_inlp(padded.Z, padded.c)
        rest, idle = np.hsplit(steps[-1].after, [-1])
        left = np.linalg.matrix_rank(rest, tol=1e-5)
        vanished += int(left == 0)
        passes.append(
            can_empty
            and left == rest.shape[1] - len(steps)
            and signal(rest, padded.c) < 1e-6
            and np.allclose(idle, padded.z_p, atol=1e-5)
        )
    return Outcome(
        "With logistic probes, each step takes one dimension and an idle column survives, in {} "
        f"datasets. Both blocks end at zero in {vanished}. A second hard-margin probe exists in "
        f"{second_probes}.",
        passes,
        "hard-margin probes at every step",
        second_probes,
        Verdict.CONDITIONAL,
    )


def identity_error(step: Step) -> float:
    """How far the fall in a squared norm is from the squared component along the direction."""
    fall = (step.before**2 - step.after**2).sum(axis=1)
    return float(np.abs(fall - (step.before @ step.direction) ** 2).max())


def _every_point_shrinks(draws: Draws) -> Outcome:
    """Kumar Lemma D.2. A probe in a new direction shrinks every non-zero point."""
    second, met = run_inlp(UNSHRUNK.Z, UNSHRUNK.c)[-1], UNSHRUNK.assumptions()
    runs = [run_inlp(data.Z, data.c) for data in draws.aligned]
    return Outcome(
        f"{len(second.unshrunk)} of the {len(UNSHRUNK.c)} points of a counterexample stay put. "
        "The squared norm falls by (u·z)² in {} datasets.",
        [all(identity_error(step) < 1e-9 for step in run) for run in runs],
        "points that lie on the second probe's boundary",
        not second.unshrunk.size,
        Verdict.FAILS,
        premise=met["3.2"] and met["3.3"] and second.overlap < 1e-9,
    )


def _points_with_a_component_shrink(draws: Draws) -> Outcome:
    """Kumar revised Lemma C.2.

    A probe in a new direction shrinks each non-zero point that began with a component along it.
    """

    def moves_them(start: np.ndarray, now: np.ndarray, u: np.ndarray) -> bool:
        covered = (np.abs(start @ u) > 1e-6) & (np.linalg.norm(now, axis=1) > 1e-6)
        return bool(np.all(np.linalg.norm(now @ projection(u) - now, axis=1)[covered] > 1e-9))

    runs = [run_inlp(data.Z, data.c) for data in [*draws.aligned, UNSHRUNK]]
    first, oblique = runs[-1][0], np.eye(3)[2]
    # After a hard-margin step no lowest score is above zero, so a probe that reaches zero is best.
    is_a_probe = np.min(UNSHRUNK.c * (first.after @ oblique)) > -1e-9
    return Outcome(
        "True in {} datasets for probes that are orthogonal to the earlier ones, the early "
        "lemma's counterexample among them. An oblique probe can still leave a point in place.",
        [all(moves_them(run[0].before, s.before, s.direction) for s in run) for run in runs],
        "a second probe that keeps a component along the first",
        moves_them(first.before, first.after, oblique),
        Verdict.FAILS,
        premise=is_a_probe and abs(oblique @ first.direction) < 1 - 1e-9,
    )


def _orthogonal(draws: Draws) -> Outcome:
    """Kumar Lemma D.3. Successive probes trained by SGD are orthogonal."""
    *from_zero, started, adam = overlaps(draws).values()
    return Outcome(
        "True from a zero start in {} datasets, also with momentum or a loss that is not convex. "
        f"The median cosine is {np.median(started):.2f} from a random start, and "
        f"{np.median(adam):.2f} under Adam.",
        list(np.max(from_zero, axis=0) < 1e-10),
        "SGD from a random start",
        np.median(started) < 1e-10,
        Verdict.FAILS,
    )


STATEMENTS = read_rows("theory_probes.yaml", globals(), Statement)
