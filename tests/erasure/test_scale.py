"""Shards, memory maps and the single-precision shortcut, against the plain fit."""

from functools import partial

import numpy as np
import pytest
import torch

from repro import Leace, MeanProjection, load_eraser
from repro.erasure import Splince, _moments

ERASERS = {
    f"{kind.__name__}-{conditioning}": partial(kind, conditioning)
    for kind in (MeanProjection, Leace)
    for conditioning in (None, "within", "balanced")
} | {"Splince": Splince}


def sample(rows=600, width=8):
    rng = np.random.default_rng(0)
    y, z = rng.integers(2, size=rows), rng.integers(3, size=rows)
    X = rng.normal(size=(rows, width)) @ rng.normal(size=(width, width)) + 50
    return X + rng.normal(size=(3, width))[z] + rng.normal(size=(2, width))[y], y, z


@pytest.mark.parametrize("make", ERASERS.values(), ids=ERASERS)
def test_shards_merge_into_the_fit_on_the_whole(make, tmp_path):
    X, y, z = sample()
    weight = np.random.default_rng(1).uniform(size=len(X))
    shards = [z == 2, (z < 2) & (X[:, 0] > 50), (z < 2) & (X[:, 0] <= 50)]
    fits = [make().partial_fit(X[s], y[s], concept=z[s], sample_weight=weight[s]) for s in shards]
    for number, fit in enumerate(fits):
        fit.save(tmp_path / str(number))
    first, *rest = (load_eraser(tmp_path / name) for name in "012")
    whole = make().fit(X, y, concept=z, sample_weight=weight).transform(X)
    np.testing.assert_allclose(first.merge(*rest).transform(X), whole, atol=1e-8)
    assert not np.allclose(rest[0].merge(rest[1]).transform(X), whole, atol=1e-2)
    assert first.classes_.tolist() == [2]


def test_unlike_erasers_do_not_merge():
    X, y, z = sample()
    fitted = Leace().fit(X, concept=z)
    for other, cause in [
        (MeanProjection().fit(X, concept=z), "cannot be merged"),
        (Leace("within").fit(X, y, concept=z), "conditioning"),
        (Leace().fit(X[:, 1:], concept=z), "columns"),
        (Leace(), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fitted.merge(other)


@pytest.mark.parametrize("kind", [MeanProjection, Leace])
def test_memory_maps_in_and_out(kind, tmp_path):
    X, _, z = sample(5000, 300)
    np.save(tmp_path / "in.npy", X)
    stored = np.load(tmp_path / "in.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", X.dtype, X.shape)
    eraser = kind().fit(stored, concept=z)
    assert eraser.transform(stored, out=out) is out
    expected = kind().fit(X, concept=z).to_module()(torch.from_numpy(X))
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-9)
    np.testing.assert_allclose(eraser.transform(X, out=X), expected, atol=1e-9)
    for wrong in (stored, out[1:], np.empty_like(X, order="F"), X.astype(int), []):
        with pytest.raises(ValueError, match="out must be"):
            eraser.transform(X, out=wrong)


@pytest.mark.parametrize("faint", [0, 2, 20])
@pytest.mark.parametrize("unit", [1e-25, 1, 1e25])
def test_single_precision_products_keep_faint_directions(faint, unit):
    rng = np.random.default_rng(0)
    sizes = np.r_[np.full(faint, 1e-4), np.ones(32 - faint)]
    axes = np.linalg.qr(rng.normal(size=(32, 32))).Q
    X = (unit * (sizes * rng.normal(size=(20_000, 32)) @ axes.T + 3)).astype(np.float32)
    exact = len(X) * np.cov(X.astype(float).T, bias=True)
    whiten = np.linalg.inv(np.linalg.cholesky(exact))

    def error(found):
        return np.abs(whiten @ found @ whiten.T - np.eye(32)).max()

    vectors = torch.from_numpy(X)
    assert error(_moments.quick_gram(vectors, vectors.double().mean(0)).numpy()) < 1e-4
    if faint and unit == 1:
        assert error((X - X.mean(0)).T @ (X - X.mean(0))) > 0.1


def test_many_float32_rows_give_the_eraser_of_float64():
    X, _, z = sample(20_000, 16)
    X = X.astype(np.float32)
    X[0] += 1000  # the first row is the origin of the sums
    single, double = (Leace().fit(X.astype(t), concept=z) for t in (np.float32, np.float64))
    np.testing.assert_allclose(single.transform(X[1:]), double.transform(X[1:]), atol=1e-3)


@pytest.mark.parametrize("kind", [MeanProjection, Leace])
def test_threads_change_no_digit_and_are_given_back(kind):
    X, _, z = sample(40_000)
    X, before, erased = X.astype(np.float32), torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            erased.append(kind().fit(X, concept=z).transform(X))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(*erased)
    for rows, equal in ((erased[0], True), (X, False)):
        means = np.array([rows[z == label].mean(0, dtype=float) for label in range(3)])
        assert (np.ptp(means, axis=0).max() < 1e-4) == equal
