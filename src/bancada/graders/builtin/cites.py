"""`cites`: the output names its sources, and they exist."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from bancada.graders.base import PASSED, Grader, Sample, built_in, graded, objection
from bancada.graders.context import documents_of, retrievals, texts_seen
from bancada.graders.reading.picking import compiled
from bancada.graders.replies import Reply
from bancada.graders.texts import prose
from bancada.graders.wording import brief, some
from bancada.messages import say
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
    """Pass when the output has a citation, and each one points into the context, if there is one.

    In a conversation, one reply with a citation is enough, and the citations of all are checked.

    Args:
        pattern: A regular expression for a citation, in place of `[n]` or a URL. Its first group is what is looked
            for in the context and among its documents' ids.
    """
    return Cites(None if pattern is None else compiled(pattern, "cites"))


class Cites(Grader):
    reads = "whole"

    def __init__(self, pattern: re.Pattern[str] | None) -> None:
        self.pattern = pattern

    def grade(self, sample: Sample) -> Grade:
        replies = sample.replies()
        texts = [(reply, prose(reply.value)) for reply in ([Reply(sample.output)] if replies is None else replies)]
        if not any(next(self._citations(text), None) for _, text in texts):
            return graded(False, say("grades.no_citation") if self.pattern else say("grades.no_usual_citation"))
        context = [prose(text) for text in texts_seen(sample)]
        if not context and sample.context is None:
            return graded(True, say("grades.no_context"))
        ids = [document["id"] for _, step in retrievals(sample) for document in documents_of(step)]
        # Where the documents' own ids are numbers, those are what a mark means.
        by_id = bool(ids) and all(name and name.isdigit() for name in ids)

        def exists(mark: str) -> bool:
            if mark in ids or (by_id and mark.isdigit()):
                return mark in ids
            return _points_into(mark, context, numbered=sample.context is not None)

        grades = [(reply, self._graded(text, exists)) for reply, text in texts]
        return grades[0][1] if replies is None else objection(grades)

    def _graded(self, text: str, exists: Callable[[str], bool]) -> Grade:
        marks = [*self._citations(text), *([] if self.pattern else _numbers(_OTHER_MARKS, text))]
        wrong = [f"[{mark}]" if mark.isdigit() else brief(mark) for mark in dict.fromkeys(marks) if not exists(mark)]
        return graded(False, say("grades.cites_unknown", marks=some(wrong))) if wrong else PASSED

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
