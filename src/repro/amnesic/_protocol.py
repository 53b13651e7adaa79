"""The protocol of Elazar et al. (2021) and Dobrzeniecka et al. (2025), on any vectors."""

import json
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import torch

from repro.amnesic._controls import (
    UNERASED,
    Erasers,
    Interventions,
    Retraining,
    Rows,
    Settings,
    fitted,
    interventions,
    nominal_count,
    selectivity_rows,
)
from repro.amnesic._examples import Examples, count_classes
from repro.amnesic._readout import Head, Readout, as_head, head_readout, score
from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.files import AnyPath, together, write_csv
from repro.intervals import Resampler
from repro.metrics import mean_cosine, rank_change
from repro.models import progress
from repro.probes import LinearProbe
from repro.tensors import spread
from repro.validation import warnings_as_notes

Scores = dict[tuple[str, str], np.ndarray]  # by method and kind, of the shape (3, draws, rows)

_OWN = UNERASED, "erased"  # the kinds of intervention that are no control
METHODS = ("INLP", "MP", "LEACE")
_SELECTIVITY = (
    "method labels n untrained accuracy accuracy_low accuracy_high gain gain_low gain_high"
)
_QUESTIONS = {
    "probing": "Can a linear probe read the property?",
    "directions": "How many dimensions are removed?",
    "behaviour": "What does the model lose?",
    "controls": "Does erasure cost more than its controls?",
    "categories": "Which categories pay?",
    "selectivity": "Do gold labels help more than retraining alone?",
}


@dataclass(frozen=True, eq=False, repr=False)
class AmnesicResult:
    """Tidy tables about the test set. The method "none" erases nothing.

    Accuracies are shares from 0 to 1, and `_low` and `_high` bound a 95% interval.

    - `probing`: a fresh linear probe's `accuracy`, beside the `majority` class. It is trained on
      one half of the test sentences and scored on the other, in turn. `paper_accuracy` is that of
      a probe trained on the eraser's own rows, which after MP or LEACE can learn nothing.
    - `directions`: the `nominal` count (rounds × classes), the eraser's `rank`, and the
      `rank_change` of the matrix of test vectors.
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
            self.controls.query(f"control == {kind!r}")["verdict"] == "passes"
            for kind in ("random", "placebo")
        )
        if not _readable(self.probing):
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
        erased = self.behaviour.query("intervention == 'erased'")["accuracy"]
        cost = 100 * (self.behaviour["accuracy"].iloc[0] - erased)
        points = " to ".join(dict.fromkeys(f"{end:z.1f}" for end in (cost.min(), cost.max())))
        nonsense = f", and than a placebo in {placebo.sum()} of {len(placebo)}" * (len(placebo) > 0)
        return (
            f"Answer{f' ({self.title})' if self.title else ''}: {verdict}. Erasure costs {points} "
            f"points of accuracy. It does clearly more harm than random directions in "
            f"{random.sum()} of {len(random)} cases{nonsense}."
        )

    def to_dict(self) -> dict[str, Any]:
        """The notes, the answer, and each table as a list of rows, ready for JSON."""
        tables = {name: table.to_dict("records") for name, table in self.tables.items()}
        return {"notes": list(self.notes), "answer": self.answer, **tables}

    def save(self, folder: AnyPath) -> None:
        """Write each table as CSV, and all of them with the notes as `result.json`."""
        with together(folder) as new:
            for name, table in self.tables.items():
                write_csv(table, new / f"{name}.csv")
            (new / "result.json").write_text(json.dumps(self.to_dict(), indent=2, default=str))

    def __repr__(self) -> str:
        blocks = [
            f"{_QUESTIONS[name]}\n{_printed(table)}"
            for name, table in self.tables.items()
            if not table.empty
        ]
        return "\n\n".join(["\n".join(self.notes), *blocks, self.answer]).lstrip()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The six tables, by name."""
        return {name: getattr(self, name) for name in _QUESTIONS}


def _printed(table: pd.DataFrame) -> str:
    """Each interval shares a column with its value, and spreads are left out, to fit a screen."""
    shown = table.filter(regex="^(?!.*_(low|high|sd)$)").copy()
    for name in shown:
        if f"{name}_low" in table:
            ends = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            shown[name] = ["{:z.3f} [{:z.3f}, {:z.3f}]".format(*row) for row in ends]
    return str(shown.to_string(index=False, float_format="{:.3f}".format))


def stack(results: dict[Any, AmnesicResult], notes: list[str], title: str) -> AmnesicResult:
    """One result from those of several layers, with a first column `layer` in every table."""
    tables = {}
    for name in _QUESTIONS:
        parts = {layer: result.tables[name] for layer, result in results.items()}
        rows = [(layer, *row) for layer, part in parts.items() for row in part.itertuples(False)]
        tables[name] = pd.DataFrame(rows, columns=["layer", *next(iter(parts.values()))])
    own = [f"Layer {layer}: {note}" for layer, result in results.items() for note in result.notes]
    return AmnesicResult(**tables, notes=(*notes, *own), title=title)


def probe_vectors(
    head: Any,
    train: Examples,
    test: Examples,
    *,
    erasers: Erasers = METHODS,
    draws: int = 5,
    placebos: int = 5,
    selectivity: str | Retraining | None = "laptop",
    random_state: int = 0,
) -> AmnesicResult:
    """Amnesic probing of any `head`: a torch module, or a function from vectors to logits.

    Copies of the erasers, and the probes, are fitted on `train`. Every table describes `test`.
    The work is done on the device of `train.vectors`. The keywords are those of `amnesic_probe`.
    """
    settings = Settings.parse(erasers, draws, selectivity, random_state, placebos)
    settings.require_task(train.task)
    train = train._checked("train")
    x = train.vectors[:2]
    test = test._checked("test", x)
    if test.vectors.shape[1] != x.shape[1]:
        raise InputError("The training and test vectors must have the same width.")
    head = as_head(head, x)
    with torch.no_grad():
        outputs = head(x).shape[1]
    if (largest := max(train.target.max(), test.target.max())) >= outputs:
        raise InputError(f"A target is {largest}, but the head has only {outputs} classes.")
    if settings.retraining and not _differentiable(head, x):
        raise InputError("The selectivity test needs a head in torch: pass selectivity=None.")
    return run_protocol(train, test, head_readout(head, test.vectors), head, settings)


def run_protocol(
    train: Examples, test: Examples, readout: Readout, head: Head | None, settings: Settings
) -> AmnesicResult:
    """The protocol on checked examples. Without a `head` there is no selectivity test."""
    vectors = test.vectors
    width = vectors.shape[1]
    classes = count_classes(train.concept, "The property", width)
    if any(len(set(test.concept[half])) < 2 for half in _halves(test)):
        raise InputError(
            "The test set needs at least two sentences, and two classes of the property in each "
            "half of them."
        )
    notes: list[str] = []
    erasers = {}
    for name, eraser in progress(settings.erasers.items(), "fitting erasers"):
        with warnings_as_notes(notes, f"{name}: "):
            erasers[name] = fitted(eraser, train, train.concept)
    plan = interventions(erasers, classes, train, settings)
    erasures = {method: plan[method, kind][0] for method, kind in plan if kind in _OWN}
    distinct = list(dict.fromkeys(chain(*plan.values())))
    found = score(readout, distinct, torch.tensor(test.target, device=vectors.device))
    scores = {key: np.stack([found[erase] for erase in maps], 1) for key, maps in plan.items()}

    resampler = Resampler(test.sentence, settings.seed)
    probing = pd.DataFrame(_probing(train, test, erasures, resampler))
    directions = pd.DataFrame(
        {
            "method": method,
            "width": width,
            "classes": classes,
            "nominal": nominal_count(eraser, classes),
            "rank": eraser.rank_,
            "rank_change": rank_change(vectors, eraser.map_(vectors)),
        }
        for method, eraser in erasers.items()
    )
    restored = None
    if head is not None and settings.retraining:
        restored = selectivity_rows(head, train, test, erasures, settings.retraining, settings.seed)

    without = sorted(method for method in erasers if (method, "placebo") not in plan)
    if without and settings.placebos and train.word is not None:
        notes.append(f"No placebo was fitted for {' or '.join(without)}.")
    if len(vectors) < width:
        notes.append("There are fewer test rows than dimensions, so rank_change understates.")
    if not _readable(probing):
        notes.append("Even before erasure, the probe does not clearly beat the majority class.")
    for method, eraser in erasers.items():
        if eraser.rank_ >= width - 1:  # a LayerNorm leaves one direction empty
            notes.append(
                f"{method} deleted the whole space, so no control can do more harm than it does."
            )
        if eraser.needs_task:
            notes.append(
                f"{method} spares the task, so a probe may still read the property by way of it."
            )
    return AmnesicResult(
        probing,
        directions,
        pd.DataFrame(_behaviour(vectors, plan, scores, resampler)),
        pd.DataFrame(_controls(scores, resampler, settings.decoder)),
        pd.DataFrame(_categories(test.category, scores)),
        pd.DataFrame(restored, columns=_SELECTIVITY.split()),
        tuple(notes),
    )


def _readable(probing: pd.DataFrame) -> bool:
    """Whether a probe clearly reads the property before erasure, at some layer."""
    return len(probing.query("method == 'none' and paper_accuracy_low > majority")) > 0


def _probing(
    train: Examples, test: Examples, erasures: dict[str, LowRankMap], resampler: Resampler
) -> Rows:
    """Can a fresh probe still read the property?"""
    majority = np.mean(test.concept == pd.Series(train.concept).value_counts().idxmax())
    # One scale for all probes: rescaling what an eraser leaves could magnify rounding error.
    probe = LinearProbe(scale=spread(train.vectors))
    for method, erase in progress(erasures.items(), "probing"):
        x = erase(test.vectors)
        as_paper = probe.fit(erase(train.vectors), train.concept).predict(x) == test.concept
        correct = as_paper.copy()
        for half in _halves(test):
            guesses = probe.fit(x[~half], test.concept[~half]).predict(x[half])
            correct[half] = guesses == test.concept[half]
        yield {
            "method": method,
            **resampler.mean(correct, "accuracy"),
            **resampler.mean(as_paper, "paper_accuracy"),
            "majority": majority,
        }


def _halves(rows: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Two random halves of the sentences."""
    codes, names = pd.factorize(rows.sentence)
    first = np.random.default_rng(0).permutation(len(names))[codes] % 2 == 0
    return first, ~first


def _behaviour(
    vectors: torch.Tensor, plan: Interventions, scores: Scores, resampler: Resampler
) -> Rows:
    """What does the model lose?"""

    def summary(draws: np.ndarray, name: str) -> dict[str, float]:
        sd = draws.mean(1, dtype=float).std(ddof=1) if len(draws) > 1 else 0.0
        return resampler.mean(draws, name) | {f"{name}_sd": sd}

    for (method, kind), maps in plan.items():
        correct, kl, loss = scores[method, kind]
        yield {
            "method": method,
            "intervention": kind,
            "rank": max(erase.rank for erase in maps),
            **summary(correct, "accuracy"),
            **summary(kl, "kl"),
            "cosine": np.mean([mean_cosine(vectors, erase(vectors)) for erase in maps]),
            **summary(loss, "loss"),
        }


def _controls(scores: Scores, resampler: Resampler, by_loss: bool) -> Rows:
    """The information control: does erasure cost more than its control does?"""
    for (method, kind), control in scores.items():
        if kind not in _OWN:
            correct, kl, loss = scores[method, "erased"] - control
            gap = resampler.mean(0 - correct, "excess")  # -correct would give -0.0
            rise = resampler.mean(loss, "excess_loss")
            _, low, high = (rise if by_loss else gap).values()
            yield {
                "method": method,
                "control": kind,
                **gap,
                "verdict": "passes" if low > 0 else "fails" if high <= 0 else "inconclusive",
                **resampler.mean(kl, "excess_kl"),
                **rise,
            }


def _categories(categories: np.ndarray, scores: Scores) -> Rows:
    """Which kinds of row pay for the erasure?"""
    for category, n in pd.Series(categories).value_counts().items():
        accuracy = {
            method: correct[0, categories == category].mean(dtype=float)
            for (method, kind), (correct, _, _) in scores.items()
            if kind in _OWN
        }
        before = accuracy.pop(UNERASED)
        for method, after in accuracy.items():
            change = {"before": before, "after": after, "drop": before - after}
            yield {"category": category, "n": n, "method": method, **change}


@torch.enable_grad()
def _differentiable(head: Head, vectors: torch.Tensor) -> bool:
    try:
        return head(vectors.clone().requires_grad_()).requires_grad
    except RuntimeError:  # NumPy refuses a tensor that requires a gradient
        return False
