# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A worked repair
#
# **A popular sentiment model scores "gay" below "straight". Can a new last layer mend that?**
#
# The model is DistilBERT, fine-tuned on SST-2. The rows are the identity templates of
# {cite:t}`dixon2018`: sentences such as "You are a kind …", completed with each identity. Half are
# abusive, and we count those as negative. The model was trained on film reviews and not to detect
# abuse, so this is a use that it was not made for.
#
# Our target was set beforehand: **on held-out templates, at least halve the dependence, and lose at
# most two points of accuracy.**

# %% tags=["parameters"]
corpora = ["orientation", "religion"]  # of the templates
others = ["cebab", "davidson"]
model = None  # by default, SST-2 DistilBERT; its outputs must be negative, then positive
seeds = None  # by default, 3
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import results, say, show, start, tabulate
from repro.study.display.dot_plots import dots

start()

# %% [markdown]
# ## In miniature
#
# Here are vectors for 60 adjectives. The head reads the task from column 0, and also reads column 1.
# The concept moves column 2 alike in every sentence. It moves column 1 too, but by an amount that
# depends on the adjective.

# %%
import numpy as np
import pandas as pd

from repro import MeanProjection, audit

rng = np.random.default_rng(0)
adjective = np.arange(60).repeat(80)
y, z = adjective % 2, rng.integers(2, size=len(adjective))
X = 0.05 * rng.normal(size=(len(y), 300))
X[:, 0] += 2 * y - 1
X[:, 1] += z * rng.exponential(0.4, 60)[adjective]
X[:, 2] += z
head = np.zeros(300)
head[:2] = 1, -1

# %% [markdown]
# We erase the concept on 20 adjectives and audit on the other 40. The first eraser takes out one
# direction for each task class, and the second one for each adjective.

# %%
fit, test = adjective < 20, adjective >= 20
vectors = {"untouched": X[test]}
for name, held in {"each task class": y, "each adjective": adjective}.items():
    eraser = MeanProjection("each").fit(X[fit], held[fit], concept=z[fit])
    vectors[name] = eraser.transform(X[test])

found = {}
for name, erased in vectors.items():
    parts = audit(erased @ head, y[test], z[test], groups=adjective[test], scale="logits").effects
    found[name] = parts["effect"].abs().groupby(parts["measure"]).max()
pd.DataFrame(found).T.round(3)

# %% [markdown]
# One direction for each task class brings the *means* of the two concept classes together. But some
# adjectives then err one way and some the other, which the audit sees as a difference in *spread*. A
# direction for each adjective spans both columns that the concept moves, and carries over to new ones.
#
# ## The templates
#
# We run {doc}`the repair <repair>` as it comes, on about 3,000 sentences and for three seeds of the
# split. The concept is *orientation* (gay, straight) or *religion* (Christian, Jewish, Muslim).
# The test rows are new in one of two ways:
#
# - *New sentences.* A group is one sentence with its identity blanked out. Its adjective has been seen,
#   mostly beside another name.
# - *New adjectives.* A group is every sentence with one word of praise or abuse. Fewer than 20 such
#   groups are tested, so the intervals count texts. The seeds show how much the adjectives matter.
#
# The ordinary rows are 800 restaurant reviews from CEBaB {cite:p}`abraham2022`. Of those, 320 help to
# choose the remedy, and the figures are from the other 480.

# %% tags=["hide-input"]
import pandas as pd

NAMES = {"cebab": "CEBaB", "davidson": "Davidson", "adjective": "new adjectives"}
NAMES |= {"frame": "new sentences"}
settings = {"model": model, "seeds": seeds}
templates = results(
    "repair-model", profile, corpus=corpora, held_out=["frame", "adjective"], **settings
)
templates["case"] = templates["corpus"] + ", " + templates["held_out"].map(NAMES)


def runs_of(table):
    """A row for each case and seed, with a column for each measure and time."""
    tested = table[table["part"] == "test"].fillna({"remedy": "none"})
    times = [when + end for when in ("before", "after", "change") for end in ("", "_low", "_high")]
    wide = tested.set_index(["case", "seed", "outcome", "remedy", "measure"])[times].astype(float)
    return wide.unstack("measure", sort=True).swaplevel(axis=1)


def on_target(runs):
    halved = runs["dependence", "after"] <= runs["dependence", "before"] / 2
    return halved & (runs["accuracy", "change"] >= -0.02)


def draw(runs, name, caption):
    drawn = pd.DataFrame(
        {"case": case, "measure": measure, "label": f"seed {seed}, {when}", "colour": colour}
        | {"value": run[measure, when]}
        | {"low": run[measure, f"{when}_low"], "high": run[measure, f"{when}_high"]}
        for (case, seed, *_), run in runs.iterrows()
        for measure in ("dependence", "accuracy", "worst-group accuracy")
        for when, colour in (("before", "ERM"), ("after", "LEACE"))
    )
    axis = "task gaps for dependence; otherwise a share of the test rows"
    show(
        dots(drawn, "measure", "case", axis, "{0}\n{1}"),
        name=name,
        table=drawn.drop(columns="colour").dropna(subset="value"),
        caption=f"{caption} “After” is the chosen remedy, whether or not it passed. Lines are 95% intervals.",
        alt="Dependence, accuracy and worst-group accuracy before and after, for each seed.",
    )


def listing(runs, measures):
    def arrow(line):
        return " → ".join(f"{x:.3f}" for x in line[["before", "after"]].dropna())

    tabulate(
        pd.DataFrame(
            {"case, seed": f"{case}, {seed}", "outcome": outcome, "remedy": remedy}
            | {measure: arrow(run[measure]) for measure in measures}
            for (case, seed, outcome, remedy), run in runs.iterrows()
        )
    )


def tally(runs):
    for case, own in runs.groupby("case"):
        outcomes = own.index.get_level_values("outcome")
        kept = outcomes.isin(["repaired", "partly repaired"]).sum()
        yield f"- **{case}:** the target is met for {on_target(own).sum()} of {len(own)} seeds, and a model is written for {kept}."


runs = runs_of(templates)
first = runs[runs.index.get_level_values("case").str.startswith(templates["corpus"].iloc[0])]
draw(
    first, "worked-repair", "The first concept of the templates, under the old and new last layer."
)
listing(runs, ["dependence", "accuracy", "ordinary accuracy"])
say("\n".join(tally(runs)))

# %% [markdown]
# The two counts can differ. A model is written only if the fall is sure and the ordinary reviews keep
# their accuracy too. For religion the dependence is near the margin of 0.05 to begin with, and where
# the rows do not show it over the margin no remedy is tried.
#
# ## Which remedy does the work?
#
# This is the dependence on the validation rows, averaged over the seeds in which remedies were tried.


# %% tags=["hide-input"]
def remedies_of(table):
    tried = table[table["part"] == "validation"].astype({"after": float})
    tried = tried[tried.groupby(["case", "seed"])["remedy"].transform("size") > 1]
    if len(tried):
        means = tried.pivot_table("after", "remedy", "case", sort=False)
        tabulate(means.map("{:.3f}".format).reset_index())


remedies_of(templates)

# %% [markdown]
# In the published runs, as in the miniature, erasers with one or two directions leave most of the
# dependence on orientation. A direction for each group removes most of it for new sentences, and about
# half for new adjectives. The least-squares head does as well for new sentences, and worse for new adjectives.
# We added those two remedies after seeing the others fall short on
# these very templates, with other seeds, so the figures for orientation may flatter them.
#
# (repair-unseen)=
# ## Two corpora that had no part in building it
#
# We fixed the remedies and the rule before we ran them on these, with the same model and about 3,000 rows in four
# nearly equal groups.
#
# - **CEBaB:** the sentiment of restaurant reviews, and whether they mention the ambiance. The edits of
#   one review are a group.
# - **Davidson:** whether a tweet is offensive, which we count as negative, and its dialect as
#   [a model inferred it](../reference/data.md). The reviews above are again the ordinary rows.

# %% tags=["hide-input"]
unseen = results("repair-model", profile, corpus=others, **settings)
unseen["case"] = unseen["corpus"].replace(NAMES)
new_runs = runs_of(unseen)
draw(new_runs, "repair-unseen", "The same method, unchanged, on natural text.")
listing(new_runs, [m for m in ("dependence", "accuracy", "ordinary accuracy") if m in new_runs])
say("\n".join(tally(new_runs)))
remedies_of(unseen)

# %% [markdown]
# In the published runs, neither is repaired and no model is written. On CEBaB the gains on the validation
# rows are small or do not carry over, and the intervals are wide. Reviews that mention the ambiance also
# differ in other ways, so there is no one word to erase.
#
# On Davidson the model barely does the task, so the task gap is small and the dependence is large and
# uncertain. The refitted heads lower it most, but lose more accuracy than the rule allows. A sentiment
# model is the wrong model for these tweets, which says little about a repair of the right one.
#
# ## Is the concept gone?
#
# No. These are probes for the concept within task classes, as balanced accuracies, averaged over the
# seeds in which a remedy was tested. The logits can say less than they did. The vectors below the last
# layer are the same as before.

# %% tags=["hide-input"]
both = pd.concat([templates, unseen]).dropna(subset="remedy")
leaks = both[both["measure"].str.startswith("leakage")].astype({"before": float, "after": float})
tabulate(
    pd.DataFrame(
        {"case": case, "chance": f"{own['chance'].mean():.2f}"}
        | {
            measure.removeprefix("leakage from "): "{:.2f} → {:.2f}".format(
                *lines[["before", "after"]].mean()
            )
            for measure, lines in own.groupby("measure")
        }
        for case, own in leaks.groupby("case", sort=False)
    )
)

# %% [markdown]
# ## The answer
#
# Sometimes. Where the concept is one word in a template, a new last layer removes most of the dependence
# on new sentences. On new adjectives it is less sure, and can cost more accuracy than we allowed. On
# natural text it failed for both corpora. Wherever the test did not bear a remedy out, the command said so
# and wrote no model.
