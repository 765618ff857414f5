"""`NAME.calibration.json`: how each judge did against people's labels. It holds counts, and no case text."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bancada.errors import InputError
from bancada.files import display_path, write_atomically
from bancada.stats.judge import Confusion

FORMAT = 1

Count = Annotated[int, Meta(ge=0, le=10**9)]


class Calibration(Struct, frozen=True, kw_only=True):
    """One judge's measurement. `digest` ties it to that rubric and model."""

    digest: str
    judge: str
    measured: str
    true_pass: Count
    false_fail: Count
    false_pass: Count
    true_fail: Count

    @property
    def counts(self) -> Confusion:
        return Confusion(self.true_pass, self.false_fail, self.false_pass, self.true_fail)


class _Header(Struct):
    format: int


class _File(_Header):
    judges: list[Calibration]


def read_calibrations(path: Path) -> dict[str, Calibration]:
    """The measurements by judge digest. There are none without a file."""
    try:
        data = path.read_bytes().decode("utf-8-sig")
        found = msgspec.json.decode(data, type=_Header).format
        if found > FORMAT:
            raise InputError(
                f"{display_path(path)} has format {found}, and this Bancada reads up to {FORMAT}. "
                "Upgrade Bancada to use it."
            )
        return {judge.digest: judge for judge in msgspec.json.decode(data, type=_File).judges}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"{display_path(path)}: cannot read it ({error.strerror}).") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        conflict = b"<<<<<<<" in path.read_bytes()
        raise InputError(
            f"{display_path(path)} {'has merge-conflict markers' if conflict else f'is damaged ({error})'}. "
            "Restore it from git, or delete it and run `bancada calibrate` again."
        ) from None


def save_calibrations(path: Path, measured: Iterable[Calibration]) -> None:
    """Add or replace these. Other judges' stay, so that going back to an earlier rubric needs no new calls."""
    judges = read_calibrations(path) | {judge.digest: judge for judge in measured}
    data = msgspec.json.encode(_File(FORMAT, list(judges.values())))
    write_atomically(path, msgspec.json.format(data, indent=2) + b"\n")
