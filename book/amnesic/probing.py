# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Is the property gone?
#
# **After erasure, can a probe still read a word's grammar from BERT?**
#
# Amnesic probing begins by checking its eraser. This page shows what an eraser does, in the pictures with
# which {cite:t}`dobrzeniecka2025` explain it, and then reruns their check on BERT.

# %% tags=["parameters"]
model = "google-bert/bert-base-uncased"
settings = ["unmasked", "masked"]
properties = ["dep", "f-pos", "c-pos"]
seeds = None  # by default, all that are published
profile = "laptop"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import PALETTE, ledger, results, say, show, start, tabulate
from repro.study.display.amnesic import METHODS, beside, line, load, plot
from repro.study.experiments.amnesic import part

start()

# %% [markdown]
# ## One projection
#
# Suppose that nouns and verbs differ along one direction. Every vector is a part along that direction, plus a
# part at right angles to it. A *projection* keeps only the second part. MP takes the direction that joins
# the two classes' means.

# %%
import numpy as np

from repro import Inlp, Leace, MeanProjection

words = ["dog", "king", "river", "sings", "eats", "flows"]
nouns = [[1.9, 2.2], [2.6, 1.3], [2.5, -0.8]]
verbs = [[-2.5, 1.5], [-2.2, -0.4], [-1.6, -1.4]]
points = np.array(nouns + verbs)
is_noun = np.arange(6) < 3
shadows = MeanProjection().fit(points, concept=is_noun).transform(points)

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(5.2, 3.6))
ax.axline((0, 0), shadows[0], color="grey", linewidth=1)
for word, before, after, noun in zip(words, points, shadows, is_noun, strict=True):
    colour = PALETTE["blue" if noun else "orange"]
    ax.plot(*np.c_[before, after], "o--" if noun else "^--", color=colour)
    ax.annotate(word, before, (0, 8), textcoords="offset points", ha="center")
ax.set(aspect="equal", ylim=(-2, 2.7))
ax.axis("off")
show(
    figure,
    name="one-projection",
    caption="Each word slides to the grey line. The six stay distinct, but nouns (circles) and verbs "
    "(triangles) no longer lie on different sides. After the paper's Figure 1.",
    alt="Three nouns and three verbs, each joined by a dashed line to its shadow on a line between them.",
    table=pd.DataFrame(np.c_[points, shadows], columns=["x", "y", "x after", "y after"]).assign(
        word=words
    ),
)

# %% [markdown]
# ## In miniature
#
# Now take a made-up language with four parts of speech, in 48 dimensions. A word's vector is that of its
# part of speech, plus its own, plus noise. We fit each eraser on the training rows, and then try two new
# probes. One trains on those same rows, as the paper's does. The other trains on rows that the eraser never
# saw. Chance is one in four.

# %%
from repro.probes import LinearProbe
from repro.study.simulations import made_up_words

train, test, _ = made_up_words(rows=1000)
seen, unseen = train.concept, test.concept
views = {"not erased": test.vectors}
for name, eraser in {"INLP": Inlp(), "MP": MeanProjection(), "LEACE": Leace()}.items():
    own = eraser.fit(train.vectors, concept=seen).transform(train.vectors)
    views[name] = new = eraser.transform(test.vectors)
    probes = LinearProbe().fit(own, seen), LinearProbe().fit(new[:500], unseen[:500])
    first, second = (probe.score(new[500:], unseen[500:]) for probe in probes)
    print(f"{name} deletes {eraser.rank_}. Own rows: {first:.0%}. Unseen: {second:.0%}.")

# %% tags=["hide-input"]
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

drawn = []
figure, axes = plt.subplots(2, 2, figsize=(4.6, 4.6), sharex=True, sharey=True)
for ax, (name, vectors) in zip(axes.flat, views.items(), strict=True):
    plane = LinearDiscriminantAnalysis(n_components=2).fit(vectors[:500], test.concept[:500])
    shown = pd.DataFrame(plane.transform(vectors[500:]), columns=["x", "y"])
    drawn.append(shown.assign(panel=name, tag=test.concept[500:]))
    for marker, (tag, rows) in zip("o^sv", drawn[-1].groupby("tag"), strict=True):
        ax.plot("x", "y", marker, data=rows, ms=2, label=tag)
    ax.set(title=name, xticks=[], yticks=[])
figure.legend(handles=ax.lines, loc="outside lower center", ncols=4, markerscale=3)
show(
    figure,
    name="before-and-after",
    caption="The plane that best separates the four parts of speech, before and after each eraser. "
    "After the paper's Figures 2 and 3.",
    alt="Four scatter plots of four classes: well apart at first, and mixed after each eraser.",
    table=pd.concat(drawn),
)

# %% [markdown]
# (erasers-compared)=
# The three get there in different ways. This is the paper's Table 5, with LEACE added.
#
# | | INLP | MP | LEACE |
# |---|---|---|---|
# | Aim | a probe fails | equal class means | equal class means, with the least change |
# | Directions come from | a probe's weights | the class means | the class means |
# | Repeats | until a probe fails | no | no |
# | Directions, for $k$ classes | up to $k$ a round | {ref}`at most k − 1 <mp-rank>` | at most $k - 1$ |
# | Projection | at right angles | at right angles | slanted, about the mean |
#
# ## From an eraser to a test
#
# The probe is the first of four checks. The next two pages run the others.

# %% tags=["hide-input"]
steps = pd.DataFrame(
    [
        ["erase the\nproperty", "train a\nnew probe", "Is the property\ngone?"],
        ["erase the\nproperty", "name each\npiece", "Does accuracy\nfall?"],
        ["delete random\ndirections", "name each\npiece", "Does it fall\nless?"],
        ["erase the\nproperty", "add the labels\nand retrain", "Does it come\nback?"],
    ]
)
figure, ax = plt.subplots(figsize=(4.6, 3.2))
for (row, column), text in steps.stack().items():
    box = {"boxstyle": "rarrow" if column < 2 else "round", "fc": "white", "ec": "grey"}
    ax.text(column, -row, text, ha="center", va="center", size=9, bbox=box)
ax.set(xlim=(-0.5, 2.5), ylim=(-3.5, 0.5))
ax.axis("off")
show(
    figure,
    name="amnesic-protocol",
    caption="The protocol. The third row is the information control, and the fourth the selectivity "
    "control. After the paper's Figure 4.",
    alt="Four rows of steps, each from a change to the vectors, through a use of them, to a question.",
)

# %% [markdown]
# (amnesic-data)=
# ## On BERT
#
# The paper's treebank {cite:p}`mcdonald2013` is licensed, so we use UD English EWT {cite:p}`silveira2014`, which
# is smaller and comes from the web. Each piece takes its word's label. Masking takes one pass of BERT for every
# piece, so there we draw a sample of sentences. This is our Table 10.

# %% tags=["hide-input"]
ours = load(profile, model, seeds, setting=settings, property=properties)
theirs, unseen = (
    results(name, profile, model=model, setting=settings, property=properties)
    for name in ("amnesic-authors", "amnesic-unseen")
)
sizes = part(ours, "data").drop_duplicates(["setting", "split"])
rows = [
    (f"ours, {r.setting}", r.split, f"{r.sentences:,.0f}", f"{r.pieces:,.0f}")
    for r in sizes.itertuples()
]
rows += [
    ("the paper's", "train", "39,832", "1,113,133"),
    ("the paper's", "test", "1,700", "47,095"),
]
tabulate(pd.DataFrame(rows, columns=["data", "split", "sentences", "pieces"]))

# %% [markdown]
# The properties are a word's role in the sentence (dep), and its fine and coarse part of speech (f-pos and c-pos).
# Here is a linear probe's accuracy on the test pieces, in percent. A probe that knows nothing can still guess
# the commonest label, the *majority class*. Throughout this part, **the paper's number is in brackets.**
#
# INLP is the authors' version, with one seed.

# %% tags=["hide-input"]
table = pd.concat([ours.query("method != 'INLP'"), theirs.query("method == 'INLP'")])
names = {"none": "not erased", "MP": "MP", "LEACE": "LEACE"}
lines = pd.concat(
    [
        line(table, "majority class", "probing.majority", "majority", method="none"),
        *(
            line(table, names.get(m, m), "probing.accuracy", "probe", method=m)
            for m in ["none", *METHODS]
        ),
        *(line(unseen, f"{names[m]}, unseen", "probing.accuracy", method=m) for m in names),
    ]
)
beside(lines, unmasked="Table 1", masked="Table 6")
plot(
    table,
    lines,
    "probe accuracy, %",
    name="amnesic-probing",
    caption="The paper's Tables 1 and 6, and the probe on unseen rows. INLP and the unseen rows have one seed.",
    alt="Dot plots of probe accuracy. It is high before erasure, and at the majority class after MP and LEACE unless the probe trains on unseen rows.",
)

# %% [markdown]
# (amnesic-unseen)=
# ## A probe on unseen rows
#
# The paper's probe trains on the rows that the eraser was fitted on. There MP and LEACE have made the class
# means exactly equal, so {ref}`the best linear probe is a constant <guarding>`. It scores the majority class
# whatever the vectors hold: the check cannot fail. The paper's probes land a few points to either side, probably
# because they train for one pass and do not converge.
#
# The rows marked *unseen* are a real test. That probe trains on half of the test sentences and is scored on the
# other half, in turn. INLP does not equalise the means, so for it the paper's own check can fail, and we run only that.

# %% tags=["remove-input"]
scores = unseen.pivot_table("accuracy", ["setting", "property", "majority"], "method", sort=False)
say(
    "\n".join(
        f"- {setting.capitalize()} {name}: **{row['MP']:.0%}** after MP and **{row['LEACE']:.0%}** after "
        f"LEACE, from {row['none']:.0%}. The majority class is {majority:.0%}."
        for (setting, name, majority), row in scores.iterrows()
    )
)

# %% [markdown]
# An eraser equalises the means of the one sample that it saw. In other text the class means differ again, and
# a probe can use that.
#
# ## The answer
#
# In the book's run, all three erasers take most of the property from a probe, as the paper says. But MP and LEACE
# do not take all of it. Judge an eraser on rows that it never saw.

# %% tags=["remove-input"]
ledger("amnesic/probing")
