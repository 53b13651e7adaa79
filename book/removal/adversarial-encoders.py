# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Adversaries in real encoders
#
# **When a real model has learnt a shortcut, does an adversary take it away?**
#
# On real text the task is hard, and the concept is often easier to read. So at high κ, ordinary
# training (ERM) leans on the concept, and fails on the *minority*: the rows where task and concept
# disagree. This is the case that [the game](adversarial-synthetic.py) is meant for.
#
# The game assumes that the adversary is always the best probe there is. In practice it takes one small
# step for each of the encoder's. That gives the encoder a cheaper way to win than dropping the concept:
# keep it, and move it to where the adversary reads it wrongly.

# %% tags=["parameters"]
corpora = ["multinli-subset"]
model = "FacebookAI/roberta-base"
second_model = "google-bert/bert-base-uncased"  # None leaves it out
small_model = "google/bert_uncased_L-2_H-128_A-2"  # trained whole; None leaves it out
small_corpus = "happydb-agency"
small_seeds = 10
kappas = None  # by default, 0.5, 0.7 and 0.9
top_layers = None  # of the two large models; -1 trains them all
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import ledger, start
from repro.study.display.removal import load, logs, means, plot
from repro.study.experiments.adversarial import SMALL, SMALL_SWEEP
from repro.study.experiments.summary import title

start()

# %% [markdown]
# ## In miniature
#
# Here is that cheap win. The encoder flips the sign of the concept's coordinate, and a probe that was
# right becomes wrong. Nothing has been removed.

# %%
import numpy as np

from repro.probes import LinearProbe

rng = np.random.default_rng(0)
concept = rng.integers(2, size=2000)
Z = rng.normal(size=(2000, 4))
Z[:, 0] += 4 * concept - 2
moved = Z * [-1, 1, 1, 1]

for name, seen in {"the old adversary": Z, "a new probe": moved}.items():
    probe = LinearProbe().fit(seen[:1000], concept[:1000])
    print(f"{name} scores {probe.score(moved[1000:], concept[1000:]):.2f}")

# %% [markdown]
# So an adversary far *below* chance is a sign of failure, and we judge by a new probe.
#
# ## At full size
#
# **ψ** is the share of minority accuracy that a classifier has lost, against clean ones that were
# trained with the concept held fixed. It is negative if the classifier does better there. We choose λ on
# validation rows, as the value with the smallest ψ that costs at most two points of accuracy.
#
# The paper trains every layer for twenty epochs. In the two large encoders, the book's run trains only
# the top layer and the pooler, for five.

# %% tags=["hide-input"]
settings = {"corpus": corpora, "kappas": kappas, "top_layers": top_layers}
seeds = {model: 3, second_model: None}
table = pd.concat(
    load("adversarial-text", profile, model=name, sweep_seeds=seeds[name], **settings)
    for name in seeds
    if name
)
compared = table.query("strength == 0 or strength == chosen")
plot(
    compared.assign(run=compared.corpus.map(title) + "\n" + compared.model.map(title)),
    x="kappa",
    measures=["psi", "probe_accuracy"],
    lines="method",
    columns="run",
    name="adversarial-text",
    caption="ERM and adversarial removal, as in Kumar's Figures 4a, 4b and 10 (early 3a, 3b and 8).",
    alt="Spuriousness and a new probe's accuracy against kappa, for ERM and adversarial removal.",
)

# %% tags=["hide-input"]
sweeps = [table[table.model == model]]
if small_model:
    small = SMALL | {"model": small_model, "corpus": small_corpus, "seeds": small_seeds}
    whole = load("adversarial-text", profile, **small, **SMALL_SWEEP)
    sweeps.append(whole)
swept = pd.concat(rows[rows.kappa == rows.kappa.max()] for rows in sweeps)
plot(
    swept.query("method == 'adversarial'"),
    x="strength",
    measures=["psi", "balanced"],
    lines="corpus",
    name="adversarial-strengths",
    caption="Every λ at the highest κ, as in Kumar's Figure 11 (early 9). The small encoder is "
    "described below. Each λ that was not chosen has three seeds.",
    alt="Spuriousness and balanced accuracy against the adversary's strength.",
)

# %% [markdown]
# ## What the book's run shows
#
# **The shortcut stays.** At κ = 0.9, ERM loses about a third of the clean classifier's minority
# accuracy on MultiNLI, and so does the adversary. No λ helps RoBERTa much: a small one changes nothing, and a
# large one makes ψ worse and costs accuracy. The paper finds a partial gain on MultiNLI, which three
# seeds can neither confirm nor rule out. At lower κ, ψ is negative, because these classifiers have seen
# negation and the clean ones have not.
#
# **A probe cannot tell.** A new probe scores at least κ after removal. By {ref}`the formula <one-idea>`
# it would score about κ even if the removal had worked, so its accuracy settles nothing.
#
# (whole-encoder)=
# ### A whole encoder
#
# Frozen layers could be hiding the concept from the adversary. So we also train all of a BERT of two
# layers, with the authors' six values of λ. The corpus stands in for their tweets: the task is whether
# the author of a happy moment is in control of it, and the concept whether it involves other people.

# %% tags=["hide-input"]
if small_model:
    chosen = whole.query("strength == 0 or strength == chosen")
    means(chosen, ["method", "strength"], ["psi", "balanced", "probe_accuracy"])

# %% [markdown]
# The chosen λ changes nothing. The two largest do lower ψ, but only by taking the classifier to
# chance.
#
# ### The authors' runs on tweets
#
# The first author's logs hold the accuracies behind the paper's Twitter experiments, though not ψ.

# %% tags=["hide-input"]
plot(
    logs().query("method != 'INLP'"),
    x="kappa",
    measures=["minority", "probe_accuracy"],
    lines="strength",
    columns="corpus",
    name="adversarial-logs",
    caption="The experiment of Kumar's Figures 4d and 4e (early 3d and 3e), from the first author's "
    "[public logs](https://github.com/BigBang0072/debugging). λ = 0 is ERM. The paper does not say "
    "which λ it drew, and the logs hold others.",
    alt="Minority accuracy and probe accuracy against kappa, on the two Twitter corpora.",
)

# %% [markdown]
# Their probe, which trains for only one pass, does worse after removal. Yet the minority gains little
# or nothing: the probe was beaten, and the shortcut stayed.
#
# ### Starting from a clean classifier
#
# Last, we train the small encoder at κ = 0.5, and then go on at κ = 0.9, with λ = 1 or no adversary.

# %% tags=["hide-input"]
if small_model:
    plot(
        load("from-clean-text", profile, **small),
        x="epoch",
        measures=["psi", "adversary_accuracy"],
        lines="method",
        name="from-clean-text",
        caption="Training on from a clean classifier, as in Kumar's Figures 4c and 12b (early 3c "
        "and 10b). The adversary's accuracy is on its training rows.",
        alt="Spuriousness and the adversary's accuracy over epochs.",
    )

# %% [markdown]
# The classifier takes up the shortcut at once, as the paper says. The control shows why: it ends
# at least as badly without the adversary, so the correlated rows are the cause. The adversary makes the
# first epochs worse. Its accuracy is then far below chance, which is the cheap win of the miniature.
#
# ## The answer, from the book's run
#
# No. At every λ that spares its accuracy, the classifier keeps most of the shortcut. Our runs are
# shorter and smaller than the paper's, but the authors' logs agree. The [remedies that
# work](../background/instead.py) do not try to hide the concept.

# %% tags=["remove-input"]
ledger("removal/adversarial-encoders")
