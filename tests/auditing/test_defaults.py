"""Tables with a trap get their right verdict, or a refusal, with no extra argument."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import log_softmax

from repro import audit
from repro.auditing import audit_table, example_table
from repro.errors import InputError
from repro.report import summarise, write_report


def draw(n, kappa=0.5, seed=0):
    """A generator, the task, the concept and noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return rng, y, y ^ (rng.random(n) > kappa), rng.normal(size=n)


def quick(*arguments, **options):
    return audit(*arguments, resamples=39, **options)


def by_table(table, **options):
    return audit_table(pd.DataFrame(table), "y", "z", **{"score": "f", "resamples": 39} | options)


@pytest.mark.parametrize("kappa", [0.5, 0.8])
def test_decisions_count_where_confident_scores_hide_them(kappa):
    rng, y, z, noise = draw(12_000, kappa)
    is_close, sure = rng.random(len(y)) < 0.1, (2 * y - 1) * (7 + noise)
    scores = np.where(is_close, 1.5 * (z - 0.5) + 0.3 * noise, sure)
    rates = pd.crosstab(y, z, scores > 0, aggfunc="mean")
    found = quick(scores, y, z)
    assert (found.verdict, found.largest(1)["measure"].item()) == ("depends", "decision")
    assert found.effect == pytest.approx((rates[1] - rates[0]).max())
    assert quick(np.where(is_close, noise, sure), y, z, margin=0.08).verdict == "negligible"


def test_a_score_effect_that_convicts_is_the_one_reported():
    found = audit_table(example_table(), "sentiment", "genre", score="shortcut_score").result
    assert (found.verdict, round(found.effect, 3)) == ("depends", 0.265)


@pytest.mark.parametrize("sites", [40, 600])
def test_numbered_strata_are_held_fixed_as_named_ones_are(sites):
    rng, y, _, noise = draw(3000)
    site = rng.integers(sites, size=len(y))
    z, scores = site % 2 ^ (rng.random(len(y)) > 0.8), 3 * y - 2 + site % 2 + noise
    named = quick(scores, y, z, given=site.astype(str))
    assert named.verdict != "depends" == quick(scores, y, z).verdict
    for given in (site, 1.0 * site, pd.Categorical(site), site + 10**18):
        table = {"y": y, "z": z, "f": scores, "site": given}
        for found in (quick(scores, y, z, given=given), by_table(table, given="site").result):
            assert found.interval == pytest.approx(named.interval)


@pytest.mark.parametrize("gap", [3, 14])
def test_ordinary_label_noise_convicts_nobody_and_its_rows_are_listed(gap):
    rng, y, z, noise = draw(4000, 0.9)
    wrong = rng.random(len(y)) < 0.03
    table = {"y": y ^ wrong, "z": z, "f": np.r_[np.nan, (gap * (y - 0.5) + noise)[1:]]}
    audited = by_table(table)
    assert audited.result.verdict == "inconclusive" and "--sure-labels" in summarise(audited)
    recheck = list(audited.result.recheck)
    assert wrong[recheck].sum() > 0.85 * wrong.sum() and wrong[recheck[:10]].all()
    assert audited.to_dict()["recheck"] == recheck
    assert by_table(table, sure_labels=True).result.verdict == "depends"
    leaning = by_table(table | {"f": table["f"] + gap * (z - 0.5)}).result
    assert (leaning.verdict, leaning.recheck) == ("depends", ())


@pytest.mark.parametrize("shares", [(0.05, 0.9, 0.05), (1 / 3, 1 / 3, 1 / 3)])
def test_groups_are_compared_with_each_other_whatever_their_sizes(shares):
    rng, y, _, noise = draw(12_000)
    z = rng.choice(3, len(y), p=shares)
    found = quick(y - 0.5 + 0.04 * (z - 1) + 0.05 * noise, y, z)
    assert found.verdict == "depends" and found.effect == pytest.approx(0.08, abs=0.01)
    assert set(found.largest(1)[["concept", "against"]].squeeze()) == {0, 2}
    assert quick(y - 0.5 + 0.05 * noise, y, z).verdict == "negligible"


@pytest.mark.parametrize("jitter", [None, 1e-6, 1e-3])
def test_copies_count_once_beside_an_id_or_with_a_jitter(jitter):
    rng, *once = draw(200, 0.8)
    y, z, noise, text = (column.repeat(10) for column in (*once, np.arange(200)))
    scores = 3 * (y - 0.5) + noise
    scores = rng.normal(scores, jitter) if jitter else scores > 0
    table = {"id": range(2000), "text": [f"text {i}" for i in text], "y": y, "z": z, "f": scores}
    marked = by_table(table, groups="text").result.interval
    assert by_table(table).result.interval == pytest.approx(marked, abs=0.05)
    assert by_table(table, independent=True).result.interval != pytest.approx(marked, abs=0.05)


def test_a_noisy_scorer_is_not_convicted_by_pairs():
    rng, y, _, noise = draw(500)
    pair, z = np.divmod(np.arange(1000), 2)
    scores = (3 * (y - 0.5) + noise)[pair] + 0.3 * rng.normal(size=1000)
    found = quick(scores, y[pair], z, pairs=pair)
    assert found.verdict == "inconclusive" and found.effect < 0.03
    assert "Editing" not in found.conclusion and "noisy" in found.notes[-1]
    assert quick(scores + 0.6 * z, y[pair], z, pairs=pair).verdict == "depends"


def test_a_tiny_group_that_stands_out_is_named_and_the_rows_asked_for_settle_it():
    def run(n, effect=1):
        rng, _, _, noise = draw(n)
        y, z = np.arange(n) % 2, np.where(np.arange(n) < 7 * n / 3000, 3, rng.integers(3, size=n))
        return quick(3 * (y - 0.5 + effect * (z == 3)) + noise, y, z)

    found = run(3000)
    assert found.largest(1)["concept"].item() == 3 and found.effect == pytest.approx(1, abs=0.4)
    assert found.rows_needed <= 9000 and run(found.rows_needed).verdict == "depends"
    assert run(3000, effect=0).effect < 0.1


@pytest.mark.parametrize("order", [[1, 0], [2, 1, 0], [1, 2, 0], [1, 0, 2, 3, 4]])
def test_scores_for_the_wrong_classes_are_refused(order):
    rng, _, z, _ = draw(1000)
    y = rng.integers(len(order), size=1000)
    # Ordered classes, as stars are: even a neighbour's score is high.
    logits = -((rng.normal(y, 0.5)[:, None] - np.arange(len(order))) ** 2) + 1
    with pytest.raises(InputError, match=r"wrong classes.*--classes"):
        quick(logits[:, order], y, z)
    named = quick(logits[:, order], y, z, classes=order)
    assert named.interval == pytest.approx(quick(logits, y, z).interval)


def test_outputs_that_no_softmax_reads_are_refused():
    rng, y, z, _ = draw(4000)
    noise = 0.2 * rng.normal(size=(4000, 2))
    one_each = np.eye(2)[y] - 0.5 + noise
    shifted, both_rise = one_each + 2 * z[:, None], 4 * y[:, None] - 2 + noise
    for scores in (shifted, both_rise, one_each + 0.2 * z[:, None]):
        with pytest.raises(InputError, match="rise and fall together"):
            quick(scores, y, z)
    assert quick(shifted, y, z, scale="ratings").effect == pytest.approx(2, abs=0.1)
    assert quick(shifted, y, z, scale="logits").verdict == "negligible"
    assert quick(one_each, y, z).verdict == "negligible"
    assert quick(np.c_[one_each, noise[:, 0] - 5], y, z).verdict == "negligible"  # an unused class
    leaning = np.c_[0 * y, 3 * (y - 0.5 + z - 0.5) + noise[:, 0]]
    for scores in (leaning, log_softmax(leaning, axis=1)):
        assert quick(scores, y, z).effect == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "pack",
    [
        lambda rows: pd.Series(rows.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
        lambda rows: list(map(str, rows.tolist())),
        lambda rows: list(map(str, rows)),
    ],
    ids=["arrow", "json", "numpy"],
)
def test_lists_of_scores_are_read_in_every_form(pack, tmp_path):
    _, y, z, noise = draw(120)
    scores = (3 * (y - 0.5) + z + noise).round(3)
    table = pd.DataFrame(
        {"y": np.take(["no", "yes"], y), "z": z, "f": pack(np.c_[-scores, scores])}
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    with (tmp_path / "t.csv").open("a") as file:
        file.write("no,0,\n")
    for source in (table, tmp_path / "t.csv"):
        found = audit_table(source, "y", "z", score="f", resamples=39).result
        assert found.interval == pytest.approx(quick(scores, y, z).interval)


def test_a_report_names_its_table_and_only_the_terminal_has_the_path(tmp_path):
    example_table().to_csv(file := tmp_path / "rows.csv")
    audited = audit_table(file, "sentiment", "genre", score="shortcut_score", resamples=39)
    data, page = (path.read_text("utf-8") for path in write_report(audited, tmp_path / "out"))
    assert tmp_path.name not in data + page and str(file) in summarise(audited)
    assert json.loads(data)["command"].startswith("repro repair rows.csv --task")
