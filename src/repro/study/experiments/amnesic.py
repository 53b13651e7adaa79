"""Amnesic probing of a masked language model (Dobrzeniecka's Tables 1 to 12), and its tables."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.linalg import matrix_rank
from scipy.linalg import orth
from sklearn.linear_model import SGDClassifier
from torch import Tensor
from torch.nn.functional import one_hot

from repro.amnesic import Columns, ProbedModel, read_unseen
from repro.amnesic import Settings as ProtocolSettings
from repro.data import Table
from repro.erasure import Eraser, Leace, LowRankMap, MeanProjection, make_eraser
from repro.errors import MissingDataError
from repro.files import digest
from repro.intervals import Resampler, half_width
from repro.models import HEAD
from repro.probes import LinearProbe
from repro.study import toy
from repro.study.corpora.sources import ewt_path
from repro.study.experiments.real_text import BERT
from repro.study.experiments.synthetic_text import SMALLEST_MODEL
from repro.study.runs import Experiment, Settings
from repro.tensor_file import tensor_digest, trace
from repro.tensors import spread
from repro.validation import encode_classes, require_choice

PROPERTIES = ["dep", "f-pos", "c-pos"]
SETTINGS = ["unmasked", "masked"]
SEEDS = [0, 1, 2]
UNSTOPPED = "INLP, 20 rounds"

_TREEBANKS = {"names": ["ewt", "toy"]}
_CHUNK_ROWS, _MAX_ROUNDS = 100_000, 20
_KEYS = ["setting", "property", "layer", "method", "intervention", "control", "labels", "category"]


@dataclass(frozen=True, kw_only=True)
class TreebankConfig:
    model: str = field(default=BERT, metadata={"names": []})
    train: str = field(default="ewt", metadata=_TREEBANKS)
    test: str = field(default="ewt", metadata=_TREEBANKS)
    property: str = "c-pos"
    setting: str = "unmasked"
    train_pieces: int = 0  # 0 takes every sentence
    test_pieces: int = 0
    draws: int = 3
    seed: int = 0  # the sentences, and so the vectors, are the same for every seed


@dataclass(frozen=True, kw_only=True)
class ProtocolConfig(TreebankConfig):
    selectivity: str = "laptop"
    placebos: int = 10


def protocol(config: ProtocolConfig, device: torch.device) -> pd.DataFrame:
    erasers = {
        "INLP": make_eraser("INLP, as published", config.seed),
        "MP": MeanProjection(),
        "LEACE": Leace(),
    }
    settings = ProtocolSettings(
        erasers, config.draws, config.selectivity, config.seed, config.placebos
    )
    probed = _probed(config, device)
    sizes = pd.DataFrame({"split": name, **probed.size(name)} for name in probed.words)
    return _one_table(probed.run(HEAD, settings).tables | {"data": sizes})


def as_the_authors(config: TreebankConfig, device: torch.device) -> pd.DataFrame:
    """INLP and LEACE with the settings of Dobrzeniecka et al. (2025), which differ from ours."""
    if find_spec("concept_erasure") is None:
        raise MissingDataError(
            "The experiment amnesic-authors needs the authors' LEACE: pip install concept-erasure"
        )
    erasers = {"INLP": OnePassInlp(random_state=config.seed), "LEACE": DefaultLeace()}
    if config.setting == "masked":  # on a sample, INLP may stop sooner than the paper's did
        erasers[UNSTOPPED] = OnePassInlp(False, config.seed)
    probed = _probed(config, device)
    result = probed.run(HEAD, ProtocolSettings(erasers, config.draws, None, config.seed, 0))
    train, test = (probed.examples(name, HEAD) for name in probed.words)
    # NumPy's ranks of the float32 vectors, and of their float64 projection by MP.
    erase = MeanProjection().fit(train.vectors, concept=train.concept).map_
    before, after = test.vectors.cpu(), erase(test.vectors.double()).cpu()
    ranks = {"rank": erase.rank, "before": matrix_rank(before), "after": matrix_rank(after)}
    return _one_table(
        result.tables | {"categories": pd.DataFrame(), "ranks": pd.DataFrame([ranks])}
    )


def on_unseen_rows(config: TreebankConfig, device: torch.device) -> pd.DataFrame:
    """The score of a probe that trains on test rows, which the eraser never saw."""
    probed = _probed(config, device)
    train, test = (probed.examples(name, HEAD) for name in probed.words)
    versions = {"none": test.vectors}
    for name in ("MP", "LEACE"):
        eraser = make_eraser(name).fit(train.vectors, concept=train.concept)
        versions[name] = eraser.transform(test.vectors)
    probe, resampler = LinearProbe(scale=spread(train.vectors)), Resampler(test.sentence, 0)
    return pd.DataFrame(
        {"method": name, **resampler.mean(read_unseen(probe, vectors, test), "accuracy")}
        for name, vectors in versions.items()
    ).assign(table="probing", majority=pd.Series(test.concept).value_counts(True).max())


def across_layers(config: TreebankConfig, device: torch.device) -> pd.DataFrame:
    settings = ProtocolSettings(["MP", "LEACE"], config.draws, None, config.seed, 0)
    result = _probed(config, device, cache=False).run("all", settings)
    return _one_table({"probing": result.probing, "behaviour": result.behaviour})


@dataclass(eq=False, repr=False)
class OnePassInlp(Eraser):
    """One SGD classifier, kept from round to round, makes one pass over the rows in each.

    The last round is the first within a point of the majority class, and is projected out too.
    The authors judge that on their evaluation split; we hold out a tenth of the training rows.
    """

    stops: bool = True
    random_state: int = 0

    def fit(self, X: Tensor, y: Any = None, *, concept: Any = None) -> Self:
        vectors, codes = X.cpu().numpy(), encode_classes(concept, "concept")[0]
        order = np.random.default_rng(self.random_state).permutation(len(codes))
        held_out, train = np.split(order, [len(order) // 10])
        majority = np.bincount(codes[held_out]).max() / len(held_out)
        probe = SGDClassifier(
            "log_loss", random_state=self.random_state, n_jobs=torch.get_num_threads()
        )

        width, ranks = vectors.shape[1], []
        projectors, basis = np.zeros((width, width)), np.zeros((width, 0))
        for _ in range(_MAX_ROUNDS):
            kept = np.eye(width) - basis @ basis.T
            for rows in np.split(train, range(_CHUNK_ROWS, len(train), _CHUNK_ROWS)):
                probe.partial_fit(vectors[rows] @ kept, codes[rows], np.unique(codes))
            accuracy = probe.score(vectors[held_out] @ kept, codes[held_out])
            directions = orth(probe.coef_.T)
            projectors += directions @ directions.T
            # This is `orth(projectors)`, whose SVD may fail to converge.
            basis = np.linalg.eigh(projectors)[1][:, -matrix_rank(projectors, hermitian=True) :]
            ranks.append(basis.shape[1])
            if (self.stops and accuracy <= majority + 0.01) or ranks[-1] == width:
                break
        self.rounds_ = pd.DataFrame({"rank": ranks})
        self._map = LowRankMap.orthogonal(torch.from_numpy(basis).to(X.device))
        self._note_columns(X, width)
        return self


class DefaultLeace(Eraser):
    """The package concept-erasure with its defaults: float32, shrinkage, and a cut-off of 0.01."""

    def fit(self, X: Tensor, y: Any = None, *, concept: Any = None) -> Self:
        from concept_erasure import LeaceEraser

        labels = one_hot(torch.from_numpy(encode_classes(concept, "concept")[0])).to(X).float()
        fitted = LeaceEraser.fit(X.float(), labels)
        U, sizes, Vt = torch.linalg.svd(fitted.proj_left.double() @ fitted.proj_right.double())
        real = sizes > 1e-3  # a projection's singular values are 0, or at least 1
        self._map = LowRankMap((U * sizes)[:, real], Vt[real].T, fitted.bias.double())
        self._note_columns(X, X.shape[1])
        return self


def _one_table(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    # The paper's tables keep its protocol, in which the probe trains on the eraser's own rows.
    probing = tables["probing"].filter(regex="^(?!accuracy)")
    tables["probing"] = probing.rename(columns=lambda name: name.removeprefix("paper_"))
    named = [table.assign(table=name) for name, table in tables.items() if len(table)]
    table = pd.concat(named, ignore_index=True).filter(regex="^(?!.*loss)")  # the paper has none
    return table.assign(layer=table["layer"].fillna(HEAD).astype(str))


def _probed(config: TreebankConfig, device: torch.device, *, cache: bool = True) -> ProbedModel:
    require_choice(config.setting, "setting", SETTINGS)
    probed = ProbedModel(
        config.model,
        _treebank(config.train, "train"),
        _treebank(config.test, "test"),
        Columns(config.property),
        {"train": config.train_pieces or None, "test": config.test_pieces or None},
        masked=config.setting == "masked",
        cache=cache,
        seed=0,
        device=device,
    )
    trace().inputs["model"] = tensor_digest(probed.lm.model.parameters())
    trace().inputs["treebank"] = digest(*(words.to_csv() for words in probed.words.values()))
    return probed


def _treebank(name: str, split: str) -> Table:
    if name != "toy":
        return ewt_path(split) if name == "ewt" else name
    words = toy.example_words(72)
    return words[(words["sentence"] < 60) == (split == "train")]


def _presets(profile: str, settings: Settings) -> Settings:
    """Masking takes a pass of the model for every piece, so a laptop draws a sample."""
    if profile == "smoke":
        return {"model": SMALLEST_MODEL, "train": "toy", "test": "toy", "draws": 2}
    if profile == "laptop" and settings.get("setting") == "masked":
        return {"train_pieces": 30_000, "test_pieces": 10_000}
    return {}


def _protocol_presets(profile: str, settings: Settings) -> Settings:
    own = {"selectivity": "paper", "placebos": 2 if profile == "smoke" else 10}
    return {**_presets(profile, settings), **({} if profile == "laptop" else own)}


def _layer_presets(profile: str, settings: Settings) -> Settings:
    if profile == "laptop":
        return {"train_pieces": 15_000, "test_pieces": 2_000, "draws": 2}
    return _presets(profile, settings)


_CASES = {"setting": SETTINGS, "property": PROPERTIES}
_MASKED = [{"setting": "masked"}]
PROTOCOL = Experiment(
    name="amnesic",
    summary="Amnesic probing with INLP, MP and LEACE (Tables 1 to 4, 6 to 10 and 12)",
    version=1,
    config=ProtocolConfig,
    compute=protocol,
    grids={"smoke": _MASKED, "laptop": [{**_CASES, "seed": SEEDS}]},
    presets=_protocol_presets,
    tolerance=0.02,
)
AUTHORS = Experiment(
    name="amnesic-authors",
    summary="The same, with the authors' INLP and LEACE",
    version=1,
    config=TreebankConfig,
    compute=as_the_authors,
    grids={"smoke": _MASKED, "laptop": [_CASES]},
    presets=_presets,
)
UNSEEN = replace(
    AUTHORS,
    name="amnesic-unseen",
    summary="A probe on rows that MP and LEACE never saw (beside Tables 1 and 6)",
    compute=on_unseen_rows,
    tolerance=0.02,
)
LAYERS = replace(
    UNSEEN,
    name="amnesic-layers",
    summary="MP and LEACE at every layer",
    compute=across_layers,
    grids={"smoke": [{}], "laptop": [{"property": "c-pos"}], "paper": [{"setting": SETTINGS}]},
    presets=_layer_presets,
)


def part(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """One of the protocol's tables, with a row for each seed."""
    return table[table["table"] == name].dropna(axis="columns", how="all").infer_objects()


def pooled(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The same as a mean over seeds. Each interval is widened by the seeds' own.

    A column `x_seed_sd` is the standard deviation of `x` over seeds, and is missing for one seed.
    """
    rows = part(table, name)
    runs = rows.groupby([key for key in _KEYS if key in rows], sort=False)
    mean = runs.mean(numeric_only=True)
    for value in [column.removesuffix("_low") for column in mean if column.endswith("_low")]:
        between_seeds = runs[value].agg(half_width)
        for bound, sign in {f"{value}_low": -1, f"{value}_high": 1}.items():
            mean[bound] = mean[value] + sign * np.hypot(mean[bound] - mean[value], between_seeds)
    spreads = runs.std(numeric_only=True).add_suffix("_seed_sd")
    return pd.concat([mean, spreads, runs.size().rename("seeds")], axis=1).reset_index()
