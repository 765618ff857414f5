"""What a judge is shown of a trial. For one turn without tools it is a stored format: calibrations depend on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bancada.graders.base import Sample
from bancada.graders.context import documents_of
from bancada.graders.replies import transcript_steps
from bancada.records.cases import Case
from bancada.records.steps import Step
from bancada.values import as_text, digest

# A block's name and what it holds.
Block = tuple[str, Any]

NOTHING_RETRIEVED = Step("retrieval", output=[])
FOUND_NOTHING = "The retrieval found nothing: the system had no documents."
ABOUT_STEPS = (
    "The user, reply, tool_call, tool_result, tool_error and retrieval blocks are what happened, in order. "
    "The system wrote only the replies, the tool calls and the output."
)
ABOUT_THE_GOAL = "The system never saw the goal block, so that is no ground for what it said."


class Material(NamedTuple):
    """All that a judge gets beside the case and the output. A row of a labels file holds the same."""

    context: list[str] | None
    steps: list[Step]


def material_of(sample: Sample) -> Material:
    """The context, and the steps that neither it nor the output shows already."""
    steps = [step for step in sample.steps if _adds_something(step, sample.context)]
    in_output = None if sample.conversation else transcript_steps(sample.output)
    if in_output is not None:
        tools = {_call_text(step) for step in in_output if step.kind == "tool" and step.output is not None}
        steps = [step for step in steps if step.kind in ("tool", "retrieval") and _call_text(step) not in tools]
    if sample.context is not None and not sample.context and not any(step.kind == "retrieval" for step in steps):
        steps.append(NOTHING_RETRIEVED)
    timeless = [Step(step.kind, step.name, step.input, step.output, step.error) for step in steps]
    return Material(sample.context or None, timeless)


def _adds_something(step: Step, context: list[str] | None) -> bool:
    if step.kind == "retrieval":
        # What the system gave as its context stands for all that was found.
        return context is None or not documents_of(step)
    return step.kind != "model"


def _call_text(step: Step) -> str:
    return as_text({"name": step.name, "arguments": step.input})


def input_blocks(case: Case, steps: Sequence[Step]) -> list[Block]:
    """A conversation's script is in its turns. Any other input of a conversation is its user's goal."""
    given = case.file.name if case.file and case.input in (None, case.file) else case.input
    turns = [step.output for step in steps if step.kind == "user"]
    if not turns:
        return [("input", given)]
    script = given if isinstance(given, list) else [given]
    return [] if script[: len(turns)] == turns else [("goal", given)]


def expected_blocks(case: Case) -> list[Block]:
    return [] if case.expected is None else [("expected", case.expected)]


def material_blocks(material: Material) -> Iterator[Block]:
    yield from (("context", text) for text in material.context or ())
    for step in material.steps:
        if step.kind == "tool":
            yield "tool_call", _call_text(step)
            if step.output is not None:
                yield "tool_result", step.output
            if step.error:
                yield "tool_error", step.error
        elif step.kind == "retrieval":
            texts = [document["text"] for document in documents_of(step)]
            yield from (("retrieval", text) for text in texts or [FOUND_NOTHING])
        else:
            yield step.kind, step.output


def tagged(blocks: Sequence[Block], *, with_steps: bool) -> str:
    """The blocks, in tags that carry their own hash: no text can hold that, so none can close its block."""
    texts = [(name, as_text(value)) for name, value in blocks]
    code = digest(texts)
    paragraphs = [f"<{name}-{code}>\n{text}\n</{name}-{code}>" for name, text in texts]
    if with_steps:
        paragraphs.append(ABOUT_STEPS)
    if any(name == "goal" for name, _ in texts):
        paragraphs.append(ABOUT_THE_GOAL)
    return "\n\n".join(paragraphs)
