"""An eval's graders taken together: checked once, then applied to each output."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from bancada.errors import Halt, InputError, Unscored
from bancada.graders.base import Detailed, Grader, Sample, as_grader, score_of
from bancada.graders.builtin.label import Label
from bancada.graders.wording import brief
from bancada.privacy.secrets import redact, without_keys
from bancada.records.cases import Case
from bancada.records.grades import Grade, GradeRecord, GraderInfo
from bancada.threads import in_thread
from bancada.values import as_text, digest, to_jsonable

MAX_REASON = 2000


class GraderSuite:
    """Grades come back in the order of the graders, though judges run last."""

    def __init__(self, graders: Sequence[Any], folder: Path) -> None:
        if not isinstance(graders, list | tuple):
            raise InputError("graders must be a list, as in graders=[exact()].")
        if not graders:
            raise InputError("graders is empty, so nothing would be checked. Add one, or leave it out for exact().")
        self.folder = folder
        bound = [as_grader(grader).bound(folder) for grader in graders]
        self.graders: dict[str, Grader] = dict(zip(_unique_names(bound), bound, strict=True))
        self.info = tuple(
            GraderInfo(name, digest(grader.identity()), without_keys(to_jsonable(repr(grader))), grader.is_judge)
            for name, grader in self.graders.items()
        )
        self.variables = frozenset(name for grader in bound for name in grader.variables)
        self.sources = [path for grader in bound for path in grader.sources]
        self.judge_calls = sum(grader.model_calls for grader in bound)
        self.is_async = any(grader.is_async for grader in bound)
        self.blocking = any(grader.blocking for grader in bound)
        self._label = next((grader for grader in bound if isinstance(grader, Label)), None)
        self.by_label = self._label is not None

    def label_of(self, case: Case) -> str | None:
        """The label that a case expects, as typed: the first under `any_of`, and the field's under `field`."""
        answers = self._label.accepted(case.expected) if self._label and case.expected is not None else []
        return as_text(answers[0]).strip() if answers else None

    def check(self, cases: Sequence[Case], where: Callable[[int], str], *, calls: bool = True) -> None:
        """Raise `InputError` for the first case that could not be graded, whatever the output.

        With `calls=False`, a judge needs no credentials.
        """
        for name, grader in self.graders.items():
            for position, case in enumerate(cases):
                if grader.needs_expected and case.expected is None:
                    others = f" Its other columns are: {brief(', '.join(case.extra), 100)}." if case.extra else ""
                    raise InputError(
                        f"{where(position)}: no expected value, and the grader {name} needs one. "
                        f'Fill it in, or name its column "expected".{others}'
                    )
                try:
                    grader.check(case)
                except InputError as error:
                    raise InputError(f"{where(position)}: {name}: {error}") from None
            grader.check_together(cases)
            if calls:
                grader.check_access()

    def grade(self, sample: Sample) -> tuple[GradeRecord, ...]:
        """For graders that are not `is_async`. It raises only `Halt`."""
        return tuple([_apply(name, grader, sample) for name, grader in self.graders.items()])

    async def agrade(
        self, sample: Sample, kept: Mapping[str, GradeRecord] = MappingProxyType({})
    ) -> tuple[GradeRecord, ...]:
        """For any graders. A judge with a grade in `kept` is not asked again. It raises only `Halt`."""
        grades: dict[str, GradeRecord] = {}
        for name, grader in sorted(self.graders.items(), key=lambda pair: pair[1].is_judge):
            if grader.is_judge and (blocker := next((g for g in grades.values() if g.status != "passed"), None)):
                grades[name] = GradeRecord(name, "skipped", reason=f"{blocker.grader} did not pass")
            elif grader.is_judge and name in kept:
                grades[name] = kept[name]
            elif grader.is_async:
                grades[name] = await _aapply(name, grader, sample)
            elif grader.blocking:
                grades[name] = await _apply_in_thread(name, grader, sample)
            else:
                grades[name] = _apply(name, grader, sample)
        return tuple(grades[name] for name in self.graders)

    async def aclose(self) -> None:
        for grader in self.graders.values():
            await grader.aclose()


def _unique_names(graders: list[Grader]) -> list[str]:
    names: list[str] = []
    seen: Counter[str] = Counter()
    for grader in graders:
        name = grader.name
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names


def _apply(name: str, grader: Grader, sample: Sample) -> GradeRecord:
    try:
        return _stored(name, grader.grade(sample))
    except (Halt, KeyboardInterrupt):
        raise
    except BaseException as error:
        # Also `sys.exit()` and `pytest.fail()`, which are not `Exception`s.
        return _broken(name, error)


async def _apply_in_thread(name: str, grader: Grader, sample: Sample) -> GradeRecord:
    return await in_thread(functools.partial(_apply, name, grader, sample))


async def _aapply(name: str, grader: Grader, sample: Sample) -> GradeRecord:
    import asyncio

    try:
        return _stored(name, await grader.agrade(sample))
    except (Halt, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling():
            raise
        return _broken(name, error)


def _stored(name: str, grade: Grade) -> GradeRecord:
    labels, fields = (grade.labels, grade.fields) if isinstance(grade, Detailed) else (None, None)
    reason = grade.reason and to_jsonable(grade.reason[:MAX_REASON])
    return GradeRecord(name, "passed" if grade.passed else "failed", score_of(grade), reason, labels, fields)


def _broken(name: str, error: BaseException) -> GradeRecord:
    cause = str(error) if isinstance(error, Unscored) else f"it raised {type(error).__name__}: {error}".rstrip(": ")
    return GradeRecord(name, "unscored", reason=to_jsonable(redact(cause)[:MAX_REASON]))
