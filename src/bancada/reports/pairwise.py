"""What every format says of a pairwise comparison, and its data for JSON and the pages."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from bancada.analysis.pairwise import ALPHA, Pairwise, PairwiseResult, Wins
from bancada.analysis.report import NO_CATEGORY
from bancada.analysis.result import RunResult
from bancada.messages import Message, language, render, say, tell
from bancada.records.pairwise import Outcome, Pair
from bancada.records.trials import Trial
from bancada.reports import figures, transcript
from bancada.reports.page_calls import Data, text_of
from bancada.reports.page_words import worded

# The outcomes whose pairs are listed in a terminal and in Markdown, with their titles.
LISTED: dict[Outcome, str] = {"loss": "pairwise.lost", "unscored": "report.unscored_title", "win": "pairwise.won"}
HEADER = (
    *("pairwise.wins", "pairwise.losses", "pairwise.ties", "pairwise.flips", "pairwise.unscored"),
    *("pairwise.win_rate", "report.interval"),
)


def table_rows(pairwise: Pairwise) -> Iterator[tuple[str | None, list[str]]]:
    """Each category's name and cells, and then the overall ones, which have no name."""
    for name, wins in (*pairwise.categories.items(), (None, pairwise)):
        yield tell("report.no_category") if name == NO_CATEGORY else name, _cells(wins, pairwise)


def _cells(wins: Wins, overall: Wins) -> list[str]:
    """A column that would hold only zeros is left empty."""
    counts = [f"{count:,}" for count in (wins.wins, wins.losses, wins.ties)]
    counts += [f"{wins.flips:,}" if overall.flips else "", f"{wins.unscored:,}" if overall.unscored else ""]
    return [*map(figures.localised, counts), figures.percent(wins.rate), figures.span(wins.interval)]


def conclusion(pairwise: Pairwise) -> Message:
    """What the wins and losses show."""
    counts = {"wins": pairwise.wins, "losses": pairwise.losses, "p": pairwise.p}
    if pairwise.rate is None:
        return say("pairwise.none_decided")
    if pairwise.p > ALPHA:
        return say("pairwise.no_preference", **counts)
    return say("pairwise.later_preferred" if pairwise.rate > 0.5 else "pairwise.earlier_preferred", **counts)


def spending(pairwise: Pairwise) -> str:
    said = tell("report.judge_calls", n=pairwise.judge_calls)
    return f"{said} ({figures.money(pairwise.cost)})" if pairwise.cost else said


def listed_pairs(result: PairwiseResult, most: int) -> Iterator[tuple[Outcome, list[Pair], int]]:
    """For each outcome that is listed, its first pairs and how many more there are."""
    pairwise = result.report.pairwise
    counts = {"loss": pairwise.losses, "unscored": pairwise.unscored, "win": pairwise.wins}
    for outcome, pairs in itertools.groupby(result.pairs(None), lambda pair: pair.judged.outcome):
        if outcome not in LISTED:
            return
        first = list(itertools.islice(pairs, most))
        yield outcome, first, counts[outcome] - len(first)


def outputs_of(pair: Pair) -> tuple[Any, Any]:
    """The earlier run's output and the later run's. One that a run lacks is None."""
    return _output(pair.earlier), _output(pair.trials)


def _output(trials: list[Trial]) -> Any:
    return trials[0].output if trials else None


def explanation(pair: Pair) -> str:
    """Why it is unscored, or else the reason given with the earlier output first, as it is in every listing."""
    judged = pair.judged
    if judged.problem:
        return render(judged.problem, language())
    return judged.answers[0].reason if judged.answers else ""


def pair_json(pair: Pair) -> Data:
    before, after = outputs_of(pair)
    return {
        "id": pair.case.id,
        "category": pair.case.category,
        "outcome": pair.judged.outcome,
        "before": before,
        "after": after,
        "answers": pair.judged.answers,
        "error": pair.judged.problem and str(pair.judged.problem),
    }


def pairwise_data(run_result: RunResult) -> Data:
    """What `pairwiseCard` needs beside the report. It is empty without a pairwise comparison."""
    if not isinstance(run_result, PairwiseResult):
        return {}
    said = conclusion(run_result.report.pairwise)
    pairs = itertools.takewhile(lambda pair: pair.judged.outcome != "identical", run_result.pairs(None))
    return {"preferred": {"conclusion": worded(said, str(said)), "pairs": list(map(_pair_data, pairs))}}


def _pair_data(pair: Pair) -> Data:
    before, after = map(text_of, outputs_of(pair))
    problem = pair.judged.problem
    return pair_json(pair) | {
        "input": text_of(transcript.short_input(pair)),
        "before": before,
        "after": after,
        "error": problem and worded(problem, str(problem)),
    }
