"""Graders written as data: in a YAML eval file, or after `--grader`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bancada.graders
from bancada.errors import InputError, did_you_mean
from bancada.graders.base import Grader
from bancada.graders.wording import brief
from bancada.user_code import import_named
from bancada.values import to_jsonable

_REFERENCE = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def from_spec(spec: Any) -> Callable[..., Any]:
    """The grader for `exact`, `{max_words: 100}`, `{label: {field: categoria}}` or `module:function`."""
    if isinstance(spec, str):
        text = spec.strip()
        if _REFERENCE.fullmatch(text) and text.partition(":")[0] not in bancada.graders.__all__:
            return _imported(text)
        if ":" in text:
            return _from_text(text)
        return _built(text, None)
    if isinstance(spec, dict) and len(spec) == 1:
        [(name, value)] = spec.items()
        return _built(str(name), value)
    raise InputError(
        f"{brief(spec)} is not a grader. Write a name (`- exact`), or one name with its arguments indented under it "
        "(`- label: {field: categoria}`)."
    )


def to_spec(value: Any) -> Any:
    """A grader with only keyword arguments, such as `label` or `fields`, as `from_spec` would read it."""
    if isinstance(value, Grader) and value.factory is not None:
        options = {key: to_spec(item) for key, item in value.options.items()}
        return {value.factory.__name__: options} if options else value.factory.__name__
    if isinstance(value, re.Pattern):
        return value.pattern
    return to_jsonable(value)


def _from_text(text: str) -> Callable[..., Any]:
    """`--grader "label: {field: categoria}"`. A module of the user's may share its name with a grader."""
    import importlib.util

    import yaml

    name, _, rest = text.partition(":")
    if _REFERENCE.fullmatch(text) and importlib.util.find_spec(name):
        return _imported(text)
    try:
        return _built(name.strip(), yaml.safe_load(rest))
    except yaml.YAMLError:
        raise InputError(
            f'Cannot read the grader {brief(text)}. Write it like "label: {{field: categoria}}".'
        ) from None


def _imported(reference: str) -> Callable[..., Any]:
    found, _ = import_named(reference, "grader")
    if not callable(found):
        raise InputError(f"{reference} is not a function.")
    function: Callable[..., Any] = found
    return function


def _built(name: str, value: Any) -> Callable[..., Any]:
    name = name.removesuffix("()")
    if name not in bancada.graders.__all__:
        raise InputError(
            f'There is no grader "{name}".{did_you_mean(name, bancada.graders.__all__)} '
            "For a function of your own, write module:function."
        )
    factory = getattr(bancada.graders, name)
    signature = inspect.signature(factory)
    args, options = _fields(value) if name == "fields" else _arguments(name, signature, value)
    try:
        call = signature.bind(*args, **options)
    except TypeError as error:
        raise InputError(f"Grader {name}: {error}. It takes: {', '.join(signature.parameters) or 'nothing'}.") from None
    for key, given in call.arguments.items():
        call.arguments[key] = _converted(name, key, given)
    grader: Callable[..., Any] = factory(*call.args, **call.kwargs)
    return grader


def _arguments(name: str, signature: inspect.Signature, value: Any) -> tuple[list[Any], dict[str, Any]]:
    parameters = signature.parameters
    if value is None:
        return [], {}
    if isinstance(value, list):
        return ([value] if "allowed" in parameters else value), {}
    if not isinstance(value, dict) or (name == "schema" and not value.keys() & parameters.keys()):
        return [value], {}
    for key in value:
        if key not in parameters:
            raise InputError(f'Grader {name} has no option "{key}".{did_you_mean(str(key), parameters)}')
    options = dict(value)
    texts = options.pop("texts", [])
    return (texts if isinstance(texts, list) else [texts]), options


def _fields(value: Any) -> tuple[list[Any], dict[str, Any]]:
    if value is not None and not isinstance(value, dict):
        raise InputError("Grader fields takes a grader for each field, as in `fields: {valor_total: number}`.")
    graders: dict[str, Any] = {}
    for key, spec in (value or {}).items():
        is_option = key in ("field", "extract") and isinstance(spec, str) and spec not in bancada.graders.__all__
        graders[str(key)] = spec if is_option else from_spec(spec)
    return [], graders


def _converted(name: str, key: str, value: Any) -> Any:
    """YAML has no paths, functions or types, so they are written as `{file: ...}` and `module:name`."""
    if name == "fields":
        return value
    if key == "grader":
        return from_spec(value)
    if isinstance(value, dict) and value.keys() == {"file"} and isinstance(value["file"], str):
        return Path(value["file"])
    if key == "extract" and isinstance(value, dict) and value.keys() == {"function"}:
        return _imported(str(value["function"]))
    if name == "schema" and isinstance(value, str) and _REFERENCE.fullmatch(value):
        return _imported(value)
    return value
