# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The test on your model
#
# **Does this language model use this property?**
#
# One command runs the whole protocol. This example writes a table of generated sentences, and downloads an 18 MB model:
#
# ```bash
# repro amnesic --example words.csv
# repro amnesic --model google/bert_uncased_L-2_H-128_A-2 --train words.csv \
#     --property upos --erasers MP LEACE --selectivity none
# ```
#
# This page does the same in Python. By default it invents a small language, with sentences such as "the old dogs follow my
# boat", and trains a tiny BERT on it. Those numbers show how to read the output, and say nothing of real models.
# [Rerun the page](../install.md#rerun-a-page) with `model` and `train` to ask about yours. On a CPU, start with
# `train_pieces` at 3000, `test_pieces` at 500 and `masked` False.

# %% tags=["parameters"]
model = ""  # a Hugging Face name or a folder
train = ""  # a CoNLL-U file or a table of words, to fit erasers and probes on
test = ""  # the same, to measure on; by default, a fifth of the training sentences
property = "upos"  # a column, or a FEATS or MISC key
word = "form"  # a table's column of words
sentence = "sentence"  # and the column that names their sentences
erasers = ["INLP", "MP", "LEACE"]
task = None  # a second property, for erasers such as "LEACE, within" to spare
layer = "head"  # or a number, a list of them, or "all"; 0 is the embeddings
masked = True
train_pieces = 30_000  # None takes every sentence
test_pieces = 10_000
draws = 5
placebos = 5
selectivity = "laptop"  # or "paper", or "none"
seed = 0
device = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from repro.errors import InputError
from repro.study.display import METHOD_COLOURS, plain, results, say, show, start
from repro.study.display.dot_plots import dots
from repro.study.experiments.amnesic import part

start()
if not isinstance(masked, bool):
    raise InputError(f"masked must be True or False, not {masked!r}.")
if bool(model) != bool(train) or (test and not train):
    raise InputError("Give model and train together, or leave out all of model, train and test.")

# %% tags=["remove-stderr"]
from pathlib import Path
from tempfile import TemporaryDirectory

from repro import amnesic_probe
from repro.study import toy

if not model:
    folder = TemporaryDirectory()
    model = toy.train_model(Path(folder.name, "tiny-bert"), seed)
    train = toy.example_words()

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
print(result.summary)

# %% [markdown]
# ## Reading the output
#
# There is a line for each eraser, and one for the untouched model.
#
# 1. **Is the property gone?** `probe` is a linear probe's accuracy on rows that the eraser never saw. It should be high
#    before erasure, and near the `majority` class afterwards. `removed` counts the dimensions that went.
# 2. **Does the model suffer?** `accuracy` is the share of pieces that it names correctly. `loss` is its surprise at the
#    right piece, in nats.
# 3. **More than by chance?** `vs random` compares the eraser with as many random directions. Those are easy to beat, so
#    `vs placebo` compares it with {ref}`erasing nonsense <placebo>`, a random tag for each word. An eraser *passes* if the 95%
#    interval of its extra harm is above zero. INLP gets no placebo, since it is slow to fit.
# 4. **Do the labels bring it back?** `gold gain` is the accuracy that the true labels add to retraining without them.
#    Compare it with the untouched model's.

# %% tags=["hide-input"]
drawn = result.behaviour.query("method != 'none'").rename(
    columns={
        "intervention": "label",
        "accuracy": "value",
        "accuracy_low": "low",
        "accuracy_high": "high",
    }
)
drawn["colour"] = drawn["method"].where(drawn["label"] == "erased", "random")
show(
    dots(drawn, "layer", "method", "share of pieces named correctly", "{1}, layer {0}"),
    name="information-control",
    caption="Accuracy after each eraser and its controls, with 95% intervals. The nominal control has the "
    "paper's count of directions, and dropout zeroes coordinates. The answer rests on neither.",
    alt="A dot plot for each eraser, with accuracy after erasure and after each control.",
    table=drawn.filter(["layer", "method", "label", "rank", "value", "low", "high"]),
)
say("\n".join(f"- {plain(note)}" for note in result.notes) + f"\n\n**{plain(result.answer)}**")

# %% [markdown]
# The answer says "evidence" only if every eraser, at every layer, beats random directions, and every placebo is beaten too.
#
# `--out DIR`, or `result.save`, writes the six tables behind it as CSV and JSON, and a figure of the layers as `layers.png`.
# [The reference](../reference/api.md) lists their columns. Without `--out` or `--json`, the command saves time by skipping the two
# controls that decide nothing.
#
# ## Layer by layer
#
# The paper erases at the very top, where nothing can make up for the loss. With `--layers 0 6 12` or `--layers all`, the
# command erases at each layer in turn, lets the rest of the model run on, and prints each layer as it finishes. This is the
# book's published run on BERT, whatever the parameters above. {cite:t}`belrose2023` did the like with LEACE.

# %% tags=["hide-input"]
table = results("amnesic-layers")
probing = part(table, "probing").query("method == 'none'")
behaviour = part(table, "behaviour").query("intervention in ['none', 'erased']")
figure, ax = plt.subplots()
ax.plot("layer", "accuracy", "x:", data=probing, color="grey", label="probe, not erased")
for (method, rows), style in zip(behaviour.groupby("method"), ["s-", "o-", "--"], strict=True):
    colour = METHOD_COLOURS.get(method, "black")
    ax.plot(
        "layer",
        "accuracy",
        style,
        data=rows,
        color=colour,
        label=f"task, {method.replace('none', 'not erased')}",
    )
    ax.fill_between(
        "layer", "accuracy_low", "accuracy_high", data=rows, color=colour, alpha=0.15, lw=0
    )
ax.set(xlabel="the layer that is erased; 0 is the embeddings", ylabel="accuracy")
ax.legend()
show(
    figure,
    name="amnesic-layers",
    caption="Erasing coarse part of speech from unmasked BERT. UD English EWT, with 15,000 training and 2,000 test "
    "pieces; one seed, and 95% intervals.",
    alt="A probe's accuracy is high at every layer. Task accuracy dips in the upper layers, far more under MP than under LEACE.",
    table=table.loc[[*probing.index, *behaviour.index]].filter(
        regex="model|table|layer|method|^accuracy"
    ),
)

# %% [markdown]
# A probe reads the property at every layer, which says little about what erasure costs there. And the cost depends on the
# eraser as much as on the layer. MP and LEACE delete the same directions, yet at layers 10 and 11 MP costs several times as
# much. An erased vector is unlike any that the next block was trained on, so the cost measures that disturbance too. Below the
# head, prefer LEACE, which moves the vectors least.
#
# ## What you can give it
#
# [The command's page](../reference/command-line.md#repro-amnesic) lists every option. Without `--train-pieces` and `--test-pieces`
# the whole treebank is used. Masking takes one pass of the model for every piece, and `--cache` keeps the vectors for the next property.
#
# The property
# : A column such as `upos`, `xpos` or `deprel`, or a FEATS or MISC key such as `Number`. The paper's
#   names work too: `c-pos`, `f-pos`, and `dep` for relations without subtypes. A word with no value is
#   context only, and is not scored.
#
# The treebank
# : CoNLL-U, CoNLL-U Plus or CoNLL-X, in any language, plain or compressed. The book uses
#   [UD English EWT](../reference/data.md#the-treebank), which is free.
#
# A table of words
# : Any table that `repro.data.read_table` reads, with one row a word and each sentence's words together, in
#   order. `--word`, `--sentence` and `--property` (or `--label`) name its columns; the first two default to
#   `form` and `sentence`. A sentence may be named at its first word alone. A blank label or `_` makes a word
#   context only, and labels that differ in case are different classes. Without `--test`, a fifth of the training
#   sentences are held out.
#
# The task
# : `--task` names a second property, which [conditioned erasers](../reference/erasers.md#when-the-task-is-correlated)
#   spare: `--property Number --task upos --erasers "LEACE, within"` erases number within each part of speech.
#   A probe may then still read the property by way of the task.
#
# The layer
# : `head`, the default, is the input of the model's last linear map: in BERT, after the head's transform block. That is where the
#   authors erase. A number names the output of that block, and 0 the embeddings. The rest of the
#   model then runs on. Only pieces of the kind that the eraser was fitted on are erased: the labelled ones,
#   or the masked one. Later blocks may therefore recover the property from the context.
#
# Any other head
# : `repro.amnesic.probe_vectors(head, train, test)` runs the same protocol on vectors of your own, given
#   as `repro.amnesic.Examples`. The head may be a classifier's. [The arithmetic page](arithmetic.py) has
#   an example.
#
# ## Decoders
#
# The same command and function take a causal language model, such as GPT-2 or LLaMA. Its task is always to
# name the *next* piece, and the two settings differ in whose property is erased.
#
# | Setting | Each vector loses the property of | As in |
# |---|---|---|
# | unmasked | the piece that it has just read | concept scrubbing {cite:p}`belrose2023` |
# | `--masked` | the piece that it is about to predict | masked BERT, which cannot see that piece |
#
# Both take one pass a sentence. Each sentence is read by itself, after the tokenizer's mark of a beginning, with a
# space between its words. Its first piece is never a target, and the first position is never read.
# `categories` goes by the word whose property was
# erased. A decoder's accuracy is low and coarse, so its loss decides the verdicts.
#
# A decoder's vectors can share a very large mean, as GPT-2's do. A projection through the origin moves that
# mean, which can wreck the predictions whichever directions it removes. So for decoders, where an eraser keeps
# the mean in place its random controls do too. LEACE and "MP, centred" keep it; plain MP and INLP do not, and
# are a poor choice here.
#
# (amnesic-methods)=
# ## How each part is computed
#
# This is our counterpart of the paper's Table 11.
#
# | Part | How |
# |---|---|
# | Probe | softmax regression with a small penalty, trained to convergence; the paper uses SGD. For `accuracy` it trains on half of the test sentences and is scored on the others, in turn. For `paper_accuracy` it trains on the eraser's own rows |
# | INLP | the command's is [the library's default](../reference/erasers.md). The book's "converged" one is the eraser "INLP, as published". "The authors'" keeps one SGD classifier from round to round, for one pass in each, and stops after 20 rounds or within a point of the majority class, judged on a tenth of the training pieces |
# | KL | from the original distribution to the changed one, in nats, over the whole vocabulary |
# | Rank | of the eraser's map, and of the test vectors with one cut-off before and after |
# | Intervals | 95%, from resampling test sentences; for a random control also from its draws, and in the book's tables from the seeds |
# | Selectivity, `paper` | a 32-dimensional label embedding, a random new layer and the last layer, trained for one pass |
# | Selectivity, `laptop` | the new layer starts as the identity and the last layer is frozen; 500 steps on at most 30,000 pieces and their 4,000 commonest targets |
#
# (amnesic-limits)=
# ## Limits
#
# - The model must be a Hugging Face masked or causal language model, with a trained head and a fast
#   tokenizer. It runs in float32. The tests cover BERT, RoBERTa, DistilBERT, ELECTRA, DeBERTa, ModernBERT,
#   GPT-2, LLaMA and GPT-NeoX. ALBERT, whose blocks share weights, can be erased only at `head`. A model that
#   scales or caps its logits after its last linear map, as Gemma 2 does, is refused.
# - A property may have 2 to 256 classes, and no more than the vectors have dimensions.
# - Selectivity is tested only at `head`. Under `laptop` it leaves out pieces with rare targets, so compare
#   its accuracies with one another and not with `behaviour`.
# - In one run, each eraser is fitted once and each retraining is done once. The maps of MP and LEACE do not
#   depend on the seed. INLP's held-out rows and the retraining do, and one run's intervals do not cover that.
# - A sentence too long for the model is read in overlapping windows. Each piece is scored, and
#   erased, in the window where it is most central.
# - The vectors of one layer are held in memory. The logits never are, beyond a few hundred rows of them.
#
# ## The answer
#
# If erasure costs more than its controls, the model relies on the *directions* that predict the property. It may be using
# them for [something else that goes with the property](../bridge/clean-heads.py). Read a pass as evidence, and not as proof.
