# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Repair a model
#
# **My classifier depends on a concept. Can I have one that depends less, without training it again?**
#
# Often you can. A model that took a shortcut has usually learnt something of the real task too, and its
# last layer decides how much each counts {cite:p}`kirichenko2023`. `repro repair` changes that layer and nothing else:
#
# ```console
# $ repro repair mine.csv --task label --concept dialect --text sentence --groups author \
#     --model NAME --out repaired
# ```
#
# It needs a Hugging Face classifier, and labelled rows that the model was not trained on.

# %% tags=["parameters"]
file = None  # by default, generated film reviews
model = None  # a classifier's name or folder; by default, a tiny one is trained here
task = "sentiment"
concept = "genre"
text = "text"
second_text = None
groups = None  # rows that share a value stay in one fold
classes = None  # the label of each of the model's outputs, with commas between
ordinary = None  # a table of everyday inputs, on which accuracy must be kept too
sure_labels = False
margin = 0.05
max_loss = 0.02
resamples = 99
seed = 0
device = None
out = None  # a folder for the model and the report
corpora = ["happydb-agency", "orientation", "davidson", "multinli-subset"]  # for the comparison
seeds = None  # by default, 5
profile = "laptop"

# %% tags=["hide-input"]
from transformers.utils.logging import disable_progress_bar

from repro.study.display import results, say, show, start, tabulate
from repro.study.display.dot_plots import dots

start()
disable_progress_bar()

# %% [markdown]
# ## The idea
#
# Call the rows that share a task label $y$ and a class of the concept $c$ a *group*. A model that leans
# on the concept scores two groups with the same label differently, and does badly on the groups in which
# label and concept disagree. So we ask that every row get the score that is typical of its label,
# whatever its concept.
#
# Let $z$ be the vector that the last layer reads, $f(z)$ the old score, and $m_y$ the mean old score of
# a label, with its groups counted equally. The new score is $f(z) + \delta^\top z$. It misses its
# target by $e = f(z) + \delta^\top z - m_y$, and the change $\delta$ minimises
#
# $$
# \begin{aligned}
# &\operatorname*{mean}_{\text{groups}} \Big[ \operatorname{mean}(e^2) + 20 \operatorname{mean}(e)^2 \Big] \\
# &\quad + 3 \operatorname*{mean}_{\text{anchors}} (\delta^\top z)^2 + \lambda v \lVert \delta \rVert^2 .
# \end{aligned}
# $$
#
# - The first term fits the task. Each group weighs the same, so the shortcut does not pay.
# - The second pins each group's *mean* to its target. That closes the gap between the concept's classes
#   within a label, and keeps the gap between the labels.
# - The third protects inputs that are unlike your table. The *anchors* are 600 texts of random tokens.
#   They need no labels: we only ask that their scores stay as they were.
# - The last keeps the change small. $\lambda$ is its strength, and $v$ the mean variance of the
#   vectors' columns.
#
# This is a ridge regression, so one linear solve gives $\delta$. With more than two labels, each logit
# gets its own. In the terms of {ref}`the book's one idea <one-idea>`, the repair aims to keep the task and ignore
# the concept. It gives up hiding the concept: no vector changes, so a probe finds it as before.
#
# ## In miniature
#
# Column 0 holds the task and column 1 the concept. They agree in 80% of the rows, and the old layer reads both.

# %%
import numpy as np
import pandas as pd

from repro.repairing import changes

rng = np.random.default_rng(0)
y = rng.integers(2, size=2000)
c = np.where(rng.random(2000) < 0.8, y, 1 - y)
Z = np.c_[2 * y - 1, 4 * c - 2, 0 * y] + rng.normal(size=(2000, 3))
anchors = rng.normal(size=(600, 3)) * [0.1, 0.1, 1]  # they vary in column 2
weights = np.array([1, 1, 0])
old = Z @ weights

group = 2 * y + c
means = np.array([Z[group == g].mean(0) for g in range(4)])
target = np.array([old[group == g].mean() for g in range(4)]).reshape(2, 2).mean(1)
pull = (Z + 20 * means[group]).T / np.bincount(group)[group] / 4
penalty = 3 * anchors.T @ anchors / 600 + 0.1 * Z.var(0).mean() * np.eye(3)  # λ = 0.1
delta = np.linalg.solve(pull @ Z + penalty, pull @ (target[y] - old))

ours = changes(Z, old[:, None], y, c, anchors)[1]  # the package's, for its second λ
assert np.allclose(delta, ours[:, 0])
print("weights:", weights, "become", (weights + delta).round(2))
right = {"before": (old > 0) == y, "after": (old + Z @ delta > 0) == y}
print(pd.DataFrame({"y": y, "c": c} | right).groupby(["y", "c"]).mean().round(2))

# %% [markdown]
# The weight on the concept goes, and the four groups become about equally accurate. The two that the shortcut
# wronged gain much, and the two that it flattered lose some.
#
# Two choices remain: the strength $\lambda$, and the threshold between the labels. The repair deals the rows
# into five folds, scores each fold with a fit on the other four, and takes the values under which the
# *worst group* is most accurate. It moves a threshold by moving the targets, so the anchors guard against
# that too.
#
# ## On a model
#
# Here is the whole job, by default on a tiny BERT that was trained on generated reviews in which most
# comedies are praised. For your own, set this page's parameters `file`, `model`, `task`, `concept` and `text`.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from repro import repair
from repro.auditing import example_table
from repro.study.toy import example_model

if isinstance(classes, str):
    classes = [name.strip() for name in classes.split(",")]
scratch = TemporaryDirectory()
result = repair(
    file or example_table(2000, kappa=0.6, seed=seed),
    task,
    concept,
    text=text,
    model=model or example_model(Path(scratch.name, "example"), seed),
    second_text=second_text,
    groups=groups,
    classes=classes,
    ordinary=ordinary,
    sure_labels=sure_labels,
    margin=margin,
    max_loss=max_loss,
    resamples=resamples,
    random_state=seed,
    device=device,
    out=out or Path(scratch.name, "repaired"),
)
print(result)

# %% [markdown]
# The saved layer is fitted on all rows, so those rows cannot judge it. The figures come from repeating the
# whole procedure, choices included, five times: each time without one fold, which is then scored. The
# *dependence* is {doc}`the audit's <audit>` measure: how far the concept moves the scores within a label, as a share of the gap
# between labels. Under the *margin* it is taken not to matter. *Reweighted* accuracy weighs the rows
# so that the concept says nothing about the label. Plain accuracy rewards the shortcut, and may rightly fall.
#
# (repair-rule)=
# | Outcome | Means | A model? |
# |---|---|---|
# | repaired | The dependence surely fell, and the audit no longer finds one: it says "negligible", or it sees no clear difference and estimates one within the margin. | yes |
# | reduced | It surely fell, but the audit does not clear the model. | yes |
# | no remedy helps | It surely did not fall, or the reweighted or ordinary accuracy surely fell by more than `--max-loss`. | no |
# | too few rows to tell | The rows cannot show a dependence over the margin, that it fell, or that the cost is allowed. | no |
# | nothing to repair | The dependence is surely under the margin. | no |
#
# "Surely" means by a 95% interval. That of a change comes from scoring both layers on the same resamples of the rows.
#
# (repair-baselines)=
# ## Is it better than a plain new head?
#
# We set it beside three heads that are fitted afresh, on the same rows. Each chooses its penalty for the worst group.
#
# - **Logistic:** a logistic regression in which every group weighs the same.
# - **Logistic, tuned threshold:** the same, with its threshold chosen just as the repair's is.
# - **Retrained:** last-layer retraining {cite:p}`kirichenko2023`, the mean of ten sparse logistic heads,
#   each on a draw of equal groups.
#
# | Corpus | Task | Concept | Model |
# |---|---|---|---|
# | HappyDB | the author was in control | nobody else was involved | MiniLM, fine-tuned |
# | Templates {cite:p}`dixon2018` | the sentence is not abusive | it says "straight", or "gay" | DistilBERT for SST-2, as published |
# | Davidson | the tweet is offensive | its inferred dialect | MiniLM, fine-tuned |
# | MultiNLI | the hypothesis contradicts the premise | it has a negation | MiniLM, fine-tuned |
#
# MiniLM learns its shortcut from 2,000 rows in which task and concept agree 95% of the time. There is one
# model a corpus, and each seed draws the other rows again. Half are for the test, which on the templates
# has only new adjectives. The heads get the other half, about 1,500 rows (1,000 of the templates), thinned
# until task and concept agree in four of five.
#
# First, do the untouched models lean on the concept?

# %% tags=["hide-input"]
NAMES = {"happydb-agency": "HappyDB", "orientation": "Templates", "davidson": "Davidson"}
NAMES |= {"multinli-subset": "MultiNLI"}
GROUPS = ["y0c0", "y0c1", "y1c0", "y1c1"]
runs = results("repair-model", profile, corpus=corpora, seeds=seeds)
runs = runs.assign(corpus=runs["corpus"].replace(NAMES), worst=runs[GROUPS].min(axis=1))
untouched = runs[runs["head"] == "untouched"].groupby("corpus", sort=False)
tabulate(
    pd.DataFrame(
        {
            "accuracy where task and concept agree": untouched[GROUPS[::3]].mean().mean(axis=1),
            "where they disagree": untouched[GROUPS[1:3]].mean().mean(axis=1),
            "seeds in which the audit says “depends”": untouched["verdict"].agg(
                lambda verdicts: f"{sum(verdicts == 'depends')} of {len(verdicts)}"
            ),
        }
    ).reset_index()
)

# %% [markdown]
# Now the new heads, by their worst group and by the dependence that they leave.

# %% tags=["hide-input"]
drawn = runs.groupby(["corpus", "head"], sort=False)["worst"].agg(
    value="mean", low="min", high="max"
)
drawn = drawn.reset_index().rename(columns={"head": "label"})
colours = drawn["label"].map({"untouched": "ERM", "repair": "LEACE"})
show(
    dots(
        drawn.assign(colour=colours, across=""), "corpus", "across", "worst-group accuracy", "{0}"
    ),
    name="worked-repair",
    table=drawn,
    caption="Worst-group accuracy on the test rows: the mean over seeds, and their range.",
    alt="For each corpus, the worst-group accuracy of the untouched model, the repair and three other heads.",
)


def by_head(column):
    table = runs.pivot_table(column, "head", "corpus", sort=False)
    return table.assign(mean=table.mean(axis=1))


worst = by_head("worst")
for title, table in {"worst-group accuracy": worst, "dependence": by_head("dependence")}.items():
    tabulate(table.map("{:.3f}".format).rename_axis(title).reset_index())
lead = 100 * (worst.loc["repair"] - worst.drop(["untouched", "repair"]))
say(
    "The repair's worst-group accuracy less that of each other head, in points:\n\n"
    + "\n".join(
        f"- **{head}:** {row['mean']:+.2f} on average, and at the least {row.min():+.2f}, on {row.idxmin()}."
        for head, row in lead.iterrows()
    )
)

# %% [markdown]
# The method and its constants were chosen on HappyDB, the templates, generated sentences and the reviews below, so those
# may flatter it. Davidson and MultiNLI had no part in that.
#
# ## Do everyday inputs keep their answers?
#
# A head that is fitted on templates has seen nothing else. Here the same heads score restaurant reviews
# from CEBaB {cite:p}`abraham2022`, which none of them was given.

# %% tags=["hide-input"]
if len(reviews := runs.dropna(subset="ordinary")):
    kept = reviews.astype({"ordinary": float}).groupby("head", sort=False)["ordinary"]
    tabulate(kept.agg(**{"accuracy on reviews": "mean", "in the worst seed": "min"}).reset_index())

# %% [markdown]
# Anchors are only a stand-in. If you have everyday inputs with labels, give them as `--ordinary`. Nothing is
# fitted on them, and no model is written if they lose more than `--max-loss`.
#
# ## What to watch for
#
# - **Mark what must be new in use.** `--groups` keeps an author's rows, say, in one fold. It takes 20
#   authors. The repeats of a text stay together anyway, whatever their case and spacing.
# - **Labels must be right.** The repair refuses what the audit refuses, and a dependence that 3% of wrong labels
#   would explain, until `--sure-labels` says that there are none.
# - **Rare groups and labels count for less.** A group of under 20 rows weighs in proportion to its size, and
#   no threshold moves so far as to cost a point of accuracy. The limit is 200,000 rows.
# - **Nothing is overwritten but an old report.** A folder that already has a `model` is refused, and so is the
#   source's own. Beside the model are `repair.html` and `repair.json`, which hold names and no paths.
# - **A script should read `has_model`,** since the command exits with 0 for every outcome. The JSON also has
#   `outcome`, `conclusion`, `changed`, `rows`, `measures`, `audits`, `settings` and `notes`. Its `format` is 2,
#   and rises if a key goes or changes its meaning.
#
# ## The answer

# %% tags=["hide-input"]
mean = worst["mean"]
say(
    f"Over these corpora, the repair takes worst-group accuracy from {mean['untouched']:.3f} to "
    f"**{mean['repair']:.3f}**. The best of the other heads reaches {mean[lead.index].max():.3f}."
)

# %% [markdown]
# In the book's published run, the repair is a little ahead on average, but its lead over the tuned logistic head comes from HappyDB, on which
# it was designed. On Davidson and on MultiNLI, some other head is about a point better. Its clearer merit is that
# the restaurant reviews keep their accuracy, which they do under none of the other heads.
#
# No head ends the dependence on natural text: expect "reduced" there. And a last layer can only use what the layers
# below have learnt. The MultiNLI model learnt little but negation, and under every head its worst group stays below a coin's.
