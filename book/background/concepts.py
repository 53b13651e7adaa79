# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# (one-idea)=
# # Keep, ignore, hide
#
# **If a concept can be read from a model, does the model use it?**
#
# Suppose that a model judges whether a film review is positive. That is its *task*, $y$. You worry
# that it looks at the genre, comedy or horror. That is the *concept*, $c$. The worry is a fair one,
# because in the training data most comedies are praised and most horror films are panned.
#
# The model has two halves. An *encoder* turns a text into a vector $z$, the *representation*. A
# linear *head* turns $z$ into a score, which is high for praise.
#
# The usual check is a *probe*: a second linear classifier, trained afterwards to tell the genre
# from $z$. If the probe succeeds, people conclude that the concept is in the model, and remove it
# until the probe fails. This page shows, with four averages, why both steps go wrong.

# %% tags=["parameters"]
seed = 0
rows = 4000
kappa = 0.8

# %% tags=["hide-input"]
from repro.study.display import say, show, start

start()

# %% [markdown]
# ## Four groups, four means
#
# Task and concept cut the reviews into four groups. Say that praise raises the model's mean score
# by $s$, and that being a comedy raises it by $d$.
#
# | Mean score | panned | praised |
# |---|---|---|
# | **horror** | $0$ | $s$ |
# | **comedy** | $d$ | $s + d$ |
#
# So $s$ is the task's effect, and $d$ the concept's. We want a model with a large $s$, and $d = 0$.
#
# Let half the reviews be praise and half be comedies, and let **κ** be the share in which the two
# labels agree: praised comedies and panned horror. Those rows are the *majority*, and the rest the
# *minority*. At κ = ½ the genre says nothing about the sentiment. At κ = 1 it says everything.
#
# A probe never sees the four groups. It sees two classes, comedy and horror. A share κ of comedies
# is praised, so their mean score is $d + \kappa s$. Of horror films a share $1 - \kappa$ is
# praised, so theirs is $(1 - \kappa)s$. The difference is the formula that runs through this book:
#
# $$\boxed{\text{gap between the concept's classes} = d + (2\kappa - 1)\,s}$$
#
# ## A probe finds a concept that is not there
#
# Take a model that ignores the genre, with $d = 0$ and $s = 2$. At κ = 0.8 the gap is
# $0 + 0.6 \times 2 = 1.2$. Comedies score higher only because more of them are praised. But the
# score is a linear function of $z$, so a probe can compute it too, and guess "comedy" whenever it is
# high.
#
# To see it, make vectors with one noisy coordinate for the task and one for the concept. Then delete
# the concept's coordinate, and probe what is left.

# %%
import numpy as np

from repro.probes import LinearProbe

rng = np.random.default_rng(seed)


def sample(kappa):
    y = rng.integers(2, size=rows)
    c = np.where(rng.random(rows) < kappa, y, 1 - y)
    return 2 * np.c_[y, c] - 1 + rng.normal(scale=0.8, size=(rows, 2)), y, c


Z, y, c = sample(kappa)
Z_new, _, c_new = sample(kappa)
found = LinearProbe().fit(Z[:, :1], c).score(Z_new[:, :1], c_new)

# %% tags=["remove-input"]
say(
    f"At κ = {kappa} the probe gets {found:.0%} of new rows right, where a guess gets 50%. The "
    "vectors hold nothing but the task."
)

# %% [markdown]
# ## Pick two
#
# There are three things that we might ask of a model.
#
# 1. **Keep the task:** $s$ stays large.
# 2. **Ignore the concept:** $d = 0$.
# 3. **Hide the concept from a probe:** at the least, the gap must be 0.
#
# By the formula, the last two together give $(2\kappa - 1)s = 0$. So **unless κ = ½, no model can do
# all three.** To hide the concept and keep the task, it needs $d = -(2\kappa - 1)s$: it must mark
# comedies *down*, by just enough to cancel their higher share of praise.
#
# Every method in this book is a way to choose. Below, we train a head in the ordinary way, and
# apply each method to it. Five are *erasers*, which edit the vectors before the head reads them.
# [The next page](erasers.py) explains INLP, MP and LEACE, and the other two are forms of LEACE. The
# *repair* adjusts the head until both genres score alike within each sentiment. *Adversarial removal*
# trains the encoder to defeat a probe.

# %%
import torch

from repro import Inlp, Leace, MeanProjection, Splince
from repro.models import Adversary, Classifier, Schedule, train_epochs
from repro.repairing import changes

Z_test, y_test, c_test = sample(0.5)
head = LinearProbe().fit(Z, y)
erasers = {
    "INLP": Inlp(),
    "MP": MeanProjection(),
    "LEACE": Leace(),
    "SPLINCE": Splince(),
    "LEACE within task classes": Leace("within"),
}
scores = {"ordinary training": head.decision_function(Z_test)}
for name, eraser in erasers.items():
    scores[name] = head.decision_function(eraser.fit(Z, y, concept=c).transform(Z_test))

change = changes(Z, np.c_[head.decision_function(Z)], y, c, anchors=np.zeros((1, 2)))[-1][:, 0]
scores["repair"] = scores["ordinary training"].ravel() + Z_test @ change

torch.manual_seed(seed)
model = Classifier(torch.nn.Linear(2, 2), width=2, seed=seed).double()
adversary = Adversary(2, torch.tensor(c), strength=1, seed=seed).double()
list(train_epochs(model, torch.tensor(Z), torch.tensor(y), Schedule(20, 0.02, 200), adversary))
scores["adversarial removal"] = model.head(model.encode(torch.tensor(Z_test))).diff().detach()


def effects(score):
    """s and d, from the four group means."""
    means = np.array(
        [[score[(y_test == i) & (c_test == j)].mean() for j in (0, 1)] for i in (0, 1)]
    )
    return np.diff(means, axis=0).mean(), np.diff(means, axis=1).mean()


# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import METHOD_COLOURS

table = pd.DataFrame(map(effects, scores.values()), columns=["s", "d"])
table = (table / table["s"][0]).assign(method=list(scores), kappa=kappa)
figure, ax = plt.subplots(figsize=(6.6, 4.8))
for slope, label in {0: "ignores the concept", 1 - 2 * kappa: "hides it from a probe"}.items():
    ax.axline((0, 0), slope=slope, color="0.3", linestyle="--" if slope else "-", label=label)
ax.axvline(1, color="0.3", linestyle=":", label="keeps the task")
for row, marker in zip(table.itertuples(), "oXs^vD+x", strict=False):
    colour = METHOD_COLOURS.get(row.method.split()[0], "black")
    ax.scatter(row.s, row.d, s=90, c=colour, marker=marker, label=row.method, zorder=3)
ax.set(xlabel="s, the task's effect on the score", ylabel="d, the concept's effect")
figure.legend(loc="outside lower center", ncols=2)
show(
    figure,
    name="one-idea",
    caption=f"Where each method takes a model, at κ = {kappa}. Each wish is a line. Unless κ = 0.5, "
    "no point lies on all three. Effects are measured on new rows, as shares of the ordinary "
    "head's $s$.",
    alt="Three lines form a triangle in the plane of s and d, with a marker for each method.",
    table=table,
)

# %% [markdown]
# At this page's default κ of 0.8, the picture reads as follows.
#
# - **Ordinary training** gives $d > 0$. The genre helps on most rows, so the head uses it. That is a
#   *shortcut*.
# - **INLP** ignores the concept and hides it, and so loses the task.
# - **MP and LEACE** hide the concept. They lose part of the task, and turn $d$ negative. **SPLINCE**
#   hides it while holding the task's classes as far apart as they were. That raises $s$, so $d$ must
#   be lower still.
# - **Erasing within task classes** and **the repair** ignore the concept and keep the task. A probe can
#   still guess the genre through the task.
# - **Adversarial removal** aims at the dashed line. Here it falls short, so the concept stays
#   readable. If it hid the concept and kept the task, the model would use the concept in reverse.
#
# ## The answer
#
# No. What the model *uses* is $d$. A probe sees the gap, which has the task in it, and also whatever the
# vectors hold that the head ignores.
#
# The formula is about mean scores, and assumes that genre has the same effect on praised and panned reviews.
# [Part IV](../bridge/law.py) tests it on real models.
