"""Running a corpus through a model one site at a time, for the price of one forward pass.

To reach the next site, the model's own code runs again from the start. But a module that has
already finished is not computed again: it returns its earlier output, which waits on disk. So
time grows in step with the depth, and memory does not grow with the corpus.
"""

import pickle
from collections import Counter
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from repro.errors import InputError
from repro.models._hooks import Change, Site, hooked, read, remembering
from repro.models._transformer import Transformer, has_matrix, progress


def store(file: Path, value: Any) -> Path:
    """Write to a file in a private folder."""
    try:
        file.write_bytes(pickle.dumps(value))
    except OSError as error:
        raise InputError(
            f"The activations could not be kept in {file.parent}: {error.strerror}. "
            "Set TMPDIR to a disk with more room, or use fewer texts."
        ) from error
    return file


def replay(
    transformer: Transformer,
    files: list[Path],
    sites: list[Site],
    site: Site,
    changes: Mapping[Site, Change],
) -> Generator[tuple[Tensor, Any], None, None]:
    """Each batch's vectors and labels at `site`, with `changes` made before it.

    A file holds a batch's arguments and labels. `sites` are in the order that they run, and each
    must be replayed in turn.
    """
    model, done = transformer.model, sites.index(site)
    earlier = _finished(transformer, sites[done - 1]) if done else {}
    kept = _finished(transformer, site) if site != sites[-1] else {}
    outputs: dict[str, Any] = {}
    with remembering(model, {*earlier, *kept.values()}, outputs), hooked(model, changes):
        for file in progress(files, f"scrubbing {site}", disable=None):
            inputs, labels = pickle.loads(file.read_bytes())
            waiting = file.with_suffix(".outputs")
            outputs.clear()
            outputs.update(pickle.loads(waiting.read_bytes()) if done else {})
            states = read(model, site, inputs)
            store(waiting, {name: outputs[source] for name, source in kept.items()})
            yield transformer.vectors(site, states, inputs), labels


def _finished(transformer: Transformer, site: Site) -> dict[str, str]:
    """The costly modules that have run by `site`, each with the one whose output it returns.

    Only the last whole block's output matters, so it stands in for those of earlier blocks.
    """
    order = [passed for passed, _ in transformer.trace]
    runs = Counter(order)
    done = [s.module for s in order[: order.index(site) + 1] if s.side == "output" and runs[s] == 1]
    blocks = [name for name in transformer.blocks if name in done]
    kept = {name: blocks[-1] for name in blocks}  # noqa: C420 (there may be none)
    inside = tuple(f"{name}." for name in transformer.blocks[len(blocks) :])
    for name in done:
        outermost = name.startswith(inside) and name.rpartition(".")[0] not in done
        if outermost and has_matrix(transformer.model.get_submodule(name)):
            kept[name] = name
    return kept
