"""Quantities, several concepts at once, missing labels, and fits that cannot be trusted."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from concept_erasure import LeaceEraser
from scipy.linalg import orth, sqrtm
from sklearn.covariance import oas
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from repro import Inlp, Leace, MeanProjection, Splince, load_eraser
from repro.erasure import ERASERS, Eraser, LowRankMap, make_eraser
from repro.errors import FitWarning

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("kind", [MeanProjection, Leace])
learned = pytest.mark.parametrize("kind", [MeanProjection, Leace, Inlp])

rng = np.random.default_rng(0)
N, D = 900, 32
y = rng.integers(2, size=N)
PEOPLE = pd.DataFrame({"age": rng.uniform(18, 79, N), "site": rng.choice(list("abc"), N)})
Z = pd.get_dummies(PEOPLE).to_numpy(float)
X = np.c_[rng.normal(size=(N, D)), Z / Z.std(0), 2 * y] @ rng.normal(size=(D + 5, D)) + 7
z = (PEOPLE["site"] == "a").to_numpy(int)


def correlation(vectors, concept=Z):
    columns = np.reshape(concept, (len(vectors), -1)).shape[1]
    return np.abs(np.corrcoef(concept, vectors, rowvar=False)[:columns, columns:]).max()


def closed_form(covariance):
    root = sqrtm(covariance)
    Q = orth(np.linalg.solve(root, (X - X.mean(0)).T @ Z), 1e-9)
    return X - (X - X.mean(0)) @ (root @ Q @ Q.T @ np.linalg.inv(root)).T


def test_mixed_columns_give_the_closed_forms_and_the_peers_answer():
    erased = Leace().fit_transform(X, concept=PEOPLE)
    np.testing.assert_allclose(erased, closed_form(np.cov(X.T)), atol=1e-8)
    exact = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-9}
    peer = LeaceEraser.fit(torch.tensor(X), torch.tensor(Z), **exact)
    np.testing.assert_allclose(erased, peer(torch.tensor(X)), atol=1e-8)
    Q = orth((X - X.mean(0)).T @ Z, 1e-9)
    for centre, moved in ((False, X), (True, X - X.mean(0))):
        found = MeanProjection(centre=centre).fit_transform(X, concept=PEOPLE)
        np.testing.assert_allclose(found, X - moved @ Q @ Q.T, atol=1e-8)
        assert not np.allclose(found, erased, atol=0.1)


@pytest.mark.parametrize("kind", [MeanProjection, Leace, Splince, partial(Leace, shrinkage=0.3)])
def test_streamed_merged_saved_and_reloaded(kind, tmp_path):
    shards = [kind(), kind()]
    for i, rows in enumerate(np.array_split(np.argsort(PEOPLE["site"].to_numpy()), 30)):
        columns = ["age", "site"][:: (-1) ** i]
        shards[i // 15].partial_fit(X[rows], y[rows], concept=PEOPLE.iloc[rows][columns])
    shards[0].save(tmp_path / "e")
    load_eraser(tmp_path / "e").merge(shards[1]).save(tmp_path / "e")
    loaded = load_eraser(tmp_path / "e")
    assert correlation(loaded.transform(X)) < 1e-9 < 0.2 < correlation(X)
    whole = kind().fit_transform(X, y, concept=PEOPLE)
    np.testing.assert_allclose(loaded.transform(X), whole, atol=1e-8)
    assert loaded.rank_ == 3 and loaded.get_params() == kind().get_params()


@both
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e12)])
def test_a_quantitys_unit_and_offset_do_not_matter(kind, unit, offset):
    age, streamed = PEOPLE["age"].to_numpy().round(), kind(concept_type="continuous")
    for rows in np.array_split(np.arange(N), 3):
        streamed.partial_fit(X[rows], concept=age[rows] * unit + offset)
    assert correlation(streamed.transform(X), age) < 1e-9 and streamed.rank_ == 1


@both
def test_redundant_columns_cost_no_dimension(kind):
    soft = torch.tensor(X[:, :4] / 10).float().softmax(1)
    assert kind().fit(X, concept=soft).rank_ == 3
    assert kind().fit(X, concept=Z[:, 1:]).rank_ == 2
    assert kind().fit(X, concept=PEOPLE.assign(months=12 * PEOPLE["age"], all=1)).rank_ == 3


@both
def test_conditioning_on_mixed_columns(kind):
    def residuals(values):
        return values - pd.DataFrame(values).groupby(y).transform("mean").to_numpy()

    within, each = (kind(c).fit(X, y, concept=PEOPLE) for c in ("within", "each"))
    assert correlation(residuals(within.transform(X)), residuals(Z)) < 1e-9
    for task in (0, 1):
        own, pooled = (correlation(e.transform(X)[y == task], Z[y == task]) for e in (each, within))
        assert own < 1e-9 < 0.01 < pooled
    assert (within.rank_, each.rank_) == (3, 6)


@both
def test_balancing_several_columns_weighs_every_set_of_labels(kind):
    labels = PEOPLE.assign(age=PEOPLE["age"] > 40)
    weight = 1 / labels.groupby([y, "age", "site"])["age"].transform("size")
    expected = kind().fit_transform(X, concept=labels, sample_weight=weight)
    found = kind("balanced").fit_transform(X, y, concept=labels)
    np.testing.assert_allclose(found, expected, atol=1e-8)


@both
@pytest.mark.parametrize("conditioning", [None, "within"])
def test_unlabelled_rows_are_left_out(kind, conditioning):
    known = np.arange(N) >= 300
    for concept, mark in [(PEOPLE, None), (PEOPLE["site"], ""), (pd.Series(z), -100)]:
        partly, streamed = concept.copy(), kind(conditioning, missing="skip")
        partly[~known] = mark
        for rows in np.array_split(np.arange(N), 4):  # the first batch has no label at all
            streamed.partial_fit(X[rows], y[rows], concept=partly.iloc[rows])
        expected = kind(conditioning).fit(X[known], y[known], concept=concept[known])
        np.testing.assert_allclose(streamed.transform(X), expected.transform(X), atol=1e-8)


def test_shrinkage_has_its_closed_form_and_spares_new_rows():
    covariance = np.cov(X.T)
    expected = closed_form(0.7 * covariance + 0.3 * np.diag(covariance.diagonal()))
    found = Leace(shrinkage=0.3).fit_transform(X, concept=PEOPLE)
    np.testing.assert_allclose(found, expected, atol=1e-8)
    noise = np.random.default_rng(1).normal(size=(N, D)) + z[:, None] / 4
    with pytest.warns(FitWarning, match="too few"):
        plain, shrunk = (Leace(shrinkage=s).fit(noise[:36], concept=z[:36]) for s in (0, "auto"))
    share = oas(StandardScaler().fit_transform(X))[1]
    found, expected = (Leace(shrinkage=s).fit_transform(X, concept=z) for s in ("auto", share))
    np.testing.assert_allclose(found, expected, atol=1e-8)
    changes = [np.square(e.transform(noise) - noise)[36:].mean() for e in (shrunk, plain)]
    assert changes[0] < changes[1] / 2 and correlation(shrunk.transform(noise[:36]), z[:36]) < 1e-9


@pytest.mark.parametrize(
    ("eraser", "concept", "cause"),
    [
        (Leace("balanced"), PEOPLE, "'age' is continuous.*balanced"),
        (Leace("within"), PEOPLE.assign(task=y + 0.5), "'task' never varies"),
        (Leace(concept_type="continuous"), PEOPLE, "'site' cannot be continuous"),
        (Leace(concept_type={"agee": "continuous"}), PEOPLE, "key of concept_type .* not 'agee'"),
        (Leace(concept_type="real"), z, "concept_type must be"),
        (Leace(missing="drop"), z, "missing must be"),
        (Leace(shrinkage=2), z, "shrinkage must be"),
        (Leace(), PEOPLE.mask(PEOPLE.index.to_series() == 4, axis=0), "row 4.*missing='skip'"),
        (Leace(missing="skip"), np.full(N, np.nan), "No row has"),
        (Leace(), np.where(y, -100, z), "missing label.*missing='skip'"),
        (Inlp(), np.where(y, " ", PEOPLE["site"]), "missing label"),
        (Leace(), np.full(N, 0.5), "only one class or value"),
        (Leace(), np.r_[np.inf, Z[1:, 0]], "infinity"),
        (Inlp(), PEOPLE["age"], "continuous: use Leace"),
        (Inlp(), PEOPLE, "several concepts"),
    ],
)
def test_what_has_no_meaning_is_refused(eraser, concept, cause):
    with pytest.raises(ValueError, match=cause):
        eraser.fit(X, y, concept=concept)


def test_a_column_keeps_its_type_through_a_stream():
    age = PEOPLE["age"].to_numpy().copy()
    age[:5] = age[:5].round()
    streamed = Leace().partial_fit(X[5:], concept=age[5:]).partial_fit(X[:5], concept=age[:5])
    assert correlation(streamed.transform(X), age) < 1e-9
    with pytest.raises(ValueError, match="say which with concept_type"):
        Leace().partial_fit(X[:5], concept=age[:5]).partial_fit(X[5:], concept=age[5:])
    with pytest.raises(ValueError, match="columns differ"):
        streamed.partial_fit(X, concept=PEOPLE)


@learned
@pytest.mark.parametrize("ages", [(18, 35), (18, 80), (0, 90), (1990, 2000)])
def test_whole_numbers_that_may_be_a_quantity_are_refused(kind, ages):
    with pytest.raises(ValueError, match=r"different whole numbers.*concept_type"):
        kind().fit(X, concept=np.resize(np.arange(*ages), N))


@both
def test_ids_and_declared_types_are_taken_as_they_are(kind):
    age, wide = np.resize(np.arange(18, 35), N), rng.normal(size=(N, 96))
    assert kind().fit(wide, concept=np.arange(N) % 45).rank_ == 44
    assert kind(concept_type="continuous").fit(X, concept=age).rank_ == 1
    assert kind(concept_type="categorical").fit(X, concept=age).rank_ == 16
    assert kind().fit(X, concept=pd.Categorical(age)).rank_ == 16
    typed = kind(concept_type={"age": "continuous"})
    assert typed.fit(X, concept=PEOPLE.assign(age=age)).rank_ == 3


@learned
@pytest.mark.parametrize(
    "concept",
    [np.where(y, mark, PEOPLE["site"]) for mark in ("n/a", "nan", "?")]
    + [np.where(y, -999, z), np.arange(N) % 5 - 1],
)
def test_a_mark_for_unlabelled_rows_is_no_class(kind, concept):
    with pytest.raises(ValueError, match="usually means 'unlabelled'"):
        kind().fit(X, concept=concept)


@pytest.mark.parametrize("values", [PEOPLE["age"], PEOPLE["age"] - 50])
@pytest.mark.parametrize("mark", [-999, -100, 9999])
def test_nor_is_it_a_value(values, mark):
    marked = np.where(np.arange(N) % 50, values, mark)
    with pytest.raises(ValueError, match=f"holds {mark}, far from"):
        Leace().fit(X, concept=marked)
    assert Leace().fit(X, concept=np.r_[mark, 20_000 * X[1:, 0]]).rank_ == 1  # among its like


@learned
def test_rows_and_columns_in_another_order_are_refused(kind):
    frame, concept = pd.DataFrame(X), pd.Series(z)
    with pytest.raises(ValueError, match=r"index of concept .* another order"):
        kind().fit(frame, concept=concept.sort_values())
    with pytest.raises(ValueError, match="index of y"):
        kind().fit(frame, pd.Series(y)[::-1], concept=concept)
    for fitted, rows in [
        (frame, frame.iloc[:, ::-1]),
        (frame.rename(columns=str), frame.T[0][::-1]),
    ]:
        with pytest.raises(ValueError, match="name or order"):
            kind().fit(fitted, concept=concept).transform(rows)


@learned
def test_autocast_changes_nothing(kind):
    vectors = torch.tensor(X).float()
    with torch.autocast("cpu"):
        erased = kind().fit_transform(vectors, concept=z)
    torch.testing.assert_close(erased, kind().fit_transform(vectors, concept=z))


def test_columns_from_arrow():
    concept = PEOPLE.convert_dtypes(dtype_backend="pyarrow")
    assert concept["age"].dtype == "double[pyarrow]"
    assert correlation(Leace().fit_transform(X, concept=concept)) < 1e-9


@learned
def test_few_rows_and_a_correlated_task_draw_a_warning_at_the_users_line(kind):
    with pytest.warns(FitWarning) as caught:
        kind().fit(X[:60], z[:60], concept=z[:60])
    said = " ".join(str(warning.message) for warning in caught)
    assert "60 rows are too few for 32" in said and "correlated" in said
    assert "shrinkage" not in said and {warning.filename for warning in caught} == {__file__}
    with pytest.warns(FitWarning, match="correlated"):
        Leace().fit(X, y, concept=PEOPLE["age"] + 20 * y)


@both
def test_ordinary_fits_are_quiet(kind):
    frame = pd.DataFrame(X, index=rng.permutation(N) * 2)
    for concept in (z, 2 * z - 1, PEOPLE, pd.Series(z, frame.index), np.arange(N) % 3 - 1):
        assert kind().fit(frame, y, concept=concept).transform(frame).shape == X.shape


def test_a_width_past_memory_is_refused_at_once():
    wide = np.zeros((4, 2_000_000), dtype=np.float32)
    with pytest.raises(ValueError, match=r"2,000,000 columns needs .* GB"):
        Leace().fit(wide, concept=[0, 1, 0, 1])


def test_fits_in_several_threads_leave_the_thread_counts_alone():
    def counts():
        with ThreadPoolExecutor(1) as pool:
            in_new_thread = pool.submit(torch.get_num_threads).result()
        return in_new_thread, [library["num_threads"] for library in threadpool_info()]

    many, own = np.tile(X.astype(np.float32), (30, 1)), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with threadpool_limits(2, "blas"):
            before = counts()
            with ThreadPoolExecutor(4) as pool:
                fits = pool.map(lambda _: Leace().fit(many, concept=np.tile(z, 30)), range(8))
                assert [eraser.rank_ for eraser in fits] == [1] * 8
            assert counts() == before
    finally:
        torch.set_num_threads(own)


class FirstColumn(Eraser):
    def fit(self, X, y=None, *, concept=None):
        self._map = LowRankMap.orthogonal(torch.eye(X.shape[1])[:, :1].double())
        return self


def test_a_users_eraser_saves_and_loads_or_is_refused(tmp_path):
    class Clipped(FirstColumn):
        def transform(self, X):
            return super().transform(X).clip(0)

    FirstColumn().fit(X).save(tmp_path / "e")
    np.testing.assert_array_equal(load_eraser(tmp_path / "e").transform(X), X * (np.arange(D) > 0))
    with pytest.raises(ValueError, match="transform of its own"):
        Clipped().fit(X).save(tmp_path / "other")
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("name", ERASERS)
def test_every_name_makes_an_eraser_that_erases_and_saves(name, tmp_path):
    eraser = make_eraser(name.lower(), seed=1)
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        eraser.fit(X, y if eraser.needs_task else None, concept=z).save(tmp_path / "e")
    loaded = load_eraser(tmp_path / "e")
    assert type(loaded) is type(eraser) and loaded.get_params() == eraser.get_params()
    assert correlation(loaded.transform(X), z) < 0.15 < correlation(X, z)
    with pytest.raises(ValueError, match="no eraser"):
        make_eraser(f"{name}?")


def test_format_version_2_still_opens():
    # It was fitted on points whose first coordinate is the concept, and whose second is not.
    eraser = load_eraser(Path(__file__).parents[1] / "fixtures/leace-v2.safetensors")
    np.testing.assert_allclose(eraser.transform([[3.0, 5.0]]), [[0, 5]], atol=1e-9)
    assert eraser.concept_type == {"age": "continuous"}
