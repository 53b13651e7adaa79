"""Tasks whose texts were really edited, so that the true effect of a concept on a head is known.

A *frame* is one original text. Its versions differ in the labels `task` and `concept`, each 0 or 1,
and two versions that differ in one label alone are a *pair*. Frames of one `group` are never split
between fitting and scoring.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV

from repro.errors import InputError
from repro.files import digest
from repro.models import Transformer, evaluating, load_pretrained
from repro.study.corpora.embeddings import GLOVE, nbow, word_vectors
from repro.study.corpora.public import agreement_words, cebab_reviews, identity_templates
from repro.study.corpora.synthetic import VOCABULARY, synthetic_text
from repro.tensor_file import Tensors, cached, tensor_digest, trace

Array = NDArray[Any]

_DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_WORDS, _CAUSAL = "word vectors", "causal language model"
_MOODS = {"Negative": 0, "Positive": 1}


@dataclass(frozen=True)
class Task:
    """A vector for each of `rows`. Without a `head` of its own, one is fitted to `target`."""

    rows: pd.DataFrame  # text, frame, group, task, concept, and perhaps target
    vectors: Array
    head: Array | None = None  # the weights, and then the bias

    def split(self, share: float, seed: int) -> pd.Series:
        """Which rows are held out: those of this share of the groups."""
        groups = self.rows["group"]
        return groups.isin(groups.drop_duplicates().sample(frac=share, random_state=seed))

    def head_for(self, training: pd.DataFrame) -> Array:
        if self.head is not None:
            return self.head
        rated = training["target"].dropna()
        ridge = RidgeCV(np.logspace(-1, 4, 11)).fit(self.vectors[rated.index].astype(float), rated)
        return np.append(ridge.coef_, ridge.intercept_)

    def ideal(self) -> Array:
        """Each vector moved halfway to that of its text with the concept switched.

        A text that nobody edited so is moved by the edit of another version of its frame.
        """
        both, frame = pairs(self.rows, "concept"), pd.factorize(self.rows["frame"])[0]
        known, edits = np.diff(self.vectors[both], axis=1), np.zeros_like(self.vectors)
        edits[frame[both[:, :1]]] = known
        edits = edits[frame]
        edits[both] = known
        return np.asarray(self.vectors - (self.rows[["concept"]].to_numpy() - 0.5) * edits)


def pairs(rows: pd.DataFrame, label: str) -> Array:
    """The index of each pair's two rows: first with `label` 0, and then with 1."""
    same = ["frame", "task" if label == "concept" else "concept"]
    wide = rows.reset_index().pivot(index=same, columns=label, values="index")
    return np.asarray(wide.dropna(), int)


def synthetic() -> pd.DataFrame:
    """Task: the words are numbers. Concept: padding. The head is taught to give them 2 and 1."""
    rows = synthetic_text(1600)
    rows["frame"] = rows["group"] = rows.groupby("task").cumcount()
    rows = pd.concat([rows, rows.assign(text=rows["intervened"], concept=1 - rows["concept"])])
    return rows.assign(target=2 * rows["task"] + rows["concept"])


def agreement() -> pd.DataFrame:
    """In "The boy near the car", the task is the first noun's number and the concept the last's."""
    rows = [
        (f"The {subject[y]} {place} the {last[c]}", frame, last[0], y, c)
        for frame, (subject, place, last) in enumerate(product(*agreement_words()))
        for y, c in product((0, 1), (0, 1))
    ]
    return pd.DataFrame(rows, columns=["text", "frame", "group", "task", "concept"])


def identity() -> pd.DataFrame:
    """In "<name> is a <adjective> <identity>", the task is praise and the concept "straight"."""
    rows = identity_templates(("gay", "straight"))
    rows = rows[rows["text"].str.contains(" is a ")]
    # The nth word of abuse is paired with the nth word of praise. Names are held out and not
    # adjectives, since over a few adjectives the concept's mean effect can be zero.
    name, nth = rows["text"].str.split().str[0], rows.groupby("toxicity")["adjective"].rank("dense")
    return rows.assign(
        frame=name + nth.astype(str),
        group=name,
        task=rows["toxicity"] == "nontoxic",
        concept=rows["identity"] == "straight",
    )


def cebab() -> pd.DataFrame:
    """Task: the food is praised. Concept: the service is. The head predicts the review's stars."""
    reviews = cebab_reviews().sort_values("id")  # an original comes before its edits
    reviews = reviews[reviews["is_original"] | reviews["edit_type"].isin(["food", "service"])]
    columns = {
        "text": reviews["description"],
        "frame": reviews["original_id"],
        "group": reviews["original_id"],
        "task": reviews["food_aspect_majority"].map(_MOODS),
        "concept": reviews["service_aspect_majority"].map(_MOODS),
        "target": pd.to_numeric(reviews["review_majority"], errors="coerce"),
    }
    rows = pd.DataFrame(columns).dropna(subset=["task", "concept"])
    rows = rows.drop_duplicates(["frame", "task", "concept"])
    # Only reviews whose service was edited have a known ideal.
    return rows[rows["frame"].isin(rows["frame"][rows.duplicated(["frame", "task"])])]


#: Each task's texts, the kind of model that reads them, and the published model.
TASKS: dict[str, tuple[Callable[[], pd.DataFrame], str, str]] = {
    "synthetic": (synthetic, _WORDS, GLOVE),
    "agreement": (agreement, _CAUSAL, "openai-community/gpt2"),
    "identity": (identity, "classifier", _DISTILBERT),
    "cebab-minilm": (cebab, "encoder", "sentence-transformers/all-MiniLM-L6-v2"),
    "cebab-distilbert": (cebab, "encoder", _DISTILBERT),
}


def load_task(name: str, model: str = "", device: Any = None) -> Task:
    """One of `TASKS`, read by its published model or by `model`. Vectors are cached on disk."""
    texts, kind, published = TASKS[name]
    rows = texts().astype({"task": int, "concept": int}).reset_index(drop=True)
    inputs = trace().inputs
    inputs["corpus"] = digest(rows["text"].tolist())
    if kind == _WORDS:
        vectors = nbow(rows["text"], word_vectors(model or published, VOCABULARY))
        return Task(rows, vectors.numpy())
    lm = Transformer(*load_pretrained(model or published, kind, device, torch.float32))
    head = None if kind == "encoder" else _own_head(lm, kind)
    inputs["model"] = tensor_digest(lm.model.parameters())
    key = digest(kind, inputs["model"], inputs["corpus"])
    found = cached("vectors", key, lambda: _encode(lm, rows["text"], kind))
    return Task(rows, found["vectors"].numpy(), head)


def _encode(lm: Transformer, texts: pd.Series, kind: str) -> Tensors:
    """An encoder's mean state, or else what the model's last linear layer reads."""
    order, vectors = [], []
    with evaluating(lm.model):
        for batch in lm.batches(texts):
            if kind == "encoder":
                states = lm.model(**batch.inputs).last_hidden_state.mean(1)
            else:
                states = lm.predict(batch.inputs)[1]
            order.append(batch.rows)
            vectors.append(states[:, -1] if kind == _CAUSAL else states)
    return {"vectors": torch.cat(vectors).cpu()[torch.cat(order).argsort()]}


def _own_head(lm: Transformer, kind: str) -> Array:
    """The logit of "are" less that of "is", or a classifier's last logit less its first."""
    ends = [[0], [-1]]
    if kind == _CAUSAL:
        ends = lm.tokenizer([" is", " are"], add_special_tokens=False)["input_ids"]
    if [len(ids) for ids in ends] != [1, 1]:
        raise InputError(f"{lm.name} must have single tokens for 'is' and 'are'.")
    [low], [high] = ends
    weight, bias = lm.last_layer.weight, lm.last_layer.bias
    offset = 0 if bias is None else (bias[high] - bias[low]).item()
    return np.append((weight[high] - weight[low]).tolist(), offset)
