"""One call to the real system, outside any run."""

from __future__ import annotations

from bancada.config.plan import Plan
from bancada.engine.trial import Job, TrialMaker
from bancada.engine.workers import Collector, Workers
from bancada.graders.suite import GraderSuite
from bancada.records.cases import Case
from bancada.records.trials import Trial


def ask(plan: Plan, case: Case) -> Trial:
    """The system's answer, ungraded and not stored. Its status is "passed" whenever there is an output."""
    collector = Collector()
    with plan.active():
        plan.system.check([case])
        maker = TrialMaker(plan.system, GraderSuite([_any_output], plan.folder), plan.eval.retries)
        workers = Workers(maker, 1, plan.eval.timeout)
        with workers:
            workers.run([Job(0, "first", 0, case)], collector)
    return collector.trials[0]


def _any_output(output: object) -> bool:
    return True
