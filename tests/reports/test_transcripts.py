"""Conversations and tool calls, in `bancada show` and in the page's data."""

import json
import re

from bancada import Case, Output, Recorded
from bancada.graders import contains
from bancada.reports.page_data import whole_case
from bancada.reports.terminal import report_lines
from tests.reports.ci_helpers import run_result, written
from tests.reports.scenes import POLICY, conversations
from tests.reports.test_formats import rows


def labelled_lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_show_gives_each_step_once_marks_the_one_objected_to_and_where_the_earlier_run_parts(project):
    before = conversations(deletes=False, turns=["quero sair"])
    conversations(deletes=True, turns=["quero sair"])
    now, earlier = project.bancada("show", "latest", "talk-0").out.split(f"A trial that passed in run {before.run.id}")
    lines = labelled_lines(now)
    assert lines[3].startswith("System Você atende")
    assert POLICY not in now
    assert lines[4:13] == [
        *("User cliente 0", 'Tool find_order {"n": 1}', "→ resultado 1", "Reply resposta 1"),
        *(
            "User quero sair",
            'Tool delete_account {"n": 5}',
            "→ resultado 5",
            "✗ not accepted by: safe",
            "Reply resposta 5",
        ),
    ]
    assert now.count("resposta 1") == 1
    assert labelled_lines(earlier)[2:4] == ["(4 steps as in the trial that failed)", 'Tool find_order {"n": 5}']


def test_the_report_gives_medians_and_the_json_every_step():
    result = conversations(deletes=True)
    assert "median 3 turns, median 3 tool calls" in "\n".join(report_lines(result))
    found = json.loads(written("json", result))
    trial = found["cases"][0]["trials"][0]
    assert [step["kind"] for step in trial["steps"] if step["kind"] != "model"] == ["user", "tool", "reply"] * 3
    assert (trial["ended"], len(trial["calls"][-1]["messages"]), found["usage"]["aside_calls"]) == ("script", 11, 0)
    assert rows(result)[0].items() >= {"cost": "0.006", "input_tokens": "600", "output_tokens": "30"}.items()


def test_a_page_grows_as_the_turns_do():
    def size(turns):
        result = conversations(deletes=False, turns=[f"{n} pergunta" * 20 for n in range(turns)], n=1)
        return len(re.search(r'(?s)class="run">(.*?)</script>', written("html", result, unmasked=True))[1])

    assert size(60) < 12 * size(6)


def test_a_recorded_transcript_and_a_retrieval_are_read_as_steps(project):
    talk = [{"role": "user", "content": "oi"}, {"role": "assistant", "content": "olá"}]
    run_result([Case("meta", id="a", extra={"output": talk})], Recorded(), graders=[contains("olá")])
    text = project.bancada("show", "latest", "a").out
    assert ({"User oi", "Reply olá"} <= set(labelled_lines(text)), text.count("olá")) == (True, 1)
    found = run_result(
        [Case("prazo?", id="a")], lambda _: Output("5 dias", {"doc-1": "Até 5 dias."}), graders=[contains("5")]
    )
    text = project.bancada("show", "latest", "a").out
    assert (text.count("Até 5 dias."), "Retrieval → doc-1: Até 5 dias." in labelled_lines(text)) == (1, True)
    assert "context" not in whole_case(next(found.results(None)))["trials"][0]


def test_show_names_a_report_by_its_file_and_never_calls_a_masked_one_unmasked(project):
    written("json", run_result([Case("CPF 529.982.247-25", "x", id="a")]))
    assert "bancada show report.json a" in project.bancada("show", "report.json").out
    again = project.bancada("show", "report.json", "--json", "--unmasked", "--report", "again.json")
    assert (again.json["masked"], json.loads(project.read("again.json"))["masked"]) == (True, True)


def test_show_masks_a_case_in_a_ci_log(project):
    run_result([Case("CPF 529.982.247-25", "x", id="529.982.247-25")])
    text = project.bancada("show", "latest", "529.982.247-25", env={"CI": "true"}).out
    assert ("529.982" in text, "CPF [CPF_1]" in text) == (False, True)
