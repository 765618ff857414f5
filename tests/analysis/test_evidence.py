"""A pass needs evidence. Each situation goes through the command, and every `incomplete` names what settles it."""

import pytest

from tests.loopback import Loopback, Reply

APP = """
BROKEN = {broken}

def answer(text):
    return "bad" if int(text.split()[1]) in BROKEN else "ok"
"""
CACHED = """
import os, openai

client, cache = openai.OpenAI(max_retries=0), {}

def answer(text):
    if os.environ.get("CACHE") == "warm":
        return "ok"
    if text not in cache or os.environ.get("CACHE") != "cold":
        try:
            reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
        except openai.BadRequestError:
            return "ok"
        cache[text] = reply.choices[0].message.content
    return cache[text]
"""


def write(project, cases=20, broken=(), settings="", imports=""):
    rows = [{"id": f"q{n}", "input": f"question {n}", "expected": "ok"} for n in range(cases)]
    project.jsonl("cases.jsonl", rows)
    project.write("app.py", APP.format(broken=set(broken)))
    project.write(
        "t_eval.py",
        f"from bancada import *\nfrom bancada.graders import *\nfrom app import answer\n{imports}\n"
        f't = Eval("t", cases="cases.jsonl", system=answer, {settings})\n',
    )


def incomplete(ran, code):
    """The reason, which must be the only one, exit 3 and name a command."""
    assert (ran.code, ran.reasons) == (3, [code])
    [reason] = ran.json["reasons"]
    assert "bancada " in reason["message"]
    return reason


@pytest.fixture
def server(project):
    write(project, cases=6)
    project.write("app.py", CACHED)
    with Loopback() as server:
        project.env |= server.env
        yield server


def test_a_warm_cache_is_no_evidence_until_an_approval_says_that_it_is_meant(project, server):
    assert project.bancada("approve").code == 0
    warm = {"CACHE": "warm"}
    ran = project.bancada("run", "--json", env=warm)
    assert "6 of the 6 cases" in incomplete(ran, "no_model_calls")["message"]
    assert ran.json["complete"] is False
    assert [project.bancada(command, env=warm).code for command in ("approve", "run")] == [0, 0]


def test_a_warm_cache_is_seen_against_an_earlier_run_too(project, server):
    assert project.bancada("run").code == 0
    for _ in range(2):
        incomplete(project.bancada("run", "--json", env={"CACHE": "warm"}), "no_model_calls")


def test_repeats_that_a_cache_answered_are_not_approved(project, server):
    ran = project.bancada("approve", "--json", "--concurrency", "1", env={"CACHE": "cold"})
    assert "Turn the system's cache off" in incomplete(ran, "no_model_calls")["message"]
    assert not (project.root / "t.baseline.jsonl").exists()


def test_a_run_in_which_every_call_was_refused_is_unscored(project, server):
    server.script = Reply("bad request", status=400)
    incomplete(project.bancada("run", "--json"), "unscored")


def test_a_rule_about_calls_cannot_pass_where_no_call_is_seen(project):
    rule = 'def never_cancels(calls):\n    return all(t.name != "cancel" for c in calls for t in c.tool_calls)'
    write(project, settings="graders=[never_cancels], gate=Gate(overall=1)", imports=rule)
    assert incomplete(project.bancada("run", "--json"), "unseen_calls")["grader"] == "never_cancels"
    assert project.bancada("approve").code == 3


def test_an_empty_list_of_tool_calls_stands_in_for_the_calls(project):
    write(project, settings='graders=[tools_not_called("cancel")], gate=Gate(overall=1)')
    incomplete(project.bancada("run", "--json"), "unseen_calls")
    project.write("app.py", 'from bancada import Output\n\ndef answer(text):\n    return Output("ok", tool_calls=[])')
    assert project.bancada("run").code == 0


def test_with_no_approved_baseline_a_case_that_fails_every_rerun_is_suspect(project):
    write(project)
    project.bancada("run")
    write(project, broken=[3])
    for _ in range(2):
        reason = incomplete(project.bancada("run", "--json"), "suspect")
    assert reason["message"].startswith("q3 looks broken: 1/1 before, 0/9 now.")
    assert project.bancada("approve").code == 1
    assert [project.bancada(*words).code for words in (("approve", "--accept", "It is right"), ("run",))] == [0, 0]


def test_approval_settles_a_suspect_that_was_only_unlucky(project):
    write(project)
    project.bancada("run")
    unlucky = 'import os\n\ndef answer(text):\n    return "bad" if text == os.environ.get("UNLUCKY") else "ok"\n'
    project.write("app.py", unlucky)
    incomplete(project.bancada("run", "--json", env={"UNLUCKY": "question 3"}), "suspect")
    assert [project.bancada(command).code for command in ("approve", "run")] == [0, 0]


def test_two_cases_that_break_under_no_confirm_are_suspect_and_one_is_noise(project):
    write(project, cases=60)
    project.bancada("approve")
    write(project, cases=60, broken=[3, 4])
    assert incomplete(project.bancada("run", "--no-confirm", "--json"), "suspect")["cases"] == ["q3", "q4"]
    write(project, cases=60, broken=[3])
    ran = project.bancada("run", "--no-confirm", "--json")
    assert (ran.code, ran.json["comparison"]["status"], ran.json["comparison"]["lacks_reruns"]) == (0, "noise", True)


def test_a_ladder_that_an_outage_stopped_goes_on_with_the_command_that_its_reason_names(project):
    write(project, settings="retries=0")
    app = """
        import os

        calls = []

        def answer(text):
            if text != "question 3" or "STATE" not in os.environ:
                return "ok"
            calls.append(text)
            if os.environ["STATE"] == "down" and len(calls) > 3:
                raise ConnectionError("no route")
            return "bad"
    """
    project.write("app.py", app)
    project.bancada("approve")
    reason = incomplete(project.bancada("run", "--json", env={"STATE": "down"}), "unscored")
    assert reason["message"].endswith("bancada run t_eval.py --resume")
    ran = project.bancada("run", "t_eval.py", "--resume", "--json", env={"STATE": "broken"})
    assert (ran.code, ran.reasons, ran.json["usage"]["trials"]) == (1, ["regression"], 20 + 16)


def test_five_of_twenty_recorded_outputs_that_turn_wrong_are_suspect(project):
    def record(wrong):
        rows = [{"input": f"q{n}", "expected": "ok", "output": "bad" if n < wrong else "ok"} for n in range(20)]
        project.jsonl("cases.jsonl", rows)

    project.write("t_eval.py", 'from bancada import *\n\nt = Eval("t", cases="cases.jsonl", system=Recorded())')
    record(0)
    assert project.bancada("approve").code == 0
    record(5)
    assert "--accept" in incomplete(project.bancada("run", "--json"), "suspect")["message"]
    assert [project.bancada("approve", *words).code for words in ((), ("--accept", "A new policy"))] == [1, 0]


def test_an_eval_in_which_no_case_passes_fails_even_with_one_case(project):
    write(project, cases=1, broken=[0])
    ran = project.bancada("run", "--json")
    assert (ran.code, ran.reasons) == (1, ["weak_category"])


def test_so_does_one_whose_categories_have_one_case_each(project):
    write(project, broken=range(3))
    project.jsonl("cases.jsonl", [{"input": f"q {n}", "expected": "ok", "category": f"c{n}"} for n in range(3)])
    assert project.bancada("run").code == 1


def test_a_run_with_nothing_to_check_is_not_gated(project):
    write(project)
    ran = project.bancada("run")
    assert (ran.code, "NOT GATED" in ran.out, "PASS" in ran.out) == (0, True, False)
    assert project.bancada("run", "--json").json["gated"] is True


def test_copies_of_a_case_neither_cure_a_thin_category_nor_meet_min_cases(project):
    write(project, settings="gate=Gate(min_cases=5)")
    rows = [{"id": f"q{n}", "input": f"q {min(n, 1)}", "expected": "ok", "category": "rare"} for n in range(16)]
    project.jsonl("cases.jsonl", rows)
    ran = project.bancada("run", "--json")
    assert (ran.code, ran.reasons, ran.json["categories"]["rare"]["distinct"]) == (1, ["too_few_cases"], 2)
    [thin] = [warning["message"] for warning in ran.json["warnings"] if warning["code"] == "thin_category"]
    assert thin == (
        "rare is thin: it has 2 of the 16 cases that it needs. 14 more are copies, which do not count. "
        "Find more: bancada cases fill t_eval.py --from SOURCE"
    )


def test_cases_that_wait_for_a_label_are_shown_as_waiting(project):
    write(project)
    rows = [{"input": f"q {n}", "expected": "ok", "category": "rare"} for n in range(2)]
    rows += [{"input": f"q {n}", "category": "rare", "needs_label": True} for n in range(2, 5)]
    project.jsonl("cases.jsonl", rows)
    report = project.bancada("run", "--json").json
    assert (report["categories"]["rare"]["cases"], report["categories"]["rare"]["waiting"]) == (2, 3)
    assert any("3 cases wait for a label" in warning["message"] for warning in report["warnings"])


def test_a_judge_inside_a_users_grader_counts_for_calibrated_judge(project):
    inside = 'kind = judge("It is kind.", model="openai/gpt-4o-mini")\n\ndef mine(output):\n    return kind(output)'
    with Loopback('{"reason": "It is.", "verdict": "pass"}') as server:
        project.env |= server.env
        write(project, cases=2, settings="graders=[mine], gate=Gate(overall=1)", imports=inside)
        ran = project.bancada("run", "--json")
        assert (ran.code, "uncalibrated_judge" in ran.warnings) == (0, True)
        write(project, cases=2, settings="graders=[mine], gate=Gate(overall=1, calibrated_judge=True)", imports=inside)
        assert incomplete(project.bancada("run", "--json"), "uncalibrated_judge")["grader"] == "mine"


def test_cases_that_fail_only_on_a_new_grader_are_not_blamed_on_the_system(project):
    write(project)
    project.bancada("approve")
    write(project, settings="graders=[exact(), short]", imports="def short(input):\n    return input != 'question 3'")
    ran = project.bancada("run", "--json")
    [reason] = ran.json["reasons"]
    assert (ran.code, reason["grader"], reason["cases"]) == (1, "short", ["q3"])
    assert reason["message"].startswith("q3 fails only on short, a new grader")
    assert "worse" not in reason["message"] + ran.json["comparison"]["message"]


def test_every_notice_reads_in_portuguese_too(project):
    write(project)
    project.bancada("approve")
    write(project, broken=[3])
    report = project.bancada("run", "--json").json
    assert all("said" in each for each in (*report["reasons"], *report["warnings"], report["comparison"]))
    assert (
        "q3 piorou: 5/5 antes, 0/16 nas reexecuções."
        in project.bancada("show", "latest", env={"BANCADA_LANG": "pt"}).out
    )
