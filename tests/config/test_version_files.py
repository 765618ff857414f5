"""The text files that a system's code names are part of its version."""

import subprocess

import pytest

from bancada.config.loading import find_evals
from bancada.config.plan import prepare


def covered(project, source, settings=""):
    project.write("app.py", f"from pathlib import Path\nHERE = Path(__file__).parent\n{source}\ndef f(text): ...\n")
    project.write("t_eval.yaml", f"cases: cases.csv\nsystem: app:f\n{settings}")
    return set(prepare(find_evals([])[0]).version.files) - {"app.py"}


@pytest.fixture(autouse=True)
def files(project):
    project.write("cases.csv", "input,expected\na,b\n")
    for name in ("prompt.txt", "log.txt", "README.md", "prompts/a.md", "prompts/b.md", "shots.jsonl", "calls.jsonl"):
        project.write(name, "{}")


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("P = (HERE / 'prompt.txt').read_text()", {"prompt.txt"}),
        ("P = f'{HERE}/prompt.txt'", {"prompt.txt"}),
        ("P = HERE / 'prompts' / 'a.md'", {"prompts/a.md"}),
        ("def load(name): return HERE / 'prompts' / f'{name}.md'", {"prompts/a.md", "prompts/b.md"}),
        ("def load(name): return open(f'prompts/{name}.md')", {"prompts/a.md", "prompts/b.md"}),
        ("def load(name): return f'{name}.md'", set()),
        ("CASES, GONE = 'cases.csv', 'gone.txt'", set()),
        ("SHOTS = 'shots.jsonl'\nLOG = HERE / 'calls.jsonl'\ndef log(): LOG.open('a')", {"shots.jsonl"}),
    ],
)
def test_named_files_enter_the_version(project, source, names):
    assert covered(project, source) == names


def test_watch_and_git_leave_files_out(project):
    source = "NAMES = 'prompt.txt', 'log.txt'"
    assert covered(project, source, "watch: ['!log.txt', '!later.txt']") == {"prompt.txt"}
    assert covered(project, "", "watch: [prompts, '!prompts/b.md']") == {"prompts/a.md"}
    subprocess.run(["git", "init", "-q"], check=True)
    project.write(".gitignore", "log.*\n")
    assert covered(project, source) == {"prompt.txt"}


def test_what_only_the_eval_names_is_no_part_of_the_system(project):
    project.write(
        "t_eval.py",
        """
        from bancada import Eval
        def f(text):
            return open("prompt.txt").read()
        t = Eval("t", cases="cases.csv", system=f, graders=[lambda output: output in open("README.md").read()])
        """,
    )
    assert set(prepare(find_evals([])[0]).version.files) == {"t_eval.py", "prompt.txt"}


def test_an_edit_to_a_named_prompt_needs_a_new_run(project):
    covered(project, "P = 'prompt.txt'", "graders: [{max_seconds: 60}]")
    assert [project.bancada(command).code for command in ("run", "check")] == [0, 0]
    project.write("prompt.txt", "Seja breve.")
    ran = project.bancada("check")
    assert (ran.code, "breve" in ran.out) == (1, True)


def test_a_run_that_writes_such_a_file_says_so_and_the_advice_works(project):
    project.write("app.py", "def f(text):\n    open('new.txt', 'a').write(text)\n    return 'b'\n")
    project.write("t_eval.yaml", "cases: cases.csv\nsystem: app:f\n")
    for _ in range(2):
        [said] = [
            each for each in project.bancada("run", "--json").json["warnings"] if each["code"] == "changed_by_run"
        ]
        assert 'watch=["!new.txt"]' in said["message"]
    project.write("t_eval.yaml", "cases: cases.csv\nsystem: app:f\nwatch: ['!new.txt']\n")
    assert "changed_by_run" not in project.bancada("run", "--json").warnings
    assert project.bancada("check").code == 0


@pytest.mark.parametrize(
    "scripts",
    [
        {
            "bin/main.py": "import lib.rules",
            "bin/lib/rules.py": "from . import load",
            "bin/lib/load.py": "'prompt.txt'",
        },
        {"bin/main.js": "require('../lib')", "lib/index.js": "import './load.js'", "lib/load.js": "read('prompt.txt')"},
        {"bin/main.sh": ". ./load.sh", "bin/load.sh": 'cat "$HERE/prompt.txt" > ./calls.log'},
    ],
)
def test_a_programs_version_covers_the_scripts_that_it_loads_and_the_files_that_they_name(project, scripts):
    for name, text in {**scripts, "bin/unused.py": "", "bin/calls.log": ""}.items():
        project.write(name, text)
    project.write("t_eval.yaml", f"cases: cases.csv\nsystem: {{command: [sh, {next(iter(scripts))}]}}")
    assert set(prepare(find_evals([])[0]).version.files) == {*scripts, "prompt.txt"}
