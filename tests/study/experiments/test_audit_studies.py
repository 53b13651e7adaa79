import numpy as np
import pytest

from repro import audit
from repro.study.experiments import audit_calibration as calibration


@pytest.mark.parametrize(
    ("design", "code"),
    [
        *((design, "shift") for design in calibration.DESIGNS),
        ("balanced", "xor"),
        ("balanced", "spread"),
    ],
)
def test_each_design_has_the_effect_and_kappa_that_it_states(design, code):
    config = calibration.Config(design=design, code=code, effect=0.2, kappa=0.7, n=60_000)
    result = audit(**calibration.simulate(config, np.random.default_rng(0)), resamples=19)
    assert result.effect == pytest.approx(0.2, abs=0.025)
    assert result.kappa == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("design", calibration.SMALL)
def test_each_small_group_has_the_effect_that_it_states(design):
    config = calibration.Config(design=design, effect=0.1, group=15_000, n=60_000)
    result = audit(**calibration.simulate(config, np.random.default_rng(0)), resamples=19)
    assert result.effect == pytest.approx(calibration.true_effect(config), abs=0.015)
    assert result.cells["rows"].min() == 15_000


@pytest.mark.parametrize("design", calibration.TRAPS)
def test_each_trap_has_the_effect_that_it_states(design):
    config = calibration.Config(design=design, effect=0.2, n=40_000, wrong=0)
    result = audit(**calibration.simulate(config, np.random.default_rng(0)), resamples=19)
    assert result.effect == pytest.approx(0.2, abs=0.03)


def test_smoke_cells_give_each_run_one_verdict():
    for config in calibration.CALIBRATION.grid("smoke", {"runs": 3}):
        table = calibration.calibrate(config, None)
        verdicts = ["depends", "inconclusive", "negligible", "not_identifiable"]
        assert table[verdicts].to_numpy().sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("harmless", "harmful"),
    [
        ({"design": "signal", "kappa": 0.5}, {"design": "signal"}),
        ({"design": "mislabelled", "wrong": 0}, {"design": "mislabelled", "wrong": 0.1}),
        ({"design": "hidden-given"}, {"design": "hidden"}),
    ],
)
def test_a_false_finding_needs_its_cause(harmless, harmful):
    cells = (calibration.Config(**settings, runs=10) for settings in (harmless, harmful))
    without, with_it = (calibration.calibrate(cell, None)["depends"].item() for cell in cells)
    assert without == 0 and with_it >= 0.7


def test_the_signal_design_has_the_kappa_that_it_states():
    config = calibration.Config(design="signal", kappa=0.7, n=60_000)
    rows = calibration.simulate(config, np.random.default_rng(0))
    assert np.mean(rows["task"] == rows["concept"]) == pytest.approx(0.7, abs=0.01)
