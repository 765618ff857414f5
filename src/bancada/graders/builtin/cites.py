"""`cites`: the output names its sources, and they exist."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bancada.graders.base import Grader, Sample, built_in
from bancada.graders.context import texts_seen
from bancada.graders.reading.picking import compiled
from bancada.graders.texts import prose
from bancada.graders.wording import brief, some
from bancada.records.grades import Grade

_URL = re.compile(r"https?://[^\s<>\"'`\]]+")
_NUMBERS = r"([0-9]{1,6}(?:(?:\s?[,;–-]\s?| e | and )[0-9]{1,6})*)"
_MARKS = re.compile(rf"\[\^?{_NUMBERS}\]")
# These are not the form that was asked for, but a reader follows them all the same.
_OTHER_MARKS = re.compile(rf"(?:\[(?:fontes?|sources?|doc|documento?|trecho|ref)[.:]? ?|【){_NUMBERS}[]】]", re.I)
# "Cite as fontes como [1]" shows the form, and is no source.
_AN_EXAMPLE = re.compile(
    r"\b(?:cit(?:e|em|ar|ando|ing|ations?|aç\w+)\b|exemplo\b|example\b|formato?\b|e\.g\.|ex\.)[^.\n]{0,80}\]", re.I
)


@built_in
def cites(pattern: str | re.Pattern[str] | None = None) -> Grader:
    """Pass when the output has a citation, `[n]` or a URL by default, and each one points into the context, if any."""
    return Cites(None if pattern is None else compiled(pattern, "cites"))


class Cites(Grader):
    def __init__(self, pattern: re.Pattern[str] | None) -> None:
        self.pattern = pattern

    def grade(self, sample: Sample) -> Grade:
        text = prose(sample.output)
        citations = list(self._citations(text))
        if not citations:
            return Grade(False, reason="no citation" + ("" if self.pattern else ", such as [1] or a URL"))
        context = [prose(text) for text in texts_seen(sample)]
        if not context and sample.context is None:
            return Grade(True, reason="there is no context to check the citations against")
        citations += [] if self.pattern else _numbers(_OTHER_MARKS, text)
        numbered = sample.context is not None
        wrong = [mark for mark in dict.fromkeys(citations) if not _points_into(mark, context, numbered)]
        listed = some([f"[{mark}]" if mark.isdigit() else brief(mark) for mark in wrong])
        return Grade(not wrong, reason=f"cites {listed}, which the context does not have" if wrong else "")

    def _citations(self, text: str) -> Iterator[str]:
        if self.pattern is None:
            yield from _numbers(_MARKS, text)
            yield from _urls(text)
            return
        for match in self.pattern.finditer(text):
            if mark := next((group for group in match.groups() if group), match[0]).strip():
                yield mark


def _numbers(marks: re.Pattern[str], text: str) -> list[str]:
    return [number for found in marks.findall(text) for number in re.findall("[0-9]+", found)]


def _urls(text: str) -> list[str]:
    return [url.partition("#")[0].rstrip(".,;:!?)*_/") for url in _URL.findall(text)]


def _points_into(mark: str, context: list[str], numbered: bool) -> bool:
    if _URL.match(mark):
        return any(url in _urls(text) for url in _urls(mark) for text in context)
    if not (mark.isascii() and mark.isdigit() and len(mark) < 10):
        return any(re.search(rf"(?<!\w){re.escape(mark)}(?!\w)", text) for text in context)
    if numbered:
        # Texts that begin with their own marks keep those; others count from 1.
        own = [match[1] for text in context if (match := re.match(r"\s*\[([0-9]+)\]", text))]
        if len(own) == len(context):
            return mark in own
        return 1 <= int(mark) <= len(context) and bool(context[int(mark) - 1].strip())
    lines = [line for text in context for line in text.splitlines()]
    context = [line if line.lstrip().startswith("[") else _AN_EXAMPLE.sub("", line) for line in lines]
    if any(_MARKS.match(line.lstrip()) for line in context):
        # Where the sources have marks, "2. Seja breve" is one of the prompt's rules.
        return any(f"[{mark}]" in line for line in context)
    heading = rf"""\[{mark}\]|^\W*(?:\w+ )?{mark}[.):](?![0-9])|\b(?:id|index)["']?[=:] ?["']?{mark}\b"""
    return any(re.search(heading, text, re.M) for text in context)
