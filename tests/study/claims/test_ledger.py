"""The published ledger is what the rules give, and the command reads it without judging."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from repro import cli
from repro.study import claims
from repro.study.claims import PARTS, Verdict, all_claims, judge
from repro.study.display import lookup

KEYS = [
    "source",
    "claim",
    "paper",
    "ours",
    "verdict",
    "page",
    "rule",
    "setup",
    "revised",
    "evidence",
]
NUMBER = re.compile(r"[-−]?\d+(?:\.\d+)?(?:e-?\d+)?")


def differences(published, fresh):
    """Words must agree exactly. A number that we measured may differ between processors."""

    def numbers(row):
        return [float(text.replace("−", "-")) for text in NUMBER.findall(row.ours)]

    def words(row):
        return replace(row, ours=NUMBER.sub("#", row.ours))

    return [
        (old, new)
        for old, new in zip(published, fresh, strict=True)
        if words(old) != words(new)
        or numbers(old) != pytest.approx(numbers(new), rel=0.03, abs=0.011)
    ]


@pytest.mark.parametrize("part", PARTS)
def test_the_published_rows_are_what_the_rules_give(part):
    assert differences(all_claims(part), judge(part)) == [], f"Run: repro claims {part} --publish"


def test_a_stale_row_is_seen_and_a_last_digit_is_not():
    row = replace(all_claims()[0], ours="It falls to 0.50.", verdict=Verdict.HOLDS)
    assert not differences([row], [replace(row, ours="It falls to 0.51.")])
    for change in ({"ours": "It falls to 0.60."}, {"verdict": Verdict.FAILS}, {"source": "?"}):
        assert differences([row], [replace(row, **change)])


def test_the_command_keeps_its_keys_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "repro", "claims", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"torch", "pandas", "numpy", "sklearn"}
    rows = json.loads(done.stdout)
    assert len(rows) == len(all_claims()) and all(list(row) == KEYS for row in rows)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """The ledger's file, in a folder that is not yet a checkout."""
    (path := tmp_path / "src/repro/study/results/claims.json").parent.mkdir(parents=True)
    path.write_bytes(claims.LEDGER.read_bytes())
    monkeypatch.setattr(claims, "LEDGER", path)


def test_publishing_one_part_leaves_the_others(copy, tmp_path, monkeypatch, capsys):
    (tmp_path / ".git").mkdir()
    others, row = all_claims(*PARTS[1:]), replace(all_claims()[0], claim="κ is new")
    monkeypatch.setattr(claims, "judge", lambda part: [row])
    claims.publish(PARTS[0])
    assert all_claims() == [row, *others]


@pytest.mark.parametrize(("word", "cause"), [("--publish", "checkout"), ("nowhere", "theory")])
def test_a_refusal_is_one_line(copy, word, cause, capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        cli.main(["claims", word])
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_no_definition_sketch_or_assumption_has_a_row():
    not_a_claim = re.compile(r"Definition|Assumption|Kumar Figure 1[abc]")
    assert [row.source for row in all_claims() if not_a_claim.search(row.source)] == []


@pytest.mark.parametrize(
    ("source", "revised", "cited"),
    [
        ("Kumar Figure 8", "unchanged", "Kumar Figure 10 (early Figure 8)"),
        ("Kumar Figures 3 and 9", "unchanged", "Kumar Figures 4 and 11 (early Figures 3 and 9)"),
        ("Kumar Lemma C.5", "unchanged", "Kumar Lemma B.1 (early Lemma C.5)"),
        ("Kumar Section 4.2", "unchanged", "Kumar Section 4.2"),
        ("Kumar Lemma 3.1", "unchanged", "Kumar Lemma 3.1"),
        ("Kumar revised Lemma D.1", "new", "Kumar Lemma D.1"),
        ("Kumar Lemma E.1", "dropped", "Kumar early Lemma E.1"),
        ("Dobrzeniecka Figure 2", "", "Dobrzeniecka Figure 2"),
    ],
)
def test_the_book_cites_the_revised_text(source, revised, cited):
    assert replace(all_claims()[0], source=source, revised=revised).cited == cited


def test_every_row_is_on_a_page_of_a_part_that_the_ledger_shows():
    contents = (claims.LEDGER.parents[4] / "book" / "_toc.yml").read_text("utf-8")
    for row in all_claims():
        assert row.page.split("/")[0] in PARTS and f"file: {row.page}\n" in contents, row


def test_the_ledger_opens_with_a_short_table_on_both_papers(monkeypatch):
    monkeypatch.setattr(lookup, "say", (shown := []).append)
    lookup.main_claims()
    lines = shown[0].splitlines()[2:]
    assert len(lines) <= 12 and {line.split()[1] for line in lines} == {"Kumar", "Dobrzeniecka"}


def test_a_main_claim_shows_every_verdict_behind_it(monkeypatch):
    row = replace(all_claims()[0], main="It works", verdict=Verdict.HOLDS)
    rows = [row, replace(row, verdict=Verdict.FAILS), row, replace(row, main="")]
    monkeypatch.setattr(lookup, "all_claims", lambda: rows)
    monkeypatch.setattr(lookup, "say", (shown := []).append)
    lookup.main_claims()
    [line] = shown[0].splitlines()[2:]
    assert line.endswith("| **holds** (2) <br> **fails as stated** (1) |")
