"""Rules about the words of an output. They need no expected value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from bancada.graders.base import Grader, Sample, built_in, require, require_bools
from bancada.graders.picking import compiled
from bancada.graders.texts import NO_OUTPUT, WithTexts, as_seen, decoded, folded, no_answer, prose
from bancada.graders.wording import brief, some
from bancada.records import Grade
from bancada.values import as_text

_IDLE_SPACE = re.compile(r"(?<=[$€£]) (?=[0-9])|(?<=[0-9]) (?=%)")
_NO_CENTS = re.compile(r"(?<=[0-9])[.,]00(?![0-9]|[.,][0-9])")
_SIGN = re.compile(r"(?<![\w-])[-−]\Z")
_SCALE = re.compile(r" (?:mil|[mb]ilh(?:[aã]o|[oõ]es)|thousand|[mb]illions?)\b", re.I)
_ANCHOR = re.compile(r"[$^]|\\[AZbB]|\(\?<?[=!]")


@built_in
def contains(*texts: str, whole_words: bool = True, ignore_case: bool = True, ignore_accents: bool = True) -> Grader:
    """Pass when the output has every one of the texts, which may use a case's columns: `"{{ vencimento }}"`."""
    return Phrases("contains", texts, whole_words, ignore_case, ignore_accents)


@built_in
def excludes(*texts: str, whole_words: bool = True, ignore_case: bool = True, ignore_accents: bool = True) -> Grader:
    """Pass when the output has none of the texts."""
    return Phrases("excludes", texts, whole_words, ignore_case, ignore_accents)


@built_in
def matches(pattern: str | re.Pattern[str]) -> Grader:
    """Pass when the regular expression is found in the output. Anchor it with ^ and $ to match the whole."""
    regex = compiled(pattern, "matches")
    require(
        not regex.search("") or bool(_ANCHOR.search(regex.pattern)),
        f"matches: {brief(regex.pattern)} is found in any text, as it may match no characters. "
        "Anchor it with ^ and $, or write + for *.",
    )
    return Matches(regex)


@built_in
def max_words(n: int) -> Grader:
    """Pass when the output has at most `n` words."""
    require(type(n) is int and n >= 0, f"max_words takes a whole number, as in max_words(100), not {n!r}.")
    return MaxWords(n)


class Matches(Grader):
    def __init__(self, regex: re.Pattern[str]) -> None:
        self.regex = regex

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        if self.regex.search(as_text(sample.output)):
            return Grade(True)
        return Grade(False, reason=f"no match for {brief(self.regex.pattern, 40)} in {brief(sample.output)}")


class MaxWords(Grader):
    def __init__(self, limit: int) -> None:
        self.limit = limit

    def grade(self, sample: Sample) -> Grade:
        if (self.limit or sample.output is None) and (empty := no_answer(sample)) is not None:
            return empty
        # A dash or a list's bullet is no word.
        count = sum(any(map(str.isalnum, word)) for word in prose(decoded(sample.output)).split())
        return Grade(count <= self.limit, reason=f"{count} word{'' if count == 1 else 's'}; the limit is {self.limit}")


class Phrases(WithTexts):
    def __init__(self, name: str, texts: Sequence[Any], whole: bool, ignore_case: bool, ignore_accents: bool) -> None:
        texts = [text for item in texts for text in (item if isinstance(item, list | tuple) else [item])]
        require(bool(texts), f'{name} needs a text, as in {name}("prazo") or {name}("{{{{ expected }}}}").')
        for text in texts:
            require(type(text) in (str, int), f"{name}: {brief(text)} is not text. Put it between quotes.")
        require_bools(name, whole_words=whole, ignore_case=ignore_case, ignore_accents=ignore_accents)
        super().__init__(name, [str(text) for text in texts])
        self.whole = whole
        self.ignored = (ignore_case, ignore_accents)

    def _folded(self, text: str) -> str:
        return _IDLE_SPACE.sub("", folded(text, *self.ignored))

    def grade(self, sample: Sample) -> Grade:
        if (empty := no_answer(sample)) is not None:
            return empty
        written = {prose(sample.output), prose(decoded(sample.output))}
        forms = {self._folded(form) for form in (*written, *map(as_seen, written))}
        # "R$ 50" is in "R$ 50,00".
        forms |= {_NO_CENTS.sub("", form) for form in forms}
        wrong = []
        wanted = self.name == "contains"
        for text in self.texts(sample.case):
            if any(_has(form, self._folded(text), self.whole, wanted) for form in forms) != wanted:
                wrong.append(text)
        if not wrong:
            return Grade(True)
        listed = some([f'"{brief(text, 40)}"' for text in wrong])
        return Grade(False, reason=f"{'lacks' if wanted else 'says'} {listed}")


def _has(text: str, phrase: str, whole: bool, same_amount: bool) -> bool:
    """With `same_amount`, 40 is not in -40 or in 40 mil. A ban on "10%" does cover "-10%"."""
    start = text.find(phrase)
    while whole and start >= 0:
        end = start + len(phrase)
        before = text[max(0, start - 2) : start][::-1]
        cut = _runs_on(phrase[:1], before) or _runs_on(phrase[-1:], text[end : end + 2])
        if not cut and not (same_amount and _is_another_amount(text, start, end)):
            break
        start = text.find(phrase, start + 1)
    return start >= 0


def _is_another_amount(text: str, start: int, end: int) -> bool:
    if not text[start:end].rstrip("%")[-1:].isdigit():
        return False
    return bool(_SIGN.search(text, max(0, start - 1), start) or _SCALE.match(text, end))


def _runs_on(edge: str, beyond: str) -> bool:
    """Whether a word or a number goes on past this edge of a phrase: 7 is not in 17, nor in 7,90."""
    if edge.isdigit() and beyond[:1] in (".", ",") and beyond[1:].isdigit():
        return True
    return _is_spaced(edge) and _is_spaced(beyond[:1])


def _is_spaced(character: str) -> bool:
    # Thai, Chinese and Japanese put no spaces between words.
    return character.isalnum() and not ("\u0e00" <= character <= "\u0eff" or "\u3040" <= character <= "\u9fff")
