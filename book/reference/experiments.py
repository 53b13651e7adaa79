# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Running the experiments
#
# **How do I rerun a result, what will it cost, and where did the published one come from?**
#
# An experiment is a grid of settings. One combination of settings, with the table that it gives, is a *cell*, and
# is stored as one JSON file. The package ships the cells that the book shows, so reading or building the book needs
# no corpus, model or network.
#
# ## Rerun a page
#
# Every page with code has [parameters](#every-pages-parameters), which [papermill sets](../install.md#rerun-a-page).
# The page uses a published cell where one matches. Otherwise it computes the cell into your cache, from
# [the data](data.md), and it says which happened. Figures and tables follow your parameters, but the ledger's
# verdicts are always about the published cells. In Python, `results` does the same and gives you the rows:

# %% tags=["parameters"]
profile = "laptop"  # whose costs the table below lists

# %%
from repro.study.display import results, start

start()
rows = results("scrub-decoder", seed=0)
rows[["intervention", "rank", "loss"]]

# %% [markdown]
# ## Run a grid
#
# ```bash
# repro run --profile smoke
# repro run inlp-synthetic --set kappa=0.55,0.95 --set noise=0 --out tables
# ```
#
# | Profile | For | Size |
# |---|---|---|
# | `smoke` | tests | generated text and a tiny model; seconds a cell |
# | `laptop` | this book, and the default | the papers' models on two CPU cores |
# | `paper` | a GPU | more rows, layers and epochs. It has not been run |
#
# `--set` replaces a setting in every cell of the grid, and commas give several values. Some cells are meant for one
# model alone, so setting another `model` leaves them out, with a warning. `top_layers=-1` trains a whole encoder,
# embeddings included.
#
# `--device` names a device, and by default a GPU is used if there is one. `--scheduler` spreads the cells over
# [a cluster](performance.py#a-cluster). On a CPU with native bfloat16, a whole base-size encoder trains in mixed
# precision, as on a GPU.
#
# A stopped run loses at most the cell in progress, and each clean encoder's weights are kept. Two runs may share a cache.
# The cache is the folder `REPRO_CACHE`, or else `probing-repro` in your platform's cache folder, and it is safe to
# delete. A base-size encoder takes about 0.5 GB there for each fine-tune, and up to 1.5 GB for each corpus's vectors.
#
# ## The experiments and their cost
#
# Times are wall-clock, on shared two-core machines that differ in speed by over a factor of two. A fine-tune or an
# encoding that several experiments share is counted under the first.

# %% tags=["remove-input"]
from dataclasses import fields

import pandas as pd

from repro.study.display import say, tabulate
from repro.study.experiments import EXPERIMENTS
from repro.study.runs import published

costs, counted = [], {}
for name, experiment in EXPERIMENTS.items():
    grid = [published().read(name, experiment.key(config)) for config in experiment.grid(profile)]
    records = [cell.provenance for cell in grid if cell]
    seconds = sum(record["seconds"] for record in records) - sum(counted.values())
    counted |= {
        key: time
        for record in records
        for key, time in record["stages"].items()
        if key not in counted
    }
    costs.append(
        {
            "repro run …": name,
            "cells published": f"{len(records)} of {len(grid)}",
            "minutes for those": f"{(seconds + sum(counted.values())) / 60:.1f}" if records else "",
        }
    )
tabulate(pd.DataFrame(costs))

# %% [markdown]
# This is what each one shows, its settings, and the tolerance to which it is [verified](#check-a-published-cell):

# %% tags=["remove-input"]
say(
    "\n".join(
        f"- **{name}**: {each.summary}. Settings: {', '.join(field.name for field in fields(each.config))}. Tolerance: {each.tolerance:g}."
        for name, each in EXPERIMENTS.items()
    )
)

# %% [markdown]
# (provenance)=
# ## Where a published cell comes from
#
# `repro run --publish`, in a checkout, writes a cell to `src/repro/study/results/`. Every cell there was computed on a
# CPU, and keeps only the rows that the book uses. It holds its numbers to five digits, a format version and a checksum. It also records the commit, the package
# versions, the device, the seconds, and hashes of its corpus and pretrained weights. Cells that share a fine-tuned
# encoder record a hash of that too. Three cells on RoBERTa, of `inlp-text` and `probe-text`, name a commit that this
# repository does not hold.
#
# A cell's file is named by its *key*: a hash of the experiment's name, its version, and the settings that differ from
# their defaults. A file or folder enters by its content, and the device does not enter at all. So a new setting leaves
# old keys valid, but whoever changes a default or a table's meaning must raise the version.
#
# ## Check a published cell
#
# ```bash
# repro verify inlp-synthetic --sample 2
# ```
#
# That computes published cells again, reusing any cached fine-tune, and says one of four things about each.
#
# | Outcome | Means |
# |---|---|
# | other input data | the hash of a corpus or of a model's weights differs |
# | agrees | no number moved by more than the tolerance, taken as relative for numbers above 1 |
# | agrees over seeds | single runs moved, but no mean over seeds moved by more than both the tolerance and its standard error |
# | disagrees | anything else |
#
# Single runs move because training, and each round of INLP, magnify a processor's rounding error. The book reports means
# over seeds. Fine-tuning a whole encoder again gives another model, so expect those cells to differ unless its weights
# are in your cache.
#
# ## Every page's parameters
#
# They stand in each page's first code cell. The book lists their defaults here.
