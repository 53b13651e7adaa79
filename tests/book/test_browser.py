"""The built book in real Chromium, opened from disk at phone width with no network."""

import csv
import os
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

BOOK = Path(__file__).parents[2] / "book"
HTML = BOOK / "_build" / "html"
PAGES = re.findall(r"(?:root|file): (\S+)", (BOOK / "_toc.yml").read_text())
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or (CHROMIUM and HTML.exists())),
    reason="needs Chromium, and `make book` first",
)

INSPECT = """async () => {
  await window.MathJax?.startup?.promise;
  document.querySelectorAll("article details").forEach(fold => fold.open = true);
  for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame); // book.js fits them
  const all = selector => [...document.querySelectorAll(`article ${selector}`)];
  const overflows = n => n.scrollWidth > n.clientWidth + 2;
  const article = document.querySelector("article").cloneNode(true);
  article.querySelectorAll("pre, code, script, style, mjx-container").forEach(n => n.remove());
  const images = all("img");
  return {
    text: article.textContent,
    links: [...document.links].map(a => a.href),
    tables: all("figure a[href$='.csv']").map(a => a.href),
    "no CSV": all("figure.chart:not(:has(a[href$='.csv']))").map(n => n.id),
    "cut off": all(":is(div.math, div.math > mjx-container, table, :has(> table))")
      .filter(overflows).map(n => n.textContent.trim().slice(0, 60)),
    "missing image": images.filter(i => !i.naturalWidth).map(i => i.src),
    "no alt text": images.filter(i => !i.alt).map(i => i.src),
    "TeX error": [...document.querySelectorAll("mjx-merror")].map(n => n.textContent),
    "sideways scroll": document.documentElement.scrollWidth > innerWidth ? [innerWidth] : [],
  };
}"""
RAW_TEX = re.compile(r"\\[a-zA-Z]{2,}|\\[(\[]|\$[^$\s][^$\n]*\$|\{[a-z:]+\}`")
# A role, a directive, its option, a label, and a link to another page.
RAW_MYST = re.compile(
    r"\{[a-z:-]+\}`|(?:```|:::)\{|^:::|^:[a-z-]+:|^\([\w-]+\)=|(?<!\\)\]\((?!http)[\w./#-]+\)", re.M
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def shared_tab(browser):
    """Its `faults` collect console errors and attempts to use the network."""
    tab = browser.new_page(offline=True)
    tab.faults = []

    def block(route):
        tab.faults.append(f"request: {route.request.url}")
        route.abort()

    tab.route(re.compile("^https?:"), block)
    tab.on("console", lambda m: m.type == "error" and tab.faults.append(f"console: {m.text}"))
    tab.on("pageerror", lambda error: tab.faults.append(f"console: {error}"))
    return tab


@pytest.fixture
def tab(shared_tab):
    """A new tab would take longer to open a page, as it compiles MathJax again."""
    shared_tab.goto("about:blank")
    shared_tab.set_viewport_size({"width": 390, "height": 700})
    shared_tab.faults.clear()
    return shared_tab


def is_broken(link):
    url = urlsplit(link)
    if url.scheme != "file":
        return False
    path = Path(unquote(url.path))
    anchor = f'id="{unquote(url.fragment)}"'
    return not path.exists() or (bool(url.fragment) and anchor not in path.read_text("utf-8"))


def colours_in(link):
    with Path(unquote(urlsplit(link).path)).open(encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    return [cell for cell in cells if re.match(r"#[\da-fA-F]{6}", cell)]


def faults(tab, path):
    tab.goto(path.as_uri())
    found = tab.evaluate(INSPECT)
    found["raw TeX"] = RAW_TEX.findall(found.pop("text"))
    found["colour for a name"] = [c for link in found.pop("tables") for c in colours_in(link)]
    found["broken link"] = list(filter(is_broken, set(found.pop("links"))))
    return [f"{kind}: {item}" for kind, items in found.items() for item in items] + tab.faults


@pytest.mark.parametrize("name", PAGES)
def test_a_page(tab, name):
    assert faults(tab, HTML / f"{name}.html") == []
    if (BOOK / f"{name}.py").exists():
        [link] = tab.eval_on_selector_all("a[href$='.ipynb']", "links => links.map(a => a.href)")
        notebook = nbformat.read(unquote(urlsplit(link).path), as_version=4)
        assert any(cell.get("outputs") for cell in notebook.cells)
        texts = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
        texts += [output.get("data", {}).get("text/markdown", "") for output in outputs]
        assert RAW_MYST.findall("\n".join(texts)) == []


def test_each_kind_of_myst_is_found():
    source = "(a)=\n```{note}\n:class: b\n{cite:t}`c` [d](../e.py#f) [g](https://h.org)\n:::"
    assert len(RAW_MYST.findall(source)) == 6


def test_each_kind_of_fault_is_found(tab, tmp_path):
    (tmp_path / "bad.html").write_text(
        r"""<article><p style="width: 900px">\(\kappa\)</p> <img src="absent.png">
        <a href="#absent">link</a> <mjx-merror>?</mjx-merror> <script>absent()</script>
        <figure class="chart"></figure> <figure><a href="a.csv">CSV</a></figure>
        <div class="math" style="width: 9px">toolong</div></article>"""
    )
    (tmp_path / "a.csv").write_text("series,y\n#0072b2,1\n")
    kinds = {fault.partition(":")[0] for fault in faults(tab, tmp_path / "bad.html")}
    assert len(kinds) == 10, kinds


def test_the_explorable_follows_the_slider_and_the_eraser(tab):
    tab.goto((HTML / "background" / "erasers.html").as_uri())
    slider, accuracy = tab.get_by_role("slider"), tab.locator("[data-rows=all] span")

    def state():
        after = float(accuracy.inner_text().split()[-1].rstrip("%"))
        return after, tab.locator("#explorable svg").inner_html()

    tab.get_by_label("MP", exact=True).check()
    slider.press("Home")
    low = state()
    slider.press("End")
    high = state()
    tab.get_by_label("LEACE, within task classes").check()
    assert high[0] < 60 < 90 < min(low[0], state()[0]) and low[1] != high[1] != state()[1]
    assert tab.faults == []


def first_page_with(text):
    paths = (HTML / f"{name}.html" for name in PAGES)
    return next(path for path in paths if text in path.read_text("utf-8"))


def test_a_phone_gets_a_figures_narrow_drawing(tab):
    tab.goto(first_page_with("<picture>").as_uri())
    image = tab.locator("article picture img").first
    # Nine points are 25 pixels of the file.
    assert image.evaluate("i => 25 * i.clientWidth / i.naturalWidth") > 10
    tab.set_viewport_size({"width": 1300, "height": 700})
    expect(image).to_have_js_property("currentSrc", image.evaluate("i => i.src"))


def test_the_notebook_button_saves_the_notebook(tab):
    page = first_page_with('.ipynb"')
    tab.goto(page.as_uri())
    tab.get_by_label("Download this page").click()
    with tab.expect_download() as saving:
        tab.locator("a[href$='.ipynb']").click()
    assert saving.value.suggested_filename == f"{page.stem}.ipynb"
    stored = HTML / "_sources" / page.relative_to(HTML).with_suffix(".ipynb")
    assert nbformat.read(saving.value.path(), 4) == nbformat.read(stored, 4)
    assert tab.url == page.as_uri() and tab.faults == []


def test_a_stacked_table_labels_only_the_cells_that_hold_something(tab, tmp_path):
    static = (HTML / "_static").as_uri()
    (tmp_path / "table.html").write_text(
        f"""<link rel="stylesheet" href="{static}/book.css">
        <script src="{static}/documentation_options.js"></script>
        <script src="{static}/reading.js"></script><article><div><table class="table">
        <thead><tr><th>name</th><th>empty</th><th>full</th></tr></thead>
        <tbody><tr><td>{"w" * 99}</td><td><p></p></td><td><p>1</p></td></tr></tbody>
        </table></div></article>"""
    )
    tab.goto((tmp_path / "table.html").as_uri())
    expect(tab.locator("table.stacked")).to_be_visible()
    cells = tab.locator("td:visible")
    assert cells.evaluate_all("cells => cells.map(c => c.dataset.column)") == ["name", "full"]


def test_the_ledger_filters_and_links_its_rows(tab):
    tab.goto((HTML / "reference" / "claims.html").as_uri())
    rows = tab.locator(".claim:visible")
    anchors = rows.evaluate_all("rows => rows.map(row => row.id)")
    links = rows.get_by_role("link", name="evidence").evaluate_all("all => all.map(a => a.hash)")
    assert len(set(anchors)) == len(anchors) == len(list(filter(None, links))) > 50

    counts = [len(anchors)]
    for name, value in (("paper", "Kumar"), ("verdict", "fails as stated")):
        tab.locator(f"select[name={name}]").select_option(value)
        counts.append(rows.count())
        assert all(value in text for text in rows.all_inner_texts())
    tab.get_by_label("Words").fill("lemma e.1 tilt")
    assert counts[0] > counts[1] > counts[2] > rows.count() == 1

    expect(rows.locator("dl")).to_be_hidden()
    rows.get_by_label("Link to this row").click()
    address = tab.url
    tab.goto("about:blank")
    tab.goto(address)
    expect(tab.locator(".claim:target dl")).to_be_in_viewport()
    assert rows.count() == 1
    tab.goto(address.partition("?")[0])
    tab.locator("select[name=revised]").select_option("mended")
    assert {"mended in the revised text"} == set(rows.locator("small").all_inner_texts())
    assert tab.faults == []


def test_the_ledgers_filter_outlives_back_and_leaves_no_dead_link(tab):
    tab.set_viewport_size({"width": 1400, "height": 800})
    tab.goto((HTML / "reference" / "claims.html").as_uri())
    rows, contents = tab.locator(".claim:visible"), tab.locator(".toc-entry a:visible")
    everything = contents.count()
    tab.locator("select[name=paper]").select_option("Dobrzeniecka")
    chosen, parts = rows.count(), contents.evaluate_all("links => links.map(a => a.hash)")
    assert 0 < len(parts) < everything
    assert all(tab.locator(part).is_visible() for part in parts if part)
    rows.get_by_role("link", name="evidence").first.click()
    tab.wait_for_url(lambda address: "claims.html" not in address)
    tab.go_back()
    expect(tab.locator("select[name=paper]")).to_have_value("Dobrzeniecka")
    assert rows.count() == chosen


def test_the_ledger_finds_a_figure_by_its_number_and_a_letter_by_its_name(tab):
    tab.goto((HTML / "reference" / "claims.html").as_uri())

    def found(words):
        tab.get_by_label("Words").fill(words)
        return tab.locator(".claim:visible").all_text_contents()

    assert found("Figure 5") and all(
        re.search(r"Figures? (\d+ and )?5", row) for row in found("Figure 5")
    )
    assert found("Table 1") and not set(found("Table 1")) >= set(found("Table 12"))
    assert found("kappa") == found("κ") != [] == found("(unheard*")


def test_search_excerpts_are_prose(browser):
    """They are fetched, so the book has to be served."""
    handler = partial(SimpleHTTPRequestHandler, directory=HTML)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as tab:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            tab.goto(f"http://127.0.0.1:{server.server_port}/search.html?q=erasers")
            excerpts = tab.locator("#search-results p.context")
            expect(excerpts.nth(4)).to_be_visible(timeout=30_000)
            text = " ".join(excerpts.all_inner_texts())
        finally:
            server.shutdown()
    assert "erase" in text and not re.search(r"\.ipynb|\.pdf|Contents|code cell|import |\\\(", text)


def test_an_excerpt_spells_out_maths_or_leaves_it_out(tab):
    tab.goto((HTML / "search.html").as_uri())
    maths = (r"\kappa \le 1", r"\frac{1}{2}", "w_1")
    html = " and ".join(rf'<span class="math">\({tex}\)</span>' for tex in maths)
    text = tab.evaluate("html => Search.htmlToText(html)", f"<article>{html}</article>")
    assert text == "κ ≤ 1 and [formula] and [formula]"


def test_search_finds_a_word(tab):
    tab.goto((HTML / "intro.html").as_uri())
    tab.keyboard.press("Control+k")
    tab.locator("input[type=search]:visible").fill("placebo")
    tab.keyboard.press("Enter")
    tab.locator("#search-results a").first.click()
    expect(tab.locator("article.bd-article")).to_contain_text("placebo", ignore_case=True)
    assert tab.faults == []
