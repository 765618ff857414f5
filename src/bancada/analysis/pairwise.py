"""What a pairwise comparison adds to a report: wins and losses, and what they mean for the verdict."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct, structs

from bancada.analysis.report import NO_CATEGORY, Notice, Report
from bancada.analysis.result import RunResult
from bancada.messages import say
from bancada.records.gate import Gate, Verdict
from bancada.records.marks import Category, Safe
from bancada.records.pairwise import Judged, JudgedPair, Outcome, Pair, Preference
from bancada.stats.judge import sign_test
from bancada.stats.rates import wilson

ALPHA = 0.05
# With fewer, even losing them all is not significant.
FEWEST_PAIRS = 6
WORST_FIRST: tuple[Outcome, ...] = ("loss", "unscored", "win", "flip", "tie", "identical")


class Wins(Struct, frozen=True, kw_only=True):
    """Cases, for the later run. `ties` includes `flips` and `identical`. `rate` is of wins among wins and losses."""

    wins: int
    losses: int
    ties: int
    flips: int
    identical: int
    unscored: int
    rate: float | None
    interval: tuple[float, float] | None
    # Of the two-sided sign test.
    p: float

    @property
    def pairs(self) -> int:
        return self.wins + self.losses + self.ties + self.unscored


class Pairwise(Wins, frozen=True, kw_only=True):
    """The `pairwise` object of `compare --json`. The fields that it adds are as in `Judged`."""

    before: Safe
    rubric: str
    model: Safe
    unpaired: int
    judge_calls: int
    cost: float | None
    # Worst first. Empty when no case has a category.
    categories: dict[Category, Wins]


class PairwiseReport(Report, frozen=True, kw_only=True):
    pairwise: Pairwise


class PairwiseResult(RunResult, frozen=True, kw_only=True):
    report: PairwiseReport
    # `pairs(None)` gives every pair, worst first; `pairs(ids)` those of these cases.
    pairs: Callable[[Iterable[str] | None], Iterator[Pair]]


def outcome_of(before_first: Preference, after_first: Preference) -> Outcome:
    outcomes: dict[tuple[str, str], Outcome] = {
        ("second", "first"): "win",
        ("first", "second"): "loss",
        ("tie", "tie"): "tie",
    }
    return outcomes.get((before_first.winner, after_first.winner), "flip")


def with_pairwise(report: Report, judged: Judged, gate: Gate, *, in_ci: bool) -> PairwiseReport:
    """The report with the comparison's figures, reasons and warnings, and the verdict that all its reasons give."""
    pairwise = _summary(judged)
    failures = list(_failures(pairwise, judged))
    lacking = list(_lacking(pairwise, judged, gate))
    warnings = [warning for warning in report.warnings if warning.code != "no_gate"]
    warnings += _warnings(pairwise)
    steady = pairwise.pairs - pairwise.unscored - pairwise.flips
    if pairwise.flips >= FEWEST_PAIRS:
        # Enough outputs changed to fail on, and those that did not change say nothing about them.
        steady -= pairwise.identical
    gated = steady >= FEWEST_PAIRS
    if not gated and not lacking:
        notice = Notice.of("no_gate", say("pairwise.decides_nothing", n=steady, fewest=FEWEST_PAIRS))
        (lacking if in_ci else warnings).append(notice)
    verdict: Verdict = report.verdict
    if failures:
        verdict = "fail"
    elif lacking and verdict == "pass":
        verdict = "incomplete"
    reasons = [*failures, *report.reasons, *lacking]
    changed = structs.replace(report, verdict=verdict, reasons=reasons, warnings=warnings, gated=gated)
    return PairwiseReport(**structs.asdict(changed), pairwise=pairwise)


def _wins(pairs: Sequence[JudgedPair]) -> Wins:
    counts = Counter(pair.outcome for pair in pairs)
    decided = counts["win"] + counts["loss"]
    return Wins(
        wins=counts["win"],
        losses=counts["loss"],
        ties=counts["tie"] + counts["flip"] + counts["identical"],
        flips=counts["flip"],
        identical=counts["identical"],
        unscored=counts["unscored"],
        rate=counts["win"] / decided if decided else None,
        interval=wilson(counts["win"] / decided, decided) if decided else None,
        p=sign_test(counts["win"], counts["loss"]),
    )


def _summary(judged: Judged) -> Pairwise:
    groups: dict[str, list[JudgedPair]] = defaultdict(list)
    if any(pair.category for pair in judged.pairs):
        for pair in judged.pairs:
            groups[pair.category or NO_CATEGORY].append(pair)
    categories = [(name, _wins(pairs)) for name, pairs in groups.items()]
    categories.sort(key=lambda item: ((item[1].wins - item[1].losses) / item[1].pairs, item[0]))
    return Pairwise(
        **structs.asdict(_wins(judged.pairs)),
        before=judged.before,
        rubric=judged.rubric,
        model=judged.model,
        unpaired=judged.unpaired,
        judge_calls=judged.judge_calls,
        cost=judged.cost,
        categories=dict(categories),
    )


def _is_worse(wins: int, losses: int, level: float = ALPHA) -> bool:
    return losses > wins and sign_test(wins, losses) <= level


def _ids(judged: Judged, outcome: Outcome) -> list[str]:
    return [pair.id for pair in judged.pairs if pair.outcome == outcome]


def _failures(pairwise: Pairwise, judged: Judged) -> Iterator[Notice]:
    if _is_worse(pairwise.wins, pairwise.losses):
        said = say("pairwise.less_preferred", losses=pairwise.losses, wins=pairwise.wins, before=judged.before)
        yield Notice.of("less_preferred", said, cases=_ids(judged, "loss"))


def _lacking(pairwise: Pairwise, judged: Judged, gate: Gate) -> Iterator[Notice]:
    """Why the pairs that were judged are too few for a pass."""
    unscored = pairwise.unscored
    if judged.stopped:
        yield Notice.of(*judged.stopped)
    elif unscored:
        wins, losses = pairwise.wins, pairwise.losses
        could_fail = _is_worse(wins, losses + unscored) and not _is_worse(wins, losses)
        if could_fail or unscored > gate.max_unscored_rate * pairwise.pairs:
            problem = next(pair.problem for pair in judged.pairs if pair.outcome == "unscored")
            said = say("pairwise.too_many_unscored", n=unscored, pairs=pairwise.pairs, problem=problem)
            yield Notice.of("unscored", said, cases=_ids(judged, "unscored"))
    if pairwise.unpaired > pairwise.pairs:
        yield Notice.of("unpaired", say("pairwise.unpaired", n=pairwise.unpaired, before=pairwise.before))


def _warnings(pairwise: Pairwise) -> Iterator[Notice]:
    if 0 < pairwise.unpaired <= pairwise.pairs:
        yield Notice.of("unpaired", say("pairwise.unpaired", n=pairwise.unpaired, before=pairwise.before))
    asked = pairwise.pairs - pairwise.unscored - pairwise.identical
    if 2 * pairwise.flips > asked:
        yield Notice.of("order_decides", say("pairwise.order_decides", flips=pairwise.flips, n=asked))
    if _is_worse(pairwise.wins, pairwise.losses):
        return
    for name, wins in pairwise.categories.items():
        if _is_worse(wins.wins, wins.losses, ALPHA / len(pairwise.categories)):
            said = say("pairwise.category_lost", name=name, losses=wins.losses, wins=wins.wins)
            yield Notice.of("category_less_preferred", said, category=name)
