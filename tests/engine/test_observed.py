"""What a run makes of the model calls that it sees inside the user's function."""

import contextlib

import anthropic
import pytest

from tests.loopback import Loopback, Reply
from tests.scripted import cases_in, codes, eval_of


@pytest.fixture
def server(monkeypatch):
    with Loopback("ok") as loopback:
        loopback.use(monkeypatch)
        yield loopback


@pytest.fixture
def ask(server):
    client = anthropic.Anthropic(max_retries=0)

    def ask(text, system="Responda ok."):
        messages = [{"role": "user", "content": text}]
        return (
            client.messages.create(model="claude-haiku-4-5", max_tokens=20, system=system, messages=messages)
            .content[0]
            .text
        )

    return ask


def test_usage_and_cost_are_stored_with_each_trial(tmp_path, ask):
    report = eval_of(tmp_path, cases_in(a=4), ask).run().to_dict()
    [call] = report["cases"][0]["trials"][0]["calls"]
    assert (call["model"], call["instructions"], call["params"], call["stop_reason"]) == (
        "claude-haiku-4-5",
        "Responda ok.",
        {"max_tokens": 20},
        "end_turn",
    )
    assert call["cost"] == pytest.approx((12 * 1 + 3 * 5) / 1e6)
    usage = report["usage"]
    assert (usage["model_calls"], usage["input_tokens"], usage["cost"]) == (4, 48, pytest.approx(4 * call["cost"]))


def test_with_no_call_observed_usage_is_unknown_and_not_zero(tmp_path):
    usage = eval_of(tmp_path, cases_in(a=2), lambda text: "ok").run().to_dict()["usage"]
    assert (usage["model_calls"], usage["input_tokens"], usage["cost"]) == (None, None, None)


def test_a_swallowed_provider_fault_is_unscored_and_not_a_wrong_answer(tmp_path, server, ask):
    def careful(text):
        with contextlib.suppress(anthropic.APIError):
            return ask(text)
        return "outro"

    server.script = lambda request: Reply(status=529) if request.user == "a1" else "ok"
    report = eval_of(tmp_path, cases_in(a=2), careful).run().to_dict()
    assert [case["trials"][0]["status"] for case in report["cases"]] == ["passed", "unscored"]


def test_a_rejected_request_is_the_systems_own_crash(tmp_path, server, ask):
    server.script = Reply(status=400)
    assert eval_of(tmp_path, cases_in(a=1), ask).run().to_dict()["overall"]["crashed"] == 1


def test_a_rejected_key_stops_the_run_at_once_and_is_named(tmp_path, server, ask):
    server.script = Reply("invalid x-api-key", status=401)
    report = eval_of(tmp_path, cases_in(a=200), ask, concurrency=4, retries=3).run().to_dict()
    assert (report["verdict"], len(server.requests) <= 4) == ("incomplete", True)
    assert "401" in report["reasons"][0]["message"]


def test_a_prompt_that_changes_under_the_same_version_asks_for_a_watch_entry(tmp_path, ask):
    prompts = ["Responda ok."]
    eval = eval_of(tmp_path, cases_in(a=3), lambda text: ask(text, prompts[-1]))
    eval.approve()
    assert "unwatched_change" not in codes(eval.run().to_dict()["warnings"])
    prompts.append("Responda sempre ok.")
    report = eval.run().to_dict()
    assert "unwatched_change" in codes(report["warnings"])
    assert "+Responda sempre ok." in report["comparison"]["version_diff"]


@pytest.mark.parametrize("cases", [1, 3])
def test_a_system_prompt_that_holds_case_text_stays_out_of_the_baseline(tmp_path, ask, cases):
    eval = eval_of(tmp_path, [(f"Maria {n}", "ok") for n in range(cases)], lambda text: ask("oi", f"Cliente: {text}"))
    eval.approve()
    assert "Maria" not in (tmp_path / "t.baseline.jsonl").read_text()
    assert "unwatched_change" not in codes(eval.run().to_dict()["warnings"])


def test_outputs_cut_off_by_the_token_cap_are_graded_and_pointed_out(tmp_path, server, ask):
    server.script = lambda request: Reply("o", stop="cut_off") if request.user == "a1" else "ok"
    report = eval_of(tmp_path, cases_in(a=3), ask).run().to_dict()
    assert (report["failed"], report["warnings"][0]["code"], report["warnings"][0]["cases"]) == (
        ["a1"],
        "cut_off",
        ["a1"],
    )
