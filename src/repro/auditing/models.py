"""Erasing inside a Hugging Face classifier. This is the part of the audit that needs torch."""

import re
from collections.abc import Iterator
from typing import Any

import torch

from repro.auditing import example_table
from repro.auditing._erasers import SequenceClassifier, judge_erasure, split_rows
from repro.files import AnyPath
from repro.models import tiny_tokenizer, train_tiny_bert

__all__ = ["SequenceClassifier", "example_model", "judge_erasure", "split_rows"]

_BATCH_SIZE, _STEPS = 32, 120


def example_model(folder: AnyPath, seed: int = 0) -> str:
    """Train a two-layer BERT on reviews whose genre mostly tells their sentiment, and save it."""
    from transformers import BertForSequenceClassification

    rows = example_table(_BATCH_SIZE * _STEPS, kappa=0.9, seed=seed + 1)  # not the rows to audit
    words = sorted(set(re.findall(r"\w+|\S", " ".join(rows["text"]).lower())))
    tokenizer = tiny_tokenizer(words, model_max_length=64)
    tokens = dict(tokenizer(rows["text"].tolist(), padding=True, return_tensors="pt"))
    tokens["labels"] = torch.tensor((rows["sentiment"] == "positive").tolist()).long()

    def losses(model: Any) -> Iterator[torch.Tensor]:
        for batch in torch.arange(len(rows)).view(_STEPS, _BATCH_SIZE):
            yield model(**{name: values[batch] for name, values in tokens.items()}).loss

    train_tiny_bert(
        folder,
        BertForSequenceClassification,
        tokenizer,
        losses,
        seed,
        adam={"lr": 2e-3},
        hidden_size=32,
        intermediate_size=64,
        max_position_embeddings=64,
        initializer_range=0.1,  # the usual 0.02 suits a far wider model
        id2label={0: "negative", 1: "positive"},
    )
    return str(folder)
