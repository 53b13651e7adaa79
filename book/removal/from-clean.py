# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Starting from a clean classifier
#
# **Can adversarial removal make a classifier use a concept that it did not use before?**
#
# Figure 10 of {cite:t}`kumar2022` starts from a clean classifier, continues training on correlated data
# with an adversary, and sees ψ rise.
#
# Two things change at that moment: the adversary arrives, and so do the correlated data. We add the
# control that separates them, which is to continue on the same data *without* the adversary.

# %% tags=["parameters"]
noise = 0.1  # for the early text's protocol; the revised text states 0.3
corpus = "multinli-subset"
model = "FacebookAI/roberta-base"
small_corpus = "happydb-agency"  # these two are for the revised text's protocol
small_model = "google/bert_uncased_L-2_H-128_A-2"
kappas = None  # by default, 0.5, 0.7 and 0.9
strength = 1.0
strong_strength = 0.3
vectors = None  # Synthetic-Text's word vectors; by default, GloVe
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import start, tabulate
from repro.study.display.removal import Commentary, clean_classifiers, kept_up, load, plot
from repro.study.experiments.adversarial import REVISED_START, REVISED_TEXT_START
from repro.study.experiments.real_text import ROBERTA
from repro.study.experiments.summary import psi
from repro.study.experiments.synthetic_text import SMALLEST_MODEL

start()
given = (noise, corpus, model, kappas, strength, strong_strength, vectors, profile)
usual = (0.1, "multinli-subset", ROBERTA, None, 1, 0.3, None, "laptop")
small = (small_corpus, small_model) == ("happydb-agency", SMALLEST_MODEL)
book = Commentary(given == usual and small)

# %% [markdown]
# ## In miniature
#
# We train at κ = 0.5, where the concept is no help. Then two copies go on at κ = 0.9, one of them against an
# adversary.

# %%
from copy import deepcopy

import torch
from torch import nn
from torch.nn.functional import cross_entropy


def sample(kappa, rows):
    task = torch.randint(2, (rows,))
    concept = torch.where(torch.rand(rows) < kappa, task, 1 - task)
    return torch.randn(rows, 2) + torch.stack([2 * task - 1, 4 * concept - 2], dim=1), task, concept


def train(layers, kappa, weight):
    """Returns the minority accuracy: every row drawn at κ = 0 is of the minority."""
    (encoder, head, adversary), optimiser = layers, torch.optim.Adam(layers.parameters(), lr=0.01)
    for _ in range(400):
        X, task, concept = sample(kappa, 50)
        h = encoder(X)
        hidden = cross_entropy(adversary(2 * h.detach() - h), concept)
        optimiser.zero_grad()
        (cross_entropy(head(h), task) + weight * hidden).backward()
        optimiser.step()
    X, task, _ = sample(0, 2000)
    return (head(encoder(X)).argmax(1) == task).float().mean()


torch.manual_seed(0)
clean = nn.ModuleList(nn.Linear(2, 2) for _ in range(3))
print(f"minority accuracy when clean: {train(clean, 0.5, 0):.2f}")
for weight in (0, 1):
    print(f"then at κ = 0.9 with λ = {weight}: {train(deepcopy(clean), 0.9, weight):.2f}")

# %% [markdown]
# ## The revised text's protocol
#
# Its clean classifier is trained at κ = 0.5, and Synthetic-Text has label noise 0.3. Beside the paper's gradient
# reversal we run [the strong adversary](adversary-strength.py). The second table gives ψ in the last epoch
# at the highest κ, and the adversary's accuracy in its worst.

# %% tags=["hide-input"]
runs = {"gradient reversal": ("paper", strength), "strong adversary": ("strong", strong_strength)}


def against_both(experiment, **settings):
    parts = {}
    for name, (kind, value) in runs.items():
        cell = load(experiment, profile, **settings, adversary=kind, strength=value)
        parts |= {"ERM": cell[cell.method == "ERM"], name: cell[cell.method != "ERM"]}
    table = pd.concat(rows.assign(method=name) for name, rows in parts.items())
    clean_classifiers(table)
    summary = [
        {
            "method": name,
            "ψ": psi(rows[rows.epoch == rows.epoch.max()]),
            "kept up": "" if name == "ERM" else kept_up(rows),
        }
        for name, rows in table[table.kappa == table.kappa.max()].groupby("method", sort=False)
    ]
    tabulate(pd.DataFrame(summary))
    return table


plot(
    against_both("from-clean-synthetic", **REVISED_START, kappas=kappas, vectors=vectors),
    x="epoch",
    measures=["accuracy", "psi", "delta_prob"],
    lines="kappa",
    columns="method",
    name="from-clean-revised",
    caption="The revised text's Figure 12a, on Synthetic-Text, beside its control, ERM. λ is "
    f"{strength:g} for gradient reversal and {strong_strength:g} for the strong adversary.",
    alt="Accuracy, spuriousness and change in probability over epochs, with no adversary and with each of two.",
)
book.say("""
    Both adversaries keep up, and neither brings a rise in ψ that stands out from the spread over seeds.
    That spread is wide, so a small rise would go unseen. Gradient reversal makes training restless, and the
    result then depends on the epoch at which one stops.
""")

# %% [markdown]
# Synthetic-Text's task may be too easy for length to add anything. So here is the same protocol on real text
# with [a known shortcut](adversary-strength.py), training a whole small encoder.

# %% tags=["hide-input"]
own = {"corpus": small_corpus, "model": small_model, "kappas": kappas or 0.9}
plot(
    against_both("from-clean-text", **(REVISED_TEXT_START | own)),
    x="epoch",
    measures=["accuracy", "psi"],
    lines="kappa",
    columns="method",
    name="from-clean-small",
    caption="The same on real text, with the same values of λ.",
    alt="Accuracy and spuriousness over epochs, with no adversary and with each of two.",
)
book.say("""
    Here ψ does rise under the strong adversary, as the paper says. But its mean rises further in the control:
    the correlated data bring the shortcut, and the adversary fails to keep it out. Gradient reversal is outrun,
    so it tests nothing. While that lasts, its ψ is above the control's.

    The start shows no clear dependence, but three seeds do not rule out a small one.
""")

# %% [markdown]
# ## The early text's protocol
#
# It states no noise for Synthetic-Text. For real text it starts from
# {doc}`the encoder that was fine-tuned with the concept fixed <inlp-multinli>`. From there we train its top
# layer, pooler and head.

# %% tags=["hide-input"]
layout, shared = (
    {"x": "epoch", "lines": "kappa", "columns": "method"},
    {"kappas": kappas, "strength": strength},
)
plot(
    load("from-clean-synthetic", profile, noise=noise, vectors=vectors, **shared),
    **layout,
    measures=["accuracy", "psi", "delta_prob"],
    name="from-clean-synthetic",
    caption=f"Kumar's Figure 10a beside its control, ERM, with label noise {noise:g} and λ = {strength:g}. "
    "Epoch 0 is a classifier trained at κ = 0.5.",
    alt="Accuracy, spuriousness and change in probability over epochs, without and with an adversary.",
)
book.say("""
    With the adversary, ψ spikes in single runs and falls back. It shows no trend, and ΔProb ends
    about where it began.
""")

# %% tags=["hide-input"]
text = load("from-clean-text", profile, corpus=corpus, model=model, **shared)
clean_classifiers(text)
plot(
    text,
    **layout,
    measures=["accuracy", "psi"],
    name="from-clean-text",
    caption=f"Adversarial removal with λ = {strength:g}, beside its control. "
    + book.only("Kumar's Figure 10b."),
    alt="Accuracy and spuriousness over epochs, without and with an adversary.",
)
book.say("""
    At κ = 0.9, ψ shows no clear rise under adversarial removal, while it does rise in the control.
    This is no test of the claim: the start is not clean, and the
    adversary's accuracy was not recorded.
""")
book.ledger("removal/from-clean")

# %% [markdown]
# ## The answer

# %% tags=["remove-input"]
book.answer("""
    It can fail to prevent it. On HappyDB agency, a clean small BERT takes up the shortcut although a strong
    adversary keeps up. On average it takes up more with no adversary, so we find no sign that the adversary is the
    cause. On Synthetic-Text neither takes it up. Our encoders are smaller than the paper's, or only partly trained.
""")
