"""The benchmark: a new model gains on a public set and loses on the team's own."""

import json

import pytest

from tests.loopback import Loopback

MODELS = ("--model", "openai/old", "--model", "openai/new")
PROMPT = "system: {prompt: {model: openai/old}}\ngate: {overall: 0.8}\n"
FUNCTION = """
import os, openai

MODEL = {}

def ask(text):
    messages = [{{"role": "user", "content": text}}]
    return openai.OpenAI().chat.completions.create(model=MODEL, messages=messages).choices[0].message.content
"""


@pytest.fixture
def misses(project):
    """By model and set, how many of the hundred questions it gets wrong."""
    wrong = {("old", "own"): 5, ("new", "own"): 6, ("old", "public"): 12, ("new", "public"): 10}
    for name in ("own", "public"):
        project.jsonl(f"{name}.jsonl", [{"input": f"{name} {n}", "expected": "ok"} for n in range(100)])
    project.write("own_eval.yaml", "cases: own.jsonl\n" + PROMPT)
    project.write("public_eval.yaml", "cases: public.jsonl\nbenchmark: true\n" + PROMPT)

    def model(request):
        name, number = request.user.split()
        return "bad" if int(number) < wrong[request.model, name] else "ok"

    with Loopback(model) as server:
        project.env |= server.env
        yield wrong


def test_the_teams_own_eval_decides(project, misses):
    out = project.bancada("run", *MODELS).out
    assert out.index("your evals") < out.index("94/100") < out.index("benchmarks") < out.index("90/100")
    assert "Keep openai/old: openai/new is lower on your own evals (own -1). A benchmark's gain (public +2)" in out


def test_a_model_that_is_no_lower_is_recommended_whatever_the_benchmark_says(project, misses):
    misses |= {("new", "own"): 5, ("new", "public"): 60}
    ran = project.bancada("run", *MODELS, "--json")
    reports = {(r["eval"], r["model"]): r for r in map(json.loads, ran.out.splitlines())}
    assert (ran.code, reports["own", "openai/new"]["advice"]["switch"]) == (0, True)
    assert reports["public", "openai/new"]["comparison"]["delta"] == pytest.approx(-0.48)


def test_three_cases_are_too_few_to_advise_a_switch(project, misses):
    project.jsonl("own.jsonl", [{"input": f"own {n}", "expected": "ok"} for n in range(50, 53)])
    advice = json.loads(project.bancada("run", "own_eval.yaml", *MODELS, "--json").out.splitlines()[1])["advice"]
    assert advice["switch"] is False
    assert advice["message"].endswith("could hide a drop of 55.4 points; ruling out one of 5 takes about 54 cases.")


def test_a_routers_model_beside_the_chosen_one_is_listed_and_does_not_stop_the_run(project, misses):
    route = '    client.chat.completions.create(model="old", messages=messages)\n    return '
    app = FUNCTION.format('os.environ["BANCADA_MODEL"].split("/")[1]').replace("openai.OpenAI()", "client")
    project.write("app.py", app.replace("    return ", route) + "client = openai.OpenAI()\n")
    project.jsonl("own.jsonl", [{"input": "own 50", "expected": "ok"}])
    ran = project.bancada("run", "--cases", "own.jsonl", "--system", "app:ask", "--model", "openai/new", "--json")
    assert (ran.code, "other_models" in ran.warnings) == (0, True)


def test_trying_a_model_does_not_disturb_the_baseline(project, misses):
    usual = project.bancada("run", "--json").json
    project.bancada("run", "own_eval.yaml", *MODELS)
    assert project.bancada("run", "--json").json["comparison"]["baseline"] == usual["run"]


@pytest.mark.parametrize(
    ("model", "rates", "reasons"),
    [
        ('os.environ["BANCADA_MODEL"].split("/")[1]', [0.95, 0.94], ["suspect"]),
        ('"old"', [0.95, 0.95], ["model_not_applied"]),
    ],
)
def test_a_function_takes_the_model_from_the_environment_or_is_found_out(project, misses, model, rates, reasons):
    project.write("app.py", FUNCTION.format(model).replace("openai.OpenAI()", "client") + "client = openai.OpenAI()\n")
    ran = project.bancada("run", "--cases", "own.jsonl", "--system", "app:ask", *MODELS, "--json")
    reports = [json.loads(line) for line in ran.out.splitlines()]
    assert [report["overall"]["rate"] for report in reports] == rates
    assert ([reason["code"] for reason in reports[1]["reasons"]], ran.code) == (reasons, 3)
    assert reports[1]["advice"]["switch"] is False


def test_a_filtered_run_advises_no_switch_in_the_report_files_either(project, misses):
    project.jsonl("own.jsonl", [{"id": f"q{n}", "input": f"own {n}", "expected": "ok"} for n in range(100)])
    ran = project.bancada("run", "own_eval.yaml", *MODELS, "--case", "q50", "--json", "--report", "run.json")
    printed, written = (json.loads(text.splitlines()[1])["advice"] for text in (ran.out, project.read("run.json")))
    assert (written, written["switch"]) == (printed, False)
