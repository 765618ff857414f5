"""Limits on cost and time, and the figures about conversations."""

import pytest
from msgspec import structs

from bancada.analysis.gate import GateResult
from bancada.records.calls import Call
from bancada.records.gate import Gate
from bancada.records.steps import Step
from bancada.records.trials import Trial
from tests.analysis.counted import given


def judged(gate=None, *, cost=0.01, seconds=(1,) * 20, before=(0.01, 1), steps=(), **settings):
    """Twenty passing trials, against a baseline with this cost and median time."""
    gate_input = given([None] * 20, [(5, 5)] * 20)
    gate_input.run = structs.replace(gate_input.run, gate=Gate(**gate or {}), **settings)
    gate_input.baseline = structs.replace(gate_input.baseline, cost=before[0], seconds=before[1])
    for position, took in enumerate(seconds):
        calls = (Call(provider="openai", model="m", cost=cost),)
        trial = Trial(position, "first", 0, "passed", seconds=took, calls=calls, steps=steps[: 3 + position])
        gate_input.tally.add(trial)
        gate_input.tally.calls.add(trial)
    return GateResult(gate_input)


def said(notices):
    return [(notice.code, notice.message) for notice in notices]


@pytest.mark.parametrize("gate", [{"cost_per_trial": 0.03}, {"cost_rise": 2}, {"p95_seconds": 1}])
def test_a_run_exactly_at_a_limit_passes(gate):
    assert judged(gate, cost=0.03).verdict == "pass"


def test_a_cost_over_its_limit_fails():
    assert said(judged({"cost_per_trial": 0.02}, cost=0.0201).failures) == [
        ("cost", "A trial costs $0.0201, over the limit of $0.0200.")
    ]
    assert said(judged({"cost_rise": 0.2}, cost=0.0125).failures) == [
        ("cost", "A trial costs $0.0125, up from $0.0100: more than the 20% that cost_rise allows.")
    ]


def test_one_slow_trial_in_twenty_is_within_p95_and_two_are_not():
    assert judged({"p95_seconds": 8}, seconds=[30] + [1] * 19).verdict == "pass"
    assert [reason.code for reason in judged({"p95_seconds": 8}, seconds=[30, 9] + [1] * 18).failures] == ["latency"]


@pytest.mark.parametrize(
    ("gate", "facts", "code"),
    [
        ({"cost_per_trial": 1}, {"cost": None}, "cost"),
        ({"cost_rise": 1}, {"before": (None, 1)}, "cost"),
        ({"p95_seconds": 1}, {"seconds": [None] * 20}, "latency"),
    ],
)
def test_a_limit_that_cannot_be_known_is_incomplete(gate, facts, code):
    result = judged(gate, **facts)
    [reason] = result.incomplete_reasons
    assert (result.verdict, reason.code, "bancada " in reason.message) == ("incomplete", code, True)


def test_with_no_limit_a_doubled_cost_or_time_is_a_warning():
    result = judged(cost=0.05, seconds=[5] * 20)
    assert (result.verdict, [warning.code for warning in result.warnings]) == ("pass", ["costlier"] * 2)
    assert result.warnings[0].message.startswith("A trial costs 5 times as much: $0.0500, up from $0.0100.")


@pytest.mark.parametrize(
    "facts",
    [
        {"cost": 0.019, "seconds": [1.9] * 20},
        {"seconds": [0.005] * 20, "before": (0.01, 0.001)},
        {"gate": {"cost_per_trial": 1, "p95_seconds": 9}, "cost": 0.05, "seconds": [5] * 20},
        {"cost": 0.05, "only_cases": ("n0",)},
    ],
    ids=["less than doubled", "milliseconds", "within limits", "filtered"],
)
def test_other_rises_are_not_worth_a_warning(facts):
    assert judged(**facts).warnings == []


def test_the_median_turns_and_tool_calls_are_reported_where_there_are_any():
    usage = judged(steps=(Step("user"), Step("tool"), Step("reply")) * 10).usage
    assert (usage.median_turns, usage.median_tool_calls) == (4.5, 4)
    assert (judged().usage.median_turns, judged().usage.median_tool_calls) == (None, None)
