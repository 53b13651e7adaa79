import sys

import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser

from repro.amnesic import Settings
from repro.amnesic._controls import nominal_count
from repro.errors import MissingDataError
from repro.probes import LinearProbe
from repro.study.experiments import amnesic
from repro.study.experiments.amnesic import DefaultLeace, OnePassInlp
from repro.study.runs import published

rng = np.random.default_rng(0)
CONCEPT = rng.choice(3, 6000, p=[0.6, 0.3, 0.1])
X = torch.tensor(rng.normal(size=(6000, 40)) + 3 * np.eye(3, 40)[CONCEPT]).float()


def test_default_leace_is_the_peer_s_own_map():
    ours = DefaultLeace().fit(X, concept=CONCEPT)
    peer = LeaceEraser.fit(X, torch.eye(3)[CONCEPT])
    torch.testing.assert_close(ours.transform(X), peer(X), atol=1e-4, rtol=0)
    assert ours.rank_ == 2


def test_one_pass_inlp_removes_the_concept_and_stops():
    eraser = OnePassInlp().fit(X, concept=CONCEPT)
    before, after = (
        LinearProbe().fit(x, CONCEPT).score(x, CONCEPT) for x in (X, eraser.transform(X))
    )
    assert after < 0.8 < 0.95 < before
    assert 2 <= eraser.rank_ <= nominal_count(eraser, 3) < 20
    assert OnePassInlp(stops=False).fit(X, concept=CONCEPT).rank_ > eraser.rank_


def test_only_the_authors_run_needs_concept_erasure_and_it_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "concept_erasure", None)
    [config] = amnesic.AUTHORS.grid("smoke")
    with pytest.raises(MissingDataError, match="pip install concept-erasure"):
        amnesic.AUTHORS.compute(config, torch.device("cpu"))
    [config] = amnesic.LAYERS.grid("smoke")
    table = amnesic.LAYERS.compute(config, torch.device("cpu"))
    assert list(table) == list(published().cells("amnesic-layers")[0].table)


def test_a_probe_on_unseen_rows_scores_as_in_the_protocol(monkeypatch):
    [config] = amnesic.UNSEEN.grid("smoke")
    probed = amnesic._probed(config, torch.device("cpu"))
    monkeypatch.setattr(amnesic, "_probed", lambda *_: probed)
    whole = probed.run("head", Settings(["MP", "LEACE"], 2, None, 0, 0)).probing
    alone = amnesic.UNSEEN.compute(config, torch.device("cpu"))
    assert alone["accuracy"].tolist() == pytest.approx(whole["accuracy"].tolist(), abs=0.02)
    assert alone["accuracy"].tolist() != whole["paper_accuracy"].tolist()
