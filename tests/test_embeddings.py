"""`repro erase`, on a tiny encoder with random weights, whose vectors show every word of a text."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from transformers import BertConfig, BertModel, BertTokenizer

from repro import Leace, MeanProjection, cli, embeddings, leakage, load_eraser
from repro.auditing import example_table
from repro.embeddings import erase_embeddings, fit_eraser, rows_needed
from repro.errors import InputError

WIDTH = 16
REVIEWS = example_table(900, kappa=0.5)[["text", "genre", "sentiment"]]
NEW = example_table(20, seed=1)["text"].tolist()


def write_encoder(folder, unit=True, dtype=torch.float32, pooling="mean", **options):
    words = sorted(set(re.findall(r"\w+|\S", " ".join(REVIEWS["text"]).lower())))
    vocabulary = {
        w: i for i, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }
    torch.manual_seed(0)
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    BertTokenizer(vocabulary).save_pretrained(folder)
    modules = [Transformer(str(folder), max_seq_length=18), Pooling(WIDTH, pooling)]
    encoder = SentenceTransformer(modules=modules + [Normalize()] * unit, **options)
    encoder.to(dtype).save(str(folder), create_model_card=False)
    return folder


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("source"))


def erase(table, model, out, concept="genre", **options):
    return erase_embeddings(table, concept, text="text", model=model, out=out, **options)


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        cli.main(["erase", "--text", "text", "--concept", "genre", *map(str, arguments)])
    return stop.value.code


def test_the_folder_gives_the_erasers_vectors_without_this_package(source, tmp_path, capsys):
    REVIEWS.to_csv(file := tmp_path / "reviews.csv", index=False)
    out = tmp_path / "out"
    assert run(file, "--model", source, "--out", out) == 0
    assert capsys.readouterr().out.startswith("Outcome: hidden from a linear probe\n")
    report = json.loads((out / "erase.json").read_bytes())
    assert report["after"]["concept"]["linear"] < 0.6 < 0.8 < report["before"]["concept"]["linear"]

    program = (
        "import sys; sys.modules['repro'] = None\n"
        "from sentence_transformers import SentenceTransformer\n"
        "print(SentenceTransformer(sys.argv[1]).encode(sys.argv[2:]).tolist())"
    )
    saved = json.loads(
        subprocess.check_output([sys.executable, "-c", program, out / "model", *NEW])
    )
    old = SentenceTransformer(str(source)).encode(NEW)
    expected = normalize(load_eraser(out / "eraser.safetensors").transform(old))
    assert abs(saved - expected).max() < 1e-5 < 1e-2 < abs(saved - old).max()

    for path in filter(Path.is_file, out.rglob("*")):
        for private in (tmp_path, source, "film the"):
            assert str(private).encode() not in path.read_bytes(), path


def test_it_keeps_pooling_prompts_lengths_and_truncation_of_a_half_precision_model(tmp_path):
    options = {
        "prompts": {"query": "the pace ", "passage": "the cast "},
        "default_prompt_name": "passage",
        "truncate_dim": 8,
        "similarity_fn_name": "dot",
    }
    source = write_encoder(tmp_path / "source", False, torch.bfloat16, "max", **options)
    report = erase(REVIEWS, source, tmp_path)
    old, new = (SentenceTransformer(str(f)) for f in (source, tmp_path / "model"))
    assert (old.dtype, new.dtype, new.similarity_fn_name) == (torch.bfloat16, torch.float32, "dot")
    assert report["has_prompts"] and not report["normalised"]
    eraser = load_eraser(tmp_path / "eraser.safetensors")
    for prompt in (None, "query"):
        whole = old.float().encode(NEW, prompt_name=prompt, truncate_dim=WIDTH)
        assert (
            abs(new.encode(NEW, prompt_name=prompt) - eraser.transform(whole)[:, :8]).max() < 1e-5
        )
    rows = REVIEWS.drop_duplicates("text")
    for model, least, most in ((old, 1e-2, 10), (new, 0, 1e-5)):
        means = pd.DataFrame(model.encode(list(rows["text"]))).groupby(rows["genre"].values).mean()
        assert least <= means.diff().abs().max(axis=None) < most


def test_the_trial_sees_no_copy_and_no_group_of_a_held_out_row(source, tmp_path, monkeypatch):
    calls = {"fit_eraser": [], "_judge": []}
    for name, seen in calls.items():
        real = getattr(embeddings, name)
        monkeypatch.setattr(
            embeddings, name, lambda *a, f=real, s=seen, **k: s.append(a) or f(*a, **k)
        )
    rows = REVIEWS.drop_duplicates("text").assign(author=lambda t: t.index // 5)
    copies = rows.assign(text=rows["text"].str.upper())
    report = erase(pd.concat([rows, copies]), source, tmp_path, groups="author")
    (_, trial), (_, final) = calls["fit_eraser"]
    (_, before, held, _), (_, after, _, _) = calls["_judge"]
    author = dict(zip(rows["text"].str.lower(), rows["author"], strict=True))
    fitted, judged = (set(part["text"].str.lower().map(author)) for part in (trial, held))
    assert not fitted & judged and len(trial) + len(held) == len(final) == len(rows)
    assert f"Left out {len(rows)} rows" in report["notes"][0]

    old, new = (NearestNeighbors(n_neighbors=10).fit(v).kneighbors()[1] for v in (before, after))
    changed = np.mean([len(set(a) - set(b)) / 10 for a, b in zip(old, new, strict=True)])
    assert report["neighbours_changed"] == pytest.approx(changed, abs=0.005) and changed > 0.05


def test_unit_length_does_not_bring_the_concept_back():
    c = np.arange(3000) % 2
    X = np.random.default_rng(0).normal(0.5, 1, (3000, WIDTH))
    X[:, 0] += 0.5 + 4 * c
    seen, new = np.split(normalize(X), [2000])
    erasers = [
        fit_eraser(seen, pd.DataFrame({"concept": c[:2000]}), is_unit=True),
        *(kind().fit(seen, concept=c[:2000]) for kind in (MeanProjection, Leace)),
    ]
    ours, once, offset = (leakage(normalize(e.transform(new)), c[2000:]).linear for e in erasers)
    assert ours < 0.57 < 0.6 < once < 0.8 < offset


def test_a_named_task_is_spared(source, tmp_path):
    """Nine comedies in ten are praised. Erasing the praise should leave the genre's word."""
    rows, kept = example_table(1800, kappa=0.9), {}
    twins = [re.sub("comedy|horror", genre, NEW[0]) for genre in ("comedy", "horror")]
    old = SentenceTransformer(str(source)).encode(twins)
    for task in (None, "genre"):
        report = erase(rows, source, out := tmp_path / str(task), "sentiment", task=task)
        new = SentenceTransformer(str(out / "model")).encode(twins)
        kept[task] = np.linalg.norm(new[0] - new[1]) / np.linalg.norm(old[0] - old[1])
    assert kept[None] < 0.8 < 0.9 < kept["genre"]
    assert report["after"]["task"]["linear"] > 0.9 and report["after"]["concept"]["within"]


def test_too_few_rows_is_said_first_with_how_many_it_takes(source, tmp_path, capsys):
    REVIEWS.groupby("genre").head(50).to_csv(file := tmp_path / "few.csv")
    assert run(file, "--model", source, "--out", tmp_path) == 0
    first, second, *_ = capsys.readouterr().out.splitlines()
    assert first == "Outcome: too few rows" and f"about {16 * WIDTH} like them" in second


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_the_rows_needed_leave_the_best_linear_probe_at_60_percent(share):
    """For normal classes that probe is known: its accuracy is Φ(half their Mahalanobis gap)."""
    rng, width = np.random.default_rng(0), 100
    scales, gap = rng.lognormal(size=width), 8 * np.eye(width)[0]
    needed = rows_needed(width, np.arange(1000) < 1000 * share)

    def best_probe(rows):
        c = np.arange(rows) < rows * share
        X = (rng.normal(size=(rows, width)) + np.outer(c, gap)) * scales
        A = MeanProjection().fit(X, concept=c).to_linear(torch.float64).weight.numpy() * scales
        return stats.norm.cdf(np.linalg.norm(np.linalg.pinv(A, 1e-9) @ A @ gap) / 2)

    assert np.mean([best_probe(needed) for _ in range(5)]) == pytest.approx(0.6, abs=0.01)
    assert best_probe(needed // 4) > 0.66


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t[:30], {}, r"too few rows .* about 2\d\d different texts"),
        (lambda t: t.assign(by=t.index % 6), {"groups": "by"}, "as many groups"),
        (lambda t: t.assign(genre=18 + t.index % 17), {}, "Cut a quantity"),
        (lambda t: t.assign(genre=t["text"]), {}, "the limit is 250"),
        (lambda t: t.assign(genre="one"), {}, "rows of another class"),
        (lambda t: t, {"task": "genre"}, "the same task label"),
        (lambda t: t.assign(one="x"), {"task": "one"}, "two classes of 'one'"),
    ],
)
def test_a_table_that_cannot_be_erased_is_refused(source, tmp_path, change, options, cause):
    with pytest.raises(InputError, match=cause):
        erase(change(REVIEWS), source, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_no_input_or_model_is_written_over(source, tmp_path):
    REVIEWS.to_csv(file := tmp_path / "erase.json")
    (tmp_path / "full/model").mkdir(parents=True)
    for out, cause in [
        (tmp_path, "is an input"),
        (source / "inside", "would change"),
        (tmp_path / "full", "already has a model"),
    ]:
        with pytest.raises(InputError, match=cause):
            erase(file, source, out)
    with pytest.raises(InputError, match="no sentence-embedding model that can be read"):
        erase(file, tmp_path / "full", tmp_path / "out")


@pytest.mark.parametrize("fault", ["full disk", "wrong weights"])
def test_a_model_that_is_not_saved_right_leaves_nothing(source, tmp_path, monkeypatch, fault):
    save = SentenceTransformer.save

    def faulty(encoder, *arguments, **options):
        encoder[-2].linear.bias += 0.1
        save(encoder, *arguments, **options)
        if fault == "full disk":
            raise Exception("No space left on device")

    monkeypatch.setattr(SentenceTransformer, "save", faulty)
    with pytest.raises((OSError, InputError), match=r"so nothing was|was not kept"):
        erase(REVIEWS[:100], source, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_without_the_extra_the_command_names_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.delitem(sys.modules, "repro.embeddings")
    assert run("file", "--model", "name", "--out", tmp_path) == 2
    assert "pip install '.[embeddings]'" in capsys.readouterr().err
