# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Three erasers
#
# **How do you take a concept out of a vector, and what else goes with it?**
#
# An *eraser* flattens a few directions of the representation, so that a linear probe can no longer
# find the concept. The head stays as it was, and reads what is left. The three erasers of this book
# differ in which directions they move the points along, and how far. Each takes a few lines.

# %% tags=["parameters"]
seed = 0
rows = 600
width = 10  # dimensions of the representation
classes = 3  # values of the concept

# %% tags=["hide-input"]
from repro.study.display import say, start, tabulate

start()

# %% [markdown]
# ## INLP: delete what a probe finds
#
# Iterative nullspace projection {cite:p}`ravfogel2020` trains a probe for the concept, and deletes
# the direction along which the probe looks. A second probe may find the concept elsewhere, so it
# repeats until the probes fail.

# %%
import numpy as np
from scipy.linalg import orth
from sklearn.linear_model import LogisticRegression


def inlp(Z, c, rounds):
    scale = np.sqrt(Z.var(axis=0).mean())  # so that the penalty means the same in any unit
    for _ in range(rounds):
        probe = LogisticRegression(C=1000 / len(Z), solver="newton-cg", tol=1e-10)
        U = orth(probe.fit(Z / scale, c).coef_.T, rcond=1e-3)
        Z = Z - Z @ U @ U.T
    return Z


# %% [markdown]
# ## Mean Projection: delete the gaps between the class means
#
# If the concept's classes all have the same mean vector, a logistic probe's best fit is a
# constant guess. Mean Projection, or MP {cite:p}`haghighatkhah2022`, gets there in one step: it
# deletes the directions that lead from one class mean to another. With two classes, that is one.


# %%
def mean_gaps(Z, c):
    means = np.array([Z[c == label].mean(axis=0) for label in np.unique(c)])
    return orth((means[1:] - means[0]).T)


def mean_projection(Z, c):
    D = mean_gaps(Z, c)
    return Z - Z @ D @ D.T


# %% [markdown]
# ## LEACE: the same directions, with the smallest change
#
# LEACE {cite:p}`belrose2023` moves each point along the same directions, the columns of $D$. But it uses
# the correlations between coordinates to decide how far, so that the mean squared movement is least.
# With $\Sigma$ the vectors' covariance and $\mu$ their mean,
#
# $$
# z' = z - D\,(D^\top \Sigma^{-1} D)^{-1} D^\top \Sigma^{-1} (z - \mu).
# $$


# %%
def leace(Z, c):
    D = mean_gaps(Z, c)
    V = np.linalg.solve(np.cov(Z.T), D)
    return Z - (Z - Z.mean(axis=0)) @ V @ np.linalg.solve(D.T @ V, D.T)


# %% [markdown]
# The package has the same three as scikit-learn transformers. On one stretched cloud of points for
# each class, they agree with the lines above.

# %%
from repro import Inlp, Leace, MeanProjection

rng = np.random.default_rng(seed)
c = rng.integers(classes, size=rows)
Z = rng.normal(size=(rows, width)) + rng.normal(size=(classes, width))[c]
Z = Z @ rng.normal(size=(width, width))

assert np.allclose(Inlp(2, tolerance=None).fit_transform(Z, concept=c), inlp(Z, c, 2), atol=1e-2)
assert np.allclose(MeanProjection().fit_transform(Z, concept=c), mean_projection(Z, c))
assert np.allclose(Leace().fit_transform(Z, concept=c), leace(Z, c))
assert not np.allclose(mean_projection(Z, c), leace(Z, c), atol=1e-2)  # the two differ

# %% [markdown]
# ## Why INLP ruins a clean classifier
#
# Call a head *clean* if it ignores the concept. Erasing the concept should then do nothing to it.
#
# Go back to the film reviews, with one coordinate for the task and one for the concept. The clean
# head reads the first. We would like the probe to read only the second, but it has a reason to
# read both. Where the genre's own coordinate is unclear, praise is a good hint of comedy. So the
# probe's direction is *slanted*, and INLP does two kinds of harm:
#
# 1. **The first round mixes.** Deleting the unit direction $(a, b)$ turns the task's coordinate $z_1$ into
#    $(1 - a^2)\,z_1 - ab\,z_2$. Some of the task is gone, and some of the concept is written in. The
#    clean head now marks comedies down.
# 2. **Later rounds destroy.** What is left of the task still predicts the concept. So the next probe
#    reads that, and INLP deletes it. The probes fail when there is little left to read.
#
# Here is INLP at κ = 0.5, where the task is no hint, and at κ = 0.9. It stops when a probe fails.

# %%
from repro.probes import LinearProbe

fit, new, rounds = slice(2000), slice(2000, None), []
for kappa in (0.5, 0.9):
    y = rng.choice([-1, 1], 4000)
    c = np.where(rng.random(4000) < kappa, y, -y)
    Z = np.c_[y, c] + rng.normal(scale=0.6, size=(4000, 2))
    eraser = Inlp(tolerance=0.05).fit(Z[fit], concept=c[fit])
    for done in range(eraser.rank_ + 1):
        left = eraser.after(done).transform(Z)
        probe = LinearProbe().fit(left[fit], c[fit]).score(left[new], c[new])
        rounds.append([kappa, done, np.mean((left[new, 0] > 0) == (y[new] > 0)), probe])

# %% tags=["remove-input"]
import pandas as pd

table = pd.DataFrame(rounds, columns=["κ", "rounds", "clean head", "new probe"])
tabulate(table)
last = table.groupby("κ")["clean head"].last()
say(
    f"Those are accuracies. The head that never used the concept ends with {last[0.5]:.0%} at "
    f"κ = 0.5, and with {last[0.9]:.0%} at κ = 0.9."
)

# %% [markdown]
# ## Try it
#
# MP and LEACE use no probe, but they do not escape. Drag κ to the right, and watch the erased
# direction tilt.

# %% tags=["remove-input"]
import json
from importlib.resources import files

from IPython.display import HTML, display

from repro.study.display import METHOD_COLOURS, PALETTE

ROWS, DRAWN = 4000, 200
ERASERS = {
    "INLP, one round": Inlp(max_rounds=1, tolerance=None),
    "MP": MeanProjection(),
    "LEACE": Leace(),
    "LEACE, within task classes": Leace("within"),
}
# Every κ has the same noise, so only the rows whose concept flips move with the slider.
noise = np.random.default_rng(seed).normal(scale=0.6, size=(2, ROWS, 2))
position = np.arange(ROWS) % DRAWN


def frame(kappa):
    """What each eraser does to new points, and to the clean head. The browser only draws it."""
    y = 2 * (position % 2) - 1
    c = np.where(position < round(kappa * DRAWN), y, -y)
    train, test = np.c_[y, c] + noise

    def state(Z):
        right = np.sign(Z[:, 0]) == y
        parts = {"all": right, "majority": right[y == c], "minority": right[y != c]}
        accuracy = {name: part.mean().round(4) for name, part in parts.items()}
        return {"points": Z[:DRAWN].round(2).tolist(), "accuracy": accuracy}

    erased = {}
    for label, eraser in ERASERS.items():
        eraser.fit(train, y if eraser.needs_task else None, concept=c)
        direction = eraser.map_.removed[:, 0]
        erased[label] = state(eraser.transform(test))
        erased[label]["direction"] = (direction / direction.norm()).tolist()
    labels = {"task": y[:DRAWN].tolist(), "concept": c[:DRAWN].tolist()}
    return {"kappa": kappa, "erased": erased} | labels | state(test)


data = {
    "frames": [frame(percent / 100) for percent in range(50, 100, 2)],
    "erasers": {label: METHOD_COLOURS[label.partition(",")[0]] for label in ERASERS},
    "palette": PALETTE,
}
template = files("repro.study.display").joinpath("explorable.html").read_text("utf-8")
display(HTML(template.replace("{{ data }}", json.dumps(data, separators=(",", ":")))))

# %% [markdown]
# At κ = 0.5 the concept's classes differ in the concept's coordinate alone. Points move straight up
# or down, and none changes sides. As κ grows, most comedies are also praised, so the gap between the
# class means points partly along the task. MP and LEACE delete all of that gap, and points slide
# across the head's boundary. Comedies are pushed towards "panned", and horror towards
# "praised". That hurts the majority and helps the minority: it is the negative $d$ of
# [the last page](concepts.py).
#
# ## The answer
#
# An eraser deletes what predicts the concept linearly, and cannot know *why* it does. If the task predicts
# it, the task goes too: up to all of it under INLP, and a part under MP and LEACE.
# [Part I](../theory/index.py) proves this for INLP, and [Part II](../removal/index.py) measures it.
