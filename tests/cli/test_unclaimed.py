"""An eval cannot drop out unseen: a baseline that belongs to no eval stops every door."""

import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY
from tests.shop import Shop, git
from tests.test_pytest_plugin import pytest_in

EVAL = 'from app import f\nfrom bancada import Eval\nsupport = Eval("support", cases="c.jsonl", system=f)\n'


@pytest.fixture
def shop(project):
    shop = Shop(project)
    shop.write("support_eval.py", EVAL)
    return shop.approved()


def rename_file(shop):
    (shop.root / "support_eval.py").rename("support_evals.py")


def rename_eval(shop):
    shop.write("support_eval.py", EVAL.replace('"support"', '"helpdesk"'))
    return "support_eval.py"


def move_eval(shop):
    (shop.root / "support_eval.py").unlink()
    shop.write("evals/support_eval.py", EVAL.replace("c.jsonl", "../c.jsonl"))
    return "evals/support_eval.py"


@pytest.mark.parametrize(
    "lose",
    [
        rename_file,
        lambda shop: shop.write("support_eval.py", EVAL.replace("support =", 'if __name__ == "__main__":\n    s =')),
        lambda shop: shop.write("support_eval.py", EVAL + 'support = Eval("other", cases="c.jsonl", system=f)\n'),
    ],
    ids=["renamed file", "main guard", "overwritten"],
)
def test_a_lost_eval_stops_the_run_of_the_others(shop, lose):
    lose(shop)
    for command in ("run", "check", "approve"):
        ran = shop.bancada(command)
        assert (ran.code, '"support"' in ran.err) == (2, True)
    assert shop.calls() == 0


def test_deleting_the_baseline_is_the_way_out_and_the_report_names_it(shop):
    rename_file(shop)
    git("rm", "-q", "support.baseline.jsonl")
    ran = shop.bancada("run", "--baseline", "git:main", "--json", "--report", "comment.md")
    assert (ran.code, "baseline_deleted" in ran.warnings) == (0, True)
    assert "support.baseline.jsonl" in shop.read("comment.md").replace("\\", "")


@pytest.mark.parametrize("lose", [rename_eval, move_eval])
def test_a_renamed_or_moved_eval_does_not_start_afresh_through_any_door(shop, lose):
    file = lose(shop)
    script = f"import runpy; runpy.run_path({file!r})['support'].run()"
    from_python = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    ran, tested = shop.bancada("run", file), pytest_in(shop, "--evals", file)
    assert (ran.code, tested.returncode, from_python.returncode) == (2, 2, 1)
    for said in (ran.err, tested.stdout + tested.stderr, from_python.stderr):
        assert "support.baseline.jsonl belongs to no eval" in said


def test_the_baselines_of_evals_that_were_not_named_are_left_alone(shop):
    shop.write("new_eval.yaml", "cases: c.jsonl\nsystem: app:f\n")
    shop.write("by_name.yaml", "cases: c.jsonl\nsystem: app:f\n")
    assert shop.bancada("approve", "by_name.yaml").code == 0
    assert shop.bancada("approve", "--cases", "c.jsonl", "--system", "app:f").code == 0
    assert [shop.bancada("run", *paths).code for paths in (["new_eval.yaml"], [])] == [0, 0]


def test_a_baseline_of_the_first_format_is_noticed_too(shop):
    old = REPOSITORY / "tests/fixtures/formats/project-1/support.baseline.jsonl"
    shop.write("support.baseline.jsonl", old.read_text(encoding="utf-8"))
    assert shop.bancada("run", "t_eval.yaml").code == 0
    rename_file(shop)
    assert shop.bancada("run").code == 2
