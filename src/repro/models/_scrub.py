"""Concept scrubbing (Belrose et al., 2023): erasers inside a model, fitted one after another."""

from collections.abc import Iterable, Sequence
from inspect import unwrap
from typing import Any

import torch
from sklearn.base import clone
from torch import Tensor

from repro.erasure import Eraser, LowRankMap, make_eraser
from repro.errors import InputError
from repro.models._edit import Edit, fingerprint, has_offset, placed, require_unedited, without_room
from repro.models._hooks import Change, Site, evaluating, read
from repro.models._labels import Labels
from repro.models._replay import Chunks, replay
from repro.models._transformer import HEAD, Transformer, is_norm
from repro.tensors import at_least_float32
from repro.validation import require_whole_number, warn

_ROWS_A_CHUNK = 20_000  # from here up, an eraser makes its products in single precision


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
            with several concepts for each text. None, NaN, a blank and -100 mean "unlabelled".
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
    require_unedited(model)
    eraser = make_eraser(eraser, random_state) if isinstance(eraser, str) else eraser
    if not isinstance(eraser, Eraser):
        raise InputError(f"eraser must be a repro.erasure.Eraser, such as Leace(), not {eraser!r}.")
    if unwrap(type(eraser).transform) is not unwrap(Eraser.transform):
        raise InputError(f"{eraser!r} has a transform of its own, and scrub applies only its map_.")

    maps: dict[Site, LowRankMap] = {}

    def fit(site: Site, batches: Chunks) -> LowRankMap:
        chunks, moments = _chunks(batches), _SecondMoments()
        chunks = moments.watch(chunks) if site in linear else chunks
        erase = _fit(clone(eraser), chunks, labels, max_rows, random_state)
        if site in linear and has_offset(erase):
            erase = moments.without_offset(erase)
        maps[site] = erase.cpu()
        return placed(erase, model)

    with evaluating(model):
        sites = _sites(transformer, at)
        _rehearse(transformer, sites, labels)
        linear = without_room(model, sites, transformer.sample) if foldable else []
        batches = transformer.batches(labels.texts, second_texts)
        replay(transformer, ((batch.inputs, labels.rows(batch)) for batch in batches), sites, fit)
    if cut := transformer.truncated:
        warn(f"{cut:,} texts were cut to {transformer.max_length} tokens for the fit.")
    sample = {k: v.cpu() for k, v in transformer.sample.items() if isinstance(v, Tensor)}
    return Edit(maps, type(model).__name__, fingerprint(model), sample)


def _sites(transformer: Transformer, at: Any) -> list[Site]:
    """The sites that `at` names, in the order that they run."""
    wanted = list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if wanted == ["all"] and transformer.depth:
        sites = {  # four axes mean a norm of one attention head
            site
            for site, shape in transformer.trace
            if site.side == "output" and is_norm(transformer.module(site)) and 0 < len(shape) < 4
        }
    else:
        sites = set(map(transformer.site, wanted or [at]))  # an empty list is refused as a layer
    if HEAD in wanted and transformer.last_layer.out_features != transformer.logits_shape[-1]:
        raise InputError(f"{transformer.name} does not end in a linear layer: name a layer.")
    order = [site for site, _ in transformer.trace if site in sites]
    if not order or len(order) != len(sites):
        raise InputError(f"{transformer.name} does not pass at={at!r} exactly once in each run.")
    return order


def _rehearse(transformer: Transformer, sites: list[Site], labels: Labels) -> None:
    """Try the sample first, so that a refusal comes before the work."""
    sample = transformer.sample

    def check(site: Site, batches: Chunks) -> Change:
        [(vectors, _)] = batches
        if vectors.ndim == 2 and labels.by_word:
            raise InputError(
                f"There is one vector a text at {site}, so labels for words cannot be used "
                "there. Label the texts, or name layers."
            )
        if site == sites[-1]:
            plain = transformer.vectors(site, read(transformer.model, site, sample), sample)
            if not vectors.allclose(plain, 0.01, 1e-4):
                raise InputError(
                    f"The blocks of {transformer.name} share more than their hidden states, so it "
                    "can be scrubbed at one site only."
                )
        return torch.nn.Identity()

    replay(transformer, [(sample, sample["input_ids"])], sites, check)


def _chunks(batches: Chunks) -> Chunks:
    """The labelled vectors, with small batches joined, since an eraser pays for each call."""
    vectors: list[Tensor] = []
    rows: list[Tensor] = []
    for states, labels in batches:  # their dtype stays: it tells an eraser what is only rounding
        labels = labels if states.ndim == 3 else labels[:, 0]
        if sum(map(len, rows)) >= _ROWS_A_CHUNK and labels.max() >= 0:
            yield torch.cat(vectors), torch.cat(rows)
            vectors, rows = [], []
        vectors.append(states[labels >= 0])
        rows.append(labels[labels >= 0])
    if not any(map(len, rows)):
        raise InputError("No labelled word is among the tokens that the model reads.")
    yield torch.cat(vectors), torch.cat(rows)


def _fit(eraser: Any, chunks: Chunks, labels: Labels, max_rows: int, seed: int) -> LowRankMap:
    streams = hasattr(eraser, "partial_fit")
    for vectors, rows in chunks if streams else [_sample(chunks, max_rows, seed)]:
        task, concept = labels.take(rows)
        (eraser.partial_fit if streams else eraser.fit)(vectors, task, concept=concept)
    erase: LowRankMap = eraser.map_
    return erase


def _sample(chunks: Chunks, size: int, seed: int) -> tuple[Tensor, Tensor]:
    """A uniform sample, in order: each row draws a number, and the `size` smallest stay."""
    generator = torch.Generator().manual_seed(seed)
    kept: list[Tensor] = []
    for vectors, rows in chunks:
        parts = [vectors, rows, torch.rand(len(rows), generator=generator)]
        kept = list(map(torch.cat, zip(kept, parts, strict=True))) if kept else parts
        chosen = kept[2].argsort()[:size].sort().values
        kept = [part[chosen] for part in kept]
    return kept[0], kept[1]


class _SecondMoments:
    """Σ x and Σ x xᵀ over the vectors that an eraser is fitted on."""

    total: Any = 0
    squares: Any = 0

    def watch(self, chunks: Chunks) -> Chunks:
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
