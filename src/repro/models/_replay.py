"""Running a corpus through a model one site at a time, for the price of one forward pass.

To reach the next site, the model's own code runs again from the start. But a module that has
already finished is not computed again: it returns its earlier output, which waits on disk. So
time grows in step with the depth, and memory does not grow with the corpus.
"""

import pickle
from collections.abc import Callable, Iterable
from tempfile import TemporaryFile
from typing import IO

from torch import Tensor

from repro.errors import InputError
from repro.models._hooks import Arguments, Change, Site, hooked, read, remembering
from repro.models._transformer import Transformer, has_matrix, progress

Chunks = Iterable[tuple[Tensor, Tensor]]  # vectors, and the labels that go with them


def replay(
    transformer: Transformer,
    batches: Iterable[tuple[Arguments, Tensor]],
    sites: list[Site],
    fit: Callable[[Site, Chunks], Change],
) -> None:
    """Give `fit` the batches' vectors at each site in turn, and make its change from then on.

    `sites` are in the order that they run, and `fit` must read every batch.
    """
    model, changes, count = transformer.model, dict[Site, Change](), 0

    def advance(site: Site, source: IO[bytes], target: IO[bytes]) -> Chunks:
        kept = _finished(transformer, site) if site != sites[-1] else {}
        source.seek(0)
        target.truncate(target.seek(0))
        for _ in progress(range(count), f"scrubbing {site}", disable=None):
            inputs, labels, outputs = pickle.load(source)
            with remembering(model, {*outputs, *kept.values()}, outputs), hooked(model, changes):
                states = read(model, site, inputs)
            pickle.dump((inputs, labels, {k: outputs[last] for k, last in kept.items()}), target)
            yield transformer.vectors(site, states, inputs), labels

    try:
        # Files with no name: the user's texts are gone with the process, however it ends.
        with TemporaryFile() as source, TemporaryFile() as target:
            for batch in batches:
                pickle.dump((*batch, {}), source)
                count += 1
            for site in sites:
                changes[site] = fit(site, advance(site, source, target))
                source, target = target, source
    except OSError as error:
        raise InputError(
            f"The activations could not be kept in a temporary file: {error.strerror}. "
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
