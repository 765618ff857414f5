import subprocess
import sys

import pytest

from bancada.models.prices import cost_of
from bancada.records.calls import Call, Usage
from tests.loopback import Reply
from tests.models.helpers import CHAT, RESPONSES, ask, rows_of


def haiku(usage, **fields):
    return Call(**{"provider": "anthropic", "model": "claude-haiku-4-5", "usage": usage, **fields})


def test_cached_tokens_are_priced_once_at_their_own_rate():
    # Per million tokens: $1 in, $0.10 read from the cache, $1.25 written to it, $5 out.
    assert cost_of(haiku(Usage(7000, 1000, 4000, 2000))) == pytest.approx(0.001 + 0.0004 + 0.0025 + 0.005)


def test_a_gateways_own_name_falls_back_on_the_model_asked_for():
    assert cost_of(haiku(Usage(1000, 0), answered_by="route-7")) == pytest.approx(0.001)


@pytest.mark.parametrize("call", [haiku(Usage()), haiku(Usage(10, None)), haiku(Usage(10, 1), model="made-up")])
def test_an_unknown_cost_is_not_zero(call):
    assert cost_of(call) is None


def test_free_calls_do_not_load_the_price_list():
    code = """
import sys
from bancada.models.prices import cost_of
from bancada.records.calls import Call, Usage
assert cost_of(Call(provider="local", model="m")) == cost_of(Call(provider="ollama", model="m")) == 0
assert cost_of(Call(provider="openai", model="m", usage=Usage(0, 0), error="HTTP 429")) == 0
assert "genai_prices" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("row", rows_of("cost-replies.jsonl"), ids=lambda row: row["id"])
def test_long_caches_searches_and_tiers_are_priced(server, row):
    server.script = Reply(body=row["reply"])
    assert cost_of(ask(row["model"])) == pytest.approx(row["right_cost"])


def chat_reply(**usage):
    choices = [{"message": {"content": "ok"}, "finish_reason": "stop"}]
    return Reply(body={"choices": choices, "usage": {"prompt_tokens": 1000, "completion_tokens": 0, **usage}})


def test_openais_cache_writes_are_read(server):
    usage = {"input_tokens": 1000, "output_tokens": 0, "input_tokens_details": {"cache_write_tokens": 800}}
    server.script = [
        chat_reply(prompt_tokens_details={"cache_write_tokens": 800}),
        Reply(body={"status": "completed", "output": [], "usage": usage}),
    ]
    assert ask(CHAT).usage == ask(RESPONSES).usage == Usage(1000, 0, cache_write_tokens=800)


def test_openrouters_own_figure_is_the_cost(server):
    server.script = [
        chat_reply(cost=0.25, cost_details={"upstream_inference_cost": 0.2}),
        chat_reply(cost=0.25, is_byok=True, cost_details={"upstream_inference_cost": 5}),
    ]
    assert [ask(CHAT).cost, ask(CHAT).cost] == [0.25, 5.25]


@pytest.mark.parametrize(
    ("provider", "server", "model", "answered_by", "per_million"),
    [
        ("openai", "https://api.groq.com/openai/v1", "llama-3.3-70b-versatile", None, 0.59),
        ("openai", "https://openrouter.ai/api/v1", "anthropic/claude-haiku-4.5", None, 1),
        ("openai", "https://generativelanguage.googleapis.com/v1beta/openai", "models/gemini-2.5-flash", None, 0.3),
        ("azure", "https://loja.openai.azure.com/openai/v1", "triagem", "gpt-4o-mini-2024-07-18", 0.15),
        ("bedrock", None, "global.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001", 1),
        ("openai", "http://127.0.0.1:4000/v1", "triagem", "gpt-4o-mini", 0.15),
        ("openai", "http://127.0.0.1:8000/v1", "gpt-oss-20b", "gpt-oss-20b", None),
        ("openai", "http://127.0.0.1:8080/v1", "gpt-4o-mini", "qwen3-8b", None),
    ],
)
def test_a_call_has_the_price_of_the_server_that_answered(provider, server, model, answered_by, per_million):
    call = Call(provider=provider, server=server, model=model, answered_by=answered_by, usage=Usage(1000, 0))
    assert cost_of(call) == (per_million and pytest.approx(per_million / 1000))
