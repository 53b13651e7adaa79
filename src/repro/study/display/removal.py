"""What the pages of Part II share: scored tables, figures that state their set-up, and premises."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

import pandas as pd

from repro.study.claims import judging
from repro.study.display import curves, lookup
from repro.study.display.output import plain, say, show, tabulate
from repro.study.experiments import summary
from repro.study.experiments.summary import title

_CAVEATS = {
    "multinli-subset": "MultiNLI is a partial copy.",
    "multinli-hypotheses": "MultiNLI is a partial copy.",
    "happydb": "HappyDB stands in for Twitter-PAN16.",
    "cebab": "CEBaB stands in for Twitter-AAE.",
    "davidson": "The dialect of Davidson's tweets is inferred by a model.",
}
_METHODS = {
    "INLP, Adam": "INLP",
    "INLP, head retrained": "INLP, head retrained",
    "MP": "MP",
    "LEACE": "LEACE",
    "random, as MP": "random",
}
_POOR = 0.7  # balanced accuracy
_HARM = 0.02


@dataclass(frozen=True)
class Commentary:
    """What the book says of its own runs. It `applies` only while a page shows just those."""

    applies: bool

    def only(self, text: str) -> str:
        return text if self.applies else ""

    def say(self, text: str) -> None:
        if self.applies:
            say(cleandoc(text))

    def ledger(self, page: str) -> None:
        if self.applies:
            lookup.ledger(page)

    def answer(self, text: str) -> None:
        other = (
            "These are not the book's own runs, so its commentary and verdicts are left out. "
            "The page [on your own table](your-data.py) draws a conclusion from yours."
        )
        say(cleandoc(text) if self.applies else other)


def load(name: str, profile: str, **settings: Any) -> pd.DataFrame:
    """`results`, with accuracy and ψ added."""
    return summary.scored(lookup.results(name, profile, **settings))


def floors(table: pd.DataFrame, columns: str | None = None) -> dict[Any, float]:
    """ψ's noise floor for each column of panels."""
    parts = table.groupby(columns) if columns else [(None, table)]
    return {value: summary.noise_floor(part) for value, part in parts}


def plot(
    table: pd.DataFrame,
    *,
    x: str,
    measures: Sequence[str],
    lines: str,
    columns: str | None = None,
    floors: Mapping[Any, float] | None = None,
    name: str,
    caption: str,
    alt: str,
) -> None:
    """Show curves over seeds, adding to the caption what was run and how it departs."""
    points = curves.over_seeds(table, x, measures, lines, columns)
    figure = curves.panels(points, x, measures, lines, columns, floors)
    notes = [f"Bands are one standard deviation over {table['seed'].nunique()} seeds."]
    if "corpus" in table:
        context = {key: ", ".join(map(title, table[key].unique())) for key in ("corpus", "model")}
        caveats = dict.fromkeys(_CAVEATS.get(corpus, "") for corpus in table["corpus"])
        notes += [f"Encoder: {plain(context['model'])}.", *caveats]
    else:
        context = {"corpus": title("synthetic")}
    if "top_layers" in table and (table["top_layers"] == 1).all():
        notes.append("Reduced set-up: only the top layer and pooler are trained.")
    named = {key: points[key].map(title) if key in points else v for key, v in context.items()}
    tidy = points.assign(**named)[list(dict.fromkeys([*context, *points]))]
    show(figure, name=name, caption=" ".join([caption, *notes]), alt=alt, table=tidy)


def clean_classifiers(table: pd.DataFrame) -> None:
    """For each corpus, whether the classifier that removal starts from is good, and clean."""
    rows = [
        {
            "corpus": corpus,
            "balanced accuracy": summary.starts(part)["balanced"].mean(),
            "dependence": summary.dependence(summary.starts(part)),
            "premise met": _yes_unless(judging.unlearnt(part) or judging.unclean(part)),
        }
        for corpus, part in judging.by_corpus(table).items()
    ]
    tabulate(pd.DataFrame(rows))


def erased(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of INLP's last round and of the one-step erasers, named in a column `method`."""
    ends = table[table["round"].isna() | (table["round"] == table["round"].max())]
    return ends.assign(method=ends["eraser"].map(_METHODS)).dropna(subset="method")


def by_eraser(table: pd.DataFrame, measure: str) -> None:
    """A measure's mean and standard deviation over seeds, for each eraser and κ."""
    last = table[table["round"] == table["round"].max()]
    one_step = table[table["eraser"].str.match("MP|LEACE|random, as (MP|INLP)$")]
    rows = pd.concat([summary.starts(erasing(table)).assign(eraser="none"), one_step, last])
    cells = rows.groupby(["eraser", "kappa"], sort=False)[measure].agg(
        lambda values: f"{values.mean():z.2f}" + f" ({values.std():.2f})" * (len(values) > 1)
    )
    tabulate(cells.unstack(sort=False).add_prefix("κ = ").reset_index())


def erasing(table: pd.DataFrame) -> pd.DataFrame:
    """The rounds of INLP with one epoch for each probe."""
    return table[table["eraser"] == "INLP, Adam"]


def describe(table: pd.DataFrame) -> None:
    """Say what a run on one table was given, and warn if its classifier cannot serve."""
    first, clean = table.iloc[0], summary.starts(table)["balanced"].mean()
    task, concept = (plain(first.get(f"{role}_column", role)) for role in ("task", "concept"))
    say(
        f"The data are **{plain(title(first['corpus']))}**, with the task **{task}** and the "
        f"concept **{concept}**. There are {first['clean_rows']:,} rows for the clean classifier, "
        f"{first['train_rows']:,} at each κ and {first['test_rows']:,} for testing."
    )
    if clean < _POOR:
        say(
            f"**Warning: the clean classifier is poor.** Its balanced accuracy is {clean:.2f}, so "
            "it has little to lose, and ψ is noisy. Try more rows or `epochs`, or a larger `model`."
        )


def conclude(table: pd.DataFrame) -> None:
    """What a run on one table shows, at its highest κ."""
    name = plain(title(table["corpus"].iloc[0]))
    if reason := judging.unlearnt(table):
        say(f"**No conclusion about {name}.** {reason}")
        return
    top = table[table["kappa"] == table["kappa"].max()]
    before, after = summary.starts(erasing(top)), erased(top).groupby("method", sort=False)
    losses = {method: summary.difference(before, rows, "accuracy") for method, rows in after}
    listed = ", ".join(
        f"{rows['accuracy'].mean():.2f} after {method} (ψ {rows['psi'].mean():z.2f})"
        for method, rows in after
        if method != "random"
    )
    control = losses.pop("random").mean
    hurt = [m for m, loss in losses.items() if loss.positive and loss.mean > control + _HARM]
    unclean = judging.unclean(table)
    if not hurt:
        verdict = "No eraser was shown to hurt the classifier. That is no proof that none does."
    elif unclean:
        verdict = f"The classifier is hurt by {', '.join(hurt)}, but this may be no false alarm."
    else:
        verdict = (
            f"The classifier is hurt by {', '.join(hurt)}, although it shows no clear dependence "
            "on the concept. On these data, such a drop does not show that a model uses it."
        )
    say(
        f"**{verdict}** On {name} at κ = {top['kappa'].iloc[0]:g}, accuracy goes from "
        f"{before['accuracy'].mean():.2f} to {listed}. A random direction leaves "
        f"{before['accuracy'].mean() - control:.2f}. {unclean}\n\n"
        f"*Hurt* means a loss of {100 * _HARM:.0f} points beyond the random direction's, with its "
        "interval over seeds above zero. To ask whether your own model depends on the concept, use "
        "[the audit](../practice/index.md)."
    )


def premises(table: pd.DataFrame, runs: pd.DataFrame) -> dict[str, str]:
    """Whether ERM in `table` learnt the shortcut, and whether the adversary of `runs` kept up."""
    gap = 100 * summary.shortcut(table)
    learnt = f"{_yes_unless(judging.without_shortcut(table))}, {gap:z.1f} points"
    return {"shortcut": learnt if pd.notna(gap) else "needs κ = 0.9", "kept up": kept_up(runs)}


def kept_up(runs: pd.DataFrame) -> str:
    by_epoch = summary.adversary_by_epoch(runs).mean()
    if by_epoch.empty:
        return "not recorded"
    return f"{_yes_unless(judging.outrun(runs))}, lowest {by_epoch.min():.2f}"


def survived(runs: pd.DataFrame) -> str:
    return f"{_yes_unless(judging.collapsed(runs))}, {runs['balanced'].mean():.2f}"


def _yes_unless(reason: str) -> str:
    return "no" if reason else "yes"
