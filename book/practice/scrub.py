# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Erase from every layer
#
# **What does a language model lose if no layer can read parts of speech?**
#
# Erase a concept at one layer, and the next layer may work it out again. *Concept scrubbing*
# {cite:p}`belrose2023` erases it everywhere.
#
# That takes fewer erasers than it seems. In a model like GPT-2, attention, the feed-forward layers and the
# output layer all read through a *norm*, a layer that rescales each token's vector. So we put an eraser after
# each norm. We fit them in order, each with the earlier ones in place, since an eraser changes all that comes
# after it.
#
# Then we measure the *loss*: how surprised the model is by the next token, in nats. Any edit raises it somewhat,
# so we compare with two edits that remove as many directions:
#
# - a **random subspace**;
# - a **placebo**, a made-up concept that gives each word of the vocabulary a random tag. Erasing it blurs which
#   word is which, as erasing real tags does, though its tags mean nothing.

# %% tags=["parameters"]
model = "distilbert/distilgpt2"
eraser = "LEACE"
seeds = [0, 1, 2]
profile = "laptop"

# %% tags=["hide-input"]
from matplotlib import pyplot as plt

from repro.study.display import PALETTE, plain, results, say, show, start, tabulate
from repro.study.experiments.summary import over_seeds, title

start()

# %% [markdown]
# ## In miniature
#
# We train a GPT-2 of two blocks on 1,000 sentences of a made-up language. Then we take 250 more, with a part of
# speech and a placebo tag for each word.

# %%
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import repro
from repro.study.toy import example_words, train_model

folder = TemporaryDirectory()
toy = AutoModelForCausalLM.from_pretrained(train_model(folder.name, seed=0, decoder=True))
tokenizer = AutoTokenizer.from_pretrained(folder.name)

words = example_words(250)
rng = np.random.default_rng(0)
words["placebo"] = words["form"].map({form: rng.integers(6) for form in words["form"].unique()})
sentences = words.groupby("sentence")[["form", "upos", "placebo"]].agg(list)
train, test = sentences[:200], sentences[200:]
train.iloc[0]

# %% [markdown]
# One call fits LEACE after every norm. There are six parts of speech, so each eraser removes five directions.
# The result is an *edit*, and the model itself is not changed.

# %%
edit = repro.scrub(toy, tokenizer, train["form"], concept=train["upos"], at="all")
edit

# %% [markdown]
# Inside `applied`, all that the model computes sees the edit.

# %%
ids = tokenizer(list(test["form"].str.join(" ")), padding=True, return_tensors="pt").input_ids
targets = ids.where(ids > 0, -100)  # token 0 is padding, and the loss skips -100
placebo = repro.scrub(toy, tokenizer, train["form"], concept=train["placebo"], at="all")

print(f"untouched: {toy(ids, labels=targets).loss:.2f}")
with placebo.applied(toy):
    print(f"without the placebo: {toy(ids, labels=targets).loss:.2f}")
with edit.applied(toy):
    scrubbed = toy(ids, labels=targets)
print(f"without parts of speech: {scrubbed.loss:.2f}")

# %% [markdown]
# An eraser is an affine map, and so is the layer that reads it. So the two can be multiplied into one, which we
# call *folding*. The folded model is an ordinary GPT-2: it runs as fast, and loads without this package.

# %%
folded = edit.fold(toy)
torch.allclose(folded(ids).logits, scrubbed.logits, atol=1e-3)

# %% [markdown]
# [Erasing inside a model](../reference/scrubbing.md) shows how to save an edit, and how to scrub a classifier.
#
# ## At full size
#
# Now we scrub the 17 parts of speech of [an English treebank](../reference/data.md) from a real model. By default
# that is DistilGPT2, which has 13 norms. Each seed draws its own controls and its own sentences: 12,000 words to
# fit the erasers on, and 2,500 others to measure the loss on.

# %% tags=["hide-input"]
table = results("scrub-decoder", profile, model=model, eraser=eraser, seed=seeds)
table = table.groupby(["seed", "intervention"]).tail(
    1
)  # a cached cell may have a row for each norm
NAMES = {"random": "a random subspace", "placebo": "the placebo", "tags": "parts of speech"}
loss = table.pivot(index="seed", columns="intervention", values="loss")
rise = loss[list(NAMES)].sub(loss["none"], axis=0).rename(columns=NAMES)

figure, ax = plt.subplots(figsize=(7, 2.3))
ax.barh(rise.columns, rise.mean(), color=PALETTE["green"], alpha=0.3)
ax.plot(rise.T, rise.columns, "o", color=PALETTE["black"], markersize=3.5)
ax.set(xlabel="rise in next-token loss (nats)", ylabel="what is scrubbed")
show(
    figure,
    name="scrub-loss",
    caption=f"What scrubbing costs {plain(title(table['model'].iloc[0]))} on test sentences. A dot is one seed, and a bar is their mean.",
    alt="Three bars of the rise in loss: for a random subspace, the placebo and parts of speech.",
    table=rise.melt(value_name="rise", ignore_index=False)
    .reset_index()
    .assign(model=table["model"].iloc[0], eraser=eraser),
)
say(
    f"The untouched model's loss is {loss['none'].mean():.2f}. Scrubbing raises it by "
    + ", ".join(f"{over_seeds(rise[name])} for {name}" for name in rise)
    + f". So the real tags cost {over_seeds(loss['tags'] - loss['placebo'])} more than the placebo. "
    "These are 95% intervals over seeds."
)

# %% [markdown]
# ## Are the tags gone?
#
# An eraser's guarantee holds for the tokens that it was fitted on. To check other tokens, we train new probes on
# what the output layer reads of the test sentences, and score them on sentences that they did not see. A score is
# the mean accuracy over the tags that occur in ten sentences or more.

# %% tags=["hide-input"]
PROBES = {"linear": "linear probe", "nonlinear": "non-linear probe", "chance": "chance"}
probed = table.dropna(subset="linear").replace({"none": "untouched", "tags": "scrubbed"})
scores = probed.groupby("intervention", sort=False)[list(PROBES)].agg(lambda v: str(over_seeds(v)))
tabulate(scores.rename(columns=PROBES).reset_index(names="model"))

# %% [markdown]
# ## The answer, from the published run
#
# DistilGPT2 loses a great deal without parts of speech, and far more than either
# control explains. The placebo does much more harm than the random subspace, so it is the harder control to beat.
#
# The tags are mostly gone, but not wholly. A linear probe stays above chance, as it can when class means that come from
# 12,000 words are not quite those of new text. LEACE promises nothing against a non-linear one.
#
# {cite:t}`belrose2023` find the same order on Pythia-160M: 0.90 bits a byte untouched, 0.99 after a random subspace
# and 2.79 after LEACE. They have no placebo. Compare the order and not the sizes: they fit on about four million
# tokens of the model's pretraining text, with tags predicted by spaCy. We use single sentences with the treebank's
# own tags, also erase before the output layer, and leave [each first token](../reference/scrubbing.md#a-decoders-first-token)
# out of the fit.
#
# One caveat remains. The model needs the directions along which the tags' means differ, but perhaps not *as* parts of
# speech. Whatever is correlated with a tag is erased with it, so {ref}`hiding a concept from a probe <one-idea>` can cost
# the task even in a model that ignores the concept.
