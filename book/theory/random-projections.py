# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # What a random control removes
#
# **How much does a representation change when we remove $r$ directions at random?**
#
# Amnesic probing {cite:p}`elazar2021` blames a concept for a model's loss only if removing as many
# *random* directions costs less. So it matters what that control does. We can work it out without any
# data, and then test Table 12 of {cite:t}`dobrzeniecka2025`, which reports the cosine between each vector
# and its image.

# %% tags=["parameters"]
seed = 0
dimension = 256  # at least 2
instances = 1000  # vectors

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import PALETTE, show, start, tabulate

start()

# %% [markdown]
# (cosine-rule)=
# ## The square-root rule
#
# A random subspace favours no direction. So if it keeps $d - r$ of the $d$ dimensions, it keeps that
# share of any vector's squared length, on average. The cosine is the share of the length itself, so it
# is about $\sqrt{1 - r/d}$. In many dimensions it barely varies from that.
#
# ```{prf:theorem} the cosine of a random projection
# :label: theorem-cosine-of-a-random-projection
# :nonumber:
# Let $P$ remove a uniformly random subspace of dimension $r$, with $0 < r < d$. Write
# $p = 1 - r/d$. For any fixed $z \ne 0$, the squared cosine between $z$ and $Pz$ has mean $p$. The
# mean cosine is at most $\sqrt{p}$, and falls short of it by a fraction of at most
#
# $$\frac{r}{(d - r)(d + 2)}.$$
# ```
#
# ```{dropdown} Proof
# Since $z \cdot Pz = \|Pz\|^2$, the squared cosine is $X = \|Pz\|^2 / \|z\|^2$.
#
# Rotating the subspace at random is the same as rotating $z$ at random. So we may let $P$ keep the
# first $d - r$ coordinates, and let $z$ be a standard Gaussian vector. Then $X = U / (U + V)$, for
# independent chi-squared variables $U$ and $V$ with $d - r$ and $r$ degrees of freedom. That is a
# Beta distribution, with
#
# $$\mathbb{E} X = p, \quad \operatorname{Var} X = \frac{2p(1 - p)}{d + 2}.$$
#
# Jensen's inequality gives $\mathbb{E} \sqrt{X} \le \sqrt{p}$. For the other side, put
# $t = \sqrt{X / p}$. Expanding $t\,(t - 1)^2 (t + 2) \ge 0$ shows that
#
# $$t \ge 1 + \tfrac12 (t^2 - 1) - \tfrac12 (t^2 - 1)^2.$$
#
# Take means. The middle term vanishes, and the last is $\operatorname{Var} X / (2p^2)$, which is
# the fraction in the statement. ∎
# ```
#
# We remove random directions from random vectors, and compare the result with the exact mean, which
# `expected_cosine` takes from the proof's Beta distribution.

# %%
import numpy as np
from scipy.special import poch

from repro.erasure import RandomProjection
from repro.metrics import mean_cosine


def expected_cosine(r, d):
    """The moment of order 1/2 of Beta((d - r) / 2, r / 2)."""
    return poch(max(d - r, 0) / 2, 0.5) / poch(d / 2, 0.5)


assert dimension >= 2, "dimension must be at least 2"
Z = np.random.default_rng(seed).standard_normal((instances, dimension))
ranks = np.unique(np.linspace(1, dimension - 1, 16).astype(int))

erasers = [RandomProjection(r, random_state=seed) for r in ranks]
measured = [mean_cosine(Z, eraser.fit_transform(Z)) for eraser in erasers]
exact = np.array([expected_cosine(r, dimension) for r in ranks])
rule = np.sqrt(1 - ranks / dimension)

standard_error = np.sqrt((rule**2 - exact**2) / instances)
assert np.all(np.abs(measured - exact) < 5 * standard_error)
print(f"largest distance from the square-root rule: {np.abs(measured - rule).max():.3f}")

# %% [markdown]
# The directions must be random. If the vectors share a direction, as a language model's do, removing
# that one alone can cost far more than the rule allows.

# %%
shifted = Z + 3 * np.sqrt(dimension) * np.eye(dimension)[0]
cosine = mean_cosine(shifted, shifted * (np.arange(dimension) > 0))
print(f"cosine {cosine:.2f}, where one random direction leaves {exact[0]:.2f}")

# %% [markdown]
# (table-12)=
# ## Against the paper
#
# BERT's vectors have 768 dimensions. These are the random controls of the paper's Table 12, beside what
# the theorem predicts. The properties are coarse parts of speech (c-pos), fine ones (f-pos), and
# dependency labels (dep).

# %% tags=["hide-input"]
reported = pd.DataFrame(
    [
        ("MP", "c-pos", 12, 0.99),
        ("MP", "dep", 41, 0.97),
        ("MP", "f-pos", 45, 0.96),
        ("LEACE", "c-pos", 12, 0.97),
        ("LEACE", "dep", 41, 0.97),
        ("LEACE", "f-pos", 45, 0.99),
        ("INLP", "c-pos", 240, 0.83),
        ("INLP", "f-pos", 765, 0.05),
        ("INLP", "dep", 779, -0.04),
    ],
    columns=["control for", "property", "r", "paper"],
)
reported["predicted"] = [expected_cosine(r, 768) for r in reported.r]
assert reported.index[(reported.paper - reported.predicted).abs() > 0.015].tolist() == [3, 5, 8]
tabulate(reported.round(2))

share = np.linspace(0, 1, 400)
series = {
    "the square-root rule": (share, np.sqrt(1 - share), "-", "black"),
    "our projections": (ranks / dimension, measured, "o", "grey"),
    "the paper's Table 12": (reported.r / 768, reported.paper, "x", "red"),
}
fig, ax = plt.subplots(figsize=(6, 3.4))
for name, (x, cosines, style, colour) in series.items():
    ax.plot(x, cosines, style, color=PALETTE[colour], label=name)
ax.set(xlabel="share of dimensions removed, $r/d$", ylabel="mean cosine")
ax.legend()
show(
    fig,
    name="cosine-rule",
    table=pd.concat(
        pd.DataFrame({"series": name, "share removed": x, "mean cosine": cosines})
        for name, (x, cosines, *_) in series.items()
    ),
    caption="The rule, our measurements and the paper's. Two of the paper's controls for INLP sit "
    "at the curve's far end, where almost nothing is left.",
    alt="A curve that falls from one to zero, with dots and crosses along it.",
)

# %% [markdown]
# Six of the nine match to about 0.01. The LEACE controls for c-pos and f-pos match each other's
# predictions, so they look swapped.
#
# The last row matters more. **Removing 779 random directions from 768 dimensions leaves the zero
# vector,** and its cosine is only rounding error. INLP itself left something: the same table gives its
# output a cosine of 0.31 with the original. So its 779 directions were not independent, and the control
# removed more than the eraser did.
#
# The paper finds that this control hurts the model more than INLP does, and holds that against INLP.
# But a control that deletes everything must hurt. A fair one matches the *rank* removed, and
# {doc}`the chapter on damage </amnesic/damage>` tries both.
#
# ## Exercise
#
# ```{exercise}
# :label: ex-equivalent-rank
# The paper reports a cosine of 0.83 after MP removes the 41 dependency labels. How many random
# directions would do the same?
# ```
#
# ```{solution} ex-equivalent-rank
# :class: dropdown
# Solve $\sqrt{1 - r/768} = 0.83$, to get $r \approx 239$. MP's 40 dimensions hold about six times
# their share of the squared length. A control of equal rank is therefore a much gentler change than
# the eraser.
# ```
#
# ## The answer
#
# The cosine is about $\sqrt{1 - r/d}$, whatever the data. A few dozen random directions hardly change
# BERT's vectors, so the controls for MP and LEACE are gentle. Nearly 768 erase them, as two of the three
# controls for INLP do.
