# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The removal experiments
#
# **Do the failures of Part I happen to real models?**
#
# {cite:t}`kumar2022` say yes, three times. When a concept agrees with the task in a share κ of rows,
# and κ is over ½:
#
# 1. a **probe** finds the concept even when it is absent;
# 2. **INLP** ruins a classifier that never used the concept;
# 3. an **adversary** leaves a classifier that still uses it.
#
# Their main test is a trap. Train a *clean* classifier, on rows where the concept says nothing about
# the task. Then ask a method to remove the concept from it. There is nothing to remove, so a sound
# method does nothing.

# %% tags=["parameters"]
corpus = "multinli-subset"  # for the picture
case = "happydb"  # for the worked case
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import main_claims, start, tabulate
from repro.study.display.removal import load, plot

start()
probes = load("probe-text", profile, corpus=corpus).query("condition == 'absent'")
inlp = load("inlp-text", profile, corpus=corpus).query("eraser == 'INLP, Adam'")
trained = load("adversarial-text", profile, corpus=corpus, sweep_seeds=3)
kept = ["corpus", "model", "kappa", "seed", "method"]
ends = inlp["round"].map({0: "clean", inlp["round"].max(): "INLP"})
parts = [
    probes.assign(method="concept absent")[[*kept, "probe_accuracy"]],
    inlp.assign(method=ends)[[*kept, "accuracy"]],
    trained.query("strength == 0 or strength == chosen")[[*kept, "minority"]],
]
plot(
    pd.concat(parts),
    x="kappa",
    measures=["probe_accuracy", "accuracy", "minority"],
    lines="method",
    name="removal",
    caption="The three claims: a probe for an absent concept; a clean classifier before and after "
    "INLP; and ordinary training (ERM) beside adversarial training, on the *minority* rows, where "
    "task and concept disagree. The dotted line is chance.",
    alt="Three panels against kappa: probe accuracy, task accuracy and minority accuracy.",
)

# %% [markdown]
# The book's picture is of MultiNLI, where the task is to spot a contradiction and the concept is
# negation. The curves of ERM and the adversary lie on top of each other.
#
# ## One case, in numbers
#
# Recall {ref}`the formula <one-idea>`. If a model's score moves by $s$ with the task and by $d$ with
# the concept, then a probe sees a gap of $d + (2\kappa - 1)s$ between the concept's classes.
#
# In the book's run, RoBERTa is fine-tuned to tell whether a happy moment involves other people, on
# texts by men alone. The concept is the author's gender. INLP is given rows with κ = 0.9, so the gap
# is $d + 0.8s$. Here are the two effects on the log-odds, as INLP goes on.

# %% tags=["hide-input"]
rounds = load("inlp-text", profile, corpus=case).query("eraser == 'INLP, Adam' and kappa == 0.9")
steps = rounds.rename(columns={"task_gap": "s", "concept_gap": "d"})
steps = steps[steps["round"].isin([0, 1, 5, 20])].assign(gap=steps.eval("d + 0.8 * s"))
tabulate(steps.groupby("round")[["s", "d", "gap", "accuracy"]].mean().round(2).add(0).reset_index())

# %% [markdown]
# At the start $d$ is near zero, so the classifier is clean. Yet the gap is large, and all of it comes
# from $s$. INLP's goal is to close the gap, and the only thing that it can take away is the task.
#
# An adversary has the same goal and more freedom, since it trains the encoder. In these experiments it
# keeps the task, and neither hides the concept nor stops the model from using it.
#
# ## How the claims held up
#
# The counts are of the book's published rows, and each page ends with its own.

# %% tags=["remove-input"]
main_claims("Kumar")

# %% [markdown]
# The three warnings hold. A probe finds an absent concept, INLP ruins clean classifiers, and an
# adversary leaves the shortcut in place. Two things are weaker here than in the paper. On MultiNLI,
# INLP does heavy damage but does not always reach chance. And where the paper says that an adversary
# *creates* a shortcut, we find that the correlated rows cost the minority as much without one.
#
# ## The data
#
# | Corpus | Task | Concept | Rows: clean classifier / each κ / test |
# |---|---|---|---|
# | Synthetic-Text | number words | length | 1,600 / 1,600 / 1,000 |
# | MultiNLI, a partial copy | contradiction | negation | 4,000 / 4,000 / 1,200 |
# | HappyDB | involves other people | the author's gender | 4,000 / 4,000 / 1,200 |
# | CEBaB | sentiment | mentions ambiance | 1,400 / 1,000 / 1,000 |
# | HappyDB agency | the author is in control | involves no other people | 3,000 / 3,000 / 1,200 |
#
# The paper has 8,000 training rows for each real corpus. Its two Twitter corpora cannot be
# redistributed, so the last three stand in for them, and we draw the authors' logs beside ours. Each
# page takes [other corpora](../reference/data.md) too.
#
# We set κ by subsampling. The test set has four equal groups, and *task accuracy* weights them as a
# test set at the same κ would. A seed changes the sample and all that is trained on it. It changes
# neither the test set nor the fine-tuned encoder that probes and INLP read.
#
# Figures have the numbers of the paper's revised text, with {ref}`the early one's <concordance>` in
# brackets. Our copies lack the images, so we judge what the words claim.
