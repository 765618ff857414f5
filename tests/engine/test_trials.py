import asyncio
import contextvars
import dataclasses
import threading

import pytest

from bancada import Case, Eval, Grade, Output, Recorded
from bancada.graders import max_seconds
from tests.scripted import Scripted, cases_in


def trials(cases, system, **settings):
    report = Eval("t", cases=cases, system=system, confirm=False, **settings).run().to_dict()
    return [trial for case in report["cases"] for trial in case["trials"]]


def statuses(cases, system, **settings):
    return [trial["status"] for trial in trials(cases, system, **settings)]


def test_the_four_statuses():
    system = Scripted().script(a1="bad", a2=ValueError("boom"), a3=ConnectionError())
    assert statuses(cases_in(a=4), system) == ["passed", "failed", "crashed", "unscored"]


def test_sync_calls_really_run_at_the_same_time():
    together = threading.Barrier(8, timeout=30)
    assert statuses(cases_in(a=8), lambda text: (together.wait(), "ok")[1], concurrency=8) == ["passed"] * 8


def test_no_more_calls_are_under_way_than_the_concurrency():
    now, most = 0, 0

    async def system(text):
        nonlocal now, most
        now += 1
        most = max(most, now)
        await asyncio.sleep(0.05)
        now -= 1
        return "ok"

    assert statuses(cases_in(a=12), system, concurrency=3) == ["passed"] * 12
    assert most == 3


def test_three_repeats_are_three_real_calls():
    system = Scripted()
    assert (len(trials(cases_in(a=2), system, repeats=3)), system.calls) == (6, {"a0": 3, "a1": 3})


def test_every_one_of_many_trials_is_stored_once_in_the_files_order():
    found = trials([(str(n), str(n)) for n in range(3000)], lambda text: text, concurrency=16)
    assert [trial["output"] for trial in found] == [str(n) for n in range(3000)]


def test_a_hung_call_times_out_alone_even_with_one_worker():
    never = threading.Event()
    found = statuses(cases_in(a=3), lambda text: never.wait(60) if text == "a0" else "ok", concurrency=1, timeout=1)
    never.set()
    assert found == ["unscored", "passed", "passed"]


def test_a_hung_grader_keeps_the_output():
    never = threading.Event()
    [trial] = trials(cases_in(a=1), Scripted(), graders=[lambda output: never.wait(60)], timeout=0.5)
    never.set()
    assert (trial["status"], trial["output"], trial["error"][:17]) == ("unscored", "ok", "Grading timed out")


@pytest.mark.parametrize(("retries", "status", "calls"), [(0, "unscored", 1), (2, "passed", 2)])
def test_a_functions_network_fault_is_retried_only_on_request(retries, status, calls):
    system = Scripted().script(a0=[ConnectionError(), "ok"])
    assert (statuses(cases_in(a=1), system, retries=retries), system.calls["a0"]) == ([status], calls)


def test_a_crash_or_a_wrong_answer_is_never_retried():
    system = Scripted().script(a0=[ValueError(), "ok"], a1=["bad", "ok"])
    assert statuses(cases_in(a=2), system, retries=3) == ["crashed", "failed"]


def test_a_failed_grade_wins_over_a_broken_grader():
    graders = [lambda output: None, lambda output: output == "ok"]
    assert statuses(cases_in(a=2), Scripted().script(a1="bad"), graders=graders) == ["unscored", "failed"]


def test_a_crash_names_the_line_and_hides_keys(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "s3cr3t-t0ken-value")
    error = RuntimeError("GET https://ana:pw@shop.test/a?key=abc with s3cr3t-t0ken-value")
    [trial] = trials(cases_in(a=1), Scripted().script(a0=error))
    assert trial["error"].startswith(
        "RuntimeError: GET https://shop.test/a?key=[hidden] with [hidden] (scripted.py, line"
    )


async def coroutine(text):
    return "ok"


async def async_stream(text):
    yield "o"
    yield "k"


def stream(text):
    yield from "ok"


class AsyncCallable:
    async def __call__(self, text):
        return "ok"


@pytest.mark.parametrize("system", [coroutine, lambda text: coroutine(text), async_stream, stream, AsyncCallable()])
def test_any_kind_of_callable_is_graded_on_its_whole_answer(system):
    assert statuses(cases_in(a=2), system) == ["passed"] * 2


def test_run_works_inside_a_running_loop_and_arun_uses_that_loop():
    loops = set()

    async def system(text):
        loops.add(asyncio.get_running_loop())
        return "ok"

    async def main():
        eval = Eval("t", cases=cases_in(a=2), system=system)
        assert eval.run().passed
        loops.clear()
        assert (await eval.arun()).passed
        assert loops == {asyncio.get_running_loop()}

    asyncio.run(main())


def test_the_callers_context_variables_reach_the_system():
    tenant = contextvars.ContextVar("tenant")
    tenant.set("ok")
    assert statuses(cases_in(a=2), lambda text: tenant.get()) == ["passed"] * 2


def test_a_system_that_changes_its_input_does_not_change_the_next_trial():
    def system(history):
        history.append("reply")
        return len(history)

    assert statuses([(["oi"], 2)], system, repeats=3) == ["passed"] * 3


def test_a_cases_file_reaches_the_function_as_a_path(tmp_path):
    (note := tmp_path / "nota.txt").write_text("900")
    assert statuses([Case(file=note, expected="900")], lambda path: path.read_text()) == ["passed"]
    assert statuses([Case("R$ ", "R$ 900", file=note)], lambda text, file: text + file.read_text()) == ["passed"]


def test_graders_get_the_live_object_and_its_context_and_the_store_gets_data():
    @dataclasses.dataclass
    class Invoice:
        total: int

    def grader(output, context):
        return Grade(output == Invoice(9) and context == ["doc"])

    [trial] = trials(cases_in(a=1), lambda text: Output(Invoice(9), context=["doc"]), graders=[grader])
    assert (trial["status"], trial["output"], trial["context"]) == ("passed", {"total": 9}, ["doc"])


def test_a_recorded_output_is_one_trial_however_many_are_asked_for():
    case = Case("q", "a", critical=True, extra={"output": "a"})
    assert statuses([case], Recorded(), repeats=5) == ["passed"]


def test_a_recorded_output_has_no_time_to_pass_a_limit_with():
    [trial] = trials([Case("q", extra={"output": "a"})], Recorded(), graders=[max_seconds(5)])
    assert (trial["status"], trial["seconds"]) == ("unscored", None)


def test_running_prints_nothing(capfd):
    trials(cases_in(a=2), Scripted().script(a0="bad"))
    assert capfd.readouterr() == ("", "")
