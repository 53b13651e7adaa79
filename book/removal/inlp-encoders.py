# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # INLP in real encoders
#
# **Does INLP also ruin a clean classifier of real text?**
#
# A fine-tuned encoder has hundreds of dimensions, and INLP removes one in each round, so twenty rounds
# sound harmless. But fine-tuning piles the task's signal into a few directions. Those directions are
# also the best guess at a correlated concept, so they are the first that a probe finds.

# %% tags=["parameters"]
corpora = ["multinli-subset", "happydb", "cebab"]
model = "FacebookAI/roberta-base"
second_model = "google-bert/bert-base-uncased"  # None leaves it out
# For the authors' own probe. None leaves either model out.
label_model = "FacebookAI/roberta-base"
label_corpus = "multinli-subset-substring"
label_seeds = 10
small_model = "google/bert_uncased_L-2_H-128_A-2"
small_corpora = ["cebab"]
kappas = None  # by default, 0.5 to 0.9
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import ledger, start, tabulate
from repro.study.display.removal import erased, load, logs, means, plot
from repro.study.experiments.summary import dependence, starts, title

start()

# %% [markdown]
# ## In miniature
#
# Of these 200 dimensions, one holds the task and none holds the concept. We remove three directions: at
# random, or those that INLP finds.

# %%
import numpy as np

from repro.erasure import Inlp, RandomProjection
from repro.probes import LinearProbe

rng = np.random.default_rng(0)
task = rng.integers(2, size=8000)
concept = np.where(rng.random(8000) < 0.8, task, 1 - task)
Z = rng.normal(size=(8000, 200))
Z[:, 0] += 6 * task - 3
train, test = Z[:4000], Z[4000:]

head = LinearProbe().fit(train, task[:4000])
inlp = Inlp(3, tolerance=None).fit(train, concept=concept[:4000])
for eraser in (RandomProjection(3).fit(train), inlp):
    accuracy = head.score(eraser.transform(test), task[4000:])
    print(f"{type(eraser).__name__} removes {eraser.rank_}: accuracy {accuracy:.2f}")

# %% [markdown]
# ## At full size
#
# As in the paper, the whole encoder is fine-tuned on rows with the concept held fixed, and then frozen
# with its head. In each round a new probe trains for one epoch, and its direction is projected out.

# %% tags=["hide-input"]
models = [name for name in (model, second_model) if name]
table = load("inlp-text", profile, corpus=corpora, model=models, kappas=kappas)
rounds = table.query("eraser == 'INLP, Adam'")
layout = {"x": "round", "lines": "kappa", "columns": "corpus"}
measures = ["accuracy", "probe_accuracy"]
alt = "Task and probe accuracy over rounds of INLP, one curve for each kappa."
caption = "INLP on clean encoders, as in Kumar's Figures 3d to 3f and 6 (early 2d to 2f and 5)."
first = rounds[rounds.model == model]
plot(first, **layout, measures=measures, name="inlp-five", caption=caption, alt=alt)

# %% tags=["hide-input"]
if second_model:
    second = rounds[rounds.model == second_model]
    caption = "The same in a second encoder, as in Kumar's Figure 7 (early 6)."
    plot(second, **layout, measures=["accuracy"], name="inlp-five-bert", caption=caption, alt=alt)

# %% [markdown]
# Those figures of the paper have three more measures, which we give at the highest κ. ψ is the share of
# accuracy lost on the minority, the rows where task and concept disagree. A probe's ψ is near 1 when it
# reads the task in place of the concept.

# %% tags=["hide-input"]
ends = first[first["round"].isin([0, first["round"].max()]) & (first.kappa == first.kappa.max())]
means(ends, ["corpus", "round"], ["norm", "psi", "probe_psi"])

# %% [markdown]
# ## What the book's run shows
#
# **The first probe reads the task.** Its accuracy rises with κ, and it fails on the minority. So INLP
# removes the task, and the vectors shrink, though not to zero. On HappyDB and CEBaB, RoBERTa ends at
# chance for every κ above 0.5, and is spared at 0.5. BERT is more fragile, and in some seeds it falls
# even there. On MultiNLI both fall less far than in the paper, and reach chance only at high κ.
#
# We lack the paper's tweets, but the first author's logs hold runs on them. They tell the same story.

# %% tags=["hide-input"]
plot(
    logs().query("method == 'INLP'"),
    **layout,
    measures=measures,
    name="inlp-logs",
    caption="One run for each κ on the paper's Twitter corpora, from the first author's [public "
    "logs](https://github.com/BigBang0072/debugging). It is the experiment of Figures 3e and 3f, "
    "but may not be the runs drawn there. The probe starts untrained.",
    alt=alt,
)

# %% [markdown]
# (how-clean)=
# ### How clean is clean?
#
# The paper calls a classifier clean because the concept never varied while it was trained. That gives
# it no reason to use the concept, but none to ignore it. Here is $d/s$ before any erasure: how far
# {ref}`the concept moves the score <one-idea>` within a task class, over how far the task does.

# %% tags=["hide-input"]
found = starts(table).groupby(["corpus", "model"], sort=False).apply(dependence)
tabulate(found.rename("d/s").rename(title).reset_index())

# %% [markdown]
# The stand-ins' classifiers are close to clean. MultiNLI's score negated hypotheses higher, although
# they never saw one. Negation often *is* how a sentence contradicts another, so they may be right to.
# Either way, the stand-ins are the purer test.
#
# ### With the authors' own probe and label
#
# The authors' code differs from the runs above in two ways. It keeps one probe from round to round. And
# it calls a hypothesis negated if it holds "no", "never" or "negation" anywhere, so that "know" and
# "another" count. We repeat the experiment their way, and also let the head train for an epoch after
# each round. On CEBaB the encoder is a small BERT, with three seeds.

# %% tags=["hide-input"]
their_way = {"probe": "kept", "head_epochs": 1, "kappas": kappas}
cases = [
    {"model": label_model, "corpus": label_corpus, "seeds": label_seeds},
    {"model": small_model, "corpus": small_corpora},
]
if runs := [load("inlp-text", profile, **case, **their_way) for case in cases if case["model"]]:
    heads = pd.concat(runs, ignore_index=True)
    heads = heads.assign(
        accuracy=heads.accuracy[heads.eraser == "INLP, Adam"],
        retrained=heads.accuracy[heads.eraser == "INLP, head retrained"],
    )
    plot(
        heads,
        **layout,
        measures=["accuracy", "retrained"],
        name="inlp-authors",
        caption="The authors' probe, with the head frozen, and retrained as in Kumar's Figure 9.",
        alt="Task accuracy over rounds of INLP, with a frozen and a retrained head.",
    )

# %% [markdown]
# On CEBaB the result is the same, and retraining does not save the head at high κ. On MultiNLI, RoBERTa
# is near chance within ten rounds from κ = 0.7 up, as in the paper. But later rounds give some accuracy
# back, most of all at low κ, so the runs do not all *end* at chance. Retraining the head helps at low κ,
# and hardly at 0.9.
#
# ### Is it only INLP?
#
# MP and LEACE remove a single direction, in one step. Here they meet the same clean classifiers.

# %% tags=["hide-input"]
plot(
    erased(table[table.model == model]),
    x="kappa",
    measures=["accuracy"],
    lines="method",
    columns="corpus",
    name="damage-roberta",
    caption="A clean classifier after each eraser, and after removing one direction at random.",
    alt="Task accuracy against kappa, after INLP, MP, LEACE and a random direction.",
)

# %% [markdown]
# They do harm too, and it grows with κ. Any eraser that hides a correlated concept must take some of
# the task with it, or make the head use the concept in reverse, however precise it is. [Part IV](../bridge/law.py) works out how much.
#
# ## The answer, from the book's run
#
# Yes. Twenty rounds of INLP take a good classifier to chance when κ is high, and the cause is the
# correlation, not any use of the concept. Each encoder was fine-tuned once, on half the paper's rows
# or fewer, so the bands do not show how another fine-tune would differ.

# %% tags=["remove-input"]
ledger("removal/inlp-encoders")
