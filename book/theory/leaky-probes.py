# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why probes leak
#
# **The concept's features predict the concept perfectly. When does a probe read other features too?**
#
# Almost always. The other features cannot improve its accuracy, but they can widen its margin, and the
# margin is what training rewards. {doc}`The opening example <index>` showed this for eight points. Here
# is the general statement, and the rare case in which a probe stays clean.

# %% tags=["parameters"]
seed = 0
dimension = 3  # of each block
instances = 100

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import PALETTE, ledger, show, start
from repro.study.display import geometry as draw

start()

# %% [markdown]
# (leak)=
# ## A small tilt always pays
#
# A probe and a head are mirror images, so one argument serves for both. Call the classifier's own
# block *causal* and the other *spurious*. For a probe the spurious block is the task's, and for a head
# it is the concept's.
#
# Write each signed point (the point times its label) as $(a_i, b_i)$, and the weights as $(w_a, w_b)$,
# causal part first. The classifier is *clean* if $w_b = 0$, and otherwise it *leaks*. The paper's words
# are "purely invariant" and "spurious-using", in Definitions B.1 and B.2 (early C.1 and C.2).
#
# ```{prf:lemma} Kumar 3.1 for a probe, B.1 [early C.5] for a head
# :label: lemma-3-1
# :nonumber:
# Let the causal block separate the labels, and let $v$ be the max-margin classifier on it alone.
# Suppose that one spurious direction $e$ helps every margin point of $v$, so that $e \cdot b_i > 0$ on
# each. Then the max-margin classifier on both blocks has $w_a \ne 0$ and $w_b \ne 0$.
# ```
#
# The smallest case is a head for the two points $(1, 1)$ and $(2, -1)$, both with $y = +1$.

# %%
import numpy as np

from repro.study.claims.outcome import Draws
from repro.theory import max_margin
from repro.theory.datasets import LEAKY, WIDE, from_points
from repro.theory.leakage import blocking_pairs, measure_leak, tilt

clean, best = max_margin(LEAKY.z_m, LEAKY.y), max_margin(LEAKY.Z, LEAKY.y)
for name, w in [("task block alone", clean), ("both blocks", best)]:
    print(f"{name}: weights {w.round(2)}, margin {1 / np.linalg.norm(w):.2f}")

# %% tags=["hide-input"]
fig, (plane, plot) = draw.planes("Two heads", extent=2.6, plot="Each point's score")
draw.points(plane, LEAKY)
draw.boundary(plane, [1, 0], "clean", "black", band=True, style="--")
draw.boundary(plane, best, "max-margin", "red", band=True)

degrees, family = np.linspace(0, 50, 101), tilt(LEAKY.for_head)
near, far = np.transpose([family.scores(alpha)[:2] for alpha in np.cos(np.radians(degrees))])
plot.plot(degrees, near, color=PALETTE["orange"])
plot.plot(degrees, far, color=PALETTE["blue"])
plot.fill_between(degrees, 1, np.minimum(near, far).clip(1), color=PALETTE["red"], alpha=0.2)
plot.annotate("(1, 1)", (1, 1.25))
plot.annotate("(2, −1)", (13, 1.8))
plot.set(xlabel="tilt θ (degrees)", ylabel="score")
draw.legend(fig)
show(
    fig,
    name="tilted-classifier",
    table=pd.DataFrame({"tilt (degrees)": degrees, "(1, 1)": near, "(2, -1)": far}),
    caption="Tilting the clean head helps the near point and costs the far one. In the shaded "
    "range both scores exceed 1, so the margin is wider than the clean one.",
    alt="A vertical and a slanted margin band, and two score curves that cross above the level 1.",
)

# %% [markdown]
# (alpha-bound)=
# ## How far one may tilt
#
# Turn $v$ by an angle $\theta$ towards the unit vector $e$, and keep its length. With
# $\alpha = \cos\theta$, the *tilted classifier* is
#
# $$w_\alpha = \left(\alpha v,\ \sqrt{1 - \alpha^2}\, \|v\|\, e\right).$$
#
# Point $i$ then scores $m_i \cos\theta + t_i \sin\theta$. Here $m_i = v \cdot a_i \ge 1$ is its clean
# score, and $t_i = \|v\|\, e \cdot b_i$ is the push that the tilt gives it. The margin points have
# $m_i = 1$ and a positive push, so they gain. The others may lose, but they start above 1.
#
# ```{prf:proposition} how far one may tilt
# :label: proposition-how-far-one-may-tilt
# :nonumber:
# For $0 < \alpha < 1$, the classifier $w_\alpha$ has a wider margin than $v$ if and only if
# $\alpha > (1 - \tau^2) / (1 + \tau^2)$, where
#
# $$\tau = \min_i \frac{t_i + \sqrt{t_i^2 + m_i^2 - 1}}{m_i + 1}.$$
#
# Under the lemma's hypothesis $\tau > 0$, so such an $\alpha$ exists.
# ```
#
# ```{dropdown} Proof of the proposition and the lemma
# **The bound.** The lengths are equal, so the margin is wider exactly when every point has
#
# $$m_i \cos\theta + t_i \sin\theta > 1.$$
#
# Put $x = \tan(\theta / 2)$, so that $\cos\theta = \frac{1 - x^2}{1 + x^2}$ and
# $\sin\theta = \frac{2x}{1 + x^2}$. The condition becomes
#
# $$(m_i + 1)\, x^2 - 2 t_i x - (m_i - 1) < 0.$$
#
# The smaller root of this quadratic is at most zero. So for $x > 0$ the condition says that $x$ is
# below the larger root, which is the fraction in the statement. Over all points, that is
# $x < \tau$.
#
# **It leaves room.** On a margin point, $m_i = 1$ and $t_i > 0$, and the root is $t_i$. On any
# other point, $m_i > 1$, so the square root exceeds $|t_i|$ and the root is positive whatever the
# sign of $t_i$. There are finitely many points, so $\tau > 0$.
#
# **The spurious weights are not zero.** No classifier with $w_b = 0$ has a wider margin than $v$,
# and $w_\alpha$ does. So the optimum has $w_b \ne 0$.
#
# **Nor are the causal weights.** By {ref}`the margin fact <margin-fact>`,
# $w_a = \sum_i \lambda_i a_i$ with weights $\lambda_i \ge 0$ that are not all zero. So
# $v \cdot w_a = \sum_i \lambda_i m_i > 0$. ∎
# ```
#
# In {numref}`fig-tilted-classifier` the bound is $\alpha > 4/5$, or about 37°. The paper's own bound,
# Equation 28 (early 29), is valid, but has $\alpha$ on both sides, and so gives no number.
#
# (converse)=
# ## When a classifier stays clean
#
# Move the far point onto the margin, to get $(1, 1)$ and $(1, -1)$. Now a tilt that helps one point
# hurts the other, and there is no room to spare.

# %%
for points in ([[1, 1], [1, 2]], [[1, 1], [1, -1]]):
    leak = measure_leak(from_points(points).for_head)
    print(f"{points}: one direction helps both: {leak.tempted}; the head leaks: {leak.leaks}")

# %% [markdown]
# With a single causal feature, that is the whole story.
#
# ```{prf:lemma} Kumar B.2 for a probe, B.3 for a head [early C.1, C.2]
# :label: lemma-b-2
# :nonumber:
# Let the causal block be one column that separates the labels. The max-margin classifier leaks if and
# only if one spurious direction helps every margin point of the clean classifier.
# ```
#
# Weight spent on the spurious block is taken from the one causal column. Every margin point loses by
# that, so the spurious block must repay every one of them.
#
# ```{dropdown} Proof
# "If" is Lemma 3.1. For "only if", flip the column if necessary so that every $a_i > 0$. Then
# $v = 1 / \min_i a_i$, and the margin points have $a_i = 1 / v$.
#
# Suppose that $w_b \ne 0$. The clean classifier meets the constraints, so the optimum is no longer
# than it:
#
# $$w_a^2 + \|w_b\|^2 \le v^2.$$
#
# Hence $w_a < v$. On a margin point, the constraint on $w$ now gives
#
# $$w_b \cdot b_i \ge 1 - w_a / v > 0.$$
#
# So $e = w_b / \|w_b\|$ works. ∎
# ```
#
# The paper reaches this through two special cases. In each, two margin points pull the spurious
# weights in opposite directions.
#
# ```{prf:lemma} Kumar B.4 and B.5 [early C.3, C.4]
# :label: lemma-b-4
# :nonumber:
# Let the causal block be one column, and take two margin points of $v$. In either case below,
# $w_b = 0$.
#
# **B.4.** Their labels differ, and no direction puts their spurious blocks strictly on opposite
# sides of the origin.
#
# **B.5.** Their labels agree, and no direction puts their spurious blocks strictly on the same
# side.
# ```
#
# ```{dropdown} Proof
# Signing flips one of the two points in the first case, and both or neither in the second. Either
# way, no $e$ has both $e \cdot b_1 > 0$ and $e \cdot b_2 > 0$. But we showed above that a non-zero
# $w_b$ would be such a direction. ∎
# ```
#
# (three-points)=
# The paper treats those two cases as the only ones, which leaves a gap in its proof. Three margin
# points can cancel although no two of them do. The proof above needs no cases, so the lemma stands.

# %%
triple = from_points([[1, 1, 0], [1, 0, 1], [1, -1, -1]]).for_head
assert not blocking_pairs(triple, same_class=True) + blocking_pairs(triple, same_class=False)
assert not measure_leak(triple).leaks

# %% [markdown]
# With two causal columns it is harder still to stay clean. Take the signed points $(1, 0, 2)$ and
# $(0, 1, -1)$, whose last column is spurious. No direction helps both. But helping the first frees
# causal weight, which repays the second.

# %%
leak = measure_leak(WIDE)
print("causal weights", leak.causal.round(2), "spurious weight", leak.spurious.round(2))

# %% [markdown]
# (no-bias)=
# ```{dropdown} What if the classifier has a bias?
# The lemmas are for a boundary through the origin, which the paper calls a *zero-centred* space.
# Subtracting the mean from your data does not put you there. The points $(1, 1)$ and $(2, -2)$ with
# $y = +1$, and $(-3, 1)$ with $y = -1$, have mean zero. Without a bias their head leaks. With one, the
# best boundary is $z_m = -1$, which is clean.
#
# A bias cancels in the difference between two points. So apply the lemmas to the differences between
# the classes: some spurious direction must help the closest *pairs*.
# ```
#
# ## How large is the leak?
#
# The lemma does not say. With one continuous feature in each block there is a single margin point,
# and some direction always helps a single point. So the probe always leaks, even when the labels are
# unrelated. But the amount varies widely.

# %% tags=["hide-input"]
shares = pd.DataFrame(
    [
        (kappa, n, measure_leak(data.for_probe).share)
        for kappa in (0.5, 0.9)
        for n in (10, 30, 100, 300, 1000)
        for data in Draws(seed, 1, instances).datasets(n=n, kappa=kappa)
    ],
    columns=["κ", "training points", "spurious share"],
)
fig, ax = plt.subplots(figsize=(6, 3.4))
for kappa, part in shares.groupby("κ"):
    spread = part.groupby("training points")["spurious share"].describe()
    ax.loglog(spread["50%"], "o-", label=f"κ = {kappa}")
    ax.fill_between(spread.index, spread["25%"], spread["75%"], alpha=0.15)
ax.set(xlabel="training points", ylabel="spurious share")
ax.legend()
show(
    fig,
    name="leak-size",
    table=shares,
    caption="The length of a probe's spurious weight, as a share of its whole length, on random "
    "data whose labels agree on a share κ of the points. Lines are medians, and bands are quartiles.",
    alt="Two nearly parallel lines that fall as the number of training points grows.",
)

# %% [markdown]
# More points crowd the margin, and leave less room to tilt. The lemma holds equally everywhere in this
# plot, so it cannot by itself say why damage grows with κ in the paper's experiments.
# {ref}`The first chapter's formula <one-idea>` does: the task alone puts a gap of $(2\kappa - 1)s$
# between the concept's classes, where $s$ is the task's effect, and a probe will read it.
#
# ## The check
#
# We solve for the probe and the head on random data, and try tilts on both sides of the bound. For the
# converse we tie many points on the margin, so that some classifiers leak and some stay clean.

# %%
from repro.study.claims.theory import check, confirmed

rows = check("leaky-probes", seed, dimension, instances)
assert confirmed(rows)

# %% tags=["remove-input"]
ledger(rows)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: ex-short-proof
# Prove that $w_b \ne 0$ in three lines, from the margin fact and without a tilt.
# ```
#
# ```{solution} ex-short-proof
# :class: dropdown
# If $w_b = 0$, then $w = (v, 0)$ and its margin points are those of $v$. The margin fact gives
# $\sum_i \lambda_i b_i = 0$ over those points. But the inner product of that sum with $e$ is
# positive.
# ```
#
# ```{exercise}
# :label: ex-exact-condition
# For a causal block of any width, find a condition that is both necessary and sufficient for
# $w_b = 0$. Apply it to $(1, 0, 2)$ and $(0, 1, -1)$.
# ```
#
# ```{solution} ex-exact-condition
# :class: dropdown
# Apply {ref}`the margin fact <margin-fact>` to $(v, 0)$. It is optimal exactly when some
# $\lambda_i \ge 0$ on the margin points of $v$ give both $\sum_i \lambda_i a_i = v$ and
# $\sum_i \lambda_i b_i = 0$.
#
# There, $v = (1, 1)$ forces $\lambda = (1, 1)$. Then $\sum_i \lambda_i b_i = 1$, so the classifier
# leaks.
# ```
#
# ## The answer
#
# Whenever the other features can help the few points on its margin, although it gains no accuracy by
# them. It stays clean only if those points cancel. The same is true of a head.
