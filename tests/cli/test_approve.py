import subprocess

import pytest

APP = """
import pathlib
WRONG = {}

def f(text):
    with pathlib.Path("calls.log").open("a") as log:
        log.write("x")
    if text == "q0" and pathlib.Path("down").exists():
        raise ConnectionError
    return "bad" if text in WRONG else "ok"
"""


@pytest.fixture
def shop(project):
    project.jsonl("c.jsonl", [{"id": f"q{n}", "input": f"q{n}", "expected": "ok"} for n in range(8)])
    project.write("t_eval.yaml", "cases: c.jsonl\nsystem: app:f\n")
    project.breaks = lambda *wrong: project.write("app.py", APP.format(list(wrong)))
    project.calls = lambda: len(project.read("calls.log"))
    project.breaks()
    return project


def commit():
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Approve"]):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.test", *command], check=True)


def test_approving_says_first_how_many_calls_it_makes(shop):
    ran = shop.bancada("approve")
    assert (ran.code, "40 calls" in ran.err, shop.calls(), "t.baseline.jsonl" in ran.out) == (0, True, 40, True)


def test_a_regression_needs_a_reason_and_its_trials_are_reused(shop):
    shop.bancada("approve")
    before = shop.read("t.baseline.jsonl")
    shop.breaks("q1")
    refused = shop.bancada("approve")
    assert (refused.code, "--accept" in refused.out, shop.read("t.baseline.jsonl")) == (1, True, before)
    assert shop.bancada("approve", "--accept", " ").code == 2
    calls = shop.calls()
    assert (shop.bancada("approve", "--accept", "nova política").code, shop.calls()) == (0, calls)
    ran = shop.bancada("run")
    assert (ran.code, "nova política" in ran.out) == (0, True)


def test_the_first_approval_cannot_hide_what_broke_since_the_last_good_run(shop):
    shop.bancada("run")
    shop.breaks("q1", "q2")
    assert shop.bancada("approve").code == 1


def test_an_incomplete_run_is_not_approved_even_with_a_reason(shop):
    shop.write("down", "")
    assert shop.bancada("approve", "--accept", "anyway").code == 3
    assert not (shop.root / "t.baseline.jsonl").exists()


def test_a_system_that_crashes_is_not_approved_without_a_reason(shop):
    shop.write("app.py", "def f(text):\n    raise KeyError('API_KEY')\n")
    assert shop.bancada("approve").code == 1


def test_the_base_branch_sees_through_a_baseline_written_afresh(shop):
    shop.bancada("approve")
    commit()
    shop.breaks("q1")
    (shop.root / "t.baseline.jsonl").unlink()
    assert shop.bancada("approve", env={"BANCADA_HOME": "laptop"}).code == 0
    ran = shop.bancada("run", "--baseline", "git:main", "--json", env={"BANCADA_HOME": "ci"})
    assert (ran.code, ran.reasons) == (1, ["regression"])
    # The old source comes from git: a fresh store has never seen it.
    assert "-WRONG = []\n+WRONG = ['q1']" in ran.json["comparison"]["version_diff"]


def test_an_acceptance_is_honoured_against_the_base_branch_for_its_own_cases_only(shop):
    shop.bancada("approve")
    commit()
    shop.breaks("q1")
    shop.bancada("approve", "--accept", "nova política")
    shop.bancada("approve")
    ran = shop.bancada("run", "--baseline", "git:main")
    assert (ran.code, "nova política" in ran.out) == (0, True)
    shop.breaks("q1", "q2")
    ran = shop.bancada("run", "--baseline", "git:main", "--json")
    assert (ran.code, ran.json["comparison"]["broken"]) == (1, ["q2"])


def test_a_branch_that_rewrote_the_cases_and_approved_them_is_not_stale(shop):
    shop.bancada("approve")
    commit()
    shop.jsonl("c.jsonl", [{"input": f"new {n}", "expected": "ok"} for n in range(8)])
    assert shop.bancada("run", "--baseline", "git:main", "--json").reasons == ["stale_baseline"]
    shop.bancada("approve")
    assert shop.bancada("run", "--baseline", "git:main").code == 0


def test_a_base_branch_without_the_file_is_said_and_an_unknown_one_is_an_error(shop):
    commit()
    ran = shop.bancada("run", "--baseline", "git:main")
    assert (ran.code, "main has no t.baseline.jsonl" in ran.err) == (0, True)
    assert [shop.bancada("run", "--baseline", ref).code for ref in ("git:mian", "git:--help", "git:")] == [2, 2, 2]


def test_check_passes_only_a_version_that_was_evaluated(shop):
    assert shop.bancada("check").code == 1
    assert not (shop.root / "calls.log").exists()
    shop.bancada("run")
    ran = shop.bancada("check")
    assert (ran.code, "app.py" in ran.out) == (0, True)
    shop.breaks("q1", "q2")
    ran = shop.bancada("check")
    assert (ran.code, "[+" in ran.out, "q1" in ran.out) == (1, True, True)
    shop.bancada("run")
    assert "did not pass" in shop.bancada("check").out


def test_check_takes_its_proof_from_the_baseline_or_a_report_on_another_machine(shop):
    elsewhere = {"BANCADA_HOME": "elsewhere"}
    shop.bancada("run", "--report", "run.json")
    assert [
        shop.bancada("check", *args, env=elsewhere).code for args in ((), ("--from", "run.json"), ("--from", "c.jsonl"))
    ] == [1, 0, 2]
    shop.breaks("none")
    assert shop.bancada("check", "--from", "run.json", env=elsewhere).code == 1
    shop.bancada("approve")
    assert shop.bancada("check", env=elsewhere).code == 0


def test_check_cannot_vouch_for_a_system_that_it_cannot_see_into(shop):
    source = "cases: [{input: OK, expected: ok}]\nsystem: {command: [tr, A-Z, a-z]}\n"
    for setting, code in (("", 3), ("version: 1\n", 0)):
        shop.write("t_eval.yaml", source + setting)
        assert (shop.bancada("run").code, shop.bancada("check").code) == (0, code)


def test_a_reason_that_was_not_needed_is_said_to_be_unrecorded(shop):
    ran = shop.bancada("approve", "--accept", "porque sim")
    assert ("no acceptance was recorded" in ran.out, "porque" in shop.read("t.baseline.jsonl")) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--model="], "--model is empty"),
        (["--baseline="], "names nothing"),
        (["--baseline", "c.jsonl"], "name another file"),
        (["--cases", "c.jsonl", "--system", "app:WRONG.x"], 'no "x"'),
    ],
)
def test_an_option_that_names_the_wrong_thing_is_refused(shop, arguments, said):
    ran = shop.bancada("run", *arguments)
    assert (ran.code, said in ran.err, "delete" in ran.err) == (2, True, False)
