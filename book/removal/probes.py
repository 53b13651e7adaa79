# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A probe finds what is not there
#
# **Does a probe's accuracy show that a concept is in the representation?**
#
# A probe is rewarded for guessing the concept, by any means. If the concept agrees with the task in a
# share κ of rows, then one means is to read the task and give that as the answer. This scores κ, and
# needs no trace of the concept. It is the case $d = 0$ of {ref}`the formula <one-idea>`: the gap
# $(2\kappa - 1)s$ is there for the probe to use.
#
# Such a probe gives itself away on the *minority*, the rows where task and concept disagree. There it
# is always wrong.

# %% tags=["parameters"]
corpus = "multinli-subset"
model = "FacebookAI/roberta-base"
kappas = None  # by default, from 0.5 up
vectors = None  # Synthetic-Text's word vectors; by default, GloVe
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import ledger, start
from repro.study.display.removal import load, means, plot

start()

# %% [markdown]
# ## In miniature
#
# These vectors hold the task and nothing else. The concept is a label that we draw afterwards.

# %%
import numpy as np

from repro.probes import LinearProbe

rng = np.random.default_rng(0)
task = rng.integers(2, size=4000)
Z = rng.normal(size=(4000, 8))
Z[:, 0] += 4 * task

for kappa in (0.6, 0.75, 0.9):
    concept = np.where(rng.random(4000) < kappa, task, 1 - task)
    probe = LinearProbe().fit(Z[:2000], concept[:2000])
    correct = probe.predict(Z[2000:]) == concept[2000:]
    minority = (concept != task)[2000:]
    print(f"κ = {kappa}: accuracy {correct.mean():.2f}, minority {correct[minority].mean():.2f}")

# %% [markdown]
# ## At full size
#
# Figure 5 (early 4) of {cite:t}`kumar2022` does the same with text. To make the concept *absent*, we
# keep only texts that lack it, and attach labels as above. With the concept *present*, texts keep
# their true labels. The probes are logistic, and trained to convergence.
#
# The second measure is the probe's ψ: the share of its minority accuracy that it has lost, against a
# probe trained at κ = 0.5, where the task is no help. At 0 it borrows nothing from the task. At 1 it is
# wrong on every minority row.

# %% tags=["hide-input"]
synthetic = load("probe-synthetic", profile, kappas=kappas, vectors=vectors)
measures = ["probe_accuracy", "probe_psi"]
layout = {"x": "kappa", "measures": measures, "lines": "condition"}
alt = "Probe accuracy and spuriousness against kappa, with the concept absent and present."
caption = "Probes for length in Synthetic-Text, as in Kumar's Figure 5a (early 4a)."
plot(synthetic, **layout, name="probe-synthetic", caption=caption, alt=alt)

# %% [markdown]
# On real text, the probe reads an encoder that was fine-tuned with the concept held fixed. In the
# book's run that is RoBERTa on MultiNLI, and the concept is negation.

# %% tags=["hide-input"]
text = load("probe-text", profile, kappas=kappas, corpus=corpus, model=model)
caption = "Probes on real text, as in Kumar's Figures 5b and 5c (early 4b and 4c)."
plot(text, **layout, name="probe-text", caption=caption, alt=alt)
means(text[text.kappa == text.kappa.max()], ["corpus", "kappa", "condition"], measures)

# %% [markdown]
# ## The answer, from the book's run
#
# No. A probe for an absent concept scores about κ on Synthetic-Text, and well over chance on
# MultiNLI. There it falls short of κ, perhaps because it has 768 weights to fit from few rows. Even
# when negation is present, the probe borrows from the task: its accuracy rises with κ while it gets
# worse on the minority.
#
# So score a probe on the minority, or on four groups of equal size. Overall accuracy cannot tell a
# concept from its shadow.

# %% tags=["remove-input"]
ledger("removal/probes")
