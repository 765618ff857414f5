import json
import signal
import sqlite3

import pytest

from tests.forking import until

APP = """
    import os, time
    from pathlib import Path

    {kind} answer(text):
        with open("calls", "a") as log:
            log.write(text + "\\n")
        if Path("hold").exists() and len(Path("calls").read_text().split()) > 4:
            {hang}
        if text in os.environ.get("DOWN", "").split():
            raise ConnectionError("no route to the provider")
        return text
"""
SYNC = APP.format(kind="def", hang="time.sleep(600)")
ASYNC = APP.format(kind="async def", hang="await __import__('asyncio').sleep(600)")
EVAL = "cases: cases.jsonl\nsystem: app:answer\nconcurrency: 1\n"


@pytest.fixture
def ten(project):
    project.write("app.py", SYNC)
    project.write("ten_eval.yaml", EVAL)
    project.jsonl("cases.jsonl", [{"input": f"c{n}", "expected": f"c{n}"} for n in range(10)])
    project.write("calls", "")
    return project


def calls(project):
    """Those made since it was last asked."""
    made = project.read("calls").split()
    project.write("calls", "")
    return made


def stored(project):
    with sqlite3.connect(project.root / ".bancada" / "runs.sqlite") as db:
        return db.execute("SELECT count(*) FROM trials").fetchone()[0]


def stop_after_four(forks, project, *args, number=signal.SIGINT):
    hold = project.write("hold", "")
    run = forks.start(project, *args)
    until(lambda: len(project.read("calls").split()) == 5)
    if number == signal.SIGKILL:
        until(lambda: stored(project) == 4)
    run.signal(number)
    ran = run.wait()
    hold.unlink()
    calls(project)
    return ran


@pytest.mark.parametrize("app", [SYNC, ASYNC], ids=["sync", "async"])
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_run_stopped_after_four_of_ten_is_finished_with_six_calls(forks, ten, app, number, code):
    ten.write("app.py", app)
    stopped = stop_after_four(forks, ten, "run", number=number)
    assert stopped.code == code
    assert number == signal.SIGKILL or "--resume" in stopped.err
    [listed] = map(json.loads, forks.bancada(ten, "runs", "--json").out.splitlines())
    assert (listed["state"], listed["verdict"]) == ("interrupted", None)
    assert forks.bancada(ten, "show", "latest", "--json").json["verdict"] == "incomplete"
    assert forks.bancada(ten, "check").code == 1

    resumed = forks.bancada(ten, "run", "--resume", "--json")
    assert calls(ten) == [f"c{n}" for n in range(4, 10)]
    assert (resumed.code, resumed.json["run"], resumed.json["overall"]["scored"]) == (0, listed["run"], 10)


def test_an_interrupted_approval_writes_no_baseline_until_it_is_resumed(forks, ten):
    assert stop_after_four(forks, ten, "approve").code == 130
    assert not (ten.root / "ten.baseline.jsonl").exists()
    assert forks.bancada(ten, "approve", "--resume").code == 0
    assert len(calls(ten)) == 46
    assert [json.loads(line)["trials"] for line in ten.read("ten.baseline.jsonl").splitlines()[1:]] == [5] * 10


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("app.py", "return text", "return text.strip()", "version"),
        ("cases.jsonl", '"expected": "c0"', '"expected": "other"', "cases"),
        ("cases.jsonl", '{"input": "c9", "expected": "c9"}\n', "", "cases"),
        ("ten_eval.yaml", "concurrency: 1", "graders: [label]", "graders"),
    ],
)
def test_old_and_new_trials_are_never_mixed(forks, ten, file, old, new, said):
    stop_after_four(forks, ten, "run")
    ten.write(file, ten.read(file).replace(old, new))
    refused = forks.bancada(ten, "run", "--resume")
    assert (refused.code, calls(ten)) == (2, [])
    assert said in refused.err


def test_a_comment_or_another_pace_does_not_stand_in_the_way(forks, ten):
    stop_after_four(forks, ten, "run")
    ten.write("app.py", "# A note.\n" + ten.read("app.py"))
    assert forks.bancada(ten, "run", "--resume", "--concurrency", 4, "--timeout", 500).code == 0
    assert len(calls(ten)) == 6


def test_only_unscored_trials_are_tried_again_and_never_a_failed_one(forks, ten):
    ten.write("cases.jsonl", ten.read("cases.jsonl").replace('"expected": "c0"', '"expected": "other"'))
    assert forks.bancada(ten, "run", env={"DOWN": "c3 c7"}).code == 3
    calls(ten)
    resumed = forks.bancada(ten, "run", "--resume", "--json")
    assert (calls(ten), resumed.code, resumed.json["overall"]["rate"]) == (["c3", "c7"], 0, 0.9)
    assert (forks.bancada(ten, "run", "--resume").code, calls(ten)) == (0, [])


def test_with_nothing_to_resume_it_says_so(forks, ten):
    refused = forks.bancada(ten, "run", "--resume")
    assert (refused.code, calls(ten)) == (2, [])
    assert "nothing to resume" in refused.err


def test_a_run_that_is_still_going_is_not_resumed_by_another_process(forks, ten):
    ten.write("hold", "")
    run = forks.start(ten, "run")
    until(lambda: len(ten.read("calls").split()) == 5)
    refused = ten.bancada("run", "--resume")
    run.signal(signal.SIGINT)
    assert (run.wait().code, refused.code, len(calls(ten))) == (130, 2, 5)
    assert "still going" in refused.err


def test_the_filters_and_repeats_of_the_stopped_command_are_remembered(forks, ten):
    first = json.loads(forks.bancada(ten, "run", "--json").out)["cases"][0]["id"]
    calls(ten)
    stop_after_four(forks, ten, "run", "--case", first, "--repeats", 7)
    assert forks.bancada(ten, "run", "--resume", "--json").json["overall"]["trials"] == 7
    assert calls(ten) == ["c0"] * 3


def test_of_several_evals_the_finished_one_is_kept_and_the_unstarted_one_is_run(forks, ten):
    for name in ("a", "z"):
        ten.write(f"{name}_eval.yaml", f"cases: [{{input: {name}, expected: {name}}}]\nsystem: app:answer\n")
    stop_after_four(forks, ten, "run")
    resumed = forks.bancada(ten, "run", "--resume", "--json")
    assert calls(ten) == [*(f"c{n}" for n in range(3, 10)), "z"]
    assert [json.loads(line)["verdict"] for line in resumed.out.splitlines()] == ["pass"] * 3


def test_resuming_a_filtered_command_does_not_start_the_evals_that_it_left_out(forks, ten):
    ten.jsonl("cases.jsonl", [{"input": f"c{n}", "expected": f"c{n}", "category": "big"} for n in range(10)])
    ten.write("z_eval.yaml", "cases: [{input: z, expected: z, category: other}]\nsystem: app:answer\n")
    stop_after_four(forks, ten, "run", "--category", "big")
    assert forks.bancada(ten, "run", "--resume").code == 0
    assert calls(ten) == [f"c{n}" for n in range(4, 10)]


def test_a_regression_is_confirmed_against_the_same_earlier_run_after_a_resume(forks, ten):
    earlier = forks.bancada(ten, "run", "--json").json["run"]
    calls(ten)
    ten.write("app.py", SYNC.replace("return text", "return 'x' if text < 'c3' else text"))
    stop_after_four(forks, ten, "run")
    resumed = forks.bancada(ten, "run", "--resume", "--json")
    assert (resumed.code, len(resumed.json["comparison"]["broken"])) == (1, 3)
    assert resumed.json["run"] != earlier


GRADER = """
    import time
    from pathlib import Path

    {kind} slow(output):
        Path("grading").touch()
        if Path("hold").exists():
            {hang}
        return True
"""


@pytest.mark.parametrize(
    ("kind", "hang", "number"),
    [
        ("def", "time.sleep(600)", signal.SIGKILL),
        ("def", "time.sleep(600)", signal.SIGINT),
        ("async def", "await __import__('asyncio').sleep(600)", signal.SIGTERM),
    ],
)
def test_an_output_that_was_being_graded_is_not_paid_for_again(forks, ten, kind, hang, number):
    ten.write("checks.py", GRADER.format(kind=kind, hang=hang))
    ten.write("ten_eval.yaml", f"{EVAL}graders: [exact, checks:slow]")
    hold = ten.write("hold", "")
    run = forks.start(ten, "run")
    until((ten.root / "grading").exists)
    if number == signal.SIGKILL:
        until(lambda: stored(ten) == 1)
    run.signal(number)
    run.wait()
    hold.unlink()
    assert forks.bancada(ten, "show", "latest", "--json").json["overall"]["scored"] == 0
    resumed = forks.bancada(ten, "run", "--resume", "--json")
    assert (resumed.code, resumed.json["overall"]["rate"], calls(ten)) == (0, 1, [f"c{n}" for n in range(10)])
