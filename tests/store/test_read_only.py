"""Commands that only read work on a store that cannot be written, such as an artifact mounted into a container."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from tests.scripted import Scripted, cases_in, eval_of

READ = """
from click.testing import CliRunner
from bancada.cli import cli

for command in ("runs", "show latest", "compare {first} latest", "runs --prune 0", "run"):
    ran = CliRunner().invoke(cli, command.split(), catch_exceptions=False)
    print(ran.exit_code, "{last}" in ran.output, "it is read-only" in ran.output)
"""


@pytest.mark.parametrize("beside", [(), ("-wal",), ("-wal", "-shm")])
def test_runs_show_and_compare_work_and_writing_says_why_it_cannot(project, beside):
    eval = eval_of(project.root, cases_in(a=3), Scripted())
    first = eval.run().to_dict()["run"]
    # While a connection is open, the last run stays in the log, as after a process that was killed.
    with contextlib.closing(sqlite3.connect(project.root / ".bancada" / "runs.sqlite")) as db:
        db.execute("SELECT * FROM runs").fetchall()
        last = eval.run().to_dict()["run"]
        if not beside:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (copy := project.root / "copy").mkdir()
        for ending in ("", *beside):
            shutil.copy(project.root / ".bancada" / f"runs.sqlite{ending}", copy)
    project.write("a_eval.yaml", "cases: [{input: a, expected: a, output: a}]\nsystem: recorded")
    project.write("read.py", READ.format(first=first, last=last))
    # File modes do not stop root.
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    script = f'mount --bind copy copy && mount -o remount,ro,bind copy || exit 99; exec "{sys.executable}" read.py'
    if not shutil.which("unshare"):
        pytest.skip("no folder can be mounted read-only here")
    environment = os.environ | {"BANCADA_HOME": "copy"}
    ran = subprocess.run([*unshare, "sh", "-c", script], env=environment, capture_output=True, text=True)
    if ran.returncode == 99 or ran.stderr.startswith("unshare"):
        pytest.skip("no folder can be mounted read-only here")
    assert ran.stdout.splitlines() == ["0 True False"] * 3 + ["3 False True", "2 False True"], ran.stderr
