"""Small models that train all their seeds at once. Every tensor has the seed as its first axis."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy


class Dense(nn.Module):
    """A linear layer for each seed. It starts as Keras's does, which Kumar et al. use."""

    def __init__(self, seeds: int, inputs: int, outputs: int = 2) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5
        self.weight = nn.Parameter(torch.empty(seeds, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(seeds, 1, outputs))

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors @ self.weight + self.bias

    def loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        """Summed over the seeds, so that each gets the gradient that it would get alone."""
        return len(labels) * cross_entropy(self(vectors).mT, labels)


def trainer(model: Any, rate: float, batch_size: int) -> Callable[..., None]:
    """`train(epochs, *columns)` lowers `model.loss` on rows that are already shuffled.

    One Adam serves every call, so training can stop and go on.
    """
    optimiser = torch.optim.Adam(model.parameters(), lr=rate, fused=True)

    def train(epochs: int, *columns: Tensor) -> None:
        for batch in epochs * [*zip(*(c.split(batch_size, 1) for c in columns), strict=True)]:
            optimiser.zero_grad()
            model.loss(*batch).backward()
            optimiser.step()

    return train
