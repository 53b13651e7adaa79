# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Adversarial removal
#
# **Can training against a probe remove a concept, where projection fails?**
#
# ## The game
#
# There are three players. The encoder $h$ turns a text into a vector. The head $f$ predicts the task
# $y$ from that vector, and the *adversary* $g$, which is a probe, predicts the concept $c$. With $L$
# for the cross-entropy, they play
#
# $$\min_{h,\,f}\ \max_{g}\quad L\big(f(h(x)),\, y\big) \;-\; \lambda\, L\big(g(h(x)),\, c\big).$$
#
# The adversary tries to read the concept. The encoder tries to help the head and defeat the adversary,
# and λ sets how much it cares about the second. With λ = 0 this is ordinary training, called **ERM**
# (empirical risk minimisation). In practice one optimiser trains all three, and the adversary's
# gradient has its sign reversed on the way into the encoder {cite:p}`ganin2015`.
#
# The trouble is in the rules. An encoder that dropped the concept and kept the task would still lose,
# because the adversary would read the task and score κ. By {ref}`the formula <one-idea>`, the encoder
# wins only if the concept's effect $d$ cancels the task's effect $s$, with $d = -(2\kappa - 1)s$. So the
# game never asks it to *ignore* the concept.

# %% tags=["parameters"]
noises = [0, 0.1, 0.3]
dropouts = [0, 0.5, 0.9]
kappas = None  # by default, 0.5 to 0.99
vectors = None  # by default, GloVe
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import ledger, start, tabulate
from repro.study.display.removal import load, plot

start()
settings = {"kappas": kappas, "vectors": vectors}

# %% [markdown]
# ## In miniature
#
# The task shows weakly in the first column, and the concept strongly in the second. Gradient reversal
# is one expression: `2 * z.detach() - z` has the values of `z`, and the opposite gradient. Afterwards we
# train a new probe, since beating one adversary need not mean that the concept is gone.

# %%
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from repro.probes import LinearProbe

torch.manual_seed(0)
task = torch.randint(2, (4000,))
concept = torch.where(torch.rand(4000) < 0.9, task, 1 - task)
X = torch.randn(4000, 2) + torch.stack([2 * task - 1, 4 * concept - 2], dim=1)
train, test = torch.arange(4000).chunk(2)

for strength in (0, 1):
    torch.manual_seed(0)
    encoder, head, adversary = players = nn.ModuleList(nn.Linear(2, 2) for _ in range(3))
    optimiser = torch.optim.Adam(players.parameters(), lr=0.01)
    for rows in train.split(50) * 10:
        z = encoder(X[rows])
        loss = cross_entropy(head(z), task[rows])
        loss += strength * cross_entropy(adversary(2 * z.detach() - z), concept[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    z, minority = encoder(X).detach(), test[task[test] != concept[test]]
    right = (head(z[minority]).argmax(1) == task[minority]).float().mean()
    read = LinearProbe().fit(z[train], concept[train]).score(z[test], concept[test])
    print(f"λ = {strength}: minority accuracy {right:.2f}, a new probe {read:.2f}")

# %% [markdown]
# Here the adversary weakens the shortcut, and yet a new probe reads the concept as well as ever. What a
# model uses and what a probe finds are separate questions.
#
# ## At full size
#
# The data are [Synthetic-Text](inlp-synthetic.py), by the authors' recipe. The encoder is one layer of
# 50 ReLUs on the averaged word vectors, trained for twenty epochs. *Noise* is the chance that a
# training label is flipped.
#
# Two measures say how much the classifier uses length. **ΔProb** is how far its probability moves when
# we switch the length. **ψ** is the share of accuracy that it has lost on the minority, the rows where
# task and concept disagree, against a clean classifier trained at κ = 0.5. We keep ψ's sign, which the
# paper drops.

# %% tags=["hide-input"]
table = load("adversarial-synthetic", profile, noise=noises, **settings)
layout = {"x": "kappa", "measures": ["psi", "delta_prob"], "lines": "strength"}
plot(
    table,
    **layout,
    columns="noise",
    name="adversarial-noise",
    caption="ERM (λ = 0) and adversarial removal, as in Kumar's Figures 4f and 13 (early 3f and 11).",
    alt="Spuriousness and change in probability against kappa, one curve for each strength.",
)

# %% [markdown]
# ## What the book's run shows
#
# **The adversary makes the classifier use length more, not less.** Number words settle this task, so
# ERM has little use for length. With noisy labels and λ of 1 or 2, ΔProb lies above ERM's, and grows
# with κ. That is the direction that the paper claims.
#
# **By the paper's own measure, we hardly see it.** The paper has ψ rise under removal. Ours stays at
# zero until κ = 0.99, because the probabilities move too little to change an answer. It passes ERM's
# only there, at λ = 2 and with little noise. The paper does not say which λ it drew.
#
# ### Starting from a clean classifier
#
# Now the trap. We train at κ = 0.5 until the classifier is clean, and only then switch to correlated
# rows. The paper does so with the adversary on. We also do it with the adversary off, to see what the
# rows alone are to blame for.

# %% tags=["hide-input"]
resumed = load(
    "adversarial-synthetic", profile, noise=0.3, strengths=[0, 1], from_clean=1, **settings
)
plot(
    resumed.dropna(subset="kappa"),
    x="epoch",
    measures=["psi", "delta_prob"],
    lines="kappa",
    columns="method",
    name="from-clean-synthetic",
    caption="Training on from a clean classifier at noise 0.3, with λ = 1 or no adversary, as in "
    "Kumar's Figure 12a (early 10a).",
    alt="Spuriousness and change in probability over epochs, one curve for each kappa.",
)

# %% [markdown]
# ψ does rise, but only at κ = 0.99, and as much without the adversary. So by that measure the
# correlated rows are to blame, and the adversary just fails to stop them. By ΔProb it adds to the harm.
#
# ### Dropout
#
# The paper reports that dropout after the ReLUs helps the adversary.

# %% tags=["hide-input"]
dropped = load(
    "adversarial-synthetic", profile, noise=0.3, strengths=1, dropout=dropouts, **settings
)
plot(
    dropped.dropna(subset="kappa"),
    x="kappa",
    measures=["delta_prob", "balanced"],
    lines="dropout",
    name="adversarial-dropout",
    caption="Removal with dropout, at noise 0.3 and λ = 1, as in Kumar's Figure 14 (early 12).",
    alt="Change in probability and balanced accuracy against kappa, for each rate of dropout.",
)

# %% [markdown]
# Heavy dropout does lower ΔProb, most of all at κ = 0.99, where it also costs accuracy. Dropout of
# 0.5 is no steady help.
#
# (psi-and-delta-prob)=
# ### Can ψ stand in for ΔProb?
#
# Real text cannot be switched, so the next page has only ψ. The revised text's Table 1 checks one
# measure against the other here, by their correlation across κ. It reports 0.83 at noise 0.1, and 0.95
# at 0.3. Ours, at λ = 1:

# %% tags=["hide-input"]
runs = table.query("strength == 1 and noise > 0")
curves = runs.assign(psi=runs.psi.abs()).groupby(["noise", "kappa"])[["psi", "delta_prob"]].mean()
found = curves.groupby("noise").apply(lambda curve: curve.psi.corr(curve.delta_prob))
tabulate(found.round(2).astype(object).fillna("undefined").reset_index(name="correlation"))

# %% [markdown]
# In the book's run the two agree at noise 0.3. At 0.1, ψ is zero at every κ, so it has no correlation,
# while ΔProb is not zero. ψ counts wrong answers, and misses a reliance that is too weak to cause one.
#
# ## The answer, from the book's run
#
# No. Here the adversary had next to nothing to remove, and it left the classifier more sensitive to the
# concept than it found it. The harm is real but small. [The next page](adversarial-encoders.py) gives it
# a true shortcut to remove.

# %% tags=["remove-input"]
ledger("removal/adversarial-synthetic")
