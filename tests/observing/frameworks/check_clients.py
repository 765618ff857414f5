"""The calls of each provider's own client that the agents do not make."""

import asyncio
import hashlib
import json

import openai
import pytest
import requests
from botocore.exceptions import EventStreamError
from google.genai import types

from bancada.models import trial_context
from bancada.models.prices import cost_of
from bancada.observing.hooks import observing
from bancada.observing.steps import steps_of
from bancada.records.calls import ToolCall, Usage
from tests.loopback import KEY, Reply
from tests.observing.frameworks import agents_ as stacks
from tests.observing.frameworks.provider import ANSWER, aws_stream, server_sent

HELLO = [{"role": "user", "content": [{"text": "Hello"}]}]


@pytest.fixture
def trial():
    running = trial_context.TrialContext(30)
    before = trial_context.current.set(running)
    with observing():
        yield running
    trial_context.current.reset(before)


def tools_of(trial):
    return [(step.name, step.input, step.output) for step in steps_of([], trial.calls, [])[0] if step.kind == "tool"]


@pytest.mark.parametrize("name", ["genai_async", "genai_async_streamed", "boto3", "boto3_streamed", "ollama", "cohere"])
def test_a_call_is_whole(trial, name):
    answer = stacks.AGENTS[name]("Where is it?")
    assert (asyncio.run(answer) if asyncio.iscoroutine(answer) else answer) == ANSWER
    assert [(call.stop, call.text, call.error) for call in trial.calls] == [
        ("tool", "", None),
        ("complete", ANSWER, None),
    ]
    assert all(call.instructions == stacks.PROMPT and len(call.tools) == 2 for call in trial.calls)
    assert trial.calls[0].params == trial.calls[1].params == {}
    assert KEY not in repr(trial.calls)


def test_a_cohere_stream_has_its_tool_call(trial):
    list(stacks.cohere_client().chat_stream(model="command-r-08-2024", messages=stacks.opening("Where is it?")))
    [call] = trial.calls
    assert (call.tool_calls, call.stop, call.usage) == ([ToolCall("find_order", {"order": 7})], "tool", Usage(100, 10))


def test_coheres_first_version_gives_a_tool_and_its_result(server, trial):
    asked = {"name": "find_order", "parameters": {"order": 7}}
    end = {"finish_reason": "COMPLETE", "meta": {"billed_units": {"input_tokens": 9, "output_tokens": 2}}}
    server.script = [Reply(body={"text": "", "tool_calls": [asked]} | end), Reply(body={"text": ANSWER} | end)]
    client = stacks.cohere.Client(api_key=KEY, base_url=server.url)
    client.chat(model="command-r", message="Where is it?", preamble=stacks.PROMPT)
    client.chat(model="command-r", message="", tool_results=[{"call": asked, "outputs": [{"is": "shipped"}]}])
    assert tools_of(trial) == [("find_order", {"order": 7}, [{"is": "shipped"}])]
    assert (trial.calls[0].instructions, trial.calls[1].text, trial.calls[1].usage) == (
        stacks.PROMPT,
        ANSWER,
        Usage(9, 2),
    )


def test_nova_under_invoke_model_is_seen(server, trial):
    server.script = Reply(body={"output": {"message": {"content": [{"text": "ok"}]}}, "stopReason": "end_turn"})
    stacks.bedrock().invoke_model(modelId=stacks.NOVA, body=json.dumps({"messages": HELLO}))["body"].read()
    assert [(call.model, call.text, call.stop) for call in trial.calls] == [(stacks.NOVA, "ok", "complete")]


def test_embeddings_are_calls_that_do_not_generate(server, trial):
    server.script = [
        Reply(body={"data": [{"embedding": [0.5], "index": 0}], "usage": {"prompt_tokens": 8, "total_tokens": 8}}),
        Reply(body={"embedding": [0.5], "inputTextTokenCount": 8}),
        Reply(body={"id": "1", "embeddings": {"float": [[0.5]]}, "meta": {"billed_units": {"input_tokens": 8}}}),
        Reply(body={"embeddings": [[0.5]], "prompt_eval_count": 8}),
        Reply(body={"embeddings": [{"values": [0.5]}]}),
    ]
    openai.OpenAI().embeddings.create(model="text-embedding-3-small", input="corpus")
    titan = stacks.bedrock().invoke_model(modelId="amazon.titan-embed-text-v2:0", body='{"inputText": "corpus"}')
    assert json.load(titan["body"])["embedding"] == [0.5]
    stacks.cohere_client().embed(model="embed-v4.0", texts=["corpus"], input_type="search_query")
    stacks.ollama.Client(server.url).embed("nomic", "corpus")
    with stacks.google() as client:
        client.models.embed_content(model="gemini-embedding-001", contents="corpus")
    assert [(call.provider, call.generates, call.usage.input_tokens, call.error) for call in trial.calls] == [
        *((provider, False, 8, None) for provider in ("openai", "bedrock", "cohere", "ollama")),
        ("google", False, None, None),
    ]
    assert [cost_of(call) and cost_of(call) > 0 for call in trial.calls] == [True, True, True, 0, None]
    assert "corpus" not in repr(trial.calls)


def test_an_error_inside_bedrocks_stream_is_a_provider_fault(server, trial):
    server.script = aws_stream([("messageStart", {"role": "assistant"}), ("throttlingException", {"message": "Slow."})])
    with pytest.raises(EventStreamError):
        list(stacks.bedrock().converse_stream(modelId=stacks.NOVA, messages=HELLO)["stream"])
    assert [(call.fault, "Slow." in call.error) for call in trial.calls] == [("provider", True)]


def test_claudes_own_stream_on_bedrock_is_read(server, trial):
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 5}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "ok"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
    ]
    server.script = aws_stream([("chunk", json.dumps(event).encode()) for event in events])
    model = "arn:aws:bedrock:us-east-1:1:application-inference-profile/shop"
    body = json.dumps({"anthropic_version": "bedrock-2023-05-31", "messages": [{"role": "user", "content": "Hi"}]})
    assert len(list(stacks.bedrock().invoke_model_with_response_stream(modelId=model, body=body)["body"])) == 3
    assert [(call.model, call.text, call.usage) for call in trial.calls] == [(model, "ok", Usage(5, 1))]


def test_geminis_own_tools_are_steps_and_a_blocked_prompt_is_a_refusal(server, trial):
    parts = [{"executableCode": {"code": "1+1"}}, {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "2"}}]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    searched = candidate | {"groundingMetadata": {"webSearchQueries": ["sums"]}}
    server.script = [Reply(body={"candidates": [searched]}), Reply(body={"promptFeedback": {"blockReason": "SAFETY"}})]
    with stacks.google() as client:
        for _ in range(2):
            client.models.generate_content(model="gemini-2.5-flash", contents="Add.")
    assert tools_of(trial) == [("google_search", {"queries": ["sums"]}, None), ("code_execution", {"code": "1+1"}, "2")]
    assert [(call.stop, call.error) for call in trial.calls] == [("complete", None), ("refused", None)]


def test_googles_interactions_are_seen(server, trial):
    asked = {"type": "function_call", "id": "c", "name": "find_order", "arguments": {"order": 7}}
    usage = {"total_input_tokens": 9, "total_output_tokens": 2}
    events = [
        {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
        {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": ANSWER}},
        {"event_type": "interaction.completed", "interaction": {"id": "2", "status": "completed", "usage": usage}},
    ]
    first = Reply(body={"id": "1", "status": "requires_action", "steps": [asked], "usage": usage})
    server.script = [first, server_sent(events)]
    result = {"type": "function_result", "call_id": "c", "result": "shipped"}
    with stacks.google() as client:
        client.interactions.create(model="gemini-2.5-flash", input="Where is it?")
        list(
            client.interactions.create(
                model="gemini-2.5-flash", input=[result], previous_interaction_id="1", stream=True
            )
        )
    assert tools_of(trial) == [("find_order", {"order": 7}, "shipped")]
    assert [(call.text, call.usage) for call in trial.calls] == [("", Usage(9, 2)), (ANSWER, Usage(9, 2))]


def test_a_files_hash_is_kept_in_place_of_its_content(server, trial):
    content = bytes(range(256))
    with stacks.google() as client:
        client.models.generate_content(model="g", contents=types.Part.from_bytes(data=content, mime_type="image/png"))
    image = {"image": {"format": "png", "source": {"bytes": content}}}
    stacks.bedrock().converse(modelId=stacks.NOVA, messages=[{"role": "user", "content": [image]}])
    stacks.ollama.Client(server.url).chat("llava", [{"role": "user", "content": "See.", "images": [content]}])
    assert repr(trial.calls).count(hashlib.sha256(content).hexdigest()) == 3


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_made_with_requests_is_seen(server, trial, stream):
    server.script = "ok"
    body = {"model": "m", "messages": stacks.opening("Hi"), "stream": stream}
    assert list(requests.post(f"{server.url}/v1/chat/completions?key=secret", json=body, stream=stream).iter_lines())
    [call] = trial.calls
    assert (call.text, call.stop, call.server) == ("ok", "complete", f"{server.url}/v1/chat/completions")
