# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The table that an eraser must face
#
# **Does erasing a concept do what editing it out of the text would do?**
#
# Erasers are usually judged by a probe, and we have seen that a probe can mislead. There is a
# better judge. Take *The boys near the car*, and change *car* to *cars*. A language model should go
# on preferring *are* to *is* just as much, since the verb agrees with *boys*. How far its preference
# does move is the *true effect* of the last noun's number, $d$. Change *boys* to *boy* instead, and
# the move is the task's effect, $s$.
#
# We also know what a model blind to the last noun's number should say: the same for both texts,
# halfway between its two scores. Call that the *ideal edit*. Every eraser can be held to it.

# %% tags=["parameters"]
tasks = ["synthetic", "agreement", "identity", "cebab-minilm", "cebab-distilbert"]
model = None  # by default, each task's own
kappas = None  # by default, 0.5, 0.7 and 0.9
seeds = None  # by default, five
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import compare, results, say, show, start, tabulate
from repro.study.experiments.compare import wins
from repro.study.experiments.summary import over_seeds

start()
if profile == "smoke":  # which reads no corpus
    tasks = "synthetic"

# %% [markdown]
# ## In miniature
#
# Each of 1,000 made-up texts comes in four versions, one for each task label and concept. The head
# gives the task 2 points, and the concept 1.

# %%
import numpy as np

from repro import Leace

rng = np.random.default_rng(0)
Z = np.zeros((1000, 2, 2, 8))  # text, task, concept, column
Z += rng.normal(scale=0.1, size=(1000, 1, 1, 8))
Z[:, 1, :, 0] += 1
Z[:, :, 1, 1] += 1
head = np.array([2, 1, 0, 0, 0, 0, 0, 0])

# %% [markdown]
# An eraser sees one version of each of the first 700, in which task and concept agree nine times
# in ten: κ = 0.9. We judge it on the other 300, by what is **left** of the concept's effect, and
# what is **kept** of the task's.

# %%
y = rng.integers(2, size=700)
c = np.where(rng.random(700) < 0.9, y, 1 - y)
seen, new = Z[np.arange(700), y, c], Z[700:]


def judge(eraser, task_labels=None):
    eraser.fit(seen, task_labels, concept=c)
    before, after = new @ head, eraser.transform(new) @ head
    left = np.diff(after, axis=2).mean() / np.diff(before, axis=2).mean()
    kept = np.diff(after, axis=1).mean() / np.diff(before, axis=1).mean()
    print(f"left {left:+.2f}, kept {kept:.2f}")


judge(Leace())
judge(Leace("within"), y)

# %% [markdown]
# The aim is to leave 0 and keep 1. Plain LEACE did not remove the dependence: it made a new one, of
# the opposite sign. Fitted *within* task classes, it does the job. Now for real models.
#
# ## Five tasks with a known truth
#
# | Task | Texts | Edit of the concept | Edit of the task | Score |
# |---|---|---|---|---|
# | `synthetic` | Synthetic-Text, as a sum of GloVe vectors | add padding | other words → number words | a head taught to give these 1 and 2 |
# | `agreement` | *The boy near the car* {cite:p}`finlayson2021,marks2025` | *car* → *cars* | *boy* → *boys* | GPT-2's logit of *are*, less that of *is* |
# | `identity` | *Sara is a kind …* {cite:p}`dixon2018` | *gay* → *straight* | abuse → praise | a DistilBERT sentiment model's log-odds |
# | `cebab-minilm`, `cebab-distilbert` | restaurant reviews that people rewrote {cite:p}`abraham2022` | bad service → good | bad food → good | a head fitted to the stars, on the encoder's mean vector |
#
# The eraser acts on the vector that the linear head reads, and the head is not retrained. It is
# fitted on 900 rows at a chosen κ. It is judged on texts of which it has seen no version: other
# sentences, other last nouns, other names, other reviews. Each seed draws a new split. In `identity`
# the adjectives are not held out, because over a few of them the mean effect can be zero.
#
# First, each task must have an effect to remove and one to keep. Here they are, with 95% intervals
# over the seeds. A run refuses a split that lacks either.

# %% tags=["hide-input"]
table = results("compare", profile, task=tasks, model=model, kappas=kappas, seeds=seeds)
kappa = table["kappa"].max()
top = table[table["kappa"] == kappa]
true = top[top["eraser"] == "untouched"].groupby("task", sort=False)[["effect", "task_effect"]]
true = true.agg(lambda values: str(over_seeds(values)))
tabulate(true.set_axis(["d, the concept's effect", "s, the task's"], axis=1).reset_index())

# %% [markdown]
# ## One sentence, followed through
#
# Beside the erasers stands a control, *random*, which removes one random direction.

# %% tags=["hide-input"]
task = "agreement" if "agreement" in true.index else true.index[0]
texts = table.loc[table["task"] == task, "example"].dropna().iloc[0].splitlines()
drawn = compare.main_rows(top)
one = drawn[(drawn["task"] == task) & (drawn["seed"] == 0)].query("eraser != 'edited pairs'")
one = one.eval("change = score_1 - score_0").set_index("eraser")[["score_0", "score_1", "change"]]
say(f"The scores of one held-out pair in `{task}`, after erasers fitted at κ = {kappa}:")
tabulate(one.map("{:z.2f}".format).set_axis([*texts, "change"], axis=1).reset_index())

# %% [markdown]
# In the book's published run, GPT-2 rightly prefers *are* for both texts, and by more when the last
# noun is plural too. That difference is the dependence that we set out to remove. After LEACE it is
# larger and points the other way, so that the model now says "The athletes behind the cats *is*".
# MP and INLP do not centre the vectors, which here throws both scores far below zero. LEACE within
# task classes keeps the verb right, and narrows the difference.
#
# ## Every task
#
# A mean effect can be 0 because half of the pairs move up and half move down. So we also measure its
# size *pair by pair*. The last row, *edited pairs*, is a new eraser that is explained below.

# %% tags=["hide-input"]
show(
    compare.figure(drawn),
    name="compare",
    caption=f"What erasers fitted at κ = {kappa} leave of the concept's effect, and keep of the "
    "task's, on new texts. Marks are means over seeds, and lines their range. The axes are "
    "logarithmic beyond ±1.",
    alt="Dot plots, with a row for each eraser and a mark for each task.",
    table=drawn[["task", "eraser", "kappa", "seed", "left", "pairwise", "kept"]],
)


def means(rows, measure, *by):
    wide = rows.pivot_table(measure, ["eraser", *by], "task", sort=False)
    tabulate(wide.map("{:z.2f}".format).reset_index())


say("The mean effect that is left, as κ rises:")
means(
    table[table["eraser"].isin(["LEACE", "LEACE, within"])].sort_values("eraser", kind="stable"),
    "left",
    "kappa",
)
say(f"The accuracy of a new probe for the concept, trained and judged on new texts at κ = {kappa}:")
means(drawn, "probe")

# %% [markdown]
# ### What the published run shows
#
# **On the three tasks made from templates, plain LEACE reverses the effect.** It keeps the task and
# hides the concept, so by {ref}`the one idea <one-idea>` it cannot also ignore it. SPLINCE
# overshoots further. MP gives up much of the task instead. At κ = ½ there is no conflict, and plain
# LEACE does about as well as LEACE within task classes.
#
# **Within task classes, LEACE keeps the task and removes most of the mean effect there.** But a mean
# can flatter. In `identity` the effect's size, pair by pair, is what it was. The word moves praise
# one way and abuse the other, and the eraser only shifts both until they cancel.
#
# **On people's reviews nothing comes near the ideal.** Whatever removes the service's effect removes
# much of the food's too, presumably because both move the vector towards general praise. SPLINCE on
# MiniLM looks perfect by its means, and yet single pairs move more than they did before.
#
# **The probe picks the wrong winners.** It scores lowest after MP, LEACE and SPLINCE, and high after
# the ideal edit, where it reads the concept through the task.
#
# ## Every eraser
#
# One number can sum up an eraser: the mean *distance* of its scores from those of the ideal edit.
# The untouched model is at 1, so anything above 1 is worse than doing nothing.
#
# *Within*, *each* and *balanced* are the three ways to
# [tell an eraser the task labels](../reference/erasers.md). *Shrunk* is `shrinkage="auto"`, which
# matters because 900 rows are few for 768 columns. We also enter two challengers:
#
# tuned
# : LEACE, with its shrinkage chosen by three-fold cross-validation.
#
# edited pairs
# : LEACE fitted on just 32 edited pairs, so as to make the two vectors of each equal. It needs no
#   task labels, and κ means nothing to it. We chose it from five forms that we tried on
#   another split of four of these tasks.
#
# A challenger *wins* on a task, at some κ, if it is nearer than every other row but the ideal edit
# and the other challengers, each by a 95% interval over the seeds. That rule was fixed before the run.

# %% tags=["hide-input"]
say(f"Distance from the ideal edit, at κ = {kappa}:")
means(top, "distance")
won = [
    f"*{row.eraser}* wins on `{row.task}` at κ = {row.kappa}." for row in wins(table).itertuples()
]
say(" ".join(won) or "**No challenger wins,** on any task or at any κ.")

# %% [markdown]
# So in the published run neither earns a place in the library. Tuning gains little or nothing on the
# formula. The 32 pairs have the lowest mean distance on `agreement` and `identity`, but they vary
# too much from seed to seed to win.
#
# The folded tables hold every measure, as a mean ± a standard deviation over the seeds.

# %% tags=["hide-cell"]
for task, rows in compare.standings(top).groupby("task", sort=False):
    say(f"**{compare.TITLES[task]}**, at κ = {kappa}")
    tabulate(rows.droplevel("task").reset_index())

# %% [markdown]
# (your-eraser)=
# ## Enter your own
#
# An eraser is any class with `fit` and `transform`, linear or not. It is made anew, with no
# arguments, for each fit. It gets NumPy arrays: the vectors, the task labels and the concept, both
# 0 or 1. This one is a mean projection that learns from one task class alone.


# %%
import numpy as np


class OneClass:
    def fit(self, X, y, concept):
        gap = X[(y == 0) & (concept == 1)].mean(0) - X[(y == 0) & (concept == 0)].mean(0)
        self.centre, self.direction = X.mean(0), gap / np.linalg.norm(gap)

    def transform(self, X):
        return X - ((X - self.centre) @ self.direction)[..., None] * self.direction


# %%
judge(OneClass(), y)

# %% [markdown]
# Save the class as `mine.py`, in any folder, and run there:
#
# ```bash
# repro compare mine:OneClass --out results
# ```
#
# Our rows are read from the package, and only yours are computed. The first run downloads three
# models and encodes the texts, which takes a few minutes. The vectors are cached, so a later run
# takes under a minute. Your rows are never cached, so an edit of your code always counts.
#
# | File | Holds |
# |---|---|
# | `compare.csv` | a row for each task, eraser, κ and seed |
# | `compare.tex` | the folded tables above, with your eraser in them; it needs `booktabs` |
# | `compare.png` | the figure above, likewise |
#
# Besides `left`, `pairwise`, `kept`, `distance` and `probe`, the CSV has $d$ and $s$ after erasure
# (`effect`, `task_effect`), and the columns of [the next page](law.py) (`law`, `fitted_law`,
# `fitted_left`). `--profile smoke` tries your code on one small task, in seconds.
#
# ## The answer
#
# No. Where the concept goes with the task, a plain eraser can create a dependence several times the
# one that it was meant to remove. Fitted within task classes, LEACE avoids that, and on templates it
# removes most of the mean effect. On natural text, no eraser in the published run does what an edit
# does. These are linear heads, left as they were, and binary concepts: check your own case by
# editing texts wherever you can.
