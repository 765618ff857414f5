"""One exchange, as each provider and framework writes it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.models.chat_view import is_transcript, last_message, read_messages, read_reply, replies, tool_uses
from bancada.observing.steps import steps_of, transcript_steps
from bancada.records.calls import Call
from bancada.records.steps import Step
from bancada.records.trials import Output, Turn

ARGS = {"order": 7}
USER = {"role": "user", "content": "Where is it?"}
DONE = {"role": "assistant", "content": "On its way."}
CHAT_CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"order": 7}'}}
DIALECTS = {
    "chat": [
        {"role": "system", "content": "Be brief."},
        USER,
        {"role": "assistant", "content": None, "tool_calls": [CHAT_CALL]},
        {"role": "tool", "tool_call_id": "c", "content": "sent"},
        DONE,
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Where is it?"}]},
        {"type": "reasoning", "id": "rs", "summary": []},
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "find", "arguments": '{"order": 7}'},
        {"type": "function_call_output", "call_id": "c", "output": "sent"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "On its way."}]},
    ],
    "anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "id": "c", "name": "find", "input": ARGS},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "sent"}]}],
        },
        DONE,
    ],
    "gemini": [
        {"parts": [{"text": "Where is it?"}]},
        {
            "role": "model",
            "parts": [{"text": "Hm.", "thought": True}, {"functionCall": {"name": "find", "args": ARGS}}],
        },
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"result": "sent"}}}]},
        {"role": "model", "parts": [{"text": "On its way.", "function_call": None}]},
    ],
    "converse": [
        {"role": "user", "content": [{"text": "Where is it?"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "find", "input": ARGS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "sent"}]}}]},
        {"role": "assistant", "content": [{"text": "On its way."}]},
    ],
    "ollama": [
        USER,
        {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "find", "arguments": ARGS}}]},
        {"role": "tool", "tool_name": "find", "content": "sent"},
        DONE,
    ],
    "langchain": [
        {"type": "human", "data": {"content": "Where is it?"}},
        {
            "type": "ai",
            "content": [{"type": "tool_use", "id": "c", "name": "find", "input": ARGS}],
            "tool_calls": [{"name": "find", "args": ARGS, "id": "c", "type": "tool_call"}],
        },
        {"type": "tool", "id": "message-3", "tool_call_id": "c", "content": "sent", "status": "success"},
        {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": {"content": "On its way."}},
    ],
    "opentelemetry": [
        {"role": "user", "parts": [{"type": "text", "content": "Where is it?"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "find", "arguments": ARGS}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "sent"}]},
        {"role": "assistant", "parts": [{"type": "text", "content": "On its way."}]},
    ],
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("saved", [list, json.dumps])
def test_every_dialect_gives_the_same_steps(dialect, saved):
    transcript = saved(DIALECTS[dialect])
    assert transcript_steps(transcript) == [
        Step("user", output="Where is it?"),
        Step("tool", "find", ARGS, "sent"),
        Step("reply", output="On its way."),
    ]
    assert replies(transcript) == ["On its way."]


@pytest.mark.parametrize(
    "value",
    [
        "[1] says so",
        [],
        ["a"],
        [USER],
        DONE,
        [DONE, "a"],
        [{"name": "Ana", "role": "assistant"}],
        [{"role": "admin", "content": "x"}],
        [{"name": "find", "arguments": ARGS}],
        [{"type": "phone_call", "minutes": 3}],
    ],
)
def test_other_values_are_no_transcript(value):
    assert not is_transcript(value)


def test_a_retry_in_another_dialect_has_the_same_last_message():
    def ending(messages):
        return last_message(Call(provider="p", model="m", messages=messages))

    assert len({ending(messages[:-1]) for messages in DIALECTS.values()}) == 1
    assert ending([USER]) == ending(DIALECTS["gemini"][:1]) != ending([{"role": "user", "content": "Other"}])
    first, second = (f"sha256:{digit * 64}" for digit in "12")
    chat = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": first}}]}]
    for page in (first, second):
        other = [{"role": "user", "content": [{"type": "image", "source": {"type": "base64", "data": page}}]}]
        assert (ending(chat) == ending(other)) == (page == first)


def test_results_find_their_calls_out_of_order_and_when_an_id_is_used_again():
    def calls(*ids):
        return {"role": "assistant", "tool_calls": [CHAT_CALL | {"id": one} for one in ids]}

    def result(one, text):
        return {"role": "tool", "tool_call_id": one, "content": text}

    messages = [calls("a", "b"), result("b", "2"), result("a", "1"), calls("a"), USER, calls("a"), result("a", "4")]
    assert [use.output for use in tool_uses(read_messages(messages))] == ["1", "2", None, "4"]


def test_a_tool_that_the_provider_ran_has_its_result():
    mcp = {"type": "mcp_call", "id": "m", "name": "cancel", "arguments": '{"order": 7}', "output": "done"}
    search = {"type": "web_search_call", "id": "w", "status": "failed", "action": {"query": "rain"}}
    uses = tool_uses(read_reply({"output": [mcp, search]}))
    assert [(use.name, use.arguments, use.output, use.error) for use in uses] == [
        ("cancel", ARGS, "done", None),
        ("web_search", {"query": "rain"}, None, "failed"),
    ]
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "rain"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"url": "u", "encrypted_content": "x"}]},
        {"type": "text", "text": "Wet."},
    ]
    [use] = tool_uses(read_reply({"content": blocks}))
    assert (use.name, use.output) == ("web_search", [{"url": "u"}])


WORDS = st.sampled_from(
    [
        "role",
        "type",
        "kind",
        "content",
        "parts",
        "tool_calls",
        "function",
        "name",
        "id",
        "call_id",
        "arguments",
        "text",
        "assistant",
        "tool",
        "user",
        "response",
        "request",
        "tool_use",
        "tool_result",
        "function_call",
        "functionResponse",
        "output",
        "lc",
        "kwargs",
        "data",
        "choices",
        "message",
    ]
)
JSON = st.recursive(
    st.none() | st.integers(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(WORDS, JSON, max_size=4))
def test_no_shape_makes_it_raise(value):
    messages = [value, {"role": "assistant"} | value, {"role": "tool", "content": [value]}]
    tool_uses(read_messages(messages) + read_reply(value))
    steps, shown = steps_of([Turn(output=Output(messages, context=[value], tool_calls=[value]))], [], [])
    assert shown
    assert "tool" in [step.kind for step in steps]
