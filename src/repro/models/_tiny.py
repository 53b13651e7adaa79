"""A two-layer BERT that trains in seconds, for examples that need no download."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from repro.files import AnyPath, expand
from repro.tensors import seeded

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def tiny_tokenizer(pieces: Iterable[str], **options: Any) -> Any:
    from transformers import BertTokenizer

    vocabulary = {piece: number for number, piece in enumerate([*SPECIAL, *pieces])}
    return BertTokenizer(vocabulary, do_lower_case=True, **options)  # the default has varied


def train_tiny_bert(
    folder: AnyPath,
    kind: Any,
    tokenizer: Any,
    losses: Callable[[Any], Iterable[Tensor]],
    seed: int,
    adam: dict[str, Any],
    **settings: Any,
) -> None:
    """Build a BERT of the class `kind`, take a step for each of `losses(model)`, and save it."""
    shape = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "num_attention_heads": 2}
    with seeded(seed):
        model = kind(kind.config_class(**shape | settings))
        optimiser = torch.optim.Adam(model.parameters(), **adam)
        for loss in losses(model):
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    model.save_pretrained(expand(folder))
    tokenizer.save_pretrained(expand(folder))
