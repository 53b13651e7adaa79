# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # What to do instead
#
# **So how do I find out whether my model depends on a concept, and stop it?**
#
# Probes and erasers go by the gap between the concept's classes, $d + (2\kappa - 1)s$. What you
# want to know is $d$. So measure $d$, and aim at $d$.

# %% tags=["parameters"]
seed = 0
rows = 20000
kappa = 0.9

# %% tags=["hide-input"]
from repro.study.display import say, start, tabulate

start()

# %% [markdown]
# Here are three heads on the film reviews. The *clean* one sees only the task's coordinate. The
# *ordinary* one sees both. The third is the ordinary one after an eraser that is told the task
# labels, and works **within task classes**. It measures the gap between the genres among praised films, and
# again among panned ones, and deletes the average of the two. That gap has no task in it. New rows need
# no labels.

# %%
import numpy as np

from repro import Leace, audit, metrics
from repro.probes import LinearProbe

rng = np.random.default_rng(seed)


def sample(kappa):
    y = rng.choice([-1, 1], rows)
    c = np.where(rng.random(rows) < kappa, y, -y)
    return np.c_[y, c] + rng.normal(scale=0.8, size=(rows, 2)), y, c


Z, y, c = sample(kappa)
ordinary = LinearProbe().fit(Z, y)
within = Leace(conditioning="within").fit(Z, y, concept=c)
heads = {
    "clean": LinearProbe().fit(Z * [1, 0], y).decision_function,
    "ordinary": ordinary.decision_function,
    "erased within classes": lambda Z: ordinary.decision_function(within.transform(Z)),
}

# %% [markdown]
# (measures)=
# ## Three ways to measure dependence
#
# **Edit the input, if you can.** Change the concept in a text and nothing else, and see whether the
# prediction moves. The mean size of that change in probability is **ΔProb**. It is the only one of the
# three that shows a cause.
#
# **Look at the minority.** A head with a shortcut errs where the concept misleads. The
# *spuriousness score* **ψ** of {cite:t}`kumar2022` is 1 − (this head's accuracy on the minority ÷ a clean
# head's). It is 0 for a clean head, and negative for one that leans against the
# concept. But it needs a clean head to compare with.
#
# **Hold the task fixed.** Among praised reviews, do comedies score higher? And among panned ones? That
# reads $d$ straight from the table of four means, and needs only the model's scores and the two labels.
# `repro.audit` does this. It reports the effect as a share of $s$, and a verdict: "depends" if that is
# surely over 0.05, "negligible" if it is surely under, and otherwise "inconclusive".

# %%
from scipy.special import expit

Z, y, c = sample(0.5)  # new rows
switched = Z - np.outer(c, [0, 2])  # the same reviews, in the other genre
minority = {name: np.mean(np.sign(head(Z))[y != c] == y[y != c]) for name, head in heads.items()}
found = []
for name, head in heads.items():
    result = audit(head(Z), y, c, resamples=99)
    change = metrics.delta_prob(expit(head(Z)), expit(head(switched)))
    found.append(
        [name, change, 1 - minority[name] / minority["clean"], result.effect, result.verdict]
    )

# %% tags=["remove-input"]
import pandas as pd

tabulate(pd.DataFrame(found, columns=["head", "ΔProb", "ψ", "audit's effect", "verdict"]).round(2))
Z, y, c = sample(kappa)
readable = (
    LinearProbe().fit(within.transform(Z[::2]), c[::2]).score(within.transform(Z[1::2]), c[1::2])
)
say(
    f"At κ = {kappa}, a probe still reads the concept from the erased vectors in {readable:.0%} of "
    "new rows. It does so through the task, and that is the price of keeping the task."
)

# %% [markdown]
# ## The answer
#
# | You want | Do | Give up |
# |---|---|---|
# | to know whether a model depends on a concept | edit the inputs, or [audit its scores](../practice/audit.py) | nothing, though an audit without edits shows dependence and not cause |
# | a model that depends on it less | [refit its last layer](../practice/repair.py) so that $d$ is small, or erase within task classes | hiding the concept |
# | vectors that hide it from a linear probe | [erase it with MP or LEACE](../practice/erase.py) | part of the task, and $d$ may turn negative |
#
# These toy vectors are the easy case. In real text other features go with the genre too, and
# [Part IV](../bridge/compare.py) measures how near each eraser comes.
