"""One store under several processes, on a full disk, damaged, and pruned."""

import contextlib
import json
import os
import random
import sqlite3
import subprocess
import sys
import textwrap

import pytest
from click.testing import CliRunner

from bancada import Eval
from bancada.cli import cli
from bancada.store.runs import Store
from bancada.workflows.history import read_result
from tests.forking import until

APP = """
    import os, time
    from pathlib import Path

    def answer(text):
        while text == "c150" and Path("hold").exists():
            time.sleep(0.01)
        return text + " " * int(os.environ.get("PADDING", 0))
"""


@pytest.fixture
def shop(project):
    project.write("app.py", APP)
    project.write("shop_eval.yaml", "cases: cases.jsonl\nsystem: app:answer")
    project.jsonl("cases.jsonl", [{"input": f"c{n}", "expected": f"c{n}"} for n in range(300)])
    return project


def runs():
    with Store() as store:
        return store.runs()


def test_four_runs_make_and_share_one_store_while_it_is_read_and_pruned(shop):
    hold = shop.write("hold", "")
    with contextlib.ExitStack() as held:
        processes = [held.enter_context(shop.start("run", "--json")) for _ in range(4)]
        held.callback(hold.unlink, missing_ok=True)

        def read():
            with Store() as store:
                assert store.prune(0) == []
                reports = [read_result(store, stored).report for stored in store.runs()]
            assert {report.verdict for report in reports} <= {"incomplete"}
            return [report.overall.scored for report in reports]

        until(lambda: read() == [299] * 4)
        hold.unlink()
        reports = [json.loads(process.communicate(timeout=120)[0]) for process in processes]
    assert [(report["verdict"], report["overall"]["scored"]) for report in reports] == [("pass", 300)] * 4
    assert len({report["run"] for report in reports}) == 4


ON_A_SMALL_DISK = """
    mount -t tmpfs -o size=2m tmpfs disk || exit 99
    step() { name=$1; shift; "$PYTHON" -m bancada "$@" > $name.out 2> $name.err; echo $? > $name.code; }
    step old run --json
    step good run --json
    head -c 900000 /dev/zero > disk/ballast
    PADDING=5000 step full run --json
    cat /dev/zero > disk/rest 2> /dev/null
    step read show "$(cut -d, -f3 good.out | cut -d'"' -f4)" --json
    step refused run
    rm disk/rest disk/ballast
    step prune runs --prune 1 --json
    step resumed run --resume --json
"""


def test_a_full_disk_is_named_and_earlier_runs_stay_whole(shop):
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    (shop.root / "disk").mkdir()
    if subprocess.run(["sh", "-c", f"{' '.join(unshare)} mount -t tmpfs tmpfs disk"], capture_output=True).returncode:
        pytest.skip("no small disk can be mounted here")
    environment = os.environ | shop.env | {"PYTHON": sys.executable, "BANCADA_HOME": "disk/store"}
    subprocess.run([*unshare, "sh", "-c", textwrap.dedent(ON_A_SMALL_DISK)], env=environment, check=True, timeout=600)
    ended = {file.stem: (int(file.read_text()), shop.read(f"{file.stem}.err")) for file in shop.root.glob("*.code")}

    assert (ended["full"][0], shop.read("full.out")) == (3, "")
    assert "disk is full" in ended["full"][1]
    assert ended["refused"][0] in (2, 3)
    assert "disk is full" in ended["refused"][1]
    assert ended["read"] == (0, "")
    assert json.loads(shop.read("read.out")) == json.loads(shop.read("good.out"))
    assert ended["prune"] == (0, "Deleted 1 run.\n")
    assert ended["resumed"] == (0, "")
    assert json.loads(shop.read("resumed.out"))["overall"]["scored"] == 300


def make(name="shop", wrong=0, size=1):
    cases = [(f"c{n}", "x" * size) for n in range(40)]
    return Eval(name, cases=cases, system=lambda text: "x" * size * (int(text[1:]) >= wrong), confirm=False).run()


@pytest.mark.parametrize("damage", [lambda data: b"not a database" * 99, lambda data: data[: len(data) // 2]])
def test_a_damaged_store_is_named_before_any_call_and_left_as_it_is(shop, damage):
    make()
    file = shop.root / ".bancada" / "runs.sqlite"
    file.write_bytes(damaged := damage(file.read_bytes()))
    for command in ("run", "runs"):
        ran = shop.bancada(command)
        assert (ran.code, ran.out) == (2, "")
        assert ".bancada/runs.sqlite: it is damaged" in ran.err
    assert file.read_bytes() == damaged


def test_damage_anywhere_gives_the_same_report_or_a_message(tmp_path):
    make(wrong=3)
    make(wrong=4)
    file = tmp_path / ".bancada" / "runs.sqlite"
    whole, dice, said = file.read_bytes(), random.Random(0), 0
    commands = [["runs"], ["show", "latest"], ["compare", runs()[1].run.id, "latest"], ["runs", "--prune", "0"]]
    for page in range(0, len(whole), 4096):
        for start, size in ((page, 4096), (page + dice.randrange(2048, 4000), 64)):
            for leftover in file.parent.glob("runs.sqlite-*"):
                leftover.unlink()
            file.unlink()
            file.write_bytes(whole[:start] + dice.randbytes(size) + whole[start + size :])
            for command in commands:
                ran = CliRunner().invoke(cli, command, catch_exceptions=False)
                said += "it is damaged" in ran.output
                assert "PASS" not in ran.output or "36/40" in ran.output
    assert said


def test_one_unreadable_run_does_not_hide_the_others(tmp_path):
    first, second = make().to_dict(), make().to_dict()
    with contextlib.closing(sqlite3.connect(tmp_path / ".bancada" / "runs.sqlite")) as db, db:
        db.execute("UPDATE trials SET body = x'00ff' WHERE run = 2")
    assert "it is damaged" in CliRunner().invoke(cli, ["show", second["run"], second["cases"][0]["id"]]).output
    assert "40/40" in CliRunner().invoke(cli, ["show", first["run"]]).output


def test_pruning_keeps_each_evals_newest_and_the_run_to_compare_with_and_gives_space_back(tmp_path):
    make(size=20_000)
    make(size=20_001)
    good, other = make().to_dict()["run"], make("other").to_dict()["run"]
    make(wrong=40)
    newest = make(wrong=40).to_dict()["run"]
    file = tmp_path / ".bancada" / "runs.sqlite"
    before = file.stat().st_size
    assert "Deleted 3 runs." in CliRunner().invoke(cli, ["runs", "--prune", "1"]).output
    assert [stored.run.id for stored in runs()] == [newest, other, good]
    assert file.stat().st_size < before / 5
    assert len(make(wrong=40).to_dict()["comparison"]["broken"]) == 40


def test_pruning_one_eval_leaves_the_others(tmp_path):
    for name in ("shop", "shop", "other", "other"):
        make(name)
    CliRunner().invoke(cli, ["runs", "shop", "--prune", "1"])
    assert [stored.run.eval for stored in runs()] == ["other", "other", "shop"]
