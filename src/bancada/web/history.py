"""The store, read for the pages: evals, their runs, one run, one case."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from bancada.analysis.diffs import diff_versions
from bancada.analysis.report import Rate
from bancada.analysis.sent_changes import comparable
from bancada.errors import InputError
from bancada.messages import say
from bancada.records.trials import CaseResult
from bancada.reports.overview import standing_of
from bancada.reports.page_calls import SharedParts
from bancada.reports.page_data import Data, brief_case, run_data, whole_case
from bancada.reports.transcript import passed_earlier
from bancada.store.runs import Store, StoredRun
from bancada.web.request import ApiRequest, runs_of
from bancada.workflows.history import read_result

# The newest runs that a page lists until it is asked for all.
RUNS_LISTED = 200
VERDICTS_LISTED = 20


class _Point(Struct, gc=False):
    rate: float | None
    cases: int
    scored: int


class _Rates(Struct):
    overall: Rate
    categories: dict[str, _Point]


class _Code(Struct):
    code: str


class _Standing(Struct):
    """What `standing_of` reads of a report."""

    verdict: str
    warnings: list[_Code]
    gated: bool = True


class _Observed(Struct):
    observed: dict[str, str]


def pulse(store: Store, _: ApiRequest) -> Data:
    """What the page polls. It differs whenever there is something new to show."""
    return {"runs": store.totals(), "live": store.under_way()}


def state_of(store: Store, stored: StoredRun) -> str:
    if stored.verdict == "pass":
        return standing_of(store.report(stored, _Standing))
    return stored.verdict or ("running" if store.is_live(stored) else "interrupted")


def summary(store: Store, stored: StoredRun) -> Data:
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
        "state": state_of(store, stored),
    }


def _with_rates(store: Store, stored: StoredRun) -> Data:
    data = summary(store, stored)
    if stored.finished:
        rates = store.report(stored, _Rates)
    elif data["state"] == "running":
        rates = msgspec.convert(read_result(store, stored).report, _Rates, from_attributes=True)
    else:
        return data | {"overall": None, "categories": []}
    categories = [(name, point.rate, point.scored == point.cases) for name, point in rates.categories.items()]
    return data | {"overall": rates.overall, "categories": categories}


def evals(store: Store, _: ApiRequest) -> Data:
    by_eval: dict[tuple[str, str], list[StoredRun]] = {}
    for stored in store.runs():
        by_eval.setdefault((stored.run.eval, stored.run.place), []).append(stored)

    def card(runs: list[StoredRun]) -> Data:
        telling = _telling(runs)
        return {
            "latest": _with_rates(store, telling[0]),
            "later": None if runs[0] is telling[0] else summary(store, runs[0]),
            "runs": len(runs),
            "states": [state_of(store, stored) for stored in reversed(telling[:VERDICTS_LISTED])],
        }

    return {"evals": list(map(card, by_eval.values()))}


def _telling(runs: list[StoredRun]) -> list[StoredRun]:
    """The runs that say how the eval stands. A pass of a few cases, or on another model, must not turn it green."""
    return [stored for stored in runs if not (stored.run.filtered or stored.run.model)] or runs


def _listed(runs: list[StoredRun], ask: ApiRequest) -> list[StoredRun]:
    return runs if ask.everything else runs[:RUNS_LISTED]


def of_eval(store: Store, ask: ApiRequest) -> Data:
    runs = runs_of(store, ask)
    listed = _listed(runs, ask)
    return {
        "runs": [_with_rates(store, stored) for stored in listed],
        "total": len(runs),
        "standing": summary(store, _telling(runs)[0]),
        # The newest run that is left out, which the oldest version listed is a change from.
        "earlier": runs[len(listed)].run.id if len(listed) < len(runs) else None,
    }


def version_change(store: Store, ask: ApiRequest) -> Data:
    """What changed in the system between two runs or, with no run before, what it is made of."""
    after = store.find(ask.run)

    def observed(stored: StoredRun) -> dict[str, str]:
        seen: _Observed = store.report(stored, _Observed) if stored.finished else _Observed({})
        return seen.observed

    if not ask.before:
        version = after.run.version
        # Beside the prompts themselves, a hash of all that were sent is only for comparing.
        sent_texts = {name: text for name, text in observed(after).items() if not text.startswith("(differs by case")}
        return {"parts": list({**version.parts, **sent_texts}.items()), "files": sorted(version.files)}
    before = store.find(ask.before)
    same_cases, same_version = before.case_set == after.case_set, before.run.version.id == after.run.version.id
    sent = comparable(observed(before), observed(after), same_cases=same_cases, same_version=same_version)
    return {"changes": diff_versions(before.run.version, after.run.version, sent, store.text).changes}


def of_run(store: Store, ask: ApiRequest) -> Data:
    stored = store.find(ask.run)
    siblings = store.runs(stored.run.eval, stored.run.place)
    return run_data(read_result(store, stored)) | {
        "state": state_of(store, stored),
        "previous": next((other.run.id for other in siblings if other.seq < stored.seq), None),
        "cases": [brief_case(result) for result in store.results(stored)],
    }


def cases_of_run(store: Store, ask: ApiRequest) -> Data:
    """Every case in full, for search."""
    shared = SharedParts()
    cases = [whole_case(result, shared) for result in store.results(store.find(ask.run))]
    return {"cases": cases, "shared": shared.parts}


def result_in(store: Store, ask: ApiRequest) -> CaseResult:
    stored = store.find(ask.run)
    for result in store.results(stored, [ask.case]):
        return result
    raise InputError(say("report.run_lacks_case", run=stored.run.id, id=ask.case, hint=""))


def of_case(store: Store, ask: ApiRequest) -> Data:
    result = result_in(store, ask)
    if result.rate in (1, None):
        return whole_case(result)
    run_result = read_result(store, store.find(ask.run))
    passed = passed_earlier(run_result, [result]).get(result.case.id)
    return whole_case(result, passed=passed, passed_in=run_result.earlier_run)


def case_across_runs(store: Store, ask: ApiRequest) -> Data:
    runs = runs_of(store, ask)
    found = [(stored, result) for stored in _listed(runs, ask) for result in store.results(stored, [ask.case])]
    if not found:
        raise InputError(say("app.no_run_has_case", name=ask.eval, id=ask.case))
    asked = [(result.case.input, result.case.expected, result.case.file) for _, result in found]
    return {
        "case": whole_case(found[0][1]),
        "runs": [
            summary(store, stored) | {"case": brief_case(result), "edited": now != before}
            for (stored, result), now, before in zip(found, asked, [*asked[1:], asked[-1]], strict=True)
        ],
        "more": len(_listed(runs, ask)) < len(runs),
    }
