# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The claims ledger
#
# **What does each paper claim, and did it hold?**

# %% tags=["parameters", "remove-cell"]
paper = ""  # "Kumar" or "Dobrzeniecka" narrows the ledger

# %% tags=["remove-input"]
from repro.study.display import claims_of, ledger, main_claims, start

start()
main_claims(paper)


def rows(folder=""):
    return [row for row in claims_of(folder) if row.source.startswith(paper)]


# %% [markdown]
# A main claim may rest on several of the rows below: one for each part of a theorem, or for each
# corpus. Where they differ, the brackets count them. {ref}`The last section <verdicts>` says what
# the verdicts mean.
#
# ## Find a claim
#
# Open a row to see what the paper says, what we found, and the rule that decides between them.
# Kumar's results have {ref}`the revised text's numbers <concordance>`.
#
# ```{claims-filter}
# ```
#
# ## Theory

# %% tags=["remove-input"]
ledger(rows("theory/"))

# %% [markdown]
# ## Removal experiments

# %% tags=["remove-input"]
ledger(rows("removal/"))

# %% [markdown]
# ## Amnesic probing

# %% tags=["remove-input"]
ledger(rows("amnesic/"))

# %% [markdown]
# ## Erasers against the truth

# %% tags=["remove-input"]
ledger(rows("bridge/"))

# %% [markdown]
# (verdicts)=
# ## How a verdict is reached
#
# We judge a claim as its paper states it, by the paper's own definitions and, where it is known, by
# the authors' recipe. A row whose source is "This book" tests a statement that neither paper makes.
# Definitions, assumptions and sketches claim nothing, so they have no row.
#
# ### A theorem or an argument
#
# | Verdict | Meaning |
# |---|---|
# | holds | We prove it, or it survives a test that could break it. |
# | holds with a condition | It is true but for an exact tie, which the slightest change to the data undoes. Or its words allow two natural readings, and it is true under one. Or, for an argument that we test by experiment, it is true in only some of the cases. |
# | fails as stated | An example meets its hypotheses and breaks its conclusion, and needs no tie to do so. For a paper's claim, the [errata](errata.md) give the repair. |
#
# These grades were defined with the exceptions already known.
#
# Besides its proof, each lemma and theorem has a check in code. The check must pass on every random
# instance of the statement, as repaired if it needs repair. It must also *fail* on one adverse case:
# a control that breaks a hypothesis, or the exception, or the counterexample. Otherwise the row says
# "not reproduced", and the book does not build.
#
# ### An experiment
#
# A row's *rule* lists conditions on our results. Each is met, not met, or *open*, when its interval
# is too wide to tell.
#
# | Verdict | Meaning |
# |---|---|
# | reproduced | Every condition is met. |
# | partly reproduced | At least one is met, and at least one is not. |
# | not reproduced | None is met, and none is open. |
# | inconclusive | An open condition could still change the verdict. Noise counts neither for a paper nor against it. |
#
# A range written with ± is a 95% interval over seeds. For the spuriousness score ψ, it also holds
# the error of the test set, which every seed shares. "Higher" and "lower" mean that the interval of
# the difference excludes zero. Rules are fixed before their runs, and one that was rewritten after
# its result was known says so.
#
# ### The ledger as data
#
# `repro claims` prints these rows, and `repro claims --json` gives them to a program, with the keys
# `source`, `claim`, `paper`, `ours`, `verdict`, `page`, `rule`, `setup`, `revised` and `evidence`.
# There `source` has the numbers of Kumar's *early* text, unless it says "revised". Both read
# verdicts that ship with the package. In a checkout, `repro claims --publish` judges every row
# again, and a test fails if the published rows are out of date.
