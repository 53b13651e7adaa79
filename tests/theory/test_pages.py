"""The pages of Part I pass with other parameters. Their code runs here, without a kernel."""

from pathlib import Path

import jupytext
import matplotlib
import pytest
from matplotlib import pyplot as plt

from repro.study import display
from repro.study.claims import theory

PAGES = sorted((Path(__file__).parents[2] / "book" / "theory").glob("*.py"))
HIDDEN = {"hide-input", "remove-input", "remove-cell"}
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def cells(page):
    code = [cell for cell in jupytext.read(page).cells if cell.cell_type == "code"]
    return [(cell.source, set(cell.metadata.get("tags", ()))) for cell in code]


def run(page, skip=frozenset(), **parameters):
    names = {}
    for source, tags in cells(page):
        if not tags & skip:
            exec(compile(source, str(page), "exec"), names)
        if "parameters" in tags:
            names |= parameters


@pytest.fixture
def tables(monkeypatch):
    """The table of each figure. Nothing is rendered, and the plot style is put back."""
    found = []

    def show(figure, *, name, caption, alt, table):
        found.append(table)
        plt.close(figure)

    plt.switch_backend("agg")
    monkeypatch.setattr(display, "show", show)
    with matplotlib.rc_context():
        yield found


@pages
def test_a_page_passes_at_another_seed_and_dimension(page, tables):
    run(page, seed=1, dimension=2, instances=6)
    assert tables and all(len(table) > 1 for table in tables)


@pages
def test_its_visible_cells_pass_alone(page):
    run(page, HIDDEN, seed=2, dimension=4, instances=6)


@pytest.mark.parametrize("name", theory.PAGES)
def test_a_page_makes_the_ledgers_own_call(name):
    dimension, instances = theory.PAGES[name]
    [page] = [page for page in PAGES if page.stem == name]
    [parameters] = [source for source, tags in cells(page) if "parameters" in tags]
    exec(parameters, {}, defaults := {})
    assert defaults == {"seed": 0, "dimension": dimension, "instances": instances}
    call = f'rows = check("{name}", seed, dimension, instances)\nassert confirmed(rows)'
    assert call in page.read_text("utf-8")
