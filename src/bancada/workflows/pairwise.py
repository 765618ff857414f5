"""Pairwise comparison: a judge says which of two runs' outputs is better, case by case and in both orders."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from bancada.analysis.pairwise import WORST_FIRST, PairwiseResult, outcome_of, with_pairwise
from bancada.analysis.result import RunResult
from bancada.engine.budget import Budget, priced
from bancada.engine.execution import Progress
from bancada.engine.job import Job, Produced
from bancada.engine.runner import Collector
from bancada.engine.trial import TrialMaker
from bancada.engine.workers import Workers
from bancada.errors import InputError
from bancada.graders.base import Sample
from bancada.graders.builtin.judge import LOOKS_LIKE_A_PATH
from bancada.graders.judging.base import read_rubric
from bancada.graders.judging.preference import PairJudge, both_orders, preference_in
from bancada.graders.suite import GraderSuite
from bancada.messages import Message, say
from bancada.models.opening import open_model
from bancada.records.pairwise import Judged, JudgedPair, Pair, Preference
from bancada.records.trials import CaseResult, Trial
from bancada.store.database import store_folder
from bancada.store.pairwise import PairwiseStore
from bancada.workflows.labels import sample_of
from bancada.workflows.log_masking import in_ci
from bancada.workflows.pairs import compared_trial, paired_results, why_not_comparable
from bancada.workflows.travelling import FoundRun


class Pace(NamedTuple):
    """How questions are asked. `timeout` is for each, in seconds."""

    concurrency: int
    timeout: float
    budget: Budget | None = None
    progress: Progress = lambda *_: None


def open_judge(rubric: str, model: str) -> PairJudge:
    """The judge for `--judge` and `--judge-model`. The rubric is a file's path, or else the text itself."""
    is_file = os.path.isfile(rubric)  # noqa: PTH113 - Path.is_file raises for a text too long to be a name
    is_one_path = os.sep in rubric and len(rubric.split()) == 1
    if not is_file and (is_one_path or LOOKS_LIKE_A_PATH.fullmatch(rubric.strip())):
        raise InputError(say("pairwise.no_rubric_file", file=rubric))
    return PairJudge(read_rubric(Path(rubric) if is_file else rubric), open_model(model, folder=Path.cwd()))


class PairwiseComparison:
    """Building it checks everything and calls nothing.

    Args:
        before: The earlier run.
        after: The run that wins or loses.
        judge: Who is asked.
    """

    def __init__(self, before: FoundRun, after: FoundRun, judge: PairJudge) -> None:
        self._ids = before.stored.run.id, after.stored.run.id
        self._judge = judge
        self._masked = before.masked or after.masked
        # Each pair with the keys of its two questions. It has none if it is settled without the judge.
        self._pairs: list[tuple[JudgedPair, list[str]]] = []
        self._answers: dict[str, Preference | Message] = {}
        self._to_ask: dict[str, Sample] = {}
        with PairwiseStore(store_folder()) as store:
            for old, new in paired_results(before, after):
                problem = why_not_comparable((before, old), (after, new))
                pair = JudgedPair(new.case.id, old.case.id, new.case.category, "unscored", problem=problem)
                keys = [] if problem else [self._note(question, store) for question in _questions(old, new)]
                self._pairs.append((pair, keys))
        self._unpaired = after.stored.run.cases - len(self._pairs)
        if not self._pairs:
            raise InputError(say("pairwise.nothing_in_common", before=self._ids[0], after=self._ids[1]))
        if self._to_ask:
            judge.model.check()

    def _note(self, question: Sample, store: PairwiseStore) -> str:
        key = self._judge.key(question)
        if answer := store.answer(key):
            self._answers[key] = answer
        else:
            self._to_ask[key] = question
        return key

    @property
    def pairs(self) -> int:
        return len(self._pairs)

    @property
    def calls(self) -> int:
        """The questions that have no stored answer."""
        return len(self._to_ask)

    def ask(self, pace: Pace) -> Judged:
        """Ask those questions. Each answer is stored as it comes, and so is the result."""
        keys, (before, after) = list(self._to_ask), self._ids
        jobs = [Job(n, "first", 0, each.case, Produced(each.output)) for n, each in enumerate(self._to_ask.values())]
        with PairwiseStore(store_folder(), create=True) as store:

            def keep(trial: Trial) -> None:
                self._answers[keys[trial.position]] = answer = _answer_in(trial)
                if isinstance(answer, Preference):
                    store.add_answer(keys[trial.position], before, after, answer)

            sink = _Answers(keep, pace, len(jobs))
            maker = TrialMaker(None, GraderSuite([self._judge], Path.cwd()))
            workers = Workers(maker, pace.concurrency, pace.timeout)
            with workers:
                not_asked = workers.run(jobs, sink)
            judged = Judged(
                before=before,
                after=after,
                rubric=self._judge.rubric.source,
                model=self._judge.model.name,
                pairs=[self._settled(pair, keys) for pair, keys in self._pairs],
                unpaired=self._unpaired,
                judge_calls=len(sink.costs),
                cost=None if None in sink.costs else sum(cost or 0 for cost in sink.costs),
                stopped=sink.why_stopped(bool(not_asked)),
            )
            # The app shows it beside the stored runs, whose cases a masked report may call by other ids.
            if not self._masked:
                store.add_comparison(judged)
        return judged

    def _settled(self, pair: JudgedPair, keys: list[str]) -> JudgedPair:
        if not keys:
            return pair if pair.problem else structs.replace(pair, outcome="identical")
        answers = []
        for key in keys:
            answer = self._answers.get(key) or say("pairwise.not_asked")
            if isinstance(answer, Message):
                return structs.replace(pair, problem=answer)
            answers.append(answer)
        return structs.replace(pair, outcome=outcome_of(*answers), answers=tuple(answers))


def _questions(old: CaseResult, new: CaseResult) -> list[Sample]:
    """One for each order, and none where the judge would see the same on both sides."""
    # The case's own graders have no part in this.
    case = structs.replace(new.case, graders=[])
    before, after = (sample_of(case, trial) for side in (old, new) for trial in compared_trial(side))
    orders = both_orders(before, after)
    return [] if orders[0] == orders[1] else [Sample(case, data) for data in orders]


def _answer_in(trial: Trial) -> Preference | Message:
    """The answer, or why there is none."""
    if not trial.grades:
        return say("grades.text", text=trial.error or "")
    [grade] = trial.grades
    return preference_in(grade) or grade.said or say("grades.text", text=grade.reason)


class _Answers(Collector):
    """A sink that hands each trial on, and closes once the budget is spent."""

    def __init__(self, keep: Callable[[Trial], None], pace: Pace, questions: int) -> None:
        super().__init__()
        self._keep, self._pace, self._questions = keep, pace, questions
        self._done = 0
        self.costs: list[float | None] = []

    @property
    def open(self) -> bool:
        return self.halted is None and (self._pace.budget is None or self._pace.budget.has_room)

    def add(self, trial: Trial) -> None:
        trial = priced(trial)
        if self._pace.budget:
            self._pace.budget.charge(trial, called_system=False)
        self.costs += [0.0 if call.error else call.cost for call in trial.judge_calls]
        self._keep(trial)
        self._done += 1

    def tick(self) -> None:
        self._pace.progress(None, self._done, self._questions)

    def why_stopped(self, some_not_asked: bool) -> tuple[str, Message] | None:
        budget = self._pace.budget
        if self.halted:
            return "unscored", say("pairwise.halted", cause=self.halted)
        if not some_not_asked or budget is None:
            return None
        if None in self.costs:
            return "budget", say("pairwise.budget_unknown")
        return "budget", say("pairwise.budget_spent", spent=budget.spent, limit=budget.limit)


def with_judged(result: RunResult, judged: Judged) -> PairwiseResult:
    """`result` is the report of the later run, with the earlier one as its baseline."""
    report = with_pairwise(result.report, judged, result.run.gate, in_ci=in_ci())
    pairs = functools.partial(_pairs, result, judged.pairs)
    return PairwiseResult(**structs.asdict(structs.replace(result, report=report)), pairs=pairs)


def with_stored_pairwise(result: RunResult, folder: Path) -> RunResult:
    """The comparison of two runs, with their latest pairwise comparison if the store in `folder` has one."""
    with PairwiseStore(folder) as store:
        judged = store.comparison(result.earlier_run or "", result.run.id)
    return with_judged(result, judged) if judged else result


def _pairs(result: RunResult, judged: Sequence[JudgedPair], ids: Iterable[str] | None) -> Iterator[Pair]:
    assert result.earlier is not None
    wanted = None if ids is None else set(ids)
    by_outcome: dict[str, list[JudgedPair]] = defaultdict(list)
    for pair in judged:
        if wanted is None or pair.id in wanted:
            by_outcome[pair.outcome].append(pair)
    ordered = [pair for outcome in WORST_FIRST for pair in by_outcome[outcome]]
    news, olds = result.results([pair.id for pair in ordered]), result.earlier([pair.earlier_id for pair in ordered])
    for pair, new, old in zip(ordered, news, olds, strict=True):
        yield Pair(new.case, compared_trial(new), hash=new.hash, earlier=compared_trial(old), judged=pair)
