"""Time each piece of work beside its peer. Exits with 1 if any pair's answers differ."""

import argparse
import json
import platform
import sys
from collections.abc import Iterator
from importlib.metadata import distributions
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from benchmarks import _amnesic, _audit, _book, _erasers, _language_model, _scale, _scrub
from benchmarks._pairs import Setup, measure
from repro.errors import InputError
from repro.files import atomic
from repro.study.runs import published
from repro.study.runs.runner import _commit
from repro.tensors import choose_device

_GROUPS = {
    "scrub": _scrub.pairs,
    "erasers": _erasers.pairs,
    "bert": _language_model.pairs,
    "amnesic": _amnesic.pairs,
    "audit": _audit.pairs,
    "book": _book.pairs,
}
_PACKAGES = ("torch", "numpy", "scipy", "scikit-learn", "transformers", "concept-erasure")


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*_GROUPS, "scale"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--generated", action="store_true", help="download no model or treebank")
    parser.add_argument("--small", action="store_true", help="toy sizes, to test this code")
    parser.add_argument("--publish", action="store_true", help="store the figures for the book")
    options = parser.parse_args()
    if options.publish and options.small:
        parser.error("only a run at full size is published")
    setup = Setup(choose_device(options.device), options.generated or options.small, options.small)
    provenance, agreed = _provenance(setup), True
    print(f"{provenance['hardware']}, {provenance['threads']} threads")
    for group in options.only or [*_GROUPS, "scale"]:
        rows = list(_scale_rows(setup) if group == "scale" else _pair_rows(group, setup))
        agreed &= all(row.get("agrees", True) for row in rows)
        if options.publish:
            path = published().folder / "benchmarks" / f"{setup.device.type}-{group}.json"
            with atomic(path) as temporary:
                temporary.write_text(json.dumps(provenance | {"rows": rows}, indent=1) + "\n")
    return int(not agreed)


def _pair_rows(group: str, setup: Setup) -> Iterator[dict[str, Any]]:
    for row in map(measure, _GROUPS[group](setup)):
        print(
            "\n{work}, beside {beside}\n  {ours:g} s against {peer:g} s: {ratio:g}× ({lowest:g} to "
            "{highest:g} in {repeats} turns), target {target:.2g}×".format(**row),
            f"\n  {'agree' if row['agrees'] else 'DIFFER'}: {row['evidence']}",
            *[f"\n  {row['share']:.0%} of the limit: {row['limit']}"] if "limit" in row else [],
            flush=True,
        )
        yield row


def _scale_rows(setup: Setup) -> Iterator[dict[str, Any]]:
    for row in chain(_scale.measurements(setup), _scrub.measurements(setup)):
        print("{work}, {rows:,} rows ({file} MB): {seconds} s, {memory} MB".format(**row))
        yield row


def _provenance(setup: Setup) -> dict[str, Any]:
    hardware = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists() and "model name" in (text := info.read_text()):
        hardware = text.split("model name")[1].splitlines()[0].strip("\t :")
    hardware += f" ({torch.backends.cpu.get_cpu_capability()})"
    if setup.device.type == "cuda":
        hardware = f"{torch.cuda.get_device_name(setup.device)} with {hardware}"
    return {
        "format": 1,
        "commit": _commit(),
        "hardware": hardware,
        "threads": torch.get_num_threads(),
        "generated": setup.generated,
        "packages": {d.name: d.version for d in distributions() if d.name in _PACKAGES},
    }


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
