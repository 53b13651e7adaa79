# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Where the audit breaks
#
# **When does the audit convict a model that ignores the concept?**
#
# The audit holds the task label fixed, and blames the concept for any difference that is left. That
# is fair only if the label blocks every other path from the concept to the score. Here we open such
# paths, one at a time.

# %% tags=["parameters"]
profile = "laptop"
kappa = 0.8  # in the cases that do not vary it
runs = None  # for each cell; by default, the profile's number
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import PALETTE, results, say, show, start, tabulate

start()


def study(case, levels):
    return results(
        "audit-failures", profile, case=case, level=levels, kappa=kappa, runs=runs, seed=seed
    )


def present(rows, level, **more):
    names = {
        "level": level,
        "rejected": "p ≤ 0.05",
        "depends": "“depends”",
        "estimate": "median effect",
    }
    names = {"case": "case"} | names | more if rows["case"].nunique() > 1 else names | more
    tabulate(rows[list(names)].astype(object).fillna("none").rename(columns=names))


# %% [markdown]
# ## The concept goes with the strength of the signal
#
# Suppose that one group writes warmer reviews than the other: more glowing when pleased, milder when
# not. A model that reads only warmth gives that group higher scores *within* each label.
#
# In the simulation, the label is the sign of a signal, the concept is the sign of a blurred copy,
# and the head reads the signal alone. It is never wrong. Here is one such run.

# %%
import numpy as np

from repro import audit

rng = np.random.default_rng(seed)
warmth = rng.normal(size=2000)
label, concept = warmth > 0, warmth + rng.normal(size=2000) > 0
print(audit(3 * warmth, label, concept).verdict)

# %% [markdown]
# And here are many, at each strength of the tie.

# %% tags=["hide-input"]
signal = study("signal", [0.5, 0.6, 0.7, 0.8, 0.9]).set_index("level", drop=False)
present(signal, "κ")
say(
    f"At κ = 0.8 this perfect head is convicted in {signal.loc[0.8, 'depends']:.0%} of "
    f"{signal['runs'].iloc[0]} runs."
)

# %% [markdown]
# The scores really do depend on the concept. It is the step from “depends” to “uses” that fails,
# and more rows do not mend it. Counterfactual pairs do, and so does a finer label, such as the
# number of stars, passed as `given`, so far as it captures the signal.
#
# ## Some labels are wrong
#
# Where task and concept usually agree, a row in which they disagree is likelier to be mislabelled. A
# clean head follows the true label, and so seems to follow the concept.
#
# The audit cannot see which labels are wrong. It withholds “depends” where 3% of them would explain
# its finding, and lists the rows to check. Beyond that it says how much noise would fit, so that you
# can compare that with what you know of your labels.

# %% tags=["hide-input"]
noise = study("noise", [0, 0.01, 0.03, 0.05, 0.1]).set_index("level", drop=False)
present(noise, "share of wrong labels", label_noise="median noise reported")

# %% [markdown]
# The last column counts only runs with a finding, and assumes that wrong labels are scattered
# evenly. It cuts one way: a head that really leans on the concept can look the same, and then waits for
# `sure_labels=True`.
#
# ## The head uses something else
#
# Here the head uses another attribute, which often agrees with the concept. If you have recorded
# that attribute, pass it as `given`. If you have not, the audit cannot tell the two apart.

# %% tags=["hide-input"]
hidden = study(["hidden", "hidden-given"], [0.5, 0.6, 0.7, 0.8])
present(hidden, "agreement with the concept")

# %% [markdown]
# ## Rows share an author
#
# Fifty authors each have one concept and a style of their own. Counted as independent, their rows
# make a chance difference between authors look like strong evidence. Mark them as `groups`.

# %% tags=["hide-input"]
authors = study(["authors", "authors-marked"], [0, 0.1, 0.2, 0.4])
present(authors, "share of variance from the author")

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 4, figsize=(7.5, 2.9), sharey=True)
panels = {
    "signal strength": (signal, "κ"),
    "wrong labels": (noise, "share of labels"),
    "hidden attribute": (hidden, "agreement"),
    "shared authors": (authors, "share of variance"),
}
series = {  # whether the remedy was used, the column, and how to draw it
    "p ≤ 0.05": (False, "rejected", "o--", "orange"),
    "“depends”": (False, "depends", "s-", "red"),
    "p ≤ 0.05 with given or groups": (True, "rejected", "^--", "blue"),
}
drawn = []
for ax, (title, (rows, level)) in zip(axes, panels.items(), strict=True):
    for measure, (mended, column, style, colour) in series.items():
        chosen = rows[rows["case"].str.contains("-") == mended]
        line = pd.DataFrame({"level": chosen["level"], "% of runs": 100 * chosen[column]})
        ax.plot(line["level"], line["% of runs"], style, color=PALETTE[colour], label=measure)
        drawn.append(line.assign(problem=title, meaning_of_level=level, measure=measure))
    ax.set(title=title, xlabel=level)
axes[0].set_ylabel("% of runs")
figure.legend(*axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    figure,
    name="audit-failures",
    table=pd.concat(drawn).rename(columns={"meaning_of_level": "meaning of the level"}),
    caption="Four ways to convict a head that ignores the concept. The margin and the allowance for wrong "
    "labels delay the verdict. The last two have a remedy, if the column was recorded.",
    alt="Four line plots in which false convictions rise with the strength of each problem; with given or groups they stay near 5 per cent.",
)

# %% [markdown]
# ## Hardly any rows disagree
#
# All the evidence lies in the rows where task and concept disagree. Here a small table has few of
# them, or none, which is κ = 1. One head is clean, and the other has an effect of 0.5.

# %% tags=["hide-input"]
tiny = study(["tiny-clean", "tiny-user"], [0, 2, 4, 10, 20, 40])
clean, user = (
    tiny[tiny["case"] == case].set_index("level") for case in ("tiny-clean", "tiny-user")
)
columns = {
    "clean: p ≤ 0.05": clean["rejected"],
    "clean: “depends”": clean["depends"],
    "user: p ≤ 0.05": user["rejected"],
    "user: “depends”": user["depends"],
    "user: “negligible”": user["negligible"],
    "“not identifiable”": user["not_identifiable"],
}
tabulate(
    pd.DataFrame(columns).rename_axis(f"rows that disagree, of {tiny['n'].iloc[0]}").reset_index()
)

# %% [markdown]
# This failure is the safe one: the audit goes quiet, and does not clear the guilty head.
#
# ## The answer

# %% tags=["hide-input"]
say(
    "A clean model can be convicted whenever something besides the task label ties its score to the "
    f"concept. A tie to the signal's strength did so in {signal.loc[0.8, 'depends']:.0%} of runs at "
    f"κ = 0.8, and 10% of wrong labels did so in {noise.loc[0.1, 'depends']:.0%} at κ = {kappa}."
)

# %% [markdown]
# So read “depends” as a fact about the scores, and a reason to look further. To claim that the model
# *uses* the concept, edit the inputs and audit the pairs.
#
# “Negligible” has limits too. It speaks of the mean and spread of the scores, and of the decisions, on
# rows like those you gave. Two uses of the concept that cancel within a task class go unseen, even if they lie in
# different strata of `given`. And it {ref}`takes many rows <rows-to-clear>`.
