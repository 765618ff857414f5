"""Looks for phrases in an output, for `contains` and `excludes`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from bancada.errors import InputError
from bancada.graders.base import require_bools
from bancada.graders.texts import WithTexts, as_seen, decoded, folded, prose, verbatim
from bancada.graders.wording import Words, brief, some
from bancada.values import to_jsonable

_IDLE_SPACE = re.compile(r"(?<=[$€£]) (?=[0-9])|(?<=[0-9]) (?=%)")
_NO_CENTS = re.compile(r"(?<=[0-9])[.,]00(?![0-9]|[.,][0-9])")
_SIGN = re.compile(r"(?<![\w-])[-−]\Z")
_SCALE = re.compile(r" (?:mil|[mb]ilh(?:[aã]o|[oõ]es)|thousand|[mb]illions?)\b", re.I)


class Phrases(WithTexts):
    # 40 is not in -40 or in 40 mil. A ban on "10%" does cover "-10%".
    same_amount = False

    def __init__(
        self,
        name: str,
        texts: Sequence[Any],
        whole: bool,
        ignore_case: bool,
        ignore_accents: bool,
        match: str = "words",
    ) -> None:
        texts = [text for item in texts for text in (item if isinstance(item, list | tuple) else [item])]
        if not texts:
            raise InputError(f'{name} needs a text, as in {name}("prazo") or {name}("{{{{ expected }}}}").')
        for text in texts:
            if type(text) not in (str, int):
                raise InputError(f"{name}: {brief(text)} is not text. Put it between quotes.")
        require_bools(name, whole_words=whole, ignore_case=ignore_case, ignore_accents=ignore_accents)
        super().__init__(name, [str(text) for text in texts])
        self.whole = whole
        self.ignore_case = ignore_case
        self.ignore_accents = ignore_accents
        self.match = match

    def _folded(self, text: str) -> str:
        return _IDLE_SPACE.sub("", folded(text, self.ignore_case, self.ignore_accents))

    def found_in(self, output: Any, texts: list[str]) -> list[str]:
        """Those of the texts that the output has."""
        if self.match == "in" and not isinstance(data := to_jsonable(output), str):
            return [text for text in texts if isinstance(data, list | dict) and text in data]
        if self.match != "words":
            lowered = str.lower if self.ignore_case else str
            whole = lowered(verbatim(output))
            return [text for text in texts if lowered(text) in whole]
        written = {prose(output), prose(decoded(output))}
        forms = {self._folded(form) for form in (*written, *map(as_seen, written))}
        # "R$ 50" is in "R$ 50,00".
        forms |= {_NO_CENTS.sub("", form) for form in forms}
        return [
            text
            for text in texts
            if any(_has(form, self._folded(text), self.whole, self.same_amount) for form in forms)
        ]


def quoted(texts: list[str]) -> list[Words]:
    return some([f'"{brief(text, 40)}"' for text in texts])


def _has(text: str, phrase: str, whole: bool, same_amount: bool) -> bool:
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
