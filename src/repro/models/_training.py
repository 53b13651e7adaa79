"""An encoder under a linear head, and one loop for fine-tuning and for adversarial removal.

Training draws its batches at random, so unlike those of `Transformer` they are padded.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from repro.errors import InputError
from repro.files import atomic, cache_dir, digest
from repro.models._transformer import progress
from repro.tensor_file import cached, tensor_digest
from repro.tensors import cpu_has_bfloat16, seeded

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


def select(inputs: Inputs, rows: Iterable[int]) -> Inputs:
    return inputs[list(rows)] if isinstance(inputs, Tensor) else [inputs[i] for i in rows]


def by_length(inputs: Inputs, rows: Tensor) -> Tensor:
    return rows[torch.tensor([len(inputs[i]) for i in rows.tolist()]).argsort(stable=True)]


def shuffled_batches(inputs: Inputs, size: int) -> list[Tensor]:
    """Random batches whose rows have similar lengths, so that little work goes on padding."""
    order = torch.randperm(len(inputs))
    if isinstance(inputs, Tensor):
        return list(order.split(size))
    blocks = order.split(size * _BATCHES_SORTED_TOGETHER)
    batches = [batch for block in blocks for batch in by_length(inputs, block).split(size)]
    return [batches[i] for i in torch.randperm(len(batches)).tolist()]


class Classifier(nn.Module):
    """`head(encoder(inputs))`. The encoder's output is the representation that probes read."""

    def __init__(self, encoder: nn.Module, width: int, classes: int = 2, *, seed: int = 0) -> None:
        super().__init__()
        self.encoder = encoder
        with seeded(seed):
            self.head = nn.Linear(width, classes)

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, *batch: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(*batch))
        return logits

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
        if isinstance(inputs, Tensor):
            vectors: Tensor = self.encoder(inputs.to(self.device))
            return vectors
        order = by_length(inputs, torch.arange(len(inputs)))
        batches = progress(order.split(batch_size), "encoding")
        parts = [self.encoder(*collate(inputs, rows, self.device)) for rows in batches]
        return torch.cat(parts)[order.argsort()]


@dataclass(frozen=True)
class Schedule:
    """Adam at a constant rate. Gradients are clipped to the norm `clip`, unless it is `None`."""

    epochs: int = 3
    learning_rate: float = 1e-5
    batch_size: int = 16
    clip: float | None = 1.0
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

    def get_extra_state(self) -> dict[str, Any]:
        return {"accuracies": self.accuracies}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.accuracies = state["accuracies"]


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
        with torch.autocast(vectors.device.type, enabled=False):
            concept, vectors = self.concept[rows].to(vectors.device), vectors.float()
            variance, mean = torch.var_mean(vectors, 0, correction=0)
            standard = (vectors - mean) / (variance + 1e-5).sqrt()
            self._correct.append(self.probe(standard.detach()).argmax(1) == concept)
            self._recent = [*self._recent, (standard.detach(), concept)][-self._BATCHES :]
            self._catch_up()
            return -self.strength * cross_entropy(self.probe(standard), concept)

    def _catch_up(self) -> None:
        vectors, concept = (torch.cat(part) for part in zip(*self._recent, strict=True))
        self.probe.requires_grad_(True)
        for _ in range(self._STEPS):
            self._optimiser.zero_grad()
            cross_entropy(self.probe(vectors), concept).backward()
            self._optimiser.step()
        self.probe.requires_grad_(False)

    def get_extra_state(self) -> dict[str, Any]:
        own = {"optimiser": self._optimiser.state_dict(), "recent": self._recent}
        return super().get_extra_state() | own

    def set_extra_state(self, state: dict[str, Any]) -> None:
        super().set_extra_state(state)
        self._optimiser.load_state_dict(state["optimiser"])
        self._recent = state["recent"]


ADVERSARIES = {"paper": Adversary, "strong": StrongAdversary}


def train_epochs(
    model: Classifier,
    inputs: Inputs,
    task: Tensor,
    schedule: Schedule,
    adversary: Adversary | None = None,
    checkpoint: Path | None = None,
) -> Iterator[int]:
    """Train in place, and yield each epoch's number when it ends. Resumes from `checkpoint`."""
    device, on_gpu = model.device, model.device.type == "cuda"
    modules = nn.ModuleList([model] if adversary is None else [model, adversary.to(device)])
    weights = [w for w in modules.parameters() if w.requires_grad]
    optimiser = torch.optim.Adam(weights, lr=schedule.learning_rate, fused=True)
    scaler = torch.GradScaler(device.type, enabled=on_gpu)
    # On a CPU, bfloat16 halves the time of large products, which dominate only a large model.
    mixed = on_gpu or (cpu_has_bfloat16() and sum(map(torch.numel, weights)) >= _LARGE_MODEL)
    parts: dict[str, Any] = {"modules": modules, "optimiser": optimiser, "scaler": scaler}
    done = 0
    if checkpoint and (state := _read_checkpoint(checkpoint, device)):
        done = state["epoch"]
        for name, part in parts.items():
            part.load_state_dict(state[name])

    for epoch in range(done + 1, schedule.epochs + 1):
        modules.train()
        # A seed for each epoch makes a resumed run equal to an unbroken one.
        with seeded(schedule.seed * 10_000 + epoch):
            batches = shuffled_batches(inputs, schedule.batch_size)
            for rows in progress(batches, f"epoch {epoch}"):
                with torch.autocast(device.type, enabled=mixed):
                    vectors = model.encoder(*collate(inputs, rows, device))
                    loss = cross_entropy(model.head(vectors), task[rows].to(device))
                    if adversary is not None:
                        loss = loss + adversary(vectors, rows)
                optimiser.zero_grad()
                scaler.scale(loss).backward()
                if schedule.clip is not None:
                    scaler.unscale_(optimiser)
                    nn.utils.clip_grad_norm_(weights, schedule.clip)
                scaler.step(optimiser)
                scaler.update()
        if adversary is not None:
            adversary.end_epoch()
        if checkpoint and epoch < schedule.epochs:
            state = {name: part.state_dict() for name, part in parts.items()}
            with atomic(checkpoint) as temporary:
                torch.save({"epoch": epoch, **state}, temporary)
        yield epoch


def _read_checkpoint(path: Path, device: torch.device) -> dict[str, Any]:
    """Nothing if it is absent or damaged: training then starts again, and overwrites it."""
    with suppress(FileNotFoundError, BadZipFile), ZipFile(path) as archive:
        if not archive.testzip():  # torch.load would not notice a changed weight
            return dict(torch.load(path, device, weights_only=True))
    return {}


def fine_tune(
    model: Classifier,
    inputs: Inputs,
    task: Tensor,
    schedule: Schedule,
    adversary: Adversary | None = None,
) -> Classifier:
    """Train in place, with a checkpoint after each epoch and the result cached on disk."""
    trainable = [w.requires_grad for w in model.parameters()]
    key = digest(tensor_digest([*model.parameters(), *inputs, task]), trainable, asdict(schedule))
    if adversary is not None:
        concept, kind = tensor_digest([adversary.concept]), type(adversary).__name__
        key = digest(key, concept, float(adversary.strength), kind)
    checkpoint = cache_dir() / "checkpoints" / f"{key}.pt"

    def run() -> dict[str, Tensor]:
        list(train_epochs(model, inputs, task, schedule, adversary, checkpoint))
        record = {} if adversary is None else {"adversary": torch.tensor(adversary.accuracies)}
        return model.state_dict() | record

    weights = cached("weights", key, run)
    if adversary is not None:
        adversary.accuracies = weights.pop("adversary").tolist()
    model.load_state_dict(weights)
    checkpoint.unlink(missing_ok=True)
    return model.eval()
