import pytest

from bancada import Case, Gate
from bancada.graders import label
from tests.scripted import Scripted, cases_in, codes, eval_of, wrong

CASES = cases_in(a=2, b=48)


@pytest.fixture
def system():
    return Scripted()


@pytest.fixture
def make(tmp_path, system):
    return lambda cases=CASES, **settings: eval_of(tmp_path, cases, system, **settings)


def test_the_first_run_has_nothing_to_compare_with(make):
    assert make().run().to_dict()["comparison"] is None


def test_only_the_flipped_cases_are_run_again_and_never_enter_the_rate(make, system):
    make().run()
    system.script(a0="bad", a1="bad")
    report = make().run().to_dict()
    assert {name: n for name, n in system.calls.items() if n > 1} == {"a0": 33, "a1": 33}
    assert (report["overall"]["rate"], report["overall"]["trials"], report["usage"]["trials"]) == (0.96, 50, 114)
    assert (report["comparison"]["status"], report["comparison"]["broken"]) == ("regression", ["a0", "a1"])
    # Each case's one pass could have been any of its 33 trials. This is the only category test kept, with 3 chances.
    [finding] = report["comparison"]["findings"]
    assert (finding["scope"], finding["p"]) == ("category", pytest.approx(1 / 33**2 * 3 * 0.025 / 0.01))
    assert report["reasons"][0]["message"] == "a got worse: 2/2 before, 0/64 on re-runs."


def test_a_plain_collapse_needs_no_rerun(make, system):
    make().run()
    system.script(**wrong("b", range(10)))
    report = make().run().to_dict()
    assert (report["comparison"]["status"], report["usage"]["trials"]) == ("regression", 50)


def test_one_broken_case_is_suspect_until_a_baseline_is_approved(make, system):
    good = make().run().to_dict()
    system.script(b3="bad")
    for _ in range(2):
        report = make().run().to_dict()
        # The suspect run must not become the baseline, or the second run would see nothing.
        assert (report["verdict"], report["comparison"]["status"], report["comparison"]["baseline"]) == (
            "pass",
            "suspect",
            good["run"],
        )
    system.script()
    make().approve()
    system.script(b3="bad")
    assert codes(make().run().to_dict()["reasons"]) == ["regression"]


def test_a_failed_run_does_not_become_the_baseline(make, system):
    make().run()
    system.script(**wrong("b", range(4)))
    assert [make().run().verdict for _ in range(2)] == ["fail", "fail"]


def test_an_incomplete_run_does_not_become_the_baseline(make, system):
    system.script(b0=ConnectionError())
    make().run()
    assert make().run().to_dict()["comparison"] is None


def test_one_broken_case_blocks_without_running_the_others_again(make, system):
    system.script(b9="bad")
    make().approve()
    system.script(b9="bad", a0="bad")
    assert make().run().verdict == "fail"
    assert (system.calls["a0"], system.calls["b9"]) == (17, 1)


def test_reruns_stop_as_soon_as_the_doubt_is_gone(make, system):
    system.script(b9="bad")
    make().approve()
    system.script(b9="bad", b1=["bad", "ok"])
    report = make().run().to_dict()
    assert (report["comparison"]["status"], system.calls["b1"], system.calls["b9"]) == ("noise", 3, 2)
    assert (report["flaky"], report["always_failing"]) == (["b1"], ["b9"])


def test_fixes_elsewhere_do_not_cancel_a_break(make, system):
    system.script(**wrong("b", range(4)))
    make().approve()
    system.script(**wrong("b", range(4, 8)))
    report = make().run().to_dict()
    comparison = report["comparison"]
    assert (comparison["delta"], report["verdict"]) == (0, "fail")
    assert (comparison["fixed"], comparison["broken"]) == (["b0", "b1", "b2", "b3"], ["b4", "b5", "b6", "b7"])


def test_a_clear_gain_is_better(make, system):
    system.script(**wrong("b", range(10)))
    make().run()
    system.script()
    assert make().run().to_dict()["comparison"]["status"] == "better"


def test_reruns_that_cannot_be_scored_make_the_verdict_incomplete(make, system):
    make().approve()
    system.script(b0=["bad", "bad", "bad", ConnectionError()])
    report = make().run().to_dict()
    assert (report["verdict"], report["reasons"][0]["cases"]) == ("incomplete", ["b0"])


def test_without_confirmation_a_flip_is_reported_as_not_rerun(make, system):
    make().approve()
    system.script(b0="bad")
    comparison = make(confirm=False).run().to_dict()["comparison"]
    assert (comparison["status"], system.calls.total(), "without re-runs" in comparison["message"]) == (
        "noise",
        50,
        True,
    )


def test_the_regression_gate_can_be_turned_off(make, system):
    gate = Gate(overall=0.5, regressions=False)
    make(gate=gate).approve()
    system.script(**wrong("b", range(10)))
    report = make(gate=gate).run().to_dict()
    assert (report["verdict"], report["comparison"]["status"]) == ("pass", "regression")


def test_added_removed_and_edited_cases_are_listed_and_not_paired(make, system):
    system.script(b0="bad", b1="bad")
    make().approve()
    kept = [case for case in CASES if case.id not in ("b0", "b1")]
    report = make([Case("new", "other", id="new"), Case("b1", "bad", id="b1"), *kept]).run().to_dict()
    comparison = report["comparison"]
    assert (comparison["added"], comparison["removed"], comparison["edited"]) == (["new"], ["b0"], ["b1"])
    assert (comparison["paired"], comparison["broken"], comparison["fixed"]) == (48, [], [])
    assert {"removed_failing", "edited_failing"} <= set(codes(report["warnings"]))


def test_a_row_inserted_at_the_top_leaves_the_others_paired(make):
    pairs = [(f"q{n}", "ok") for n in range(10)]
    make(pairs).approve()
    assert make([("top", "ok"), *pairs]).run().to_dict()["comparison"]["paired"] == 10


def test_a_baseline_that_pairs_under_half_of_its_cases_is_stale(make):
    make().approve()
    assert "stale_baseline" not in codes(make(CASES[:25]).run().to_dict()["reasons"])
    assert "stale_baseline" in codes(make(CASES[:24]).run().to_dict()["reasons"])
    make(CASES[:24]).approve(accept="The others moved to another eval")
    assert make(CASES[:24]).run().verdict == "pass"


def test_a_changed_grader_is_pointed_out(make):
    make().approve()
    assert "graders_changed" not in codes(make().run().to_dict()["warnings"])
    assert "graders_changed" in codes(make(graders=[label()]).run().to_dict()["warnings"])


def test_a_drop_that_only_the_whole_eval_proves_still_says_where_cases_broke(tmp_path):
    system = Scripted()
    eval = eval_of(tmp_path, cases_in(a=10, b=10), system)
    eval.approve()
    system.script(a0="bad", b0="bad", b1="bad")
    [reason] = eval.run().to_dict()["reasons"]
    assert reason["message"] == "The eval as a whole got worse: 100/100 before, 17/20 now. Cases broke in b (2), a (1)."


def test_reasons_that_follow_from_a_change_of_format_say_so_and_others_do_not(make, system):
    cases = cases_in(a=10, b=10, c=10)
    make(cases, graders=[label()]).approve()
    wrapped = {f"{name}{n}": '{"label": "ok"}' for name in "ab" for n in range(10)}
    system.script(**wrapped, **wrong("c", range(5)))
    report = make(cases, graders=[label()]).run().to_dict()
    assert report["warnings"][0]["code"] == "format_break"
    assert {(reason["category"], reason.get("follows")) for reason in report["reasons"]} == {
        ("a", "format_break"),
        ("b", "format_break"),
        ("c", None),
    }


@pytest.mark.parametrize(
    ("size", "advice"),
    [
        (4, " With 4 cases, a system that only fails more often would go unseen: add cases before you rely on this."),
        (
            30,
            " 30 cases can miss a drop of under 10 points that is spread over many of them."
            " If that matters for this change, add cases.",
        ),
        (70, ""),
    ],
)
def test_a_pass_says_what_to_do_about_what_it_could_miss(make, size, advice):
    make(cases_in(a=size)).approve()
    assert make(cases_in(a=size)).run().to_dict()["comparison"]["message"] == f"No regression found.{advice}"
