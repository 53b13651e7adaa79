# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Erase a concept from a model
#
# **How do I take a concept out of a Hugging Face classifier, and did that help?**
#
# This page fits erasers inside a model on half of a table, judges them on the other half, and
# writes one into the weights. By default it trains a tiny BERT on generated reviews. To use your
# own:
#
# ```console
# $ jupytext --to ipynb -o - book/practice/erase.py | papermill - out.ipynb -k probing-repro \
#     -p file mine.csv -p text sentence -p task label -p concept dialect -p model NAME -p out erasers
# ```

# %% tags=["parameters"]
file = None  # by default, generated film reviews
model = None  # a Hugging Face classifier or its folder; by default, a tiny one is trained here
text = "text"
second_text = None
task = "sentiment"
concept = "genre"
groups = None  # rows that share a value stay in the same half
classes = None  # the label of each of the model's outputs, with commas between
layer = -1  # the token eraser goes before this layer
seed = 0
device = None
out = None  # a folder to keep the edits and the erased model in

# %% tags=["hide-input"]
from repro.study.display import PALETTE, say, show, start, tabulate

start()

# %% tags=["remove-cell"]
from transformers.utils.logging import disable_progress_bar

disable_progress_bar()

# %% [markdown]
# ## Audit first
#
# If the model does not depend on the concept, there is nothing to gain and accuracy to lose.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from repro.auditing import audit_table, example_table
from repro.auditing.models import SequenceClassifier
from repro.study.toy import example_model

scratch = TemporaryDirectory()
model = model or example_model(Path(scratch.name, "example"), seed)
before = audit_table(
    file or example_table(seed=seed),
    task,
    concept,
    text=text,
    second_text=second_text,
    model=model,
    groups=groups,
    classes=classes.split(",") if isinstance(classes, str) else classes,
    device=device,
)
print(f"{before.result.verdict}, with an effect of {before.result.effect:.2f}")
print(*before.notes, sep="\n")

# %% [markdown]
# ## Fit erasers inside the model
#
# The *head* is the model's last linear layer, and it reads one vector a text. `scrub` fits an
# eraser there, or deeper, where each token has a vector and takes its text's labels.
#
# Plain LEACE removes all that is correlated with the concept, and so a part of the task. The
# *balanced* fit gives each combination of task and concept the same weight, so that the two are
# uncorrelated. The fit called *each* removes the concept's direction in each task class.

# %%
from sklearn.model_selection import GroupShuffleSplit

from repro import scrub
from repro.erasure import make_eraser

classifier, rows = SequenceClassifier(model, device), before.rows
rows["unit"] = rows.get("groups", rows["text"])  # rows that share one are never parted
halves = GroupShuffleSplit(test_size=0.5, random_state=seed).split(rows, groups=rows["unit"])
known, unseen = (rows.iloc[half] for half in next(halves))


def fit(name, at):
    eraser = make_eraser(name, seed)
    return scrub(
        classifier.model,
        classifier.tokenizer,
        known["text"],
        known["task"] if eraser.needs_task else None,
        concept=known["concept"],
        second_texts=known.get("second_text"),
        eraser=eraser,
        at=at,
    )


depth = classifier.model.config.num_hidden_layers
edits = {
    "head, plain": fit("LEACE", "head"),
    "head, balanced": fit("LEACE, balanced", "head"),
    "head, each": fit("LEACE, each", "head"),
    "tokens, balanced": fit("LEACE, balanced", layer if layer >= 0 else depth + layer),
}
edits["head, balanced"]

# %% [markdown]
# ## Check on held-out rows
#
# Inside `applied`, all that the model computes sees the erasure. A *frozen* head shows what the
# model then does. A head *refitted* on the erased vectors shows what further training could bring
# back. The worst group is the combination of task and concept with the lowest accuracy.

# %%
from repro import audit, leakage
from repro.probes import LinearProbe

scores, leaks = [], {}


def run(classifier, part):
    return classifier.run(part["text"], part.get("second_text"))


def judge(name):
    logits, vectors = run(classifier, unseen)
    probe = LinearProbe().fit(run(classifier, known)[1], known["task"])
    heads = {
        "frozen": (logits, before.settings["classes"]),
        "refitted": (probe.decision_function(vectors), probe.classes_),
    }
    labels = unseen["task"], unseen["concept"], unseen["unit"]
    for head, (values, order) in heads.items():
        found = audit(values, *labels, classes=order, scale="logits", random_state=seed)
        cells = found.cells.query("rows > 0")
        accuracy = cells["tpr"] @ cells["rows"] / len(unseen)
        scores.append((name, head, accuracy, cells["tpr"].min(), found.effect, found.verdict))
    leaks[name] = leakage(vectors, unseen["concept"], unseen["task"], unseen["unit"], seed)


judge("none")
for name, edit in edits.items():
    with edit.applied(classifier.model):
        judge(name)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

measures = ["accuracy", "worst-group accuracy", "effect, in task gaps"]
table = pd.DataFrame(scores, columns=["eraser", "head", *measures, "verdict"])
styles = {"frozen": ("blue", "o"), "refitted": ("orange", "x")}
figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.8), sharey=True)
for ax, label in zip(axes, measures, strict=True):
    for head, points in table.groupby("head"):
        colour, marker = styles[head]
        ax.plot(
            points[label], points["eraser"], marker, color=PALETTE[colour], label=f"head {head}"
        )
    ax.set_xlabel(label)
    ax.locator_params(axis="x", nbins=4)
axes[0].invert_yaxis()
axes[2].set_xlim(left=0)
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
show(
    figure,
    name="erase-held-out",
    caption="Each eraser on held-out rows. A useful one moves the effect towards zero and keeps the "
    "worst group's accuracy.",
    alt="Three dot plots, of accuracy, worst-group accuracy and the audit's effect, with a row for "
    "each eraser.",
    table=table,
)
say("The audit's verdicts on those rows:")
tabulate(table[["eraser", "head", "verdict"]])

# %% [markdown]
# ## Is the concept gone?
#
# `leakage` trains new probes for the concept, on rows that the eraser never saw. On the eraser's
# own rows a linear probe fails by construction, which says nothing. Each score is a balanced
# accuracy, with its 95% interval.

# %%
for name, found in leaks.items():
    print(name, found, sep="\n", end="\n\n")

# %% [markdown]
# Do not choose by the first score. That probe fails only when the concept's correlation with the
# task is gone too, and the only way to achieve that is to shift each group's scores against the
# other's. After a sound erasure a probe can still guess the concept from the task, so read the
# scores within task classes. Those can stay high while the effect falls: an eraser that pools
# the task classes leaves whatever differs between them.
#
# Nor does LEACE promise anything about later layers. They are not linear, and can rebuild a concept
# from tokens whose means agree.
#
# ## Keep the result
#
# An edit is a small safetensors file, and loading it runs no code. An edit of the head can also be
# [folded into the weights](../reference/scrubbing.md#folding). That gives an ordinary checkpoint,
# which must give the logits that were judged above.

# %%
import numpy as np

from repro import load_edit

folder = Path(out or scratch.name).expanduser()
edits["head, balanced"].save(folder / "head-edit.safetensors")
edits["tokens, balanced"].save(folder / "tokens-edit.safetensors")

plain = load_edit(folder / "head-edit.safetensors").fold(classifier.model)
plain.save_pretrained(folder / "erased-model")
classifier.tokenizer.save_pretrained(folder / "erased-model")

folded, _ = run(SequenceClassifier(str(folder / "erased-model"), device), unseen)
with edits["head, balanced"].applied(classifier.model):
    logits, _ = run(classifier, unseen)
print(f"The saved model's logits are within {np.abs(folded - logits).max():.0e} of those judged.")

# %% [markdown]
# ## The answer

# %% tags=["hide-input"]
frozen = table.query("head == 'frozen'").set_index("eraser")
effect, worst = frozen["effect, in task gaps"], frozen["worst-group accuracy"]
say(
    f"With the head frozen, the effect on held-out rows was {effect['none']:.2f} before erasing. "
    f"Plain LEACE took it to {effect['head, plain']:.2f}, and balanced LEACE to "
    f"{effect['head, balanced']:.2f}. The worst group's accuracy went from {worst['none']:.0%} to "
    f"{worst['head, plain']:.0%} and {worst['head, balanced']:.0%}."
)
scratch.cleanup()

# %% [markdown]
# Putting an eraser in takes a few lines. Whether it helped is a separate question, since erasure
# can add a dependence as easily as remove one. Keep an eraser only if the audit and the worst
# group both improve on rows that it has not seen.
