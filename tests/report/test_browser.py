"""The three reports in Chromium, with awkward names: on a phone, on a desk, in print, and dark."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from repro import repair
from repro.auditing import audit_table, example_table
from repro.embeddings import erase_embeddings
from repro.report import write_report
from repro.study.toy import example_model

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not (os.environ.get("CI") or CHROMIUM), reason="needs Chromium")

STEM = "customer_segment_of_the_northern_region_" * 4
GENRES = {"comedy": f"{STEM}first", "horror": f"{STEM}second"}
TASK, CONCEPT = "<b>映画の感想を肯定と否定に分けたときの正解ラベル</b>", "النوع_" + "x" * 70
A4 = 718  # pixels between a printer's margins

INSPECT = """() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const box = node => node.getBoundingClientRect();
  const style = getComputedStyle;
  const light = colour => colour.match(/\\d+/g).slice(0, 3).reduce((a, b) => +a + +b) / 765;
  const lines = node => {
    const range = document.createRange();
    range.selectNodeContents(node);
    return range.getClientRects().length;
  };
  const faults = {
    "off the page": all("body *").filter(n => box(n).right > innerWidth || box(n).left < 0),
    "cut off": all("main *:not(svg)").filter(n => n.scrollWidth > (n.clientWidth || 1e6) + 1),
    "small print": all("main *").filter(n => parseFloat(style(n).fontSize) < 12),
    "narrow plot": all(".bar svg").filter(n => box(n).width < 300),
    "broken number": all("td").filter(n => /^[-+]?[\\d.,]+%?$/.test(n.textContent) && lines(n) > 1),
    "folded away": all("details"),
    "markup from a name": all("b"),
  };
  return {
    faults: Object.keys(faults).filter(name => faults[name].length),
    paper: light(style(document.body).backgroundColor),
    ink: light(style(document.body).color),
    text: document.body.innerText,
  };
}"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    table = example_table(600, kappa=0.6).replace({"genre": GENRES})
    table = table.rename(columns={"sentiment": TASK, "genre": CONCEPT})
    options = {"text": "text", "model": example_model(folder / "source")}
    repair(table, TASK, CONCEPT, **options, resamples=39, out=folder / "repair")
    erase_embeddings(table, CONCEPT, task=TASK, **options, out=folder / "erase")
    japanese = {
        "negative": "とても否定的な感想" * 5 + "甲",
        "positive": "とても否定的な感想" * 5 + "乙",
    }
    audited = audit_table(table.replace(japanese), TASK, CONCEPT, score="shortcut_score")
    write_report(audited, folder / "audit")
    return {name: folder / name / f"{name}.html" for name in ("audit", "repair", "erase")}


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page()


def look(page, path, width=390, media="screen", theme="light"):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media, color_scheme=theme)
    page.goto(path.as_uri())
    return page.evaluate(INSPECT)


@pytest.mark.parametrize("name", ["audit", "repair", "erase"])
@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (1280, "screen"), (A4, "print")])
def test_all_of_a_report_can_be_read(reports, page, name, width, media):
    seen = look(page, reports[name], width, media, "dark")
    assert seen["faults"] == [] and TASK in seen["text"]
    assert abs(seen["paper"] - seen["ink"]) > 0.7
    assert (seen["paper"] < 0.5) == (media == "screen")  # paper is white whatever the theme


def test_the_inspection_finds_a_table_that_is_too_wide(reports, page):
    assert look(page, reports["audit"])["paper"] == 1
    page.evaluate("document.querySelector('table').style.whiteSpace = 'nowrap'")
    assert "off the page" in page.evaluate(INSPECT)["faults"]


def test_names_that_differ_only_at_their_end_stay_apart(reports, page):
    look(page, reports["audit"])
    assert len(set(page.locator("td.label").all_inner_texts())) == 4
    names = page.locator(".bar:has([opacity]) span:first-child").all_inner_texts()
    assert "..." in names[0] and len(set(names)) == 2


def test_a_dot_lies_where_its_number_says(reports, page):
    look(page, reports["erase"], A4, "print")
    bars = page.locator(".bar").all()
    for bar in bars:
        dot, track = (bar.locator(part).bounding_box() for part in ("circle", "svg"))
        place = 100 * (dot["x"] + dot["width"] / 2 - track["x"]) / track["width"]
        assert place == pytest.approx(
            int(bar.locator("span").last.inner_text().split("%")[0]), abs=0.6
        )
    assert len(bars) == 12
