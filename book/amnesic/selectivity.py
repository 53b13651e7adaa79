# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Do the labels bring it back?
#
# **If we hand BERT the property that we erased, does it recover?**
#
# If it does, the argument goes, the property is all that the eraser took. This is the *selectivity control*.
# {cite:t}`dobrzeniecka2025` append each word's true, or *gold*, label to its erased vector and train a new
# layer. In their Tables 4 and 9, accuracy comes back further after MP and LEACE than after INLP.

# %% tags=["parameters"]
model = "google-bert/bert-base-uncased"
settings = ["unmasked", "masked"]
properties = ["dep", "f-pos", "c-pos"]
seeds = None  # by default, all that are published
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import ledger, start
from repro.study.display.amnesic import METHODS, beside, line, load, plot

start()

# %% [markdown]
# ## In miniature
#
# In [the made-up language](probing.py) we erase part of speech, append a label to each vector, and train
# a new linear head to name the word. The label is the true one, a shuffled one, or nothing. The true one is worth only
# what it adds to the other two.

# %%
import numpy as np
import pandas as pd

from repro import MeanProjection
from repro.probes import LinearProbe
from repro.study.simulations import made_up_words

train, test, head = made_up_words()
eraser = MeanProjection().fit(train.vectors, concept=train.concept)
erased = [eraser.transform(rows.vectors) for rows in (train, test)]
print(f"erased, not retrained: {np.mean(head(erased[1]).argmax(axis=1) == test.target):.1%}")

# %%
gold = [10.0 * pd.get_dummies(rows.concept).to_numpy() for rows in (train, test)]
shuffle = np.random.default_rng(0).permutation
for kind, change in {"no": np.zeros_like, "shuffled": shuffle, "gold": np.copy}.items():
    fitting, scoring = (np.c_[erased[i], change(gold[i])] for i in (0, 1))
    new_head = LinearProbe().fit(fitting, train.target)
    print(f"retrained with {kind} labels: {new_head.score(scoring, test.target):.1%}")

# %% [markdown]
# (amnesic-gold-labels)=
# ## On BERT
#
# The properties are a word's role in the sentence (dep), and its fine and coarse part of speech (f-pos and c-pos).
#
# Retraining took the authors up to twelve hours a case, so ours is smaller. BERT's last layer stays frozen,
# and a new layer below it gets 500 steps on 30,000 pieces. Only their 4,000 commonest words are scored. So
# our accuracies run higher than [those on the whole vocabulary](damage.py), and only their order can be
# compared with the paper's. INLP here trains its probes to convergence. The profile `paper` makes none of
# the cuts.

# %% tags=["hide-input"]
table = load(profile, model, seeds, setting=settings, property=properties)


def retrained(label, value, printed, method, labels):
    return line(table, label, f"selectivity.{value}", printed, method=method, labels=labels)


before = [retrained(f"{m}, before training", "untrained", "amnesic", m, "gold") for m in METHODS]
after = [retrained(f"{m}, gold labels", "accuracy", "gold", m, "gold") for m in METHODS]
beside(pd.concat(before + after), unmasked="Table 4", masked="Table 9")

# %% [markdown]
# These are percentages, with the paper's in brackets. Its figures before training are near zero because
# its new layer probably [starts at random](arithmetic.py). Ours starts by changing nothing.
#
# ## Is it the labels, or the training?
#
# The paper's gold labels take BERT *above* its untouched accuracy, so something other than repair is at
# work. To separate the two, we retrain in the same way with shuffled labels and with none, and do all
# three with nothing erased as well.

# %% tags=["hide-input"]
names = {"none": "not erased"} | {method: method for method in METHODS}
grid = pd.concat(
    retrained(f"{name}, {kind} labels".replace("none", "no"), "accuracy", None, method, kind)
    for method, name in names.items()
    for kind in ("gold", "shuffled", "none")
)
plot(
    table,
    grid,
    "accuracy, %",
    name="amnesic-selectivity",
    caption="Tables 4 and 9, with the baselines that they lack. The labels' own worth is the step "
    "from the two rows without true labels to the row with gold ones.",
    alt="Dot plots of accuracy after retraining, for each eraser with gold, shuffled and no labels. Gold labels are always highest.",
)

# %% [markdown]
# These are the points that gold labels add to retraining without labels.

# %% tags=["hide-input"]
gains = [retrained(name, "gain", None, method, "gold") for method, name in names.items()]
beside(pd.concat(gains), unmasked="Gain, unmasked", masked="Gain, masked")

# %% [markdown]
# In the book's run both matter. Retraining with no labels at all wins back much of what was lost, and
# shuffled labels add nothing to that. Masked, gold labels help even when nothing is erased, since they tell
# the model about the word that it cannot see.
#
# Still, they help more after erasure. The margin is slimmest on unmasked c-pos, where retraining leaves
# little to repair. With gold labels, MP and LEACE end close to the model with nothing erased. INLP does so
# only on c-pos, where it deletes least.
#
# ## The answer
#
# In the book's run, yes after MP and LEACE, and only partly after INLP, as the paper says. But without a
# baseline, its tables credit the labels with what retraining does.
#
# And a recovery does not show that BERT used the property. A label that is tied to the task is a hint of the
# task, so it can make up for {ref}`what erasure took from the task itself <one-idea>`.

# %% tags=["remove-input"]
ledger("amnesic/selectivity")
