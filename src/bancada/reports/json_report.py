"""A run as one line of JSON, written case by case so that a large run never sits in memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from bancada.analysis.pairwise import PairwiseResult
from bancada.analysis.result import RunResult
from bancada.records.cases import graders_as_data
from bancada.records.grades import GradeRecord
from bancada.records.trials import CaseResult, Trial

_DETAILS = ("said", "labels", "saw_calls", "judges", "guard")
_encode = msgspec.json.Encoder().encode


def json_pieces(
    run_result: RunResult, extra: Mapping[str, Any] | None = None, only: str | None = None
) -> Iterator[bytes]:
    """The object in pieces. It holds all that is needed to read the run back.

    Args:
        run_result: The run.
        extra: Keys to add to the object.
        only: The id of the one case to leave in it.
    """
    added = {"settings": run_result.run, "masked": False, **(extra or {})}
    yield _encode(run_result.report)[:-1] + b"," + _encode(added)[1:-1] + b',"cases":['
    for index, result in enumerate(run_result.results(None if only is None else [only])):
        yield (b"," if index else b"") + _encode(case_json(result))
    if isinstance(run_result, PairwiseResult):
        from bancada.reports.pairwise import pair_json

        yield b'],"pairs":['
        for index, pair in enumerate(run_result.pairs(None)):
            yield (b"," if index else b"") + _encode(pair_json(pair))
    yield b"]}\n"


def as_dict(run_result: RunResult) -> dict[str, Any]:
    return msgspec.json.decode(b"".join(json_pieces(run_result)), type=dict[str, Any])


def case_json(result: CaseResult) -> dict[str, Any]:
    case = result.case
    return {
        "id": case.id,
        "hash": result.hash,
        "category": case.category,
        "critical": case.critical,
        "input": case.input,
        "file": case.file.name if case.file else None,
        "expected": case.expected,
        "extra": case.extra,
        "graders": graders_as_data(case.graders),
        "rate": result.rate,
        "trials": [_trial(trial) for trial in result.trials],
        "reruns": [{"phase": trial.phase, **_trial(trial)} for trial in result.reruns],
    }


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        "number": trial.number,
        "status": trial.status,
        "score": trial.score,
        "answered": trial.answered,
        "output": trial.output,
        "error": trial.error,
        "grades": [_grade(grade) for grade in trial.grades],
        "grade_details": [_details(grade) for grade in trial.grades],
        "seconds": trial.seconds,
        "cut_off": trial.cut_off,
        "truncated": trial.truncated,
        "context": trial.context,
        "calls": [_whole(call) for call in trial.calls],
        "judge_calls": [_whole(call) for call in trial.judge_calls],
        "aside_calls": [_whole(call) for call in trial.aside_calls],
        "steps": [_whole(step) for step in trial.steps],
        "ended": trial.ended,
        "tools_shown": trial.tools_shown,
        "teardown_error": trial.teardown_error,
    }


def _grade(grade: GradeRecord) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "grader": grade.grader,
        "status": grade.status,
        "score": grade.score,
        "reason": grade.reason,
    }
    if grade.fields:
        shown["fields"] = grade.fields
    if grade.steps:
        shown["steps"] = grade.steps
    return shown


def _details(grade: GradeRecord) -> dict[str, Any]:
    """What only Bancada needs, to read the report back as a run."""
    return {name: value for name in _DETAILS if (value := getattr(grade, name)) not in (None, ())}


def _whole(record: msgspec.Struct) -> dict[str, Any]:
    """With every key: the store leaves out defaults, but here what is unknown is null."""
    fields = msgspec.structs.asdict(record)
    return {name: _whole(value) if isinstance(value, msgspec.Struct) else value for name, value in fields.items()}
