from pathlib import Path

import jupytext
import papermill
import pytest

from repro import amnesic_probe

PAGE = Path(__file__).parents[2] / "book/amnesic/your-model.py"


@pytest.mark.parametrize(
    ("architecture", "property", "layer", "masked"),
    [("bert", "Number", "head", True), ("roberta", "upos", [0, 1], False)],
)
def test_papermill_runs_the_protocol_on_other_files(files, architecture, property, layer, masked):
    paths = {"model": getattr(files, architecture), "train": files.train, "test": files.test}
    given = {name: str(path) for name, path in paths.items()}
    given |= {"property": property, "masked": masked, "draws": 2, "placebos": 2}
    executed = papermill.execute_notebook(
        jupytext.read(PAGE), None, parameters=given | {"layer": layer}, progress_bar=False
    )
    outputs = [out for cell in executed.cells for out in cell.get("outputs", ())]
    text = "".join(out["text"] for out in outputs if out.get("name") == "stdout")

    sizes = {"train_pieces": 30_000, "test_pieces": 10_000}
    expected = amnesic_probe(**given, **sizes, layers=layer, erasers="LEACE", selectivity=None)
    erased = expected.behaviour.iloc[1]
    assert f"{erased['accuracy']:.3f} {erased['loss']:.3f}" in text
    assert ("gold gain" in text) == (layer == "head")
    assert sum("image/png" in out.get("data", {}) for out in outputs) == 2
