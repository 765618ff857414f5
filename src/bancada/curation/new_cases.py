"""Many cases from a source into one file: telling which are there already, and masking the others together."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from bancada.curation.attachments import kept_at
from bancada.curation.column_flags import ColumnFlags
from bancada.curation.duplicates import input_key
from bancada.curation.editing import Edit
from bancada.curation.sources import Source
from bancada.privacy.masking import Masker
from bancada.records.cases import Case

_PARTS = ("id", "input", "expected", "category", "extra", "graders")


class NewCases:
    """Prepares a source's cases for the file under `edit`.

    Args:
        edit: The file's pending changes.
        source: Where the cases come from.
        masker: Masks all that is written.
        flags: The columns and fields to keep unmasked or to leave out.
    """

    def __init__(self, edit: Edit, source: Source, masker: Masker, flags: ColumnFlags) -> None:
        self.edit = edit
        self._source = source
        self._masker = masker
        self._flags = flags
        masker.reserve(edit.loaded.rows)
        masker.name_sources(source.columns_of_parts())
        self._rules = dataclasses.replace(masker.rules, names_model=None)

    def comparable(self, case: Case) -> Case:
        """The case masked by itself, so that it equals one that was masked before or holds another person's data."""
        # A masker for each: one for the whole log would remember every personal value in it.
        masker = Masker(self._rules)
        return masker.cases([self._flags.without_dropped(case, masker)])[0]

    def key(self, comparable: Case) -> str:
        """What cases that ask the same have in common."""
        return input_key(comparable, sorted(self.edit.loaded.roles.variables))

    def learn_from(self, case: Case) -> None:
        """A row that is not added may be the only one to show that a value in a new row is personal."""
        self._masker.learn({name: getattr(case, name) for name in _PARTS})

    def masked(self, cases: Sequence[Case]) -> list[Case]:
        """The cases masked together, with placeholders that the file does not use yet."""
        masker = self._masker
        masker.name_sources(self._source.columns_of_parts())
        moved = masker.clear_of_reserved()
        cases = [replace(case, **moved({name: getattr(case, name) for name in _PARTS})) for case in cases]
        cases = [self._flags.without_dropped(case, masker) for case in cases]
        return masker.cases([self._flags.with_kept_marked(case, masker) for case in cases])

    def append(self, masked: Sequence[Case]) -> list[Case]:
        """Add the cases, and return them as added. An id that is not unique, such as a chat's, becomes a column."""
        uses = Counter(case.id for case in (*masked, *self.edit.loaded.cases))
        has_no_ids = self.edit.loaded.document.columns.get("id", "id") is None
        added = []
        for case in masked:
            if case.id and (uses[case.id] > 1 or has_no_ids):
                case = replace(case, id="", extra=case.extra | {"source_id": case.id})
            if case.file is not None:
                case = replace(case, file=kept_at(case.file, self.edit, self._masker))
            self.edit.append(case)
            added.append(case)
        return added
