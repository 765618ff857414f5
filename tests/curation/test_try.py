from pathlib import Path

import pytest

from bancada.cli import try_
from bancada.curation.inbox import waiting
from bancada.errors import InputError

INBOX = Path("chat.inbox.jsonl")
FIXTURE = Path(__file__).parent.parent / "fixtures" / "formats" / "inbox-1.jsonl"


@pytest.fixture(autouse=True)
def chat(project):
    project.write("c.csv", "id,input,expected\nc1,Quero cancelar o pedido de [EMAIL_1],pedido\n")
    project.write(
        "chat_eval.py",
        """
        from bancada import Eval

        def answer(text):
            if text == "boom":
                raise ValueError("quebrou")
            return f"ouvi: {text}"

        chat = Eval("chat", cases="c.csv", system=answer)
        """,
    )


def test_the_system_gets_the_real_question_and_the_inbox_a_masked_one(bancada):
    for _ in range(2):
        ran = bancada("try", ".", "Sou ana@exemplo.com \x1b[2J")
    assert (ran.code, ran.out.splitlines()[0]) == (0, r"ouvi: Sou ana@exemplo.com \x1b[2J")
    assert len(waiting(INBOX)) == 1
    assert "ana@" not in INBOX.read_text(encoding="utf-8")


def test_a_covered_question_does_not_wait_but_a_near_one_does(bancada):
    assert "duplicate of case c1" in bancada("try", ".", "quero cancelar o pedido de bia@exemplo.com!").out
    assert bancada("try", ".", "Quero cancelar o pedido de bia@exemplo.com", "--expected", "outro").code == 2
    assert not INBOX.exists()
    assert "case c1" in bancada("try", ".", "Não quero cancelar o pedido de bia@exemplo.com").out
    assert len(waiting(INBOX)) == 1


def test_a_waiting_question_is_kept_or_dismissed_by_its_id_or_its_text(bancada, load):
    for question in ("Sou ana@exemplo.com", "dois", "três"):
        bancada("try", ".", question)
    first = waiting(INBOX)[0]
    assert first.id in bancada("try", ".").out
    assert bancada("try", ".", "--id", first.id, "--keep").code == 2
    bancada("try", ".", "--id", first.id, "--expected", "[EMAIL_1]")
    bancada("try", ".", "dois", "--expected", "outro")
    bancada("try", ".", "Três", "--dismiss")
    assert [(case.input, case.expected) for case in load("c.csv")[1:]] == [
        ("Sou [EMAIL_2]", "[EMAIL_2]"),
        ("dois", "outro"),
    ]
    assert not INBOX.exists()


@pytest.mark.parametrize(("typed", "cases", "left"), [("y\nfatura\n", 2, 0), ("n\n", 1, 0), ("\n", 1, 1), ("", 1, 1)])
def test_a_terminal_gets_the_offer_and_an_interrupt_loses_nothing(bancada, load, monkeypatch, typed, cases, left):
    monkeypatch.setattr(try_, "_at_a_terminal", lambda: True)
    bancada("try", ".", "boleto", stdin=typed)
    assert (len(load("c.csv")), len(waiting(INBOX))) == (cases, left)


def test_a_question_that_crashes_the_system_exits_1_and_waits(bancada):
    ran = bancada("try", ".", "boom")
    assert (ran.code, len(waiting(INBOX))) == (1, 1)
    assert "quebrou" in ran.out


def test_a_question_that_became_a_case_another_way_no_longer_waits(bancada, load):
    bancada("try", ".", "boleto")
    bancada("cases", "add", "c.csv", "--input", "Boleto", "--expected", "fatura")
    assert waiting(INBOX, load("c.csv")) == []


def test_the_first_inbox_format_opens_and_a_newer_one_is_refused():
    (question,) = waiting(FIXTURE)
    assert (question.input, question.output) == ("Meu CPF é [CPF_1], cadê o boleto?", "fatura")
    INBOX.write_text('{"format": 2, "input": "a"}\n')
    with pytest.raises(InputError, match="newer Bancada"):
        waiting(INBOX)


def test_one_question_with_other_variables_is_another_question(bancada, project, load):
    project.write("c.csv", "input,expected,loja\noi,x,sul\n")
    assert "Already covered" in bancada("try", ".", "oi", "--extra", "loja=sul").out
    for store in ("norte", "leste"):
        bancada("try", ".", "oi", "--extra", f"loja={store}")
    assert [question.extra["loja"] for question in waiting(INBOX, load("c.csv"))] == ["norte", "leste"]
    bancada("try", ".", "oi", "--extra", "loja=norte", "--dismiss")
    bancada("try", ".", "oi", "--extra", "loja=leste", "--expected", "y")
    assert not INBOX.exists()
