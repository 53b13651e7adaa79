# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # How often the audit is wrong
#
# **Can I trust the verdict?**
#
# {doc}`The audit <audit>` can be wrong in two ways. It can say “depends” of a *clean* model, one that
# ignores the concept. Or it can say “negligible” of a model that leans on it. On a real model we would
# never know, so we simulate models whose true effect we have set, audit each many times, and count.
#
# As before, the effect is $d / s$: how far the concept moves the score, as a share of how far the
# task does. The margin is 0.05, and κ is the share of rows in which task and concept agree.

# %% tags=["parameters"]
profile = "laptop"
kappas = [0.5, 0.8, 0.95]
runs = None  # audits of each simulated model; by default, the profile's number
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import results, say, show, start, tabulate

start()
SHARES = {
    "depends": "“depends”",
    "negligible": "“negligible”",
    "depends_if_sure": "“depends” with sure labels",
}


def study(**settings):
    rows = results("audit-calibration", profile, runs=runs, seed=seed, **settings)
    return rows.assign(false=rows["depends"].where(rows["effect"] == 0, rows["negligible"]))


def present(rows, shares=SHARES, **settings):
    """The settings under their headings, and then the share of audits with each outcome."""
    percent = rows[list(shares)].map("{:.1%}".format)
    tabulate(pd.concat([rows[list(settings)], percent], axis=1).rename(columns=settings | shares))


# %% [markdown]
# ## In miniature
#
# Draw 2,000 rows, give them scores with a known effect, and audit them. Do that twenty times.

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


{effect: Counter(verdict(effect) for _ in range(20)) for effect in (0, 0.1, 0.25)}

# %% [markdown]
# With so few rows the audit often declines to answer. We will see why, but first, whether its answers are right.
#
# ## At full size
#
# We repeat that on four kinds of table, with a clean model and with one whose effect is twice the margin.
#
# | Design | Rows |
# |---|---|
# | balanced | two equal task classes, whose scores lie three standard deviations apart |
# | unbalanced | one row in five is positive, and the noise is skewed |
# | multiclass | three task classes, and three classes of the concept |
# | clustered | authors with about 20 rows each, one concept and a style of their own, marked as `groups` |
#
# An audit gives a p-value, for whether the concept makes any difference at all, and a 95% interval for
# its size. If both are honest, a clean model has $p \le 0.05$ in at most 5% of audits, and the interval
# holds the true effect in at least 95%.

# %% tags=["hide-input"]
designs = ["balanced", "unbalanced", "multiclass", "clustered"]
main = study(design=designs, effect=[0, 0.1], kappa=kappas)
clean, leaning = main[main["effect"] == 0], main[main["effect"] > 0]

point = ["design", "kappa"]
measures = {
    "clean model: p ≤ 0.05": clean.set_index(point)["rejected"],
    "interval holds the truth": main.groupby(point)["covered"].min(),
    "effect of 0.1: p ≤ 0.05": leaning.set_index(point)["rejected"],
}
drawn = (100 * pd.concat(measures, names=["measure"])).rename("% of audits").reset_index()
figure, axes = plt.subplots(1, 3, figsize=(7.5, 3.1))
for ax, measure in zip(axes, measures, strict=True):
    for design, marker in zip(designs, "os^D", strict=True):
        line = drawn[(drawn["measure"] == measure) & (drawn["design"] == design)]
        ax.plot(line["kappa"], line["% of audits"], marker=marker, label=design)
    ax.set(title=measure, xlabel="κ", ylabel="% of audits")
for ax, target, limits in zip(axes, (5, 95), ((0, 10), (90, 100.5)), strict=False):
    ax.axhline(target, color="black", linewidth=0.8)
    ax.update_datalim([(kappas[0], limit) for limit in limits])
    ax.autoscale_view()
axes[2].set_ylim(0, 103)
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    figure,
    name="audit-calibration",
    table=drawn,
    caption="False alarms, against 5%; how often the interval is right, for whichever model fares worse, "
    f"against 95%; and how often a real effect is noticed. Each point is {main['runs'].iloc[0]:,} audits of "
    "2,000 rows.",
    alt="Three line plots against kappa, with one line for each design.",
)

# %% [markdown]
# As κ rises, fewer rows disagree, and those rows hold the evidence. At κ = 1 there are none, and the
# verdict is “not identifiable”.
#
# (rows-to-clear)=
# ## How many rows it takes
#
# A small p-value is not yet a verdict: the whole interval must lie on one side of the margin. Here is a
# clean model in the balanced design, at κ = 0.8.

# %% tags=["hide-input"]
sizes = study(n=[2000, 5000, 10_000, 20_000])
present(sizes, {"inconclusive": "“inconclusive”", "negligible": "“negligible”"}, n="rows")

# %% [markdown]
# The rows needed grow with the square of the scores' noise, and fall with the square of the margin:
# twice the margin takes about a quarter of them. An inconclusive audit estimates the number for your table.
#
# ## Wrong labels, and the price of allowing for them
#
# Where task and concept usually agree, a row in which they disagree is likelier to be mislabelled. A
# “panned” comedy is then often a praised one with the wrong label. A clean model scores it as praise, and
# so seems to favour comedies.
#
# Real data often has some wrong labels. So if an error in 3% of the rows would explain its finding, the audit says
# “inconclusive”, and lists the rows to check. `sure_labels=True` turns that off. In this table every
# model is clean. The confident one's task classes lie 14 standard deviations apart, in place of three.

# %% tags=["hide-input"]
mislabelled = ["mislabelled", "mislabelled-confident"]
wrong = study(design=mislabelled, wrong=[0.01, 0.03], kappa=[0.7, 0.9, 0.95])
present(wrong, design="design", wrong="wrong labels", kappa="κ")

# %% [markdown]
# The last column is what the audit would say without that allowance, which changes the verdict and not the
# interval. But a real shortcut can look
# just like wrong labels, and then it is excused too. In the next table every label is right, and
# every model uses the concept: by a plain shift, by shifts of opposite sign in the two task classes
# (xor), or by doubling the spread of one group's scores.

# %% tags=["hide-input"]
slight = study(effect=0.1, n=[2000, 20_000])
power = pd.concat([study(code=["shift", "xor"], effect=0.25), study(code="spread", effect=1 / 3)])
present(pd.concat([slight, power]), code="use", effect="effect", n="rows")

# %% [markdown]
# The distance between the two “depends” columns is the price. Only a plain shift pays it, because that
# is what wrong labels imitate, and for a small shift more rows do not help. Once you have checked the listed labels,
# audit again with `sure_labels=True`.
#
# (audit-traps)=
# ## Awkward tables
#
# Each of these invites a false verdict. We try effects of 0, 0.1 and 0.25, and give the worst share of false
# verdicts. The other columns say how often the audit reaches the true one.
#
# | Design | The trap |
# |---|---|
# | mislabelled | 3% of the labels are wrong, for each of the two models above. |
# | sites | Some of 40 sites score higher and have more of the concept. They are passed as `given`, by numbers that could be taken for a quantity. |
# | unequal | The concept's classes hold 5%, 90% and 5% of the rows. The effect lies between the two small ones. |
# | noisy-pairs | Edited pairs come from a scorer that adds noise, so every edit changes the score. |
# | confident | Most scores are far from the threshold. The concept decides some of the close calls, and hardly moves the mean. |

# %% tags=["hide-input"]
traps = [*mislabelled, "sites", "unequal", "noisy-pairs", "confident"]
by_size = study(design=traps, effect=[0, 0.1], n=[2000, 20_000])
trapped = pd.concat([by_size, study(design=traps, effect=0.25)])
at = by_size.set_index(["effect", "n", "design"]).sort_index()
columns = {
    "false verdicts": trapped.groupby("design")["false"].max(),
    "effect 0.1, 2,000 rows: “depends”": at.loc[0.1, 2000]["depends"],
    "with 20,000 rows": at.loc[0.1, 20_000]["depends"],
    "clean, 20,000 rows: “negligible”": at.loc[0, 20_000]["negligible"],
}
tabulate(pd.DataFrame(columns).loc[traps].map("{:.1%}".format).reset_index())

# %% [markdown]
# ### A small group
#
# Five rows can all be right by luck, and a plain standard error is then zero. Here the two groups in which
# task and concept disagree have 5, 20, 60 or 300 rows each, and the effect, 0 or 0.1, lies in one of them alone. The scores are
# 0 or 1 (*hard*, or *hard-flawless* if never wrong but for the effect), *ratings* from 1 to 10, or
# *saturated*: two values with a trace of noise. The table has the worst case of each.

# %% tags=["hide-input"]
kinds = ["hard", "hard-flawless", "ratings", "saturated"]
small = study(design=kinds, effect=[0, 0.1], group=[5, 20, 60, 300])
worst = small.groupby("design", as_index=False).agg({"false": "max", "covered": "min"})
present(worst, {"false": "false verdicts", "covered": "interval holds the truth"}, design="scores")

# %% [markdown]
# Saturated scores are the weak spot. A few unseen mistakes widen their spread by more than they move
# their mean, and the interval allows only for the mean.
#
# (audit-copies)=
# ### Rows that belong together
#
# Ten texts by one author, or ten copies of one row, are not ten pieces of evidence. Mark them as `groups`.
# The audit finds copies by itself, from their equal scores. Below, a clean model's rows come ten times
# each. In *repeated-trusted* the audit is told not to look, and in *repeated-hard* the scores are 0 or 1.

# %% tags=["hide-input"]
copied = study(design=["repeated", "repeated-trusted", "repeated-hard"], copies=10)
ALARMS = {"rejected": "p ≤ 0.05", "depends": "“depends”"}
present(copied, ALARMS, design="design")

# %% [markdown]
# Scores of 0 and 1 tie anyway, so their copies show only if the table has a text or an identifier.
#
# (audit-limits)=
# ## When “depends” misleads
#
# The audit holds the label fixed, and blames the concept for what is left. That is fair only if nothing
# else ties the concept to the score.
#
# Suppose that one group writes warmer reviews than the other: more glowing when pleased, and milder when
# not. A model that reads only the warmth scores that group higher *within* each label.

# %%
warmth = rng.normal(size=2000)
label, group = warmth > 0, warmth + rng.normal(size=2000) > 0
print(audit(3 * warmth, label, group).verdict)

# %% [markdown]
# This model is never wrong, and never sees the group. The table has that case (*signal*) and two more:
# a model that uses a *hidden* attribute, which agrees with the concept in 80% of rows, and labels that are
# wrong more often than 3%. None of these models uses the concept.

# %% tags=["hide-input"]
fooled = study(design=["signal", "hidden", "hidden-given"])
many = study(design="mislabelled", wrong=[0.05, 0.1])
many["design"] = many["wrong"].map("{:.0%} wrong labels".format)
present(pd.concat([fooled, many]), ALARMS, design="design")

# %% [markdown]
# More rows mend none of this. If you recorded the attribute, pass it as `given`, and the audit holds it
# fixed too (*hidden-given*). Otherwise, edit the concept in some texts and audit the pairs.
#
# “Negligible” has a limit as well. It speaks of the mean and spread of the scores, and of the decisions, on rows
# like yours. Two uses of the concept that cancel within a label go unseen.
#
# ## The answer

# %% tags=["hide-input"]
every = pd.concat([main, sizes, slight, power, wrong, trapped, small])
alarms, misses = (every["false"][chosen] for chosen in (every["effect"] == 0, every["effect"] > 0))
cleared = sizes.set_index("n")["negligible"]
say(
    "Leave aside the copies and the misleading cases above. In the worst of the other designs, the "
    f"audit said “depends” of a clean model in {alarms.max():.1%} of audits, and "
    f"“negligible” of one that leans on the concept in {misses.max():.1%}.\n\n"
    f"It pays for that in “inconclusive”. In the balanced design a clean model was called “negligible” in {cleared[2000]:.0%} of "
    f"audits of 2,000 rows, and in {cleared[20_000]:.0%} with 20,000. With 2,000 rows, an effect of 0.1 "
    f"was called “depends” in {leaning['depends'].mean():.0%} of the four designs' audits, or in "
    f"{leaning['depends_if_sure'].mean():.0%} with sure labels."
)

# %% [markdown]
# We set targets before running these simulations. All but the first are judged by the worst case. The one for effects of 0.25 or more
# was set for an audit that takes labels as sure, and the allowance for wrong labels counts against it.

# %% tags=["hide-input"]
ordinary = pd.concat([main, sizes, slight, power, small[small["design"] != "saturated"]])
targets = [
    ("A clean model has p ≤ 0.05, on average", [clean["rejected"].mean()], max, 0.055),
    ("The same, in any one design", clean["rejected"], max, 0.075),
    ("A false “depends” or “negligible”", every["false"], max, 0.05),
    ("The interval holds the truth (no traps, not saturated)", ordinary["covered"], min, 0.93),
    ("“Depends”, for the shift, xor and spread of 0.25 or more", power["depends"], min, 0.95),
    ("“Negligible”, for a clean model and 20,000 balanced rows", [cleared[20_000]], min, 0.9),
]
lines = [
    (
        name,
        f"{extreme(values):.1%}",
        f"{'at most' if extreme is max else 'at least'} {target:.1%}",
        "yes" if extreme(*values, target) == target else "no",
    )
    for name, values, extreme, target in targets
]
tabulate(pd.DataFrame(lines, columns=["", "measured", "target", "met"]))

# %% [markdown]
# (audit-method)=
# ## The method
#
# :::{dropdown} How the interval, the p-value and the verdict are computed
# **Differences.** Within each task class, every two classes of the concept are compared in their mean score, and in their spread:
# the mean absolute deviation, scaled to equal a normal's standard deviation. Each difference is divided by $s$, the *gap* between the
# task classes' mean scores with the concept held fixed. With many
# classes, each logit less the mean of the others is a score. Unless the scores are surely over the margin already, the rates of predicting each
# class are compared too, and there a margin of 0.05 is five points.
#
# **Pairs.** A pair is compared only with itself, and in place of the spread has the mean size of its change. A noisy scorer gives that
# too, so it can prevent “negligible” but never gives “depends”.
#
# **The interval.** Each difference, and the gap, gets a $t$ interval at Bonferroni's level, so that those of the scores all hold at once, and
# so do those of the decisions. With groups or pairs, the standard errors count those and not rows. A side with under five has no bounds.
# Taking the largest difference biases the effect upwards, so read the interval, which allows for that.
#
# **Few rows.** With probability $a$, a sample of $m$ rows misses a share $u = 1 - a^{1/m}$ of its group. So for decisions, and for scores with at most
# 20 values and a range of $R$, a half-width $r$ grows, as in Wilson's interval, to $Ru/2 + \sqrt{r^2 + (Ru/2)^2}$. For any scores, the upper
# bound is at least the smallest group's $u$ at $a = 0.05$, since that share could lie a whole gap away. For pairs it is at least half of that.
#
# **The p-value.** Scores become ranks on a normal scale. The concept is shuffled within each task class, and we count how often it
# then lines up with those ranks, or with their distance from the middle, as well as it really does. For independent rows this is exact. With groups,
# or over 10,000 rows, the sign of each group's or row's contribution is flipped instead {cite:p}`hemerik2020`, which is approximate. If only the
# decisions are over the margin and the scores' p-value is not small, the p-value is that of the decisions.
#
# **The verdict.** “Depends” needs $p \le 0.05$ and a lower bound over the margin. “Negligible” needs an upper bound under it.
#
# **Wrong labels.** A rate of evenly scattered wrong labels is fitted to the differences in the mean. If that rate explains every difference, the
# model errs that often, and 3% would bring every bound within the margin, “depends” becomes “inconclusive”.
# :::
