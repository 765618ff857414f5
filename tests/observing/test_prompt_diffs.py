"""A triage agent and a specialist, each with a line about the customer, through the real command."""

APP = """
import os
from openai import OpenAI

client = OpenAI()

def ask(prompt, text):
    customer = text.partition(":")[0]
    messages = [{"role": "system", "content": f"{prompt}\\nCustomer: {customer}"}, {"role": "user", "content": text}]
    return client.chat.completions.create(model="m", messages=messages).choices[0].message.content

def answer(text):
    if "hours" in text:
        return "ok"
    routed = ask("You route tickets.", text)
    return ask(f"You handle billing.\\nRefunds take {os.environ['DAYS']} days.", text) if "refund" in text else routed
"""
TICKETS = ["Ana Souza: refund", "Ana Souza: refund now", "Rui Lima: refund", "Bia Melo: hello", "Caio Reis: hours"]


def test_the_specialists_change_is_shown_and_no_customer_is_committed(project, server):
    project.write("app.py", APP)
    project.jsonl("cases.jsonl", [{"input": text, "expected": "ok"} for text in TICKETS])
    project.write("shop.yaml", "cases: cases.jsonl\nsystem: app:answer\n")
    assert project.bancada("approve", "shop.yaml", env={"DAYS": "five"}).code == 0
    baseline = project.read("shop.baseline.jsonl")
    assert "Refunds take five days." in baseline
    assert not any(word in baseline for text in TICKETS for word in text.partition(":")[0].split())
    same = project.bancada("run", "shop.yaml", "--json", env={"DAYS": "five"})
    assert "unwatched_change" not in same.warnings
    changed = project.bancada("run", "shop.yaml", env={"DAYS": "ten"})
    assert "[-five-][+ten+]" in changed.out
    assert "You route tickets" not in changed.out
