from repro.study import dobrzeniecka as paper
from repro.study.claims import Verdict, amnesic
from repro.study.simulations import leak_from_outliers


def test_verdicts_follow_the_evidence(monkeypatch):
    assert [row.verdict for row in amnesic.checked()] == [Verdict.FAILS] * 2 + [Verdict.HOLDS]
    honest = amnesic.published_rows("amnesic-authors").eval("after = before - rank")
    monkeypatch.setattr(amnesic, "published_rows", lambda *_, **__: honest)
    monkeypatch.setattr(amnesic, "leak_from_outliers", lambda _: leak_from_outliers(0))
    monkeypatch.setattr(paper, "WIDTH", 800)
    verdicts = [row.verdict for row in amnesic.checked()]
    assert verdicts == [Verdict.INCONCLUSIVE, Verdict.HOLDS, Verdict.NOT_REPRODUCED]


def test_one_printed_difference_is_wrong():
    (slip,) = paper.printed().query("abs(gold - amnesic - difference) > 0.015").itertuples()
    assert (slip.setting, slip.method, slip.property) == ("unmasked", "MP", "dep")
