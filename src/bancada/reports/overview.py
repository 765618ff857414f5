"""What every format says of several runs together, of one run, and of one case."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from bancada.analysis.model_choice import Advice, advise
from bancada.analysis.report import GraderRate, Notice, Report
from bancada.analysis.result import RunResult
from bancada.messages import Message, say, tell
from bancada.records.trials import CaseResult, Trial

# A verdict as people are shown it: a pass with nothing to check is told apart.
Standing = Literal["fail", "incomplete", "not_gated", "pass"]

WORST_FIRST: tuple[Standing, ...] = ("fail", "incomplete", "not_gated", "pass")

_STATUS_ORDER = {"crashed": 0, "failed": 1, "unscored": 2, "passed": 3}


class Notices(NamedTuple):
    """A report's notices in the order to read them."""

    # Any cause first. A warning that reasons follow from, such as a format break, is here too.
    reasons: list[Notice]
    # The reasons that merely follow from one of those.
    following: list[Notice]
    warnings: list[Notice]


def standing_of(report: Report) -> Standing:
    """The verdict, or `not_gated` for a pass that had no floor, limit or baseline to meet."""
    # A report that an earlier release stored has only the warning.
    unchecked = not report.gated or any(warning.code == "no_gate" for warning in report.warnings)
    return "not_gated" if report.verdict == "pass" and unchecked else report.verdict


def standing_of_all(run_results: Sequence[RunResult]) -> Standing | None:
    """The worst standing. None when only benchmarks ran, since they do not gate."""
    standings = [standing_of(each.report) for each in run_results if not each.report.benchmark]
    return min(standings, key=WORST_FIRST.index, default=None)


def worst_first(run_results: Sequence[RunResult]) -> list[RunResult]:
    """By standing, and then the lowest rate first. Benchmarks come last."""

    def rank(run_result: RunResult) -> tuple[bool, int, float]:
        report = run_result.report
        return report.benchmark, WORST_FIRST.index(standing_of(report)), report.overall.rate or 0

    return sorted(run_results, key=rank)


def title_of(run_result: RunResult, run_results: Sequence[RunResult]) -> str:
    """The eval's name, with its folder if another eval has that name, and with the model if one was chosen."""
    run = run_result.run
    namesake = any(other.run.eval == run.eval and other.run.place != run.place for other in run_results)
    return (f"{run.place}/" if namesake else "") + run.eval + (f" on {run.model}" if run.model else "")


def advice_for(run_results: Sequence[RunResult]) -> list[Advice]:
    """Empty unless several models were tried."""
    if not run_results:
        return []
    return advise([run_result.report for run_result in run_results], filtered=run_results[0].run.filtered)


def graders_to_show(report: Report) -> dict[str, GraderRate]:
    """None for one grader with no floor, whose rate is the overall one."""
    has_floor = any(rate.floor is not None for rate in report.graders.values())
    return report.graders if has_floor or len(report.graders) > 1 else {}


def advice_on_thin(report: Report) -> Message | None:
    """How to find the cases that thin categories lack. Each of their warnings ends with it, and it is said once."""
    for warning in report.warnings:
        if warning.code == "thin_category" and warning.said and warning.said.params.get("parts"):
            return say("gate.sentences", parts=warning.said.params["parts"][-1:])
    return None


def causes_first(report: Report) -> Notices:
    codes = {notice.code for notice in (*report.reasons, *report.warnings) if notice.follows is None}
    following = [reason for reason in report.reasons if reason.follows in codes]
    followed = {reason.follows for reason in following}
    causes = [notice for notice in (*report.warnings, *report.reasons) if notice.code in followed]
    others = [reason for reason in report.reasons if reason.follows not in codes and reason.code not in followed]
    warnings = [warning for warning in report.warnings if warning.code not in followed]
    return Notices([*causes, *others], following, warnings)


def case_groups(report: Report) -> list[tuple[str, str, list[str]]]:
    """The cases to show, as (group, title, ids)."""
    old = report.comparison
    broken, fixed = (old.broken, old.fixed) if old else ([], [])
    places = {name: place for place, name in enumerate(report.failed)}
    is_broken = set(broken)
    groups = [
        ("broken", tell("report.broke_title"), sorted(broken, key=lambda name: places.get(name, len(places)))),
        ("fixed", tell("report.fixed_title"), [name for name in fixed if name not in is_broken]),
        ("failed", tell("report.failed_title"), [name for name in report.failed if name not in is_broken]),
        ("unscored", tell("report.unscored_title"), [name for name in report.unscored if name not in places]),
    ]
    return [group for group in groups if group[2]]


def always_failing(report: Report) -> list[str]:
    """The cases that never pass, less those that broke on one more grader or field: they are shown as broken."""
    broken = set(report.comparison.broken if report.comparison else ())
    return [name for name in report.always_failing if name not in broken]


def worst_trial(result: CaseResult) -> Trial | None:
    """The first-look trial with the worst status and, of those, the one that got most wrong."""
    if len(result.trials) == 1:
        return result.trials[0]

    def rank(trial: Trial) -> tuple[int, int]:
        failed = [grade for grade in trial.grades if grade.status == "failed"]
        wrong_fields = sum(not right for grade in failed for right in (grade.fields or {}).values())
        return _STATUS_ORDER[trial.status], -len(failed) - wrong_fields

    return min(result.trials, key=rank, default=None)


def case_status(result: CaseResult) -> str:
    """The status of the case's worst first-look trial, or "not run"."""
    trial = worst_trial(result)
    return trial.status if trial else "not run"
