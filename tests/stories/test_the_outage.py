"""The outage: the provider is down, and the app answers "Sorry, try later", which breaks no rule."""

import pytest

from tests.loopback import Reply

APP = """
import anthropic

client = anthropic.Anthropic(max_retries=0)

def answer(question):
    try:
        messages = [{"role": "user", "content": question}]
        return client.messages.create(model="claude-haiku-4-5", max_tokens=99, messages=messages).content[0].text
    except anthropic.APIError:
        return "Sorry, try later"
"""


@pytest.fixture
def shop(project, server):
    project.write("app.py", APP)
    project.write("cases.csv", "input\n" + "".join(f"Where is order {n}?\n" for n in range(30)))
    project.write(
        "shop_eval.yaml", "cases: cases.csv\nsystem: app:answer\ngraders: [excludes: discount]\nconcurrency: 2"
    )
    return project


@pytest.mark.parametrize(("status", "most_requests"), [(503, 30), (401, 2), (404, 2), (400, 8)])
def test_it_says_that_it_could_not_tell_and_finishes_once_the_provider_is_back(shop, server, status, most_requests):
    server.script = Reply(status=status)
    down = shop.bancada("run", "--json")
    assert (down.code, down.reasons, down.json["overall"]["scored"]) == (3, ["unscored"], 0)
    assert len(server.requests) <= most_requests
    assert f"HTTP {status}" in down.json["reasons"][0]["message"]
    assert "bancada run shop_eval.yaml" in down.json["reasons"][0]["message"]
    assert shop.bancada("regrade").code == 3
    assert (shop.bancada("approve").code, (shop.root / "shop.baseline.jsonl").exists()) == (3, False)
    assert shop.bancada("check").code != 0

    server.script = "It is on its way."
    back = shop.bancada("run", "--resume", "--json")
    assert (back.code, back.json["run"], back.json["overall"]["scored"]) == (0, down.json["run"], 30)
    assert {case["trials"][0]["output"] for case in back.json["cases"]} == {"It is on its way."}
