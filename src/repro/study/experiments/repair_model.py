"""The repair's new layer beside three other heads, on models that took a shortcut.

There is one model a corpus, and each seed draws the rows again: half of the groups for the test,
and from the other half the rows that every head is fitted and tuned on. The method was settled on
"happydb-agency" and "orientation", before it was run on the other two.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.utils import compute_sample_weight

from repro.auditing import audit
from repro.auditing.models import SequenceClassifier
from repro.files import digest
from repro.models import TextClassifier
from repro.repairing import anchor_texts, logits_of, new_layer, thresholds
from repro.study.corpora.loading import CORPORA, load_corpus
from repro.study.corpora.public import cebab_reviews, identity_templates
from repro.study.corpora.sampling import sample_at_kappa
from repro.study.runs import Experiment, by_profile
from repro.tensor_file import trace


@dataclass(frozen=True)
class RepairConfig:
    corpus: str = field(default="happydb-agency", metadata={"names": ["orientation", *CORPORA]})
    # The encoder to fine-tune. "orientation" has a classifier of its own, which is used as it is.
    model: str = field(default="sentence-transformers/all-MiniLM-L6-v2", metadata={"names": []})
    train_rows: int = 2000  # on which it learns the shortcut, at a kappa of 0.95
    rows: int = 1200  # of each task and concept, at most, from which the seeds draw
    seeds: int = 5


def measure(config: RepairConfig, device: Any) -> pd.DataFrame:
    """For each seed and head, its accuracy in each group of the test rows, and its dependence."""
    prepare = _templates if config.corpus == "orientation" else _fine_tuned
    rows, old, X, anchors = prepare(config, device)
    y, c = rows[["task", "concept"]].to_numpy(int).T
    group, found = pd.factorize(rows["group"])[0], []  # ordinary rows have none, which is -1
    for seed in range(config.seeds):
        rng = np.random.default_rng(seed)
        fold = np.r_[rng.permutation(max(group) + 1) % 10, -1][group]  # 5 to 9 are the test
        # As in a user's table, task and concept mostly agree: in four rows of five.
        fit = (fold // 5 == 0) & (rng.random(len(y)) < 0.25 + (y == c))
        test, given = fold > 4, (y[fit], c[fit], fold[fit])
        new, _ = new_layer(old, X[fit], *given, anchors)
        scores = {"untouched": logits_of(old, X) @ [-1, 1], "repair": logits_of(new, X) @ [-1, 1]}
        scores |= _baselines(StandardScaler().fit(X[fit]).transform(X), fit, *given, rng)
        for name, score in scores.items():
            audited = audit(score[test], y[test], c[test], scale="logits")
            found.append(
                [
                    seed,
                    name,
                    audited.effect,
                    audited.verdict,
                    *audited.cells["tpr"],
                    pd.Series((score > 0) == y)[fold < 0].mean(),
                ]
            )
    columns = "seed head dependence verdict y0c0 y0c1 y1c0 y1c1 ordinary"
    return pd.DataFrame(found, columns=columns.split())


def _baselines(every: Any, fit: Any, y: Any, c: Any, fold: Any, rng: Any) -> dict[str, Any]:
    """Three heads' scores for `every` vector. Each chooses its penalty for the worst group."""
    Z, cell, plain, tuned = every[fit], pd.Series(2 * y + c), {}, {}
    weights = {"sample_weight": compute_sample_weight("balanced", cell)}

    def worst(score: Any, cells: pd.Series) -> Any:
        return min(pd.Series((score > 0) == y).groupby(cells).mean())

    for C in (0.001, 0.01, 0.1, 1):
        head = LogisticRegression(C=C, max_iter=1000)
        held = cross_val_predict(
            head, Z, y, cv=PredefinedSplit(fold), params=weights, method="decision_function"
        )
        score = head.fit(Z, y, **weights).decision_function(every)
        plain[worst(held, cell)] = score
        soft, shift = thresholds(np.c_[-held, held], 1, y, c)  # just as the repair's is tuned
        tuned[soft] = score + shift[1]

    def retrained(C: float, cells: pd.Series) -> Any:
        """An L1 head on equal groups, as Kirichenko et al. fit it."""
        drawn = cells.groupby(cells).sample(min(cells.value_counts()), random_state=rng).index
        head = LogisticRegression(C=C, l1_ratio=1, solver="liblinear", random_state=0)
        return head.fit(Z[drawn], y[drawn]).decision_function(every)

    penalties = 1, 0.7, 0.3, 0.1, 0.07, 0.03, 0.01
    best = max(penalties, key=lambda C: worst(retrained(C, cell[fold < 3])[fit], cell[fold > 2]))
    return {
        "logistic": plain[max(plain)],
        "logistic, tuned threshold": tuned[max(tuned)],
        "retrained": sum(retrained(best, cell) for _ in range(10)),
    }


def _fine_tuned(config: RepairConfig, device: Any) -> Any:
    """Rows that training never met, the model's head, their vectors, and the anchors'."""
    rows = load_corpus(config.corpus)
    train = sample_at_kappa(rows, config.train_rows, 0.95)
    rows = rows.query("group not in @train.group").sample(frac=1, random_state=0)
    rows = rows.groupby(["task", "concept"]).head(config.rows)
    model = TextClassifier(config.model, epochs=2, learning_rate=5e-5, device=device, cache=True)
    module = model.fit(train.filter(like="text"), train["task"]).module_
    texts = rows.filter(like="text"), anchor_texts(module.encoder.tokenizer)
    return rows, module.head, *map(model.transform, texts)


def _templates(config: RepairConfig, device: Any) -> Any:
    """The same for Dixon et al.'s sentences, with CEBaB's unedited reviews as ordinary rows."""
    rows = identity_templates(["gay", "straight"]).eval(
        "task = toxicity == 'nontoxic'\nconcept = identity == 'straight'\ngroup = adjective"
    )
    reviews = cebab_reviews().query("is_original and review_majority in ['1', '2', '4', '5']")
    reviews = reviews.eval("text = description\ntask = review_majority > '3'\nconcept = False")
    rows, model = (
        pd.concat([rows, reviews]),
        SequenceClassifier("distilbert/distilbert-base-uncased-finetuned-sst-2-english", device),
    )
    trace().inputs["corpus"] = digest(*rows["text"])
    texts = rows["text"], anchor_texts(model.tokenizer)
    return rows, model.last_layer, *(model.run(each)[1] for each in texts)


_SMOKE = {"model": "google/bert_uncased_L-2_H-128_A-2", "train_rows": 200, "rows": 300, "seeds": 1}
REPAIR_MODEL = Experiment(
    name="repair-model",
    summary="The repair's worst-group accuracy, beside that of three other new heads",
    version=3,
    config=RepairConfig,
    compute=measure,
    grids={
        "smoke": [{"corpus": "synthetic"}],
        "laptop": [{"corpus": ["happydb-agency", "orientation", "davidson", "multinli-subset"]}],
    },
    presets=by_profile(smoke=_SMOKE),
)
