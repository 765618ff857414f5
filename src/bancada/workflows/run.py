"""A plan and a command's options, turned into one stored run."""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from bancada.analysis.pairing import narrowed
from bancada.analysis.result import RunResult
from bancada.config.plan import Plan
from bancada.config.selection import select
from bancada.engine.budget import Budget
from bancada.engine.execution import Assignment, Execution, Progress, first_look_trials
from bancada.engine.trial import TrialMaker
from bancada.engine.workers import Runner, Workers
from bancada.errors import InputError
from bancada.records.cases import Case, CaseKey
from bancada.records.runs import Run
from bancada.records.trials import Trial
from bancada.store.calibration import read_calibrations
from bancada.store.runs import Store, StoredRun, case_bytes
from bancada.systems.function import Function
from bancada.workflows.baselines import choose_baseline
from bancada.workflows.history import result_of

APPROVAL_TRIALS = 5


def new_id() -> str:
    return os.urandom(4).hex()


class RunOptions(Struct, kw_only=True):
    """What a command may set in place of the eval's own settings."""

    kind: Literal["run", "approve", "regrade"] = "run"
    batch: str = msgspec.field(default_factory=new_id)
    repeats: int | None = None
    concurrency: int | None = None
    timeout: float | None = None
    categories: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    baseline: str | None = None
    confirm: bool = True
    budget: Budget | None = None
    ray: str | None = None
    # The environment variables to send to its workers.
    ray_env: tuple[str, ...] = ()
    progress: Progress | None = None
    # The event loop for an async system, if not the shared one.
    loop: Any = None


class Launch:
    """Building it checks everything and writes nothing; `go` makes the calls."""

    def __init__(self, plan: Plan, options: RunOptions | None = None, resumed: StoredRun | None = None) -> None:
        options = options or RunOptions()
        if resumed:
            old = resumed.run
            # A later model's run names the first model's as its baseline, whatever the command said.
            if options.baseline not in (None, "latest", old.baseline) and not old.model:
                raise InputError(f"Run {old.id} was not started with that --baseline. Drop it, or drop --resume.")
            options = structs.replace(
                options,
                repeats=options.repeats or old.repeats,
                categories=options.categories or old.only_categories,
                cases=options.cases or old.only_cases,
                baseline=old.baseline,
                confirm=old.confirm,
            )
        self.plan, self.options, self.resumed = plan, options, resumed
        positions = select(plan.keys, options.categories, options.cases)
        self.cases = [plan.cases[position] for position in positions]
        self.keys = [plan.keys[position] for position in positions]
        self.run = self._new_run()
        if resumed:
            if changed := differences(resumed.run, self.run):
                raise InputError(
                    f"Cannot resume run {resumed.run.id} of {plan.eval.name}: its {' and '.join(changed)} changed, and "
                    "old and new trials must not be mixed. Run it without --resume."
                )
            self.run = resumed.run
        self.compare_with(options.baseline)
        self.calibrations = read_calibrations(plan.beside("calibration.json")) if plan.suite.judge_calls else {}
        self.runner = self._runner()

    def compare_with(self, named: str | None) -> None:
        with Store() as store:
            self.chosen = choose_baseline(self.plan, store, named, self.resumed.seq if self.resumed else None)
        if not self.resumed:
            # By the time it is resumed, "latest" would be this very run.
            baseline = self.chosen.baseline
            self.run = structs.replace(self.run, baseline=baseline.name if named == "latest" and baseline else named)

    def _new_run(self) -> Run:
        plan, options, eval = self.plan, self.options, self.plan.eval
        repeats = options.repeats or (APPROVAL_TRIALS if options.kind == "approve" else eval.repeats)
        return Run(
            id=new_id(),
            eval=eval.name,
            place=plan.place,
            kind=options.kind,
            started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            batch=options.batch,
            version=plan.version,
            graders=plan.suite.info,
            gate=plan.gate,
            case_set=_hash_of(self.cases, self.keys),
            cases=len(self.cases),
            # The same recorded output, five times over, would pass for five pieces of evidence.
            repeats=repeats if plan.system.fresh else 1,
            confirm=eval.confirm and options.confirm,
            fresh=plan.system.fresh,
            observed=isinstance(plan.system, Function),
            only_categories=options.categories,
            only_cases=options.cases,
            model=plan.model,
            benchmark=eval.benchmark,
            columns=plan.case_set.roles,
            eval_file=plan.in_project(eval._file) if eval._file else None,
            cases_file=plan.in_project(plan.case_set.path) if plan.case_set.path else None,
        )

    def _runner(self) -> Runner:
        plan, options = self.plan, self.options
        concurrency, timeout = options.concurrency or plan.eval.concurrency, options.timeout or plan.eval.timeout
        if options.ray is None:
            if options.ray_env:
                raise InputError("--ray-env is for the workers of a cluster. Add --ray ADDRESS, or leave it out.")
            return Workers(TrialMaker(plan.system, plan.suite, plan.eval.retries), concurrency, timeout, options.loop)
        from bancada.workflows.cluster import cluster_for

        return cluster_for(
            plan,
            options.ray,
            options.ray_env,
            concurrency=concurrency,
            timeout=timeout,
            trials=self.trials,
            # Under a budget, a trial starts only once those before it are charged.
            eager=options.budget is None,
        )

    @property
    def trials(self) -> int:
        """First-look trials. Re-runs depend on how these go."""
        return sum(first_look_trials(self.run, key) for key in self.keys)

    def go(self, replay: Iterable[Trial] | None = None, *, owes_reruns: bool = False) -> RunResult:
        baseline = self.chosen.baseline
        assignment = Assignment(
            cases=self.cases,
            keys=self.keys,
            suite=self.plan.suite,
            runner=self.runner,
            baseline=narrowed(baseline, self.keys) if baseline and self.run.filtered else baseline,
            texts=self.chosen.texts,
            calibrations=self.calibrations,
            budget=self.options.budget,
            progress=self.options.progress,
            replay=replay,
            owes_reruns=owes_reruns,
        )
        # A cluster starts first, so that one that cannot load the eval leaves no run behind.
        cluster = contextlib.nullcontext() if self.options.ray is None else self.runner
        # The working directory is put back, since reports and the store are found from it and a system may leave it.
        with cluster, contextlib.chdir(Path.cwd()), Store(create=True) as store, self.plan.active():
            stored = self.resumed or store.add_run(self.run, self.cases, self.keys, self.plan.texts)
            return result_of(store.folder, stored, Execution(store, stored, assignment).finish())


def differences(old: Run, new: Run) -> list[str]:
    """What stands in the way of adding the new run's trials to the old one."""
    pairs: dict[str, tuple[object, object]] = {
        "version": (old.version.id, new.version.id),
        "cases": (old.case_set, new.case_set),
        "graders": (old.graders, new.graders),
        "gate": (old.gate, new.gate),
        "repeats": (old.repeats, new.repeats),
    }
    return [name for name, (before, now) in pairs.items() if before != now]


def runs_to_resume(plans: Sequence[Plan], kind: str) -> list[StoredRun | None]:
    """For each plan, its run in the latest command that ran any of them; None if that command never got to it."""
    with Store() as store:
        own = [
            [s for s in store.runs(plan.eval.name, plan.place) if s.run.kind == kind and s.run.model == plan.model]
            for plan in plans
        ]
    latest = max((runs[0] for runs in own if runs), key=lambda stored: stored.seq, default=None)
    if latest is None:
        raise InputError(f"There is nothing to resume: no earlier `bancada {kind}` of this. Run it without --resume.")
    return [next((stored for stored in runs if stored.run.batch == latest.run.batch), None) for runs in own]


def _hash_of(cases: Sequence[Case], keys: Sequence[CaseKey]) -> str:
    running = hashlib.sha256()
    for case, key in zip(cases, keys, strict=True):
        running.update(key.hash.encode() + case_bytes(case))
    return running.hexdigest()[:24]
