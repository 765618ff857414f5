"""Runs and cases as the HTML report and the web app show them.

Values leave here as text: a browser would round an invoice's 44-digit key if it came as a number.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from bancada.analysis.report import Comparison, Notice
from bancada.analysis.result import RunResult
from bancada.analysis.slices import cell_values
from bancada.analysis.word_diff import Piece, word_diff
from bancada.graders.reading.picking import structured
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord
from bancada.records.trials import CaseResult, Trial
from bancada.reports import transcript
from bancada.reports.overview import advice_on_thin, standing_of, worst_trial
from bancada.reports.page_calls import (
    CaseTexts,
    Data,
    SharedParts,
    calls_data,
    present,
    step_data,
    text_of,
    turns_of,
)
from bancada.reports.page_words import worded
from bancada.values import as_text, to_jsonable

__all__ = ["Data", "brief_case", "run_data", "text_of", "turns_of", "whole_case", "whole_cases"]

# Characters of each text in a list of cases that opens them on request.
BRIEF = 5000
# A text up to this long is always marked. To mark all of a longer one would say nothing.
SHORT_TEXT = 200

_Said = TypeVar("_Said", Notice, Comparison)


def run_data(run_result: RunResult) -> Data:
    """The report with its sentences in every language, and the settings that the page shows."""
    run, report = run_result.run, run_result.report
    advice = advice_on_thin(report)
    return {
        "report": replace(
            report,
            reasons=list(map(_in_every_language, report.reasons)),
            warnings=list(map(_in_every_language, report.warnings)),
            comparison=report.comparison and _in_every_language(report.comparison),
        ),
        "standing": standing_of(report),
        "gate": run.gate,
        "advice_on_thin": advice and worded(advice, str(advice)),
        "place": run.place,
        "filtered": run.filtered,
    }


def _in_every_language(record: _Said) -> _Said:
    return replace(record, message=worded(record.said, record.message), said=None)


def brief_case(result: CaseResult) -> Data:
    """Enough for a row in a table: the worst trial alone, without its steps and calls."""
    worst = worst_trial(result)
    data = _case(result, worst, BRIEF)
    data["trials"] = [] if worst is None else [_trial(worst, BRIEF)]
    return data


def whole_cases(run_result: RunResult, parts: SharedParts) -> Iterator[Data]:
    """Every case of a run, in full. What they repeat goes into `parts`."""
    report = run_result.report
    broken = report.comparison.broken if report.comparison else []
    failed = list(dict.fromkeys([*broken, *report.failed]))[: transcript.MOST_BESIDE_EARLIER]
    passed = transcript.passed_earlier(run_result, run_result.results(failed)) if run_result.earlier else {}
    for result in run_result.results(None):
        yield whole_case(result, parts, passed.get(result.case.id), run_result.earlier_run)


def whole_case(
    result: CaseResult, parts: SharedParts | None = None, passed: Trial | None = None, passed_in: str | None = None
) -> Data:
    """A case with every trial, step and call.

    Args:
        result: The case and its trials.
        parts: Where to keep what other cases repeat. Without it, such parts are written in place.
        passed: A passing trial of an earlier run, to read the case beside.
        passed_in: That run's id.
    """
    case, worst, texts = result.case, worst_trial(result), CaseTexts(parts)
    data = _case(result, worst)
    data["trials"] = [_whole_trial(trial, case.expected, texts) for trial in (*result.trials, *result.reruns)]
    data["worst"] = next((index for index, trial in enumerate(result.trials) if trial is worst), 0)
    if passed is not None:
        # Search reads only the texts before `first_text`, which are this run's.
        first_text = len(texts.places)
        data["earlier"] = {"run": passed_in, "first_text": first_text, "trial": _whole_trial(passed, None, texts)}
    return data | present(
        turns=turns_of(case.input), input_in_transcript=transcript.shows_input(case, worst), texts=list(texts.places)
    )


def _case(result: CaseResult, worst: Trial | None, limit: int | None = None) -> Data:
    case, statuses = result.case, [trial.status for trial in result.trials]
    passed, scored = statuses.count("passed"), len(statuses) - statuses.count("unscored")
    if worst is None:
        state = "pending"
    elif not passed:
        state = worst.status
    else:
        state = "passed" if passed == scored else "flaky"
    data: Data = {
        "id": case.id,
        "input": text_of(transcript.readable_input(case, worst), limit),
        "expected": text_of(case.expected, limit),
        "state": state,
        "passed": passed,
        "scored": scored,
        "category": case.category,
        "critical": case.critical,
        "file": case.file and case.file.name,
    }
    if columns := transcript.other_columns(case, worst):
        data["extra"] = [_cell(case, name, limit) for name, value in columns.items() if value not in (None, "", [])]
    if passed < scored:
        data["missed"] = list(dict.fromkeys(_missed_measures(result)))
    return data


def _cell(case: Case, column: str, limit: int | None) -> tuple[Any, ...]:
    """A column's name and text and, where they are not just that text, the values that the case counts under."""
    text, values = as_text(case.extra[column]), cell_values(case, column)
    if values == [text]:
        return column, text[:limit]
    return column, text[:limit], [value[:SHORT_TEXT] for value in values]


def _missed_measures(result: CaseResult) -> Iterator[str]:
    for grade in (grade for trial in result.trials for grade in trial.grades if grade.status == "failed"):
        yield f"grader:{grade.grader}"
        yield from (f"field:{name}" for name, right in (grade.fields or {}).items() if not right)


def _trial(trial: Trial, limit: int | None = None) -> Data:
    output = text_of(transcript.short_output(trial), limit)
    return {
        "status": trial.status,
        "output": "null" if output is None and trial.answered else output,
        "grades": list(map(_grade, trial.grades)),
        "error": text_of(trial.error, limit),
    }


def _grade(grade: GradeRecord) -> list[Any]:
    data = [grade.grader, grade.status, grade.score, worded(grade.said, grade.reason)]
    return [*data, grade.steps] if grade.steps else data


def _whole_trial(trial: Trial, expected: Any, texts: CaseTexts) -> Data:
    data = _trial(trial)
    steps = transcript.steps_to_read(trial)
    fields = _fields(expected, trial)
    in_transcript = transcript.shows_output(trial)
    # What a conversation is expected to do is seldom a text to compare its last reply with.
    comparable = expected is not None and not fields and (isinstance(expected, str) or not in_transcript)
    marks = None
    if trial.status == "failed" and comparable:
        marks = marked_difference(text_of(expected) or "", data["output"] or "")
    return data | present(
        phase=trial.phase != "first" and trial.phase,
        seconds=trial.seconds and round(trial.seconds, 4),
        cut_off=trial.cut_off,
        truncated=trial.truncated,
        fields=fields,
        marks=marks,
        steps=[step_data(place, step, texts) for place, step in steps],
        output_in_transcript=in_transcript and not (fields or marks),
        ended=trial.ended,
        teardown_error=trial.teardown_error,
        context=[texts.shared(text) for text in transcript.other_context(trial)],
        calls=calls_data(trial.calls, texts),
        judge_calls=calls_data(trial.judge_calls, texts),
        aside_calls=calls_data(trial.aside_calls, texts),
    )


def _fields(expected: Any, trial: Trial) -> list[Data]:
    """Each expected field beside the output's. The grader says which are right: 900,00 may well equal 900.0."""
    right = next((grade.fields for grade in trial.grades if grade.fields), None)
    if not right:
        return []
    wanted, got = to_jsonable(structured(expected)), to_jsonable(structured(trial.output))
    if not isinstance(wanted, dict) or not isinstance(got, dict) or not wanted.keys() & got.keys():
        return []
    rows = []
    for name, value in wanted.items():
        parts = [passed for path, passed in right.items() if path == name or path.startswith(f"{name}.")]
        sides = text_of(value), text_of(got.get(name))
        marks = None if all(parts) else marked_difference(sides[0] or "", sides[1] or "")
        rows.append(
            {"name": name, "expected": sides[0], "output": sides[1], "right": all(parts) if parts else None}
            | present(marks=marks)
        )
    return rows


def marked_difference(expected: str, output: str) -> list[Piece] | None:
    """Where the output differs from the expected value. A long text that shares no word with the other has no marks."""
    pieces = word_diff(expected, output)
    shares_a_word = any(character.isalnum() for kind, text in pieces if kind == "same" for character in text)
    return pieces if shares_a_word or max(len(expected), len(output)) <= SHORT_TEXT else None
