"""The one wrapper of a Hugging Face model: its batches, layers, norms and head."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from inspect import signature
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from repro.errors import InputError
from repro.files import AnyPath
from repro.models._hooks import Site, evaluating, states_of
from repro.models._hub import Kind, load_pretrained, require_vocabulary
from repro.tensors import choose_device

HEAD = "head"

_TEXTS_AT_ONCE = 2048  # tokenised and grouped together, on a CPU
_TOKENS_A_BATCH = 1024
_ROWS_A_CHUNK = 20_000  # from here up, an eraser makes its products in single precision
_GPU_FACTOR = 8
_NO_LIMIT = 10**9  # a tokenizer that knows no limit reports a vast one


class Batch(NamedTuple):
    """Texts of one length. Nothing is padded, so each gets the output that it would get alone."""

    rows: Tensor  # each text's position among those given
    inputs: dict[str, Any]  # the model's keyword arguments
    starts: Tensor | None  # where each token starts in its text; -1 for one that is not from it
    truncated: int  # how many of the texts were too long


class Transformer:
    """A model and its tokenizer, neither of which is changed.

    Its parts are found from its structure and from one run on a short sample. Run the model
    inside `evaluating(model)`, and read or change it at a `Site` with the functions of `_hooks`.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not (isinstance(model, nn.Module) and hasattr(model, "config")):
            raise InputError(f"model must be a Hugging Face model, not a {type(model).__name__}.")
        if not hasattr(tokenizer, "all_special_tokens"):
            raise InputError(
                f"tokenizer must be a Hugging Face tokenizer, not a {type(tokenizer).__name__}."
            )
        self.model: Any = model
        self.tokenizer = tokenizer
        self.name = str(model.name_or_path or type(model).__name__)
        require_vocabulary(tokenizer, self.name)

    @staticmethod
    def load(name: AnyPath, kind: Kind, device: Any = None) -> "Transformer":
        """A model from the hub or from a folder, in its own dtype."""
        device = choose_device(device)
        model, tokenizer = load_pretrained(name, kind)
        return Transformer(model.to(device), tokenizer)

    @cached_property
    def max_length(self) -> int:
        """The most tokens that a text may have; 512 if neither model nor tokenizer says."""
        positions = getattr(self.model.config, "max_position_embeddings", None) or -1
        for name, table in self.model.named_modules():
            if "position" in name and isinstance(table, nn.Embedding) and table.padding_idx:
                # RoBERTa and its kin count positions from after the padding's.
                positions = min(positions, table.num_embeddings - table.padding_idx - 1)
        limits = (positions, self.tokenizer.model_max_length)
        return min((int(limit) for limit in limits if 0 < limit < _NO_LIMIT), default=512)

    def batches(
        self, texts: Iterable[str], second_texts: Iterable[str] | None = None, starts: bool = False
    ) -> Iterator[Batch]:
        """Every text once, cut to `max_length`, on the model's device."""
        columns = text_columns(texts, second_texts)
        if starts and not self.tokenizer.is_fast:
            raise InputError("Labels for words need a fast tokenizer, which knows their places.")
        factor = 1 if self.model.device.type == "cpu" else _GPU_FACTOR
        end = getattr(self.model.config, "eos_token_id", None)
        for first in range(0, len(columns[0]), _TEXTS_AT_ONCE * factor):
            some = [column[first : first + _TEXTS_AT_ONCE * factor] for column in columns]
            tokens = self.tokenizer(*some, truncation=True, max_length=self.max_length)
            alike = defaultdict(list)
            for row, ids in enumerate(tokens["input_ids"]):
                if not ids:
                    raise InputError(f"The text in row {first + row} is empty: it has no tokens.")
                # BART and T5 take a batch only if its texts have equally many end marks.
                alike[len(ids), ids.count(end)].append(row)
            for (length, _), group in alike.items():
                for rows in torch.tensor(group).split(max(1, _TOKENS_A_BATCH * factor // length)):
                    found = [tokens.encodings[row] for row in rows] if tokens.encodings else []
                    yield Batch(
                        first + rows,
                        self._inputs(tokens, rows.tolist()),
                        torch.tensor([_starts(each) for each in found]) if starts else None,
                        sum(bool(each.overflowing) for each in found),
                    )

    @cached_property
    def sample(self) -> dict[str, Any]:
        """The model's arguments for a batch of two short texts."""
        text, most = "the dog saw a cat , and it ran .", min(12, self.max_length)
        return self._inputs(self.tokenizer([text], truncation=True, max_length=most), [0, 0])

    @cached_property
    def blocks(self) -> list[str]:
        """The names of the stacked blocks; none if they share weights, or form two stacks."""
        depth = getattr(self.model.config, "num_hidden_layers", None)
        for name, stack in self.model.named_modules():
            if isinstance(stack, nn.ModuleList) and len(stack) == depth:
                whole = has_matrix(stack[-1]) and any(map(is_norm, stack[-1].modules()))
                if whole and not self.model.config.is_encoder_decoder:
                    return [f"{name}.{index}" for index in range(len(stack))]
        return []

    def layer(self, number: int) -> Site:
        """Layer 0 is the input of the first block, and layer n the output of block n."""
        if not self.blocks:
            raise InputError(
                f"{self.name} is not a plain stack of blocks: only its layer 'head' can be used."
            )
        if not 0 <= number <= len(self.blocks):
            raise InputError(
                f"{self.name} has no layer {number}: use a number from 0 to {len(self.blocks)}."
            )
        return Site(self.blocks[number - 1], "output") if number else Site(self.blocks[0], "input")

    @cached_property
    def norms(self) -> list[Site]:
        """Each norm's output, in the order of running. Norms of one attention head are left out."""
        return [
            site
            for site, shape in self.trace
            if site.side == "output" and self._is(site, is_norm) and 0 < len(shape) < 4
        ]

    @cached_property
    def head(self) -> Site:
        """The input of the last linear layer to run, in a model that gives logits."""
        linear = [s for s, _ in self.trace if self._is(s, lambda m: isinstance(m, nn.Linear))]
        if not linear or not self.logits_shape:
            raise InputError(f"{self.name} has no head that gives logits: name a layer, or 'all'.")
        return Site(linear[-1].module, "input")

    @property
    def logits_shape(self) -> tuple[int, ...]:
        """On the sample: (texts, classes), (texts, tokens, classes), or empty."""
        return self.trace[-1][1]

    @cached_property
    def trace(self) -> list[tuple[Site, tuple[int, ...]]]:
        """Each site in the order that the sample passes it, with the shape of its states."""
        passed: list[tuple[Site, tuple[int, ...]]] = []

        def note(site: Site, *call: Any) -> None:
            states = states_of(call[-1])
            passed.append((site, tuple(getattr(getattr(states, "logits", states), "shape", ()))))

        with ExitStack() as stack, evaluating(self.model):
            for name, module in self.model.named_modules():
                before, after = (
                    partial(note, Site(name, "input")),
                    partial(note, Site(name, "output")),
                )
                stack.enter_context(module.register_forward_pre_hook(before))
                stack.enter_context(module.register_forward_hook(after))
            self.model(**self.sample)
        return passed

    def vectors(self, site: Site, states: Tensor, ids: Tensor) -> Tensor:
        """The states at `site` as (texts, tokens, width), or as (texts, width) once pooled."""
        side = "output" if site.module in self.blocks else site.side
        shape = dict(self.trace)[Site(site.module, side)][:-1]
        texts, tokens = self.sample["input_ids"].shape
        if shape == (texts,):
            return states
        if shape == (tokens, texts):  # as in XLNet
            return states.transpose(0, 1)
        if shape not in ((texts, tokens), (texts * tokens,)):
            raise InputError(f"{self.name} is not supported: {site} is not a vector a token.")
        states = states.reshape(*ids.shape, -1)
        if len(self.logits_shape) != 2 or site != self.head:
            return states
        # A decoder that classifies runs its head on every token, and keeps the last real one.
        padding = self.model.config.pad_token_id
        real = ids != (-1 if padding is None else padding)
        last = (real * torch.arange(ids.shape[1], device=ids.device)).argmax(1)
        return states[torch.arange(len(ids)), last]

    def _is(self, site: Site, kind: Any) -> bool:
        return bool(kind(self.model.get_submodule(site.module)))

    def _inputs(self, tokens: Any, rows: list[int]) -> dict[str, Any]:
        taken = signature(self.model.forward).parameters
        names = [name for name in tokens if name == "input_ids" or name in taken]
        inputs = {name: torch.tensor([tokens[name][row] for row in rows]) for name in names}
        known = getattr(self.model.config, "vocab_size", _NO_LIMIT)
        if inputs["input_ids"].max() >= known:
            raise InputError(
                f"The tokenizer is not that of {self.name}: it gives the token "
                f"{inputs['input_ids'].max()}, and the model has {known} tokens."
            )
        no_cache = {"use_cache": False} if "use_cache" in taken else {}
        return {name: values.to(self.model.device) for name, values in inputs.items()} | no_cache


def is_norm(module: nn.Module) -> bool:
    # Most families define a norm of their own, with no common base class.
    return "Norm" in type(module).__name__ and not has_matrix(module)


def has_matrix(module: nn.Module) -> bool:
    return any(weight.ndim > 1 for weight in module.parameters())


def text_columns(texts: Iterable[str], pairs: Iterable[str] | None) -> list[list[str]]:
    """The texts, and their pairs if there are any, checked and ready for a tokenizer."""
    columns = [list(column) for column in (texts, pairs) if column is not None]
    if isinstance(texts, str) or not all(isinstance(t, str) for c in columns for t in c):
        raise InputError("Texts must be a list of strings, with none missing.")
    if not columns[0] or len(columns[0]) != len(columns[-1]):
        raise InputError(f"Got {len(columns[0])} texts and {len(columns[-1])} to pair with.")
    return columns


def gathered(parts: Iterable[tuple[Tensor, Tensor]]) -> Iterator[tuple[Tensor, Tensor]]:
    """Join small batches of vectors and their rows, since an eraser pays for each call."""
    waiting, size = [], 0
    for part in parts:
        waiting.append(part)
        if (size := size + len(part[1])) >= _ROWS_A_CHUNK:
            yield _emptied(waiting)
            size = 0
    if size:
        yield _emptied(waiting)


def _emptied(parts: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    vectors, rows = zip(*parts, strict=True)
    parts.clear()
    return torch.cat(vectors), torch.cat(rows)


def _starts(encoding: Any) -> list[int]:
    places = zip(encoding.offsets, encoding.sequence_ids, strict=True)
    return [start if sequence == 0 else -1 for (start, _), sequence in places]
