# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # One projection mixes the blocks
#
# **A head ignores the concept. We remove the concept anyway, by projecting out a probe. Can that
# hurt?**
#
# It should do nothing, since the head never read the concept. But we do not remove the concept. We
# remove what the *probe* reads, and {doc}`probes leak <leaky-probes>`.
#
# A step of INLP {cite:p}`ravfogel2020` trains a probe $w$, takes its direction $u = w / \|w\|$, and
# replaces each $z$ by $Pz$, where $P = I - u u^\top$. This chapter follows the first step.

# %% tags=["parameters"]
seed = 0
dimension = 3  # of each block
instances = 100

# %% tags=["hide-input"]
from repro.study.display import PALETTE, ledger, say, show, start
from repro.study.display import geometry as draw

start()

# %% [markdown]
# ## The picture
#
# We rebuild Figure 1 (early 1a and 1b) of {cite:t}`kumar2022` from our eight reviews. The clean head
# predicts the sign of the task feature, and is always right.

# %%
import numpy as np

from repro.study.claims.outcome import Draws
from repro.theory import max_margin, sign_points, unit
from repro.theory.datasets import FIGURE_1
from repro.theory.nullspace import projection, sgd_path

u = unit(max_margin(FIGURE_1.Z, FIGURE_1.c))
projected = FIGURE_1.Z - np.outer(FIGURE_1.Z @ u, u)
accuracy = np.mean(np.sign(projected[:, 0]) == FIGURE_1.y)

# %% tags=["hide-input"]
fig, (before, after) = draw.planes("The probe is slanted", "After projection", extent=4.6)
draw.points(before, FIGURE_1)
draw.points(after, FIGURE_1, alpha=0.3)
draw.points(after, FIGURE_1, projected)
draw.arrows(after, FIGURE_1.Z[1:3], projected[1:3])
for name, point in zip("AB", FIGURE_1.Z[1:3], strict=True):
    after.annotate(name, point, xytext=(-14, -3), textcoords="offset points")
for ax in (before, after):
    draw.boundary(ax, [1, 0], "clean head", "black", style="--")
    draw.boundary(ax, u, "probe", "red")
draw.legend(fig)
show(
    fig,
    name="slanted-projection",
    table=draw.table({"before": FIGURE_1.Z, "after": projected, "probe": u}, FIGURE_1),
    caption="Projection slides every point onto the probe's boundary. A and B have the same task "
    "feature and different concepts. Afterwards they lie on opposite sides of the clean head.",
    alt="A slanted probe boundary, and two points projected to either side of a vertical line.",
)
say(
    f"A and B both had $z_m = 2$. They now have ${projected[1, 0]:.2f}$ and ${projected[2, 0]:.2f}$, "
    f"and the head's accuracy has fallen from 100% to {accuracy:.0%}. **A head that ignored the "
    "concept has come to depend on it.**"
)

# %% [markdown]
# (mixing-theorem)=
# ## The theorem
#
# ```{prf:theorem} Kumar 3.2, part 1(a) [early part 1]
# :label: theorem-3-2-part-1
# :nonumber:
# Let the concept block separate the concept, and let the task block help the clean probe's margin
# points (Assumptions 3.1 to 3.3). Project out the max-margin probe, whose direction is
# $u = (u_m, u_p)$. Then the new task block depends on the old concept block, and the reverse. Both
# blocks of every training point change.
# ```
#
# ```{dropdown} Proof
# Write $Pz = z - (u \cdot z)\, u$ block by block:
#
# $$
# \begin{aligned}
# z_m' &= z_m - (u \cdot z)\, u_m, \\
# z_p' &= z_p - (u \cdot z)\, u_p.
# \end{aligned}
# $$
#
# Since $u \cdot z = u_m \cdot z_m + u_p \cdot z_p$, the matrix that carries $z_p$ into $z_m'$ is
# $-u_m u_p^\top$. Its transpose carries $z_m$ into $z_p'$. By Lemma 3.1 neither $u_m$ nor $u_p$ is
# zero, so neither matrix is.
#
# The probe classifies every training point strictly, so $u \cdot z \ne 0$, and both of its blocks
# move. ∎
# ```
#
# Later steps cannot restore what this one took.
#
# ```{prf:lemma} Kumar C.1 [early D.1]
# :label: lemma-c-1
# :nonumber:
# The projection $P$ is not invertible: no matrix $Q$ has $QP = I$.
# ```
#
# ```{dropdown} Proof
# $Pu = u - (u \cdot u)\, u = 0$. So $QPu = 0 \ne u$, whatever $Q$ is. ∎
# ```
#
# ### Mixing need not change a prediction
#
# A clean head $v$ scores the projected point as
#
# $$v \cdot z_m' = v \cdot z_m - (u \cdot z)(v \cdot u_m).$$
#
# The second term holds the concept, unless $v \cdot u_m = 0$. But a prediction flips only if that term
# outweighs the first.

# %%
errors = 0
for data in Draws(seed, dimension, instances).aligned:
    z_m = (data.Z @ projection(max_margin(data.Z, data.c)))[:, :dimension]
    errors += np.any(data.y * (z_m @ max_margin(data.z_m, data.y)) <= 0)

# %% tags=["remove-input"]
say(
    f"One step flips a training prediction in {errors} of {instances} random datasets, whose margins "
    "are wide. The theorem promises mixing, and not a fall in accuracy."
)

# %% [markdown]
# (wrong-block)=
# ## Can the probe miss the concept altogether?
#
# The revised text adds a second case, which it calls very unlikely.
#
# ```{prf:theorem} Kumar 3.2, part 1(b)
# :label: theorem-revised-3-2-part-1-b
# :nonumber:
# Suppose that the probe has $u_p = 0$. One step of INLP leaves the concept block as it was, and
# removes the direction $u_m$ from the task block. If the task block is one column, it becomes zero.
# ```
#
# ```{dropdown} Proof, and why the case cannot arise
# Put $u_p = 0$ in the two equations of the first proof. The second becomes $z_p' = z_p$. In the first,
# $u_m$ is now a unit vector, so $z_m' = (I - u_m u_m^\top)\, z_m$, which has no component along $u_m$.
# With one column, $u_m = \pm 1$ and the matrix is zero. ∎
#
# By {ref}`the margin fact <margin-fact>`, $w_p = \sum_i \lambda_i\, c_i z_{p,i}$, with weights
# $\lambda_i \ge 0$ that are not all zero. If the concept block separates the concept, some $e$ has
# $c_i\, e \cdot z_{p,i} > 0$ for every point. So $e \cdot w_p > 0$, and $u_p \ne 0$.
# ```
#
# If the concept block separates the concept, this never happens exactly. It very nearly does when the
# concept's features are faint beside the task's. Here are two praised comedies, whose task feature is far
# stronger than the concept's.

# %%
Z = np.array([[100, 1], [100, 3]])
print((Z @ projection(max_margin(Z, [1, 1]))).round(2) + 0)

# %% [markdown]
# The task feature is all but gone. The two points still differ by 2 in the concept feature, which is the
# one that we set out to remove.
#
# (zero-start)=
# ## Is the next probe a new direction?
#
# INLP now trains a second probe on the projected points. If it overlaps $u$, projecting it out moves
# the points back out along $u$, and undoes part of the first step. In a remark that no proof uses, the
# paper quotes a lemma of {cite:t}`ravfogel2020`: under stochastic gradient descent (SGD) on a convex
# loss, the new probe is orthogonal to the last. It conjectures that any loss will do.
#
# Both are true, provided that training starts from zero, which the quoted lemma does not say.
#
# ```{prf:lemma} Kumar C.3 [early D.3], with its condition
# :label: lemma-c-3
# :nonumber:
# Let every point have $u \cdot z_i = 0$. Train $w$ by SGD, with or without momentum, on any
# differentiable loss of the scores $w \cdot z_i$. Then $u \cdot w$ never changes. So the probe is
# orthogonal to $u$ if and only if it starts that way, as it does from $w = 0$.
# ```
#
# ```{dropdown} Proof
# By the chain rule, the gradient on any batch is a combination of that batch's points:
#
# $$\nabla_w L = \sum_i \frac{\partial L}{\partial (w \cdot z_i)}\, z_i.$$
#
# So every gradient is orthogonal to $u$. An update of SGD is a multiple of one gradient, and with
# momentum it is a combination of past gradients. Neither changes $u \cdot w$. ∎
# ```

# %%
rng, signed = np.random.default_rng(seed), sign_points(projected, FIGURE_1.c)
paths = {
    "from zero": sgd_path(signed, np.zeros(2), rng),
    "from elsewhere": sgd_path(signed, np.array([0.7, 0]), rng),
}
for name, path in paths.items():
    print(f"{name}: |u·w| goes from {abs(path[0] @ u):.2f} to {abs(path[-1] @ u):.2f}")

# %% tags=["hide-input"]
fig, [ax] = draw.planes("Training the second probe", extent=1.2)
draw.boundary(ax, u, "span of the data", "grey", style=":")
draw.arrows(ax, [0, 0], u, "black")
ax.annotate("removed, $u$", u + np.array([-0.3, 0.05]))
for (name, path), colour in zip(paths.items(), ["green", "red"], strict=True):
    ax.plot(*path.T, "o-", markevery=[0], color=PALETTE[colour], label=name)
ax.set(xlabel="weight on $z_m$", ylabel="weight on $z_p$")
draw.legend(fig)
show(
    fig,
    name="probe-paths",
    table=draw.table({**paths, "removed direction": u}),
    caption="Paths of the weights, starting at the dots. SGD moves parallel to the data, so it "
    "keeps whatever component along the removed direction it began with.",
    alt="Two parallel paths in weight space, of which only one lies on the dotted line.",
)

# %% [markdown]
# Adam escapes the lemma even from zero: it rescales each coordinate of the gradient separately, which
# turns the update out of the data's span. The cure for both is to subtract the earlier directions from
# each new probe. That changes none of its scores, and `repro.Inlp` always does it.
#
# ## The check
#
# We take one step of INLP on random data that meet the assumptions. For part 1(b) we make the concept
# block useless, by listing each point once with $z_p$ and once with $-z_p$.

# %%
from repro.study.claims.theory import check, confirmed

rows = check("mixing", seed, dimension, instances)
assert confirmed(rows)

# %% tags=["remove-input"]
ledger(rows)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: ex-reversed-use
# Let each block be one column, with $u_m > 0$ and $u_p > 0$. The clean head is $v = 1$. After the
# projection, does raising the concept feature raise or lower its score?
# ```
#
# ```{solution} ex-reversed-use
# :class: dropdown
# The score is $(1 - u_m^2)\, z_m - u_m u_p z_p$, so it falls. The head now uses the concept in the
# direction *opposite* to the one that the probe learnt, and its errors land on points with $y = c$,
# like point A. {ref}`The spuriousness score <spuriousness-score>` does not look there.
#
# The sign of $u_m$ is set by the probe's margin points, and not by the correlation in the whole
# dataset. If they have $y \ne c$, then $u_m < 0$, and the errors land on the minority.
# ```
#
# ```{exercise}
# :label: ex-weight-decay
# Add the penalty $\frac{\rho}{2} \|w\|^2$ to the second probe's loss, and run SGD with step size
# $\eta < 1 / \rho$. What happens to $u \cdot w$?
# ```
#
# ```{solution} ex-weight-decay
# :class: dropdown
# The penalty adds $\rho w$ to the gradient, so each step multiplies $u \cdot w$ by $1 - \eta\rho$.
# It decays to zero from any start. A penalised probe that is solved to convergence is orthogonal to
# $u$, whichever optimiser found it.
# ```
#
# ## The answer
#
# Yes. Projecting out a leaky probe writes the concept into the task's features, and no later step
# undoes that. So a drop in accuracy after removal is no proof that the head used the concept.
