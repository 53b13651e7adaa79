"""The path from a page to the built book, on a one-page book with the real configuration."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import repro

BOOK = Path(__file__).parents[2] / "book"
PAGE = """\
# %% [markdown]
# # A page

# %% tags=["parameters"]
seed = 0

# %%
from repro.study.display import results, say, show, start

start()

# %%
"""


def other_kernel(folder):
    """A user's own kernel of the usual name, which cannot run a page."""
    (folder / "kernels" / "python3").mkdir(parents=True)
    (folder / "kernels" / "python3" / "kernel.json").write_text('{"argv": ["false"]}')


@pytest.fixture
def build(tmp_path):
    """Builds against a copy of the package, which a test may change."""
    shutil.copytree(Path(repro.__file__).parent, tmp_path / "src" / "repro")
    book = tmp_path / "book"
    book.mkdir()
    for name in ("_config.yml", "references.bib"):
        shutil.copy(BOOK / name, book)
    shutil.copytree(BOOK / "_ext", book / "_ext")
    (book / "_toc.yml").write_text("format: jb-book\nroot: page\n")
    other_kernel(tmp_path)
    paths = {"PYTHONPATH": str(tmp_path / "src"), "JUPYTER_PATH": str(tmp_path)}

    def run(code=None):
        if code:
            (book / "page.py").write_text(PAGE + code)
        command = [Path(sys.executable).with_name("jupyter-book"), "build", book]
        done = subprocess.run(command, env=os.environ | paths, capture_output=True, text=True)
        html = book / "_build" / "html" / "page.html"
        return (
            done.returncode,
            html.read_text() if done.returncode == 0 else done.stdout + done.stderr,
        )

    return run


def test_a_page_that_raises_fails_the_build_every_time(build):
    for code in ("raise RuntimeError('broken ' + 'page')", None):
        status, output = build(code)
        assert status != 0 and "broken page" in output


def test_an_unpublished_cell_fails_the_build(build):
    status, output = build("results('inlp-synthetic', kappa=0.123)")
    assert status != 0 and "not published" in output


def test_a_page_runs_again_when_the_package_changes_and_not_before(build, tmp_path):
    runs, errors = tmp_path / "runs", tmp_path / "src" / "repro" / "errors.py"
    # An output notebook saved beside the page must not stand in for it.
    stray = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Stray")])
    nbformat.write(stray, tmp_path / "book" / "page.ipynb")
    status, html = build(
        f"import matplotlib.pyplot as plt, repro.errors\nopen({str(runs)!r}, 'a').write('x')\n"
        "word = getattr(repro.errors, 'WORD', 'old')\n"
        "show(plt.figure(), name='a', caption=f'The {word} caption.', alt='Some ' + 'words')"
    )
    assert status == 0 and "The old caption." in html
    assert "Fig. 1" in html and 'alt="Some words"' in html
    assert build()[0] == 0 and runs.read_text() == "x"
    errors.write_text(errors.read_text() + "WORD = 'new'\n")
    assert "The new caption." in build()[1] and runs.read_text() == "xx"


def test_the_documented_commands_rerun_a_page_whatever_python3_is(tmp_path):
    blocks = re.findall(r"```bash\n(.*?)```", (BOOK / "install.md").read_text("utf-8"), re.DOTALL)
    register, source, download = (block for block in blocks if re.search("ipykernel|-k ", block))
    (tmp_path / "book").symlink_to(BOOK)
    other_kernel(tmp_path)
    paths = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "JUPYTER_DATA_DIR": str(tmp_path),
        "JUPYTER_PATH": str(tmp_path),
    }

    def run(script):
        options = {"cwd": tmp_path, "env": os.environ | paths, "capture_output": True, "text": True}
        return subprocess.run(["bash", "-ec", script], **options)

    assert run(register + source).returncode == 0
    notebook = nbformat.read(tmp_path / "out.ipynb", as_version=4)
    assert notebook.metadata.papermill.parameters == {"seed": 7}
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    assert any("image/png" in output.get("data", ()) for output in outputs)

    (tmp_path / "out.ipynb").rename(tmp_path / "concepts.ipynb")
    misspelt = run(download.replace("kappa", "kapa"))
    assert misspelt.returncode != 0
    assert "no parameter kapa. It takes: kappa, rows, seed" in misspelt.stderr
