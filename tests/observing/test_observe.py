"""The real SDKs, observed. `test_older_sdks.py` runs this file again on the SDKs' earlier major versions."""

import asyncio
import base64
import gzip
import hashlib
import importlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import anthropic
import openai
import pytest

from bancada.models import trial_context
from bancada.models.faults import classify_exception
from bancada.observing.hooks import observing
from bancada.records.calls import ToolCall, Usage
from tests.loopback import KEY, Reply

httpx = importlib.import_module(openai.DefaultHttpxClient.__mro__[1].__module__.partition(".")[0])
every_api = pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
TOOL = {"name": "buscar", "input_schema": {"type": "object"}}


@pytest.fixture(autouse=True)
def observed():
    with observing():
        yield


def client_for(api, asynchronous=False, **options):
    kinds = (
        (anthropic.Anthropic, anthropic.AsyncAnthropic) if api == "anthropic" else (openai.OpenAI, openai.AsyncOpenAI)
    )
    return kinds[asynchronous](**{"max_retries": 0, **options})


def create(api, client=None, text="Olá", **options):
    client = client or client_for(api)
    turns = [{"role": "user", "content": text}]
    if api == "anthropic":
        return client.messages.create(model="m", max_tokens=20, system="Seja breve.", messages=turns, **options)
    if api == "responses":
        return client.responses.create(model="m", instructions="Seja breve.", input=text, **options)
    turns = [{"role": "system", "content": "Seja breve."}, *turns]
    return client.chat.completions.create(model="m", messages=turns, **options)


@every_api
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])
def test_a_call_is_recorded_whole(server, trial, api, stream, asynchronous):
    server.script = Reply("ação", tool_calls=[("buscar", {"id": 7})], usage=(10, 4), cached=90, model="m-1")
    options = {"stream": stream, "tools": [TOOL], "extra_body": {"temperature": 0.5, "user": "cliente-7"}}
    if stream and api == "chat":
        options["stream_options"] = {"include_usage": True}

    async def run():
        async with client_for(api, True) as client:
            reply = await create(api, client, **options)
            return [event async for event in reply] if stream else [reply]

    assert asyncio.run(run()) if asynchronous else list(create(api, **options))
    (call,) = trial.calls
    assert (call.provider, call.model, call.answered_by) == (
        "anthropic" if api == "anthropic" else "openai",
        "m",
        "m-1",
    )
    assert (call.instructions, call.messages) == ("Seja breve.", [{"role": "user", "content": "Olá"}])
    assert call.tools == [TOOL]
    assert call.params == {"temperature": 0.5} | ({"max_tokens": 20} if api == "anthropic" else {})
    assert (call.text, call.tool_calls, call.stop) == ("ação", [ToolCall("buscar", {"id": 7})], "tool")
    assert (call.usage, call.error) == (Usage(100, 4, 90), None)
    assert call.seconds > 0
    assert KEY not in repr(call)


def test_a_chat_stream_without_usage_has_unknown_tokens(server, trial):
    list(create("chat", stream=True))
    assert trial.calls[0].usage == Usage()


@every_api
@pytest.mark.parametrize("closed", [True, False])
def test_a_half_read_stream_is_recorded_as_far_as_it_was_read(server, trial, api, closed):
    server.script = "fatura"
    stream = create(api, stream=True)
    next(event for event in stream if "'fat'" in repr(event))
    if closed:
        stream.close()
    (call,) = trial.calls
    assert call.text.startswith("fat")
    assert call.error is None


def test_a_stream_that_is_never_read_is_still_a_call(server, trial):
    create("anthropic", stream=True)
    assert [(call.model, call.stop, call.error, call.usage) for call in trial.calls] == [("m", None, None, Usage())]


@every_api
@pytest.mark.parametrize(
    ("reply", "stream", "fault"),
    [
        (Reply(status=400), False, "request"),
        (Reply(status=401), False, "fatal"),
        (Reply(status=429), True, "provider"),
        (Reply(status=429, error={"code": "insufficient_quota"}), False, "fatal"),
        (Reply(status=529), False, "provider"),
        (Reply(drop=True), False, "provider"),
        (Reply("fatura", drop="midway"), False, "provider"),
        (Reply("fatura", drop="midway"), True, "provider"),
        (Reply("fatura", stream_error=True), True, "provider"),
        (Reply(delay=60), False, "provider"),
    ],
)
def test_a_fault_is_recorded_and_its_exception_is_read_the_same_way(server, trial, api, reply, stream, fault):
    server.script = reply
    raised = []
    try:
        list(create(api, stream=stream, timeout=0.05 if reply.delay else 30))
    except Exception as error:
        raised.append(classify_exception(error))
    (call,) = trial.calls
    assert call.fault == fault
    assert call.error
    # The Responses stream hands its error event to the caller instead of raising.
    assert raised == [None if fault == "request" else fault] or (api == "responses" and reply.stream_error)


def test_the_sdks_own_retries_are_each_a_call(server, trial):
    server.script = [Reply(status=500, headers={"retry-after-ms": 1}), "ok"]
    create("chat", client_for("chat", max_retries=1))
    assert [call.fault for call in trial.calls] == ["provider", None]


def test_a_call_that_the_function_cancels_is_a_fault(server, trial):
    async def run():
        async with client_for("chat", True) as client:
            task = asyncio.create_task(create("chat", client))
            while not server.requests:
                await asyncio.sleep(0.01)
            task.cancel()
            await asyncio.wait([task])

    server.script = Reply(delay=60)
    asyncio.run(run())
    assert [call.fault for call in trial.calls] == ["provider"]


def test_a_compressed_reply_is_read(server, trial):
    reply = {"content": [{"type": "text", "text": "fatura"}], "stop_reason": "end_turn"}
    server.script = Reply(body=gzip.compress(json.dumps(reply).encode()), headers={"content-encoding": "gzip"})
    assert create("anthropic").content[0].text == trial.calls[0].text == "fatura"


def test_each_call_goes_to_its_own_trial_through_the_functions_own_pool(server):
    client = client_for("anthropic")
    server.script = lambda request: request.user

    def one_trial(number):
        mine = trial_context.TrialContext(30)
        trial_context.current.set(mine)
        list(shared.map(lambda stream: list(create("anthropic", client, str(number), stream=stream)), [False, True]))
        return [call.text for call in mine.calls]

    with ThreadPoolExecutor(4) as shared, ThreadPoolExecutor(8) as engine:
        assert list(engine.map(one_trial, range(24))) == [[str(number)] * 2 for number in range(24)]
        assert shared.submit(trial_context.current.get).result() is None


def test_a_files_hash_is_kept_in_place_of_its_content(server, trial):
    content = b"%PDF-1.4 confidential" * 50
    encoded = base64.b64encode(content).decode()
    source = {"type": "base64", "media_type": "application/pdf", "data": encoded}
    create("anthropic", text=[{"type": "document", "source": source}])
    create("chat", text=[{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded}"}}])
    create("responses", text=[{"role": "user", "content": [{"type": "input_file", "file_data": encoded}]}])
    assert repr(trial.calls).count(hashlib.sha256(content).hexdigest()) == 3
    assert encoded[:40] not in repr(trial.calls)


def test_a_tool_servers_credentials_are_not_kept(server, trial):
    mcp = {"type": "mcp", "server_url": "https://crm.example/mcp?k=segredo", "headers": {"X-Key": "segredo"}}
    schema = {"name": "f", "parameters": {"type": "object", "properties": {"api_key": {"type": "string"}}}}
    create("responses", tools=[mcp, schema], extra_body={"mcp_servers": [{"authorization_token": "segredo"}]})
    assert "segredo" not in repr(trial.calls)
    assert trial.calls[0].tools[1] == schema


def test_other_requests_are_left_alone(server, trial):
    server.script = Reply(body={"sent": True})
    with httpx.Client(base_url=server.url) as client:
        assert client.post("/v1/messages", json={"to": "+55", "text": "SMS"}).json() == {"sent": True}
        assert client.post("/v1/responses", json=["survey"]).is_success
        assert client.post("/v1/embeddings", json={"text": "x"}).is_success
        assert client.post("/api/chat", json={"model": "m", "messages": []}).is_success
        assert client.get("/v1/responses").is_success
    assert trial.calls == []


def test_a_path_that_any_service_may_have_counts_once_the_reply_is_a_models(server, trial):
    server.script = [Reply(status=500), Reply(body={"message": {"content": "ok"}, "done": True})]
    for _ in range(2):
        httpx.post(f"{server.url}/api/chat", json={"model": "m", "messages": []})
    assert [(call.provider, call.text) for call in trial.calls] == [("ollama", "ok")]


def test_a_call_made_with_aiohttp_is_seen(server, trial):
    body = {"model": "m", "messages": []}

    async def run():
        async with aiohttp.ClientSession(server.url, raise_for_status=True) as session:
            async with session.post("/v1/chat/completions", json=body) as reply:
                assert (await reply.json())["choices"]
            async with session.post("/v1/chat/completions", json=body | {"stream": True}) as reply:
                assert [line async for line in reply.content]
            with pytest.raises(aiohttp.ClientResponseError):
                await session.post("/v1/chat/completions", json=body)

    server.script = ["one", "two", Reply(status=400)]
    asyncio.run(run())
    assert [(call.text, call.fault) for call in trial.calls] == [("one", None), ("two", None), (None, "request")]


def test_a_tool_that_the_provider_runs_is_a_tool_call(server, trial):
    item = {"type": "mcp_call", "id": "m", "name": "cancel", "arguments": "{}", "output": "done"}
    server.script = Reply(body={"status": "completed", "output": [item]})
    create("responses")
    (call,) = trial.calls
    assert (call.tool_calls, call.tool_results[0].output, call.stop) == ([ToolCall("cancel", {})], "done", "complete")


def test_the_sdks_aiohttp_transport_is_seen(server, trial):
    async def run():
        for api, sdk in (("anthropic", anthropic), ("chat", openai)):
            try:
                transport = sdk.DefaultAioHttpClient()
            except RuntimeError:
                pytest.skip("this SDK has no aiohttp transport installed")
            async with client_for(api, True, http_client=transport) as client:
                await create(api, client)

    asyncio.run(run())
    assert [call.text for call in trial.calls] == ["ok", "ok"]


def test_claude_on_vertex_is_seen(server, trial):
    server.script = Reply(body={"content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"})
    create("anthropic", anthropic.AnthropicVertex(region="r", project_id="p", access_token="t", base_url=server.url))
    assert [(call.model, call.text) for call in trial.calls] == [("m", "ok")]


FRESH_PROCESS = """
import sys
from bancada.models import trial_context
from bancada.observing.hooks import observing

trial_context.current.set(trial := trial_context.TrialContext(30))
with observing():
    with observing():
        assert not {"asyncio", "httpx", "httpx2", "concurrent.futures.thread"} & set(sys.modules)
    import openai
    from concurrent.futures import ThreadPoolExecutor
    client = openai.OpenAI()
    ask = lambda: client.chat.completions.create(model="m", messages=[])
    ThreadPoolExecutor().submit(ask).result()
assert len(trial.calls) == 1
ask()
assert len(trial.calls) == 1
assert not hasattr(ThreadPoolExecutor.submit, "__wrapped__")
with observing():
    ask()
assert len(trial.calls) == 2
"""


def test_it_imports_nothing_hooks_what_arrives_later_and_leaves_no_trace(server):
    subprocess.run([sys.executable, "-c", FRESH_PROCESS], check=True)
    assert len(server.requests) == 3


def test_missing_credentials_stop_the_run(monkeypatch, tmp_path, server):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for api, variable in (("anthropic", "ANTHROPIC_API_KEY"), ("chat", "OPENAI_API_KEY")):
        monkeypatch.delenv(variable)
        with pytest.raises((TypeError, openai.OpenAIError)) as caught:
            create(api)
        assert classify_exception(caught.value) == "fatal"
