# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The game can prefer the concept
#
# **Start adversarial training from a perfectly clean encoder. Will it stay clean?**
#
# Using the concept helps the head, which the encoder wants. It also helps the adversary, which the
# encoder does not. The revised text of {cite:t}`kumar2022` weighs one against the other, in the
# second part of its Theorem 3.3. That theorem holds, and it is their main result on adversaries.
# The early text has {doc}`another claim <adversary-loss>` under the same number.

# %% tags=["parameters"]
seed = 0
dimension = 3  # of each block
instances = 200

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import PALETTE, ledger, show, start, tabulate
from repro.study.display import geometry as draw

start()

# %%
from itertools import combinations

import numpy as np

from repro.study.claims.theory import check, confirmed
from repro.theory.adversary import encoders
from repro.theory.datasets import REVERSAL, from_points

# %% [markdown]
# ## Two margins, one objective
#
# As in {ref}`the last chapter <scalar-encoders>`, the encoder $h$ gives one number, and the
# adversary multiplies it by $\beta$. Each classifier is judged by its *lowest* signed score. The
# encoder wants the head's to be high and the adversary's to be low, so it maximises
#
# $$
# \begin{aligned}
# E(h) = {} & \min_i \; y_i\, h(z_i) \\
# & - \min_i \; \beta\, c_i\, h(z_i).
# \end{aligned}
# $$
#
# This is the revised Equation 105. The points that attain a minimum are that classifier's *margin
# points*. The head's are the nearest to the boundary. The adversary's are those that it gets most
# badly wrong, so its lowest score is negative.
#
# Scores grow with the weights, so margins are compared at fixed lengths (Equation 5). Every encoder
# has the length of the clean one. The length $|\beta|$ is fixed too, or the adversary would shrink it
# to zero. It acts as the adversary's *strength*: the weight of its term in $E$.
#
# By Assumption 3.2, some unit vector $e$ has $c_i\, e \cdot z_{p,i} > 0$ for every point. We tilt
# the clean encoder towards it, by an angle $\theta$ with $\alpha = \cos\theta$. What a point gains
# from that is set by its *concept score*,
#
# $$q_i = c_i \|v\|\, e \cdot z_{p,i} > 0.$$
#
# Here is the game on the points $(1, 1)$, $(3, 1)$ and $(2, -1)$, for three strengths.


# %%
def objective(theta, beta, data=REVERSAL):
    h = data.Z @ [np.cos(theta), np.sin(theta)]
    return np.min(data.y * h) - np.min(beta * data.c * h)


for beta in (0.5, 1, 1.5):
    print(
        f"β = {beta}: a tilt of 0.1 changes E by {objective(0.1, beta) - objective(0, beta):+.3f}"
    )

# %% tags=["hide-input"]
curves = pd.DataFrame(
    [
        (beta, degrees, objective(np.radians(degrees), beta) - objective(0, beta))
        for beta in (0.5, 1, 1.5)
        for degrees in np.arange(-25, 35.5, 0.5)
    ],
    columns=["β", "tilt (degrees)", "change in the objective"],
)
fig, left, right = draw.plane_and_plot("Two margin points", 3.5)
draw.points(left, REVERSAL)
draw.boundary(left, [1, 0], "clean head", "black", band=True, style="--")
left.annotate("the head's", (1, 1), xytext=(-8, 9), textcoords="offset points")
left.annotate("the adversary's", (2, -1), xytext=(-42, -16), textcoords="offset points")
for (beta, curve), colour in zip(curves.groupby("β"), ["green", "grey", "purple"], strict=True):
    x, change = curve["tilt (degrees)"], curve["change in the objective"]
    right.plot(x, change, color=PALETTE[colour], label=f"β = {beta:g}")
    right.plot(x[change.idxmax()], change.max(), "o", color=PALETTE[colour])
right.axhline(0, color=PALETTE["black"], linewidth=0.8)
right.set(
    xlabel="tilt θ (degrees)", ylabel="change in $E$", title="The objective", ylim=(-0.3, 0.12)
)
draw.legend(fig)
show(
    fig,
    name="combined-objective",
    table=curves,
    caption="Dots mark the best encoder. Against a weak adversary it leans towards the concept, as "
    "the theorem says. Against a strong one it leans the other way. Only at β = 1 is it clean.",
    alt="Six points with two labelled, and three arches that peak right of, at and left of zero.",
)

# %% [markdown]
# (steady-margins)=
# ## A small tilt brings no new margin points
#
# Only two points matter in {numref}`fig-combined-objective`, until the tilt is large enough for a
# third to take over. That is so in general.
#
# ```{prf:lemma} Kumar revised D.1
# :label: lemma-revised-d-1
# :nonumber:
# Fix $\beta$. For every $\alpha$ close enough to 1, the head's margin points under $h_\alpha$ are
# among its margin points under $h_1$. The same is true of the adversary's.
# ```
#
# ```{dropdown} Proof
# For either classifier, the signed score of point $i$ is $a_i \cos\theta + b_i \sin\theta$, where
# $a_i$ is its score under the clean encoder. Dividing by $\cos\theta$ keeps the order of the points,
# and leaves $a_i + b_i \tan\theta$.
#
# The old margin points share the lowest $a_i$. Call it $a$, and let $b$ be the lowest $b_i$ among
# them. Any other point $j$ stays above the lowest of them exactly when
#
# $$a_j - a > (b - b_j) \tan\theta.$$
#
# The left side is positive. So this holds at every angle if $b_j \ge b$, and otherwise while
# $\tan\theta < (a_j - a) / (b - b_j)$. There are finitely many points, so the least of these bounds
# is positive. ∎
# ```
#
# The proof gives the exact angle at which the lemma stops.

# %%
head = encoders(REVERSAL).tilt
limit = np.arccos(head.steady_bound)
for theta in (0, 0.99 * limit, 1.01 * limit):
    lowest = head.scores(np.cos(theta))[:3].argmin()  # the other three are mirror images
    print(f"at {np.degrees(theta):.1f}°, the head's margin point is {REVERSAL.Z[lowest]}")

# %% [markdown]
# (strength-limit)=
# ## The assumption
#
# So the contest is between two sets of points. The assumption says that the head's margin points
# gain more from a tilt than the adversary's do.
#
# ```{prf:assumption} Kumar revised D.1, strength of correlation
# :label: assumption-revised-d-1
# :nonumber:
# Under the clean encoder, every margin point $M$ of the head and every margin point $P$ of the
# adversary have $q_M > |\beta|\, q_P$.
# ```
#
# The paper signs the left side with $y$, which by Assumption 3.4 equals $c$ there. With
# $|\beta| = 1$, the assumption is about the data alone. But the paper leaves $|\beta|$ free, and so
# it is as much about the adversary.
#
# ```{prf:proposition} a weak adversary always meets it
# :label: proposition-weak-adversary
# :nonumber:
# For each sign of $\beta$, Assumption D.1 holds if and only if $|\beta|$ is below the positive limit
#
# $$\frac{\min_M q_M}{\max_P q_P}.$$
# ```
#
# ```{dropdown} Proof
# Scaling $\beta$ by a positive number scales all the adversary's scores alike, so its margin points
# depend on the sign alone. The hardest pair has the lowest $q_M$ and the highest $q_P$. Every $q_i$
# is positive, so the limit is too. ∎
# ```
#
# (combined-objective)=
# ## The theorem
#
# ```{prf:theorem} Kumar revised 3.3, part 2
# :label: theorem-revised-3-3-part-2
# :nonumber:
# Under Assumptions 3.1, 3.2, 3.4, C.1 and D.1, every $\alpha$ close enough to 1 gives an encoder
# that uses the concept, has a wider task margin than the clean one, and has
# $E(h_\alpha) > E(h_1)$. So the clean encoder is not an equilibrium of the game.
# ```
#
# A tilt gains in proportion to the angle, and loses in proportion to its square. It is the argument
# of {doc}`Lemma 3.1 <leaky-probes>`, with the adversary's gain subtracted.
#
# ```{dropdown} Proof
# **The margin.** By Assumption 3.4, $e$ helps every margin point of the head. That is Assumption
# C.2, so by Lemma C.5 a small tilt widens the margin.
#
# **The objective.** By the lemma above, for a small tilt each minimum in $E$ is taken over the old
# margin points. These share their clean score, and differ only in $q$. The head's lowest score is then
#
# $$\cos\theta + \sin\theta\, \min_M q_M,$$
#
# and the adversary's is
#
# $$a \cos\theta + \sin\theta\, \min_P \beta q_P,$$
#
# where $a$ is its lowest score under the clean encoder. Subtracting,
#
# $$E(h_\alpha) = E(h_1) \cos\theta + S \sin\theta,$$
#
# with the slope $S = \min_M q_M - \min_P \beta q_P$. Assumption D.1 makes $S$ positive.
#
# **Small angles.** The change in $E$ is $S \sin\theta - E(h_1)(1 - \cos\theta)$. Divided by
# $\sin\theta$, that is $S - E(h_1) \tan(\theta / 2)$, which is positive for small $\theta$. ∎
# ```
#
# The proof shows a little more than the statement. If $\beta < 0$, the slope is positive without
# Assumption D.1. So the theorem also covers an adversary that picks its sign afresh for each
# encoder, provided that D.1 holds for the positive sign whenever that is among the best on the
# clean encoder.
#
# The paper's proof has one faulty step. For $\beta < 0$ it says that multiplying the adversary's
# lowest score by $\alpha$ lowers it (revised Equation 116). That score is negative, so it rises.
# The rise is of second order in $\theta$, and the argument above absorbs it.
#
# ## Why the assumption is needed
#
# The points of {numref}`fig-combined-objective` meet every other assumption. They have
# $q_M = q_P = 1$, so at $\beta = 1$ they miss D.1 by as little as possible.
#
# Take any scalar encoder of length 1, at an angle $\theta$. The head's lowest score is at most that of
# $(1, 1)$, which is $\cos\theta + \sin\theta$. If the encoder solves the task, the adversary's
# lowest score is that of $(2, -1)$, which is $\sin\theta - 2\cos\theta$. So $E \le 3\cos\theta$,
# and the clean encoder, with $E = 3$, beats all that solve the task. These are the same points that
# {ref}`refute the early text's claim <reversal>`.
#
# ## A search for counterexamples
#
# Proofs tend to slip on ties, which random data never have. So we take every set of three points
# from a small grid of whole numbers, and try those that meet Assumption 3.4 against five adversaries.

# %%
grid = [(z_m, z_p) for z_m in (1, 2, 3) for z_p in (-2, -1, 1, 2)]
alphas, trials = np.cos(np.geomspace(0.001, 1, 12)), []
for data in map(from_points, combinations(grid, 3)):
    if data.assumptions()["3.4"]:
        family = encoders(data)
        wider = [alpha for alpha in alphas if family.margin_ratio(alpha) > 1]
        for beta in (-2, -0.5, 0.5, 1, 2):
            met = abs(beta) < family.strength_limit(np.sign(beta)) - 1e-9
            best = max(family.objective(alpha, beta) for alpha in wider)
            trials.append((met, beta > 0, best > family.objective(1, beta) + 1e-12))

assert all(pays for met, positive, pays in trials if met or not positive)
assert not all(pays for met, _, pays in trials if not met)

# %% tags=["remove-input"]
search = pd.DataFrame(trials, columns=["Assumption D.1", "β", "pays"])
search["Assumption D.1"] = search["Assumption D.1"].map({True: "holds", False: "is missed"})
search["β"] = search["β"].map({True: "positive", False: "negative"})
counts = search.groupby(["Assumption D.1", "β"])["pays"].agg(trials="size", wins="sum")
tabulate(counts.rename(columns={"wins": "a tilt beats the clean encoder"}).reset_index())

# %% [markdown]
# There is no counterexample. A tilt fails only when $\beta$ is positive and D.1 is missed.
#
# (check-adversary-objective)=
# ## The check
#
# On random data of any width, we tilt the encoder a little, and evaluate the objective before and
# after. Half of the datasets have three points tied on the head's margin.

# %%
rows = check("adversary-objective", seed, dimension, instances)
assert confirmed(rows)

# %% tags=["remove-input"]
ledger(rows)

# %% [markdown]
# ## Exercise
#
# ```{exercise}
# :label: ex-strong-margin-adversary
# For the three points of {numref}`fig-combined-objective`, find the best small tilt as a function of
# $\beta > 0$. Does a strong adversary make the encoder clean?
# ```
#
# ```{solution} ex-strong-margin-adversary
# :class: dropdown
# While the margin points stay, $E = (1 + 2\beta) \cos\theta + (1 - \beta) \sin\theta$. It peaks at
# $\tan\theta = (1 - \beta) / (1 + 2\beta)$, which is zero only for $\beta = 1$. A stronger adversary
# makes the encoder use the concept with the opposite sign, at some cost to the task margin.
# ```
#
# ## The answer
#
# Not if the adversary is weak enough to meet Assumption D.1, and on any data that meet the other
# assumptions some adversaries are. The objective then rewards a step towards the concept. The
# theorem says nothing of how large that step is, or of where training ends.
