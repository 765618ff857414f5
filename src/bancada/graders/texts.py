"""Text as the rules read it, and the author's texts that may differ from case to case."""

from __future__ import annotations

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from bancada.errors import InputError
from bancada.graders.base import Grader, Sample, graded, require
from bancada.graders.reading.picking import structured
from bancada.messages import say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.templates import Template
from bancada.values import as_text, to_jsonable

NO_OUTPUT = graded(False, say("grades.output_none"))
_EMPTY = graded(False, say("grades.output_empty"))

_ACCENTS = re.compile("[\u0300-\u036f]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
_LOOKALIKES = str.maketrans("’\u2010\u2011", "'--")
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|span|mark|font)(?:\s[^<>]{0,500})?>", re.I)
_ESCAPE = re.compile(r"\\(?=[$%.()#!+-])")
_ENTITY = re.compile(r"&#?\w{2,8};")
# Between two digits, an asterisk multiplies or hides some. Inside a word, an underscore is part of a name.
_EMPHASIS = re.compile(r"(?<![0-9*])\*+|(?<!\*)\*+(?![0-9*])|(?<!\w)_+|(?<!_)_+(?!\w)")
_PRINTED_TEXT = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
# A list, a tuple or a set of texts as Python prints it. NumPy leaves the commas out.
_PRINTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_PRINTED_TEXT})\s*(?:,\s*)?)+[\])}}]")


def leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from leaves(item)
    elif data is not None:
        yield data


def prose(output: Any) -> str:
    """An object's values, one a line. As JSON, its keys and escapes would pass for words."""
    return "\n".join(map(as_text, leaves(to_jsonable(output))))


def verbatim(output: Any) -> str:
    """Text as it is, and anything else as JSON with no spaces."""
    data = to_jsonable(output)
    if isinstance(data, float) and data.is_integer():
        data = int(data)
    return data if isinstance(data, str) else msgspec.json.encode(data).decode()


def decoded(output: Any) -> Any:
    """The object in an output that is all JSON text, where "gr\\u00e1tis" is "grátis". Others stay as they are."""
    text = output.strip() if isinstance(output, str) else ""
    # With words around a fence, those would be lost.
    whole = text.startswith("```") and text.endswith("```") if "```" in text else text.startswith(("{", "["))
    return structured(output) if whole else output


def list_in(cell: Any) -> list[Any] | None:
    """The list that a cell holds, also as JSON text or as pandas saves one: `['senha', 'token']`."""
    if isinstance(cell, list | tuple | set | frozenset):
        return list(to_jsonable(cell))
    if not isinstance(cell, str):
        return None
    if isinstance(data := decoded(cell), list):
        return data
    if _PRINTED_LIST.fullmatch(cell.strip()):
        import ast

        with contextlib.suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item) for item in re.findall(_PRINTED_TEXT, cell)]
    return None


def items_in(cell: Any) -> list[Any]:
    """The items of a cell that holds a list, or else the cell alone."""
    items = list_in(cell)
    return [cell] if items is None else items


def as_seen(text: str) -> str:
    """Without the Markdown and HTML that a reader does not see: "R$ 7,90" is in "R$&nbsp;**7,90**"."""
    text = _EMPHASIS.sub("", _ESCAPE.sub("", _INLINE_TAG.sub("", text)))
    import html

    return _ENTITY.sub(lambda match: html.unescape(match[0]), text)


def no_answer(sample: Sample) -> Grade | None:
    """A system that forgot its `return`, or answers "" when it fails, breaks no rule and must not pass for that."""
    if sample.output is None:
        return NO_OUTPUT
    empty = not sample.is_field and _is_empty(to_jsonable(decoded(sample.output)))
    return _EMPTY if empty else None


def _is_empty(data: Any) -> bool:
    """A list with no items is not: it says that nothing was found."""
    if isinstance(data, dict):
        return all(map(_is_empty, data.values()))
    return data is None or (isinstance(data, str) and not data.strip())


def folded(text: str, ignore_case: bool, ignore_accents: bool) -> str:
    if ignore_case:
        text = text.casefold()
    if not text.isascii():
        text = _INVISIBLE.sub("", text).translate(_LOOKALIKES)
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
        return [text for template in self.templates for text in self._rendered(template, case)]

    def filled(self, template: Template, case: Case) -> str:
        if self.needs_expected:
            case = replace(case, extra={**case.extra, "expected": case.expected})
        return template.render(case)

    def _rendered(self, template: Template, case: Case) -> list[str]:
        """A column may hold a list of texts. Looked for as one text, brackets and all, it would never be found."""
        text = self.filled(template, case)
        if template.variables and (items := list_in(text)) is not None:
            # The cell "[1]" is more likely a citation than a list.
            listed = any(isinstance(case.extra.get(name), list | tuple) for name in template.variables)
            if listed or all(isinstance(item, str) for item in items):
                return [as_text(item) for item in items]
        return [text]

    def check(self, case: Case) -> None:
        for template in self.templates:
            texts = self._rendered(template, case)
            # `[]` is how a case says that it forbids nothing.
            if not all(map(str.strip, texts)) or (not texts and self.name == "contains"):
                raise InputError(f"{template.name} is empty for this case, so it would check nothing. Fill it in.")
