"""Results without personal data or secrets, for whatever leaves the machine. Every format is rendered from these.

Every text of every record is masked, unless its field is marked safe (`records/marks.py`). The fields that are named
here need more than that.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from bancada.analysis.report import Change, Comparison, Finding, Report
from bancada.analysis.result import RunResult
from bancada.analysis.word_diff import word_diff
from bancada.messages import Message, say
from bancada.privacy.found import Found
from bancada.privacy.known_values import Known, RecordMasker
from bancada.privacy.partial_matches import UNMARKED
from bancada.privacy.record_texts import RecordWalk, Special, unused
from bancada.privacy.rules import MaskRules
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord
from bancada.records.marks import CASE_ID, CATEGORY
from bancada.records.trials import CaseResult, Trial

Results = Callable[[Iterable[str] | None], Iterator[CaseResult]]

_DERIVED_ID = re.compile(r"(?=\d*[a-f])[0-9a-f]{10}(?:-[0-9a-f]{6})?(?:-\d{1,4})?")
_DIFF_FRAME = re.compile(r"@@ |[+-]hash [0-9a-f]+\Z")
_LAST_WORDS = re.compile(r"(?:\S*\d\S* ){0,8}\S*\Z")
_NOTHING = Known()


def masked(run_results: Sequence[RunResult], root: Path) -> tuple[list[RunResult], Message]:
    """The results under their own projects' rules, and a sentence that tells readers what was masked.

    Args:
        run_results: Results that are shown together, in which one value gets one placeholder.
        root: The project's root, from which each run's folder is found.
    """
    maskers: list[tuple[MaskRules, RecordMasker]] = []
    runs = []
    for run_result in run_results:
        rules = MaskRules.of_project(root / run_result.run.place)
        masker = next((masker for others, masker in maskers if others == rules), None)
        if masker is None:
            masker = RecordMasker(rules)
            maskers.append((rules, masker))
        runs.append(_MaskedRun(run_result, masker))
    for _, masker in maskers:
        masker.forget_searches()
    with_names = all(rules.names for rules, _ in maskers)
    return [run.result() for run in runs], say("privacy.masked" if with_names else "privacy.masked_but_names")


class _Distinct:
    """Masks names that tell things apart, such as ids. Two never merge: the one that got lost could be what fails."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self.masked: dict[str, str] = {}
        self.originals: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self.masked:
            hidden = self._mask(name)
            if hidden == name:
                return name
            self.masked[name] = unused(hidden, self.originals)
            self.originals[self.masked[name]] = name
        return self.masked[name]


class _MaskedRun:
    """Building it reads the whole run, since a value may first appear where nothing shows it to be personal."""

    def __init__(self, run_result: RunResult, masker: RecordMasker) -> None:
        self._original, self._masker = run_result, masker
        columns = run_result.run.columns
        # A project's rules name the file's columns, whatever role they have.
        self._paths = {role: f"{role}.{columns.get(role, role)}" for role in ("input", "expected", "category", "id")}
        self._id = _Distinct(self._masked_id)
        self._category = _Distinct(lambda name: self._masked_label(name, self._paths["category"]))
        self._label = _Distinct(self._masked_label)
        self._reader = RecordWalk(self._note, self._read_specially())
        self._writer = RecordWalk(self._masked_text, self._masked_specially())
        # Of the record at hand: its texts, its values, and each text once masked. A conversation's calls repeat its
        # messages, so each text is kept, and searched, only once.
        self._texts: dict[tuple[str, str], None] = {}
        self._known = _NOTHING
        self._done: dict[tuple[str, str], str] = {}
        self._in_labels: dict[str, dict[str, Found]] = {}
        self._any_truncated = False

        report = run_result.report
        notices = self._texts_of(*report.reasons, *report.warnings)
        messages = "\n".join(
            [*(text for path, text in notices if not path), report.comparison.message if report.comparison else ""]
        )
        in_report: dict[str, Found] = {}
        for result in run_result.results(None):
            in_report |= self._read_case(result, messages)
        records = [value for value in asdict(run_result).values() if isinstance(value, Struct)]
        in_report |= {
            written: found
            for written, found in masker.read(self._texts_of(*records)).values.items()
            # A shorter number, such as a removed case's id, would be taken for one of the report's figures.
            if len(written) >= UNMARKED or not written.isdigit()
        }
        self._in_report = Known(in_report)

    def result(self) -> RunResult:
        changes: dict[str, Any] = {}
        for name, value in asdict(self._original).items():
            if not callable(value):
                changes[name] = self._masked(value, self._in_report)
            elif name != "results" or self._masker.found_any or self._any_truncated:
                changes[name] = self._masked_results(value)
        return replace(self._original, **changes)

    def _texts_of(self, *records: Struct) -> dict[tuple[str, str], None]:
        self._texts = {}
        for record in records:
            self._reader.record(record)
        return self._texts

    def _note(self, text: str, path: str, mark: str) -> str:
        if mark == CASE_ID:
            if not _DERIVED_ID.fullmatch(text):
                self._texts[self._paths["id"], text] = None
        elif text:
            self._texts[self._paths["category"] if mark == CATEGORY else path, text] = None
        return text

    def _read_specially(self) -> Special:
        def diff(comparison: Comparison) -> str:
            self._note("\n".join(line[1:] for line in comparison.version_diff.split("\n")), "", "")
            return comparison.version_diff

        def pieces(change: Change) -> Any:
            self._reader.data(_sides(change))
            return change.pieces

        return {
            (Case, "input"): lambda case: self._reader.data(case.input, self._paths["input"]),
            (Case, "expected"): lambda case: self._reader.data(case.expected, self._paths["expected"]),
            (Case, "extra"): lambda case: self._reader.data(case.extra, "extra"),
            (Trial, "output"): lambda trial: self._reader.data(trial.output, "output"),
            # Labels are outputs cut short and in lower case, whose values are read from the outputs themselves.
            (GradeRecord, "labels"): lambda grade: grade.labels,
            (Report, "confusion"): lambda report: report.confusion,
            (Comparison, "version_diff"): diff,
            (Change, "pieces"): pieces,
        }

    def _read_case(self, result: CaseResult, messages: str) -> dict[str, Found]:
        """Learn the case's values. Returns those that the report's messages hold, whole or in part."""
        known, trials = self._masker.read(self._texts_of(result)), (*result.trials, *result.reruns)
        self._any_truncated |= any(trial.truncated for trial in trials)
        if not known.values:
            return {}
        for label in {label for trial in trials for grade in trial.grades for label in grade.labels or ()}:
            if left := known.within(label):
                self._in_labels.setdefault(label, {}).update(left)
        names = (result.case.id, result.case.category)
        # Messages are mostly figures, so a short value counts only as the case's id or category.
        quoted = known.within(messages) if messages.strip() else {}
        return {value: found for value, found in quoted.items() if len(value) >= UNMARKED or value in names}

    def _masked_results(self, results: Results) -> Results:
        def masked_results(ids: Iterable[str] | None) -> Iterator[CaseResult]:
            wanted = None if ids is None else [self._id.originals.get(name, name) for name in ids]
            for result in results(wanted):
                known = self._masker.read(self._texts_of(result))
                if known.values or any(trial.truncated for trial in (*result.trials, *result.reruns)):
                    yield self._masked(result, known)
                else:
                    yield result

        return masked_results

    def _masked(self, value: Any, known: Known) -> Any:
        self._known, self._done = known, {}
        return self._writer.data(value)

    def _masked_text(self, text: str, path: str, mark: str) -> str:
        if mark == CASE_ID:
            return self._id(text)
        if mark == CATEGORY:
            return self._category(text)
        if (path, text) not in self._done:
            self._done[path, text] = self._masker.derived(text, self._known, path)
        return self._done[path, text]

    def _masked_id(self, name: str) -> str:
        return name if _DERIVED_ID.fullmatch(name) else self._masker.derived(name, _NOTHING, self._paths["id"])

    def _masked_label(self, label: str, path: str = "") -> str:
        return self._masker.derived(label, Known(self._in_labels.get(label)), path)

    def _masked_specially(self) -> Special:
        finding_names: dict[str, Callable[[str], str]] = {"overall": str, "category": self._category, "case": self._id}
        return {
            (Case, "input"): lambda case: self._writer.data(case.input, self._paths["input"]),
            (Case, "expected"): lambda case: self._writer.data(case.expected, self._paths["expected"]),
            (Case, "extra"): lambda case: self._writer.data(case.extra, "extra"),
            (Trial, "output"): self._output,
            # The report finds a grader's rates by its name, so that must not depend on the case's own values.
            (GradeRecord, "grader"): lambda grade: self._masker.derived(grade.grader, self._in_report),
            (GradeRecord, "reason"): self._reason,
            (GradeRecord, "said"): self._said,
            (GradeRecord, "labels"): lambda grade: tuple(map(self._label, grade.labels)),
            (Report, "confusion"): self._confusion,
            (Finding, "name"): lambda finding: finding_names[finding.scope](finding.name),
            (Comparison, "version_diff"): lambda old: "\n".join(map(self._diff_line, old.version_diff.split("\n"))),
            (Change, "pieces"): self._pieces,
        }

    def _output(self, trial: Trial) -> Any:
        output = trial.output
        if trial.truncated and isinstance(output, str):
            # The rest of a value at the very end was never stored, so nothing can tell what it was.
            output = output[:-200] + _LAST_WORDS.sub("…", output[-200:], count=1)
        return self._writer.data(output, "output")

    def _reason(self, grade: GradeRecord) -> str:
        reason = self._writer.data(grade.reason)
        notes = self._differences(grade)
        return str(say("privacy.with_notes", reason=reason, notes=notes)) if notes else reason

    def _said(self, grade: GradeRecord) -> Any:
        said = self._writer.data(grade.said)
        notes = self._differences(grade)
        return say("privacy.with_notes", reason=said, notes=notes) if notes else said

    def _differences(self, grade: GradeRecord) -> list[Message]:
        if grade.status != "failed" or self._writer.data(grade.reason) == grade.reason:
            return []
        return self._masker.differences(grade.reason, self._known)

    def _confusion(self, report: Report) -> dict[str, dict[str, int]]:
        return {
            self._label(expected): {self._label(produced): trials for produced, trials in row.items()}
            for expected, row in report.confusion.items()
        }

    def _diff_line(self, line: str) -> str:
        return line if _DIFF_FRAME.match(line) else line[:1] + self._masked_text(line[1:], "", "")

    def _pieces(self, change: Change) -> Any:
        """A word diff splits a value among its pieces, so each side is put together, masked and compared again."""
        sides = _sides(change)
        hidden = self._writer.data(sides)
        return change.pieces if hidden is sides else word_diff(*hidden)


def _sides(change: Change) -> list[str]:
    return ["".join(text for kind, text in change.pieces if kind != other) for other in ("added", "removed")]
