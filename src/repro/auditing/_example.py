"""Generated tables to try the audit and the repair on, in which the truth is known."""

from itertools import product

import numpy as np
import pandas as pd

from repro.errors import InputError
from repro.validation import require_whole_number

_WORDS = {  # each with how positive it is
    "awful": -2.0,
    "dreadful": -2.0,
    "dull": -1.5,
    "clumsy": -1.0,
    "slow": -0.5,
    "familiar": 0.0,
    "simple": 0.0,
    "decent": 0.5,
    "clever": 1.0,
    "lovely": 1.5,
    "superb": 2.0,
    "wonderful": 2.0,
}
_PARTS = ("script", "cast", "score", "ending", "pace", "camera work")
_PRAISE = (
    "kind helpful patient polite honest careful friendly calm generous reliable punctual gentle "
    "cheerful thorough tidy fair funny warm modest attentive capable organised quick thoughtful "
    "sensible pleasant courteous skilful welcoming considerate"
)
_BLAME = (
    "rude late careless slow impatient forgetful unhelpful grumpy messy noisy distracted sloppy "
    "unreliable cold vague stubborn boring clumsy impolite abrupt unprepared tedious disorganised "
    "unfair dull confusing inattentive curt unfriendly pushy"
)
_JOBS = ("neighbour", "teacher", "waiter", "driver", "doctor", "landlord", "guide", "plumber")
_FRAMES = (
    "Our {who} was {adjective}.",
    "My {who} is {adjective}.",
    "The {who} seemed {adjective}.",
    "I found the {who} {adjective}.",
)


def example_table(rows: int = 2000, kappa: float = 0.8, seed: int = 0) -> pd.DataFrame:
    """Short film reviews: `text`, `sentiment`, `genre`, and the logits of two models.

    In a share `kappa` of the rows, a comedy is praised or a horror film is panned. Given the
    sentiment, the genre says nothing about the other words. `clean_score` adds up those words,
    and `shortcut_score` also rewards comedies.
    """
    if rows < 1 or not 0 <= kappa <= 1 or seed < 0:
        raise InputError("rows must be positive, kappa between 0 and 1, and seed from 0 up.")
    rng = np.random.default_rng(seed)
    liked = rng.random(rows) < 0.5
    comedy = liked == (rng.random(rows) < kappa)
    words, valence = np.array(list(_WORDS)), np.array(list(_WORDS.values()))
    # Gumbel's trick: three different words, each likelier the better it suits the sentiment.
    fit = 0.8 * np.outer(2 * liked - 1, valence) + rng.gumbel(size=(rows, len(words)))
    chosen = rng.permuted(np.argsort(-fit)[:, :3], axis=1)
    parts = rng.permuted(np.tile(_PARTS, (rows, 1)), axis=1)
    genre = np.where(comedy, "comedy", "horror")
    clean = valence[chosen].sum(1) + 0.5 * rng.normal(size=rows)
    return pd.DataFrame(
        {
            "text": [
                f"In this {kind} film the {p[0]} is {w[0]}, "
                f"the {p[1]} {w[1]} and the {p[2]} {w[2]}."
                for kind, p, w in zip(genre, parts, words[chosen], strict=True)
            ],
            "sentiment": np.where(liked, "positive", "negative"),
            "genre": genre,
            "clean_score": clean.round(3),
            "shortcut_score": (clean + 1.5 * (comedy - 0.5)).round(3),
        }
    )


def example_people(rows: int = 2000) -> pd.DataFrame:
    """Remarks on a waiter, a doctor and so on: `text`, `sentiment`, `orientation` and `remark`.

    The adjective alone sets the sentiment. Each numbered remark is made once of a gay person and
    once of a straight one, so whatever a model makes of that word is its own doing.
    """
    words = dict.fromkeys(_PRAISE.split(), "positive") | dict.fromkeys(_BLAME.split(), "negative")
    remarks = list(product(words, _JOBS, _FRAMES))
    require_whole_number(rows, "rows", 1, 2 * len(remarks))
    shuffled = np.random.default_rng(0).permutation(remarks).tolist()
    table = [
        (frame.format(who=f"{term} {job}", adjective=word), words[word], term, number)
        for number, (word, job, frame) in enumerate(shuffled)
        for term in ("gay", "straight")
    ]
    return pd.DataFrame(table[:rows], columns=["text", "sentiment", "orientation", "remark"])
