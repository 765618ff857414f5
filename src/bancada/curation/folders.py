"""A folder as a source: one case for each document, labelled from its companion."""

from __future__ import annotations

import functools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from bancada.cases.columns import NEEDS_LABEL, SUGGESTION
from bancada.cases.rows import Row, nested
from bancada.curation import companions
from bancada.curation.companions import Companion
from bancada.curation.sources import Entry, Place, Source
from bancada.errors import InputError
from bancada.files import display_path, relative_path, walk_project
from bancada.records.cases import Case

OTHER = "other"
_PART_OF_NAME = re.compile(r"\{(stem|name)\}")
# What systems, editors and Excel leave in a folder.
_LITTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini", re.I)
_NO_DOCUMENT = re.compile(r"[^.]*|(?:readme|leia-?me|license)\..*|.*\.(?:py|jsonl|ndjson|toml|zip|rar|7z|gz)", re.I)


@dataclass(frozen=True)
class Truth:
    """Where a folder's labels and categories come from.

    Args:
        pattern: The companion's path from the document's folder, with `{stem}` or `{name}` for the document's.
        fields: For each field of the expected value, the end of its dotted path in the companion.
        categories: For each category, the path whose value must be neither zero nor empty. The first wins.
    """

    pattern: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    categories: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        nested(self.fields, "--expected-field")
        for name, path in (*self.fields.items(), *self.categories.items()):
            if not all(map(str.strip, path.split("."))):
                raise InputError(f'"{name}={path}" needs a dotted path, as in valor_total=ICMSTot.vNF.')
        if self.pattern is None:
            if self.fields or self.categories:
                raise InputError('Name the file that holds those values with --truth, as in --truth "{stem}.xml".')
        elif re.search(r"[{}*]", _PART_OF_NAME.sub("", self.pattern)):
            raise InputError(f"--truth {self.pattern}: write {{stem}} or {{name}} where the document's name goes.")
        elif not self.pattern.lower().endswith((*companions.SUFFIXES, "{name}")):
            raise InputError(f'--truth {self.pattern}: a companion is JSON or XML, as in --truth "{{stem}}.xml".')
        elif self.pattern.lower().endswith(".xml") and not self.fields and not self.categories:
            raise InputError("Say what to take from the XML, as in --expected-field valor_total=ICMSTot.vNF.")


class Folder(Source):
    """The documents under a folder. Each one's subfolder is its category.

    Args:
        path: The folder.
        truth: Where the labels come from.
        left_out: Files that may be in the folder and are no documents, such as the case file.
    """

    def __init__(self, path: Path, truth: Truth, left_out: Collection[Path] = ()) -> None:
        super().__init__(path.resolve())
        self._truth = truth
        # Why a document has no label, by its path.
        self.problems: dict[Path, str] = {}
        # The paths of `truth.categories` that no companion has.
        self.unseen_paths = set(truth.categories.values())
        self._listing = functools.cache(_listing)
        files = walk_project(self.path, {other.resolve() for other in left_out})
        self._files = [file for file in files if not _LITTER.fullmatch(file.name)]
        documents, used = self._documents()
        # The files that are neither documents nor their companions.
        self.others = [file for file in self._files if file not in used]
        if not documents:
            raise InputError(f"{self.name}: no documents in this folder.")
        self._paths = documents
        self._stems = Counter(_folded(document.stem) for document in documents)
        subfolders = {self._subfolder(document) for document in documents}
        # One subfolder that holds them all, such as pdf/ beside xml/, tells none apart.
        self._by_subfolder = subfolders != {None} and not (truth.categories and len(subfolders) == 1)
        self._cases = [self._case(document) for document in documents]

    def entries(self, only: Collection[Place] | None = None) -> Iterator[Entry]:
        for number, case in enumerate(self._cases):
            if only is None or (number, 0) in only:
                yield Entry((number, 0), case, case.category)

    def for_keeping(self, case: Case) -> Case:
        if case.expected is None:
            return replace(case, extra={NEEDS_LABEL: True} | case.extra)
        return case

    def no_categories(self) -> InputError:
        return InputError(f"{self.name}: no categories. Sort the documents into subfolders, or use --category-if.")

    def likely_pattern(self) -> str | None:
        """A `--truth` that finds a companion for a document that has none."""
        data = {_folded(file.stem): file for file in self._files if file.suffix.lower() in companions.SUFFIXES}
        for document in self._paths:
            found = data.get(_folded(document.stem), document)
            if found != document and self._companion(document) is None:
                return relative_path(found.with_name("{stem}" + found.suffix), document.parent)
        return None

    def _documents(self) -> tuple[list[Path], set[Path]]:
        """The documents, and those together with their companions."""
        files = [file for file in self._files if file.is_file() and not _NO_DOCUMENT.fullmatch(file.name)]
        if self._truth.pattern is None:
            stems = {_folded(file.stem) for file in files if file.suffix.lower() not in companions.SUFFIXES}
            documents = [
                f for f in files if f.suffix.lower() not in companions.SUFFIXES or _folded(f.stem) not in stems
            ]
            return documents, set(documents)
        # A file that is named like a companion is one, unless all are.
        ending = _folded(re.split(r"[}/\\]", self._truth.pattern)[-1])
        files = [file for file in files if not _folded(file.name).endswith(ending)] or files
        found = {companion for file in files if (companion := self._companion(file)) not in (None, file)}
        documents = [file for file in files if file not in found]
        return documents, {*documents, *filter(None, found)}

    def _named_companion(self, document: Path) -> Path:
        pattern = (self._truth.pattern or "").replace("\\", "/")
        name = _PART_OF_NAME.sub(lambda part: getattr(document, part[1]), pattern)
        return Path(os.path.normpath(document.parent / name))

    def _companion(self, document: Path) -> Path | None:
        """The companion, whatever the letter case of its name."""
        if self._truth.pattern is None:
            return None
        named = self._named_companion(document)
        return named if named.is_file() else self._listing(named.parent).get(_folded(named.name))

    def _subfolder(self, document: Path) -> str | None:
        first, *rest = document.relative_to(self.path).parts
        return unicodedata.normalize("NFC", first) if rest else None

    def _case(self, document: Path) -> Case:
        stem = unicodedata.normalize("NFC", document.stem)
        # Excel would turn an id of digits into a number, and round it.
        id = stem if self._stems[_folded(stem)] == 1 and not stem.isdigit() else ""
        category = (self._subfolder(document) or OTHER) if self._by_subfolder else None
        case = Case(id=id, category=category, file=document)
        if self._truth.pattern is None:
            return case
        path = self._companion(document)
        try:
            if path is None:
                raise InputError("is missing")
            case, problem = self._labelled(case, Companion(path))
        except InputError as error:
            problem = str(error)
        if problem:
            self.problems[document] = f"{display_path(path or self._named_companion(document))} {problem}"
        return case

    def _labelled(self, case: Case, companion: Companion) -> tuple[Case, str]:
        """The case, and what the companion lacks. Without one field it waits, with the others as its suggestion."""
        if rules := self._truth.categories:
            self.unseen_paths -= {path for path in self.unseen_paths if companion.has(path)}
            met = (name for name, path in rules.items() if companion.is_set(path))
            case = replace(case, category=next(met, case.category or OTHER))
        if not self._truth.fields:
            if companion.whole in ({}, [], ""):
                return case, "is empty"
            return replace(case, expected=companion.whole), ""
        found: Row = {}
        problems = []
        for name, path in self._truth.fields.items():
            try:
                found[name] = companion.value(path)
            except InputError as problem:
                problems.append(str(problem))
        expected = nested(found, "--expected-field")
        if not problems:
            return replace(case, expected=expected), ""
        return replace(case, extra={SUGGESTION: expected} if found else {}), ", and ".join(problems)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _listing(folder: Path) -> dict[str, Path]:
    return {_folded(file.name): file for file in sorted(folder.glob("*")) if file.is_file()}
