"""A language model that is read, and edited, at the pieces of a treebank's words.

A masked model names the piece that it reads, or that is hidden from it. A decoder always names
the next piece: unmasked it is read at a word's own piece, and masked at the piece before.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from repro.errors import InputError
from repro.files import digest
from repro.models._hooks import Arguments, Change, hooked, read, remembering
from repro.models._hub import load_pretrained
from repro.models._labels import word_of_tokens
from repro.models._transformer import HEAD, TOKENS_A_BATCH, Layer, Transformer, progress
from repro.tensor_file import cached, tensor_digest

Places = tuple[Tensor, Tensor]  # each piece's text within a batch, and its position in that text


class Pieces(NamedTuple):
    """The pieces to be predicted. Each tensor has one entry a piece."""

    windows: list[list[int]]  # the token ids that the model is given
    word: Tensor  # the position of its word in the treebank
    target: Tensor  # the token id to be named
    window: Tensor
    position: Tensor  # where it is read, within that window


class LanguageModel(Transformer):
    """A masked language model or a decoder. The model's own code runs throughout, under hooks."""

    def __init__(self, name: str, device: str | torch.device | None) -> None:
        # In float32, because the selectivity test trains the last layer.
        super().__init__(*load_pretrained(name, "language model", device, torch.float32))
        self.model.requires_grad_(False)
        if not self.tokenizer.is_fast or not (self.decodes or self.tokenizer.mask_token):
            raise InputError(f"{name} needs a fast tokenizer, with a mask token for an encoder.")
        if self.config.is_encoder_decoder or not self.ends_in_linear():
            raise InputError(
                f"{name} is not supported: it must be an encoder or a decoder whose logits are the "
                "output of its last linear layer, with no scaling or cap."
            )
        if self.decodes:
            ids = self.sample["input_ids"]
            whole, start = (self.model(input_ids=some).logits[:, :2] for some in (ids, ids[:, :2]))
            if not whole.allclose(start, 1e-3, 1e-3):
                raise InputError(f"{name} is not supported: it can see the piece to be predicted.")
            self.max_length -= 1  # room for a mark of the beginning
        else:  # two short of the table of positions, so that BERT and RoBERTa cut alike
            positions = getattr(self.config, "max_position_embeddings", 514)
            self.max_length = min(self.max_length, positions - 2)

    def pieces(
        self,
        words: pd.DataFrame,
        wanted: Any,
        masked: bool = False,
        enough: int | None = None,
        seed: int = 0,
    ) -> Pieces:
        """The pieces of the words that are `wanted`; the other words serve as context.

        With `enough`, whole sentences are drawn at random until they hold that many pieces.
        """
        forms, names, wanted = map(np.asarray, (words["form"], words["sentence"], wanted))
        sentences = np.split(np.arange(len(words)), np.flatnonzero(names[1:] != names[:-1]) + 1)
        if enough:
            np.random.default_rng(seed).shuffle(sentences)
        windows, pieces, drawn = [], [], 0
        for rows in sentences:
            if enough and drawn >= enough:
                break
            before, ids, after, owners = self._split(forms[rows])
            room, opened = self.max_length - len(before) - len(after), None
            if self.decodes and not before and self.tokenizer.bos_token_id is not None:
                # The first position's vectors can be far larger than the rest: no word takes it.
                before = [self.tokenizer.bos_token_id]
            for index in np.flatnonzero(wanted[rows[owners]]).tolist():
                drawn += 1
                start = _window_start(index, len(ids), room)
                text, at = ids[start : start + room], index - start - (masked and self.decodes)
                # A decoder needs both neighbours, and the first position even if it has no mark.
                if not (self.decodes and not before) <= at < len(text) - self.decodes:
                    continue
                target = text[at + self.decodes]
                if masked and not self.decodes:  # each piece has a window of its own
                    text[at], opened = self.tokenizer.mask_token_id, None
                if start != opened:
                    windows.append(before + text + after)
                    opened = start
                pieces.append((rows[owners[index]], target, len(windows) - 1, len(before) + at))
        return Pieces(windows, *torch.tensor(pieces, dtype=torch.long).reshape(-1, 4).T)

    def piece_batches(self, pieces: Pieces) -> Iterator[tuple[Tensor, Arguments, Places]]:
        """For each batch: which pieces it holds, the model's arguments, and the pieces' places."""
        rows_of = torch.arange(len(pieces.word)).split(pieces.window.bincount().tolist())
        for windows, inputs in self._unpadded({"input_ids": pieces.windows}, TOKENS_A_BATCH):
            rows = torch.cat([rows_of[window] for window in windows])
            texts = torch.searchsorted(windows, pieces.window[rows])
            yield rows, inputs, (texts, pieces.position[rows])

    def encode(self, pieces: Pieces, layer: Layer = HEAD, *, cache: bool = False) -> Tensor:
        """One vector a piece. With `cache`, they are kept on disk."""
        if cache:
            tensors = tensor_digest([*self.model.parameters(), pieces.window, pieces.position])
            key = digest(tensors, self.config.to_json_string(), pieces.windows, layer)
            stored = cached("pieces", key, lambda: {"vectors": self.encode(pieces, layer)})
            return stored["vectors"].to(self.device)
        site = self.site(layer)
        width = read(self.model, site, self.sample).shape[-1]
        vectors = torch.empty(len(pieces.word), width, device=self.device)
        with progress(desc="encoding", total=len(vectors)) as bar:
            for rows, inputs, places in self.piece_batches(pieces):
                vectors[rows] = read(self.model, site, inputs)[places]
                bar.update(len(rows))
        return vectors

    def continuations(
        self, inputs: Arguments, places: Places, layer: int, edits: Sequence[Change]
    ) -> Tensor:
        """The head's vectors, `(edits, pieces, width)`, after each edit of `layer` at `places`.

        Only those pieces are edited, and not their context: on vectors unlike those it was fitted
        on, LEACE can make huge changes. The blocks below the layer run only once. Those above take
        many edits as one batch, since on a sentence or two they run at a third of their speed.
        """
        site, below = self.site(layer), self.blocks[:layer]
        outputs: dict[str, Any] = {}
        with remembering(self.model, below, outputs):
            states = read(self.model, site, inputs)

        def run(some: Sequence[Change]) -> Tensor:
            edited = torch.cat([states.index_put(places, edit(states[places])) for edit in some])
            given = inputs, outputs
            copies, known = tree_map_only(Tensor, lambda x: torch.cat([x] * len(some)), given)
            with (
                remembering(self.model, below, known),
                hooked(self.model, {site: lambda _: edited}),
            ):
                vectors = read(self.model, self.site(HEAD), copies)
            return torch.stack([part[places] for part in vectors.chunk(len(some))])

        step = max(1, TOKENS_A_BATCH // inputs["input_ids"].numel())
        return torch.cat([run(edits[i : i + step]) for i in range(0, len(edits), step)])

    def _split(self, forms: Any) -> tuple[list[int], list[int], list[int], Any]:
        """A sentence's opening marks, its pieces, its closing marks, and each piece's word."""
        # A word spelt "[MASK]" is only a word.
        tokens = self.tokenizer(" ".join(forms), split_special_tokens=True, verbose=False)
        ids, word = tokens.input_ids, word_of_tokens(forms, tokens[0])
        inner = np.flatnonzero(word >= 0)
        first, last = (inner[0], inner[-1] + 1) if len(inner) else (0, 0)
        return ids[:first], ids[first:last], ids[last:], word[first:last]


def _window_start(index: int, length: int, room: int) -> int:
    """Windows overlap by half, and a piece is read from the one in which it is most central."""
    stride = max(1, room // 2)
    return max(0, min(round((index + 0.5 - room / 2) / stride) * stride, length - room))
