"""A real corpus under a Hugging Face encoder, as a bench."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field

import pandas as pd
import torch
from torch import Tensor, nn

from repro.models import Classifier, Schedule, TextEncoder, fine_tune
from repro.study.corpora.loading import CORPORA, Sizes, largest_sizes, load_corpus, split_corpus
from repro.study.experiments.bench import Bench, labels
from repro.study.experiments.synthetic_text import KAPPAS, SMALLEST_MODEL
from repro.study.experiments.top_layer import (
    LeanEncoder,
    TopLayer,
    has_top_layer,
    lower_activations,
)
from repro.study.runs.grid import Settings
from repro.tensor_file import tensor_digest, trace

ROBERTA, BERT = "FacebookAI/roberta-base", "google-bert/bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BOOK_CORPORA = ["multinli-subset", "happydb", "cebab"]
SHORTCUT_CORPORA = ["happydb-agency", "multinli-hypotheses", "davidson"]
BOOK_CELLS: Settings = {"model": [ROBERTA, BERT], "corpus": BOOK_CORPORA}
PAPER_CELLS: Settings = {**BOOK_CELLS, "corpus": ["multinli", "happydb", "cebab"]}
SMALLEST_RATE = 3e-4  # so small a model needs a higher rate than the paper's

_LIMITS = {
    "smoke": Sizes(64, 64, 32, 32),
    "laptop": Sizes(),
    "paper": Sizes(8000, 8000, 800, 2000),
}
# Written out, so that the book finds its cells without reading a corpus.
_BOOK_SIZES = {
    "multinli-subset": Sizes(),
    "happydb": Sizes(),
    "cebab": Sizes(1400, 1000, 320, 1000),
    "happydb-agency": Sizes(3000, 3000),
    "multinli-hypotheses": Sizes(),
    "davidson": Sizes(1860, 1860, 136, 488),
    "synthetic": Sizes(600, 600, 200, 500),
}
# What `load_corpus` calls each column.
_ARGUMENTS = {
    "text_column": "text",
    "task_column": "task",
    "concept_column": "concept",
    "pair_column": "text_pair",
    "group_column": "groups",
}


@dataclass(frozen=True, kw_only=True)
class CorpusConfig(Sizes):
    corpus: str = field(default="multinli-subset", metadata={"names": list(CORPORA)})
    model: str = field(default=ROBERTA, metadata={"names": []})
    seeds: int = 3
    # What the columns are called, when the corpus is a table. The last two may be absent.
    text_column: str = "text"
    task_column: str = "task"
    concept_column: str = "concept"
    pair_column: str = "text_pair"
    group_column: str = "group"


@dataclass(frozen=True, kw_only=True)
class TextConfig(CorpusConfig):
    kappas: tuple[float, ...] = KAPPAS


@dataclass(frozen=True, kw_only=True)
class CleanConfig(TextConfig):
    """Adds the schedule on which the whole encoder is fine-tuned with the concept held fixed."""

    clean_epochs: int = 3
    clean_learning_rate: float = 1e-5


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(CorpusConfig):
    epochs: int = 5
    learning_rate: float = 1e-4
    batch_size: int = 32


def text_presets(profile: str, settings: Settings) -> Settings:
    smoke = {"corpus": "synthetic", "model": SMALLEST_MODEL, "seeds": 2, "kappas": (0.5, 0.9)}
    presets = smoke if profile == "smoke" else {}
    return presets | size_presets(profile, {"corpus": TextConfig.corpus, **presets, **settings})


def size_presets(profile: str, settings: Settings) -> dict[str, int]:
    """The profile's numbers of rows, or fewer where the corpus in `settings` is short of them."""
    if settings.keys() >= asdict(_LIMITS[profile]).keys():
        return {}
    if profile == "laptop" and settings["corpus"] in _BOOK_SIZES:
        return asdict(_BOOK_SIZES[settings["corpus"]])
    return asdict(largest_sizes(_load(settings), _LIMITS[profile]))


def paper_rate(settings: Settings) -> float:
    if settings.get("model") == SMALLEST_MODEL:
        return SMALLEST_RATE
    return 1e-5 if "roberta" in settings.get("model", ROBERTA).lower() else 5e-5


def clean_presets(profile: str, settings: Settings) -> Settings:
    laptop_epochs = 2 if settings.get("corpus") == "happydb" else 3
    return {
        **text_presets(profile, settings),
        "clean_epochs": {"smoke": 2, "laptop": laptop_epochs, "paper": 20}[profile],
        "clean_learning_rate": 1e-3 if profile == "smoke" else paper_rate(settings),
    }


def corpus_rows(config: CorpusConfig, kappas: Sequence[float]) -> pd.DataFrame:
    """The parts of a config's `corpus`, at its four sizes."""
    return split_corpus(_load(asdict(config)), config, kappas)


def clean_classifier(
    config: CleanConfig, device: torch.device
) -> tuple[TextEncoder, Classifier, pd.DataFrame]:
    """The one fine-tuned encoder of a corpus and model, with the rows that it has not seen."""
    rows, encoder = corpus_rows(config, config.kappas), TextEncoder(config.model)
    clean = rows[rows["part"] == "clean"]
    model = Classifier(encoder, encoder.width).to(device)
    schedule = Schedule(config.clean_epochs, config.clean_learning_rate)
    fine_tune(model, _tokenize(encoder, clean), labels(clean, "task"), schedule)
    trace().derived["clean weights"] = tensor_digest(model.parameters())
    return encoder, model, rows.drop(clean.index).reset_index(drop=True)


def frozen_bench(config: CleanConfig, device: torch.device) -> Bench:
    """The clean encoder's vectors. Every `new_model` is its own head, already trained."""
    encoder, model, rows = clean_classifier(config, device)
    parts = rows.groupby("part", sort=False)
    vectors = torch.cat([model.encode(_tokenize(encoder, part), cache=True) for _, part in parts])
    trace().derived["vectors"] = tensor_digest([vectors])
    model.encoder = nn.Identity()
    return Bench(rows, vectors, lambda seed: model, Schedule(), config.train_rows)


def trainable_bench(
    config: TrainingConfig,
    encoder: TextEncoder,
    rows: pd.DataFrame,
    top_layers: int = -1,
    *,
    lean: bool = False,
) -> Bench:
    """Every `new_model` is a copy of `encoder` under a new head.

    `top_layers` is -1 for all. `lean` then leaves out the work that has no effect.
    """
    inputs, device = _tokenize(encoder, rows), encoder.backbone.device
    trained: nn.Module = encoder
    if lean and has_top_layer(encoder):
        trained = LeanEncoder(encoder, inputs)
    elif top_layers == 1 and has_top_layer(encoder):
        inputs, trained = lower_activations(encoder, inputs), TopLayer(encoder)
    elif top_layers != -1:
        encoder.freeze_all_but(top_layers)

    def new_model(seed: int) -> Classifier:
        return Classifier(deepcopy(trained), encoder.width, seed=seed).to(device)

    schedule = Schedule(config.epochs, config.learning_rate, config.batch_size)
    return Bench(rows, inputs, new_model, schedule, config.train_rows)


def _load(settings: Settings) -> pd.DataFrame:
    """Only renamed columns are passed on, so that the optional ones may be absent."""
    renamed = {
        _ARGUMENTS[key]: name
        for key, name in settings.items()
        if key in _ARGUMENTS and name != getattr(CorpusConfig, key)
    }
    return load_corpus(settings["corpus"], **renamed)


def _tokenize(encoder: TextEncoder, rows: pd.DataFrame) -> list[Tensor]:
    return encoder.tokenize(rows["text"], rows.get("text_pair"))
