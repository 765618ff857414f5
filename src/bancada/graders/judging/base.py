"""A grader that asks one model, or several that vote."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bancada.errors import Halt, InputError, Unscored, did_you_mean
from bancada.files import display_path
from bancada.graders.base import Grader, Sample, cause_of, graded, reason_of, require, require_bools
from bancada.graders.function import note_judge
from bancada.graders.identity import as_source
from bancada.graders.judging.asking import Asker, Question
from bancada.graders.judging.material import Material, material_of
from bancada.graders.wording import at
from bancada.graders.wrapper import Wrapper
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.templates import Template
from bancada.values import to_jsonable

if TYPE_CHECKING:
    from bancada.models.model import Model


class GradeQuestion(Question[Grade]):
    def decision(self, answer: Grade) -> Any:
        return answer.passed, answer.score


class ModelJudge(Grader):
    """A kind sets `question`, and overrides `instructions`, `data`, `task` and `identity`."""

    is_judge = True
    is_async = True
    reads = "whole"
    question: GradeQuestion
    shows_expected = True

    def __init__(
        self,
        kind: str,
        model: str | Sequence[str] | None,
        always: bool,
        base_url: str | None,
        max_tokens: int,
        params: dict[str, Any] | None,
    ) -> None:
        names = list(model) if isinstance(model, list | tuple) else [model]
        require(
            model is None or (bool(names) and all(isinstance(name, str) for name in names)),
            f'{kind}: model is a name such as "anthropic/claude-haiku-4-5", or a list of names, not {model!r}.',
        )
        require(model is not None or base_url is None, f"{kind}: base_url needs a model beside it.")
        require_bools(kind, always=always)
        require(
            type(max_tokens) is int and max_tokens > 0, f"{kind}: max_tokens is a whole number, not {max_tokens!r}."
        )
        _check_params(kind, params)
        self.names = [str(name) for name in names if name is not None]
        self.always = always
        self.base_url = base_url
        self.model_calls = len(self.names)
        self.models: list[Model] = []
        self.asker = Asker(max_tokens, params or {})

    def instructions(self, case: Case) -> str:
        raise NotImplementedError

    def material(self, sample: Sample) -> Material:
        """What it is shown beside the case and the output."""
        return material_of(sample)

    def data(self, sample: Sample) -> str:
        """The blocks of the request."""
        raise NotImplementedError

    def task(self, case: Case) -> Message:
        """What a person must decide, to label an output for this judge."""
        raise NotImplementedError

    def identity_without_rubric(self) -> Any:
        """What the judges of several cases, each with its own rubric, have in common."""
        return self.identity()

    def models_and_params(self) -> list[Any]:
        # The address is left out: a port or a gateway differs from machine to machine, and the model does not.
        return [sorted([model.name, model.weights() or ""] for model in self.models), to_jsonable(self.asker.params)]

    def model_as_source(self) -> list[str]:
        if not self.names:
            return []
        return [f"model={as_source(self.names if self.names[1:] else self.names[0])}"]

    def with_judge_model(self, model: Callable[[], Model]) -> Self:
        if self.names:
            return self
        ready = copy.copy(self)
        ready.models = [model()]
        ready.names, ready.model_calls = [ready.models[0].name], 1
        return ready

    def bound(self, folder: Path) -> Self:
        from bancada.models.opening import open_model

        require(bool(self.names), f"{self.name}: outside an eval's graders it needs a model. Give it model=....")
        ready = copy.copy(self)
        ready.models = self.models or [open_model(name, base_url=self.base_url, folder=folder) for name in self.names]
        return ready

    def check_access(self) -> None:
        for model in self.models:
            model.check()

    def grade(self, sample: Sample) -> Grade:
        """For a direct call. A run uses `agrade`."""
        import asyncio
        import concurrent.futures
        import contextvars

        note_judge(self)

        async def once() -> Grade:
            try:
                return await self.agrade(sample)
            finally:
                await self.aclose()

        # In a thread of its own, since the caller's may be running an event loop.
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            return pool.submit(contextvars.copy_context().run, lambda: asyncio.run(once())).result()

    async def agrade(self, sample: Sample) -> Grade:
        import asyncio

        instructions, data = self.instructions(sample.case), self.data(sample)
        votes = await asyncio.gather(*(self._vote(model, instructions, data) for model in self.models))
        for vote in votes:
            if isinstance(vote, Halt):
                raise vote
        return _majority(self.names, votes)

    async def _vote(self, model: Model, instructions: str, data: str) -> Grade | Unscored:
        try:
            return await self.asker.ask(model, instructions, data, self.question)
        except Unscored as error:
            return error

    async def aclose(self) -> None:
        for model in self.models:
            await model.aclose()


def _check_params(kind: str, params: Any) -> None:
    from bancada.models.opening import PROVIDERS

    require(isinstance(params, dict | None), f"{kind}: params is a dict for the request, not {params!r}.")
    for pattern in [str(name) for name in params or () if "/" in str(name)]:
        provider = pattern.partition("/")[0]
        if not any(fnmatchcase(known, provider) for known in PROVIDERS):
            raise InputError(f'{kind}: params: there is no provider "{provider}".{did_you_mean(provider, PROVIDERS)}')
        require(isinstance(params[pattern], dict), f'{kind}: params for "{pattern}" is a dict for the request.')


def _majority(names: list[str], votes: list[Grade | Unscored]) -> Grade:
    """More than half must pass, so a tie fails. A missing vote matters only if it could change that."""
    grades = [vote for vote in votes if isinstance(vote, Grade)]
    passes, needed = sum(grade.passed for grade in grades), len(votes) // 2 + 1
    if passes < needed <= passes + len(votes) - len(grades):
        name, error = next((name, vote) for name, vote in zip(names, votes, strict=True) if isinstance(vote, Unscored))
        raise Unscored(at(name, cause_of(error)) if votes[1:] else cause_of(error))
    if len(votes) == 1:
        return grades[0]
    passed = passes >= needed
    agreeing = next(grade for grade in grades if grade.passed == passed)
    said = say("grades.judges_passed", passes=passes, count=len(votes))
    if agreeing.reason:
        said = at(said, reason_of(agreeing))
    scores = [grade.score for grade in grades if grade.score is not None]
    return graded(passed, said, score=sum(scores) / len(scores) if scores else None)


def judge_in(grader: Grader | None) -> ModelJudge | None:
    """The judge that this grader is, or holds inside `only` or `negated`."""
    while isinstance(grader, Wrapper):
        grader = grader.inner
    return grader if isinstance(grader, ModelJudge) else None


def for_people(grader: Grader, case: Case) -> Message:
    """What a person must decide, to label this case's output for a bound judge."""
    if isinstance(grader, Wrapper):
        task = for_people(grader.inner, case)
        return say("grades.task_negated", task=task) if grader.inverts else task
    if isinstance(grader, ModelJudge):
        return grader.task(case)
    return say("grades.text", text=repr(grader))


def read_rubric(source: str | Path) -> Template:
    """A rubric from its text or its file."""
    from bancada.models.attachments import text_in

    if isinstance(source, str):
        text, name = source, "The judge's rubric"
    else:
        name = display_path(source)
        try:
            text = text_in(source)
        except OSError as error:
            raise InputError(
                f"judge: cannot read the rubric {name} ({error.strerror}). An eval's paths start at its file's folder."
            ) from None
    require(bool(text.strip()), f"{name} is empty. Write what makes an output good.")
    rubric = Template(text.replace("\r\n", "\n").strip(), name)
    for variable in rubric.variables & {"output", "expected", "context"}:
        raise InputError(f"{name}: remove {{{{ {variable} }}}}. The judge is given it anyway, marked as data.")
    return rubric
