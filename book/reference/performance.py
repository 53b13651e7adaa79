# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Speed and scale
#
# **How fast is `repro` beside the tools that you would otherwise use?**
#
# ```bash
# make benchmark
# ```
#
# That times each piece of work beside a peer, in one run, and fails if their answers differ. The two take turns. A
# *ratio* is the peer's time over ours, so above 1 we are faster. We give its median over the turns, with the lowest
# and the highest. There are few turns, as the table says, and the machine is shared.

# %% tags=["parameters"]
device = "cpu"  # whose published figures to show

# %% tags=["remove-input"]
import json

import pandas as pd

from repro.errors import InputError
from repro.study.display import say, start, tabulate
from repro.study.runs import published

start()
records = {
    group: json.loads(path.read_text("utf-8"))
    for group in ("scrub", "erasers", "bert", "amnesic", "audit", "book", "scale")
    if (path := published().folder / "benchmarks" / f"{device}-{group}.json").exists()
}
if not records:
    raise InputError(f"No benchmark has been published for the device {device!r}.")
pairs = pd.DataFrame(row for r in records.values() for row in r["rows"] if "beside" in row)
assert pairs["agrees"].all()
outcome = pd.Series("missed", pairs.index)
outcome[pairs["ratio"] >= pairs["target"]] = "met, but not in every turn"
outcome[pairs["lowest"] >= pairs["target"]] = "met"
columns = {
    "work": pairs["work"],
    "beside": pairs["beside"],
    "seconds: ours, peer": [f"{p.ours:g}, {p.peer:g}" for p in pairs.itertuples()],
    "ratio": [f"{p.ratio:.3g} ({p.lowest:.3g} to {p.highest:.3g})" for p in pairs.itertuples()],
    "turns": pairs["repeats"],
    "target": pairs["target"].map("{:.2g}, ".format) + outcome,
}
for row in pairs.query("work.str.startswith('scrub') and target == 1").itertuples():
    say(
        f"Like for like, `scrub` runs at {row.ratio:.2f} times the speed of concept-erasure's scrubber."
    )
tabulate(pd.DataFrame(columns))
say(
    "\n".join(
        "- `{group}`: {hardware}, {threads} threads, at commit {commit!s:.7}.".format(
            group=group, **record
        )
        for group, record in records.items()
    )
)

# %% [markdown]
# Those are the groups of benchmarks, which `python -m benchmarks --only` picks among. `--publish` stores a run for this
# page, with its packages' versions.
#
# The erasers are timed on Gaussian vectors in float32, and concept-erasure runs without shrinkage, so that both find
# the same map. Encoding, scoring and INLP use bert-base-uncased on the test file of UD English EWT. **"The authors'
# loop" is our rewrite of INLP's published loop, not their code.** This is how the answers compared:

# %% tags=["remove-input"]
tabulate(pairs.drop_duplicates(["work", "evidence"])[["work", "evidence"]])

# %% [markdown]
# ## How near the machine's limit
#
# The same run measures how fast the machine multiplies square float32 matrices, and how fast it reads the
# vectors once. LEACE cannot be faster than $n d^2$ operations at the first rate, nor MP than one reading.

# %% tags=["remove-input"]
if "limit" in pairs:
    limited = pairs.dropna(subset="limit").drop_duplicates("work")
    shares = limited["share"].map("{:.0%}".format)
    tabulate(limited[["work", "limit"]].assign(**{"share of the limit reached": shares}))

# %% [markdown]
# ## Where the time goes
#
# Scrubbing
# : **The pair with a tiny vocabulary is the like-for-like one.** concept-erasure's scrubber also works out the model's
#   loss, which cannot be switched off, and with 32,000 words that is most of its time. Both must run each block once
#   on each token, which is most of the time that is left. Beyond that, ours does more. It fits one eraser more, at the
#   last norm. It keeps class sums in float64, and [spares the first token](scrubbing.md#a-decoders-first-token). And it
#   keeps the activations on disk, and enters the model's own code again for each eraser, which is the price of
#   memory that hardly grows with the corpus, and of knowing no architecture by name. The model is a LLaMA with random weights. The peer's version
#   0.2.4 does not run on transformers 5, so the benchmark bridges three calls. The two agree once ours is made to
#   treat the first token as any other.
#
# LEACE
# : Nearly all is the sum of $x x^\top$. We compute little over half of it, since it is symmetric, with products in
#   float32 and totals in float64. Directions of very little variance are then measured again in float64.
#   The rest is a pass for the mean and for $\Sigma_{xz}$, in float64.
#
# MP
# : It reads each row once. But it converts the row to float64, subtracts an origin, and gathers class sums
#   and variances, which is what keeps rare classes exact at any offset. A plain sum in float32 does none
#   of that and runs at the speed of memory, so we show it beside the sum in float64.
#
# INLP
# : The authors' loop projects all the rows in each round, and gives the probe one pass of SGD. We never
#   project the rows. One covariance is kept across the rounds, and it turns a gradient into nearly a
#   Newton step, so a large problem gets two steps a round. What remains is those steps, and an
#   eigendecomposition of the space that is left. With `loss="squared"` a round needs no steps at all.
#
# A folded model
# : It has the original's layers, and at most some more biases. So the target is the same speed, to within 5%.
#
# Scoring
# : An eraser of rank $r$ changes the logits by a product of rank $r$, so the decoder runs once for all
#   erasers. What remains is that thin product and a softmax over the vocabulary, which each eraser needs
#   for an exact KL.
#
# `repro amnesic`
# : The whole command is timed, imports included, beside the same command of the last release. The blocks below a layer
#   run once, and those above take all the controls as one batch. The two controls that decide nothing run only with
#   `--out` or `--json`. What remains is mostly exact work: for each of twelve maps, the upper blocks and a logit for each
#   of 50,257 words. The rest is the probes, the encoding and the imports.
#
# Encoding
# : Sentences are sorted by length, so that little work goes on padding.
#
# The audit
# : Past 10,000 rows it [flips the signs of block totals](../practice/calibration.py), and does not shuffle
#   rows. So the resampling costs the same at any size.
#
# The book
# : Importing torch takes longer than most pages do. On Linux the build imports it once, and forks each page's kernel
#   from that process. Elsewhere each kernel starts bare.
#
# ## Past memory
#
# MP, LEACE and SPLINCE keep only sums, so they [fit a file or a stream](erasers.md#in-batches-shards-and-files)
# of any length. Here is a memory-mapped file of 768 columns, at two sizes, one run each. Memory is the
# rise in what the process holds. It leaves out the file's own pages, which the system drops as it needs
# to. The file was in the system's cache, so a slow disk would add to these times. For `scrub` a row is
# a token, and the vectors are one layer's activations, which wait on disk. Its memory is not quite flat:
# the texts and their labels stay in it, and so do the tokens of the 2,048 texts that are read together.

# %% tags=["remove-input"]
if "scale" in records:
    scale = pd.DataFrame(records["scale"]["rows"])
    columns = {"rows": scale["rows"].map("{:,}".format), "seconds": scale["seconds"]}
    sizes = {"vectors, MB": scale["file"], "memory, MB": scale["memory"]}
    tabulate(scale[["work"]].assign(**columns, **sizes).sort_values("work", kind="stable"))
else:
    say("This has not been measured on this device.")

# %% [markdown]
# ## A GPU
#
# Erasers and probes work on the device of their input. Encoding, training and the experiments take
# `device`, or `--device`, and by default use a GPU if there is one. Training there is in mixed precision.
#
# ```{warning}
# **None of this has run on a GPU.** Every figure in the book comes from a CPU.
# ```
#
# The tests do apply erasers and edits, and score them, on torch's fake CUDA tensors, which catch a tensor on the
# wrong device, or a value read back to the host. Fitting cannot be checked so, since it reads values: the
# search for a probe's weights reads a few numbers at each step, though never the rows. On a machine with
# a GPU, this compares every part with the CPU, and publishes the benchmarks for `-p device cuda`:
#
# ```bash
# make gpu
# ```
#
# It installs and downloads nothing. It uses `.venv` if that is there, and otherwise `python3`, which needs only these:
#
# ```bash
# pip install torch transformers scikit-learn pandas pyarrow charset-normalizer psutil pytest
# ```
#
# Without concept-erasure, the pairs that need it are left out. `make gpu DEVICE=cpu` is a rehearsal at toy sizes, which
# the tests run in a Python that sees no other package.
#
# ## A cluster
#
# `repro run --scheduler ADDRESS` hands the missing cells to the workers of a
# [Dask](https://distributed.dask.org) scheduler. It needs the extra `cluster`; a plain run needs no Dask.
#
# ```bash
# dask scheduler --host 127.0.0.1 --no-dashboard &
# CUDA_VISIBLE_DEVICES=0 dask worker tcp://127.0.0.1:8786 --nthreads 1 --memory-limit 0 &
# CUDA_VISIBLE_DEVICES=1 dask worker tcp://127.0.0.1:8786 --nthreads 1 --memory-limit 0 &
# repro run audit-calibration --profile smoke --scheduler tcp://127.0.0.1:8786
# ```
#
# Start one worker for each GPU. A worker runs one cell at a time, and needs the same version of `repro`
# and the same data as you. Cells are stored on your machine as they arrive. If a worker dies, another
# repeats its cell. The tests kill one of two workers mid-run, and get the serial run's table. Dask runs
# whatever code it is sent, so keep its port on a network that you trust.
#
# On Slurm, [dask-jobqueue](https://jobqueue.dask.org) starts the workers. **This recipe is untested.**
#
# ```python
# import subprocess
#
# from dask_jobqueue import SLURMCluster
#
# with SLURMCluster(
#     cores=1,
#     job_cpu=8,
#     memory="48GB",
#     walltime="12:00:00",
#     job_extra_directives=["--gres=gpu:1"],
#     job_script_prologue=["export REPRO_DATA=/shared/data OMP_NUM_THREADS=8"],
# ) as cluster:
#     cluster.scale(jobs=4)
#     subprocess.run(["repro", "run", "--profile", "paper", "--scheduler", cluster.scheduler_address])
# ```
