"""What the pages of Parts III and IV share: our numbers beside the paper's."""

from typing import Any

import pandas as pd

from repro.study import dobrzeniecka as paper
from repro.study.claims.judging import at
from repro.study.display.dot_plots import dots
from repro.study.display.lookup import results
from repro.study.display.markdown import plain
from repro.study.display.output import say, show, tabulate
from repro.study.experiments.amnesic import PROPERTIES, SEEDS, SETTINGS, pooled
from repro.study.experiments.real_text import BERT
from repro.study.experiments.summary import title

METHODS = ["INLP", "MP", "LEACE"]
CORPUS = "UD English EWT"


def load(profile: str, model: str, seeds: Any, **settings: Any) -> pd.DataFrame:
    """Without `seeds`, all that are published, or one for a model that has none published."""
    if seeds is None:
        seeds = SEEDS if (model, profile) == (BERT, "laptop") else 0
    cells = {"setting": SETTINGS, "property": PROPERTIES} | settings
    return results("amnesic", profile, model=model, seed=seeds, **cells)


def line(
    table: pd.DataFrame, label: str, column: str, printed: str | None = None, **where: str
) -> pd.DataFrame:
    """One row of a table: `column` is "part.value", and `printed` the paper's name for it."""
    name, value = column.split(".")
    rows = at(pooled(table, name), **where)
    scale = 100 if value in ("accuracy", "majority", "untrained", "gain") else 1
    ends = {"value": value} | {end: f"{value}_{end}" for end in ("low", "high", "seed_sd")}
    keys = ["setting", "property", "method"]
    found = rows[[*keys, "seeds"]].assign(
        **{k: scale * rows.get(v, rows[value]) for k, v in ends.items()}
    )
    theirs = paper.printed()
    theirs = theirs[keys].assign(paper=theirs.get(printed, float("nan")))
    control = where.get("intervention", where.get("labels", "erased"))
    colour = where["method"] if control in ("erased", "gold", "placebo") else "random"
    return found.merge(theirs, how="left").assign(label=label, colour=colour)


def beside(lines: pd.DataFrame, digits: int = 1, **names: str) -> None:
    """A table for each setting in `names`, under its name. The paper's number is in brackets."""
    number = f"{{:z.{digits}f}}".format
    ours = lines["value"].map(number) + (" ± " + lines["seed_sd"].map(number)).replace(" ± nan", "")
    seeds = lines["seeds"].max()
    over = "one seed" if seeds == 1 else f"mean ± standard deviation over {seeds} seeds"
    cells = lines.assign(cell=ours + lines["paper"].map(" ({:g})".format).replace(" (nan)", ""))
    for setting, name in names.items():
        if len(rows := cells[cells["setting"] == setting]):
            say(f"**{name}** ({over})")
            wide = rows.pivot_table("cell", "label", "property", "first", sort=False)
            tabulate(wide.rename_axis(index=setting).reset_index())


def plot(table: pd.DataFrame, lines: pd.DataFrame, axis: str, *, caption: str, **text: str) -> None:
    seeds, model = table["seed"].nunique(), title(table["model"].iloc[0])
    spread = "One seed; 95% intervals." if seeds == 1 else f"95% intervals over {seeds} seeds."
    notes = f"{plain(model)} on {CORPUS}, not on the paper's treebank. {spread}"
    drawn = lines.drop(columns="colour").assign(corpus=CORPUS, model=model, measure=axis)
    show(
        dots(lines, "setting", "property", axis), caption=f"{caption} {notes}", table=drawn, **text
    )
