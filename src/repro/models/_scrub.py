"""Concept scrubbing (Belrose et al., 2023): erasers inside a model, fitted one after another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from tempfile import TemporaryFile
from typing import Any

import torch
from sklearn.base import clone
from torch import Tensor

from repro.erasure import Eraser, LowRankMap, make_eraser
from repro.errors import InputError
from repro.models._edit import Edit, fingerprint, require_unedited, without_room
from repro.models._hooks import Arguments, Change, Site, evaluating, hooked, read, remembering
from repro.models._labels import Labels
from repro.models._transformer import HEAD, Transformer, has_matrix, is_norm, progress
from repro.tensors import at_least_float32
from repro.validation import require_whole_number, warn

_ROWS_A_CHUNK = 20_000  # from here up, an eraser makes its products in single precision
_UNLABELLED, _FIRST = -1, -2  # in place of a token's row of labels

Chunks = Iterator[tuple[Tensor, Tensor]]  # vectors, and the row of labels for each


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

    The model is not changed: see `Edit.applied` and `Edit.fold`. A decoder's first token is unlike
    all others, so it stays out of the fit, and the maps are made to leave it nearly where it is.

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
    eraser.require_only_map("scrub applies only its map_")
    maps: dict[Site, LowRankMap] = {}

    def labelled() -> Iterator[tuple[Arguments, Tensor]]:
        for batch in transformer.batches(labels.texts, second_texts):
            rows = labels.rows(batch)
            if transformer.decodes:
                rows[:, 0] = _FIRST
            if rows.max() >= 0:
                yield batch.inputs, rows

    def fit(site: Site, batches: Chunks) -> LowRankMap:
        own, chunks = clone(eraser), _chunks(batches)
        vectors, rows = some = next(chunks)
        chunks = ((x[row >= 0], row[row >= 0]) for x, row in chain([some], chunks))
        streams = hasattr(own, "partial_fit")
        for x, row in chunks if streams else [_sample(chunks, max_rows, random_state)]:
            task, concept = labels.take(row)
            (own.partial_fit if streams else own.fit)(x, task, concept=concept)
        erase: LowRankMap = own.map_
        if site in linear or _FIRST in rows:
            enough = 24 * vectors.shape[1]  # for least squares, on which no guarantee rests
            erase = _nearest(erase, vectors[:enough], rows[:enough] == _FIRST, site in linear)
        maps[site] = erase.cpu()
        return erase.placed(model)

    with evaluating(model):
        sites = _sites(transformer, at)
        _rehearse(transformer, sites, labels)
        linear = without_room(model, sites, transformer.sample) if foldable else []
        _replay(transformer, labelled(), sites, fit)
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
    if HEAD in wanted and not _head_decides(transformer):
        raise InputError(
            f"{transformer.name} does not end in one linear layer. Merge any adapter on its head, "
            "as PEFT's merge_and_unload() does, or name a layer."
        )
    order = [site for site, _ in transformer.trace if site in sites]
    if not order or len(order) != len(sites):
        raise InputError(f"{transformer.name} does not pass at={at!r} exactly once in each run.")
    return order


def _head_decides(transformer: Transformer) -> bool:
    """Whether the last linear layer makes the logits, and nothing reaches them by another way."""
    model, blank = transformer.model, {transformer.site(HEAD): torch.zeros_like}
    poison = model.get_input_embeddings().register_forward_hook(lambda *call: call[-1] * torch.nan)
    with poison, hooked(model, blank):
        logits = model(**transformer.sample).logits
    return logits.shape[-1] == transformer.last_layer.out_features and not logits.isnan().any()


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

    _replay(transformer, [(sample, sample["input_ids"])], sites, check)


def _chunks(batches: Chunks) -> Chunks:
    """The vectors that matter, with small batches joined, since an eraser pays for each call."""
    vectors: list[Tensor] = []
    rows: list[Tensor] = []
    for states, labels in batches:  # their dtype stays: it tells an eraser what is only rounding
        if sum(map(len, rows)) >= _ROWS_A_CHUNK:
            yield torch.cat(vectors), torch.cat(rows)
            vectors, rows = [], []
        labels = labels if states.ndim == 3 else labels.amax(1)
        vectors.append(states[labels != _UNLABELLED])
        rows.append(labels[labels != _UNLABELLED])
    if not rows:
        raise InputError(
            "No labelled word is among the tokens that the model reads, a decoder's first aside."
        )
    yield torch.cat(vectors), torch.cat(rows)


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


def _nearest(erase: LowRankMap, vectors: Tensor, first: Tensor, linear: bool) -> LowRankMap:
    """The map that is nearest to `erase` on `vectors`, but to the identity on those in `first`.

    It has no offset if `linear`. To the amounts Vᵀx that are taken out it adds Aᵀ(P x), with A
    from least squares. That is a function of P x, so nothing erased comes back.
    """
    U, V, m = (part.cpu().double() for part in erase.buffers())
    centre, x = 0 * m if linear else m, at_least_float32(vectors)
    wanted = (x - m.to(x)) @ V.to(x)
    wanted[first] = 0
    x = x - centre.to(x)
    taken = x @ V.to(x)
    kept = x - taken @ U.T.to(x)
    # The products stay on the model's device, which may have no float64.
    squares, products = ((kept.T @ part).cpu().double() for part in (kept, wanted - taken))
    ridge = 1e-4 * float(x.square().sum(0).median()) * torch.eye(len(m))
    A = torch.linalg.solve(squares + ridge, products)
    return LowRankMap(U, V + A - V @ (U.T @ A), centre)


def _replay(
    transformer: Transformer,
    batches: Iterable[tuple[Arguments, Tensor]],
    sites: list[Site],
    fit: Callable[[Site, Chunks], Change],
) -> None:
    """Give `fit` the batches' vectors at each site in turn, and make its change from then on.

    `sites` are in the order that they run, and `fit` must read every batch. To reach the next site,
    the model's own code runs again from the start. But a module that has already finished is not
    computed again: it returns its earlier output, which waits on disk. So time grows in step with
    the depth, and memory does not grow with the corpus.
    """
    model, changes, outputs = transformer.model, dict[Site, Change](), dict[str, Any]()

    def advance(site: Site) -> Chunks:
        source.seek(0)
        target.seek(0)  # to write over a file is faster than to make it anew
        for _ in progress(range(count), f"scrubbing {site}"):
            inputs, labels, earlier = torch.load(source, weights_only=False)  # our own file
            outputs.clear()
            outputs.update(earlier)
            states = read(model, site, inputs)
            _store(target, inputs, labels, {k: outputs[v] for k, v in kept.items()})
            yield transformer.vectors(site, states, inputs), labels

    try:
        # Files with no name: the user's texts are gone with the process, however it ends.
        with TemporaryFile() as source, TemporaryFile() as target:
            count, kept = 0, dict[str, str]()
            for batch in batches:
                _store(source, *batch, {})
                count += 1  # noqa: SIM113 (there may be none)
            for site in sites:
                known, kept = kept, _finished(transformer, site) if site != sites[-1] else {}
                with remembering(model, {*known, *kept.values()}, outputs), hooked(model, changes):
                    changes[site] = fit(site, advance(site))
                source, target = target, source
    except OSError as error:  # closing a full file fails too
        raise InputError(
            f"The activations could not be kept in a temporary file: {error}. "
            "Set TMPDIR to a disk with more room, or use fewer texts."
        ) from error


def _finished(transformer: Transformer, site: Site) -> dict[str, str]:
    """The costly modules that have run by `site`, each with the one whose output it returns.

    Only the last whole block's output matters, so it stands in for those of earlier blocks.
    """
    order = [passed for passed, _ in transformer.trace]
    passed = order[: order.index(site) + 1]
    done = [s.module for s in passed if s.side == "output" and order.count(s) == 1]
    blocks = [name for name in transformer.blocks if name in done]
    kept = {name: blocks[-1] for name in blocks}  # noqa: C420 (there may be none)
    inside = tuple(f"{name}." for name in transformer.blocks[len(blocks) :])
    for name in done:
        outermost = name.startswith(inside) and name.rpartition(".")[0] not in done
        if outermost and has_matrix(transformer.model.get_submodule(name)):
            kept[name] = name
    return kept


def _store(file: Any, *batch: Any) -> None:
    """In torch's older format, which writes bytes straight to the file, and can be appended to."""
    try:
        torch.save(batch, file, _use_new_zipfile_serialization=False)
    except RuntimeError as error:  # as torch reports a full disk
        raise OSError(error) from error
