"""A run beside its baseline: what moved, and what that means in plain words."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from bancada.analysis.diffs import VersionDiff
from bancada.analysis.gate import GateResult
from bancada.analysis.ladder import PROVING_TRIALS
from bancada.analysis.measures import PASS, named
from bancada.analysis.paired_measures import fallen, moved_by_half
from bancada.analysis.report import Comparison, ComparisonStatus, Finding, Moved
from bancada.analysis.wording import command, sentences
from bancada.messages import Message, say
from bancada.records.baselines import Baseline
from bancada.stats.paired import Counts, detectable_drop
from bancada.stats.rates import paired_difference

# An eval that shows a drop this small needs no advice, and one that would miss a drop this large shows little.
SMALL_DROP = 0.05
LARGE_DROP = 0.25


def compare(gate_result: GateResult, baseline: Baseline, diff: VersionDiff) -> Comparison:
    cases, pairing, found = gate_result.input.cases, gate_result.pairing, gate_result.regression
    rows = list(pairing.counts.values())
    delta = interval = detectable = None
    if rows:
        delta, interval = paired_difference([row.change for row in rows])
        reruns = gate_result.input.can_rerun and gate_result.input.run.repeats == 1 and _well_tried(rows)
        detectable = detectable_drop(rows, reruns=reruns)
    broken = _broken(gate_result)
    fixed = {p: PASS for p, row in pairing.counts.items() if moved_by_half(row.change) and p not in broken}
    moved = {position: _moved(gate_result, position, measure) for position, measure in (broken | fixed).items()}
    status = _status(gate_result, better=interval is not None and interval[0] > 0, flipped=bool(broken))
    said = _in_words(gate_result, status, [moved[position] for position in broken], detectable)
    return Comparison(
        status=status,
        message=str(said),
        said=said,
        baseline=baseline.name,
        version=baseline.version.id,
        paired=len(rows),
        delta=delta,
        interval=interval,
        detectable=detectable,
        version_diff=diff.unified,
        changes=diff.changes,
        broken=[cases[position].id for position in broken],
        fixed=[cases[position].id for position in fixed],
        added=pairing.added,
        removed=pairing.removed,
        edited=pairing.edited,
        moved={cases[position].id: counts for position, counts in moved.items()},
        findings=[Finding(test.scope, test.name, p, **named(test.measure)) for test, p, _ in found.blocked],
        accepted=list(baseline.accepted),
        cost_per_trial=baseline.cost,
        median_seconds=baseline.seconds,
        lacks_reruns=bool(found.not_rerun or found.wanted or found.unscored),
    )


def _broken(gate_result: GateResult) -> dict[int, str]:
    """The cases that flipped, each with its measure. A grader or a field counts unless re-runs brought it back."""
    broken = dict.fromkeys(fallen(gate_result.pairing.counts), PASS)
    for measure, rows in gate_result.regression.pooled.items():
        if measure != PASS:
            first_look = gate_result.paired[measure]
            for position in fallen(rows):
                if moved_by_half(-first_look[position].change):
                    broken.setdefault(position, measure)
    return dict(sorted(broken.items()))


def _moved(gate_result: GateResult, position: int, measure: str) -> Moved:
    row = gate_result.paired[measure][position]
    reruns = gate_result.input.tally.all_reruns(position, measure)
    return Moved(
        (row.before, row.before_trials), (row.now, row.now_trials), reruns if reruns[1] else None, **named(measure)
    )


def _status(gate_result: GateResult, *, better: bool, flipped: bool) -> ComparisonStatus:
    if gate_result.regression.blocked:
        return "regression"
    if gate_result.suspect:
        return "suspect"
    if better:
        return "better"
    return "noise" if flipped else "unchanged"


def _in_words(
    gate_result: GateResult, status: ComparisonStatus, broken: Sequence[Moved], detectable: float | None
) -> Message:
    if detectable is None:
        return say("gate.nothing_paired")
    if status == "regression":
        return sentences(*(reason.said for reason in gate_result.regressions))
    if gate_result.suspect:
        return sentences(gate_result.suspect.said)
    if status == "better":
        return say("gate.better")
    if status == "unchanged":
        return sentences(say("gate.unchanged"), _what_could_hide(gate_result, detectable))
    return _about_noise(gate_result, broken)


def _about_noise(gate_result: GateResult, broken: Sequence[Moved]) -> Message:
    run = gate_result.input.run
    reruns = [moved.reruns for moved in broken if moved.reruns]
    if not reruns:
        flipped = say("gate.noise_without_reruns", n=len(broken))
        if not run.fresh and not run.regraded:
            return sentences(flipped, say("gate.read_them", n=len(broken)))
        if gate_result.regression.not_rerun and run.gate.regressions:
            code = "gate.settle_with_run" if run.confirm else "gate.rerun_with_confirm"
            return sentences(flipped, say(code, command=command(run, "run")))
        return sentences(flipped, say("gate.to_be_sure", command=command(run, "run", "--repeats 5")))
    passed, scored = map(sum, zip(*reruns, strict=True))
    flipped = say("gate.noise", n=len(broken), passed=passed, scored=scored)
    if any(moved.before[1] < PROVING_TRIALS for moved in broken):
        return sentences(flipped, say("gate.approve_for_more", command=command(run, "approve")))
    return sentences(flipped, say("gate.to_be_sure", command=command(run, "run", "--repeats 5")))


def _what_could_hide(gate_result: GateResult, detectable: float) -> Message | None:
    """How small a drop the eval is too small to show, and what to do about it."""
    cases = len(gate_result.pairing.counts)
    if detectable <= SMALL_DROP:
        return None
    if detectable > LARGE_DROP:
        return say("gate.too_few_to_show", n=cases)
    run, advice = gate_result.input.run, say("gate.add_cases")
    if run.fresh and run.kind == "run" and not run.model and not _well_tried(gate_result.pairing.counts.values()):
        advice = say("gate.approve_for_more", command=command(run, "approve"))
    return say("gate.could_hide", n=cases, points=round(detectable * 100), advice=advice)


def _well_tried(rows: Collection[Counts]) -> bool:
    """Whether most of the baseline's cases have an approval's number of trials."""
    return 2 * sum(row.before_trials >= PROVING_TRIALS for row in rows) > len(rows)
