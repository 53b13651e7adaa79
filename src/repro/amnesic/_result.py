"""What amnesic probing returns."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from repro.files import AnyPath, together, write_csv

_QUESTIONS = {
    "probing": "Can a linear probe read the property?",
    "directions": "How many dimensions are removed?",
    "behaviour": "What does the model lose?",
    "controls": "Does erasure cost more accuracy than its controls?",
    "categories": "Which categories pay?",
    "selectivity": "Do gold labels help more than retraining alone?",
}


@dataclass(frozen=True, eq=False, repr=False)
class AmnesicResult:
    """Tidy tables about the test set. The method "none" erases nothing.

    Accuracies are shares from 0 to 1, and `_low` and `_high` bound a 95% interval.

    - `probing`: a fresh linear probe's `accuracy`, beside the `majority` class.
    - `directions`: the `nominal` count (rounds × classes), the eraser's `rank`, and the
      `rank_change` of the matrix of test vectors.
    - `behaviour`: `accuracy`, `kl`, `cosine` and `loss` after erasure and under each control.
      The loss is the target's cross-entropy, in nats.
      `_sd` is the standard deviation over a control's draws.
    - `controls`: the `excess` accuracy lost to erasure over each control, a `verdict` on
      that, and the same for KL and loss as `excess_kl` and `excess_loss`.
    - `categories`: accuracy `before` and `after` erasure in each category, with its size `n`.
    - `selectivity`: `accuracy` after retraining with each kind of `labels`, and its `gain` over
      retraining with none. It is empty if the test was not run.
    """

    probing: pd.DataFrame
    directions: pd.DataFrame
    behaviour: pd.DataFrame
    controls: pd.DataFrame
    categories: pd.DataFrame
    selectivity: pd.DataFrame
    notes: tuple[str, ...] = ()
    title: str = ""

    @property
    def answer(self) -> str:
        """One line on whether the model uses the property. A case is one eraser at one layer."""
        before = self.probing[self.probing["method"] == "none"]
        passed = self.controls.assign(passed=self.controls["verdict"] == "passes")
        random, placebo = (passed["passed"][passed["control"] == c] for c in ("random", "placebo"))
        if not (before["accuracy_low"] > before["majority"]).any():
            verdict = "cannot tell, since a linear probe does not clearly read the property"
        elif not random.any():
            by_loss = passed[passed["control"] == "random"].filter(["excess_loss_low"]) > 0
            verdict = (
                "accuracy cannot tell, though the loss rises more than under random directions"
                if by_loss.any(axis=None)
                else "no clear sign that the model uses the property"
            )
        elif placebo.empty:
            verdict = "cannot tell without a placebo, since nonsense too can beat random directions"
        elif not placebo.any():
            verdict = "no clear sign that the property matters more than nonsense does"
        elif random.all() and placebo.all():
            verdict = "evidence, though not proof, that the model uses the property"
        else:
            verdict = "it depends on the eraser or the layer"
        erased = self.behaviour["accuracy"][self.behaviour["intervention"] == "erased"]
        cost = 100 * (self.behaviour["accuracy"].iloc[0] - erased)
        points = " to ".join(dict.fromkeys(f"{end:z.1f}" for end in (cost.min(), cost.max())))
        nonsense = f", and than a placebo in {placebo.sum()} of {len(placebo)}" * (len(placebo) > 0)
        return (
            f"Answer{f' ({self.title})' if self.title else ''}: {verdict}. Erasure costs {points} "
            f"points of accuracy, clearly more than random directions in {random.sum()} of "
            f"{len(random)} cases{nonsense}."
        )

    def to_dict(self) -> dict[str, Any]:
        """The notes, the answer, and each table as a list of rows, ready for JSON."""
        tables = {name: table.to_dict("records") for name, table in self._tables().items()}
        return {"notes": list(self.notes), "answer": self.answer, **tables}

    def save(self, folder: AnyPath) -> None:
        """Write each table as CSV, and all of them with the notes as `result.json`."""
        with together(folder) as new:
            for name, table in self._tables().items():
                write_csv(table, new / f"{name}.csv")
            (new / "result.json").write_text(json.dumps(self.to_dict(), indent=2, default=str))

    def __repr__(self) -> str:
        blocks = [
            f"{_QUESTIONS[name]}\n{_printed(table)}"
            for name, table in self._tables().items()
            if not table.empty
        ]
        return "\n\n".join(["\n".join(self.notes), *blocks, self.answer]).lstrip()

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in _QUESTIONS}


def _printed(table: pd.DataFrame) -> str:
    """Each interval shares a column with its value, and spreads are left out, to fit a screen."""
    shown = table.drop(columns=table.filter(regex="_(low|high|sd)$").columns)
    for name in (name for name in shown if f"{name}_low" in table):
        ends = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        shown[name] = ["{:z.3f} [{:z.3f}, {:z.3f}]".format(*row) for row in ends]
    return str(shown.to_string(index=False, float_format="{:.3f}".format))


def stack(results: dict[Any, AmnesicResult], notes: list[str], title: str) -> AmnesicResult:
    """One result from those of several layers, with a first column `layer` in every table."""
    tables = {}
    for name in _QUESTIONS:
        parts = {layer: getattr(result, name) for layer, result in results.items()}
        rows = [(layer, *row) for layer, part in parts.items() for row in part.itertuples(False)]
        tables[name] = pd.DataFrame(rows, columns=["layer", *next(iter(parts.values()))])
    own = [f"Layer {layer}: {note}" for layer, result in results.items() for note in result.notes]
    return AmnesicResult(**tables, notes=(*notes, *own), title=title)
