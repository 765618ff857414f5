"""Only the answer is graded: not reasoning, and not commentary."""

import pytest

from bancada import Prompt
from bancada.errors import Crashed
from bancada.models.thinking import no_answer, without_thinking
from tests.loopback import Reply
from tests.models.helpers import ANTHROPIC, CHAT, REPLIES, RESPONSES, ask, rows_of
from tests.systems.helpers import output_of

EVAL = """
from bancada import Eval, Prompt
from bancada.graders import contains, excludes
e = Eval("e", cases="cases.jsonl", system=Prompt("{model}", max_tokens=20), graders=[{grader}])
"""


def test_reasoning_in_the_text_is_not_graded(project, server):
    rows = {row["input"]: row for row in rows_of("think-replies.jsonl")}
    server.script = lambda request: Reply(rows[request.user]["reply"], stop=rows[request.user]["finish_reason"])
    project.write("cases.jsonl", (REPLIES / "think-replies.jsonl").read_text())
    project.write("e_eval.py", EVAL.format(model=CHAT, grader='contains("{{ must_say }}")'))
    statuses = {case["id"]: case["trials"][0]["status"] for case in project.bancada("run", "--json").json["cases"]}
    assert statuses == {row["id"]: row["right"] for row in rows.values()}


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think></think>fatura", "fatura"),
        ("Um boleto.</think>fatura", "fatura"),
        ("Um boleto. </think>\n\nfatura", "fatura"),
        ("<think>um boleto </think> fatura", "fatura"),
        ("<think>They ask about `</think>`.\n</think>\nIt is `</think>`.", "It is `</think>`."),
    ],
)
def test_reasoning_is_taken_off_however_it_is_spaced(text, answer):
    assert without_thinking(text) == answer


@pytest.mark.parametrize(
    "text",
    [
        '{"reason": "It shows a stray </think> tag.", "verdict": "fail"}',
        '{"reason": "It ends in x</think>", "verdict": "fail"}',
        "Write it so:\n```\n</think>\n```",
        "Write <think>this</think> and then the answer.",
        "  fatura\n",
    ],
)
def test_a_tag_that_the_answer_quotes_stays(text):
    assert without_thinking(text) == text


@pytest.mark.parametrize("model", [ANTHROPIC, CHAT, RESPONSES])
def test_a_cap_that_went_to_thinking_is_named(server, model):
    server.script = [Reply(None, thinking="Hum", stop="cut_off", usage=(9, 20)), Reply("fat", stop="cut_off")]
    assert "all of max_tokens on thinking (20 tokens)" in no_answer(ask(model))
    assert no_answer(ask(model)) is None


def test_a_reply_with_no_answer_fails_though_it_breaks_no_rule(project, server):
    server.script = Reply(None, thinking="Hum", stop="cut_off")
    project.jsonl("cases.jsonl", [{"input": "a"}, {"input": "b"}])
    project.write("e_eval.py", EVAL.format(model=ANTHROPIC, grader='excludes("cupom")'))
    ran = project.bancada("run", "--json")
    trial = ran.json["cases"][0]["trials"][0]
    assert (ran.code, trial["status"]) == (1, "failed")
    assert "max_tokens on thinking" in trial["error"]


def message(text, phase):
    return {"type": "message", "role": "assistant", "phase": phase, "content": [{"type": "output_text", "text": text}]}


def test_commentary_is_not_part_of_the_answer(server):
    call = {"type": "function_call", "call_id": "c", "name": "buscar", "arguments": "{}"}
    server.script = [
        Reply(body={"status": "completed", "output": [message("I will check.", "commentary"), last]})
        for last in (message("ok", "final_answer"), call)
    ]
    assert output_of(Prompt(RESPONSES)) == "ok"
    assert output_of(Prompt(RESPONSES)) == [{"name": "buscar", "arguments": {}}]


def test_text_before_a_server_tool_is_not_part_of_the_answer(server):
    blocks = [
        {"type": "text", "text": "I will search."},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "capital"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
        {"type": "text", "text": "It is "},
        {"type": "text", "text": "Brasília", "citations": []},
    ]
    server.script = Reply(body={"type": "message", "role": "assistant", "content": blocks, "stop_reason": "end_turn"})
    assert output_of(Prompt(ANTHROPIC)) == "It is Brasília"


def test_a_reply_that_broke_its_schema_is_the_systems_failure(server):
    server.script = Reply("{}", stop="schema_enforcement_failed")
    with pytest.raises(Crashed, match="did not fit the schema"):
        output_of(Prompt(ANTHROPIC))
