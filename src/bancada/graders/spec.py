"""Graders written as data: in a YAML eval file, after `--grader`, or in a case file."""

from __future__ import annotations

import functools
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
_DECIMAL = re.compile(r"[0-9]*\.[0-9]+")
# Arguments that are amounts, or hold them. YAML is read so that 0.50 stays as it was typed.
_AMOUNTS = {"threshold", "n", "seconds", "recall", "passing", "scale", "params"}
# Arguments that an eval's author may write as templates.
_TEMPLATES = {
    ("contains", "texts"), ("excludes", "texts"), ("no_invented_numbers", "allowed"), ("judge", "rubric"),
    ("retrieved", "ids"), ("equals", "value"), ("starts_with", "text"),
}  # fmt: skip
_TEMPLATE_MARK = re.compile(r"\{(?=[{%#])")
# What a case may not name, by the argument that would.
_NOT_DATA = {"database": "a path", "model": "a model", "params": "a model's settings", "base_url": "an address"}


def graders_from_spec(spec: Any) -> list[Callable[..., Any]] | dict[str, Callable[..., Any]]:
    """What stands under `graders:` in an eval file: a list, one grader, or a mapping from names to graders."""
    if not isinstance(spec, dict):
        return [from_spec(item) for item in (spec if isinstance(spec, list) else [spec])]
    if len(spec) == 1 and _is_a_spelling(*next(iter(spec.items()))):
        return [from_spec(spec)]
    named = {}
    for name, value in spec.items():
        try:
            named[name] = from_spec({name: value} if _is_a_spelling(name, value) else value)
        except InputError as error:
            raise InputError(f'the grader named "{name}": {error}') from None
    return named


def _is_a_spelling(key: str, value: Any) -> bool:
    """Whether this is a grader with its arguments, as in `max_words: 100`, and not a name with its grader."""
    if key not in bancada.graders.__all__:
        return not isinstance(value, str | dict)
    return value != key and not (isinstance(value, dict) and value.keys() == {key})


def from_spec(spec: Any, *, data_only: bool = False) -> Callable[..., Any]:
    """The grader for `exact`, `{max_words: 100}`, `{label: {field: categoria}}` or `module:function`.

    Args:
        spec: The spelling.
        data_only: It comes from a case, so it may name no function, path, model or address, and its texts are no
            templates.
    """
    if isinstance(spec, str):
        text = spec.strip()
        if _REFERENCE.fullmatch(text) and text.partition(":")[0] not in bancada.graders.__all__:
            return _imported(text, data_only)
        if ":" in text:
            return _from_text(text, data_only)
        return _built(text, None, data_only)
    if isinstance(spec, dict) and len(spec) == 1:
        [(name, value)] = spec.items()
        return _built(str(name), value, data_only)
    raise InputError(
        f"{brief(spec)} is not a grader. Write a name (`- exact`), or one name with its arguments indented under it "
        "(`- label: {field: categoria}`)."
    )


def to_spec(value: Any) -> Any:
    """A grader such as `label`, `fields` or `only`, as `from_spec` would read it."""
    if isinstance(value, Grader) and value.factory is not None:
        given: dict[str, Any] = {}
        for key, item in zip(_names_by_place(value.factory.__name__, len(value.args)), value.args, strict=True):
            given[key] = list(value.args) if key in given else item
        options = {key: to_spec(item) for key, item in (given | value.options).items()}
        return {value.factory.__name__: options} if options else value.factory.__name__
    if isinstance(value, re.Pattern):
        return value.pattern
    return to_jsonable(value)


def _from_text(text: str, data_only: bool) -> Callable[..., Any]:
    """`--grader "label: {field: categoria}"`. A module of the user's may share its name with a grader."""
    import importlib.util

    import yaml

    name, _, rest = text.partition(":")
    if not data_only and _REFERENCE.fullmatch(text) and importlib.util.find_spec(name):
        return _imported(text, data_only)
    try:
        return _built(name.strip(), yaml.safe_load(rest), data_only)
    except yaml.YAMLError:
        raise InputError(
            f'Cannot read the grader {brief(text)}. Write it like "label: {{field: categoria}}".'
        ) from None


def _not_data(grader: str, what: str) -> InputError:
    remedy = "Give the eval a judge_model." if "model" in what else "Put that grader in the eval, inside only(...)."
    return InputError(f"{grader} names {what}, and a case's graders are built-ins with plain arguments. {remedy}")


def _imported(reference: str, data_only: bool) -> Callable[..., Any]:
    if data_only:
        raise _not_data(f'"{brief(reference)}"', "a function")
    found, _ = import_named(reference, "grader")
    if not callable(found):
        raise InputError(f"{reference} is not a function.")
    function: Callable[..., Any] = found
    return function


@functools.cache
def _factory(name: str) -> tuple[Callable[..., Grader], inspect.Signature]:
    factory = getattr(bancada.graders, name)
    return factory, inspect.signature(factory)


def _built(name: str, value: Any, data_only: bool) -> Grader:
    name = name.removesuffix("()")
    if name not in bancada.graders.__all__:
        own = "" if data_only else " For a function of your own, write module:function."
        raise InputError(f'There is no grader "{name}".{did_you_mean(name, bancada.graders.__all__)}{own}')
    factory, signature = _factory(name)
    if name == "fields":
        return factory(**_fields(value, data_only))
    args, options = _arguments(name, signature, value)
    names = _names_by_place(name, len(args))
    args = [_converted(name, key, given, data_only) for key, given in zip(names, args, strict=True)]
    options = {key: _converted(name, key, given, data_only) for key, given in options.items()}
    try:
        return factory(*args, **options)
    except TypeError:
        try:
            signature.bind(*args, **options)
        except TypeError as error:
            takes = ", ".join(signature.parameters) or "nothing"
            raise InputError(f"Grader {name}: {error}. It takes: {takes}.") from None
        raise


@functools.lru_cache(maxsize=256)
def _names_by_place(name: str, count: int) -> list[str]:
    """The parameter that each of so many positional arguments goes to, and "" for one too many."""
    names = []
    for key, parameter in _factory(name)[1].parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            names += [key] * count
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            names.append(key)
    return [*names, *[""] * count][:count]


def _arguments(name: str, signature: inspect.Signature, value: Any) -> tuple[list[Any], dict[str, Any]]:
    parameters = signature.parameters
    if value is None:
        return [], {}
    if isinstance(value, list):
        takes_a_list = next(iter(parameters), "") in ("allowed", "ids", "value")
        return ([value] if takes_a_list else value), {}
    takes_an_object = name in ("schema", "is_json", "equals")
    if not isinstance(value, dict) or (takes_an_object and not value.keys() & parameters.keys()):
        return [value], {}
    for key in value:
        if key not in parameters and name != "only":
            raise InputError(f'Grader {name} has no option "{key}".{did_you_mean(str(key), parameters)}')
    options = {str(key): given for key, given in value.items()}
    several = next((key for key, each in parameters.items() if each.kind is each.VAR_POSITIONAL), None)
    items = options.pop(several, []) if several else []
    return (items if isinstance(items, list) else [items]), options


def _fields(value: Any, data_only: bool) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise InputError("Grader fields takes a grader for each field, as in `fields: {valor_total: number}`.")
    graders: dict[str, Any] = {}
    for key, spec in (value or {}).items():
        is_option = key in ("field", "extract") and isinstance(spec, str) and spec not in bancada.graders.__all__
        graders[str(key)] = spec if is_option else from_spec(spec, data_only=data_only)
    return graders


def _converted(name: str, key: str, value: Any, data_only: bool) -> Any:
    """YAML has no paths, functions or types, so they are written as `{file: ...}` and `module:name`."""
    if key == "grader":
        return from_spec(value, data_only=data_only)
    if name == "only":
        return value
    if data_only and key in _NOT_DATA:
        raise _not_data(name, _NOT_DATA[key])
    if isinstance(value, dict) and value.keys() == {"file"} and isinstance(value["file"], str) and name != "equals":
        if data_only:
            raise _not_data(name, "a path")
        return Path(value["file"])
    if key == "extract" and isinstance(value, dict) and value.keys() == {"function"}:
        return _imported(str(value["function"]), data_only)
    if name == "schema" and isinstance(value, str):
        if _REFERENCE.fullmatch(value):
            return _imported(value, data_only)
        if data_only:
            raise _not_data(name, "a path")
    if key in _AMOUNTS:
        return _with_decimals(value)
    if data_only and (name, key) in _TEMPLATES:
        return _as_template(value, is_data=name == "equals")
    return value


def _with_decimals(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_decimals(item) for item in value]
    if isinstance(value, dict):
        return {key: item if key == "metadata" else _with_decimals(item) for key, item in value.items()}
    return float(value) if isinstance(value, str) and _DECIMAL.fullmatch(value) else value


def _as_template(value: Any, is_data: bool) -> Any:
    """The template that gives exactly this text. A list is a list of templates, unless it is data to compare with."""
    if isinstance(value, list) and not is_data:
        return [_as_template(item, is_data) for item in value]
    return _TEMPLATE_MARK.sub("{{ '{' }}", value) if isinstance(value, str) else value
