"""Going on with a stored run. Its trials are kept only where nothing that they depend on has changed."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from bancada.config.plan import Plan
from bancada.config.selection import Selection
from bancada.errors import InputError
from bancada.records.runs import Run
from bancada.store.runs import Store, StoredRun
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun, new_run, prepare_run


def batch_to_resume(plans: Sequence[Plan], options: RunOptions, kind: str) -> tuple[list[StoredRun | None], RunOptions]:
    """Each plan's run in the latest command that ran any of them, or None if that command never got to it.

    The options come back with that command's batch and filters, for the evals that it had yet to start.
    """
    with Store() as store:
        own = [
            [s for s in store.runs(plan.eval.name, plan.place) if s.run.kind == kind and s.run.model == plan.model]
            for plan in plans
        ]
    latest = max((runs[0] for runs in own if runs), key=lambda stored: stored.seq, default=None)
    if latest is None:
        raise InputError(f"There is nothing to resume: no earlier `bancada {kind}` of this. Run it without --resume.")
    batch = latest.run.batch
    found = [next((stored for stored in runs if stored.run.batch == batch), None) for runs in own]
    return found, structs.replace(options, batch=batch, selection=options.selection or Selection.of_run(latest.run))


def prepare_resume(plan: Plan, options: RunOptions, stored: StoredRun) -> PreparedRun:
    old = stored.run
    # A later model's run names the first model's as its baseline, whatever the command said.
    if options.baseline not in (None, "latest", old.baseline) and not old.model:
        raise InputError(f"Run {old.id} was not started with that --baseline. Drop it, or drop --resume.")
    options = structs.replace(
        options,
        repeats=options.repeats or old.repeats,
        selection=options.selection or Selection.of_run(old),
        by=options.by or old.by,
        baseline=old.baseline,
        confirm=old.confirm,
    )
    if options.by not in ((), old.by):
        raise InputError(f"Run {old.id} was not started with that --by. Drop it, or drop --resume.")
    if changed := differences(old, new_run(plan, options, old.kind)):
        raise InputError(
            f"Cannot resume run {old.id} of {plan.eval.name}: its {' and '.join(changed)} changed, and "
            "old and new trials must not be mixed. Run it without --resume."
        )
    return prepare_run(plan, options, old, stored)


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
