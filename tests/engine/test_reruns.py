"""The loop that makes the re-runs that the gate asks for."""

import io

import pytest

from bancada import BancadaError, Prompt
from bancada.cli import progress
from bancada.config.plan import prepare
from bancada.engine.budget import Budget
from bancada.messages import say
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import start_run
from bancada.workflows.run import prepare_runs
from tests.loopback import Reply
from tests.scripted import Scripted, cases_in, eval_of


def run(eval, resume=False, **options):
    [prepared] = prepare_runs([prepare(eval)], RunOptions(**options), resume=resume)
    return start_run(prepared).report


@pytest.fixture
def broken(tmp_path):
    system = Scripted()
    eval = eval_of(tmp_path, cases_in(discount=2, other=30), system)
    eval.approve()
    return eval, system.script(discount0="bad", discount1="bad")


def test_progress_says_what_is_rerun_and_why(broken):
    seen = []
    run(broken[0], progress=lambda why, done, total: seen.append((why and str(why), done, total)))
    finished = [why for why, done, total in seen if done == total]
    assert (finished[0], (None, 32, 32) in seen) == (None, True)
    assert finished[-1].startswith("re-running 2 cases: discount")


def test_a_run_stopped_between_rungs_resumes_to_the_same_trials(broken):
    eval, system = broken
    whole = run(eval)
    calls = system.calls.copy()
    system.calls.clear()

    def stop_on_the_second_rung(why, done, total):
        if system.calls["discount0"] > 2 and done == total:
            raise BancadaError("stopped")

    with pytest.raises(BancadaError, match="stopped"):
        run(eval, progress=stop_on_the_second_rung)
    assert system.calls.total() < calls.total()
    resumed = run(eval, resume=True)
    assert (resumed.verdict, resumed.reasons, system.calls) == ("fail", whole.reasons, calls)


def test_reruns_keep_to_the_budget_and_an_unfinished_ladder_is_no_pass(tmp_path, server):
    eval = eval_of(tmp_path, cases_in(a=4), Prompt("anthropic/claude-haiku-4-5"), concurrency=1)
    eval.approve()
    # Ten cents a call.
    server.script = lambda request: Reply("bad" if request.user == "a0" else "ok", usage=(100_000, 0))
    server.requests.clear()
    stopped = run(eval, budget=Budget(0.6))
    assert (stopped.verdict, stopped.reasons[0].code, len(server.requests)) == ("incomplete", "budget", 6)
    assert run(eval, resume=True).verdict == "fail"


def test_the_bar_shows_the_reason_as_text(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(progress, "standard_error", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    bar = progress.ProgressBar()
    with bar.of("shop"):
        bar._due = 0
        bar(say("engine.rerunning_why", n=2, why="[bold]x"), 1, 4)
    assert "shop: re-running 2 cases: [bold]x" in terminal.getvalue()
