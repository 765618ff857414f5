"""Warnings: what does not change the verdict but changes how far to trust it."""

from __future__ import annotations

from collections.abc import Iterator

from bancada.analysis.floors import not_counted
from bancada.analysis.gate import GateResult
from bancada.analysis.measures import tested_apart
from bancada.analysis.report import NO_CATEGORY, Notice
from bancada.analysis.wording import command, sentences, some_of, target
from bancada.files import command_line
from bancada.messages import say
from bancada.records.baselines import Baseline
from bancada.records.runs import Run
from bancada.stats.rates import cases_needed

SMALL_EVAL = 50


def about_outputs(gate_result: GateResult) -> Iterator[Notice]:
    cases, tally = gate_result.input.cases, gate_result.input.tally
    if tally.cut_off:
        names = [cases[position].id for position in sorted(tally.cut_off)]
        yield Notice.of("cut_off", say("gate.cut_off", names=some_of(names, 3)), cases=names)
    cached = [position for position in sorted(tally.rerun_without_call) if tally.called[position]]
    if cached:
        names = [cases[position].id for position in cached]
        yield Notice.of("cached_reruns", say("gate.cached_reruns", names=some_of(names, 3)), cases=names)


def about_baseline(gate_result: GateResult, baseline: Baseline) -> Iterator[Notice]:
    run, pairing = gate_result.input.run, gate_result.pairing
    yield from _graders_changed(gate_result, baseline)
    for how, names in (("removed", pairing.removed), ("edited", pairing.edited)):
        failing = [name for name in names if baseline.cases[name].passed < baseline.cases[name].trials]
        if failing:
            yield Notice.of(f"{how}_failing", say(f"gate.{how}_failing", names=some_of(failing)), cases=failing)
    if baseline.approved and run.gate.regressions and run.kind != "approve":
        yield from _unprotected(gate_result, baseline)
        if baseline.format == 1 and tested_apart(gate_result.input.tally.measures):
            yield Notice.of("old_baseline", say("gate.old_baseline", command=command(run, "approve")))
    if gate_result.observed_changes and baseline.version.id == run.version.id:
        yield Notice.of("unwatched_change", say("gate.unwatched_change", parts=list(gate_result.observed_changes)))


def _graders_changed(gate_result: GateResult, baseline: Baseline) -> Iterator[Notice]:
    old, new = ([g for g in side if not g.of_cases] for side in (baseline.graders, gate_result.input.run.graders))
    if sorted(grader.digest for grader in old) == sorted(grader.digest for grader in new):
        return
    before, now = [grader.text for grader in old], [grader.text for grader in new]
    if before == now:
        yield Notice.of("graders_changed", say("gate.graders_changed_inside", now=now))
    else:
        yield Notice.of("graders_changed", say("gate.graders_changed", before=before, now=now))


def _unprotected(gate_result: GateResult, baseline: Baseline) -> Iterator[Notice]:
    """A case can only be seen to break if the baseline records it as passing."""
    tally = gate_result.input.tally
    passing, failing = [], []
    for position, case in enumerate(gate_result.input.cases):
        sides = (baseline.cases.get(case.id), baseline.fallback.get(case.id))
        recorded = [old for old in sides if old and old.hash == case.hash]
        if not tally.scored[position] or any(old.passed for old in recorded):
            continue
        if tally.passed[position] == tally.scored[position]:
            passing.append(case.id)
        elif not recorded:
            failing.append(case.id)
    if failing:
        yield Notice.of("unpaired_failing", say("gate.unpaired_failing", names=some_of(failing)), cases=failing)
    if passing:
        # A case that was only fixed is not among those that `--changed` runs.
        flags = "--changed" if {*gate_result.pairing.added, *gate_result.pairing.edited}.issuperset(passing) else ""
        said = say("gate.unprotected", names=some_of(passing), command=command(gate_result.input.run, "approve", flags))
        yield Notice.of("unprotected", said, cases=passing)


def _fill_command(run: Run) -> str:
    """It takes an eval's file, or else the file of its cases."""
    file = target(run) if run.eval_file else ""
    return f"bancada cases fill {file or command_line(run.cases_file or 'EVAL')} --from SOURCE"


def about_size(gate_result: GateResult) -> Iterator[Notice]:
    """Copies of a case count once."""
    run, overall = gate_result.input.run, gate_result.overall
    if run.only_cases or run.only_where:
        return
    if list(gate_result.rates) != [NO_CATEGORY]:
        for name, rate in gate_result.rates.items():
            needs = cases_needed(rate.floor)
            if (rate.distinct or 0) < needs:
                said = sentences(
                    say("gate.thin", name=name, has=rate.distinct, needs=needs),
                    *not_counted(rate),
                    say("gate.fill", command=_fill_command(run)),
                )
                yield Notice.of("thin_category", said, category=name, needs=needs)
    if run.filtered:
        return
    if (overall.distinct or 0) < SMALL_EVAL:
        said = say("gate.small_eval", has=overall.distinct, needs=SMALL_EVAL)
        yield Notice.of("small_eval", sentences(said, *not_counted(overall)), needs=SMALL_EVAL)
    elif overall.waiting:
        yield Notice.of("waiting", say("gate.waiting", n=overall.waiting))
