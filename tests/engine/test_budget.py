import json

import pytest

from tests.loopback import Loopback, Reply

# claude-haiku-4-5 costs $1 for a million input tokens.
TEN_CENTS = Reply("ok", usage=(100_000, 0))
PROMPT = "system: {prompt: {model: anthropic/claude-haiku-4-5}}\n"


@pytest.fixture
def server(project):
    project.jsonl("cases.jsonl", [{"input": f"c{n}", "expected": "ok", "output": "ok"} for n in range(20)])
    project.write("paid_eval.yaml", f"cases: cases.jsonl\nconcurrency: 1\n{PROMPT}")
    with Loopback(TEN_CENTS) as server:
        project.env |= server.env
        yield server


def test_no_trial_starts_once_the_budget_is_spent_and_resuming_makes_only_the_rest(forks, project, server):
    stopped = forks.bancada(project, "run", "--max-cost", 0.45, "--json")
    assert (stopped.code, len(server.requests), stopped.json["usage"]["cost"]) == (3, 5, pytest.approx(0.5))
    assert "budget" in stopped.reasons
    assert forks.bancada(project, "check").code == 1
    resumed = forks.bancada(project, "run", "--resume", "--json")
    assert (resumed.code, len(server.requests), resumed.json["usage"]["cost"]) == (0, 20, pytest.approx(2))


def test_a_budget_that_is_met_to_the_cent_buys_no_further_trial(forks, project, server):
    # Eight times 0.1, summed in binary, falls just short of 0.8.
    forks.bancada(project, "run", "--max-cost", 0.8)
    assert len(server.requests) == 8


def test_the_budget_is_passed_by_no_more_than_the_trials_under_way(forks, project, server):
    assert forks.bancada(project, "run", "--max-cost", 0.45, "--concurrency", 4).code == 3
    assert 5 <= len(server.requests) <= 8


@pytest.mark.parametrize("budget", [1.95, 50])
def test_a_run_that_got_all_its_trials_is_complete(forks, project, server, budget):
    assert forks.bancada(project, "run", "--max-cost", budget).code == 0


@pytest.mark.parametrize(
    ("model", "reply"),
    [("anthropic/no-such-price", TEN_CENTS), ("anthropic/claude-haiku-4-5", Reply("ok", usage=None))],
)
def test_an_unknown_cost_stops_the_run_after_one_call(forks, project, server, model, reply):
    server.script = reply
    stopped = forks.bancada(project, "run", "--max-cost", 5, "--model", model, "--concurrency", 8, "--json")
    assert (stopped.code, len(server.requests), stopped.json["usage"]["cost"]) == (3, 1, None)
    assert "budget" in stopped.reasons


def test_a_function_whose_calls_cannot_be_seen_is_not_taken_to_be_free(forks, project, server):
    project.write("app.py", "def answer(text): return 'ok'")
    stopped = forks.bancada(
        project, "run", "--cases", "cases.jsonl", "--system", "app:answer", "--max-cost", 5, "--json"
    )
    assert (stopped.code, stopped.json["overall"]["scored"]) == (3, 1)


def test_a_functions_own_calls_are_charged(forks, project, server):
    project.write(
        "app.py",
        """
        import anthropic

        def answer(text):
            reply = anthropic.Anthropic().messages.create(
                model="claude-haiku-4-5", max_tokens=5, messages=[{"role": "user", "content": text}]
            )
            return reply.content[0].text
        """,
    )
    project.write("paid_eval.yaml", "cases: cases.jsonl\nconcurrency: 1\nsystem: app:answer")
    assert (forks.bancada(project, "run", "--max-cost", 0.25).code, len(server.requests)) == (3, 3)


def test_a_judges_calls_are_charged(forks, project, server):
    server.script = Reply('{"reason": "fine", "verdict": "pass"}', usage=(100_000, 0))
    judge = "graders: [{judge: {rubric: It is polite., model: anthropic/claude-haiku-4-5}}]"
    project.write("paid_eval.yaml", f"cases: cases.jsonl\nconcurrency: 1\nsystem: recorded\n{judge}")
    assert (forks.bancada(project, "run", "--max-cost", 0.25).code, len(server.requests)) == (3, 3)


def test_one_budget_covers_all_the_evals_of_a_command(forks, project, server):
    project.write("second_eval.yaml", project.read("paid_eval.yaml"))
    stopped = forks.bancada(project, "run", "--max-cost", 2.25, "--json")
    assert [json.loads(line)["verdict"] for line in stopped.out.splitlines()] == ["pass", "incomplete"]
    assert (stopped.code, len(server.requests)) == (3, 23)


def test_an_approval_cut_short_by_the_budget_writes_no_baseline(forks, project, server):
    assert forks.bancada(project, "approve", "--max-cost", 9.65).code == 3
    assert not (project.root / "paid.baseline.jsonl").exists()


def test_a_flipped_case_that_there_was_no_money_to_confirm_is_not_a_pass(forks, project, server):
    assert forks.bancada(project, "approve", "--concurrency", 8).code == 0
    server.script = lambda request: Reply("no", usage=(100_000, 0)) if request.user == "c3" else TEN_CENTS
    stopped = forks.bancada(project, "run", "--max-cost", 1.95, "--json")
    assert (stopped.code, stopped.reasons[0]) == (3, "budget")
    assert forks.bancada(project, "run", "--resume", "--json").reasons == ["regression"]
