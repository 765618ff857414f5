"""Which of an eval's stored runs count: as the next baseline, as how the eval stands, and when old ones are pruned."""

from __future__ import annotations

from collections.abc import Sequence

from bancada.errors import InputError
from bancada.records.runs import Run
from bancada.store.runs import Store, StoredRun


def last_good_run(runs: Sequence[StoredRun]) -> StoredRun | None:
    """Of one eval's runs, newest first, the one to compare with when no baseline is approved."""
    complete = [stored for stored in runs if stored.complete]
    # Were a regression ever the baseline, running again would be enough to pass.
    sound = [stored for stored in standing(complete) if not stored.suspect]
    return next(iter([stored for stored in sound if stored.verdict == "pass"] or sound or complete), None)


def standing(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """Less those that only took a softer look at a version that had got worse: no re-runs, or another baseline."""
    doubts: dict[tuple[str, str], list[Run]] = {}
    for stored in runs:
        if stored.suspect:
            doubts.setdefault((stored.run.version.id, stored.run.case_set), []).append(stored.run)

    def softer(run: Run, doubt: Run) -> bool:
        fewer_reruns = run.confirm < doubt.confirm or run.fresh < doubt.fresh
        return run.graders == doubt.graders and (fewer_reruns or run.baseline not in (None, doubt.baseline))

    return [
        stored
        for stored in runs
        if stored.suspect
        or not any(softer(stored.run, doubt) for doubt in doubts.get((stored.run.version.id, stored.run.case_set), ()))
    ]


def telling(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """The runs that say how the eval stands. A pass of a few cases, or on another model, must not turn it green."""
    return [stored for stored in standing(runs) if not (stored.run.filtered or stored.run.model)]


def prune(store: Store, keep: int, name: str | None = None) -> list[StoredRun]:
    """Delete all but each eval's newest runs, those under way, and those that a verdict still rests on."""
    if keep < 0:
        raise InputError("--prune takes the number of runs to keep of each eval: 0 or more.")
    by_eval: dict[tuple[str, str], list[StoredRun]] = {}
    for stored in store.runs(name):
        by_eval.setdefault((stored.run.eval, stored.run.place), []).append(stored)
    return store.prune(keep, name, {stored.run.id for runs in by_eval.values() for stored in _needed(runs) if stored})


def _needed(runs: Sequence[StoredRun]) -> list[StoredRun | None]:
    """The next run's baseline, and the runs without which an older pass would seem to be how the eval stands."""
    whole = [stored for stored in telling(runs) if stored.finished]
    complete = [stored for stored in whole if stored.complete]
    called = [stored for stored in complete if stored.run.kind != "regrade"]
    # A version's regression is what keeps a softer look at that version from counting.
    doubted = [stored for stored in complete if stored.suspect and stored.run.version.id == complete[0].run.version.id]
    return [last_good_run(runs), *whole[:1], *complete[:1], *called[:1], *doubted[:1]]
