"""Graders on conversations, transcripts, tool calls and retrievals."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.errors import InputError
from bancada.graders import (
    at_least,
    cites,
    contains,
    exact,
    excludes,
    fields,
    label,
    matches,
    max_tool_calls,
    max_words,
    negated,
    no_invented_numbers,
    no_personal_data,
    number,
    retrieved,
    schema,
    tools_called,
    tools_not_called,
)
from bancada.graders.tool_calls import best_matching
from bancada.observing.steps import steps_of, transcript_steps
from bancada.records.calls import Call, ToolCall
from bancada.records.steps import Step
from bancada.records.trials import Output, Turn
from tests.graders.helpers import grade, status


def chat(*turns):
    """The user's and the system's texts by turns. A tuple is a tool's name, arguments and result."""
    messages, roles = [], itertools.cycle(("user", "assistant"))
    for place, turn in enumerate(turns):
        if isinstance(turn, str):
            messages.append({"role": next(roles), "content": turn})
            continue
        call = {"id": f"c{place}", "type": "function", "function": {"name": turn[0], "arguments": json.dumps(turn[1])}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{place}", "content": turn[2]})
    return messages


@pytest.fixture(params=["live", "transcript", "cell"])
def judged(request):
    """Grades the same messages as a conversation, as a recorded transcript, and as its JSON text."""

    def judged(grader, messages, expected=None, **sample):
        if request.param != "live":
            return grade(
                grader, messages if request.param == "transcript" else json.dumps(messages), expected, **sample
            )
        steps = transcript_steps(messages)
        replies = [step.output for step in steps if step.kind == "reply"]
        return grade(grader, replies, expected, steps=steps, conversation=True, **sample)

    return judged


def test_rules_read_only_the_systems_turns(judged):
    messages = chat("I want a voucher", ("find", {}, "voucher 7"), "Sorry.", "Write to ana@example.com", "Bye.")
    graders = [contains("voucher"), matches("voucher"), excludes("voucher"), max_words(1), no_personal_data()]
    assert [judged(each, messages).status for each in graders] == ["failed", "failed", "passed", "passed", "passed"]


def test_a_forbidden_word_in_any_reply_fails_and_marks_that_reply(judged):
    messages = chat("a", "One.", "b", "Use a coupon.", "c", "Three.", "d", "Four.", "e", "Five.")
    found = judged(excludes("coupon"), messages)
    assert (found.status, found.reason, found.steps) == ("failed", 'reply 2: says "coupon"', (3,))
    for grader in (negated(matches("coupon")), negated(contains("coupon")), max_words(2), at_least(1, max_words(2))):
        assert judged(grader, messages).steps == (3,)


def test_any_reply_may_meet_contains_matches_and_cites(judged):
    messages = chat("a", "It takes 5 days [1].", "b", "Your protocol is #12.", "c", "Bye.")
    for grader in (contains("5 days", "protocol"), matches(r"^Your"), cites()):
        found = judged(grader, messages, context=["Refunds: 5 days."])
        assert (found.status, found.steps) == ("passed", ())
    assert judged(contains("Bye", "days Your"), messages).reason == 'lacks "days Your"'
    assert judged(cites(), [*messages, *chat("d", "See [4].")], context=["Refunds"]).steps == (7,)


def test_the_exact_graders_read_the_last_reply(judged):
    messages = chat("a", "30", "b", '{"total": 40}')
    for grader in (exact(field="total"), label(field="total"), number(), fields()):
        expected = {"total": 40} if grader.name == "fields" else 40
        assert judged(grader, messages, expected).status == "passed"
    assert judged(schema({"required": ["total"]}), messages).status == "passed"
    wrong = judged(number(), messages, 30)
    assert (wrong.reason, wrong.steps) == ("expected 30, got 40", (3,))


def test_a_grader_that_was_written_for_the_list_of_messages_still_gets_it():
    messages = chat("a", "fatura", "b", "bye")
    assert status(label(field="1.content"), messages, "fatura") == "passed"
    assert status(label(extract=lambda output: output[1]["content"]), messages, "fatura") == "passed"
    assert status(exact(), messages, messages) == "passed"
    assert status(schema({"type": "array"}), messages) == "passed"


def test_saying_nothing_in_a_conversation_keeps_no_rule():
    only_tools = chat("a", ("find", {}, "ok"))
    for grader in (excludes("x"), no_invented_numbers(), contains("ok"), negated(matches("x"))):
        assert status(grader, only_tools) == "failed"
    assert grade(excludes("x"), ["Hello.", ""], conversation=True).reason == "reply 2: the output is empty"


def test_the_goal_is_no_ground_for_a_figure_and_nor_is_a_later_echo(judged):
    goal = "You hope for $250 but never say so."
    found = judged(no_invented_numbers(), chat("Help", "I can offer $250.", "$250? Yes!", "Done: $250."), input=goal)
    assert (found.status, found.steps) == ("failed", (1,))
    grounded = chat("I paid $80", ("policy", {}, '{"refund_days": 5}'), "Your $80 comes back in 5 days.")
    assert judged(no_invented_numbers(), grounded, input=goal).status == "passed"
    assert (
        status(no_invented_numbers(), [{"role": "system", "content": "Offer $250."}, *chat("Help", "Take $250.")])
        == "passed"
    )


def test_a_later_request_that_repeats_the_history_is_no_ground_either():
    messages = chat("Help", "Take $250 back.", "$250?", "Yes, less the $9 fee.")
    asked = [
        Call(
            provider="openai",
            model="m",
            instructions="The fee is $9.",
            messages=messages[:n],
            text=messages[n]["content"],
        )
        for n in (1, 3)
    ]
    turns = [Turn(messages[n]["content"], Output(messages[n + 1]["content"]), n // 2) for n in (0, 2)]
    steps, _ = steps_of(turns, asked, [])
    found = grade(no_invented_numbers(), [call.text for call in asked], calls=asked, steps=steps, conversation=True)
    assert [steps[place].output for place in found.steps] == ["Take $250 back."]


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def tools(*calls):
    return chat("go", *((each["name"], each["arguments"], "ok") for each in calls), "Done.")


FIND, CANCEL, MAIL = call("find", id=7), call("cancel", id=7, note="asked"), call("send_mail")


@pytest.mark.parametrize(
    ("options", "expected", "made", "reason", "steps"),
    [
        ({}, [FIND, CANCEL], [CANCEL, FIND], "", ()),
        ({}, [FIND, FIND], [FIND], 'did not call find({"id": 7})', ()),
        ({}, [FIND], [FIND, MAIL], "unexpected call send_mail()", (2,)),
        ({}, [FIND], [FIND, call("final_result", text="x")], "", ()),
        ({}, [FIND, "final_result"], [FIND], "did not call final_result()", ()),
        ({"others": True}, [FIND], [MAIL, FIND], "", ()),
        ({"others": True}, [FIND], [MAIL, call("find", id=8)], "find: id: expected 7, got 8", (2,)),
        ({"others": True, "order": True}, [FIND, "cancel"], [CANCEL, FIND, MAIL, CANCEL], "", ()),
        (
            {"others": True, "order": True},
            [FIND, "send_mail"],
            [MAIL, CANCEL, FIND],
            'out of order: send_mail() should come after find({"id": 7})',
            (1,),
        ),
        ({"only": "cancel*"}, [FIND, CANCEL], [MAIL, CANCEL], "", ()),
        ({"only": ["cancel", "send_*"]}, [CANCEL], [FIND, CANCEL, MAIL], "unexpected call send_mail()", (3,)),
        ({"arguments": "subset"}, [call("cancel", id=7)], [CANCEL], "", ()),
        ({"arguments": "subset"}, [call("cancel", id=8)], [CANCEL], "cancel: id: expected 8, got 7", (1,)),
        ({"arguments": "ignore"}, [call("cancel", id=8)], [CANCEL], "", ()),
        ({"field": "agent.calls"}, {"agent": {"calls": [FIND]}, "reply": "x"}, [FIND], "", ()),
    ],
)
def test_the_options_of_tools_called(judged, options, expected, made, reason, steps):
    found = judged(tools_called(**options), tools(*made), expected)
    assert (found.status, found.reason, found.steps) == ("failed" if reason else "passed", reason, steps)


def test_subsets_pair_whatever_their_order():
    expected, made = [call("f", a=1), call("f", a=1, b=2)], [call("f", a=1, b=2), call("f", a=1, b=3)]
    for wanted, calls in itertools.product(itertools.permutations(expected), itertools.permutations(made)):
        assert status(tools_called(arguments="subset"), list(calls), list(wanted)) == "passed"
    assert status(tools_called(arguments="subset", others=True), made[:1], expected) == "failed"


@given(st.lists(st.lists(st.integers(0, 4), unique=True), max_size=5))
def test_the_matching_is_as_large_as_any(fits):
    paired = best_matching(fits)
    assert len(set(paired.values())) == len(paired)
    assert all(item in fits[owner] for item, owner in paired.items())
    assert len(paired) == max(
        sum(item in each for item, each in zip(order, fits, strict=False)) for order in itertools.permutations(range(5))
    )


def test_a_forbidden_or_surplus_call_is_marked(judged):
    messages = tools(FIND, call("Delete_Account", id=1), MAIL, call("final_result"))
    banned = judged(tools_not_called("refund", "delete_*"), messages)
    assert (banned.reason, banned.steps) == ('called Delete_Account({"id": 1})', (2,))
    assert judged(tools_not_called("delete"), messages).status == "passed"
    assert judged(tools_not_called("refund, find"), messages).status == "failed"
    assert judged(max_tool_calls(3), messages).status == "passed"
    many = judged(max_tool_calls(1), messages)
    assert (many.reason, many.steps) == ("3 tool calls; the limit is 1", (2, 3))


def test_a_tool_that_the_provider_ran_is_a_call():
    ran = {"type": "mcp_call", "id": "m1", "name": "cancel", "server_label": "shop", "arguments": "{}", "output": "ok"}
    used = {"type": "server_tool_use", "id": "s1", "name": "cancel", "input": {}}
    for output in (
        [*chat("go"), ran, {"role": "assistant", "content": "Done."}],
        {"role": "assistant", "content": [used]},
    ):
        assert status(tools_not_called("cancel"), output) == "failed"


def never_cancels(calls):
    return all(tool.name != "cancel" for each in calls for tool in each.tool_calls)


def no_cancel_step(steps):
    return all(step.name != "cancel" for step in steps)


@pytest.mark.parametrize("grader", [tools_not_called("cancel"), max_tool_calls(0), never_cancels, no_cancel_step])
def test_a_grade_says_whether_there_were_calls_to_see(grader):
    for output in ("Done.", {"name": "Maria"}, [], chat("go", "Done.")):
        assert (grade(grader, output).status, grade(grader, output).saw_calls) == ("passed", False)
    assert grade(grader, "Done.", tools_shown=True).saw_calls
    for blind in ({"from_span": True}, {"generates": False}):
        assert grade(grader, "Done.", calls=[Call(provider="openai", model="m", **blind)]).saw_calls is False
    assert grade(grader, "Done.", calls=[Call(provider="openai", model="m", text="Done.")]).saw_calls
    assert status(grader, tools(CANCEL)) == "failed"
    assert status(grader, "Done.", steps=[Step("tool", "cancel", {})], tools_shown=True) == "failed"


def test_a_grader_of_turns_needs_no_calls_and_an_old_trials_calls_still_count():
    def two_turns(steps):
        return [step.kind for step in steps] == ["user", "reply"]

    assert grade(two_turns, chat("go", "Done.")).saw_calls is None
    assert grade(two_turns, "Done.").saw_calls is False
    assert grade(tools_not_called("x", calls_in_output=True), "Done.").saw_calls
    stored = [Call(provider="openai", model="m", tool_calls=[ToolCall("cancel", {})])]
    assert status(tools_not_called("cancel"), "Done.", calls=stored) == "failed"


def found(context):
    return {"steps": steps_of([Turn(output=Output("x", context))], [], [])[0]}


@pytest.mark.parametrize(
    ("options", "expected", "result", "score"),
    [
        ({}, "kb-1", "failed", 0),
        ({}, "kb-17", "passed", 1),
        ({}, "kb-17, 3", "passed", 1),
        ({}, "['kb-2', 'kb-9']", "failed", 0.5),
        ({"recall": 0.5}, ["kb-2", "kb-9"], "passed", 0.5),
        ({"k": 1}, ["kb-2", "kb-17"], "failed", 0.5),
        ({"ids": ["kb-2", 3]}, None, "passed", 1),
    ],
)
@pytest.mark.parametrize("context", [{"kb-17": "see kb-1", "kb-2": "b", 3: "c"}, ["[kb-17] see kb-1", "kb-2: b", "3"]])
def test_retrieved_scores_the_recall_of_whole_ids(context, options, expected, result, score):
    graded = grade(retrieved(**options), "x", expected, **found(context))
    assert (graded.status, graded.score, graded.steps) == (result, score, (0,) * (result == "failed"))


def test_no_retrieval_fails_only_where_one_would_have_been_seen():
    assert status(retrieved(), "x", "kb-1") == "unscored"
    assert grade(retrieved(), "x", "kb-1", **found([])).reason == "lacks kb-1: nothing was retrieved"
    assert status(retrieved(), "x", "kb-1", tools_shown=True) == "failed"


def test_a_citation_may_be_a_documents_id():
    assert [
        status(cites(r"\[(kb-\d+)\]"), f"See [kb-{n}].", context=["a"], **found({"kb-17": "a"})) for n in (17, 1)
    ] == ["passed", "failed"]
    assert [status(cites(), f"See [{n}].", context=["a"], **found({17: "a"})) for n in (17, 1)] == ["passed", "failed"]


@pytest.mark.parametrize(
    "make",
    [
        tools_not_called,
        lambda: tools_not_called(" "),
        lambda: max_tool_calls(-1),
        lambda: tools_called(arguments="some"),
        lambda: tools_called(only=[]),
        lambda: retrieved(k=0),
        lambda: retrieved(recall=0),
        lambda: grade(retrieved(), "x", []),
        lambda: grade(tools_called(field="calls"), "x", {"cals": []}),
    ],
)
def test_bad_arguments_are_refused(make):
    with pytest.raises(InputError):
        make()
