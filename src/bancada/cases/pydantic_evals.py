"""The evaluators of a pydantic-evals dataset as the YAML spellings of graders with the same meaning.

What has no such grader raises `InputError`, whose text is a clause that names it.
"""

from __future__ import annotations

import datetime
from typing import Any

import msgspec

from bancada.errors import InputError
from bancada.values import as_text

# Each evaluator's arguments that carry over. The first is required, and may be given alone.
_ARGUMENTS = {
    "Contains": ("value", "case_sensitive", "as_strings"),
    "Equals": ("value",),
    "EqualsExpected": (),
    # Bancada's judge always sees the input and the expected value, and gives no score.
    "LLMJudge": ("rubric", "include_input", "include_expected_output", "score", "assertion"),
    "MaxDuration": ("seconds",),
    "MaxToolCalls": ("max_calls", "include_failed"),
}


def graders_for(evaluator: Any, expected: Any) -> list[Any]:
    """The grader for one evaluator, or none where it checks nothing in a case with this expected value."""
    name, arguments = _read(evaluator)
    if name == "EqualsExpected":
        return [] if expected is None else [{"equals": {"value": expected, "typed": True}}]
    first = arguments[_ARGUMENTS[name][0]]
    if name == "Equals":
        return [{"equals": {"value": first, "typed": True}}]
    if name == "Contains":
        return [_contains(first, arguments)]
    if name == "MaxDuration":
        return [{"max_seconds": _seconds(first)}]
    for switch in ("assertion", "include_failed"):
        if arguments.get(switch) is False:
            raise InputError(f'Bancada has nothing like "{name}" with {switch}: false')
    return [{"judge": {"rubric": first}}] if name == "LLMJudge" else [{"max_tool_calls": {"n": first}}]


def _read(evaluator: Any) -> tuple[str, dict[str, Any]]:
    """From `Name`, `{Name: first argument}` or `{Name: {keywords}}`."""
    if isinstance(evaluator, str):
        evaluator = {evaluator: {}}
    if not isinstance(evaluator, dict) or len(evaluator) != 1:
        raise InputError(f"{as_text(evaluator)[:60]} is not an evaluator")
    [(name, given)] = evaluator.items()
    if name not in _ARGUMENTS:
        raise InputError(f'Bancada has nothing like "{name}"')
    known = _ARGUMENTS[name]
    arguments = given if isinstance(given, dict) else dict(zip(known, [given], strict=False))
    for key, value in arguments.items():
        if key not in (*known, "evaluation_name") and value is not None:
            remedy = " (a case's judge uses the eval's judge_model)" if key == "model" else ""
            raise InputError(f'"{name}" has "{key}", which Bancada does not carry over{remedy}')
    if known and known[0] not in arguments:
        raise InputError(f'"{name}" has no {known[0]}')
    return name, arguments


def _contains(value: Any, arguments: dict[str, Any]) -> Any:
    as_strings = arguments.get("as_strings") is True
    if not isinstance(value, str) and not (as_strings and type(value) in (int, float)):
        raise InputError(f'Bancada has "Contains" only for a text, not for {as_text(value)[:60]}')
    ignore_case = arguments.get("case_sensitive") is False
    return {
        "contains": {"texts": [str(value)], "match": "characters" if as_strings else "in", "ignore_case": ignore_case}
    }


def _seconds(value: Any) -> float:
    """A number, or a duration such as PT2S."""
    try:
        return msgspec.convert(value, datetime.timedelta, strict=False).total_seconds()
    except msgspec.ValidationError:
        raise InputError(f'"MaxDuration" has {as_text(value)[:60]} in place of its seconds') from None
