"""What each provider needs, and how it differs from the API that it speaks."""

import asyncio
import importlib.util
import json
import os
from pathlib import Path

import pytest

from bancada import Case, Prompt
from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.models.faults import model_fault
from bancada.models.opening import open_model
from bancada.models.request import Request
from bancada.records.calls import Usage
from tests.loopback import KEY, Reply
from tests.models.helpers import ANTHROPIC, CHAT, REPLIES, RESPONSES, TURNS, ask
from tests.systems.helpers import output_of

pytestmark = pytest.mark.usefixtures("quick_retries")

BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
AZURE = {"AZURE_OPENAI_ENDPOINT": "{url}/", "AZURE_OPENAI_API_KEY": "own-key"}


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GEMINI_", "GOOGLE_", "OPENROUTER_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.mark.parametrize(
    ("model", "settings", "path"),
    [
        (
            "gemini/gemini-2.5-flash",
            {"GOOGLE_GEMINI_BASE_URL": "{url}", "GEMINI_API_KEY": "own-key"},
            "/v1beta/openai/chat/completions",
        ),
        ("gemini/g", {"GOOGLE_GEMINI_BASE_URL": "{url}/v1", "GOOGLE_API_KEY": "own-key"}, "/v1/chat/completions"),
        (
            "openrouter/anthropic/claude-haiku-4.5",
            {"OPENROUTER_BASE_URL": "{url}/api/v1", "OPENROUTER_API_KEY": "own-key"},
            "/api/v1/chat/completions",
        ),
        ("azure/triagem", AZURE, "/openai/v1/chat/completions"),
        ("azure/triagem", AZURE | {"AZURE_OPENAI_ENDPOINT": "{url}/openai/v1/"}, "/openai/v1/chat/completions"),
        (
            "azure/triagem",
            AZURE | {"OPENAI_API_VERSION": "2024-10-21"},
            "/openai/deployments/triagem/chat/completions?api-version=2024-10-21",
        ),
        (
            BEDROCK,
            {"ANTHROPIC_BEDROCK_BASE_URL": "{url}", "AWS_BEARER_TOKEN_BEDROCK": "own-key", "AWS_REGION": "sa-east-1"},
            "/model/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke",
        ),
    ],
)
def test_a_provider_gets_its_own_key_at_its_own_address(server, monkeypatch, model, settings, path):
    of_openai = {"OPENAI_ORG_ID": KEY, "OPENAI_CUSTOM_HEADERS": f"X-Gateway: {KEY}\nauthorization: Bearer {KEY}"}
    for name, value in (settings | of_openai).items():
        monkeypatch.setenv(name, value.format(url=server.url))
    call = ask(model)
    (request,) = server.requests
    assert (call.text, call.provider, call.model) == ("ok", *model.split("/", 1))
    assert (request.path, request.user) == (path, "Olá")
    assert "own-key" in (request.headers.get("api-key") or request.headers["authorization"])
    assert KEY not in str(request.headers)


@pytest.mark.parametrize(
    ("model", "settings", "said"),
    [
        ("gemini/g", {}, "Set GEMINI_API_KEY"),
        ("openrouter/a/b", {}, "Set OPENROUTER_API_KEY"),
        ("azure/d", {}, "Set AZURE_OPENAI_ENDPOINT"),
        ("azure/d", {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1"}, "Set AZURE_OPENAI_API_KEY"),
        (BEDROCK, {}, "Set AWS_BEARER_TOKEN_BEDROCK"),
    ],
)
def test_a_missing_setting_is_named_before_any_call(server, monkeypatch, model, settings, said):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    opened = open_model(model)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=said):
        opened.check()


def test_each_request_to_bedrock_has_its_own_signature(server, monkeypatch):
    pytest.importorskip("boto3", reason=".ci/lowest-and-newest runs this")
    settings = {"ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": KEY, "REGION": "sa-east-1", "BEARER_TOKEN_BEDROCK": ""}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    model = open_model(BEDROCK, base_url=server.url)

    async def twice():
        for cap in (10, 20):
            await model.complete(Request(messages=TURNS, max_tokens=cap))
        await model.aclose()

    asyncio.run(twice())
    first, second = (request.headers["authorization"] for request in server.requests)
    assert first.startswith("AWS4-HMAC-SHA256")
    assert first != second


def test_another_server_for_anthropics_api_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert ask(ANTHROPIC).text == "ok"


def test_gemini_gets_a_pdf_where_an_image_goes(server, tmp_path):
    (tmp_path / "nf.pdf").write_bytes(b"%PDF")
    output_of(Prompt("gemini/g", base_url=server.url), Case("Total?", file=tmp_path / "nf.pdf"))
    part = server.requests[0].messages[0]["content"][0]
    assert part == {"type": "image_url", "image_url": {"url": "data:application/pdf;base64,JVBERg=="}}


def test_params_may_differ_by_model(server):
    params = {"seed": 1, "openai*/*": {"temperature": 0}, RESPONSES: {"max_tokens": 900, "seed": 2}}
    prompt = Prompt(CHAT, max_tokens=20, params=params)
    for model in (CHAT, ANTHROPIC, RESPONSES):
        output_of(prompt.on_model(model))
    assert [{k: v for k, v in request.body.items() if type(v) is int} for request in server.requests] == [
        {"max_completion_tokens": 20, "seed": 1, "temperature": 0},
        {"max_tokens": 20, "seed": 1},
        {"max_output_tokens": 900, "seed": 2, "temperature": 0},
    ]
    plain = Prompt(CHAT, max_tokens=20, params={"seed": 1, "temperature": 0})
    assert prompt.bound(Path()).parts() == plain.bound(Path()).parts()


def test_a_rejected_parameter_says_how_to_set_it_for_other_models_only(server):
    server.script = Reply("`temperature` is deprecated for this model.", status=400)
    with pytest.raises(Crashed, match=r'"PROVIDER/\*": \{"temperature"'):
        ask(ANTHROPIC, params={"temperature": 0})


def test_a_server_that_refuses_max_completion_tokens_gets_max_tokens_from_then_on(server, trial):
    refusal = Reply(status=400, body=(REPLIES / "max-completion-tokens-refused.json").read_bytes())
    server.script = lambda request: refusal if "max_completion_tokens" in request.body else "ok"
    model = open_model(CHAT)
    assert [ask(model, max_tokens=20).text for _ in range(2)] == ["ok", "ok"]
    assert [request.body.get("max_tokens") for request in server.requests] == [None, 20, 20]
    assert [call.fault for call in trial.calls] == [None, None]
    server.script = refusal
    with pytest.raises(Crashed, match=r"HTTP 400 BadRequestError: body\.max_completion_tokens"):
        ask(model)


def error(status, **fields):
    return Reply(status=status, body={"error": fields})


@pytest.mark.parametrize(
    "reply",
    [
        error(403, code=403, message="Moderated", metadata={"reasons": ["violence"], "flagged_input": "..."}),
        error(400, code="content_filter", param="prompt", message="The response was filtered"),
        Reply(body={"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
    ],
)
def test_a_moderated_prompt_is_a_refusal_of_that_case(server, trial, reply):
    server.script = reply
    assert output_of(Prompt(CHAT)) == ""
    assert len(server.requests) == 1
    assert ask(CHAT).stop == "refused"
    assert trial.calls[0].fault is None


@pytest.mark.parametrize(
    ("model", "reply", "raised"),
    [
        (CHAT, error(429, code="rate_limit_exceeded", message="Request too large for gpt-4o on TPM"), Crashed),
        (RESPONSES, Reply(stop="failed", error={"code": "invalid_image"}), Crashed),
        (RESPONSES, Reply(stop="failed", error={"code": "image_too_small"}), Crashed),
        (CHAT, Reply(status=400, body=[{"error": {"code": 400, "message": "API key not valid."}}]), Halt),
        (CHAT, error(400, code=400, message="No.", details=[{"reason": "API_KEY_INVALID"}]), Halt),
        (CHAT, error(403, message="Your account was flagged"), Halt),
    ],
)
def test_a_fault_that_no_wait_mends_is_not_tried_again(server, model, reply, raised):
    server.script = reply
    with pytest.raises(raised):
        ask(model)
    assert len(server.requests) == 1


@pytest.mark.parametrize("stream", [False, True])
def test_an_error_inside_a_choice_is_retried_and_shown(server, stream):
    choice = {"message": {"content": "fat"}, "finish_reason": "error", "error": {"code": 502, "message": "Upstream"}}
    body = json.dumps({"choices": [choice]})
    broken = Reply(body=(f"data: {body}\n\n" if stream else body).encode())
    server.script = [broken, "fatura", broken]
    assert ask(CHAT).text == "fatura"
    with pytest.raises(Unscored, match="Upstream"):
        ask(CHAT)


def test_googles_wait_is_read_from_the_body():
    body = {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": [{"retryDelay": "17s"}]}}
    fault = model_fault(429, {}, body)
    assert (fault.wait, fault.throttled, str(fault)) == (17, True, "HTTP 429 RESOURCE_EXHAUSTED")


def test_thinking_that_only_the_total_shows_is_output(server):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 112}
    server.script = Reply(body={"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": usage})
    assert ask(CHAT).usage == Usage(10, 102)


def test_ollama_samples_as_its_modelfile_says_unless_params_do(server):
    server.modelfile = 'stop      "temperature 9"\ntemperature      0.2\ntop_p      0.5'
    ask("ollama/m", params={"top_p": 1})
    assert (server.requests[0].body["temperature"], server.requests[0].body["top_p"]) == (0.2, 1)


def test_a_prompt_that_an_old_ollama_cut_is_unscored(server):
    server.script = Reply("outro", usage=(2048, 1))
    with pytest.raises(Unscored, match="OLLAMA_CONTEXT_LENGTH"):
        output_of(Prompt("ollama/m"), "palavra " * 3000)
