"""A Hugging Face masked language model that can be read, and edited, at any layer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from repro.errors import InputError
from repro.files import digest
from repro.models._hooks import Change, hook, read, read_all, replaced, states_of
from repro.models._hub import load_pretrained
from repro.models._transformer import HEAD as HEAD
from repro.models._transformer import Transformer
from repro.tensor_file import cached, tensor_digest

_TOKENS_A_BATCH = 2048


class Batch(NamedTuple):
    ids: Tensor  # (texts, length); the texts have one length, so nothing is padded
    rows: Tensor  # which pieces are read from this batch
    at: tuple[Tensor, Tensor]  # and where each one stands in `ids`


@dataclass(frozen=True)
class Pieces:
    """The pieces to be predicted. Each tensor has one entry a piece."""

    windows: list[Tensor]  # token ids, special tokens included
    word: Tensor  # the position of its word in the treebank
    target: Tensor  # its token id
    window: Tensor
    position: Tensor  # within that window
    mask_id: int | None  # if set, each piece is read from a copy of its window that hides it

    def batches(self) -> Iterator[Batch]:
        lengths = torch.tensor([len(ids) for ids in self.windows])[self.window]
        for length in sorted(set(lengths.tolist())):
            group = (lengths == length).nonzero()[:, 0]
            text = (self.window[group] if self.mask_id is None else group).unique_consecutive(
                return_inverse=True
            )[1]
            size = max(1, _TOKENS_A_BATCH // length)
            counts = (text // size).bincount().tolist()
            for rows, texts in zip(group.split(counts), (text % size).split(counts), strict=True):
                window_of = dict(zip(texts.tolist(), self.window[rows].tolist(), strict=True))
                ids = torch.stack([self.windows[window] for window in window_of.values()])
                if self.mask_id is not None:
                    ids[texts, self.position[rows]] = self.mask_id
                yield Batch(ids, rows, (texts, self.position[rows]))


def split_into_pieces(
    tokenizer: Any,
    words: pd.DataFrame,
    wanted: Any,
    *,
    max_length: int,
    masked: bool = False,
    enough: int | None = None,
    seed: int = 0,
) -> Pieces:
    """The pieces of the words that are `wanted`; the other words serve as context.

    With `enough`, whole sentences are drawn at random until they hold that many pieces.
    """
    forms, wanted = words["form"].to_numpy(), np.asarray(wanted)
    changes = words["sentence"].to_numpy()[1:] != words["sentence"].to_numpy()[:-1]
    sentences = np.split(np.arange(len(words)), np.flatnonzero(changes) + 1)
    if enough is not None:
        sentences = [sentences[i] for i in np.random.default_rng(seed).permutation(len(sentences))]

    windows: list[Tensor] = []
    pieces: list[tuple[int, int, int, int]] = []
    for rows in sentences:
        if enough is not None and len(pieces) >= enough:
            break
        before, ids, after, owners = _tokenize(tokenizer, forms[rows].tolist())
        room, opened = max_length - len(before) - len(after), None
        for index in np.flatnonzero(wanted[rows[owners]]).tolist():
            start = _window_start(index, len(ids), room)
            if start != opened:
                windows.append(torch.tensor(before + ids[start : start + room] + after))
                opened = start
            position = len(before) + index - start
            pieces.append((int(rows[owners[index]]), ids[index], len(windows) - 1, position))
    word, target, window, positions = torch.tensor(pieces, dtype=torch.long).reshape(-1, 4).T
    mask_id = tokenizer.mask_token_id if masked else None
    return Pieces(windows, word, target, window, positions, mask_id)


def _tokenize(tokenizer: Any, forms: list[str]) -> tuple[list[int], list[int], list[int], Any]:
    """A sentence's opening special tokens, its pieces, its closing ones, and each piece's word."""
    # Running text suits every tokenizer; some drop a word's leading space if given words apart.
    tokens = tokenizer(
        " ".join(forms),
        return_offsets_mapping=True,
        split_special_tokens=True,  # a word spelt "[MASK]" is only a word
        verbose=False,
    )
    inner = [i for i, sequence in enumerate(tokens.sequence_ids()) if sequence is not None]
    first, last = (inner[0], inner[-1] + 1) if inner else (0, 0)
    word_ends = np.cumsum([len(form) + 1 for form in forms[:-1]]) - 1
    starts = [start for start, _ in tokens["offset_mapping"][first:last]]
    ids = tokens["input_ids"]
    return ids[:first], ids[first:last], ids[last:], np.searchsorted(word_ends, starts, "right")


def _window_start(index: int, length: int, room: int) -> int:
    """Windows overlap by half, and a piece is read from the one in which it is most central."""
    stride = max(1, room // 2)
    return max(0, min(round((index + 0.5 - room / 2) / stride) * stride, length - room))


Layer = int | str


class MaskedModel:
    """Layer 0 is the input of the first block, and layer n the output of block n.

    The layer `"head"` is the input of `decoder`, the model's last linear map: in BERT, what the
    head's transform block returns. The model's own code runs throughout, under hooks.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        # In float32, because the selectivity test trains the decoder.
        model, self.tokenizer = load_pretrained(name, "masked language model", torch.float32)
        self.model, self.name, self.device = model.to(device).requires_grad_(False), name, device
        if not self.tokenizer.is_fast or self.tokenizer.mask_token_id is None:
            raise InputError(f"{name} needs a fast tokenizer that has a mask token.")
        self._transformer = Transformer(self.model, self.tokenizer)
        # Two short of the table of positions, so that BERT and RoBERTa cut their windows alike.
        positions = getattr(model.config, "max_position_embeddings", 514) - 2
        self.max_length: int = min(self._transformer.max_length, positions)
        self.decoder = self._find_decoder()

    def layers(self, wanted: Layer | Sequence[Layer]) -> list[Layer]:
        """The layers meant by numbers, `"head"` and `"all"`, each once."""
        found: list[Layer] = []
        for layer in np.atleast_1d(np.asarray(wanted, dtype=object)):
            if layer == HEAD:
                found.append(HEAD)
            elif layer == "all":
                found += [*range(self._depth + 1), HEAD]
            elif str(layer).isdecimal() and int(layer) <= self._depth:
                found.append(int(layer))
            else:
                raise InputError(
                    f"{self.name} has no layer {layer!r}: use a number from 0 to "
                    f"{self._depth}, 'head' or 'all'."
                )
        if not found:
            raise InputError("Name at least one layer.")
        return list(dict.fromkeys(found))

    def vectors(self, pieces: Pieces, layer: Layer = HEAD, *, cache: bool = False) -> Tensor:
        """One vector a piece. With `cache`, they are kept on disk."""
        if not cache:
            return self._encode(pieces, layer)
        inputs = [*self.model.parameters(), *pieces.windows, pieces.window, pieces.position]
        key = digest(
            tensor_digest(inputs), self.model.config.to_json_string(), pieces.mask_id, layer
        )
        stored = cached("pieces", key, lambda: {"vectors": self._encode(pieces, layer)})
        return stored["vectors"].to(self.device)

    def continuations(self, batch: Batch, layer: int, edits: Iterable[Change]) -> Iterator[Tensor]:
        """For each edit of `layer`, the head's vectors for the pieces of `batch`.

        Only those pieces are edited, and not their context: on vectors unlike those it was fitted
        on, LEACE can make huge changes. The blocks below the layer run only once.
        """
        ids = batch.ids.to(self.device)
        site, inputs = self._transformer.layer(layer), {"input_ids": ids}
        output = read_all(self.model, site, inputs)
        for edit in edits:
            edited = states_of(output).clone()
            edited[batch.at] = edit(edited[batch.at])
            with ExitStack() as stack:
                for name in self._transformer.blocks[:layer]:
                    block = self.model.get_submodule(name)
                    stack.enter_context(replaced(block, "forward", lambda *_, **__: output))
                stack.enter_context(hook(self.model, site, lambda _, states=edited: states))  # type: ignore[misc]
                vectors = self._read(ids, HEAD)
            yield vectors[batch.at]

    @property
    def _depth(self) -> int:
        self._transformer.layer(0)  # which refuses all but a plain stack
        return len(self._transformer.blocks)

    def _encode(self, pieces: Pieces, layer: Layer) -> Tensor:
        width = self._read(self._transformer.sample["input_ids"], layer).shape[-1]
        vectors = torch.empty(len(pieces.target), width, device=self.device)
        with tqdm(desc="encoding", total=len(vectors), leave=False, delay=5, mininterval=2) as bar:
            for batch in pieces.batches():
                vectors[batch.rows] = self._read(batch.ids.to(self.device), layer)[batch.at]
                bar.update(len(batch.rows))
        return vectors

    def _read(self, ids: Tensor, layer: Layer) -> Tensor:
        site = self._transformer.head if layer == HEAD else self._transformer.layer(int(layer))
        return read(self.model, site, {"input_ids": ids})

    def _find_decoder(self) -> nn.Linear:
        """The last linear map, checked against the model's own logits."""
        last: nn.Linear = self.model.get_submodule(self._transformer.head.module)
        if not self.model.config.is_encoder_decoder:
            ids = self._transformer.sample["input_ids"]
            own, logits = last(self._read(ids, HEAD)), self.model(input_ids=ids).logits
            if own.shape == logits.shape and torch.allclose(own, logits, atol=1e-4):
                return last
        raise InputError(
            f"{self.name} is not supported: it must be an encoder that ends in a linear layer."
        )
