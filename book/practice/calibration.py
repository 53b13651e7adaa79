# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # How often the audit is wrong
#
# **Can the verdict be trusted?**
#
# We run the audit many times on simulated heads whose true effect is known, and count its mistakes.

# %% tags=["parameters"]
profile = "laptop"
kappas = [0.5, 0.8, 0.95]
runs = None  # for each cell; by default, the profile's number
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from scipy.stats import binom

from repro.study.display import results, say, show, start, tabulate

start()

# %% [markdown]
# ## What the audit computes
#
# **The effect.** Take the rows of one task class $y$, and two concept classes $c$ and $c'$. With $f$
# the score, two parts of the effect are
#
# $$
# \begin{gathered}
# \frac{\operatorname{mean}(f \mid y, c) - \operatorname{mean}(f \mid y, c')}{\text{gap}}, \\[1ex]
# \frac{\operatorname{spread}(f \mid y, c) - \operatorname{spread}(f \mid y, c')}{\text{gap}}.
# \end{gathered}
# $$
#
# The spread is the mean absolute deviation, scaled to equal the standard deviation for normal
# scores. The gap is the difference in mean score between task classes, with the concept held fixed.
# With many classes, each logit less the mean of the others is a score, and has parts of its own.
# Hard predictions have no part for the spread, which would only repeat their mean.
#
# **Decisions.** A confident model can hide a large difference in its decisions behind a small one in
# its scores. So unless the scores are surely over the margin by themselves, the difference in the rate
# of predicting each class is a part too. There a margin of 0.05 is five points.
#
# **Pairs.** A pair is compared only with itself. In place of the spread it has the mean size of the
# change. A scorer's own noise gives that too, so it can prevent “negligible” but never gives “depends”.
#
# **The bounds.** Each difference, and the gap, gets a $t$ interval at Bonferroni's level, so that those
# of the scores all hold at once, and so do those of the decisions. With `groups` or `pairs`, the standard
# errors count clusters and not rows. A side with under five has no bounds. The effect is the
# largest part in size. Taking the largest biases it upwards, so read the interval, which allows
# for that.
#
# **Few rows.** Five rows can all be right by luck, and their standard error is then zero. With
# probability $a$, a sample of $m$ rows misses a share $u = 1 - a^{1/m}$ of its group. So for scores
# with at most 20 values and a range of $R$, and for decisions, the half-width $r$ grows, as in Wilson's
# interval, to
#
# $$
# \frac{Ru}{2} + \sqrt{r^2 + \Big(\frac{Ru}{2}\Big)^2}.
# $$
#
# And for any scores, the effect's upper bound is at least the smallest group's $u$ at $a = 0.05$,
# since that share could lie a whole gap away. For pairs it is at least half of that.
#
# **The p-value.** Scores become ranks on a normal scale. The concept is shuffled within each task
# class, and we ask how often it then lines up with those ranks, or with their distance from the
# middle, as well as it really does. For independent rows this test is exact.
#
# Shuffling would break up clusters. With `groups`, the audit flips the sign of each cluster's
# contribution {cite:p}`hemerik2020`, which is approximate. It does the same for single rows in a
# table of over 10,000, where shuffling is slow.
#
# **The verdict.** “Depends” needs $p \le 0.05$ and a lower bound over the margin. “Negligible” needs
# an upper bound under it. If only decisions are over the margin and the scores' p-value is not small,
# the p-value is that of the decisions.
#
# **Wrong labels.** The audit fits a rate of evenly scattered wrong labels to the shifts in the mean. If
# that rate explains every part, the model errs that often, and 3% would bring every bound within the
# margin, “depends” becomes “inconclusive”. `sure_labels=True` turns this off.
#
# ## In miniature
#
# Draw a head whose effect we have set, audit it, and count the verdicts.

# %%
from collections import Counter

import numpy as np

from repro import audit

rng = np.random.default_rng(seed)


def verdict(effect, n=2000, kappa=0.8):
    task = rng.integers(2, size=n)
    concept = np.where(rng.random(n) < kappa, task, 1 - task)
    scores = 3 * (task - 0.5 + effect * concept) + rng.normal(size=n)
    return audit(scores, task, concept, resamples=99).verdict


for effect in (0, 0.1, 0.25):
    print(effect, dict(Counter(verdict(effect) for _ in range(20))))

# %% [markdown]
# ## The study
#
# | Design | Rows |
# |---|---|
# | balanced | two equal task classes, three standard deviations apart, with normal noise |
# | unbalanced | one row in five is positive, and the noise is skewed |
# | multiclass | three task classes and three concept classes |
# | clustered | authors of unequal output, 20 rows on average, each with one concept and an offset |
#
# A clean head has no effect, and the other head's effect is twice the margin.

# %% tags=["hide-input"]
designs = ["balanced", "unbalanced", "multiclass", "clustered"]
common = {"runs": runs, "seed": seed}
study = results(
    "audit-calibration", profile, design=designs, effect=[0, 0.1], kappa=kappas, **common
)
clean, leaning = study[study["effect"] == 0], study[study["effect"] > 0]
n, repeats, resamples = (int(study[name].iloc[0]) for name in ("n", "runs", "resamples"))
say(
    f"Each of the {len(study)} cells has {repeats:,} runs of {n:,} rows, with {resamples} resamples "
    "a run. More resamples make a p-value finer, and do not change its level."
)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.5, 3.1))
chance = [100 * binom.ppf(q, repeats, 0.05) / repeats for q in (0.025, 0.975)]
axes[0].axhspan(*chance, color="#e4e4e4", linewidth=0)
axes[1].axhline(95, color="black", linewidth=0.8)
cell = ["design", "kappa"]
measures = {
    "clean head: p ≤ 0.05": clean.set_index(cell)["rejected"],
    "interval covers the truth": study.groupby(cell)["covered"].min(),
    "twice the margin: p ≤ 0.05": leaning.set_index(cell)["rejected"],
}
drawn = (100 * pd.concat(measures, names=["measure"])).rename("% of runs").reset_index()
for ax, measure in zip(axes, measures, strict=True):
    for design, marker in zip(designs, "os^D", strict=True):
        line = drawn[(drawn["measure"] == measure) & (drawn["design"] == design)]
        ax.plot(line["kappa"], line["% of runs"], marker=marker, label=design)
    ax.set(title=measure, xlabel="κ")
axes[0].set(ylabel="% of runs", ylim=(0, None))
axes[2].set_ylim(0, 103)
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    figure,
    name="audit-calibration",
    table=drawn,
    caption="False alarms, against the band in which an exact test puts 19 cells in 20; coverage, for "
    "whichever head has less; and power, which pays the price of correlation and of clusters.",
    alt="Three line plots against kappa: false alarms near 5 per cent, coverage above 95 per cent, and power that falls as kappa rises.",
)

# %% [markdown]
# A test that never speaks would pass the first two panels. So we also ask for power, against three
# ways of using the concept: a plain shift, a shift with opposite signs in the two task classes
# (XOR), and a doubled spread.

# %% tags=["hide-input"]
shifts = results("audit-calibration", profile, code=["shift", "xor"], effect=0.25, **common)
spread = results("audit-calibration", profile, code="spread", effect=1 / 3, **common)
power = pd.concat([shifts, spread])
shares = ["depends", "inconclusive", "negligible", "depends_if_sure"]
tabulate(power[["code", "effect", "n", "kappa", *shares]])

# %% [markdown]
# The last column is how often `sure_labels=True` would have said “depends”. Its distance from the first
# is what allowing for wrong labels costs. A shift along the correlation of task and concept is just what
# such labels make, and the other two codes pay nothing.

# %% [markdown]
# (rows-to-clear)=
# ## How many rows clear a model
#
# Here is the balanced design at κ = 0.8, with more rows.

# %% tags=["hide-input"]
large = results("audit-calibration", profile, n=20_000, effect=[0, 0.1], **common)
between = results("audit-calibration", profile, n=[5000, 10_000], **common)
sizes = pd.concat([results("audit-calibration", profile, **common), between, large])
tabulate(sizes[["effect", "n", "runs", *shares]])
every = pd.concat([study, power, between, large])
cleared = large.loc[large["effect"] == 0, "negligible"].item()

# %% [markdown]
# The rows needed grow with the square of the noise, and fall with the square of the margin: twice
# the margin takes about a quarter of them. No number of rows convicts an effect that 3% of wrong labels
# would make: that takes `sure_labels=True`.
#
# ## Discrete scores and small groups
#
# Now the two groups in which task and concept disagree have a set number of rows, and the effect
# lies in one of them alone, where it is easiest to miss.
#
# | Design | Scores |
# |---|---|
# | hard | 0 or 1: the sign of the balanced design's score |
# | hard-flawless | 0 or 1, and never wrong but for the effect |
# | ratings | 1 to 10, binomial |
# | saturated | as hard-flawless, with a trace of noise, so that the audit takes them for continuous |

# %% tags=["hide-input"]
kinds = ["hard", "hard-flawless", "ratings", "saturated"]
groups = [5, 10, 20, 30, 60, 100, 300]
hard = results("audit-calibration", profile, design=kinds[:2], effect=0.1, group=groups, **common)
small = results(
    "audit-calibration", profile, design=kinds, effect=[0, 0.1], group=[5, 20, 60, 300], **common
)
small = pd.concat([hard, small]).drop_duplicates(["design", "effect", "group"])
small_clean, small_leaning = small[small["effect"] == 0], small[small["effect"] > 0]
say(f"Each of these {len(small)} cells has {small['runs'].iloc[0]:,} runs.")

figure, axes = plt.subplots(1, 3, figsize=(7.5, 3.1), sharex=True, sharey=True)
cell = ["design", "group"]
measures = {
    "twice the margin: cleared": small_leaning.set_index(cell)["negligible"],
    "interval covers the truth": small.groupby(cell)["covered"].min(),
    "clean head: cleared": small_clean.set_index(cell)["negligible"],
}
drawn = (100 * pd.concat(measures, names=["measure"])).rename("% of runs").reset_index()
for ax, measure in zip(axes, measures, strict=True):
    for design, marker in zip(kinds, "os^D", strict=True):
        line = drawn[(drawn["measure"] == measure) & (drawn["design"] == design)]
        ax.plot(line["group"], line["% of runs"], marker=marker, markersize=4, label=design)
    ax.set(title=measure, xlabel="rows in the group", xscale="log")
for ax, target in zip(axes, (5, 95), strict=False):
    ax.axhline(target, color="black", linewidth=0.8)
axes[0].set_ylabel("% of runs")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    figure,
    name="audit-small-groups",
    table=drawn.rename(columns={"group": "rows in the group"}),
    caption="False clearances, against 5%; coverage, for whichever head has less, against 95%; and what "
    "that caution costs a clean head.",
    alt="Three line plots against the size of the small group: false clearances, coverage, and the share of clean heads that are cleared.",
)
saturated = small.loc[small["design"] == "saturated", "covered"].min()
say(
    f"Saturated scores are the hard case: their interval covers the truth in {saturated:.0%} of runs "
    "at worst. A few unseen mistakes widen their spread by more than they move their mean, and the "
    "bound allows only for the mean."
)

# %% [markdown]
# ## Repeated rows
#
# Oversampling, or a careless join, gives each row several times. Copies have the same score and the
# same concept, whereas rows that tie by rounding differ in the concept as often as their neighbours
# do. When the ties are too pure for rounding, the audit counts each row and its copies as one group,
# and says so. In *repeated-jittered* the copies differ by about $10^{-6}$, as batches make them. In *repeated-trusted* it is told not to look. Every head here is clean.

# %% tags=["hide-input"]
repeats_of = ["repeated" + end for end in ("", "-rounded", "-jittered", "-hard", "-trusted")]
copied = results("audit-calibration", profile, design=repeats_of, copies=[1, 10], **common)
names = {"noticed": "noted", "rejected": "p ≤ 0.05", "depends": "“depends”"}
tabulate(copied[["design", "copies", *names]].rename(columns=names))

# %% [markdown]
# Hard predictions tie anyway, so their copies cannot be seen in the scores. A table's text or
# identifier column gives them away. Without one, pass `groups`.

# %% [markdown]
# (audit-traps)=
# ## Tables with a trap
#
# | Design | Rows |
# |---|---|
# | mislabelled | balanced, but 3% of the task labels are wrong |
# | mislabelled-confident | the same, with the task classes 14 standard deviations apart |
# | sites | 40 numbered sites, passed as `given`; every other one scores higher and has more of the concept |
# | unequal | three concept classes of 5%, 90% and 5%; the effect is the distance between the small ones |
# | noisy-pairs | edited pairs, from a scorer that adds noise of 0.3 standard deviations |
# | confident | 14 standard deviations apart, but a tenth or more are close calls; the effect is the share of rows that the concept decides |

# %% tags=["hide-input"]
traps = ["mislabelled", "mislabelled-confident", "sites", "unequal", "noisy-pairs", "confident"]
grids = [
    {"design": traps, "effect": [0, 0.1, 0.25]},
    {"design": traps, "effect": [0, 0.1], "n": 20_000},
    {"design": traps[:2], "wrong": [0.01, 0.03], "kappa": [0.7, 0.9, 0.95]},
]
*by_size, wrong = (results("audit-calibration", profile, **grid, **common) for grid in grids)
trapped = pd.concat([*by_size, wrong])
tabulate(pd.concat(by_size).sort_values(["design", "effect"])[["design", "effect", "n", *shares]])

# %% [markdown]
# A noisy scorer's pairs are never cleared either. Here are clean heads with wrong labels at other κ. The
# last column shows how often they would be convicted without the allowance.

# %% tags=["hide-input"]
tabulate(wrong[["design", "wrong", "kappa", *shares]])

# %% [markdown]
# ## Against the targets
#
# The figure is that of the worst cell, unless the line says otherwise. Each target was fixed
# before its part of the study was run. That for the three codes dates from before
# the audit allowed for wrong labels.

# %% tags=["hide-input"]
doubled = every[every["effect"] == 0.1]
discrete = small[small["design"] != "saturated"]
visible = copied[copied["design"].isin(repeats_of[:3])]
innocent, guilty = trapped[trapped["effect"] == 0], trapped[trapped["effect"] > 0]
at_most = {
    "Clean heads with p ≤ 0.05, all cells together": ([clean["rejected"].mean()], 0.055),
    "The same, cell by cell": (clean["rejected"], 0.075),
    "“Negligible” at twice the margin": (doubled["negligible"], 0.05),
    "The same for hard predictions and a small group": (hard["negligible"], 0.05),
    "“Depends” of a clean head with a small group": (small_clean["depends"], 0.05),
    "“Depends” of a clean head on repeated continuous scores": (visible["depends"], 0.05),
    "False “depends” in a table with a trap": (innocent["depends"], 0.05),
    "False “negligible” in a table with a trap": (guilty["negligible"], 0.05),
}
at_least = {
    "Intervals that cover the truth": (every["covered"], 0.93),
    "The same for discrete scores": (discrete["covered"], 0.93),
    "“Depends” for each of the three codes": (power["depends"], 0.95),
    "Clean heads cleared, with ten times the rows": ([cleared], 0.9),
}
lines = [
    (name, f"{worst(values):.1%}", f"{side} {target:.1%}", worst(*values, target) == target)
    for side, worst, checks in (("at most", max, at_most), ("at least", min, at_least))
    for name, (values, target) in checks.items()
]
met = [line[-1] for line in lines]
tabulate(
    pd.DataFrame(lines, columns=["", "measured", "target", "met"]).replace(
        {True: "yes", False: "no"}
    )
)

# %% [markdown]
# ## The answer

# %% tags=["hide-input"]
say(
    f"The audit meets {sum(met)} of its {len(met)} targets. In the main study it said “depends” of "
    "a clean head in "
    f"{clean['depends'].mean():.2%} of runs, and with a trap in at most {innocent['depends'].max():.1%}.\n\n"
    f"Its weakness is caution. With {n:,} rows it cleared {clean['negligible'].mean():.0%} of clean "
    f"heads, and said “depends” of {leaning['depends'].mean():.0%} of those at twice the margin, or "
    f"of {leaning['depends_if_sure'].mean():.0%} with sure labels. "
    f"With {large['n'].iloc[0]:,} rows it cleared {cleared:.0%} of clean heads. With a usual test set "
    "and the default margin, expect a clean model to come out “inconclusive”."
)

# %% [markdown]
# In all these simulations, the task label is nearly always right and is the only hidden link between the concept and a
# clean score. {doc}`The next chapter <limits>` takes that away.
