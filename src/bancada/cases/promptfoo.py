"""promptfoo's assertions as the YAML spellings of graders with the same meaning, as of promptfoo 0.121.

What has no such grader raises `InputError`, whose text is a clause that names it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bancada.cases.javascript_regex import as_python_pattern
from bancada.errors import InputError
from bancada.messages import say
from bancada.values import as_text

_CONTAINS = re.compile(r"(i?)contains(-any|-all)?")
_OTHERS = "equals|regex|starts-with|is-json|cost|latency|llm-rubric"
# A cell that starts with one of these is that assertion, and any other cell is a text to equal.
_UNSUPPORTED = (
    "agent-rubric|answer-relevance|bleu|classifier|contains-(?:html|json|sql|xml)|context-[a-z]+|conversation-relevance"
    "|factuality|finish-reason|g-eval|gleu|guardrails|is-(?:html|refusal|sql|xml|valid-[a-z-]+)|javascript|levenshtein"
    "|meteor|model-graded-[a-z]+|moderation|perplexity(?:-score)?|pi|python|rouge-n|ruby|search-rubric|similar"
    "|skill-used|tool-call-f1|trace-[a-z-]+|trajectory:[a-z-]+|webhook|word-count"
)
_CELL = re.compile(
    rf"(?P<type>(?:not-)?(?:i?contains(?:-any|-all)?|{_OTHERS}|{_UNSUPPORTED}))"
    r"(?:\((?P<threshold>[0-9]+(?:\.[0-9]+)?)\))?(?::(?P<value>.*))?",
    re.S,
)
_SHORT_TYPES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_ITEM = re.compile(r'[\s,]*(?:"(?P<quoted>(?:\\["\\]|""|\\(?!["\\])|[^"\\])*)"\s*(?=,|\Z)|(?P<plain>[^\s,"][^,]*)|\Z)')
_VARIABLE = re.compile(r"\{\{\s*([^\W\d]\w*(?:\.\w+)*)\s*\}\}")
_TEMPLATE_MARK = re.compile(r"\{[{%#]")

# They change no verdict, since a test with a threshold is refused.
_HARMLESS_KEYS = {"type", "value", "threshold", "metric", "weight"}
# They change what a test's assertions read, or how their results add up.
_TEST_KEYS = ("threshold", "__threshold", "assertScoringFunction", "providerOutput", "__providerOutput")
_TEST_OPTIONS = ("transform", "postprocess", "transformVars")
_JUDGE_OPTIONS = ("provider", "rubricPrompt")


def graders_of_test(assertions: Sequence[Any], test: Mapping[str, Any], default: Any) -> list[Any]:
    """The graders for some of a test's assertions.

    Args:
        assertions: Its own, or those of `defaultTest`.
        test: The test, or its row in a CSV file.
        default: The file's `defaultTest`, whose variables and options hold for every test.
    """
    holders = [_mapping(default), test]
    variables = _mapping(holders[0].get("vars")) | _mapping(test.get("vars", test))
    spellings = [each for assertion in assertions for each in graders_for(assertion, variables)]
    options = _TEST_OPTIONS + (_JUDGE_OPTIONS if "llm-rubric" in as_text(assertions) else ())
    for holder in holders if spellings else ():
        keys = [key for key in holder if key.strip() in _TEST_KEYS or key.strip().startswith("__config:")]
        given = {key: holder[key] for key in keys} | {f"options.{key}": _option(holder, key) for key in options}
        for key, value in given.items():
            if value not in (None, ""):
                raise InputError(f'"{key}" changes how it is graded, and Bancada has no such setting for a case')
    return spellings


def default_assertions(default: Any, test: Mapping[str, Any]) -> list[Any]:
    """Those of `defaultTest` that hold for this test."""
    assertions = default.get("assert", []) if isinstance(default, dict) else default
    if not isinstance(assertions, list):
        raise InputError(
            f"{as_text(assertions)[:60]} is not a list of assertions, and Bancada follows no path in a case"
        )
    return [] if _option(test, "disableDefaultAsserts") is True else assertions


def assertions_in_cell(cell: Any) -> list[dict[str, Any]]:
    """The assertion in an `__expected` cell, such as `icontains:refund` or `cost(0.01)`, or none for a blank one."""
    text = as_text(cell).strip()
    start, colon, rest = text.partition(":")
    if colon and start in _SHORT_TYPES:
        return [{"type": _SHORT_TYPES[start], "value": rest}]
    match = _CELL.fullmatch(text)
    if match is None:
        return [{"type": "equals", "value": text}] if text else []
    given = {"type": match["type"], "value": match["value"] and match["value"].strip(), "threshold": match["threshold"]}
    return [{key: value for key, value in given.items() if value is not None}]


def graders_for(assertion: Any, variables: Mapping[str, Any] | None = None) -> list[Any]:
    """The graders that make one assertion: one as a rule, none at a weight of 0, and several for an `assert-set`.

    Args:
        assertion: A mapping with `type`, and `value` or `threshold`.
        variables: The test's variables, which are written into the texts, as a case's own graders need. With None,
            `{{ name }}` stays a template, as suits an eval's graders.
    """
    if not isinstance(assertion, dict) or not isinstance(assertion.get("type"), str):
        raise InputError(say("promptfoo.no_type", text=as_text(assertion)[:60]))
    name = assertion["type"]
    kind = name.removeprefix("not-")
    if name == "assert-set" and isinstance(assertion.get("assert"), list):
        _refuse_other_keys(assertion, {"type", "assert", "metric", "weight"})
        return [each for inner in assertion["assert"] for each in graders_for(inner, variables)]
    if not _CONTAINS.fullmatch(kind) and kind not in _OTHERS.split("|"):
        raise InputError(say("promptfoo.nothing_like", name=name))
    # A rubric's threshold is on a score from promptfoo's own prompt.
    _refuse_other_keys(assertion, _HARMLESS_KEYS - {"threshold"} if kind == "llm-rubric" else _HARMLESS_KEYS)
    if assertion.get("weight") == 0:
        return []
    spelling = _spelling(kind, assertion, lambda text: _filled(text, variables))
    return [spelling if kind == name else {"negated": {"grader": spelling, "allow_empty": True}}]


def _refuse_other_keys(assertion: Mapping[str, Any], known: set[str]) -> None:
    for key, value in assertion.items():
        if key not in known and value is not None:
            raise InputError(say("promptfoo.other_key", kind=assertion["type"], key=key))


def _spelling(kind: str, assertion: Mapping[str, Any], fill: Callable[[str], str]) -> Any:
    if kind == "cost":
        return {"max_cost": _threshold(assertion)}
    if kind == "latency":
        return {"max_seconds": _threshold(assertion) / 1000}
    value = assertion.get("value")
    if isinstance(value, list):
        value = [fill(item) if isinstance(item, str) else item for item in value]
    elif isinstance(value, str):
        value = fill(value)
    if kind == "is-json":
        return {"is_json": {"schema": _schema(value)}} if value else "is_json"
    if kind == "equals" and "value" in assertion:
        return {"equals": {"value": value}}
    if family := _CONTAINS.fullmatch(kind):
        items = _listed(value) if family[2] else [value]
        options = {
            "texts": [_text(kind, item) for item in items],
            "match": "characters",
            "ignore_case": bool(family[1]),
        }
        return {"contains": options | ({"any_of": True} if family[2] == "-any" else {})}
    text = _text(kind, value)
    if kind == "regex":
        if _VARIABLE.search(text):
            raise InputError(say("promptfoo.regex_variable"))
        return {"matches": {"pattern": as_python_pattern(text)}}
    return {"starts_with": {"text": text}} if kind == "starts-with" else {"judge": {"rubric": text}}


def _threshold(assertion: Mapping[str, Any]) -> float:
    try:
        return float(assertion["threshold"])
    except (KeyError, TypeError, ValueError):
        raise InputError(say("promptfoo.no_threshold", kind=assertion["type"])) from None


def _text(kind: str, value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int | float) or value == "":
        raise InputError(say("promptfoo.no_text", kind=kind))
    return as_text(value)


def _listed(value: Any) -> list[Any]:
    """A list, or a text of items between commas, where an item in double quotes may hold some."""
    if not isinstance(value, str):
        return value if isinstance(value, list) and value else [None]
    items, place = [], 0
    while place < len(value):
        match = _ITEM.match(value, place)
        if match is None:
            raise InputError(say("promptfoo.bad_quotes", text=value[:60]))
        if match["quoted"] is not None:
            items.append(re.sub(r'\\(["\\])|"(")', lambda escape: escape[1] or escape[2], match["quoted"]))
        elif match["plain"]:
            items.append(match["plain"].strip())
        place = match.end()
    return items or [None]


def _schema(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        from bancada.cases.formats.yaml_tree import parse

        value = next((top.value for top in parse(value, "its schema")), None)
    if not isinstance(value, dict):
        raise InputError(say("promptfoo.no_schema"))
    # The draft that promptfoo's validator reads.
    return {"$schema": "http://json-schema.org/draft-07/schema#", **value}


def _filled(text: str, variables: Mapping[str, Any] | None) -> str:
    """Only plain `{{ name }}` is read. The rest of promptfoo's template language runs code."""
    if text.startswith(("file://", "package:")):
        raise InputError(say("promptfoo.names_a_file", text=text[:60]))
    if _TEMPLATE_MARK.search(_VARIABLE.sub("", text)):
        raise InputError(say("promptfoo.more_than_variables", text=text[:60]))
    return text if variables is None else _VARIABLE.sub(lambda match: _variable(match[1], variables), text)


def _variable(path: str, variables: Mapping[str, Any]) -> str:
    value: Any = variables
    for key in path.split("."):
        value = _mapping(value).get(key)
    if not isinstance(value, str | int | float) or str(value).startswith("file://") or "{{" in str(value):
        raise InputError(say("promptfoo.no_plain_value", name=path))
    return as_text(value)


def _mapping(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else {}


def _option(test: Mapping[str, Any], name: str) -> Any:
    return _mapping(test.get("options")).get(name)
