"""An eval's graders taken together: checked once, then applied to each output."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from bancada.cases.foreign_checks import origin_of_graders
from bancada.errors import InputError, Unscored, did_you_mean
from bancada.graders.applying import apply, apply_async
from bancada.graders.base import Grader, Sample, require
from bancada.graders.builtin.exact import exact
from bancada.graders.builtin.label import Label
from bancada.graders.builtin.only import Only
from bancada.graders.case_graders import CaseGraders
from bancada.graders.function import as_grader
from bancada.graders.wording import brief
from bancada.messages import Message, say
from bancada.privacy.secrets import without_keys
from bancada.records.cases import Case
from bancada.records.gate import Gate
from bancada.records.grades import GradeRecord, GraderInfo
from bancada.threads import Caller, OnLoop, OnThread, run_here
from bancada.values import as_text, digest, to_jsonable

if TYPE_CHECKING:
    from bancada.models.model import Model

_NOTHING_KEPT: Mapping[str, GradeRecord] = MappingProxyType({})


class Learnt(NamedTuple):
    """What a suite found in the cases. A cluster's workers, which never see them all, are sent it."""

    info: tuple[GraderInfo, ...]
    is_async: bool
    blocking: bool
    stateful: frozenset[str]
    by_grader: dict[str, Any]


class GraderSuite:
    """Grades come back in the order of the graders, a case's own after the eval's, though judges run last.

    Args:
        graders: A list, a mapping that names them, or None for the default `exact()`.
        folder: Where their relative paths start.
        gate: The eval's gate. A judge with a floor is asked even when a rule has failed.
        judge_model: The model of the judges that name none.
    """

    def __init__(
        self,
        graders: Sequence[Any] | Mapping[str, Any] | None,
        folder: Path,
        *,
        gate: Gate | None = None,
        judge_model: str | None = None,
    ) -> None:
        self.folder = folder
        self._gate = gate or Gate()
        self._judge_model_name = judge_model
        self._judge_model: Model | None = None
        written = {name: self._bind(grader) for name, grader in _named([exact()] if graders is None else graders)}
        self._only = {name: grader for name, grader in written.items() if isinstance(grader, Only)}
        # The eval's own, by name and without `only`.
        self.graders = written | {name: grader.inner for name, grader in self._only.items()}
        self._conditions: dict[str, Callable[[Case], bool]] = {name: each.applies for name, each in self._only.items()}
        self.is_named = isinstance(graders, Mapping)
        self._is_default = graders is None
        if self._is_default:
            self._conditions["exact"] = lambda case: case.expected is not None or not case.graders
        self._own = CaseGraders(self._bind, written)
        self._digests = {name: digest(grader.identity()) for name, grader in self.graders.items()}
        self._partial = set(self._only)
        self.info = tuple(
            _info(name, self._digests[name], grader, partial=name in self._partial) for name, grader in written.items()
        )
        # The extra columns that enter each case's hash, and all that are read.
        self.variables = self.variables_of(self._digests.values())
        self.columns = frozenset(name for grader in written.values() for name in grader.variables)
        self.sources = [path for grader in written.values() for path in grader.sources]
        # The most that one trial needs.
        self.judge_calls = sum(grader.model_calls for grader in written.values())
        self.is_async = any(grader.is_async for grader in written.values())
        self.blocking = any(grader.blocking for grader in written.values())
        # The names of those that name `state`.
        self.stateful = frozenset(name for name, grader in written.items() if grader.needs_state)
        self._label = next((grader for grader in written.values() if isinstance(grader, Label)), None)
        self.by_label = self._label is not None

    @classmethod
    def of_cases_alone(cls, cases: Sequence[Case], folder: Path, where: Callable[[int], str]) -> GraderSuite:
        """A checked suite that applies only the graders which these cases bring, with no default."""
        suite = cls(None, folder)
        suite._conditions["exact"] = lambda _: False
        suite.add_cases(cases, where)
        suite.check(cases, where)
        return suite

    def _bind(self, grader: Grader) -> Grader:
        return grader.with_judge_model(self._shared_judge_model).bound(self.folder)

    def _shared_judge_model(self) -> Model:
        from bancada.models.opening import open_model

        if self._judge_model_name is None:
            raise InputError(
                'a judge has no model. Give the eval one, as in judge_model="anthropic/claude-haiku-4-5" '
                "(in YAML, `judge_model:`)."
            )
        self._judge_model = self._judge_model or open_model(self._judge_model_name, folder=self.folder)
        return self._judge_model

    def add_cases(self, cases: Sequence[Case], where: Callable[[int], str]) -> None:
        """Take in all of the eval's cases, once: their own graders join `info`.

        It raises `InputError` for a bad grader of a case, and for an `only` or a floor that names nothing.
        """
        by_name: dict[str, dict[int, Grader]] = defaultdict(dict)
        for position, case in enumerate(cases):
            try:
                for name, grader in self._own.of(case) if case.graders else ():
                    by_name[name][id(grader)] = grader
            except InputError as error:
                raise InputError(f"{where(position)}: {error}{origin_of_graders(case)}") from None
        for grader in self._only.values():
            grader.check_conditions(cases)
        if self._is_default and by_name:
            self._narrow_default(cases)
        self.info += tuple(self._own.info(name, graders.values()) for name, graders in sorted(by_name.items()))
        built = self._own.built()
        self.sources += dict.fromkeys(path for grader in built for path in grader.sources)
        self.is_async |= any(grader.is_async for grader in built)
        self.blocking |= any(grader.blocking for grader in built)
        self.stateful |= {name for name, graders in by_name.items() if any(g.needs_state for g in graders.values())}
        if any(info.judge and info.partial for info in self.info):
            self.judge_calls = max(map(self.judge_calls_for, cases))
        self._check_floors(cases)

    def _narrow_default(self, cases: Sequence[Case]) -> None:
        applies = set(map(self._conditions["exact"], cases))
        if False in applies:
            self._partial.add("exact")
            self.info = (replace(self.info[0], partial=True),) if True in applies else ()

    def _check_floors(self, cases: Sequence[Case]) -> None:
        names = [info.name for info in self.info]
        for name in self._gate.graders or ():
            require(name in names, f'Gate: there is no grader "{name}".{did_you_mean(str(name), names)}')
        fields = self.field_names(cases) if self._gate.fields else set()
        for name in self._gate.fields or ():
            hint = did_you_mean(str(name), fields) or " A floor on a field needs the grader fields(...)."
            require(name in fields, f'Gate: no case has the field "{name}".{hint}')

    def learnt(self) -> Learnt:
        by_grader = {name: grader.learnt for name, grader in self.graders.items()}
        return Learnt(self.info, self.is_async, self.blocking, self.stateful, by_grader)

    def learn(self, learnt: Learnt) -> None:
        """In place of `add_cases` and `check`, take over what another suite of the same eval found."""
        there = {info.name: info for info in learnt.info}
        self._partial |= {name for name in self.graders if name not in there or there[name].partial}
        own = [replace(info, partial=there[info.name].partial) for info in self.info if info.name in there]
        self.info = (*own, *(info for info in learnt.info if info.of_cases))
        self.is_async, self.blocking, self.stateful = learnt.is_async, learnt.blocking, learnt.stateful
        for name, grader in self.graders.items():
            grader.learnt = learnt.by_grader.get(name)

    def graders_for(self, case: Case) -> Mapping[str, Grader]:
        """The graders that apply to a case, by name."""
        if not case.graders and not self._only:
            return self.graders
        conditions = self._conditions
        graders = {
            name: each for name, each in self.graders.items() if name not in conditions or conditions[name](case)
        }
        graders.update(self._own.of(case))
        return graders

    def in_place_of(self, name: str, grader: Grader) -> Grader:
        """What to write so that another grader applies to the same cases as this one."""
        return self._only[name].around(grader) if name in self._only else grader

    def judge_calls_for(self, case: Case) -> int:
        return sum(grader.model_calls for grader in self.graders_for(case).values())

    def field_names(self, cases: Sequence[Case]) -> set[str]:
        return {name for case in cases for each in self.graders_for(case).values() for name in each.field_names(case)}

    def label_of(self, case: Case) -> str | None:
        """The label that a case expects, as typed: the first under `any_of`, and the field's under `field`."""
        answers = self._label.answers_of(case) if self._label and case.expected is not None else []
        return as_text(answers[0]).strip() if answers else None

    def variables_of(self, digests: Collection[str]) -> frozenset[str]:
        """The columns that cases' hashes would take in if the eval had only the graders with these digests."""
        shared = [
            each for name, each in self.graders.items() if name not in self._only and self._digests[name] in digests
        ]
        return frozenset(name for grader in shared for name in grader.variables)

    def guards(self, case: Case) -> tuple[str, ...]:
        """The digests of the partial graders that apply to a case, each with a hash of the columns that it reads."""
        if not case.graders and not self._partial:
            return ()
        partial = [(name, each) for name, each in self.graders_for(case).items() if self._is_partial(name)]
        return tuple(sorted({self._guard(name, grader, case) for name, grader in partial}))

    def keeps(self, case: Case, guard: str) -> bool:
        """Whether a guard, or a grader with this digest, still applies to the case."""
        for name, grader in self.graders_for(case).items():
            now = self._guard(name, grader, case)
            if guard in (now, now.partition(":")[0]):
                return True
        return False

    def _is_partial(self, name: str) -> bool:
        return name in self._partial or name not in self.graders

    def _guard(self, name: str, grader: Grader, case: Case) -> str:
        own = self._digests.get(name) or self._own.digest_of(grader)
        if not grader.variables:
            return own
        return f"{own}:{digest([to_jsonable(case.extra.get(column)) for column in sorted(grader.variables)], 8)}"

    def check(self, cases: Sequence[Case], where: Callable[[int], str], *, calls: bool = True) -> None:
        """Raise `InputError` for the first case that could not be graded, whatever the output.

        With `calls=False`, a judge needs no credentials.
        """
        cases_of: dict[Grader, list[Case]] = {grader: [] for grader in self.graders.values()}
        for position, case in enumerate(cases):
            try:
                graders = self.graders_for(case)
                require(bool(graders), "no grader applies to this case, so nothing would be checked. Give it one.")
                for name, grader in graders.items():
                    _check_case(name, grader, case)
                    cases_of.setdefault(grader, []).append(case)
                    if name not in self.graders:
                        grader.check_together([case])
            except InputError as error:
                raise InputError(f"{where(position)}: {error}") from None
        for grader in self.graders.values():
            grader.check_together(cases_of[grader])
        for grader in cases_of if calls else ():
            grader.check_access()

    def grade(self, sample: Sample, kept: Mapping[str, GradeRecord] = _NOTHING_KEPT) -> tuple[GradeRecord, ...]:
        """`agrade` on this thread."""
        return run_here(self.agrade(sample, kept, OnThread()))

    async def agrade(
        self, sample: Sample, kept: Mapping[str, GradeRecord] = _NOTHING_KEPT, caller: Caller | None = None
    ) -> tuple[GradeRecord, ...]:
        """Apply the case's graders. It raises only `Halt`, and `Unscored` where the case has no grader.

        Args:
            sample: The output to grade.
            kept: Earlier grades to use again, by name. A partial grader's must be of the same guard.
            caller: Runs the graders that block or wait. The default is for a running event loop.
        """
        caller = caller or OnLoop()
        graders = self.graders_for(sample.case)
        if not graders:
            raise Unscored(say("grades.no_grader"))
        grades: dict[str, GradeRecord] = {}
        judges = []
        for name, grader in graders.items():
            if grader.is_judge:
                judges.append(name)
            elif kept or grader.is_async or grader.blocking or grader.needs_state:
                grades[name] = await self._grade(name, grader, sample, kept.get(name), caller)
            else:
                grades[name] = apply(name, grader, sample)
        if not judges:
            return tuple(grades.values())
        failed_rule = next((name for name, grade in grades.items() if grade.status != "passed"), None)
        for name in judges:
            if failed_rule and not graders[name].always and name not in (self._gate.graders or ()):
                grades[name] = _without_verdict(name, "skipped", say("grades.skipped", grader=failed_rule))
            else:
                grades[name] = await self._grade(name, graders[name], sample, kept.get(name), caller)
        return tuple(grades[name] for name in graders)

    async def _grade(
        self, name: str, grader: Grader, sample: Sample, kept: GradeRecord | None, caller: Caller
    ) -> GradeRecord:
        guard = None
        if (grader.is_judge or grader.needs_state) and self._is_partial(name):
            guard = self._guard(name, grader, sample.case)
        if kept is not None and kept.guard == guard and (guard or not self._is_partial(name)):
            return kept
        if kept is not None and grader.needs_state:
            return _without_verdict(name, "unscored", say("grades.state_is_gone"))
        if grader.is_async:
            grade = await caller.awaiting(apply_async(name, grader, sample))
        elif grader.blocking:
            grade = await caller.blocking(functools.partial(apply, name, grader, sample))
        else:
            grade = apply(name, grader, sample)
        return replace(grade, guard=guard) if guard else grade

    async def aclose(self) -> None:
        for grader in (*self.graders.values(), *self._own.built()):
            await grader.aclose()


def _named(graders: Any) -> list[tuple[str, Grader]]:
    if not isinstance(graders, list | tuple | Mapping):
        raise InputError('graders must be a list or a mapping, as in graders=[exact()] or graders={"right": exact()}.')
    require(bool(graders), "graders is empty, so nothing would be checked. Add one, or leave it out for exact().")
    if isinstance(graders, Mapping):
        for name in graders:
            is_name = isinstance(name, str) and bool(name.strip()) and name.isprintable() and len(name) <= 100
            require(is_name, f'{brief(repr(name))} cannot name a grader. Give a short text, such as "safe".')
        return [(name, as_grader(grader)) for name, grader in graders.items()]
    seen: Counter[str] = Counter()
    named = []
    for grader in map(as_grader, graders):
        seen[grader.name] += 1
        named.append((grader.name if seen[grader.name] == 1 else f"{grader.name}#{seen[grader.name]}", grader))
    return named


def _info(name: str, digest: str, grader: Grader, partial: bool) -> GraderInfo:
    text = without_keys(to_jsonable(repr(grader)))
    return GraderInfo(name, digest, text, grader.is_judge, partial=partial, revision=grader.revision)


def _check_case(name: str, grader: Grader, case: Case) -> None:
    if grader.needs_expected and case.expected is None:
        others = f" Its other columns are: {brief(', '.join(case.extra), 100)}." if case.extra else ""
        raise InputError(
            f'no expected value, and the grader {name} needs one. Fill it in, or name its column "expected".{others}'
        )
    try:
        grader.check(case)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _without_verdict(name: str, status: Any, said: Message) -> GradeRecord:
    return GradeRecord(name, status, reason=str(said), said=said)
