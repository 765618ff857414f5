"""One grader applied to one output. Whatever it does becomes a stored grade, except for `Halt`."""

from __future__ import annotations

from msgspec.structs import replace

from bancada.errors import Halt, Unscored
from bancada.graders.base import PASSED, Detailed, Grader, Sample, cause_of, score_of
from bancada.graders.function import judges_called
from bancada.messages import Message, say
from bancada.privacy.secrets import redact
from bancada.records.grades import Grade, GradeRecord
from bancada.values import to_jsonable

MAX_REASON = 2000


def apply(name: str, grader: Grader, sample: Sample) -> GradeRecord:
    if not grader.blocking:
        # None of the user's code runs, so no judge is called.
        return _applied(name, grader, sample)
    judges: list[str] = []
    before = judges_called.set(judges)
    try:
        return _with_judges(_applied(name, grader, sample), judges)
    finally:
        judges_called.reset(before)


def _applied(name: str, grader: Grader, sample: Sample) -> GradeRecord:
    try:
        return _stored(name, grader.apply(sample))
    except (Halt, KeyboardInterrupt):
        raise
    except BaseException as error:
        # Also `sys.exit()` and `pytest.fail()`, which are not `Exception`s.
        return _broken(name, error)


async def apply_async(name: str, grader: Grader, sample: Sample) -> GradeRecord:
    import asyncio

    judges: list[str] = []
    before = judges_called.set(judges)
    try:
        record = _stored(name, await grader.agrade(sample))
    except (Halt, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling():
            raise
        record = _broken(name, error)
    judges_called.reset(before)
    return _with_judges(record, judges)


def _with_judges(record: GradeRecord, judges: list[str]) -> GradeRecord:
    return replace(record, judges=tuple(dict.fromkeys(judges))) if judges else record


def _stored(name: str, grade: Grade) -> GradeRecord:
    if grade is PASSED:
        return GradeRecord(name, "passed", 1.0)
    reason = grade.reason and to_jsonable(grade.reason[:MAX_REASON])
    if not isinstance(grade, Detailed):
        return GradeRecord(name, "passed" if grade.passed else "failed", score_of(grade), reason)
    return GradeRecord(
        name,
        "passed" if grade.passed else "failed",
        score_of(grade),
        reason,
        grade.labels,
        grade.fields,
        # The parameters would hold what was just taken out of the reason.
        said=grade.said if reason == grade.reason else None,
        steps=() if grade.passed else grade.steps,
        saw_calls=grade.saw_calls,
    )


def _broken(name: str, error: BaseException) -> GradeRecord:
    if isinstance(error, Unscored):
        cause = cause_of(error)
    else:
        cause = say("grades.raised", error=f"{type(error).__name__}: {error}".rstrip(": "))
    reason = to_jsonable(redact(str(cause))[:MAX_REASON])
    said = cause if isinstance(cause, Message) and str(cause) == reason else None
    return GradeRecord(name, "unscored", reason=reason, said=said)
