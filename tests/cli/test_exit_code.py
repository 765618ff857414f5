"""Only a pass exits 0, whatever the system does to the process that it shares."""

import os
import signal
import subprocess
import sys

import pytest

from tests.conftest import warm_forks
from tests.forking import until


def system(project, source, expected="ok"):
    project.write("app.py", source)
    cases = [{"input": f"q{n}", "expected": expected} for n in range(4)]
    project.write("t_eval.yaml", f"cases: {cases}\nsystem: app:f\ngate: {{overall: 1}}\n")


@pytest.mark.parametrize(
    ("handled", "handler", "code"),
    [
        ("SIGTERM", "lambda *_: sys.exit(0)", 143),
        ("SIGTERM", "signal.SIG_IGN", 143),
        ("SIGINT", "lambda *_: os._exit(0)", 130),
        ("SIGHUP", "lambda *_: sys.exit(0)", 3),
    ],
)
def test_a_cancelled_run_is_no_pass_under_the_apps_own_signal_handler(project, handled, handler, code):
    system(
        project,
        f"""
        import os, pathlib, signal, sys, time
        signal.signal(signal.{handled}, {handler})
        def f(text):
            pathlib.Path("started").touch()
            time.sleep(60)
        """,
    )
    run = warm_forks(False).start(project, "run")
    until((project.root / "started").exists)
    run.signal(getattr(signal, handled))
    assert run.wait().code == code


@pytest.mark.parametrize("source", ["def f(text):\n    os._exit(0)", "os._exit(0)"])
def test_a_system_that_ends_the_process_leaves_no_verdict(project, source):
    system(project, f"import os\n{source}")
    ran = project.bancada("run")
    assert (ran.code, "os._exit" in ran.err) == (3, True)


def test_an_exit_handler_cannot_change_the_verdicts_code(project):
    system(project, "import atexit, os\natexit.register(lambda: os._exit(0))\ndef f(text):\n    return 'bad'")
    assert project.bancada("run").code == 1


def test_a_forked_child_of_the_system_keeps_its_own_code(project):
    source = "import os\ndef f(text):\n    pid = os.fork() or os._exit(7)\n    return os.waitpid(pid, 0)[1] >> 8"
    system(project, source, expected=7)
    assert project.bancada("run", "--concurrency", "1").code == 0


@pytest.mark.parametrize("start", ["Thread(target=wait, daemon=False).start()", "ThreadPoolExecutor().submit(wait)"])
def test_a_thread_that_never_ends_does_not_hold_the_command_and_exit_handlers_still_run(project, start):
    system(
        project,
        f"""
        import atexit, pathlib
        from concurrent.futures import ThreadPoolExecutor
        from threading import Event, Thread
        atexit.register(pathlib.Path("flushed").touch)
        wait = Event().wait
        def f(text):
            {start}
            return "bad"
        """,
    )
    assert (project.bancada("run", timeout=25).code, (project.root / "flushed").exists()) == (1, True)


@pytest.mark.parametrize(
    "misuse",
    [
        "contextlib.redirect_stdout(io.StringIO()).__enter__()",
        "sys.stdout.close()",
        "sys.stdout = sys.stderr = None",
        "os.dup2(os.open(os.devnull, os.O_WRONLY), 1)",
    ],
)
def test_the_verdict_is_printed_whatever_the_system_does_to_standard_output(project, misuse):
    system(project, f"import contextlib, io, os, sys\ndef f(text):\n    {misuse}\n    return 'bad'")
    ran = project.bancada("run")
    assert (ran.code, "FAIL" in ran.out) == (1, True)
    assert project.bancada("run", "--json").json["verdict"] == "fail"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize(
    ("rest", "answer", "code"), [(">&-", "ok", 0), (">/dev/full", "bad", 1), ("--json >/dev/full", "ok", 0)]
)
def test_closed_or_full_standard_output_keeps_the_verdicts_code(project, rest, answer, code):
    system(project, f"print('loading')\ndef f(text):\n    return {answer!r}")
    ran = subprocess.run(
        f"PYTHONUNBUFFERED= {sys.executable} -m bancada run {rest}", shell=True, capture_output=True, text=True
    )
    assert (ran.returncode, "Traceback" in ran.stderr, "Exception" in ran.stderr) == (code, False, False)
    assert ("could not be written" in ran.stderr) == ("full" in rest)
