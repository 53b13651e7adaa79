# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The size of the error
#
# **Can we tell in advance how wrong an eraser will be?**
#
# Let $d$ be the concept's effect on a score after erasure, and $s$ the task's. If the two labels
# agree in a share κ of the rows, the concept's classes differ in mean score by
# {ref}`one formula <one-idea>`, $d + (2\kappa - 1)s$. MP, LEACE and SPLINCE all make that gap zero.
# So, whatever else they do,
#
# $$d = -(2\kappa - 1)\,s.$$
#
# The more of the task such an eraser keeps, the more it must lean on the concept, backwards. The
# law does not say how much is kept: that is where the erasers differ.
#
# It rests on two assumptions. The gap must really be zero, which is promised only on the rows that
# the eraser was fitted on. And the gap must be made of these two effects alone: the texts of the
# four groups may differ in nothing else, on average. This page tests both.

# %% tags=["parameters"]
tasks = ["synthetic", "agreement", "identity", "cebab-minilm", "cebab-distilbert"]
seeds = None  # by default, five
profile = "laptop"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from repro.study.display import METHOD_COLOURS, compare, results, say, show, start, tabulate

start()
if profile == "smoke":  # which reads no corpus
    tasks = "synthetic"

# %% [markdown]
# ## In miniature
#
# One coordinate holds the task and one the concept, so an edit is a step along one of them. The
# head starts with $s = 2$ and $d = 1$.

# %%
import numpy as np

from repro import Leace, MeanProjection, Splince

rng, kappa = np.random.default_rng(0), 0.8
y = rng.integers(2, size=20_000)
c = np.where(rng.random(20_000) < kappa, y, 1 - y)
Z = np.c_[y, c] + rng.normal(scale=0.3, size=(20_000, 2))
erasers = {
    "MP": MeanProjection(),
    "LEACE": Leace(),
    "SPLINCE": Splince(),
    "within": Leace("within"),
}
for name, eraser in erasers.items():
    eraser.fit(Z, y if eraser.needs_task else None, concept=c)
    s, d = (eraser.transform(np.eye(2)) - eraser.transform(np.zeros((2, 2)))) @ [2, 1]
    print(f"{name:8} s = {s:.2f}, d = {d:+.2f}; the law says {(1 - 2 * kappa) * s:+.2f}")

# %% [markdown]
# The three plain erasers keep different amounts of the task, and each pays the law's price. LEACE
# *within* task classes does not close the gap, so the law does not bind it.
#
# ## On real models
#
# We take every run of [the last page](compare.py). From the $s$ that an eraser kept, the law
# predicts $d$. Both the prediction and the measured $d$ are given as shares of the concept's effect
# before erasure. *Fitted* pairs are those of which the eraser saw a text, and *new* pairs are held out.

# %% tags=["hide-input"]
table = results("compare", profile, task=tasks, seeds=seeds)
table = table[table["eraser"].isin(["MP", "LEACE", "SPLINCE", "INLP", "LEACE, within"])]
figure, axes = plt.subplots(1, 2, figsize=(7.5, 4.2), sharex=True, sharey=True)
for ax, (title, prefix) in zip(
    axes, {"fitted pairs": "fitted_", "new pairs": ""}.items(), strict=True
):
    for (name, runs), marker in zip(table.groupby("eraser", sort=False), "^sDox", strict=True):
        style = {"color": METHOD_COLOURS.get(name, "grey"), "fillstyle": "none", "label": name}
        ax.plot(runs[prefix + "law"], runs[prefix + "left"], marker, **style)
    ends = table["law"].min(), 0, 1
    ax.plot(ends, ends, color="black", linewidth=1, label="the law")
    ax.set(title=title, xlabel="predicted share of d left", xscale="symlog", yscale="symlog")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_formatter("{x:g}")
    table = table.assign(**{title: abs(table[prefix + "left"] - table[prefix + "law"])})
axes[0].set_ylabel("measured share of d left")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=6)
show(
    figure,
    name="law",
    caption="The concept's effect after erasure, against what the law predicts. Each mark is one "
    "task, κ and seed. The axes are logarithmic away from 0.",
    alt="Two scatter plots of the measured against the predicted effect, with the diagonal.",
    table=table[["task", "eraser", "kappa", "seed", "law", "left", "fitted_law", "fitted_left"]],
)
say("The law's mean error over every κ and seed, on *fitted / new* pairs:")
errors = table.pivot_table(["fitted pairs", "new pairs"], "eraser", "task", sort=False)
errors = errors.map("{:.2f}".format)
tabulate((errors["fitted pairs"] + " / " + errors["new pairs"]).reset_index())

# %% [markdown]
# In the book's published run, the law is close to exact for MP, LEACE and SPLINCE on the fitted pairs
# of the three template tasks, where it predicts up to tens of times the original effect. On new
# pairs it mostly still gives the sign and the rough size. It does worst in GPT-2, presumably because
# a new noun marks its number in a slightly different direction from the nouns in the fit.
#
# On people's reviews the errors can be as large as the predictions, even on fitted pairs. The
# eraser has often seen only one text of such a pair, and no two people rewrite a review alike.
#
# INLP and LEACE within task classes lie off the line, since neither closes the gap.
#
# ## More rows
#
# At κ = ½ the law says that $d = 0$. So whatever is left there shows an assumption failing. If the
# cause is too few rows, it should shrink as we add more.

# %% tags=["hide-input"]
sweep = results("compare-rows", profile, task=tasks, seeds=seeds)
means = sweep.groupby(["eraser", "task", "kappa", "rows"], sort=False)["left"]
means = means.agg(["mean", "min", "max"]).reset_index()
figure, axes = plt.subplots(2, 2, figsize=(7.5, 5.5), sharex=True, sharey=True)
for ax, (name, own) in zip(axes.flat, means.groupby("eraser", sort=False), strict=True):
    for (task, rows), marker in zip(own.groupby("task", sort=False), "os^Dv", strict=False):
        ax.plot("rows", "mean", data=rows, marker=marker, label=compare.TITLES[task])
        ax.fill_between("rows", "min", "max", data=rows, alpha=0.15)
    ax.set(title=name, xscale="log", ylabel="share of d left")
figure.supxlabel("rows that the eraser is fitted on", size="medium")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    figure,
    name="rows",
    caption="The share of the concept's effect that is left on new texts, at κ = ½. Lines are means "
    "over seeds, and bands their range.",
    alt="Four line plots of the share left against the number of rows, one for each eraser.",
    table=means,
)
most = sweep[sweep["rows"] == sweep["rows"].max()]
say(f"With {most['rows'].max():,} rows, the shares *left / kept* of $d$ and $s$ are:")
shares = most.pivot_table(["left", "kept"], "eraser", "task", sort=False).map("{:z.2f}".format)
tabulate((shares["left"] + " / " + shares["kept"]).reset_index())

# %% [markdown]
# In the published run, rows matter on the reviews: what LEACE leaves falls steadily, and is still
# falling at our largest size. MP and the tuned LEACE leave less, but only by giving up more of the
# task. In GPT-2 more rows do not help, since they hold the same seven nouns again.
#
# ## What was known
#
# None of the parts is new, and we claim no priority for the whole.
#
# - That erasure makes a clean classifier use the concept is
#   {doc}`Theorem 3.2 <../theory/mixing>` of {cite:t}`kumar2022`, for INLP.
#   {cite:t}`holstege2024` show that LEACE too harms a correlated task, and
#   {cite:t}`holstege2025` designed SPLINCE to keep it.
# - The law is familiar from fairness. A model that is made to give two unequal groups the same
#   outcomes comes to treat their members differently {cite:p}`lipton2018`.
# - {cite:t}`ravfogel2020` already fitted INLP within task classes, in their code.
# - CEBaB {cite:p}`abraham2022` and CausalGym {cite:p}`arora2024` judge other methods against edited
#   texts. {cite:t}`canby2024` find that erasers trade removing a property against sparing the rest.
#
# ## The answer
#
# Yes, for an eraser that closes the gap, as long as the new texts are like the fitted ones. Measure
# κ and the task's effect $s$. If the eraser keeps the task, expect a dependence of $(2\kappa - 1)s$
# in reverse. Where that is larger than the effect which you set out to remove, the eraser does harm.
# On varied text, with few rows for each column, the law is only a rough guide.
