import subprocess
import sys

import pytest

from bancada.models.prices import cost_of
from bancada.records.calls import Call, Usage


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
