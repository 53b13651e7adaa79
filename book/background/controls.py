# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Erase it and see
#
# **If a model gets worse when a concept is erased, did it need the concept?**
#
# A probe shows only that a concept can be read. *Amnesic probing* {cite:p}`elazar2021` asks whether
# it is *used*: erase the concept, leave the head alone, and see whether the task suffers.
#
# A fall in accuracy could have a duller cause, since any damage to the vectors may hurt. Two
# controls are meant to rule that out.
#
# **The information control** asks: *would erasing anything have hurt as much?* Delete as many
# directions, chosen at random. The concept matters only if its erasure costs more.
#
# **The selectivity control** asks: *was the concept all that we took?* Hand the true concept label
# back to the model, beside the erased vector, and retrain the head. If the accuracy returns, the test
# concludes that the eraser took nothing else that the task needs.

# %% tags=["parameters"]
seed = 0
rows = 4000
kappa = 0.9

# %% tags=["hide-input"]
from repro.study.display import say, start, tabulate

start()

# %% [markdown]
# ## The protocol in a few lines
#
# The vectors have one coordinate for the task, one for the concept, and 48 of noise. We know the
# truth about each head, since we choose what it may look at.

# %%
import numpy as np

from repro import MeanProjection
from repro.erasure import RandomProjection
from repro.probes import LinearProbe

rng = np.random.default_rng(seed)
fit, new = slice(rows), slice(rows, None)


def amnesic_test(kappa, coordinate):
    y = rng.choice([-1, 1], 2 * rows)
    c = np.where(rng.random(2 * rows) < kappa, y, -y)
    Z = rng.normal(scale=0.6, size=(2 * rows, 50))
    Z[:, :2] += np.c_[y, c]

    head = LinearProbe().fit(Z[fit] * np.eye(50)[coordinate], y[fit])
    erased = MeanProjection().fit(Z[fit], concept=c[fit]).transform(Z)
    random = RandomProjection(rank=1, random_state=seed).fit_transform(Z)
    given_back = np.c_[erased, c]
    retrained = LinearProbe().fit(given_back[fit], y[fit])
    return {
        "untouched": head.score(Z[new], y[new]),
        "concept erased": head.score(erased[new], y[new]),
        "random direction erased": head.score(random[new], y[new]),
        "concept given back": retrained.score(given_back[new], y[new]),
    }


cases = {
    f"reads only the concept, κ = {kappa}": amnesic_test(kappa, coordinate=1),
    "reads only the task, κ = 0.5": amnesic_test(0.5, coordinate=0),
    f"reads only the task, κ = {kappa}": amnesic_test(kappa, coordinate=0),
}

# %% tags=["remove-input"]
import pandas as pd

table = pd.DataFrame(cases).T
tabulate(table.rename_axis("accuracy of a head that").reset_index())
erased, random = (table["untouched"] - table[name] for name in table.columns[1:3])
say(
    f"**The head that reads the concept** loses {100 * erased.iloc[0]:.0f} points, against "
    f"{100 * random.iloc[0]:.0f} for a random direction. **The clean head at κ = 0.5** loses "
    f"{100 * abs(erased.iloc[1]):.0f}. **The clean head at κ = {kappa}** loses "
    f"{100 * erased.iloc[2]:.0f}, against {100 * random.iloc[2]:.0f}, and with the concept given "
    f"back it scores {table.iloc[2, 3]:.0%}."
)

# %% [markdown]
# At this page's default κ of 0.9, the first two rows are what we hoped for: the head that uses the concept
# suffers, and the clean one does not. But the third row has the pattern of the first. Both controls
# confirm that its head used the concept, and it never read it.
#
# The information control misses this because a random direction carries almost none of the task,
# while the erased one carries much. The selectivity control misses it because the erasure
# subtracted a mixture of task and concept, and with the concept label a new head can undo most of that.
#
# ## The answer
#
# Not necessarily: what was lost may be the task's own information, erased with the concept. The controls catch a *clumsy* eraser, one that deletes far
# more than the concept. That is a real danger, and {cite:t}`dobrzeniecka2025` show that MP and LEACE
# avoid it where INLP does not: see [Part III](../amnesic/index.py). But no control of this kind can
# catch {ref}`the trade-off <one-idea>`, which binds a perfect eraser too.
