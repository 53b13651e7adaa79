"""Hugging Face models: erasing inside them, fine-tuning and adversarial removal."""

from repro.models._classifier import Classifier, Inputs, by_length, collate, select
from repro.models._edit import Edit, load_edit
from repro.models._estimator import TextClassifier
from repro.models._hooks import Change, Site, editing, evaluating, hook, read, replaced
from repro.models._hub import load_pretrained, quietly
from repro.models._labels import Labels
from repro.models._masked import HEAD, Layer, MaskedModel, Pieces, split_into_pieces
from repro.models._scrub import scrub
from repro.models._text import TextEncoder
from repro.models._tiny import SPECIAL, tiny_tokenizer, train_tiny_bert
from repro.models._training import ADVERSARIES, Adversary, Schedule, fine_tune, train_epochs
from repro.models._transformer import Batch, Transformer, gathered, text_columns

__all__ = [
    "ADVERSARIES",
    "HEAD",
    "SPECIAL",
    "Adversary",
    "Batch",
    "Change",
    "Classifier",
    "Edit",
    "Inputs",
    "Labels",
    "Layer",
    "MaskedModel",
    "Pieces",
    "Schedule",
    "Site",
    "TextClassifier",
    "TextEncoder",
    "Transformer",
    "by_length",
    "collate",
    "editing",
    "evaluating",
    "fine_tune",
    "gathered",
    "hook",
    "load_edit",
    "load_pretrained",
    "quietly",
    "read",
    "replaced",
    "scrub",
    "select",
    "split_into_pieces",
    "text_columns",
    "tiny_tokenizer",
    "train_epochs",
    "train_tiny_bert",
]
