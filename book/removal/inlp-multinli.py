# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # INLP in a fine-tuned encoder
#
# **Does INLP also ruin a fine-tuned transformer?**
#
# Following {cite:t}`kumar2022`, we fine-tune a whole encoder on rows *without* the concept, freeze it,
# and erase the concept from its pooled output.

# %% tags=["parameters"]
corpus = "multinli-subset"
model = "FacebookAI/roberta-base"
kappas = None  # by default, 0.5 to 0.9
seeds = None
rounds = None
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import say, start, tabulate
from repro.study.display.removal import Commentary, by_eraser, clean_classifiers, load, plot

start()
usual = ("multinli-subset", "FacebookAI/roberta-base", None, None, None, "laptop")
book = Commentary((corpus, model, kappas, seeds, rounds, profile) == usual)

# %% [markdown]
# ## In miniature
#
# Fine-tuning stretches the task's direction, and leaves the concept in a faint one. Which of the two a
# probe points along depends on how long it trains. Its first step from zero follows the gap between the
# class means, and at convergence it has allowed for each direction's variance.

# %%
import numpy as np

from repro.probes import LinearProbe

rng = np.random.default_rng(0)
task = rng.integers(2, size=4000)
concept = np.where(rng.random(4000) < 0.8, task, 1 - task)
X = (4 * np.c_[task, concept] + rng.normal(size=(4000, 2))) * [1, 0.1]

directions = {
    "first step": X[concept == 1].mean(0) - X[concept == 0].mean(0),
    "converged": LinearProbe().fit(X, concept).coef_[0].numpy(),
}
for name, direction in directions.items():
    w = direction / np.linalg.norm(direction)
    erased = X - np.outer(X @ w, w)
    accuracy = np.mean((erased[:, 0] > 2) == task)  # the head reads the first column alone
    print(f"{name}: removes {w.round(2)}, and task accuracy is then {accuracy:.2f}")

# %% [markdown]
# ## The clean classifier

# %% tags=["hide-input"]
table = load(
    "inlp-text", profile, corpus=corpus, model=model, kappas=kappas, seeds=seeds, rounds=rounds
)
book.say("""
    In MultiNLI {cite:p}`williams2018`, hypotheses with a negation are often contradictions. The task is
    to detect contradiction, the concept is negation, and the encoder is RoBERTa. The paper trains on
    8,000 rows of the full corpus; we use half as many, from [a partial copy](../reference/data.md).
""")
clean = table[table["round"] == 0].iloc[0]
say(
    f"It was trained on {clean.clean_rows:,} rows for {clean.clean_epochs} epochs, and tested on "
    f"{clean.test_rows:,}. *Dependence* is how far the concept moves its log-odds within a task class, "
    "as a share of the gap between the classes."
)
clean_classifiers(table)
accuracies = {
    "task": [0, 1],
    "accuracy without the concept": [clean.task_00, clean.task_10],
    "accuracy with it": [clean.task_01, clean.task_11],
}
tabulate(pd.DataFrame(accuracies))

# %% tags=["remove-input"]
book.say("""
    So "clean" describes its training, not its behaviour. It never saw the four negation words in a
    hypothesis while fine-tuning, yet it leans towards *contradiction* when one is there. RoBERTa knows
    them from pretraining, and the training pairs still contain *not*. Negated contradictions may also
    simply be easier.

    The paper's claim is about a classifier that ignores the concept, so this page cannot test it.
    [The next](inlp-encoders.py) does, on two corpora where the check passes. This one shows how much
    turns on the probe. A faithful removal should leave accuracy near the balanced figure, at any κ.
""")

# %% [markdown]
# ## Erasing the concept

# %% tags=["hide-input"]
probes = {"INLP, Adam": "one epoch of Adam", "INLP, converged": "trained to convergence"}
plot(
    table.assign(probe=table.eraser.map(probes)).dropna(subset="probe"),
    x="round",
    measures=["accuracy", "probe_accuracy"],
    lines="kappa",
    columns="probe",
    name="inlp-multinli",
    caption="INLP with brief and with converged probes. "
    + book.only(
        "The first panel is Kumar's Figure 2d. With brief probes, accuracy collapses within three "
        "rounds, and further at high κ. With converged probes the task survives 20 rounds, but so does "
        "the concept."
    ),
    alt="Task accuracy and probe accuracy over rounds of INLP, for brief and for converged probes.",
)

# %% tags=["remove-input"]
book.say(r"""
    One epoch at a rate of $10^{-5}$ is what the revised text states, and it gives the paper's picture.
    At high κ the first probe scores a little under κ, as a probe that reads only the task would. The paper
    takes this to mean that the encoder has no negation feature.

    Ours has one: a converged probe reads negation well even at κ = 0.5. The brief probe had merely not
    found it. As in the miniature, it follows the task, while a converged probe favours directions with
    little variance. Projecting those out hardly moves the vectors, so INLP is then gentle but slow.
""")

# %% [markdown]
# ## Would a more precise eraser help?
#
# Here is task accuracy after other erasers, fitted on the same samples, with the standard deviation over
# seeds in brackets. MP and LEACE remove a single dimension.

# %% tags=["hide-input"]
by_eraser(table, "accuracy")

# %% tags=["remove-input"]
book.say("""
    Random directions cost next to nothing, so the damage is not from lost dimensions. MP, which removes
    the gap between the class means by design, does in one step what the brief probes do in three. LEACE
    costs less than either.
""")
book.ledger("removal/inlp-multinli")

# %% [markdown]
# ## The answer

# %% tags=["remove-input"]
book.answer("""
    At high κ, yes, when its probes are trained as briefly as the paper's. With converged probes, twenty
    rounds neither ruin the task nor remove the concept. MP and LEACE both damage the task at high κ. But
    this classifier does depend on negation, so its loss is no false alarm.
""")
