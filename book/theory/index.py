# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why removal fails
#
# **If we give a probe everything that it needs to find a concept, does it find only the concept?**
#
# {cite:t}`kumar2022` prove that it does not. Even when the concept's own features predict it
# perfectly, a probe also reads the features of the task. The two usual ways to remove a concept are
# both steered by a probe, so both inherit its mistake:
#
# - **Projection** (INLP) deletes the direction that the probe reads. That damages the task's features,
#   and can make a model depend on a concept that it used to ignore.
# - **Adversarial removal** trains the encoder to defeat the probe. The probe cannot tell an encoder
#   that uses the concept from one that does not, and training can prefer the one that does.
#
# {ref}`The first chapter <one-idea>` reached a like conclusion from averages, when the task and the
# concept are correlated. The paper's argument is about geometry, and fits in one picture.

# %% tags=["parameters", "remove-cell"]
# This page follows one fixed example, and has no parameters.

# %% tags=["hide-input"]
from repro.study.display import claims_of, main_claims, say, show, start
from repro.study.display import geometry as draw

start()

# %% [markdown]
# ## The kindest case
#
# Give each film review a representation of two numbers. The *task feature* $z_m$ is positive exactly
# when the review is praise ($y = +1$). The *concept feature* $z_p$ is positive exactly when the film
# is a comedy ($c = +1$). Nothing is noisy, and nothing is tangled.
#
# A probe for the genre could read $z_p$ alone, and never be wrong. Call that the *clean* probe.
#
# But many lines separate comedy from horror, and training does not stop at the first. It goes on
# moving the line away from the nearest points. The distance to those points is the *margin*, and
# long training ends at the line whose margin is widest.

# %%
import numpy as np

from repro.theory import max_margin

half = np.array([[1, 1], [2, 4], [2, -3], [3, -4]])  # four reviews that praise
Z = np.vstack([half, -half])  # and their mirror images, which pan
c = np.sign(Z[:, 1])

clean, trained = np.array([0, 1]), max_margin(Z, c)
for name, w in [("clean", clean), ("trained", trained)]:
    distances = c * (Z @ w) / np.linalg.norm(w)
    print(f"{name:8} weights {w.round(1)}, distances to the line {distances[:4].round(2)}")

# %% tags=["hide-input"]
from repro.theory.datasets import from_points

data = from_points(half)
fig, axes = draw.planes("The clean probe", "The probe that training finds", extent=4.6)
for ax, w in zip(axes, [clean, trained], strict=True):
    draw.points(ax, data)
    draw.boundary(ax, w, "the probe and its margin", "red", band=True)
    ax.annotate("(1, 1)", (1.3, 1.15))
draw.legend(fig)
show(
    fig,
    name="margin-argument",
    table=draw.table({"points": Z, "clean weights": clean, "trained weights": trained}, data),
    caption="Both probes separate the colours without a mistake. The slanted one has the wider "
    "margin, so training picks it, and it reads the task feature. Colour shows the concept, and "
    "shape the task.",
    alt="Eight points split by a level line with a narrow band, and by a slanted line with a wider one.",
)

# %% [markdown]
# ## The argument
#
# The clean probe's margin is 1, and it is set by one point, $(1, 1)$, with its mirror image. That
# review is a comedy, and it also happens to be praise. So a little weight on the task feature pushes
# it further from the line.
#
# Tilt the probe by a small angle $\theta$. The point's distance becomes $\cos\theta + \sin\theta$. It
# **gains in proportion to the angle, and loses only in proportion to its square,** so a small tilt
# always pays. Some other points move closer, but they have room to spare. The tilt goes on until one
# of them, $(2, -3)$, is as near as $(1, 1)$. The weights are then $(0.4, 0.6)$: a probe for the genre,
# with two fifths of its weight on the sentiment.
#
# Nothing here needed a correlation in the data as a whole. In these eight reviews the labels agree
# exactly half of the time. Only the few points on the margin count.
#
# The rest follows from this slant. To remove the concept, INLP flattens the points onto the probe's
# line. The task feature becomes $(9 z_m - 6 z_p) / 13$, which now depends on the genre, and the
# glowing comedy $(2, 4)$ is read as panned. An adversary fares no better: by the same tilt, the task's
# own classifier widens *its* margin by reading the genre, and no prediction changes to give that away.
#
# ## How it held up
#
# We prove each of the paper's lemmas and theorems, and check each on random data.
# {doc}`Part II </removal/index>` reruns its experiments.

# %% tags=["remove-input"]
main_claims("Kumar")

rows = [row for row in claims_of("theory/") if row.source.startswith("Kumar")]
revised = [row.verdict for row in rows if row.revised in ("unchanged", "new")]
early = [row.verdict for row in rows if row.revised in ("dropped", "replaced")]
say(
    "Brackets count the rows of {doc}`the ledger </reference/claims>` behind a verdict.\n\n"
    "The paper exists in an early and a revised text. In the revised theory, "
    f"{revised.count('fails as stated') or 'no'} statement fails, and "
    f"{revised.count('holds with a condition')} need a condition: that there is no exact tie, or "
    f"that loose words are read in the natural way. The early text had {early.count('fails as stated')} "
    "statements that fail, all on adversaries, and the authors have dropped or replaced them."
)

# %% [markdown]
# So the theory stands. It has two limits: it is about linear classifiers on frozen features,
# and it says that damage occurs, but not how much. Its size is a question for experiments.
#
# We use the revised text's numbers, with the early one in brackets where it differs. The
# {doc}`errata </reference/errata>` list every repair, and {ref}`map one text to the other <concordance>`.
#
# ## The route
#
# | Chapter | Question |
# |---|---|
# | {doc}`max-margin` | Which classifier does training pick, and what does the paper assume? |
# | {doc}`leaky-probes` | Exactly when does a probe read the wrong features? |
# | {doc}`mixing` | What does one projection do to a model that ignored the concept? |
# | {doc}`norm-decay` | What is left after many? |
# | {doc}`adversary-objective` | Why can adversarial training prefer to use the concept? |
# | {doc}`adversary-loss` | Would a stronger adversary help? |
#
# You need inner products, projections and a little convexity. Proofs are folded, and the chapters
# read without them.
