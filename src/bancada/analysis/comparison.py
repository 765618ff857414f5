"""A run beside its baseline, in plain words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from bancada.analysis.diffs import VersionDiff
from bancada.analysis.pairing import Pairing
from bancada.analysis.regression import Regression, moved_by_half
from bancada.analysis.report import NO_CATEGORY, Comparison, ComparisonStatus, Moved, Notice
from bancada.analysis.tally import Tally
from bancada.records.baselines import Baseline
from bancada.records.cases import CaseKey
from bancada.stats.paired import detectable_drop
from bancada.stats.rates import paired_difference


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def regression_reasons(cases: Sequence[CaseKey], found: Regression) -> Iterator[Notice]:
    """One reason per category that got worse; the whole eval is named only for what those leave out."""
    if not found.findings:
        return
    categories = {finding.name for finding in found.findings if finding.scope == "category"}
    single = {finding.name for finding in found.findings if finding.scope == "case"}
    groups: dict[str, list[int]] = {}
    for position in found.tested:
        category = cases[position].category or NO_CATEGORY
        if category in categories or cases[position].id in single:
            groups.setdefault(category, []).append(position)

    def reason(subject: str | None, positions: Sequence[int], category: str | None) -> Notice:
        b, k0, c, k = map(sum, zip(*(found.tested[position] for position in positions), strict=True))
        names = [cases[position].id for position in positions if moved_by_half(-found.tested[position].change)]
        if subject is None:
            names = [cases[position].id for position in positions]
            subject = listed(names, 3) + (f" ({category})" if category else "")
        message = f"{subject} got worse: {b}/{k0} before, {c}/{k} {'on re-runs' if found.rerun else 'now'}."
        return Notice("regression", message, category, names)

    for name, positions in groups.items():
        yield reason(name if name in categories else None, positions, cases[positions[0]].category)
    named = {position for positions in groups.values() for position in positions}
    unexplained = not groups or any(
        position not in named and moved_by_half(-row.change) for position, row in found.tested.items()
    )
    if unexplained and any(finding.scope == "overall" for finding in found.findings):
        subject = f"Taken together, the {len(found.tested):,} failed cases" if found.rerun else "The eval as a whole"
        notice = reason(subject, list(found.tested), None)
        fell = (cases[position].category for position, row in found.tested.items() if moved_by_half(-row.change))
        broken = Counter(filter(None, fell))
        where = listed([f"{name} ({n:,})" for name, n in broken.most_common()], 3)
        yield structs.replace(notice, message=f"{notice.message} Cases broke in {where}.") if broken else notice


def compare(
    cases: Sequence[CaseKey], tally: Tally, baseline: Baseline, pairing: Pairing, found: Regression, diff: VersionDiff
) -> Comparison:
    counts = pairing.counts
    delta, interval = paired_difference([row.change for row in counts.values()]) if counts else (None, None)
    detectable = detectable_drop(list(counts.values())) if counts else None
    fixed = [position for position, row in counts.items() if moved_by_half(row.change)]
    moved = {}
    for position in (*found.flipped, *fixed):
        b, k0, c, k = counts[position]
        reruns = tally.all_reruns(position)
        moved[cases[position].id] = Moved((b, k0), (c, k), reruns if reruns[1] else None)
    status = _status(found, better=interval is not None and interval[0] > 0)
    return Comparison(
        status=status,
        message=_in_words(status, cases, found, moved, detectable),
        baseline=baseline.name,
        version=baseline.version.id,
        paired=len(counts),
        delta=delta,
        interval=interval,
        detectable=detectable,
        version_diff=diff.unified,
        changes=diff.changes,
        broken=[cases[position].id for position in found.flipped],
        fixed=[cases[position].id for position in fixed],
        added=pairing.added,
        removed=pairing.removed,
        edited=pairing.edited,
        moved=moved,
        findings=found.findings,
        accepted=list(baseline.accepted),
        cost_per_trial=baseline.cost,
        median_seconds=baseline.seconds,
    )


def _status(found: Regression, *, better: bool) -> ComparisonStatus:
    if found.findings:
        return "regression"
    if found.suspects:
        return "suspect"
    if found.flipped:
        return "noise"
    return "better" if better else "unchanged"


def _in_words(
    status: ComparisonStatus,
    cases: Sequence[CaseKey],
    found: Regression,
    moved: Mapping[str, Moved],
    detectable: float | None,
) -> str:
    if detectable is None:
        return "No case could be compared: none is unchanged and scored on both sides."
    size = f"{max(detectable * 100, 0.1):.{0 if detectable >= 0.015 else 1}f}"
    blind = f"A drop under about {size} points may go unseen."
    if detectable > 0.5:
        blind = "With so few cases, even a large drop may go unseen."
    if status == "regression":
        return " ".join(reason.message for reason in regression_reasons(cases, found))
    if status == "suspect":
        names = listed([cases[position].id for position in found.suspects])
        fails = "fails" if len(found.suspects) == 1 else "fail"
        if all(found.tested[position].before_trials == 1 for position in found.suspects):
            return f"{names} {fails} every time now, but the baseline has one trial: approve one on a good version."
        return f"{names} always passed and {fails} every time now, though the evidence falls short of proof."
    if status == "noise":
        flipped = f"{len(found.flipped):,} {'case' if len(found.flipped) == 1 else 'cases'} flipped"
        reruns = [counts for position in found.flipped if (counts := moved[cases[position].id].reruns)]
        if not found.rerun or not reruns:
            return f"{flipped}. That could be noise; without re-runs, a real break looks the same. {blind}"
        passed, scored = map(sum, zip(*reruns, strict=True))
        return f"{flipped}, then passed {passed}/{scored} re-runs: it could be noise. {blind}"
    return "Better than the baseline, by more than noise." if status == "better" else f"No regression found. {blind}"
