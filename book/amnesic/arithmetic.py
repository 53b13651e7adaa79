# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's arithmetic
#
# **Can a control delete 779 of 768 dimensions, and can a projection raise a rank?**
#
# The tables of {cite:t}`dobrzeniecka2025` say both. Their printed numbers and a few small simulations show
# what happened, and one of the two changes a conclusion.

# %% tags=["parameters"]
seed = 0
faint = 29  # directions along which the simulated vectors hardly vary, up to 80

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study import dobrzeniecka as paper
from repro.study.display import METHOD_COLOURS, ledger, results, say, show, start, tabulate
from repro.study.experiments.amnesic import part

start()

# %% [markdown]
# (nominal-count)=
# ## A count of directions is not a rank
#
# In each round, INLP trains a probe with one weight vector for each class, and deletes them all. The paper's
# "directions removed" are the rounds times the classes, the *nominal* count. But those vectors overlap, so the number of
# dimensions that go, the *rank*, is smaller. The random control gets the nominal count, and random directions do not overlap.

# %% tags=["hide-input"]
printed = paper.printed()
inlp = printed.query("method == 'INLP'").astype(
    {"nominal": int, "rank change": int, "random accuracy": str}
)
inlp["left by INLP"] = paper.WIDTH - inlp["rank change"]
inlp["left by the control"] = (paper.WIDTH - inlp["nominal"]).clip(lower=0)
tabulate(
    inlp.filter(
        ["setting", "property", "nominal", "left by INLP", "left by the control", "random accuracy"]
    )
)

# %% [markdown]
# These are the paper's own numbers. Twice the control leaves no dimension at all, and BERT can only repeat one word. That is
# why it scores exactly 4.67% both times, though one run is masked and one is not. INLP probably leaves a few dozen dimensions
# fewer than shown, for a reason that the next section gives. That is still far more than none.
#
# Can the mismatch change a verdict? The head of [the made-up language](probing.py) certainly needs the directions of its parts of
# speech. We run INLP on it for more and more rounds, beside both controls.

# %% tags=["remove-stderr"]
from repro import Inlp
from repro.amnesic import probe_vectors
from repro.study.simulations import made_up_words

train, test, head = made_up_words(seed, rows=1000)
erasers = {str(rounds): Inlp(rounds, tolerance=None) for rounds in range(2, 13, 2)}
result = probe_vectors(
    head, train, test, erasers=erasers, placebos=0, selectivity=None, random_state=seed
)

# %% tags=["hide-input"]
figure, ax = plt.subplots()
series = {
    "erased": ("INLP", METHOD_COLOURS["INLP"], "o-"),
    "random": ("random, INLP's rank", "grey", "s-"),
    "random, nominal": ("random, rounds × classes", "black", "^--"),
}
drawn = result.behaviour.query("intervention in @series").rename(columns={"method": "rounds"})
for kind, rows in drawn.groupby("intervention"):
    label, colour, style = series[kind]
    ax.plot("rounds", "accuracy", style, data=rows, color=colour, label=label)
    ax.fill_between("rounds", "accuracy_low", "accuracy_high", data=rows, color=colour, alpha=0.15)
ax.set(xlabel="rounds of INLP", ylabel="share of words named correctly")
ax.legend()
show(
    figure,
    name="nominal-control",
    caption="INLP passes the information control wherever a control's line is clearly above its own. "
    "Bands are 95% intervals.",
    alt="Three falling lines of accuracy. The nominal control falls faster than the control of equal rank.",
    table=drawn.filter(regex="rounds|intervention|rank|accuracy"),
)
last = result.directions.iloc[-1]
verdicts = result.controls.query("method == @last.method").set_index("control")["verdict"]
say(
    f"After {last['method']} rounds INLP has deleted {last['rank']} of the {last['width']} dimensions, and its nominal "
    f"count is {last['nominal']}. The verdict is *{verdicts['random']}* against the control of its rank, and "
    f"*{verdicts['random, nominal']}* against the nominal one. {{ref}}`BERT <amnesic-equal-rank>` gets both controls too."
)

# %% [markdown]
# ## How a rank can seem to rise
#
# Table 12 says that MP *raised* the rank of the vectors by 17, and a footnote suggests that it removed noise. But a linear map
# never raises a rank.
#
# A computer finds a rank by counting the *singular values*, the vectors' extents along their main axes, that lie above a cut-off.
# NumPy's cut-off is coarse for 32-bit numbers and fine for 64-bit ones. Multiply 32-bit vectors by a 64-bit projection, and directions
# that were too faint to count now count.

# %% tags=["remove-stderr"]
import numpy as np

from repro import MeanProjection

rng = np.random.default_rng(seed)
concept = rng.integers(12, size=4000)
vectors = rng.normal(size=(4000, 96)) + rng.normal(size=(12, 96))[concept]
vectors[:, :faint] *= 0.002
before = (vectors + 2).astype(np.float32)  # with a large mean, as BERT's have

eraser = MeanProjection().fit(before, concept=concept)
after = before @ eraser.transform(np.eye(96))
print(f"MP deletes {eraser.rank_} of the 96 dimensions.")
print("NumPy's ranks, before and after:", *map(np.linalg.matrix_rank, (before, after)))

# %% tags=["hide-input"]
drawn = pd.DataFrame()
figure, ax = plt.subplots()
for name, matrix in {"before, 32 bits": before, "after MP, 64 bits": after}.items():
    values = np.linalg.svdvals(matrix)
    drawn[name], drawn[f"cut-off {name}"] = (
        values / values[0],
        len(matrix) * np.finfo(matrix.dtype).eps,
    )
    (dots,) = ax.semilogy(drawn[name], ".", label=name)
    ax.plot(drawn[f"cut-off {name}"], "--", color=dots.get_color())
ax.set(xlabel="singular value, in order", ylabel="size, relative to the largest")
ax.legend(loc="center left")
show(
    figure,
    name="rank-cut-offs",
    caption="NumPy counts the dots above the dashed line of the same colour. MP sends a few singular "
    "values to the floor, but the finer cut-off lets in all the faint ones.",
    alt="Two falling series of singular values on a log scale, with two very different cut-offs.",
    table=drawn,
)

# %% [markdown]
# We chose the number of faint directions, so the miniature shows only that this can happen. But it makes a prediction. The faint
# directions belong to the vectors and not to the property, so the paper's rank change should fall short of the number of classes
# by the same amount for every property.

# %% tags=["hide-input"]
mp = (
    printed.query("method == 'MP'")
    .astype({"rank change": int})
    .eval("shortfall = classes - `rank change`")
)
tabulate(mp.filter(["setting", "property", "classes", "rank change", "shortfall"]))
bert = part(results("amnesic-authors"), "ranks").iloc[0]
say(
    f"It does. And measured in that way on our own BERT vectors, the {bert['rank']:.0f} dimensions that MP deletes "
    f"for c-pos seem to be {bert['before'] - bert['after']:.0f}. We have not seen the authors' vectors, so this is a "
    "likely cause and not a proven one."
)

# %% [markdown]
# ## Is MP sensitive to outliers?
#
# The paper says so, without a test. Take two classes that a probe tells apart with ease. Among the rows that the eraser is fitted
# on, move 1% far along an axis that has nothing to do with the concept. Then probe clean vectors. The paper's remedy, to drop the
# outliers first, is "MP, trimmed".

# %%
from repro.study.simulations import leak_from_outliers

distances = [0, 10, 30, 100, 300, 1000]
leak = {distance: leak_from_outliers(distance, seed) for distance in distances}

# %% tags=["hide-input"]
leak = (
    pd.DataFrame(leak)
    .T.rename(index=str)
    .rename_axis("distance of the outliers, in standard deviations")
)
colours = [METHOD_COLOURS[name.split(",")[0]] for name in leak]
ax = leak.plot(style=["o-", "x:", "v--"], color=colours, ylabel="probe accuracy after erasure")
show(
    ax.figure,
    name="outliers",
    caption="Far outliers drag a class mean, so MP and LEACE delete the wrong direction and the "
    "concept stays readable. Their lines coincide. Chance is 0.5.",
    alt="Probe accuracy rises with the outliers' distance for MP and LEACE, and stays near chance for trimmed MP.",
    table=leak.reset_index(),
)

# %% [markdown]
# LEACE suffers alike, since it {ref}`deletes the same directions <shared-kernel>`. But the outliers have to be very far away: a
# share $\varepsilon$ of a class at distance $t$ moves its mean by only $\varepsilon t$. BERT's vectors come out of a layer
# normalisation, which bounds how far any of them can be.
#
# ## Likely slips
#
# **Table 4.** For MP on dep, 96.75 − 0.24 is printed as 95.51, one too low. The other differences in Tables 4 and 9 are right.
#
# **Table 6.** Its two "Vanilla" rows probe the same vectors. For dep, f-pos and c-pos, one reads 72.87,
# 77.81 and 84.44, and the other 83.88, 77.9 and 72.39. The LEACE rows probably have dep and c-pos
# swapped.
#
# **Table 12.** LEACE's random cosines for f-pos and c-pos {ref}`match each other's predictions <table-12>`.
# Its cosines after erasure, 0.95 and 0.89, are probably swapped too: in every other such row of
# Tables 7 and 12, c-pos has the highest.
#
# **Table 2.** The random control for MP on dep has a KL of 0.28. LEACE's control removes as many
# directions and has 0.02, and their accuracies are almost equal.
#
# **Table 3** seems to rest on ten sentences. The
# [authors' code](https://github.com/efemeryds/amnesic-probing-with-single-projection) writes word-by-word
# predictions for the first ten, with a row of dashes after each. That would explain the category "-"
# with 100% accuracy, and round values such as 80.00.
#
# **Table 4's "Amnesic" rows** run from 0.11 to 5.92%, where Table 2 has 65 to 90% for MP and LEACE. In the
# same code the selectivity network starts with a random layer, so these are probably its scores before
# any training. The paper notes the drop, and puts it down to a change in the network. If we are right,
# the table's differences measure training, and not the labels.
#
# ## The answer
#
# Neither can happen. The rank that rises is very likely an effect of two cut-offs, and it changes no conclusion. The oversized
# control does: it deletes more than INLP, so the paper does not show that INLP fails a fair one.
#
# The paper's wider point stands. By its own tables, INLP deletes far more than MP and LEACE do.

# %% tags=["remove-input"]
ledger("amnesic/arithmetic")
