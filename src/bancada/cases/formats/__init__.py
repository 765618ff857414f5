"""One file per format. Each reads rows, and rewrites some of them while it leaves the rest of the file alone."""

from __future__ import annotations

from pathlib import Path

from bancada.cases.columns import Overrides
from bancada.cases.formats.base import Document
from bancada.errors import InputError, did_you_mean
from bancada.files import display_path

__all__ = ["SUFFIXES", "Document", "format_of", "open_document"]

SUFFIXES = (".jsonl", ".ndjson", ".log", ".json", ".yaml", ".yml", ".csv", ".tsv", ".txt", ".xlsx", ".xlsm")


def format_of(path: Path) -> type[Document]:
    """Only the format that is needed is imported."""
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".log":
            from bancada.cases.formats.json_lines import JsonLines

            return JsonLines
        case ".json":
            from bancada.cases.formats.json_list import JsonList

            return JsonList
        case ".yaml" | ".yml":
            from bancada.cases.formats.yaml_list import YamlList

            return YamlList
        case ".csv" | ".tsv" | ".txt":
            from bancada.cases.formats.delimited import Delimited

            return Delimited
        case ".xlsx" | ".xlsm":
            from bancada.cases.formats.workbook import Workbook

            return Workbook
    raise InputError(f"{display_path(path)}: unknown format. Save it as .jsonl, .json, .yaml, .csv, .tsv or .xlsx.")


def open_document(
    path: Path,
    *,
    columns: Overrides,
    encoding: str | None = None,
    sheet: str | int | None = None,
    data: bytes | None = None,
) -> Document:
    """The file at `path` or, with `data`, those bytes as if they were stored there."""
    if data is None and not path.is_file():
        if path.is_dir():
            raise InputError(f"{display_path(path)} is a folder. Name the case file in it.")
        near = [other.name for other in path.parent.glob("*") if other.suffix.lower() in SUFFIXES]
        raise InputError(f"{display_path(path)}: no such file.{did_you_mean(path.name, near)}")
    document = format_of(path)(path, columns, encoding, sheet, data)
    if path.suffix.lower() in (".json", ".jsonl"):
        # Exporters put either layout under either name.
        from bancada.cases.formats.json_lines import layout_of

        kind = format_of(path.with_suffix(layout_of(document)))
        if kind is not type(document):
            return kind(path, columns, encoding, sheet, data)
    return document
