"""What a reader is shown of a trial's steps, in the terminal and in the pages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from bancada.analysis.result import RunResult
from bancada.models.chat_view import is_transcript
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.steps import Step
from bancada.records.trials import CaseResult, Trial
from bancada.values import as_text

# The most failed cases that a page shows beside a trial of the earlier run.
MOST_BESIDE_EARLIER = 200


def steps_to_read(trial: Trial) -> list[tuple[int, Step]]:
    """The trial's steps, each with its place. There are none for one question and its answer, which are shown anyway.

    A request to a model only leads to a reply or a tool call, so it is left out unless it failed or is objected to.
    """
    if not trial.steps:
        return []
    kinds = [step.kind for step in trial.steps]
    one_exchange = kinds.count("user") <= 1 and kinds.count("reply") <= 1 and trial.ended is None
    if one_exchange and "tool" not in kinds and "retrieval" not in kinds and not is_transcript(trial.output):
        return []
    objected = {place for grade in trial.grades for place in grade.steps}
    return [
        (place, step)
        for place, step in enumerate(trial.steps)
        if step.kind != "model" or step.error or place in objected
    ]


def is_chat(value: Any) -> bool:
    """Whether the value is a list of chat messages."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(message, dict) for message in value) and any("role" in message for message in value)


def shows_input(case: Case, trial: Trial | None) -> bool:
    """Whether the transcript has all that the case's input says. A simulated user's goal is not in it."""
    return trial is not None and _shows(case.input, "user", trial)


def shows_output(trial: Trial) -> bool:
    """Whether the transcript has all that the output says."""
    return _shows(trial.output, "reply", trial)


def _shows(value: Any, kind: str, trial: Trial) -> bool:
    if kind not in [step.kind for step in trial.steps]:
        return False
    said = [step.output for _, step in steps_to_read(trial) if step.kind == kind]
    if not said:
        return False
    if is_chat(value) or is_transcript(value):
        return True
    if isinstance(value, list):
        return all(text in said for text in value if text)
    return value in said


def short_output(trial: Trial) -> Any:
    """The output or, of a conversation, the last reply that has any text."""
    if not shows_output(trial):
        return trial.output
    return next((step.output for step in reversed(trial.steps) if step.kind == "reply" and step.output), "")


def other_columns(case: Case, trial: Trial | None) -> dict[str, Any]:
    """The case's other columns, less the one that a recorded transcript came from."""
    if trial is None or not shows_output(trial) or not is_transcript(trial.output):
        return case.extra
    return {name: value for name, value in case.extra.items() if value != trial.output}


def readable_input(case: Case, trial: Trial | None) -> Any:
    """The input or, of a scripted conversation, the user's messages, one on each line."""
    is_script = isinstance(case.input, list) and all(isinstance(text, str) for text in case.input)
    return "\n".join(case.input) if is_script and shows_input(case, trial) else case.input


def short_input(result: CaseResult) -> Any:
    """What to tell a case by on one line: its input, its file's name, or the first thing that the user said."""
    case = result.case
    if case.input is None and case.file:
        return case.file.name
    if result.trials and shows_input(case, result.trials[0]):
        return next(step.output for step in result.trials[0].steps if step.kind == "user")
    return case.input


def spent_on(calls: Sequence[Call]) -> tuple[float | None, int | None, int | None]:
    """The cost of these calls and their tokens in and out. Each is None unless every answered call gives it."""
    answered = [call for call in calls if call.error is None]

    def total(figures: list[Any]) -> Any:
        return sum(figures) if figures and None not in figures else None

    return (
        total([call.cost for call in answered]),
        total([call.usage.input_tokens for call in answered]),
        total([call.usage.output_tokens if call.generates else 0 for call in answered]),
    )


def documents_of(step: Step) -> list[tuple[str, str]]:
    """The id and the text of each document of a retrieval. Either may be empty."""
    documents = step.output if isinstance(step.output, list) else [step.output]
    found = []
    for document in documents:
        if isinstance(document, dict) and ("text" in document or "id" in document):
            name, text = document.get("id"), document.get("text")
        else:
            name, text = None, document
        found.append(("" if name is None else as_text(name), "" if text is None else as_text(text)))
    return found


def other_context(trial: Trial) -> list[str]:
    """The texts of the trial's context that none of its retrievals shows."""
    if not trial.context:
        return []
    shown = {text for step in trial.steps if step.kind == "retrieval" for _, text in documents_of(step)}
    return [text for text in trial.context if text not in shown]


def system_prompts(trial: Trial) -> list[str]:
    """Each system prompt of the trial, once."""
    return list(dict.fromkeys(call.instructions for call in trial.calls if call.instructions))


def passed_earlier(run_result: RunResult, results: Iterable[CaseResult]) -> dict[str, Trial]:
    """A passing trial of the earlier run, by case id, for those of these cases that fail now and are unchanged."""
    hashes = {
        result.case.id: result.hash
        for result in results
        if any(trial.status in ("failed", "crashed") for trial in result.trials)
    }
    if run_result.earlier is None or not hashes:
        return {}
    return {
        result.case.id: trial
        for result in run_result.earlier(hashes)
        if result.hash == hashes.get(result.case.id)
        for trial in reversed(result.trials)
        if trial.status == "passed"
    }
