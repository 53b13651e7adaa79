"""Hugging Face models: erasing inside them, fine-tuning and adversarial removal."""

from repro.models._edit import Edit, load_edit
from repro.models._hooks import Site, evaluating, hooked, remembering
from repro.models._hub import load_pretrained, quietly
from repro.models._labels import Labels
from repro.models._pieces import LanguageModel
from repro.models._scrub import scrub
from repro.models._training import (
    ADVERSARIES,
    Adversary,
    Classifier,
    Inputs,
    Schedule,
    TextClassifier,
    TextEncoder,
    by_length,
    collate,
    fine_tune,
    select,
    train_epochs,
)
from repro.models._transformer import HEAD, Layer, Transformer

__all__ = [
    "ADVERSARIES",
    "HEAD",
    "Adversary",
    "Classifier",
    "Edit",
    "Inputs",
    "Labels",
    "LanguageModel",
    "Layer",
    "Schedule",
    "Site",
    "TextClassifier",
    "TextEncoder",
    "Transformer",
    "by_length",
    "collate",
    "evaluating",
    "fine_tune",
    "hooked",
    "load_edit",
    "load_pretrained",
    "quietly",
    "remembering",
    "scrub",
    "select",
    "train_epochs",
]
