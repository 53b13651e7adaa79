"""A row of the ledger."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

import yaml

T = TypeVar("T")
_ROWS = Path(__file__).parent / "rows"


class Verdict(StrEnum):
    HOLDS = "holds"
    CONDITIONAL = "holds with a condition"
    FAILS = "fails as stated"
    REPRODUCED = "reproduced"
    PARTLY = "partly reproduced"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"  # an interval is too wide to decide


@dataclass(frozen=True)
class Claim:
    """What a paper says, what we found, and the page of the book that shows it.

    `rule` states how an empirical verdict follows from the tables, and `setup` how our
    experiment differs from the paper's. `evidence` is the label of the figure or section that
    shows it. On a row about Kumar et al., `revised` says what their revised text did to the
    claim: "unchanged", "mended", "replaced", "dropped" or "new". If the row bears on one of its
    paper's main claims, `main` states that claim in plain words. Several rows may share one.
    """

    source: str
    claim: str
    paper: str
    ours: str = ""
    verdict: Verdict = Verdict.INCONCLUSIVE
    page: str = ""
    rule: str = ""
    setup: str = ""
    revised: str = ""
    evidence: str = ""
    main: str = ""

    @property
    def cited(self) -> str:
        """The source as the book numbers it: by Kumar's revised text, and then by the early one."""
        paper, _, early = self.source.partition(" ")
        if paper != "Kumar" or "revised" in early:
            return self.source.replace(" revised", "")
        if self.revised in ("dropped", "replaced"):
            return f"Kumar early {early}"
        numbers = yaml.safe_load((_ROWS / "numbering.yaml").read_bytes())
        revised = re.sub(r"Appendix B|[A-Z.\d]*\d", lambda n: numbers.get(n[0], n[0]), early)
        return self.source if revised == early else f"Kumar {revised} (early {early})"


def read_rows(file: str, rules: Mapping[str, object], use: Callable[..., T]) -> list[T]:
    """`use(claim, rule, **run)` for each row of a file in `rows/`.

    A row has the fields of a `Claim`, with `setup` as a list of sentences. `rule` is a key of
    `rules`. `run` holds an experiment's `name`, the settings of its cells, and perhaps a `cause`;
    for a check of Part I it holds the check's options.
    """
    found = []
    for row in yaml.safe_load((_ROWS / file).read_bytes())["rows"]:
        rule, run, setup = rules[row.pop("rule")], row.pop("run", {}), row.pop("setup", [])
        found.append(use(Claim(**row, setup=" ".join(setup)), rule, **run))
    return found
