# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The experiment on your own table
#
# **On your data, would erasing the concept hurt a classifier that was trained without it?**
#
# If so, a drop in accuracy after erasure tells you nothing about your own model, and plain erasure is no
# way to repair it. This page runs the test of {cite:t}`kumar2022` on any table with a text and two binary
# labels. [Run it](../install.md#rerun-a-page) with your file and the names of its columns:
#
# ```bash
# jupytext --to ipynb -o - book/removal/your-data.py | papermill - out.ipynb -k probing-repro \
#   -p corpus reviews.csv -p text review -p task sentiment -p concept genre
# ```
#
# Each of the four groups of task and concept needs about 100 rows at least, and a thousand is better.
# With the default encoder, a BERT of two layers, it takes a few minutes on one core.

# %% tags=["parameters"]
corpus = "synthetic"  # the path of a table; by default, generated sentences
text = "text"
task = "task"
concept = "concept"
text_pair = None  # a second text, such as a hypothesis
groups = None  # rows with one value here, such as an author, are never split
model = "google/bert_uncased_L-2_H-128_A-2"
epochs = None  # of fine-tuning; by default, 3
kappas = None  # by default, 0.5 to 0.9
seeds = None
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import plain, say, start
from repro.study.display.removal import conclude, erased, load, means, plot
from repro.study.experiments.summary import dependence, starts

start()

# %% [markdown]
# ## In miniature
#
# Train a head with the concept held fixed. Fit an eraser on rows where the concept agrees with the task.
# Then see what the head has lost, overall and on the *minority*: the rows where task and concept
# disagree. **ψ** is the share of its minority accuracy that it has lost.

# %%
import numpy as np

from repro import Leace, metrics
from repro.probes import LinearProbe

rng = np.random.default_rng(0)
y, c = rng.integers(2, size=(2, 12000))
X = 4 * np.c_[y, c] + rng.normal(size=(12000, 2))
part = np.arange(12000) % 3
fixed, test = (part == 0) & (c == 0), part == 2
correlated = (part == 1) & ((y == c) | (rng.random(12000) < 1 / 9))  # κ is about 0.9

head = LinearProbe().fit(X[fixed], y[fixed])
eraser = Leace().fit(X[correlated], concept=c[correlated])
before, after = (
    metrics.group_accuracies(head.predict(V) == y[test], y[test], c[test])
    for V in (X[test], eraser.transform(X[test]))
)
print("accuracy at κ = 0.9:", metrics.accuracy_at_kappa([before, after], 0.9).round(2))
psi = metrics.spuriousness(*metrics.minority_accuracy([after, before]), signed=True)
print(f"ψ: {psi:.2f}")

# %% [markdown]
# The loss falls on the majority, so ψ alone would miss it. Read the two together.
#
# ## The clean classifier
#
# The whole encoder is fine-tuned on rows with the concept's first value. That need not make it ignore
# the concept, so we measure {ref}`d/s <one-idea>`: how far the concept moves its score within a task
# class, over how far the task does. A clean classifier has about 0.

# %% tags=["hide-input"]
named = {"text": text, "task": task, "concept": concept, "pair": text_pair, "group": groups}
table = load(
    "inlp-text",
    profile,
    corpus=[corpus],
    model=model,
    clean_epochs=epochs,
    kappas=kappas,
    seeds=seeds,
    **{f"{role}_column": [name] for role, name in named.items() if name is not None},
)
first, clean = table.iloc[0], starts(table)
say(
    f"The task is **{plain(task)}** and the concept **{plain(concept)}**. There are "
    f"{first.clean_rows:,} rows for the clean classifier, {first.train_rows:,} at each κ and "
    f"{first.test_rows:,} for testing. Its balanced accuracy is {clean.balanced.mean():.2f}, and its "
    f"d/s is {dependence(clean)}."
)

# %% [markdown]
# ## After erasure
#
# Each eraser is fitted on a sample at each κ, and the head stays frozen. The table is for the highest κ.

# %% tags=["hide-input"]
plot(
    erased(table),
    x="kappa",
    measures=["accuracy", "psi"],
    lines="method",
    name="your-data",
    caption="The clean classifier after each eraser. INLP has brief probes, and no stopping rule.",
    alt="Task accuracy and spuriousness against kappa, after INLP, MP, LEACE and a random direction.",
)
means(erased(table[table.kappa == table.kappa.max()]), ["method"], ["accuracy", "psi"])

# %% [markdown]
# ## The answer

# %% tags=["remove-input"]
conclude(table)

# %% [markdown]
# This page tests the erasers. To ask whether *your own model* depends on the concept, use
# [the audit](../practice/audit.py).
