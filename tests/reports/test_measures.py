"""Graders, fields, limits, slices and verdicts, in the formats that are text."""

import json
import re
from pathlib import Path

import click
import msgspec
import pytest
from msgspec.structs import replace

from bancada import Case, Gate
from bancada.errors import InputError, Unscored
from bancada.graders import fields
from bancada.records.baselines import Acceptance
from bancada.records.runs import Run
from bancada.reports import junit as junit_report
from bancada.reports.files import check_report_paths
from bancada.reports.terminal import report_lines
from tests.reports.ci_helpers import bad, good, run_result, written
from tests.reports.scenes import invoices, justification
from tests.reports.test_formats import junit, problems, rows

FLOORS = Gate(each_category=0.0, graders={"curto": 1.0}, fields={"total": 0.9}, p95_seconds=8)


def terminal(result, **options):
    return click.unstyle("\n".join(report_lines(result, **options)))


def test_each_grader_and_field_has_its_rate_score_and_floor_in_every_format():
    result = invoices(gross=True, gate=FLOORS)
    text = terminal(result)
    assert re.search(r"^campos +16/20 +80% .* 58-92 +mean score 0.87$", text, re.M)
    assert re.search(r"^curto +20/20 +100% .* floor 100%$", text, re.M)
    assert re.search(r"^total +16/20 +80% .* floor 90%$", text, re.M)
    assert "Fields     cidade 16/20, serie 20/20" in text
    assert re.search(r"^Limits +p95 time .* ms, limit 8.0 s$", text, re.M)
    assert "| <code>total</code> | 16/20 | 80% | 58-92 | floor 90% |" in written("md", result)
    root = junit(result)
    assert problems(root)["gate: field_floor (total)"] == "failure"
    passing = {test.get("name") for test in root.iter("testcase") if not len(test)}
    assert {"gate: grader_floor (curto)", "gate: latency"} <= passing
    assert root.find(".//property[@name='grader.campos.rate']").get("value") == "0.8"


def test_a_run_with_one_grader_has_no_table_of_graders_or_fields():
    result = run_result([Case(str(n), {"a": "1"}) for n in range(3)], lambda _: {"a": "1"}, graders=[fields()])
    assert terminal(result).count("●") == 1
    assert "| Grader |" not in written("md", result)


@pytest.mark.parametrize(("cases", "bar"), [(bad(1), "●────────··"), (good(1), "··────────●")])
def test_the_rate_is_marked_apart_from_its_interval(cases, bar):
    assert bar in terminal(run_result(cases))


def test_a_format_break_leads_and_is_said_once():
    result = justification()
    lines = terminal(result).split("\n")
    assert lines[2].startswith("Format     The format changed")
    assert len(lines) < 30
    assert [line[:4] for line in lines[-2:]] == ["FAIL", "    "]
    assert "got worse" not in "\n".join(lines)
    assert "got worse" in terminal(result, everything=True)
    text = written("md", result)
    assert text.splitlines()[3].startswith("- `format_break`")
    assert (text.count("The format changed"), "got worse" in text) == (1, False)
    assert junit(result).find(".//failure").get("message").startswith("The format changed")


@pytest.mark.parametrize("stored_by_an_earlier_release", [False, True])
def test_a_run_with_nothing_to_check_is_a_pass_in_no_format_for_people(stored_by_an_earlier_release):
    result = run_result(good(3))
    if stored_by_an_earlier_release:
        result = replace(result, report=replace(result.report, gated=True))
    texts = [terminal(result), written("md", result), re.search(r"(?s)<main.*?</main>", written("html", result))[0]]
    assert [("NOT GATED" in text, "PASS" in text, text.count("No floor is set")) for text in texts] == [
        (True, False, 1)
    ] * 3
    assert problems(junit(result)) == {"gate: verdict": "skipped"}
    assert {row["gated"] for row in rows(result)} == {"false"}


def test_an_acceptance_is_shown_with_its_reason():
    run_result(good(3))
    result = run_result(good(3))
    accepted = [Acceptance("o plano saiu de linha", "2026-03-01", "abc", ("servico-0",))]
    result = replace(
        result, report=replace(result.report, comparison=replace(result.report.comparison, accepted=accepted))
    )
    for text in (terminal(result), *(written(ending, result) for ending in ("md", "xml", "html", "json"))):
        assert "o plano saiu de linha" in text


def test_slices_are_shown_and_said_not_to_gate():
    result = invoices(gross=False)
    slices = {"uf": {"PE": result.report.categories["desconto"]}}
    result = replace(result, report=replace(result.report, slices=slices))
    assert re.search(r"^by uf \(does not gate\)\nPE +0/4 +0%", terminal(result), re.M)
    assert "| <code>PE</code> | 0/4 | 0% |" in written("md", result)


def test_the_terminal_and_markdown_follow_the_language_and_json_does_not(monkeypatch):
    invoices(gross=False)
    result = invoices(gross=True, gate=FLOORS)
    english = terminal(result)
    monkeypatch.setenv("BANCADA_LANG", "pt")
    portuguese = terminal(result)
    assert "REPROVADO" in portuguese
    assert "nota média 0,87" in portuguese
    for text in (portuguese, written("md", result)):
        assert not re.findall(r"\b(?:the|passed|expected|got|floor|with|and)\b", text, re.I)
    assert sorted(re.findall(r"\d+", portuguese)) == sorted(re.findall(r"\d+", english))
    assert "under the floor of 90%" in json.loads(written("json", result))["reasons"][0]["message"]


def test_a_passing_run_has_no_junit_failure_or_error():
    def patchy(text):
        if text == "bruto 0":
            raise ValueError("boom")
        return text

    result = run_result(good(40) + bad(2, "servico2"), patchy, gate=Gate(each_category=0.0, max_crash_rate=0.5))
    root = junit(result)
    assert (result.report.verdict, root.get("failures"), root.get("errors")) == ("pass", "0", "0")
    assert problems(root) == {"servico2-0": "skipped", "servico2-1": "skipped"}


def test_junit_keeps_to_its_room_and_counts_what_it_leaves_out(monkeypatch):
    for name in ("PASSED_BYTES", "PROBLEM_BYTES", "DETAIL_BYTES"):
        monkeypatch.setattr(junit_report, name, getattr(junit_report, name) // 400)
    cases = [*good(200), *(Case(f"{n}" + "<é>" * 200, "x", id=f"long-{n}") for n in range(200))]
    results = run_result(cases, name="huge"), run_result(bad(1), name="small")
    assert len(written("xml", *results).encode()) < 30_000_000 // 400
    root = junit(*results)
    assert problems(root).keys() >= {"huge: gate: verdict", "huge: left out: failure", "small: desconto-0"}
    listed = sum(name.startswith("huge: long-") for name in problems(root))
    assert root.find(".//failure[@type='left_out']").get("message").startswith(f"{200 - listed} more tests")
    assert int(root.get("tests")) == len(list(root.iter("testcase")))


def test_csv_has_each_grader_and_field_and_the_files_own_columns():
    first = rows(invoices(gross=True))[0]
    assert first.items() >= {"grader.campos.status": "failed", "grader.campos.score": "0.3333", "uf": "PE"}.items()
    assert (first["field.total.status"], first["field.serie.status"], first["cost"]) == ("failed", "passed", "")


def test_a_case_files_column_neither_replaces_one_of_the_csv_nor_runs_as_a_formula():
    cases = [Case("a", "a", extra={"status": "novo"}), Case("b", "b", extra={"=1+1": "=2+2"})]
    first, second = rows(run_result(cases))
    assert (first["status"], first["extra.status"], first["'=1+1"], second["'=1+1"]) == ("passed", "novo", "", "'=2+2")


def test_a_csv_report_is_replaced_unless_a_column_was_added_anywhere():
    lines = written("csv", run_result([Case("a", "a", extra={"uf": "PE"})])).splitlines()
    check_report_paths(["report.csv"])
    labelled = [lines[0].replace(",uf,", ",uf,human,"), lines[1].replace(",PE,", ",PE,pass,")]
    Path("report.csv").write_text("\n".join(labelled), encoding="utf-8-sig")
    with pytest.raises(InputError, match="is not a Bancada report"):
        check_report_paths(["report.csv"])


def test_json_holds_the_runs_settings_and_each_cases_columns_and_hash():
    def patchy(text):
        raise Unscored("down")

    result = run_result([Case("a", "a", extra={"uf": "PE"})], patchy, gate=Gate(overall=0.5))
    found = json.loads(written("json", result, unmasked=True))
    [case], [stored] = found["cases"], result.results(None)
    assert (msgspec.convert(found["settings"], Run), found["masked"]) == (result.run, False)
    assert (case["extra"], case["hash"], case["trials"][0]["answered"]) == ({"uf": "PE"}, stored.hash, False)
