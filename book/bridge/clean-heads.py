# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # False alarms
#
# **If the eraser is precise, can amnesic probing be trusted?**
#
# {cite:t}`dobrzeniecka2025` find that amnesic probing gives clearer answers with MP or LEACE than
# with INLP. {cite:t}`kumar2022` show that INLP misleads whenever concept and task are correlated,
# and suspect its relatives too. Neither paper tests the other.
#
# The way to settle it is to try the methods where the answer is known, and that is what this part
# does. On this page we know that the head ignores the concept, or that the concept means nothing.
# On [the next](compare.py) we know the concept's true effect, because the text has been edited.
#
# ## What must happen
#
# A *clean* head ignores the concept: the concept's effect $d$ on its score is 0. Let task and
# concept agree in a share κ of the rows. MP and LEACE give the concept's two classes the same mean
# vector, and so the same mean score. By {ref}`the one idea <one-idea>` that takes
# $d = -(2\kappa - 1)s$, where $s$ is the task's effect. So after erasure the head *does* use the
# concept, backwards. That pulls against the task wherever the two labels agree, and its accuracy
# falls. Amnesic probing reads the fall as a sign that the head needed the concept.

# %% tags=["parameters"]
scenarios = ["gaussian", "synthetic"]
kappas = [0.5, 0.6, 0.7, 0.8, 0.9]
seeds = None  # runs at each κ; by default, the profile's number
model = "google-bert/bert-base-uncased"  # this and the next two are for the placebo
settings = ["unmasked", "masked"]
properties = ["dep", "f-pos", "c-pos"]
profile = "laptop"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from scipy.stats import norm

from repro.study.display import METHOD_COLOURS, amnesic, ledger, results, say, show, start
from repro.study.experiments.amnesic import pooled
from repro.study.experiments.conviction import SIGNAL

start()

# %% [markdown]
# ## In miniature
#
# Column 0 holds the task, column 1 the concept, and 62 more hold noise. The head reads column 0 and
# nothing else. We erase the concept at κ = 0.9.

# %%
import numpy as np

from repro import Leace
from repro.amnesic import Examples, probe_vectors

rng = np.random.default_rng(0)


def draw(rows=2000, kappa=0.9):
    y = rng.choice([-1, 1], rows)
    c = np.where(rng.random(rows) < kappa, y, -y)
    z = rng.normal(size=(rows, 64))
    z[:, :2] += 1.5 * np.c_[y, c]
    return Examples(z, concept=c, target=y > 0, sentence=np.arange(rows) // 20)


train, test = draw(), draw()
result = probe_vectors(lambda z: 3 * z[:, 0], train, test, erasers="LEACE", selectivity=None)
print(result.behaviour[["intervention", "accuracy"]][:3].round(3))
print("information control:", result.controls["verdict"][0])

# %% [markdown]
# Erasing a concept that the head never reads costs it far more than a random direction does. For
# these features the cost can be worked out exactly.
#
# ````{prf:proposition} Erasure makes a clean head use the concept
# :label: clean-head-erased
# :class: dropdown
#
# Let the task $y$ and the concept $c$ be $\pm 1$, with correlation $\rho = 2\kappa - 1$. Let
# $z_m = ay$ and $z_p = ac$, each plus standard normal noise, and let the head be the sign of $z_m$.
# After MP, LEACE or SPLINCE, fitted on unlimited rows, its score is a positive multiple of
# $z_m - \rho z_p$. With $t = \sqrt{1 + \rho^2}$, its accuracy is
#
# $$\begin{aligned}
# &\kappa\, \Phi\big(2a(1 - \kappa) / t\big) \\
# &\quad + (1 - \kappa)\, \Phi\big(2a\kappa / t\big).
# \end{aligned}$$
#
# *Proof.* The concept's class means are $\pm\delta$, with $\delta = a(\rho, 1)$. Each eraser maps
# $z$ to $z - \delta\, v^\top z$ with $v^\top \delta = 1$, and gives pure noise no weight. The new
# score is then a linear function of $(z_m, z_p)$ that vanishes at $\delta$, and so a multiple of
# $z_m - \rho z_p$. The multiple is $a v_p$. It is positive, because $v$ points along $(\rho, 1)$
# for MP, along $(\rho, 1 + a^2(1 - \rho^2))$ for LEACE, and along $(-\rho, 1)$ for SPLINCE. Now
# $y(z_m - \rho z_p)$ is normal with variance $t^2$. Its mean is $a(1 - \rho)$ where the labels
# agree, and $a(1 + \rho)$ where they do not.
# ````
#
# ## How often?
#
# We run the whole protocol many times: on these Gaussian features, and on Synthetic-Text, under a
# head that the padding cannot move at all. A run is a *false alarm* if it passes
# [both controls](../background/controls.py). Erasure must cost clearly more than a random
# direction. And a head that is retrained with the true concept beside each vector must do clearly
# better than one that is retrained without it.

# %% tags=["hide-input"]
table = results("conviction", profile, scenario=scenarios, kappa=kappas, seeds=seeds)
gaussian = table[table["scenario"] == "gaussian"]
share, reach = gaussian["kappa"], 2 * SIGNAL / np.hypot(1, 2 * gaussian["kappa"] - 1)
table["closed_form"] = share * norm.cdf(reach * (1 - share)) + (1 - share) * norm.cdf(reach * share)
parts = table.groupby("scenario", sort=False)
figure, axes = plt.subplots(2, len(parts), figsize=(7.2, 5), sharey="row", squeeze=False)
for (top, bottom), (scenario, own) in zip(axes.T, parts, strict=True):
    for (method, rows), marker in zip(own.groupby("method", sort=False), "so", strict=True):
        style = {"color": METHOD_COLOURS[method], "marker": marker, "fillstyle": "none"}
        top.errorbar("kappa", "after", "after_sd", data=rows, label=method, **style)
        bottom.plot("kappa", "both", data=rows, **style)
        bottom.plot("kappa", "information", ":", data=rows, color=style["color"])
    top.plot(rows["kappa"], rows["random"], "--", color="grey", label="a random direction")
    top.plot(rows["kappa"], rows["closed_form"], "x", color="black", label="the formula")
    top.set_title({"gaussian": "Gaussian features", "synthetic": "Synthetic-Text"}[scenario])
    bottom.set_xlabel("κ, how often task and concept agree")
axes[0, 0].set_ylabel("accuracy after erasure")
axes[1, 0].set_ylabel("share of false alarms")
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    figure,
    name="conviction",
    caption=f"Amnesic probing of a head that ignores the concept, in {table['seeds'][0]} runs at "
    "each κ. Bars are a standard deviation. Dotted lines count the runs that cost more than a "
    "random direction, whatever the second control says. One eraser's line can hide the other's.",
    alt="Accuracy after erasure, and the share of false alarms, against kappa, for MP and LEACE.",
    table=table,
)
last = table[table["kappa"] == table["kappa"].max()]
rates = (f"{r.both:.0%} for {r.method} ({r.scenario})" for r in last.itertuples())
say(f"At κ = {last['kappa'].max()}, the share of false alarms is {', '.join(rates)}.")

# %% [markdown]
# In the book's published run, false alarms on the Gaussian features begin at κ = 0.6, and from 0.7
# every run is one. Both controls are passed honestly. The erased direction does carry the task, so
# it costs more than a random one. The concept's label does predict the task, so it helps. Neither
# fact is about what the *head* reads.
#
# Synthetic-Text is kinder, because its task is so easy. LEACE shrinks the majority's margin, but
# leaves nearly every sign right. MP does cost accuracy from κ = 0.7, but retraining repairs that
# with or without the labels, so [our stricter second control](../amnesic/selectivity.py) is seldom
# passed. The paper's own has no baseline without labels.
#
# (placebo)=
# ## A nonsense property passes too
#
# In Part III the task is to name a word, and a word all but fixes its part of speech. That is the
# case of a high κ. We cannot build a BERT that ignores syntax, but we can build a property that
# means nothing. Give each word *type* a random tag, as in the control tasks of
# {cite:t}`hewitt2019`, with as many tags as the real property has, each about as frequent. Then
# erase those tags. We call this a *placebo*, and `amnesic_probe` draws some by default.
#
# The real properties are a word's syntactic role (dep), and its fine and coarse part of speech
# (f-pos, c-pos). BERT either sees the word that it must name, or has it masked.

# %% tags=["hide-input"]
bert = amnesic.load(profile, model, None, setting=settings, property=properties)
series = [("random directions", "MP", "random")]
for method in ("MP", "LEACE"):
    series += [(f"{method}, nonsense", method, "placebo"), (f"{method}, real", method, "erased")]
lines = pd.concat(
    amnesic.line(bert, label, "behaviour.accuracy", method=method, intervention=kind)
    for label, method, kind in series
)
amnesic.plot(
    bert,
    lines,
    "accuracy, %",
    name="placebo-accuracy",
    caption="Accuracy at naming a word, after erasing random directions, nonsense tags or real ones.",
    alt="Dot plots of accuracy after each kind of erasure, for each property and setting.",
)
beyond = pooled(bert, "controls").query("control == 'placebo'")
say(
    f"The real property costs clearly more accuracy than nonsense in {sum(beyond['excess_low'] > 0)} "
    f"of these {len(beyond)} cases, and clearly less in {sum(beyond['excess_high'] < 0)}."
)

# %% [markdown]
# Erasing *any* grouping of words removes directions that tell words apart, and those are what the
# head needs. So to beat random directions is no evidence that BERT uses syntax.
#
# That does not show that BERT ignores syntax either. A random tag often belongs to one frequent
# word, whose vector is then erased almost whole, so the placebo is a hard baseline.
#
# ## A test that can tell
#
# Fit LEACE *within task classes*, so that the task cannot stand in for the concept, and ask how far
# the scores move. Here is the clean head again, beside one that does read the concept.

# %%
erasers = {
    "plain": Leace().fit(train.vectors, concept=train.concept),
    "within": Leace("within").fit(train.vectors, train.target, concept=train.concept),
}
for name, eraser in erasers.items():
    change = (eraser.transform(test.vectors) - test.vectors)[:, :2]
    clean, user = (np.std(change @ head) for head in ([1, 0], [1, 0.5]))
    print(f"{name}: the clean head moves by {clean:.2f}, and the user by {user:.2f}")

# %% [markdown]
# This test, like [the audit](../practice/audit.py), assumes that within a task class nothing else
# goes with the concept. If comedies are praised more *warmly* than horror films, a clean head fails
# it too. Only an edit of the text can tell that from use.
#
# ## The answer
#
# Not when concept and task are correlated. A precise eraser can make a head that ignores the
# concept pass both controls. In the book's published run on BERT, a meaningless property passes the
# first in every case. Report what a property costs beyond a placebo, and try your test on a case
# whose answer you know.

# %% tags=["remove-input"]
ledger("bridge/clean-heads")
