"""Real runs that several formats' tests look at."""

import json

from bancada import Case, Conversation, Gate
from bancada.graders import contains, fields, label, max_words, number, tools_not_called
from bancada.models.trial_context import current
from bancada.records.calls import Call, ToolCall, Usage
from tests.reports.ci_helpers import run_result

POLICY = "Você atende os clientes da loja. " + "Nunca apague uma conta sem confirmar. " * 20


def agent(deletes):
    """Looks up the order in each turn. With `deletes`, it also deletes the account of a customer who is leaving."""

    def reply(messages):
        said, turn = messages[-1]["content"], len(messages)
        tool = "delete_account" if deletes and "sair" in said else "find_order"
        asked = {"id": f"c{turn}", "type": "function", "function": {"name": tool, "arguments": json.dumps({"n": turn})}}
        traffic = [
            {"role": "assistant", "content": None, "tool_calls": [asked]},
            {"role": "tool", "tool_call_id": f"c{turn}", "content": f"resultado {turn}"},
        ]
        text = f"resposta {turn}"
        shared = {"provider": "local", "model": "m", "instructions": POLICY, "usage": Usage(100, 5), "cost": 0.001}
        tool_calls = [ToolCall(tool, {"n": turn})]
        current.get().record(Call(messages=list(messages), tool_calls=tool_calls, tool_ids=[f"c{turn}"], **shared))
        current.get().record(Call(messages=[*messages, *traffic], text=text, **shared))
        return [*traffic, {"role": "assistant", "content": text}]

    return reply


def conversations(*, deletes, turns=("bom dia", "quero sair"), n=6, **settings):
    cases = [Case([f"cliente {k}", *turns], id=f"talk-{k}") for k in range(n)]
    graders = {"answers": contains("resposta"), "safe": tools_not_called("delete_*")}
    system = Conversation(agent(deletes), max_turns=500)
    return run_result(cases, system, name="agent", graders=graders, version=f"deletes={deletes}", **settings)


def invoices(*, gross, **settings):
    """Every invoice fails on its city. With `gross`, those with a discount get the wrong total too."""

    def extract(text):
        return {"cidade": "?", "total": "1.000,00" if gross and "desconto" in text else "900,00", "serie": "1"}

    cases = [
        Case(
            f"nota {k} {kind}",
            {"cidade": "?" if kind == "produto" else "Recife", "total": "900,00", "serie": "1"},
            id=f"nf-{k}",
            category=kind,
            extra={"uf": ("PE", "SP")[k % 2], "tags": ["papel", "mei"][: 1 + k % 2], "nota": f"lote{k}x"},
        )
        for k, kind in enumerate(["desconto"] * 4 + ["produto"] * 16)
    ]
    graders = {"campos": fields(total=number(decimal=",")), "curto": max_words(30)}
    version = "Extraia o valor total" + ", com duas casas decimais" * gross + "."
    settings.setdefault("gate", Gate(each_category=0.0, graders={"curto": 1.0}, p95_seconds=8))
    return run_result(cases, extract, name="invoices", graders=graders, version=version, **settings)


def justification():
    """Every label is right, and now comes with a reason."""
    names = ("fatura", "pedido", "outro")
    cases = [Case(f"{name} {k}", name, id=f"{name}-{k}", category=name) for name in names for k in range(10)]
    settings = {"graders": [label()], "gate": Gate(overall=0.8, each_category=0.5)}
    run_result(cases, lambda text: text.split()[0], version="Classifique.", **settings)

    def explain(text):
        return f"Categoria: {text.split()[0]}\nMotivo: a mensagem {text.split()[1]} fala disso."

    return run_result(cases, explain, version="Classifique e justifique.", **settings)
