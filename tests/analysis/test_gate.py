import pytest

from bancada import Case, Gate
from bancada.graders import at_least, label
from tests.scripted import Scripted, cases_in, codes, eval_of, wrong

DOWN = ConnectionError("no route")


@pytest.fixture
def run(tmp_path):
    return lambda cases, system, **settings: eval_of(tmp_path, cases, system, **settings).run().to_dict()


def test_a_rate_is_the_mean_of_its_cases_and_the_interval_counts_cases(run):
    system = Scripted().script(a2=["ok", "ok", "ok", "bad"], a3="bad", a4=["bad", "ok"])
    overall = run(cases_in(a=5), system, repeats=5)["overall"]
    assert (overall["cases"], overall["trials"], overall["rate"]) == (5, 25, pytest.approx(0.68))
    assert overall["interval"] == pytest.approx([0.284524, 0.919062], abs=1e-6)
    assert (overall["pass_all"]["5"], overall["pass_any"]["5"]) == pytest.approx((0.4, 0.8))


def test_one_of_sixteen_fails_with_no_gate_set(run):
    report = run(cases_in(a=16, b=100), Scripted().script(**wrong("a", range(1, 16))))
    assert (report["verdict"], codes(report["reasons"]), report["reasons"][0]["category"]) == (
        "fail",
        ["weak_category"],
        "a",
    )


def test_cases_without_a_category_count_as_one(run):
    cases = [Case("a", "x"), Case("b", "x")]
    assert codes(run(cases, Scripted())["reasons"]) == ["weak_category"]
    assert codes(run([*cases, *cases_in(c=50)], Scripted(), gate=Gate(overall=0.9))["reasons"]) == ["weak_category"]


def test_a_floor_of_its_own_replaces_the_weak_category_rule(run):
    assert (
        run(cases_in(a=2), Scripted().script(a0="bad", a1="bad"), gate=Gate(categories={"A ": 0}))["verdict"] == "pass"
    )


def test_a_rate_exactly_at_its_floor_passes(run):
    report = run(cases_in(a=10), Scripted().script(**wrong("a", range(3))), gate=Gate(overall=0.7, each_category=0.7))
    assert (report["verdict"], report["usage"]["trials"]) == ("pass", 10)


def test_a_wide_miss_fails_with_no_rerun(run):
    report = run(cases_in(a=50), Scripted().script(**wrong("a", range(20))), gate=Gate(overall=0.9))
    assert (codes(report["reasons"]), report["usage"]["trials"]) == (["overall_floor"], 50)


def test_a_narrow_miss_that_fresh_trials_repeat_fails(run):
    report = run(cases_in(a=100), Scripted().script(**wrong("a", range(12))), gate=Gate(overall=0.9))
    assert (codes(report["reasons"]), report["usage"]["trials"]) == (["overall_floor"], 100 + 3 * 100)


def test_a_narrow_miss_by_bad_luck_passes_and_keeps_its_first_look_rate(run):
    report = run(cases_in(a=10), Scripted().script(a0=["bad", "ok"], a1=["bad", "ok"]), gate=Gate(each_category=0.9))
    assert (report["verdict"], report["overall"]["rate"], report["usage"]["trials"]) == ("pass", 0.8, 60)
    assert "rechecked" in codes(report["warnings"])


def test_without_reruns_a_narrow_miss_fails(run):
    system = Scripted().script(a0=["bad", "ok"], a1=["bad", "ok"])
    report = run(cases_in(a=10), system, gate=Gate(each_category=0.9), confirm=False)
    assert (codes(report["reasons"]), system.calls.total()) == (["category_floor"], 10)


def test_a_recheck_that_cannot_be_scored_is_not_a_pass(run):
    report = run(cases_in(a=10), Scripted().script(a0=["bad", DOWN], a1=["bad", DOWN]), gate=Gate(overall=0.9))
    assert (report["verdict"], report["complete"]) == ("incomplete", False)


def test_the_score_has_its_own_floor(run):
    report = run(cases_in(a=4), Scripted(), graders=[at_least(0.5, lambda output: 0.6)], gate=Gate(score=0.7))
    assert (report["overall"]["rate"], report["overall"]["score"], codes(report["reasons"])) == (
        1,
        0.6,
        ["score_floor"],
    )


def test_five_crashes_in_fifty_are_failures_and_block(run):
    report = run(cases_in(a=50), Scripted().script(**{f"a{n}": KeyError("total") for n in range(5)}))
    assert (report["overall"]["rate"], report["overall"]["crashed"], codes(report["reasons"])) == (0.9, 5, ["crashes"])
    assert "KeyError: 'total'" in report["reasons"][0]["message"]


def test_crashes_within_the_allowed_rate_do_not_block(run):
    assert run(cases_in(a=50), Scripted().script(a0=KeyError()), gate=Gate(max_crash_rate=0.02))["verdict"] == "pass"


def test_one_case_with_no_scored_trial_makes_the_run_incomplete(run):
    report = run(cases_in(a=100), Scripted().script(a7=DOWN))
    assert (report["verdict"], report["overall"]["rate"], report["overall"]["scored"]) == ("incomplete", 1, 99)
    assert "99 of 100 scored" in report["reasons"][0]["message"]


def test_four_unscored_repeats_in_five_make_the_run_incomplete(run):
    report = run(cases_in(a=3), Scripted().script(**{f"a{n}": ["ok", DOWN] for n in range(3)}), repeats=5)
    assert (report["verdict"], report["overall"]["scored"], report["overall"]["unscored"]) == ("incomplete", 3, 12)


def test_a_run_with_nothing_scored_is_never_green(run):
    report = run(cases_in(a=2), Scripted().script(a0=DOWN, a1=DOWN), gate=Gate(max_unscored_rate=1))
    assert (report["verdict"], report["overall"]["rate"], report["overall"]["interval"]) == ("incomplete", None, None)


def test_a_failure_on_scored_trials_wins_over_unscored_ones(run):
    report = run(cases_in(a=2, b=2), Scripted().script(a0="bad", a1="bad", b0=DOWN))
    assert (report["verdict"], codes(report["reasons"])) == ("fail", ["weak_category", "unscored"])


def test_too_few_cases(run):
    report = run(cases_in(desconto=2, b=5), Scripted(), gate=Gate(min_cases=3, categories={"descontos": 0.9}))
    assert [(r["code"], r["category"]) for r in report["reasons"]] == [
        ("too_few_cases", "desconto"),
        ("too_few_cases", "descontos"),
    ]
    assert 'Did you mean "desconto"' in report["reasons"][1]["message"]


def test_a_thin_category_says_how_many_cases_it_needs_in_all(run):
    report = run(cases_in(a=2, b=20, c=35), Scripted(), gate=Gate(categories={"b": 0.9, "c": 0.9}))
    assert {w["category"]: w["needs"] for w in report["warnings"] if w["code"] == "thin_category"} == {"a": 16, "b": 35}


def test_no_gate_warns_at_a_desk_and_blocks_in_ci(run, monkeypatch):
    assert "no_gate" in codes(run(cases_in(a=2), Scripted())["warnings"])
    monkeypatch.setenv("CI", "true")
    # None of these pairs with the run above, so there is still nothing to compare with.
    report = run(cases_in(b=2), Scripted())
    assert (report["verdict"], codes(report["reasons"])) == ("incomplete", ["no_gate"])
    assert run(cases_in(c=2), Scripted(), gate=Gate(overall=0.5))["verdict"] == "pass"


CRITICAL = [Case("inc", "ok", id="inc", category="a", critical=True), *cases_in(a=20)]


def test_a_critical_case_gets_five_trials_and_may_miss_one(run):
    system = Scripted().script(inc=["bad", "ok"])
    assert (run(CRITICAL, system)["verdict"], system.calls["inc"]) == ("pass", 5)


@pytest.mark.parametrize(("later", "reasons"), [("ok", []), ("bad", ["critical_case"])])
def test_ten_fresh_trials_decide_a_critical_case_under_its_floor(run, later, reasons):
    system = Scripted().script(inc=["bad", "bad", "ok", "ok", "ok", later])
    assert (codes(run(CRITICAL, system)["reasons"]), system.calls["inc"]) == (reasons, 15)


def test_only_an_approved_baseline_excuses_a_failing_critical_case(run, tmp_path):
    system = Scripted().script(inc="bad")
    assert [codes(run(CRITICAL, system)["reasons"]) for _ in range(2)] == [["critical_case"]] * 2
    eval_of(tmp_path, CRITICAL, system).approve()
    report = run(CRITICAL, system)
    assert (report["verdict"], "known_failure" in codes(report["warnings"])) == ("pass", True)


def test_always_failing_and_flaky_cases_are_listed_apart(run):
    report = run(cases_in(a=10), Scripted().script(a0="bad", a1=["bad", "bad", "ok"]), repeats=5)
    assert (report["always_failing"], report["flaky"]) == (["a0"], ["a1"])


def test_the_expected_label_is_the_category_and_mix_ups_are_counted(run):
    cases = [("x", "Fatura "), ("y", "fatura"), ("z", "pedido")]
    report = run(cases, Scripted().script(x="fatura", y="Pedido.", z="pedido"), graders=[label()])
    assert {name: rate["rate"] for name, rate in report["categories"].items()} == {"fatura": 0.5, "pedido": 1}
    assert report["confusion"] == {"fatura": {"fatura": 1, "pedido": 1}, "pedido": {"pedido": 1}}


@pytest.mark.parametrize(
    "settings",
    [
        {"overall": 90},
        {"overall": "0.9"},
        {"categories": {"a": -1}},
        {"min_cases": 1.5},
        {"regressions": "no"},
        {"overall": float("nan")},
    ],
)
def test_a_gate_that_makes_no_sense_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Gate(**settings)
