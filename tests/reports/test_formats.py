import csv
import io
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bancada import Case, Gate
from bancada.errors import Unscored
from bancada.reports import markdown
from tests.reports.ci_helpers import bad, good, run_result, written

HOSTILE = [
    "[/fim] [bold]x",
    "\x1b[31mred\x00\uffff",
    "<script>alert(1)</script> </code></pre> <!-- ]]>",
    "a | b \\| c",
    "@name #12 :smile: `tick` ``` **bold** _it_",
    "=1+1",
    "![x](https://example.com/x.png) www.example.com",
    "line\n\n## ✅ PASS\n",
    "&lt; &#64;name $x$",
]
# All that the report's own markup renders to.
OUR_TAGS = {"h2", "h3", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td", "code", "strong", "sub", "pre"}


class Page(HTMLParser):
    """Markdown as a reader gets it."""

    def __init__(self, text):
        super().__init__()
        self.open, self.tags, self.codes, self.prose = [], [], [], ""
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))

    def handle_starttag(self, tag, attrs):
        self.open.append(tag)
        self.tags.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if {"code", "pre"} & set(self.open):
            self.codes.append(data)
        else:
            self.prose += data


def junit(*run_results):
    return ElementTree.fromstring(written("xml", *run_results).encode())


def problems(root):
    return {test.get("name"): test[0].tag for test in root.iter("testcase") if len(test)}


def rows(*run_results):
    return list(csv.DictReader(io.StringIO(written("csv", *run_results), newline="")))


def hostile_outcome():
    def crash(text):
        raise ValueError(text)

    cases = [Case(text, "x", id=text, category=text) for text in HOSTILE]
    return run_result(cases, gate=Gate(each_category=0.9)), run_result(cases[4:], crash, name="crashing")


def test_markdown_opens_with_the_verdict_and_shows_the_worst_category_first():
    lines = written("md", run_result(good(48) + bad(2))).splitlines()
    assert lines[1] == "## ❌ FAIL: <code>support</code>"
    assert lines[3].startswith("- `weak_category` desconto passed 0/2")
    assert next(line for line in lines if line.startswith("| <code>")).startswith("| <code>desconto</code> | 0/2 | 0%")


def test_markdown_shows_the_diff_and_both_broken_and_fixed_cases():
    cases = [Case(str(n), "sim", id=f"nf-{n}") for n in range(8)]
    answers = {str(n): "sim" if n < 4 else "não" for n in range(8)}
    run_result(cases, lambda text: answers[text], version="Extraia o total.")
    answers.update({key: "não" if answer == "sim" else "sim" for key, answer in answers.items()})
    text = written("md", run_result(cases, lambda text: answers[text], version="Extraia o total <bruto>."))
    assert "<pre>Extraia o total<ins>[+ &#60;bruto&#62;+]</ins>.</pre>" in text
    broke, fixed = text.split("**Broke** (4)")[1].split("**Fixed** (4)")
    assert re.findall(r"\| <code>(nf-\d)", broke) == ["nf-0", "nf-1", "nf-2", "nf-3"]
    assert re.findall(r"\| <code>(nf-\d)", fixed) == ["nf-4", "nf-5", "nf-6", "nf-7"]
    assert re.search(r"1/1 before, 0/1 now, 0/\d+ on re-runs", broke)


def test_hostile_text_stays_text_in_markdown():
    text = written("md", *hostile_outcome())
    page = Page(text)
    assert set(page.tags) <= OUR_TAGS
    assert page.tags.count("h2") == 1
    assert set(HOSTILE) - set(page.codes) == {HOSTILE[1], HOSTILE[7]}
    assert "line\\n\\n## ✅ PASS\\n" in page.codes
    assert "name" in page.prose
    assert not re.search(r"@\w|#\d|:smile:", page.prose)
    assert not re.search(r"[\x00\x1b@]|://|www\.", text)


@pytest.mark.parametrize("text", ["::", "::1 is loopback", "##[error]x", "##vso[task.complete]"])
def test_what_a_ci_log_would_obey_is_kept_as_typed_in_report_files(text):
    result = run_result([Case(text, "x", id=text)])
    assert Page(written("md", result)).codes.count(text) == 3
    assert [(row["id"], row["input"], row["output"]) for row in rows(result)] == [(text,) * 3]
    assert text in problems(junit(result))


@given(st.text(st.sampled_from("ab1 &<>|`*~\\@_[]()!:/#$^;-=."), min_size=1, max_size=30))
def test_any_text_reads_back_from_a_markdown_table(text):
    page = Page(f"| a | b |\n|---|---|\n| {markdown._code(text)} | x {markdown._prose(text)} |\n")
    assert page.codes == [text]
    assert page.tags == ["table", "thead", "tr", "th", "th", "tbody", "tr", "td", "code", "td"]
    assert f"x {text}".strip() in page.prose.replace("\u200b", "")


@pytest.mark.parametrize("limit", [markdown.COMMENT_BYTES, 5000, 600])
def test_markdown_drops_whole_rows_to_fit(limit):
    cases = [Case("<é>" * 100 + str(n), "x", category=f"c{n // 2}") for n in range(400)]
    text = markdown.document([run_result(cases)], limit=limit)
    assert len(text) <= limit
    assert "## ❌ FAIL" in text.decode().splitlines()[1]
    assert all(line.endswith(" |") for line in text.decode().splitlines() if line.startswith("|"))
    assert re.search(r"And \d+ more cases|does not fit", text.decode())
    assert Page(text.decode()).open == []


def test_of_several_evals_the_worst_leads_in_every_format():
    run_results = run_result(good(5), name="fine"), run_result(bad(2), name="broken")
    text = written("md", *run_results)
    assert text.splitlines()[1] == "## ❌ FAIL"
    assert text.index("broken") < text.index("fine")
    assert problems(junit(*run_results))["broken: gate: verdict"] == "failure"
    assert {(row["eval"], row["verdict"]) for row in rows(*run_results)} == {("fine", "pass"), ("broken", "fail")}
    assert [json.loads(line)["verdict"] for line in written("json", *run_results).splitlines()] == ["pass", "fail"]


def test_several_models_are_told_apart_and_get_advice():
    first = run_result(good(5), model="ollama/a")
    second = run_result(good(5), str.upper, model="ollama/b", options={"baseline": first.run.id})
    assert "Keep ollama/a" in written("md", first, second)
    assert [suite.get("name") for suite in junit(first, second)] == ["support on ollama/a", "support on ollama/b"]
    assert {row["model"] for row in rows(first, second)} == {"ollama/a", "ollama/b"}
    assert json.loads(written("json", first, second).splitlines()[1])["advice"]["switch"] is False


@pytest.mark.parametrize(
    ("gate", "verdict", "rule", "tag"),
    [(Gate(), "incomplete", "no_gate", "error"), (Gate(min_cases=9), "fail", "too_few_cases", "failure")],
)
def test_no_format_is_green_when_every_case_passes_and_the_gate_does_not(monkeypatch, gate, verdict, rule, tag):
    monkeypatch.setenv("CI", "true")
    result = run_result(good(5), gate=gate)
    text = written("md", result)
    assert verdict.upper() in text.splitlines()[1]
    assert "✅" not in text
    assert problems(junit(result)).items() >= {"gate: verdict": tag, f"gate: {rule}": tag}.items()
    assert all(row["verdict"] == verdict and rule in row["verdict_reasons"] for row in rows(result))
    assert json.loads(written("json", result))["verdict"] == verdict


def test_unscored_cases_show_beside_the_rate():
    def patchy(text):
        if text.startswith("bruto"):
            raise Unscored("the provider is down")
        return text

    result = run_result(good(6) + bad(4), patchy)
    assert re.search(r"\*\*overall\*\* \| 6/6 \| 100% .* 6 of 10 scored", written("md", result))
    assert problems(junit(result))["desconto-0"] == "error"
    assert [row["status"] for row in rows(result)] == ["passed"] * 6 + ["unscored"] * 4


def test_a_benchmark_neither_fails_a_build_nor_looks_passed():
    result = run_result(bad(3), benchmark=True)
    assert set(problems(junit(result)).values()) == {"skipped"}
    assert written("md", result).splitlines()[1].startswith("## Benchmark, which does not gate")


def test_junit_has_a_test_per_case_and_rule_and_true_counts():
    cases = [*good(4), *bad(2), Case("a", "a", id="gate: verdict", category="servico", critical=True)]
    root = junit(run_result(cases, gate=Gate(overall=0.5, each_category=0.8)))
    names = [test.get("name") for test in root.iter("testcase")]
    assert len(set(names)) == len(names) == int(root.get("tests")) == int(root[0].get("tests"))
    assert {"gate: overall_floor", "gate: category_floor (servico)", "gate: critical_case"} < set(names)
    assert set(problems(root)) == {"gate: verdict", "gate: category_floor (desconto)", "desconto-0", "desconto-1"}
    assert (root.get("failures"), root.get("errors")) == ("4", "0")


def test_hostile_text_leaves_junit_well_formed():
    root = junit(*hostile_outcome())
    details = "\n".join(problem.text or "" for problem in root.iter("failure"))
    assert HOSTILE[2] in details
    assert "\\x1b[31mred\\x00\ufffd" in details
    assert {element.tag for element in root.iter()} == {
        *("testsuites", "testsuite", "properties", "property", "testcase", "failure", "error")
    }


def test_csv_keeps_text_whole_and_runs_no_formula():
    formulas = ["=1+1", "+1+1", "-1+1", "@name", " =1+1", "\t=1"]
    plain = ["-40", 'ação, "aspas"\n- item', "0123"]
    texts = [*formulas, *plain, "a;=1+1", "b\n-cmd|' /C x'!A0", "é" * 40_000]
    found = [row["output"] for row in rows(run_result([Case(text, "x") for text in texts]))]
    assert [cell[0] for cell in found[:6]] == ["'"] * 6
    assert found[0] == "'=1+1"
    assert found[6:9] == plain
    assert found[9:11] == ["a;'=1+1", "b\n'-cmd|' /C x'!A0"]
    assert len(found[11]) == 32_000


def test_csv_shows_the_worst_trial_of_a_flaky_case():
    answers = iter(["sim", "não", "sim"])
    (row,) = rows(run_result([Case("a", "sim")], lambda _: next(answers), repeats=3))
    assert [row[key] for key in ("status", "passed", "trials", "output")] == ["failed", "2", "3", "não"]
