"""The words of "The boy(s) near the car(s)": Finlayson et al. (2021), as in Marks et al. (2024)."""

from dataclasses import asdict, dataclass

import pandas as pd

from repro.errors import InputError
from repro.files import digest
from repro.study.corpora.public import _read
from repro.study.corpora.sources import GITHUB, fetch, find
from repro.tensor_file import trace

_SOURCE = f"{GITHUB}/saprmarks/feature-circuits/1d87366c758c484bd5c419af1b92f6ec0678046e/data"
_SHA256 = {
    "nounpp_train.json": "993d7162f09291fb5be22aae8fb4e1a1984377b592a0579ba6394177ceb15424",
    "nounpp_test.json": "41ebac4cab62a574cfae6d86509f95c87aa52f2a63c35c5ea3245ec0c4368737",
}
_COLUMNS = ("clean_prefix", "patch_prefix", "case")

Noun = tuple[str, str]  # singular, plural


@dataclass(frozen=True)
class Words:
    """What fills the frame "The <subject> <preposition> the <distractor>"."""

    subjects: list[Noun]
    prepositions: list[str]
    distractors: list[Noun]


def agreement_words() -> Words:
    """The corpus's vocabulary. Its own split is of no use, as both parts have every noun."""
    if path := find("agreement/agreement.csv.gz"):
        rows = _read(path, ("structure", *_COLUMNS)).query("structure == 'nounpp'")
    else:
        paths = [fetch(f"agreement/{n}", f"{_SOURCE}/{n}", sha) for n, sha in _SHA256.items()]
        rows = pd.concat([_read(path, _COLUMNS) for path in paths], ignore_index=True)
    # `case` gives the number of each noun. The patch has the subject in its other number.
    clean, patch = (rows[name].str.split(expand=True) for name in _COLUMNS[:2])
    if clean.shape[1] != 5 or patch.shape[1] != 5:
        raise InputError("The agreement corpus needs prefixes like 'The boy near the cars'.")
    first, last = rows["case"].str.startswith("singular"), rows["case"].str.endswith("singular")
    words = Words(
        sorted(set(zip(clean[1][first], patch[1][first], strict=True))),
        sorted(set(clean[2])),
        [(noun, f"{noun}s") for noun in sorted(set(clean[4][last]))],
    )
    if odd := set(clean[4][~last]) - {plural for _, plural in words.distractors}:
        raise InputError(f"The agreement corpus has no singular for the distractor {min(odd)!r}.")
    trace().inputs["corpus"] = digest(asdict(words))
    return words
