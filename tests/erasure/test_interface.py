"""What every eraser promises as an estimator, a torch module and a file."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

from repro import Inlp, Leace, MeanProjection, load_eraser
from repro.erasure import RandomDropout, RandomProjection

pytestmark = pytest.mark.filterwarnings("ignore:The task and the concept are correlated")

LEARNED = [MeanProjection, Leace, Inlp]
learned = pytest.mark.parametrize("kind", LEARNED)
every = pytest.mark.parametrize("kind", [*LEARNED, RandomProjection, RandomDropout])

rng = np.random.default_rng(0)
y, z = rng.integers(2, size=(2, 400))
X = rng.normal(size=(400, 6)) + 4 * np.c_[y, z, np.zeros((400, 4))]


@every
def test_clone_and_pickle(kind):
    eraser = kind().fit(X, concept=z)
    for other in (pickle.loads(pickle.dumps(eraser)), clone(eraser).fit(X, concept=z)):
        np.testing.assert_array_equal(other.transform(X), eraser.transform(X))
    with pytest.raises(NotFittedError):
        clone(eraser).transform(X)


@learned
@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_erases_the_concept_and_not_the_task(kind, routing):
    pipeline = Pipeline([("erase", kind()), ("head", LogisticRegression())])
    with sklearn.config_context(enable_metadata_routing=routing):
        params = {"concept" if routing else "erase__concept": z}
        assert cross_val_score(pipeline, X, y, params=params, cv=3).mean() > 0.9
        assert cross_val_score(pipeline, X, z, params=params, cv=3).mean() < 0.65


@learned
def test_the_task_is_never_taken_for_the_concept(kind):
    with pytest.raises(ValueError, match="concept=z"):
        kind().fit(X, y)
    with pytest.raises(ValueError, match="concept=z"):
        Pipeline([("erase", kind()), ("head", LogisticRegression())]).fit(X, y)
    with pytest.raises(TypeError):
        kind().fit(X, y, z)


@learned
@pytest.mark.parametrize(
    "labels",
    [
        np.array(["f", "m"])[z],
        [("NA", "None")[i] for i in z],
        z.astype(bool),
        torch.tensor(z * 10 - 3),
        z.astype(float)[:, None],
        pd.Series(z, index=np.arange(400)[::-1], dtype="Int64"),
        pd.Categorical.from_codes(z, ["a", "b", "unused"]),
    ],
)
def test_kinds_of_label(kind, labels):
    expected = kind().fit_transform(X, concept=z)
    np.testing.assert_allclose(kind().fit_transform(X, concept=labels), expected, atol=1e-9)


@every
def test_the_output_is_of_the_inputs_kind(kind):
    frame = pd.DataFrame(X, columns=list("abcdef"), index=np.arange(400) * 2)
    eraser = kind().fit(frame, concept=z)
    expected = eraser.transform(X)
    mixed = frame.astype({"a": "float32"})
    like_mixed = pd.DataFrame(expected, frame.index, frame.columns).astype(mixed.dtypes)
    pd.testing.assert_frame_equal(eraser.transform(mixed), like_mixed, atol=1e-5)
    assert eraser.transform(X.astype(np.float32)).dtype == np.float32
    assert eraser.transform(torch.tensor(X).half()).dtype == torch.float16
    assert eraser.transform(X.astype(int)).dtype == np.float64
    np.testing.assert_allclose(eraser.transform(X[::-1]), expected[::-1], atol=1e-12)
    with pytest.raises(ValueError, match="name or order"):
        eraser.transform(frame[list("fedcba")])


@every
def test_the_input_is_left_alone(kind):
    vectors = X.copy()
    kind().fit_transform(vectors, concept=z)
    np.testing.assert_array_equal(vectors, X)


@every
def test_as_a_linear_layer(kind):
    eraser = kind().fit(X + 5, concept=z)
    layer, batch = eraser.to_linear(), torch.tensor(X, dtype=torch.float32)
    assert type(layer) is torch.nn.Linear and not layer.weight.requires_grad
    torch.testing.assert_close(layer(batch), eraser.transform(batch))
    assert not torch.allclose(layer(batch), batch, atol=0.1)
    exact = eraser.to_linear(torch.float64)(torch.tensor(X))
    np.testing.assert_allclose(exact, eraser.transform(X), atol=1e-12)


def test_a_linear_layer_that_erases_everything_leaves_no_rounding_error():
    assert not RandomProjection(6).fit(X).to_linear().weight.any()


@every
def test_inside_a_torch_model(kind):
    eraser = kind().fit(X, concept=z)
    batch = torch.tensor(X).reshape(20, 20, 6)
    torch.testing.assert_close(
        eraser.to_module()(batch).reshape(-1, 6), eraser.transform(batch.reshape(-1, 6))
    )
    assert torch.autograd.gradcheck(eraser.to_module(), batch[:1, :2].requires_grad_())
    model = torch.nn.Sequential(torch.nn.Linear(6, 6), eraser.to_module())
    model(batch.float()).square().sum().backward()
    assert model[0].weight.grad.abs().sum() > 0
    model.half()
    assert eraser.map_.removed.dtype == torch.float64


@learned
@pytest.mark.parametrize(
    ("vectors", "labels", "message"),
    [
        (np.where(np.arange(400)[:, None] == 7, np.nan, X), z, "NaN or infinity, first in row 7"),
        (X, np.zeros(400), "only one class"),
        (X, z[:-1], "400 rows, but 399 labels"),
        (X, ["a", "b", float("nan"), "a"] * 100, "missing label .* row 2"),
        (X, np.ones((400, 2, 2)), "one label a row"),
        (X[:, 0], z, "shape"),
        (X[:0], z[:0], "empty"),
        (pd.DataFrame(X).assign(word="a"), z, "real numbers"),
    ],
)
def test_bad_input_to_fit(kind, vectors, labels, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(vectors, concept=labels)


@every
def test_bad_input_to_transform(kind):
    eraser = kind().fit(X, concept=z)
    with pytest.raises(ValueError, match="fit was on 6 features"):
        eraser.transform(X[:, :5])
    with pytest.raises(ValueError, match="NaN"):
        eraser.transform(X * np.inf)


@every
def test_saving_and_loading(kind, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    eraser = kind().fit(frame, concept=np.array(["é", "m"])[z])
    eraser.save(tmp_path / "eraser.safetensors")
    loaded = load_eraser(tmp_path / "eraser.safetensors")
    assert (type(loaded), loaded.get_params()) == (kind, eraser.get_params())
    pd.testing.assert_frame_equal(loaded.transform(frame), eraser.transform(frame))
    np.testing.assert_array_equal(*(getattr(e, "classes_", []) for e in (loaded, eraser)))
    assert [path.name for path in tmp_path.iterdir()] == ["eraser.safetensors"]


def test_an_eraser_saved_without_sums_does_not_silently_start_a_new_stream(tmp_path):
    dates = pd.Series(pd.to_datetime(z, unit="D"))  # which JSON would turn into other labels
    Leace().fit(X, concept=dates).save(tmp_path / "e")
    assert load_eraser(tmp_path / "e").rank_ == 1
    with pytest.raises(ValueError, match="no running sums"):
        load_eraser(tmp_path / "e").partial_fit(X, concept=dates)


def test_a_saved_eraser_holds_no_row(tmp_path):
    age = X[:, 2] * 9 + 40
    Leace().fit(X, concept=age).save(tmp_path / "e")
    content = (tmp_path / "e").read_bytes()
    assert X[0].tobytes() not in content and f"{age[0]:.12f}"[:9].encode() not in content
    assert f"{age.mean():.12f}"[:9].encode() in content


@pytest.mark.parametrize(
    "damage",
    [
        lambda good: b"",
        lambda good: good[:-9],
        lambda good: good[:-1] + bytes([good[-1] ^ 1]),
        lambda good: good.replace(b"Leace", b"Leech"),
        lambda good: pickle.dumps(Leace()),
    ],
)
def test_a_damaged_file(damage, tmp_path):
    path = tmp_path / "e"
    Leace().fit(X, concept=z).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        load_eraser(path)


def test_files_that_are_something_else(tmp_path):
    Leace().fit(X, concept=z).save(tmp_path / "e")
    metadata = safe_open(tmp_path / "e", "pt").metadata()
    save_file(load_file(tmp_path / "e"), tmp_path / "newer", metadata | {"version": "99"})
    save_file(load_file(tmp_path / "e"), tmp_path / "weights")
    for name, message in {
        "newer": "Upgrade",
        "weights": "not a saved",
        "absent": "no file",
    }.items():
        with pytest.raises(ValueError, match=message):
            load_eraser(tmp_path / name)


@pytest.mark.parametrize("name", ["leace", "inlp"])
def test_format_version_1_still_opens(name):
    # Both were fitted on points whose classes differ in the first coordinate alone.
    eraser = load_eraser(Path(__file__).parents[1] / f"fixtures/{name}-v1.safetensors")
    np.testing.assert_allclose(eraser.transform([[3.0, 5.0]]), [[0, 5]], atol=1e-9)
    assert eraser.classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize("kind", [RandomProjection, RandomDropout])
def test_a_control_takes_an_erasers_place_in_a_routed_pipeline(kind):
    pipeline = Pipeline([("erase", kind(6)), ("head", LogisticRegression())])
    with sklearn.config_context(enable_metadata_routing=True):
        assert cross_val_score(pipeline, X, y, params={"concept": z}, cv=3).mean() < 0.6
