# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Inside the collapse
#
# **Why does INLP remove the task, and does it on other corpora?**
#
# Figures 5 and 6 of {cite:t}`kumar2022` follow five quantities through the rounds. Their explanation
# is that the probe reads the task's features, so those are what gets projected out.

# %% tags=["parameters"]
corpora = ["multinli-subset", "happydb", "cebab"]
model = "FacebookAI/roberta-base"
second_model = "google-bert/bert-base-uncased"  # None leaves it out
small_model = "google/bert_uncased_L-2_H-128_A-2"  # None leaves it out
small_corpora = None  # by default, four of the book's, or else `corpora`
kappas = None  # by default, 0.5 to 0.9
profile = "laptop"

# %% tags=["hide-input"]
from repro.study.display import start
from repro.study.display.removal import (
    Commentary,
    clean_classifiers,
    erased,
    erasing,
    floors,
    load,
    plot,
)
from repro.study.experiments.inlp_rounds import SMALL_CELLS
from repro.study.experiments.real_text import BERT, BOOK_CORPORA, ROBERTA

start()
given = (corpora, model, second_model, small_model, small_corpora, kappas, profile)
book = Commentary(
    given == (BOOK_CORPORA, ROBERTA, BERT, SMALL_CELLS["model"], None, None, "laptop")
)

# %% [markdown]
# ## In miniature
#
# Here the vectors hold the task and no concept at all. We follow their norm, the head's accuracy, and the
# accuracy of the probe that is about to be projected out.

# %%
import numpy as np

from repro import Inlp

rng = np.random.default_rng(0)
task = rng.integers(2, size=4000)
concept = np.where(rng.random(4000) < 0.8, task, 1 - task)
X = rng.normal(size=(4000, 8))
X[:, 0] += 6 * task - 3

inlp = Inlp(4, tolerance=None, steps=None).fit(X[:2000], concept=concept[:2000])
for done, probe in enumerate(inlp.probes_):
    left = inlp.after(done).transform(X[2000:])
    print(
        f"after {done} rounds: norm {np.linalg.norm(left, axis=1).mean():.1f},",
        f"task {np.mean((left[:, 0] > 0) == task[2000:]):.2f},",
        f"probe {probe.score(X[2000:], concept[2000:]):.2f}",
    )

# %% [markdown]
# ## At full size
#
# Each encoder is fine-tuned in full with the concept held fixed. That does not prove it clean, so we
# measure its *dependence*: how far the concept moves its log-odds within a task class, as a share of the
# gap between the classes.


# %% tags=["hide-input"]
def five_measures(table, name, finding):
    clean_classifiers(table)
    plot(
        erasing(table),
        x="round",
        measures=["norm", "accuracy", "psi", "probe_accuracy", "probe_psi"],
        lines="kappa",
        columns="corpus",
        floors=floors(table, "corpus"),
        name=name,
        caption=f"INLP with one epoch of Adam for each probe. {book.only(finding)}",
        alt="Five rows of curves over rounds of INLP: norm, task accuracy, task spuriousness, probe accuracy and probe spuriousness.",
    )


five_measures(
    load("inlp-text", profile, corpus=corpora, model=model, kappas=kappas),
    "inlp-five",
    "Kumar's Figures 5 and 2d to 2f. The norm and the task accuracy fall together. At high κ the first "
    "probes score a little under κ and have a high ψ: they are reading the task.",
)

# %% tags=["remove-input"]
book.say("""
    Read the rows together. The first projections take a large bite from the norm, so they remove
    directions with much variance. Those carry the task, and its accuracy goes with them. The probe
    falls to chance a few rounds later.

    The two stand-ins give the paper's picture at its sharpest. Their classifiers show no clear dependence
    on the concept, and INLP spares them at κ = 0.5. At every higher κ, it takes them to chance.

    Two cautions. The task's ψ rises here because the classifier is collapsing on *all* rows, and ψ
    cannot tell that from a reliance on the concept. And MultiNLI's classifier is not clean, so the verdicts
    leave it out. It leans on negation, so the task's direction predicts the concept even at κ = 0.5, and
    INLP does some damage there too. It reaches chance only from κ = 0.7.
""")

# %% [markdown]
# ## With a second encoder

# %% tags=["hide-input"]
book.say(r"""
    The paper's Figure 6 changes to BERT, and with it the learning rate, from $10^{-5}$ to
    $5 \times 10^{-5}$. The probes take the same rate. Both encoders were fine-tuned in mixed precision,
    except for RoBERTa on HappyDB.
""")
if second_model:
    five_measures(
        load("inlp-text", profile, corpus=corpora, model=second_model, kappas=kappas),
        "inlp-five-bert",
        "Kumar's Figure 6. As before, the norm and the task accuracy fall together.",
    )
book.say("""
    The stand-ins collapse again at every κ above 0.5. This time κ = 0.5 is not safe either: it holds out for
    some rounds, and then fails for some seeds. The probe there is at chance from the start, and these runs
    have no stopping rule.

    On MultiNLI, BERT is the weaker classifier, and most values of κ leave it a little above chance. At κ = 0.9
    the first round takes it far *below* chance: the projection has reversed the head's score on most rows.
""")

# %% [markdown]
# ## Other erasers, and a retrained head
#
# With a small encoder we can add MP, LEACE and the revised text's Figure 9, in which the head trains for
# one more epoch after each round of INLP.

# %% tags=["hide-input"]
if small_model:
    theirs = small_corpora or (SMALL_CELLS["corpus"] if corpora == BOOK_CORPORA else corpora)
    small = load(
        "inlp-text", profile, corpus=theirs, model=small_model, head_epochs=1, kappas=kappas
    )
    clean_classifiers(small)
    plot(
        erased(small),
        x="kappa",
        measures=["accuracy", "psi"],
        lines="method",
        columns="corpus",
        name="inlp-small",
        caption=f"A small encoder after MP, LEACE, one random direction, or {small['round'].max():g} rounds "
        "of INLP.",
        alt="Task accuracy and spuriousness against kappa after each eraser, on each corpus.",
    )
book.say("""
    Davidson's classifier and CEBaB's meet the premises. On both, INLP and MP take the frozen head to about
    chance from κ = 0.6, and do much damage even at 0.5. LEACE's cost grows with κ, from about nothing at 0.5.
    Retraining the head after INLP recovers less and less, and at κ = 0.9 over a fifth of the accuracy stays
    lost, as the revised text says. HappyDB agency's classifier is not clean, and so small an encoder barely
    learns MultiNLI's hypotheses.

    We have not run RoBERTa or BERT on the first three corpora. `repro run inlp-text --set head_epochs=1
    --set model=FacebookAI/roberta-base --set corpus=happydb-agency,multinli-hypotheses,davidson` does.
""")
book.ledger("removal/inlp-encoders")

# %% [markdown]
# ## The answer

# %% tags=["remove-input"]
book.answer("""
    The probe follows the task, and INLP removes whatever the probe follows. That ruins classifiers which
    show no clear dependence on the concept.
""")
