"""The approved baseline file, which is committed: a header, then a line for each case and each acceptance.

Two branches must be able to change it and still merge. So no line counts the others, and lines are ordered by hash:
ordered by id, the cases that two branches add would be neighbours, which git takes for a conflict.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from bancada.errors import InputError
from bancada.files import display_path, write_atomically
from bancada.records.baselines import Acceptance, Baseline, BaselineCase
from bancada.records.gate import Gate
from bancada.records.grades import GraderInfo
from bancada.records.runs import Version
from bancada.values import digest

FORMAT = 2
ENDING = ".baseline.jsonl"
MAX_TRIALS = 10_000

_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_Lines = list[tuple[int, bytes]]


class _Format(Struct):
    format: Annotated[int, Meta(ge=1)]


class _Header(Struct, kw_only=True, omit_defaults=True):
    format: int
    eval: str
    file: str | None = None
    release: str | None = None
    run: str | None = None
    version: str
    parts: dict[str, str] = {}
    observed: dict[str, str] = {}
    files: dict[str, str] = {}
    graders: tuple[GraderInfo, ...]
    gate: dict[str, object] | None = None
    confirm: bool | None = None
    benchmark: bool | None = None
    # What holds for a case whose line does not say: each of these measures has the case's own counts.
    measures: tuple[str, ...] = ()
    called: bool = False
    cost: float | None = None
    seconds: float | None = None
    # Format 1 alone has these two.
    accepted: tuple[Acceptance, ...] = ()
    cases: int = 0


class _CaseLine(Struct, omit_defaults=True, gc=False):
    id: str
    hash: str
    passed: int
    trials: int
    # A measure that was never scored has [0, 0].
    measures: dict[str, tuple[int, int]] | None = None
    called: bool | None = None
    floor: float | None = None
    critical: bool = False
    guards: tuple[str, ...] = ()
    under: str | None = None


class _AcceptanceLine(Struct):
    accepted: Acceptance


class Owner(NamedTuple):
    """What a baseline's first line says of its eval."""

    name: str
    file: str | None
    benchmark: bool | None
    format: int


def write_baseline(path: Path, name: str, baseline: Baseline, *, header_like: Path | None = None) -> None:
    """With `header_like`, that file's defaults for a case are kept, so that the lines of unchanged cases stay."""
    measures, called = _defaults(baseline, header_like)
    header = _Header(
        format=FORMAT,
        eval=name,
        file=baseline.eval_file,
        release=baseline.release,
        run=baseline.run,
        version=baseline.version.id,
        parts=baseline.version.parts,
        observed=baseline.observed,
        files=baseline.version.files,
        graders=baseline.graders,
        gate=_set_in(baseline.gate or Gate()),
        confirm=baseline.confirm,
        benchmark=baseline.benchmark,
        measures=measures,
        called=called,
        cost=_rounded(baseline.cost),
        seconds=_rounded(baseline.seconds and round(baseline.seconds, 3)),
    )
    by_place: dict[str, Struct] = {case.hash + case.id: _line(case, header) for case in baseline.cases.values()}
    by_place |= {digest(msgspec.to_builtins(each)): _AcceptanceLine(each) for each in baseline.accepted}
    lines = [header, *(by_place[place] for place in sorted(by_place))]
    write_atomically(path, b"".join(msgspec.json.format(msgspec.json.encode(line), indent=0) + b"\n" for line in lines))


def _defaults(baseline: Baseline, header_like: Path | None) -> tuple[tuple[str, ...], bool]:
    cases = baseline.cases.values()
    seen = Counter(name for case in cases for name in case.measures)
    old = _header(header_like.read_bytes()) if header_like else None
    if old and old.graders == baseline.graders:
        return old.measures, old.called
    usual = tuple(sorted(name for name, count in seen.items() if 2 * count > len(cases)))
    return usual, 2 * sum(case.called for case in cases) > len(cases)


def _set_in(gate: Gate) -> dict[str, object]:
    defaults = msgspec.structs.asdict(Gate())
    return {name: value for name, value in msgspec.structs.asdict(gate).items() if value != defaults[name]}


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else float(f"{figure:.3g}")


def _line(case: BaselineCase, header: _Header) -> _CaseLine:
    implied = dict.fromkeys(header.measures, (case.passed, case.trials))
    measures = dict.fromkeys(header.measures, (0, 0)) | dict(case.measures)
    stated = {name: counts for name, counts in sorted(measures.items()) if counts != implied.get(name)}
    called = None if case.called == header.called else case.called
    guarded = (case.floor, case.critical, case.guards)
    return _CaseLine(case.id, case.hash, case.passed, case.trials, stated or None, called, *guarded, case.under)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{display_path(path)}: cannot read the baseline ({error.strerror}).") from None


def read_baseline(path: Path, name: str) -> Baseline:
    return parse_baseline(read_bytes(path), display_path(path), name)


def owner_of(data: bytes) -> Owner | None:
    """None for a file that is no baseline."""
    header = _header(data)
    return Owner(header.eval, header.file, header.benchmark, header.format) if header else None


def _header(data: bytes) -> _Header | None:
    first = next((line for _, line in _numbered(data) if not line.startswith(b"<<<<<<<")), b"")
    try:
        return msgspec.json.decode(first, type=_Header)
    except _UNREADABLE:
        return None


def _numbered(data: bytes) -> Iterator[tuple[int, bytes]]:
    lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def parse_baseline(data: bytes, source: str, name: str) -> Baseline:
    """`source` names the file in messages, and `name` is the eval that it must belong to."""
    first, *others = parse_sides(data, source, name)
    if others:
        raise InputError(
            f"{source}: the baseline has merge-conflict markers. Repair it with bancada approve --changed, "
            "which holds the eval to both sides. The file is untouched."
        )
    return first


def parse_sides(data: bytes, source: str, name: str) -> list[Baseline]:
    """The baseline or, where a merge left conflict markers in it, each of its two sides."""
    ours: _Lines = []
    theirs: _Lines = []
    both = [ours, theirs]
    after_marker = {b"<<<<<<<": [ours], b"|||||||": [], b"=======": [theirs], b">>>>>>>": both}
    sides, conflicted = both, False
    for number, line in _numbered(data):
        if line[:7] in after_marker:
            sides, conflicted = after_marker[line[:7]], True
            continue
        for side in sides:
            side.append((number, line))
    return [_parse(side, source, name) for side in (both if conflicted else [ours])]


def _parse(lines: _Lines, source: str, name: str) -> Baseline:
    remedy = "Restore it from git. Deleting it would let whatever has broken since be approved. The file is untouched."
    number, first = lines[0] if lines else (1, b"")
    cases: dict[str, BaselineCase] = {}
    try:
        found = msgspec.json.decode(first, type=_Format).format
        if found > FORMAT:
            raise InputError(
                f"{source} has format {found}, from a newer Bancada; this one reads up to {FORMAT}. "
                "Upgrade Bancada. The file is untouched."
            )
        header = msgspec.json.decode(first, type=_Header)
        gate = None if header.gate is None else msgspec.convert(header.gate, Gate)
        accepted = list(header.accepted)
        read_case = _CaseReader(header)
        for number, line in lines[1:]:  # noqa: B007 (the error below names the line)
            if line.startswith(b'{"accepted"'):
                accepted.append(msgspec.json.decode(line, type=_AcceptanceLine).accepted)
            else:
                add_case(cases, read_case(line))
    except _UNREADABLE as error:
        if first and not first.startswith(b'{"format": '):
            # It may be the cases, named by mistake.
            remedy = "If it is a baseline, restore it from git; if not, name another file. It is untouched."
        raise InputError(f"{source}, line {number}: the baseline is damaged ({error}). {remedy}") from None
    # More lines than a format 1 header counts come from a merge, and lose nothing.
    if len(lines) - 1 < header.cases or not cases:
        held = f"{len(cases)} of {header.cases}" if header.cases else "no"
        raise InputError(f"{source}: the baseline is damaged (it holds {held} cases). {remedy}")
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
        accepted=tuple(sorted(accepted, key=lambda each: each.date)),
        gate=gate,
        confirm=header.confirm,
        benchmark=header.benchmark,
        format=header.format,
        release=header.release,
        run=header.run,
        eval_file=header.file,
    )


def add_case(cases: dict[str, BaselineCase], case: BaselineCase) -> None:
    """After a merge, two lines may share an id. Two cases are both kept; of one case, the counts that ask for more."""
    other = cases.get(case.id)
    if other is None:
        cases[case.id] = case
    elif other.hash != case.hash:
        cases[f"{case.id} ({case.hash})"] = case
    elif case.passed * other.trials > other.passed * case.trials:
        cases[case.id] = case


class _CaseReader:
    def __init__(self, header: _Header) -> None:
        self._header = header
        self._decode = msgspec.json.Decoder(_CaseLine).decode
        # Most cases have the same counts, and share one mapping.
        self._implied: dict[tuple[int, int], Mapping[str, tuple[int, int]]] = {}

    def __call__(self, text: bytes) -> BaselineCase:
        line = self._decode(text)
        counts = (line.passed, line.trials)
        stated = line.measures or {}
        if not line.trials or not all(0 <= passed <= of <= MAX_TRIALS for passed, of in (counts, *stated.values())):
            raise msgspec.DecodeError(f"the counts of case {line.id} are impossible")
        if counts not in self._implied:
            self._implied[counts] = dict.fromkeys(self._header.measures, counts)
        measures = self._implied[counts]
        if stated:
            measures = {name: each for name, each in {**measures, **stated}.items() if each[1]}
        called = self._header.called if line.called is None else line.called
        return BaselineCase(
            line.id, line.hash, *counts, measures, called, line.floor, line.critical, line.guards, line.under
        )
