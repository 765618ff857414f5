"""A run's judges, those that a user's grader calls among them, and how far each can be trusted."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import structs

from bancada.analysis.calibration import JudgeSummary, digest_inside, summarise
from bancada.analysis.gate_input import GateInput
from bancada.analysis.report import GraderRate, Notice
from bancada.analysis.wording import command
from bancada.files import command_line
from bancada.messages import say
from bancada.records.grades import GraderInfo

_WORST_FIRST = ("not_trusted", "uncalibrated", "too_few_labels", "trusted")


def judges_of(gate_input: GateInput, rates: Mapping[str, GraderRate]) -> list[JudgeSummary]:
    """`rates` holds those of the run's graders."""
    stored = {judge.grader: judge for judge in gate_input.judges}
    summaries = []
    for grader in gate_input.run.graders:
        rate, reached = None, 0
        if grader.name in rates:
            rate, reached = rates[grader.name].rate, rates[grader.name].scored
        if grader.name in stored:
            summaries.append(stored[grader.name])
        elif grader.judge:
            summaries.append(summarise(grader, gate_input.calibrations.get(grader.digest), rate, reached))
        elif grader.name in gate_input.tally.inner_judges:
            summaries.append(structs.replace(_least_trusted(gate_input, grader), rate=rate, reached=reached))
    return summaries


def _least_trusted(gate_input: GateInput, grader: GraderInfo) -> JudgeSummary:
    """Of the judges that this grader called. Its rate is not theirs, so it is not corrected for their errors."""
    summaries = []
    for inner in sorted(gate_input.tally.inner_judges[grader.name]):
        # It may have been measured as part of this grader, or by itself.
        found = gate_input.calibrations.get(digest_inside(grader.digest, inner)) or gate_input.calibrations.get(inner)
        summaries.append(summarise(structs.replace(grader, digest=found.digest if found else inner), found, None, 0))
    return min(summaries, key=lambda summary: _WORST_FIRST.index(summary.status))


def doubt_about(gate_input: GateInput, judge: JudgeSummary) -> Notice:
    """For a judge that is not trusted."""
    run, name = gate_input.run, judge.grader
    judges = [grader.name for grader in run.graders if grader.judge]
    calibrate = command(run, "calibrate", "" if judges == [name] else command_line("--judge", name))
    if judge.status == "not_trusted":
        return Notice.of("untrusted_judge", say("gate.untrusted_judge", name=name, command=calibrate), grader=name)
    if name not in judges:
        said = say("gate.inner_judge", name=name, command=f"{calibrate} --labels FILE")
    elif judge.status == "too_few_labels":
        said = say("gate.judge_few_labels", name=name, command=calibrate)
    else:
        said = say("gate.judge_unmeasured", name=name, command=calibrate)
    return Notice.of("uncalibrated_judge", said, grader=name)
