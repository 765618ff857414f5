"""What a project masks beyond the built-in kinds: `[tool.bancada.mask]` in its pyproject.toml."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from bancada.errors import InputError
from bancada.files import display_path

NAMES_MODEL = "dslim/bert-base-NER"


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    patterns: dict[str, str] = {}
    columns: list[str] = []
    allow: list[str] = []
    names: bool | str = False


@dataclass(frozen=True)
class MaskRules:
    """`patterns` by name, whole `columns`, values to `allow`, and the model that finds people's names."""

    patterns: Mapping[str, re.Pattern[str]] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    names_model: str | None = None
    # For a part of a case, such as "id" or "extra.suggestion", the column that it was read from.
    sources: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_project(cls, folder: Path) -> MaskRules:
        """The rules in the nearest pyproject.toml that has some, up to the top of the repository."""
        folder = folder.resolve()
        for candidate in (folder, *folder.parents):
            path = candidate / "pyproject.toml"
            if path.is_file() and (section := _read(path)) is not None:
                model = NAMES_MODEL if section.names is True else section.names or None
                if model and (candidate / model).is_dir():
                    model = str(candidate / model)
                return cls().plus(
                    section.patterns, section.columns, section.allow, model, where=f"{display_path(path)}: "
                )
            if (candidate / ".git").exists():
                break
        return cls()

    def plus(
        self,
        patterns: Mapping[str, str],
        columns: Iterable[str] = (),
        allow: Iterable[str] = (),
        names_model: str | None = None,
        *,
        where: str = "",
    ) -> MaskRules:
        compiled = dict(self.patterns)
        for name, pattern in patterns.items():
            try:
                compiled[name] = re.compile(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                raise InputError(f'{where}the pattern "{name}" is not a regular expression ({error}).') from None
        return MaskRules(compiled, (*self.columns, *columns), (*self.allow, *allow), names_model or self.names_model)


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
            "It takes patterns, columns, allow and names; "
            "put a regular expression in single quotes."
        ) from None
