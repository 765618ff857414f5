"""The workflow's own steps, with the real uv, Poetry and pip. They need a package index."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.test_workflow import COMMIT, Runner
from tests.conftest import REPOSITORY

PROJECT = '[project]\nname = "shop"\nversion = "0.1.0"\nrequires-python = ">=3.11"\ndependencies = ["six"]\n'
POETRY = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n[tool.poetry]\n'


def poetry_source():
    """Poetry alone takes no index from the environment."""
    asked = subprocess.run([sys.executable, "-m", "pip", "config", "get", "global.index-url"], capture_output=True)
    index = os.environ.get("PIP_INDEX_URL") or asked.stdout.decode().strip()
    return f'[[tool.poetry.source]]\nname = "index"\nurl = "{index}"\npriority = "primary"\n' if index else ""


@pytest.mark.parametrize("kind", ["uv", "poetry", "plain"])
def test_a_new_project_reaches_a_passing_gate(tmp_path, kind):
    runner = Runner(tmp_path)
    (runner.checkout / "main.py").write_text("")
    eval_file = runner.checkout / "example_eval.py"
    eval_file.write_text(eval_file.read_text() + "\nimport six\n")
    (runner.checkout / "pyproject.toml").write_text(PROJECT + (POETRY + poetry_source()) * (kind == "poetry"))
    if kind == "uv":
        subprocess.run([Path(sys.executable).with_name("uv"), "lock", "-q"], cwd=runner.checkout, check=True)
    runner.shell(f"git init -q; git add .; {COMMIT} Base; {COMMIT} Merge")
    runner.program("python", "import os, sys; os.execv(sys._base_executable, [sys._base_executable, *sys.argv[1:]])")
    machine = {name: value for name, value in os.environ.items() if name not in ("PATH", "PYTHONPATH", "VIRTUAL_ENV")}
    settings = machine | {"RUNNER_TEMP": str(tmp_path), "PIP_NO_COMPILE": "0"}
    installed = runner.shell(runner.install["run"], BANCADA_REQUIREMENT=f"bancada @ {REPOSITORY.as_uri()}", **settings)
    assert installed.returncode == 0, installed.stdout + installed.stderr
    path = os.pathsep.join([(tmp_path / "path").read_text().strip(), "/usr/bin", "/bin"])
    gate = runner.shell(runner.gate["run"], RUNNER_TEMP=str(tmp_path), PATH=path)
    assert (gate.returncode, (tmp_path / "bancada" / "report.md").is_file()) == (0, True), gate.stderr
