"""`--keep` and `--drop`: the columns and fields that stay unmasked, and those that are left out."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

from msgspec.structs import replace

from bancada.cases.columns import UNMASKED, Row
from bancada.curation.dropping import split_off
from bancada.privacy.masking import Masker
from bancada.records.cases import Case


@dataclasses.dataclass(frozen=True)
class ColumnFlags:
    """The names that a command was given. The masker's own rules see to it that the kept ones stay as they are."""

    keep: Collection[str] = ()
    drop: Collection[str] = ()

    def without_dropped(self, case: Case, masker: Masker) -> Case:
        """The case without the dropped extras and fields.

        The masker still learns from them: a dropped `nome` may be all that shows a word in the message to be a name.
        """
        parts: Row = {}
        for name in ("input", "expected", "extra") if self.drop else ():
            value = getattr(case, name)
            if isinstance(value, dict):
                parts[name], dropped = split_off(value, self.drop)
                masker.learn(dropped)
        return replace(case, **parts) if parts else case

    def with_kept_marked(self, case: Case, masker: Masker) -> Case:
        """The case with a note of the personal data that was kept, so that later masking and audits leave it too."""
        if not self.keep:
            return case
        parts = {"input": case.input, **case.extra}
        if case.file is None:
            parts["expected"] = case.expected
        strict = Masker(dataclasses.replace(masker.rules, keep=(), names_model=None))
        kept = [name for name in self.keep if any(strict.findings(split_off(parts, [name])[1]))]
        return replace(case, extra=case.extra | {UNMASKED: ", ".join(kept)}) if kept else case
