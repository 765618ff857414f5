"""Writes Python source. The config's text enters it only as string literals and comments."""

from __future__ import annotations

import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bancada.files import relative_path

WIDTH = 110
_INDENT = "    "


@dataclass(frozen=True)
class Name:
    """A name that Bancada chose, never one from the config."""

    text: str


@dataclass
class Call:
    name: str
    arguments: list[Any] = field(default_factory=list)
    keywords: dict[str, Any] = field(default_factory=dict)


@dataclass
class Joined:
    """Values with an operator between them."""

    operator: str
    values: list[Any]


@dataclass
class Environment:
    """The value of an environment variable."""

    variable: str


HERE = Name("HERE")


def path_from(folder: Path, path: Path) -> Any:
    """A path, for an eval file in `folder`."""
    return HERE if path == folder else Joined("/", [HERE, relative_path(path, folder)])


def slug(text: str, longest: int = 40) -> str:
    """Lower-case ASCII words joined by hyphens."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    whole = "-".join(re.findall(r"[a-z0-9]+", letters))
    return whole if len(whole) <= longest else whole[: longest + 1].rsplit("-", 1)[0][:longest]


class Names:
    """Gives out names, none of them twice.

    Args:
        separator: Stands before the number of a name that is wanted again.
        taken: Names to keep clear of.
    """

    def __init__(self, separator: str, taken: Iterable[str] = ()) -> None:
        self._separator = separator
        self._counts = dict.fromkeys(taken, 1)

    def new(self, wanted: str) -> str:
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}{self._separator}{self._counts[wanted]}"
        self._counts[name] = 1
        return name


def identifier(text: str) -> str:
    name = slug(text, 70).replace("-", "_")
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"eval_{name}"


def names_in(value: Any) -> Iterator[str]:
    """The names that its source uses."""
    if isinstance(value, Name):
        yield value.text
    elif isinstance(value, Environment):
        yield "os"
    elif isinstance(value, Call):
        yield value.name
        yield from names_in([value.arguments, value.keywords])
    elif isinstance(value, Joined):
        yield from names_in(value.values)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from names_in(item)


def comment(text: str, first: str = "", later: str = "") -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.wrap(printable, WIDTH, initial_indent=f"# {first}", subsequent_indent=f"# {later}")


def assignment(name: str, value: Any) -> str:
    return _written(value, "", f"{name} = ")


def one_line(value: Any) -> str:
    if isinstance(value, Name):
        return value.text
    if isinstance(value, Environment):
        return f"os.environ[{_literal(value.variable)}]"
    if isinstance(value, Joined):
        return f" {value.operator} ".join(map(one_line, value.values))
    if isinstance(value, Call | dict | list):
        opening, items, closing = _parts(value)
        return opening + ", ".join(start + one_line(item) for start, item in items) + closing
    return _literal(value) if isinstance(value, str) else repr(value)


def _written(value: Any, indent: str, start: str) -> str:
    line = indent + start + one_line(value)
    inner = indent + _INDENT
    if len(line) < WIDTH and not (isinstance(value, Call) and value.name == "Eval"):
        return line
    if isinstance(value, Call | dict | list):
        opening, items, closing = _parts(value)
        lines = [_written(item, inner, before) + "," for before, item in items]
        return "\n".join([indent + start + opening, *lines, indent + closing])
    if isinstance(value, str) and (pieces := _pieces(value, WIDTH - len(inner) - 10))[1:]:
        return "\n".join([f"{indent}{start}(", *(inner + _literal(piece) for piece in pieces), f"{indent})"])
    return line


def _parts(value: Call | dict[str, Any] | list[Any]) -> tuple[str, list[tuple[str, Any]], str]:
    if isinstance(value, Call):
        named = [(f"{name}=", item) for name, item in value.keywords.items() if item is not None]
        return f"{value.name}(", [*(("", item) for item in value.arguments), *named], ")"
    if isinstance(value, dict):
        return "{", [(f"{_literal(key)}: ", item) for key, item in value.items()], "}"
    return "[", [("", item) for item in value], "]"


def _pieces(text: str, width: int) -> list[str]:
    """The text, cut after its line breaks and between the words of a long line."""
    width = max(width, 40)
    return re.findall(rf"[^\n]{{0,{width}}}\n+|[^\n]{{1,{width}}}\Z|[^\n]{{1,{width}}} |[^\n]{{1,{width}}}", text)


def _literal(text: str) -> str:
    """`repr` escapes whatever is not printable. Double quotes are used where they need no more escapes."""
    written = repr(text)
    return written if '"' in text or "'" in text else f'"{written[1:-1]}"'
