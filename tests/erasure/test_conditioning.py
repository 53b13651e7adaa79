import warnings

import numpy as np
import pandas as pd
import pytest

from repro import Inlp, Leace, MeanProjection, load_eraser

both = pytest.mark.parametrize("kind", [MeanProjection, Leace])
conditioned = pytest.mark.parametrize("conditioning", ["within", "balanced"])


def correlated(classes=2, rows=4000, agreement=0.7):
    """The task lies along the first coordinate and the concept along the next ones."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    z = np.where(rng.random(rows) < agreement, y, rng.integers(classes, size=rows))
    X = rng.normal(size=(rows, 6)) + 3 * np.outer(y - 0.5, np.eye(6)[0]) + 3 * np.eye(6)[1 + z]
    return X, y, z


@both
@conditioned
def test_a_clean_head_is_spared_and_the_concepts_feature_is_gone(kind, conditioning):
    X, y, z = correlated()
    erased = kind(conditioning).fit_transform(X, y, concept=z)
    assert np.mean((erased[:, 0] > 0) == y) > 0.92
    assert np.mean((kind().fit_transform(X, concept=z)[:, 0] > 0) == y) < 0.85
    means = pd.DataFrame(erased).groupby([y, z]).mean().to_numpy().reshape(2, 2, 6)
    assert np.abs(np.diff(means, axis=1)).max() < 0.2


@both
def test_within_is_the_plain_eraser_of_task_residuals(kind):
    X, y, z = correlated(3)
    residuals = X - pd.DataFrame(X).groupby(y).transform("mean").to_numpy() + X.mean(0)
    eraser = kind("within").fit(X, y, concept=z)
    np.testing.assert_allclose(
        eraser.transform(X), kind().fit(residuals, concept=z).transform(X), atol=1e-9
    )
    assert eraser.rank_ == 2


@both
def test_balanced_is_the_plain_eraser_with_weights(kind):
    X, y, z = correlated(3)
    weighted = kind().fit(
        X, concept=z, sample_weight=1 / pd.Series(y).groupby([y, z]).transform("size")
    )
    np.testing.assert_allclose(
        kind("balanced").fit_transform(X, y, concept=z), weighted.transform(X), atol=1e-9
    )


@both
@conditioned
def test_streaming_weights_and_saving(kind, conditioning, tmp_path):
    X, y, z = correlated(3)
    weight, streamed = np.arange(len(y)) % 3, kind(conditioning)
    for rows in np.array_split(np.lexsort([z, y]), 20):
        streamed.partial_fit(X[rows], y[rows], concept=z[rows], sample_weight=weight[rows])
    streamed.save(tmp_path / "e")
    whole = kind(conditioning).fit(X.repeat(weight, 0), y.repeat(weight), concept=z.repeat(weight))
    loaded = load_eraser(tmp_path / "e")
    np.testing.assert_allclose(loaded.transform(X), whole.transform(X), atol=1e-9)
    assert loaded.conditioning == conditioning and loaded.classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="cannot change"):
        streamed.set_params(conditioning=None).partial_fit(X, concept=z)


def test_what_conditioning_cannot_do():
    X, y, z = correlated()
    cases = [("within", None, "task labels"), ("within", z, "never varies")]
    cases += [("balanced", y * z, "task 1 and concept 0"), ("given", y, "must be one of None")]
    for conditioning, task, message in cases:
        with pytest.raises(ValueError, match=message):
            Leace(conditioning).fit(X, task, concept=z)


@pytest.mark.parametrize("kind", [MeanProjection, Leace, Inlp])
def test_only_a_correlated_task_draws_a_warning(kind):
    X, y, z = correlated(rows=500)
    with pytest.warns(UserWarning, match="correlated"):
        kind().fit(X, y, concept=z)
    with warnings.catch_warnings(action="error"):
        for task in (None, y[::-1], X[:, 0], np.zeros(500), np.arange(500)):
            kind().fit(X, task, concept=z)
        Leace("within").fit(X, y, concept=z)
