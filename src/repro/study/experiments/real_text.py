"""A real corpus under a Hugging Face encoder, as a bench."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import pandas as pd
import torch
from torch import Tensor, nn

from repro.models import Classifier, Schedule, TextEncoder, fine_tune
from repro.study.corpora.loading import CORPORA, Sizes, largest_sizes, load_corpus, split_corpus
from repro.study.experiments.bench import Bench, labels
from repro.study.experiments.synthetic_text import KAPPAS, SMALLEST_MODEL
from repro.study.runs.grid import Settings
from repro.tensor_file import tensor_digest, trace

ROBERTA, BERT = "FacebookAI/roberta-base", "google-bert/bert-base-uncased"

_LIMITS = {"smoke": Sizes(64, 64, 32, 32), "laptop": Sizes(), "paper": Sizes(8000, 8000, 800, 2000)}
# Written out, so that the book finds its cells without reading a corpus.
_BOOK_SIZES = {
    "multinli-subset": Sizes(),
    "happydb": Sizes(),
    "cebab": Sizes(1400, 1000, 320, 1000),
    "happydb-agency": Sizes(3000, 3000),
    "multinli-subset-substring": Sizes(),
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
class CleanConfig(CorpusConfig):
    """Adds the schedule on which the whole encoder is fine-tuned with the concept held fixed."""

    kappas: tuple[float, ...] = KAPPAS
    clean_epochs: int = 3
    clean_learning_rate: float = 1e-5


def text_presets(profile: str, settings: Settings) -> Settings:
    """The profile's numbers of rows, or fewer where the corpus is short of them."""
    smoke = {"corpus": "synthetic", "model": SMALLEST_MODEL, "seeds": 2, "kappas": (0.5, 0.9)}
    presets = smoke if profile == "smoke" else {}
    point = {"corpus": CorpusConfig.corpus, **presets, **settings}
    if point.keys() >= asdict(Sizes()).keys():
        return presets
    sizes = profile == "laptop" and _BOOK_SIZES.get(point["corpus"])
    return presets | asdict(sizes or largest_sizes(_load(point), _LIMITS[profile]))


def paper_rate(settings: Settings) -> float:
    if settings.get("model") == SMALLEST_MODEL:
        return 3e-4  # so small a model needs a higher rate than the paper's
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


def frozen_bench(config: CleanConfig, device: torch.device) -> tuple[Bench, nn.Linear]:
    """The vectors and the head of an encoder that was fine-tuned with the concept held fixed."""
    rows, encoder = corpus_rows(config, config.kappas), TextEncoder(config.model)
    clean = rows[rows["part"] == "clean"]
    model = Classifier(encoder, encoder.width).to(device)
    schedule = Schedule(config.clean_epochs, config.clean_learning_rate)
    fine_tune(model, tokenize(encoder, clean), labels(clean, "task"), schedule)
    rows = rows.drop(clean.index).reset_index(drop=True)
    parts = rows.groupby("part", sort=False)
    vectors = torch.cat([model.encode(tokenize(encoder, part), cache=True) for _, part in parts])
    trace().derived["vectors"] = tensor_digest([vectors])
    return Bench(rows, vectors, config.train_rows), model.head


def _load(settings: Settings) -> pd.DataFrame:
    """Only renamed columns are passed on, so that the optional ones may be absent."""
    renamed = {
        _ARGUMENTS[key]: name
        for key, name in settings.items()
        if key in _ARGUMENTS and name != getattr(CorpusConfig, key)
    }
    return load_corpus(settings["corpus"], **renamed)


def tokenize(encoder: TextEncoder, rows: pd.DataFrame) -> list[Tensor]:
    return encoder.tokenize(rows["text"], rows.get("text_pair"))
