"""The system's own turns in a conversation or a transcript, which are all that rules read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from bancada.records.steps import Step


class Reply(NamedTuple):
    value: Any
    # Its place among the steps, where they have it.
    step: int | None = None


def transcript_steps(output: Any) -> list[Step] | None:
    """None unless the output is a list of chat messages, or the JSON text of one."""
    if isinstance(output, str):
        if not output.lstrip().startswith("[") or "{" not in output:
            return None
    elif not isinstance(output, list | tuple):
        return None
    from bancada.observing import steps

    return steps.transcript_steps(output)


def replies_in(steps: Sequence[Step]) -> list[Reply]:
    return [Reply(step.output, place) for place, step in enumerate(steps) if step.kind == "reply"]
