"""Cheaper training of a BERT-like encoder: all of it, or its last layer on cached activations.

The pooler reads the first token alone, so the last layer needs one query. Its keys and values
then need not be formed at all, and a text costs about as much as a single token.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn

from repro.files import digest
from repro.models import TextEncoder, by_length, collate, progress
from repro.tensor_file import cached, tensor_digest

_LAYOUTS = ("bert", "roberta", "xlm-roberta", "camembert")


def trainable(
    encoder: TextEncoder, tokens: list[Tensor], top_layers: int
) -> tuple[list[Tensor], nn.Module]:
    """The inputs and the module that train the last `top_layers` at least cost. -1 trains all."""
    if encoder.backbone.config.model_type in _LAYOUTS:
        if top_layers == 1:
            return lower_activations(encoder, tokens), TopLayer(encoder)
        if top_layers == -1:
            return tokens, LeanEncoder(encoder, tokens)
    if top_layers != -1:
        encoder.freeze_all_but(top_layers)
    return tokens, encoder


class TopLayer(nn.Module):
    """A copy of the encoder's last layer and pooler, from `lower_activations` to one vector."""

    def __init__(self, encoder: TextEncoder) -> None:
        super().__init__()
        self.layer = deepcopy(encoder.backbone.encoder.layer[-1])
        self.pooler = deepcopy(encoder.backbone.pooler)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        attention, first = self.layer.attention.self, states[:, 0]
        heads = (attention.num_attention_heads, attention.attention_head_size)
        query = attention.query(first).unflatten(1, heads)
        # b: text, t: token, h: head, e: a head's width, d: the model's. The key's bias is the same
        # for every token, so the softmax ignores it.
        reader = torch.einsum("bhe,hed->bhd", query, attention.key.weight.unflatten(0, heads))
        scores = torch.einsum("bhd,btd->bht", reader, states) / heads[1] ** 0.5
        weights = attention.dropout(scores.masked_fill(~mask[:, None], -torch.inf).softmax(-1))
        mixed = torch.einsum("bht,btd->bhd", weights, states)
        context = torch.einsum("bhd,hed->bhe", mixed, attention.value.weight.unflatten(0, heads))
        context = context + weights.sum(-1, keepdim=True) * attention.value.bias.view(heads)
        attended = self.layer.attention.output(context.flatten(1), first)
        output = self.layer.output(self.layer.intermediate(attended), attended)
        pooled: Tensor = self.pooler(output[:, None])
        return pooled


@torch.no_grad()
def lower_activations(encoder: TextEncoder, tokens: list[Tensor]) -> list[Tensor]:
    """What enters the last layer, one `(tokens, width)` tensor a text, cached on disk."""
    stack, device = encoder.backbone.encoder, encoder.backbone.device
    lengths = [len(row) for row in tokens]

    def compute() -> dict[str, Tensor]:
        states = torch.empty(sum(lengths), encoder.width)
        slots = states.split(lengths)
        batches = by_length(tokens, torch.arange(len(tokens))).split(32)
        for rows in progress(batches, "encoding"):
            output = encoder.backbone(**encoder.arguments(*collate(tokens, rows, device)))
            for i, row in zip(rows.tolist(), output.last_hidden_state.cpu(), strict=True):
                slots[i].copy_(row[: lengths[i]])
        return {"states": states}

    layers = stack.layer
    stack.layer = layers[:-1]
    try:
        key = digest(tensor_digest(encoder.eval().parameters()), tensor_digest(tokens))
        return list(cached("activations", key, compute)["states"].split(lengths))
    finally:
        stack.layer = layers


class LeanEncoder(nn.Module):
    """A copy of `encoder` with the same outputs and gradients on `texts`, at less cost.

    Its last layer works out the first token alone, and its table holds only the words of `texts`.
    """

    words: Tensor

    def __init__(self, encoder: TextEncoder, texts: list[Tensor]) -> None:
        super().__init__()
        self.top, self.lower = TopLayer(encoder), deepcopy(encoder)
        backbone, table = self.lower.backbone, encoder.backbone.get_input_embeddings().weight
        backbone.encoder.layer, backbone.pooler = backbone.encoder.layer[:-1], None
        # The first rows stay in place, since RoBERTa counts positions from the padding's id.
        first = torch.arange((encoder.tokenizer.pad_token_id or 0) + 1)
        words = torch.cat([first, torch.cat(texts)[:, 0]]).unique().to(table.device)
        self.register_buffer("words", words)
        backbone.set_input_embeddings(nn.Embedding.from_pretrained(table[words], freeze=False))

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        arguments = self.lower.arguments(tokens, mask)
        arguments["input_ids"] = torch.searchsorted(self.words, arguments["input_ids"])
        vectors: Tensor = self.top(self.lower.backbone(**arguments).last_hidden_state, mask)
        return vectors
