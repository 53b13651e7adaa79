import json
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from repro.auditing import audit_table, example_table
from repro.errors import InputError
from repro.report import summarise, write_report

FIXTURES = Path(__file__).parent


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def audited(table):
    return audit_table(table, "sentiment", "genre", score="shortcut_score")


def leaves(value, path=""):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        if isinstance(item, dict | list):
            yield from leaves(item, f"{path}{key}.")
        else:
            yield f"{path}{key}", item


def test_format_1_keeps_its_fields_and_their_meaning(tmp_path):
    path, _ = write_report(audited(FIXTURES / "reviews.csv"), tmp_path)
    now, then = (
        dict(leaves(json.loads(p.read_bytes()))) for p in (path, FIXTURES / "audit-1.json")
    )
    for key, value in then.items():
        if key.startswith(("conclusion", "caveats", "notes")):  # the wording may improve
            assert isinstance(now[key], str)
        else:
            assert now[key] == pytest.approx(value, abs=0.01 if key == "p_value" else 1e-6), key


def test_the_page_stands_alone_and_labels_stay_text(tmp_path):
    labels = {"comedy": "<b>a&b</b>", "horror": r"$\frac$ 恐"}
    result = audited(example_table(400).replace({"genre": labels}))
    page = Page(write_report(result, tmp_path)[1])
    assert not page.tags & {"b", "script", "link"}
    assert page.links == [] and all(label in page.text for label in labels.values())
    assert all(caveat in page.text for caveat in result.result.caveats)
    assert f"{result.result.effect:.3f}" in page.text


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"genre": lambda t: t["sentiment"]}, "not identifiable"),
        ({"genre": lambda t: t["sentiment"].mask(t.index == 0, "other")}, "inconclusive"),
        ({"shortcut_score": 2.0}, "inconclusive"),
        ({"shortcut_score": lambda t: 3.0 * (t["genre"] == "comedy")}, "depends"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_undefined_numbers_become_null_and_words(change, verdict, tmp_path):
    result = audited(example_table(200).assign(**change))
    data, html = write_report(result, tmp_path)
    stored = json.loads(data.read_bytes(), parse_constant=pytest.fail)
    assert (stored["verdict"], stored["interval"][1]) == (verdict, None)
    for text in (summarise(result), Page(html).text):
        assert f"Verdict: {verdict}" in text
        assert not pd.Series(text.split()).str.fullmatch(r"[-+]?(nan|inf)\W?").any()


def test_control_characters_reach_neither_the_page_nor_the_terminal(tmp_path):
    labels = {"genre": {"horror": "z\x01\x1b[31m"}, "sentiment": {"positive": "b\x08\uffff"}}
    result = audited(example_table(200).replace(labels))
    page = Page(write_report(result, tmp_path)[1])
    for text in (summarise(result), page.text):
        assert "z??[31m" in text and not set(text) & set("\x01\x08\x1b\uffff")


def test_a_report_is_written_whole_or_not_at_all(tmp_path):
    (tmp_path / "audit.json").write_text("earlier")
    (tmp_path / "audit.html").mkdir()
    with pytest.raises(InputError, match="has that name"):
        write_report(audited(example_table(200)), tmp_path)
    assert (tmp_path / "audit.json").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_ratings_without_a_threshold_show_no_rates_and_say_why(tmp_path):
    stars = example_table(200).assign(shortcut_score=lambda t: t["clean_score"].rank() // 50 + 1)
    result = audited(stars)
    data, html = write_report(result, tmp_path)
    assert {cell["tpr"] for cell in json.loads(data.read_bytes())["cells"]} == {None}
    for text in (summarise(result), Page(html).text):
        assert "read as ratings" in " ".join(text.split()) and "--threshold" in text
        assert "gap to the rest" not in text


@pytest.mark.parametrize(
    ("rows", "kappa", "score", "advice"),
    [
        (2000, 0.8, "shortcut_score", "repro repair FILE --task sentiment --concept genre --text"),
        (30_000, 0.5, "clean_score", "nothing to repair"),
        (500, 0.8, "clean_score", "Add rows, to about"),
        (500, 1.0, "clean_score", "Find or write rows"),
    ],
)
def test_each_verdict_comes_with_a_next_step(tmp_path, rows, kappa, score, advice):
    found = audit_table(example_table(rows, kappa), "sentiment", "genre", score=score, resamples=39)
    assert advice in summarise(found) and advice in Page(write_report(found, tmp_path)[1]).text
    assert (found.to_dict()["command"] is not None) == (found.result.verdict == "depends")
