"""Ids for cases that state none. Baselines store them, so the recipe must never change."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec.json import encode
from msgspec.structs import force_setattr

from bancada.cases.columns import ANY_OF
from bancada.errors import InputError
from bancada.files import relative_path
from bancada.records.cases import Case
from bancada.values import digest, to_jsonable


def _normalized(value: Any) -> Any:
    """JSON data without what saving it on another system changes: line ends, outer spaces, composed accents."""
    if type(value) is str:
        text = value.strip().replace("\r\n", "\n")
        return text if text.isascii() else unicodedata.normalize("NFC", text)
    if type(value) is list:
        return [_normalized(item) for item in value]
    if type(value) is dict:
        return {key: _normalized(item) for key, item in value.items()}
    return value


def derived_id(input: Any, file: str | None = None) -> str:
    """The id of a case with this input and attachment, unless another case has them too."""
    if file is None and type(input) is str:
        # The same hash as below, in a third of the time.
        try:
            return sha256(encode(_normalized(input))).hexdigest()[:10]
        except UnicodeError:
            pass
    content = _normalized(to_jsonable(input))
    return digest(content if file is None else [content, file], 10)


def fill_ids(cases: list[Case], folder: Path, where: Callable[[int], str], reserved: Collection[str] = ()) -> None:
    """Give every case an id, in place: the cases must be the caller's own copies."""
    taken: dict[str, int] = {}
    derived: list[int] = []
    for position, case in enumerate(cases):
        if not case.id:
            derived.append(position)
        elif taken.setdefault(case.id, position) != position:
            raise InputError(
                f'{where(position)}: the id "{case.id}" is already used ({where(taken[case.id])}). '
                "Give each case its own, or free the column with --column id= to take ids from the inputs."
            )
    first: dict[str, int] = {}
    duplicates: dict[str, list[int]] = {}
    for position in derived:
        case = cases[position]
        file = None if case.file is None else unicodedata.normalize("NFC", relative_path(case.file, folder))
        name = derived_id(case.input, file)
        force_setattr(case, "id", name)
        if first.setdefault(name, position) != position or name in taken:
            duplicates.setdefault(name, [first[name]] if first[name] != position else []).append(position)
    for name, positions in duplicates.items():
        _tell_apart(name, [cases[position] for position in positions], taken, {*reserved, ANY_OF})


def _tell_apart(name: str, duplicates: list[Case], taken: Collection[str], ignored: Collection[str]) -> None:
    """Equal inputs differ by what else they hold, never by their order, so that sorting a sheet swaps no ids."""
    by_label: dict[str, list[Case]] = defaultdict(list)
    for case in duplicates:
        by_label[digest(_normalized(to_jsonable(case.expected)), 6)].append(case)
    for label, group in by_label.items():
        stem = name if len(by_label) == 1 else f"{name}-{label}"
        group.sort(key=lambda case: digest(to_jsonable({k: v for k, v in case.extra.items() if k not in ignored})))
        number = 0
        for case in group:
            while True:
                number += 1
                candidate = stem if number == 1 else f"{stem}-{number}"
                if candidate not in taken:
                    break
            force_setattr(case, "id", candidate)
