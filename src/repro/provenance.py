"""Loaders and caches note what they used here, so that a result can say where it came from."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Trace:
    inputs: dict[str, str] = field(default_factory=dict)  # hashes of corpora and pretrained weights
    derived: dict[str, str] = field(default_factory=dict)  # hashes of what was computed from them
    stages: dict[str, float] = field(default_factory=dict)  # first cost of each cached stage
    seconds_in_stages: float = 0.0  # time spent on those stages in this run


_current: ContextVar[Trace] = ContextVar("trace")


def trace() -> Trace:
    """The trace being recorded, or one that nobody reads."""
    return _current.get(Trace())


@contextmanager
def recording() -> Iterator[Trace]:
    token = _current.set(Trace())
    try:
        yield _current.get()
    finally:
        _current.reset(token)
