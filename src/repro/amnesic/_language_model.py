"""Amnesic probing of a language model, on a treebank or a table of words.

A decoder's task is always to name the next piece. Unmasked, its vector has the label of the piece
that it has just read. Masked, it has the label of the piece that it is about to predict.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from repro.amnesic._examples import Columns, Examples, Treebank, labelled_words
from repro.amnesic._protocol import METHODS, Erasers, Settings, run_protocol
from repro.amnesic._readout import Readout, chunks, head_readout, measure
from repro.amnesic._result import AmnesicResult, stack
from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.files import AnyPath
from repro.models import (
    HEAD,
    Layer,
    MaskedModel,
    Pieces,
    Transformer,
    load_pretrained,
    split_into_pieces,
)
from repro.tensors import choose_device
from repro.validation import require_whole_number


def is_decoder(name: str) -> bool:
    """Whether the model's configuration is that of a causal language model."""
    import transformers

    folder_or_name = os.path.expanduser(name)  # noqa: PTH111 (a Path would rewrite a hub's name)
    try:
        config = transformers.AutoConfig.from_pretrained(folder_or_name, trust_remote_code=False)
    except (OSError, ValueError):  # loading the model will say what is wrong
        return False
    if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        return bool(getattr(config, "is_decoder", False))
    return type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING


class CausalModel(MaskedModel):
    """A decoder, read and edited at the same layers as a masked model."""

    def __init__(self, name: str, device: torch.device) -> None:
        model, self.tokenizer = load_pretrained(name, "causal language model", torch.float32)
        model.config.use_cache = False
        self.model, self.name, self.device = model.to(device).requires_grad_(False), name, device
        if not self.tokenizer.is_fast:
            raise InputError(f"{name} needs a fast tokenizer.")
        self._transformer = Transformer(self.model, self.tokenizer)
        self.max_length = self._transformer.max_length - 1  # room for a mark of the beginning
        try:
            self.decoder = self._find_decoder()
        except InputError as error:
            raise InputError(
                f"{name} is not supported: its logits must be the output of its last linear layer, "
                "with no scaling or cap."
            ) from error
        ids = self._transformer.sample["input_ids"][:1]
        whole, start = (self.model(input_ids=some).logits[:, :2] for some in (ids, ids[:, :2]))
        if not torch.allclose(whole, start, atol=1e-3, rtol=1e-3):
            raise InputError(
                f"{name} is not supported: it can see the piece that it is to predict."
            )

    def pieces(self, words: pd.DataFrame, wanted: Any, *, masked: bool, **sample: Any) -> Pieces:
        """A row for each wanted piece that has a neighbour to predict, or to be predicted from."""
        own = split_into_pieces(self.tokenizer, words, wanted, max_length=self.max_length, **sample)
        if not own.windows:
            return own
        is_text = [part is not None for part in self.tokenizer("a").sequence_ids()]
        before, after = is_text.index(True), is_text[::-1].index(True)
        lengths = torch.tensor([len(ids) for ids in own.windows])
        read = own.position - int(masked)
        kept = (read >= before) & (read + 1 < lengths[own.window] - after)
        window, read = own.window[kept], read[kept]
        target = torch.cat(own.windows)[(lengths.cumsum(0) - lengths)[window] + read + 1]
        found = Pieces(own.windows, own.word[kept], target, window, read, mask_id=None)
        if before or self.tokenizer.bos_token_id is None:
            return found
        # The first position's vectors can be far larger than the rest, so no word should take it.
        opening = torch.tensor([self.tokenizer.bos_token_id])
        windows = [torch.cat([opening, ids]) for ids in own.windows]
        return replace(found, windows=windows, position=read + 1)


_SETTINGS = {  # by whether the model is a decoder, and whether it is masked
    (False, False): "Unmasked: the model saw each piece that it was asked to name.",
    (False, True): "Masked: each piece was hidden while it was predicted.",
    (True, False): "Unmasked: the decoder named the next piece, and lost the property of the "
    "piece that it had just read.",
    (True, True): "Masked: the decoder named the next piece, and lost the property of that piece.",
}


def amnesic_probe(
    model: AnyPath,
    train: Treebank,
    test: Treebank | None,
    property: str,
    *,
    layers: Layer | Sequence[Layer] = HEAD,
    masked: bool = False,
    erasers: Erasers = METHODS,
    draws: int = 5,
    placebos: int = 5,
    selectivity: str | None = "laptop",
    train_pieces: int | None = None,
    test_pieces: int | None = None,
    cache: bool = False,
    random_state: int = 0,
    device: str | torch.device | None = None,
    task: str | None = None,
    word: str = "form",
    sentence: str = "sentence",
) -> AmnesicResult:
    """Erase a property from a language model, and measure how well it still predicts words.

    Args:
        model: A masked language model or a decoder: its Hugging Face name, or its folder.
        train: The words that erasers and probes are fitted on: a CoNLL-U file, or a table with
            one row a word, as a DataFrame or as any file that `read_table` reads.
        test: The words that every table describes. None holds out a fifth of the sentences.
        property: A column, a FEATS or MISC key, or the paper's "c-pos", "f-pos" or "dep". Each
            piece takes its word's label. Words without a label serve only as context.
        layers: Where to erase, one layer at a time: "head" (before the last linear map), a
            number (0 is the embeddings) or "all". The rest of the model runs on what is left.
        masked: Hide each piece while it is predicted. That takes one pass for every piece. A
            decoder always names the next piece: it loses that piece's property if masked, and
            otherwise that of the piece that it has just read.
        erasers: Names from `repro.erasure.ERASERS`, or a dictionary from names to erasers.
        draws: How many times each random control is drawn.
        placebos: How many nonsense properties, each a random tag for every word type, are erased
            for comparison. 0 is none. INLP gets none, since it is slow to fit.
        selectivity: "laptop", "paper" or None. The test is run at the layer "head" only.
        train_pieces: Draw whole sentences until they hold this many pieces. Default: all.
        test_pieces: The same for the test set.
        cache: Keep the vectors on disk, for a later run on the same pieces.
        random_state: Seeds the samples, INLP, the controls, the retraining and the intervals.
        device: Default: a GPU if there is one.
        task: A second property, which conditioned erasers such as "LEACE, within" are to spare.
            Words without it serve only as context.
        word: The column of a table that holds the word.
        sentence: The column that names its sentence, whose words stand together and in order.
    """
    settings = Settings.parse(erasers, draws, selectivity, random_state, placebos)
    settings.require_task(task)
    probed = ProbedModel(
        str(model),
        train,
        test,
        Columns(property, task, word, sentence),
        {"train": train_pieces, "test": test_pieces},
        masked=masked,
        cache=cache,
        seed=settings.seed,
        device=device,
    )
    return probed.run(layers, settings)


class ProbedModel:
    """A language model and its words, as examples for the protocol.

    `sizes` has the keys "train" and "test". `seed` draws the sentences.
    """

    def __init__(
        self,
        model: str,
        train: Treebank,
        test: Treebank | None,
        columns: Columns,
        sizes: dict[str, int | None],
        *,
        masked: bool,
        cache: bool,
        seed: int,
        device: str | torch.device | None,
    ) -> None:
        for name, size in sizes.items():
            require_whole_number(1 if size is None else size, f"{name}_pieces", 1)
        self.words = labelled_words(train, test, columns, seed)
        decodes = is_decoder(model)
        self.lm = (CausalModel if decodes else MaskedModel)(model, choose_device(device))
        self.cache, self.setting = cache, _SETTINGS[decodes, bool(masked)]
        self.pieces = {
            name: self._pieces(words, masked=masked, enough=sizes[name], seed=seed)
            for name, words in self.words.items()
        }
        if not all(len(part.target) for part in self.pieces.values()):
            raise InputError(f"The tokenizer of {model} leaves no labelled piece to score.")
        self.title = f"{model}, {'masked' if masked else 'unmasked'}, erasing {columns.property}"

    def run(self, layers: Layer | Sequence[Layer], settings: Settings) -> AmnesicResult:
        chosen = self.lm.layers(layers)
        notes = [f"{self.title}, seed {settings.seed}.", self.setting]
        notes += map(self._describe, self.words)
        seen, held_out = (w.groupby("sentence")["form"].agg(" ".join) for w in self.words.values())
        if shared := held_out.isin(seen).mean():
            notes.append(f"{shared:.1%} of the test sentences also occur in the training set.")
        if isinstance(self.lm, CausalModel):
            # A decoder's mean can be so large that moving it at random does more harm than erasure.
            settings = replace(settings, centred=True)
            notes.append("Where an eraser keeps the vectors' mean, so do its random controls.")
        if settings.retraining:
            notes.append(
                settings.retraining.note
                if HEAD in chosen
                else "Selectivity is tested at the layer 'head' only."
            )
        return stack({layer: self._at(layer, settings) for layer in chosen}, notes, self.title)

    def examples(self, name: str, layer: Layer) -> Examples:
        pieces = self.pieces[name]
        rows = self.words[name].iloc[pieces.word.numpy()]
        vectors = self.lm.vectors(pieces, layer, cache=self.cache)
        labels = rows["concept"], pieces.target, rows["sentence"], rows["category"]
        word = rows["form"].str.casefold()
        return Examples(vectors, *labels, word=word, task=rows.get("task"))._checked(name)

    def size(self, name: str) -> dict[str, int]:
        used = self.words[name].iloc[pd.unique(self.pieces[name].word.numpy())]
        pieces = len(self.pieces[name].target)
        return {"sentences": used["sentence"].nunique(), "words": len(used), "pieces": pieces}

    def _pieces(self, words: pd.DataFrame, **options: Any) -> Pieces:
        lm, wanted = self.lm, words["concept"].notna()
        if isinstance(lm, CausalModel):
            return lm.pieces(words, wanted, **options)
        return split_into_pieces(lm.tokenizer, words, wanted, max_length=lm.max_length, **options)

    def _at(self, layer: Layer, settings: Settings) -> AmnesicResult:
        train, test = self.examples("train", layer), self.examples("test", layer)
        if layer == HEAD:
            readout = head_readout(self.lm.decoder, test.vectors)
            return run_protocol(train, test, readout, self.lm.decoder, settings)
        return run_protocol(train, test, self._rest(int(layer)), None, settings)

    def _rest(self, layer: int) -> Readout:
        """The blocks above `layer`, and the head, read the erased vectors."""
        lm = self.lm

        def readout(maps: Sequence[LowRankMap], target: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
            for batch in self.pieces["test"].batches():
                original, *erased = lm.continuations(batch, layer, [torch.nn.Identity(), *maps])
                for part in chunks(len(batch.rows), lm.decoder.out_features):
                    rows, log_p = batch.rows[part], lm.decoder(original[part]).log_softmax(1)
                    versions = (lm.decoder(vectors[part]) for vectors in erased)
                    yield rows, torch.stack([*measure(log_p, versions, target[rows])], dim=1)

        return readout

    def _describe(self, name: str) -> str:
        size = self.size(name)
        text = (
            f"The {name} set: {size['pieces']:,} pieces of {size['words']:,} labelled words in "
            f"{size['sentences']:,} sentences, from {len(self.words[name]):,} words in all."
        )
        if unknown := self.pieces[name].target.tolist().count(self.lm.tokenizer.unk_token_id):
            text += f" {unknown:,} pieces are the tokenizer's unknown token."
        return text
