import pytest

from tests.shop import Shop


@pytest.fixture
def shop(project):
    shop = Shop(project)
    shop.cases([{"id": f"q{n}", "input": f"q{n}", "expected": "ok"} for n in range(8)])
    return shop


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
    shop.calls()
    assert (shop.bancada("approve", "--accept", "nova política").code, shop.calls()) == (0, 0)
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
    shop.commit()
    shop.breaks("q1")
    (shop.root / "t.baseline.jsonl").unlink()
    assert shop.bancada("approve", env={"BANCADA_HOME": "laptop"}).code == 0
    ran = shop.bancada("run", "--baseline", "git:main", "--json", env={"BANCADA_HOME": "ci"})
    assert (ran.code, ran.reasons) == (1, ["regression"])
    # The old source comes from git: a fresh store has never seen it.
    assert "-WRONG = []\n+WRONG = ['q1']" in ran.json["comparison"]["version_diff"]


def test_an_acceptance_is_honoured_against_the_base_branch_for_its_own_cases_only(shop):
    shop.bancada("approve")
    shop.commit()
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
    shop.commit()
    shop.cases([{"input": f"new {n}", "expected": "ok"} for n in range(8)])
    assert shop.bancada("run", "--baseline", "git:main", "--json").reasons == ["unapproved_change", "stale_baseline"]
    shop.bancada("approve", "--accept", "casos novos")
    assert shop.bancada("run", "--baseline", "git:main").code == 0


def test_a_base_branch_without_the_file_is_said_and_an_unknown_one_is_an_error(shop):
    shop.commit()
    ran = shop.bancada("run", "--baseline", "git:main")
    assert (ran.code, "main has no t.baseline.jsonl" in ran.err) == (0, True)
    assert [shop.bancada("run", "--baseline", ref).code for ref in ("git:mian", "git:--help", "git:")] == [2, 2, 2]


@pytest.mark.parametrize("new", ["suporte_eval.yaml", "evals/t_eval.yaml", "evals/suporte_eval.yaml"])
def test_renaming_or_moving_an_eval_hides_nothing_from_the_base_branch(shop, new):
    shop.bancada("approve")
    shop.write("old/log.jsonl", "{}")
    shop.commit()
    for name in ("t_eval.yaml", "t.baseline.jsonl", "old/log.jsonl"):
        (shop.root / name).unlink()
    shop.write(new, f"cases: {'../' * new.count('/')}c.jsonl\nsystem: app:f\ngate: {{overall: 0.5}}\n")
    shop.breaks("q1")
    ran = shop.bancada("run", "--baseline", "git:main", "--json")
    assert (ran.code, ran.reasons, "its t.baseline.jsonl" in ran.err) == (1, ["regression"], True)


def test_a_new_eval_does_not_inherit_the_baseline_of_an_unrelated_one_that_was_removed(shop):
    shop.bancada("approve")
    shop.commit()
    (shop.root / "t_eval.yaml").rename("u_eval.yaml")
    (shop.root / "t.baseline.jsonl").unlink()
    shop.cases([{"input": f"new {n}", "expected": "ok"} for n in range(8)])
    ran = shop.bancada("run", "--baseline", "git:main", "--json")
    assert (ran.code, ran.json["comparison"]) == (0, None)


def test_a_baseline_left_behind_by_a_rename_is_refused_and_the_advice_works(shop):
    shop.bancada("approve")
    (shop.root / "t_eval.yaml").rename("u_eval.yaml")
    shop.breaks("q1")
    ran = shop.bancada("run")
    assert (ran.code, 'move the file to u.baseline.jsonl and change "t"' in ran.err) == (2, True)
    shop.write("u.baseline.jsonl", shop.read("t.baseline.jsonl").replace('"eval": "t"', '"eval": "u"'))
    ran = shop.bancada("run")
    assert (ran.code, "t.baseline.jsonl belongs to no eval" in ran.err) == (2, True)
    (shop.root / "t.baseline.jsonl").unlink()
    assert shop.bancada("run", "--json").reasons == ["regression"]


def test_a_sibling_or_a_benchmark_keeps_its_own_baseline(shop):
    shop.write("t_eval.yaml", "cases: c.jsonl\nsystem: app:f\nbaseline: evals/../mine.baseline.jsonl\n")
    shop.write("evals/notes.txt", "")
    shop.write("b_eval.yaml", "cases: c.jsonl\nsystem: app:f\nbenchmark: true\n")
    assert shop.bancada("approve", "t_eval.yaml", "b_eval.yaml").code == 0
    shop.write("u_eval.yaml", "cases: c.jsonl\nsystem: app:f\n")
    ran = shop.bancada("run")
    assert (ran.code, "belongs to no eval" in ran.err) == (0, False)


def test_cases_that_the_baseline_cannot_protect_are_named_until_it_is_approved_again(shop):
    def named(*options):
        warnings = shop.bancada("run", "--json", *options).json["warnings"]
        return {each["code"]: each["cases"] for each in warnings if each["code"] in ("unprotected", "unpaired_failing")}

    shop.breaks("q1", "q2")
    shop.bancada("approve")
    shop.commit()
    inputs = {f"q{n}": f"q{n}" for n in range(9)} | {"q3": "q3?"}
    shop.cases([{"id": id, "input": text, "expected": "ok"} for id, text in inputs.items()])
    shop.breaks("q2", "q3?")
    assert named() == {"unprotected": ["q1", "q8"], "unpaired_failing": ["q3"]}
    shop.bancada("approve", "--accept", "q3 was mistyped")
    assert named("--baseline", "git:main") == {}


def test_compare_does_not_call_noise_what_the_runs_own_reruns_confirmed(shop):
    good = shop.bancada("run", "--json").json["run"]
    shop.breaks("q3", "q4")
    other = shop.bancada("run", "--json", "--no-confirm").json["run"]
    shop.breaks("q1", "q2", "q3")
    confirmed = shop.bancada("run", "--json", "--baseline", good).json["run"]
    ran = shop.bancada("compare", good, confirmed, "--json")
    assert (ran.code, ran.json["comparison"]["status"]) == (1, "regression")
    assert shop.bancada("compare", good, other, "--json").json["comparison"]["status"] == "noise"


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
