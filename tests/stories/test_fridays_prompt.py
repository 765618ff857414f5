"""Friday's prompt, 48 of 50, and 92% to 90%: fifty invoices, two of them with a discount."""

import json

import pytest

from tests.loopback import Loopback

APP = """
import json, openai

client = openai.OpenAI()

def extract(nota):
    reply = client.chat.completions.create(
        model="gpt-4o-mini",
        messages=[{"role": "system", "content": "Extraia o valor total."}, {"role": "user", "content": nota}],
    )
    return json.loads(reply.choices[0].message.content)
"""
FRIDAY = APP.replace("valor total.", "valor total, com duas casas decimais.")
EVAL = """
from bancada import Eval
from bancada.graders import fields, number
from backoffice import extract

invoices = Eval("invoices", cases="invoices.csv", system=extract, graders=[fields(valor_total=number(decimal=","))])
"""
DISCOUNTED = (7, 9)


class Model:
    def __init__(self):
        self.always_misreads, self.misreads_once = set(), set()

    def __call__(self, request):
        number, gross, discount = map(int, request.user.split()[1::2])
        total = gross if "duas casas" in request.system else gross - discount
        misread = number in self.always_misreads | self.misreads_once
        self.misreads_once.discard(number)
        return json.dumps({"valor_total": f"{total + misread},00"})


@pytest.fixture
def model(project):
    rows = ["id;entrada;expected.valor_total;categoria"]
    for n in range(50):
        discount, category = (100, "desconto") if n in DISCOUNTED else (0, "produto" if n % 2 else "servico")
        rows.append(f"nf-{n};nota {n} produtos {900 + n} desconto {discount};{900 + n - discount},00;{category}")
    project.write("invoices.csv", "\n".join(rows))
    project.write("backoffice.py", APP)
    project.write("invoices_eval.py", EVAL)
    with Loopback(Model()) as server:
        project.env |= server.env
        yield server.script


def test_fridays_prompt_fails_names_the_category_and_shows_the_diff_beside_the_cases(project, model):
    assert project.bancada("approve").code == 0
    project.write("backoffice.py", FRIDAY)
    # As in CI: the baseline file is all there is.
    ran = project.bancada("run", env={"BANCADA_HOME": "fresh"})
    assert ran.code == 1
    assert "system prompt: Extraia o valor total[+, com duas casas decimais+]." in ran.out
    assert "valor_total: expected 807,00, got 907,00" in ran.out
    assert "5/5 before, 0/1 now, 0/16 on re-runs" in ran.out
    assert "desconto got worse: 10/10 before, 0/32 on re-runs." in ran.out
    assert "a trial (was $" in ran.out


def test_it_fails_too_when_the_only_discount_invoice_already_failed_on_another_field(project):
    def extractor(request):
        _, gross, discount = map(int, request.user.split()[1::2])
        total = gross if "duas casas" in request.system else gross - discount
        return json.dumps({"valor_total": f"{total},00", "cnpj": "misread" if discount else "right"})

    header = "id;entrada;expected.valor_total;expected.cnpj;categoria"
    rows = [f"nf-{n};nota {n} produtos 900 desconto 0;900,00;right;produto" for n in range(1, 12)]
    project.write(
        "invoices.csv", "\n".join([header, "nf-0;nota 0 produtos 900 desconto 100;800,00;right;desconto", *rows])
    )
    project.write("backoffice.py", APP)
    project.write("invoices_eval.py", EVAL)
    with Loopback(extractor) as server:
        project.env |= server.env
        assert project.bancada("approve").code == 0
        project.write("backoffice.py", FRIDAY)
        ran = project.bancada("run", "--report", "run.json", env={"BANCADA_HOME": "fresh"})
        [reason] = json.loads(project.read("run.json"))["reasons"]
        assert (ran.code, reason["field"], reason["category"]) == (1, "valor_total", "desconto")
        assert "nf-0 (desconto) got worse on the field valor_total: 5/5 before, 0/16 on re-runs." in ran.out
        assert "Extraia o valor total[+, com duas casas decimais+]." in ran.out

        project.write("invoices.csv", "\n".join([header, *rows]))
        ran = project.bancada("run", "--json")
        assert (ran.code, ran.reasons) == (3, ["unapproved_change"])


def test_48_of_50_shows_the_two_discounts_first_and_fails_with_no_gate(project, model):
    project.write("backoffice.py", FRIDAY)
    ran = project.bancada("run")
    lines = ran.out.splitlines()
    first_row = lines[next(n for n, line in enumerate(lines) if line.startswith("category")) + 1]
    assert (ran.code, first_row.split()[:2], "48/50" in ran.out) == (1, ["desconto", "0/2"], True)
    assert "needs 14 more cases" in first_row


def test_92_to_90_reruns_the_one_case_and_tells_noise_from_a_break(project, model):
    model.always_misreads = {1, 2, 3, 4}
    assert project.bancada("approve", "--json").json["overall"]["rate"] == 0.92

    model.misreads_once = {20}
    ran = project.bancada("run", "--json")
    comparison = ran.json["comparison"]
    assert (ran.code, ran.json["overall"]["rate"], comparison["status"], ran.json["usage"]["trials"]) == (
        0,
        0.9,
        "noise",
        50 + 50 + 1,
    )
    assert comparison["message"].startswith("1 case flipped, then passed 2/2 re-runs: it could be noise. To be surer:")

    model.always_misreads.add(20)
    ran = project.bancada("run", "--json")
    assert (ran.code, ran.json["overall"]["rate"], ran.json["reasons"][0]["cases"]) == (1, 0.9, ["nf-20"])
