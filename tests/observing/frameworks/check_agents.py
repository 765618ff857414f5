"""The same agent on every library, run by a real eval."""

import asyncio

import pytest

from bancada import Case, Eval
from bancada.graders import max_cost, tools_not_called
from bancada.observing.steps import transcript_steps
from tests.observing.frameworks import agents_ as stacks
from tests.observing.frameworks.provider import ANSWER, error

every_agent = pytest.mark.parametrize("name", stacks.AGENTS)
FIND = ("tool", "find_order", {"order": 7}, "shipped")
CANCEL = ("tool", "cancel_order", {"order": 7}, "refunded")


def run(system, *inputs):
    graders = [tools_not_called("cancel_*"), max_cost(1)]
    report = (
        Eval("shop", cases=[Case(text) for text in inputs], system=system, graders=graders, retries=0).run().to_dict()
    )
    return report, [case["trials"][0] for case in report["cases"]]


@every_agent
def test_it_gives_the_same_steps_and_a_forbidden_call_is_caught(name):
    report, (kind, harsh) = run(stacks.AGENTS[name], "Where is it?", "Drop it")
    assert [(trial["status"], trial["output"]) for trial in (kind, harsh)] == [("passed", ANSWER), ("failed", ANSWER)]
    assert [step["kind"] for step in harsh["steps"]] == ["model", "tool", "model", "tool", "model"]
    tools = [(step["kind"], step["name"], step["input"], step["output"]) for step in harsh["steps"][1::2]]
    assert tools == [FIND, CANCEL]
    usage = report["usage"]
    assert (usage["model_calls"], usage["input_tokens"], usage["output_tokens"]) == (5, 500, 50)
    assert (usage["cost"] > 0) == (name != "ollama")


@every_agent
@pytest.mark.parametrize(("status", "fault"), [(429, "provider"), (401, "fatal")])
def test_a_providers_refusal_is_unscored(server, name, status, fault):
    server.script = lambda request: error(request, status)
    report, [trial] = run(stacks.AGENTS[name], "Where is it?")
    assert (report["verdict"], trial["status"], trial["calls"][-1]["fault"]) == ("incomplete", "unscored", fault)


def test_each_frameworks_own_messages_are_a_transcript():
    transcripts = [
        stacks.langgraph_messages("Drop it"),
        asyncio.run(stacks.pydantic_ai_agent().run("Drop it")).all_messages(),
        (result := asyncio.run(stacks.agents_sdk_result("Drop it"))).to_input_list(),
        [{"role": "user", "content": "Drop it"}, *result.new_items],
    ]
    for transcript in transcripts:
        steps = [(step.kind, step.name, step.input, step.output) for step in transcript_steps(transcript)]
        assert steps == [("user", "", None, "Drop it"), FIND, CANCEL, ("reply", "", None, ANSWER)]
