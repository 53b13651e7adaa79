# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The protocol on your model
#
# **Does this language model use this property?**
#
# This page runs the whole protocol. The book is built without any corpus or pretrained model, so by
# default it invents a small language and trains a tiny BERT on the spot. Those numbers show how to read
# the output, and say nothing about real models. To ask the question of yours:
#
# ```bash
# jupytext --to ipynb -o - book/amnesic/your-model.py | papermill - out.ipynb -k probing-repro \
#     -p model FacebookAI/roberta-base -p layer 10 -p property Number \
#     -p train en_ewt-ud-train.conllu -p test en_ewt-ud-test.conllu \
#     -p masked False -p train_pieces 3000 -p test_pieces 500
# ```
#
# [The kernel](../install.md#rerun-a-page) is installed once. The last line makes it a matter of minutes on a CPU. Without it, a base-size model wants a GPU.

# %% tags=["parameters"]
model = ""  # a Hugging Face name or a folder
train = ""  # a CoNLL-U file or a table of words, to fit erasers and probes on
test = ""  # the same, to measure on; by default, a fifth of the training sentences
property = "upos"  # a column, or a FEATS or MISC key
word = "form"  # a table's column of words
sentence = "sentence"  # and the column that names their sentences
erasers = ["INLP", "MP", "LEACE"]
task = None  # a second property, for erasers such as "LEACE, within" to spare
layer = "head"  # or a number; 0 is the embeddings
masked = True
train_pieces = 30_000  # None takes every sentence
test_pieces = 10_000
draws = 5
placebos = 5
selectivity = "laptop"  # or "paper", or "none"
seed = 0
device = None

# %% tags=["hide-input"]
from repro.errors import InputError
from repro.study.display import plain, say, show, start, tabulate

start()
if layer == "all" or isinstance(layer, list):
    raise InputError("This page takes one layer. For several, use `repro amnesic --layers`.")
if not isinstance(masked, bool):
    raise InputError(f"masked must be True or False, not {masked!r}.")
if bool(model) != bool(train) or (test and not train):
    raise InputError("Give model and train together, or leave out all of model, train and test.")
if not model:
    say(
        '**This run uses an invented language and a tiny model.** A sentence of it is "the old dogs follow my boat near her farm."'
    )

# %% tags=["remove-stderr"]
from pathlib import Path
from tempfile import TemporaryDirectory

from repro.study import toy

if invented := not model:
    folder = TemporaryDirectory()
    model = toy.train_model(Path(folder.name, "model"), seed)
    train = toy.write_treebank(Path(folder.name, "train.conllu"), 300, seed + 1)
    test = toy.write_treebank(Path(folder.name, "test.conllu"), 150, seed + 2)

# %% tags=["remove-stderr"]
from repro import amnesic_probe

result = amnesic_probe(
    model,
    train,
    test or None,
    property,
    layers=layer,
    masked=masked,
    train_pieces=train_pieces,
    test_pieces=test_pieces,
    draws=draws,
    placebos=placebos,
    selectivity=selectivity,
    random_state=seed,
    device=device,
    erasers=erasers,
    task=task,
    word=word,
    sentence=sentence,
)

# %% tags=["hide-input"]
import pandas as pd

*notes, verdict = (
    note.replace(str(model), "The tiny model") if invented else note
    for note in (*result.notes, result.answer)
)
tabulate(pd.DataFrame({"What was run": notes}))


def with_interval(table, name):
    """A column as percentages, with its 95% interval."""
    return [
        f"{mean:.1%} ({low:.1%} to {high:.1%})"
        for mean, low, high in table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
    ]


# %% [markdown]
# ## 1. Is the property gone?
#
# A fresh linear probe should read it before erasure, and do no better than the majority class
# afterwards. Beside it stands how many dimensions each eraser removed, by the paper's count and in fact.

# %% tags=["hide-input"]
probing = result.probing.assign(probe=with_interval(result.probing, "accuracy"))
counts = result.directions[["method", "nominal", "rank"]].astype(str)
tabulate(probing[["method", "probe"]].merge(counts, how="left").fillna("0"))
first = result.directions.iloc[0]
say(
    f"The majority class scores {probing['majority'][0]:.1%}. There are {first['classes']} classes, in {first['width']} dimensions."
)

# %% [markdown]
# ## 2. Does accuracy fall?
#
# The task is to name each word piece, or for a decoder the next one. KL is how far the model's whole
# distribution moves, and the loss is the right piece's cross-entropy, both in nats. The cosine is how far
# its vectors turn.

# %% tags=["hide-input"]
behaviour = result.behaviour
erased = behaviour[behaviour["intervention"].isin(["none", "erased"])]
tabulate(
    erased.assign(accuracy=with_interval(erased, "accuracy"))[
        ["method", "accuracy", "kl", "cosine", "loss"]
    ]
)

# %% [markdown]
# These are the commonest parts of speech, with the points of accuracy that each loses.

# %% tags=["hide-input"]
categories = result.categories.assign(
    drop=lambda t: (100 * t["drop"]).round(1), before=lambda t: t["before"].map("{:.1%}".format)
)
drops = categories.pivot_table("drop", ["category", "n", "before"], "method", sort=False)
tabulate(drops.reset_index().head(20))

# %% [markdown]
# ## 3. Does it fall less when we remove blindly?
#
# The fair control is a random subspace of the eraser's rank. The paper's control takes the nominal count
# instead, and dropout zeroes coordinates. The [placebo](../bridge/placebo.py) erases nonsense tags, and is
# the hardest to beat. INLP gets none, since it is slow to fit.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from repro.study.display import METHOD_COLOURS, PALETTE

methods = list(result.directions["method"])


def dot_plot(table, column, order, baseline):
    """One panel an eraser, and one accuracy with its interval a row."""
    panels = list(dict.fromkeys(table["method"]))
    figure, axes = plt.subplots(
        1, len(panels), figsize=(7.5, 2.4), sharex=True, sharey=True, squeeze=False
    )
    for ax, method in zip(axes[0], panels, strict=True):
        rows = table[table["method"] == method].set_index(column).reindex(order)
        colours = [
            METHOD_COLOURS.get(method.split(",")[0], "black"),
            *[PALETTE["grey"]] * (len(order) - 1),
        ]
        ax.hlines(order, rows["accuracy_low"], rows["accuracy_high"], colors=colours)
        ax.scatter(rows["accuracy"], order, color=colours, zorder=3)
        ax.axvline(baseline, color="black", linestyle="--", linewidth=1)
        ax.set(
            title="not erased" if method == "none" else method,
            xlabel="accuracy",
            ylim=(len(order) - 0.5, -0.5),
        )
    return figure


show(
    dot_plot(
        behaviour[1:],
        "intervention",
        ["erased", "random", "random, nominal", "dropout", "placebo"],
        behaviour["accuracy"][0],
    ),
    name="information-control",
    caption="Accuracy after each eraser and after its controls, with 95% intervals. The dashed line "
    "is the untouched model.",
    alt="A dot plot for each eraser, with accuracy after erasure and after each control.",
    table=behaviour[
        ["method", "intervention", "rank", "accuracy", "accuracy_low", "accuracy_high"]
    ],
)

# %% [markdown]
# The *excess* is the accuracy that erasure costs beyond its control. An eraser passes if the whole
# interval is above zero.

# %% tags=["hide-input"]
controls = result.controls
tabulate(
    controls.assign(excess=with_interval(controls, "excess"))[
        ["method", "control", "excess", "verdict"]
    ]
)

# %% [markdown]
# ## 4. Do the labels bring it back?
#
# We add each piece's label to its erased vector, and train a new layer under the decoder. Retraining may
# help with no labels at all, and gold labels may help with nothing erased. So both are baselines.

# %% tags=["hide-input"]
restored = result.selectivity
if restored.empty:
    say(
        "This test was not run. It needs the layer `head`, and `selectivity` set to `laptop` or `paper`."
    )
else:
    show(
        dot_plot(restored, "labels", ["gold", "shuffled", "none"], restored["accuracy"][0]),
        name="selectivity-control",
        caption="Accuracy after retraining with each kind of label, with 95% intervals. The dashed line "
        "is the model retrained with nothing erased and no labels.",
        alt="A dot plot for each eraser and for none, with accuracy under gold, shuffled and no labels.",
        table=restored,
    )

# %% [markdown]
# ## The answer

# %% tags=["hide-input"]
readings = {"passes": "more than", "fails": "no more than", "inconclusive": "not clearly more than"}
answer = [plain(verdict) + "\n"]
for method in methods:
    fair = controls.set_index(["method", "control"]).loc[method, "random"]
    lost = behaviour["accuracy"][0] - erased.set_index("method")["accuracy"][method]
    line = f"- **{method}** costs {100 * lost:.1f} points of accuracy. The harm is {readings[fair['verdict']]} that of a random removal of its rank."
    if len(placebo := controls.query("method == @method and control == 'placebo'")):
        line += f" It is {readings[placebo['verdict'].iloc[0]]} a placebo's."
    if not restored.empty:
        gain = restored[restored["labels"] == "gold"].set_index("method")["gain"]
        line += f" Gold labels then add {100 * gain[method]:.1f} points to retraining alone, against {100 * gain['none']:.1f} with nothing erased."
    answer.append(line)
say("\n".join(answer))

# %% [markdown]
# Where erasure costs more than its control, the model relies on the directions that predict the
# property. That falls short of relying on the property itself, since
# [whatever is correlated with it](../bridge/clean-heads.py) lies along those directions too.
