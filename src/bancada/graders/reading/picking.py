"""Finding the answer inside an output: JSON text, `field=` and `extract=`."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from bancada.errors import InputError
from bancada.graders.wording import brief, shown, some
from bancada.messages import Message, say
from bancada.values import as_text, to_jsonable

Extract = str | re.Pattern[str] | Callable[[Any], Any] | None

_LANGUAGE = re.compile(r"[\w+-]*[ \t]*\r?\n|(?:json|sql)\b", re.I)


class Absent(Exception):
    """The output does not hold what the grader looks for. The message is the reason that it fails."""

    def __init__(self, said: Message) -> None:
        super().__init__(said)
        self.said = said


def unfenced(text: str) -> str:
    """What is inside the text's one code fence, or else the text."""
    parts = text.split("```")
    if len(parts) != 3:
        return text
    language = _LANGUAGE.match(parts[1])
    return parts[1][language.end() :] if language else parts[1]


def _exact_float(text: str) -> Any:
    value = float(text)
    if len(text) < 16:
        return value
    from decimal import Decimal

    return value if Decimal(repr(value)) == Decimal(text) else Decimal(text)


def _no_constant(text: str) -> None:
    raise ValueError(text)


_decode = json.JSONDecoder(parse_float=_exact_float, parse_constant=_no_constant).decode
_decode_to_floats = json.JSONDecoder(parse_constant=_no_constant).decode


def parsed(text: str, exact: bool = True) -> Any:
    """The data in JSON text, fenced or not. With `exact`, a number too long for a float becomes a `Decimal`."""
    for read in (str.strip, unfenced):
        try:
            return (_decode if exact else _decode_to_floats)(read(text))
        except (ValueError, RecursionError, ArithmeticError):
            continue
    raise Absent(say("grades.not_json", got=shown(text)))


def strictly_parsed(text: str) -> Any:
    """The data in a text that is JSON and nothing else."""
    try:
        return _decode_to_floats(text)
    except (ValueError, RecursionError):
        raise Absent(say("grades.not_json", got=shown(text))) from None


def structured(value: Any) -> Any:
    """JSON text of an object or a list as its data, and anything else as it is."""
    if isinstance(value, str) and ("{" in value or "[" in value):
        try:
            data = parsed(value)
        except Absent:
            return value
        return data if isinstance(data, dict | list) else value
    return value


def is_scalar(value: Any) -> bool:
    return (
        value is None
        or isinstance(value, str | bytes | int | float)
        or type(value).__module__ in ("decimal", "datetime")
    )


def member(value: Any, key: str) -> Any:
    """One step into a mapping, a list or an object. It raises `KeyError`."""
    if isinstance(value, Mapping):
        if key in value:
            return value[key]
        return {as_text(name): item for name, item in value.items()}[key]
    if isinstance(value, list | tuple) and re.fullmatch(r"-?[0-9]{1,9}", key):
        if -len(value) <= int(key) < len(value):
            return value[int(key)]
    elif not is_scalar(value) and not key.startswith("_") and hasattr(value, key):
        found = getattr(value, key)
        if not callable(found):
            return found
    raise KeyError(key)


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path. A key that itself holds dots is found too."""
    rest = path
    while True:
        if isinstance(value, str):
            value = parsed(value)
        if isinstance(value, Mapping) and rest in value:
            return value[rest]
        key, _, rest = rest.partition(".")
        try:
            value = member(value, key)
        except KeyError:
            data = to_jsonable(value)
            if isinstance(data, dict) and data:
                keys = some([shown(name, 24) for name in data], 5)
                raise Absent(say("grades.no_field_among", path=path, keys=keys)) from None
            raise Absent(say("grades.no_field", path=path, got=shown(data))) from None
        if not rest:
            return value


def compiled(pattern: Any, where: str) -> re.Pattern[str]:
    if not isinstance(pattern, str | re.Pattern) or not pattern:
        raise InputError(f"{where} must be a regular expression, not {pattern!r}.")
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(
            f"{where}: {brief(pattern)} is not a valid regular expression ({error}). "
            "Put a backslash before a character that is meant literally."
        ) from None


class Picker:
    """Applies `field=`, then `extract=`. It never sees the expected value."""

    def __init__(self, grader: str, field: str | None, extract: Extract) -> None:
        if field is not None and not (isinstance(field, str) and field):
            raise InputError(f'{grader}: field must be a dotted path such as "nota.total", not {field!r}.')
        self.field = field
        self.function = extract if callable(extract) else None
        self.pattern = None if extract is None or callable(extract) else compiled(extract, f"{grader}: extract")

    def wants_the_list(self, is_transcript: bool) -> bool:
        """Whether it was written for a list of messages or replies, and not for the last of them."""
        return bool(re.match(r"-?[0-9]+(?:\.|$)", self.field or "")) or (is_transcript and self.function is not None)

    def __call__(self, output: Any) -> Any:
        if self.field is not None:
            output = dig(output, self.field)
        if self.function is not None:
            found = self.function(output)
            if isinstance(found, re.Match):
                found = found[1 if found.re.groups else 0]
        elif self.pattern is not None:
            last = deque(self.pattern.finditer(as_text(output)), maxlen=1)
            found = self.taken(last[0]) if last else None
        else:
            return output
        if found is None:
            raise Absent(say("grades.nothing_extracted", got=shown(output)))
        return found

    def taken(self, match: re.Match[str]) -> str | None:
        group = answer_group(match)
        return None if group is None else match[group]


def answer_group(match: re.Match[str]) -> int | None:
    """Of alternatives with a group each, the one that matched."""
    return next((group for group in range(1, match.re.groups + 1) or (0,) if match[group] is not None), None)
