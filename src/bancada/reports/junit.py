"""JUnit XML: a suite per eval, with a test for the verdict, one per gate rule and one per case."""

from __future__ import annotations

import html
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bancada.analysis.result import RunResult
from bancada.records.trials import CaseResult
from bancada.reports import phrases
from bancada.reports.overview import case_status, title_of, worst_trial
from bancada.reports.text import escape_control, one_line

LONGEST_VALUE = 2000
LONGEST_MESSAGE = 10_000
# What XML forbids beyond the control characters, which `inert` spells out.
_FORBIDDEN = re.compile("[\ud800-\udfff\ufffe\uffff]")
# The reasons that make a run incomplete, which JUnit calls an error. All others are failures.
_GAPS = {
    "unscored",
    "stale_baseline",
    "model_not_applied",
    "budget",
    "no_gate",
    "uncalibrated_judge",
    "untrusted_judge",
}


class _Test(NamedTuple):
    group: str
    name: str
    # "failure" or "error"; None for a pass.
    problem: str | None = None
    kind: str = ""
    message: str = ""
    detail: str = ""
    seconds: float = 0


def render(run_results: Sequence[RunResult]) -> Iterator[bytes]:
    # The counts open the document, so the tests wait on disk until all are counted.
    with tempfile.TemporaryFile() as waiting:
        suites: list[tuple[RunResult, Counter[str], int]] = []
        taken: set[str] = set()
        for run_result in run_results:
            title, start = title_of(run_result, run_results), waiting.tell()
            counts: Counter[str] = Counter()
            for test in _tests(run_result):
                # A benchmark never fails a build.
                problem = "skipped" if test.problem and run_result.report.benchmark else test.problem
                name = _unique(_attribute(f"{title}: {test.name}" if len(run_results) > 1 else test.name), taken)
                waiting.write(_testcase(test._replace(problem=problem), title, name).encode())
                counts[problem or "passed"] += 1
            suites.append((run_result, counts, waiting.tell() - start))
        totals = _counts(sum((counts for _, counts, _ in suites), Counter()))
        yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="bancada" {totals}>\n'.encode()
        waiting.seek(0)
        for run_result, counts, size in suites:
            yield _opening(run_result, title_of(run_result, run_results), counts).encode()
            for done in range(0, size, 65_536):
                yield waiting.read(min(65_536, size - done))
            yield b"  </testsuite>\n"
    yield b"</testsuites>\n"


def _tests(run_result: RunResult) -> Iterator[_Test]:
    report = run_result.report
    problem = {"pass": None, "fail": "failure", "incomplete": "error"}[report.verdict]
    reasons = [reason.message for reason in report.reasons]
    yield _Test("gate", "gate: verdict", problem, report.verdict, " ".join(reasons[:3]), "\n".join(reasons))
    rules = _rules(run_result)
    for (code, category), messages in rules.items():
        problem = None if not messages else "error" if code in _GAPS else "failure"
        name = f"gate: {code}" + (f" ({category})" if category else "")
        yield _Test("gate", name, problem, code, " ".join(messages[:3]), "\n".join(messages))
    any_critical = False
    for result in run_result.results(None):
        any_critical |= result.case.critical
        yield _case(result)
    if any_critical and ("critical_case", None) not in rules:
        yield _Test("gate", "gate: critical_case")


def _rules(run_result: RunResult) -> dict[tuple[str, str | None], list[str]]:
    """Each rule that was applied, with the reasons that it gave."""
    report, gate = run_result.report, run_result.run.gate
    applied = {
        "regression": gate.regressions and report.comparison is not None and report.comparison.paired > 0,
        "overall_floor": gate.overall is not None,
        "score_floor": gate.score is not None,
        "too_few_cases": bool(gate.min_cases or gate.categories),
        "weak_category": any(rate.floor is None for rate in report.categories.values() or [report.overall]),
        "crashes": True,
        "unscored": True,
    }
    rules: dict[tuple[str, str | None], list[str]] = {(code, None): [] for code, holds in applied.items() if holds}
    rules |= {("category_floor", name): [] for name, rate in report.categories.items() if rate.floor is not None}
    for reason in report.reasons:
        category = reason.category if reason.code == "category_floor" else None
        rules.setdefault((reason.code, category), []).append(reason.message)
    return rules


def _case(result: CaseResult) -> _Test:
    case, trial, status = result.case, worst_trial(result), case_status(result)
    group, seconds = case.category or "cases", sum(each.seconds or 0 for each in result.trials)
    if status == "passed":
        return _Test(group, case.id, seconds=seconds)
    facts = {
        "input": case.input,
        "file": case.file and case.file.name,
        "expected": case.expected,
        "output": trial and trial.output,
        "error": trial and trial.error,
        "trials": ", ".join(each.status for each in result.trials) or None,
        "re-runs": ", ".join(each.status for each in result.reruns) or None,
    }
    detail = "\n".join(f"{name}: {one_line(fact, LONGEST_VALUE)}" for name, fact in facts.items() if fact is not None)
    problem = "failure" if status == "failed" else "error"
    return _Test(group, case.id, problem, status, phrases.what_happened(result, trial, 300), detail, seconds)


def _unique(name: str, taken: set[str]) -> str:
    """GitLab keeps one test of each name, and the one that it drops may be the failure."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name} ({number})"
    taken.add(free)
    return free


def _testcase(test: _Test, title: str, name: str) -> str:
    classname = _attribute(f"{title}.{test.group}")
    opening = f'    <testcase classname="{classname}" name="{name}" time="{test.seconds:.3f}"'
    if test.problem is None:
        return f"{opening}/>\n"
    kind = "" if test.problem == "skipped" else f' type="{test.kind}"'
    inside = f'<{test.problem}{kind} message="{_attribute(test.message)}">{_text(test.detail)}</{test.problem}>'
    return f"{opening}>\n      {inside}\n    </testcase>\n"


def _opening(run_result: RunResult, title: str, counts: Counter[str]) -> str:
    report = run_result.report
    facts = {"verdict": report.verdict, "run": report.run, "version": report.version, "rate": report.overall.rate}
    properties = "".join(
        f'      <property name="{name}" value="{_attribute(str(fact))}"/>\n'
        for name, fact in facts.items()
        if fact is not None
    )
    return (
        f'  <testsuite name="{_attribute(title)}" {_counts(counts)} skipped="{counts["skipped"]}" '
        f'time="{report.seconds or 0:.3f}" timestamp="{report.started.removesuffix("Z")}">\n'
        f"    <properties>\n{properties}    </properties>\n"
    )


def _counts(counts: Counter[str]) -> str:
    return f'tests="{counts.total()}" failures="{counts["failure"]}" errors="{counts["error"]}"'


def _text(text: str) -> str:
    return html.escape(_FORBIDDEN.sub("\ufffd", escape_control(text)))


def _attribute(text: str) -> str:
    return _text(one_line(text, LONGEST_MESSAGE))
