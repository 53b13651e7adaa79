"""Fine-tuning an encoder under a linear head, with or without an adversary.

The loop comes first and takes any encoder; `TextClassifier` puts a Hugging Face one through it.
Training draws its batches at random, so unlike those of `Transformer` they are padded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from repro.errors import InputError
from repro.files import digest
from repro.models._hub import load_pretrained
from repro.models._transformer import Texts, Transformer, progress, text_columns
from repro.tensor_file import cached, tensor_digest, trace
from repro.tensors import choose_device, cpu_has_bfloat16, full_precision, seeded
from repro.validation import encode_classes, require_choice

# One vector a row as a matrix, or one (tokens, features) tensor a row.
Inputs = Tensor | Sequence[Tensor]

_BATCHES_SORTED_TOGETHER = 50
_LARGE_MODEL = 30_000_000  # trainable weights


def collate(inputs: Inputs, rows: Tensor, device: torch.device) -> tuple[Tensor, ...]:
    """An encoder's arguments: a matrix, or padded sequences and their mask."""
    if isinstance(inputs, Tensor):
        return (inputs[rows].to(device),)
    chosen = [inputs[i] for i in rows]
    padded = nn.utils.rnn.pad_sequence(chosen, batch_first=True)
    mask = torch.arange(padded.shape[1]) < torch.tensor([len(row) for row in chosen])[:, None]
    return padded.to(device), mask.to(device)


def by_length(inputs: Inputs, rows: Tensor) -> Tensor:
    return rows[torch.tensor([len(inputs[i]) for i in rows.tolist()]).argsort(stable=True)]


def shuffled_batches(inputs: Inputs, size: int) -> list[Tensor]:
    """Random batches whose rows have similar lengths, so that little work goes on padding."""
    blocks = torch.randperm(len(inputs)).split(size * _BATCHES_SORTED_TOGETHER)
    batches = [batch for block in blocks for batch in by_length(inputs, block).split(size)]
    return [batches[i] for i in torch.randperm(len(batches)).tolist()]


class Classifier(nn.Module):
    """An encoder and its linear head. Probes read the encoder's output."""

    def __init__(self, encoder: nn.Module, width: int, classes: int = 2, *, seed: int = 0) -> None:
        super().__init__()
        self.encoder = encoder
        with seeded(seed):
            self.head = nn.Linear(width, classes)

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    @torch.no_grad()
    def encode(self, inputs: Inputs, *, batch_size: int = 32, cache: bool = False) -> Tensor:
        """One vector a row, in the rows' order. With `cache`, they are kept on disk."""
        if cache:
            key = digest(tensor_digest(self.encoder.parameters()), tensor_digest(inputs))
            stored = cached(
                "vectors", key, lambda: {"vectors": self.encode(inputs, batch_size=batch_size)}
            )
            return stored["vectors"].to(self.device)
        self.eval()
        order = by_length(inputs, torch.arange(len(inputs)))
        batches = progress(order.split(batch_size), "encoding")
        parts = [self.encoder(*collate(inputs, rows, self.device)) for rows in batches]
        return torch.cat(parts)[order.argsort()]


@dataclass(frozen=True)
class Schedule:
    """Adam at a constant rate. Gradients are clipped to the norm 1."""

    epochs: int = 3
    learning_rate: float = 1e-5
    batch_size: int = 16
    seed: int = 0

    def __post_init__(self) -> None:
        if self.epochs < 1 or self.batch_size < 1 or not self.learning_rate > 0:
            raise InputError(f"Epochs, batch size and learning rate must be positive: {self}")


class Adversary(nn.Module):
    """A linear probe behind a gradient reversal: it learns the concept as the encoder hides it.

    It shares the encoder's optimiser, as in Kumar et al. `accuracies` has one number an epoch:
    the share of rows that it got right, each before it had learnt from that row's batch.
    """

    def __init__(self, width: int, concept: Tensor, strength: float, *, seed: int = 0) -> None:
        super().__init__()
        self.concept, self.strength = concept, strength
        with seeded(seed + 1):  # not the head's seed, or the two would start as one classifier
            self.probe = nn.Linear(width, int(concept.max()) + 1)
        self.accuracies: list[float] = []
        self._correct: list[Tensor] = []

    def forward(self, vectors: Tensor, rows: Tensor) -> Tensor:
        """What to add to the task's loss."""
        reversed_ = 2 * vectors.detach() - vectors  # the same values, the opposite gradient
        concept, logits = self.concept[rows].to(vectors.device), self.probe(reversed_)
        self._correct.append(logits.argmax(1) == concept)
        return self.strength * cross_entropy(logits, concept)

    def end_epoch(self) -> None:
        self.accuracies.append(float(torch.cat(self._correct).float().mean()))
        self._correct.clear()


class StrongAdversary(Adversary):
    """A linear probe that the encoder cannot easily outrun.

    It reads vectors standardised within their batch, so shrinking a direction hides nothing. For
    each step of the encoder it takes three of its own, at a high rate, on the last four batches.
    λ scales the encoder's gradient alone.
    """

    _RATE, _STEPS, _BATCHES = 1e-2, 3, 4

    def __init__(self, width: int, concept: Tensor, strength: float, *, seed: int = 0) -> None:
        super().__init__(width, concept, strength, seed=seed)
        self.probe.requires_grad_(False)  # which keeps it out of the encoder's optimiser
        self._optimiser = torch.optim.Adam(self.probe.parameters(), lr=self._RATE)
        self._recent: list[tuple[Tensor, Tensor]] = []

    def forward(self, vectors: Tensor, rows: Tensor) -> Tensor:
        with full_precision():
            concept, vectors = self.concept[rows].to(vectors.device), vectors.float()
            variance, mean = torch.var_mean(vectors, 0, correction=0)
            standard = (vectors - mean) / (variance + 1e-5).sqrt()
            self._correct.append(self.probe(standard.detach()).argmax(1) == concept)
            self._recent = [*self._recent, (standard.detach(), concept)][-self._BATCHES :]
            seen, labels = map(torch.cat, zip(*self._recent, strict=True))
            self.probe.requires_grad_(True)
            for _ in range(self._STEPS):
                self._optimiser.zero_grad()
                cross_entropy(self.probe(seen), labels).backward()
                self._optimiser.step()
            self.probe.requires_grad_(False)
            return -self.strength * cross_entropy(self.probe(standard), concept)


ADVERSARIES = {"paper": Adversary, "strong": StrongAdversary}


def train_epochs(
    model: Classifier,
    inputs: Inputs,
    task: Tensor,
    schedule: Schedule,
    adversary: Adversary | None = None,
) -> Iterator[int]:
    """Train in place, and yield each epoch's number when it ends."""
    device = model.device
    modules = nn.ModuleList([model] if adversary is None else [model, adversary.to(device)])
    weights = [w for w in modules.parameters() if w.requires_grad]
    optimiser = torch.optim.Adam(weights, lr=schedule.learning_rate, fused=True)
    # On a CPU, bfloat16 halves the time of large products, which dominate only a large model.
    mixed = cpu_has_bfloat16() and sum(map(torch.numel, weights)) >= _LARGE_MODEL
    if device.type == "cuda":
        mixed = torch.cuda.is_bf16_supported(including_emulation=False)

    for epoch in range(1, schedule.epochs + 1):
        modules.train()
        # A seed for each epoch, so that nothing the caller does between them changes the result.
        with seeded(schedule.seed * 10_000 + epoch):
            for rows in progress(shuffled_batches(inputs, schedule.batch_size), f"epoch {epoch}"):
                with torch.autocast(device.type, torch.bfloat16, mixed):
                    vectors = model.encoder(*collate(inputs, rows, device))
                    loss = cross_entropy(model.head(vectors), task[rows].to(device))
                    if adversary is not None:
                        loss = loss + adversary(vectors, rows)
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(weights, 1.0)
                optimiser.step()
        if adversary is not None:
            adversary.end_epoch()
        yield epoch


def fine_tune(
    model: Classifier,
    inputs: Inputs,
    task: Tensor,
    schedule: Schedule,
    adversary: Adversary | None = None,
) -> Classifier:
    """Train in place, or load the result of the same training from the cache on disk."""
    trainable = [w.requires_grad for w in model.parameters()]
    key = digest(tensor_digest([*model.parameters(), *inputs, task]), trainable, asdict(schedule))
    if adversary is not None:
        concept, kind = tensor_digest([adversary.concept]), type(adversary).__name__
        key = digest(key, concept, float(adversary.strength), kind)

    def run() -> dict[str, Tensor]:
        list(train_epochs(model, inputs, task, schedule, adversary))
        record = {} if adversary is None else {"adversary": torch.tensor(adversary.accuracies)}
        return model.state_dict() | record

    weights = cached("weights", key, run)
    if adversary is not None:
        adversary.accuracies = weights.pop("adversary").tolist()
    model.load_state_dict(weights)
    return model.eval()


class TextEncoder(nn.Module):
    """The pooler's output, or else the last state of the first token, or of a decoder's last.

    Texts are cut at `max_length` tokens. `seed` initialises a pooler that the checkpoint lacks.
    The weights are in float32, as training needs.
    """

    def __init__(self, name: str, *, max_length: int = 128, seed: int = 0) -> None:
        super().__init__()
        with seeded(seed):
            self.backbone, self.tokenizer = load_pretrained(name, dtype=torch.float32)
        self.transformer = Transformer(self.backbone, self.tokenizer)
        self.width: int = self.transformer.config.hidden_size
        self.max_length = max_length
        weights = (w for key, w in self.backbone.named_parameters() if "pooler" not in key)
        trace().inputs["model"] = tensor_digest(weights)

    def tokenize(self, texts: Texts, pairs: Texts | None = None) -> list[Tensor]:
        """One (tokens, 2) tensor a text: token ids beside segment ids."""
        tokens = self.transformer.tokenize(text_columns(texts, pairs), self.max_length)
        ids = tokens.input_ids
        segments = tokens.get("token_type_ids") or [[0] * len(row) for row in ids]
        return [torch.tensor(row).T for row in zip(ids, segments, strict=True)]

    def arguments(self, tokens: Tensor, mask: Tensor) -> dict[str, Tensor]:
        ids = tokens[..., 0].masked_fill(~mask, self.tokenizer.pad_token_id or 0)
        arguments = {"input_ids": ids, "attention_mask": mask.long()}
        if "token_type_ids" in self.tokenizer.model_input_names:
            arguments["token_type_ids"] = tokens[..., 1]
        return arguments

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        output = self.backbone(**self.arguments(tokens, mask))
        pooled: Tensor | None = getattr(output, "pooler_output", None)
        place = mask.sum(1) - 1 if self.transformer.decodes else 0
        return output.last_hidden_state[range(len(mask)), place] if pooled is None else pooled

    def freeze_all_but(self, top_layers: int) -> None:
        """Leave only that many of the last layers to be trained, and the pooler."""
        blocks = self.transformer.blocks
        if not blocks or not 0 <= top_layers <= len(blocks):
            raise InputError(
                f"top_layers is {top_layers}, but the model has {len(blocks)} layers with weights "
                "of their own. None trains the whole model."
            )
        trained = tuple(f"{name}." for name in ["pooler", *blocks[len(blocks) - top_layers :]])
        for name, weight in self.backbone.named_parameters():
            weight.requires_grad_(name.startswith(trained))


@dataclass(eq=False, repr=False)
class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Hugging Face encoder under a linear head. `X` holds texts, or pairs of texts.

    With `strength` (λ) above 0, a linear adversary learns `concept` from the representation while
    the encoder follows its gradient in reverse; 0 is plain fine-tuning on the same schedule.
    `adversary` is "paper", which shares the encoder's optimiser, or "strong", which takes several
    faster steps of its own for each of the encoder's. Choose its λ on validation rows: too large a
    value takes the classifier to chance.
    `adversary_accuracy_` holds its accuracy in each epoch. Under chance, the encoder has outrun it
    and is flipping the concept's direction, not removing it.

    `top_layers` limits training to the last layers and the pooler. With `cache`, the weights and
    vectors are kept on disk. A GPU with native bfloat16 trains in mixed precision, and so does
    such a CPU, from 30 million trainable weights.
    """

    __metadata_request__fit: ClassVar = {"concept": True}

    model: str = "FacebookAI/roberta-base"
    _: KW_ONLY
    strength: float = 0.0
    adversary: str = "paper"
    top_layers: int | None = None
    epochs: int = 3
    learning_rate: float = 1e-5
    batch_size: int = 16
    max_length: int = 128
    device: str | None = None
    cache: bool = False
    random_state: int = 0

    def fit(self, X: Any, y: Any, *, concept: Any = None) -> Self:
        seed, device = self.random_state, choose_device(self.device)
        schedule = Schedule(self.epochs, self.learning_rate, self.batch_size, seed=seed)
        task, classes = encode_classes(y, "y", len(X), several=True)
        require_choice(self.adversary, "adversary", ADVERSARIES)
        if not self.strength >= 0:
            raise InputError(f"strength cannot be negative: {self.strength}.")
        if self.strength:
            if concept is None:
                raise InputError("Adversarial removal needs fit(X, y, concept=z).")
            hidden = torch.tensor(encode_classes(concept, "concept", len(X), several=True)[0])

        encoder = TextEncoder(self.model, max_length=self.max_length, seed=seed)
        if self.top_layers is not None:
            encoder.freeze_all_but(self.top_layers)
        module = Classifier(encoder, encoder.width, len(classes), seed=seed).to(device)
        kind = ADVERSARIES[self.adversary]
        adversary = kind(encoder.width, hidden, self.strength, seed=seed) if self.strength else None
        training = (module, _tokenize(encoder, X), torch.tensor(task), schedule, adversary)
        if self.cache:
            fine_tune(*training)
        else:
            list(train_epochs(*training))
        self.module_, self.classes_, self._encoder = module.eval(), classes, encoder
        self.adversary_accuracy_ = np.array(adversary.accuracies if adversary else [])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The representation of each text, for a probe or an eraser."""
        check_is_fitted(self)
        return self.module_.encode(_tokenize(self._encoder, X), cache=self.cache).cpu().numpy()

    def predict_proba(self, X: Any) -> np.ndarray:
        vectors = torch.tensor(self.transform(X), device=self.module_.device)
        return np.asarray(self.module_.head(vectors).softmax(1).numpy(force=True))

    def predict(self, X: Any) -> np.ndarray:
        codes = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[codes])


def _tokenize(encoder: TextEncoder, X: Any) -> list[Tensor]:
    texts = np.asarray(X, dtype=object)
    if texts.ndim == 0 or texts.shape[1:] not in ((), (1,), (2,)):
        raise InputError(f"X must hold one text or one pair a row; its shape is {texts.shape}.")
    return encoder.tokenize(*np.atleast_2d(texts.T))
