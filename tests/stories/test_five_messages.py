"""Five messages, and The justification: a production function on the real SDK, evaluated unchanged."""

import pytest

from tests.loopback import Loopback

MESSAGES = {
    "Quero a segunda via do boleto de setembro": "fatura",
    "Meu pedido 4521 ainda não chegou": "pedido",
    "Fui cobrado duas vezes no cartão": "fatura",
    "Vocês abrem no feriado?": "outro",
    "Quero trocar o tamanho da camiseta": "pedido",
}
APP = """
import anthropic

client = anthropic.Anthropic()

def classificar(mensagem):
    resposta = client.messages.create(
        model="claude-haiku-4-5",
        max_tokens=20,
        system="Classifique a mensagem do cliente em uma palavra: fatura, pedido ou outro.",
        messages=[{"role": "user", "content": mensagem}],
    )
    return resposta.content[0].text.strip().lower()
"""
EVAL = """
from bancada import Eval
from bancada.graders import *
from app import classificar

suporte = Eval("suporte", cases="casos.csv", system=classificar, graders=[{}])
"""


def model(request):
    label = MESSAGES[request.user]
    return f"{label}\n\nO cliente escreveu: {request.user}" if "Justifique" in request.system else label


@pytest.fixture
def server(project):
    project.write("app.py", APP)
    project.write("casos.csv", "mensagem;esperado\n" + "".join(f"{text};{label}\n" for text, label in MESSAGES.items()))
    project.write("suporte_eval.py", EVAL.format("exact()"))
    with Loopback(model) as loopback:
        project.env |= loopback.env
        yield loopback


def test_five_pass_then_a_justification_breaks_the_format_and_a_regrade_mends_it(project, server):
    before = project.bancada("run")
    assert (before.code, "5/5" in before.out, len(server.requests)) == (0, True, 5)

    project.write("app.py", APP.replace("ou outro.", "ou outro. Justifique."))
    after = project.bancada("run", "--json")
    report = after.json
    assert (after.code, report["overall"]["rate"], "regression" in after.reasons) == (1, 0, True)
    assert report["comparison"]["broken"] == [case["id"] for case in report["cases"]]
    [hint] = [warning for warning in report["warnings"] if warning["code"] == "format_break"]
    assert (len(hint["cases"]), hint["rate"], list(hint["fix"])) == (5, 1, ["extract"])
    shown = project.bancada("show", "latest").out
    assert ("0/5" in shown, "Justifique" in shown, hint["line"] in shown, "did not get worse" in shown) == (True,) * 4

    calls = len(server.requests)
    project.write("suporte_eval.py", EVAL.format(hint["line"]))
    mended = project.bancada("regrade", "--json")
    assert (mended.code, mended.json["overall"]["rate"], "graders_changed" in mended.warnings) == (0, 1, True)
    assert project.bancada("check").code == 0
    assert len(server.requests) == calls
