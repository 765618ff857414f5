"""Personal data out, numbered placeholders such as `[CPF_1]` in.

A number says nothing about its value, whereas a hash of a CPF is undone by trying them all. The price is that one
value keeps its placeholder only within one `Masker`; `renumbered` makes cases comparable all the same.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from bancada.privacy.candidates import candidates, has_split_accents, with_accents_joined, words_of
from bancada.privacy.columns import ColumnRules, kind_named
from bancada.privacy.documents import compact
from bancada.privacy.folding import folded_value
from bancada.privacy.found import NAME, Found
from bancada.privacy.headers import header_kind, holds_names
from bancada.privacy.json_texts import texts_in, with_texts
from bancada.privacy.names import NO_NAMES, Names, find_names, is_found_by_parts, parts_of
from bancada.privacy.phrases import Phrases
from bancada.privacy.rules import MaskRules
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable

PLACEHOLDER = re.compile(r"\[([A-Z][A-Z0-9_]{0,60})_([0-9]{1,12})\]")
_DIGIT = re.compile("[0-9]")
_START = operator.attrgetter("start")
_UUID_LENGTH = 36
_LONGEST_LABEL, _MOST_LABELS = 60, 10_000


class _Read(NamedTuple):
    """What `learn` saw in a text."""

    candidates: Sequence[Found]
    names: Names


# For a text that `find` has to prepare first.
_UNREAD = _Read((), NO_NAMES)


class Masker:
    """Masks any number of values, giving each personal value one placeholder of its own.

    Args:
        rules: What to mask beyond the built-in kinds, and what to leave.
    """

    def __init__(self, rules: MaskRules | None = None) -> None:
        self._use(rules or MaskRules())
        # How many times each kind was replaced.
        self.counts: Counter[str] = Counter()
        self._patterns = [(kind_named(name), pattern) for name, pattern in self.rules.patterns.items()]
        self._allowed = _allowed_values(self.rules.allow)
        self._placeholders: dict[str, str] = {}
        self._highest: Counter[str] = Counter()
        # A value that was personal in one place is personal in all, also where no word or column name says so.
        self._kinds: dict[str, str] = {}
        self._phrases = Phrases()
        self._name_parts: set[str] = set()
        # What each text that `learn` read may hold, since masking asks again about each of them.
        self._read_ahead: dict[tuple[str, str], _Read] = {}

    def _use(self, rules: MaskRules) -> None:
        self.rules = rules
        self._columns = ColumnRules(rules)
        self._has_own_rules = bool(rules.columns or rules.masked_before or rules.patterns or rules.names_model)
        # Short texts that hold nothing, with their paths.
        self._plain: set[tuple[str, str]] = set()

    @classmethod
    def for_project(cls, folder: Path) -> Masker:
        """A masker with the project's own rules too."""
        return cls(MaskRules.of_project(folder))

    def name_sources(self, sources: Mapping[str, str]) -> None:
        """Say which columns the parts of a case come from. As the id or the label, a column `cep` is still one."""
        self._use(dataclasses.replace(self.rules, sources=sources))

    def reserve(self, data: Any) -> None:
        """Go on from a file's rows: keep clear of their placeholders, and mask the columns that are masked there."""
        # Far quicker than the walk, and a log has none.
        if not PLACEHOLDER.search(repr(data)):
            return
        whole_cells = set()
        for path, text in texts_in(data):
            if "[" in text:
                self._reserve(text)
                if cell := PLACEHOLDER.fullmatch(text.strip()):
                    whole_cells.add((path, cell[1]))
        self._use(self._columns.still_masked(sorted(whole_cells)))

    def clear_of_reserved(self) -> Callable[[Any], Any]:
        """A function that moves the placeholders in data from elsewhere past all those that are known now."""
        offsets = self._highest.copy()

        def moved(data: Any) -> Any:
            return with_placeholders(data, lambda match: f"[{match[1]}_{int(match[2]) + offsets[match[1]]}]")

        return moved if offsets else lambda data: data

    def learn(self, data: Any) -> bool:
        """Read JSON data ahead, so that a value is masked even where it comes before what shows it to be personal.

        It returns False if masking cannot change the data, whatever is learnt later.
        """
        suspect = False
        for path, text in texts_in(data):
            if (text, path) not in self._plain and (read := self._read(text, path)):
                suspect = True
                if read is _UNREAD or self._has_own_rules or self.rules.keep:
                    findings = self._find(text, path)
                else:
                    findings = self._chosen(text, [*read.candidates, *read.names.found])
                for found in findings:
                    self._remember(found)
        return suspect

    def find(self, text: str, path: str = "") -> list[Found]:
        """The personal values in a text, in order. `path` is the column or dotted field that holds it."""
        return [] if (text, path) in self._plain else self._find(text, path)

    def keeps(self, path: str) -> bool:
        """Whether the rules say to leave the column or field at this path alone."""
        return self._columns.at(path).is_kept

    def findings(self, data: Any) -> Iterator[tuple[str, Found]]:
        """Each personal value in JSON data, with the dotted path to it."""
        for path, text in texts_in(data):
            for found in self.find(text, path):
                yield path, found

    def text(self, text: str, path: str = "") -> str:
        """The text with placeholders. Masking that again changes nothing."""
        self._reserve(text)
        findings = self.find(text, path)
        while findings:
            known_before = len(self._kinds)
            pieces, at, touches_word = [], 0, False
            for found in findings:
                pieces += [text[at : found.start], self.placeholder(found)]
                at = found.end
                touches_word |= text[found.start - 1 : found.start].isalpha() or text[at : at + 1].isalpha()
            pieces.append(text[at:])
            text = "".join(pieces)
            # A replacement can bring a telling word within reach of the next number, so look until nothing is left.
            # It uncovers a name only if it set a word free, or if more values are known now.
            with_names = touches_word or len(self._kinds) > known_before
            if not (with_names or self._patterns or _DIGIT.search("".join(pieces[::2]))):
                break
            findings = self._find(text, path, with_names=with_names)
        return text

    def placeholder(self, found: Found) -> str:
        """The placeholder of a value that `find` gave. It counts as masked once more."""
        self._remember(found)
        kind = self._kinds[found.value]
        self.counts[kind] += 1
        if found.value not in self._placeholders:
            self._highest[kind] += 1
            self._placeholders[found.value] = f"[{kind}_{self._highest[kind]}]"
        return self._placeholders[found.value]

    def value(self, data: Any, path: str = "") -> Any:
        """JSON data with every text, key and long number masked."""
        if isinstance(data, dict | list) and not self.learn({path: data} if path else data):
            return data
        return self.learnt(data, path)

    def learnt(self, data: Any, path: str = "") -> Any:
        """Like `value`, for data that `learn` has seen."""
        return with_texts(data, self.text, path)

    def case(self, case: Case) -> Case:
        """The case with its input, expected value and extras as masked JSON data. An attachment is not looked into."""
        parts = {"input": case.input, "expected": case.expected, "extra": case.extra, "category": case.category}
        masked = self.value(to_jsonable(parts | {"id": case.id}))
        file = case.file and case.file.with_name(self.text(case.file.name))
        return replace(case, **masked, file=file)

    def cases(self, cases: Sequence[Case]) -> list[Case]:
        """The cases masked together, for a case file. Attachments and the labels read from them stay as they are."""
        parts = ("id", "input", "expected", "category", "extra", "graders")
        rows = [{name: getattr(case, name) for name in parts} for case in cases]
        for case, row in zip(cases, rows, strict=True):
            if case.file is not None:
                del row["expected"], row["graders"]
        suspects = [self.learn(row) for row in rows]
        return [
            replace(case, **self.learnt(row)) if suspect else case
            for case, row, suspect in zip(cases, rows, suspects, strict=True)
        ]

    def summary(self) -> list[str]:
        """What was masked and what was looked for, as lines for the user."""
        found = ", ".join(f"{number:,} {kind}" for kind, number in self.counts.most_common())
        return [f"Masked {found}." if found else "Masked nothing.", self.rules.looked_for()]

    def _read(self, text: str, path: str) -> _Read | None:
        """Search a text, and keep the result for `find`. None means that nothing in it can ever be masked."""
        rules, column = self.rules, self._columns.at(path)
        if "[" in text or has_split_accents(text):
            self._reserve(text)
            return _UNREAD
        if read := self._read_ahead.get((text, column.label)):
            return read
        words = words_of(text)
        found = candidates(text, words, column.label, names=rules.names or column.has_masked_names)
        names = find_names(text, words, self._name_parts) if rules.names else NO_NAMES
        # An address that a column gives may stand in any text that has a number.
        if found or names is not NO_NAMES or self._has_own_rules or _DIGIT.search(text):
            read = self._read_ahead[text, column.label] = _Read(found, names)
            return read
        # Labels and categories repeat.
        if len(text) <= _LONGEST_LABEL and len(self._plain) < _MOST_LABELS:
            self._plain.add((text, path))
        return None

    def _find(self, text: str, path: str, *, with_names: bool = True) -> list[Found]:
        column = self._columns.at(path)
        if column.kind:
            return self._whole_cell(text, column.kind, column.label)
        if column.is_kept and self.keeps(path):
            return []
        read = self._read_ahead.get((text, column.label))
        if read is None:
            if has_split_accents(text):
                return with_accents_joined(text, lambda bare: self._find(bare, path, with_names=with_names))
            if "[" in text:
                # No pattern may match a placeholder, or take the PHONE in one for a hint.
                text = PLACEHOLDER.sub(lambda match: "\0" * len(match[0]), text)
        words = words_of(text)
        if read is None:
            found = candidates(text, words, column.label, names=self.rules.names or column.has_masked_names)
        else:
            found = read.candidates
        if self._patterns:
            found = [*self._own(text), *found]
        if with_names and (names := self._names(text, words, read)):
            found = [*found, *names]
        return self._chosen(text, found)

    def _whole_cell(self, text: str, kind: str, label: str) -> list[Found]:
        cell = text.strip()
        if not cell or cell.casefold() in self._allowed or PLACEHOLDER.fullmatch(cell):
            return []
        # A CPF is the same value here as it is in a sentence, however each is written.
        for found in candidates(cell, words_of(cell), label, names=False):
            if found.kind and (found.start, found.end) == (0, len(cell)):
                return [Found(kind, 0, len(text), found.value)]
        # In a number, a sign or a decimal mark makes another value.
        words = folded_value(cell) if any(map(str.isalpha, cell)) else ""
        return [Found(kind, 0, len(text), words or cell)]

    def _names(self, text: str, words: list[str], read: _Read | None) -> list[Found]:
        """Names, and the values of masked columns. The longest first, or a first name would cut a full one in two."""
        found: list[Found] = []
        if read is not None and self._name_parts.isdisjoint(read.names.doubtful):
            found = read.names.found
        elif self.rules.names:
            found = find_names(text, words, self._name_parts).found
        if self._phrases.by_words:
            found = [*self._phrases.within(text, words), *found]
        if self.rules.names_model is not None:
            from bancada.privacy.names_model import model_names

            found = [*found, *model_names(self.rules.names_model, text)]
        return sorted(found, key=lambda name: name.start - name.end) if len(found) > 1 else found

    def _chosen(self, text: str, possible: Sequence[Found]) -> list[Found]:
        """Of values that overlap, the first. One with no kind counts only if it was found elsewhere."""
        if not possible or (len(possible) == 1 and possible[0].kind and not self._allowed and "\0" not in text):
            return list(possible)
        taken = bytearray(len(text))
        chosen: list[Found] = []
        for found in possible:
            kind = found.kind or self._kinds.get(found.value)
            # No part of a UUID is a number, even if the UUID is not personal.
            if not kind and len(found.value) != _UUID_LENGTH:
                continue
            if taken.find(1, found.start, found.end) < 0 and "\0" not in text[found.start : found.end]:
                taken[found.start : found.end] = b"\1" * (found.end - found.start)
                if kind and found.value.casefold() not in self._allowed:
                    chosen.append(found if found.kind else found._replace(kind=kind))
        chosen.sort(key=_START)
        return chosen

    def _own(self, text: str) -> Iterator[Found]:
        for kind, pattern in self._patterns:
            for match in pattern.finditer(text):
                group = "value" if match.groupdict().get("value") else 0
                # Split at placeholders, which a broad pattern may run over.
                for piece in re.finditer(r"[^\0\s](?:[^\0]*[^\0\s])?", match[group]):
                    start = match.start(group)
                    yield Found(kind, start + piece.start(), start + piece.end(), piece[0].casefold())

    def _remember(self, found: Found) -> None:
        kind, is_column = self._kinds.get(found.value), found.kind in self._columns.kinds
        # A name is called after the column that was given for it, even if a sentence had it first.
        if kind is not None and not (is_column and kind != found.kind and kind in (NAME, "ADDRESS")):
            return
        self._kinds[found.value] = found.kind
        is_full_name = found.kind == NAME and " " in found.value
        if is_column or found.kind == "ADDRESS" or (is_full_name and not is_found_by_parts(found.value)):
            self._phrases.add(found)
        if self.rules.names and (found.kind == NAME or (is_column and holds_names(header_kind(found.kind.lower())))):
            self._name_parts.update(parts_of(found.value))

    def _reserve(self, text: str) -> None:
        if "[" in text:
            for kind, number in PLACEHOLDER.findall(text):
                self._highest[kind] = max(self._highest[kind], int(number))


def with_placeholders(data: Any, new: Callable[[re.Match[str]], str]) -> Any:
    """JSON data with each placeholder replaced."""
    return with_texts(data, lambda text, _: PLACEHOLDER.sub(new, text))


def renumbered(data: Any) -> str:
    """The data as text, with its placeholders counted from 1 in the order they appear."""
    seen: dict[str, str] = {}
    return PLACEHOLDER.sub(lambda match: seen.setdefault(match[0], f"[{match[1]}_{len(seen) + 1}]"), as_text(data))


@functools.lru_cache(maxsize=16)
def _allowed_values(allow: tuple[str, ...]) -> frozenset[str]:
    """Each allowed text, and each value in it, as `Found.value` has them."""
    values = {spelling for text in allow for spelling in (text.casefold(), folded_value(text))}
    for text in allow:
        values |= {found.value.casefold() for found in candidates(text, words_of(text), "", names=False)}
        values.add(compact(text).casefold())
    return frozenset(values)
