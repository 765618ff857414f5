import re

import click
import pytest

from bancada import Case, Gate, Grade
from bancada.analysis.model_choice import advise
from bancada.config.selection import Selection
from bancada.graders import number
from bancada.reports.terminal import report_lines
from bancada.reports.terminal_case import case_lines
from bancada.reports.terminal_models import model_lines
from tests.reports.ci_helpers import bad, good, run_result

LONG = "Extraia o valor total da nota fiscal a seguir e responda somente com o número, sem o símbolo da moeda"


@pytest.fixture
def screen(monkeypatch):
    def shown(lines, columns):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setattr("sys.stdout.isatty", lambda: True)
        text = click.unstyle("\n".join(lines))
        assert max(map(len, text.split("\n"))) <= columns, text
        return " ".join(text.split())

    return shown


def on_models(cases, **settings):
    first = run_result(cases, model="anthropic/claude-haiku-4-5", **settings).report
    options = {**settings.pop("options", {}), "baseline": first.run}
    return [first, run_result(cases, model="openai/gpt-4o-mini", options=options, **settings).report]


@pytest.mark.parametrize("columns", [80, 120])
def test_a_report_fits_the_terminal_and_loses_nothing(screen, columns):
    cases = [*good(12, "serviço de manutenção"), *(Case(f"{LONG} {n}", f"{LONG} {n}", category="desc") for n in "ab")]
    gate = Gate(overall=0.9, each_category=0.8)
    run_result(cases, lambda text: text, gate=gate, version=LONG)
    broken = run_result(cases, lambda text: text.replace("moeda", "$"), gate=gate, version=f"{LONG}, com {LONG}")
    text = screen(report_lines(broken), columns)
    assert "floor 80%; thin: needs 14 more cases" in text
    assert f"[+, com {LONG}+]" in text
    assert re.search(r"\(desc; 1/1 before, 0/1 now(, 0/\d+ on re-runs)?\)", text)


@pytest.mark.parametrize("columns", [80, 120])
def test_a_table_of_models_too_wide_for_the_terminal_comes_in_parts(screen, columns):
    reports = on_models([*good(12), *bad(1)])
    text = screen(model_lines(reports, advise(reports)), columns)
    assert [fact for fact in ("12/13", "desconto 0/1", "unknown", reports[1].run) if fact not in text] == []


def test_a_reason_that_says_forgot_does_not_stand_in_for_the_output():
    ran = run_result(bad(1), graders=[lambda output: Grade(False, reason="forgot the date")])
    assert "forgot the date; expected liquido, got bruto 0" in "\n".join(report_lines(ran))


def test_advice_says_when_nothing_shows_that_the_model_was_used():
    [advice] = advise(on_models(good(100)))
    assert (advice.switch, "No model call was seen in support" in advice.message) == (False, True)


def test_no_switch_is_advised_on_some_of_the_cases():
    [advice] = advise(on_models(good(3), options={"selection": Selection(ids=("servico-0",))}), filtered=True)
    assert (advice.switch, "left out" in advice.message) == (False, True)


def test_the_expected_value_is_said_once_when_extract_finds_nothing():
    text = "\n".join(report_lines(run_result([("sem total", "357,00")], graders=[number(extract=r"R\$ (\S+)")])))
    assert (text.count("357,00"), "got sem total" in text) == (1, True)


def test_one_case_is_shown_whole_and_folded_between_words(screen):
    [result] = run_result([(LONG, "900")]).results(None)
    assert f"Output {LONG}" in screen(case_lines("run", result), 80)
