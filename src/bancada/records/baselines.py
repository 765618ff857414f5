"""A baseline: what a run is compared with."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from bancada.records.gate import Gate
from bancada.records.grades import GraderInfo
from bancada.records.marks import CaseId, Safe
from bancada.records.runs import Version


class Acceptance(Struct, frozen=True):
    """A regression or a weakening that the team approved knowingly, and the cases that it touched."""

    reason: str
    date: Safe
    version: Safe
    cases: tuple[CaseId, ...]
    # Exactly what was accepted, by hashes and old values, so that it excuses nothing else.
    covers: tuple[str, ...] = ()


class BaselineCase(Struct, frozen=True, gc=False):
    id: str
    hash: str
    passed: int
    trials: int
    # Passes and scored grades of each measure that was scored, by "grader:NAME" or "field:NAME".
    measures: Mapping[str, tuple[int, int]] = {}
    # Every trial made a generating call.
    called: bool = False
    # What guards the case, beside the graders of every case: its category's floor, its mark, and graders by digest.
    floor: float | None = None
    critical: bool = False
    guards: tuple[str, ...] = ()
    # Of a case approved apart from the others: the version and graders then, which a merge may leave behind.
    under: str | None = None
    # The hash in the file, where an unchanged case has another today.
    stored_hash: str | None = None


class Baseline(Struct, frozen=True, kw_only=True):
    """What a run is compared with: an approved file, or an earlier run."""

    # "approved", or the earlier run's id, or what `--baseline` named.
    name: str
    approved: bool
    version: Version
    graders: tuple[GraderInfo, ...]
    cases: dict[str, BaselineCase]
    observed: dict[str, str] = {}
    # Of a first-look trial: the mean cost and the median time.
    cost: float | None = None
    seconds: float | None = None
    accepted: tuple[Acceptance, ...] = ()
    # This branch's own approved cases, for those that another branch's file cannot pair.
    fallback: dict[str, BaselineCase] = {}
    # Under half of the approved cases are still there unchanged.
    stale: bool = False
    # The eval's settings, which format 1 does not record.
    gate: Gate | None = None
    confirm: bool | None = None
    benchmark: bool | None = None
    # Of an approved file: its format, and the release and the run of its last full approval.
    format: int = 2
    release: str | None = None
    run: str | None = None
    # The file that held the eval, from the baseline's folder.
    eval_file: str | None = None
