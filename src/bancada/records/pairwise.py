"""Pairwise comparison: which of two runs' outputs a judge prefers, case by case."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from bancada.messages import Message
from bancada.records.marks import CaseId, Category, Safe
from bancada.records.trials import CaseResult, Trial

# For the later run. `identical` outputs need no judge, and a `flip` changed with the order. Both count as ties.
Outcome = Literal["loss", "unscored", "win", "flip", "tie", "identical"]


class Preference(Struct, frozen=True):
    """A judge's answer about two outputs in one order."""

    winner: Literal["first", "second", "tie"]
    reason: str


class JudgedPair(Struct, frozen=True, omit_defaults=True):
    """What came of one case. Its outputs stay in their runs."""

    id: CaseId
    # Its id in the earlier run.
    earlier_id: CaseId
    category: Category | None
    outcome: Outcome
    # With the earlier run's output first, and then with the later run's first.
    answers: tuple[Preference, ...] = ()
    # Why it is unscored.
    problem: Message | None = None


class Judged(Struct, frozen=True, kw_only=True):
    """One comparison of two runs, as it is stored."""

    before: Safe
    after: Safe
    rubric: str
    model: Safe
    pairs: list[JudgedPair]
    # The cases of the later run that the earlier one lacks or asked in another way.
    unpaired: int
    # Of this command alone: stored answers cost nothing.
    judge_calls: int
    cost: float | None
    # Why some questions were not asked, as a reason's code and its wording.
    stopped: tuple[Safe, Message] | None = None


class Pair(CaseResult, frozen=True, kw_only=True):
    """A case with the two trials that were compared, so that it is masked with all that either says.

    `trials` holds the later run's and `earlier` the other. One is empty where its run has no output for the case.
    """

    earlier: list[Trial]
    judged: JudgedPair
