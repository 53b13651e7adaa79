# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Audit a model
#
# **Does my model depend on this concept?**
#
# You need a table of held-out rows with the true label, the concept, and either the model's scores
# or the texts. This page does what `repro audit` does. To run it on your own table:
#
# ```console
# $ jupytext --to ipynb -o - book/practice/audit.py | papermill - out.ipynb -k probing-repro \
#     -p file mine.csv -p task label -p concept dialect -p score logit -p out report
# ```
#
# For a Hugging Face classifier, replace `-p score logit` with `-p text COLUMN -p model NAME`.

# %% tags=["parameters"]
file = None  # by default, generated film reviews
task = "sentiment"
concept = "genre"
score = "shortcut_score"  # one column, or one for each class with commas between
model = None  # a Hugging Face classifier, in place of `score`
text = "text"
second_text = None
classes = None  # the label of each score, with commas between
probabilities = None
scale = None  # what the scores are; by default, told from their values
threshold = None  # the least score that predicts the second class
predicted = None  # the model's label, where `score` is its confidence in that label
independent = False
sure_labels = False
groups = None
given = None
pairs = None
margin = 0.05
resamples = 999
seed = 0
device = None
out = None  # a folder for audit.json and audit.html

# %% tags=["hide-input"]
import numpy as np

from repro.study.display import say, show, start

start()

# %% [markdown]
# ## The verdict
#
# In the generated reviews, most comedies are praised and most horror films are panned.
# `clean_score` reads only the words of praise and blame. `shortcut_score` also rewards comedies.

# %%
from repro.auditing import audit_table, example_table
from repro.report import plot_effects, plot_scores, summarise, write_report


def listed(names):
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


source = (
    {"model": model, "text": text, "second_text": second_text}
    if model
    else {"score": listed(score), "predicted": predicted}
)
audited = audit_table(
    file or example_table(seed=seed),
    task,
    concept,
    **source,
    classes=listed(classes),
    probabilities=probabilities,
    scale=scale,
    threshold=threshold,
    independent=independent,
    sure_labels=sure_labels,
    groups=groups,
    given=listed(given),
    pairs=pairs,
    margin=margin,
    resamples=resamples,
    random_state=seed,
    device=device,
)
print(summarise(audited))
if out:
    print("Wrote", *write_report(audited, out))

# %% [markdown]
# ## What it saw
#
# The audit compares rows with the same true label. However strongly the concept goes with the
# task, a model that ignores the concept gives such rows the same distribution of scores.

# %% tags=["hide-input"]
show(
    plot_scores(audited),
    name="audit-scores",
    table=audited.rows.groupby(["task", "concept"])["score"]
    .quantile(np.linspace(0, 1, 201), interpolation="higher")
    .rename_axis(["task", "concept", "share of rows below"])
    .reset_index(),
    caption="The scores of each concept class, within each task class. Curves that lie apart are "
    "the dependence.",
    alt="Cumulative distributions of the score, one curve for each concept class and one panel for each task class.",
)

# %% [markdown]
# Each difference is measured in *task gaps*: the distance between the mean scores of the task
# classes. An effect of 1 means that the concept moves the score as far as the true label does.
#
# There is a part for each task class, since opposite shifts would cancel in an average. There is
# also a part for the spread, since a model can be noisier on one group without favouring it. Unless
# the scores convict by themselves, the model's decisions are parts too.

# %% tags=["hide-input"]
show(
    plot_effects(audited),
    name="audit-effects",
    table=audited.result.largest(16).sort_index(),
    caption="The parts of the effect, with their bounds. One line wholly outside the band (in red) "
    "makes the verdict “depends”, unless ordinary label noise explains it. “Negligible” needs every line inside it.",
    alt="One interval for each part of the effect, against a grey band for the margin.",
)

# %% [markdown]
# ## Clearing a model takes more rows
#
# The rest of the page always uses the generated reviews, where the truth is known. Here `audit` is
# called directly, on both models.

# %%
import pandas as pd

from repro import audit

found = []
for rows in (500, 2000, 20_000):
    reviews = example_table(rows, seed=seed)
    for name in ("clean_score", "shortcut_score"):
        result = audit(reviews[name], reviews["sentiment"], reviews["genre"])
        found.append((name, rows, result.verdict, *result.interval, result.rows_needed or ""))
pd.DataFrame(found, columns=["model", "rows", "verdict", "from", "to", "rows needed"]).round(3)

# %% [markdown]
# A large p-value clears nobody. “Negligible” needs an upper bound under the margin, and that bound
# is set by the smallest group: the rows in which task and concept disagree. An inconclusive verdict
# says about how many rows would settle it. Noisier scores than these
# {ref}`need more <rows-to-clear>`.
#
# ## What the scores are
#
# The scale matters. A confident model's probabilities all crowd against 0 and 1, where a large shift
# in the logit can hardly be seen. So the audit turns probabilities into logits, and says how it read
# the scores. Where another scale is plausible, it asks.

# %%
from scipy.special import expit

reviews = example_table(seed=seed)
percent = 100 * expit(reviews["shortcut_score"])
labels = reviews["sentiment"], reviews["genre"]
try:
    print(audit(percent, *labels).conclusion)
except ValueError as error:
    print(error, end="\n\n")
print(audit(percent, *labels, scale="percentages").conclusion)

# %% [markdown]
# Ratings, hard predictions and a pipeline's confidence {ref}`can be audited too <kinds-of-score>`.
#
# ## From dependence to cause
#
# Two groups of texts can differ in more than the concept, so the audit says only “depends”. To
# learn what the model *uses*, edit the concept in each text, change nothing else, and mark each
# text and its copy as a pair.
#
# Below, each review is scored again with its genre swapped. The clean model's score stays put, and
# the other's moves by its reward for comedies.

# %%
import numpy as np

reviews = example_table(400, seed=seed)
reward = reviews["shortcut_score"] - reviews["clean_score"]
swapped = reviews.assign(
    genre=np.where(reviews["genre"] == "comedy", "horror", "comedy"),
    shortcut_score=reviews["clean_score"] - reward,
)
both = pd.concat([reviews, swapped])
for name in ("clean_score", "shortcut_score"):
    result = audit(both[name], both["sentiment"], both["genre"], pairs=both.index)
    print(f"{name}: {result.verdict}. {result.conclusion}")

# %% [markdown]
# Pairs need far fewer rows, because everything else about a text cancels. Changes that go both ways
# keep a model from being cleared, but do not convict it: a noisy scorer makes them too.
#
# ## The answer

# %% tags=["hide-input"]
say(
    f"For the table at the top of this page, the verdict is **{audited.result.verdict}**. {audited.result.conclusion}"
)

# %% [markdown]
# Before you act on a “depends”, read {doc}`where the audit breaks <limits>`. Then
# {doc}`try a repair <repair>`.
