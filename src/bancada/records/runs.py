"""A run: an eval's cases tried on one version of its system."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from bancada.records.gate import Gate
from bancada.records.grades import GraderInfo
from bancada.records.marks import CaseId, Category, Safe


class Version(Struct, frozen=True, omit_defaults=True):
    """A system's definition: named texts (model, instructions, ...) and the hashes of its files."""

    id: Safe
    parts: dict[str, str] = {}
    files: dict[str, str] = {}
    # Nothing in the definition would change with the system's behaviour.
    opaque: bool = False


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One eval's cases tried on one version, and the settings that its report is worked out with."""

    id: Safe
    eval: Safe
    # The eval's folder within the project, which tells apart two evals of one name.
    place: Safe
    kind: Literal["run", "approve", "regrade"]
    started: Safe
    # Shared by the runs of one command, which `--resume` finishes together.
    batch: Safe
    version: Version
    graders: tuple[GraderInfo, ...]
    gate: Gate
    # A hash of all that is stored about the cases, and how many there are.
    case_set: Safe
    cases: int
    repeats: int = 1
    confirm: bool = True
    # False when outputs are replayed, not asked for: recorded ones, or a regrade.
    fresh: bool = True
    # The system is the user's function, whose model calls are observed.
    observed: bool = False
    only_categories: tuple[Category, ...] = ()
    only_cases: tuple[CaseId, ...] = ()
    model: Safe | None = None
    baseline: Safe | None = None
    benchmark: bool = False
    columns: dict[str, str] = {}
    # Paths from the project's root, where there is such a file.
    eval_file: str | None = None
    cases_file: str | None = None
    regraded: Safe | None = None
    # `--where`, as (column, value); and the columns of `--by`.
    only_where: tuple[tuple[str, str], ...] = ()
    by: tuple[str, ...] = ()
    # A hash of the eval as it stood: its version, cases, graders and gate.
    terms: Safe | None = None
    # The run behind its baseline, where that is known.
    compared_with: Safe | None = None
    # By category ("" for none), the cases that were left out because they wait for a label.
    waiting: dict[Category, int] = {}
    # The words that name this eval on a command line, quoted, from where the command was typed.
    target: str | None = None
    # Of an approval: its trials became the baseline; and the reason given with `--accept`, if one was needed.
    approved: bool = False
    accepted: str | None = None

    @property
    def filtered(self) -> bool:
        return bool(self.only_categories or self.only_cases or self.only_where)
