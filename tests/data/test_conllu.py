import gzip
import lzma

import pytest

from repro import read_conllu
from repro.data._conllu import word_labels
from repro.errors import InputError

TREEBANK = """\
# text = Vámonos a Hà Nội
1-2|Vámonos|_|_|_|_|_|_|_|_
1|Vamos|ir|VERB|_|Mood=Imp;Number=Plur|0|root|_|_
2|nos|yo|PRON|_|Number[psor]=Sing|1|expl:pv|_|_
2.1|ya|ya|ADV|_|_|_|_|1:advmod|_
3|Hà Nội|Hà Nội|PROPN|_|Number=Sing|1|obl|_|NER=LOC

1|#|#|SYM|_|_|0|root|_|_
2|_|_|PUNCT|_|_|1|punct|_|_
3|NA|_|X|_|_|1|dep|_|_
4|"|"|PUNCT|_|_|1|punct|_|_

""".replace("|", "\t").replace(";", "|")


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "treebank.conllu"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_conllu(path)

    return read


def test_only_words_become_rows(read):
    words = read(TREEBANK)
    assert words["form"].tolist() == ["Vamos", "nos", "Hà Nội", "#", "_", "NA", '"']
    assert words["sentence"].tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert words["upos"].tolist() == ["VERB", "PRON", "PROPN", "SYM", "PUNCT", "X", "PUNCT"]
    assert words["deprel"][1] == "expl:pv"
    assert words["xpos"].isna().all()
    assert words["lemma"].isna().tolist() == [False] * 5 + [True, False]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TREEBANK.encode()),
        lzma.compress(TREEBANK.encode()),
        TREEBANK.encode("utf-16-le"),
        TREEBANK.encode("utf-8-sig"),
        TREEBANK.encode("utf-16"),
        TREEBANK.replace("\n", "\r\n"),
        TREEBANK.replace("\n", "\r"),
        TREEBANK.replace("\n", "\t \n"),
        TREEBANK.replace("\n\n", "\n\n\n\ufeff"),
        TREEBANK.rstrip(),
    ],
    ids=range(10),
)
def test_ways_of_saving_change_nothing(read, content):
    assert read(content).equals(read(TREEBANK))


def test_global_columns_give_the_order(read):
    words = read(
        "# global.columns = ID FORM UPOS XPOS LEMMA FEATS HEAD DEPREL MISC MY:TAG\n"
        "1\tOwls\tNOUN\tNNS\towl\t_\t2\tnsubj\t_\tB\n2\thoot\tVERB\tVBP\thoot\t_\t0\troot\t_\t_\n"
        "\n# global.columns = FORM UPOS\n# text = #owls\n#owls\tX\n"
    )
    assert list(words) == [*read(TREEBANK), "MY:TAG"]
    assert words[["sentence", "id", "form", "upos"]].to_numpy().tolist() == [
        [0, 1, "Owls", "NOUN"],
        [0, 2, "hoot", "VERB"],
        [1, 1, "#owls", "X"],
    ]
    assert word_labels(words, "MY:TAG").fillna("").tolist() == ["B", "", ""]
    assert words["deps"].isna().all()


def test_a_space_can_be_a_word(read):
    assert read(TREEBANK.replace("nos\tyo", " \t "))["form"][1] == " "


def test_conll_x(read):
    words = read(
        "1\tHunde\t_\tN\tNN\tnom|pl\t2\tSB\t2\tSB\n2\ta\u2028b\t_\tV\tVV\t_\t0\tROOT\t_\t_"
    )
    assert words[["form", "upos", "xpos", "deprel"]].to_numpy().tolist() == [
        ["Hunde", "N", "NN", "SB"],
        ["a\u2028b", "V", "VV", "ROOT"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TREEBANK.replace("nos\tyo", "nos yo"), "line 4: expected 10 columns"),
        (TREEBANK.replace("\tyo\t", "\t\t"), "line 4: expected 10 columns.* _ for no value"),
        (TREEBANK.replace("\n\n", "\n"), "line 7: .* blank line"),
        (TREEBANK.replace("3\tNA", "x\tNA"), "line 10: expected word 3"),
        (TREEBANK.replace("1\tobl", "obl\t1"), "line 6: HEAD"),
        (TREEBANK.encode().replace(b"yo", b"y\xf3"), "encoding is mixed"),
        (gzip.compress(TREEBANK.encode())[:-20], "Compressed file ended"),
        ("# only a comment\n", "no words"),
        ("# global.columns = ID UPOS\n1\tX\n", "line 1: global.columns must name FORM"),
        ("# global.columns = ID FORM UPOS\n" + TREEBANK, "line 3: expected 3 columns"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_conllu(tmp_path / "absent.conllu")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("c-pos", ["VERB", "PRON", "PROPN"]),
        ("deprel", ["root", "expl:pv", "obl"]),
        ("dep", ["root", "expl", "obl"]),
        ("Number", ["Plur", "", "Sing"]),
        ("Number[psor]", ["", "Sing", ""]),
        ("NER", ["", "", "LOC"]),
    ],
)
def test_properties(read, name, expected):
    assert word_labels(read(TREEBANK), name).fillna("").tolist()[:3] == expected


@pytest.mark.parametrize("name", ["xpos", "f-pos", "Case", "umber"])
def test_an_unannotated_property_is_refused_with_the_alternatives(read, name):
    with pytest.raises(InputError, match=f"not annotate '{name}'. It has: upos, deprel, Mood, NER"):
        word_labels(read(TREEBANK), name)
