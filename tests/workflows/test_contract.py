"""What was approved is a contract: which edits weaken an eval, and which never do."""

import pytest

from bancada import BancadaError, Case, Gate
from bancada.graders import contains, exact, excludes, max_words, only
from tests.scripted import Scripted, codes, eval_of


def case(n, **more):
    return Case(**{"input": f"q{n}", "expected": "ok", "id": f"q{n}", "category": "ab"[n % 2], **more})


def cases(**changed):
    """Six cases. `q1={...}` changes one, and `q1=None` leaves it out."""
    return [case(n, **changed.get(f"q{n}", {})) for n in range(6) if changed.get(f"q{n}", {}) is not None]


@pytest.fixture
def system():
    return Scripted()


@pytest.fixture
def make(tmp_path, system):
    return lambda **settings: eval_of(tmp_path, settings.pop("cases", cases()), system, **settings)


WEAKER = {
    "overall floor": ({"gate": Gate(overall=0.9)}, {"gate": Gate(overall=0.8)}),
    "floor gone": ({"gate": Gate(each_category=0.5)}, {}),
    "category floor": ({"gate": Gate(each_category=0.9)}, {"gate": Gate(each_category=0.9, categories={"a": 0.5})}),
    "grader floor": ({"gate": Gate(graders={"exact": 1})}, {"gate": Gate(graders={"exact": 0.9})}),
    "limit": ({"gate": Gate(p95_seconds=50)}, {"gate": Gate(p95_seconds=60)}),
    "crashes": ({}, {"gate": Gate(max_crash_rate=0.1)}),
    "calibrated judge": ({"gate": Gate(calibrated_judge=True)}, {}),
    "critical mark": ({"cases": cases(q1={"critical": True})}, {}),
    "moved from a floor": (
        {"gate": Gate(categories={"a": 1})},
        {"gate": Gate(categories={"a": 1}), "cases": cases(q0={"category": "b"})},
    ),
    "grader gone": ({"graders": [exact(), max_words(3)]}, {}),
    "grader changed": ({"graders": [max_words(3)]}, {"graders": [max_words(30)]}),
    "grader narrowed": ({"graders": [exact(), max_words(3)]}, {"graders": [exact(), only(max_words(3), category="a")]}),
    "moved from a grader": (
        {"graders": [exact(), only(max_words(3), category="a")]},
        {"graders": [exact(), only(max_words(3), category="a")], "cases": cases(q0={"category": "b"})},
    ),
    "a case's own grader": ({"cases": cases(q1={"graders": [{"matches": "o"}]})}, {}),
    "a case's own grader edited": (
        {"cases": cases(q1={"graders": [{"matches": "ok"}]})},
        {"cases": cases(q1={"graders": [{"matches": "o"}]})},
    ),
}


@pytest.mark.parametrize("edit", WEAKER)
def test_a_weaker_eval_is_incomplete_until_that_is_accepted(make, edit):
    before, after = WEAKER[edit]
    make(**before).approve()
    assert codes(make(**after).run().to_dict()["reasons"]) == ["unapproved_change"]
    with pytest.raises(BancadaError, match="checks less"):
        make(**after).approve()
    make(**after).approve(accept="meant")
    assert make(**after).run().passed


def with_columns(**columns):
    return [case(n, extra=columns) for n in range(6)]


NO_WEAKER = {
    "a new case": ({}, {"cases": [*cases(), case(9)]}),
    "new ids and order": ({}, {"cases": [case(n, id=f"x{n}") for n in reversed(range(6))]}),
    "a new category": ({}, {"cases": cases(q0={"category": "b"})}),
    "a critical mark": ({}, {"cases": cases(q0={"critical": True})}),
    "a higher floor": ({"gate": Gate(overall=0.8)}, {"gate": Gate(overall=0.9, each_category=0.9)}),
    "a rule": ({}, {"graders": [exact(), excludes("sorry")]}),
    "a rule on a column": (
        {"cases": with_columns(word="ok")},
        {"cases": with_columns(word="ok"), "graders": [exact(), contains("{{ word }}")]},
    ),
    "a case's own grader": ({}, {"cases": cases(q1={"graders": [{"matches": "o"}]})}),
    "names": (
        {"gate": Gate(graders={"exact": 1})},
        {"graders": {"right": exact()}, "gate": Gate(graders={"right": 1})},
    ),
    "a copy deleted": ({"cases": [*cases(), case(0, id="again")]}, {}),
}


@pytest.mark.parametrize("edit", NO_WEAKER)
def test_honest_work_needs_no_approval_and_stays_guarded(make, system, edit):
    before, after = NO_WEAKER[edit]
    make(**before).approve()
    report = make(**after).run().to_dict()
    assert (report["verdict"], report["comparison"]["paired"]) == ("pass", 6)
    system.script(q2="not so")
    assert set(codes(make(**after).run().to_dict()["reasons"])) >= {"regression"}


def test_a_column_that_a_grader_reads_cannot_be_edited_behind_a_copy(make):
    graders = [contains("{{ word }}")]
    make(cases=with_columns(word="ok"), graders=graders).approve()
    edited = make(cases=with_columns(word="o", backup="ok"), graders=graders)
    assert "unapproved_change" in codes(edited.run().to_dict()["reasons"])


def test_a_case_that_never_worked_may_go_unless_one_of_its_graders_did(make, system):
    system.script(q1="bad")
    make().approve()
    assert make(cases=cases(q1=None)).run().passed
    graders = [exact(), excludes("delete")]
    make(graders=graders).approve()
    assert codes(make(cases=cases(q1=None), graders=graders).run().to_dict()["reasons"]) == ["unapproved_change"]


def test_against_an_earlier_run_the_same_edit_only_warns(make):
    make().run()
    report = make(cases=cases(q1=None)).run().to_dict()
    assert (report["verdict"], "unapproved_change" in codes(report["warnings"])) == ("pass", True)


@pytest.mark.parametrize(("approved_with", "now"), [("\n", "\r\n"), ("\r\n", "\n")])
def test_line_endings_are_no_edit_whichever_platform_approved(tmp_path, approved_with, now):
    wrong = set()

    def checkout(ending):
        (tmp_path / "nota.txt").write_bytes(f"Total{ending}10".encode())
        given = [
            Case(f"Oi,{ending}tudo bem?", "ok", id="text"),
            Case("anexo", "ok", id="file", file=tmp_path / "nota.txt"),
        ]
        return eval_of(tmp_path, given, lambda text, file: "bad" if wrong else "ok")

    checkout(approved_with).approve()
    assert checkout(now).run().passed
    wrong.add(True)
    assert checkout(now).run().to_dict()["comparison"]["broken"] == ["text", "file"]
