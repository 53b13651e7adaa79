# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Features, margins and assumptions
#
# **What does it mean for a feature to belong to a concept, and which classifier does training pick?**
#
# The theory needs three things: a way to say which features are the concept's, one fact about the
# widest margin, and a few assumptions that make life as easy for a probe as it can be.

# %% tags=["parameters"]
seed = 0
dimension = 3  # of each block
instances = 100

# %% tags=["hide-input"]
from repro.study.display import PALETTE, say, show, start
from repro.study.display import geometry as draw

start()

# %% [markdown]
# (concept-causal)=
# ## The concept's features
#
# Take a review of a comedy, turn it into a review of a horror film, and leave the verdict alone. The
# two texts are a *counterfactual pair*. Whatever differs between their representations was caused by
# the genre.
#
# ```{prf:definition} Kumar 2.1, concept-causal feature
# :label: definition-2-1
# :nonumber:
# A coordinate of $z$ is *concept-causal* if changing the input's concept, and nothing else, can
# change it. A removal succeeds if it leaves no concept-causal coordinate.
# ```
#
# Correlation is not enough. If most comedies are praised, a feature for praise predicts the genre.
# But it stays put when we edit the genre, so it is not the concept's. The revised text adds that a
# removal must also spare the task's features: otherwise, setting everything to zero would succeed.
#
# ```{dropdown} The definition depends on the axes
# Rotate the representation, and every coordinate moves with the concept, although the information is
# the same. What survives a rotation is the *subspace* $V$ that the differences $z' - z$ span, over all
# counterfactual pairs.
#
# A linear map $A$ leaves no concept-causal coordinate exactly when $Az' = Az$ for every pair. By
# linearity, that is when it sends $V$ to zero. So on a real encoder, read "subspace" for "feature".
# ```
#
# From here on, a representation is $z = (z_m, z_p)$. The *concept block* $z_p$ holds the concept's
# features, and the *task block* $z_m$ holds the rest. The task label $y$ and the concept label $c$ are
# each $-1$ or $+1$. (The paper calls them $y_m$ and $y_p$.) A *head* is a linear classifier for $y$, and
# a *probe* is one for $c$. Either is *clean* if it reads only its own block.
#
# Small examples list half of their points. The other half are the mirror images $-z$, with both labels
# flipped. Each label is the sign of the first coordinate of its block, so $(2, -1)$ has $y = +1$ and
# $c = -1$.
#
# ## The widest margin
#
# Multiply each point by its label, to get the *signed point* $s_i = y_i z_i$. A classifier $w$ is right
# on point $i$ when its *score* $w \cdot s_i$ is positive, so the labels are no longer needed. As in the
# paper, there is no bias: every boundary passes through the origin.
#
# The *max-margin classifier* is the shortest $w$ with
#
# $$w \cdot s_i \ge 1 \quad \text{for all } i.$$
#
# Its *margin*, the distance from the boundary to the nearest point, is $1 / \|w\|$. The points with
# $w \cdot s_i = 1$ are its *margin points*. The paper studies this classifier because, on separable
# data, long training with the logistic loss approaches it.

# %%
import numpy as np

from repro.study.claims.outcome import Draws
from repro.theory import check_assumptions, margin_points, max_margin
from repro.theory.datasets import FIGURE_1

w = max_margin(FIGURE_1.Z, FIGURE_1.y)  # a head for the eight reviews of the last page
nearest = FIGURE_1.Z[margin_points(FIGURE_1.Z, FIGURE_1.y)]
print("weights", w.round(2), "margin points", nearest.tolist())

# %% tags=["hide-input"]
signed = FIGURE_1.Z[[0, 1, 3, 2]]
fig, (plain, folded) = draw.planes("Points", "Signed points", extent=4.6)
draw.points(plain, FIGURE_1)
draw.boundary(plain, w, "widest margin", "green", band=True)
draw.boundary(folded, w, "widest margin", "green")
folded.fill(*signed.T, color=PALETTE["grey"], alpha=0.3)
folded.plot(*signed.T, "k.", markersize=9)
folded.set(xlabel="$y\\,z_m$", ylabel="$y\\,z_p$")
draw.arrows(folded, [0, 0], w / (w @ w), "black")
draw.legend(fig)
show(
    fig,
    name="nearest-point",
    table=draw.table({"points": FIGURE_1.Z, "signed points": signed, "weights": w}, FIGURE_1),
    caption="Signing folds the two classes onto one side. The widest margin is the distance from "
    "the origin to the convex hull of the signed points (grey), and the classifier points that way.",
    alt="A margin band between two classes, and an arrow from the origin to a shaded polygon.",
)

# %% [markdown]
# (margin-fact)=
# The picture holds the one fact that this part keeps using: **the classifier is made of its margin
# points,** and of nothing else.
#
# ```{prf:proposition} the margin fact
# :label: proposition-margin-fact
# :nonumber:
# The data are separable if and only if the origin lies outside the convex hull of the signed
# points.
#
# In that case the max-margin classifier is unique. It is the only $w$ that meets all the
# constraints and can be written as
#
# $$w = \sum_i \lambda_i s_i,$$
#
# with $\lambda_i \ge 0$ on its margin points and $\lambda_i = 0$ elsewhere.
# ```
#
# ```{dropdown} Proof
# **Such a $w$ is the unique optimum.** Let $w'$ meet the constraints too. Then
#
# $$w \cdot w' \ge \sum_i \lambda_i = w \cdot w,$$
#
# because $w' \cdot s_i \ge 1$ everywhere and $w \cdot s_i = 1$ wherever $\lambda_i > 0$. Expanding
# the square gives
#
# $$\|w'\|^2 \ge \|w\|^2 + \|w' - w\|^2,$$
#
# so any other $w'$ is strictly longer.
#
# **If the hull holds the origin, nothing separates.** Suppose $\sum_i \mu_i s_i = 0$, with weights
# $\mu_i \ge 0$ that sum to 1. Then $\sum_i \mu_i \, (w \cdot s_i) = 0$ for every $w$, so the scores
# cannot all be positive.
#
# **Otherwise such a $w$ exists.** Let $p = \sum_i \mu_i s_i \ne 0$ be the point of the hull nearest
# the origin. Moving from $p$ towards $s_i$ stays in the hull, so it cannot shorten $p$. This means
# $p \cdot (s_i - p) \ge 0$. The $\mu$-weighted sum of these terms is $p \cdot (p - p) = 0$, so each
# term with $\mu_i > 0$ vanishes. Now $w = p / \|p\|^2$ meets the constraints, with equality
# wherever $\mu_i > 0$. ∎
# ```
#
# `max_margin` finds the hull's nearest point by a method that ends in finitely many steps, so it can
# tell a weight that is small from one that is zero. Here we hold its answers to the proposition, on
# random data with three points tied on the clean margin.

# %%
from scipy.optimize import lsq_linear

draws = Draws(seed, dimension, instances)
for data in draws.datasets(ties=3):
    w, signed = max_margin(data.Z, data.y), data.Z * data.y[:, None]
    on_margin = signed[margin_points(data.Z, data.y)]
    lambdas = lsq_linear(on_margin.T, w, bounds=(0, np.inf), method="bvls", tol=1e-14).x
    assert np.allclose(lambdas @ on_margin, w) and np.isclose((signed @ w).min(), 1)

# %% [markdown]
# (assumptions)=
# ## The assumptions
#
# The first three say that a clean probe and a clean head exist, and are perfect. The others say that
# the wrong block is of some help on their margin points, however few those are.
#
# | Assumption | In words |
# |---|---|
# | 3.1 | **The blocks are apart.** The encoder is frozen, and the concept moves $z_p$ alone. |
# | 3.2 | **The concept block is enough** to separate the concept labels. |
# | B.1 (early C.1) | **The task block is enough** to separate the task labels. |
# | 3.3 | **The task block can help the probe:** it separates the concept labels of the clean probe's margin points. |
# | B.2 (early C.2) | **The concept block can help the head:** it separates the task labels of the clean head's margin points. |
# | 3.4 | **The labels agree on the margin:** the clean head's margin points all have $y = c$, after swapping the names of the concept labels if need be. |
#
# The paper states 3.3 and B.2 for some subset of the points, and its lemmas then take that subset to be
# the margin points.
#
# `check_assumptions` tests all six on any representation, and its keys are the early text's numbers. The
# first is about causes, so it needs counterfactuals. The later chapters use random data that meet
# them, like these.

# %%
data = draws.aligned[0]
checks = check_assumptions(
    data.Z,
    data.y,
    concept=data.c,
    concept_columns=range(dimension, 2 * dimension),
    counterfactual=np.hstack([data.z_m, -data.z_p]),  # the other concept label, the same noise
)
assert all(checks.values())

# %% tags=["remove-input"]
say("\n".join(f"- **{name}** holds. {check.reason}" for name, check in checks.items()))

# %% [markdown]
# (spuriousness-score)=
# ## Measuring use without counterfactuals
#
# On real text we know neither the blocks nor the counterfactuals. So the paper looks where the concept
# misleads: on the *minority*, the points with $y \ne c$, such as panned comedies.
#
# ```{prf:definition} Kumar 3.1, spuriousness score
# :label: definition-3-1
# :nonumber:
# Let $A(f)$ be the accuracy of a head $f$ on the points with $y \ne c$, and let $f^*$ be a clean
# head. Then
#
# $$\psi(f) = \left| 1 - \frac{A(f)}{A(f^*)} \right|.$$
# ```
#
# (probe-score)=
# Definition E.1, which only the revised text has, scores a probe in the same way: its accuracy for $c$
# on the minority, against a clean probe's.
#
# If the clean classifier is always right, ψ is simply the error rate on the minority. So a head that
# predicts $y$ scores 0, and one that predicts $c$ scores 1. Between them lies a blind spot.

# %%
from repro.metrics import spuriousness

minority = FIGURE_1.y != FIGURE_1.c
for head in ([1, 0], [0.8, 0.2], [0.5, -0.4], [0, 1]):
    right = np.sign(FIGURE_1.Z @ head) == FIGURE_1.y
    print(f"weights {head}: ψ = {spuriousness(right[minority].mean(), clean_minority=1):g}")

# %% [markdown]
# The second head reads the concept too slightly to flip a prediction. The third reads it backwards, so
# its errors fall on the majority. Both score zero.
#
# ## Exercises
#
# ```{exercise}
# :label: ex-margin-by-hand
# Find the max-margin classifier of the signed points $(1, 1)$ and $(2, -1)$ by hand, and prove that
# it is optimal.
# ```
#
# ```{solution} ex-margin-by-hand
# :class: dropdown
# Guess that both are margin points. Solving $w_1 + w_2 = 1$ and $2 w_1 - w_2 = 1$ gives
# $w = (2/3, 1/3)$. It equals $\frac49 (1, 1) + \frac19 (2, -1)$. Both weights are positive, so the
# margin fact confirms the guess.
# ```
#
# ```{exercise}
# :label: ex-constant-head
# The clean head is always right, and the two minority groups have equal size. What is $\psi$ for a
# head that always predicts $+1$?
# ```
#
# ```{solution} ex-constant-head
# :class: dropdown
# It is right on half of the minority, so $\psi = 1/2$. This head reads nothing at all. A high score
# can mean a damaged model as well as a spurious one, so report accuracy beside it.
# ```
#
# ## The answer
#
# A feature is the concept's if changing the concept moves it. Training picks a combination of the few
# signed points nearest the boundary, so it reads any feature that those points share.
# The score ψ measures one symptom of using the concept, and a zero does not prove a head clean.
