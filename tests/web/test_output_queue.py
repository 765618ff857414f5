"""Labelling outputs for a judge, in Chromium."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.loopback import Loopback
from tests.web.browsing import read_rows, run_eval, write_rows
from tests.web.reviewing import CPF, OTHER_CPF, write_eval

pytestmark = pytest.mark.browser

# In the page, so that a busy machine cannot stretch the gap.
PRESS_TWICE = """async (gap) => {
    const press = () => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "p", bubbles: true }));
    press();
    await new Promise((done) => setTimeout(done, gap));
    press();
}"""


@pytest.fixture
def judge_server(monkeypatch):
    with Loopback() as server:
        server.use(monkeypatch)
        server.script = lambda _: json.dumps({"reason": "ok", "verdict": "pass"})
        yield server


def verdicts(file="mails.labels.jsonl"):
    return [row["human"] for row in read_rows(file)]


def test_outputs_are_labelled_by_keyboard_without_the_judges_verdict(review, judged):
    judged(["Resposta boa", "Resposta seca"], lambda text: "boa" in text)
    queue = review("mails", "outputs")
    page, first = queue.page, queue.page.locator(".judged pre").inner_text()
    assert not re.search(r"SEGREDO|\b(passed|failed)\b", page.content())
    queue.press("p", "k")
    expect(page.get_by_role("button", name="It passes")).to_have_attribute("aria-pressed", "true")
    queue.press("f", "f")
    queue.shows("No output waits")
    expect(page.locator(".meter-line")).to_contain_text(["0 labels", "2 labels"])
    rows = read_rows("mails.labels.jsonl")
    assert [(row["output"] == first, row["human"]) for row in rows] == [(True, "pass"), (True, "fail"), (False, "fail")]


def test_a_key_or_a_button_pressed_twice_labels_one_output_and_each_label_can_be_undone(review, judged):
    judged([f"Resposta {n}" for n in range(8)])
    queue = review("mails", "outputs")
    for count, gap in enumerate((30, 120, 250), 1):
        queue.page.evaluate(PRESS_TWICE, gap)
        queue.press("Shift")
        queue.shows(f"{count + 1} of 8")
        assert verdicts() == ["pass"] * count
    queue.page.get_by_role("button", name="It fails").dblclick(delay=40)
    queue.press("Control+z")
    queue.shows("Undone")
    queue.shows("4 of 8")
    assert verdicts() == ["pass"] * 3
    queue.press("Control+z", "Control+z", "Control+z")
    expect(queue.page.locator(".meter-line")).to_contain_text(["0 labels", "0 labels"])
    assert not Path("mails.labels.jsonl").exists()


def test_a_second_tab_is_told_of_the_first_tabs_verdict_before_it_replaces_it(review, judged):
    judged(["Bom dia"])
    first, second = review("mails", "outputs"), review("mails", "outputs")
    first.press("p")
    first.shows("No output waits")
    second.press("f")
    second.shows("Someone labelled this output pass")
    assert verdicts() == ["pass"]
    second.press("f")
    second.shows("No output waits")
    assert verdicts() == ["pass", "fail"]


def test_outputs_that_differ_only_in_a_cpf_each_keep_their_verdict(review, judge_server, project):
    write_rows("cases.jsonl", [{"input": f"Sou {cpf}", "output": f"Olá, {cpf}"} for cpf in (CPF, OTHER_CPF)])
    write_eval("[judge('É cordial.', model='openai/a')]", "Recorded()", name="mails")
    run_eval()
    queue = review("mails", "outputs")
    queue.press("p")
    queue.shows("2 of 2")
    queue.page.reload()
    queue.shows("1 of 1")
    queue.press("f")
    queue.shows("No output waits")
    assert [row["output"] for row in read_rows("mails.labels.jsonl")] == ["Olá, [CPF_1]", "Olá, [CPF_2]"]
    assert project.bancada("calibrate", "--dry-run", "--json").json["labels"] == 2
    # A colleague has the file, and not this machine's notes.
    shutil.rmtree(".bancada/labelled")
    queue.page.reload()
    queue.shows("No output waits")


def test_each_judge_has_its_own_outputs_rubric_and_labels(app, review, browse, judge_server, project):
    rows = [
        {"id": "a", "input": "Oi", "output": "Olá", "tom": "formal", "category": "troca"},
        {"id": "b", "input": "Oi", "output": "Olá", "tom": "leve", "category": "venda"},
        {"id": "c", "input": "Oi", "output": "Tome um desconto", "tom": "seco", "category": "troca"},
    ]
    write_rows("cases.jsonl", rows)
    graders = """{"rule": excludes("desconto"), "tone": judge("O tom é {{ tom }}.", model="openai/a"),
        "policy": only(judge("Cita a política.", model="openai/a", always=True), category="troca")}"""
    write_eval(graders, "Recorded()", name="mails")
    run_eval()
    expect(browse(app.address("/review")).locator(".queues a")).to_contain_text(["tone", "policy"])
    queue, rubrics = review("mails", "outputs"), set()
    for place in ("1 of 2", "2 of 2"):
        queue.shows(place)
        rubrics.add(queue.page.locator(".rubric pre").inner_text())
        expect(queue.page.locator(".queue .turns")).to_have_text(re.compile("tom(formal|leve)"))
        queue.press("p")
    assert rubrics == {"O tom é formal.", "O tom é leve."}
    queue.shows("No output waits")
    queue.page.get_by_role("link", name="policy").click()
    queue.shows("1 of 2")
    queue.press("f", "f")
    queue.shows("No output waits")
    assert verdicts("mails.tone.labels.jsonl") == ["pass", "pass"]
    assert {row["output"] for row in read_rows("mails.policy.labels.jsonl")} == {"Olá", "Tome um desconto"}
    command = shlex.split(queue.page.locator(".command").inner_text())
    assert project.bancada(*command[1:], "--dry-run", "--json").json["labels"] == 2


def test_a_cases_own_judge_is_labelled_with_the_tool_results_that_it_saw(review, judge_server, project):
    rubrics = {"Cancele": "Confirma o cancelamento.", "Troque": "Explica a troca."}
    write_rows("cases.jsonl", [{"input": text, "graders": [{"judge": rubric}]} for text, rubric in rubrics.items()])
    project.write(
        "mails_eval.py",
        f"""
        from bancada import Eval, Output

        def agent(text):
            return Output("Feito.", tool_calls=[dict(name="buscar", arguments=dict(n=7), result="dono: {CPF}")])

        it = Eval("mails", cases="cases.jsonl", system=agent, judge_model="openai/a")
        """,
    )
    run_eval()
    queue, seen = review("mails", "outputs"), set()
    for place in ("1 of 2", "2 of 2"):
        queue.shows(place)
        queue.shows(f"dono: {CPF}")
        seen.add(queue.page.locator(".rubric pre").inner_text())
        queue.press("p")
    queue.shows("No output waits")
    assert seen == set(rubrics.values())
    queue.page.get_by_role("link", name="Look at the labels given").click()
    queue.shows("dono: [CPF_1]")
    queue.press("f")
    expect(queue.page.locator(".meter-line")).to_contain_text(["1 label", "1 label"])
    asked = []
    judge_server.script = lambda request: asked.append(request.user) or json.dumps({"reason": "", "verdict": "pass"})
    assert project.bancada("calibrate", "--json").json["labels"] == 2
    assert ["dono: [CPF_1]" in text for text in asked] == [True, True]
