"""Text as the rules read it, and the author's texts that may differ from case to case."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from bancada.errors import InputError
from bancada.graders.base import Grader, require
from bancada.records import Case
from bancada.templates import Template
from bancada.values import as_text, plain

_ACCENTS = re.compile("[\u0300-\u036f]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")


def leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from leaves(item)
    elif data is not None:
        yield data


def prose(output: Any) -> str:
    """An object's values, one a line. As JSON, its keys and escapes would pass for words."""
    return "\n".join(map(as_text, leaves(plain(output))))


def folded(text: str, ignore_case: bool, ignore_accents: bool) -> str:
    if ignore_case:
        text = text.casefold()
    if not text.isascii():
        text = _INVISIBLE.sub("", text).replace("’", "'")
        text = _ACCENTS.sub("", unicodedata.normalize("NFD", text)) if ignore_accents else text
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.split())


class WithTexts(Grader):
    """A grader whose arguments are templates. Unlike a system's, they may also use `{{ expected }}`."""

    def __init__(self, name: str, texts: Sequence[str]) -> None:
        self.name = name
        for text in texts:
            require(bool(text.strip()), f"{name}: one of its texts is empty. Remove it.")
        self.templates = [Template(text, f'"{text}"') for text in texts]
        used = frozenset(variable for template in self.templates for variable in template.variables)
        self.needs_expected = "expected" in used
        self.variables = used - {"expected"}

    def texts(self, case: Case) -> list[str]:
        if self.needs_expected:
            case = replace(case, extra={**case.extra, "expected": case.expected})
        return [template.render(case) for template in self.templates]

    def check(self, case: Case) -> None:
        for template, text in zip(self.templates, self.texts(case), strict=True):
            if not text.strip():
                raise InputError(f"{template.name} is empty for this case, so it would check nothing. Fill it in.")
