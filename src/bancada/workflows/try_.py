"""One call to the real system, outside any run."""

from __future__ import annotations

from bancada.config.plan import Plan
from bancada.engine.job import Job
from bancada.engine.runner import Collector
from bancada.engine.trial import TrialMaker
from bancada.engine.workers import Workers
from bancada.records.cases import Case
from bancada.records.trials import Trial


def ask(plan: Plan, case: Case) -> Trial:
    """The system's answer, ungraded and not stored. Its status is "passed" whenever there is an output."""
    spec, collector = plan.eval, Collector()
    workers = Workers(TrialMaker(plan.system, None, spec.retries, spec.state), 1, spec.timeout)
    with plan.active():
        plan.system.check([case])
        with workers:
            workers.run([Job(0, "first", 0, case)], collector)
    return collector.trials[0]
