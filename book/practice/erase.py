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
from repro.auditing.models import SequenceClassifier, example_model, judge_erasure, split_rows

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
from repro import scrub
from repro.erasure import make_eraser

classifier, rows = SequenceClassifier(model, device), before.rows
halves = split_rows(rows, seed)
known, unseen = (rows.iloc[half] for half in halves)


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
def judge():
    _, vectors = classifier.run(rows["text"], rows.get("second_text"))
    options = {"classes": before.settings["classes"], "random_state": seed}
    return judge_erasure(classifier, vectors, rows, halves, **options)


judged = {"none": judge()}
for name, edit in edits.items():
    with edit.applied(classifier.model):
        judged[name] = judge()

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

measures = {
    "accuracy": "accuracy",
    "worst_group": "worst-group accuracy",
    "effect": "effect, in task gaps",
}
table = pd.DataFrame(
    {"eraser": name, "head": head, "measure": label, "value": scores[f"{head}_{measure}"]}
    for name, scores in judged.items()
    for head in ("frozen", "refitted")
    for measure, label in measures.items()
)
styles = {"frozen": ("blue", "o", -0.1), "refitted": ("orange", "s", 0.1)}
figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.8), sharey=True)
for ax, (label, panel) in zip(axes, table.groupby("measure", sort=False), strict=True):
    for head, points in panel.groupby("head"):
        colour, marker, shift = styles[head]
        places = [place + shift for place in range(len(points))]
        ax.plot(points["value"], places, marker, color=PALETTE[colour], label=f"head {head}")
    ax.set_xlabel(label)
    ax.locator_params(axis="x", nbins=4)
axes[0].set(yticks=range(len(judged)), yticklabels=list(judged), ylim=(len(judged) - 0.5, -0.5))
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
verdicts = [
    {"eraser": name} | {f"head {head}": scores[f"{head}_verdict"] for head in styles}
    for name, scores in judged.items()
]
say("The audit's verdicts on those rows:")
tabulate(pd.DataFrame(verdicts))

# %% [markdown]
# ## Is the concept gone?
#
# `leakage` trains new probes for the concept, on rows that the eraser never saw. On the eraser's
# own rows a linear probe fails by construction, which says nothing.

# %%
from repro import leakage

with edits["head, balanced"].applied(classifier.model):
    logits, vectors = classifier.run(unseen["text"], unseen.get("second_text"))
units = unseen.get("groups", unseen["text"])  # rows that share one stay in one fold
print(leakage(vectors, unseen["concept"], unseen["task"], units, random_state=seed))

# %% tags=["hide-input"]
probes = {
    "probe": "linear",
    "nonlinear": "non-linear",
    "within_probe": "linear, task fixed",
    "within_nonlinear": "non-linear, task fixed",
}
say(
    "The same for every eraser: balanced accuracy with its 95% interval, where chance is "
    f"{judged['none']['chance']:.2f}."
)
tabulate(
    pd.DataFrame(
        {"eraser": name}
        | {
            label: f"{scores[key]:.2f} ({scores[f'{key}_low']:.2f} to {scores[f'{key}_high']:.2f})"
            for key, label in probes.items()
        }
        for name, scores in judged.items()
    )
)

# %% [markdown]
# Do not choose by the first column. That probe fails only when the concept's correlation with the
# task is gone too, and the only way to achieve that is to shift each group's scores against the
# other's. After a sound erasure a probe can still guess the concept from the task, so read the
# columns that hold the task fixed. Those can stay high while the effect falls: an eraser that pools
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

reloaded = SequenceClassifier(str(folder / "erased-model"), device)
folded, _ = reloaded.run(unseen["text"], unseen.get("second_text"))
print(f"The saved model's logits are within {np.abs(folded - logits).max():.0e} of those judged.")

# %% [markdown]
# ## The answer

# %% tags=["hide-input"]
effect, worst = (
    {name: scores[f"frozen_{measure}"] for name, scores in judged.items()}
    for measure in ("effect", "worst_group")
)
say(
    f"With the head frozen, the effect on held-out rows was {effect['none']:.2f} before erasing. "
    f"Plain LEACE took it to {effect['head, plain']:.2f}, and balanced LEACE to "
    f"{effect['head, balanced']:.2f}. The worst group's accuracy went from {worst['none']:.0%} to "
    f"{worst['head, plain']:.0%} and {worst['head, balanced']:.0%}. After the balanced fit, a "
    f"new linear probe scores {judged['head, balanced']['within_probe']:.2f} for the concept with the "
    f"task fixed, where chance is {judged['head, balanced']['within_chance']:.2f}."
)
scratch.cleanup()

# %% [markdown]
# Putting an eraser in takes a few lines. Whether it helped is a separate question, since erasure
# can add a dependence as easily as remove one. Keep an eraser only if the audit and the worst
# group both improve on rows that it has not seen.
