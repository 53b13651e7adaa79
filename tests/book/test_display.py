"""What a notebook and a phone are given."""

from dataclasses import replace

import IPython.display
import pandas as pd
import pytest
from matplotlib import pyplot as plt

from repro.study.claims import Claim, Verdict
from repro.study.display import ledger, plain, say, show
from repro.study.display.markdown import portable
from repro.study.display.narrow import narrow

CLAIM = Claim("Kumar Lemma D.2", "A *probe*", "Yes", "No", Verdict.INCONCLUSIVE, "theory/a")


@pytest.fixture
def shown(monkeypatch):
    """The Markdown of each output, with what it holds for the book."""
    outputs = []

    def display(data, raw, metadata):
        outputs.append((data.get("text/markdown"), metadata.get("repro")))

    monkeypatch.setattr(IPython.display, "display", display)
    yield outputs
    plt.close("all")


@pytest.mark.parametrize(
    ("myst", "markdown"),
    [
        ("See {cite:t}`k22` and {ref}`the\nscore <psi>`.", "See Kumar (2022) and the score."),
        ("(psi)=\n## [A `b`](../a.py#c), [d](https://e.org)", "## A `b`, [d](https://e.org)"),
        ("$$\n[a](b)\n$$ (eq-a)\n`[a](b)`, $[a](b)$", "$$\n[a](b)\n$$\n`[a](b)`, $[a](b)$"),
        ("```python\nf[a](b)\n```", "```python\nf[a](b)\n```"),
        (
            "````{prf:lemma} D.1\n:label: d\nIf\n```{dropdown} Proof\nThen\n```\n````\nSo",
            "<blockquote>\n\n**Lemma (D.1)**\n\nIf\n<details><summary><b>Proof</b></summary>"
            "\n\nThen\n\n</details>\n\n</blockquote>\nSo",
        ),
        (":::{warning}\nPoor\n:::", "<blockquote>\n\n**Warning**\n\nPoor\n\n</blockquote>"),
    ],
)
def test_myst_becomes_plain_markdown(myst, markdown):
    assert portable(myst, {"cite:t k22": "Kumar (2022)"}) == markdown


def test_a_users_text_stays_text():
    escaped = plain("[a](b) {ref}`c` <b>$1 and $2")
    assert portable(escaped) == escaped


def test_the_notebook_gets_markdown_and_the_book_myst(shown):
    say("[Part I](theory/index.md)")
    assert shown == [("Part I", {"myst": "[Part I](theory/index.md)"})]


def test_a_figures_csv_is_its_table_or_nothing(shown):
    for table in (None, pd.DataFrame({"corpus": ["CEBaB"], "accuracy": [0.5]})):
        plt.plot([1, 2])
        show(plt.gcf(), name="a", caption="A", alt="A", table=table)
    without, given = (book["figure"]["csv"] for _, book in shown if book)
    assert without == "" and given.lstrip("\ufeff").split() == ["corpus,accuracy", "CEBaB,0.5"]


def test_a_rows_anchor_outlives_its_verdict_and_its_place(shown):
    ledger([CLAIM])
    ledger([replace(CLAIM, claim="Another"), replace(CLAIM, verdict=Verdict.FAILS, ours="?")])
    [first], [other, same] = ([row["anchor"] for row in book["claims"]] for _, book in shown)
    assert first == same != other and first.startswith("kumar-lemma-d-2-")


def test_one_claim_on_two_pages_has_an_anchor_for_each(shown):
    ledger([CLAIM, replace(CLAIM, page="theory/b")])
    assert len({row["anchor"] for row in shown[0][1]["claims"]}) == 2


def test_a_row_reads_as_words_in_a_notebook(shown):
    ledger([replace(CLAIM, revised="dropped")])
    heading = r"**Kumar early Lemma D.2: inconclusive** (dropped in the revised text). A \*probe\*"
    assert shown[0][0].splitlines()[0] == heading


def test_panels_go_one_under_another_and_keep_their_labels(shown):
    figure, grid = plt.subplots(2, 2, figsize=(7.5, 4.8), sharey=True, layout="constrained")
    grid[1, 0].set_ylabel("accuracy")
    grid[0, 0].plot([0, 1], label="MP")
    figure.legend(loc="outside lower center")
    assert narrow(figure) and figure.get_figwidth() < 4.2
    assert sorted(grid.flat, key=lambda ax: -ax.bbox.y0) == list(grid.T.flat)
    assert grid[1, 1].get_ylabel() == "accuracy" and grid[1, 1].get_yticklabels()
    assert [text.get_text() for legend in figure.legends for text in legend.texts] == ["MP"]


def test_panels_with_titles_keep_their_reading_order(shown):
    figure, grid = plt.subplots(2, 2, figsize=(7.5, 4.8), layout="constrained")
    for ax, title in zip(grid.flat, "abc", strict=False):
        ax.set_title(title)
    grid[1, 1].remove()
    assert narrow(figure)
    assert [ax.get_title() for ax in sorted(figure.axes, key=lambda ax: -ax.bbox.y0)] == [*"abc"]


def test_a_figure_whose_labels_would_collide_is_refused(shown):
    for gap, legible in ((0.6, True), (0.15, False)):
        figure, ax = plt.subplots(figsize=(7.5, 3), layout="constrained")
        for x in (0.1, 0.1 + gap):
            ax.text(x, 0.5, "a long label")
        assert narrow(figure) == legible


@pytest.mark.parametrize("titled", [False, True])
def test_many_panels_stand_two_abreast(shown, titled):
    figure, grid = plt.subplots(3, 4, figsize=(9, 6), layout="constrained")
    for ax in grid.flat if titled else grid[0]:
        ax.set_title("a")
    assert narrow(figure) and figure.get_figheight() < 13
    read = sorted(grid.flat, key=lambda ax: ax.get_subplotspec().num1)
    assert read == (list(grid.flat) if titled else [*grid[:, :2].flat, *grid[:, 2:].flat])


@pytest.mark.parametrize(
    "add",
    [
        lambda figure, ax: ax.twinx(),
        lambda figure, ax: figure.colorbar(ax.imshow([[0, 1]])),
        lambda figure, ax: figure.add_axes((0.5, 0.5, 0.2, 0.2)),
        lambda figure, ax: ax.get_gridspec()[1].subgridspec(2, 1).subplots(),
    ],
)
def test_what_is_not_one_plain_grid_is_left_as_it_is(shown, add):
    figure = plt.figure(figsize=(7, 3), layout="constrained")
    add(figure, figure.add_subplot(1, 2, 1))
    assert not narrow(figure) and figure.get_figwidth() == 7
