import json

from bancada.models import chat_view
from bancada.observing.steps import SeenSpan, documents, steps_of
from bancada.records.calls import Call, ToolCall, ToolResult
from bancada.records.steps import Step
from bancada.records.trials import Output, Turn

USER = {"role": "user", "content": "Where is it?"}


def call(messages=(), text="", tools=(), **fields):
    asked = [ToolCall(*tool) for tool in tools]
    return Call(provider="p", model="m", messages=list(messages), text=text, tool_calls=asked, **fields)


def traffic(name, arguments, result, call_id="c"):
    asked = {"id": call_id, "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [asked]}, {"role": "tool", "tool_call_id": call_id, "content": result}]


def outline(turns, calls=(), spans=()):
    return [(step.kind, step.output) for step in steps_of(turns, calls, spans)[0]]


FOUND = traffic("find", {"order": 7}, "sent")
CALLS = [call([USER], tools=[("find", {"order": 7})]), call([USER, *FOUND], "On its way.")]


def test_a_tools_result_comes_from_the_next_request():
    assert steps_of([Turn(output=Output("On its way."))], CALLS, []) == (
        (Step("model", "m"), Step("tool", "find", {"order": 7}, "sent"), Step("model", "m", output="On its way.")),
        False,
    )


def test_what_is_seen_in_four_ways_counts_once():
    transcript = [USER, *FOUND, {"role": "assistant", "content": "On its way."}]
    output = Output(transcript, tool_calls=[{"name": "find", "arguments": {"order": "7"}}])
    span = SeenSpan(Step("tool", "find", {"order": 7, "verbose": False}, seconds=0.5), calls_before=1)
    steps, shown = steps_of([Turn(output=output)], CALLS, [span])
    assert [step.kind for step in steps] == ["user", "model", "tool", "model", "reply"]
    assert (steps[2], shown) == (Step("tool", "find", {"order": 7}, "sent", seconds=0.5), True)


def test_the_same_tool_with_other_arguments_or_a_second_time_is_another_step():
    declared = [{"name": "find", "arguments": {"order": order}, "result": order} for order in (8, 7, 7)]
    steps = outline([Turn(output=Output("ok", tool_calls=declared))], CALLS)
    assert [output for kind, output in steps if kind == "tool"] == ["sent", 8, 7]


def test_declared_calls_come_in_any_shape_and_an_empty_list_says_none():
    shapes = ["a", {"tool": "b"}, {"c": {"x": 1}}, {"function": {"name": "d"}}, {"functionCall": {"name": "e"}}]
    steps, _ = steps_of([Turn(output=Output("ok", tool_calls=shapes))], [], [])
    assert [step.name for step in steps] == list("abcde")
    assert steps_of([Turn(output=Output("ok", tool_calls=[]))], [], []) == ((), True)
    assert steps_of([Turn(output=Output("ok"))], [], []) == ((), False)


def test_tool_calls_in_a_history_that_the_case_gave_are_not_steps():
    assert outline([Turn(output=Output("ok"))], CALLS[1:]) == [("model", "On its way.")]


def test_a_result_sent_without_the_history_is_found_by_its_id():
    first = call([USER], tools=[("find", {"order": 7}), ("find", {"order": 8})], tool_ids=["a", "b"])
    results = [{"type": "function_call_output", "call_id": one, "output": one} for one in "ba"]
    assert outline([Turn()], [first, call(results)])[1:3] == [("tool", "a"), ("tool", "b")]


def test_a_tool_that_the_provider_ran_is_a_step():
    ran = call([USER], "Done.", [("cancel", {})], tool_results=[ToolResult(0, "cancelled")])
    assert outline([Turn()], [ran]) == [("model", "Done."), ("tool", "cancelled")]


def test_a_conversation_has_each_turn_once_even_if_the_system_returns_the_whole_history():
    first = [USER, *FOUND, {"role": "assistant", "content": "On its way."}]
    second = [*first, {"role": "user", "content": "Thanks"}, {"role": "assistant", "content": "Bye."}]
    turns = [Turn(USER["content"], Output(first)), Turn("Thanks", Output(second), 2), Turn("Wait", None, 3)]
    kinds = [kind for kind, _ in outline(turns, [*CALLS, call(second[:-1], "Bye.")])]
    assert kinds == ["user", "model", "tool", "model", "reply", "user", "model", "reply", "user"]


def test_context_is_a_retrieval_before_the_reply_that_used_it_and_once_with_its_span():
    calls = [call(generates=False, text=None), call([USER], "Five days.")]
    turn = Turn(output=Output("Five days.", context={"kb-1": "Refunds take five days."}))
    found = [{"id": "kb-1", "text": "Refunds take five days."}]
    assert outline([turn], calls) == [("retrieval", found), ("model", "Five days.")]
    span = SeenSpan(Step("retrieval", "kb", "refund", [{"id": "kb-1", "text": ""}]))
    assert outline([turn], calls, [span]) == [("retrieval", found), ("model", "Five days.")]
    assert outline([Turn(output=Output("No idea.", context=[]))]) == [("retrieval", [])]


def test_documents_come_in_any_shape():
    scored = ({"page_content": "b", "metadata": {"id": 2}}, 0.5)
    assert documents(["a", scored]) == [{"id": None, "text": "a"}, {"id": "2", "text": "b"}]
    assert documents("a") == documents(iter("a")) == [{"id": None, "text": "a"}]


def test_the_messages_read_grow_with_the_turns_and_not_with_their_square(monkeypatch):
    read = []
    real = chat_view.read_message
    monkeypatch.setattr(chat_view, "read_message", lambda raw: read.append(raw) or real(raw))
    history, calls = [], [call(tools=[("hand_off", {})])]
    for number in range(300):
        calls.append(call([*history, USER], tools=[("find", {"order": 7})]))
        history += [USER, *traffic("find", {"order": 7}, str(number))]
        calls.append(call(history, "ok"))
    results = [output for kind, output in outline([Turn()], calls) if kind == "tool"]
    assert results == [None, *map(str, range(300))]
    assert len(read) < 10 * len(calls)


def test_the_public_conversations_give_their_published_counts(data):
    rows = (data / "tau-bench" / "conversations.jsonl").read_text().splitlines()
    steps = [step for row in rows for step in steps_of([Turn(output=Output(json.loads(row)["messages"]))], [], [])[0]]
    assert [sum(step.kind == kind for step in steps) for kind in ("user", "tool")] == [410, 282]
    assert all(step.output is not None for step in steps)
