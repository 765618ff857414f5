"""A stored run in brief, as the lists and the chart show it."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from bancada.analysis.report import Rate
from bancada.messages import Message
from bancada.reports.overview import standing_of
from bancada.reports.page_data import Data
from bancada.store.runs import Store, StoredRun
from bancada.workflows.history import read_result

# The reasons that are about the baseline which an approval replaces, so that the next run would not give them.
_SETTLED_BY_APPROVAL = {"regression", "suspect", "unapproved_change", "stale_baseline", "no_model_calls"}


class _Point(Struct, gc=False):
    rate: float | None
    cases: int = 0
    scored: int = 0


class _Rates(Struct):
    overall: Rate
    categories: dict[str, _Point]
    fields: dict[str, _Point]
    graders: dict[str, _Point] = {}


class _Code(Struct):
    code: str
    said: Message | None = None


class _Standing(Struct):
    """What `standing_of` reads of a report, and the reasons."""

    verdict: str
    reasons: list[_Code]
    warnings: list[_Code]
    gated: bool = True


def is_of_the_product(stored: StoredRun) -> bool:
    """Whether it ran all the cases on the system as it is, and so stands for a version of it."""
    return not (stored.run.filtered or stored.run.model)


def state_of(store: Store, stored: StoredRun) -> str:
    """The run's verdict, or one of `not_gated`, `approved`, `running` and `interrupted`."""
    if stored.verdict is None:
        return "running" if store.is_live(stored) else "interrupted"
    if stored.verdict == "pass":
        return standing_of(store.report(stored, _Standing))
    if stored.run.approved and all(map(_is_settled, store.report(stored, _Standing).reasons)):
        return "approved"
    return stored.verdict


def _is_settled(reason: _Code) -> bool:
    is_cost_rise = reason.said is not None and reason.said.code == "gate.over_rise"
    return is_cost_rise or reason.code in _SETTLED_BY_APPROVAL


def summary(store: Store, stored: StoredRun) -> Data:
    """What names a run, and how it ended."""
    run = stored.run
    return {
        "run": run.id,
        "eval": run.eval,
        "place": run.place,
        "version": run.version.id,
        "started": run.started,
        "kind": run.kind,
        "model": run.model,
        "filtered": run.filtered,
        "benchmark": run.benchmark,
        "approved": run.approved,
        "accepted": run.accepted,
        "state": state_of(store, stored),
    }


def with_rates(store: Store, stored: StoredRun) -> Data:
    """The summary with `rates`, each as (kind, name, rate, whether all cases were scored), worst category first."""
    data = summary(store, stored)
    if stored.finished:
        rates = store.report(stored, _Rates)
    elif data["state"] == "running":
        rates = msgspec.convert(read_result(store, stored).report, _Rates, from_attributes=True)
    else:
        return data | {"overall": None, "rates": []}
    by_kind = {"category": rates.categories, "grader": rates.graders, "field": rates.fields}
    points = [
        (kind, name, point.rate, point.scored == point.cases)
        for kind, named in by_kind.items()
        for name, point in named.items()
    ]
    return data | {"overall": rates.overall, "rates": points}
