"""What a project masks beyond the built-in kinds: `[tool.bancada.mask]` in its pyproject.toml."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from bancada.errors import InputError
from bancada.files import display_path, repository_of

NAMES_MODEL = "dslim/bert-base-NER"


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    patterns: dict[str, str] = {}
    columns: list[str] = []
    allow: list[str] = []
    keep: list[str] = []
    names: bool | str | None = None


@dataclass(frozen=True)
class MaskRules:
    """What to mask beyond the built-in kinds, and what to leave.

    Args:
        patterns: Regular expressions, by the name of their placeholder.
        columns: Columns or fields to mask whole.
        allow: Values that are never masked.
        names_model: A named-entity model that looks for names too.
        names: Whether people's names are masked.
        keep: Columns or fields that are never masked.
        masked_before: The kinds of the columns that are masked in the file that is added to, and so stay masked.
        sources: For a part of a case, such as "id" or "extra.suggestion", the column that it was read from.
    """

    patterns: Mapping[str, re.Pattern[str]] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    names_model: str | None = None
    names: bool = True
    keep: tuple[str, ...] = ()
    masked_before: tuple[str, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_project(cls, folder: Path) -> MaskRules:
        """The rules in the nearest pyproject.toml that has some, up to the top of the repository."""
        folder = folder.resolve()
        top = repository_of(folder)
        for candidate in (folder, *folder.parents):
            path = candidate / "pyproject.toml"
            if path.is_file() and (section := _read(path)) is not None:
                return cls().plus(
                    section.patterns,
                    section.columns,
                    section.allow,
                    _model(section.names, candidate),
                    no_names=section.names is False,
                    keep=section.keep,
                    where=f"{display_path(path)}: ",
                )
            if candidate == top:
                break
        return cls()

    def plus(
        self,
        patterns: Mapping[str, str],
        columns: Iterable[str] = (),
        allow: Iterable[str] = (),
        names_model: str | None = None,
        *,
        no_names: bool = False,
        keep: Iterable[str] = (),
        where: str = "",
    ) -> MaskRules:
        """These rules and more, as a command's flags give them. `where` goes in front of an error."""
        if no_names and names_model:
            raise InputError("--no-names leaves names as they are, and --names looks for more. Give only one.")
        compiled = dict(self.patterns)
        for name, pattern in patterns.items():
            try:
                compiled[name] = re.compile(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                raise InputError(f'{where}the pattern "{name}" is not a regular expression ({error}).') from None
        return dataclasses.replace(
            self,
            patterns=compiled,
            columns=(*self.columns, *columns),
            allow=(*self.allow, *allow),
            names_model=None if no_names else names_model or self.names_model,
            names=bool(names_model) or (self.names and not no_names),
            keep=(*self.keep, *keep),
        )

    def looked_for(self) -> str:
        """What masking under these rules looks for. It never claims that none is left."""
        kinds = "id numbers, contact details, addresses, birth dates, plates, bank details and secrets"
        if self.names:
            kinds = f"names{' (also with a model)' if self.names_model else ''}, {kinds}"
        else:
            kinds += ", but not for names"
        return f"Looked for {kinds}. Some may be missed: read the cases before you commit them."


def _model(names: bool | str | None, folder: Path) -> str | None:
    if names is True:
        return NAMES_MODEL
    if names and (folder / names).is_dir():
        return str(folder / names)
    return names or None


def _read(path: Path) -> _Section | None:
    content = path.read_bytes()
    if b"bancada" not in content:
        return None
    import tomllib

    try:
        section = tomllib.loads(content.decode("utf-8-sig")).get("tool", {}).get("bancada", {}).get("mask")
        return None if section is None else msgspec.convert(section, _Section)
    except (ValueError, AttributeError, msgspec.ValidationError) as error:
        raise InputError(
            f"{display_path(path)}: cannot read [tool.bancada.mask] ({error}). "
            "It takes patterns, columns, allow, keep and names; "
            "put a regular expression in single quotes."
        ) from None
