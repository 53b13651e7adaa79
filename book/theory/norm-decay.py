# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Many projections can leave nothing
#
# **INLP keeps projecting until no probe works. What is left at the end?**
#
# Perhaps nothing. Each step deletes a whole dimension, however faint the signal that chose it. And as
# long as the task's features say anything about the concept, a probe will find them, and they go next.

# %% tags=["parameters"]
seed = 0
dimension = 3  # of each block
instances = 50

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import PALETTE, ledger, show, start
from repro.study.display import geometry as draw

start()

# %% [markdown]
# ## Two steps in two dimensions
#
# The first step flattens our eight reviews onto a line. Along that line the comedies still lie further
# to one side, on average. So a second probe points along it, and the second step leaves only the origin.

# %%
import numpy as np

from repro.study.claims.outcome import Draws
from repro.theory import max_margin
from repro.theory.datasets import FIGURE_1, UNSHRUNK
from repro.theory.nullspace import projection, run_inlp, separation_after, signal

steps = run_inlp(FIGURE_1.Z, FIGURE_1.c)
for step in steps:
    before, after = np.linalg.norm(step.before), np.linalg.norm(step.after)
    print(f"the norm falls from {before:.2f} to {after:.2f}")
assert np.allclose(steps[-1].after, 0)

# %% tags=["hide-input"]
fig, axes = draw.planes("Step 1: onto a line", "Step 2: onto the origin", extent=4.6)
for ax, step in zip(axes, steps, strict=True):
    draw.boundary(ax, step.direction, "the probe's boundary", "red")
    draw.points(ax, FIGURE_1, step.before, alpha=0.4)
    draw.points(ax, FIGURE_1, step.after)
    draw.arrows(ax, step.before, step.after)
draw.legend(fig)
show(
    fig,
    name="two-projections",
    table=draw.table(
        {"start": FIGURE_1.Z, "step 1": steps[0].after, "step 2": steps[1].after}
        | {"probe 1": steps[0].direction, "probe 2": steps[1].direction},
        FIGURE_1,
    ),
    caption="Each step moves the faint points to the solid ones. In two dimensions, two steps "
    "leave nothing of the concept, and nothing of the task.",
    alt="Points projected onto a slanted line, and then along that line to the origin.",
)

# %% [markdown]
# That is the second part of Theorem 3.2 in {cite:t}`kumar2022`: each step shrinks the representation,
# and after enough steps every point can be zero. The warning is right. Making it exact shows when INLP
# stops.
#
# (no-second-probe)=
# ## Later probes must allow mistakes
#
# After the first step in {numref}`fig-two-projections`, the colours overlap along the line. That is no
# accident.
#
# ```{prf:proposition} one step ends separability
# :label: proposition-one-step-ends-separability
# :nonumber:
# After the max-margin probe is projected out, no classifier without a bias separates the concept
# labels.
# ```
#
# ```{dropdown} Proof
# By {ref}`the margin fact <margin-fact>`, $w = \sum_i \lambda_i s_i$, where $s_i = c_i z_i$ and the
# $\lambda_i \ge 0$ are not all zero. Apply $P$, and use $Pw = 0$:
#
# $$\sum_i \lambda_i \, P s_i = 0.$$
#
# Dividing by $\sum_i \lambda_i$ puts the origin in the convex hull of the projected signed points.
# By the same fact, they are not separable. ∎
# ```

# %%
probe, task_axis = max_margin(FIGURE_1.Z, FIGURE_1.c), np.array([1, 0])
assert not separation_after(FIGURE_1.Z, FIGURE_1.c, probe).separable
assert separation_after(FIGURE_1.Z, FIGURE_1.c, task_axis).separable  # a control

# %% [markdown]
# So there is no second max-margin probe in the strict sense. The theorem has to be read as being about
# a *soft* loss, one that allows mistakes, which is what the paper's experiments use. From step 2 on, we
# use the logistic loss with a small penalty on the weights.
#
# ```{dropdown} The paper's two definitions of a max-margin probe
# They agree on separable data, and neither helps here.
#
# - **The shortest $w$ that gives every point a score of at least 1** (Equations 3 and 4). No such $w$
#   exists.
# - **The unit vector whose lowest score is highest** (Equation 5). Every $w$ gives some point a score of
#   zero or less. The direction just removed already achieves zero, since it scores every point zero.
#   INLP could pick it for ever, and remove nothing more.
# ```
#
# (inlp-stops)=
# ## Where INLP stops
#
# The paper argues that a falling norm tends to zero. A falling sequence need not, so we count
# dimensions instead.
#
# ```{prf:theorem} Kumar 3.2, part 2, for logistic probes
# :label: theorem-3-2-part-2-repaired
# :nonumber:
# Let each probe minimise the mean logistic loss plus $\frac{\rho}{2} \|w\|^2$, with $\rho > 0$ and
# no bias.
#
# 1. The probe is zero if and only if $\sum_i c_i z_i = 0$. Then INLP stops.
# 2. Otherwise the step strictly lowers $\sum_i \|z_i\|^2$, and lowers the rank of the data by one.
#
# So INLP stops within $d$ steps. Every point ends at zero, unless $\sum_i c_i z_i$ vanishes first.
# ```
#
# ```{dropdown} Proof
# The objective is strictly convex, so the probe is the one point where its gradient vanishes:
#
# $$\rho\, w = \frac1n \sum_i \sigma(-c_i\, w \cdot z_i)\, c_i z_i,$$
#
# where $\sigma$ is the logistic function. At $w = 0$ the right side is
# $\frac{1}{2n} \sum_i c_i z_i$, which proves the first claim.
#
# The equation also puts $w$ in the span of the data. If $w \ne 0$, it cannot be orthogonal to that
# span, so some point has $u \cdot z_i \ne 0$. By Pythagoras that point shrinks, and none
# grows.
#
# The projected data span the part of the old span that is orthogonal to $w$, which has one
# dimension fewer. The rank starts at no more than $d$, and rank zero means that every point is
# zero. ∎
# ```
#
# With balanced classes, $\sum_i c_i z_i = 0$ says that the concept's two classes have the same mean.
# So INLP runs until the gap of {ref}`the first chapter <one-idea>` is zero in every direction that is
# left. It hides the concept, and pays with the task. Here it is on random data.

# %%
datasets = Draws(seed, dimension, instances).aligned
runs = [run_inlp(data.Z, data.c) for data in datasets]
ranks = [np.linalg.matrix_rank(step.after, tol=1e-7) for step in runs[0]]
print("rank after each step:", *ranks)

# %% tags=["hide-input"]
decay = pd.DataFrame(
    [
        (number, count, np.linalg.norm(Z) / np.linalg.norm(data.Z), signal(Z, data.c))
        for number, (data, run) in enumerate(zip(datasets, runs, strict=True))
        for count, Z in enumerate([data.Z, *(step.after for step in run)])
    ],
    columns=["dataset", "projections", "relative norm", "signal"],
)
fig, (norm, seen) = plt.subplots(1, 2, sharex=True)
style = {"color": PALETTE["blue"], "alpha": 0.25, "linewidth": 1}
for _, run in decay.groupby("dataset"):
    norm.plot("projections", "relative norm", data=run, **style)
    seen.semilogy("projections", "signal", data=run[:-1], **style)
norm.set(xlabel="projections", ylabel="norm, relative to the start", title="What is left")
seen.set(xlabel="projections", ylabel="length of the mean of $c\\,z$", title="What the probe sees")
norm.locator_params(axis="x", integer=True)
show(
    fig,
    name="norm-decay",
    table=decay,
    caption="One line for each dataset. The concept's signal fades, but each step removes "
    "a whole dimension all the same.",
    alt="Norms that fall steadily with each projection, and a signal that falls on a log scale.",
)

# %% [markdown]
# On real encoders the norm stops short of zero. The paper reports this in Appendix F.2 (early G.2), and
# puts it down to features that say nothing about the concept, which INLP never touches. Our runs stop
# when the signal falls to a hundred-millionth of the data's scale. Try `dimension = 20`, where that
# happens while dimensions remain.
#
# (unshrunk-points)=
# ## Does every point shrink?
#
# The paper's route to the theorem is a lemma about single points. The exact form is Pythagoras.
#
# ```{prf:lemma} Kumar C.2 [early D.2], with its condition
# :label: lemma-c-2
# :nonumber:
# Projecting out a unit vector $u$ gives
#
# $$\|Pz\|^2 = \|z\|^2 - (u \cdot z)^2.$$
#
# So a step shrinks every point that does not lie exactly on the probe's boundary. If the probe is
# orthogonal to all the earlier ones, these are the points that had $u \cdot z \ne 0$ before any step.
# ```
#
# ```{dropdown} Proof
# The vector $z$ is the sum of $Pz$ and $(u \cdot z)\, u$, which are orthogonal. The earlier steps
# subtracted multiples of the earlier probes from $z$. If those are orthogonal to $u$, then $u \cdot z$
# is what it was at the start. ∎
# ```
#
# (oblique-probe)=
# The early text says that a probe in a new direction shrinks *every* non-zero point. The revised one
# asks that the point begin with a component along that probe. Each has an exception, which needs an
# exact tie. Take three points with two task columns and one concept column.
#
# | At the start | After step 1 | After step 2 |
# |---|---|---|
# | $(1, 1, 1)$ | $(0, 1, 0)$ | $(0, 1, 0)$ |
# | $(1, -1, 1)$ | $(0, -1, 0)$ | $(0, -1, 0)$ |
# | $(-1, 0, 3)$ | $(-2, 0, 2)$ | $(0, 0, 0)$ |
#
# The first probe points along $(1, 0, 1)$, and the second along $(-1, 0, 1)$. Two points lie on the
# second's boundary, and keep their length. The revised lemma excludes them, since they never had a
# component along it. But it allows a second probe that overlaps the first. The probe $(0, 0, 1)$
# classifies the projected points just as well, meets its hypotheses, and does not move them either.

# %%
assert UNSHRUNK.assumptions()["3.2"] and UNSHRUNK.assumptions()["3.3"]
first, second = run_inlp(UNSHRUNK.Z, UNSHRUNK.c)
assert np.allclose(second.after[:3], [[0, 1, 0], [0, -1, 0], [0, 0, 0]])

oblique = np.array([0, 0, 1])
assert np.allclose(first.after[:3] @ oblique, [0, 0, 2]) and UNSHRUNK.Z[0] @ oblique != 0
assert np.allclose(first.after[0] @ projection(oblique), first.after[0])

# %% [markdown]
# ## The check
#
# Projecting out *any* direction lowers the norm, so a falling norm would test nothing. We add a column
# that says nothing about the concept, by listing each point twice with opposite values there. INLP must
# work through the other columns, and stop without touching that one.

# %%
from repro.study.claims.theory import check, confirmed

rows = check("norm-decay", seed, dimension, instances)
assert confirmed(rows)

# %% tags=["remove-input"]
ledger(rows)

# %% [markdown]
# ## Exercise
#
# ```{exercise}
# :label: ex-one-step
# Which single direction could you project out so that the next logistic probe is zero?
# ```
#
# ```{solution} ex-one-step
# :class: dropdown
# Take $u$ along $g = \sum_i c_i z_i$. Then $\sum_i c_i P z_i = Pg = 0$, and INLP stops at once.
# With balanced classes $g$ is along the difference of the class means, and this is
# {doc}`mean projection <mean-projection>`.
# ```
#
# ## The answer
#
# INLP removes a dimension at each step until the concept's classes have the same mean. That can take
# every dimension, the task's included.
