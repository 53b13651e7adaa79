# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Scrubbing a decoder
#
# **What does a language model lose if no layer can read parts of speech?**
#
# Erase a concept at one layer, and the next may work it out again. *Concept scrubbing*
# {cite:p}`belrose2023` erases it at the output of every norm, which is all that attention, the
# feed-forward layers and the head ever read. Each eraser is fitted with the earlier ones in place.
#
# Any such edit does some harm, so the loss needs two controls: a random subspace of the same rank, and a
# [placebo](../bridge/placebo.py), which gives each word type a random tag.

# %% tags=["parameters"]
model = "distilbert/distilgpt2"
eraser = "LEACE"
seeds = [0, 1, 2]
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd
from matplotlib import pyplot as plt

from repro.study.display import METHOD_COLOURS, PALETTE, plain, results, say, show, start, tabulate
from repro.study.experiments.summary import over_seeds, title

start()

# %% [markdown]
# ## In miniature
#
# We train a GPT-2 of two blocks on [a made-up language](../amnesic/probing.py), and draw new sentences
# with a tag for each word.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import repro
from repro.study.experiments.scrub_decoder import train_toy
from repro.study.toy import write_treebank

folder = TemporaryDirectory()
train_toy(folder.name)
toy = AutoModelForCausalLM.from_pretrained(folder.name)
tokenizer = AutoTokenizer.from_pretrained(folder.name)

words = repro.read_conllu(write_treebank(Path(folder.name, "new.conllu"), 250, seed=1))
rng = np.random.default_rng(0)
words["placebo"] = words["form"].map({form: rng.integers(6) for form in words["form"].unique()})
sentences = words.groupby("sentence")[["form", "upos", "placebo"]].agg(list)
train, test = sentences[:200], sentences[200:]

# %% [markdown]
# One call fits an eraser at every norm. The model itself is not changed.

# %%
edit = repro.scrub(toy, tokenizer, train["form"], concept=train["upos"], at="all")
edit

# %% [markdown]
# Inside `applied`, all that the model computes sees the erasure. `edit.fold(toy)` would write it into
# the weights instead: see [the reference](../reference/scrubbing.md).

# %%
ids = tokenizer(list(test["form"].str.join(" ")), padding=True, return_tensors="pt")["input_ids"]


@torch.no_grad()
def loss():
    logits = toy(ids, attention_mask=ids > 0).logits  # token 0 is padding
    return torch.nn.functional.cross_entropy(logits[:, :-1].mT, ids[:, 1:], ignore_index=0)


print(f"untouched: {loss():.2f}")
with edit.applied(toy):
    print(f"without parts of speech: {loss():.2f}")
placebo = repro.scrub(toy, tokenizer, train["form"], concept=train["placebo"], at="all")
with placebo.applied(toy):
    print(f"without the placebo: {loss():.2f}")

# %% [markdown]
# ## On DistilGPT2
#
# We scrub the 17 universal part-of-speech tags from all 13 norms. Each token takes its word's tag,
# but [a sentence's first token](../reference/scrubbing.md#a-decoders-first-token) stays out of the fit, and of
# every measure except the loss. Each seed draws its own sentences from [UD English EWT](../reference/data.md), about 12,000
# words of the training split to fit on and 2,500 of the test split to score, and its own controls.
#
# The random subspace is the same at every norm, and is removed about the mean, as LEACE's is. The placebo
# has as many tags as the real property, each about as frequent.

# %% tags=["hide-input"]
table = results("scrub-decoder", profile, model=model, eraser=eraser, seed=seeds)
NAMES = {
    "none": "untouched",
    "random": "random subspace",
    "placebo": "placebo",
    "tags": "parts of speech",
}
COLOURS = {
    "none": PALETTE["black"],
    "random": METHOD_COLOURS["random"],
    "placebo": PALETTE["orange"],
    "tags": METHOD_COLOURS["LEACE"],
}
runs = table[table["norm"] == 1].set_index(["intervention", "seed"]).sort_index()
rise = {name: over_seeds(runs.loc[name, "rise"]) for name in NAMES}
loss_of = runs.groupby("intervention")["loss"].mean()

figure, ax = plt.subplots(figsize=(7, 2.3))
for y, name in enumerate(edited := list(NAMES)[1:]):
    own = runs.loc[name]
    heights = y + np.linspace(-0.2, 0.2, len(own))
    ax.barh(y, rise[name].mean, 0.7, color=COLOURS[name], alpha=0.25)
    ax.hlines(heights, own["rise_low"], own["rise_high"], color=COLOURS[name])
    ax.plot(own["rise"], heights, "o", color=COLOURS[name], markersize=3.5)
ax.set_yticks(range(len(edited)), [NAMES[name] for name in edited])
ax.set(xlabel="rise in next-token loss (nats a token)", ylim=(len(edited) - 0.5, -0.5))
drawn = runs.loc[edited, ["loss", "rise", "rise_low", "rise_high"]].rename(NAMES, level=0)
show(
    figure,
    name="scrub-loss",
    caption=f"What scrubbing costs {plain(title(table['model'].iloc[0]))} on test sentences. A bar is the mean. A dot is one seed, with its 95% interval over sentences.",
    alt="Three bars of the rise in loss: small for a random subspace, larger for the placebo, and largest for parts of speech.",
    table=drawn.reset_index().assign(corpus="UD English EWT"),
)
tabulate(
    pd.DataFrame(
        {"scrubbed": label, "rank": runs.loc[name, "rank"].max(), "loss": f"{loss_of[name]:.2f}"}
        | {"rise, with its 95% interval over seeds": str(rise[name]) if name != "none" else ""}
        for name, label in NAMES.items()
    )
)
beyond = over_seeds(runs.loc["tags", "rise"] - runs.loc["placebo", "rise"])
say(
    f"Parts of speech cost {beyond} nats more than the placebo. The placebo alone costs "
    f"{rise['placebo'].mean / rise['tags'].mean:.0%} of what they do, and the random subspace "
    f"{rise['random'].mean / rise['tags'].mean:.0%}."
)

# %% [markdown]
# A placebo costs more than a random subspace, since it too takes away part of what tells one word from
# another. It is the fairer control, and the real tags clear it by far.
#
# ## Are the tags gone?
#
# LEACE's guarantee is about the rows that it was fitted on, so we check the test tokens. If the tags'
# mean vectors are equal, the tags explain none of a coordinate's variance, beyond the little that any
# labels explain in a sample.

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 3.5))
series = {
    "tags, untouched model": ("none", "explained", "-"),
    "tags, after the random subspace": ("random", "explained", "-"),
    "tags, after scrubbing them": ("tags", "explained", "-"),
    "placebo, untouched model": ("placebo", "explained_before", "--"),
    "placebo, after scrubbing it": ("placebo", "explained", "-"),
    "labels drawn at random": ("none", "explained_by_chance", ":"),
}
shares = pd.concat(
    table[table["intervention"] == name]
    .groupby("norm", as_index=False)[column]
    .agg(["mean", "min", "max"])
    .assign(series=label, measure="share of variance explained", corpus="UD English EWT")
    for label, (name, column, _) in series.items()
)
for label, (name, _, dashes) in series.items():
    own = shares[shares["series"] == label]
    ax.plot(own["norm"], own["mean"], dashes, color=COLOURS[name], label=label)
    ax.fill_between(own["norm"], own["min"], own["max"], color=COLOURS[name], alpha=0.15, lw=0)
ax.set(xlabel="norm, in the order of running", ylabel="share of variance explained")
ax.set(xticks=table["norm"].unique(), ylim=(0, None))
figure.legend(loc="outside lower center", ncols=2)
show(
    figure,
    name="scrub-gone",
    caption="How much of each norm's output the labels explain, on test tokens. Lines are means over seeds, and bands their range.",
    alt="Lines over the norms. Before scrubbing, the tags explain about a tenth of the variance. Afterwards the share is near that of random labels at every norm.",
    table=shares,
)

# %% [markdown]
# Probes are a stricter test. These are `repro.leakage`'s, cross-fitted by sentence on 1,500 test tokens,
# for the tags that occur in ten sentences or more. The figures are balanced accuracies.

# %% tags=["hide-input"]
probed = table.dropna(subset="linear")
tabulate(
    pd.DataFrame(
        {"norm": norm, "scrubbed": "yes" if name == "tags" else "no"}
        | {"linear probe": str(over_seeds(own["linear"]))}
        | {"non-linear probe": str(over_seeds(own["nonlinear"]))}
        | {"chance": f"{own['chance'].mean():.2f}"}
        for (name, norm), own in probed.groupby(["intervention", "norm"])
    )
)

# %% [markdown]
# The tags are mostly gone, not wholly. The share that they explain falls to about twice that of random labels, and a
# linear probe loses most of its accuracy but stays above chance. Means estimated from this few words are not
# quite those of new text; the profile `paper` fits on the whole treebank. A non-linear probe does better
# still, above all at the first norm, where a vector still names its word. LEACE promises nothing against that.
#
# ## Beside the original
#
# {cite:t}`belrose2023` report 0.90 bits a byte for Pythia-160M, 0.99 after a random subspace and 2.79 after
# LEACE. Their table has no placebo. Our set-up differs, so compare the order and not the sizes.
#
# | | Belrose et al. | Here |
# |---|---|---|
# | Model | Pythia and LLaMA | DistilGPT2 |
# | Text | the models' pretraining corpora | single sentences of EWT, with a space between all words and marks |
# | Tags | predicted by spaCy | the treebank's own |
# | First token | as any other | out of the fit, and left nearly where it is |
# | Size | about four million tokens to fit, and as many to score | 12,000 words and 2,500 |
# | Place | after normalisation, in each block | the same, and at the norm before the head |
#
# To scrub with another eraser, model or property:
#
# ```bash
# repro run scrub-decoder --set eraser=MP --set property=deprel --set seed=0 --out tables
# ```
#
# ## The answer
#
# A great deal, and far more than either control explains. That shows that the model needs the directions along
# which the tags' means differ. It does not show that it needs them *as* parts of speech: whatever is
# correlated with a tag goes too, and [erasure can create a dependence](../bridge/agreement.py) as well as
# remove one.
