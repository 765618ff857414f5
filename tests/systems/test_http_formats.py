"""Streams, forms, sessions, and what a service says beside its answer."""

import email
import json
from urllib.parse import parse_qs

import pytest

from bancada import Case, Http, Output
from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.models import retry
from tests.loopback import Reply
from tests.models.helpers import REPLIES
from tests.systems.helpers import output_of, ready

SSE, NDJSON = "text/event-stream; charset=utf-8", "application/x-ndjson"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}

pytestmark = pytest.mark.usefixtures("quick_retries")


def stream(content, kind=SSE):
    return Reply(body=content.encode() if isinstance(content, str) else content, headers={"content-type": kind})


def events(*items):
    return "".join(f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n" for item in items)


@pytest.mark.parametrize(
    ("name", "kind", "output"),
    [
        ("stream-split-word.sse", SSE, None),
        ("stream-split-word.sse", SSE, "choices.0.delta.content"),
        ("stream-split-word.sse", "text/plain", None),
        ("stream-split-word.ndjson", NDJSON, None),
        ("stream-split-word.ndjson", NDJSON, "message.content"),
        ("stream-split-word.ndjson", "application/json", None),
    ],
)
def test_the_pieces_of_a_stream_are_joined(server, name, kind, output):
    server.script = stream((REPLIES / name).read_bytes(), kind)
    assert output_of(Http(server.url, output=output)) == "Use the coupon SPRING at checkout."


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/chat/completions", "/v1/responses"])
def test_a_service_may_pass_on_a_providers_stream(server, path):
    server.script = Reply("o cupom", thinking="Hum.")
    assert output_of(Http(server.url + path, body={"stream": True, "input": "{{ input }}"})) == "o cupom"


@pytest.mark.parametrize(
    ("content", "output", "answer"),
    [
        (events("São", " 4", "2", ' "reais"', "[DONE]"), None, 'São 42 "reais"'),
        (events('"a\\n"', '"b"'), None, "a\nb"),
        (": hello\r\n\r\ndata: um\r\ndata: dois\r\n\r\nevent: ping\r\ndata: 1\r\n\r\n", None, "um\ndois"),
        (events("a\u2028b", "c"), None, "a\u2028bc"),
        ("event: status\ndata: lendo\n\nevent: token\ndata: fatura\n\n", "token", "fatura"),
        (events({"t": "1"}, {"t": "1"}, {"t": "1"}, {"usage": 3}), "t", "111"),
        (events({"t": "O"}, {"t": "O cu"}, {"t": "O cupom"}), "t", "O cupom"),
        (events({"t": "O cu"}, {"t": "pom"}, {"t": "O cupom"}), "t", "O cupom"),
        (events({"status": "lendo"}, {"r": {"a": 2}}), "r", {"a": 2}),
        (events({"type": "reasoning-delta", "delta": "x"}, {"type": "text-delta", "delta": "oi"}), None, "oi"),
        (events({"candidates": [{"content": {"parts": [{"text": "o"}, {"text": "i"}]}}]}), None, "oi"),
        (events({"type": "tool_result", "error": "no order"}, {"t": "Não achei"}), "t", "Não achei"),
    ],
)
def test_other_shapes_of_stream(server, content, output, answer):
    server.script = stream(content)
    assert output_of(Http(server.url, output=output)) == answer


def test_a_line_that_starts_like_an_event_is_still_text(server):
    server.script = stream("data: 12/03/2026\n", "text/plain")
    assert output_of(Http(server.url)) == "data: 12/03/2026\n"


@pytest.mark.parametrize(
    ("content", "output", "error", "said"),
    [
        ((REPLIES / "stream-with-error-event.sse").read_text(), None, Unscored, "No worker is free"),
        (events("Vou ver") + "event: error\ndata: KeyError: pedido\n\n", None, Crashed, "KeyError: pedido"),
        (events({"t": "Vou"}, {"error": "boom"}), "t", Crashed, "boom"),
        (events({"choices": [{"delta": {"content": "Vou"}, "finish_reason": None}]}), None, Unscored, "ended before"),
        (events({"response": "Vou", "done": False}), None, Unscored, "ended before"),
        (events({"t": "Vou"}) + 'data: {"t": "cup', "t", Unscored, "ended before"),
        (events({"tok": "Vou"}), None, Halt, r'Set output.*"tok"'),
        ("event: status\ndata: lendo\n\nevent: token\ndata: fatura\n\n", None, Halt, "token: fatura"),
        (events({"tok": "Vou"}), "text", Crashed, 'no text at "text"'),
        (events({"d": {"t": "cupom"}}, {"d": {}}), "d", Crashed, 'no text at "d"'),
        ("", None, Crashed, "no events"),
    ],
)
def test_a_stream_without_a_whole_answer_is_never_graded(server, monkeypatch, content, output, error, said):
    monkeypatch.setattr(retry, "THROTTLED_TRIES", 2)
    server.script = stream(content)
    with pytest.raises(error, match=said) as caught:
        output_of(Http(server.url, output=output))
    assert caught.type is error


def test_json_lines_that_are_labelled_as_text_and_cut_short_are_not_graded(server):
    server.script = stream('{"response": "o cu"}\n{"response": "pom', "text/plain")
    with pytest.raises(Unscored, match="ended before"):
        output_of(Http(server.url))


def test_a_conversation_keeps_one_session_and_shows_the_services_tools(project, server):
    server.script = lambda request: Reply(body={"a": "ok", "tools": [CALL] if request.body["q"] == "b" else []})
    project.jsonl("cases.jsonl", [{"input": ["a", "b"]}])
    project.write(
        "e_eval.py",
        f"""
        from bancada import Conversation, Eval, Http
        from bancada.graders import tools_not_called
        body = {{"id": "{{{{ session }}}}", "q": "{{{{ input[-1].content }}}}"}}
        service = Http("{server.url}", body=body, output="a", tool_calls="tools")
        e = Eval("e", cases="cases.jsonl", system=Conversation(service), graders=[tools_not_called("buscar")])
        """,
    )
    (case,) = project.bancada("run", "--json", "--repeats", 3).json["cases"]
    assert [trial["status"] for trial in case["trials"]] == ["failed"] * 3
    said = {}
    for request in server.requests:
        said.setdefault(request.body["id"], []).append(request.body["q"])
    assert len(said) >= 3
    assert all(turns == ["a", "b"] for turns in said.values())


def test_a_credential_that_is_split_between_events_is_hidden(server):
    server.script = stream(events("é s3gredo", "-longo"))
    assert output_of(Http(server.url, headers={"X-Api-Key": "s3gredo-longo"})) == "é [hidden]"


@pytest.mark.parametrize("body", [{"q": "{{ input }}", "n": [1, 2]}, "q={{ input }}&n=1&n=2"])
def test_a_body_is_sent_as_a_form(server, body):
    server.script = Reply(body="ok")
    output_of(Http(server.url, body=body, headers=FORM), "a & b")
    assert server.requests[0].body == b"q=a+%26+b&n=1&n=2"


def test_chat_messages_in_a_form_are_json(server):
    server.script = Reply(body="ok")
    messages = [{"role": "user", "content": "ação"}]
    output_of(Http(server.url, headers=FORM), messages)
    assert json.loads(parse_qs(server.requests[0].body.decode())["input"][0]) == messages


def test_a_multipart_form_uploads_the_file_without_its_name(server, tmp_path):
    server.script = Reply(body="ok")
    (tmp_path / "desconto.pdf").write_bytes(b"%PDF\xff")
    body, headers = {"q": "{{ input }}", "nota": "{{ file }}"}, {"content-type": "multipart/form-data"}
    output_of(Http(server.url, body=body, headers=headers), Case("ação\r\n--x", file=tmp_path / "desconto.pdf"))
    (request,) = server.requests
    form = email.message_from_bytes(f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode() + request.body)
    parts = [(part.get_filename(), part.get_payload(decode=True)) for part in form.get_payload()]
    assert parts == [(None, "ação\r\n--x".encode()), ("document.pdf", b"%PDF\xff")]


def test_a_plain_text_body_is_sent_without_quotes(server):
    server.script = Reply(body="ok")
    output_of(Http(server.url, body="Diga: {{ input }}", headers={"Content-Type": "text/plain"}), "ação")
    assert server.requests[0].body == "Diga: ação".encode()


def test_each_trial_has_one_session_of_its_own_that_stays_out_of_the_version(server):
    server.script = Reply(body="ok")
    body = {"id": "{{ session }}", "text": "{{ input[-1].content }}"}
    system = Http(server.url + "/{{ session }}", body=body, headers={"X-Session": "{{ session }}"})
    for _ in range(2):
        output_of(system, [{"role": "user", "content": "Oi"}, {"role": "user", "content": "Tchau"}])
    (first,), (second,) = ({r.path[1:], r.body["id"], r.headers["x-session"]} for r in server.requests)
    assert first != second
    assert server.requests[0].body["text"] == "Tchau"
    assert first not in str(system.parts())


def test_a_column_called_session_is_sent_as_it_is(server):
    server.script = Reply(body="ok")
    output_of(Http(server.url, body={"id": "{{ session }}", "q": "{{ input }}"}), Case("x", extra={"session": "s7"}))
    assert server.requests[0].body["id"] == "s7"


CALL = {"name": "buscar", "arguments": {"id": 7}}


@pytest.mark.parametrize(
    ("reply", "context", "tool_calls"),
    [
        (Reply(body={"a": "oi", "docs": [{"text": "x"}, {"text": "y"}], "tools": [CALL]}), ["x", "y"], [CALL]),
        (Reply(body={"a": "oi", "docs": [], "tools": None}), [], []),
        (Reply(body={"a": "oi"}), None, None),
        (stream(events({"docs": [{"text": "x"}]}, {"tools": CALL}, {"tools": [CALL]}, {"a": "oi"})), ["x"], [CALL] * 2),
    ],
)
def test_context_and_tool_calls_are_paths_into_the_reply(server, reply, context, tool_calls):
    server.script = reply
    system = Http(server.url, output="a", context="docs.*.text", tool_calls="tools")
    assert output_of(system) == Output("oi", context, tool_calls)
    assert {"context": "docs.*.text", "tool_calls": "tools"}.items() < system.parts().items()


def test_tool_calls_that_are_something_else_are_a_crash(server):
    server.script = Reply(body={"a": "oi", "tools": 2})
    with pytest.raises(Crashed, match="should list tool calls"):
        output_of(Http(server.url, output="a", tool_calls="tools"))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"body": "q={{ input }}"}, "Content-Type: application/x-www-form-urlencoded"),
        ({"body": "{{ input }}", "headers": FORM}, "name its fields"),
        ({"body": {"id": "{{ session }}"}}, "never uses the case"),
        ({"tool_calls": True}, "dotted path"),
    ],
)
def test_a_bad_setting_is_refused_before_any_call(options, said):
    with pytest.raises(InputError, match=said):
        ready(Http("http://127.0.0.1/", **options), Case("Olá"))


START, STEP_END = 'f:{"messageId":"m1"}\n', 'e:{"finishReason":"stop"}\n'
DATA_STREAM = (
    f'{START}g:"Hum."\n0:"Use o cu"\n2:[{{"n":1}}]\n0:"pom\\n\\"A\\""\n{STEP_END}d:{{"finishReason":"stop"}}\n'
)


@pytest.mark.parametrize("kind", ["text/plain; charset=utf-8", SSE])
@pytest.mark.parametrize("content", [DATA_STREAM, '0:"Use o cu"\r\n0:"pom\\n\\"A\\""\r\n', '0:"Use o cupom\\n\\"A\\""'])
def test_vercels_older_data_stream_is_joined(server, content, kind):
    server.script = stream(content, kind)
    assert output_of(Http(server.url)) == 'Use o cupom\n"A"'


def test_a_data_stream_shows_its_tool_calls(server):
    server.script = stream('9:{"toolCallId":"1","toolName":"find","args":{"id":7}}\n0:"Achei"\n', "text/plain")
    called = [{"name": "find", "arguments": {"id": 7}}]
    assert output_of(Http(server.url, tool_calls="tool_call")) == Output("Achei", None, called)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ('0:"Use"\n3:"An error occurred."\n', Crashed),
        ('3:"An error occurred."\n', Crashed),
        ('0:"Use"\nd:{"finishReason":"error"}\n', Crashed),
        (f'{START}0:"Use"\n', Unscored),
        ('0:"Use"\n0:" o cu', Unscored),
        ('0:"Us', Unscored),
    ],
)
def test_a_data_stream_that_broke_is_not_graded(server, content, error):
    server.script = stream(content, "text/plain")
    with pytest.raises(error):
        output_of(Http(server.url))


@pytest.mark.parametrize("text", ["3:45", "0:0 no placar", 'a:"sim" ou b:"não"', '2:"x"', "a:[1]\nb: 2\nc: 3"])
def test_text_that_starts_like_a_data_stream_is_still_text(server, text):
    server.script = stream(text, "text/plain")
    assert output_of(Http(server.url)) == text
