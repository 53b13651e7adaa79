# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Clean sentence embeddings
#
# **My search ranks texts by where they come from, and not by what they say. Can I take that out of
# the vectors?**
#
# A sentence-embedding model turns a text into one vector, and similar texts get nearby vectors.
# But "similar" includes language, source and style. If you can label some texts with the unwanted
# property, the *concept*, then [LEACE](../background/erasers.py) gives a linear map after which its
# classes have the same mean. No training is needed.
#
# The catch is that LEACE's promise is about the rows that it was fitted on. You need it to hold on
# next week's texts, and that takes more rows than you might think.

# %% tags=["parameters"]
seed = 0
width = 64  # of the made-up vectors
model = None  # a sentence-transformers model, to clean with the columns below
file = None  # by default, generated film reviews
text = "text"
concept = "genre"
task = None
groups = None
device = None
out = "erased"

# %% tags=["hide-input"]
from repro.study.display import PALETTE, results, say, show, start

start()

# %% [markdown]
# ## Erase, then ask a new probe
#
# These made-up vectors are noise, except that the concept shifts one coordinate. We fit LEACE on
# more and more rows. Each time `leakage` trains new probes, on rows that the eraser never saw.

# %%
import numpy as np

from repro import Leace, leakage

rng = np.random.default_rng(seed)


def sample(rows):
    c = np.arange(rows) % 2
    Z = rng.normal(size=(rows, width))
    Z[:, 0] += 6 * c
    return Z, c


Z_new, c_new = sample(3000)
print(f"Before erasing, a linear probe scores {leakage(Z_new, c_new).linear:.0%}.")
for multiple in (4, 16, 64):
    Z, c = sample(multiple * width)
    eraser = Leace().fit(Z, concept=c)
    found = leakage(eraser.transform(Z_new), c_new)
    print(f"With {multiple} rows for each dimension, it scores {found.linear:.0%}.")

# %% [markdown]
# (rows-needed)=
# ## Why some of it stays
#
# The eraser deletes the gap between the two class means *as it measured that gap*. The measurement
# is a little off in every dimension, so on new rows the error is left over, and a probe can use it.
#
# Say that the vectors have $D$ dimensions, and the classes $n_0$ and $n_1$ rows. In units of the
# vectors' own spread, each dimension's error has variance $1/n_0 + 1/n_1$, and the $D$ errors add
# up. Between normal classes with that gap, the best linear probe scores
#
# $$\Phi\!\left(\tfrac12 \sqrt{D\,(1/n_0 + 1/n_1)}\right),$$
#
# where $\Phi$ is the normal distribution function. A faint concept leaves less. To bring this under
# 60%, two classes of equal size need **16 rows for each dimension**, and a rare class needs more.
#
# ## On a real model
#
# The book's published run erases a concept from the vectors of all-MiniLM-L6-v2. The texts are short
# happy moments from [HappyDB](../reference/data.md), and the concept is whether a moment involves
# other people.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from scipy.stats import norm

table = results("erase-rows")[["model", "width", "seed", "fitted", "linear", "nonlinear"]]
before, erased = table.query("fitted == 0").mean(numeric_only=True), table.query("fitted > 0")
erased = erased.assign(
    formula=norm.cdf(np.sqrt(erased["width"] / erased["fitted"])),
    before=before["linear"],
    chance=0.5,
)
means = erased.groupby("fitted").mean(numeric_only=True)
figure, ax = plt.subplots(figsize=(6, 4))
ax.plot(means["before"], ":", color="black", label="linear probe, before erasing")
ax.plot(means["formula"], "--", color="black", label="the formula")
for probe, label, colour in (("linear", "linear", "blue"), ("nonlinear", "non-linear", "orange")):
    ax.plot(means[probe], color=PALETTE[colour], label=f"{label} probe")
    ax.plot(erased["fitted"], erased[probe], ".", color=PALETTE[colour])
ax.set(xscale="log", xlabel="rows that LEACE was fitted on", ylabel="accuracy", ylim=(0.5, 1))
ax.set_xticks(means.index, map("{:,}".format, means.index))
ax.minorticks_off()
figure.legend(loc="outside lower center", ncols=2)
show(
    figure,
    name="erase-rows",
    caption="What a new probe finds in held-out embeddings after LEACE. Each dot is one of three "
    "splits of the texts, and guessing scores 0.5.",
    alt="A probe's accuracy falls as the eraser's rows grow, beside the curve of the formula.",
    table=erased,
)
few, many = means.iloc[0], means.iloc[-1]
say(
    f"Before erasing, a linear probe scores {before['linear']:.0%}. After LEACE on "
    f"{means.index[0]:,} rows, one for each dimension, it still scores {few['linear']:.0%}. After "
    f"{means.index[-1]:,} rows it scores {many['linear']:.0%}, where the formula allows "
    f"{many['formula']:.0%}, and a non-linear probe scores {many['nonlinear']:.0%}."
)

# %% [markdown]
# The formula is for a probe with unlimited rows. These probes have a few thousand, and find a
# little less.
#
# ## Put the map into the model
#
# The eraser is a matrix and an offset, so it is an ordinary linear layer. A model that ends in that
# layer needs nothing from this package.

# %%
import torch

layer = eraser.to_linear()
error = layer(torch.tensor(Z_new).float()).numpy() - eraser.transform(Z_new)
print(f"{layer} is within {abs(error).max():.0e} of the eraser.")

# %% [markdown]
# [`repro erase`](../reference/command-line.md#repro-erase) does all of this for a table of texts.
#
# ```console
# $ pip install '.[embeddings]'
# $ repro erase texts.csv --text body --concept source --groups author \
#     --model sentence-transformers/all-MiniLM-L6-v2 --out erased
# ```
#
# It tries the erasure on two thirds of the rows and probes the rest. Then it fits on them all, and
# writes [a folder](#erased-folder) that `SentenceTransformer("erased/model")` loads. Its report
# says how many of each text's ten nearest neighbours changed, and opens with one of four outcomes.
#
# | Outcome | Means |
# |---|---|
# | too few rows | By the formula, a probe could pass 60%. The report says how many rows it takes. |
# | little to erase | A linear probe was within ten points of guessing before. |
# | hidden from a linear probe | It is within ten points now. |
# | still found | It is not. Rows that share an author count for less than the formula supposes. |
#
# To run it from this page, set the parameter `model`.

# %%
if model:
    from repro.auditing import example_table
    from repro.embeddings import erase_embeddings

    columns = {"text": text, "task": task, "groups": groups}
    source = file or example_table(seed=seed)
    report = erase_embeddings(
        source, concept, **columns, model=model, out=out, random_state=seed, device=device
    )
    print(report["conclusion"])

# %% [markdown]
# ## What goes with it
#
# Suppose that one source is mostly about sport. Then the gap between the sources is partly the gap
# between the topics, and erasing it blurs the topics. This is {ref}`the book's one idea <one-idea>`:
# where a task and a concept go together, you cannot both keep the task and hide the concept.
#
# So choose. To *hide* the source, erase as above. To *keep* the topic, add `--task topic`. The source
# is then erased within each topic, and a probe can still guess it as far as the topic gives it away.
#
# ## The answer
#
# Yes, for a linear probe, and with one more layer. Bring 16 texts for each dimension, and judge the
# result on texts that the eraser never saw. That does not make the vectors anonymous: LEACE
# equalises means, and a non-linear probe can read whatever else differs.
