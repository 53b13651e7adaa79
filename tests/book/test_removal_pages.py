"""The pages of Part II compute and draw new cells, here for a corpus in the Twitter layout."""

from pathlib import Path

import IPython.display
import jupytext
import matplotlib
import pandas as pd
import pytest

from repro.study import display
from repro.study.corpora import synthetic_text
from repro.study.corpora.synthetic import VOCABULARY
from repro.study.display import removal

PART = Path(__file__).parents[2] / "book" / "removal"
PAGES = sorted(set(PART.glob("*.py")) - {PART / "your-data.py", PART / "index.py"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twitter")
    (folder / "corpus").mkdir()
    (folder / "corpus" / "vocab").write_text("\n".join(VOCABULARY))
    for (task, concept), rows in synthetic_text(1200).groupby(["task", "concept"]):
        lines = (" ".join(str(VOCABULARY.index(w)) for w in text.split()) for text in rows.text)
        name = f"{('neg', 'pos')[task]}_{('neg', 'pos')[concept]}"
        (folder / "corpus" / name).write_text("\n".join(lines))
    return folder


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(IPython.display, "display", lambda output, **_: outputs.append(output))
    return outputs


def prose(outputs):
    return " ".join(output.get("text/markdown", "") for output in outputs)


def run(path, settings):
    """The folded cells alone: another test runs the miniatures."""
    names = {}
    with matplotlib.rc_context():
        for cell in jupytext.read(path).cells:
            if cell.cell_type == "code" and (tags := cell.metadata.get("tags")):
                exec(cell.source, names)
                if "parameters" in tags:
                    names |= {name: value for name, value in settings.items() if name in names}
    return names


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_a_page_runs_on_other_parameters(path, folder, tiny_bert, shown, monkeypatch):
    monkeypatch.setenv("REPRO_CACHE", str(folder / "cache"))  # the pages share one fine-tune
    monkeypatch.setattr(display, "ledger", lambda page: None)  # it reads published cells alone
    corpus = str(folder / "corpus")
    settings = {"profile": "smoke", "corpus": corpus, "corpora": corpus, "model": tiny_bert}
    settings |= {"second_model": tiny_bert, "small_model": tiny_bert, "small_corpus": corpus}
    settings |= {"small_corpora": corpus, "label_model": None, "small_seeds": 2}
    run(path, settings | {"kappas": 0.75, "noises": 0.2, "dropouts": 0.5})

    text = prose(shown)
    assert "Cells of" in text and "published" not in text
    assert any("image/png" in output for output in shown)


def test_the_page_for_ones_own_table_reads_named_columns(tmp_path, shown):
    rows = synthetic_text(1200)
    columns = {"kind (gold)": rows.task.map({0: "a", 1: "b"}), "long": rows.concept == 1}
    pd.DataFrame({"sentence": rows.text, **columns}).to_csv(tmp_path / "my_rows.csv")
    settings = {"corpus": str(tmp_path / "my_rows.csv"), "profile": "smoke", "kappas": 0.9}
    run(
        PART / "your-data.py",
        settings | {"text": "sentence", "task": "kind (gold)", "concept": "long"},
    )
    text = prose(shown)
    assert (
        "1 computed" in text and "**kind (gold)**" in text and r"on my\_rows.csv at κ = 0.9" in text
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, "hurt by INLP, MP, LEACE, although"),
        ({"concept_gap": 99}, "It is not clean"),
        ({"accuracy": 0.9}, "No eraser was shown to hurt"),
        ({"balanced": 0.55}, "No conclusion about CEBaB"),
    ],
)
def test_the_conclusion_follows_the_table(change, said, shown):
    removal.conclude(removal.load("inlp-text", "laptop", corpus="cebab").assign(**change))
    assert said in prose(shown)


def test_a_figures_table_names_its_corpus_and_measure(monkeypatch, shown):
    tables = []
    monkeypatch.setattr(removal, "show", lambda figure, table, **_: tables.append(table))
    rows = removal.erased(removal.load("inlp-text", "laptop", corpus=["happydb", "cebab"]))
    layout = {"x": "kappa", "measures": ["accuracy", "psi"], "lines": "method", "columns": "corpus"}
    removal.plot(rows, **layout, name="", caption="", alt="")
    points = tables[0].set_index(["corpus", "measure", "method", "kappa"])
    runs = rows.query("corpus == 'cebab' and method == 'LEACE' and kappa == 0.8").accuracy
    assert set(points.model) == {"FacebookAI/roberta-base"}
    assert len(points) == 2 * 2 * 4 * 5 and points.index.is_unique
    assert points["mean"]["cebab", "accuracy", "LEACE", 0.8] == pytest.approx(runs.mean())
