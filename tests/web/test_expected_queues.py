"""Answering questions and correcting labels, in Chromium."""

import datetime
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.web.browsing import TICKETS, read_rows, run_eval, support, write_rows
from tests.web.reviewing import CPF, tried, write_eval

pytestmark = pytest.mark.browser


def added_labels():
    return [row["expected"] for row in read_rows("cases.jsonl")[len(TICKETS) :]]


def test_letters_typed_outside_the_box_go_into_it_and_a_new_label_is_asked_about(review):
    support()
    tried("Vocês abrem hoje?", "Cadê a encomenda?", "Quero falar com alguém", output="fatura")
    queue = review("support", "questions")
    # Enter alone never makes the system's answer the label.
    queue.press("Enter", "Escape")
    queue.page.keyboard.type("dúvida de juke")
    expect(queue.box()).to_have_value("dúvida de juke")
    queue.press("Enter", "Enter")
    queue.shows('No case has the label "dúvida de juke"')
    assert added_labels() == []
    queue.press("+")
    queue.shows("Cadê a encomenda?")
    queue.page.keyboard.type("pedidoo\n")
    queue.page.get_by_role("button", name='Use "pedido"').click()
    queue.press("Enter")
    queue.shows("3 of 3")
    # The new label would sort first, and takes no other's key.
    expect(queue.page.locator(".form .chip")).to_have_text(["fatura1", "pedido2", "dúvida de juke3"])
    queue.page.reload()
    queue.press("2", "Enter")
    queue.shows("No question is waiting")
    assert added_labels() == ["dúvida de juke", "pedido", "pedido"]


def test_keeping_dismissing_and_correcting_are_each_undone_to_the_byte(review):
    support(wrong=["f1"])
    tried("Cadê a encomenda?", "teste")
    files = [Path("cases.jsonl"), Path("support.inbox.jsonl")]
    before = [file.read_bytes() for file in files]
    queue = review("support", "questions")
    queue.press("2", "Enter", "Delete", "Delete")
    queue.shows("No question is waiting")
    queue.press("Control+z", "Control+z")
    queue.shows("1 of 2")
    expect(queue.box()).to_have_value("")
    queue.page.get_by_role("link", name="Correct labels").click()
    queue.shows("Boleto 1")
    queue.press("2", "Enter")
    queue.saved()
    queue.page.get_by_role("button", name="Undo").click()
    expect(queue.box()).to_have_value("fatura")
    assert [file.read_bytes() for file in files] == before


def test_what_was_typed_stays_when_it_cannot_be_saved_and_after_a_skip(review):
    support(wrong=["f1", "f2"])
    queue = review("support", "labels")
    queue.press("2", "ArrowRight", "ArrowLeft")
    Path("cases.jsonl").rename("away")
    queue.press("Enter")
    queue.shows("Not saved.")
    Path("away").rename("cases.jsonl")
    queue.press("Enter")
    queue.saved()
    assert read_rows("cases.jsonl")[1]["expected"] == "pedido"


def test_a_stale_page_keeps_the_newer_field_and_asks_before_it_replaces_another_tabs(review):
    sheet = Path("c.csv")
    sheet.write_text("id,input,expected.cidade,expected.valor\na,nota,Recife,10\n")
    write_eval("[fields(valor=number())]", cases="c.csv")
    first, second = review("nf", "labels?case=a"), review("nf", "labels?case=a")
    sheet.write_text(sheet.read_text().replace("Recife", "Olinda"))
    first.save(valor="12")
    first.saved()
    second.save(valor="15")
    second.shows('someone changed valor to "12"')
    expect(second.box("cidade")).to_have_value("Olinda")
    expect(second.box("valor")).to_have_value("15")
    assert sheet.read_text().endswith("a,nota,Olinda,12\n")
    second.press("Enter")
    second.saved()
    assert sheet.read_text().endswith("a,nota,Olinda,15\n")


def test_a_number_is_read_as_the_grader_reads_it_and_only_the_field_that_disagrees_is_taken(review):
    expected = {"total": 900, "peso": 2.5, "taxa": 1.5, "chave": 10**43 + 1, "cpf": CPF}
    write_rows("cases.jsonl", [{"id": "a", "input": f"nota de {CPF}", "expected": expected}])
    answer = expected | {"peso": 1.234, "total": "900,00"}
    write_eval("[fields(total=number(','), peso=number(','), taxa=number())]", f"lambda _: {answer!r}")
    run_eval()
    queue = review("nf", "labels")
    expect(queue.page.locator(".box.wrong label")).to_have_text(["pesothe system disagrees"])
    queue.press("=")
    queue.save(total="1.500", taxa="1.500")
    queue.shows("1.500 could be 1500 or 1.5")
    queue.save(taxa="1,5")
    queue.saved()
    assert read_rows("cases.jsonl")[0]["expected"] == expected | {"total": 1500, "peso": 1.234}


def test_a_workbooks_numbers_and_dates_stay_numbers_and_dates(review):
    book = openpyxl.Workbook()
    book.active.append(["id", "input", "expected.valor", "expected.data"])
    book.active.append(["a", "nota", 10, datetime.date(2026, 3, 1)])
    book.save("c.xlsx")
    write_eval("[fields(valor=number(','), data=date(day_first=True))]", cases="c.xlsx")
    queue = review("nf", "labels?case=a")
    queue.save(valor="1.500", data="05/04/2026")
    queue.saved()
    assert list(openpyxl.load_workbook("c.xlsx").active.values)[1][2:] == (1500, datetime.datetime(2026, 4, 5))


def test_the_systems_answer_is_taken_as_the_grader_extracts_it(review):
    write_rows("cases.jsonl", TICKETS)
    write_eval(r"[label(extract=r'Classe: (\w+)')]", "lambda _: 'Fala de entrega. Classe: Pedido'")
    run_eval()
    queue = review("nf", "labels")
    queue.press("=", "Enter")
    queue.saved()
    assert read_rows("cases.jsonl")[0]["expected"] == "pedido"


def test_a_kept_question_shows_the_placeholders_that_the_file_gave_it(review):
    write_rows("cases.jsonl", [{"input": "Sou [CPF_3]", "expected": "[CPF_3]"}])
    write_eval("[exact()]")
    tried(f"Meu CPF é {CPF}", name="nf", output=CPF)
    queue = review("nf", "questions")
    queue.page.keyboard.type(f"CPF {CPF}\n")
    queue.saved()
    queue.press("ArrowLeft")
    queue.shows("Meu CPF é [CPF_4]")
    expect(queue.box()).to_have_value("CPF [CPF_4]")
    expect(queue.node).not_to_contain_text("[CPF_1]")
    queue.box().fill(CPF)
    queue.press("Enter")
    queue.saved()
    assert read_rows("cases.jsonl")[1]["expected"] == "[CPF_4]"


def test_a_fresh_import_gets_a_box_for_each_field_and_shows_the_columns_that_decide(review):
    others = {f"nota_{n}": "x" for n in range(6)}
    suggestion = '{"emitente": {"cidade": "Recife"}, "itens": ["a"]}'
    row = {"id": "a", "input": "nota", "uf": "PE", "needs_label": True, "suggestion": suggestion}
    write_rows("cases.jsonl", [row | others])
    write_eval("[fields(total=number(','))]", "lambda text, uf: {}")
    queue = review("nf", "questions")
    expect(queue.page.locator(".box label")).to_have_text(["emitente.cidade", "itensJSON", "total"])
    expect(queue.page.locator(".turns:visible")).to_have_text(["ufPE"])
    queue.press("=")
    queue.page.get_by_label("Name of another field").fill("serie")
    queue.press("Enter")
    queue.save(serie="A", total="9,90")
    queue.saved()
    expected = {"emitente": {"cidade": "Recife"}, "itens": ["a"], "total": "9,90", "serie": "A"}
    assert read_rows("cases.jsonl")[0]["expected"] == expected


def test_a_label_is_held_to_the_graders_of_its_own_case(review):
    rows = [
        {"id": "a", "input": "Quanto?", "expected": "10", "category": "preço"},
        {"id": "b", "input": "Quando?", "expected": "hoje", "category": "prazo"},
    ]
    write_rows("cases.jsonl", rows)
    write_eval("[only(number(), category='preço'), only(exact(), category='prazo')]")
    run_eval()
    queue = review("nf", "labels")
    queue.page.keyboard.type("uns mil\n")
    queue.shows("is not one number")
    queue.press("Escape", "ArrowRight")
    queue.page.keyboard.type("amanhã")
    queue.save(Category="prazoo")
    queue.page.get_by_role("button", name='Use "prazo"').click()
    queue.press("Enter")
    queue.saved()
    assert read_rows("cases.jsonl") == [rows[0], rows[1] | {"expected": "amanhã"}]


def test_a_queue_goes_on_past_a_batch_and_a_run_of_one_category(review, project, monkeypatch):
    monkeypatch.setattr("bancada.web.queues.BATCH", 2)
    support(wrong=["f1", "p1", "p2", "p3"])
    project.write(
        "support_eval.py", Path("support_eval.py").read_text().replace("1 do cartão': 'outro", "1 do cartão': 'fatura")
    )
    project.bancada("run", "--category", "fatura")
    queue = review("support", "labels")
    for name in ("p1", "p2", "p3"):
        expect(queue.page.locator(".queue h2 .id")).to_have_text(name)
        queue.press("ArrowRight")
    queue.shows("3 that you skipped or left unchanged are still in the queue")


def test_a_tried_question_is_still_there_when_its_imported_row_is_dismissed(review):
    support()
    write_rows("cases.jsonl", [*TICKETS, {"id": "new", "input": "Cadê a encomenda?", "needs_label": True}])
    tried("Cadê a encomenda?", output="pedido")
    queue = review("support", "questions")
    queue.shows("1 of 1")
    expect(queue.page.locator(".queue h2 .tag")).to_have_text(["imported", "tried by hand"])
    queue.press("Delete", "Delete")
    queue.shows("2 of 2")
    queue.press("=", "Enter")
    queue.shows("No question is waiting")
    assert added_labels() == ["pedido"]


def test_of_two_rows_with_one_input_the_other_still_waits_after_a_correction(app, review):
    rows = [{"input": "Oi", "expected": "a"}, {"input": "Oi", "expected": "b"}]
    write_rows("cases.jsonl", rows)
    write_eval("[exact()]")
    run_eval()
    queue = review("nf", "labels")
    queue.press("=", "Enter")
    queue.saved()
    queue.page.reload()
    expect(queue.box()).to_have_value("b")
    # By hand, where nothing keeps the other row's id.
    write_rows("cases.jsonl", rows[1:])
    assert [item["form"][0]["text"] for item in app.get("review/labels", eval="nf")["items"]] == ["b"]
