"""Report files: choosing the format by the file's ending, and writing it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from bancada.engine.history import Outcome
from bancada.errors import InputError
from bancada.files import write_atomically
from bancada.reports.json_report import json_pieces


def check_report_paths(paths: Sequence[str]) -> None:
    """Before any call."""
    for path in paths:
        if Path(path).suffix != ".json":
            raise InputError(f"--report {path}: the name must end in .json.")


def write_reports(outcomes: Sequence[Outcome], paths: Sequence[str], *, unmasked: bool) -> None:
    for path in paths:
        write_atomically(Path(path), b"".join(piece for outcome in outcomes for piece in json_pieces(outcome)))


def publish(outcomes: Sequence[Outcome], paths: Sequence[str], *, unmasked: bool) -> None:
    """What a command that gates leaves behind."""
    write_reports(outcomes, paths, unmasked=unmasked)
