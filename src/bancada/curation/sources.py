"""What new cases are taken from: a log, or a folder of documents."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from bancada.errors import InputError
from bancada.files import display_path
from bancada.records.cases import Case

NO_CATEGORY = "(none)"
MAX_CATEGORIES = 20_000

# A row's place, and the call's place within it: one line of spans holds many.
Place = tuple[int, int]


class Entry(NamedTuple):
    """One row or document, unmasked, with the category that it counts under."""

    place: Place
    case: Case
    category: str | None


class Source:
    """Entries that can be read any number of times, always in the same order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = display_path(path)

    def entries(self, only: Collection[Place] | None = None) -> Iterator[Entry]:
        """Each entry that has an input, or only those at these places."""
        raise NotImplementedError

    def for_keeping(self, case: Case) -> Case:
        """An entry's case as it goes into a case file, apart from masking."""
        raise NotImplementedError

    def columns_of_parts(self) -> dict[str, str]:
        """The column for each part of a kept case that goes by another name, which masking needs to know."""
        return {}

    def no_categories(self) -> InputError:
        """The error for a command that needs categories, where no entry has one."""
        raise NotImplementedError

    def check_categories(self, count: int) -> None:
        """Raise `InputError` if this many categories are too many to hold."""
        if count > MAX_CATEGORIES:
            raise InputError(
                f"{self.name}: more than the limit of {MAX_CATEGORIES:,} categories. "
                "Give --by a column with fewer values."
            )

    def refuse_as_target(self, out: Path) -> None:
        """Raise `InputError` if the cases would be written over their own source."""
        if out.exists() and out.samefile(self.path):
            raise InputError(f"{self.name} is both the source and the case file. Give the case file another name.")
