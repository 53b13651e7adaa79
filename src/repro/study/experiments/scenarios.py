"""Data and linear heads for which we know whether the head uses the concept.

Every row comes with an edited copy in which the concept alone is switched. What that does to a
head's score is the truth against which the verdicts of Part IV are judged.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.stats import norm
from torch import Tensor

from repro.errors import InputError
from repro.files import digest
from repro.models import Classifier, TextEncoder
from repro.probes import LinearProbe
from repro.study.corpora.embeddings import GLOVE
from repro.study.corpora.loading import CORPORA, load_corpus
from repro.study.corpora.public import cebab_reviews
from repro.study.corpora.sampling import sample_at_kappa
from repro.study.experiments import synthetic_text
from repro.study.experiments.real_text import MINILM
from repro.study.runs.grid import Settings
from repro.tensor_file import cached, tensor_digest

SCENARIOS = ("gaussian", "strength", "synthetic", "planted", "cebab")
SIGNAL = 1.5  # each class's distance from the origin, in standard deviations
CLEAN = "clean"

_WIDTH = 64
_SHORTCUT_KAPPA = 0.9
_OPENINGS = ("", "Honestly, ")

Array = NDArray[Any]


@dataclass(frozen=True, kw_only=True)
class ScenarioConfig:
    scenario: str = "gaussian"
    kappa: float = 0.9
    train_rows: int = 2000
    test_rows: int = 2000  # CEBaB has as many as it has edits
    seeds: int = 10
    corpus: str = field(default="happydb", metadata={"names": list(CORPORA)})  # to plant in
    model: str = field(default=MINILM, metadata={"names": []})
    vectors: str = field(default=GLOVE, metadata={"names": [GLOVE]})

    def __post_init__(self) -> None:
        if self.scenario not in SCENARIOS:
            raise InputError(f"scenario is one of {', '.join(SCENARIOS)}, not {self.scenario!r}.")
        if not 0 < self.kappa < 1:
            raise InputError(f"kappa must lie strictly between 0 and 1, not {self.kappa}.")


class Sample(NamedTuple):
    vectors: Array
    task: Array  # 0 or 1, as is the concept
    concept: Array
    edited: Any = None  # the vectors with the concept switched; test rows always have them


@dataclass(frozen=True)
class Head:
    weight: Array
    bias: float = 0.0

    @classmethod
    def trained(cls, vectors: Array, task: Array) -> "Head":
        probe = LinearProbe().fit(vectors.astype(np.float32), task)
        return cls(probe.coef_[0].numpy(), float(probe.intercept_))

    def __call__(self, vectors: Array) -> Array:
        return np.asarray(vectors @ self.weight + self.bias)


class Scenario(Protocol):
    def draw(self, kappa: float, part: str, rng: Generator) -> Sample:
        """Rows of the part "pool", "validation" or "test"."""

    def heads(self, rng: Generator) -> dict[str, Head]:
        """The head `CLEAN`, and heads that are meant to use the concept."""


@dataclass(frozen=True)
class Gaussian:
    """Column 0 holds the task, column 1 the concept, and the rest noise.

    If `tied`, the task is the sign of column 0, and the concept is likelier to agree with it the
    stronger that signal is.
    """

    train_rows: int
    test_rows: int
    tied: bool = False

    def draw(self, kappa: float, part: str, rng: Generator) -> Sample:
        n = self.train_rows if part == "pool" else self.test_rows
        X, y = rng.normal(size=(n, _WIDTH)), rng.choice([-1, 1], n)
        if self.tied:
            r = np.sin(np.pi * (kappa - 0.5))  # two normals so correlated agree in sign at rate κ
            y, c = np.sign(X[:, 0]), np.sign(r * X[:, 0] + np.sqrt(1 - r**2) * rng.normal(size=n))
            X[:, 0] *= SIGNAL / np.sqrt(2 / np.pi)
        else:
            c = np.where(rng.random(n) < kappa, y, -y)
            X[:, 0] += SIGNAL * y
        shift = np.outer(SIGNAL * c, np.eye(_WIDTH)[1])
        return Sample(X + shift, (y > 0).astype(int), (c > 0).astype(int), X - shift)

    def heads(self, rng: Generator) -> dict[str, Head]:
        task, concept = 2 * SIGNAL * np.eye(_WIDTH)[:2]  # the true log-odds, for the clean head
        weights = {CLEAN: 0.0, "light user": 0.1, "heavy user": 0.5}
        return {name: Head(task + weight * concept) for name, weight in weights.items()}


@dataclass(frozen=True)
class Text:
    """Encoded texts, in the parts "pool", "validation", "test" and "intervened".

    The last is the test rows again, in the same order, with the concept switched.
    """

    rows: pd.DataFrame
    vectors: Array
    train_rows: int

    def draw(self, kappa: float, part: str, rng: Generator) -> Sample:
        rows = self.rows[self.rows["part"] == part]
        if part == "pool":
            rows = sample_at_kappa(rows, self.train_rows, kappa, int(rng.integers(2**31)))
        task, concept = rows["task"].to_numpy(), rows["concept"].to_numpy()
        if part != "test":
            return Sample(self.vectors[rows.index], task, concept)
        # A coin decides which version of each text is shown, so nothing else goes with the concept.
        shown = np.where(rng.random(len(task)) < kappa, task, 1 - task)
        versions = np.array([rows.index, self.rows.index[self.rows["part"] == "intervened"]])
        own, other = self.vectors[np.where(shown == concept, versions, versions[::-1])]
        return Sample(own, task, shown, other)

    def heads(self, rng: Generator) -> dict[str, Head]:
        """Training at κ = 0.5 does not make a head clean, so it is also blinded to the edit.

        The edit then moves its mean score in neither task class, though single texts may move.
        """
        balanced, skewed = (self.draw(kappa, "pool", rng) for kappa in (0.5, _SHORTCUT_KAPPA))
        test = self.draw(0.5, "test", rng)
        edits = (test.vectors - test.edited) * (2.0 * test.concept[:, None] - 1)
        means = np.array([edits[test.task == y].mean(0) for y in (0, 1)])
        blind = np.eye(means.shape[1]) - np.linalg.pinv(means, rcond=1e-4) @ means
        clean = Head.trained(balanced.vectors @ blind, balanced.task)
        return {
            CLEAN: Head(blind @ clean.weight, clean.bias),
            "shortcut": Head.trained(skewed.vectors, skewed.task),
        }


def scenario(config: ScenarioConfig, device: torch.device) -> Scenario:
    train_rows, test_rows = config.train_rows, config.test_rows
    if config.scenario in ("gaussian", "strength"):
        return Gaussian(train_rows, test_rows, tied=config.scenario == "strength")
    if config.scenario == "synthetic":
        sizes = synthetic_text.SyntheticConfig(
            vectors=config.vectors, recipe="printed", train_rows=train_rows, test_rows=test_rows
        )
        bench = synthetic_text.synthetic_bench(sizes, device)
        return Text(bench.rows, bench.vectors.cpu().numpy(), train_rows)
    if config.scenario == "cebab":
        rows = cebab_edits()
    else:
        parts = {"pool": 3 * train_rows, "validation": test_rows // 5, "test": test_rows}
        rows = planted(config.corpus, parts, _OPENINGS)
    vectors = mean_vectors(rows, config.model, device)
    return Text(rows, vectors.cpu().numpy(), train_rows)


def edit_effect(scores: Array, edited_scores: Array, test: Sample) -> float:
    """How far the concept moves the mean score in the worse task class, in gaps between classes."""
    change = (scores - edited_scores) * (2 * test.concept - 1)
    low, high = ((scores + edited_scores)[test.task == y].mean() / 2 for y in (0, 1))
    return float(max(abs(change[test.task == y].mean()) for y in (0, 1)) / abs(high - low))


def accuracy_after_erasure(kappa: Any) -> Any:
    """The clean Gaussian head's accuracy after MP, LEACE or SPLINCE, with unlimited rows."""
    spread = np.hypot(1, 2 * kappa - 1)
    majority, minority = (norm.cdf(2 * SIGNAL * share / spread) for share in (1 - kappa, kappa))
    return kappa * majority + (1 - kappa) * minority


def presets(profile: str, settings: Settings) -> Settings:
    if profile == "smoke":
        small = dict.fromkeys(("model", "vectors"), synthetic_text.SMALLEST_MODEL)
        return small | {"corpus": "synthetic", "train_rows": 200, "test_rows": 200, "seeds": 2}
    sizes: dict[str, Settings] = {
        "synthetic": {"train_rows": 800, "test_rows": 1000},
        "cebab": {"train_rows": 700},
    }
    return sizes.get(settings.get("scenario", ""), {})


def planted(corpus: str, sizes: dict[str, int], openings: tuple[str, str]) -> pd.DataFrame:
    """Texts that begin with `openings[concept]`. The concept is drawn at random in each class."""
    rows = load_corpus(corpus).drop_duplicates("group").sample(frac=1, random_state=0)
    place = rows.groupby("task").cumcount()
    ends = np.cumsum([size // 2 for size in sizes.values()])
    if (smaller := np.bincount(rows["task"], minlength=2).min()) < ends[-1]:
        raise InputError(f"Each task class needs {ends[-1]} unrelated texts; one has {smaller}.")
    part = pd.cut(place, [0, *ends], right=False, labels=list(sizes))
    rows = _with_edits(rows.assign(concept=place % 2, part=part).dropna(subset="part"))
    return rows.assign(text=rows["concept"].map(dict(enumerate(openings))) + rows["text"])


def cebab_edits() -> pd.DataFrame:
    """Test rows are reviews that people rewrote to mention ambiance, or not to. The rest train."""
    rows, texts = load_corpus("cebab"), _ambiance_versions()
    versions = rows[rows["text"].isin(texts)].sample(frac=1, random_state=0)
    # An edit that changed the task label changed more than the concept.
    pairs = pd.merge(*(versions[versions["concept"] == c] for c in (0, 1)), on=["group", "task"])
    pairs = pairs.drop_duplicates("group")
    shown = pairs.groupby("task").cumcount() % 2
    copies = [
        pairs.assign(text=pairs["text_y"].where(c == 1, pairs["text_x"]), concept=c, part=part)
        for part, c in {"test": shown, "intervened": 1 - shown}.items()
    ]
    rest = rows[~rows["group"].isin(pairs["group"])]
    held_out = pd.factorize(rest["group"])[0] % 6 == 0
    validation = rest[held_out]
    smallest = int(validation.groupby(["task", "concept"]).size().min())
    validation = sample_at_kappa(validation, 4 * smallest, 0.5).assign(part="validation")
    parts = [rest[~held_out].assign(part="pool"), validation, *copies]
    return pd.concat(parts, ignore_index=True)[[*rows.columns, "part"]]


def mean_vectors(rows: pd.DataFrame, model: str, device: torch.device) -> Tensor:
    """The mean of each text's last states, cached on disk. Equal texts get equal vectors."""
    encoder = _MeanEncoder(model).to(device)
    columns = [column for column in ("text", "text_pair") if column in rows]
    position = rows.groupby(columns, sort=False).ngroup().to_numpy(copy=True)
    distinct = rows.drop_duplicates(columns)
    tokens = encoder.tokenize(distinct["text"], distinct.get("text_pair"))
    key = digest("mean", tensor_digest(encoder.parameters()), tensor_digest(tokens))
    reader = Classifier(encoder, encoder.width).to(device)
    vectors = cached("vectors", key, lambda: {"vectors": reader.encode(tokens)})["vectors"]
    return vectors[position].to(device)


class _MeanEncoder(TextEncoder):
    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.backbone(**self.arguments(tokens, mask)).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def _with_edits(rows: pd.DataFrame) -> pd.DataFrame:
    test = rows[rows["part"] == "test"]
    edited = test.assign(concept=1 - test["concept"], part="intervened")
    return pd.concat([rows.astype({"part": str}), edited], ignore_index=True)


def _ambiance_versions() -> pd.Series:
    """The original reviews, and their edits in which ambiance alone was meant to change."""
    rows = cebab_reviews()
    return rows["description"][rows["is_original"] | (rows["edit_type"] == "ambiance")]
