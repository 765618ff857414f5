"""A change of format as the one cause of a run's failures."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from bancada.analysis.gate import GateResult
from bancada.analysis.measures import FIELD, GRADER
from bancada.analysis.report import Notice
from bancada.analysis.wording import command, in_percent
from bancada.messages import say
from bancada.records.format_break import FormatBreak
from bancada.records.runs import Run

# The reasons that count failed cases, whatever made them fail.
_FROM_FAILED_CASES = {
    "regression",
    "suspect",
    "overall_floor",
    "category_floor",
    "grader_floor",
    "field_floor",
    "score_floor",
    "weak_category",
    "critical_case",
}


def format_notice(run: Run, found: FormatBreak) -> Notice:
    line = found.yaml if (run.eval_file or "").endswith((".yaml", ".yml")) else found.line
    code = "gate.format_break_at_most" if found.at_most else "gate.format_break"
    said = say(code, n=len(found.cases), line=line, rate=in_percent(found.rate), command=command(run, "regrade"))
    return Notice.of("format_break", said, cases=found.cases, fix=found.fix, line=line, rate=found.rate)


def marked_as_following(gate_result: GateResult, reasons: Sequence[Notice], found: FormatBreak) -> list[Notice]:
    """The reasons, with `follows` set on each whose failed cases mostly hold the right answer in the new format."""
    wrapped = set(found.cases)
    marked = []
    for reason in reasons:
        failed = _failed_cases(gate_result, reason, found) if reason.code in _FROM_FAILED_CASES else []
        follows = 2 * len(wrapped.intersection(failed)) > len(failed)
        marked.append(structs.replace(reason, follows="format_break") if follows else reason)
    return marked


def _failed_cases(gate_result: GateResult, reason: Notice, found: FormatBreak) -> list[str]:
    """Those that the reason rests on. None if it is about a grader that the new format does not explain."""
    cases, tally = gate_result.input.cases, gate_result.input.tally
    if reason.grader is not None and reason.grader != found.grader:
        return []
    if reason.field is not None and tally.grader_of.get(FIELD + reason.field) != GRADER + found.grader:
        return []
    if reason.cases:
        return reason.cases
    positions = gate_result.groups.get(reason.category or "", range(len(cases)))
    return [cases[position].id for position in positions if tally.passed[position] < tally.scored[position]]
