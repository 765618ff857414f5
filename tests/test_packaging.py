"""Bancada as users get it: installed with no extras, in an empty environment outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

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


def test_a_wheel_and_a_git_install_run_the_first_eval(tmp_path, monkeypatch):
    """One environment serves both, since installing the dependencies takes most of the time."""
    source = committed_copy(tmp_path / "source")
    # By way of the source distribution, which must therefore be whole too.
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    programs = tmp_path / "environment" / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    pip = [sys.executable, "-m", "pip", "--python", programs.parent, "--quiet"]
    for route, package in (("wheel", wheel), ("git", f"git+{source.as_uri()}")):
        assert not (programs / "bancada").exists()
        run(*pip, "install", "--no-compile", package)
        (tmp_path / route).mkdir()
        monkeypatch.chdir(tmp_path / route)
        run(programs / "bancada", "init")
        assert "14/15 passed" in run(programs / "bancada", "run", "--report", "report.html", "--report", "report.md")
        assert Path(".github/workflows/bancada.yml").is_file()
        for model, needed in (("anthropic/claude-haiku-4-5", "anthropic"), ("local/any/model", "transformers")):
            Path("hosted_eval.py").write_text(PROMPT_EVAL.format(model))
            said = run(programs / "bancada", "run", "hosted_eval.py", code=2)
            assert needed in said.partition("pip install")[2]
            assert "Traceback" not in said
        run(*pip, "uninstall", "--yes", "bancada")
