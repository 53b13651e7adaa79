"""An encoder under a linear head, and the batches of unequal rows that it reads."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm

from repro.files import digest
from repro.tensor_file import cached, tensor_digest
from repro.tensors import seeded

# One vector a row as a matrix, or one (tokens, features) tensor a row.
Inputs = Tensor | Sequence[Tensor]

_BATCHES_SORTED_TOGETHER = 50


def collate(inputs: Inputs, rows: Tensor, device: torch.device) -> tuple[Tensor, ...]:
    """An encoder's arguments: a matrix, or padded sequences and their mask."""
    if isinstance(inputs, Tensor):
        return (inputs[rows].to(device),)
    chosen = [inputs[i] for i in rows.tolist()]
    padded = pad_sequence(chosen, batch_first=True)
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
            stored = cached("vectors", key, lambda: {"vectors": self._encode(inputs, batch_size)})
            return stored["vectors"].to(self.device)
        return self._encode(inputs, batch_size)

    def _encode(self, inputs: Inputs, batch_size: int) -> Tensor:
        self.eval()
        if isinstance(inputs, Tensor):
            vectors: Tensor = self.encoder(inputs.to(self.device))
            return vectors
        order = by_length(inputs, torch.arange(len(inputs)))
        batches = tqdm(order.split(batch_size), "encoding", leave=False, delay=5, mininterval=2)
        parts = [self.encoder(*collate(inputs, rows, self.device)) for rows in batches]
        return torch.cat(parts)[order.argsort()]
