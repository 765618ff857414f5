"""The approved baseline file: a header, then one sorted line of counts per case. It is meant to be committed."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bancada.errors import InputError
from bancada.files import display_path, write_atomically
from bancada.records.baselines import Acceptance, Baseline, BaselineCase
from bancada.records.grades import GraderInfo
from bancada.records.runs import Version

FORMAT = 1


class _Format(Struct):
    format: Annotated[int, Meta(ge=1)]


class _Header(Struct, kw_only=True, omit_defaults=True):
    format: int
    eval: str
    version: str
    accepted: tuple[Acceptance, ...] = ()
    parts: dict[str, str] = {}
    observed: dict[str, str] = {}
    files: dict[str, str] = {}
    graders: tuple[GraderInfo, ...]
    cost: float | None = None
    seconds: float | None = None
    # Shows up a file that lost lines, whose cases would otherwise pass for new ones.
    cases: int


def write_baseline(path: Path, name: str, baseline: Baseline) -> None:
    header = _Header(
        format=FORMAT,
        eval=name,
        version=baseline.version.id,
        accepted=baseline.accepted,
        parts=baseline.version.parts,
        observed=baseline.observed,
        files=baseline.version.files,
        graders=baseline.graders,
        cost=_rounded(baseline.cost),
        seconds=_rounded(baseline.seconds and round(baseline.seconds, 3)),
        cases=len(baseline.cases),
    )
    lines = [header, *(baseline.cases[name] for name in sorted(baseline.cases))]
    write_atomically(path, b"".join(msgspec.json.format(msgspec.json.encode(line), indent=0) + b"\n" for line in lines))


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else float(f"{figure:.3g}")


def read_baseline(path: Path, name: str) -> Baseline:
    try:
        return parse_baseline(path.read_bytes(), display_path(path), name)
    except OSError as error:
        raise InputError(f"{display_path(path)}: cannot read the baseline ({error.strerror}).") from None


def owner_of(data: bytes) -> str | None:
    """The name of the eval whose baseline this is; None for any other file."""
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0], type=_Header).eval
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def parse_baseline(data: bytes, source: str, name: str) -> Baseline:
    """`source` names the file in messages, and `name` is the eval that it must belong to."""
    lines = [(n, line) for n, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1) if line.strip()]
    remedy = "Restore it from git, or delete it and run bancada approve. The file is untouched."
    for number, line in lines:
        if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")):
            raise InputError(
                f"{source}, line {number}: the baseline has merge-conflict markers. "
                "Keep the base branch's file and run bancada approve. The file is untouched."
            )
    number, first = lines[0] if lines else (1, b"")
    cases: dict[str, BaselineCase] = {}
    decode_case = msgspec.json.Decoder(BaselineCase).decode
    try:
        found = msgspec.json.decode(first, type=_Format).format
        if found > FORMAT:
            raise InputError(
                f"{source} has format {found}, from a newer Bancada; this one reads up to {FORMAT}. "
                "Upgrade Bancada. The file is untouched."
            )
        header = msgspec.json.decode(first, type=_Header)
        for number, line in lines[1:]:  # noqa: B007 (the error below names the line)
            case = decode_case(line)
            if case.id in cases or not 0 <= case.passed <= case.trials or not 1 <= case.trials <= 10_000:
                raise msgspec.DecodeError(f"case {case.id} is repeated, or its counts are impossible")
            cases[case.id] = case
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if first and not first.startswith(b'{"format": '):
            # It may be the cases or a report, named by mistake: nobody should be told to delete those.
            remedy = "If it is a baseline, restore it from git; if not, name another file. It is untouched."
        raise InputError(f"{source}, line {number}: the baseline is damaged ({error}). {remedy}") from None
    if len(cases) != header.cases:
        raise InputError(f"{source}: the baseline is damaged (it holds {len(cases)} of {header.cases} cases). {remedy}")
    if header.eval != name:
        raise InputError(
            f'{source} is the baseline of "{header.eval}", not of "{name}". Give each eval its own or, '
            "if this one was renamed, change the name in the file's first line."
        )
    return Baseline(
        name="approved",
        approved=True,
        version=Version(header.version, header.parts, header.files),
        graders=header.graders,
        cases=cases,
        observed=header.observed,
        cost=header.cost,
        seconds=header.seconds,
        accepted=header.accepted,
    )
