"""What the graders that hold one other grader have in common."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bancada.graders.base import Grader, Sample
from bancada.records.cases import Case
from bancada.records.grades import Grade

if TYPE_CHECKING:
    from bancada.models.model import Model

_INHERITED = (
    "needs_expected", "needs_state", "blocking", "is_async", "is_judge", "always", "model_calls", "variables",
    "sources", "revision",
)  # fmt: skip


class Wrapper(Grader):
    """It needs what the inner grader needs. A kind overrides `revised` and `identity`."""

    reads = "whole"
    # It passes what the inner grader fails.
    inverts = False

    def __init__(self, inner: Grader) -> None:
        self.name = inner.name
        self._hold(inner)

    def _hold(self, inner: Grader) -> Self:
        self.inner = inner
        for name in _INHERITED:
            setattr(self, name, getattr(inner, name))
        return self

    def bound(self, folder: Path) -> Self:
        return copy.copy(self)._hold(self.inner.bound(folder))

    def with_judge_model(self, model: Callable[[], Model]) -> Self:
        return copy.copy(self)._hold(self.inner.with_judge_model(model))

    def field_names(self, case: Case) -> set[str]:
        return self.inner.field_names(case)

    def check(self, case: Case) -> None:
        self.inner.check(case)

    def check_together(self, cases: Sequence[Case]) -> None:
        self.inner.check_together(cases)

    @property
    def learnt(self) -> Any:
        return self.inner.learnt

    @learnt.setter
    def learnt(self, value: Any) -> None:
        self.inner.learnt = value

    def check_access(self) -> None:
        self.inner.check_access()

    def grade(self, sample: Sample) -> Grade:
        return self.revised(self.inner.apply(sample), sample)

    async def agrade(self, sample: Sample) -> Grade:
        return self.revised(await self.inner.agrade(sample), sample)

    async def aclose(self) -> None:
        await self.inner.aclose()

    def revised(self, grade: Grade, sample: Sample) -> Grade:
        """Its own grade, given the inner grader's."""
        return grade
