"""Everyday steps that must not end in an approval, or a `check`, with no evidence behind it."""

import shutil
import subprocess

import pytest

from tests.analysis.test_evidence import CACHED, write
from tests.loopback import Loopback

WARM = {"CACHE": "warm"}
DRIFTING = """
import os

def answer(text):
    return "bad" if text == os.environ.get("BROKEN") else "ok"
"""


@pytest.fixture
def cached(project):
    write(project, cases=3)
    project.write("app.py", CACHED)
    with Loopback() as server:
        project.env |= server.env
        yield project


@pytest.mark.parametrize("first", ["run", "approve"])
def test_a_cache_that_the_last_command_warmed_is_not_approved_without_a_reason(cached, first):
    cached.bancada(first, "--concurrency", "1", env={"CACHE": "cold"})
    for _ in range(2):
        ran = cached.bancada("approve", env=WARM)
        assert (ran.code, "made no call now" in ran.out) == (1, True)
    assert not (cached.root / "t.baseline.jsonl").exists()
    assert cached.bancada("approve", "--accept", "replayed", env=WARM).code == 0
    assert cached.bancada("approve", env=WARM).code == 0


def test_approve_still_settles_a_run_that_says_that_the_calls_are_gone(cached):
    assert cached.bancada("run").code == 0
    assert [cached.bancada(command, env=WARM).code for command in ("run", "approve", "run")] == [3, 0, 0]


def test_a_new_floor_or_case_does_not_make_check_forget_a_regression(project):
    def edit(**how):
        write(project, **how)
        project.write("app.py", DRIFTING)

    edit()
    assert project.bancada("approve").code == 0
    assert project.bancada("run", env={"BROKEN": "question 0"}).code == 1
    edit(settings="gate=Gate(overall=0.5)")
    assert project.bancada("check").code == 1
    edit(cases=21)
    assert [project.bancada(*command).code for command in (["approve", "--changed"], ["check"])] == [0, 1]
    assert [project.bancada(command).code for command in ("run", "check")] == [0, 0]


@pytest.mark.parametrize("other_branch", [{"broken": [20]}, {"settings": "graders=[exact(), max_words(3)]"}])
def test_a_case_from_one_branch_is_not_approved_for_the_other_branchs_version_or_grader(project, other_branch):
    write(project, cases=21)
    rows = project.read("cases.jsonl")
    write(project)
    project.bancada("approve")
    before = project.read("t.baseline.jsonl")
    project.write("cases.jsonl", rows)
    project.bancada("approve", "--changed")
    assert project.bancada("check").code == 0
    [added] = set(project.read("t.baseline.jsonl").splitlines()) - set(before.splitlines())

    project.write("t.baseline.jsonl", before)
    write(project, **other_branch)
    assert project.bancada("approve").code == 0
    project.write("cases.jsonl", rows)
    project.write("t.baseline.jsonl", project.read("t.baseline.jsonl") + added)

    ran = project.bancada("check")
    assert (ran.code, "q20 was approved on another branch" in ran.out) == (1, True)
    settled = [project.bancada(*command).code for command in (["approve", "--changed"], ["check"])]
    assert settled == ([1, 1] if "broken" in other_branch else [0, 0])


@pytest.mark.parametrize(("grader", "code"), [("exact()", 0), ("lambda output: True", 1)])
def test_only_a_run_shows_whether_a_users_grader_calls_a_judge(project, grader, code):
    write(project, cases=2, settings=f"graders=[{grader}], gate=Gate(calibrated_judge=True)")
    project.bancada("approve")
    shutil.rmtree(project.root / ".bancada")
    assert [project.bancada(command).code for command in ("check", "run", "check")] == [code, 0, 0]


def test_a_break_that_a_fresh_baseline_hides_names_the_command_that_accepts_it(project):
    write(project)
    project.bancada("approve")
    for words in ("init -qb main", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm base"):
        subprocess.run(["git", *words.split()], cwd=project.root, check=True)
    write(project, broken=[0])
    project.write("t.baseline.jsonl", project.read("t.baseline.jsonl").replace('"passed": 5', '"passed": 0'))
    project.bancada("approve")
    ran = project.bancada("run", "--baseline", "git:main")
    assert (ran.code, "bancada approve t_eval.py --baseline git:main --accept" in ran.err) == (1, True)
    assert project.bancada("approve", "--baseline", "git:main", "--accept", "meant").code == 0
    ran = project.bancada("run", "--baseline", "git:main")
    assert (ran.code, "--accept" in ran.err) == (0, False)


def test_with_regressions_off_no_gate_does_not_advise_an_approval(project):
    write(project, cases=2, settings="gate=Gate(regressions=False)")
    [reason] = project.bancada("run", "--json", env={"CI": "1"}).json["reasons"]
    assert (reason["code"], "approve" in reason["message"]) == ("no_gate", False)


@pytest.mark.parametrize(("wrong", "reasons"), [(range(5), ["suspect"]), ([*range(5), 19], ["suspect"]), ([0, 1], [])])
def test_a_fix_or_two_does_not_hide_five_recorded_outputs_that_turned_wrong(project, wrong, reasons):
    def record(wrong):
        project.jsonl("cases.jsonl", [{"input": f"q{n}", "expected": "a", "out": "ab"[n in wrong]} for n in range(20)])

    project.write("t_eval.py", 'from bancada import *\nt = Eval("t", cases="cases.jsonl", system=Recorded("out"))')
    record([18, 19])
    assert project.bancada("approve").code == 0
    record(wrong)
    assert project.bancada("run", "--json").reasons == reasons
