"""Fine-tuning, with or without adversarial removal, as a scikit-learn classifier of texts."""

from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from repro.errors import InputError
from repro.models._classifier import Classifier
from repro.models._text import TextEncoder
from repro.models._training import ADVERSARIES, Schedule, fine_tune, train_epochs
from repro.tensors import choose_device
from repro.validation import encode_classes


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Hugging Face encoder under a linear head. `X` holds texts, or pairs of texts.

    With `strength` (λ) above 0, a linear adversary learns `concept` from the representation while
    the encoder follows its gradient in reverse; 0 is plain fine-tuning on the same schedule.
    `adversary` is "paper", which shares the encoder's optimiser, or "strong", which takes several
    faster steps of its own for each of the encoder's. Choose its λ on validation rows: 0.1 to 0.5
    suits a two-layer BERT, but 0.07 can take MiniLM to chance.
    `adversary_accuracy_` holds its accuracy in each epoch. Under chance, the encoder has outrun it
    and is flipping the concept's direction, not removing it.

    `top_layers` limits training to the last layers and the pooler. With `cache`, each epoch is
    checkpointed, and the weights and vectors are kept on disk. A GPU trains in mixed precision,
    and so does a CPU with native bfloat16, from 30 million trainable weights.
    """

    __metadata_request__fit: ClassVar = {"concept": True}
    adversary = "paper"  # for a pickle that lacks it

    def __init__(
        self,
        model: str = "FacebookAI/roberta-base",
        *,
        strength: float = 0.0,
        adversary: str = "paper",
        top_layers: int | None = None,
        epochs: int = 3,
        learning_rate: float = 1e-5,
        batch_size: int = 16,
        max_length: int = 128,
        device: str | None = None,
        cache: bool = False,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.strength = strength
        self.adversary = adversary
        self.top_layers = top_layers
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_length = max_length
        self.device = device
        self.cache = cache
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, concept: Any = None) -> Self:
        seed, device = self.random_state, choose_device(self.device)
        schedule = Schedule(self.epochs, self.learning_rate, self.batch_size, seed=seed)
        codes, classes = encode_classes(y, "y", len(X), several=True)
        task = torch.from_numpy(codes)
        if not self.strength >= 0:
            raise InputError(f"strength cannot be negative: {self.strength}.")
        if self.adversary not in ADVERSARIES:
            raise InputError(f"adversary must be 'paper' or 'strong', not {self.adversary!r}.")
        if self.strength > 0:
            if concept is None:
                raise InputError("Adversarial removal needs fit(X, y, concept=z).")
            hidden = torch.from_numpy(encode_classes(concept, "concept", len(X), several=True)[0])

        encoder = TextEncoder(
            self.model, top_layers=self.top_layers, max_length=self.max_length, seed=seed
        )
        module = Classifier(encoder, encoder.width, len(classes), seed=seed).to(device)
        kind = ADVERSARIES[self.adversary]
        adversary = kind(encoder.width, hidden, self.strength, seed=seed) if self.strength else None
        training = (module, _tokenize(encoder, X), task, schedule, adversary)
        if self.cache:
            fine_tune(*training)
        else:
            list(train_epochs(*training))
        self.module_, self.classes_, self._encoder = module.eval(), classes, encoder
        self.adversary_accuracy_ = np.array(adversary.accuracies if adversary else [])
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The representation of each text, for a probe or an eraser."""
        return self._vectors(X).cpu().numpy()

    @torch.no_grad()
    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        vectors = self._vectors(X)
        return np.asarray(self.module_.head(vectors).softmax(1).cpu().numpy())

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[codes])

    def _vectors(self, X: Any) -> Tensor:
        check_is_fitted(self)
        return self.module_.encode(_tokenize(self._encoder, X), cache=self.cache)


def _tokenize(encoder: TextEncoder, X: Any) -> list[Tensor]:
    texts = np.asarray(X, dtype=object)
    if texts.ndim == 1:
        return encoder.tokenize(texts.tolist())
    if texts.ndim != 2 or texts.shape[1] > 2:
        raise InputError(f"X must hold one text or one pair a row; its shape is {texts.shape}.")
    return encoder.tokenize(*texts.T.tolist())
