"""Personal data out, numbered placeholders such as `[CPF_1]` in.

A number says nothing about its value, whereas a hash of a CPF is undone by trying them all. The price is that one
value keeps its placeholder only within one `Masker`; `renumbered` makes cases comparable all the same.
"""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bancada.cases.columns import header_key
from bancada.privacy.detectors import Found, detect
from bancada.privacy.json_texts import texts_in, with_texts
from bancada.privacy.rules import MaskRules
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable

PLACEHOLDER = re.compile(r"\[([A-Z][A-Z0-9_]{0,60})_([0-9]{1,12})\]")
_WORD = re.compile(r"\w+")


class Masker:
    """Masks any number of values, giving each personal value one placeholder of its own."""

    def __init__(self, rules: MaskRules | None = None) -> None:
        self.rules = rules = rules or MaskRules()
        # How many times each kind was replaced.
        self.counts: Counter[str] = Counter()
        self._columns = {header_key(column): _kind(column.rpartition(".")[2]) for column in rules.columns}
        self._patterns = [(_kind(name), pattern) for name, pattern in rules.patterns.items()]
        self._allowed = {text.casefold() for text in rules.allow}
        self._allowed |= {found.value for text in rules.allow for found in detect(text)}
        self._placeholders: dict[str, str] = {}
        self._highest: Counter[str] = Counter()
        # A value that was personal in one place is personal in all, also where no word or column name says so.
        self._kinds: dict[str, str] = {}
        self._phrase_lengths: dict[str, set[int]] = {}
        # What `learn` detected, since masking asks again about each of those texts.
        self._read_ahead: dict[tuple[str, str], Sequence[Found]] = {}

    @classmethod
    def for_project(cls, folder: Path) -> Masker:
        """A masker with the project's own rules too."""
        return cls(MaskRules.of_project(folder))

    @property
    def checks_names(self) -> bool:
        return self.rules.names_model is not None

    def name_sources(self, sources: Mapping[str, str]) -> None:
        """Say which columns the parts of a case come from. As the id or the label, a column `cep` is still one."""
        self.rules = dataclasses.replace(self.rules, sources=sources)

    def reserve(self, data: Any) -> None:
        """Keep clear of the placeholders that this JSON data already holds."""
        for _, text in texts_in(data):
            self._reserve(text)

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
        suspect = own_rules = bool(self._columns or self._patterns or self.checks_names)
        for path, text in texts_in(data):
            self._reserve(text)
            label = self._sourced(path).rpartition(".")[2]
            if candidates := detect(text, label):
                self._read_ahead[text, label] = candidates
                suspect = True
            if candidates or own_rules:
                for found in self.find(text, path):
                    self._remember(found)
        return suspect

    def find(self, text: str, path: str = "") -> list[Found]:
        """The personal values in a text, in order. `path` is the column or dotted field that holds it."""
        path = self._sourced(path)
        if self._columns and path and (kind := self._column_kind(path)):
            value = " ".join(text.split()).casefold()
            if not value or value in self._allowed or PLACEHOLDER.fullmatch(text.strip()):
                return []
            whole = [found for found in detect(text.strip(), path) if found.kind and found[1:3] == (0, len(value))]
            return [Found(kind, 0, len(text), whole[0].value if whole else value)]
        if "[" in text:
            # No pattern may match a placeholder, or take the PHONE in one for a hint.
            text = PLACEHOLDER.sub(lambda match: "\0" * len(match[0]), text)
        label = path.rpartition(".")[2]
        candidates = self._read_ahead.get((text, label)) or detect(text, label)
        if self._patterns or self._phrase_lengths or self.checks_names:
            # The longest first, or a known first name would cut a full name in two.
            names = sorted(self._phrases(text), key=lambda found: found.start - found.end)
            candidates = [*self._own(text), *candidates, *names]
        if not candidates:
            return []
        taken = bytearray(len(text))
        chosen = []
        for found in candidates:
            if taken.find(1, found.start, found.end) < 0 and "\0" not in text[found.start : found.end]:
                taken[found.start : found.end] = b"\1" * (found.end - found.start)
                kind = found.kind or self._kinds.get(found.value)
                if kind and found.value.casefold() not in self._allowed:
                    chosen.append(found._replace(kind=kind))
                elif not found.kind and len(found.value) != 36:
                    taken[found.start : found.end] = bytes(found.end - found.start)
        return sorted(chosen, key=lambda found: found.start)

    def keeps(self, path: str) -> bool:
        """Whether the rules say to leave the column or field at this path alone."""
        return False

    def findings(self, data: Any) -> Iterator[tuple[str, Found]]:
        """Each personal value in JSON data, with the dotted path to it."""
        for path, text in texts_in(data):
            for found in self.find(text, path):
                yield path, found

    def text(self, text: str, path: str = "") -> str:
        """The text with placeholders. Masking that again changes nothing."""
        self._reserve(text)
        # A replacement can bring a telling word within reach of the next number, so look until nothing is left.
        while findings := self.find(text, path):
            pieces, at = [], 0
            for found in findings:
                self._remember(found)
                pieces += [text[at : found.start], self._placeholder(found)]
                at = found.end
            text = "".join([*pieces, text[at:]])
        return text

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
        rows = [
            {name: getattr(case, name) for name in ("id", "input", "expected", "category", "extra")} for case in cases
        ]
        for case, row in zip(cases, rows, strict=True):
            if case.file is not None:
                del row["expected"]
        suspects = [self.learn(row) for row in rows]
        return [
            replace(case, **self.learnt(row)) if suspect else case
            for case, row, suspect in zip(cases, rows, suspects, strict=True)
        ]

    def summary(self) -> list[str]:
        """What was masked and what was looked for, as lines for the user."""
        found = ", ".join(f"{number:,} {kind}" for kind, number in self.counts.most_common())
        return [f"Masked {found}." if found else "Masked nothing.", self.rules.looked_for()]

    def _sourced(self, path: str) -> str:
        """A path that holds the column's name too, for the rules that name it. Its last part is the value's label."""
        for part, column in self.rules.sources.items():
            # An input is what someone said, even under a header such as "pedido".
            if path == part != "input":
                return f"{path}.{column}"
            if path == part or path.startswith(f"{part}."):
                return f"{column}{path[len(part) :]}.{path}"
        return path

    def _column_kind(self, path: str) -> str | None:
        parts = path.split(".")
        for start in range(len(parts)):
            for stop in range(start + 1, len(parts) + 1):
                if kind := self._columns.get(header_key(".".join(parts[start:stop]))):
                    return kind
        return None

    def _own(self, text: str) -> Iterator[Found]:
        for kind, pattern in self._patterns:
            for match in pattern.finditer(text):
                group = "value" if match.groupdict().get("value") else 0
                # Split at placeholders, which a broad pattern may run over.
                for piece in re.finditer(r"[^\0\s](?:[^\0]*[^\0\s])?", match[group]):
                    start = match.start(group)
                    yield Found(kind, start + piece.start(), start + piece.end(), piece[0].casefold())

    def _phrases(self, text: str) -> Iterator[Found]:
        """Names: those that the model finds, and those already seen in a named column or another text."""
        for word in _WORD.finditer(text) if self._phrase_lengths else ():
            start = word.start()
            for length in sorted(self._phrase_lengths.get(word[0].casefold(), ()), reverse=True):
                written = text[start : start + length]
                kind = self._kinds.get(written.casefold())
                # Rosa is a person and rosa is a colour.
                if kind and not text[start + length : start + length + 1].isalnum() and not _common_word(written):
                    yield Found(kind, start, start + len(written), written.casefold())
        if self.rules.names_model is not None:
            from bancada.privacy.names import find_names

            yield from find_names(self.rules.names_model, text)

    def _remember(self, found: Found) -> None:
        value = found.value
        if value in self._kinds:
            return
        self._kinds[value] = found.kind
        if found.kind == "NAME" or found.kind in self._columns.values():
            first = _WORD.match(value)
            if first and (5 if value.isdigit() else 3) <= len(value) <= 200:
                self._phrase_lengths.setdefault(first[0], set()).add(len(value))

    def _reserve(self, text: str) -> None:
        if "[" in text:
            for kind, number in PLACEHOLDER.findall(text):
                self._highest[kind] = max(self._highest[kind], int(number))

    def _placeholder(self, found: Found) -> str:
        kind = self._kinds[found.value]
        self.counts[kind] += 1
        if found.value not in self._placeholders:
            self._highest[kind] += 1
            self._placeholders[found.value] = f"[{kind}_{self._highest[kind]}]"
        return self._placeholders[found.value]


def with_placeholders(data: Any, new: Callable[[re.Match[str]], str]) -> Any:
    """JSON data with each placeholder replaced."""
    return with_texts(data, lambda text, _: PLACEHOLDER.sub(new, text))


def renumbered(data: Any) -> str:
    """The data as text, with its placeholders counted from 1 in the order they appear."""
    seen: dict[str, str] = {}
    return PLACEHOLDER.sub(lambda match: seen.setdefault(match[0], f"[{match[1]}_{len(seen) + 1}]"), as_text(data))


def _kind(name: str) -> str:
    kind = re.sub(r"[^A-Z0-9]+", "_", header_key(name).upper()).strip("_")[:40]
    return kind if kind[:1].isalpha() else f"DATA_{kind}".rstrip("_")


def _common_word(written: str) -> bool:
    return written.isalpha() and written.islower()
