# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Audit a model
#
# **Does my model depend on this concept?**
#
# This part is about your own model. The *audit* on this page tells you whether it depends on a
# concept, and {doc}`the next page <calibration>` says how far to trust the answer. Then you can
# {doc}`repair a classifier <repair>`, {doc}`erase a concept from an embedding model <erase>`, or
# {doc}`scrub it from every layer of a language model <scrub>`.
#
# The audit needs only a table of rows that the model was not trained on, with the true label, the
# concept and the model's score. To try it:
#
# ```console
# $ repro example reviews.csv
# $ repro audit reviews.csv --task sentiment --concept genre --score shortcut_score --out report
# ```
#
# {doc}`options` shows how to give it other kinds of score, or texts and a Hugging Face model.

# %% tags=["parameters", "hide-input"]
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
import matplotlib.pyplot as plt

from repro.study.display import say, show, start

start()

# %% [markdown]
# ## Compare rows that have the same label
#
# Recall {ref}`the one idea <one-idea>`. If the task moves a score by $s$ and the concept moves it by
# $d$, the concept's two classes lie $d + (2\kappa - 1)s$ apart, where κ is the share of rows in which
# task and concept agree. A probe sees that sum, so it finds the concept even when $d = 0$.
#
# The way out is to hold the task fixed. Among rows with the same true label, the task adds the same
# to every score, and the difference between the concept's classes is $d$ alone.
#
# Here are generated film reviews. The task is the sentiment and the concept is the genre. Most comedies are praised and most horror films are panned.
# `clean_score` reads only the words of praise and blame. `shortcut_score` also rewards comedies.

# %%
from repro.auditing import example_table

reviews = example_table(seed=seed)
models = ["clean_score", "shortcut_score"]
reviews.groupby("genre", as_index=False)[models].mean().round(1)

# %% [markdown]
# Both models score comedies higher, so this table cannot tell which of them uses the genre. Now
# split it by the true label.

# %%
reviews.groupby(["sentiment", "genre"], as_index=False)[models].mean().round(1)

# %% [markdown]
# Within each label, the clean model scores the genres nearly alike, and the other does not. In the
# study of fairness this comparison is called *equalised odds* {cite:p}`hardt2016`.
#
# ## From a difference to a verdict
#
# The audit's *effect* is $d / s$. At 1, the concept moves the score as far as the true label does.
# It is measured within each label, because opposite shifts would cancel in an average, and the largest is
# reported. The audit also compares how widely the scores scatter, and how often each class is predicted.
#
# No finite table can show that an effect is exactly zero. So you choose a *margin*, the largest effect
# that would not matter to you, and the audit sets a 95% interval against it. The default is 0.05.
#
# | Verdict | Means | What to do |
# |---|---|---|
# | depends | The effect is surely over the margin. | Rule out {ref}`the other explanations <audit-limits>`, then {doc}`repair <repair>`. |
# | negligible | It is surely under the margin. | Nothing, for rows like these. |
# | inconclusive | It could be either, or a few wrong labels would explain it. | Add rows, or check the labels. The audit says which. |
# | not identifiable | Rows with the same label never differ in the concept. | Find or write rows that do. |
#
# Here are the verdicts on both models, from tables of three sizes.

# %%
import pandas as pd

from repro import audit

found = []
for name in models:
    for rows in (500, 2000, 20_000):
        table = example_table(rows, seed=seed)
        result = audit(table[name], table["sentiment"], table["genre"])
        found.append((name, rows, result.verdict, *result.interval))
pd.DataFrame(found, columns=["model", "rows", "verdict", "effect from", "to"]).round(3)

# %% [markdown]
# It takes {ref}`many more rows <rows-to-clear>` to call a clean model “negligible” than to catch a
# shortcut. The evidence lies in the scarce rows where task and concept disagree, such as panned
# comedies, so those are the rows to add.
#
# ## Scores on an unclear scale
#
# A confident model's probabilities crowd against 0 and 1, where even a large shift can hardly be seen.
# So the audit turns probabilities into logits, and must know {ref}`which it was given <kinds-of-score>`.
# Numbers from 0 to 100 could be percentages or ratings, and it refuses them until you say which.

# %%
from textwrap import fill

from scipy.special import expit

percent = 100 * expit(reviews["shortcut_score"])
for kind in (None, "percentages"):
    try:
        result = audit(percent, reviews["sentiment"], reviews["genre"], scale=kind)
        print(f"As {kind}: {result.verdict}, with an effect of {result.effect:.3f}")
    except ValueError as error:
        print(fill(f"Refused: {error}", 80), end="\n\n")

# %% [markdown]
# ## From “depends” to “uses”
#
# Comedies and horror films may differ in more than the genre, so a difference does not show what the
# model *uses*. To learn that, edit the concept in each text, change nothing else, and mark each text
# and its copy as a pair. Below, each review is scored again with its genre swapped.

# %%
few = reviews[:400]
reward = few["shortcut_score"] - few["clean_score"]
swapped = few.assign(
    genre=few["genre"].map({"comedy": "horror", "horror": "comedy"}),
    shortcut_score=few["clean_score"] - reward,
)
both = pd.concat([few, swapped])
for name in models:
    result = audit(both[name], both["sentiment"], both["genre"], pairs=both.index)
    print(f"{name}: {result.verdict}, with an effect of {result.effect:.3f}")

# %% [markdown]
# Pairs need far fewer rows, because everything else about a text cancels.
#
# ## What the command prints
#
# Below is the output of `repro audit`, by default for `shortcut_score`. To have it for your own table,
# run this page with other parameters:
#
# ```console
# $ jupytext --to ipynb -o - book/practice/audit.py | papermill - out.ipynb -k probing-repro \
#     -p file mine.csv -p task label -p concept dialect -p score logit -p out report
# ```

# %% tags=["hide-input"]
from repro.auditing import audit_table
from repro.report import summarise, write_report


def listed(names):
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


source = (
    {"model": model, "text": text, "second_text": second_text}
    if model
    else {"score": listed(score), "predicted": predicted}
)
audited = audit_table(
    file or reviews,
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

# %% tags=["hide-input"]
drawn = audited.rows.groupby(["task", "concept"])["score"].describe()
drawn = drawn.nlargest(12, "count").sort_index()[["count", "25%", "50%", "75%"]].reset_index()
names = [f"{label:.20}, {group:.20}" for label, group in drawn[["task", "concept"]].to_numpy()]
figure, ax = plt.subplots(figsize=(6, 1 + 0.35 * len(drawn)))
ax.hlines(drawn.index, drawn["25%"], drawn["75%"], linewidth=6, alpha=0.4)
ax.plot(drawn["50%"], drawn.index, "o")
ax.set_yticks(drawn.index, names, parse_math=False)
ax.set(xlabel="score", ylim=(len(drawn) - 0.5, -0.5))
show(
    figure,
    name="audit-scores",
    table=drawn,
    caption="The median and the middle half of the scores, for each true label and class of the "
    "concept (the twelve largest groups at most). If a model ignores the concept, bars with the same "
    "label line up.",
    alt="One horizontal bar of scores for each combination of true label and concept.",
)

# %% [markdown]
# ## The answer

# %% tags=["hide-input"]
say(
    f"For the table just above, the verdict is **{audited.result.verdict}**. {audited.result.conclusion}"
)

# %% [markdown]
# Choose the margin before you look. If several rows share an author, {ref}`say so <audit-copies>`.
# And before you act on a “depends”, read {ref}`what else can cause one <audit-limits>`.
