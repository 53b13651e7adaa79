"""Amnesic probing of a language model, on a treebank or a table of words.

A decoder's task is always to name the next piece. Unmasked, its vector has the label of the piece
that it has just read. Masked, it has the label of the piece that it is about to predict.
"""

from collections.abc import Sequence

import numpy as np
import torch

from repro.amnesic._controls import Erasers, Settings
from repro.amnesic._examples import Columns, Examples, labelled_words
from repro.amnesic._protocol import METHODS, run_protocol
from repro.amnesic._readout import Chunks, chunks, head_readout
from repro.amnesic._result import AmnesicResult, stack
from repro.data import Table, name_of
from repro.erasure import LowRankMap
from repro.errors import InputError
from repro.files import AnyPath
from repro.models import HEAD, LanguageModel, Layer
from repro.validation import require_whole_number

_SETTINGS = {  # by whether the model is a decoder, and whether it is masked
    (False, False): "Unmasked: the model saw each piece that it was asked to name.",
    (False, True): "Masked: each piece was hidden while it was predicted.",
    (True, False): "Unmasked: the decoder named the next piece, and lost the property of the "
    "piece that it had just read.",
    (True, True): "Masked: the decoder named the next piece, and lost the property of that piece.",
}


def amnesic_probe(
    model: AnyPath,
    train: Table,
    test: Table | None,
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
    all_controls: bool = True,
    verbose: bool = False,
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
        all_controls: Also run the paper's nominal control, and dropout. The answer rests on
            neither, and below the head they nearly double the time.
        verbose: Print each layer's summary as it finishes.
    """
    settings = Settings(erasers, draws, selectivity, random_state, placebos, task)
    settings.all_controls = all_controls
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
    return probed.run(layers, settings, verbose)


class ProbedModel:
    """A language model and its words, as examples for the protocol.

    `sizes` has the keys "train" and "test". `seed` draws the sentences.
    """

    def __init__(
        self,
        model: str,
        train: Table,
        test: Table | None,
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
        self.lm, self.masked, self.cache = LanguageModel(model, device), bool(masked), cache
        self.pieces = {
            name: self.lm.pieces(words, words["concept"].notna(), self.masked, sizes[name], seed)
            for name, words in self.words.items()
        }
        if not all(len(part.target) for part in self.pieces.values()):
            raise InputError(f"The tokenizer of {model} leaves no labelled piece to score.")
        self.title = (
            f"{name_of(model)}, {'masked' if masked else 'unmasked'}, erasing {columns.property}"
        )

    def run(
        self, layers: Layer | Sequence[Layer], settings: Settings, verbose: bool = False
    ) -> AmnesicResult:
        chosen = self._layers(layers)
        notes = [f"{self.title}, seed {settings.seed}.", _SETTINGS[self.lm.decodes, self.masked]]
        notes += map(self._describe, self.words)
        seen, held_out = (w.groupby("sentence")["form"].agg(" ".join) for w in self.words.values())
        if shared := held_out.isin(seen).mean():
            notes.append(f"{shared:.1%} of the test sentences also occur in the training set.")
        if self.lm.decodes:
            # A decoder's mean can be so large that moving it at random does more harm than erasure.
            settings.decoder = True
            notes.append(
                "The loss decides. Where an eraser keeps the vectors' mean, so do its controls."
            )
        if settings.retraining:
            notes.append(
                settings.retraining.note
                if HEAD in chosen
                else "Selectivity is tested at the layer 'head' only."
            )
        results = {}
        for layer in chosen:
            results[layer] = self._at(layer, settings)
            if verbose:
                print(f"Layer {layer}{results[layer].summary}", flush=True)
        return stack(results, notes, self.title)

    def examples(self, name: str, layer: Layer) -> Examples:
        pieces = self.pieces[name]
        rows = self.words[name].iloc[pieces.word.numpy()]
        vectors = self.lm.encode(pieces, layer, cache=self.cache)
        labels = rows["concept"], pieces.target, rows["sentence"], rows["category"]
        word = rows["form"].str.casefold()
        return Examples(vectors, *labels, word=word, task=rows.get("task"))._checked(name)

    def size(self, name: str) -> dict[str, int]:
        used = self.words[name].iloc[np.unique(self.pieces[name].word)]
        pieces = len(self.pieces[name].target)
        return {"sentences": used["sentence"].nunique(), "words": len(used), "pieces": pieces}

    def _layers(self, wanted: Layer | Sequence[Layer]) -> list[Layer]:
        """The layers meant by numbers, "head" and "all", each once."""
        found: list[Layer] = []
        for layer in np.array(wanted, object, ndmin=1):
            if layer == "all":
                found += [*range(self.lm.depth + 1), HEAD]
            else:
                self.lm.site(layer)  # which refuses a wrong one before any work
                found.append(layer if layer == HEAD else int(layer))
        if not found:
            raise InputError("Name at least one layer.")
        return list(dict.fromkeys(found))

    def _at(self, layer: Layer, settings: Settings) -> AmnesicResult:
        train, test = (self.examples(name, layer) for name in self.words)
        lm, head = self.lm, self.lm.last_layer
        if layer == HEAD:
            return run_protocol(train, test, head_readout(head, test.vectors), head, settings)

        def readout(maps: Sequence[LowRankMap]) -> Chunks:
            """The blocks above, and the head, read the erased vectors. The first map is none."""
            for rows, inputs, places in lm.piece_batches(self.pieces["test"]):
                vectors = lm.continuations(inputs, places, int(layer), maps)
                for part in chunks(len(rows), len(maps) * head.out_features):
                    logits = head(vectors[:, part])
                    yield rows[part], logits[0], logits

        return run_protocol(train, test, readout, None, settings)

    def _describe(self, name: str) -> str:
        size = self.size(name)
        text = (
            f"The {name} set: {size['pieces']:,} pieces of {size['words']:,} labelled words in "
            f"{size['sentences']:,} sentences, from {len(self.words[name]):,} words in all."
        )
        if unknown := self.pieces[name].target.tolist().count(self.lm.tokenizer.unk_token_id):
            text += f" {unknown:,} pieces are the tokenizer's unknown token."
        return text
