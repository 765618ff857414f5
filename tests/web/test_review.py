"""What the review queue offers, and what it writes."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from bancada.cli import cli
from bancada.config.loading import find_evals
from bancada.config.plan import prepare
from bancada.curation import inbox
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.workflows.calibrate import Calibrator
from tests.web.browsing import TICKETS, read_rows, run_eval, support, write_rows

CPF = "529.982.247-25"
REPLIES = [f"Resposta {n}, {'boa' if n % 2 else 'seca'}" for n in range(8)]


def give(app, item, human):
    which = {name: item[name] for name in ("key", "run", "case") if name in item} | {"shown_human": item.get("human")}
    answer = app.post("review/verdict", eval="mails", human=human, **which)
    assert answer.status == 200, answer.body
    return answer.json


def outputs(app, **query):
    return app.get("review/outputs", eval="mails", **query)


def measured():
    return Calibrator(prepare(find_evals(["."])[0])).calibrate()


def typed(text):
    return [{"name": None, "text": text}]


def test_the_queue_is_the_same_whatever_the_judge_said(app, judged):
    seen = []
    for kind in ("boa", "seca"):
        report = judged(REPLIES, lambda text, kind=kind: kind in text)
        assert report["overall"]["rate"] == 0.5
        queues = [app.ask(f"review/{name}", eval="mails").body for name in ("outputs", "labels")]
        seen.append([body.replace(report["run"].encode(), b"RUN") for body in queues])
        shutil.rmtree(".bancada")
    assert seen[0] == seen[1]
    assert len(json.loads(seen[0][0])["items"]) == len(REPLIES)
    assert b"SEGREDO" not in seen[0][0]


def test_an_output_that_a_rule_stopped_is_not_offered(app, judged):
    judged(["Tome um desconto", "Bom dia"])
    assert [item["output"] for item in outputs(app)["items"]] == ["Bom dia"]


def test_labels_count_down_and_calibrate_reads_them(app, judged):
    judged(REPLIES, lambda text: "boa" in text)
    for item in outputs(app)["items"]:
        progress = give(app, item, "pass" if "boa" in item["output"] or "0" in item["output"] else "fail")
    assert (progress["have"], progress["needs"]) == ([5, 3], [25, 27])
    assert outputs(app)["items"] == []
    assert measured().counts == {"true_pass": 4, "false_fail": 1, "false_pass": 0, "true_fail": 3}


def test_a_label_is_masked_and_its_output_does_not_come_back(app, judged):
    judged([f"O CPF {CPF} está em dia", "Bom dia"])
    give(app, next(item for item in outputs(app)["items"] if CPF in item["output"]), "fail")
    assert read_rows("mails.labels.jsonl")[0]["output"] == "O CPF [CPF_1] está em dia"
    assert [item["output"] for item in outputs(app)["items"]] == ["Bom dia"]


def test_a_verdict_can_be_corrected_later(app, judged):
    judged([f"O CPF {CPF} está em dia"])
    give(app, outputs(app)["items"][0], "fail")
    [given] = outputs(app, labelled="true")["items"]
    assert given["human"] == "fail"
    assert give(app, given, "pass")["have"] == [1, 0]
    assert measured().counts["true_pass"] == measured().labels == 1


def test_a_row_typed_with_personal_data_is_not_counted_twice_by_a_correction(app, judged):
    judged(["Bom dia"])
    write_rows("mails.labels.jsonl", [{"input": f"CPF {CPF}", "output": "Oi", "human": "sim"}])
    [given] = outputs(app, labelled="true")["items"]
    answer = app.post("review/verdict", eval="mails", key=given["key"], human="fail", shown_human="pass")
    assert "cases mask" in answer.json["error"]
    assert outputs(app)["have"] == [1, 0]


def test_a_label_carries_the_columns_that_the_rubric_names(app, judged):
    judged(["Olá, Ana"], rubric="Chama {{ nome }} pelo nome.")
    [item] = outputs(app)["items"]
    assert item["columns"] == [["nome", "Ana"]]
    give(app, item, "pass")
    assert measured().labels == 1


def test_a_tried_question_becomes_a_masked_case_and_leaves_the_inbox(app):
    support()
    path = Path("support.inbox.jsonl").resolve()
    for question in (f"Meu CPF é {CPF}", "Só um teste"):
        inbox.put(path, Case(question), Masker(), output="outro")
    queue = app.get("review/questions", eval="support")
    first, second = queue["items"]
    assert queue["choices"] == {"": ["fatura", "pedido"]}
    assert (first["form"][0]["text"], first["form"][0]["offered"]) == ("", "outro")
    assert app.post("review/expected", eval="support", case=first["case"], inbox=True, expected=typed("fatura")).json
    assert app.post("review/dismiss", eval="support", case=second["case"], inbox=True).status == 200
    *_, added = rows = read_rows("cases.jsonl")
    assert (len(rows), added["input"], added["expected"]) == (len(TICKETS) + 1, "Meu CPF é [CPF_1]", "fatura")
    assert not path.exists()


def test_imported_questions_can_be_labelled_before_any_run(app):
    rows = [{"id": name, "input": f"Pergunta {name}", "needs_label": True, "suggestion": "x"} for name in "ab"]
    write_rows("cases.jsonl", rows)
    Path("new_eval.py").write_text("from bancada import Eval\nnew = Eval('new', cases='cases.jsonl', system=str)\n")
    assert app.get("review")["evals"] == [{"eval": "new", "place": ".", "questions": 2, "judges": []}]
    app.post("review/expected", eval="new", case="a", expected=typed("Pergunta a"))
    app.post("review/dismiss", eval="new", case="b")
    assert [(case["id"], case["rate"]) for case in run_eval()["cases"]] == [("a", 1)]
    assert "not waiting" in app.post("review/dismiss", eval="new", case="a").json["error"]


def test_a_corrected_label_leaves_the_queue(app):
    support(wrong=["f1", "p2"])
    assert [item["case"] for item in app.get("review/labels", eval="support")["items"]] == ["f1", "p2"]
    app.post("review/expected", eval="support", case="f1", expected=typed("outro"), confirmed=["outro"])
    assert read_rows("cases.jsonl") == [row | {"expected": "outro"} if row["id"] == "f1" else row for row in TICKETS]
    assert [item["case"] for item in app.get("review/labels", eval="support")["items"]] == ["p2"]


@pytest.fixture
def invoices():
    expected = {"total": 900, "chave": 10**43 + 1, "cupom": None, "obs": " a ", "itens": ["a"]}
    write_rows("nf.jsonl", [{"id": "nf", "input": "nota", "expected": expected}])
    Path("nf_eval.py").write_text(
        "from bancada import Eval\nfrom bancada.graders import fields, number\n"
        "nf = Eval('nf', cases='nf.jsonl', system=str, graders=[fields(total=number())])\n"
    )
    return expected


def corrected(app, **texts):
    [item] = app.get("review/labels", eval="nf", case="nf")["items"]
    form = [box | {"text": texts.get(box["name"], box["text"])} for box in item["form"]]
    return app.post("review/expected", eval="nf", case="nf", expected=form)


def test_correcting_one_field_keeps_the_others_and_their_types(app, invoices):
    assert corrected(app, total="850.5").status == 200
    assert read_rows("nf.jsonl")[0]["expected"] == invoices | {"total": 850.5}


@pytest.mark.parametrize("texts", [{"total": "uns mil"}, {"itens": '["a",'}])
def test_a_value_that_would_stop_every_run_is_refused(app, invoices, texts):
    assert next(iter(texts)) in corrected(app, **texts).json["error"]
    assert read_rows("nf.jsonl")[0]["expected"] == invoices


def test_a_spreadsheet_keeps_its_own_columns_and_spelling(app, project):
    Path("c.csv").write_bytes("id;chamado;certo\r\na;Não chegou;fatura\r\n".encode("cp1252"))
    project.write("app.py", "def classify(text):\n    return 'pedido'")
    flags = ("--cases", "c.csv", "--system", "app:classify", "--column", "input=chamado", "--column", "expected=certo")
    project.bancada("run", *flags)
    assert app.post("review/expected", eval="c", case="a", expected=typed("pedido")).json["item"]
    assert Path("c.csv").read_bytes() == "id;chamado;certo\r\na;Não chegou;pedido\r\n".encode("cp1252")


def test_an_eval_that_fails_to_import_is_named_and_the_others_still_show(app):
    support()
    Path("broken_eval.py").write_text("raise SystemExit('no key')")
    found = app.get("review")
    assert [row["eval"] for row in found["evals"]] == ["support"]
    assert "broken_eval.py failed to import" in found["problems"][0]["en"]


def test_reading_runs_imports_none_of_the_users_code(app):
    run = support()["run"]
    Path("support_eval.py").write_text("open('imported', 'w')")
    for route in ("evals", "history", "run", "case", "case-history", "compare", "compare/cases"):
        app.get(route, eval="support", run=run, before=run, case="f0")
    assert not Path("imported").exists()


def test_runs_of_one_case_do_not_push_the_other_outputs_out_of_the_queue(app, judged, monkeypatch):
    monkeypatch.setattr("bancada.web.verdicts.RUNS_BACK", 1)
    judged(["Antiga"])
    judged(["Bom dia", "Boa noite"])
    CliRunner().invoke(cli, ["run", "--case", "m0"])
    assert [item["output"] for item in outputs(app)["items"]] == ["Bom dia", "Boa noite"]
