"""The one wrapper of a Hugging Face model: its batches, layers, norms and head."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from inspect import signature
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from repro.errors import InputError
from repro.models._hooks import Arguments, Site, evaluating, nested
from repro.models._hub import is_decoder

HEAD = "head"
Layer = int | str  # a number, or HEAD
Texts = Iterable[str]

_TEXTS_AT_ONCE = 2048  # tokenised and grouped together, on a CPU
TOKENS_A_BATCH = 2048
_GPU_FACTOR = 8
_NO_LIMIT = 10**9  # a tokenizer that knows no limit reports a vast one

progress = partial(tqdm, leave=False, delay=5, mininterval=2)


class Batch(NamedTuple):
    """Texts of one length. Nothing is padded, so each gets the output that it would get alone."""

    rows: Tensor  # each text's position among those given
    inputs: Arguments
    encodings: list[Any]  # where each text's tokens stand in it, if the tokenizer is a fast one


class Transformer:
    """A model and its tokenizer, neither of which is changed.

    Its parts are found from its structure and from one run on a short sample. Run the model
    inside `evaluating(model)`, and change it at a `Site` with `hooked`.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not (hasattr(model, "config") and hasattr(model, "named_modules")):
            raise InputError(f"model must be a Hugging Face model, not a {type(model).__name__}.")
        if not hasattr(tokenizer, "all_special_tokens"):
            raise InputError(
                f"tokenizer must be a Hugging Face tokenizer, not a {type(tokenizer).__name__}."
            )
        self.model, self.tokenizer = model, tokenizer
        self.config = model.config.get_text_config()  # which is nested, if it also reads images
        self.device, self.decodes = model.device, is_decoder(self.config)
        self.name = model.name_or_path or type(model).__name__
        self.truncated = 0  # how many texts were too long, in the last call
        # Given no tokenizer's files, transformers makes up one that knows only special tokens.
        if len(tokenizer) - len({*tokenizer.all_special_tokens}) < 3:
            raise InputError(
                f"{self.name} has no tokenizer, so every word would be unknown to it. Save one "
                "beside the model, with tokenizer.save_pretrained(folder)."
            )

    @cached_property
    def max_length(self) -> int:
        """The most tokens that a text may have; 512 if neither model nor tokenizer says."""
        positions = getattr(self.config, "max_position_embeddings", None) or -1
        for name, table in self.model.named_modules():
            if "position" in name and isinstance(table, nn.Embedding) and table.padding_idx:
                # RoBERTa and its kin count positions from after the padding's.
                positions = min(positions, table.num_embeddings - table.padding_idx - 1)
        limits = (positions, self.tokenizer.model_max_length)
        return min((int(limit) for limit in limits if 0 < limit < _NO_LIMIT), default=512)

    def tokenize(self, columns: list[list[str]], most: int = _NO_LIMIT) -> Any:
        """The tokens of `text_columns`, cut to `max_length`, or to `most` if that is less."""
        return self.tokenizer(*columns, truncation=True, max_length=min(most, self.max_length))

    def batches(self, texts: Texts, second_texts: Texts | None = None) -> Iterator[Batch]:
        """Every text once, cut to `max_length`, on the model's device."""
        columns, self.truncated = text_columns(texts, second_texts), 0
        factor = 1 if self.device.type == "cpu" else _GPU_FACTOR
        step = _TEXTS_AT_ONCE * factor
        with progress(desc="reading", total=len(columns[0])) as bar:
            for first in range(0, bar.total, step):
                tokens = self.tokenize([column[first : first + step] for column in columns])
                if [] in tokens.input_ids:
                    row = first + tokens.input_ids.index([])
                    raise InputError(f"The text in row {row} is empty: it has no tokens.")
                for rows, inputs in self._unpadded(tokens, TOKENS_A_BATCH * factor):
                    encodings = [tokens.encodings[row] for row in rows if tokens.encodings]
                    self.truncated += sum(bool(each.overflowing) for each in encodings)
                    yield Batch(first + rows, inputs, encodings)
                    bar.update(len(rows))

    def _unpadded(self, tokens: Arguments, size: int) -> Iterator[tuple[Tensor, Arguments]]:
        """The rows and the model's arguments for each batch, of about `size` tokens."""
        alike, end = defaultdict(list), getattr(self.config, "eos_token_id", None)
        known = getattr(self.config, "vocab_size", _NO_LIMIT)
        for row, ids in enumerate(tokens["input_ids"]):
            if max(ids) >= known:
                raise InputError(
                    f"The tokenizer is not that of {self.name}: it gives the token {max(ids)}, "
                    f"and the model has {known} tokens."
                )
            # BART and T5 take a batch only if its texts have equally many end marks.
            alike[len(ids), ids.count(end)].append(row)
        taken = signature(self.model.forward).parameters
        no_cache = {"use_cache": False} if "use_cache" in taken else {}
        start = getattr(self.config, "decoder_start_token_id", None)
        bare = self.model is self.model.base_model  # a classifier, in contrast, feeds its decoder
        copies = self.config.is_encoder_decoder and (bare or self.model.can_generate())
        for (length, _), group in alike.items():
            for rows in torch.tensor(group).split(max(1, size // length)):
                inputs = {
                    name: torch.tensor([values[row] for row in rows], device=self.device)
                    for name, values in tokens.items()
                    if name == "input_ids" or name in taken
                }
                if copies:  # the decoder reads the same text, a step behind
                    inputs["decoder_input_ids"] = inputs["input_ids"].roll(1, 1)
                    inputs["decoder_input_ids"][:, 0] = start or 0
                yield rows, inputs | no_cache

    @cached_property
    def sample(self) -> Arguments:
        """The model's arguments for a batch of two short texts."""
        tokens = self.tokenize([["the dog saw a cat , and it ran ."] * 2], 12)
        return next(self._unpadded(tokens, _NO_LIMIT))[1]

    @cached_property
    def trace(self) -> list[tuple[Site, tuple[int, ...]]]:
        """Each site in the order that the sample passes it, with the shape of its states."""
        passed: list[tuple[Site, tuple[int, ...]]] = []

        def note(name: str, side: Any, *call: Any) -> None:
            states = call[-1][0] if isinstance(call[-1], tuple | list) and call[-1] else call[-1]
            shape = getattr(getattr(states, "logits", states), "shape", ())
            passed.append((Site(name, side), shape))

        hooks = []
        for name, module in self.model.named_modules():
            hooks.append(module.register_forward_pre_hook(partial(note, name, "input")))
            hooks.append(module.register_forward_hook(partial(note, name, "output")))
        with nested(hooks), evaluating(self.model):
            self.model(**self.sample)
        return passed

    @property
    def logits_shape(self) -> tuple[int, ...]:
        """On the sample: (texts, classes), (texts, tokens, classes), or empty."""
        return self.trace[-1][1]

    @cached_property
    def blocks(self) -> list[str]:
        """The names of the stacked blocks; none if they share weights, or form two stacks."""
        depth = getattr(self.config, "num_hidden_layers", None)
        for name, stack in self.model.named_modules():
            if isinstance(stack, nn.ModuleList) and len(stack) == depth:
                whole = has_matrix(stack[-1]) and any(map(is_norm, stack[-1].modules()))
                reads_text = not self.config.is_encoder_decoder and "vision" not in name
                if whole and reads_text:
                    return [f"{name}.{index}" for index in range(len(stack))]
        return []

    @property
    def depth(self) -> int:
        """The number of blocks, in a model that is a plain stack of them."""
        if not self.blocks:
            raise InputError(
                f"{self.name} is not a plain stack of blocks: only its layer 'head' can be used."
            )
        return len(self.blocks)

    def site(self, layer: Layer) -> Site:
        """Layer 0 is the input of the first block, and layer n the output of block n.

        The layer "head" is the input of the last linear layer to run: in a masked BERT, what the
        head's transform block returns.
        """
        if layer == HEAD:
            for site, _ in reversed(self.trace):
                if self.logits_shape and isinstance(self.module(site), nn.Linear):
                    return Site(site.module, "input")
            raise InputError(f"{self.name} has no head that gives logits: name a layer, or 'all'.")
        if not str(layer).isdecimal() or (number := int(layer)) > self.depth:
            raise InputError(
                f"{self.name} has no layer {layer}: use 'head', 'all' or layer numbers from 0 "
                f"to {self.depth}."
            )
        return Site(self.blocks[number - 1], "output") if number else Site(self.blocks[0], "input")

    def module(self, site: Site) -> Any:
        return self.model.get_submodule(site.module)

    @property
    def last_layer(self) -> Any:
        """The model's own last linear layer."""
        return self.module(self.site(HEAD))

    def predict(self, inputs: Arguments) -> tuple[Tensor, Tensor]:
        """The logits, and the vectors that `last_layer` reads."""
        seen = []
        with self.last_layer.register_forward_pre_hook(lambda _, args: seen.append(args[0])):
            logits = self.model(**inputs).logits
        return logits, self.vectors(self.site(HEAD), seen[-1], inputs)

    def ends_in_linear(self) -> bool:
        """Whether the logits are what `last_layer` gives, with nothing done to them afterwards."""
        with evaluating(self.model):
            logits, vectors = self.predict(self.sample)
            own = self.last_layer(vectors).to(logits)
        rounding = 4 * torch.finfo(self.model.dtype).eps
        return bool(own.shape == logits.shape and own.allclose(logits, rounding, 1e-4))

    def vectors(self, site: Site, states: Tensor, inputs: Arguments) -> Tensor:
        """The states at `site` as (texts, tokens, width), or as (texts, width) once pooled."""
        side = "output" if site.module in self.blocks else site.side
        shape, ids = dict(self.trace)[Site(site.module, side)][:-1], inputs["input_ids"]
        texts, tokens = self.sample["input_ids"].shape
        if shape == (texts,):
            return states
        if shape == (tokens, texts):  # as in XLNet
            return states.transpose(0, 1)
        if shape not in ((texts, tokens), (texts * tokens,)):
            raise InputError(f"{self.name} is not supported: {site} is not a vector a token.")
        states = states.reshape(*ids.shape, -1)
        if len(self.logits_shape) != 2 or site != self.site(HEAD):
            return states
        # A decoder that classifies runs its head on every token, and keeps the last real one.
        real = ids != self.config.pad_token_id  # which `evaluating` sets, if there is none
        return states[torch.arange(len(ids)), real.cumsum(1).argmax(1)]


def is_norm(module: nn.Module) -> bool:
    # Most families define a norm of their own, with no common base class.
    return "Norm" in type(module).__name__ and not has_matrix(module)


def has_matrix(module: nn.Module) -> bool:
    return any(weight.ndim > 1 for weight in module.parameters())


def text_columns(texts: Texts, pairs: Texts | None = None) -> list[list[str]]:
    """The texts, and their pairs if there are any, checked and ready for a tokenizer."""
    columns = [list(column) for column in (texts, pairs) if column is not None]
    if isinstance(texts, str) or not all(isinstance(t, str) for c in columns for t in c):
        raise InputError("Texts must be a list of strings, with none missing.")
    if not columns[0] or len(columns[0]) != len(columns[-1]):
        raise InputError(f"Got {len(columns[0])} texts and {len(columns[-1])} to pair with.")
    return columns
