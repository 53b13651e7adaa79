"""Hugging Face models: erasing inside them, fine-tuning and adversarial removal."""

from repro.models._edit import Edit, load_edit
from repro.models._hooks import evaluating, hooked
from repro.models._hub import load_pretrained, loading, saving
from repro.models._labels import Labels
from repro.models._pieces import LanguageModel
from repro.models._scrub import scrub
from repro.models._training import (
    Adversary,
    Classifier,
    Schedule,
    TextClassifier,
    TextEncoder,
    by_length,
    collate,
    fine_tune,
    train_epochs,
)
from repro.models._transformer import HEAD, Layer, Texts, Transformer, progress

__all__ = [
    "HEAD",
    "Adversary",
    "Classifier",
    "Edit",
    "Labels",
    "LanguageModel",
    "Layer",
    "Schedule",
    "TextClassifier",
    "TextEncoder",
    "Texts",
    "Transformer",
    "by_length",
    "collate",
    "evaluating",
    "fine_tune",
    "hooked",
    "load_edit",
    "load_pretrained",
    "loading",
    "progress",
    "saving",
    "scrub",
    "train_epochs",
]
