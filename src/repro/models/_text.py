"""Any Hugging Face encoder as a map from texts to vectors, and as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from repro.errors import InputError
from repro.models._hub import load_pretrained
from repro.models._training import ADVERSARIES, Classifier, Schedule, fine_tune, train_epochs
from repro.models._transformer import Texts, Transformer, text_columns
from repro.provenance import trace
from repro.tensor_file import tensor_digest
from repro.tensors import choose_device, seeded
from repro.validation import encode_classes, require_choice


class TextEncoder(nn.Module):
    """The pooler's output, or the first token's last state for a model without a pooler.

    Texts are cut at `max_length` tokens. `seed` initialises a pooler that the checkpoint lacks.
    The weights are in float32, as training needs.
    """

    def __init__(self, name: str, *, max_length: int = 128, seed: int = 0) -> None:
        super().__init__()
        with seeded(seed):
            self.backbone, self.tokenizer = load_pretrained(name, dtype=torch.float32)
        self.transformer = Transformer(self.backbone, self.tokenizer)
        self.width: int = self.backbone.config.hidden_size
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
        return output.last_hidden_state[:, 0] if pooled is None else pooled

    def freeze_all_but(self, top_layers: int) -> None:
        """Leave only that many of the last layers to be trained, and the pooler."""
        if not (blocks := self.transformer.blocks):
            raise InputError("This model's layers share weights: leave top_layers as None.")
        if not 0 <= top_layers <= len(blocks):
            raise InputError(f"top_layers is {top_layers}, but the model has {len(blocks)} layers.")
        trained = tuple(f"{name}." for name in ["pooler", *blocks[len(blocks) - top_layers :]])
        for name, weight in self.backbone.named_parameters():
            weight.requires_grad_(name.startswith(trained))


@dataclass(eq=False, repr=False)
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

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The representation of each text, for a probe or an eraser."""
        check_is_fitted(self)
        return self.module_.encode(_tokenize(self._encoder, X), cache=self.cache).cpu().numpy()

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        vectors = torch.tensor(self.transform(X), device=self.module_.device)
        return np.asarray(self.module_.head(vectors).softmax(1).numpy(force=True))

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[codes])


def _tokenize(encoder: TextEncoder, X: Any) -> list[Tensor]:
    texts = np.asarray(X, dtype=object)
    if texts.ndim == 0 or texts.shape[1:] not in ((), (1,), (2,)):
        raise InputError(f"X must hold one text or one pair a row; its shape is {texts.shape}.")
    return encoder.tokenize(*np.atleast_2d(texts.T))
