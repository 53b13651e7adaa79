# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A worthy adversary
#
# **When the adversary does its best, does the model still use the concept?**
#
# {cite:t}`kumar2022` say that it does. A fair test needs data on which plain training learns a shortcut, an
# adversary that keeps up with the encoder, and an encoder that is free to change.

# %% tags=["parameters"]
corpora = ["happydb-agency", "multinli-hypotheses", "davidson"]
model = "google/bert_uncased_L-2_H-128_A-2"
kappas = [0.5, 0.7, 0.9]
seeds = None
profile = "laptop"

# %% tags=["hide-input"]
import pandas as pd

from repro.study.display import curves, show, start, tabulate
from repro.study.display.dot_plots import dots
from repro.study.display.removal import Commentary, floors, load, plot, premises, survived
from repro.study.experiments.adversary_strength import (
    BETWEEN_CELL,
    GENTLE_CELL,
    KAPPAS,
    MINILM_CELLS,
)
from repro.study.experiments.real_text import SHORTCUT_CORPORA
from repro.study.experiments.summary import adversary_by_epoch, difference, psi, title
from repro.study.experiments.synthetic_text import SMALLEST_MODEL

start()
usual = (SHORTCUT_CORPORA, SMALLEST_MODEL, KAPPAS, None, "laptop")
book = Commentary((corpora, model, kappas, seeds, profile) == usual)

# %% [markdown]
# ## In miniature
#
# The task shows weakly in the first column, and the concept strongly in the second.

# %%
import torch
from torch import nn
from torch.nn.functional import cross_entropy

torch.manual_seed(0)
task = torch.randint(2, (4000,))
concept = torch.where(torch.rand(4000) < 0.9, task, 1 - task)
X = torch.randn(4000, 2) + torch.stack([2 * task - 1, 4 * concept - 2], dim=1)
train, test = torch.arange(4000).chunk(2)
minority = test[task[test] != concept[test]]

# %% [markdown]
# Under [gradient reversal](adversarial-synthetic.py), the adversary shares the encoder's optimiser. The encoder
# can then beat it by flipping the concept's direction, or by shrinking it. The *strong* adversary reads
# standardised vectors, and takes three fast steps of its own, on the last four batches, for each step of the
# encoder.

# %%
for strength in (0, 0.5, 1):
    torch.manual_seed(0)
    encoder, head, adversary = nn.Linear(2, 1), nn.Linear(1, 2), nn.Linear(1, 2)
    optimiser = torch.optim.Adam([*encoder.parameters(), *head.parameters()], lr=0.01)
    its_own, recent = torch.optim.Adam(adversary.parameters(), lr=0.1), []
    for rows in train.split(50) * 5:
        h = encoder(X[rows])
        standard = (h - h.mean(0)) / h.std(0)
        recent = [*recent[-3:], (standard.detach(), concept[rows])]
        seen, labels = map(torch.cat, zip(*recent, strict=True))
        for _ in range(3):
            its_own.zero_grad()
            cross_entropy(adversary(seen), labels).backward()
            its_own.step()
        hidden = cross_entropy(adversary(standard), concept[rows])
        optimiser.zero_grad()
        (cross_entropy(head(h), task[rows]) - strength * hidden).backward()
        optimiser.step()

    correct = head(encoder(X[minority])).argmax(1) == task[minority]
    print(f"λ = {strength}: minority accuracy {correct.float().mean():.2f}")

# %% [markdown]
# For an encoder of your own, the library has both:
#
# ```python
# from repro.models import TextClassifier
#
# fitted = TextClassifier(name, strength=0.3, adversary="strong").fit(texts, y, concept=z)
# fitted.adversary_accuracy_  # in each epoch
# ```
#
# Choose `strength` on validation rows: a value that suits one encoder {ref}`can ruin another <larger-encoder>`.
#
# ## The premises
#
# We train the whole encoder for five epochs. Each adversary has four values of λ, and
# {ref}`a rule <choosing-strength>` picks one on validation rows, with the first seed. The book's
# runs choose it at κ = 0.9, and keep it at every κ. *Shortcut* is how far
# ERM's minority accuracy lies under the clean models'. *Kept up* gives the adversary's accuracy in its worst
# epoch, and *survived* the classifier's balanced accuracy afterwards.

# %% tags=["hide-input"]
adversaries = {"paper": "gradient reversal", "strong": "strong adversary"}


def methods(rows):
    rows = rows[(rows["head"] == "own") & ~rows.method.str.endswith("passed over")]
    return rows.assign(method=rows.method.replace({"erm": "ERM", **adversaries}))


def check_premises(rows):
    against = rows[rows.strength > 0]
    checks = [
        {"corpus": title(corpus), "adversary": method, "λ": f"{runs.strength.iloc[0]:g}"}
        | premises(rows[rows.corpus == corpus], runs)
        | {"survived": survived(runs)}
        for (corpus, method), runs in against.groupby(["corpus", "method"], sort=False)
    ]
    tabulate(pd.DataFrame(checks))


table = methods(
    load("adversary-strength", profile, corpus=corpora, model=model, kappa=kappas, seeds=seeds)
)
top = table[table.kappa == table.kappa.max()]
check_premises(top)
against = top[top.strength > 0]
by_epoch = adversary_by_epoch(against).stack().rename_axis([None, "epoch"])
plot(
    against.join(by_epoch.reset_index("epoch", name="adversary_accuracy")),
    x="epoch",
    measures=["adversary_accuracy"],
    lines="method",
    columns="corpus",
    name="adversary-epochs",
    caption=f"Each adversary's accuracy on batches that it has yet to learn from, at κ = {top.kappa.max():g}.",
    alt="The accuracy of two adversaries in each epoch, on each corpus.",
)
book.say("""
    Gradient reversal is outrun on every corpus. For whole epochs its adversary is wrong on most rows, which
    happens only if the encoder keeps flipping the concept's direction. The strong adversary never falls under
    chance.

    HappyDB agency and MultiNLI's hypotheses have a real shortcut. Davidson's tweets have little: their task
    is easy without the dialect. And on the hypotheses, even the clean model is barely above chance, so we
    show those numbers but judge nothing by them. The verdicts thus rest on one corpus.
""")

# %% [markdown]
# ## What is left of the shortcut
#
# Two kinds of repair run beside the adversaries. *Group-balanced* training draws the four groups equally often
# {cite:p}`idrissi2022`. The erasers are fitted on ERM's vectors, under ERM's own head: plain LEACE, and LEACE
# [conditioned on the task](../reference/erasers.md) in two ways.

# %% tags=["hide-input"]
plot(
    table,
    x="kappa",
    measures=["minority", "balanced", "psi", "probe_accuracy"],
    lines="method",
    columns="corpus",
    floors=floors(top, "corpus"),
    name="adversary-strength",
    caption="Every method on one scale. The probe is a fresh one, trained and scored at that κ.",
    alt="Minority accuracy, balanced accuracy, spuriousness and a fresh probe's accuracy against kappa, for eight methods on each corpus.",
)

# %% [markdown]
# Here are the numbers at the highest κ. A probe can score κ from the task alone, so the last column has one that
# is trained and scored at κ = 0.5.

# %% tags=["hide-input"]
means = {
    "minority": "minority",
    "balanced": "balanced",
    "probe_accuracy": "fresh probe",
    "balanced_probe": "at κ = 0.5",
}


def list_means(rows):
    for corpus, part in rows.groupby("corpus", sort=False):
        numbers = [
            {title(corpus): method, "ψ": "" if method == "clean" else psi(runs)}
            | {n: f"{runs[c].mean():.2f}" * int(runs[c].notna().all()) for c, n in means.items()}
            for method, runs in part.groupby("method", sort=False)
        ]
        tabulate(pd.DataFrame(numbers))


list_means(top)
book.say("""
    On HappyDB agency, the strong adversary takes away more than half of ERM's mean ψ, at no cost in balanced
    accuracy. Three seeds cannot tell what is left from zero. The concept itself is fainter but not gone: a
    probe at κ = 0.5 still reads it well above chance. Gradient reversal helps on no corpus.

    Group-balanced training reaches about the same ψ, with a better balanced accuracy and no λ to choose.
    The conditioned erasers do less, and keep the task. Plain LEACE brings ψ to zero or below on the first two
    corpora, but that is no clean repair: on HappyDB agency it is paid for by the majority, and on Davidson's
    tweets it wrecks a good classifier.
""")

# %% [markdown]
# (larger-encoder)=
# ## A larger encoder
#
# The smallest BERT has two layers, and the paper's encoders twelve. With the book's parameters, we repeat κ = 0.9
# on all-MiniLM-L6-v2, which has six, for the two corpora with a shortcut. λ is chosen afresh.

# %% tags=["hide-input"]
if book.applies:
    minilm = [load("adversary-strength", profile, **cells) for cells in (MINILM_CELLS, GENTLE_CELL)]
    first, second = map(methods, minilm)
    gentle = second[second.method == adversaries["strong"]].assign(method="strong, smaller λ")
    larger = pd.concat([first, gentle], ignore_index=True)
    check_premises(larger)
book.say("""
    Gradient reversal is outrun again. The strong adversary keeps up, but the classifier does not survive it: at
    all four values of λ it ends near chance, on both corpora. A classifier that guesses has a ψ of its own, so
    that tests nothing. Our rules had no premise for this, and read ψ = 0.30 on HappyDB agency as reliance on the
    concept. We added the premise, and ran that corpus again with λ of 0.003, 0.01 and 0.03, fixed beforehand.

    On the hypotheses the clean model scores 0.599, just short of our 0.6, so they again decide nothing.
""")

# %% tags=["hide-input"]
if book.applies:
    points = curves.over_seeds(larger, "method", ["psi", "balanced", "balanced_probe"], "corpus")
    points["corpus"] = points.corpus.map(title)
    drawn = points.assign(
        label=points.method,
        colour=points.method.replace("strong, smaller λ", adversaries["strong"]),
        value=points["mean"],
        low=points["mean"] - points.deviation,
        high=points["mean"] + points.deviation,
    )
    show(
        dots(drawn, "measure", "corpus", "mean over seeds", "{1}\n{0}"),
        name="adversary-minilm",
        caption="Every method in all-MiniLM-L6-v2, at κ = 0.9. Lines are one standard deviation over "
        f"{larger.seed.nunique()} seeds. MultiNLI is a partial copy.",
        alt="Dot plots of spuriousness, balanced accuracy and a fresh probe's accuracy, for each method on two corpora.",
        table=points,
    )
    list_means(larger)
book.say("""
    At λ = 0.03 the classifier survives, and every premise holds on HappyDB agency. The result is the paper's: ψ
    stays clearly positive, it is not clearly under ERM's, and a fresh probe scores about κ. So the small BERT's
    gain does not carry over.

    Group-balanced training has a lower mean ψ and a higher balanced accuracy than either adversary on HappyDB
    agency, though three seeds leave its interval wide.

    Was λ just too small? We fixed two more values, 0.05 and 0.07, and would have said yes if ψ fell clearly under
    ERM's at the one chosen. Here is the strong adversary on HappyDB agency, at every λ we tried.
""")

# %% tags=["hide-input"]
if book.applies:
    tried = pd.concat([*minilm, load("adversary-strength", profile, **BETWEEN_CELL)])
    tried = tried[tried.method.str.startswith("strong") & (tried.corpus == BETWEEN_CELL["corpus"])]
    shown = {"psi": "ψ", "balanced": "balanced", "adversary": "adversary, last epoch"}
    numbers = [
        {"λ": f"{strength:g}", "seeds": len(runs)}
        | {name: f"{runs[column].mean():.2f}" for column, name in shown.items()}
        for strength, runs in tried.groupby("strength")
    ]
    tabulate(pd.DataFrame(numbers))
    between = tried[tried.strength == 0.05]
    erm = second[second.method == "ERM"]
    book.say(f"""
        The rule chose 0.05, where ψ is {psi(between)}, under ERM's by {difference(erm, between, "psi")}.
        So the answer is no. Up to there the adversary still reads the concept. From 0.07 it is at chance, and
        so is the task. No value beat the adversary and kept the task, though most have only one seed.
    """)

# %% tags=["hide-input"]
book.say("""
    The rows on every λ compare single means with the noise floor, and most values of λ have one seed. They are
    weaker evidence than the rows on the chosen λ, which have an interval.
""")
book.ledger("removal/adversary-strength")

# %% [markdown]
# ## The answer

# %% tags=["remove-input"]
book.answer("""
    In MiniLM, yes, at each λ we tried that spares the task.
    In the small BERT, less than before, and we cannot say whether at all. Both answers rest on
    one corpus. The paper's adversary is outrun by both encoders, and the strong one can ruin the task. So record
    the adversary's accuracy and the task's, and try group-balanced training first.
""")
