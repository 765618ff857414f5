"""Which failed model calls leave a trial unscored, which stop the run, and which change nothing."""

import asyncio
import concurrent.futures
import contextlib

import anthropic
import openai
import pytest

import bancada
from bancada import Http, Prompt
from bancada.graders import excludes
from bancada.models import trial_context
from tests.forking import until
from tests.loopback import Reply
from tests.scripted import cases_in, codes, eval_of

HAIKU = "claude-haiku-4-5"


@pytest.fixture
def ask(server):
    client = anthropic.Anthropic(max_retries=0)

    def ask(text, model=HAIKU, system="Answer.", retries=0):
        messages = [{"role": "user", "content": text}]
        reply = client.with_options(max_retries=retries).messages.create(
            model=model, max_tokens=20, system=system, messages=messages
        )
        return reply.content[0].text

    return ask


def sorry(ask, *args, **options):
    with contextlib.suppress(anthropic.APIError):
        return ask(*args, **options)
    return "Sorry, try later"


@pytest.fixture
def run(tmp_path):
    def run(system, cases=2, **settings):
        settings = {"graders": [excludes("secret")], "confirm": False} | settings
        report = eval_of(tmp_path, cases_in(a=cases), system, **settings).run().to_dict()
        return report, [trial["status"] for case in report["cases"] for trial in case["trials"]]

    return run


@pytest.mark.parametrize("second", [{"text": "now answer"}, {"system": "Now answer."}])
def test_a_fault_swallowed_on_the_first_of_two_calls_is_unscored(server, ask, run, second):
    def system(text):
        sorry(ask, text, system="Classify.")
        return ask(**{"text": text, "system": "Classify."} | second)

    server.script = [Reply(status=503), "ok"]
    assert run(system, concurrency=1)[1] == ["unscored", "passed"]


def test_an_sdks_own_retry_is_scored(server, ask, run):
    server.script = [Reply(status=529, headers={"retry-after-ms": 1}), "ok", "the secret"]
    assert run(lambda text: ask(text, retries=1), concurrency=1)[1] == ["passed", "failed"]


@pytest.mark.parametrize("status", [503, 401, 404, 400])
def test_a_fallback_on_another_provider_is_scored_and_stops_nothing(server, ask, run, status):
    other = openai.OpenAI(max_retries=0)

    def system(text):
        with contextlib.suppress(anthropic.APIError):
            return ask(text)
        messages = [{"role": "user", "content": [{"type": "text", "text": text}]}]
        return other.chat.completions.create(model="gpt-4o-mini", messages=messages).choices[0].message.content

    server.script = lambda request: Reply(status=status) if request.model == HAIKU else "ok"
    report, statuses = run(system, cases=6)
    assert (report["verdict"], statuses) == ("pass", ["passed"] * 6)


def test_the_slower_of_two_racing_requests_may_be_cancelled(server, run):
    client = anthropic.AsyncAnthropic(max_retries=0)

    async def system(text):
        messages = [{"role": "user", "content": text}]
        tasks = [asyncio.create_task(client.messages.create(model=m, max_tokens=9, messages=messages)) for m in "ab"]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        tasks[1].cancel()
        await asyncio.wait(tasks)
        return tasks[0].result().content[0].text

    server.script = lambda request: Reply("ok", delay=0.1 if request.model == "a" else 60)
    assert run(system, cases=1)[1] == ["passed"]


def test_an_answer_given_while_the_only_request_still_hangs_is_unscored(server, ask, run):
    def system(text):
        concurrent.futures.ThreadPoolExecutor(1).submit(ask, text)
        until(lambda: server.requests)
        return "Sorry, try later"

    server.script = Reply("ok", delay=60)
    assert run(system, cases=1)[1] == ["unscored"]


def test_retries_make_a_new_attempt_whose_steps_are_its_own(server, ask, run):
    server.script = ["ok", Reply(status=503), "ok"]
    report, statuses = run(lambda text: ask(text) and sorry(ask, "again"), cases=1, retries=1)
    assert (statuses, report["usage"]["model_calls"], report["usage"]["aside_calls"]) == (["passed"], 2, 2)


@pytest.mark.parametrize("kind", ["raises", "swallows", "prompt", "http"])
def test_one_400_for_every_case_stops_the_run_early_and_blames_nobody(server, ask, run, kind):
    server.script = Reply("Something about this key is wrong.", status=400)
    system = {
        "raises": ask,
        "swallows": lambda text: sorry(ask, text),
        "prompt": Prompt(f"anthropic/{HAIKU}"),
        "http": Http(f"{server.url}/answer"),
    }[kind]
    report, statuses = run(system, cases=60, concurrency=4)
    assert (report["verdict"], codes(report["reasons"])[0], set(statuses)) == ("incomplete", "unscored", {"unscored"})
    assert (len(server.requests) <= 10, "this key is wrong" in report["reasons"][0]["message"]) == (True, True)


def test_a_few_cases_that_all_get_a_400_are_unscored_too(server, ask, run):
    server.script = Reply(status=400)
    assert run(ask, cases=3)[1] == ["unscored"] * 3


def test_rejected_cases_at_the_top_of_the_file_are_crashes_and_the_rest_still_run(server, ask, run):
    server.script = lambda request: Reply(status=400) if int(request.user[1:]) < 8 else "ok"
    report, statuses = run(ask, cases=30, concurrency=1)
    assert (report["verdict"], statuses, len(server.requests)) == ("fail", ["crashed"] * 8 + ["passed"] * 22, 30)


@pytest.mark.parametrize(("rejected", "verdict", "warned"), [(1, "pass", True), (5, "incomplete", False)])
def test_a_handled_400_is_graded_unless_most_trials_got_one(server, ask, run, rejected, verdict, warned):
    server.script = lambda request: Reply(status=400) if int(request.user[1:]) < rejected else "ok"
    report, statuses = run(lambda text: sorry(ask, text), cases=6)
    assert (report["verdict"], statuses, "rejected_calls" in codes(report["warnings"])) == (
        verdict,
        ["passed"] * 6,
        warned,
    )


def test_calls_aside_are_the_tests_own(server, ask, run):
    def system(text):
        with bancada.aside():
            question = sorry(ask, text, model="claude-sonnet-4-5", system="Play a customer.")
        return ask(question)

    server.script = lambda request: (
        Reply(status=503) if request.user == "a1" else Reply("ok", delay=0.3 * (request.user == "a0"))
    )
    seen = []
    report, statuses = run(system, graders=[lambda steps: not seen.append([step.name for step in steps])])
    trial = report["cases"][0]["trials"][0]
    assert (statuses, trial["seconds"] < 0.3) == (["passed", "unscored"], True)
    assert ([call["model"] for call in trial["calls"]], seen) == ([HAIKU], [[HAIKU]])
    assert (report["usage"]["aside_calls"], report["usage"]["aside_cost"]) == (
        2,
        pytest.approx((12 * 3 + 3 * 15) / 1e6),
    )


@pytest.mark.parametrize("swallows", [False, True])
def test_a_system_in_a_loop_is_ended_at_the_cap_as_its_own_failure(server, ask, run, monkeypatch, swallows):
    monkeypatch.setattr(trial_context, "MAX_STEPS", 10)

    def system(text):
        while (sorry(ask, text) if swallows else ask(text)) == "ok":
            pass
        return "fine"

    report, statuses = run(system, cases=1)
    assert (statuses, len(server.requests)) == (["crashed"], 11)
    assert "steps" in report["cases"][0]["trials"][0]["error"]


def test_a_key_in_a_request_is_not_stored(server, ask, run, monkeypatch, tmp_path):
    key = "Zx81-a-key-that-must-not-be-stored"
    monkeypatch.setenv("SHOP_API_KEY", key)
    report, _ = run(lambda text: ask(text) and ask(f"The tool failed with {key}"))
    stored = b"".join(path.read_bytes() for path in (tmp_path / ".bancada").glob("runs.*"))
    assert (key in str(report), key.encode() in stored, b"failed with [hidden]" in stored) == (False, False, True)


@pytest.mark.parametrize(("patience", "status"), [(0, "unscored"), (600, "passed")])
def test_a_last_request_with_no_reply_is_a_fault_if_the_system_waited_for_it(
    server, ask, run, monkeypatch, patience, status
):
    def system(text):
        ask(text)
        concurrent.futures.ThreadPoolExecutor(1).submit(ask, "and then")
        until(lambda: len(server.requests) == 2)
        return "Sorry, try later"

    monkeypatch.setattr("bancada.models.mending.WAITED_SECONDS", patience)
    server.script = ["ok", Reply("ok", delay=60)]
    assert run(system, cases=1)[1] == [status]


def test_a_400_that_is_new_since_the_baseline_is_no_pass_until_it_is_approved(server, ask, tmp_path):
    eval = eval_of(tmp_path, cases_in(a=6), lambda text: sorry(ask, text), graders=[excludes("secret")])
    eval.approve()
    server.script = lambda request: Reply(status=400) if request.user == "a5" else "ok"
    [reason] = eval.run().to_dict()["reasons"]
    assert (reason["code"], reason["cases"], "bancada approve" in reason["message"]) == ("unscored", ["a5"], True)
    eval.approve()
    assert eval.run().passed
