"""Bancada as users get it: installed with no extras, in an empty environment outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
PROMPT_EVAL = """
from bancada import Eval, Prompt

hosted = Eval("hosted", cases=[("a", "b")], system=Prompt("{}"))
"""


def run(*command, code=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == code, ran.stdout + ran.stderr
    return ran.stdout + ran.stderr


def committed_copy(folder):
    """The working tree as a repository, so that what is tested is not the last commit."""
    shutil.copytree(REPOSITORY / "src", folder / "src")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        run("git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@t", *arguments)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_its_first_eval(tmp_path, monkeypatch, route):
    source = committed_copy(tmp_path / "source")
    package = f"git+{source.as_uri()}"
    if route == "wheel":
        # By way of the source distribution, which must therefore be whole too.
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
        (package,) = (tmp_path / "dist").glob("*.whl")
    programs = tmp_path / "environment" / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    run(sys.executable, "-m", "pip", "--python", programs.parent, "install", "--quiet", "--no-compile", package)
    shutil.rmtree(source)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    run(programs / "bancada", "init")
    assert "14/15 passed" in run(programs / "bancada", "run", "--report", "report.html", "--report", "report.md")
    assert Path(".github/workflows/bancada.yml").is_file()
    for model, package_name in (("anthropic/claude-haiku-4-5", "anthropic"), ("local/any/model", "transformers")):
        Path("hosted_eval.py").write_text(PROMPT_EVAL.format(model))
        said = run(programs / "bancada", "run", "hosted_eval.py", code=2)
        assert package_name in said.partition("pip install")[2]
        assert "Traceback" not in said
