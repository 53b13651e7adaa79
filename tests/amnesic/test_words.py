from repro.amnesic._examples import Columns, labelled_words

TABLE = """\
sentence,form,shape,number
1,Rain,Xxxx,Sing
,fell,xxxx,_
,NATO,XXXX,Sing
2,Boats,Xxxx,Plur
,drift,xxxx,
"""


def read(tmp_path, name):
    (file := tmp_path / "words.csv").write_text(TABLE)
    return labelled_words(file, file, Columns(name), seed=0)["test"]


def test_case_parts_classes_and_a_first_word_names_its_sentence(tmp_path):
    words = read(tmp_path, "shape")
    assert words["concept"].tolist() == ["Xxxx", "xxxx", "XXXX", "Xxxx", "xxxx"]
    assert words["sentence"].tolist() == [0, 0, 0, 1, 1]


def test_an_underscore_is_no_label(tmp_path):
    assert read(tmp_path, "number")["concept"].isna().tolist() == [False, True, False, False, True]
