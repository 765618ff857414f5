import asyncio
import email.utils
import importlib.util
import time

import pytest

from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.models import retry
from bancada.models.opening import open_model
from bancada.models.request import Request
from bancada.observing.hooks import observing
from bancada.records.calls import ToolCall, Usage
from tests.loopback import KEY, Loopback, Reply
from tests.models.helpers import ANTHROPIC, CHAT, RESPONSES, TURNS, ask

every_api = pytest.mark.parametrize("name", [ANTHROPIC, CHAT, RESPONSES])

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.mark.parametrize(
    ("name", "path", "body"),
    [
        (ANTHROPIC, "/v1/messages", {"system": "Seja breve.", "messages": TURNS, "max_tokens": 20}),
        (
            CHAT,
            "/v1/chat/completions",
            {"messages": [{"role": "system", "content": "Seja breve."}, *TURNS], "max_completion_tokens": 20},
        ),
        (
            RESPONSES,
            "/v1/responses",
            {"instructions": "Seja breve.", "input": TURNS, "max_output_tokens": 20, "store": False},
        ),
        (
            "ollama/llama3.2:1b",
            "/v1/chat/completions",
            {"messages": [{"role": "system", "content": "Seja breve."}, *TURNS], "max_tokens": 20},
        ),
    ],
)
def test_a_request_holds_only_what_the_user_set(server, name, path, body):
    call = ask(name, instructions="Seja breve.", max_tokens=20)
    (request,) = server.requests
    assert (request.path, request.body) == (path, {"model": name.partition("/")[2], **body})
    assert (call.instructions, call.messages, call.text) == ("Seja breve.", TURNS, "ok")


@every_api
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_is_read_past_its_thinking_with_cached_tokens_counted_once(server, trial, name, stream):
    server.script = Reply("ação", thinking="Hum.", usage=(10, 4), cached=90, model="the-snapshot")
    streaming = {"stream": True, "stream_options": {"include_usage": True}}
    call = ask(name, params=streaming if stream else {})
    assert (call.text, call.stop, call.answered_by) == ("ação", "complete", "the-snapshot")
    assert call.usage == Usage(100, 4, 90)
    assert call.seconds > 0
    assert trial.calls == [call]


@pytest.mark.parametrize(
    ("name", "reason", "stop"),
    [
        (ANTHROPIC, "stop_sequence", "complete"),
        (ANTHROPIC, "max_tokens", "cut_off"),
        (ANTHROPIC, "model_context_window_exceeded", "cut_off"),
        (ANTHROPIC, "refusal", "refused"),
        (ANTHROPIC, "schema_enforcement_failed", "unusable"),
        (ANTHROPIC, "pause_turn", "unusable"),
        (ANTHROPIC, "invented_next_year", "unusable"),
        (CHAT, "length", "cut_off"),
        (CHAT, "content_filter", "refused"),
        (CHAT, "invented_next_year", "unusable"),
        (RESPONSES, "cancelled", "unusable"),
        (RESPONSES, "queued", "unusable"),
    ],
)
def test_stop_reasons_are_understood_and_kept(server, name, reason, stop):
    server.script = Reply("fat", stop=reason)
    call = ask(name)
    assert (call.stop, call.stop_reason, call.text) == (stop, reason, "fat")


@pytest.mark.parametrize(("stop", "reason"), [("cut_off", "max_output_tokens"), ("refused", "content_filter")])
def test_an_incomplete_response_says_why(server, stop, reason):
    server.script = Reply("fat", stop=stop)
    call = ask(RESPONSES)
    assert (call.stop, call.stop_reason) == (stop, reason)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (CHAT, {"choices": [{"message": {"content": None, "refusal": "Não."}, "finish_reason": "stop"}]}),
        (
            RESPONSES,
            {
                "status": "completed",
                "output": [{"type": "message", "content": [{"type": "refusal", "refusal": "Não."}]}],
            },
        ),
    ],
)
def test_a_refusal_inside_a_finished_reply_is_a_refusal(server, name, body):
    server.script = Reply(body=body)
    call = ask(name)
    assert (call.stop, call.text) == ("refused", "Não.")


@every_api
def test_an_empty_reply_without_usage_is_empty_text_and_unknown_tokens(server, name):
    server.script = Reply(None, usage=None)
    call = ask(name)
    assert (call.text, call.usage) == ("", Usage())


@every_api
def test_tool_calls_keep_arguments_that_are_not_json(server, name):
    server.script = Reply(tool_calls=[("buscar", {"id": 7}), ("cancelar", '{"id": ')])
    call = ask(name)
    assert (call.stop, call.tool_calls) == ("tool", [ToolCall("buscar", {"id": 7}), ToolCall("cancelar", '{"id": ')])


@every_api
@pytest.mark.parametrize(
    "fault",
    [
        Reply(status=408),
        Reply(status=409),
        Reply(status=429, headers={"retry-after": 0}),
        Reply(status=500),
        Reply(status=502, body=b"<html>Bad gateway</html>"),
        Reply(status=529, headers={"retry-after-ms": 1}),
        Reply(status=400, headers={"x-should-retry": "true"}),
        Reply(drop=True),
        Reply("half of it", drop="midway"),
        Reply(body=b"<html>Sign in to the Wi-Fi</html>"),
        Reply(body=b"\xff\xfe"),
        Reply(body={"error": {"code": 502, "message": "Upstream failed"}}),
        Reply(body={"content": [], "output": [], "choices": [{"message": {}}], "model": 7}),
    ],
)
def test_a_passing_fault_is_retried_and_leaves_one_call(server, trial, name, fault):
    server.script = [fault, "fatura"]
    assert ask(name).text == "fatura"
    assert len(server.requests) == 2
    assert [call.error for call in trial.calls] == [None]


@every_api
def test_later_requests_are_sent_and_retried_like_the_first(server, trial, name):
    faults = [Reply(drop=True), Reply(status=429, headers={"retry-after": 0}), Reply(status=503)]
    server.script = ["one", *faults, "two", Reply("No key", status=401)]
    model = open_model(name)
    longer = [{"role": "user", "content": "Olá outra vez"}]

    async def run():
        texts = [(await model.complete(Request(messages=turns))).text for turns in (TURNS, longer)]
        with pytest.raises(Halt, match=r"HTTP 401.*No key"):
            await model.complete(Request(messages=TURNS))
        await model.aclose()
        return texts

    with observing():
        assert asyncio.run(run()) == ["one", "two"]
    first, *_, second, last = server.requests
    assert (last.path, last.headers, last.body) == (first.path, first.headers, first.body)
    assert (second.messages, len(trial.calls)) == (longer, 3)


def test_a_failed_response_is_retried(server):
    server.script = [Reply(stop="failed"), "fatura"]
    assert ask(RESPONSES).text == "fatura"


@every_api
def test_a_stream_that_sends_an_error_after_its_200_is_retried(server, name):
    server.script = [Reply("fat", stream_error=True), "fatura"]
    assert ask(name, params={"stream": True}).text == "fatura"


@every_api
def test_there_is_one_retry_layer(server, trial, name):
    server.script = Reply("Try later", status=503)
    with pytest.raises(Unscored, match=r"HTTP 503.*Try later") as caught:
        ask(name)
    assert not isinstance(caught.value, Halt)
    assert len(server.requests) == retry.TRIES
    assert [call.fault for call in trial.calls] == ["provider"]


def test_the_server_can_forbid_a_retry(server):
    server.script = Reply(status=500, headers={"x-should-retry": "false"})
    with pytest.raises(Unscored):
        ask(ANTHROPIC)
    assert len(server.requests) == 1


@every_api
@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_bad_request_is_a_crash(server, trial, name, status):
    server.script = Reply("prompt is too long", status=status)
    with pytest.raises(Crashed, match="prompt is too long"):
        ask(name)
    assert len(server.requests) == 1
    assert trial.calls[0].fault == "request"


@pytest.mark.parametrize(
    ("name", "reply", "said"),
    [
        (ANTHROPIC, Reply(status=401), "Check ANTHROPIC_API_KEY"),
        (CHAT, Reply(status=403), "Check OPENAI_API_KEY"),
        (RESPONSES, Reply(status=404), "Check the model's name"),
        (CHAT, Reply("invalid model ID", status=400), "invalid model"),
        (ANTHROPIC, Reply(status=402), "billing"),
        (ANTHROPIC, Reply("Your credit balance is too low", status=400), "credit"),
        (ANTHROPIC, Reply("You have reached your specified API usage limits.", status=400), "usage limits"),
        (ANTHROPIC, Reply(status=429, error={"details": {"error_code": "enforced_spend_limit_reached"}}), "spend"),
        (ANTHROPIC, Reply(status=400, error={"details": {"error_code": "contract_spend_limit_reached"}}), "spend"),
        (CHAT, Reply(status=429, error={"code": "insufficient_quota"}), "quota"),
        (CHAT, Reply(status=400, error={"code": "billing_hard_limit_reached"}), "billing"),
    ],
)
def test_a_fault_that_would_repeat_stops_the_run_at_once(server, name, reply, said):
    server.script = reply
    with pytest.raises(Halt, match=said):
        ask(name)
    assert len(server.requests) == 1


def test_a_quota_that_comes_back_is_waited_for(server):
    server.script = [Reply(status=429, error={"code": "insufficient_quota"}, headers={"retry-after": 0}), "ok"]
    assert ask(CHAT).text == "ok"


@pytest.mark.parametrize("headers", [{"retry-after": "1"}, {"retry-after": "3600", "retry-after-ms": "1000"}])
def test_retry_after_is_waited_out_off_the_trials_clock(server, trial, headers):
    arrivals = []

    def script(request):
        arrivals.append((time.monotonic(), time.monotonic() - trial.clock.elapsed()))
        return "ok" if request.number else Reply(status=429, headers=headers)

    server.script = script
    assert ask(ANTHROPIC).text == "ok"
    (first, clock_before), (second, clock_after) = arrivals
    assert second - first >= 1
    assert clock_after - clock_before > 0.5


@pytest.mark.parametrize("wait", ["3600", email.utils.formatdate(time.time() + 86400, usegmt=True)], ids=["s", "date"])
def test_a_wait_past_the_time_out_is_not_sat_through(server, wait):
    server.script = Reply(status=429, headers={"retry-after": wait})
    with pytest.raises(Unscored, match="past the time-out"):
        ask(ANTHROPIC)
    assert len(server.requests) == 1


def test_a_slow_reply_times_out_and_is_recorded(server, trial):
    open_model(CHAT).check()
    server.script = Reply(delay=60)
    trial.timeout = trial.clock.elapsed() + 0.3
    with pytest.raises(Unscored, match="Timed out"):
        ask(CHAT)
    assert trial.calls[0].fault == "provider"


def test_a_server_that_is_down_stops_the_run_after_a_while(monkeypatch):
    with Loopback() as gone:
        gone.use(monkeypatch)
    monkeypatch.setattr(retry, "DOWN_AFTER", 3)
    model = open_model(CHAT)

    async def run():
        results = await asyncio.gather(*(model.complete(Request()) for _ in range(3)), return_exceptions=True)
        await model.aclose()
        return results

    results = asyncio.run(run())
    assert sorted(type(result).__name__ for result in results) == ["Halt", "Unscored", "Unscored"]
    assert all(f"No reply from {gone.url}" in str(result) for result in results)


def test_no_message_holds_the_key_or_the_urls_password(server, trial):
    server.script = Reply(f"Incorrect API key provided: {KEY}", status=404)
    with pytest.raises(Halt) as caught:
        ask(open_model(CHAT, base_url=server.url.replace("//", "//ana:segredo123@") + "/v1"))
    assert "[hidden]" in str(caught.value)
    assert KEY not in f"{caught.value} {trial.calls}"
    assert "segredo123" not in f"{caught.value} {trial.calls}"


def test_a_model_is_used_on_one_loop_after_another(server):
    model = open_model(CHAT, base_url=f"{server.url}/other/v1")
    assert [ask(model).text, ask(model).text] == ["ok"] * 2
    assert {request.path for request in server.requests} == {"/other/v1/chat/completions"}


def test_an_observer_does_not_record_a_models_call_again(server, trial):
    with observing():
        ask(ANTHROPIC)
    assert len(trial.calls) == 1


def test_a_judges_calls_are_kept_apart(server, trial):
    trial.start_grading()
    ask(ANTHROPIC)
    assert (len(trial.calls), len(trial.judge_calls)) == (0, 1)


def test_ollama_never_gets_the_openai_key(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    assert ask("ollama/llama3.2").provider == "ollama"
    assert KEY not in str(server.requests[0].headers)


def test_a_compatible_server_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert ask("openai/org/model").model == "org/model"


@pytest.mark.parametrize(("name", "variable"), [(ANTHROPIC, "ANTHROPIC_API_KEY"), (RESPONSES, "OPENAI_API_KEY")])
def test_missing_credentials_are_refused_before_any_call(monkeypatch, tmp_path, name, variable):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with pytest.raises(InputError, match=f"Set {variable}"):
        open_model(name).check()


def test_a_token_counts_as_credentials(server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-token")
    ask(ANTHROPIC)
    assert server.requests[0].headers["authorization"] == "Bearer a-token"


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [("OPENAI_API_KEY", "pasted-key\n", "line break"), ("OPENAI_BASE_URL", "localhost:8000/v1", "http://")],
)
def test_a_mistyped_setting_is_refused_before_any_call(server, monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=said):
        open_model(CHAT).check()


@pytest.mark.parametrize(
    ("name", "said"),
    [("claude-haiku-4-5", "PROVIDER/NAME"), ("openai/", "PROVIDER/NAME"), ("antropic/x", 'Did you mean "anthropic"')],
)
def test_a_bad_name_says_how_to_write_it(name, said):
    with pytest.raises(InputError, match=said):
        open_model(name)


@pytest.mark.parametrize(("name", "command"), [(CHAT, r'"openai\[aiohttp\]"'), ("local/a/b", "transformers torch")])
def test_a_missing_extra_gives_the_install_command(monkeypatch, name, command):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=f"pip install {command}"):
        open_model(name)
