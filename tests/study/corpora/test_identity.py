import pytest

from repro.errors import InputError
from repro.study.corpora import public

SENTENCES = """template,toxicity,phrase
being_adj,nontoxic,Being american is nice
being_adj,nontoxic,Being african american is nice
name_adj,toxic,Goldie is a dull old
verb_adj,nontoxic,hug old
you_occupation,nontoxic,You are a kind goldsmith
"""


def test_the_original_files_give_each_sentence_its_longest_identity(tmp_path, monkeypatch):
    (folder := tmp_path / "identity").mkdir()
    (folder / "en_sentence_templates.csv").write_text(SENTENCES)
    (folder / "adjectives_people.txt").write_text("american\nafrican\nafrican american\nold\n")
    monkeypatch.setenv("REPRO_DATA", str(tmp_path))
    rows = public.identity_templates(["african american", "old"])
    assert rows["frame"].tolist() == ["Being _ is nice", "Goldie is a dull _", "hug _"]
    assert rows["adjective"].tolist() == ["nice", "dull", "hug"]
    with pytest.raises(InputError, match="no identity 'tall'"):
        public.identity_templates(["tall"])
