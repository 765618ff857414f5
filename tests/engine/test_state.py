import asyncio
import contextlib
import contextvars
import signal
import sqlite3
import threading

import pytest

from bancada import BancadaError, Case, Eval
from bancada.config.plan import prepare
from bancada.workflows.options import RunOptions
from bancada.workflows.regrade import prepare_regrade, regrade
from tests.forking import until
from tests.scripted import cases_in, codes


def report_of(system, state, cases=None, **settings):
    eval = Eval("t", cases=cases or cases_in(a=2), system=system, state=state, confirm=False, **settings)
    return eval.run().to_dict()


def trials(report):
    return [trial for case in report["cases"] for trial in case["trials"]]


def sync_state(log):
    @contextlib.contextmanager
    def state(case):
        log.append(f"enter {case.id}")
        yield []
        log.append(f"leave {case.id}")

    return state


def async_state(log):
    @contextlib.asynccontextmanager
    async def state(case):
        log.append(f"enter {case.id}")
        # A task group must be left by the task that entered it.
        async with asyncio.TaskGroup():
            task = asyncio.current_task()
            yield []
            await asyncio.sleep(0.01)
        log.append(f"leave {case.id}" if task is asyncio.current_task() else "left by another task")

    return state


def sync_system(text, state):
    state.append(text)
    if text == "hangs":
        threading.Event().wait(5)
    return str(1 // (text != "raises"))


async def async_system(text, state):
    state.append(text)
    await asyncio.sleep(5 if text == "hangs" else 0)
    return str(1 // (text != "raises"))


@pytest.mark.parametrize("system", [sync_system, async_system])
@pytest.mark.parametrize("kind", [sync_state, async_state])
def test_it_is_entered_afresh_and_left_after_grading_a_crash_or_a_time_out(system, kind):
    log = []

    def grader(state, input):
        log.append("grade")
        return state == [input]

    cases = [Case(name, id=name) for name in ("hangs", "raises", "fine")]
    report = report_of(system, kind(log), cases, graders=[grader], concurrency=1, timeout=0.7)
    assert [trial["status"] for trial in trials(report)] == ["unscored", "crashed", "passed"]
    assert log == ["enter hangs", "leave hangs", "enter raises", "leave raises", "enter fine", "grade", "leave fine"]
    assert "teardown" not in codes(report["warnings"])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_sqlite_connection_serves_the_system_and_the_graders(is_async):
    def state(case):
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            db.execute("CREATE TABLE seen (text)")
            yield db

    def write(text, state):
        state.execute("INSERT INTO seen VALUES (?)", (text,))
        return "ok"

    async def awrite(text, state):
        await asyncio.sleep(0.01)
        return write(text, state)

    async def also_async(output):
        return True

    def only_its_own(state, input):
        return state.execute("SELECT * FROM seen").fetchall() == [(input,)]

    report = report_of(awrite if is_async else write, state, graders=[also_async, only_its_own], repeats=4)
    assert ([trial["status"] for trial in trials(report)], codes(report["warnings"]).count("teardown")) == (
        ["passed"] * 8,
        0,
    )


@pytest.mark.parametrize("is_async", [False, True])
def test_a_context_variable_that_it_sets_reaches_the_system(is_async):
    shop = contextvars.ContextVar("shop")

    def state(case):
        token = shop.set(case.expected)
        yield
        shop.reset(token)

    async def astate(case):
        for value in state(case):
            yield value

    report = report_of(lambda text: shop.get(), astate if is_async else state, [("a", "1"), ("b", "2")])
    assert (report["overall"]["rate"], "teardown" in codes(report["warnings"])) == (1, False)


@pytest.mark.parametrize("state", [dict, lambda case: case.extra["shop"], lambda: asyncio.sleep(0, {})])
def test_a_plain_value_is_a_state_and_no_two_trials_share_it(state):
    def system(text, state):
        state[len(state)] = text
        return len(state)

    report = report_of(system, state, [Case("a", 1, extra={"shop": {}})], repeats=3)
    assert report["overall"]["rate"] == 1


@pytest.mark.parametrize("mishap", [OSError("no database"), SystemExit(0)])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_failed_set_up_is_unscored_and_a_failed_clean_up_is_reported(mishap, is_async):
    called = []

    def state(case):
        if case.id == "a0":
            raise mishap
        yield
        raise mishap

    async def astate(case):
        for value in state(case):
            yield value

    report = report_of(lambda text: called.append(text) or "ok", astate if is_async else state)
    first, second = trials(report)
    assert (first["status"], second["status"], called) == ("unscored", "passed", ["a1"])
    assert (report["verdict"], first["error"][:29]) == ("incomplete", "The state could not be set up")
    [warning] = [warning for warning in report["warnings"] if warning["code"] == "teardown"]
    assert (warning["cases"], type(mishap).__name__ in warning["message"]) == (["a1"], True)


def test_its_time_is_not_the_systems_and_a_clean_up_that_hangs_leaves_the_grades_standing():
    def state(case):
        threading.Event().wait(0.3)
        yield
        threading.Event().wait(5)

    report = report_of(lambda text: "ok", state, cases_in(a=1), timeout=0.8)
    [trial] = trials(report)
    assert (trial["status"], trial["seconds"] < 0.3, "teardown" in codes(report["warnings"])) == ("passed", True, True)


def test_each_attempt_after_a_fault_has_its_own_state_and_session():
    log, seen = [], []

    def system(text, state, session):
        state.append(text)
        seen.append((len(state), session))
        if len(seen) == 1:
            raise ConnectionError
        return "ok"

    assert report_of(system, sync_state(log), cases_in(a=1), retries=1)["overall"]["rate"] == 1
    assert (log, len(set(seen)), seen[1][0]) == (["enter a0", "leave a0"] * 2, 2, 1)


def test_a_regrade_keeps_an_unchanged_graders_grade_and_cannot_score_a_changed_one():
    log = []

    def eval_with(*graders):
        return Eval("t", cases=cases_in(a=2), system=sync_system, state=sync_state(log), graders=graders, confirm=False)

    def regraded(*graders):
        report = regrade(prepare_regrade(prepare(eval_with(*graders)), RunOptions(), first)).report
        return report.overall.scored, report.overall.rate

    def first_case(state):
        return state == ["a0"]

    first = eval_with(first_case).run().to_dict()["run"]
    log.clear()
    assert regraded(first_case, lambda output: output == "1") == (2, 0.5)
    assert regraded(lambda state: state is None) == (0, None)
    assert log == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"system": sync_system}, "Give the eval a state"),
        ({"system": str, "graders": [lambda state: True]}, "names `state`, and the eval has none"),
        ({"system": str, "state": sync_state([])(None)}, "with no parentheses"),
        ({"system": str, "state": lambda case, more: None}, "a function of the case"),
        ({"system": str, "state": "shop"}, "a function of the case"),
    ],
)
def test_a_missing_or_miswritten_state_is_refused(settings, said):
    with pytest.raises(BancadaError, match=said):
        Eval("t", cases=cases_in(a=1), **settings).run()


@pytest.mark.parametrize(("kind", "hang"), [("", "time.sleep(600)"), ("async ", "await asyncio.sleep(600)")])
def test_ctrl_c_leaves_every_state_that_is_open(forks, project, kind, hang):
    app = f"""
        import asyncio, time
        from pathlib import Path

        {kind}def shop(case):
            (mark := Path(f"open-{{case.input}}")).touch()
            yield mark
            time.sleep(0.1)
            mark.unlink()

        {kind}def answer(text, state):
            Path(f"called-{{text}}").touch()
            {hang}
    """
    project.write("app.py", app)
    project.write(
        "a_eval.yaml", "cases: [{input: a, expected: a}, {input: b, expected: b}]\nsystem: app:answer\nstate: app:shop"
    )
    run = forks.start(project, "run")
    until(lambda: len(list(project.root.glob("called-*"))) == 2)
    assert len(list(project.root.glob("open-*"))) == 2
    run.signal(signal.SIGINT)
    assert (run.wait().code, list(project.root.glob("open-*"))) == (130, [])
