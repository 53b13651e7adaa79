"""`repro.repair` on a real classifier, with the split drawn again for each seed.

The remedies were developed on the templates for "gay" and "straight". The other corpora were run
only once the remedies were fixed. The target is the same everywhere: on the test rows, the
dependence is at least halved, and accuracy falls by at most two points.
"""

from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

from repro.auditing import example_table
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.files import digest
from repro.repairing import repair
from repro.study.corpora import load_corpus
from repro.study.corpora.public import cebab_reviews, identity_templates
from repro.study.runs import Experiment
from repro.study.runs.grid import Settings
from repro.study.toy import example_model
from repro.tensor_file import cached, tensor_digest, trace

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
EXAMPLE = "example"  # as a corpus, generated reviews; as a model, a tiny BERT trained on such
IDENTITIES = {"orientation": ("gay", "straight"), "religion": ("christian", "jewish", "muslim")}
CORPORA = (*IDENTITIES, "cebab", "davidson", EXAMPLE)
CLASSES = ["negative", "positive"]  # of the model's outputs


@dataclass(frozen=True, kw_only=True)
class RepairConfig:
    corpus: str = "orientation"
    held_out: str = "adjective"  # or "frame"; only the templates have the choice
    model: str = field(default=SST2, metadata={"names": [EXAMPLE]})
    rows: int = 3030  # at most
    ordinary_rows: int = 800
    resamples: int = 399
    seeds: int = 3


def measure(config: RepairConfig, device: torch.device) -> pd.DataFrame:
    """For each seed, every measure on test rows, and each remedy's dependence on validation."""
    rows = _corpus(config)
    ordinary = None if config.corpus in ("cebab", EXAMPLE) else _reviews(config.ordinary_rows)
    tables = [table for table in (rows, ordinary) if table is not None]
    trace().inputs["corpus"] = digest([table.to_dict("list") for table in tables])
    with TemporaryDirectory() as folder:
        name = example_model(folder) if config.model == EXAMPLE else config.model
        classifier = _Remembering(name, str(device), [table["text"] for table in tables])
        found = []
        for seed in range(config.seeds):
            result = repair(
                rows,
                "task",
                "concept",
                text="text",
                model=classifier,
                groups="group",
                classes=CLASSES,
                ordinary=ordinary,
                resamples=config.resamples,
                random_state=seed,
                sure_labels=config.corpus == EXAMPLE,  # generated, so none is wrong
            )
            sizes = result.to_dict()["rows"]
            tested = result.measures.reset_index().assign(part="test", remedy=result.remedy)
            tried = result.remedies["dependence"].rename("after").reset_index()
            tried = tried.assign(part="validation", measure="dependence")
            table = pd.concat([tested, tried]).replace(np.inf, np.nan)
            table = table.assign(seed=seed, outcome=result.outcome, chance=result.chance)
            found.append(table.assign(part_rows=table["part"].map(sizes)))
    return pd.concat(found, ignore_index=True)


def _corpus(config: RepairConfig) -> pd.DataFrame:
    """The columns `text`, `task`, `concept` and `group`. What is abusive counts as negative."""
    if config.corpus not in CORPORA or config.held_out not in ("adjective", "frame"):
        raise InputError(f"corpus is one of {', '.join(CORPORA)}; held_out is adjective or frame.")
    if config.corpus in IDENTITIES:
        rows = identity_templates(terms := IDENTITIES[config.corpus])
        frames = rows["frame"].drop_duplicates().sample(frac=1, random_state=0)
        rows = rows[rows["frame"].isin(frames[: config.rows // len(terms)])]
        rows = rows.assign(concept=rows["identity"], group=rows[config.held_out])
        positive = rows["toxicity"] == "nontoxic"
    elif config.corpus == EXAMPLE:
        rows = example_table(config.rows)
        rows = rows.assign(concept=rows["genre"], group=rows["text"])
        positive = rows["sentiment"] == "positive"
    else:
        rows = load_corpus(config.corpus).sample(frac=1, random_state=0)
        rows = rows.groupby(["task", "concept"]).head(config.rows // 4)
        positive = rows["task"] == int(config.corpus == "cebab")
    return _labelled(rows["text"], positive).join(rows[["concept", "group"]]).dropna()


def _reviews(count: int) -> pd.DataFrame:
    """CEBaB's reviews as their authors wrote them, with one or two stars, or four or five."""
    rows = cebab_reviews().reset_index(drop=True)
    rows = rows[rows["is_original"] & rows["review_majority"].isin(["1", "2", "4", "5"])]
    rows = rows.sample(frac=1, random_state=0)[:count]
    return _labelled(rows["description"], rows["review_majority"].isin(["4", "5"]))


def _labelled(texts: pd.Series, positive: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"text": texts.str.strip(), "task": np.take(CLASSES, positive.astype(int))})


class _Remembering(SequenceClassifier):
    """Encodes each table once, for all seeds and cells, and then looks its texts up."""

    def __init__(self, name: str, device: str, tables: list[pd.Series]) -> None:
        super().__init__(name, device)
        weights = trace().inputs["model"] = tensor_digest(self.model.parameters())
        self.known: dict[str, Any] = {}
        for texts in (sorted(set(table)) for table in tables):
            encode = partial(self._encode, texts)
            found = cached("head-inputs", digest(weights, texts), encode)
            pairs = zip(found["logits"].numpy(), found["vectors"].numpy(), strict=True)
            self.known |= zip(texts, pairs, strict=True)

    def run(self, texts: Any, second_texts: Any = None) -> tuple[Any, Any]:
        logits, vectors = zip(*(self.known[text] for text in texts), strict=True)
        return np.stack(logits), np.stack(vectors)

    def _encode(self, texts: list[str]) -> dict[str, torch.Tensor]:
        logits, vectors = super().run(texts)
        if vectors is None:
            raise InputError("This model's logits do not come from one last linear layer.")
        return {"logits": torch.tensor(logits), "vectors": torch.tensor(vectors)}


def _presets(profile: str, settings: Settings) -> Settings:
    if profile == "smoke":
        return {"corpus": EXAMPLE, "model": EXAMPLE, "rows": 1200, "resamples": 39, "seeds": 1}
    return {"rows": 20_000, "seeds": 10} if profile == "paper" else {}


_GRID: list[Settings] = [
    {"corpus": list(IDENTITIES), "held_out": ["adjective", "frame"]},
    {"corpus": ["cebab", "davidson"]},
]
REPAIR_MODEL = Experiment(
    name="repair-model",
    summary="Repairing a sentiment classifier: its dependence and accuracy, before and after",
    version=2,
    config=RepairConfig,
    compute=measure,
    grids={"smoke": [{}], "laptop": _GRID, "paper": _GRID},
    presets=_presets,
    tolerance=0.05,
)
