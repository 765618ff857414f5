"""The HTML report as a file."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from bancada import Case, Eval, Prompt
from bancada.graders import fields, number
from bancada.reports import html, page_calls, page_data
from bancada.reports.page_data import marked_difference
from bancada.store.runs import Store
from bancada.workflows.history import read_result
from tests.loopback import Loopback
from tests.web.browsing import HOSTILE, support

TEXTS = st.text("ab 1,\né", max_size=40)


def rendered():
    with Store() as store:
        return b"".join(html.render([read_result(store, store.find("latest"))])).decode()


def cases_in(page):
    return json.loads(re.search(r'(?s)class="run">(.*?)</script>', page)[1])["cases"]


def sides(pieces):
    return tuple("".join(text for kind, text in pieces if kind != left_out) for left_out in ("added", "removed"))


@given(TEXTS, TEXTS)
def test_the_marked_pieces_spell_both_values(expected, output):
    assert sides(marked_difference(expected, output)) == (expected, output)


def test_only_the_words_that_differ_are_marked():
    assert marked_difference("total de 900 reais", "total de 1000 reais") == [
        ("same", "total de "),
        ("removed", "900"),
        ("added", "1000"),
        ("same", " reais"),
    ]
    assert marked_difference("72", "A long line of reasoning. " * 20) is None


def test_a_long_output_is_marked_where_it_holds_the_expected_text_or_its_start():
    text = "O prazo de troca é de sete dias corridos. " * 8
    assert ("added", "Mas não sei. " * 200) in marked_difference(text, text + "Mas não sei. " * 200)
    assert marked_difference(text, text[:42]) == [("same", text[:42]), ("removed", text[42:])]


def test_two_long_words_with_little_in_common_are_marked_whole():
    words = "responsabilidades", "inconstitucionalmente"
    assert marked_difference(*words) == [("removed", words[0]), ("added", words[1])]


def test_very_long_values_are_marked_between_their_common_ends():
    common = "uma palavra " * 5000
    pieces = marked_difference(f"{common}sim {common}", f"{common}não {common}")
    assert [piece for piece in pieces if piece[0] != "same"] == [("removed", "sim"), ("added", "não")]
    assert sides(pieces)[1] == f"{common}não {common}"


def test_the_verdict_can_be_read_where_scripts_are_blocked():
    support(wrong=["p0", "p1", "p2", "p3", "p4", "p5"])
    plain = re.search(r"(?s)<main.*?</main>", rendered())[0]
    assert "support: FAIL" in plain
    assert "pedido passed 2/8 (25%), under the floor of 80%" in plain


def test_no_text_of_a_case_reaches_the_file_as_markup():
    support(rows=[{"id": HOSTILE, "input": HOSTILE, "expected": "x", "category": HOSTILE}], wrong=[HOSTILE])
    page = rendered()
    assert "<img" not in page
    assert "<!--" not in page
    assert cases_in(page)[0]["input"] == HOSTILE


def test_a_field_is_right_when_its_grader_says_so_and_long_numbers_stay_whole():
    key = 35261214200166000187550010000000046550000046
    case = Case("nota", {"total": "900,00", "chave": key})
    graders = [fields(total=number(decimal=","))]
    Eval("nf", cases=[case], system=lambda _: {"total": 900.0, "chave": key + 1}, graders=graders).run()
    total, wrong = cases_in(rendered())[0]["trials"][0]["fields"]
    assert total == {"name": "total", "expected": "900,00", "output": "900.0", "right": True}
    assert (wrong["right"], wrong["marks"]) == (False, [["same", str(key)[:-1]], ["removed", "6"], ["added", "7"]])


def test_a_prompt_is_written_once_however_many_calls_sent_it(monkeypatch):
    with Loopback("ok") as server:
        server.use(monkeypatch)
        system = Prompt("openai/a-model", instructions="Uma instrução longa.")
        Eval("many", cases=[(f"q{n}", "ok") for n in range(5)], system=system).run()
    assert rendered().count("Uma instrução longa.") == 1
    monkeypatch.setattr(page_calls, "SHARED_BYTES", 0)
    assert rendered().count("Uma instrução longa.") == 5


def test_a_row_of_the_app_is_short_and_the_case_itself_is_whole():
    Eval("long", cases=[("q" * 9000, "x")], system=str).run()
    with Store() as store:
        [result] = store.results(store.find("latest"))
    assert len(page_data.brief_case(result)["trials"][0]["output"]) == page_data.BRIEF
    assert len(page_data.whole_case(result)["trials"][0]["output"]) == 9000


def test_the_command_writes_a_masked_report_for_a_failing_run_and_can_write_it_again(project):
    support(rows=[{"id": "a", "input": "CPF 529.982.247-25", "expected": "fatura"}], wrong=["a"])
    for _ in range(2):
        assert project.bancada("show", "latest", "--report", "run.html").code != 2
    assert cases_in(project.read("run.html"))[0]["input"] == "CPF [CPF_1]"
    assert "529.982" not in project.read("run.html")
