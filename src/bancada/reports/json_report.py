"""A run as one line of JSON, written case by case so that a large run never sits in memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from bancada.analysis.result import RunResult
from bancada.records.grades import GradeRecord
from bancada.records.trials import CaseResult, Trial

_encode = msgspec.json.Encoder().encode


def json_pieces(
    run_result: RunResult, extra: Mapping[str, Any] | None = None, only: str | None = None
) -> Iterator[bytes]:
    """`extra` adds keys to the object, and `only` leaves one case in it."""
    yield _encode(run_result.report)[:-1] + (b"," + _encode(extra)[1:-1] if extra else b"") + b',"cases":['
    for index, result in enumerate(run_result.results(None if only is None else [only])):
        yield (b"," if index else b"") + _encode(case_json(result))
    yield b"]}\n"


def as_dict(run_result: RunResult) -> dict[str, Any]:
    return msgspec.json.decode(b"".join(json_pieces(run_result)), type=dict[str, Any])


def case_json(result: CaseResult) -> dict[str, Any]:
    case = result.case
    return {
        "id": case.id,
        "category": case.category,
        "critical": case.critical,
        "input": case.input,
        "file": case.file.name if case.file else None,
        "expected": case.expected,
        "rate": result.rate,
        "trials": [_trial(trial) for trial in result.trials],
        "reruns": [{"phase": trial.phase, **_trial(trial)} for trial in result.reruns],
    }


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        "status": trial.status,
        "output": trial.output,
        "error": trial.error,
        "grades": [_grade(grade) for grade in trial.grades],
        "seconds": trial.seconds,
        "cut_off": trial.cut_off,
        "truncated": trial.truncated,
        "context": trial.context,
        "calls": [_whole(call) for call in trial.calls],
        "judge_calls": [_whole(call) for call in trial.judge_calls],
    }


def _grade(grade: GradeRecord) -> dict[str, Any]:
    shown = {"grader": grade.grader, "status": grade.status, "score": grade.score, "reason": grade.reason}
    return {**shown, "fields": grade.fields} if grade.fields else shown


def _whole(record: msgspec.Struct) -> dict[str, Any]:
    """With every key: the store leaves out defaults, but here what is unknown is null."""
    fields = msgspec.structs.asdict(record)
    return {name: _whole(value) if isinstance(value, msgspec.Struct) else value for name, value in fields.items()}
