"""What is asked of a model, in no provider's dialect."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from msgspec import Struct


class Request(Struct, frozen=True, kw_only=True):
    """`messages` are chat turns such as `{"role": "user", "content": "..."}`. `file` joins the last user turn."""

    instructions: str | None = None
    messages: list[dict[str, Any]] = []
    # A JSON Schema for the reply.
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] = []
    max_tokens: int = 1024
    # These go into the request as they are, over anything that Bancada would have put there.
    params: dict[str, Any] = {}
    file: Path | None = None
