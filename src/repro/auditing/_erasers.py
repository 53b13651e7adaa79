"""What an eraser does to a Hugging Face classifier, judged on rows that it was not fitted on."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm.auto import tqdm

from repro.auditing._reading import audit_rows
from repro.erasure import make_eraser, random_controls
from repro.errors import FitWarning, InputError
from repro.models import (
    Batch,
    Site,
    Transformer,
    editing,
    evaluating,
    gathered,
    hook,
    read,
    text_columns,
)
from repro.probes import Leakage, LinearProbe, leakage
from repro.tensors import at_least_float32

Texts = Iterable[str]


class SequenceClassifier:
    """A trained classifier, by its name on the hub or its folder. No remote code is run.

    `model` and `tokenizer` are Hugging Face's own objects, and `labels` names the outputs. `head`
    is the last linear layer, and a text's *vector* is what that layer reads. A model in half
    precision runs as it is, while its logits, its vectors and `head` come in float32.
    """

    def __init__(self, name: str, device: str | None = None) -> None:
        self._transformer = Transformer.load(name, "classifier", device)
        self.model, self.tokenizer = self._transformer.model, self._transformer.tokenizer
        self.device, config = self.model.device, self.model.config
        if config.problem_type == "multi_label_classification" and config.num_labels > 1:
            raise InputError(
                f"{name} gives several labels a text. Audit one label's score at a time."
            )
        self.labels = [str(config.id2label[i]) for i in range(config.num_labels)]
        head = self._last_layer = self.model.get_submodule(self._transformer.head.module)
        self.head = head if head.weight.dtype == torch.float32 else deepcopy(head).float()
        self.truncated = 0  # texts that were too long, in the last call

    def run(self, texts: Texts, second_texts: Texts | None = None) -> tuple[Any, Any]:
        """The logits and the vectors, as arrays. The vectors are `None` for an unusual head."""
        order, logits, vectors, seen = [], [], [], []
        site = self._transformer.head

        def note(states: Tensor) -> Tensor:
            seen.append(states)
            return states

        with evaluating(self.model), hook(self.model, site, note):
            for batch in self._batches(texts, second_texts):
                logits.append(self.model(**batch.inputs).logits.float().cpu())
                found = self._transformer.vectors(site, seen.pop(), batch.inputs["input_ids"])
                vectors.append(found.float().cpu())
                order.append(batch.rows)
            back = torch.cat(order).argsort()
            all_logits, all_vectors = torch.cat(logits)[back], torch.cat(vectors)[back]
            again = self.head(all_vectors.to(self.device)).cpu()
        rounding = 4 * torch.finfo(self.model.dtype).eps
        usual = again.shape == all_logits.shape and again.allclose(all_logits, rounding, 1e-3)
        return all_logits.numpy(), all_vectors.numpy() if usual else None

    def token_states(
        self, texts: Texts, layer: int, second_texts: Texts | None = None
    ) -> Iterator[tuple[Tensor, Any]]:
        """Batches of the states that enter `layer`, and the position of each one's text.

        There is no padding: it would tie the concept to the length of the longest text nearby.
        """
        site = self._layer(layer)

        def tokens(batch: Batch) -> tuple[Tensor, Tensor]:
            ids = batch.inputs["input_ids"]
            with evaluating(self.model):
                states = self._transformer.vectors(site, read(self.model, site, batch.inputs), ids)
            return at_least_float32(states.flatten(0, 1)), batch.rows.repeat_interleave(
                ids.shape[1]
            )

        for states, rows in gathered(map(tokens, self._batches(texts, second_texts))):
            yield states, rows.numpy()

    @contextmanager
    def erasing(self, eraser: Any, layer: int | None = None) -> Iterator[None]:
        """Inside the block, the input of the head, or of `layer`, passes through the eraser.

        The model cannot be saved meanwhile. To keep an erasure, use `repro.scrub` and `fold`.
        """
        site = self._transformer.head if layer is None else self._layer(layer)
        with editing(self.model, {site: eraser.to_module().to(self.device)}):
            yield

    def _layer(self, index: int) -> Site:
        blocks = self._transformer.blocks
        if not blocks:
            raise InputError("This model has no single stack of layers: erase at its head.")
        if not -len(blocks) <= index < len(blocks):
            raise InputError(f"There is no layer {index}: they run from 0 to {len(blocks) - 1}.")
        return Site(blocks[index], "input")

    def _batches(self, texts: Texts, second_texts: Texts | None) -> Iterator[Batch]:
        first, *second = text_columns(texts, second_texts)
        self.truncated = 0
        with tqdm(desc="scoring", total=len(first), leave=False, delay=5, disable=None) as bar:
            for batch in self._transformer.batches(first, second[0] if second else None):
                self.truncated += batch.truncated
                yield batch
                bar.update(len(batch.rows))


_MAX_ROWS = 20_000  # more would only cost time
_COMPARED = ("INLP", "MP", "LEACE", "SPLINCE", "LEACE, balanced")


def split_rows(rows: pd.DataFrame, seed: int | None = 0) -> tuple[Any, Any]:
    """The positions of two random halves, which share no `groups`, or else no `pairs` or `text`."""
    unit = _units(rows)
    place = np.random.default_rng(seed).permutation(unit.max() + 1)[unit] / (unit.max() + 1)
    reach = min(0.5, _MAX_ROWS / 2 / len(rows))
    return np.flatnonzero(place < reach), np.flatnonzero(place >= 1 - reach)


def judge_erasure(
    classifier: SequenceClassifier, vectors: Any, rows: pd.DataFrame, halves: Any, **options: Any
) -> dict[str, Any]:
    """Scores on the second of `halves`, with the head frozen and with one refitted on the first.

    `rows` has the columns `task` and `concept`, and perhaps `groups`. `options` go to `audit`.
    `probe` and `nonlinear` are `leakage`'s balanced accuracies for the concept, inside the second
    half, with bounds as `probe_low`, `probe_high` and so on, and `chance`. The same keys after
    `within_` hold the task fixed.
    """
    if vectors is None:
        raise InputError("this model's logits do not come from one last linear layer.")
    (train, known), (test, unseen) = ((vectors[half], rows.iloc[half]) for half in halves)
    seed = options.get("random_state", 0)
    found = leakage(test, unseen["concept"], unseen["task"], _units(unseen), seed)
    scores = _leakage_scores(found, "") | _leakage_scores(found.within, "within_")

    with torch.no_grad():
        frozen = classifier.head(torch.as_tensor(test, device=classifier.device))
    head = LinearProbe().fit(train, known["task"])
    both = unseen["task"].isin(head.classes_).to_numpy()
    refitted = options | {"classes": head.classes_}
    results = {
        "frozen": audit_rows(frozen, unseen, **options),
        "refitted": audit_rows(head.decision_function(test)[both], unseen[both], **refitted),
    }
    for name, result in results.items():
        cells = result.cells[result.cells["rows"] > 0]
        scores |= {
            f"{name}_accuracy": float(np.average(cells["tpr"], weights=cells["rows"])),
            f"{name}_worst_group": float(cells["tpr"].min()),
            f"{name}_effect": result.effect,
            f"{name}_verdict": result.verdict,
        }
    return scores


def compare_erasers(
    classifier: SequenceClassifier, vectors: Any, rows: pd.DataFrame, **options: Any
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each eraser, applied to what the head reads, and notes on refusals and doubts."""
    seed = options.get("random_state", 0)
    halves, table, notes = split_rows(rows, seed), [], {}
    known = rows.iloc[halves[0]]

    def erase(name: str) -> tuple[int, Any]:
        if name == "none":
            return 0, vectors
        if name == "random":
            [control] = random_controls(vectors, rank := known["concept"].nunique() - 1, [seed])
            return rank, control(torch.as_tensor(vectors)).numpy()
        eraser = make_eraser(name, seed)
        task = known["task"] if eraser.needs_task else None
        eraser.fit(vectors[halves[0]], task, concept=known["concept"])
        return eraser.rank_, eraser.transform(vectors)

    for name in ("none", "random", *_COMPARED):
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always", FitWarning)
            try:
                rank, erased = erase(name)
            except InputError as error:
                notes[name] = f"The eraser {name!r} was left out: {error}"
                continue
            scores = judge_erasure(classifier, erased, rows, halves, **options)
        table.append({"eraser": name, "rank": rank} | scores)
        for text in (str(doubt.message) for doubt in doubts if doubt.category is FitWarning):
            notes.setdefault(text, f"With the eraser {name!r}: {text}")
    return pd.DataFrame(table), list(notes.values())


def _units(rows: pd.DataFrame) -> Any:
    """A code shared by rows that must not be parted."""
    roles = [role for role in ("groups", "pairs", "text") if role in rows]
    return pd.factorize(rows[roles[0]])[0] if roles else np.arange(len(rows))


def _leakage_scores(found: Leakage | None, prefix: str) -> dict[str, Any]:
    names = [name + end for name in ("probe", "nonlinear") for end in ("", "_low", "_high")]
    values = [np.nan] * (len(names) + 1)
    if found:
        linear = found.linear, *found.linear_interval
        values = [*linear, found.nonlinear, *found.nonlinear_interval, found.chance]
    return {prefix + name: value for name, value in zip([*names, "chance"], values, strict=True)}
