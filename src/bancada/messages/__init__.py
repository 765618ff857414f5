"""What Bancada says, as a code with parameters. The wording is data: `LANGUAGE/TOPIC.json` holds `TOPIC.NAME`.

A wording names its parameters in braces:

    {name}            text as it is, a whole number with separators, another message, or a list joined by commas
    {rate:.0%}        a number in any of Python's formats, with the language's separators
    {n:case|cases}    the first words when `n` is 1, else the second
    {parts:sentences} a list joined by spaces

Parameters are data, and are never searched for braces.
"""

from __future__ import annotations

import functools
import os
import string
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct

LANGUAGES = ("en", "pt")

_FOLDER = Path(__file__).parent
_DECIMAL_COMMA = str.maketrans(",.", ".,")


class Message(Struct, frozen=True, omit_defaults=True):
    """Its text is the English wording. Runs store it, so a code keeps its meaning and parameters from then on."""

    code: Annotated[str, "safe"]
    params: dict[str, Any] = {}

    def __str__(self) -> str:
        return render(self, "en")


def say(code: str, /, **params: Any) -> Message:
    """Parameters are JSON data or other messages."""
    return Message(code, params)


def language() -> str:
    """The terminal's language: that of the first of these variables that is set, or English."""
    names = ("BANCADA_LANG", "LC_ALL", "LC_MESSAGES", "LANG")
    asked = next(filter(None, map(os.environ.get, names)), "")[:2].lower()
    return asked if asked in LANGUAGES else "en"


def tell(code: str, /, **params: Any) -> str:
    """The message in the terminal's language."""
    return render(Message(code, params), language())


def translated(said: Message | None, text: str, language: str) -> str:
    """A stored text in this language. One that has no code, or a code that this release lacks, is shown as it is."""
    if said is None or language == "en":
        return text
    try:
        return render(said, language)
    except (LookupError, TypeError, ValueError):
        return text


def render(message: Message, language: str) -> str:
    pieces = []
    for literal, name, spec in _wording(language, message.code):
        pieces.append(literal)
        if name is not None:
            pieces.append(_filled(message.params[name], spec, language))
    return "".join(pieces)


@functools.cache
def catalogue(language: str, topic: str) -> dict[str, str]:
    """One topic's wordings by name."""
    file = _FOLDER / language / f"{topic}.json"
    # A code may come from a report that somebody else made.
    if not topic.isidentifier() or not file.is_file():
        raise KeyError(topic)
    return msgspec.json.decode(file.read_bytes(), type=dict[str, str])


@functools.cache
def _wording(language: str, code: str) -> list[tuple[str, str | None, str]]:
    topic, _, name = code.partition(".")
    parsed = string.Formatter().parse(catalogue(language, topic)[name])
    return [(literal, parameter, spec or "") for literal, parameter, spec, _ in parsed]


def _filled(value: Any, spec: str, language: str) -> str:
    if "|" in spec:
        one, _, several = spec.partition("|")
        return one if value == 1 else several
    if isinstance(value, str):
        return value
    if isinstance(value, Message):
        return render(value, language)
    if isinstance(value, dict):
        # A message inside another, read back from JSON.
        return render(Message(value["code"], value.get("params", {})), language)
    if isinstance(value, list | tuple):
        separator = " " if spec == "sentences" else ", "
        return separator.join(_filled(item, "", language) for item in value)
    if value is None:
        return ""
    figure = format(value, spec or ("," if isinstance(value, int) else "g"))
    return figure.translate(_DECIMAL_COMMA) if language == "pt" else figure
