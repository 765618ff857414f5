"""Masking for texts that were made from others, such as a grader's reason, and so may hold pieces of their values."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping

from bancada.messages import Message
from bancada.privacy.found import Found
from bancada.privacy.masking import Masker
from bancada.privacy.misreadings import SHORTEST_NUMBER, how_misread, how_written, misreadings, nearest
from bancada.privacy.partial_matches import PartialMatches
from bancada.privacy.record_texts import hide_secrets
from bancada.privacy.rules import MaskRules
from bancada.privacy.secrets import environment_secrets

_LONGEST_CACHED = 100_000
# A run is read twice, and may not fit in memory. About so many bytes of what the first reading saw are kept.
_READ_AHEAD_SIZE, _ENTRY_SIZE = 30_000_000, 1000


class Known:
    """Personal values by the way that they were written, such as those of one case."""

    def __init__(self, values: Mapping[str, Found] | None = None) -> None:
        self.values = values or {}

    @functools.cached_property
    def matches(self) -> PartialMatches:
        return PartialMatches(self.values)

    def within(self, text: str) -> dict[str, Found]:
        """Those that the text holds, whole or in part."""
        return {value: self.values[value] for _, _, value in self.matches.within(text)}


class RecordMasker(Masker):
    """Also masks what is left of a known value, and hides the environment's secrets."""

    def __init__(self, rules: MaskRules) -> None:
        super().__init__(rules)
        self.found_any = False
        self._secrets = environment_secrets()
        self._room = _READ_AHEAD_SIZE
        # Every trial has the same prompt.
        self._recent = functools.lru_cache(maxsize=256)(super().find)

    def find(self, text: str, path: str = "") -> list[Found]:
        return self._recent(text, path) if len(text) < _LONGEST_CACHED else super().find(text, path)

    def forget_searches(self) -> None:
        """Search each text again, now that more values are known."""
        self._recent.cache_clear()

    def read(self, texts: Collection[tuple[str, str]]) -> Known:
        """The personal values in these (path, text) pairs. From now on they are masked everywhere."""
        values = {}
        for path, text in texts:
            for secret in self._secrets:
                if secret in text:
                    values[secret] = Found("API_KEY", 0, 0, secret)
            if (text, path) in self._plain:
                continue
            if self._room > 0:
                searched = len(self._read_ahead)
                if self._read(text, path) is None:
                    continue
                self._room -= (len(text) + _ENTRY_SIZE) * (len(self._read_ahead) - searched)
            self._reserve(text)
            for found in self.find(text, path):
                values[text[found.start : found.end]] = found
        for found in values.values():
            self._remember(found)
        if values:
            self.found_any = True
            values |= self._misreadings(texts, values.values())
        return Known(values)

    def derived(self, text: str, known: Known, path: str = "") -> str:
        """The text with its own personal values masked, and whatever is left of the known ones."""
        text = hide_secrets(text, self._secrets)
        pieces, at = [], 0
        for found in self._partial(text, known, path):
            pieces += [text[at : found.start], self.placeholder(found)]
            at = found.end
        return self.text("".join([*pieces, text[at:]]), path)

    def differences(self, text: str, known: Known) -> list[Message]:
        """What masking this text hides about how its values differ, as in "expected [CPF_1], got [CPF_1]"."""
        partial = self._partial(text, known, "")
        whole = [found for found in self.find(text) if not any(_overlap(found, piece) for piece in partial)]
        spellings: dict[str, set[str]] = {}
        numbers: dict[str, str] = {}
        notes = []
        for found in sorted([*whole, *partial], key=lambda found: found.start):
            if text.startswith("…", found.end) or text.endswith("…", 0, found.start):
                continue
            placeholder = self.placeholder(found)
            if _is_long_number(found) and found.value not in numbers:
                if right := nearest(found.value, numbers.keys()):
                    notes.append(how_misread(placeholder, found.value, numbers[right], right))
                numbers[found.value] = placeholder
            spellings.setdefault(placeholder, set()).add(text[found.start : found.end])
        return notes + [how_written(name, written) for name, written in spellings.items() if len(written) > 1]

    def _partial(self, text: str, known: Known, path: str) -> list[Found]:
        spans = known.matches.within(text) if known.values and not self.keeps(path) else []
        if not spans:
            return []
        owner: list[Found | None] = [None] * len(text)
        for found in self.find(text, path):
            owner[found.start : found.end] = [found] * (found.end - found.start)
        pieces: list[Found] = []
        for start, end, value in spans:
            first, last = owner[start], owner[end - 1]
            # A value that starts or ends like a known one is masked as itself.
            if first is not None and first is last:
                continue
            # One that only reaches into the match goes with it, or a part of one of them would be left.
            start = max(first.start if first else start, pieces[-1].end if pieces else 0)
            end = last.end if last else end
            if start < end:
                pieces.append(known.values[value]._replace(start=start, end=end))
        return pieces

    def _misreadings(self, texts: Iterable[tuple[str, str]], values: Collection[Found]) -> dict[str, Found]:
        numbers = {found.value: found for found in values if _is_long_number(found)}
        misread = {}
        for path, text in texts if numbers else ():
            for written, digits, right in misreadings(text, numbers.keys()):
                if not self.keeps(path) and digits not in self._allowed:
                    misread[written] = Found(numbers[right].kind, 0, 0, digits)
                    self._remember(misread[written])
        return misread

    def keeps(self, path: str) -> bool:
        # `keep` names the columns of cases. A model call's or a step's fields are none, even under the same name.
        return "/" not in path.partition(".")[0] and super().keeps(path)


def _is_long_number(found: Found) -> bool:
    # Dates that are a digit apart have nothing to do with each other.
    return found.value.isdigit() and len(found.value) >= SHORTEST_NUMBER and found.kind != "BIRTH_DATE"


def _overlap(one: Found, other: Found) -> bool:
    return one.start < other.end and other.start < one.end
