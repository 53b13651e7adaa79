"""Concept scrubbing (Belrose et al., 2023): erasers inside a model, fitted one after another."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from inspect import unwrap
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from sklearn.base import clone
from torch import Tensor
from tqdm.auto import tqdm

from repro.erasure import Eraser, LowRankMap, make_eraser
from repro.errors import InputError
from repro.models._edit import Edit, placed
from repro.models._fold import NotFoldable, find_places, has_offset
from repro.models._hooks import Site, evaluating, read, require_unedited
from repro.models._labels import Labels
from repro.models._replay import Replay
from repro.models._transformer import HEAD, Transformer, gathered
from repro.tensors import at_least_float32
from repro.validation import require_whole_number

_Chunks = Iterable[tuple[Tensor, Tensor]]  # vectors, and the row of labels for each


def scrub(
    model: Any,
    tokenizer: Any,
    texts: Any,
    y: Any = None,
    *,
    concept: Any = None,
    at: str | int | Sequence[int | str] = HEAD,
    eraser: Eraser | str = "LEACE",
    second_texts: Any = None,
    foldable: bool = True,
    max_rows: int = 50_000,
    random_state: int = 0,
) -> Edit:
    """Fit erasers inside a Hugging Face model, each with the earlier ones in place.

    The model is not changed: see `Edit.applied` and `Edit.fold`.

    Args:
        model: An encoder, a decoder, or a classifier of texts or tokens.
        tokenizer: The model's own.
        texts: Strings, or lists of words. They are cut at the model's longest input.
        y: The task, for an eraser that needs it, in either of the forms of `concept`.
        concept: A label for each text, or a list with a label for each word, or a DataFrame
            with several concepts for each text. None, NaN and -100 mean "unlabelled".
        at: "head" (what the last linear layer reads), "all" (each norm's output), or layer
            numbers, where 0 is the embeddings and n the output of block n.
        eraser: An eraser, which is copied for each site, or its name in `ERASERS`.
        second_texts: For a model that reads pairs of texts.
        foldable: Where the weights have no room for an eraser's offset, use the nearest map
            without one. It erases as much, and moves the vectors somewhat further.
        max_rows: An eraser without `partial_fit` is fitted on a sample of this many vectors.
        random_state: Draws that sample, and seeds an eraser given by name.
    """
    transformer, labels = Transformer(model, tokenizer), Labels(texts, concept, y)
    require_whole_number(max_rows, "max_rows", 2)
    require_whole_number(random_state, "random_state", 0)
    eraser = _checked(make_eraser(eraser, random_state) if isinstance(eraser, str) else eraser)
    require_unedited(model)
    maps: dict[Site, LowRankMap] = {}
    in_place: dict[Site, LowRankMap] = {}
    with evaluating(model), TemporaryDirectory(prefix="repro-scrub-") as folder:
        sites = _sites(transformer, at)
        _rehearse(transformer, sites, labels, Path(folder))
        linear = _without_room(transformer, sites) if foldable else set()
        batches = _labelled_batches(transformer, labels, second_texts)
        replay = Replay(transformer, sites, batches, Path(folder))
        if not replay.size:
            raise InputError("No labelled word is among the tokens that the model reads.")
        total = len(sites) * replay.size
        with tqdm(desc="scrubbing", total=total, leave=False, delay=2, disable=None) as bar:
            for site in sites:
                with closing(replay.states(site, in_place)) as states:
                    chunks = gathered(_labelled_vectors(transformer, site, states, bar))
                    moments = _SecondMoments()
                    chunks = moments.watch(chunks) if site in linear else chunks
                    erase = _fit(clone(eraser), chunks, labels, max_rows, random_state)
                if site in linear and has_offset(erase):
                    erase = moments.without_offset(erase)
                maps[site], in_place[site] = erase, placed(erase, model)
    return Edit._of(transformer, maps)


def _checked(eraser: Any) -> Eraser:
    if not isinstance(eraser, Eraser):
        raise InputError(f"eraser must be a repro.erasure.Eraser, such as Leace(), not {eraser!r}.")
    if unwrap(type(eraser).transform) is not unwrap(Eraser.transform):
        raise InputError(f"{eraser!r} has a transform of its own, and scrub applies only its map_.")
    return eraser


def _sites(transformer: Transformer, at: Any) -> list[Site]:
    """The sites that `at` names, in the order that they run."""
    wanted = list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if wanted == ["all"]:
        transformer.layer(0)  # which refuses all but a plain stack
        sites = set(transformer.norms)
    elif wanted and all(one == HEAD or isinstance(one, Integral) for one in wanted):
        sites = {transformer.head if one == HEAD else transformer.layer(one) for one in wanted}
    else:
        raise InputError(f"at must be 'head', 'all' or layer numbers, not {at!r}.")
    if HEAD in wanted:
        last = transformer.model.get_submodule(transformer.head.module)
        if last.out_features != transformer.logits_shape[-1]:
            raise InputError(f"{transformer.name} does not end in a linear layer: name a layer.")
    order = [site for site, _ in transformer.trace if site in sites]
    if not order or len(order) != len(sites):
        raise InputError(f"{transformer.name} does not pass at={at!r} exactly once in each run.")
    return order


def _rehearse(transformer: Transformer, sites: list[Site], labels: Labels, folder: Path) -> None:
    """Try the sample first, so that a refusal comes before the work."""
    sample = transformer.sample
    replay = Replay(transformer, sites, [(sample, None)], folder)
    for site in sites:
        [(states, _, _)] = replay.states(site, {})
        if transformer.vectors(site, states, sample["input_ids"]).ndim == 2 and labels.by_word:
            raise InputError(
                f"There is one vector a text at {site}, so labels for words cannot be used "
                "there. Label the texts, or name layers."
            )
    if len(sites) > 1 and not torch.allclose(
        states, read(transformer.model, site, sample), 0.01, 1e-4
    ):
        raise InputError(
            f"The blocks of {transformer.name} share more than their hidden states, so it can be "
            "scrubbed at one site only."
        )


def _without_room(transformer: Transformer, sites: list[Site]) -> set[Site]:
    """The sites at which only an offset would stand in the way of a fold."""
    with suppress(NotFoldable):
        places = find_places(transformer.model, sites, transformer.sample)
        return {site for site, place in places.items() if not place.takes_offset}
    return set()


def _labelled_batches(
    transformer: Transformer, labels: Labels, second_texts: Any
) -> Iterator[tuple[dict[str, Any], Tensor]]:
    truncated = 0
    for batch in transformer.batches(labels.texts, second_texts, starts=labels.by_word):
        truncated += batch.truncated
        if ((rows := labels.rows(batch)) >= 0).any():
            yield batch.inputs, rows
    if truncated:
        message = f"{truncated:,} texts were cut to {transformer.max_length} tokens for the fit."
        warnings.warn(message, stacklevel=4)


def _labelled_vectors(transformer: Transformer, site: Site, batches: Any, bar: Any) -> _Chunks:
    for states, inputs, rows in batches:
        vectors = transformer.vectors(site, states, inputs["input_ids"])
        rows = rows.flatten() if vectors.ndim == 3 else rows[:, 0]
        vectors = vectors.reshape(len(rows), -1)  # the dtype tells an eraser what is only rounding
        known = rows >= 0
        yield (vectors, rows) if known.all() else (vectors[known], rows[known])
        bar.update()


def _fit(eraser: Any, chunks: _Chunks, labels: Labels, max_rows: int, seed: int) -> LowRankMap:
    streams = hasattr(eraser, "partial_fit")
    for vectors, rows in chunks if streams else _sample(chunks, max_rows, seed):
        task, concept = labels.take(rows)
        (eraser.partial_fit if streams else eraser.fit)(vectors, task, concept=concept)
    erase: LowRankMap = eraser.map_
    return erase


def _sample(chunks: _Chunks, size: int, seed: int) -> _Chunks:
    """One chunk of up to `size` rows, each as likely as any other (Vitter's reservoir)."""
    generator, seen = torch.Generator().manual_seed(seed), 0
    for vectors, rows in chunks:
        if not seen:
            kept, kept_rows = vectors.new_empty(size, vectors.shape[1]), rows.new_empty(size)
        number = seen + torch.arange(len(rows))
        drawn = (torch.rand(len(rows), generator=generator).double() * (number + 1)).long()
        slots = torch.where(number < size, number, drawn).tolist()
        latest = {slot: row for row, slot in enumerate(slots) if slot < size}
        kept[list(latest)] = vectors[list(latest.values())]
        kept_rows[list(latest)] = rows[list(latest.values())]
        seen += len(rows)
    if seen:
        yield kept[:seen], kept_rows[:seen]


class _SecondMoments:
    """Σ x and Σ x xᵀ over the vectors that an eraser is fitted on."""

    total: Any = 0
    squares: Any = 0

    def watch(self, chunks: _Chunks) -> Iterator[tuple[Tensor, Tensor]]:
        for vectors, rows in chunks:
            x = at_least_float32(vectors)
            self.total += x.sum(0).double()
            self.squares += (x.T @ x).double()
            yield vectors, rows

    def without_offset(self, erase: LowRankMap) -> LowRankMap:
        """The linear map that deletes the same directions, and is nearest to `erase`.

        In x ↦ P x + c, the offset c becomes c aᵀx, where aᵀx is the least-squares fit of the
        constant 1 to P x. That is a function of P x, so nothing erased comes back.
        """
        U, V, m = (part.to(self.squares) for part in (erase.removed, erase.reader, erase.centre))
        identity = torch.eye(len(m)).to(m)
        P = identity - U @ V.T
        ridge = 1e-4 * self.squares.diagonal().median() * identity
        a = P.T @ torch.linalg.solve(P @ self.squares @ P.T + ridge, P @ self.total)
        return LowRankMap(U, V - torch.outer(a, m @ V), torch.zeros_like(m))
