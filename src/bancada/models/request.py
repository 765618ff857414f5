"""What is asked of a model, in no provider's dialect."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec import Struct


class Request(Struct, frozen=True, kw_only=True):
    """`messages` are chat turns such as `{"role": "user", "content": "..."}`. `file` joins the last user turn."""

    instructions: str | None = None
    messages: list[dict[str, Any]] = []
    # A JSON Schema for the reply.
    schema: dict[str, Any] | None = None
    # Also put the schema in the prompt, unless the server is known to enforce it. A judge's prompt has it already.
    explain_schema: bool = False
    tools: list[dict[str, Any]] = []
    max_tokens: int = 1024
    # These go into the request as they are, over anything that Bancada would have put there. See `params_for`.
    params: dict[str, Any] = {}
    file: Path | None = None


def params_for(model: str, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters that this model gets.

    A key with a slash, such as `"openai/*"`, holds parameters for the models that it matches. They win over the common
    ones, and a later key wins over an earlier one.
    """
    chosen = {name: value for name, value in params.items() if "/" not in name}
    for pattern, own in params.items():
        if "/" in pattern and fnmatchcase(model, pattern):
            chosen |= own
    return chosen
