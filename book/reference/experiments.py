# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Running the experiments
#
# **How do I rerun a result, and what will it cost?**
#
# An experiment is a grid of *cells*. A cell is one configuration with its table, stored as one JSON
# file. The package ships the cells that the book shows, so reading or building the book needs no
# corpus, model or network.
#
# ## Rerun a page
#
# Every page with code has a cell of parameters, which [papermill sets](../install.md#rerun-a-page).
# The page uses a published cell where one matches. Otherwise it computes the cell into your cache,
# from [the data](data.md), and it says which happened. The page's prose and its verdicts always
# describe the published cells. In Python, `results` does the same and gives you the rows:

# %% tags=["parameters"]
profile = "laptop"  # whose costs the table below lists

# %%
from repro.study.display import results, start

start()
rows = results("inlp-synthetic", kappa=0.9)
rows.iloc[:3, :6]

# %% [markdown]
# ## Run a grid
#
# ```bash
# repro run --profile smoke
# repro run inlp-synthetic --set kappa=0.55,0.95 --set noise=0 --out tables
# repro verify inlp-synthetic --sample 2
# ```
#
# | Profile | For | Size |
# |---|---|---|
# | `smoke` | tests | generated text and a two-layer BERT; seconds a cell |
# | `laptop` | this book, and the default | the paper's encoders on two CPU cores |
# | `paper` | a GPU | up to 8,000 training and 2,000 test rows, all layers, 20 epochs |
#
# `--device` names a device, and by default a GPU is used if there is one. `--scheduler` spreads
# the cells over [a cluster](performance.py). The `paper` profile has not been run, and every published
# cell comes from a CPU.
#
# On a CPU with native bfloat16, a whole base-size encoder trains in mixed precision, as on such a GPU.
#
# A stopped run loses at most the cell in progress, and each finished fine-tune is kept. Two
# runs may share a cache. The cache is the folder `REPRO_CACHE`, or else your platform's cache folder
# under `probing-repro`, and it is safe to delete. A base-size encoder takes about 0.5 GB there for each
# fine-tune, and up to 1.5 GB for each corpus's activations.
#
# ## The experiments and their cost

# %% tags=["remove-input"]
from dataclasses import fields

import pandas as pd

from repro.study.display import say, tabulate
from repro.study.experiments import EXPERIMENTS
from repro.study.runs import published

costs, stages_counted, devices = [], set(), set()
for name, experiment in EXPERIMENTS.items():
    grid = [published().read(name, experiment.key(config)) for config in experiment.grid(profile)]
    records = [cell.provenance for cell in grid if cell]
    stages = {key: seconds for record in records for key, seconds in record["stages"].items()}
    seconds = sum(record["seconds"] for record in records)
    seconds += sum(stages[key] for key in stages.keys() - stages_counted)
    stages_counted |= stages.keys()
    devices |= {record["device"] for record in records}
    costs.append(
        {
            "repro run …": name,
            "what it shows": experiment.summary,
            "cells published": f"{len(records)} of {len(grid)}",
            "minutes for those": f"{seconds / 60:.1f}" if records else "",
        }
    )
tabulate(pd.DataFrame(costs))
say(
    f"Times are wall-clock, on shared two-core machines that differ in speed by over a factor of two ({'; '.join(sorted(devices))}). A fine-tune or an encoding "
    "that several experiments share is counted under the first."
)

# %% [markdown]
# `--set` takes these settings:

# %% tags=["remove-input"]
say(
    "\n".join(
        f"- **{name}**: " + ", ".join(f"`{field.name}`" for field in fields(experiment.config))
        for name, experiment in EXPERIMENTS.items()
    )
)

# %% [markdown]
# A setting replaces its value in every cell of the grid. `top_layers=-1` trains the whole encoder,
# embeddings included. The one exception is `model`: some cells are meant for one model alone, so setting
# another leaves them out, and the command says so. They are the smallest BERT's in `adversarial-text`,
# `from-clean-text` and `inlp-text`, and MiniLM's in `adversary-strength`, which always trains the whole
# encoder. MiniLM's take about an hour each: `--set model=google/bert_uncased_L-2_H-128_A-2` runs without them.
# Three of them share HappyDB agency and differ in their values of λ. Each repeats the baselines, so group that
# table by `strength` too, and do not count the repeats as further seeds.
#
# ## Keys and provenance
#
# A cell's key is a hash of the experiment's name, its version, and the settings that differ from their
# defaults. A file or folder enters by its content. The device does not enter at all. So a new setting
# leaves old keys valid, but whoever changes a default or a table's meaning must raise the version.
#
# Only `repro run --publish`, in a checkout, writes to `src/repro/study/results/`. Each cell there has a format
# version, a checksum, numbers to five digits, the commit, the package versions, the device, the seconds, and hashes
# of its corpus and pretrained weights. Cells that share a fine-tuned encoder record a hash of that too.
#
# `repro verify` recomputes published cells, reusing any cached fine-tune. It reports *other input
# data* if the input hashes differ. Otherwise a cell *agrees* if no number moved more than the experiment's
# tolerance, taken relative for numbers above 1.
#
# Each round of INLP with converged probes magnifies the last one's rounding error, so on another processor
# the late rounds of a single run differ. Such a cell *agrees over seeds* if every mean over seeds, which is
# what the book reports, moved by less than the tolerance or its standard error. Anything else *disagrees*.
# Fine-tuning a whole encoder again gives another model, so expect those cells to differ, unless its
# weights are in your cache.

# %% tags=["remove-input"]
say(
    "The tolerances are: "
    + ", ".join(f"{name} {e.tolerance:g}" for name, e in EXPERIMENTS.items())
    + "."
)
