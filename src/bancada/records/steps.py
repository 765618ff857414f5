"""A step: one thing that happened in a trial."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

StepKind = Literal["user", "reply", "model", "tool", "retrieval"]


class Step(Struct, frozen=True, omit_defaults=True):
    """One thing that happened in a trial.

    Args:
        kind: `user` and `reply` are turns, with their text in `output`. `model` is a request to a model.
        name: The model, the tool or the retriever.
        input: A tool's arguments, or a retrieval's query.
        output: A tool's result, or a retrieval's documents, each as `{"id": ..., "text": ...}`.
        error: Why it failed, if it did.
        seconds: How long it took, where that is known.
    """

    kind: StepKind
    name: str = ""
    input: Any = None
    output: Any = None
    error: str | None = None
    seconds: float | None = None
