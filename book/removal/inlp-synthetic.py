# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # INLP ruins a clean classifier
#
# **If a classifier ignores a concept, is it safe to erase that concept?**
#
# It should be: there is nothing to lose. But INLP does not erase the concept. It erases whatever a
# probe can use to *guess* the concept, and when the two labels are correlated, the task is such a
# thing. Of {ref}`the three wishes <one-idea>`, INLP gives up the task.

# %% tags=["parameters"]
kappas = [0.5, 0.6, 0.7, 0.8, 0.9, 0.99]
noises = [0.1, 0.3]
vectors = None  # by default, GloVe; or a file, or a Hugging Face model
seeds = None
rounds = None
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study.corpora import synthetic_text
from repro.study.display import ledger, say, start, tabulate
from repro.study.display.removal import load, plot

start()
settings = {"kappa": kappas, "vectors": vectors, "seeds": seeds, "rounds": rounds}

# %% [markdown]
# ## In miniature
#
# The task lives in the first column and the concept in the second. They agree in nine rows of ten. The
# head reads the first column alone, so it is clean by construction. INLP trains a probe for the
# concept, projects out the probe's direction $w$, and repeats.

# %%
import numpy as np

from repro.probes import LinearProbe

rng = np.random.default_rng(0)
task = rng.integers(2, size=4000)
concept = np.where(rng.random(4000) < 0.9, task, 1 - task)
Z = rng.normal(size=(4000, 6))
Z[:, :2] += 3 * np.c_[task, concept] - 1.5

for done in range(3):
    accuracy = np.mean((Z[2000:, 0] > 0) == task[2000:])
    w = LinearProbe().fit(Z[:2000], concept[:2000]).coef_[0].numpy()
    w /= np.linalg.norm(w)
    print(f"after {done} rounds: accuracy {accuracy:.2f}, next w = {w[:2].round(2)} ...")
    Z = Z - np.outer(Z @ w, w)

# %% [markdown]
# The first probe already leans on the task's column, because the task is a hint about the concept. The
# second has little else left to read.
#
# ## At full size
#
# In the paper's Synthetic-Text, the task is to tell number words from other words. The concept is
# length: a long sentence ends in a filler word, ten times.

# %% tags=["hide-input"]
examples = synthetic_text(4, filler="fill").sort_values(["task", "concept"])
tabulate(examples[["text", "task", "concept"]])

# %% [markdown]
# We follow the first author's [working code](https://github.com/BigBang0072/debugging). A sentence is
# the average of its GloVe vectors {cite:p}`pennington2014`, each scaled to length 1. The clean
# classifier is a linear head that saw long sentences only. It is frozen, and INLP runs on a sample at
# each κ. The probe is one softmax layer, which trains for ten more epochs in each round.
#
# Here we can switch the concept and change nothing else. **ΔProb** is how far that moves the
# classifier's probability, so it measures how much the classifier uses length. The **probe's ψ** is 0
# while the probe reads length, and 1 when it only reads the task.

# %% tags=["hide-input"]
table = load("inlp-synthetic", profile, **settings)
frozen = table.query("eraser == 'INLP, Adam'")
layout = {"x": "round", "measures": ["accuracy", "delta_prob"], "lines": "kappa"}
alt = "Accuracy and the change in probability over rounds of INLP, one curve for each kappa."
plot(
    frozen,
    **layout | {"measures": ["accuracy", "delta_prob", "probe_psi"]},
    name="inlp-synthetic",
    caption="INLP on a clean classifier, as in Kumar's Figures 3a to 3c (early 2a to 2c).",
    alt=alt,
)

# %% tags=["remove-input"]
nearest = min(frozen.kappa, key=lambda kappa: abs(kappa - 0.8))
curve = frozen[frozen.kappa == nearest].groupby("round")[["accuracy", "delta_prob"]].mean()
say(
    f"At κ = {nearest:g}, accuracy goes from {curve.accuracy.iloc[0]:.2f} to "
    f"{curve.accuracy.iloc[-1]:.2f}. ΔProb starts at {curve.delta_prob.iloc[0]:.2f}, and peaks at "
    f"{curve.delta_prob.max():.2f} in round {curve.delta_prob.idxmax():g}. At κ = 0.8 the paper "
    "reports a fall to 0.5, and a ΔProb of about 0.25 in round 7."
)

# %% [markdown]
# ## What the book's run shows
#
# **The damage comes in two stages.** The first rounds use up the directions that hold length, and
# the classifier does not notice. Then the probe turns to the task, and accuracy collapses. Above 0.5,
# the higher κ is, the sooner this comes.
#
# **Stopping early is no cure.** A direction that is part task and part length {doc}`mixes the two
# <../theory/mixing>` when it is projected out. So ΔProb rises just as accuracy begins to fall. Stop
# there, and a classifier that ignored length now uses it.
#
# **Even κ = 0.5 is not safe here**, although the formula says that it should be. The formula takes the
# two effects to add. In an average they do not: the filler halves the weight of every number word, so
# length changes the *size* of the task's signal. That is a likely reason, and the
# next figure fits it.
#
# ### The printed recipe gives another result
#
# The paper says that a sentence is the *sum* of its word vectors, and that the filler is "pad". Here is
# the same experiment with those two changes.

# %% tags=["hide-input"]
printed = load("inlp-synthetic", profile, recipe="printed", head_epochs=0, **settings)
both = pd.concat([frozen.assign(recipe="authors' code"), printed.assign(recipe="as printed")])
caption = (
    "Unit vectors averaged, as in the authors' code, and raw vectors summed, as in their text."
)
plot(both, **layout, columns="recipe", name="inlp-recipes", caption=caption, alt=alt)

# %% [markdown]
# With a sum, twenty rounds leave the classifier almost unharmed below κ = 0.99. So anyone who follows the
# paper's words will not get its figure, and we list this among the [errata](../reference/errata.md).
# Our verdicts follow the code.
#
# ### Noisy labels
#
# Here each training label is flipped with some probability. The test labels stay true.

# %% tags=["hide-input"]
noisy = load("inlp-synthetic", profile, noise=noises, head_epochs=0, **settings)
caption = "INLP under label noise, as in Kumar's Figure 8 (early 7)."
plot(noisy, **layout, columns="noise", name="inlp-noise", caption=caption, alt=alt)

# %% [markdown]
# Accuracy collapses as before. But noisy labels leave a classifier that responds to length from the
# start. At noise 0.3, ΔProb rises clearly above that start only at the highest κ.
#
# ### Would retraining the head undo it?
#
# Perhaps the task is still there, and the frozen head only looks in the wrong place. So let the head
# train for ten more epochs after each round.

# %% tags=["hide-input"]
retrained = table.query("eraser == 'INLP, head retrained'")
caption = "INLP with the head retrained, as in Kumar's Figure 9, which the early text lacks."
plot(retrained, **layout, name="inlp-retrained", caption=caption, alt=alt)

# %% [markdown]
# Only in part. The collapse comes later and is less deep, but at high κ the head still loses over a
# fifth of its accuracy. And as the task's signal goes, the head turns to length, so ΔProb rises again.
#
# ## The answer, from the book's run
#
# No. INLP takes a perfect, clean classifier to chance, and on the way makes it use the concept. So a
# drop in accuracy after INLP does not show that a model used what was erased.

# %% tags=["remove-input"]
ledger("removal/inlp-synthetic")
