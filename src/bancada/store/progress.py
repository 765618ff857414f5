"""How far runs have got, without reading their trials."""

from __future__ import annotations

from bancada.store.runs import Store, StoredRun


def trials_so_far(store: Store, stored: StoredRun) -> int:
    count: int = store._rows("SELECT count(*) FROM trials WHERE run = ?", stored.seq)[0][0]
    return count


def run_totals(store: Store) -> tuple[int, ...]:
    """Figures that change whenever a run starts, ends, is resumed or is deleted."""
    sql = "SELECT count(*), coalesce(max(seq), 0), coalesce(sum(finished * seq), 0) FROM runs"
    return tuple(store._rows(sql)[0])


def live_runs(store: Store) -> list[StoredRun]:
    return [stored for stored in store._runs("NOT finished") if store.is_live(stored)]
