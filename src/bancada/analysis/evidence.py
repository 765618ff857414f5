"""A pass needs evidence. These are the ways in which a run can lack it, each with the command that settles it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from bancada.analysis.floors import under
from bancada.analysis.gate_input import GateInput
from bancada.analysis.measures import GRADER, PASS, of_kind
from bancada.analysis.paired_measures import Rows
from bancada.analysis.pairing import earlier
from bancada.analysis.report import Notice, Rate
from bancada.analysis.wording import command, first_error, sentences, some_of
from bancada.messages import Message, say

# A run with one of these reasons did not see the system at work, so it can be no baseline and no proof.
NOT_COMPLETE = ("unscored", "budget", "no_model_calls", "unseen_calls")


def unscored_trials(gate_input: GateInput, overall: Rate) -> Iterator[Notice]:
    tally = gate_input.tally
    if gate_input.stopped:
        yield gate_input.stopped
    elif overall.scored < overall.cases:
        yield _unscored(gate_input, say("gate.cases_unscored", scored=overall.scored, cases=overall.cases))
    elif overall.trials and under(gate_input.run.gate.max_unscored_rate, overall.unscored / overall.trials):
        yield _unscored(gate_input, say("gate.trials_unscored", unscored=overall.unscored, trials=overall.trials))
    elif tally.saw_call and not tally.saw_reply and not overall.crashed:
        yield Notice.of("unscored", say("gate.every_call_failed", command=command(gate_input.run, "run")))


def unscored_reruns(gate_input: GateInput, positions: Sequence[int], question: Message) -> Notice:
    names = [gate_input.cases[position].id for position in positions]
    return _unscored(gate_input, say("gate.reruns_unscored", n=len(names), question=question), names)


def _unscored(gate_input: GateInput, said: Message, cases: list[str] | None = None) -> Notice:
    said = sentences(said, first_error(gate_input, "unscored"), how_to_finish(gate_input))
    return Notice.of("unscored", said, cases=cases)


def how_to_finish(gate_input: GateInput) -> Message:
    run, error = gate_input.run, gate_input.tally.errors.get("unscored")
    if run.kind == "approve":
        return say("gate.then_resume", command=command(run, "approve", "--resume"))
    if error and error.in_grader:
        return say("gate.then_regrade", command=command(run, "regrade"))
    if not run.fresh:
        return say("gate.then_run", command=command(run, "run"))
    return say("gate.then_resume", command=command(run, "run", "--resume"))


def undecided_graders(gate_input: GateInput, paired: Mapping[str, Rows]) -> Iterator[Notice]:
    """A grader that gives no grade in trials that failed anyway, where a floor or the baseline relies on it."""
    run, tally = gate_input.run, gate_input.tally
    for measure in of_kind(GRADER, tally.measures):
        name, found = measure.removeprefix(GRADER), tally.measures[measure]
        has_floor = name in (run.gate.graders or {})
        relied_on = sorted(p for p in found.undecided if has_floor or _sole_guard(gate_input, paired[PASS], measure, p))
        if not relied_on:
            continue
        undecided = sum(found.undecided[position] for position in relied_on)
        trials = sum(found.undecided.values()) + sum(scored for _, scored in found.counts.values())
        if under(run.gate.max_unscored_rate, undecided / trials):
            said = sentences(
                say("gate.grader_undecided", name=name, undecided=undecided, trials=trials),
                first_error(gate_input, measure),
                say("gate.then_regrade", command=command(run, "regrade")),
            )
            yield Notice.of("unscored", said, cases=[gate_input.cases[p].id for p in relied_on], grader=name)


def _sole_guard(gate_input: GateInput, paired: Rows, measure: str, position: int) -> bool:
    """Whether the baseline has this grader passing on a case that mostly failed, which nothing else would guard."""
    if gate_input.baseline is None or position not in paired or not gate_input.run.gate.regressions:
        return False
    old = earlier(gate_input.baseline, gate_input.cases[position])
    if old is None or 2 * old.passed >= old.trials:
        return False
    passed, _ = old.measures.get(measure, (0, 0))
    return 2 * passed >= old.trials


def calls_gone(gate_input: GateInput, paired: Rows) -> Notice | None:
    """The system called a model in the baseline, and mostly does not now: a cache, or a path that is not seen."""
    baseline, tally, run = gate_input.baseline, gate_input.tally, gate_input.run
    if baseline is None:
        return None
    answered = [position for position in paired if tally.scored[position] > tally.crashed[position]]
    called = [p for p in answered if (old := earlier(baseline, gate_input.cases[p])) and old.called]
    silent = [position for position in called if not tally.called[position]]
    # Format 1 records only that the approval as a whole made calls.
    made_calls = baseline.format == 1 and (baseline.cost is not None or "model" in baseline.observed)
    if made_calls and not run.filtered and not any(tally.called):
        called = silent = answered
    if 2 * len(silent) <= len(called):
        return None
    said = say("gate.no_model_calls", silent=len(silent), called=len(called))
    if run.kind != "approve":
        said = sentences(said, say("gate.cache_or_approve", run=command(run, "run"), approve=command(run, "approve")))
    return Notice.of("no_model_calls", said, cases=[gate_input.cases[position].id for position in silent])


def cached_repeats(gate_input: GateInput) -> Iterator[Notice]:
    """For an approval: repeats that a cache answered are one trial, counted five times."""
    tally = gate_input.tally
    called = [position for position, trials in enumerate(tally.called) if trials]
    stopped = [p for p in called if tally.called[p] < tally.scored[p] - tally.crashed[p]]
    # An agent may skip its model now and then. With a cache, most repeats do.
    cached = [position for position in stopped if 2 * tally.called[position] < tally.scored[position]]
    if stopped and (len(stopped) == len(called) or 2 * len(cached) >= len(called)):
        said = say("gate.repeats_cached", n=len(stopped), command=command(gate_input.run, "approve"))
        yield Notice.of("no_model_calls", said, cases=[gate_input.cases[position].id for position in stopped])


def unseen_calls(gate_input: GateInput) -> Iterator[Notice]:
    tally = gate_input.tally
    if tally.blind_graders and not tally.saw_tools:
        names = sorted(tally.blind_graders)
        said = say("gate.unseen_calls", names=some_of(names, 3), n=len(names), command=command(gate_input.run, "run"))
        yield Notice.of("unseen_calls", said, grader=names[0])


def model_not_applied(gate_input: GateInput) -> Iterator[Notice]:
    """For a run with `--model`."""
    run, others = gate_input.run, _other_models(gate_input)
    if others and len(others) == len(gate_input.tally.calls.models):
        said = say("gate.model_not_applied", others=others, model=run.model, command=_with_model(gate_input))
        yield Notice.of("model_not_applied", said)
    elif not run.fresh and not run.regraded:
        yield Notice.of(
            "model_not_applied", say("gate.model_on_recorded", model=run.model, command=command(run, "run"))
        )


def about_the_model(gate_input: GateInput) -> Iterator[Notice]:
    """Warnings for a run with `--model` that may have used it."""
    run = gate_input.run
    if not gate_input.tally.calls.models:
        yield Notice.of("model_unverified", say("gate.model_unverified", model=run.model))
    elif others := _other_models(gate_input):
        yield Notice.of("other_models", say("gate.other_models", model=run.model, others=others))


def _other_models(gate_input: GateInput) -> list[str]:
    """Only a user's function chooses its own model."""
    chosen = gate_input.run.model or ""
    asked = gate_input.tally.calls.models if gate_input.run.observed else set()
    return sorted(asked - {chosen, chosen.partition("/")[2]})


def _with_model(gate_input: GateInput) -> str:
    return command(gate_input.run, "run", f"--model {gate_input.run.model}")
