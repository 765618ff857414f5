"""Which stored measurement each of an eval's judges counts under."""

from __future__ import annotations

from msgspec import structs

from bancada.config.plan import Plan
from bancada.records.grades import GraderInfo
from bancada.store.calibration import Calibration, read_calibrations
from bancada.values import digest


def calibrations_of(plan: Plan) -> dict[str, Calibration]:
    """The eval's measurements, by the digests that its runs know their judges by."""
    if not plan.suite.judge_calls and not plan.suite.blocking:
        return {}
    stored = read_calibrations(plan.beside("calibration.json"))
    for info in plan.suite.info:
        if info.judge and info.of_cases:
            stored.pop(info.digest, None)
            if found := stored.get(measured_as(plan, info)):
                stored[info.digest] = structs.replace(found, digest=info.digest)
    return stored


def measured_as(plan: Plan, info: GraderInfo) -> str:
    """The digest that a judge's measurement is stored under.

    The judges that cases bring are measured together, like one judge whose rubric is a column: a new rubric leaves
    the measurement standing, and another model or scale does not.
    """
    if not info.of_cases:
        return info.digest
    from bancada.graders.judging.base import judge_in

    judges = {judge_in(plan.suite.graders_for(case).get(info.name)) for case in plan.cases if case.graders}
    return digest([info.digest, sorted({digest(judge.identity_without_rubric()) for judge in judges if judge})])
