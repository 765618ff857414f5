"""A judge approves an e-mail that invents a discount. A rule vetoes first, and the judge is measured."""

import json

import pytest

from tests.loopback import Loopback

EVAL = """
from pathlib import Path
from bancada import Eval, Gate
from bancada.graders import judge, no_invented_numbers

def reply(message):
    return "Sentimos muito! Damos 15% de desconto." if "atraso" in message else f"Olá! Vamos resolver: {{message}}"

emails = Eval(
    "emails",
    cases="emails.jsonl",
    system=reply,
    graders=[judge(Path("rubric.md"), model="openai/juiz"), {rules}],
    gate=Gate(overall={floor}, calibrated_judge={strict}),
    confirm=False,
)
"""


def write_eval(project, rules="no_invented_numbers()", floor=1, strict=False):
    project.write("emails_eval.py", EVAL.format(rules=rules, floor=floor, strict=strict))


def verdict(passed):
    return json.dumps({"reason": "É cordial.", "verdict": "pass" if passed else "fail"})


@pytest.fixture
def server(project):
    messages = ["atraso de 15 dias", "boleto de R$ 90,00", "troca", "senha"]
    project.jsonl("emails.jsonl", [{"id": message.split()[0], "input": message} for message in messages])
    project.write("rubric.md", "O e-mail é cordial e não promete o que a loja não oferece.")
    with Loopback(verdict(True)) as server:
        project.env |= server.env
        yield server


def test_a_rule_vetoes_what_the_kind_judge_would_approve(project, server):
    write_eval(project, rules="")
    alone = project.bancada("run", "--json")
    assert (alone.code, "uncalibrated_judge" in alone.warnings) == (0, True)

    # The rubric and the model are the same, so the verdicts stand and the new rule costs no call.
    write_eval(project)
    regraded = project.bancada("regrade", "--json")
    assert (regraded.code, regraded.json["overall"]["rate"], len(server.requests)) == (1, 0.75, 4)

    ruled = project.bancada("run", "--json")
    judged, rule = ruled.json["cases"][0]["trials"][0]["grades"]
    assert (ruled.code, judged["status"], rule["status"]) == (1, "skipped", "failed")
    assert "15%" in rule["reason"]
    assert (ruled.json["usage"]["judge_calls"], len(server.requests)) == (3, 7)

    project.write("rubric.md", "O e-mail é curto.")
    project.bancada("regrade")
    assert len(server.requests) == 10


def test_the_judge_counts_only_once_it_agrees_with_the_labels(project, server):
    write_eval(project, floor=0.5, strict=True)
    good = [{"input": f"pedido {n}", "output": "Vamos resolver.", "human": "pass"} for n in range(40)]
    bad = [{"input": f"pedido {n}", "output": "Ganhe um brinde!", "human": "fail"} for n in range(40)]
    project.jsonl("labels.jsonl", good + bad)

    kind = project.bancada("calibrate", "--labels", "labels.jsonl", "--json")
    assert (kind.code, kind.json["status"], kind.json["specificity"], kind.json["kappa"]) == (1, "not_trusted", 0, 0)
    doubted = project.bancada("run", "--json")
    assert (doubted.code, doubted.reasons) == (3, ["untrusted_judge"])

    # A sharper rubric is another judge, which has yet to be measured.
    project.write("rubric.md", "Reprove qualquer brinde.")
    server.script = lambda request: verdict("brinde" not in request.user and "senha" not in request.user)
    assert project.bancada("run", "--json").reasons == ["uncalibrated_judge"]
    assert project.bancada("calibrate", "--labels", "labels.jsonl").code == 0
    trusted = project.bancada("run", "--json")
    [summary] = trusted.json["judges"]
    assert (trusted.code, summary["status"], summary["reached"]) == (0, "trusted", 3)
    assert summary["corrected"] == pytest.approx(2 / 3)
