"""The store, read for the pages: evals, their runs, one run, one case."""

from __future__ import annotations

from msgspec import Struct

from bancada.analysis.diffs import diff_versions
from bancada.analysis.matching import ASKED
from bancada.analysis.sent_changes import comparable
from bancada.errors import InputError
from bancada.messages import say
from bancada.records.trials import CaseResult
from bancada.reports.page_calls import SharedParts
from bancada.reports.page_data import Data, brief_case, run_data, whole_case
from bancada.reports.transcript import passed_earlier
from bancada.store.pairwise import NAME as PAIRWISE_FILE
from bancada.store.runs import Store, StoredRun
from bancada.web.request import ApiRequest, runs_of
from bancada.web.summaries import is_of_the_product, state_of, summary, with_rates
from bancada.workflows.history import read_result
from bancada.workflows.standing import telling

# The newest runs that a page lists until it is asked for all.
RUNS_LISTED = 200
VERDICTS_LISTED = 20


class _Observed(Struct):
    observed: dict[str, str]


def pulse(store: Store, _: ApiRequest) -> Data:
    """What the page polls. It differs whenever there is something new to show."""
    totals = store.totals()
    # An approval is recorded a moment after its run has ended.
    approved = totals[0] > 0 and store.find("latest").run.approved
    pairwise = store.folder / PAIRWISE_FILE
    judged_at = pairwise.stat().st_mtime if pairwise.exists() else None
    return {"runs": [*totals, approved, judged_at], "live": store.under_way()}


def evals(store: Store, _: ApiRequest) -> Data:
    """How each eval stands."""
    by_eval: dict[tuple[str, str], list[StoredRun]] = {}
    for stored in store.runs():
        by_eval.setdefault((stored.run.eval, stored.run.place), []).append(stored)

    def card(runs: list[StoredRun]) -> Data:
        counting = telling(runs)
        later = None
        if not counting or runs[0] is not counting[0]:
            later = summary(store, runs[0]) | {"softer": is_of_the_product(runs[0])}
        return {
            "eval": runs[0].run.eval,
            "place": runs[0].run.place,
            "standing": with_rates(store, counting[0]) if counting else None,
            "later": later,
            "runs": len(runs),
            "states": [state_of(store, stored) for stored in reversed(counting[:VERDICTS_LISTED])],
        }

    return {"evals": list(map(card, by_eval.values()))}


def _listed(runs: list[StoredRun], asked: ApiRequest) -> list[StoredRun]:
    return runs if asked.everything else runs[:RUNS_LISTED]


def _is_charted(stored: StoredRun) -> bool:
    return is_of_the_product(stored) and stored.finished and stored.rate is not None


def of_eval(store: Store, asked: ApiRequest) -> Data:
    """One eval's runs, newest first, with their rates."""
    runs = runs_of(store, asked)
    listed, counting = _listed(runs, asked), telling(runs)
    softer = {stored.seq for stored in runs if is_of_the_product(stored)} - {stored.seq for stored in counting}
    return {
        "runs": [with_rates(store, stored) | {"softer": stored.seq in softer} for stored in listed],
        "total": len(runs),
        "standing": summary(store, counting[0]) if counting else None,
        # The newest point that is left out, which the oldest version listed is a change from.
        "earlier": next((stored.run.id for stored in runs[len(listed) :] if _is_charted(stored)), None),
        "last_two": [stored.run.id for stored in runs if _is_charted(stored)][:2],
    }


def version_change(store: Store, asked: ApiRequest) -> Data:
    """What changed in the system between two runs or, with no run before, what it is made of."""
    after = store.find(asked.run)

    def observed(stored: StoredRun) -> dict[str, str]:
        seen: _Observed = store.report(stored, _Observed) if stored.finished else _Observed({})
        return seen.observed

    if not asked.before:
        version = after.run.version
        # Beside the prompts themselves, a hash of all that were sent is only for comparing.
        sent_texts = {name: text for name, text in observed(after).items() if not text.startswith("(differs by case")}
        return {"parts": list({**version.parts, **sent_texts}.items()), "files": sorted(version.files)}
    before = store.find(asked.before)
    same_cases = before.case_set == after.case_set or set(store.keys(before)) == set(store.keys(after))
    same_version = before.run.version.id == after.run.version.id
    sent = comparable(observed(before), observed(after), same_cases=same_cases, same_version=same_version)
    changes = diff_versions(before.run.version, after.run.version, sent, store.text).changes
    return {"changes": changes, "same_cases": same_cases}


def of_run(store: Store, asked: ApiRequest) -> Data:
    """One run's report, with a row for each case."""
    stored = store.find(asked.run)
    siblings = store.runs(stored.run.eval, stored.run.place)
    return run_data(read_result(store, stored)) | {
        "state": state_of(store, stored),
        "approved": stored.run.approved,
        "accepted": stored.run.accepted,
        "previous": next((other.run.id for other in siblings if other.seq < stored.seq and _is_charted(other)), None),
        "cases": [brief_case(result) for result in store.results(stored)],
    }


def cases_of_run(store: Store, asked: ApiRequest) -> Data:
    """Every case in full, for search."""
    shared = SharedParts()
    cases = [whole_case(result, shared) for result in store.results(store.find(asked.run))]
    return {"cases": cases, "shared": shared.parts}


def result_in(store: Store, asked: ApiRequest) -> CaseResult:
    """The case that the request names, in the run that it names."""
    stored = store.find(asked.run)
    for result in store.results(stored, [asked.case]):
        return result
    raise InputError(say("report.run_lacks_case", run=stored.run.id, id=asked.case, hint=""))


def of_case(store: Store, asked: ApiRequest) -> Data:
    """One case in full. `asked` differs between two runs where the system was given another input or document."""
    result = result_in(store, asked)
    given = {"asked": result.hash[:ASKED]}
    if result.rate in (1, None):
        return whole_case(result) | given
    run_result = read_result(store, store.find(asked.run))
    passed = passed_earlier(run_result, [result]).get(result.case.id)
    return whole_case(result, passed=passed, passed_in=run_result.earlier_run) | given


def case_across_runs(store: Store, asked: ApiRequest) -> Data:
    """One case in each of an eval's runs that has it, newest first."""
    runs = runs_of(store, asked)
    found = [(stored, result) for stored in _listed(runs, asked) for result in store.results(stored, [asked.case])]
    if not found:
        raise InputError(say("app.no_run_has_case", name=asked.eval, id=asked.case))
    hashes = [result.hash for _, result in found]
    return {
        "case": whole_case(found[0][1]),
        "runs": [
            summary(store, stored) | {"case": brief_case(result), "asked": now[:ASKED], "edited": now != before}
            for (stored, result), now, before in zip(found, hashes, [*hashes[1:], hashes[-1]], strict=True)
        ],
        "more": len(_listed(runs, asked)) < len(runs),
    }
