import json
from pathlib import Path

import pytest

from bancada.cases.source import CaseFile
from tests.curation.waiting import waiting_cases

QUESTION = "Sou ana@exemplo.com, cadê o boleto?"
USER = {"role": "user", "content": QUESTION}
SYSTEM = {"role": "system", "content": "Classifique."}
CHAT = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "fatura"}}]}
CLAUDE = {"type": "message", "role": "assistant", "content": [{"type": "thinking"}, {"type": "text", "text": "fatura"}]}
RESPONSES = {
    "output": [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "fatura"}]}]
}
ASKED = [{"role": "user", "parts": [{"type": "text", "content": QUESTION}]}]
ANSWERED = [{"role": "assistant", "parts": [{"type": "text", "content": "fatura"}], "finish_reason": "stop"}]


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": typed(item)} for key, item in value.items()]}}
    return {"arrayValue": {"values": list(map(typed, value))}} if isinstance(value, list) else {"stringValue": value}


def otlp(*spans):
    listed = [{"spanId": "1", "attributes": typed(span)["kvlistValue"]["values"]} for span in spans]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": listed}]}]}


LOGS = {
    "plain": {"pergunta": QUESTION, "resposta": "fatura"},
    "plain with output": {"input": QUESTION, "output": "fatura", "label": "x"},
    "anthropic": {
        "request": {"model": "m", "system": "Classifique.", "messages": [USER], "headers": {"x-api-key": "segredo"}},
        "response": CLAUDE,
    },
    "chat": {"request": {"model": "m", "messages": [SYSTEM, USER]}, "response": CHAT},
    "chat as text": {"request": json.dumps({"messages": [USER]}), "response": json.dumps(CHAT)},
    "chat at the top": {"model": "m", "messages": [SYSTEM, USER], "api_key": "segredo", "response": CHAT},
    "batch": {"body": {"messages": [USER]}, "response": {"status_code": 200, "body": CHAT}},
    "transcript": {"messages": [SYSTEM, USER, {"role": "assistant", "content": "fatura"}]},
    "responses": {"request": {"model": "m", "instructions": "x", "input": QUESTION}, "response": RESPONSES},
    "otlp": otlp(
        {"http.method": "GET"},
        {"gen_ai.input.messages": json.dumps(ASKED), "gen_ai.output.messages": json.dumps(ANSWERED)},
    ),
    "otlp structured": otlp({"gen_ai.input.messages": ASKED, "gen_ai.output.messages": ANSWERED}),
    "indexed span": {
        "attributes": {
            "gen_ai.prompt.0.role": "user",
            "gen_ai.prompt.0.content": QUESTION,
            "gen_ai.completion.0.content": "fatura",
        }
    },
    "span events": {
        "attributes": {"gen_ai.system": "openai"},
        "events": [
            {"name": "gen_ai.user.message", "attributes": {"content": QUESTION}},
            {"name": "gen_ai.choice", "attributes": {"message": json.dumps({"content": "fatura"})}},
        ],
    },
}


def waiting(name):
    return waiting_cases(CaseFile(name), Path.cwd())


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("layout", ["jsonl", "json"])
def test_each_kind_of_log_gives_a_masked_question_with_a_suggestion_and_no_label(bancada, project, kind, layout):
    project.write(f"log.{layout}", json.dumps(LOGS[kind], indent=2 if layout == "json" else None))
    assert bancada("cases", "import", f"log.{layout}", "--out", "c.jsonl").code == 0
    (case,) = waiting("c.jsonl")
    assert (case.input, case.expected) == ("Sou [EMAIL_1], cadê o boleto?", None)
    assert case.extra["suggestion"] == "fatura"
    assert "segredo" not in project.read("c.jsonl")


def test_imported_cases_stay_outside_the_run_and_are_not_imported_twice(bancada, project, load, any_format):
    bancada("cases", "add", any_format, "--input", "Sou bia@exemplo.com", "--expected", "outro")
    texts = ["sou caio@exemplo.com", QUESTION, QUESTION.upper(), "Oi", " "]
    project.jsonl("log.ndjson", [{"id": "conversa-1", "mensagem": text, "resposta": "=1+1"} for text in texts])
    ran = bancada("cases", "import", "log.ndjson", "--out", any_format)
    assert "Imported 2 cases" in ran.out
    assert "2 duplicates" in ran.out
    assert "Skipped 1 row" in ran.err
    assert [case.input for case in load(any_format)] == ["Sou [EMAIL_1]"]
    assert [case.input for case in waiting(any_format)] == ["Sou [EMAIL_2], cadê o boleto?", "Oi"]
    before = Path(any_format).read_bytes()
    assert "Imported 0 cases" in bancada("cases", "import", "log.ndjson", "--out", any_format).out
    assert Path(any_format).read_bytes() == before


def test_a_column_is_the_label_only_by_a_plain_name_or_on_request(bancada, project, load):
    project.write("a.csv", "pergunta,resposta,gabarito\noi,x,outro\n")
    project.write("b.csv", "pergunta,resposta\nboleto,fatura\n")
    bancada("cases", "import", "a.csv", "--out", "c.yaml")
    bancada("cases", "import", "b.csv", "--out", "c.yaml", "--column", "expected=resposta")
    assert [case.expected for case in load("c.yaml")] == ["outro", "fatura"]


def test_an_agents_calls_for_one_question_are_one_case_with_its_last_answer(bancada, project):
    tool = {"role": "assistant", "content": [{"type": "tool_use", "name": "buscar", "input": {}}]}
    result = {"role": "user", "content": [{"type": "tool_result", "content": "achei"}]}
    chat = [USER, {"role": "assistant", "content": "Qual mês?"}, {"role": "user", "content": "março"}]
    picture = {"role": "user", "content": [{"type": "image", "source": {}}, {"type": "text", "text": "e esta?"}]}
    calls = [([USER], tool), ([USER, tool, result], CLAUDE), (chat, {"error": {"type": "x"}}), ([picture], CLAUDE)]
    project.jsonl("log.jsonl", [{"request": {"messages": asked}, "response": reply} for asked, reply in calls])
    assert "Skipped 1 row" in bancada("cases", "import", "log.jsonl", "--out", "c.csv").err
    first, second = waiting("c.csv")
    assert first.extra["suggestion"] == "fatura"
    assert [turn["content"] for turn in second.input][1:] == ["Qual mês?", "março"]
    assert "suggestion" not in second.extra


def test_a_log_without_content_or_that_is_its_own_target_is_refused(bancada, project):
    project.jsonl("spans.jsonl", [otlp({"gen_ai.request.model": "m"})])
    project.jsonl("log.jsonl", [{"input": "a"}])
    assert "capture message content" in bancada("cases", "import", "spans.jsonl", "--out", "c.jsonl").err
    assert bancada("cases", "import", "log.jsonl", "--out", "log.jsonl").code == 2


@pytest.mark.parametrize("command", [("import",), ("sample", "--size", 1)])
def test_a_column_is_masked_by_its_own_name_whatever_role_it_takes(bancada, project, load, command):
    project.write("log.csv", "cliente;chamado;cep;resposta\nAna Souza;52998224725;01310100;Olá Ana\n")
    roles = ("--column", "id=cliente", "--column", "input=chamado", "--column", "expected=cep")
    named = ("--mask-column", "cliente", "--mask-column", "resposta")
    assert bancada("cases", *command, "log.csv", "--out", "c.jsonl", *roles, *named).code == 0
    (case,) = load("c.jsonl")
    assert (case.id, case.input, case.expected) == ("[CLIENTE_1]", "[CPF_1]", "[CEP_1]")
    assert case.extra == {"suggestion": "[RESPOSTA_1]"}


def test_importing_again_does_not_bring_back_a_name_that_another_row_gave_away(bancada, project):
    project.write("log.csv", "nome,mensagem\nAna Souza,oi\nBia Lima,sou a mãe de Ana Souza\n")
    for _ in range(2):
        ran = bancada("cases", "import", "log.csv", "--out", "c.csv", "--mask-column", "nome")
    assert "Imported 0 cases" in ran.out
    assert "Ana" not in project.read("c.csv")


def test_a_log_may_hold_what_python_and_javascript_write_though_json_forbids_it(bancada, project, load):
    Path("log.jsonl").write_text('{"input": "fim \\ud83d", "expected": "x", "nota": NaN}\n', encoding="utf-8")
    assert bancada("cases", "import", "log.jsonl", "--out", "c.jsonl").code == 0
    assert [(case.input, case.extra) for case in load("c.jsonl")] == [("fim \ufffd", {})]
    assert bancada("cases", "audit", "log.jsonl").code == 2
