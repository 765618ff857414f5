import json
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from bancada.cli import cli
from bancada.cli.origin import requirement_from

FILES = ["example_eval.py", "example_cases.csv", ".github/workflows/bancada.yml"]
HOOKS = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


def init(*arguments):
    return CliRunner().invoke(cli, ["init", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("ci", ["", "true"])
def test_the_first_eval_passes_at_once_and_shows_a_real_miss(project, ci):
    assert "bancada run" in init().output
    ran = project.bancada("run", "--json", env={"CI": ci})
    assert (ran.code, ran.json["failed"]) == (0, ["wrong-amount"])


def test_no_file_is_overwritten_and_a_missing_one_is_added(project):
    project.write(FILES[0], "mine")
    Path(FILES[1]).symlink_to("nowhere")
    done = init()
    assert done.exit_code == 0
    assert [line.split()[0] for line in done.output.splitlines()[:3]] == ["Kept", "Kept", "Wrote"]
    assert project.read(FILES[0]) == "mine"
    assert not Path("nowhere").exists()
    project.write(FILES[2], "mine too")
    init()
    assert project.read(FILES[2]) == "mine too"


def test_in_a_subproject_the_workflow_goes_where_github_looks(project, monkeypatch):
    (project.root / ".git").mkdir()
    (project.root / "back office").mkdir()
    monkeypatch.chdir("back office")
    assert "bancada run evals" in init("evals").output
    assert Path("evals/example_eval.py").is_file()
    job = yaml.safe_load(project.read(FILES[2]))["jobs"]["evals"]
    assert job["defaults"]["run"]["working-directory"] == "back office"


def test_a_place_that_cannot_be_written_exits_2(project):
    project.write(".github", "a file")
    done = init()
    assert done.exit_code == 2
    assert "bancada.yml: cannot write it" in done.output


def test_the_pre_commit_hook_fails_until_the_version_is_evaluated(project):
    (hook,) = yaml.safe_load(HOOKS.read_text())
    assert hook["always_run"]
    assert not hook["pass_filenames"]
    _, *arguments = shlex.split(hook["entry"])
    init()
    assert [project.bancada(*each).code for each in (arguments, ["run"], arguments)] == [1, 0, 0]


@pytest.mark.parametrize(
    ("url", "from_git", "wanted"),
    [
        ("https://ana:s3cret@git.example/a/bancada?token=x", True, "git+https://git.example/a/bancada@c0ffee"),
        ("https://${TOKEN}@git.example:8443/bancada", True, "git+https://git.example:8443/bancada@c0ffee"),
        ("ssh://git@github.com/a/bancada.git", True, "git+https://github.com/a/bancada.git@c0ffee"),
        ("ssh://ana:s3cret@git.example/bancada.git", True, "git+ssh://git@git.example/bancada.git@c0ffee"),
        ("https://t0ken@files.example/bancada-1.tar.gz?sig=x", False, "https://files.example/bancada-1.tar.gz"),
        ("https://git.example/${{secrets.KEY}}", True, None),
        ("file:///nowhere/bancada-1-py3-none-any.whl", False, None),
    ],
)
def test_the_requirement_names_the_origin_without_credentials(url, from_git, wanted):
    record = {"url": url} | ({"vcs_info": {"vcs": "git", "commit_id": "c0ffee"}} if from_git else {})
    assert requirement_from(json.dumps(record)) == (wanted and f"bancada @ {wanted}")


def test_a_copy_installed_from_a_clone_names_the_clones_remote(tmp_path):
    def git(*arguments):
        return subprocess.check_output(["git", "-c", "user.name=t", "-c", "user.email=t@t", *arguments], text=True)

    record = json.dumps({"url": tmp_path.as_uri(), "dir_info": {}})
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    assert requirement_from(record) is None
    git("remote", "add", "origin", "git@github.com:a/bancada.git")
    commit = git("rev-parse", "HEAD").strip()
    assert requirement_from(record) == f"bancada @ git+https://github.com/a/bancada.git@{commit}"


def test_in_portuguese_the_starter_and_its_words_are_too(project, monkeypatch):
    monkeypatch.setenv("BANCADA_LANG", "pt_BR")
    assert "Experimente" in init().output
    ran = project.bancada("run", "--json")
    assert (ran.code, ran.json["failed"], sorted(ran.json["categories"])) == (
        0,
        ["valor-errado"],
        ["fatura", "outro", "pedido"],
    )
