import json
import re

import pytest
from click.testing import CliRunner

from bancada.cli import cli
from tests.conftest import Ran
from tests.loopback import Loopback, Reply

EVAL = """
from pathlib import Path
from bancada import Eval
from bancada.graders import judge, max_words

def reply(message):
    raise AssertionError("calibrating never calls the system")

emails = Eval("emails", cases=[("oi", None)], system=reply, graders=[max_words(1), {}])
"""
JUDGE = 'judge(Path("rubric.md"), model="openai/juiz")'


def calibrate(*args):
    """In this process, which saves importing an SDK. `--json` needs a process of its own."""
    result = CliRunner().invoke(cli, ["calibrate", *args], catch_exceptions=False)
    return Ran(result.exit_code, result.stdout, result.stderr)


def verdict(passed):
    return json.dumps({"reason": "Porque sim.", "verdict": "pass" if passed else "fail"})


def labels(good=30, bad=30):
    return [
        {"id": "same-case", "input": "oi", "output": f"{word} número {n}", "human": human}
        for word, human, size in (("gentil", "pass", good), ("grosso", "fail", bad))
        for n in range(size)
    ]


@pytest.fixture
def server(project, monkeypatch):
    project.write("emails_eval.py", EVAL.format(JUDGE))
    project.write("rubric.md", "É cordial.")
    with Loopback(lambda request: verdict("gentil" in request.user)) as server:
        server.use(monkeypatch)
        yield server


def test_a_good_judge_is_trusted_and_the_result_holds_no_case_text(project, server):
    project.jsonl("emails.labels.jsonl", [*labels(), {"input": "oi", "output": "gentil \x1b[2J", "human": "fail"}])
    ran = calibrate()
    assert (ran.code, len(server.requests)) == (0, 61)
    assert re.search(r"Too kind +emails.labels.jsonl, line 61 +gentil \\x1b\[2J", ran.out)
    assert "TRUSTED" in ran.out
    saved = project.read("emails.calibration.json")
    assert json.loads(saved)["judges"][0]["false_pass"] == 1
    assert "gentil" not in saved


def test_a_spreadsheet_of_labels_is_read_as_people_fill_it_in(project, server):
    rows = [
        "Pergunta;Resposta;Avaliação;context",
        "a;gentil;Sim;",
        "b;grosso;NÃO;o prazo",
        "c;gentil;;",
        "a;gentil;Fail;",
    ]
    (project.root / "notas.csv").write_bytes("\r\n".join(rows).encode("cp1252"))
    columns = ["--column", "output=resposta", "--column", "human=avaliacao"]
    ran = project.bancada("calibrate", "--labels", "notas.csv", "--json", *columns)
    assert (ran.code, ran.json["status"], ran.json["labels"]) == (1, "too_few_labels", 2)
    assert ran.json["needs"] == {"pass": 30, "fail": 28}
    assert [(d["output"], d["human"], d["judge"]) for d in ran.json["disagreements"]] == [("gentil", "fail", "pass")]
    assert "1 row with no label yet" in ran.err
    sent = "".join(request.user for request in server.requests)
    assert "o prazo" in sent
    # Neither the person's label nor, as an expected value, the output itself may reach the judge.
    assert "NÃO" not in sent
    assert "<expected" not in sent


def test_a_judge_that_dodges_the_hard_outputs_is_not_measured(project, server):
    server.script = lambda request: (
        "Hmm." if re.search(r"número [34]\d", request.user) else verdict("gentil" in request.user)
    )
    project.jsonl("labels.jsonl", labels(30, 45))
    ran = calibrate("--labels", "labels.jsonl")
    assert (ran.code, "no verdict on 15 outputs" in ran.out) == (3, True)
    assert not (project.root / "emails.calibration.json").exists()


def test_a_rejected_key_stops_it_at_once(project, server):
    server.script = Reply("bad key", status=401)
    project.jsonl("labels.jsonl", labels())
    ran = calibrate("--labels", "labels.jsonl")
    assert (ran.code, "Nothing was measured" in ran.err) == (3, True)
    assert len(server.requests) <= 16


@pytest.mark.parametrize(
    ("rows", "graders", "message"),
    [
        (None, JUDGE, "emails.labels.jsonl does not exist"),
        ([{"input": "a", "output": "b", "nota": "pass"}], JUDGE, "--column human=NAME"),
        ([{"input": "a", "output": "b", "human": "talvez"}], JUDGE, 'line 1: the label "talvez"'),
        (labels(), "", "no judge to measure"),
        (labels(), f"{JUDGE}, {JUDGE}", "--judge"),
        (labels(), JUDGE.replace("rubric.md", "missing.md"), "cannot read the rubric"),
    ],
)
def test_bad_input_exits_2_before_any_call(project, server, rows, graders, message):
    project.write("emails_eval.py", EVAL.format(graders))
    if rows:
        project.jsonl("emails.labels.jsonl", rows)
    ran = calibrate()
    assert (ran.code, server.requests) == (2, [])
    assert message in ran.err


def test_a_dry_run_counts_the_calls(project, server):
    project.jsonl("emails.labels.jsonl", labels())
    ran = project.bancada("calibrate", "--dry-run", "--json")
    assert (ran.code, ran.json["judge_calls"], server.requests) == (0, 60, [])


def test_gpt_4s_stored_llmbar_verdicts_calibrate_to_the_recomputed_figures(project, server, data):
    def rows(name):
        return [json.loads(line) for line in (data / "llmbar" / name).read_text(encoding="utf-8").split("\n") if line]

    winners = {row["id"]: row["winner"] for row in rows("verdicts.jsonl") if row["judge"] == "GPT-4/Vanilla"}
    pairs = [
        {
            "id": row["id"],
            "input": row["input"],
            "output": {"pair": row["id"], "a": row["output_1"], "b": row["output_2"]},
            "human": "pass" if str(row["label"]) == "1" else "fail",
        }
        for row in rows("cases.jsonl")
    ]
    project.write("rubric.md", "Pass when answer a follows the instruction better than answer b.")
    project.jsonl("llmbar.jsonl", pairs)
    server.script = lambda request: verdict(winners[re.search(r"Natural-\d+", request.user)[0]] == "1")
    ran = project.bancada("calibrate", "--labels", "llmbar.jsonl", "--json")
    assert (ran.code, ran.json["status"], ran.json["labels"], ran.json["agreement"]) == (0, "trusted", 100, 0.95)
    assert (round(ran.json["kappa"], 3), len(ran.json["disagreements"])) == (0.898, 5)


def test_labels_that_show_the_judge_more_or_less_than_a_run_does_are_pointed_out(project, server):
    project.jsonl("emails.labels.jsonl", labels(1, 1))
    assert "expected" not in calibrate("--dry-run").err
    project.jsonl("helped.jsonl", [{**row, "gabarito": "gentil"} for row in labels(1, 1)])
    assert "the judge gets help here" in " ".join(calibrate("--dry-run", "--labels", "helped.jsonl").err.split())
    project.write("other_eval.py", EVAL.format(JUDGE).replace("None", '"olá"'))
    assert 'Add "expected" to the labels' in " ".join(calibrate("other_eval.py", "--dry-run").err.split())


def write_eval(project, graders, cases='[("oi", None)]', model="openai/juiz", before=""):
    project.write(
        "emails_eval.py",
        f"""from bancada import Case, Eval, Gate
from bancada.graders import *
{before}
emails = Eval("emails", cases={cases}, system=lambda message: "gentil", graders={graders}, judge_model="{model}",
              gate=Gate(overall=0, calibrated_judge=True), confirm=False)
""",
    )


def trust(project):
    return {judge["grader"]: judge["status"] for judge in project.bancada("run", "--json").json["judges"]}


def test_each_named_criterion_has_its_own_labels_and_calibration(project, server):
    write_eval(
        project, '{"tom": only(judge("É cordial."), id="a"), "seco": negated(judge("É doce."))}', "[Case('oi', id='a')]"
    )
    project.jsonl("emails.tom.labels.jsonl", labels())
    ran = calibrate()
    assert (ran.code, "TRUSTED" in ran.out, "emails.seco.labels.jsonl does not exist" in ran.err) == (1, True, True)
    doubted = project.bancada("run", "--json")
    assert [reason["grader"] for reason in doubted.json["reasons"] if "grader" in reason] == ["seco"]
    assert "--judge seco" in doubted.out
    project.jsonl("emails.seco.labels.jsonl", [{**row, "human": row["human"] == "fail"} for row in labels()])
    assert calibrate().code == 0
    assert trust(project) == {"tom": "trusted", "seco": "trusted"}


def test_the_evals_one_labels_file_serves_the_judge_that_is_named(project, server):
    write_eval(project, '[judge("É cordial."), judge("É curto.")]')
    project.jsonl("emails.labels.jsonl", labels())
    assert (calibrate().code, server.requests) == (2, [])
    ran = calibrate("--judge", "judge#2")
    assert (ran.code, "measured on emails.labels.jsonl" in ran.err) == (0, True)


def test_a_scale_is_measured_at_its_mark_and_people_may_give_scores(project, server):
    write_eval(project, '[judge("É cordial.", scale=(1, 5), passing=4)]')
    server.script = lambda request: json.dumps({"reason": "Sim.", "score": 4 if "gentil" in request.user else 3})
    rows = [{"input": "oi", "output": f"gentil {n}", "human": human} for n, human in enumerate([5, "4,5", "sim", 1])]
    project.jsonl("emails.labels.jsonl", [*rows, {"input": "oi", "output": "grosso", "human": 3}])
    counts = project.bancada("calibrate", "--json").json["counts"]
    assert counts == {"true_pass": 3, "false_fail": 0, "false_pass": 1, "true_fail": 1}
    for human, message in ((7, "off the scale"), (1, "could be scores")):
        project.jsonl("emails.labels.jsonl", [{"input": "oi", "output": "gentil", "human": human}])
        assert message in calibrate().err


def test_the_judges_that_cases_bring_are_measured_together_for_one_model(project, server):
    cases = [
        f'Case("{word}", id="{word}-1", graders=[{{"judge": "Fala de {word}."}}])' for word in ("oi", "troca", "x")
    ]
    write_eval(project, "None", f"[{', '.join(cases[:2])}]")
    assert trust(project) == {"judge": "uncalibrated"}
    project.jsonl("labels.jsonl", [{"input": "outra", "output": "gentil", "human": "pass"}])
    assert "matches no one case" in calibrate("--labels", "labels.jsonl").err
    by_id = {"id": "troca-1", "input": "[NAME_1]", "output": "gentil", "human": "pass"}
    by_cell = {"input": "nova", "output": "gentil", "human": "pass", "graders": [{"judge": "Fala de frete."}]}
    project.jsonl("labels.jsonl", [*labels(), by_id, by_cell])
    server.requests.clear()
    assert calibrate("--labels", "labels.jsonl").code == 0
    rubrics = [re.search(r"Fala de (\w+)", request.system)[1] for request in server.requests]
    assert sorted(rubrics) == ["frete", *["oi"] * 60, "troca"]
    write_eval(project, "None", f"[{', '.join(cases)}]")
    assert trust(project) == {"judge": "trusted"}
    write_eval(project, "None", f"[{', '.join(cases)}]", model="openai/outro")
    assert trust(project) == {"judge": "uncalibrated"}


def test_a_judge_inside_a_function_is_measured_on_the_outputs_that_reach_it(project, server):
    function = (
        f"from pathlib import Path\nkind = {JUDGE}\ndef mine(output):\n    return 'xx' not in output and kind(output)"
    )
    write_eval(project, "[mine]", before=function)
    assert "--judge mine --labels FILE" in project.bancada("run").out
    settled_by_a_rule = [{"input": "oi", "output": f"xx {n}", "human": "fail"} for n in range(30)]
    project.jsonl("labels.jsonl", [*labels(30, 2), *settled_by_a_rule])
    assert "TOO FEW LABELS" in calibrate("--judge", "mine", "--labels", "labels.jsonl").out
    project.jsonl("labels.jsonl", labels())
    assert calibrate("--judge", "mine", "--labels", "labels.jsonl").code == 0
    assert trust(project) == {"mine": "trusted"}
    project.write("rubric.md", "É curto.")
    assert trust(project) == {"mine": "uncalibrated"}


def test_faithful_is_measured_on_a_rows_context_and_steps_and_reported_in_portuguese(project, server, monkeypatch):
    write_eval(project, "[faithful()]")
    server.script = lambda request: json.dumps({"claims": [{"claim": "saiu", "supported": "enviado" in request.user}]})
    steps = [{"kind": "tool", "name": "busca", "output": "enviado"}]
    rows = [{"steps": steps}, {"context": ["enviado"]}, {"context": ["parado"]}]
    project.jsonl("emails.labels.jsonl", [{"input": "oi", "output": "Saiu.", "human": "sim", **row} for row in rows])
    monkeypatch.setenv("BANCADA_LANG", "pt")
    ran = calibrate()
    assert re.search(r"aprovado +2/3 +67%", ran.out)
    assert 'juiz: nenhuma fonte sustenta 1 de 1 afirmação: "saiu"' in ran.out
