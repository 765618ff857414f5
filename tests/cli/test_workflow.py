"""The workflow from `init`: linted, and its shell steps run in a real repository against a stand-in for `gh`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from bancada.cli import cli

IN_CI = bool(os.environ.get("CI"))
TOOLS = os.pathsep.join([str(Path(__file__).parents[2] / ".venv" / "tools" / "bin"), os.environ["PATH"]])
COMMIT = "git -c user.name=t -c user.email=t@t commit -q --allow-empty -m"
MARKER = "<!-- bancada report -->"
OTHERS = [
    {"id": 1, "user": {"login": "a-person"}, "body": f"{MARKER} quoted"},
    {"id": 2, "user": {"login": "github-actions[bot]"}, "body": "Coverage: 90%"},
]

# The part of `gh api` that the workflow uses, over a file of comments, one to a page.
GH = """
import argparse, json, os, pathlib, subprocess, sys

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["api"])
parser.add_argument("path")
parser.add_argument("--method", default="GET")
parser.add_argument("--field")
parser.add_argument("--jq")
parser.add_argument("--paginate", action="store_true")
parser.add_argument("--silent", action="store_true")
given = parser.parse_args()
file, token = pathlib.Path(os.environ["COMMENTS"]), os.environ["GH_TOKEN"]
comments = json.loads(file.read_text())
if given.method == "GET":
    assert given.path == "repos/team/app/issues/7/comments"
    if token == "cannot-list":
        sys.exit("HTTP 502")
    pages = [json.dumps([comment]) for comment in comments][: None if given.paginate else 1]
    sys.exit(subprocess.run(["jq", "-r", given.jq], input="\\n".join(pages), text=True).returncode)
if token == "read-only":
    sys.exit("Resource not accessible by integration (HTTP 403)")
body = pathlib.Path(given.field.removeprefix("body=@")).read_text()
assert len(body) <= 65536
if given.method == "POST":
    assert given.path == "repos/team/app/issues/7/comments"
    comments.append({"id": len(comments) + 1, "user": {"login": "github-actions[bot]"}, "body": body})
else:
    assert given.method == "PATCH"
    comments[int(given.path.removeprefix("repos/team/app/issues/comments/")) - 1]["body"] = body
file.write_text(json.dumps(comments))
"""


def tool(name):
    found = shutil.which(name, path=TOOLS)
    if found is None and not IN_CI:
        pytest.skip(f"{name} is not installed")
    assert found, f"CI needs {name}, in .venv/tools or on PATH"
    return found


class Runner:
    """A checkout made by `init`, and as much of GitHub Actions as its steps need."""

    def __init__(self, root):
        self.root, self.checkout, self.runs = root, root / "checkout", 0
        CliRunner().invoke(cli, ["init", "checkout"], catch_exceptions=False)
        self.workflow = root / ".github" / "workflows" / "bancada.yml"
        steps = yaml.safe_load(self.workflow.read_text())["jobs"]["evals"]["steps"]
        self.install, self.gate, self.comment = (step for step in steps if "run" in step)
        (root / "comments.json").write_text(json.dumps(OTHERS))
        self.program("gh", GH)

    def program(self, name, code):
        path = self.root / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!{sys.executable}\n{code}")
        path.chmod(0o755)

    @property
    def comments(self):
        return json.loads((self.root / "comments.json").read_text())

    def shell(self, script, folder=None, **variables):
        environment = {
            "PATH": os.pathsep.join([str(self.root / "bin"), "/usr/bin", "/bin"]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUTF8": "1",
            "CI": "true",
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_RUN_ID": "99",
            "GITHUB_WORKSPACE": str(self.root),
            "GITHUB_PATH": str(self.root / "path"),
            "COMMENTS": str(self.root / "comments.json"),
            **variables,
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=folder or self.checkout, env=environment, capture_output=True, text=True)

    def step(self, step, context):
        def filled(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: context[match[1]], text)

        variables = {name: filled(value) for name, value in step["env"].items()}
        folder = filled(step.get("working-directory", ""))
        return self.shell(step["run"], folder, RUNNER_TEMP=context["runner.temp"], **variables)

    def pull_request(self, token="write", gate=None):
        """What the gate's step and the comment's step did, on a fresh runner."""
        self.runs += 1
        temporary = self.root / f"temp {self.runs}"
        temporary.mkdir()
        self.program("jq", f"import os, sys; os.execv({tool('jq')!r}, sys.argv)")
        self.program("bancada", "from bancada.cli import main; main()")
        context = {
            "runner.temp": str(temporary),
            "github.token": token,
            "github.event.pull_request.number": "7",
            "github.event.pull_request.head.sha": f"c0ffee{self.runs}",
        }
        ran = self.step(self.gate | ({"run": gate} if gate else {}), context)
        return ran, self.step(
            self.comment, context | {"steps.gate.outcome": "failure" if ran.returncode else "success"}
        )


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def test_actionlint_finds_nothing(runner):
    ran = subprocess.run([tool("actionlint"), runner.workflow], env={"PATH": TOOLS}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_no_expression_is_pasted_into_a_script(runner):
    assert not [step["name"] for step in (runner.install, runner.gate, runner.comment) if "${{" in step["run"]]


def test_one_comment_follows_the_gate_through_a_pass_a_regression_and_an_error(runner):
    runner.program("bancada", "from bancada.cli import main; main()")
    base = runner.shell(
        f"git init -q; bancada approve; git add .; {COMMIT} Base; {COMMIT} Merge; rm -r .bancada example.baseline.jsonl"
    )
    assert base.returncode == 0, base.stderr
    eval_file = runner.checkout / "example_eval.py"
    working = eval_file.read_text()
    # One case breaks and the floors still hold, so only the base branch's baseline can show it.
    broken = working.replace('"parcel", ', "").replace(
        '"other"\n', '"other" if "parcel" not in text else "$(touch hacked)"\n'
    )
    for source, code, verdict in ((working, 0, "PASS"), (broken, 1, "FAIL"), ("import nowhere", 2, "NO VERDICT")):
        eval_file.write_text(source)
        gate, comment = runner.pull_request()
        assert (gate.returncode, comment.returncode, comment.stdout) == (code, 0, ""), gate.stderr + comment.stderr
        *others, ours = runner.comments
        assert others == OTHERS
        assert verdict in ours["body"].splitlines()[1]
        assert f"c0ffee{runner.runs}" in ours["body"]
        assert ("`regression` order got worse" in ours["body"]) == (code == 1)
    assert not list(runner.root.rglob("hacked"))


def test_a_green_report_from_a_step_that_failed_is_not_posted(runner):
    runner.pull_request(gate='bancada run --report "$RUNNER_TEMP/bancada/report.md"; exit 2')
    assert (runner.root / "temp 1" / "bancada" / "report.md").exists()
    assert "NO VERDICT" in runner.comments[-1]["body"]


@pytest.mark.parametrize("token", ["read-only", "cannot-list"])
def test_a_comment_that_cannot_be_made_is_a_warning(runner, token):
    _, comment = runner.pull_request(token, gate="exit 2")
    assert (comment.returncode, runner.comments) == (0, OTHERS)
    assert comment.stdout.startswith("::warning::")


def test_an_innocent_branch_passes_after_the_base_has_improved(runner):
    runner.program("bancada", "from bancada.cli import main; main()")
    made = runner.shell(
        f"""
        git init -q -b main; bancada approve; git add .; {COMMIT} Base; git checkout -qb merged; {COMMIT} Merge
        git checkout -q main; sed -i 's/"refund",/"refund", "amount",/' example_eval.py
        bancada approve; git add .; {COMMIT} Improve; git checkout -q merged; rm -r .bancada
        """
    )
    assert made.returncode == 0, made.stderr
    assert runner.shell("bancada run --baseline git:main", BANCADA_HOME="tip").returncode == 1
    assert runner.pull_request()[0].returncode == 0


def test_bancada_is_never_installed_by_its_bare_name(runner):
    runner.program("python", "")
    ran = runner.shell(runner.install["run"], BANCADA_REQUIREMENT="", RUNNER_TEMP=str(runner.root))
    assert (ran.returncode, ran.stdout[:32]) == (1, "::error::Set BANCADA_REQUIREMENT")
