# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A sharper eraser, a clearer test
#
# **Does BERT use grammar when it names a word, and which eraser should we ask with?**
#
# *Amnesic probing* {cite:p}`elazar2021` erases a property from a model's vectors, and watches what the
# model can no longer do. {cite:t}`dobrzeniecka2025` run it on BERT with [three erasers](../background/erasers.py).
# Their result: **MP and LEACE erase a property with far less damage than INLP, and so give a clear
# answer where INLP gives none.**
#
# Their task is to name each *piece* of a text, a word or a part of one, from the vector that BERT's last
# linear layer reads. *Unmasked*, BERT has seen the piece. *Masked*, it has seen only the rest of the
# sentence. They erase three properties of the piece's word:
#
# - **c-pos**, its coarse part of speech, such as *noun*;
# - **f-pos**, its fine part of speech, such as *plural noun*;
# - **dep**, its role in the sentence, such as *subject*.
#
# ## The argument
#
# Deleting any directions from a vector does some harm. So a fall in accuracy counts only if it is greater
# than the fall from deleting as many directions at random. That is [the information control](../background/controls.py).
#
# MP and LEACE delete a few dozen of BERT's 768 directions. So few random ones cost almost nothing, and
# any harm stands out. INLP deletes hundreds, and then the control does great harm too.

# %% tags=["parameters"]
property = "f-pos"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from repro.study.display import METHOD_COLOURS, main_claims, results, say, show, start
from repro.study.experiments.amnesic import PROPERTIES, pooled

start()
theirs = results("amnesic-authors", property=PROPERTIES)
mp = results("amnesic", property=PROPERTIES).query("method == 'MP'")
runs = pooled(pd.concat([theirs, mp]), "behaviour")
runs = runs.query("intervention not in ['dropout', 'placebo']").eval("accuracy = 100 * accuracy")
case = runs.query("property == @property").set_index(["method", "intervention"])

figure, ax = plt.subplots(figsize=(6, 4))
blind = runs.query("intervention != 'erased'").sort_values("rank")
ax.plot("rank", "accuracy", ".-", data=blind, color="grey", label="random directions")
for method, marker in {"INLP": "^", "MP": "o", "LEACE": "s"}.items():
    point = case.loc[method, "erased"]
    ax.plot(
        point["rank"], point["accuracy"], marker, color=METHOD_COLOURS[method], ms=9, label=method
    )
for kind, label in {
    "random": "a control of INLP's size",
    "random, nominal": "the paper's control",
}.items():
    point = case.loc["INLP", kind]
    ax.plot(point["rank"], point["accuracy"], "kx" if "," in kind else "k+", ms=11, label=label)
ax.set(xlabel="directions deleted, of 768", ylabel="pieces named correctly, %", ylim=(0, 100))
ax.legend(loc="lower left")
show(
    figure,
    name="amnesic-argument",
    caption=f"Erasing {property} from unmasked BERT, with the authors' erasers. An eraser's harm beyond "
    "chance is its distance below the grey line. One seed, on the treebank UD English EWT.",
    alt="Accuracy falls slowly and then steeply with the number of random directions deleted. All three erasers lie below that line.",
    table=runs[["property", "method", "intervention", "rank", "accuracy"]],
)

# %% tags=["remove-input"]
rank, score = case["rank"], case["accuracy"]
say(
    f"**A worked case.** Untouched, BERT names {score['none', 'none']:.0f}% of the pieces. MP erases "
    f"{property} by deleting {rank['MP', 'erased']:.0f} directions, and leaves {score['MP', 'erased']:.0f}%. "
    f"As many random directions leave {score['MP', 'random']:.0f}%.\n\n"
    f"INLP deletes {rank['INLP', 'erased']:.0f} directions, and leaves {score['INLP', 'erased']:.0f}%. "
    f"The paper's control for it leaves {score['INLP', 'random, nominal']:.0f}%. But that control deletes "
    f"{rank['INLP', 'random, nominal']:.0f} directions, because it counts INLP's overlapping directions as "
    f"if they were all distinct. A control of INLP's true size leaves {score['INLP', 'random']:.0f}%."
)

# %% [markdown]
# ## How it held up
#
# We reran the paper's tables on the same BERT. Its treebank is licensed, so ours is another. Each verdict
# below counts one claim about one table.

# %% tags=["remove-input"]
main_claims("Dobrzeniecka")

# %% [markdown]
# **The main result held.** All three erasers [take most of the property from a probe](probing.py). MP and
# LEACE do so at [far less cost than INLP](damage.py), and the true labels
# [repair more of what they take](selectivity.py).
#
# **The result about INLP's control did not.** Unmasked, with the authors' INLP, we get their finding: on dep
# and f-pos, their control does as much harm as INLP. But that is because
# [it deletes more than INLP does](arithmetic.py). Against a control of its own size,
# {ref}`INLP passes on every property <amnesic-equal-rank>`. Masked, where ours stops after fewer rounds than theirs, it
# passes their control too, unless it is made to run on. INLP is a blunt eraser, but not a random one.
#
# The next two pages prove what MP, LEACE and a random control do to vectors. The last one
# [runs the test on your own model](your-model.py).
#
# ## The answer
#
# Ask with MP or LEACE. They show that BERT needs the *directions* along which a word's grammar can be read.
#
# That is less than needing the grammar. Part of speech is tied to which word comes, as a concept is tied to
# a task when κ is far from ½. So {ref}`hiding it from a probe can cost some of the task <one-idea>`, whether or
# not the model looks at it. [Part IV](../bridge/clean-heads.py) shows a model that ignores a concept passing
# both controls.
