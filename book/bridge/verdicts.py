# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Which test can be trusted?
#
# **Which rule convicts the heads that use a concept, and only those?**
#
# We try every rule on heads for which we know the truth. Each test row has a copy in which the concept
# alone is switched. A head *uses* the concept if that moves its mean score by more than 0.05 of the gap
# between the task classes.
#
# | Scenario | Rows | The concept | Heads that use it |
# |---|---|---|---|
# | Gaussian | [as before](clean-heads.py) | a coordinate of its own | give that a weight of 0.1 or 0.5 |
# | tied to strength | the task is the sign of $z_m$ | agrees with the task more often where $z_m$ is large | the same |
# | planted marker | HappyDB | the text opens with "Honestly," | trained at κ = 0.9 |
# | CEBaB edits | restaurant reviews | people rewrote the review to mention ambiance, or not to | trained at κ = 0.9 |
#
# Texts go through a frozen all-MiniLM-L6-v2, and a coin decides which version of each is shown. Their
# clean head is trained at κ = 0.5. That alone does not make it clean, so it is also made blind to the
# mean edit of the test rows in each task class.
#
# ## The rules
#
# probe
# : A probe beats the majority class by five points.
#
# correlation
# : The head's score is correlated with the concept, at $p \le 0.05$.
#
# *eraser*: accuracy
# : Amnesic probing. Erasure costs at least a point, and more than any of 19 random controls. A new head
#   that is given the true concept wins back half of that.
#
# *eraser*: KL
# : Erasure changes the head's predictions more than any of the 19 controls does.
#
# audit
# : [The audit](../practice/index.md), by its p-value alone, or by its verdict. It is told that the task
#   labels are sure; [by default](../practice/calibration.py) it convicts fewer users.
#
# "Within" and "balanced" erasers [are told the task labels](../reference/erasers.md#when-the-task-is-correlated).

# %% tags=["parameters"]
scenarios = ["gaussian", "strength", "planted", "cebab"]
kappas = [0.5, 0.7, 0.9]
seeds = None  # runs at each κ; by default, the profile's number
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import results, say, show, start, tabulate
from repro.study.display.amnesic import SCENARIO_NAMES, colour_of, rate
from repro.study.display.dot_plots import dots

start()

# %% [markdown]
# ## In miniature
#
# Here is one run of the Gaussian scenario at κ = 0.9, with a clean head and a heavy user.

# %%
import numpy as np

from repro import Leace, audit
from repro.erasure import RandomProjection
from repro.metrics import kl_divergence

rng = np.random.default_rng(0)
y = rng.integers(2, size=4000)
c = np.where(rng.random(4000) < 0.9, y, 1 - y)
X = rng.normal(size=(4000, 64))
X[:, :2] += 3 * np.c_[y, c] - 1.5
train, test = slice(2000), slice(2000, None)
heads = {"clean": 3 * np.eye(64)[0], "user": 3 * np.eye(64)[0] + 1.5 * np.eye(64)[1]}

# %% [markdown]
# We try three of the rules. Each should say `False` for the clean head and `True` for the user.

# %%
controls = [RandomProjection(1, draw).fit(X[train]) for draw in range(19)]
plain = Leace().fit(X[train], concept=c[train])
within = Leace(conditioning="within").fit(X[train], y[train], concept=c[train])


def convicts(eraser, w):
    moved = [kl_divergence(X[test] @ w, e.transform(X[test]) @ w) for e in (eraser, *controls)]
    return moved[0] > max(moved[1:])


for name, w in heads.items():
    depends = audit(X[test] @ w, y[test], c[test], sure_labels=True).verdict == "depends"
    print(
        f"{name}: LEACE {convicts(plain, w)}; LEACE within {convicts(within, w)}; audit {depends}"
    )

# %% [markdown]
# ## Every rule, in every scenario

# %% tags=["hide-input"]
table = results("verdicts", profile, scenario=scenarios, kappa=kappas, seeds=seeds)
table = table.assign(scenario=table["scenario"].map(SCENARIO_NAMES))
assert not table.loc[table["head"] == "clean", "uses"].any()


def rates(rows, *keys):
    counts = rows.groupby(["scenario", "rule", *keys], sort=False)[["guilty", "runs"]].sum()
    found = counts.join(rate(counts["guilty"], counts["runs"])).reset_index()
    return found.assign(label=found["rule"], colour=colour_of(found["rule"]))


correlated = rates(table[table["kappa"] > 0.5], "uses")
correlated["measure"] = correlated["uses"].map({0: "false alarms", 1: "power"})
figure = dots(correlated, "measure", "scenario", "runs that convict, %", "{1}\n{0}")
for ax in figure.axes:
    ax.set_xlim(-6, 106)
show(
    figure,
    name="verdicts",
    caption="A good rule is at 0 in the upper row and at 100 in the lower. The runs at every κ above 0.5 "
    "are pooled, with 95% intervals. Runs on text share their texts, so there the intervals cover the "
    "draw of samples and coins only.",
    alt="Dot plots of false alarms and of power for eighteen rules in four scenarios. Plain erasers raise false alarms everywhere, and the audit only when the concept is tied to the signal's strength.",
    table=correlated.drop(columns=["label", "colour", "uses"]).rename(
        columns={"value": "runs that convict, %"}
    ),
)

# %% [markdown]
# Here are the same runs by κ, as *false alarms / power* in percent. Power in the first two scenarios is
# a mean over the light and the heavy user.

# %% tags=["hide-input"]
by_kappa = rates(table, "kappa", "uses")
for scenario, own in by_kappa.groupby("scenario", sort=False):
    wide = own.pivot_table("value", "rule", ["uses", "kappa"], sort=False).map("{:.0f}".format)
    runs = own.loc[own["uses"] == 0, "runs"].iloc[0]
    effects = (
        table[(table["scenario"] == scenario) & (table["uses"] == 1)]
        .groupby("head", sort=False)["edit_effect"]
        .mean()
    )
    say(
        f"**{scenario}**: {runs} runs at each κ. The users' edit effect is {' and '.join(f'{e:.2f}' for e in effects)}."
    )
    tabulate((wide[0] + " / " + wide[1]).rename(columns="κ = {:g}".format).reset_index())

# %% [markdown]
# **Rules that ignore the task label fail.** A probe convicts every head. So, at κ = 0.9, do the plain
# erasers, whichever way they are judged. At κ = 0.7 and judged by accuracy, MP and LEACE raise *more* false alarms
# than INLP, probably because they are precise enough to pass the selectivity control.
#
# **Accuracy is a poor witness.** At κ = 0.5 it misses every Gaussian user. Taking away a concept that a head
# leans on too hard does not make it worse. KL sees the heavy user.
#
# **Conditioned erasers with KL are sound on the Gaussian features and the planted marker,** but miss the light
# user. On CEBaB they convict some clean heads. There an edit still moves single texts, though not their mean, so
# those heads are clean only on average. The audit's p-value notices that too.
#
# **The audit's verdict raises no false alarm in three of the four scenarios.** Its margin costs power: at
# κ = 0.9 it misses most light users, and half of those on CEBaB.
#
# **Nothing survives a concept that is tied to the signal's strength,** at κ = 0.9. The clean head's scores then really do
# differ with the concept in each task class. Only an edit of the concept can tell that from use.
#
# ## The answer
#
# Of these rules the audit raises the fewest false alarms, provided that the task label blocks every other
# path from the concept to the score. If it may not, no rule here can be trusted, and you need edited pairs.
