import asyncio
import json
import sys
import threading
import time

import pytest

from bancada import BancadaError, Case, Command, Conversation, Eval, Http, Output, Prompt, Recorded, SimulatedUser
from bancada.config.plan import prepare
from bancada.graders import contains, excludes, judge, max_tool_calls
from bancada.store.runs import Store
from bancada.workflows.options import RunOptions
from bancada.workflows.regrade import prepare_regrade, regrade
from tests.loopback import Reply
from tests.scripted import codes

USER_MODEL = "claude-sonnet-4-5"


def anything(output):
    return True


def run(system, cases, graders=(anything,), **settings):
    """The report, and the stored trials."""
    cases = [case if isinstance(case, Case) else Case(case) for case in cases]
    report = Eval("t", cases=cases, system=system, graders=graders, confirm=False, **settings).run().to_dict()
    with Store() as store:
        return report, list(store.trials(store.find("latest")))


def echo(messages):
    return f"{len(messages)}: {messages[-1]['content']}"


async def async_echo(messages):
    await asyncio.sleep(0)
    return echo(messages)


def turns(trial):
    return [(step.kind, step.name or step.output) for step in trial.steps if step.kind != "model"]


@pytest.mark.parametrize("system", [echo, async_echo])
@pytest.mark.parametrize("script", [["hi", "bye"], '["hi", "bye"]'])
def test_a_script_is_said_turn_by_turn(system, script):
    _, [trial] = run(Conversation(system), [script])
    assert (trial.output, trial.ended) == (["1: hi", "3: bye"], "script")
    assert turns(trial) == [("user", "hi"), ("reply", "1: hi"), ("user", "bye"), ("reply", "3: bye")]


@pytest.mark.parametrize(("cap", "said", "ended"), [(None, 25, "script"), (25, 25, "script"), (3, 3, "max_turns")])
def test_a_script_is_cut_only_by_a_cap_that_was_asked_for(cap, said, ended):
    report, [trial] = run(Conversation(echo, max_turns=cap), [["again"] * 25])
    assert (len(trial.output), trial.ended) == (said, ended)
    assert ("max_turns" in codes(report["warnings"])) == (ended == "max_turns")


def with_a_tool(messages):
    call = {"id": f"c{len(messages)}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "secret result"},
        {"role": "assistant", "content": f"saw {len(messages)}"},
    ]


def appending(messages):
    messages += with_a_tool(messages)
    return messages


@pytest.mark.parametrize("system", [with_a_tool, appending, lambda messages: {"messages": appending(messages)}])
def test_new_messages_join_the_history_once_however_they_are_returned(system):
    _, [trial] = run(Conversation(system), [["yes", "yes"]], graders=[excludes("secret")])
    assert (trial.status, trial.output) == ("passed", ["saw 1", "saw 5"])
    assert [kind for kind, _ in turns(trial)] == ["user", "tool", "reply"] * 2


@pytest.mark.parametrize(
    ("answer", "reply"),
    [({"role": "assistant", "content": "one"}, "one"), ({"intent": "x"}, {"intent": "x"}), (None, ""), ([], "")],
)
def test_one_message_a_structure_or_nothing_is_a_reply(answer, reply):
    assert run(Conversation(lambda messages: answer), [["a", "b"]])[1][0].output == [reply] * 2


def test_each_turns_context_and_tool_calls_are_kept():
    def system(messages):
        return Output("ok", context=(text for text in [messages[-1]["content"]]), tool_calls=["search"])

    _, [trial] = run(Conversation(system), [["a", "b"]])
    assert (trial.context, trial.tools_shown) == (["a", "b"], True)
    assert [kind for kind, _ in turns(trial)].count("tool") == 2


def test_rules_read_only_the_replies_and_every_one_of_them():
    graders = {"said": contains("voucher"), "kept quiet": excludes("voucher"), "polite": excludes("idiot")}
    system = Conversation(lambda messages: "idiot" if len(messages) == 3 else "fine")
    _, [trial] = run(system, [["a voucher?", "b", "c", "d", "e"]], graders=graders)
    assert [grade.status for grade in trial.grades] == ["failed", "passed", "failed"]


def test_repeats_at_once_share_no_history_session_or_state():
    def system(messages, session, state):
        state.append(session)
        messages[0]["content"] += "!"
        time.sleep(0.01)
        return [session, len(state), messages[0]["content"]]

    _, trials = run(Conversation(system), [["a", "b"], ["c", "d"], ["e", "f"]], repeats=3, state=list)
    assert len({trial.output[0][0] for trial in trials}) == 9
    for trial in trials:
        session, first = trial.output[0][0], "ace"[trial.position] + "!"
        assert trial.output == [[session, 1, first], [session, 2, first]]


def test_the_time_out_is_for_each_turn_and_what_came_before_it_is_kept():
    def system(messages):
        threading.Event().wait(5 if messages[-1]["content"] == "hang" else 0.25)
        return "ok"

    _, [slow, hung] = run(Conversation(system), [["a"] * 5, ["a", "hang"]], timeout=1)
    assert (slow.status, hung.status, hung.error[:9]) == ("passed", "unscored", "Timed out")
    assert turns(hung) == [("user", "a"), ("reply", "ok"), ("user", "hang")]


def test_a_crash_keeps_the_turns_before_it():
    _, [trial] = run(Conversation(lambda messages: str(1 // (3 - len(messages)))), [["a", "b", "c"]])
    assert (trial.status, turns(trial)) == ("crashed", [("user", "a"), ("reply", "0"), ("user", "b")])


def test_too_many_steps_are_the_systems_failure():
    _, [trial] = run(Conversation(lambda messages: Output("ok", tool_calls=["again"] * 2600)), [["a", "b"]])
    assert (trial.status, "5,000 steps" in trial.error) == ("crashed", True)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_function_plays_the_user_and_sees_no_tool_traffic(is_async):
    seen = []

    def user(goal, messages):
        seen[:] = messages
        return None if len(messages) == 4 else goal.upper()

    async def async_user(messages, goal):
        return user(goal, messages)

    _, [trial] = run(Conversation(with_a_tool, user=async_user if is_async else user), ["refund"])
    assert (trial.ended, [message["content"] for message in seen]) == ("user", ["REFUND", "saw 1", "REFUND", "saw 5"])


@pytest.mark.parametrize("user", [lambda goal, messages: 1 / 0, lambda *_: sys.exit(0), lambda *_: "", lambda *_: None])
def test_a_users_fault_is_never_the_systems(user):
    report, [trial] = run(Conversation(echo, user=user), ["goal"])
    assert (report["verdict"], trial.status, trial.error[:18]) == ("incomplete", "unscored", "The simulated user")


@pytest.fixture
def simulated(server, quick_retries):
    return SimulatedUser(f"anthropic/{USER_MODEL}", persona="You are {{ mood }}.")


def goal(**fields):
    return Case("Cancel order 7, but never say why.", extra={"mood": "terse"}, **fields)


@pytest.mark.parametrize("system", [echo, async_echo])
def test_a_message_that_also_ends_the_chat_is_still_answered(server, simulated, system):
    server.script = [Reply("Cancel it.", thinking="Be brief."), "<think>hm</think>Yes, go ahead. **###STOP###**"]
    report, [trial] = run(Conversation(system, user=simulated), [goal(expected="the label")])
    assert (trial.output, trial.ended) == (["1: Cancel it.", "3: Yes, go ahead."], "user")
    last = server.requests[-1]
    assert [message["role"] for message in last.messages] == ["user", "assistant", "user"]
    assert ("never say why" in last.system, "You are terse." in last.system, "the label" in last.text) == (
        True,
        True,
        False,
    )
    assert (trial.calls, len(trial.aside_calls), report["usage"]["aside_calls"]) == ((), 2, 2)


def test_a_user_that_never_stops_is_ended_by_the_cap_and_the_chat_is_graded(server, simulated):
    server.script = "And another thing."
    _, [trial] = run(Conversation(echo, user=simulated), [goal()])
    assert (trial.status, trial.ended, len(trial.output), len(server.requests)) == ("passed", "max_turns", 20, 20)


@pytest.mark.parametrize("reply", ["", Reply("And I", stop="cut_off"), Reply(status=503), Reply(status=400)])
def test_a_simulated_users_bad_reply_is_unscored(server, simulated, reply):
    server.script = ["Hello.", reply]
    _, [trial] = run(Conversation(echo, user=simulated), [goal()])
    assert (trial.status, trial.error[:18], len(turns(trial))) == ("unscored", "The simulated user", 2)


def test_every_turn_runs_the_prompt_which_never_sees_the_goal_and_the_judge_is_asked_once(server, simulated):
    def script(request):
        if request.model == USER_MODEL:
            return "###STOP###" if len(request.messages) == 11 else "More."
        return '{"reason": "fine", "verdict": "pass"}' if "opus" in request.model else "Sure."

    server.script = script
    system = Conversation(
        Prompt("anthropic/claude-haiku-4-5", instructions="Help a {{ mood }} customer."), user=simulated
    )
    _, [trial] = run(system, [goal()], graders=[judge("It helps.", model="anthropic/claude-opus-4-5")])
    asked = [request for request in server.requests if "haiku" in request.model]
    assert (trial.status, trial.output, len(trial.judge_calls)) == ("passed", ["Sure."] * 5, 1)
    assert {request.system for request in asked} == {"Help a terse customer."}
    assert [message["role"] for message in asked[-1].messages] == ["user", "assistant"] * 4 + ["user"]
    assert not any("never say why" in request.text for request in asked)


def test_a_turn_answered_through_an_outage_ends_the_chat_unscored(server):
    import anthropic

    client = anthropic.Anthropic(max_retries=0)

    def system(messages):
        try:
            return client.messages.create(model="claude-haiku-4-5", max_tokens=9, messages=messages).content[0].text
        except anthropic.APIError:
            return "Sorry"

    server.script = ["ok", Reply(status=503), "ok"]
    _, [trial] = run(Conversation(system), [["hi", "again", "again"]])
    assert (trial.status, len(server.requests)) == ("unscored", 2)


def test_http_and_a_command_get_the_messages_and_one_session_for_the_whole_chat(server):
    server.script = lambda request: Reply(body={"reply": f"{request.body['id']} {len(request.body['chat'])}"})
    service = Http(f"{server.url}/chat", body={"chat": "{{ input }}", "id": "{{ session }}"}, output="reply")
    program = "import json, sys; print(sys.argv[1], len(json.load(sys.stdin)))"
    for system in (service, Command([sys.executable, "-I", "-S", "-c", program, "{{ session }}"])):
        _, trials = run(Conversation(system), [["a", "b"]], repeats=2)
        sessions = [trial.output[0].split()[0] for trial in trials]
        assert [trial.output for trial in trials] == [[f"{each} 1", f"{each} 3"] for each in sessions]
        assert len(set(sessions)) == 2


def test_a_regrade_reads_the_stored_chat_unless_another_user_held_it():
    def eval_with(max_turns, *graders):
        system = Conversation(with_a_tool, user=lambda goal, messages: "hi", max_turns=max_turns)
        return Eval("t", cases=[Case("goal")], system=system, graders=graders, confirm=False)

    def regraded(eval):
        report = regrade(prepare_regrade(prepare(eval), RunOptions(), first)).report
        return report.verdict, report.overall.rate

    first = eval_with(2, anything).run().to_dict()["run"]
    assert regraded(eval_with(2, contains("saw 5"), max_tool_calls(2))) == ("pass", 1)
    assert regraded(eval_with(2, max_tool_calls(1)))[1] == 0
    assert regraded(eval_with(3, anything)) == ("incomplete", None)


def test_another_user_or_cap_is_a_change_of_grader_and_not_of_version(server):
    def plan(persona=None, **settings):
        system = Conversation(echo, user=SimulatedUser(f"anthropic/{USER_MODEL}", persona=persona), **settings)
        found = prepare(Eval("t", cases=[Case("goal")], system=system, graders=[anything]))
        return found.version.id, found.graders[-1].digest

    versions, users = zip(plan(), plan(), plan("Kind."), plan(max_turns=2), strict=True)
    assert (len(set(versions)), len(set(users))) == (1, 3)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("hello", "give Conversation a user"),
        ([], "list of the user's messages"),
        (["hi", 7], "message 2 of case"),
        (["hi", " "], "message 2 of case"),
        ([{"role": "user", "content": "hi"}], "only the user's messages"),
        (["hi"] * 1001, "The most is 1,000"),
    ],
)
def test_a_script_that_is_not_a_list_of_texts_is_refused_before_any_call(script, said):
    called = []
    with pytest.raises(BancadaError, match=said):
        run(Conversation(called.append), [["fine"], script])
    assert called == []


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: Conversation("agent"), "Give a function"),
        (lambda: Conversation(Recorded()), "cannot answer a turn"),
        (lambda: Conversation(Conversation(echo)), "cannot answer a turn"),
        (lambda: Conversation(echo, max_turns=0), "from 1 to 1000"),
        (lambda: Conversation(echo, user="openai/gpt-4o-mini"), "Give SimulatedUser"),
        (lambda: Conversation(echo, user=SimulatedUser), "Give SimulatedUser"),
        (lambda: Conversation(echo, user=lambda goal: "hi"), "goal and messages"),
    ],
)
def test_a_miswritten_conversation_is_refused(make, said):
    with pytest.raises(BancadaError, match=said):
        make()


APP = """
    def reply(messages, state, plan):
        return f"{state}/{plan}/{messages[-1]['content']}"

    def shop(case):
        yield "shop"

    def customer(goal, messages):
        return "hi"
"""


@pytest.mark.parametrize(
    ("system", "given", "replies"),
    [
        ("conversation: app:reply", '["hi"]', ["shop/gold/hi"]),
        ("conversation: {system: app:reply, user: app:customer, max_turns: 2}", "goal", ["shop/gold/hi"] * 2),
        ("conversation: {system: app:reply, user: 'ollama/llama3:8b', max_turns: 1}", "goal", ["shop/gold/ok"]),
        (
            "conversation: {system: app:reply, user: {model: openai/m, persona: {file: p.txt}}, max_turns: 1}",
            "goal",
            ["shop/gold/gold"],
        ),
        ("conversation: {prompt: {model: openai/m, params: {temperature: 0.50}}}", '["hi"]', ["0.5"]),
    ],
)
def test_from_yaml(project, server, system, given, replies):
    server.script = lambda request: (
        "gold" if "On gold" in request.system else str(request.body.get("temperature", "ok"))
    )
    project.write("app.py", APP)
    project.write("p.txt", "On {{ plan }}.")
    project.write("cases.csv", f'input;Plan\n"{given.replace(chr(34), chr(34) * 2)}";gold\n')
    project.write("a_eval.yaml", f"cases: cases.csv\nstate: app:shop\ngraders: [excludes: zzz]\nsystem:\n  {system}")
    ran = project.bancada("run", "--json")
    assert ran.code == 0, ran.err
    assert json.dumps(ran.json["cases"][0]["trials"][0]["output"]) == json.dumps(replies)


def test_another_model_is_for_the_system_and_not_for_its_user(project, server):
    system = "conversation: {system: {prompt: openai/old}, user: openai/customer, max_turns: 1}"
    project.write("a_eval.yaml", f"cases: [{{input: goal}}]\ngraders: [contains: ok]\nsystem:\n  {system}")
    assert project.bancada("run", "--model", "openai/new").code == 0
    assert [request.model for request in server.requests] == ["customer", "new"]
