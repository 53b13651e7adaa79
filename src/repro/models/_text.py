"""Any Hugging Face encoder as a map from a text, or a pair of texts, to one vector."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from repro.errors import InputError
from repro.models._hub import load_pretrained
from repro.models._transformer import Transformer, text_columns
from repro.provenance import trace
from repro.tensor_file import tensor_digest
from repro.tensors import seeded


class TextEncoder(nn.Module):
    """The pooler's output, or the first token's last state for a model without a pooler.

    `top_layers` is how many layers may be trained, besides the pooler; `None` means all, with
    the embeddings. Texts are cut at `max_length` tokens. `seed` initialises a pooler that the
    checkpoint lacks. The weights are in float32, as training needs.
    """

    def __init__(
        self, name: str, *, top_layers: int | None = None, max_length: int = 128, seed: int = 0
    ) -> None:
        super().__init__()
        with seeded(seed):
            self.backbone, self.tokenizer = load_pretrained(name, dtype=torch.float32)
        self.width: int = self.backbone.config.hidden_size
        self.max_length = min(max_length, Transformer(self.backbone, self.tokenizer).max_length)
        weights = (w for key, w in self.backbone.named_parameters() if "pooler" not in key)
        trace().inputs["model"] = tensor_digest(weights)
        if top_layers is not None:
            self.freeze_all_but(top_layers)

    def tokenize(self, texts: Sequence[str], pairs: Sequence[str] | None = None) -> list[Tensor]:
        """One (tokens, 2) tensor a text: token ids beside segment ids."""
        columns = text_columns(texts, pairs)
        tokens = self.tokenizer(*columns, truncation=True, max_length=self.max_length)
        ids = tokens["input_ids"]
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
        depth = self.backbone.config.num_hidden_layers
        if not 0 <= top_layers <= depth:
            raise InputError(f"top_layers is {top_layers}, but the model has {depth} layers.")
        blocks = Transformer(self.backbone, self.tokenizer).blocks
        if not blocks:
            raise InputError("This model's layers share weights: leave top_layers as None.")
        self.backbone.requires_grad_(False)
        for name in blocks[depth - top_layers :]:
            self.backbone.get_submodule(name).requires_grad_(True)
        if getattr(self.backbone, "pooler", None) is not None:
            self.backbone.pooler.requires_grad_(True)
