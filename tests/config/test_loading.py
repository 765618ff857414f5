import pytest

from bancada import BancadaError, Eval, Gate, Recorded
from bancada.config.loading import find_evals
from bancada.config.plan import prepare

YAML = "cases: [{input: oi, expected: oi}]\nsystem: app:classify\n"


def refusal(project):
    with pytest.raises(BancadaError) as caught:
        [prepare(each) for each in find_evals([project.root])]
    return str(caught.value)


def test_two_folders_each_get_their_own_module_of_one_name(project):
    for folder in ("a", "b"):
        project.write(f"{folder}/app.py", "def classify(text):\n    import late\n    return late.ANSWER\n")
        project.write(f"{folder}/late.py", f"ANSWER = '{folder}'\n")
        project.write(f"{folder}/x_eval.yaml", f"cases: [{{input: oi, expected: {folder}}}]\nsystem: app:classify\n")
    reports = [Eval.run(each).to_dict() for each in find_evals([])]
    assert [(report["overall"]["rate"], report["comparison"]) for report in reports] == [(1, None), (1, None)]


def test_an_edit_within_the_same_second_is_really_run(project):
    project.write("x_eval.yaml", YAML)
    for answer in ("oi", "no"):
        project.write("app.py", f"def classify(text):\n    return '{answer}'\n")
        assert Eval.run(find_evals([])[0]).to_dict()["cases"][0]["trials"][0]["output"] == answer


def test_every_top_level_eval_is_found_once(project):
    project.write(
        "a_eval.py",
        "from bancada import Eval\nmany = [Eval(n, cases=[('a', 'a')], system=str) for n in 'xy']\nalias = many[0]\n",
    )
    project.write("b_eval.py", "from a_eval import alias\n")
    project.write(".venv/c_eval.py", "raise SystemExit")
    project.write("tests/test_eval.py", "raise SystemExit")
    assert [each.name for each in find_evals([])] == ["x", "y"]


def test_paths_start_at_the_eval_file(project):
    project.write("evals/cases.csv", "input,expected\na,a\n")
    project.write("evals/a_eval.py", "from bancada import Eval\ne = Eval('x', cases='cases.csv', system=str)\n")
    Eval.approve(find_evals([])[0])
    assert (project.root / "evals" / "x.baseline.jsonl").exists()


def test_a_benchmark_is_found_only_when_its_file_is_named(project):
    project.write("app.py", "classify = str\n")
    project.write("own_eval.yaml", YAML)
    project.write("gsm_eval.yaml", YAML + "benchmark: true\n")
    assert ([each.name for each in find_evals([])], [each.name for each in find_evals(["gsm_eval.yaml"])]) == (
        ["own"],
        ["gsm"],
    )


def test_a_yaml_eval_takes_the_same_keywords(project):
    project.write("c.csv", "texto do chamado;certo;saida\noi;no;No.\n")
    project.write(
        "x_eval.yaml",
        """
        name: 2026
        cases: {path: c.csv, columns: {input: texto do chamado, expected: certo}}
        system: {recorded: saida}
        graders: [label, max_words: 3]
        gate: {overall: 0.90, categories: {no: .5}}
        timeout: 1.50
        version: 1.10
        """,
    )
    [found] = find_evals([])
    assert (found.name, found.version, found.timeout, found.gate) == (
        "2026",
        "1.10",
        1.5,
        Gate(0.9, categories={"no": 0.5}),
    )
    assert Eval.run(found).passed


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (YAML + "grader: [exact]\n", 'x_eval.yaml, line 3: Eval has no "grader". Did you mean "graders"?'),
        (YAML + "gate: {overal: 0.9}\n", 'line 3: Gate has no "overal". Did you mean "overall"?'),
        (YAML + "gate: {overall: 90%}\n", "0.9 for 90%"),
        (YAML + "graders: [lable]\n", 'Did you mean "label"?'),
        (YAML + "graders: []\n", "nothing would be checked"),
        (YAML + "repeats: 0\n", "repeats is 0"),
        (YAML.replace("classify", "clasify"), 'Did you mean "classify"?'),
        (YAML.replace("app:classify", "nowhere:f"), "No module named 'nowhere'"),
        (YAML.replace("app:classify", "app:two"), 'the parameter "b", and no column fills it'),
        (YAML.replace("app:classify", "{promt: {}}"), 'Did you mean "prompt"?'),
        (YAML.replace("expected", "expcted"), "no expected value"),
        ("system: app:classify\n", 'Eval needs "cases:"'),
        ("cases: []\nsystem: app:classify\n", "No cases"),
        ("cases: [\n", "not valid YAML"),
        ("", "is empty"),
    ],
)
def test_a_mistake_in_a_yaml_eval_is_named(project, text, said):
    project.write("app.py", "def classify(text): return text\ndef two(a, b): return a\n")
    project.write("x_eval.yaml", text)
    assert said in refusal(project)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x = 1\n1 / 0\n", "a_eval.py failed to import: ZeroDivisionError: division by zero (a_eval.py, line 2)"),
        ("def f(:\n", "SyntaxError"),
        ("import sys\nsys.exit(0)\n", "SystemExit"),
        ("from bancada import Eval\ne = Eval('x', cases=[], system=str, gates=1)\n", "gates"),
        ("from bancada import Eval\na, b = [Eval('x', cases=[], system=str) for _ in 'ab']\n", 'named "x"'),
        ("x = 1\n", "no eval to run"),
    ],
)
def test_a_mistake_in_a_python_eval_is_named(project, text, said):
    project.write("a_eval.py", text)
    assert said in refusal(project)


@pytest.mark.parametrize(
    "settings",
    [{"name": "../x"}, {"system": "app:f"}, {"system": Recorded}, {"timeout": 0}, {"concurrency": True}, {"gate": 0.9}],
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(BancadaError, match=next(iter(settings))):
        Eval(**{"name": "x", "cases": [], "system": str, **settings})
