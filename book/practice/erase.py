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
# property, the *concept*, then an [eraser](../background/erasers.py) such as Mean Projection (MP)
# gives a linear map after which its classes have the same mean. No training is needed.
#
# That promise is about the rows that the eraser was fitted on. You need it to hold on next week's
# texts, as the model returns them. Two things can spoil that: too few rows, and a rescaling.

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
from repro.study.display import METHOD_COLOURS, results, say, show, start

start()

# %% [markdown]
# ## Erase, then ask a new probe
#
# These made-up vectors are noise, except that the concept shifts one coordinate. Like most
# embeddings, they are scaled to unit length. We fit MP on
# more and more rows. Each time `leakage` trains new probes, on rows that the eraser never saw.

# %%
import numpy as np
from sklearn.preprocessing import normalize

from repro import Leace, MeanProjection, leakage

rng = np.random.default_rng(seed)


def sample(rows):
    c = np.arange(rows) % 2
    Z = rng.normal(1, 1, (rows, width))
    Z[:, 0] += 5 * c - 2
    return normalize(Z), c


Z_new, c_new = sample(3000)
print(f"Before erasing, a linear probe scores {leakage(Z_new, c_new).linear:.0%}.")
for multiple in (4, 16, 64):
    Z, c = sample(multiple * width)
    eraser = MeanProjection().fit(Z, concept=c)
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
# (rescaling)=
# ## Rescaling can bring it back
#
# An erased vector is no longer of unit length, and a search expects that it is. So we rescale it.

# %%
for kind in (MeanProjection, Leace):
    erased = kind().fit(Z, concept=c).transform(Z_new)
    plain = leakage(erased, c_new).linear
    rescaled = leakage(normalize(erased), c_new).linear
    print(f"{kind.__name__}: the probe scores {plain:.0%}, or {rescaled:.0%} if rescaled.")

# %% [markdown]
# Every vector began with length 1, so its length after erasing tells how much it lost, and that
# tells its class. A linear probe cannot read a length. But LEACE leaves all the vectors in a plane
# that misses the origin. Rescaling moves each one off that plane by an amount that its length
# decides, and the probe can read *that*.
#
# MP's plane passes through the origin, so rescaled vectors stay in it. Only their means shift a
# little, which a few refits on the rescaled vectors undo. That is what `repro erase` does.
#
# ## On a real model
#
# The book's published run erases a concept from the vectors of all-MiniLM-L6-v2. The texts are short
# happy moments from [HappyDB](../reference/data.md), and the concept is whether a moment involves
# other people.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from scipy.stats import norm

table = results("erase-rows")[["model", "width", "eraser", "fitted", "seed", "linear", "nonlinear"]]
before, table = table.query("fitted == 0")["linear"].mean(), table.query("fitted > 0")
table = table.assign(formula=norm.cdf(np.sqrt(table["width"] / table["fitted"])), before=before)
means = table.groupby(["eraser", "fitted"]).mean(numeric_only=True)
ours = means.loc["MP"]
figure, ax = plt.subplots(figsize=(6, 4))
ax.plot(ours["before"], ":", color="black", label="before erasing")
ax.plot(ours["formula"], "--", color="black", label="the formula")
for name, dots in table.groupby("eraser"):
    ax.plot(means.loc[name]["linear"], color=METHOD_COLOURS[name], label=f"{name}, rescaled")
    ax.plot(dots["fitted"], dots["linear"], ".", color=METHOD_COLOURS[name])
ax.set(xscale="log", xlabel="rows that the eraser was fitted on", ylim=(0.5, 1))
ax.set_ylabel("a new linear probe's accuracy")
ax.set_xticks(ours.index, map("{:,}".format, ours.index))
ax.minorticks_off()
figure.legend(loc="outside lower center", ncols=2)
show(
    figure,
    name="erase-rows",
    caption="What a new probe finds in held-out embeddings, after erasing and rescaling. MP is "
    "refitted as in `repro erase`. Each dot is one of three splits, and guessing scores 0.5.",
    alt="A probe's accuracy against the eraser's rows, for MP, for LEACE and by the formula.",
    table=table,
)
few, many = ours.iloc[0], ours.iloc[-1]
say(
    f"Before erasing, a linear probe scores {before:.0%}. After MP on {ours.index[0]:,} rows, one "
    f"for each dimension, it still scores {few['linear']:.0%}. After {ours.index[-1]:,} rows it "
    f"scores {many['linear']:.0%}, where the formula allows {many['formula']:.0%}. LEACE on those "
    f"rows, rescaled, leaves {means.loc['LEACE'].iloc[-1]['linear']:.0%}. A non-linear probe still "
    f"scores {many['nonlinear']:.0%} after MP."
)

# %% [markdown]
# The formula is for a probe with unlimited rows. These probes learn only from the held-out texts,
# and find less.
#
# ## Put the map into the model
#
# An eraser is a matrix and perhaps an offset, so it is an ordinary linear layer. A model that ends in that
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
# writes {ref}`a folder <erased-folder>` that `SentenceTransformer("erased/model")` loads. Its report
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
# model's final vectors, on texts that the eraser never saw. That does not make the vectors anonymous: an eraser
# equalises means, and a non-linear probe can read whatever else differs.
