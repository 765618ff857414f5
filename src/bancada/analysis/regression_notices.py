"""A regression or a suspect in words: where it is, what broke, and each thing said once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from bancada.analysis.causes import Alteration, Causes
from bancada.analysis.gate_input import GateInput
from bancada.analysis.ladder import Blocked
from bancada.analysis.measures import PASS, Named, named
from bancada.analysis.paired_measures import Rows, fallen
from bancada.analysis.regression import Regression, rows_by_category
from bancada.analysis.report import Notice
from bancada.analysis.wording import command, measure_name, sentences, some_of
from bancada.messages import Message, say
from bancada.stats.paired import Counts, p_value

# These choose the words and never the verdict. A drop in the whole eval is put down to a category with this p-value,
# and what earlier reasons leave out gets a reason of its own with that one.
STANDS_OUT = 0.01
WORTH_SAYING = 0.05


def regression_reasons(
    gate_input: GateInput, paired: Mapping[str, Rows], found: Regression, *, system_changed: bool
) -> list[Notice]:
    """One reason for each category that got worse. The whole eval is named only for what those leave out."""
    if not found.blocked:
        return []
    writer = _Writer(gate_input, Causes(gate_input, paired), found)
    writer.write_altered_graders(system_changed)
    for measure in found.pooled:
        writer.write_measure(measure, [each for each in found.blocked if each.test.measure == measure])
    return writer.reasons


class _Writer:
    def __init__(self, gate_input: GateInput, causes: Causes, found: Regression) -> None:
        self.input, self.cases, self.causes, self.found = gate_input, gate_input.cases, causes, found
        self.reasons: list[Notice] = []
        # The cases that a reason already speaks for: whatever the measure, and by measure.
        self._on_altered_graders: set[int] = set()
        self._told: dict[str, set[int]] = {}

    def write_altered_graders(self, system_changed: bool) -> None:
        dropped: set[int] = set()
        for blocked in self.found.blocked:
            rows = self.found.pooled[blocked.test.measure]
            dropped.update(position for position in blocked.rows if rows[position].change < 0)
        for (grader, how), positions in _by_altered_grader(self.causes, dropped).items():
            self._on_altered_graders.update(positions)
            names = [self.cases[position].id for position in positions]
            accept = command(self.input.run, "approve", '--accept "REASON"')
            said = sentences(
                _only_on(grader, how, names),
                say("gate.both_changed") if system_changed else say("gate.system_unchanged"),
                None if self.input.run.kind == "approve" else say("gate.mend_or_accept", command=accept),
            )
            category = _shared_category(self.input, positions)
            self.reasons.append(Notice.of("regression", said, category=category, cases=names, grader=grader))

    def write_measure(self, measure: str, blocked: Sequence[Blocked]) -> None:
        if not blocked:
            return
        groups = rows_by_category(self.cases, self.found.pooled[measure])
        whole = next((each for each in blocked if each.test.scope == "overall"), None)
        categories = {each.test.name: each.rows for each in blocked if each.test.scope == "category"}
        singles = {p: row for each in blocked if each.test.scope == "case" for p, row in each.rows.items()}
        if whole:
            standing_out = [name for name, rows in groups.items() if p_value(rows.values()) <= STANDS_OUT]
            # A grader that fell in many categories is one problem, and gets one line.
            if measure == PASS or len(standing_out) == 1:
                for name in standing_out:
                    categories.setdefault(name, {p: whole.rows[p] for p in groups[name] if p in whole.rows})
            elif standing_out:
                singles = {}
        for name, members in groups.items():
            alone = {position: singles.pop(position) for position in members if position in singles}
            if len(members) > 1 and (name in categories or len(alone) == len(members)):
                self._write_group(measure, categories.get(name, alone), name)
            else:
                self._write_cases(measure, alone or categories.get(name, {}))
        self._write_cases(measure, singles)
        if whole:
            self._write_group(measure, whole.rows, None)

    def _untold(self, measure: str, rows: Rows) -> Rows:
        told = self._told.get(measure, set())
        return {p: row for p, row in rows.items() if p not in told and p not in self._on_altered_graders}

    def _write_cases(self, measure: str, rows: Rows) -> None:
        rows = self._untold(measure, rows)
        if rows:
            positions = sorted(rows)
            names = some_of([self.cases[position].id for position in positions], 3)
            category = self.cases[positions[0]].category
            subject = say("gate.in_category", names=names, category=category) if category else names
            self._write(measure, subject, len(positions), rows, positions, category)

    def _write_group(self, measure: str, rows: Rows, name: str | None) -> None:
        """A category, or with no `name` the whole eval."""
        untold = self._untold(measure, rows)
        if not untold or (len(untold) < len(rows) and p_value(untold.values()) > WORTH_SAYING):
            return
        broken = fallen({position: self.found.pooled[measure][position] for position in untold})
        if name is not None:
            self._write(measure, name, 1, rows, broken, self.cases[next(iter(rows))].category)
        else:
            self._write(measure, say("gate.the_eval"), 1, rows, broken, None, self._where(broken))

    def _write(
        self,
        measure: str,
        subject: str | Message,
        subjects: int,
        rows: Rows,
        broken: Sequence[int],
        category: str | None,
        where: Message | None = None,
    ) -> None:
        evidence = _evidence(rows.values(), rerun=self.found.rerun)
        fell = self.causes.fell_on_most(broken)
        owner = self.input.tally.grader_of.get(measure, measure)
        for each in (measure, owner, *fell):
            self._told.setdefault(each, set()).update(rows)
        if measure == PASS:
            causes = others = self.causes.worth_naming(fell)
            said = say("gate.worse", subject=subject, n=subjects, evidence=evidence)
        else:
            causes = self.causes.worth_naming(dict.fromkeys([measure, *fell]))
            others = [each for each in causes if each != measure]
            said = say("gate.worse_on", subject=subject, n=subjects, measure=measure_name(measure), evidence=evidence)
        also = say("gate.what_broke", measures=some_of([*map(measure_name, others)], 3)) if others else None
        names = [self.cases[position].id for position in broken]
        self.reasons.append(
            Notice.of(
                "regression", sentences(said, also, where), category=category, cases=names, **_first_named(causes)
            )
        )

    def _where(self, broken: Sequence[int]) -> Message | None:
        counts = Counter(filter(None, (self.cases[position].category for position in broken)))
        if counts:
            places = [say("gate.with_count", name=name, n=n) for name, n in counts.most_common()]
            return say("gate.broke_in", places=some_of(places, 3))
        if broken:
            return say("gate.broke", names=some_of([self.cases[position].id for position in broken], 3))
        return None


def suspect_notice(gate_input: GateInput, paired: Mapping[str, Rows], found: Regression) -> Notice:
    """It comes up after harmless edits too, so it reads as a next step and not as an alarm."""
    causes, positions = Causes(gate_input, paired), sorted(found.suspects)
    names = [gate_input.cases[position].id for position in positions]
    altered = _by_altered_grader(causes, positions)
    about: Named
    if len(altered) == 1 and len(*altered.values()) == len(positions):
        [(grader, how)] = altered
        said, about = _only_on(grader, how, names), {"grader": grader}
    else:
        rows = [found.pooled[found.suspects[position]][position] for position in positions]
        measures = causes.worth_naming(causes.fell_on_most(positions))
        said = sentences(
            say("gate.suspect", names=some_of(names), n=len(names), evidence=_evidence(rows, rerun=False)),
            say("gate.what_broke", measures=some_of([*map(measure_name, measures)], 3)) if measures else None,
        )
        about = _first_named(measures)
    said = sentences(said, _what_settles(gate_input, found))
    return Notice.of("suspect", said, category=_shared_category(gate_input, positions), cases=names, **about)


def _what_settles(gate_input: GateInput, found: Regression) -> Message | None:
    run = gate_input.run
    if run.kind == "approve":
        return None
    if run.model:
        return say("gate.settle_models")
    if not run.fresh and not run.regraded:
        return say("gate.settle_recorded", command=command(run, "approve", '--accept "REASON"'))
    if not run.confirm:
        return say("gate.settle_with_confirm", run=command(run, "run"), approve=command(run, "approve"))
    if found.not_rerun:
        return say("gate.settle_with_run", command=command(run, "run"))
    return say("gate.settle_with_approve", command=command(run, "approve"))


def _by_altered_grader(causes: Causes, positions: Iterable[int]) -> dict[tuple[str, Alteration], list[int]]:
    groups: dict[tuple[str, Alteration], list[int]] = {}
    for position in sorted(positions):
        if altered := causes.only_altered(position):
            groups.setdefault(altered, []).append(position)
    return groups


def _only_on(grader: str, how: Alteration, names: Sequence[str]) -> Message:
    return say(f"gate.only_on_{how}", names=some_of(names, 3), n=len(names), grader=grader)


def _evidence(rows: Iterable[Counts], *, rerun: bool) -> Message:
    before, before_trials, now, now_trials = map(sum, zip(*rows, strict=True))
    code = "gate.before_and_reruns" if rerun else "gate.before_and_now"
    return say(code, before=before, before_trials=before_trials, now=now, now_trials=now_trials)


def _first_named(measures: Sequence[str]) -> Named:
    """The first field and the first grader among these."""
    found: Named = {}
    for measure in reversed(measures):
        found.update(named(measure))
    return found


def _shared_category(gate_input: GateInput, positions: Iterable[int]) -> str | None:
    categories = {gate_input.cases[position].category for position in positions}
    return categories.pop() if len(categories) == 1 else None
