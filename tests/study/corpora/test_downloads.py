"""The download code, against a server of our own on loopback."""

import gzip
import hashlib
import json
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from repro import read_conllu
from repro.errors import MissingDataError
from repro.study.corpora import load_corpus, public, sources

WORD = b"1\tHi\thi\tINTJ\tUH\t_\t0\troot\t_\t_\n\n"
NAME = "en_ewt-ud-dev.conllu"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that stands in for the release."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(sources, "_EWT", address := f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(public, "_HAPPYDB", address)
        monkeypatch.setattr(public, "_CEBAB", f"{address}/cebab.zip")
        monkeypatch.setitem(sources._EWT_SHA256, "dev", hashlib.sha256(WORD).hexdigest())
        yield folder
        server.shutdown()


def test_the_treebank_is_downloaded_once(served):
    (served / NAME).write_bytes(WORD)
    path = sources.ewt_path("dev")
    (served / NAME).unlink()
    assert sources.ewt_path("dev") == path and read_conllu(path).form.tolist() == ["Hi"]


@pytest.mark.parametrize("content", [None, b"<html>Sign in to this network</html>"])
def test_an_absent_or_altered_download_leaves_nothing(served, own_cache, content):
    if content:
        (served / NAME).write_bytes(content)
    with pytest.raises(MissingDataError, match=rf"ud_ewt/{NAME} .* set REPRO_DATA"):
        sources.ewt_path("dev")
    assert not [path for path in own_cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", [NAME, f"{NAME}.gz"])
def test_a_users_copy_comes_before_the_cache(served, tmp_path, monkeypatch, name):
    (served / NAME).write_bytes(WORD)
    sources.ewt_path("dev")
    mine = tmp_path / "mine" / "ud_ewt" / name
    mine.parent.mkdir(parents=True)
    mine.write_bytes(gzip.compress(WORD) if name.endswith(".gz") else WORD)
    monkeypatch.setenv("REPRO_DATA", str(tmp_path / "mine"))
    assert sources.ewt_path("dev") == mine


def test_happydb_is_downloaded_in_two_encodings(served):
    header = b"moment,agency,social,gender\n"
    parts = {
        "TRAIN/labeled_10k.csv": b"I  ran.,yes,no,m\nI slept.,no,no,NA\n",
        "TEST/labeled_17k.csv": "Zoë called.,no,yes,f\n".encode("cp1252"),
    }
    for name, rows in parts.items():
        (served / name).parent.mkdir()
        (served / name).write_bytes(header + rows)
    assert load_corpus("happydb").text.tolist() == ["I ran.", "Zoë called."]


def test_a_damaged_download_is_fetched_again_and_a_users_copy_is_kept(
    served, own_cache, tmp_path, monkeypatch
):
    (served / "cebab.zip").write_text("<html>")
    with pytest.raises(ValueError, match="zip is damaged"):
        load_corpus("cebab")
    assert not list(own_cache.rglob("*.zip"))
    review = {"description": "Loud.", "original_id": "07", "review_majority": "1"}
    with zipfile.ZipFile(served / "cebab.zip", "w") as archive:
        for part in ("train_inclusive", "dev", "test"):
            rows = [review | {"ambiance_aspect_majority": "Negative"}]
            archive.writestr(f"{part}.json", json.dumps(rows))
    assert len(load_corpus("cebab")) == 3

    mine = tmp_path / "mine" / "cebab" / "CEBaB-v1.1.zip"
    mine.parent.mkdir(parents=True)
    mine.write_text("<html>")
    monkeypatch.setenv("REPRO_DATA", str(tmp_path / "mine"))
    with pytest.raises(ValueError, match="zip is damaged"):
        load_corpus("cebab")
    assert mine.exists()
