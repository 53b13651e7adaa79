"""Every corpus, by name or path, as one kind of table, and the four parts that it is cut into."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from repro.data import label_key, labels, listing, read_table, texts
from repro.errors import InputError
from repro.files import AnyPath, digest, expand
from repro.study.corpora import public
from repro.study.corpora.sampling import (
    GROUPS,
    group_sizes,
    sample_at_kappa,
    sample_clean,
    sample_groups,
)
from repro.study.corpora.sources import lines, require
from repro.study.corpora.synthetic import synthetic_text
from repro.tensor_file import trace

_TWITTER = "github.com/yanaiela/demog-text-removal"
_LABELS = ("task", "concept")
_FILE_NAMES = ("neg", "pos")  # of the classes 0 and 1, in the processed layout


def load_corpus(
    corpus: AnyPath,
    *,
    text: str | None = None,
    task: str | None = None,
    concept: str | None = None,
    groups: str | None = None,
    text_pair: str | None = None,
) -> pd.DataFrame:
    """The columns `text`, `task` and `concept` (0 or 1), `group`, and for pairs `text_pair`.

    `corpus` is a name in `CORPORA`, a folder of a Twitter corpus, or a table. The
    other arguments name a table's columns, where they are not called as above. For a table,
    `attrs["classes"]` holds what 0 and 1 stand for. Rows of one `group` are never split between
    training and test.
    """
    given = {
        "text": text,
        "task": task,
        "concept": concept,
        "text_pair": text_pair,
        "group": groups,
    }
    named = {role: name for role, name in given.items() if name}
    path, is_name = expand(corpus), isinstance(corpus, str) and corpus in CORPORA
    if not is_name and not path.exists():
        raise InputError(f"{corpus} is not a file, a folder or one of: {', '.join(CORPORA)}.")
    if not is_name and not path.is_dir():
        rows = _users_table(path, named)
    elif any(name != role for role, name in named.items()):
        raise InputError(f"The columns of {corpus} are fixed. Only a table's can be named.")
    else:
        rows = CORPORA[str(corpus)]() if is_name else _read_twitter(path)
    trace().inputs["corpus"] = digest(rows.to_dict("list"))
    return rows


def _users_table(path: Path, named: dict[str, str]) -> pd.DataFrame:
    table = read_table(path)
    present = {label_key(name) for name in table.columns}
    unclaimed = present - {label_key(name) for name in named.values()}
    optional = [role for role in ("text_pair", "group") if role in named or role in unclaimed]
    columns = {}
    for role in ("text", "task", "concept", *optional):
        read = texts if role.startswith("text") else labels
        columns[role] = read(table, named.get(role, role))
    rows = pd.DataFrame(columns).dropna()
    if dropped := len(table) - len(rows):
        warnings.warn(f"{path}: left out {dropped} rows with a missing value.", stacklevel=1)
    classes = {role: sorted(set(rows[role]), key=label_key) for role in _LABELS}
    for role, found in classes.items():
        if len(found) != 2:
            raise InputError(
                f"{path}: {named.get(role, role)} needs two classes, but it has {len(found)}: "
                f"{listing(found)}."
            )
        rows[role] = (rows[role] == found[1]).astype(int)
    rows = rows.assign(group=rows.get("group", rows["text"])).reset_index(drop=True)
    rows.attrs["classes"] = classes
    return rows


def _read_twitter(folder: Path) -> pd.DataFrame:
    """Elazar and Goldberg's layout: `vocab`, and files of token ids named `<task>_<concept>`."""
    tokens = {str(i): line.rstrip("\r\n") for i, line in enumerate(lines(folder / "vocab"))}
    rows = []
    for task, concept in GROUPS:
        path = folder / f"{_FILE_NAMES[task]}_{_FILE_NAMES[concept]}"
        for number, line in enumerate(lines(path), start=1):
            if unknown := [i for i in line.split() if i not in tokens]:
                raise InputError(f"{path}, line {number}: {unknown[0]!r} is not an id in vocab.")
            if text := " ".join(tokens[i] for i in line.split()):
                rows.append((text, task, concept, text))  # the layout names no authors
    return pd.DataFrame(rows, columns=["text", "task", "concept", "group"])


def _synthetic() -> pd.DataFrame:
    rows = synthetic_text(4000).drop(columns="intervened")
    return rows.assign(group=rows["text"])


CORPORA: dict[str, Callable[[], pd.DataFrame]] = {
    "multinli": public.multinli,
    "multinli-subset": public.multinli_subset,
    "multinli-substring": lambda: public.multinli(public.SUBSTRING),
    "multinli-subset-substring": lambda: public.multinli_subset(public.SUBSTRING),
    "happydb": public.happydb,
    "happydb-agency": public.happydb_agency,
    "davidson": public.davidson,
    "cebab": public.cebab,
    "twitter-aae": lambda: _read_twitter(require("twitter-aae", _TWITTER)),
    "twitter-pan16": lambda: _read_twitter(require("twitter-pan16", _TWITTER)),
    "synthetic": _synthetic,
}


_TEST_SHARE, _VALIDATION_SHARE = 0.18, 0.07
_SLACK = 1.15  # the pool is larger than any one sample, so that seeds draw different rows


@dataclass(frozen=True)
class Sizes:
    """Rows for the clean classifier, for each sample at a given κ, and for evaluation."""

    clean_rows: int = 4000
    train_rows: int = 4000
    validation_rows: int = 400
    test_rows: int = 1200


def split_corpus(rows: pd.DataFrame, sizes: Sizes, kappas: Sequence[float]) -> pd.DataFrame:
    """The rows that an experiment uses, with a column `part`.

    In "clean" the concept is 0 throughout. Samples at each κ are drawn from "pool". "validation"
    and "test" have four equal groups, and share no premise, review or author with the rest.
    """
    train, validation, test = _by_group(rows)
    clean = sample_clean(train, sizes.clean_rows)
    rest = train.drop(clean.index)
    # Covering 0.5 to 0.9 at least lets any κ in that range reuse the same cached vectors.
    needed = np.max([group_sizes(sizes.train_rows, k) for k in (0.5, 0.9, *kappas)], axis=0)
    pool_sizes = np.clip(_counts(rest), needed, np.ceil(_SLACK * needed)).astype(int).tolist()
    parts = {
        "clean": clean,
        "pool": sample_groups(rest, pool_sizes, seed=0),
        "validation": sample_at_kappa(validation, sizes.validation_rows, 0.5),
        "test": sample_at_kappa(test, sizes.test_rows, 0.5),
    }
    return pd.concat([part.assign(part=name) for name, part in parts.items()], ignore_index=True)


def largest_sizes(rows: pd.DataFrame, most: Sizes) -> Sizes:
    """The sizes up to `most` that the corpus's rarest groups allow, for any κ from 0.5 to 1."""
    train, validation, test = (_counts(part) for part in _by_group(rows))
    # Each group's share of a clean sample, plus its largest share of a sample at some κ.
    shares = (0.5 + 0.5, 0.25, 0.5 + 0.25, 0.5)
    n = 4 * min(int(count / share / 4) for count, share in zip(train, shares, strict=True))
    if n < 16 or min(*validation, *test) < 2:
        raise InputError(
            f"The corpus is too small to split: its (task, concept) groups have {_counts(rows)} "
            "rows. Each needs about 100, from many different values of `group`."
        )
    allowed = (n, n, 4 * min(validation), 4 * min(test))
    return Sizes(*map(min, allowed, astuple(most)))


def _by_group(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Training, validation and test rows, by a hash of `group`."""
    place = rows["group"].map(lambda group: int(digest(group), 16) / 16**16)
    test, train = place < _TEST_SHARE, place >= _TEST_SHARE + _VALIDATION_SHARE
    return [rows[train], rows[~train & ~test], rows[test]]


def _counts(rows: pd.DataFrame) -> list[int]:
    return [int(((rows["task"] == y) & (rows["concept"] == c)).sum()) for y, c in GROUPS]
