"""Erasers against a known truth: the number of each noun in "The boy(s) near the car(s)".

A text's score is the logit of "are" less that of "is". A *frame* is a choice of words, and has four
texts. Arrays are indexed by frame, then the other noun's number, then the concept: 1 is plural.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from repro.erasure import Leace, make_eraser, random_controls
from repro.errors import FitWarning, InputError
from repro.files import AnyPath
from repro.models import HEAD, Transformer, evaluating, hooked, load_pretrained, remembering
from repro.probes import leakage
from repro.study.corpora.public import Noun, Words, agreement_words
from repro.study.corpora.sampling import sample_at_kappa
from repro.study.experiments.scrub_decoder import train_tiny_gpt2
from repro.study.experiments.summary import over_seeds
from repro.study.runs import Experiment
from repro.study.toy import tiny_tokenizer
from repro.tensor_file import tensor_digest, trace

GPT2 = "openai-community/gpt2"
CONCEPTS = ["distractor", "subject"]
KAPPAS = (0.5, 0.7, 0.9)
LAYERS = ("3", "6", "9", HEAD)
SEEDS = [0, 1, 2, 3, 4]
TOY_WORDS = Words(
    [(f"boy{i}", f"boys{i}") for i in range(10)],
    ["near", "behind", "beside"],
    [(f"car{i}", f"cars{i}") for i in range(10)],
)

_ERASERS = ["INLP", "MP", "MP, centred", "LEACE", "SPLINCE"]
_ERASERS += ["MP, within", "LEACE, within", "LEACE, each", "LEACE, balanced"]
_VERBS = ("is", "are")
_HELD_OUT = 5  # nouns of each kind: one for each fold of `leakage`
_RANDOM_RANKS = (1, 20)  # the least and the most that the table's erasers remove


def score_erasers(
    erasers: Mapping[str, Any],
    model: AnyPath = GPT2,
    words: Words | None = None,
    *,
    concept: str = "distractor",
    kappas: Sequence[float] = KAPPAS,
    layers: Sequence[int | str] = LAYERS,
    seed: int = 0,
    device: Any = None,
) -> pd.DataFrame:
    """Erase one noun's number at the last token, and compare the result with editing the text.

    An eraser is anything with `fit(X, y, concept=z)` and `transform(X)`, on tensors; `y` is the
    other noun's number. A copy is fitted for each layer and κ, and scored on nouns that it never
    saw. Beside them are "none", random projections, and "ideal": the mean of the two texts' states.
    """
    if concept not in CONCEPTS:
        raise InputError(f"concept must be 'distractor' or 'subject', not {concept!r}.")
    if not len(layers) or not len(kappas) or not all(0 < kappa < 1 for kappa in kappas):
        raise InputError("Give at least one layer and one kappa, with each kappa between 0 and 1.")
    _require_erasers(erasers)
    lm = Transformer(*load_pretrained(model, "causal language model", device))
    trace().inputs["model"] = tensor_digest(lm.model.parameters())
    fitted_on, held_out = _split(lm, words or agreement_words(), seed)
    rows = []
    with evaluating(lm.model):
        pool = _Run(lm, _texts(fitted_on, concept), layers).states
        test = _Run(lm, _texts(held_out, concept), layers)
        nouns = np.repeat([frame[2 * (concept == "distractor")][0] for frame in held_out], 4)
        for layer, states in test.states.items():
            for name, rank, judged_at, erased in _edits(erasers, pool[layer], states, kappas, seed):
                scores = test.compare(test.resume(layer, erased), concept)
                # Probes cost more than all the rest, so they look at the last layer alone.
                probe = _probe(erased, nouns, seed) if layer == str(layers[-1]) else np.nan
                for kappa in judged_at:
                    row = {"layer": layer, "kappa": kappa, "eraser": name, "rank": rank}
                    rows.append(row | scores | _gaps(states, erased, kappa) | {"probe": probe})
    return pd.DataFrame(rows)


def checks(table: pd.DataFrame) -> pd.DataFrame:
    """The rule for the chapter's finding, on the distractor at the head, with κ = 0.9.

    The finding stands if every row holds. If a premise fails, it was not tested.
    """
    rows = table[(table["concept"] == "distractor") & (table["layer"] == HEAD)]
    rows = rows[rows["kappa"] == 0.9].set_index(["eraser", "seed"])
    none, plain, within = (rows.loc[name] for name in ("none", "LEACE", "LEACE, within"))
    accuracy, true = none["accuracy"].mean(), over_seeds(none["effect"])
    gap, gap_within = plain["gap"].mean(), within["gap_within"].mean()
    reversal = (-plain["effect"] / none["effect"]).min()
    left = (within["effect"] / none["effect"]).abs().mean()
    lost = accuracy - within["accuracy"].mean()
    premises = [
        ("The model's accuracy is at least 0.9", accuracy, accuracy >= 0.9),
        ("The true effect's 95% interval is above zero", true.mean, true.positive),
        ("On new nouns, LEACE leaves under half of the gap", gap, gap < 0.5),
        ("So does LEACE within classes, of the gap within them", gap_within, gap_within < 0.5),
    ]
    finding = [
        ("LEACE reverses the effect, at least threefold in every seed", reversal, reversal >= 3),
        ("LEACE within classes leaves at most a quarter of it", left, left <= 0.25),
        ("LEACE within classes loses at most 0.02 of accuracy", lost, lost <= 0.02),
    ]
    found = [("premise", *row) for row in premises] + [("finding", *row) for row in finding]
    return pd.DataFrame(found, columns=["kind", "check", "value", "holds"])


def train_toy(folder: AnyPath, seed: int = 0) -> None:
    """Save a tiny GPT-2 for `TOY_WORDS`, taught effects of 8 (subject) and 1 (distractor)."""
    frames = product(TOY_WORDS.subjects, TOY_WORDS.prepositions, TOY_WORDS.distractors)
    texts = _texts(list(frames), "distractor")
    tokenizer = tiny_tokenizer([*sorted({*" ".join(texts).lower().split()}), *_VERBS])
    ids, verbs = _tokens(tokenizer, texts), _tokens(tokenizer, _VERBS)[:, 0]
    plural = torch.tensor([-4.5, -3.5, 3.5, 4.5]).repeat(len(texts) // 4)

    def losses(model: Any) -> Iterator[Tensor]:
        for rows in torch.randint(len(ids), (200, 48)):
            logits = model(ids[rows]).logits[:, -1, verbs]
            yield (logits[:, 1] - logits[:, 0] - plural[rows]).square().mean()

    train_tiny_gpt2(folder, tokenizer, losses, seed, width=32, lr=5e-3)


class _Run:
    """The model on some texts. Each prefix is computed once, and only the last token runs again."""

    def __init__(self, lm: Transformer, texts: list[str], layers: Sequence[int | str]) -> None:
        self.lm, self.states = lm, dict[str, Tensor]()
        self.sites = {str(layer): _site(lm, str(layer)) for layer in layers}
        self.verbs = _tokens(lm.tokenizer, [f" {verb}" for verb in _VERBS])[:, 0].tolist()
        ids = _tokens(lm.tokenizer, texts).to(lm.model.device)
        prefixes, own = ids[:, :-1].unique(dim=0, return_inverse=True)
        self.last = ids[:, -1:]
        output = lm.model(prefixes, use_cache=True, logits_to_keep=1)
        # A model takes its cache back under the name that it gave it, which differs by release.
        [(self.keyword, self.cache)] = [(k, v) for k, v in output.items() if k != "logits"]
        self.cache.reorder_cache(own)

        keeps = {site: partial(self.states.setdefault, layer) for layer, site in self.sites.items()}
        with hooked(lm.model, keeps):
            logits = self._logits()
        self.states = {layer: self.states[layer][:, 0] for layer in self.sites}
        self.truth = _ideal(logits).log_softmax(1)

    def resume(self, layer: str, states: Tensor) -> Tensor:
        """The logits, given the last token's `states` at `layer`. Earlier blocks are skipped."""
        model, states = self.lm.model, states[:, None]
        below = self.lm.blocks[: None if layer == HEAD else int(layer)]
        with (
            remembering(model, below, dict.fromkeys(below, states)),
            hooked(model, {self.sites[layer]: lambda _: states}),
        ):
            return self._logits()

    def compare(self, logits: Tensor, concept: str) -> dict[str, float]:
        """Effects of editing each noun, and the distance from the mean over the concept's edits."""
        singular, plural = self.verbs
        score, truth = (
            (x[:, plural] - x[:, singular]).view(-1, 2, 2) for x in (logits, self.truth)
        )
        by_subject = score if concept == "distractor" else score.transpose(1, 2)
        measures = {
            "effect": score[:, :, 1] - score[:, :, 0],
            "other_effect": score[:, 1] - score[:, 0],
            "error": (score - truth).abs(),
            "accuracy": torch.stack([by_subject[:, 0] < 0, by_subject[:, 1] > 0]).float(),
            "kl": (self.truth.exp() * (self.truth - logits.log_softmax(1))).sum(1),
        }
        return {name: float(values.mean()) for name, values in measures.items()}

    def _logits(self) -> Tensor:
        logits: Tensor = self.lm.model(self.last, **{self.keyword: deepcopy(self.cache)}).logits
        return logits[:, 0].float()


def _edits(
    erasers: Mapping[str, Any], pool: Tensor, states: Tensor, kappas: Sequence[float], seed: int
) -> Iterator[tuple[str, float, Sequence[float], Tensor]]:
    """Each row's name and rank, the κ that it stands for, and what it makes of `states`."""
    yield "none", 0, kappas, states
    yield "ideal", np.nan, kappas, _ideal(states)
    for rank in _RANDOM_RANKS:
        yield f"random, {rank}", rank, kappas, random_controls(pool, rank, [seed])[0](states)
    labels = pd.DataFrame(
        list(product((0, 1), (0, 1))) * (len(pool) // 4), None, ["task", "concept"]
    )
    # Every κ gets as many rows as the most lopsided one allows, or 0.9 if that is more so.
    size = int(len(pool) / 2 / max(0.9, max(kappas), 1 - min(kappas)))
    for kappa, (name, given) in product(kappas, erasers.items()):
        rows, eraser = sample_at_kappa(labels, size, kappa, seed), deepcopy(given)
        task, concept = rows.to_numpy(copy=True).T
        eraser.fit(pool[rows.index.tolist()], task, concept=concept)
        erased = torch.as_tensor(eraser.transform(states.clone())).to(states)
        if erased.shape != states.shape or not erased.isfinite().all():
            raise InputError(f"{name} must return finite vectors, in the shape that it was given.")
        yield name, getattr(eraser, "rank_", np.nan), [kappa], erased


def _ideal(values: Tensor) -> Tensor:
    """Each text's mean with the one that differs from it in the concept alone."""
    return values.reshape(len(values) // 2, 2, -1).mean(1).repeat_interleave(2, 0)


def _gaps(before: Tensor, after: Tensor, kappa: float) -> dict[str, float]:
    """The share that is left of the squared distance between the concept's class means.

    `gap` weighs the four groups as at κ, which is what a plain eraser promises to close.
    `gap_within` compares texts that agree in the other noun, as a conditioned eraser does.
    """
    units = before.std(0).clamp_min(1e-12)

    def distance(states: Tensor, share: float) -> float:
        weights = torch.tensor([-share, 1 - share, share - 1, share]).to(states)
        return float((weights @ states.unflatten(0, (-1, 4)).mean(0) / units).square().sum())

    shares = {"gap": kappa, "gap_within": 0.5}
    return {k: distance(after, s) / (distance(before, s) or np.nan) for k, s in shares.items()}


def _probe(states: Tensor, nouns: Any, seed: int) -> float:
    with warnings.catch_warnings(action="ignore", category=FitWarning):  # these rows are new
        return leakage(states, np.arange(len(states)) % 2, groups=nouns, random_state=seed).linear


Frame = tuple[Noun, str, Noun]


def _split(lm: Transformer, words: Words, seed: int) -> tuple[list[Frame], list[Frame]]:
    """Frames to fit on and frames to score, with no noun in common."""

    def whole(word: str) -> bool:
        [ids] = _tokens(lm.tokenizer, [f" {word}"]).tolist()
        return len(ids) == 1 and ids[0] != lm.tokenizer.unk_token_id

    rng, places = np.random.default_rng(seed), [w for w in words.prepositions if whole(w)]
    usable = (
        [n for n in kind if all(map(whole, n))] for kind in (words.subjects, words.distractors)
    )
    subjects, others = ([kind[i] for i in rng.permutation(len(kind))] for kind in usable)
    if min(len(subjects), len(others)) < _HELD_OUT + 2 or not places or not all(map(whole, _VERBS)):
        raise InputError(
            f"{lm.name} must have single tokens for 'is', 'are', a preposition, and both numbers "
            f"of {_HELD_OUT + 2} subjects and as many distractors."
        )
    pairs = enumerate(product(subjects[:_HELD_OUT], others[:_HELD_OUT]))
    held_out = [(subject, places[i % len(places)], other) for i, (subject, other) in pairs]
    return list(product(subjects[_HELD_OUT:], places, others[_HELD_OUT:])), held_out


def _texts(frames: Sequence[Frame], concept: str) -> list[str]:
    numbers = [n if concept == "distractor" else n[::-1] for n in product((0, 1), (0, 1))]
    return [f"The {a[i]} {place} the {b[j]}" for a, place, b in frames for i, j in numbers]


def _tokens(tokenizer: Any, texts: Sequence[str]) -> Tensor:
    return torch.tensor(tokenizer(list(texts), add_special_tokens=False)["input_ids"])


def _site(lm: Transformer, layer: str) -> Any:
    if layer != HEAD and not layer.isdecimal():
        raise InputError(f"A layer is a number or 'head', not {layer!r}.")
    return lm.site(layer)


def _require_erasers(erasers: Any) -> None:
    if not isinstance(erasers, Mapping):
        raise InputError("erasers must be a dictionary, such as {'mine': Leace()}.")
    for name, eraser in erasers.items():
        if name in ("none", "ideal", *(f"random, {rank}" for rank in _RANDOM_RANKS)):
            raise InputError(f"{name!r} names one of the table's own rows: choose another name.")
        if isinstance(eraser, type) or not all(hasattr(eraser, m) for m in ("fit", "transform")):
            raise InputError(f"{name} must be an object with fit and transform, not {eraser!r}.")


@dataclass(frozen=True, kw_only=True)
class Config:
    model: str = field(default=GPT2, metadata={"names": ["toy"]})
    concept: str = "distractor"
    kappas: tuple[float, ...] = KAPPAS
    layers: tuple[str, ...] = LAYERS
    seed: int = 0  # draws the held-out nouns, the training rows and the random directions


def compute(config: Config, device: torch.device) -> pd.DataFrame:
    erasers = {name: make_eraser(name, config.seed) for name in _ERASERS}
    # There are fewer rows than columns, so LEACE is also tried as its FitWarning advises.
    erasers["LEACE, shrunk"] = Leace(shrinkage="auto")
    erasers["LEACE, within, shrunk"] = Leace("within", shrinkage="auto")
    with TemporaryDirectory() as toy, warnings.catch_warnings(action="ignore", category=FitWarning):
        if config.model == "toy":
            train_toy(toy)
        return score_erasers(
            erasers,
            *((toy, TOY_WORDS) if config.model == "toy" else (config.model, None)),
            concept=config.concept,
            kappas=config.kappas,
            layers=config.layers,
            seed=config.seed,
            device=device,
        )


_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {"model": "toy", "kappas": (0.9,), "layers": ("1", HEAD)},
    "laptop": {},
    "paper": {"kappas": (0.5, 0.6, 0.7, 0.8, 0.9), "layers": (*map(str, range(1, 13)), HEAD)},
}
AGREEMENT = Experiment(
    name="agreement",
    summary="every eraser against the true effect of a noun's number in GPT-2",
    version=1,
    config=Config,
    compute=compute,
    grids={
        "smoke": [{"concept": "distractor", "seed": 0}],
        "laptop": [
            {"concept": "distractor", "seed": SEEDS},
            {"concept": "subject", "seed": SEEDS[:3]},
        ],
        "paper": [{"concept": CONCEPTS, "seed": list(range(10))}],
    },
    presets=lambda profile, _: _PRESETS[profile],
    tolerance=0.05,
)
