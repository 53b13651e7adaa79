"""What amnesic probing found: six tables, a summary, a figure and an answer."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from repro.files import AnyPath, together, write_csv

TABLES = "probing", "directions", "behaviour", "controls", "categories", "selectivity"
_DECIDING = ["random", "placebo"]
_SUMMARY = {
    "rank": "removed",
    "probe_accuracy": "probe",
    "probe_majority": "majority",
    "accuracy": "accuracy",
    "loss": "loss",
    "random": "vs random",
    "placebo": "vs placebo",
    "gain": "gold gain",
}
_HARMS = {"excess": "accuracy lost", "excess_loss": "rise in loss, in nats"}


@dataclass(frozen=True, eq=False, repr=False)
class AmnesicResult:
    """Tidy tables about the test set. The method "none" erases nothing.

    Accuracies are shares from 0 to 1, and `_low` and `_high` bound a 95% interval.

    - `probing`: a fresh linear probe's `accuracy`, beside the `majority` class. It is trained on
      one half of the test sentences and scored on the other, in turn. `paper_accuracy` is that of
      a probe trained on the eraser's own rows, which after MP or LEACE can learn nothing.
    - `directions`: the `nominal` count (rounds × classes), the eraser's `rank`, and the
      `rank_change` of the matrix of test vectors, which understates if they are fewer than the
      dimensions.
    - `behaviour`: `accuracy`, `kl`, `cosine` and `loss` after erasure and under each control.
      The loss is the target's cross-entropy, in nats.
      `_sd` is the standard deviation over a control's draws.
    - `controls`: the `excess` accuracy lost to erasure over each control, and the same for
      KL and loss as `excess_kl` and `excess_loss`. The `verdict` rests on accuracy, or for a
      decoder on the loss, since its accuracy is low and coarse.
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
        random, placebo = (
            self.controls.query(f"control == {kind!r}")["verdict"] == "passes" for kind in _DECIDING
        )
        if self.probing.query("method == 'none' and paper_accuracy_low > majority").empty:
            verdict = "cannot tell, since a linear probe does not clearly read the property"
        elif not random.any():
            verdict = (
                "accuracy cannot tell, though the loss rises more than under random directions"
                if len(self.controls.query("control == 'random' and excess_loss_low > 0"))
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
        nonsense = f", and than a placebo in {placebo.sum()} of {len(placebo)}" * (len(placebo) > 0)
        return (
            f"Answer{f' ({self.title})' if self.title else ''}: {verdict}. Erasure does clearly "
            f"more harm than random directions in {random.sum()} of {len(random)} cases{nonsense}."
        )

    @property
    def summary(self) -> str:
        """A line for each eraser at each layer, with what the answer rests on."""
        keys = list(self.probing.filter(["layer", "method"]))
        table = (
            self.behaviour.query("intervention in ['none', 'erased']")
            .join(self.probing.set_index(keys).add_prefix("probe_"), keys)
            .join(self.controls.pivot_table("verdict", keys, "control", "first"), keys)
            .join(self.selectivity.query("labels == 'gold'").set_index(keys)["gain"], keys)
        )
        shown = table.filter([*keys, *_SUMMARY]).dropna(axis=1, how="all").rename(columns=_SUMMARY)
        return f"\n{shown.to_string(index=False, na_rep='', float_format='{:.3f}'.format)}\n"

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The six tables, by name."""
        return {name: getattr(self, name) for name in TABLES}

    def to_dict(self) -> dict[str, Any]:
        """The notes, the answer, and each table as a list of rows, ready for JSON."""
        tables = {name: table.to_dict("records") for name, table in self.tables.items()}
        return {"notes": list(self.notes), "answer": self.answer, **tables}

    def figure(self) -> Any:
        """What erasure costs beyond each control, layer by layer, with 95% intervals."""
        from matplotlib.figure import Figure

        figure = Figure((6.4, 6), layout="constrained")
        rows = self.controls.query("control in @_DECIDING")
        for ax, name in zip(figure.subplots(2), _HARMS, strict=True):
            for (method, control), line in rows.groupby(["method", "control"], sort=False):
                reach = abs(line[[f"{name}_low", f"{name}_high"]].T - line[name])
                label = f"{method}, beyond {control}"
                ax.errorbar(
                    line["layer"].map(str), line[name], reach, fmt="o-", capsize=3, label=label
                )
            ax.axhline(color="black")
            ax.set(xlabel="the layer that is erased", ylabel=_HARMS[name])
        ax.legend()
        return figure

    def save(self, folder: AnyPath) -> None:
        """Write each table as CSV, everything as `result.json`, and the figure as `layers.png`."""
        with together(folder) as new:
            for name, table in self.tables.items():
                write_csv(table, new / f"{name}.csv")
            (new / "result.json").write_text(json.dumps(self.to_dict(), indent=2, default=str))
            if "layer" in self.controls:
                self.figure().savefig(new / "layers.png", dpi=150)

    def __repr__(self) -> str:
        return "\n".join([*self.notes, self.summary, self.answer])


def stack(results: dict[Any, AmnesicResult], notes: list[str], title: str) -> AmnesicResult:
    """One result from those of several layers, with a first column `layer` in every table."""
    tables = {
        name: pd.concat({layer: r.tables[name] for layer, r in results.items()}, names=["layer"])
        .reset_index("layer")
        .reset_index(drop=True)
        .infer_objects()
        for name in TABLES
    }
    own = [f"Layer {layer}: {note}" for layer, result in results.items() for note in result.notes]
    return AmnesicResult(**tables, notes=(*notes, *own), title=title)
