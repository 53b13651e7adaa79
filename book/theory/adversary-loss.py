# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A stronger adversary overshoots
#
# **A weak adversary lets the encoder use the concept. Does a strong one make it clean?**
#
# It does push back. But it does not push towards the clean encoder. It wants the concept to be
# *hidden*, and {ref}`a clean encoder does not hide it <one-idea>` when the task gives it away.
#
# We keep {ref}`the last chapter's game <the-game>`: the encoder gives one number $h(z)$, the head
# predicts its sign, and the adversary multiplies it by a weight $\beta$. Now the adversary is trained.

# %% tags=["parameters"]
seed = 0
dimension = 3  # of each block
instances = 100

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import PALETTE, ledger, say, show, start

start()

# %% [markdown]
# (tug-of-war)=
# ## A tug of war
#
# Take the points $(1, 1)$, $(3, 1)$ and $(2, -1)$ again. Up to scale, every encoder is
# $h(z) = z_m \cos\theta + z_p \sin\theta$, and the clean one has $\theta = 0$. So we can try them all,
# and train an adversary on each. The encoder wants a wide margin for the task, and a high cross-entropy
# $L^*$ for the trained adversary. At strength $\lambda$, it maximises
#
# $$\text{margin}(\theta) + \lambda\, L^*(\theta).$$

# %%
import numpy as np

from repro.theory.adversary import LOSSES, encoders, trained_adversary
from repro.theory.datasets import FAR_POINT, REVERSAL, from_points

degrees = np.arange(-176, 221) / 4
outputs = [REVERSAL.Z @ [np.cos(angle), np.sin(angle)] for angle in np.radians(degrees)]
margin = np.array([(REVERSAL.y * h).min() for h in outputs])
loss = np.array([trained_adversary(h, REVERSAL.c).loss for h in outputs])


def best_tilt(strength):
    return degrees[np.argmax(margin + strength * loss)]


for strength in (1, 10, 100):
    print(f"λ = {strength}: the best tilt is {best_tilt(strength):+.0f}°")

# %% tags=["hide-input"]
strengths = np.geomspace(0.3, 300, 200)
tilts = np.array([best_tilt(strength) for strength in strengths])
fig, ax = plt.subplots(figsize=(6, 3.3))
ax.semilogx(strengths, tilts, color=PALETTE["red"])
ax.axhline(0, color=PALETTE["black"], linestyle="--", linewidth=1)
ax.annotate("clean", (100, 2))
ax.annotate("uses the concept", (0.3, 5))
ax.annotate("uses it in reverse", (0.9, -24))
ax.set(xlabel="strength of the adversary, λ", ylabel="best tilt θ (degrees)")
show(
    fig,
    name="tug-of-war",
    table=pd.DataFrame({"strength of the adversary": strengths, "best tilt (degrees)": tilts}),
    caption="The best encoder at each strength. It passes through the clean one, and does not "
    "stop there.",
    alt="A curve that falls from positive to negative tilts as the adversary gets stronger.",
)
say(
    f"The encoder is clean only near $\\lambda = {strengths[np.abs(tilts).argmin()]:.1f}$. A weaker "
    "adversary leaves the concept in. A stronger one puts it in with the opposite sign, to cancel "
    "what the task feature reveals about it. Nothing in training marks the right strength."
)

# %% [markdown]
# ```{prf:proposition} a tug of war
# :label: proposition-a-tug-of-war
# :nonumber:
# Let each block be one column that separates its own label. Let the clean head have one margin point,
# up to its mirror image, with $y = c$. Then the clean encoder is a stationary point of this objective
# for at most one $\lambda$.
# ```
#
# ```{dropdown} Proof
# Orient the columns so that $y_i z_{m,i} > 0$ and $c_i z_{p,i} > 0$. Near $\theta = 0$ the margin
# is the score of that one point, and its slope is the point's $y z_p$. Call it $b$. It is positive
# because $y = c$ there.
#
# The trained weight is a smooth function of $\theta$, because the loss is smooth and has a positive
# second derivative in $\beta$. Its change does not affect the loss to first order, since it sits at
# a minimum. So the slope of $L^*$ at zero is $-\beta_1 S$, where
#
# $$S = \frac1n \sum_i \sigma(-\beta_1 c_i z_{m,i})\, c_i z_{p,i}.$$
#
# Here $\beta_1$ is the weight trained on the clean encoder, and $\sigma$ is the logistic function. The objective's slope is $b - \lambda \beta_1 S$, which vanishes for at most one $\lambda$. ∎
# ```
#
# (reversal)=
# ## What the early text claimed
#
# The early text of {cite:t}`kumar2022` claimed more: that the tilt pleases *both* terms, so that even
# the adversary's loss rewards using the concept. The authors have since replaced this by
# {ref}`the last chapter's theorem <combined-objective>`, and dropped its four lemmas. The rest of this
# chapter is about that early argument, which still shows what a tilt does to each point.
#
# ```{prf:theorem} Kumar early 3.3, part 2, which fails
# :label: theorem-early-3-3-part-2
# :nonumber:
# Let each block separate its own label, and let $y = c$ on the clean head's margin points. Then some
# encoder that uses the concept has a wider task margin than the clean one, and also gives the adversary
# a *higher* loss, by cross-entropy or max-margin.
# ```
#
# Our three points meet those hypotheses. Yet every encoder with a wider margin *lowers* the trained
# adversary's loss.

# %%
assert all(REVERSAL.assumptions()[name] for name in ("3.2", "3.4", "C.1", "C.2"))
for name in LOSSES:
    trained = np.array([trained_adversary(h, REVERSAL.c, name).loss for h in outputs])
    clean, wider = trained[degrees == 0].item(), trained[margin > 1].max()
    print(f"{name}: {clean:.4f} if clean, and at most {wider:.4f} if wider")

# %% [markdown]
# To see why, follow the early proof's three steps.
#
# (gain-bound)=
# ### A tilt moves every point towards its concept label
#
# Tilt the clean encoder $v$ towards a unit vector $e$ that separates the concept, and write
# $\alpha = \cos\theta$. Each point has a task score $m_i = y_i\, v \cdot z_{m,i}$ and a concept score
# $q_i = c_i \|v\|\, e \cdot z_{p,i}$, both positive.
#
# A tilt adds a little of the concept score and gives up a little of the task score. Where $y \ne c$, both
# changes point towards $c$. Where $y = c$ they compete, and the concept wins if the tilt is small.
#
# ```{prf:lemma} Kumar early E.1, repaired, and E.2
# :label: lemma-e-1-repaired-and-e-2
# :nonumber:
# Let $g$ be the smallest $q_i / m_i$ over the points with $y_i = c_i$. For $0 < \alpha < 1$, both
# statements below hold if and only if
#
# $$\alpha > \frac{1 - g^2}{1 + g^2}.$$
#
# **E.1.** Every point with $c = -1$ has $h_\alpha(z) < h_1(z)$.
#
# **E.2.** Every point with $c = +1$ has $h_\alpha(z) > h_1(z)$.
#
# Some such $\alpha$ also widens the task margin.
# ```
#
# ```{dropdown} Proof
# Together the statements say that the *gain* $c_i \left(h_\alpha(z_i) - h_1(z_i)\right)$ is
# positive for every point. The gain is
#
# $$\sqrt{1 - \alpha^2}\; q_i - (1 - \alpha)\, y_i c_i\, m_i.$$
#
# If $y_i \ne c_i$, both terms are positive. If $y_i = c_i$, the gain is positive exactly when
#
# $$\frac{q_i}{m_i} > \sqrt{\frac{1 - \alpha}{1 + \alpha}}.$$
#
# The hardest case is the smallest ratio, $g$. Squaring and solving for $\alpha$ gives the bound. It
# is below 1 because $g > 0$. So is {ref}`the bound for a wider margin <alpha-bound>`, and any
# $\alpha$ above both will do. ∎
# ```
#
# (far-point)=
# As printed, Lemma E.1 lacks this bound, and asks only that the tilt widen the margin. Its Equation 96
# says that multiplying $v \cdot z_m$ by $\alpha$ lowers it, which is false when that number is negative.
# The points $(1, 1)$ and $(4, 1)$ break it at $\alpha = 0.8$: the mirror image $(-4, -1)$ has $c = -1$,
# and its encoding rises. The slip is harmless, as the proof's final choice of $\alpha$ meets the bound.

# %%
far = encoders(FAR_POINT)
print(f"the margin is {far.margin_ratio(0.8):.1f} times as wide")
print(f"the encoding goes from {far.output(1)[3]:.1f} to {far.output(0.8)[3]:.1f}")

# %% [markdown]
# (sign-of-beta)=
# ### The adversary's sign decides its loss
#
# A point's *signed distance* is its distance from the adversary's boundary, counted as negative if it
# is on the wrong side. Early Definition E.1 calls a loss *boundary-distance based* if it rises whenever
# the signed distances fall.
#
# ```{prf:lemma} Kumar early E.4
# :label: lemma-e-4
# :nonumber:
# For weights $w$ of a fixed length, cross-entropy and the max-margin loss are boundary-distance based.
# ```
#
# ```{dropdown} Proof
# At signed distance $\delta$, cross-entropy is $\log(1 + e^{-\|w\| \delta})$. This is strictly
# decreasing in $\delta$ when $\|w\|$ is fixed and positive, so it rises point by point, and on
# average.
#
# The max-margin loss is $-\min_i \delta_i$, one number for the whole dataset. If every $\delta_i$
# falls, the point that held the minimum is now below it. So the minimum falls, and the loss
# rises. ∎
# ```
#
# The hinge loss is not, since it goes flat, and nor is the squared loss, which turns back up.
#
# ```{prf:lemma} Kumar early E.3, repaired
# :label: lemma-e-3-repaired
# :nonumber:
# Let $\alpha$ meet the bound above, and fix $\beta$. Under a boundary-distance loss, the
# adversary's loss is higher on $h_\alpha$ than on $h_1$ if $\beta < 0$. It is **lower** if
# $\beta > 0$.
# ```
#
# ```{dropdown} Proof
# As a classifier of $z$, the adversary has weights of length $|\beta|\, \|v\|$ on either encoder.
# So the tilt changes a point's signed distance by its gain times
# $\operatorname{sign}(\beta) / \|v\|$. Every gain is positive. All the distances therefore fall if
# $\beta < 0$, and all rise if $\beta > 0$. ∎
# ```
#
# Here is the error. The printed lemma says "higher" for any adversary, and its proof sets $\beta = -1$,
# as if the adversary wanted its own loss to be high. (Early Equation 86 makes the same slip.) That
# adversary predicts $-y$. When the labels mostly agree it is mostly wrong, and training would seldom
# choose it.
#
# (trained-adversary)=
# ### What is true of a trained adversary
#
# ```{prf:theorem} Kumar early 3.3, part 2, repaired
# :label: theorem-early-3-3-part-2-repaired
# :nonumber:
# Under the printed hypotheses, let $\beta_1$ be the weight of the adversary trained on the clean
# encoder, and $L^*(h)$ the loss of the adversary trained on $h$.
#
# 1. If $\beta_1 > 0$, every tilt within the bound of Lemmas E.1 and E.2 has
#    $L^*(h_\alpha) < L^*(h_1)$.
# 2. If $\beta_1 < 0$, and strictly beats every positive weight, every small enough tilt has
#    $L^*(h_\alpha) > L^*(h_1)$.
# ```
#
# ```{dropdown} Proof
# Write $L(\beta, h)$ for the loss of a fixed adversary, and $\beta_\alpha$ for the weight trained
# on $h_\alpha$.
#
# **Case 1.** The adversary could keep its old weight, which by {ref}`Lemma E.3 <sign-of-beta>` now
# does better:
#
# $$L^*(h_\alpha) \le L(\beta_1, h_\alpha) < L(\beta_1, h_1).$$
#
# **Case 2.** For a small tilt $\beta_\alpha < 0$ too, by
# {ref}`the continuity argument of part 1 <same-accuracy>`. So by Lemma E.3,
#
# $$L^*(h_1) \le L(\beta_\alpha, h_1) < L(\beta_\alpha, h_\alpha).$$
#
# In each case the last term is the other trained loss. ∎
# ```
#
# So the printed effect needs an adversary that reads the encoding backwards. Under cross-entropy, the
# task scores of the points with $y \ne c$ must then add up to more than those of the others. That is
# unlikely when the labels are strongly correlated, which is the setting that the paper cares about.
#
# ```{dropdown} Proof that no encoder works on our three points
# A margin above 1 needs $\cos\theta + \sin\theta > 1$ for the point $(1, 1)$, so
# $0 < \theta < 90^\circ$. It needs $2\cos\theta - \sin\theta > 1$ for the point $(2, -1)$, so
# $\cos\theta > 4/5$.
#
# The smallest ratio $q_i / m_i$ on the majority is $g = 1/3$, so
# {ref}`the bound of Lemmas E.1 and E.2 <gain-bound>` is also $4/5$. Every encoder with a wider
# margin therefore moves every point towards its concept label.
#
# On the clean encoder the values $c_i h(z_i)$ are $1$, $3$ and $-2$. Their sum is positive, so
# cross-entropy picks $\beta > 0$. The max-margin loss is 2 at $\beta = +1$ and 3 at $\beta = -1$,
# so it picks $\beta > 0$ too. By the first case of the repaired theorem, the trained loss falls. ∎
# ```
#
# (another-encoder)=
# ## With more columns, the encoder can sidestep
#
# The early theorem asks only for *some* encoder. With two weights there is one way to turn. With more
# there are more ways, and one of them can please the head and hurt the adversary at once. Give our three
# points a second concept column, and lean on that.

# %%
wide = from_points([[1, 1, 1], [3, 1, -5], [2, -1, 0]])
for theta in (0, 0.1):
    h = wide.Z @ [np.cos(theta), 0, np.sin(theta)]
    adversary = trained_adversary(h, wide.c)
    print(f"margin {(wide.y * h).min():.2f}, adversary's loss {adversary.loss:.3f}")

# %% [markdown]
# Both rise, as the early text said, although not by its construction. With two or more concept columns
# that is the rule.
#
# ```{prf:proposition} room to sidestep
# :label: proposition-room-to-sidestep
# :nonumber:
# Let $w = (v, 0)$ be the clean encoder's weights, and let the trained loss $L^*$ have a gradient $G$
# there. Suppose that $w$, $G$ and the distinct signed margin points $s_i$ are linearly independent. Then
# some encoder that uses the concept block has a wider task margin and a higher $L^*$.
# ```
#
# ```{dropdown} Proof
# The inner products of a vector $\delta$ with independent vectors can be set to any values. Choose
# $\delta \cdot w = 0$, $\delta \cdot G > 0$, and $\delta \cdot s_i > 0$ for each margin point. Take
# $w + \varepsilon \delta$ for a small $\varepsilon > 0$, and rescale it to the length of $w$, which is a
# change of second order in $\varepsilon$.
#
# To first order, the loss and the score of every margin point rise. The other points have room to
# spare, so the margin is wider. No encoder that ignores the concept block has a wider margin than $v$,
# so this one uses it. ∎
#
# With continuous features there are no more margin points than task columns. So two concept columns
# leave room for $w$ and $G$ as well, and the vectors are independent but for a coincidence.
# ```
#
# ## The check
#
# On random data we try tilts within the bound, and adversaries of both signs. Then we train the
# adversary, at two values of κ so that both of its signs arise.

# %%
from repro.study.claims.theory import check, confirmed

rows = check("adversary-loss", seed, dimension, instances)
assert confirmed(rows)

# %% tags=["remove-input"]
ledger(rows)

# %% [markdown]
# ## Exercise
#
# ```{exercise}
# :label: ex-strong-adversary
# Which tilt does {numref}`fig-tug-of-war` approach as $\lambda \to \infty$?
# ```
#
# ```{solution} ex-strong-adversary
# :class: dropdown
# The trained loss is at most $\log 2$, its value at $\beta = 0$, and reaches that when
# $\sum_i c_i h(z_i) = 0$. Over the three points the sum is $2\cos\theta + 3\sin\theta$, so
# $\tan\theta = -2/3$ and $\theta \approx -34^\circ$. This encoder makes the concept's class means
# equal, as {doc}`mean projection <mean-projection>` does.
# ```
#
# ## The answer
#
# No. A trained adversary usually does resist a lean towards the concept, contrary to the early text. But
# it aims to hide the concept, so a strong one drives the encoder past clean, and with more columns the
# encoder can sidestep it. The paper's advice stands: do not assume that adversarial training has removed
# a concept.
