"""The two steps that every stored run takes: `prepare_run` checks all and writes nothing; `start_run` makes calls."""

from __future__ import annotations

import contextlib
import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from bancada.analysis.contract import as_notice
from bancada.analysis.pairing import narrowed
from bancada.analysis.report import Notice
from bancada.analysis.result import RunResult
from bancada.config.plan import Plan
from bancada.engine.execution import Assignment, Execution, first_look_trials
from bancada.engine.runner import Runner
from bancada.messages import say
from bancada.records.cases import Case, CaseKey
from bancada.records.runs import Run
from bancada.records.trials import Trial
from bancada.store.calibration import Calibration
from bancada.store.runs import Store, StoredRun, case_bytes
from bancada.workflows.baselines import Chosen, choose_baseline
from bancada.workflows.calibrations import calibrations_of
from bancada.workflows.commands import target_of, to_accept
from bancada.workflows.history import finished_result
from bancada.workflows.log_masking import in_ci
from bancada.workflows.options import RunOptions, new_id
from bancada.workflows.runners import runner_for


class PreparedRun(Struct, frozen=True, kw_only=True):
    plan: Plan
    options: RunOptions
    run: Run
    cases: Sequence[Case]
    keys: Sequence[CaseKey]
    chosen: Chosen
    calibrations: Mapping[str, Calibration]
    runner: Runner
    # The stored run that this one goes on with.
    resumed: StoredRun | None = None
    # Trials that it need not make: outputs of the same version, stored with it before it starts.
    head_start: Sequence[Trial] = ()
    # An approval that was given a reason, which a weaker eval then does not stop.
    accepting: bool = False

    @property
    def trials(self) -> int:
        """The first-look trials to make. Re-runs depend on how these go."""
        return max(0, sum(first_look_trials(self.run, key) for key in self.keys) - len(self.head_start))


def new_run(plan: Plan, options: RunOptions, kind: Literal["run", "approve", "regrade"]) -> Run:
    """The record of a run that starts now."""
    spec = plan.eval
    cases, keys = _selected(plan, options)
    return Run(
        id=new_id(),
        eval=spec.name,
        place=plan.place,
        kind=kind,
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        batch=options.batch,
        version=plan.version,
        graders=plan.graders,
        gate=plan.gate,
        case_set=_hash_of(cases, keys),
        cases=len(cases),
        # The same recorded output, five times over, would pass for five pieces of evidence.
        repeats=(options.repeats or spec.repeats) if plan.system.fresh else 1,
        confirm=spec.confirm and options.confirm,
        fresh=plan.system.fresh,
        observed=plan.system.observed,
        only_categories=options.selection.categories,
        only_cases=options.selection.ids,
        only_where=options.selection.where,
        by=options.by,
        model=plan.model,
        benchmark=spec.benchmark,
        columns=plan.case_set.roles,
        eval_file=plan.in_project(spec.origin.file) if spec.origin.file else None,
        cases_file=plan.in_project(plan.case_set.path) if plan.case_set.path else None,
        waiting={} if options.selection else {name or "": n for name, n in plan.case_set.waiting_by_category.items()},
        target=target_of(plan),
    )


def prepare_run(plan: Plan, options: RunOptions, run: Run, resumed: StoredRun | None = None) -> PreparedRun:
    cases, keys = _selected(plan, options)
    with Store() as store:
        before = resumed.seq if resumed else None
        chosen = choose_baseline(plan, store, options.baseline, before, approving=run.kind == "approve")
    if not resumed:
        named = options.baseline
        if named == "latest" and chosen.baseline:
            # By the time that it is resumed, "latest" would be this very run.
            named = chosen.baseline.name
        run = structs.replace(
            run,
            baseline=named,
            compared_with=chosen.baseline.run if chosen.baseline else None,
            terms=plan.terms.hash(run.version.id),
            # Until that is accepted, an eval that was approved to gate still sets the exit code.
            benchmark=run.benchmark and all(each.key != "benchmark" for each in chosen.unapproved),
        )
    return PreparedRun(
        plan=plan,
        options=options,
        run=run,
        cases=cases,
        keys=keys,
        chosen=chosen,
        calibrations=calibrations_of(plan),
        runner=runner_for(plan, options, sum(first_look_trials(run, key) for key in keys)),
        resumed=resumed,
    )


def start_run(prepared: PreparedRun, replay: Iterable[Trial] | None = None, *, owes_reruns: bool = False) -> RunResult:
    """With `replay`, those trials are graded again and the system is not called."""
    plan, options, baseline = prepared.plan, prepared.options, prepared.chosen.baseline
    if baseline and prepared.run.filtered:
        baseline = narrowed(baseline, prepared.keys)
    incomplete, warnings = _about_the_terms(prepared)
    assignment = Assignment(
        cases=prepared.cases,
        keys=prepared.keys,
        suite=plan.suite,
        runner=prepared.runner,
        baseline=baseline,
        texts=prepared.chosen.texts,
        calibrations=prepared.calibrations,
        budget=options.budget,
        progress=options.progress,
        replay=replay,
        owes_reruns=owes_reruns,
        in_ci=in_ci(),
        incomplete=incomplete,
        warnings=warnings,
        closing_warnings=lambda: _files_changed_by_the_run(plan) if prepared.run.fresh else [],
    )
    # A cluster starts first, so that one that cannot load the eval leaves no run behind.
    cluster = contextlib.nullcontext() if options.ray is None else prepared.runner
    # The working directory is put back, since reports and the store are found from it and a system may leave it.
    with cluster, contextlib.chdir(Path.cwd()), Store(create=True) as store, plan.active():
        stored = prepared.resumed or store.add_run(prepared.run, prepared.cases, prepared.keys, plan.texts)
        store.put_trials(stored, prepared.head_start)
        return finished_result(store, stored, Execution(store, stored, assignment).finish())


def _about_the_terms(prepared: PreparedRun) -> tuple[list[Notice], list[Notice]]:
    """The reasons for `incomplete`, and the warnings, that are known before any trial."""
    chosen, warnings = prepared.chosen, list(prepared.chosen.warnings)
    if not chosen.weakenings or chosen.baseline is None:
        return [], warnings
    if not chosen.baseline.approved:
        return [], [as_notice(chosen.weakenings, "contract.since_run", baseline=chosen.baseline.name), *warnings]
    if prepared.run.kind == "approve":
        return ([] if prepared.accepting else [as_notice(chosen.weakenings, "contract.weaker")]), warnings
    command = to_accept(prepared.plan, chosen.only_against)
    return [as_notice(chosen.weakenings, "contract.unapproved", command=command)], warnings


def _files_changed_by_the_run(plan: Plan) -> list[Notice]:
    names = plan.changed_files()
    if not names:
        return []
    return [Notice.of("changed_by_run", say("baseline.changed_by_run", n=len(names), files=names, first=names[0]))]


def _selected(plan: Plan, options: RunOptions) -> tuple[Sequence[Case], Sequence[CaseKey]]:
    if not options.selection:
        return plan.cases, plan.keys
    positions = options.selection.positions(plan)
    return [plan.cases[position] for position in positions], [plan.keys[position] for position in positions]


def _hash_of(cases: Sequence[Case], keys: Sequence[CaseKey]) -> str:
    running = hashlib.sha256()
    for case, key in zip(cases, keys, strict=True):
        running.update(key.hash.encode() + case_bytes(case))
    return running.hexdigest()[:24]
