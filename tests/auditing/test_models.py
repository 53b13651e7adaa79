import numpy as np
import pytest
import torch

from repro import audit, scrub
from repro.auditing import audit_table, example_table
from repro.auditing.models import SequenceClassifier
from repro.errors import InputError
from repro.study.toy import example_model

REVIEWS = example_table(600)
TEXTS = ["dull", "the cast is superb and the script is lovely", "slow film"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return example_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def classifier(folder):
    return SequenceClassifier(folder, "cpu")


def one_at_a_time(classifier, *columns):
    """Hugging Face's own logits, with no padding and no reordering."""
    rows = (classifier.tokenizer(*row, return_tensors="pt") for row in zip(*columns, strict=True))
    with torch.no_grad():
        return torch.cat([classifier.model(**row).logits for row in rows]).numpy()


def test_second_texts_are_read_and_long_texts_are_counted(classifier):
    logits, _ = classifier.run(TEXTS, TEXTS[::-1])
    np.testing.assert_allclose(logits, one_at_a_time(classifier, TEXTS, TEXTS[::-1]), atol=1e-4)
    assert classifier.truncated == 0
    classifier.run(["dull " * 200, "dull"])
    assert classifier.truncated == 1


def test_an_eraser_acts_only_inside_the_block(classifier):
    logits, _ = classifier.run(REVIEWS["text"])
    edit = scrub(classifier.model, classifier.tokenizer, REVIEWS["text"], concept=REVIEWS["genre"])
    comedy = REVIEWS["genre"] == "comedy"
    with edit.applied(classifier.model):
        erased, _ = classifier.run(REVIEWS["text"])
    np.testing.assert_allclose(erased[comedy].mean(0), erased[~comedy].mean(0), atol=1e-3)
    assert abs(logits[comedy].mean(0) - logits[~comedy].mean(0)).min() > 1
    np.testing.assert_array_equal(classifier.run(REVIEWS["text"])[0], logits)


def test_a_model_is_audited(folder, classifier):
    audited = audit_table(REVIEWS, "sentiment", "genre", text="text", model=folder)
    direct = audit(classifier.run(REVIEWS["text"])[0], REVIEWS["sentiment"], REVIEWS["genre"])
    assert audited.result.interval == pytest.approx(direct.interval, abs=1e-4)


def test_labels_that_the_model_does_not_name_need_classes(folder):
    table = REVIEWS[:60].replace({"sentiment": {"negative": "pan", "positive": "praise"}})
    options = {"text": "text", "model": folder}
    with pytest.raises(InputError, match="--classes"):
        audit_table(table, "sentiment", "genre", **options)
    named = audit_table(table, "sentiment", "genre", classes=["pan", "praise"], **options)
    assert named.result.gap > 1


def test_a_model_without_a_trained_head_is_refused(classifier, tmp_path):
    classifier.model.base_model.save_pretrained(tmp_path)
    classifier.tokenizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not a trained classifier"):
        SequenceClassifier(str(tmp_path))
