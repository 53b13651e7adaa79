import gzip
from pathlib import Path

import numpy as np
import pooch
import pytest
import torch
from gensim.models import KeyedVectors
from transformers import AutoModel, AutoTokenizer

from repro.study.corpora import nbow, word_vectors

TABLE = KeyedVectors(2)
TABLE.add_vectors(["one", "pad", "dog"], np.array([[1, 2], [0.5, 0], [3, 4]]))


def as_lists(source):
    return {word: v.tolist() for word, v in word_vectors(str(source), ["one", "pad"]).items()}


def test_every_kind_of_file_gives_the_same_vectors(tmp_path):
    TABLE.save_word2vec_format(tmp_path / "a.txt")
    TABLE.save_word2vec_format(tmp_path / "b.bin", binary=True)
    (tmp_path / "c.txt.gz").write_bytes(gzip.compress("\ufeffone 1 2\r\n\r\npad .5 0".encode()))
    for name in ("a.txt", "b.bin", "c.txt.gz"):
        assert as_lists(tmp_path / name) == {"one": [1, 2], "pad": [0.5, 0]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("one 1 2", "no vector for: pad"),
        ("one 1 2\npad 1", "unequal"),
        ("one a b", "not a file of"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "v").write_text(content)
    with pytest.raises(ValueError, match=message):
        as_lists(tmp_path / "v")


@pytest.mark.parametrize("name", ["glove-wiki-gigaword-100", "word2vec-google-news-300"])
def test_the_advice_after_a_failed_download_works(name, monkeypatch, tmp_path, caplog):
    def offline(*_):
        raise OSError("offline")

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", offline)
    with pytest.raises(ValueError, match=rf"/{name}/{name}\.gz, put it .* REPRO_DATA") as error:
        as_lists(name)
    assert not caplog.records
    path = tmp_path / "mine" / str(error.value).split()[0]
    path.parent.mkdir(parents=True)
    TABLE.save_word2vec_format(str(path), binary="word2vec" in name)  # as gensim distributes each
    monkeypatch.setenv("REPRO_DATA", str(tmp_path / "mine"))
    assert as_lists(name) == {"one": [1, 2], "pad": [0.5, 0]}


def test_a_download_is_used_unless_it_has_the_wrong_checksum(monkeypatch):
    def download(_, url, path, __):
        Path(path).write_bytes(gzip.compress(b"2 2\none 1 2\npad .5 0"))

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", download)
    assert as_lists("glove-twitter-25") == {"one": [1, 2], "pad": [0.5, 0]}
    with pytest.raises(ValueError, match="could not be downloaded"):
        as_lists("glove-wiki-gigaword-100")


def test_a_models_embedding_table(tiny_bert):
    row = AutoTokenizer.from_pretrained(tiny_bert).vocab["one"]
    expected = AutoModel.from_pretrained(tiny_bert).embeddings.word_embeddings.weight[row]
    assert as_lists(tiny_bert)["one"] == expected.tolist()


def test_padding_shifts_a_sum_and_shrinks_a_mean():
    vectors = {"one": torch.tensor([1.0, 2.0]), "pad": torch.tensor([3.0, 0.0])}
    texts = ["one", "one pad unknown", ""]
    assert nbow(texts, vectors).tolist() == [[1, 2], [4, 2], [0, 0]]
    assert nbow(texts, vectors, "mean").tolist() == [[1, 2], [2, 1], [0, 0]]
