"""Failures that still hold the right answer in a new wrapping, and the grader line that would read it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from bancada.errors import InputError, Unscored
from bancada.graders.base import Grader, Sample
from bancada.graders.builtin.fields import Fields
from bancada.graders.builtin.label import as_label
from bancada.graders.comparing import Comparing
from bancada.graders.reading import wrappings
from bancada.graders.reading.picking import Absent, Picker, structured
from bancada.graders.spec import to_spec
from bancada.graders.suite import GraderSuite
from bancada.records.format_break import FormatBreak
from bancada.records.trials import CaseResult, Trial
from bancada.values import as_text

# Candidates are tried on this many failed and passed outputs, spread over the first `SCANNED` cases.
SAMPLE = 120
SCANNED = 10_000
# How far an extractor must get, from chance to all.
CLEARLY = 0.25
# The share of the failures that it must explain.
WORTH_SAYING = 0.1


def diagnose(
    suite: GraderSuite, results: Callable[[], Iterable[CaseResult]], some: Sequence[CaseResult] = ()
) -> FormatBreak | None:
    """It calls no model and none of the user's code.

    `some` is a sample of a large run, rich in failures. Where those are all plainly wrong, the rest is not read.
    """
    for name, grader in suite.graders.items():
        if not isinstance(grader, Comparing | Fields) or grader.blocking:
            continue
        if some and (glance := _Search(grader, name, some)).failed and not glance.suspects:
            continue
        fix = _Search(grader, name, results()).best_fix()
        found = fix and _effect(suite, name, _repaired(grader, fix), fix, results())
        if found:
            return found
    return None


class _Spread:
    """At most `SAMPLE` of a stream's items, evenly spaced."""

    def __init__(self, grader: Grader) -> None:
        self._grader = grader
        self.items: list[Sample] = []
        self.seen = 0
        self._step = 1

    def add(self, result: CaseResult, trial: Trial) -> None:
        if self.seen % self._step == 0:
            self.items.append(_as_read(self._grader, result, trial))
            if len(self.items) > SAMPLE:
                self.items, self._step = self.items[::2], self._step * 2
        self.seen += 1


class _Search:
    def __init__(self, grader: Comparing | Fields, name: str, results: Iterable[CaseResult]) -> None:
        self.grader = grader
        failed, passed, everything = _Spread(grader), _Spread(grader), _Spread(grader)
        for scanned, result in enumerate(results):
            if scanned >= SCANNED and failed.seen >= SAMPLE:
                break
            for trial in result.trials:
                status = _status_by(name, trial)
                if status in ("passed", "failed") and not trial.truncated:
                    (passed if status == "passed" else failed).add(result, trial)
                    everything.add(result, trial)
        self.failed, self.passed = failed.items, passed.items
        self.passes_per_failure = passed.seen / max(1, failed.seen)
        self.expected = [sample.case.expected for sample in everything.items]
        self.answers = self._known_answers()
        self.suspects = [sample for sample in self.failed if not self._plainly_wrong(sample)]

    def _known_answers(self) -> set[str]:
        if not isinstance(self.grader, Comparing):
            return set()
        return {as_label(answer) for expected in self.expected for answer in self.grader.accepted(expected)}

    def _plainly_wrong(self, sample: Sample) -> bool:
        """The grader found an answer where it looked. Another part of the output being right does not excuse it."""
        try:
            got = self.grader.pick(sample.output)
        except Absent:
            return False
        if isinstance(self.grader, Fields):
            data, expected = structured(got), structured(sample.case.expected)
            return isinstance(data, dict) and isinstance(expected, dict) and bool(data.keys() & expected.keys())
        return self.grader.is_bare(got) or as_text(got).strip().casefold() in self.answers

    def _candidates(self) -> Iterable[dict[str, str]]:
        outputs = [sample.output for sample in self.suspects]
        yield from ({"field": path} for path in wrappings.paths(outputs))
        if isinstance(self.grader, Fields):
            yield from ({"extract": pattern} for pattern in wrappings.JSON_INSIDE)
            return
        texts = [text for sample in self.suspects if (text := self._text(sample)) is not None]
        if texts:
            yield from ({"extract": pattern} for pattern in wrappings.patterns(texts))
            if self.grader.name == "number":
                yield {"extract": wrappings.LAST_AMOUNT}

    def _text(self, sample: Sample) -> str | None:
        """What `extract=` would be applied to."""
        try:
            text = Picker(self.grader.name, self.grader.pick.field, None)(sample.output)
        except Absent:
            return None
        return text if isinstance(text, str) else None

    def best_fix(self) -> dict[str, str] | None:
        if not self.suspects:
            return None
        best, best_gain = None, 0.0
        for fix in self._candidates():
            repaired = _repaired(self.grader, fix)
            read = [sample for sample in self.suspects if _finds_something(repaired, sample)]
            right = sum(bool(_passes(repaired, sample)) and self._meant(repaired, fix, sample) for sample in read)
            share = right / len(self.failed)
            # One or two right among wrong ones may be luck, with so many candidates.
            if share <= best_gain or share < WORTH_SAYING or right < min(3, len(read)):
                continue
            lost = sum(not _passes(repaired, sample) for sample in self.passed) / max(1, len(self.passed))
            gain = share - lost * self.passes_per_failure
            if gain > best_gain and self._beats_chance(repaired, read, right):
                best, best_gain = fix, gain
        return best

    def _meant(self, repaired: Comparing | Fields, fix: dict[str, str], sample: Sample) -> bool:
        if "extract" not in fix or repaired.pick.pattern is None or isinstance(repaired, Fields):
            return True
        text = self._text(sample)
        return text is not None and wrappings.is_asserted(repaired.pick.pattern, text, self.answers)

    def _beats_chance(self, repaired: Grader, read: list[Sample], right: int) -> bool:
        """Chance is how often the same outputs would pass against the expected values of cases drawn at random."""
        values = {as_text(expected): expected for expected in self.expected}
        pool = self.expected if len(values) <= 20 else self.expected[:: len(self.expected) // 20]
        weights = Counter(map(as_text, pool))
        lucky = sum(
            weight
            for sample in read
            for text, weight in weights.items()
            if _passes(repaired, Sample(replace(sample.case, expected=values[text]), sample.output))
        )
        chance = lucky / len(pool) / len(read)
        return right / len(read) >= chance + CLEARLY * (1 - chance)


def _as_read(grader: Grader, result: CaseResult, trial: Trial) -> Sample:
    """The trial with the output that the grader reads, which of a conversation is the last reply."""
    sample = Sample(result.case, trial.output, steps=trial.steps, conversation=trial.ended is not None)
    replies = sample.replies()
    if replies and not grader.wants_the_list(sample):
        return Sample(result.case, replies[-1].value)
    return Sample(result.case, trial.output)


def _status_by(name: str, trial: Trial) -> str | None:
    return next((grade.status for grade in trial.grades if grade.grader == name), None)


def _repaired(grader: Comparing | Fields, fix: dict[str, str]) -> Any:
    assert grader.factory is not None
    return grader.factory(**{**grader.options, **fix})


def _finds_something(grader: Comparing | Fields, sample: Sample) -> bool:
    try:
        unwrapped = as_text(grader.pick(sample.output)).strip() != as_text(sample.output).strip()
    except Absent:
        return False
    return unwrapped or bool(_passes(grader, sample))


def _passes(grader: Grader, sample: Sample) -> bool | None:
    try:
        return grader.grade(sample).passed
    except (Unscored, InputError):
        return None


def _effect(
    suite: GraderSuite, name: str, repaired: Grader, fix: dict[str, str], results: Iterable[CaseResult]
) -> FormatBreak | None:
    """Every stored output under the repaired grader, as `regrade` would have it."""
    cases, total, scored, at_most = [], 0.0, 0, False
    for result in results:
        outcomes = [_would_pass(name, repaired, result, trial) for trial in result.trials]
        known = [outcome for outcome in outcomes if outcome is not None]
        if not known:
            continue
        rate = sum(known) / len(known)
        total, scored = total + rate, scored + 1
        if rate > (result.rate or 0):
            cases.append(result.case.id)
            at_most |= any(grade.status == "skipped" for trial in result.trials for grade in trial.grades)
    if not cases:
        return None
    written = suite.in_place_of(name, repaired)
    line = _yaml_line({name: to_spec(written)}) if suite.is_named else f"- {_yaml_line(to_spec(written))}"
    return FormatBreak(cases, fix, repr(written), line, total / scored, name, at_most)


def _yaml_line(mapping: dict[str, Any]) -> str:
    import yaml

    text = yaml.safe_dump(mapping, default_flow_style=True, allow_unicode=True, width=10_000, sort_keys=False)
    return text.strip()[1:-1]


def _would_pass(name: str, repaired: Grader, result: CaseResult, trial: Trial) -> bool | None:
    if trial.truncated or _status_by(name, trial) is None:
        return None if trial.status == "unscored" else trial.status == "passed"
    others = {grade.status for grade in trial.grades if grade.grader != name}
    passed = _passes(repaired, _as_read(repaired, result, trial))
    if passed is False or "failed" in others:
        return False
    return None if "unscored" in others else passed
