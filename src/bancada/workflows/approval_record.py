"""The baseline that an approval writes: its counts, the eval's terms, and none of the cases' text."""

from __future__ import annotations

import functools
import importlib.metadata
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from bancada.analysis.branches import approval_mark
from bancada.analysis.pairing import earlier
from bancada.analysis.sent import UNKNOWN, VARIES, without_case_text
from bancada.config.plan import Plan
from bancada.files import relative_path
from bancada.records.baselines import Baseline, BaselineCase
from bancada.workflows.changed import Changed

if TYPE_CHECKING:
    from bancada.privacy.masking import Masker

# An id such as "nf-0412", or one that Bancada made, holds none.
_MAY_BE_PERSONAL = re.compile(r"^(?![0-9a-f]{10}$).*(?:[@ ]|\d[\d.()/-]{7})")


def with_unchanged(plan: Plan, tried: Baseline | None, changed: Changed | None) -> Baseline:
    """`tried` has the counts of the cases that were run. Under `--changed`, all else stays as it was approved."""
    cases, mark = {}, approval_mark(plan.version.id, plan.graders)
    for position, key in enumerate(plan.keys):
        counts = tried.cases.get(key.id) if tried else None
        if counts is None and changed and (old := earlier(changed.approved, key)):
            counts = _kept(plan, position, old)
        elif counts and tried and len(tried.cases) < len(plan.keys):
            counts = structs.replace(counts, under=mark)
        assert counts is not None
        cases[key.id] = plan.terms.guarded(position, counts)
    if changed:
        # A part that varies by case is a hash over all the cases, which are now others.
        observed = {
            name: UNKNOWN if text.startswith(VARIES) else text for name, text in changed.approved.observed.items()
        }
        base = structs.replace(changed.approved, observed=observed)
        if tried and len(tried.cases) == len(cases):
            base = structs.replace(base, run=tried.name)
    else:
        assert tried is not None
        observed = without_case_text(tried.observed, plan.cases, _finder_of_personal_data(plan))
        base = structs.replace(tried, observed=observed, release=importlib.metadata.version("bancada"))
    return structs.replace(
        base,
        cases=cases,
        graders=plan.graders,
        gate=plan.gate,
        confirm=plan.eval.confirm,
        benchmark=plan.eval.benchmark,
        eval_file=_eval_file(plan),
    )


def without_personal_ids(plan: Plan, baseline: Baseline) -> Baseline:
    """An id may be a customer's e-mail address or CPF. Cases pair by hash, so the committed file can do without it."""
    ids = {*baseline.cases, *(name for each in baseline.accepted for name in each.cases)}
    suspects = set(filter(_MAY_BE_PERSONAL.search, ids))
    personal = set(filter(_finder_of_personal_data(plan), suspects))
    cases = {
        name: structs.replace(case, id=f"case-{case.hash}") if name in personal else case
        for name, case in baseline.cases.items()
    }
    accepted = tuple(
        structs.replace(each, cases=tuple("(hidden)" if name in personal else name for name in each.cases))
        for each in baseline.accepted
    )
    return structs.replace(baseline, cases=cases, accepted=accepted)


def _finder_of_personal_data(plan: Plan) -> Callable[[str], bool]:
    @functools.cache
    def masker() -> Masker:
        from bancada.privacy.masking import Masker

        return Masker.for_project(plan.folder)

    return lambda line: bool(masker().find(line))


def _kept(plan: Plan, position: int, old: BaselineCase) -> BaselineCase:
    """A hash from a checkout with other line endings stays, or each platform would rewrite the other's lines."""
    if old.stored_hash and old.stored_hash in plan.hasher.on_any_platform(plan.cases[position]):
        return structs.replace(old, hash=old.stored_hash)
    return old


def _eval_file(plan: Plan) -> str | None:
    """From the baseline's folder. An eval of `--cases` has only its case file."""
    origin = plan.eval.origin
    file = origin.loaded_from if isinstance(origin.loaded_from, Path) else origin.file or plan.case_set.path
    return relative_path(file.resolve(), plan.baseline_path.resolve().parent) if file else None
