from bancada import Case
from tests.scripted import Scripted, eval_of
from tests.workflows.test_regrading import regrade


def test_renumbered_cases_keep_their_outputs(tmp_path):
    system = Scripted().script(a="A", b="B")
    eval_of(tmp_path, [Case("a", "A", id="1"), Case("b", "B", id="2")], system).run()
    report = regrade(eval_of(tmp_path, [Case("b", "B", id="1"), Case("a", "A", id="7")], system.script()))
    assert (report["overall"]["scored"], report["overall"]["rate"], system.calls) == (2, 1, {})


def test_a_json_report_is_regraded_unless_it_is_masked(project):
    project.write("app.py", "def answer(text): return text.upper() + '.'")
    eval = "cases: [{input: a, expected: a}]\nsystem: app:answer\ngraders: "
    project.write("a_eval.yaml", f"{eval}[exact]")
    for name, flags in (("masked.json", []), ("whole.json", ["--unmasked"])):
        assert project.bancada("run", "--report", name, *flags, env={"BANCADA_HOME": "ci"}).code == 1
    project.write("a_eval.yaml", f"{eval}[label]")
    regraded = project.bancada("regrade", "--run", "whole.json", "--json")
    assert (regraded.code, regraded.json["cases"][0]["trials"][0]["output"]) == (0, "A.")
    refused = project.bancada("regrade", "--run", "masked.json")
    assert (refused.code, "--unmasked" in refused.err) == (2, True)
