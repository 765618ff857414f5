"""Rules about the words of an output. They need no expected value."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from bancada.graders.base import Grader, Sample, built_in, require
from bancada.graders.picking import compiled
from bancada.graders.texts import WithTexts, folded, prose
from bancada.graders.wording import brief, some
from bancada.records import Grade
from bancada.values import as_text

# A function that forgot its `return` breaks no rule, and must not pass for that.
NO_OUTPUT = Grade(False, reason="the output is None")

# Between two digits, an asterisk multiplies or hides some.
_EMPHASIS = re.compile(r"(?<![0-9*])\*+|(?<!\*)\*+(?![0-9*])")
_AFTER_CURRENCY = re.compile(r"(?<=[$€£]) (?=[0-9])")


@built_in
def contains(*texts: str, whole_words: bool = True, ignore_case: bool = True, ignore_accents: bool = True) -> Grader:
    """Pass when the output has every one of the texts, which may use a case's columns: `"{{ vencimento }}"`."""
    return Phrases("contains", texts, whole_words, ignore_case, ignore_accents)


@built_in
def excludes(*texts: str, whole_words: bool = True, ignore_case: bool = True, ignore_accents: bool = True) -> Grader:
    """Pass when the output has none of the texts."""
    return Phrases("excludes", texts, whole_words, ignore_case, ignore_accents)


@built_in
def matches(pattern: str | re.Pattern[str]) -> Callable[..., Grade]:
    """Pass when the regular expression is found in the output. Anchor it with ^ and $ to match the whole."""
    regex = compiled(pattern, "matches")

    def grade(output: Any) -> Grade:
        if output is None:
            return NO_OUTPUT
        if regex.search(as_text(output)):
            return Grade(True)
        return Grade(False, reason=f"no match for {brief(regex.pattern, 40)} in {brief(output)}")

    return grade


@built_in
def max_words(n: int) -> Callable[..., Grade]:
    """Pass when the output has at most `n` words."""
    require(type(n) is int and n >= 0, f"max_words takes a whole number, as in max_words(100), not {n!r}.")

    def grade(output: Any) -> Grade:
        if output is None:
            return NO_OUTPUT
        count = len(prose(output).split())
        return Grade(count <= n, reason=f"{count} word{'' if count == 1 else 's'}; the limit is {n}")

    return grade


class Phrases(WithTexts):
    def __init__(self, name: str, texts: Sequence[Any], whole: bool, ignore_case: bool, ignore_accents: bool) -> None:
        texts = [text for item in texts for text in (item if isinstance(item, list | tuple) else [item])]
        require(bool(texts), f'{name} needs a text, as in {name}("prazo") or {name}("{{{{ expected }}}}").')
        for text in texts:
            require(type(text) in (str, int), f"{name}: {brief(text)} is not text. Put it between quotes.")
        super().__init__(name, [str(text) for text in texts])
        self.whole = whole
        self.ignored = (ignore_case, ignore_accents)

    def _folded(self, text: str) -> str:
        return _AFTER_CURRENCY.sub("", folded(text, *self.ignored))

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        written = prose(sample.output)
        # A reader sees "R$ 7,90" in "R$ **7,90**".
        forms = [self._folded(form) for form in {written, _EMPHASIS.sub("", written)}]
        wrong = []
        wanted = self.name == "contains"
        for text in self.texts(sample.case):
            if any(_has(form, self._folded(text), self.whole) for form in forms) != wanted:
                wrong.append(text)
        if not wrong:
            return Grade(True)
        listed = some([f'"{brief(text, 40)}"' for text in wrong])
        return Grade(False, reason=f"{'lacks' if wanted else 'says'} {listed}")


def _has(text: str, phrase: str, whole: bool) -> bool:
    start = text.find(phrase)
    while whole and start >= 0:
        end = start + len(phrase)
        before = text[max(0, start - 2) : start][::-1]
        if not _runs_on(phrase[:1], before) and not _runs_on(phrase[-1:], text[end : end + 2]):
            break
        start = text.find(phrase, start + 1)
    return start >= 0


def _runs_on(edge: str, beyond: str) -> bool:
    """Whether a word or a number goes on past this edge of a phrase: 7 is not in 17, nor in 7,90."""
    if edge.isdigit() and beyond[:1] in (".", ",") and beyond[1:].isdigit():
        return True
    return _is_spaced(edge) and _is_spaced(beyond[:1])


def _is_spaced(character: str) -> bool:
    # Thai, Chinese and Japanese put no spaces between words.
    return character.isalnum() and not ("\u0e00" <= character <= "\u0eff" or "\u3040" <= character <= "\u9fff")
