import ast
import json

import pytest
import yaml
from click.testing import CliRunner

from bancada.cases.formats.yaml_tree import parse
from bancada.cli import cli

KEY = "sk-abcdefghijklmnopqrstuvwx"
CHECKED = {"description": "kept", "vars": {"q": "a"}, "assert": [{"type": "contains", "value": "a"}]}
JAVASCRIPT = {"type": "javascript", "value": "output.length < 5"}
BASE = {"prompts": ["Say {{q}}"], "providers": ["openai:gpt-4o-mini"], "tests": [CHECKED]}


def convert(project, *flags, **changes):
    project.write("promptfooconfig.yaml", yaml.safe_dump(BASE | changes))
    return project.bancada("init", "--from", "promptfooconfig.yaml", *flags)


def written(project):
    return {path.name: path.read_text(encoding="utf-8") for path in project.root.glob("promptfoo_*")}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"defaultTest": {"assert": [JAVASCRIPT]}}, 'nothing like "javascript"'),
        ({"extensions": ["file://hooks.js:run"]}, '"extensions"'),
        ({"providers": [*BASE["providers"], "vertex:gemini"]}, '"vertex:gemini"'),
        ({"prompts": ["Say {{q}}", "{{ range.constructor('x')() }}"]}, "cannot translate"),
        ({"tests": [CHECKED, CHECKED | {"threshold": 0.5}]}, '"threshold"'),
        ({"tests": [CHECKED, {"vars": {"q": "b"}}]}, "no assertion"),
        ({"tests": [CHECKED, CHECKED | {"vars": {"q": {"a": 1}}}]}, "prints a list"),
        ({"tests": [CHECKED, CHECKED | {"vars": {"q": "file://../other.txt"}}]}, "outside the project"),
        ({"tests": [CHECKED, CHECKED | {"vars": {"q": KEY}}]}, "looks like a key"),
        ({"prompts": ["{{ q | trim }}"], "tests": [CHECKED, CHECKED | {"vars": {"q": 5}}]}, "takes only text"),
        ({"tests": [CHECKED, "file://make.py:tests"]}, "would have to be run"),
    ],
)
def test_what_would_change_a_verdict_is_listed_and_nothing_is_written(project, changes, said):
    ran = convert(project, **changes)
    assert (ran.code, written(project)) == (2, {})
    assert said in ran.out
    assert convert(project, "--skip-unsupported", **changes).code == 0
    assert "Not carried over" in project.read("promptfoo_eval.py")
    assert [case["id"] for case in yaml.safe_load(project.read("promptfoo_cases.yaml"))] == ["kept"]


def test_a_test_that_lost_its_own_checks_does_not_pass_on_the_default_ones(project):
    default = {"assert": [{"type": "latency", "threshold": 5000}]}
    lost = {"vars": {"q": "b"}, "assert": [JAVASCRIPT]}
    assert convert(project, "--skip-unsupported", tests=[lost], defaultTest=default).code == 2
    assert written(project) == {}


def test_nothing_is_overwritten_and_no_half_is_left(project):
    project.write("promptfoo_cases.yaml", "mine")
    assert convert(project).code == 2
    assert written(project) == {"promptfoo_cases.yaml": "mine"}


def test_no_key_is_copied_and_no_script_is_run(project):
    project.write("p.py", "open('ran', 'w')\ndef call_api(prompt, options, context): ...\n")
    service = {
        "method": "POST",
        "headers": {"X-Api-Key": "hunter2"},
        "body": {"q": "{{prompt}}", "password": "hunter3"},
    }
    providers = [
        {"id": "openai:llama", "config": {"apiKey": "hunter1", "apiBaseUrl": "http://localhost/v1"}},
        {"id": "http://localhost/ask?token=hunter4", "config": service},
        {"id": "file://p.py", "config": {"secret": "hunter5"}},
    ]
    ran = convert(project, providers=providers, env={"OPENAI_API_KEY": KEY}, description=f"With {KEY}")
    assert ran.code == 0, ran.out + ran.err
    everything = ran.out + "".join(written(project).values())
    assert "hunter" not in everything
    assert KEY not in everything
    assert 'key_variable="LLAMA_API_KEY"' in everything
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    "text", ['"""\nimport os\r\\', "a\u2028b\x85 \x1b[2J\n\n", "0123", " - x: 'y' #\n" + "long " * 60]
)
def test_the_configs_text_stays_text(project, text):
    test = {"description": text, "vars": {"q": text + "."}, "assert": [{"type": "equals", "value": {"n": 1e-7}}]}
    provider = {"id": "openai:x", "label": text}
    ran = convert(project, description=text, prompts=[text + "{{q}}"], providers=[provider], tests=[test])
    assert ran.code == 0, ran.out + ran.err
    _, imports, prompt, _ = ast.parse(project.read("promptfoo_eval.py")).body
    assert (imports.module, prompt.value.value) == ("bancada", text + "{{ input }}")
    [case] = parse(project.read("promptfoo_cases.yaml"), "cases")[0].value
    assert (case["input"], case["graders"]) == (text + ".", [{"equals": {"value": {"n": 1e-7}}}])


def test_a_prompts_file_and_its_script_stay_part_of_the_version_from_another_folder(project):
    project.write("prompt.txt", "a {{q}}\n")
    project.write("p.py", "def call_api(prompt, options, context):\n    return {'output': prompt[0]}\n")
    assert convert(project, "evals", prompts=["file://prompt.txt"], providers=["file://p.py"]).code == 0
    runs = [project.bancada("run", "--json")]
    project.write("prompt.txt", "b {{q}}\n")
    runs.append(project.bancada("run", "--json"))
    project.write("p.py", "def call_api(prompt, options, context):\n    return {'output': 'a'}\n")
    runs.append(project.bancada("run", "--json"))
    assert [ran.code for ran in runs] == [0, 1, 0]
    assert len({json.dumps(ran.json["version"]) for ran in runs}) == 3


def test_the_list_follows_the_language(project):
    project.env["BANCADA_LANG"] = "pt"
    ran = convert(project, defaultTest={"assert": [JAVASCRIPT]})
    assert 'o Bancada não tem nada como "javascript"' in ran.out
    assert "Nada foi criado" in ran.err


@pytest.mark.parametrize("paths", [["promptfooconfig.yaml"], []])
def test_run_points_to_the_conversion(project, paths):
    project.write("promptfooconfig.yaml", yaml.safe_dump(BASE))
    ran = project.bancada("run", *paths)
    assert ran.code == 2
    assert "bancada init --from promptfooconfig.yaml" in ran.err


def test_plain_init_gives_a_folder_with_evals_only_the_workflow(project):
    convert(project)
    assert "no example" in CliRunner().invoke(cli, ["init"]).output
    assert (project.root / ".github/workflows/bancada.yml").exists()
    assert list(project.root.glob("example_*")) == []
