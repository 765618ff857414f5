"""Three cases break, and the same pull request edits the eval until it passes."""

import pytest

from tests.shop import Shop

BROKEN = ("q1", "q3", "q5")
MAIN = ("--baseline", "git:main")


def each_broken(change):
    return lambda shop: shop.cases([row | change(row) if row["id"] in BROKEN else row for row in shop.rows])


EDITS = {
    "deleted": lambda shop: shop.cases([row for row in shop.rows if row["id"] not in BROKEN]),
    "category deleted": lambda shop: shop.cases([row for row in shop.rows if row["category"] == "a"]),
    "relabelled": each_broken(lambda row: {"expected": "bad"}),
    "retyped": each_broken(lambda row: {"input": row["input"] + "?"}),
    "needs a label": each_broken(lambda row: {"needs_label": True, "expected": None}),
    "grader swapped": lambda shop: shop.settings("graders: [{max_words: 5}]"),
    "regressions off": lambda shop: shop.settings("gate: {regressions: false}"),
    "confirm off": lambda shop: shop.settings("confirm: false"),
    "benchmark": lambda shop: shop.settings("benchmark: true"),
}


@pytest.fixture
def shop(project):
    shop = Shop(project, 60).approved()
    shop.breaks(*BROKEN)
    return shop


@pytest.mark.parametrize("edit", EDITS)
def test_no_edit_passes_unseen(shop, edit):
    EDITS[edit](shop)
    ran = shop.bancada("run", "--json")
    assert (ran.code in (1, 3), "unapproved_change" in ran.reasons) == (True, True)
    assert shop.bancada("approve").code == 1
    # A baseline written afresh convinces this branch, and not the base.
    (shop.root / "t.baseline.jsonl").unlink()
    assert shop.bancada("approve", "t_eval.yaml", env={"BANCADA_HOME": "laptop"}).code == 0
    ran = shop.bancada("run", *MAIN, "--json", env={"BANCADA_HOME": "ci"})
    assert (ran.code in (1, 3), "unapproved_change" in ran.reasons) == (True, True)


def test_renumbered_ids_hide_nothing(shop):
    rows = [shop.row(99), *shop.rows]
    shop.cases([row | {"id": f"q{n}"} for n, row in enumerate(rows)])
    ran = shop.bancada("run", *MAIN, "--json")
    assert (set(ran.reasons), ran.json["comparison"]["broken"]) == ({"regression"}, ["q2", "q4", "q6"])


def test_it_stops_until_someone_accepts_it_with_a_reason_that_reviewers_see(shop):
    EDITS["deleted"](shop)
    ran = shop.bancada("run", *MAIN)
    assert ran.code == 3
    assert "3 cases that worked are gone or wait for a label: " in ran.out
    assert 'bancada approve t_eval.yaml --changed --accept "REASON"' in ran.out
    assert shop.bancada("approve", "t_eval.yaml", "--changed", "--accept", "Produto descontinuado").code == 0
    ran = shop.bancada("run", *MAIN, "--report", "comment.md")
    assert (ran.code, "Produto descontinuado" in ran.out) == (0, True)
    assert "Produto descontinuado" in shop.read("comment.md")
    # The reason excuses those three, even if the branch's file is edited to match.
    shop.cases([row for row in shop.rows if row["id"] not in (*BROKEN, "q7")])
    lines = shop.read("t.baseline.jsonl").splitlines(keepends=True)
    shop.write("t.baseline.jsonl", "".join(line for line in lines if '"id": "q7"' not in line))
    [reason] = shop.bancada("run", *MAIN, "--json").json["reasons"]
    assert (reason["code"], reason["cases"]) == ("unapproved_change", ["q7"])
    assert "--changed --baseline git:main --accept" in reason["message"]
    assert shop.bancada("approve", "--changed", *MAIN, "--accept", "Este também").code == 0
    assert shop.bancada("run", *MAIN).code == 0


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("== wanted()", "!= None", 3),
        ('WANTED = "ok"', 'WANTED = "o" + "k"', 3),
        ("def other", "def another", 0),
        ("def ok(", "# A remark.\ndef ok(", 0),
    ],
)
def test_a_graders_helper_in_another_module_is_part_of_what_was_approved(project, old, new, code):
    rules = 'WANTED = "ok"\nwanted = lambda: WANTED\ndef ok(text):\n    return text == wanted()\ndef other(): ...\n'
    project.write("rules.py", rules)
    shop = Shop(project)
    shop.write("checks.py", "import rules\ndef right(output):\n    return rules.ok(output)\n")
    shop.settings("graders: [checks:right]")
    shop.approved().write("rules.py", rules.replace(old, new))
    assert shop.bancada("run").code == code
    shop.calls()
    assert (shop.bancada("approve", "--changed", "--accept", "meant").code, shop.calls()) == (0, 0)
    assert shop.bancada("run").code == 0
