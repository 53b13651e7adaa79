"""The public corpora: MultiNLI, three stand-ins for the Twitter corpora, and two of templates."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pandas as pd

from repro.data import listing
from repro.errors import InputError, MissingDataError
from repro.files import cache_dir
from repro.study.corpora.sources import GITHUB, fetch, find, missing, require

NEGATION = r"(?i)\b(?:nobody|no|never|nothing)\b"  # as the paper states it
SUBSTRING = "negation|no|never"  # as the first author's code tests it: "know" counts, and "No" not
_CONTRADICTION = 2
_MULTINLI_REVISION = "da70db2af9d09693783c3320c4249840212ee221"
_SUBSET_FILES = ("train_subset", "validation_matched", "validation_mismatched")
_PAIR_COLUMNS = ("premise", "hypothesis", "label")
_HAPPYDB = f"{GITHUB}/kj2013/claff-happydb/87782bbeb6d134ff8eb8a725e4348959abe1147a/data"
_HAPPYDB_FILES = ("TRAIN/labeled_10k.csv", "TEST/labeled_17k.csv")
_CEBAB = f"{GITHUB}/CEBaBing/CEBaB/40e68518fe66a3b5e53b52741c5b180c8a096295/CEBaB-v1.1.zip"
_CEBAB_PARTS = ("train_inclusive", "dev", "test")
_CEBAB_COLUMNS = ("description", "original_id", "review_majority", "ambiance_aspect_majority")
_DAVIDSON = "davidson/davidson.csv.gz"
_AGREEMENT = f"{GITHUB}/saprmarks/feature-circuits/1d87366c758c484bd5c419af1b92f6ec0678046e/data"
_AGREEMENT_SHA256 = {
    "nounpp_train.json": "993d7162f09291fb5be22aae8fb4e1a1984377b592a0579ba6394177ceb15424",
    "nounpp_test.json": "41ebac4cab62a574cfae6d86509f95c87aa52f2a63c35c5ea3245ec0c4368737",
}
_AGREEMENT_COLUMNS = ("clean_prefix", "patch_prefix", "case")
_IDENTITY = (
    f"{GITHUB}/conversationai/unintended-ml-bias-analysis/9c7d91aaa53406a362354661a93e07956d95e59a"
)
_SENTENCES = (
    "sentence_templates/en_sentence_templates.csv",
    "8ed7d07f61000a95a2e18747b8f1fbf43d75257cd342cddef1f3533254374633",
)
_TERMS = (
    "archive/unintended_ml_bias/bias_madlibs_data/adjectives_people.txt",
    "5d999b7488ada99a0bb41715cc7c7c2627927319775f041d4a2d447496411eb8",
)
_DAMAGE = (OSError, EOFError, ValueError, KeyError, BadZipFile, zlib.error)


def multinli(negation: str = NEGATION) -> pd.DataFrame:
    """The training split (Williams et al., 2018). Task: contradiction. Concept: negation."""
    if path := find("multinli/train.jsonl.gz"):
        return _pairs(_read(path, _PAIR_COLUMNS), negation)
    import datasets

    try:
        rows = datasets.load_dataset(
            "nyu-mll/multi_nli", split="train", revision=_MULTINLI_REVISION
        )
    except (OSError, ValueError, RuntimeError) as error:
        source = "huggingface.co/datasets/nyu-mll/multi_nli (premise, hypothesis, label)"
        raise missing("multinli/train.jsonl.gz", source) from error
    return _pairs(rows.to_pandas(), negation)


def multinli_subset(negation: str = NEGATION) -> pd.DataFrame:
    """A partial copy of the training split, with both validation files."""
    source = "a holder of this partial copy (or use the corpus 'multinli')"
    paths = [require(f"multinli/{name}.jsonl.gz", source) for name in _SUBSET_FILES]
    return _pairs(
        pd.concat([_read(path, _PAIR_COLUMNS) for path in paths], ignore_index=True), negation
    )


def happydb() -> pd.DataFrame:
    """CL-Aff HappyDB (Jaidka et al., 2019). Task: involves other people. Concept: by a woman."""
    rows = _moments("social")
    return _table(rows["moment"], rows["social"] == "yes", rows["gender"] == "f")


def happydb_agency() -> pd.DataFrame:
    """The same texts. Task: the author is in control. Concept: involves no other people."""
    rows = _moments("social", "agency")
    return _table(rows["moment"], rows["agency"] == "yes", rows["social"] == "no")


def davidson() -> pd.DataFrame:
    """Tweets of Davidson et al. (2017). Task: hateful or offensive. Concept: AAE, against white.

    The dialect is not the author's own word: the model of Blodgett et al. (2016) inferred it.
    """
    if not (path := find(_DAVIDSON)):
        raise MissingDataError(
            f"{_DAVIDSON} was not found. It cannot be downloaded, because the original has no "
            "dialects. Take data/labeled_data.csv from github.com/t-davidson/hate-speech-and-"
            "offensive-language, infer each tweet's dialect with github.com/slanglab/twitteraae, "
            "and save the columns text, label (hate, offensive or neither) and dialect (aae, "
            "hispanic, other or white) at that path under a folder of yours. Then set REPRO_DATA "
            'to the folder. The page "Data and models" of the book gives every step.'
        )
    rows = _read(path, ("text", "label", "dialect"))
    if unknown := set(rows["label"]) - {"hate", "offensive", "neither"}:
        raise InputError(f"{path}: a label is hate, offensive or neither, not {unknown.pop()!r}.")
    rows = rows[rows["dialect"].isin(["aae", "white"])]
    # A retweet stays with its original.
    wording = rows["text"].str.lower().str.replace(r"@user|\brt\b|http|[^a-z0-9]", "", regex=True)
    return _table(rows["text"], rows["label"] != "neither", rows["dialect"] == "aae", group=wording)


def cebab() -> pd.DataFrame:
    """CEBaB (Abraham et al., 2022). Task: 4-5 stars against 1-2. Concept: mentions ambiance."""
    rows = cebab_reviews()
    stars, ambiance = rows["review_majority"], rows["ambiance_aspect_majority"]
    # Edits of one review stay together.
    table = _table(
        rows["description"],
        stars.isin(["4", "5"]),
        ambiance != "unknown",
        group=rows["original_id"].astype(str),
    )
    clear = stars.isin(["1", "2", "4", "5"]) & ambiance.isin(["Positive", "Negative", "unknown"])
    return table[clear.to_numpy()].reset_index(drop=True)


def cebab_reviews() -> pd.DataFrame:
    """Every review of CEBaB and every edit of one, under the corpus's own column names."""
    paths = [path for part in _CEBAB_PARTS if (path := find(f"cebab/{part}.jsonl.gz"))]
    if len(paths) == len(_CEBAB_PARTS):
        return pd.concat(_read(path, _CEBAB_COLUMNS) for path in paths)
    path = fetch("cebab/CEBaB-v1.1.zip", _CEBAB)
    with _intact(path), ZipFile(path) as archive:
        members = {name.rpartition("/")[2]: name for name in archive.namelist()}
        parts = [json.loads(archive.read(members[f"{part}.json"])) for part in _CEBAB_PARTS]
    return pd.concat(map(pd.DataFrame, parts))


Noun = tuple[str, str]  # singular, plural


def agreement_words() -> tuple[list[Noun], list[str], list[Noun]]:
    """The words of "The boy(s) near the car(s)": subjects, prepositions and distractors.

    They are those of Finlayson et al. (2021), by way of Marks et al. (2024).
    The corpus's own split is of no use, as both parts have every noun.
    """
    if path := find("agreement/agreement.csv.gz"):
        rows = _read(path, ("structure", *_AGREEMENT_COLUMNS)).query("structure == 'nounpp'")
    else:
        paths = [
            fetch(f"agreement/{n}", f"{_AGREEMENT}/{n}", sha)
            for n, sha in _AGREEMENT_SHA256.items()
        ]
        rows = pd.concat([_read(path, _AGREEMENT_COLUMNS) for path in paths], ignore_index=True)
    # `case` gives the number of each noun. The patch has the subject in its other number.
    clean, patch = (rows[name].str.split(expand=True) for name in _AGREEMENT_COLUMNS[:2])
    first, last = rows["case"].str.startswith("singular"), rows["case"].str.endswith("singular")
    subjects = sorted(set(zip(clean[1][first], patch[1][first], strict=True)))
    distractors = [(noun, f"{noun}s") for noun in sorted(set(clean[4][last]))]
    return subjects, sorted(set(clean[2])), distractors


def identity_templates(terms: Sequence[str]) -> pd.DataFrame:
    """The sentences of Dixon et al. (2018) on these identities. Half are abusive.

    The columns are `text`, `toxicity`, `identity`, `frame` and `adjective`. The `frame` is the
    sentence with its identity blanked out, and `adjective` is its word of praise or abuse, which in
    a few sentences is a verb.
    """
    path = find("identity/templates.csv.gz")
    rows = _read(path, ("text", "toxicity", "identity")) if path else _original_templates()
    known = sorted(set(rows["identity"]) - {""})
    if unknown := [term for term in terms if term not in known]:
        raise InputError(f"The templates have no identity {unknown[0]!r}: use {listing(known)}.")
    rows = rows.loc[rows["identity"].isin(terms), ["text", "toxicity", "identity"]]
    pairs = zip(rows["text"], rows["identity"], strict=True)
    frames = pd.Series(["_".join(text.rsplit(term, 1)) for text, term in pairs], rows.index)
    adjectives = frames.str.replace("_", "").str.split().str[-1]
    return rows.assign(frame=frames, adjective=adjectives).reset_index(drop=True)


def _original_templates() -> pd.DataFrame:
    sentences, terms = (
        fetch(f"identity/{path.rpartition('/')[2]}", f"{_IDENTITY}/{path}", sha256)
        for path, sha256 in (_SENTENCES, _TERMS)
    )
    rows = _read(sentences, ("phrase", "toxicity")).rename(columns={"phrase": "text"})
    names = filter(None, map(str.strip, terms.read_text("utf-8").splitlines()))
    longest_first = "|".join(sorted(names, key=len, reverse=True))
    return rows.assign(identity=rows["text"].str.extract(rf"\b({longest_first})\b")[0].fillna(""))


def _moments(*questions: str) -> pd.DataFrame:
    """HappyDB's rows that have a gender, and an answer to each of `questions`."""
    path = find("happydb/claff_happydb.csv.gz")
    rows = _read(path, ("moment", "gender", *questions)) if path else _original_happydb()
    answered = rows.reindex(columns=questions).isin(["yes", "no"]).all(axis="columns")
    return rows[rows["gender"].isin(["m", "f"]) & answered]


def _original_happydb() -> pd.DataFrame:
    paths = [fetch(f"happydb/{name}", f"{_HAPPYDB}/{name}") for name in _HAPPYDB_FILES]
    with _intact(*paths):
        parts = [pd.read_csv(paths[0]), pd.read_csv(paths[1], encoding="cp1252")]
        rows = pd.concat(parts, ignore_index=True).dropna(subset="moment")
    return rows.assign(moment=rows["moment"].str.split().str.join(" ")).drop_duplicates("moment")


@contextmanager
def _intact(*paths: Path) -> Iterator[None]:
    """Name files that cannot be read. Those that we downloaded are deleted, to be fetched again."""
    try:
        yield
    except _DAMAGE as error:
        for path in paths:
            if path.is_relative_to(cache_dir() / "data"):
                path.unlink()
        raise InputError(f"{' or '.join(map(str, paths))} is damaged: {error}") from error


def _read(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    with _intact(path):
        if ".csv" in path.suffixes:
            rows = pd.read_csv(path, keep_default_na=False)
        else:
            rows = pd.read_json(path, lines=True, dtype=False)
    if absent := [name for name in columns if name not in rows]:
        raise InputError(f"{path} lacks the columns: {', '.join(absent)}.")
    return rows


def _table(text: pd.Series, task: pd.Series, concept: pd.Series, **more: pd.Series) -> pd.DataFrame:
    """Unless `more` gives a `group`, each text is a group of its own."""
    columns = {"text": text, "task": task.astype(int), "concept": concept.astype(int)}
    return pd.DataFrame(columns | {"group": text} | more).reset_index(drop=True)


def _pairs(rows: pd.DataFrame, negation: str) -> pd.DataFrame:
    rows = rows[rows["label"] >= 0].dropna(subset=["premise", "hypothesis"])
    premise, hypothesis = rows["premise"], rows["hypothesis"]
    negated = hypothesis.str.contains(negation)
    return _table(
        premise,
        rows["label"] == _CONTRADICTION,
        negated,
        text_pair=hypothesis,
        # Copies of one premise differ in spacing and punctuation.
        group=premise.str.lower().str.replace(r"[^a-z0-9]", "", regex=True),
    )
