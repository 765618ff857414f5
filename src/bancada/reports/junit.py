"""JUnit XML: a suite per eval, with a test for the verdict, one per gate rule and one per case."""

from __future__ import annotations

import html
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bancada.analysis.report import Notice, Report
from bancada.analysis.result import RunResult
from bancada.messages import tell
from bancada.records.trials import CaseResult
from bancada.reports import phrases
from bancada.reports.overview import case_status, causes_first, standing_of, title_of, worst_trial
from bancada.reports.text import escape_control, one_line

LONGEST_VALUE = 2000
LONGEST_MESSAGE = 10_000
MOST_REASONS = 20
MOST_PROPERTIES = 200
# GitLab refuses a file of 30 MB. Tests that pass and tests that do not each have their own room, so that neither can
# crowd out the other. Once those that do not pass have used `DETAIL_BYTES`, they keep only a short message.
PASSED_BYTES = 12_000_000
PROBLEM_BYTES = 15_000_000
DETAIL_BYTES = 6_000_000
# What XML forbids beyond the control characters, which `escape_control` spells out.
_FORBIDDEN = re.compile("[\ud800-\udfff\ufffe\uffff]")
# Beside a failure, these reasons still only mean that evidence is lacking, which JUnit calls an error.
_INCOMPLETE = {
    *(
        "unscored",
        "budget",
        "stale_baseline",
        "no_gate",
        "model_not_applied",
        "uncalibrated_judge",
        "untrusted_judge",
        "unpaired",
    ),
    *("no_model_calls", "unseen_calls", "suspect", "unapproved_change"),
}


class _Test(NamedTuple):
    group: str
    name: str
    # "failure", "error" or "skipped"; None for a pass.
    problem: str | None = None
    kind: str = ""
    message: str = ""
    detail: str = ""
    seconds: float = 0
    # It keeps its detail for as long as there is any room: the gate's tests, and a case that broke.
    important: bool = False


def render(run_results: Sequence[RunResult]) -> Iterator[bytes]:
    """The file in pieces. The counts open it, so the tests wait on disk until all are counted."""
    all_cases = sum(run_result.run.cases for run_result in run_results) or 1
    with tempfile.TemporaryFile() as waiting:
        suites: list[tuple[RunResult, Counter[str], int]] = []
        taken: set[str] = set()
        for run_result in run_results:
            title, start = title_of(run_result, run_results), waiting.tell()
            # Mostly by its size, and enough for a small eval beside a huge one.
            share = 0.9 * run_result.run.cases / all_cases + 0.1 / len(run_results)
            suite = _Suite(title, f"{title}: " if len(run_results) > 1 else "", share, taken)
            waiting.writelines(suite.elements(_allowed(_tests(run_result), run_result.report)))
            suites.append((run_result, suite.counts, waiting.tell() - start))
        totals = _counts(sum((counts for _, counts, _ in suites), Counter()))
        yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="bancada" {totals}>\n'.encode()
        waiting.seek(0)
        for run_result, counts, size in suites:
            yield _opening(run_result, title_of(run_result, run_results), counts).encode()
            for done in range(0, size, 65_536):
                yield waiting.read(min(65_536, size - done))
            yield b"  </testsuite>\n"
    yield b"</testsuites>\n"


class _Suite:
    """One eval's tests, within its share of the file's room."""

    def __init__(self, title: str, prefix: str, share: float, taken: set[str]) -> None:
        self.title, self.prefix, self.share, self.taken = title, prefix, share, taken
        self.counts: Counter[str] = Counter()

    def elements(self, tests: Iterator[_Test]) -> Iterator[bytes]:
        """The first test always fits. Those that do not are counted in one test for each outcome."""
        passed_bytes = problem_bytes = 0
        left_out: Counter[str | None] = Counter()
        for test in tests:
            if test.problem is None and passed_bytes < PASSED_BYTES * self.share:
                element = self._element(test)
                passed_bytes += len(element)
                yield element
            elif test.problem and problem_bytes < PROBLEM_BYTES * self.share:
                whole = test.important or problem_bytes < DETAIL_BYTES * self.share
                element = self._element(test if whole else test._replace(message=one_line(test.message, 60), detail=""))
                problem_bytes += len(element)
                yield element
            else:
                left_out[test.problem] += 1
        for problem, n in left_out.items():
            message = tell("report.tests_left_out", n=n)
            yield self._element(_Test("cases", f"left out: {problem or 'passed'}", problem, "left_out", message))

    def _element(self, test: _Test) -> bytes:
        self.counts[test.problem or "passed"] += 1
        return _testcase(test, self.title, _unique(_attribute(self.prefix + test.name), self.taken)).encode()


def _allowed(tests: Iterator[_Test], report: Report) -> Iterator[_Test]:
    """What the gate allows is skipped: one failure or error makes Jenkins call the build unstable."""
    blocks = report.verdict != "pass" and not report.benchmark
    return (test._replace(problem="skipped") if test.problem and not blocks else test for test in tests)


def _tests(run_result: RunResult) -> Iterator[_Test]:
    report = run_result.report
    if standing_of(report) == "not_gated":
        said = f"{phrases.standing_word('not_gated').upper()}: {phrases.why_not_gated(report)}"
        yield _Test("gate", "gate: verdict", "skipped", message=said, important=True)
    else:
        reasons, following, _ = causes_first(report)
        problem = "failure" if report.verdict == "fail" else "error"
        yield _gate_test("verdict", problem, report.verdict, [*reasons, *following])
    rules = _rules(run_result)
    for (code, subject), reasons in rules.items():
        problem = "error" if report.verdict == "incomplete" or code in _INCOMPLETE else "failure"
        yield _gate_test(f"{code} ({subject})" if subject else code, problem, code, reasons)
    broken = set(report.comparison.broken if report.comparison else ())
    any_critical = False
    for result in run_result.results(None):
        any_critical |= result.case.critical
        yield _case(result)._replace(important=result.case.id in broken)
    if any_critical and ("critical_case", None) not in rules:
        yield _Test("gate", "gate: critical_case")


def _gate_test(name: str, problem: str, kind: str, reasons: Sequence[Notice]) -> _Test:
    """It passes if there is no reason against it."""
    said = [one_line(phrases.message_of(reason), LONGEST_VALUE) for reason in reasons[:MOST_REASONS]]
    if len(reasons) > len(said):
        said.append(tell("report.and_more", n=len(reasons) - len(said)))
    return _Test("gate", f"gate: {name}", problem if said else None, kind, " ".join(said[:3]), "\n".join(said), 0, True)


def _rules(run_result: RunResult) -> dict[tuple[str, str | None], list[Notice]]:
    """Each rule that was applied, by its code and what it is about, with the reasons that it gave."""
    report, gate = run_result.report, run_result.run.gate
    applied = {
        "regression": gate.regressions and report.comparison is not None and report.comparison.paired > 0,
        "overall_floor": gate.overall is not None and report.overall.scored > 0,
        "score_floor": gate.score is not None and report.overall.scored > 0,
        "too_few_cases": bool(gate.min_cases or gate.categories),
        "weak_category": any(rate.floor is None for rate in report.categories.values() or [report.overall]),
        "cost": (gate.cost_per_trial, gate.cost_rise) != (None, None) and report.usage.cost_per_trial is not None,
        "latency": gate.p95_seconds is not None and report.usage.p95_seconds is not None,
        "crashes": True,
        "unscored": True,
    }
    rules: dict[tuple[str, str | None], list[Notice]] = {(code, None): [] for code, holds in applied.items() if holds}
    floors = (("category_floor", report.categories), ("grader_floor", report.graders), ("field_floor", report.fields))
    for code, rates in floors:
        rules |= {(code, name): [] for name, rate in rates.items() if rate.floor is not None and rate.scored}
    for reason in report.reasons:
        subjects = {"category_floor": reason.category, "grader_floor": reason.grader, "field_floor": reason.field}
        rules.setdefault((reason.code, subjects.get(reason.code)), []).append(reason)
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
    kind = "" if test.problem == "skipped" else f' type="{_attribute(test.kind)}"'
    inside = f'<{test.problem}{kind} message="{_attribute(test.message)}">{_text(test.detail)}</{test.problem}>'
    return f"{opening}>\n      {inside}\n    </testcase>\n"


def _properties(report: Report) -> list[tuple[str, object]]:
    facts: list[tuple[str, object]] = [("verdict", report.verdict), ("run", report.run), ("version", report.version)]
    facts += [("rate", report.overall.rate), ("gated", str(standing_of(report) != "not_gated").lower())]
    if report.comparison:
        facts += [("accepted", f"{each.date}: {each.reason}") for each in report.comparison.accepted]
    for kind, rates in (("grader", report.graders), ("field", report.fields)):
        for name, rate in rates.items():
            facts += [(f"{kind}.{name}.{figure}", getattr(rate, figure)) for figure in ("rate", "score", "before")]
    for column, slices in report.slices.items():
        facts += [(f"by.{column}.{value}.rate", rate.rate) for value, rate in slices.items()]
    return [(name, fact) for name, fact in facts if fact is not None][:MOST_PROPERTIES]


def _opening(run_result: RunResult, title: str, counts: Counter[str]) -> str:
    report = run_result.report
    properties = "".join(
        f'      <property name="{_attribute(name, 200)}" value="{_attribute(str(fact), 500)}"/>\n'
        for name, fact in _properties(report)
    )
    return (
        f'  <testsuite name="{_attribute(title)}" {_counts(counts)} skipped="{counts["skipped"]}" '
        f'time="{report.seconds or 0:.3f}" timestamp="{_attribute(report.started.removesuffix("Z"))}">\n'
        f"    <properties>\n{properties}    </properties>\n"
    )


def _counts(counts: Counter[str]) -> str:
    return f'tests="{counts.total()}" failures="{counts["failure"]}" errors="{counts["error"]}"'


def _text(text: str) -> str:
    return html.escape(_FORBIDDEN.sub("\ufffd", escape_control(text)))


def _attribute(text: str, most: int = LONGEST_MESSAGE) -> str:
    return _text(one_line(text, most))
