"""One case in full: its input, and every trial with its transcript, grades and model calls."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from bancada.files import display_path
from bancada.messages import tell
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.steps import Step
from bancada.records.trials import CaseResult, Trial
from bancada.reports import figures, phrases, transcript
from bancada.reports.console import LABEL_WIDTH, block, paint, width
from bancada.reports.overview import worst_trial
from bancada.reports.terminal_layout import flowed, words
from bancada.reports.text import escape_control, one_line
from bancada.values import as_text

# Characters that are shown of a tool's result or a document, and of a system prompt. `--json` has them whole.
LONGEST_RESULT = 1000
FOLDED_PROMPT = 60
MOST_PROMPTS = 3

_COLOURS = {"passed": "green", "failed": "red", "crashed": "red", "unscored": "yellow"}
_PHASES = {
    "first": "report.trial",
    "confirm": "report.rerun",
    "floor": "report.floor_recheck",
    "critical": "report.critical_recheck",
}
_STEPS = {
    "user": "report.step_user",
    "reply": "report.step_reply",
    "tool": "report.step_tool",
    "retrieval": "report.step_retrieval",
    "model": "report.call_title",
}


def case_lines(
    run_id: str, result: CaseResult, passed: Trial | None = None, passed_in: str | None = None
) -> Iterator[str]:
    """The lines of one case, in the terminal's language.

    Args:
        run_id: The run that it is of.
        result: The case and its trials.
        passed: A passing trial of an earlier run, to read it beside.
        passed_in: That run's id.
    """
    case, worst = result.case, worst_trial(result)
    facts = [
        paint(one_line(case.id, 200), bold=True),
        one_line(case.category or ""),
        tell("report.critical") * case.critical,
        tell("report.run_named", run=one_line(run_id)),
    ]
    yield "   ".join(filter(None, facts))
    if about := list(_about_case(case, worst)):
        yield from ["", *about]
    previous: Trial | None = None
    for trial in (*result.trials, *result.reruns):
        title = _title(tell(_PHASES[trial.phase], n=trial.number + 1), trial)
        if previous and _what_it_did(previous) == _what_it_did(trial):
            yield f"{title}   {tell('report.same_as_above')}"
        else:
            yield from ["", title, *_trial_lines(trial)]
        previous = trial
    if worst is None:
        yield from ["", tell("report.it_was_not_run")]
    elif passed:
        yield from ["", paint(tell("report.passed_earlier", run=one_line(passed_in)), bold=True)]
        yield from _trial_lines(passed, beside=worst)


def _about_case(case: Case, worst: Trial | None) -> Iterator[str]:
    if not transcript.shows_input(case, worst):
        yield from block(tell("report.input_title"), _text(case.input))
    yield from block(tell("report.file_title"), _text(case.file and display_path(case.file)))
    yield from block(tell("report.expected_title"), _text(case.expected))
    extra = (
        f"{one_line(name)}: {one_line(value, 200)}" for name, value in transcript.other_columns(case, worst).items()
    )
    yield from block(tell("report.extra_title"), extra)


def _title(name: str, trial: Trial) -> str:
    title = f"{name}: {paint(phrases.status_word(trial.status), fg=_COLOURS[trial.status])}"
    return title if trial.seconds is None else f"{title}   {figures.duration(trial.seconds)}"


def _what_it_did(trial: Trial) -> tuple[Any, ...]:
    return trial.output, trial.error, trial.grades, trial.context, _untimed_steps(trial)


def _untimed_steps(trial: Trial) -> list[Step]:
    return [replace(step, seconds=None) for _, step in transcript.steps_to_read(trial)]


def _text(value: Any) -> list[str]:
    lines = [] if value is None else escape_control(as_text(value)).split("\n")
    return [part for line in lines for part in _folded(line)]


def _folded(line: str) -> Iterable[str]:
    """On a terminal only: in a pipe, an output stays as it came."""
    room = width() - LABEL_WIDTH
    return flowed(words(line), room) if len(line) > room and sys.stdout.isatty() else [line]


def _trial_lines(trial: Trial, beside: Trial | None = None) -> Iterator[str]:
    has_transcript = bool(transcript.steps_to_read(trial))
    if has_transcript:
        yield from _transcript_lines(trial, beside)
    if trial.answered and not transcript.shows_output(trial):
        cut = [tell("report.truncated")] if trial.truncated else []
        yield from block(tell("report.output_title"), [*_text(as_text(trial.output)), *cut])
    errors = _text(trial.error)
    if trial.teardown_error:
        errors += _text(tell("report.teardown_failed", error=trial.teardown_error))
    yield from block(tell("report.error_title"), errors)
    context = (line for text in transcript.other_context(trial) for line in _text(text))
    yield from block(tell("report.context_title"), context)
    grades = [
        ", ".join(filter(None, [f"{grade.grader}: {phrases.status_word(grade.status)}", phrases.reason_of(grade)]))
        for grade in trial.grades
    ]
    yield from block(tell("report.grades_title"), (line for grade in grades for line in _text(grade)))
    # A transcript has what the calls said, so they are only added up.
    if has_transcript:
        yield from block(tell("report.usage_title"), _text(_totals(trial)))
    else:
        for call in trial.calls:
            yield from block(tell("report.call_title"), _call_lines(call))
    for call in trial.judge_calls:
        yield from block(tell("report.judge_call_title"), _call_lines(call))


def _transcript_lines(trial: Trial, beside: Trial | None) -> Iterator[str]:
    """With `beside`, the steps that both trials start with are left out, so that it opens where they part."""
    prompts = transcript.system_prompts(trial)
    folded = [
        tell("report.folded_prompt", start=one_line(prompt, FOLDED_PROMPT), n=len(prompt))
        for prompt in prompts[:MOST_PROMPTS]
    ]
    if len(prompts) > MOST_PROMPTS:
        folded.append(tell("report.and_more", n=len(prompts) - MOST_PROMPTS))
    yield from block(tell("report.system_title"), (line for text in folded for line in _folded(text)), dim=True)
    alike = _steps_alike(trial, beside) if beside else 0
    if alike:
        yield from block("", [paint(tell("report.same_steps", n=alike), dim=True)])
    for place, step in transcript.steps_to_read(trial)[alike:]:
        objecting = [one_line(grade.grader) for grade in trial.grades if place in grade.steps]
        lines = _step_lines(step)
        if objecting:
            lines.append(paint(f"✗ {tell('report.objected_by', graders=objecting)}", fg="red", bold=True))
        yield from block(tell(_STEPS[step.kind]), lines, fg="red" if objecting else None)
    if trial.ended == "max_turns":
        yield from block("", [paint(tell("report.ended_max_turns"), fg="yellow")])


def _steps_alike(one: Trial, other: Trial) -> int:
    pairs = list(zip(_untimed_steps(one), _untimed_steps(other), strict=False))
    return next((place for place, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))


def _step_lines(step: Step) -> list[str]:
    if step.kind in ("user", "reply"):
        return _text(step.output or tell("report.empty"))
    asked = "" if step.input is None else as_text(step.input)
    lines = _text(f"{step.name} {asked}".strip() or None)
    if step.kind == "retrieval" and step.output is not None:
        results = [f"{name}: {text}" if name else text for name, text in transcript.documents_of(step)]
        results = results or [tell("report.nothing_found")]
    else:
        results = [] if step.output is None else [as_text(step.output)]
    for result in results:
        lines += (paint(line, dim=True) for line in _folded(f"→ {one_line(result, LONGEST_RESULT)}"))
    if step.error:
        lines += _text(f"→ {tell('report.error_title')}: {step.error}")
    return lines or [""]


def _totals(trial: Trial) -> str | None:
    said = []
    if trial.calls:
        models = dict.fromkeys(call.answered_by or call.model for call in trial.calls)
        said.append(f"{tell('report.model_calls', n=len(trial.calls))} ({', '.join(models)})")
        said += _spent(trial.calls)
    if trial.aside_calls:
        said.append(tell("report.aside_calls", n=len(trial.aside_calls)))
    return ", ".join(said) or None


def _spent(calls: Sequence[Call]) -> list[str]:
    cost, sent, got = transcript.spent_on(calls)
    said = [] if sent is None or got is None else [tell("report.tokens", sent=sent, got=got)]
    return [*said, figures.money(cost)] if cost else said


def _call_lines(call: Call) -> Iterator[str]:
    model = call.model
    if call.answered_by not in (None, call.model):
        model += f" ({tell('report.answered_by', model=call.answered_by)})"
    seconds = None if call.seconds is None else figures.duration(call.seconds)
    yield one_line(", ".join(filter(None, [model, call.stop_reason, *_spent([call]), seconds, call.error])), 400)
    sent = {
        "report.system_prompt": call.instructions,
        "report.parameters": call.params,
        "report.tools": call.tools,
        "report.step_reply": call.text,
    }
    yield from (f"{tell(code).lower()}: {one_line(value, 400)}" for code, value in sent.items() if value)
    for tool in call.tool_calls:
        yield f"{tell('report.tool_call')}: {one_line(tool.name)} {one_line(tool.arguments, 400)}"
