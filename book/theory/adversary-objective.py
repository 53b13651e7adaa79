# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Adversarial training can prefer the concept
#
# **Start adversarial training from an encoder that ignores the concept. Will it stay that way?**
#
# It need not. Reading the concept widens the task's margin, and the adversary may neither notice nor
# push back hard enough.

# %% tags=["parameters"]
seed = 0
dimension = 3  # of each block
instances = 100

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import PALETTE, ledger, say, show, start
from repro.study.display import geometry as draw

start()

# %% [markdown]
# (the-game)=
# ## The game
#
# Adversarial removal trains three parts. An *encoder* $h$ rewrites the representation. A *head* reads
# $h(z)$ and predicts the task. An *adversary*, which is a probe, reads the same $h(z)$ and predicts the
# concept. There are two sides:
#
# $$
# \begin{aligned}
# \text{the adversary minimises} \quad & L_\text{concept}, \\
# \text{encoder and head minimise} \quad & L_\text{task} - \lambda\, L_\text{concept},
# \end{aligned}
# $$
#
# where each $L$ is a loss, and $\lambda$ is the adversary's *strength*. The minus sign rewards the
# encoder for making the adversary fail. In practice one optimiser does both, by reversing the
# adversary's gradient on its way into the encoder. The hope is that the encoder wins by dropping the
# concept's features.
#
# (scalar-encoders)=
# {cite:t}`kumar2022` study the smallest version. The encoder is linear, and gives one number. The head
# predicts its sign. The adversary has one weight $\beta$, and predicts the sign of $\beta\, h(z)$.
#
# The *clean encoder* $h_1$ is the max-margin classifier $v$ on the task block. Its rivals are
# {ref}`tilted <alpha-bound>` by an angle $\theta$ towards a unit vector $e$ in the concept block. With
# $\alpha = \cos\theta$,
#
# $$h_\alpha(z) = \cos\theta\; v \cdot z_m + \sin\theta\; \|v\|\, e \cdot z_p.$$
#
# One number is a real restriction, although the paper says that it loses no generality: an adversary on
# a wider encoding would also see what the head ignores. But it is enough to show the problem. We
# assume throughout that the two labels agree on some points, and differ on others.
#
# (same-accuracy)=
# ## The adversary's accuracy cannot tell
#
# Any such encoder that solves the task has the sign of $y$. So the adversary can only predict $y$ or
# $-y$, and is right on a share κ or $1 - \kappa$ of the points, where κ is the share with $y = c$. That
# is so *whatever else the encoder reads*. Here is the paper's Figure 2 (early 1c), on our eight reviews.

# %%
import numpy as np

from repro.theory import max_margin, unit
from repro.theory.adversary import contest, encoders
from repro.theory.datasets import FIGURE_1, REVERSAL, UNDECIDED

clean, tilted = np.array([1, 0]), unit(max_margin(FIGURE_1.Z, FIGURE_1.y))
result = contest(encoders(FIGURE_1), alpha=tilted[0])  # trains an adversary on each

# %% tags=["hide-input"]
fig, axes = draw.planes("Clean encoder", "Tilted encoder", extent=4.6)
images = {}
for ax, h in zip(axes, [clean, tilted], strict=True):
    images[ax.get_title()] = np.outer(FIGURE_1.Z @ h, h)
    draw.boundary(ax, h / np.abs(FIGURE_1.Z @ h).min(), "the head's margin", "green", band=True)
    draw.boundary(ax, [-h[1], h[0]], "the encoder's axis", "black", style=":")
    draw.points(ax, FIGURE_1)
    draw.arrows(ax, FIGURE_1.Z, images[ax.get_title()])
draw.legend(fig)
show(
    fig,
    name="two-encoders",
    table=draw.table({"points": FIGURE_1.Z, **images}, FIGURE_1),
    caption="Each encoder drops the points onto its axis. Both put the same points on each side, "
    "half of each colour. Only the tilted one reads the concept, and its margin is wider.",
    alt="Eight points projected onto a horizontal axis and onto a slightly slanted one.",
)
say(
    f"The adversary scores {result.clean.accuracy:.0%} on the clean encoder and "
    f"{result.tilted.accuracy:.0%} on the tilted one, whose task margin is "
    f"{result.margin_ratio:.2f} times as wide."
)

# %% [markdown]
# ```{prf:theorem} Kumar 3.3, part 1, with its condition
# :label: theorem-3-3-part-1
# :nonumber:
# Let the task block separate the task, and let the concept block help the clean head's margin points
# (Assumptions 3.1, B.1 and B.2). Then some encoder uses the concept block, has a wider task margin
# than the clean one, and gives any fixed adversary the same accuracy on the training points.
#
# An adversary that is trained afresh, by cross-entropy or max-margin, also keeps its accuracy, unless the two signs
# of $\beta$ tie exactly on the clean encoder.
# ```
#
# ```{dropdown} Proof
# By Lemma B.1, every $\alpha < 1$ that is close enough to 1 gives a wider margin. Then $y\, h_\alpha(z) > 1$
# and $y\, h_1(z) \ge 1$ on all training points, so both encoders have the sign of $y$.
#
# An adversary with $\beta > 0$ therefore predicts $y$, and has accuracy $\kappa$. With $\beta < 0$
# it has accuracy $1 - \kappa$. With $\beta = 0$ it is constant. None of this depends on the
# encoder.
#
# It remains to keep the trained sign fixed. Cross-entropy is strictly convex in $\beta$, and its
# slope at zero is $-\frac{1}{2n} \sum_i c_i\, h(z_i)$. So the best $\beta$ has the sign of that
# sum. For max-margin, $\beta$ is $+1$ or $-1$, and its sign is that of the difference between the
# two losses.
#
# In both cases the deciding quantity is continuous in $\alpha$, and without a tie it is not zero
# at $\alpha = 1$. So it keeps its sign for $\alpha$ close enough to 1. ∎
# ```
#
# The paper does not mention the tie, which takes points such as $(1, 1)$, $(2, 1)$ and $(3, -1)$. On the
# clean encoder their values of $c\, h(z)$ sum to zero, so cross-entropy picks $\beta = 0$, and any tilt
# makes it choose a side.

# %%
tie = contest(encoders(UNDECIDED))
print(f"accuracy {tie.clean.accuracy:.2f} if clean, and {tie.tilted.accuracy:.2f} if tilted")

# %% [markdown]
# ## The game can prefer the tilt
#
# Accuracy is blunt, and training follows the losses. Do they favour the clean encoder? The paper judges
# each classifier by its *lowest* signed score. The encoder wants the head's to be high and the
# adversary's to be low, so it maximises
#
# $$E(h) = \min_i \; y_i\, h(z_i) - \min_i \; \beta\, c_i\, h(z_i).$$
#
# This is the paper's Equation 105. Scores grow with the weights, so lengths are held fixed: every encoder has the
# length of the clean one, and $|\beta|$ plays the part of the strength $\lambda$.
#
# The points that attain a minimum are that classifier's *margin points*. The head's are the nearest to
# the boundary. The adversary's are those that it gets most badly wrong. Take the points $(1, 1)$,
# $(3, 1)$ and $(2, -1)$. A tilt helps the head on $(1, 1)$, which the encoder wants. It also helps the
# adversary on $(2, -1)$, which the encoder does not. The strength decides which counts for more.


# %%
def objective(theta, beta):
    h = REVERSAL.Z @ [np.cos(theta), np.sin(theta)]
    return np.min(REVERSAL.y * h) - np.min(beta * REVERSAL.c * h)


for beta in (0.5, 1, 1.5):
    change = objective(0.1, beta) - objective(0, beta)
    print(f"β = {beta}: a small tilt changes E by {change:+.3f}")

# %% tags=["hide-input"]
fig, (plane, plot) = draw.planes("Two margin points", extent=3.5, plot="The objective")
draw.points(plane, REVERSAL)
draw.boundary(plane, [1, 0], "clean head", "black", band=True, style="--")
plane.annotate("the head's", (0.8, 1.3))
plane.annotate("the adversary's", (0.4, -1.6))
curves = pd.DataFrame(index=pd.Index(np.arange(-25, 35.5, 0.5), name="tilt (degrees)"))
for beta, colour in [(0.5, "green"), (1, "grey"), (1.5, "purple")]:
    name = f"β = {beta}"
    curves[name] = [objective(t, beta) - objective(0, beta) for t in np.radians(curves.index)]
    best = [curves[name].argmax()]
    plot.plot(curves[name], "o-", markevery=best, color=PALETTE[colour], label=name)
plot.set(xlabel="tilt θ (degrees)", ylabel="change in $E$", ylim=(-0.3, 0.12))
draw.legend(fig)
show(
    fig,
    name="combined-objective",
    table=curves.reset_index(),
    caption="Dots mark the best encoder. Against a weak adversary it leans towards the concept. "
    "Against a strong one it leans the other way. Only at β = 1 is it clean.",
    alt="Six points with two labelled, and three arches that peak above, at and below a tilt of zero.",
)

# %% [markdown]
# (steady-margins)=
# Only the margin points mattered there. That is so in general, as long as the tilt is small.
#
# ```{prf:lemma} Kumar D.1, in the revised text only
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
# (strength-limit)=
# So the contest is between two sets of points. Let $e$ be a direction that separates the concept. What
# a point gains from a tilt is then set by its *concept score*,
# $q_i = c_i \|v\|\, e \cdot z_{p,i} > 0$. The paper assumes that the head's margin points gain more than
# the adversary's do.
#
# ```{prf:assumption} Kumar D.1, in the revised text only
# :label: assumption-revised-d-1
# :nonumber:
# Under the clean encoder, every margin point $M$ of the head and every margin point $P$ of the
# adversary have $q_M > |\beta|\, q_P$.
# ```
#
# A margin point of the adversary depends on the sign of $\beta$, and not on its size. So this holds
# exactly when $|\beta| < \min_M q_M / \max_P q_P$. It says that **the adversary is weak enough,** and on
# any data some adversaries are.
#
# (combined-objective)=
# ```{prf:theorem} Kumar 3.3, part 2, in the revised text
# :label: theorem-3-3-part-2
# :nonumber:
# Let each block separate its own label, let $y = c$ on the clean head's margin points, and let the
# adversary be weak enough (Assumptions 3.1, 3.2, B.1, 3.4 and D.1). Then every $\alpha < 1$ that is
# close enough to 1 gives an encoder that uses the concept, has a wider task margin than the clean one,
# and has $E(h_\alpha) > E(h_1)$. So the clean encoder is not an equilibrium of the game.
# ```
#
# It is the argument of {doc}`Lemma 3.1 <leaky-probes>` again, with the adversary's gain subtracted. A
# tilt gains in proportion to the angle, and loses in proportion to its square.
#
# ```{dropdown} Proof
# **The margin.** As $y = c$ on the head's margin points, $e$ helps every one of them. So
# by Lemma B.1 a small tilt widens the margin.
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
# with the slope $S = \min_M q_M - \min_P \beta q_P$. A weak enough adversary makes $S$ positive.
#
# **Small angles.** The change in $E$ is $S \sin\theta - E(h_1)(1 - \cos\theta)$. Divided by
# $\sin\theta$, that is $S - E(h_1) \tan(\theta / 2)$, which is positive for small $\theta$. ∎
# ```
#
# ```{dropdown} Three remarks on the proof
# **The adversary must be weak.** The points of {numref}`fig-combined-objective` have $q_M = q_P = 1$, so
# at $\beta = 1$ they just miss Assumption D.1. The head's lowest score is at most
# $\cos\theta + \sin\theta$. If the encoder solves the task, the adversary's is
# $\sin\theta - 2\cos\theta$. So $E \le 3\cos\theta$, and the clean encoder, with $E = 3$, is best.
#
# **But only if $\beta > 0$.** For $\beta < 0$ the slope $S$ is positive anyway. So the theorem also
# covers an adversary that picks its sign afresh for each encoder, provided that the assumption holds for
# the positive sign whenever that is among the best on the clean encoder.
#
# **The paper's proof has one faulty step.** For $\beta < 0$, Equation 116 says that multiplying the
# adversary's lowest score by $\alpha$ lowers it. That score is negative, so it rises. The rise is of
# second order in $\theta$, and the argument above absorbs it.
# ```
#
# ## The check
#
# On random data we tilt the encoder a little. We train an adversary on both encoders, and evaluate the
# objective on both, with and without ties on the margin.

# %%
from repro.study.claims.theory import check, confirmed

rows = check("adversary-objective", seed, dimension, instances)
assert confirmed(rows)

# %% tags=["remove-input"]
ledger(rows)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: ex-adversary-floor
# After adversarial training on data with $\kappa = 0.9$, the head is perfect and the adversary is
# at 90%. Has removal failed? Could a better encoder force the best adversary down to 50%?
# ```
#
# ```{solution} ex-adversary-floor
# :class: dropdown
# We cannot tell, and no. An adversary that copies the head scores $\kappa$ on any encoder that
# solves the task, even a clean one. By the theorem, an encoder that uses the concept can give the
# same 90%.
# ```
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
# Not if the adversary is weak: the game then rewards a step towards the concept. And the adversary's
# accuracy will not warn you, because it is the same before and after that step. The theorem does not
# say how large the step is, or where training ends. {doc}`The next chapter <adversary-loss>` turns the
# strength up.
