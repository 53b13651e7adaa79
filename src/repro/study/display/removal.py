"""What the pages of Part II share: scored tables, the authors' logs, and curves over seeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from repro.study.display import curves, lookup
from repro.study.display.markdown import plain
from repro.study.display.output import say, show, tabulate
from repro.study.experiments import summary
from repro.study.experiments.inlp_rounds import INLP
from repro.study.experiments.summary import title

_METHODS = {INLP: "INLP", "MP": "MP", "LEACE": "LEACE", "random, as MP": "random"}
_LEARNT = 0.6  # balanced accuracy below which a classifier is too near chance to judge by
_HARM = 0.02
_MARGIN = 0.05  # the dependence that the audit allows


def load(name: str, profile: str, **settings: Any) -> pd.DataFrame:
    """`results`, with accuracy and ψ added."""
    return summary.scored(lookup.results(name, profile, **settings))


def logs() -> pd.DataFrame:
    """Kumar's runs on tweets, from the first author's public logs, under our column names."""
    table = pd.read_csv(Path(__file__).parents[1] / "quoted" / "kumar-logs.csv")
    names = {label: name for name, label in curves.LABELS.items()}
    return table.rename(columns=names).assign(corpus="Twitter-" + table["corpus"])


def plot(
    table: pd.DataFrame,
    *,
    x: str,
    measures: Sequence[str],
    lines: str,
    columns: str | None = None,
    caption: str,
    **text: str,
) -> None:
    """Show curves over seeds. The figure's CSV also names what is the same in all of them."""
    points = curves.over_seeds(table, x, measures, lines, columns)
    figure = curves.panels(points, x, measures, lines, columns)
    for key in ("corpus", "model", "recipe", "noise", "kappa", "strength"):
        if key in table and table[key].nunique() == 1:
            points[key] = table[key].dropna().iloc[0]
    if "model" in table:
        caption += f" Encoder: {plain(', '.join(map(title, table['model'].unique())))}."
    if (runs := points["runs"].max()) > 1:
        caption += f" Bands are one standard deviation over up to {runs} runs."
    show(figure, caption=caption, table=points, **text)


def means(table: pd.DataFrame, by: list[str], measures: list[str]) -> None:
    """Tabulate each measure's mean over seeds, with its 95% interval."""
    groups = table.groupby(by, sort=False)[measures]
    cells = groups.agg(lambda values: str(summary.over_seeds(values))).reset_index()
    tabulate(cells.replace(summary.TITLES).rename(columns=curves.label))


def erased(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of INLP's last round and of the one-step erasers, named in a column `method`."""
    ends = table[table["round"].isna() | (table["round"] == table["round"].max())]
    return ends.assign(method=ends["eraser"].map(_METHODS)).dropna(subset="method")


def conclude(table: pd.DataFrame) -> None:
    """What a run on one table shows, at its highest κ."""
    name, clean = plain(title(table["corpus"].iloc[0])), summary.starts(table)
    if (balanced := clean["balanced"].mean()) < _LEARNT:
        say(
            f"**No conclusion about {name}.** The clean classifier is too near chance, at "
            f"{balanced:.2f}. Try more rows or `epochs`, or a larger `model`."
        )
        return
    top = table[table["kappa"] == table["kappa"].max()]
    before, after = summary.starts(top), erased(top).groupby("method", sort=False)
    losses = {method: summary.difference(before, rows, "accuracy") for method, rows in after}
    control = losses.pop("random").mean
    hurt = ", ".join(
        m for m, loss in losses.items() if loss.above() and loss.mean > control + _HARM
    )
    moved = summary.dependence(clean)
    if not hurt:
        verdict = "No eraser was shown to hurt the classifier. That is no proof that none does."
    elif abs(moved.mean) - moved.margin > _MARGIN:
        verdict = f"The classifier is hurt by {hurt}. It is not clean, so the alarm may be true."
    else:
        verdict = (
            f"The classifier is hurt by {hurt}, although it shows no clear dependence on the "
            "concept. On these data, such a drop does not show that a model uses it."
        )
    say(
        f"**{verdict}** That is on {name} at κ = {top['kappa'].iloc[0]:g}. *Hurt* means a loss of "
        f"{100 * _HARM:.0f} points beyond a random direction's, with its interval above zero."
    )
