# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Repair a model
#
# **My classifier depends on a concept. Can I have one that does not?**
#
# `repro repair` takes a table and a Hugging Face classifier. It tries several new last layers,
# tests the best on rows that had no part in the choice, and writes the model only if it passes.
#
# ```console
# $ repro repair mine.csv --task label --concept dialect --text sentence --groups author \
#     --model NAME --out repaired
# ```
#
# This page does the same job. By default it trains a tiny BERT on generated reviews, in which most
# comedies are praised. To use your own:
#
# ```console
# $ jupytext --to ipynb -o - book/practice/repair.py | papermill - out.ipynb -k probing-repro \
#     -p file mine.csv -p task label -p concept dialect -p text sentence -p model NAME -p out repaired
# ```

# %% tags=["parameters"]
file = None  # by default, generated film reviews
model = None  # a Hugging Face classifier or its folder; by default, a tiny one is trained here
task = "sentiment"
concept = "genre"
text = "text"
second_text = None
groups = None  # rows that share a value stay in one part of the split
classes = None  # the label of each of the model's outputs, with commas between
ordinary = None  # a table of everyday inputs, on which accuracy must be kept too
sure_labels = False
margin = 0.05
max_loss = 0.02
resamples = 399
seed = 0
device = None
out = None  # a folder for the model and the report

# %% tags=["hide-input"]
from repro.study.display import plain, say, show, start
from repro.study.display.dot_plots import dots

start()

# %% tags=["remove-cell"]
from transformers.utils.logging import disable_progress_bar

disable_progress_bar()

# %% [markdown]
# ## One call

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from repro import repair
from repro.auditing import example_table
from repro.study.toy import example_model

scratch = TemporaryDirectory()
model = model or example_model(Path(scratch.name, "example"), seed)
folder = Path(out or Path(scratch.name, "repaired")).expanduser()
result = repair(
    file or example_table(3000, kappa=0.6, seed=seed),
    task,
    concept,
    text=text,
    model=model,
    second_text=second_text,
    groups=groups,
    classes=[name.strip() for name in classes.split(",")] if isinstance(classes, str) else classes,
    ordinary=ordinary,
    sure_labels=sure_labels,
    margin=margin,
    max_loss=max_loss,
    resamples=resamples,
    random_state=seed,
    device=device,
    out=folder,
)
print(result)

# %% tags=["hide-input"]
import pandas as pd

drawn = pd.DataFrame(
    {"rows": "test", "measure": measure, "label": when, "colour": colour}
    | {"value": line[when], "low": line[f"{when}_low"], "high": line[f"{when}_high"]}
    for measure, line in result.measures.iterrows()
    if measure in ("dependence", "accuracy", "worst-group accuracy")
    for when, colour in (("before", "ERM"), ("after", "LEACE"))
    if pd.notna(line[when])
)
figure = dots(
    drawn, "measure", "rows", "task gaps for dependence; otherwise a share of rows", "{0}"
)
show(
    figure,
    name="repair-before-after",
    table=drawn.drop(columns="colour"),
    caption="The test rows under the old last layer and the chosen one, with 95% intervals.",
    alt="Dependence, accuracy and worst-group accuracy, each as a dot with an interval, before and after.",
)

# %% [markdown]
# ## The result is a plain model
#
# The folder `model` holds the weights, the tokenizer and a model card. It needs nothing from this
# package, and runs as fast as its source. Beside it are `repair.html` and `repair.json`.

# %%
from transformers import pipeline

if result.has_model:
    sentences = [f"In this {genre} film the cast is decent." for genre in ("comedy", "horror")]
    for name, path in (("before", model), ("after", folder / "model")):
        classify = pipeline("text-classification", str(path), device="cpu")
        print(name, [f"{each['label']} {each['score']:.3f}" for each in classify(sentences)])

# %% [markdown]
# (repair-rule)=
# ## How it decides
#
# **It splits the rows** into 40% for training, 20% for validation and 40% for the test. A group
# stays in one part, and so do the repeats of a text, whatever their case and spacing. Each text
# goes through the model once.
#
# **It audits** the training and validation rows. It goes on only if the p-value is at most 0.05 and
# the dependence is estimated to be over the margin. That is the largest part of
# [the audit's effect](audit.py), in the scores or the decisions. It refuses what the audit refuses, and a
# dependence that 3% of wrong labels would explain, until `--sure-labels` says that there are none.
#
# **It fits the remedies** on the training rows. Each acts on the vectors that the last layer reads.
#
# | Remedy | What it does |
# |---|---|
# | LEACE, within; MP, within | erases the concept's direction, pooled over the task classes |
# | LEACE, balanced | erases it with every combination of task and concept weighted alike |
# | LEACE, each; MP, each | erases its direction in each task class |
# | MP, each group | erases its direction in each task class and group, pooling groups to remove about an eighth of the dimensions at most; only with `groups` |
# | logistic head | trains a new last layer on equal groups {cite:p}`kirichenko2023` |
# | least-squares head | the same with a squared loss, which also pulls each class's scores together |
#
# An eraser is affine, so it and the old layer multiply out to a new layer. Its logits are then
# stretched and shifted, so that each task class keeps its mean logits on the training rows: exactly
# for two classes, and by least squares for more. The labels stay, and a threshold keeps its place
# between the classes. One that lies far into a tail needs checking again.
#
# **It chooses** the least dependence on the validation rows, among remedies that lose at most
# `max_loss` of *reweighted* accuracy. That weighs the rows so that the concept says nothing about
# the task. Plain accuracy would reward the shortcut, and can fall further.
#
# **It tests** that one layer, in the precision in which it is saved. The saved model is then loaded
# again, and must give the same logits on a few texts.
#
# | Outcome | Means | A model? |
# |---|---|---|
# | repaired | The dependence surely fell, to half or to the margin, and the loss is allowed. | yes |
# | partly repaired | It surely fell, but by less. | yes |
# | no remedy helps | None lowered it at an allowed loss, or the chosen one failed its test. | no |
# | too few rows to tell | The rows show neither a dependence over the margin nor one under it, or its fall could be luck. | no |
# | nothing to repair | The dependence is surely under the margin. | no |
#
# "Surely" means that the 95% interval of the change lies below zero. It comes from a bootstrap over
# groups that scores both layers on the same draws. The halving and the loss are judged by their
# estimates. "Repaired" is not the audit's "negligible": the conclusion says whether what is left is
# under the margin.
#
# ## What to watch for
#
# **Give it ordinary inputs.** A layer that is fitted on templates has seen nothing else. With
# `ordinary`, 40% of those rows join the choice and the rest join the test, under the same `max_loss`.
#
# **Give it enough groups.** With fewer than 20 in the test part, the intervals count texts and hold
# only for the groups that were tested. If the concept does not vary within those few groups, the
# table is refused. So is one with too few rows to compare in each part, or with over 200,000.
#
# **The concept is still inside.** No vector changes, so a probe reads the concept from the vectors
# as well as before. It may even read it better from the new logits, where a small difference can
# stand out once the noise around it is gone. To erase deeper, see {doc}`erase`.
#
# **`repair.json` has it all:** `outcome`, `conclusion`, `has_model`, `remedy`, `rows`, `measures`, `chance`,
# `remedies`, `audits`, `settings` and `notes`. Its `format` is 1, and rises if a key goes or changes its
# meaning. The command exits with 0 for every outcome, so a script should read `has_model`.
#
# **Nothing is overwritten but an old report.** A folder that already has a `model` is refused, and so
# is the source's own folder or a link to it. The report and the model card hold names, and no paths.
#
# ## The answer

# %% tags=["hide-input"]
say(
    f"For the table at the top of this page, the outcome is **{result.outcome}**. {plain(result.conclusion)}"
)

# %% [markdown]
# For a real model, where a repair is harder, see {doc}`the worked repair <worked-repair>`.
