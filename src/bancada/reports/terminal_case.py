"""One case in full: its input, and every trial with its grades and model calls."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from bancada.files import display_path
from bancada.records.calls import Call
from bancada.records.trials import CaseResult, Trial
from bancada.reports import phrases
from bancada.reports.console import LABEL_WIDTH, block, paint, width
from bancada.reports.terminal_layout import flowed, words
from bancada.reports.text import escape_control, one_line
from bancada.values import as_text

_COLOURS = {"passed": "green", "failed": "red", "crashed": "red", "unscored": "yellow"}
_PHASES = {"first": "Trial", "confirm": "Re-run", "floor": "Floor re-check", "critical": "Critical re-check"}


def case_lines(run_id: str, result: CaseResult) -> Iterator[str]:
    case = result.case
    facts = [
        paint(one_line(case.id, 200), bold=True),
        one_line(case.category or ""),
        "critical" * case.critical,
        f"run {run_id}",
    ]
    yield "   ".join(filter(None, facts))
    yield ""
    yield from block("Input", _text(case.input))
    yield from block("File", _text(case.file and display_path(case.file)))
    yield from block("Expected", _text(case.expected))
    yield from block("Extra", (f"{one_line(name)}: {one_line(value, 200)}" for name, value in case.extra.items()))
    previous: Trial | None = None
    for trial in (*result.trials, *result.reruns):
        title = f"{_PHASES[trial.phase]} {trial.number + 1}: {paint(trial.status, fg=_COLOURS[trial.status])}"
        title += f"   {phrases.duration(trial.seconds)}" if trial.seconds is not None else ""
        if previous and (previous.output, previous.error, previous.grades) == (trial.output, trial.error, trial.grades):
            yield f"{title}   the same as above"
        else:
            yield from ["", title, *_trial_lines(trial), ""]
        previous = trial
    if previous is None:
        yield from ["", "It was not run."]


def _text(value: Any) -> list[str]:
    lines = [] if value is None else escape_control(as_text(value)).split("\n")
    return [part for line in lines for part in _folded(line)]


def _folded(line: str) -> Iterable[str]:
    """On a terminal only: in a pipe, an output stays as it came."""
    room = width() - LABEL_WIDTH
    return flowed(words(line), room) if len(line) > room and sys.stdout.isatty() else [line]


def _trial_lines(trial: Trial) -> Iterator[str]:
    if trial.answered:
        yield from block("Output", [*_text(as_text(trial.output)), *["(only its start is stored)"] * trial.truncated])
    yield from block("Error", _text(trial.error))
    yield from block("Context", (line for text in trial.context or () for line in _text(text)))
    grades = (f"{g.grader}: {g.status}" + (f", {g.reason}" if g.reason else "") for g in trial.grades)
    yield from block("Grades", (line for grade in grades for line in _text(grade)))
    for label, calls in (("Call", trial.calls), ("Judge call", trial.judge_calls)):
        for call in calls:
            yield from block(label, _call_lines(call))


def _call_lines(call: Call) -> Iterator[str]:
    tokens = call.usage
    facts = [
        call.model + (f" (answered by {call.answered_by})" if call.answered_by not in (None, call.model) else ""),
        call.stop_reason or "",
        f"{tokens.input_tokens} tokens in and {tokens.output_tokens} out" if tokens.input_tokens is not None else "",
        phrases.duration(call.seconds) if call.seconds is not None else "",
        phrases.money(call.cost) if call.cost else "",
        call.error or "",
    ]
    yield one_line(", ".join(filter(None, facts)), 400)
    sent = {"system prompt": call.instructions, "parameters": call.params, "tools": call.tools, "reply": call.text}
    yield from (f"{name}: {one_line(value, 400)}" for name, value in sent.items() if value)
    yield from (f"tool call: {one_line(tool.name)} {one_line(tool.arguments, 400)}" for tool in call.tool_calls)
