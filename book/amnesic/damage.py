# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # What does the model lose?
#
# **Does erasing grammar cost BERT more than deleting as many random directions?**
#
# This is the *information control*, and the heart of {cite:t}`dobrzeniecka2025`. An eraser *passes* if it does
# clearly more harm than its random control. In their Tables 2 and 8, MP and LEACE always pass. INLP fails on a
# word's role in the sentence (dep) and on its fine part of speech (f-pos), and passes on the coarse one (c-pos).

# %% tags=["parameters"]
model = "google-bert/bert-base-uncased"
settings = ["unmasked", "masked"]
properties = ["dep", "f-pos", "c-pos"]
authors_properties = None  # those run with the authors' INLP; by default, the same
seeds = None  # by default, all that are published
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study import dobrzeniecka as paper
from repro.study.display import ledger, results, show, start, tabulate
from repro.study.display.amnesic import METHODS, beside, line, load, plot
from repro.study.display.dot_plots import dots
from repro.study.experiments.amnesic import pooled

start()

# %% [markdown]
# ## In miniature
#
# In [the made-up language](probing.py), a head names the word that lies nearest to a vector. We erase part of
# speech with MP, and count the words that it still gets right. The control deletes as many directions at random.

# %%
from repro import MeanProjection
from repro.erasure import RandomProjection
from repro.study.simulations import made_up_words

train, test, head = made_up_words()
eraser = MeanProjection().fit(train.vectors, concept=train.concept)
control = RandomProjection(eraser.rank_).fit(train.vectors)
versions = {
    "not erased": test.vectors,
    "MP": eraser.transform(test.vectors),
    "random": control.transform(test.vectors),
}
right = {name: head(vectors).argmax(1) == test.target for name, vectors in versions.items()}
for name, hits in right.items():
    print(f"{name}: {hits.mean():.1%}")

# %% [markdown]
# (amnesic-authors)=
# ## On BERT
#
# INLP here is the authors' version, in which one probe makes a single pass over the rows in each round. It has one
# seed.
#
# It gets two controls. The paper's deletes rounds × classes directions, the *nominal* count. INLP's directions overlap, so
# the number of dimensions that it really deletes, its *rank*, is smaller. The second control has that rank.

# %% tags=["hide-input"]
ours = load(profile, model, seeds, setting=settings, property=properties)
theirs = results(
    "amnesic-authors",
    profile,
    model=model,
    setting=settings,
    property=authors_properties or properties,
)
table = pd.concat([ours.query("method != 'INLP'"), theirs.query("method == 'INLP'")])


def behaviour(value):
    kinds = {"{}": ("erased", value), "random, as {}": ("random, nominal", f"random {value}")}
    rows = [
        line(table, label.format(m), f"behaviour.{value}", printed, method=m, intervention=kind)
        for m in METHODS
        for label, (kind, printed) in kinds.items()
    ]
    rows.insert(
        2,
        line(
            table, "random, INLP's rank", f"behaviour.{value}", method="INLP", intervention="random"
        ),
    )
    return pd.concat(rows)


untouched = line(table, "not erased", "behaviour.accuracy", "accuracy", method="none")
accuracy = pd.concat([untouched, behaviour("accuracy")])
plot(
    table,
    accuracy,
    "pieces named correctly, %",
    name="amnesic-damage",
    caption="The paper's Tables 2 and 8. An eraser passes if its grey control scores higher than it does. "
    "INLP has one seed.",
    alt="Dot plots of accuracy after each eraser and its random controls. MP and LEACE lose a little and their controls nothing. INLP and its controls lose much.",
)
beside(accuracy, unmasked="Table 2, accuracy", masked="Table 8, accuracy")

# %% [markdown]
# The paper's numbers are in brackets. It also gives the *KL divergence*, which measures how far the model's whole
# distribution over words has moved. At 0 it has not moved.

# %% tags=["hide-input"]
beside(behaviour("kl"), 2, unmasked="Table 2, KL", masked="Table 8, KL")

# %% [markdown]
# (amnesic-equal-rank)=
# ## Does INLP fail?
#
# Here are the points of accuracy that INLP costs *beyond* each control, with 95% intervals. It passes where the whole
# interval is above zero. Two other versions stand beside the authors'. One does not stop when its probe fails, but runs for
# 20 rounds. The other trains each probe to convergence.

# %% tags=["hide-input"]
versions = {
    "the authors'": (theirs, "INLP"),
    "20 rounds": (theirs, "INLP, 20 rounds"),
    "converged": (ours, "INLP"),
}
controls = {"random, nominal": "the paper's control", "random": "a control of its rank"}
rows = []
for version, (runs, method) in versions.items():
    sizes = pooled(runs, "directions").query(f"method == {method!r}")
    excess = pooled(runs, "controls").query("control in @controls")
    for r in sizes.merge(excess, on=["setting", "property", "method"]).itertuples():
        text = f"{100 * r.excess:z.1f} ({100 * r.excess_low:z.1f} to {100 * r.excess_high:z.1f})"
        rows.append(
            (
                f"{version}, {r.setting} {r.property}",
                f"{r.rank:.0f} ({r.nominal:.0f})",
                controls[r.control],
                text,
            )
        )
wide = pd.DataFrame(rows, columns=["INLP", "rank (nominal)", "control", "text"])
tabulate(
    wide.pivot_table(
        "text", ["INLP", "rank (nominal)"], "control", "first", sort=False
    ).reset_index()
)

# %% [markdown]
# In the book's run, INLP fails only where the nominal count nears BERT's 768 dimensions, so that the paper's control
# leaves next to nothing. Against a control of its own rank, the very same eraser passes by a wide margin. So the
# failures belong to the control.
#
# Masked, the authors' INLP does not fail here. Its probe gives up after fewer rounds than theirs did, perhaps because
# our sample is far smaller, and so the control is smaller too. Run for up to 20 rounds, INLP passes on neither dep nor
# f-pos, as in the paper.
#
# ## Which words pay?
#
# The paper's Table 3 says that erasing c-pos mainly harms *function words*: conjunctions, determiners and pronouns.
# That table [seems to rest on ten sentences](arithmetic.py). Ours has the whole test set, and the INLP that converges.
# In the treebank's tags, those three are CCONJ, DET and PRON. SYM is symbols, and PART is mostly *to* and *not*.

# %% tags=["hide-input"]
lost = pooled(load(profile, model, seeds, setting=settings, property="c-pos"), "categories")
lost = lost.assign(label=lost["category"], colour=lost["method"], value=100 * lost["drop"])
lost = lost.eval("low = value - 100 * drop_seed_sd").eval("high = 2 * value - low")
printed = paper.CATEGORIES.melt("category", var_name="method", value_name="paper").assign(
    setting="masked"
)
lost = lost.merge(printed, how="left").sort_values(["setting", "method", "value"], ascending=False)
show(
    dots(lost, "setting", "method", "points of accuracy lost"),
    name="amnesic-categories",
    caption="The paper's Table 3: the cost of erasing c-pos, by part of speech. Bars are a standard deviation over "
    "seeds. The paper names no setting, but its accuracies are far too low for the unmasked one.",
    alt="Points lost by each part of speech under three erasers. Conjunctions, determiners and particles lose most, and nouns little.",
    table=lost.filter(
        ["setting", "method", "category", "n", "before", "value", "low", "high", "paper"]
    ).assign(model=model),
)

# %% [markdown]
# There is a reason that needs no grammar. An eraser deletes the differences between class means. A class with one
# dominant word, such as *and* or *the*, has almost that word's vector for its mean, so erasing the class erases the word.
# The mean of thousands of nouns is like none of them.
#
# The made-up language has no grammar at all. Its classes differ only in size: 2 determiners, 5 pronouns, 40 verbs and
# 80 nouns.

# %%
for tag in ("DET", "PRON", "VERB", "NOUN"):
    rows = test.concept == tag
    before, after = right["not erased"][rows].mean(), right["MP"][rows].mean()
    print(f"{tag}: from {before:.0%} to {after:.0%}")

# %% [markdown]
# ## How far do the vectors move?
#
# The paper's Tables 7 and 12 look at the vectors themselves. They give the nominal count of directions, the fall in the
# rank of the matrix of test vectors, and the mean cosine between a vector and its erased self. With $k$ classes, MP and LEACE
# delete {ref}`k − 1 dimensions <mp-rank>`. The paper's rank that *rises* is [an effect of how it is measured](arithmetic.py).

# %% tags=["hide-input"]
counts = pd.concat(
    line(table, f"{label}, {m}", f"directions.{value}", value.replace("_", " "), method=m)
    for label, value in {"directions": "nominal", "rank lost": "rank_change"}.items()
    for m in METHODS
)
beside(counts, 0, unmasked="Table 12, counts", masked="Table 7, counts")
plot(
    table,
    behaviour("cosine"),
    "mean cosine",
    name="amnesic-geometry",
    caption="The cosines of the paper's Tables 7 and 12. At 1 the vectors have not turned at all. INLP has one seed.",
    alt="Dot plots of the cosine between original and erased vectors. It is lowest for INLP and highest for LEACE.",
)

# %% [markdown]
# In the book's run, LEACE turns the vectors least: it is built to move them least. Yet it and MP turn them far more than as many random
# directions do. Class means lie along directions in which the vectors vary much, and a random direction has only the
# average. So the information control is easy to beat, and {ref}`even a nonsense property beats it <placebo>`.
#
# ## The answer
#
# In the book's run, yes, for all three erasers. MP and LEACE do far less harm than INLP, as the paper says. Where INLP
# fails, it is against a control that deletes more than it does.

# %% tags=["remove-input"]
ledger("amnesic/damage")
