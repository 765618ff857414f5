from hypothesis import given
from hypothesis import strategies as st

from bancada.analysis.diffs import diff_versions
from bancada.analysis.word_diff import word_diff
from bancada.records.runs import Version

texts = st.lists(st.sampled_from(["total", "ação", " ", " ", "\n", ",", ".", "a", "\r\n"]), max_size=30).map("".join)


def test_an_added_phrase_is_marked_word_by_word():
    pieces = word_diff("Extraia o valor total.", "Extraia o valor total, com duas casas decimais.")
    assert pieces == [("same", "Extraia o valor total"), ("added", ", com duas casas decimais"), ("same", ".")]


def test_neighbouring_words_read_as_one_change():
    assert word_diff("em uma palavra só", "em duas frases só")[1:3] == [
        ("removed", "uma palavra"),
        ("added", "duas frases"),
    ]


@given(texts, texts)
def test_the_pieces_spell_both_texts(old, new):
    pieces = word_diff(old, new)
    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new


def test_a_long_prompt_is_shown_around_its_change():
    old = "\n".join(f"Regra {n}: responda." for n in range(200))
    new = old.replace("Regra 90: responda", "Regra 90: explique")
    [change] = diff_versions(
        Version("a", {"instructions": old}), Version("b", {"instructions": new}), {}, {}.get
    ).changes
    assert change.pieces == [("same", "…Regra 90: "), ("removed", "responda"), ("added", "explique"), ("same", ".…")]


def test_a_file_whose_text_is_unknown_is_still_named():
    diff = diff_versions(Version("a", files={"app.py": "1", "x": "3"}), Version("b", files={"app.py": "2"}), {}, {}.get)
    assert [(change.name, change.how) for change in diff.changes] == [("app.py", "changed"), ("x", "removed")]
    assert "after/app.py" in diff.unified
