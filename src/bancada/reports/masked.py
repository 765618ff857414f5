"""Outcomes without personal data, for files that leave the machine. Every format is rendered from these.

Only users' text is masked, field by field: run ids, versions, codes and figures stay as they are.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from bancada.analysis.diffs import word_diff
from bancada.analysis.report import Change, Comparison, Notice, Report
from bancada.analysis.result import RunResult
from bancada.privacy.detectors import Found
from bancada.privacy.masking import Masker
from bancada.privacy.partial_matches import partial_matches
from bancada.privacy.rules import MaskRules
from bancada.records.calls import Call, ToolCall
from bancada.records.grades import GradeRecord
from bancada.records.runs import Run
from bancada.records.trials import CaseResult, Trial
from bancada.values import as_text

# Personal values by the way that they were written.
Known = Mapping[str, Found]

_DERIVED_ID = re.compile(r"(?=\d*[a-f])[0-9a-f]{10}(?:-[0-9a-f]{6})?(?:-\d{1,4})?")
_DIFF_FRAME = re.compile(r"--- before/|\+\+\+ after/|@@ |[+-]hash [0-9a-f]+\Z")
_LAST_WORDS = re.compile(r"(?:\S*\d\S* ){0,8}\S*\Z")


def masked(run_results: Sequence[RunResult], root: Path) -> tuple[list[RunResult], str]:
    """The outcomes under their own projects' rules, and a sentence that tells readers what was masked."""
    maskers: list[_Masker] = []
    parts = []
    for run_result in run_results:
        rules = MaskRules.of_project(root / run_result.run.place)
        if not any(masker.rules == rules for masker in maskers):
            maskers.append(_Masker(rules))
        parts.append(_Masked(run_result, next(masker for masker in maskers if masker.rules == rules)))
    for masker in maskers:
        masker.recent.cache_clear()
    unchecked = "" if all(masker.checks_names for masker in maskers) else " People's names were not looked for."
    return [part.run_result() for part in parts], f"Personal data is masked.{unchecked}"


class _Masker(Masker):
    """Also masks what is left of a value, and does not search the same prompt again for every trial."""

    def __init__(self, rules: MaskRules) -> None:
        super().__init__(rules)
        self.recent = functools.lru_cache(maxsize=256)(super().find)
        self.found_any = False

    def find(self, text: str, path: str = "") -> list[Found]:
        return self.recent(text, path) if len(text) < 100_000 else super().find(text, path)

    def known(self, texts: Iterable[tuple[str, str]]) -> dict[str, Found]:
        """The personal values in these (path, text) pairs. From now on they are masked everywhere."""
        known = {}
        for path, text in texts:
            self._reserve(text)
            for found in self.find(text, path):
                self._remember(found)
                known[text[found.start : found.end]] = found
                self.found_any = True
        return known

    def derived(self, text: str, known: Known, path: str = "") -> str:
        """A text that was made from others, and so may hold pieces of their values."""
        whole = self.find(text, path) if known else []
        pieces, at = [], 0
        for start, end, value in partial_matches(text, known) if known else ():
            # A longer value that starts or ends the same way is masked as itself.
            if not any(f.start < end and start < f.end and not start <= f.start <= f.end <= end for f in whole):
                pieces += [text[at:start], self._placeholder(known[value])]
                at = end
        return self.text("".join([*pieces, text[at:]]), path)


class _Masked:
    """Building it reads the whole run, since a value may first appear where nothing shows it to be personal."""

    def __init__(self, run_result: RunResult, masker: _Masker) -> None:
        self.original, self.masker = run_result, masker
        report, columns = run_result.report, run_result.run.columns
        # A project's rules name the file's columns, whatever role they have.
        self.paths = {role: f"{role}.{columns.get(role, role)}" for role in ("input", "expected", "category", "id")}
        self.ids: dict[str, str] = {}
        self.originals: dict[str, str] = {}
        self.in_labels: dict[str, Known] = {}
        self.in_messages: dict[str, Found] = {}
        self.any_truncated = False
        said = [notice.message for notice in (*report.reasons, *report.warnings)]
        messages = "\n".join([*said, report.comparison.message if report.comparison else ""])
        for result in run_result.results(None):
            self._read(result, messages)
        version_diff = report.comparison.version_diff if report.comparison else ""
        self.in_diff = masker.known([("", "\n".join(line[1:] for line in version_diff.split("\n")))])
        masker.known(_texts([said, report.observed, run_result.run.version.parts], ""))

    def _read(self, result: CaseResult, messages: str) -> None:
        known, trials = self._known(result), (*result.trials, *result.reruns)
        self.any_truncated |= any(trial.truncated for trial in trials)
        if not known:
            return
        # Messages name cases and categories, and quote the start of an error. The rest of them is figures.
        quoted = [name for name in (result.case.id, result.case.category) if name and name in messages]
        quoted += [trial.error for trial in trials if trial.error and f"{result.case.id}: " in messages]
        self.in_messages |= {value: known[value] for text in quoted for _, _, value in partial_matches(text, known)}
        for label in {label for trial in trials for grade in trial.grades for label in grade.labels or ()}:
            if left := {value: known[value] for _, _, value in partial_matches(label, known)}:
                self.in_labels[label] = {**self.in_labels.get(label, {}), **left}

    def _known(self, result: CaseResult) -> Known:
        case = result.case
        data = {self.paths[role]: getattr(case, role) for role in ("input", "expected", "category")}
        data |= {self.paths["id"]: None if _DERIVED_ID.fullmatch(case.id) else case.id, "extra": case.extra}
        texts = [*_texts(data, ""), ("", case.file.name if case.file else "")]
        for trial in (*result.trials, *result.reruns):
            texts += _texts(trial.output, "output")
            texts += _texts([trial.error, trial.context, [(g.reason, g.fields) for g in trial.grades]], "")
            for call in (*trial.calls, *trial.judge_calls):
                said = [call.instructions, call.messages, call.text, call.error, call.tools, call.params]
                texts += _texts([said, [to_builtins(tool.arguments) for tool in call.tool_calls]], "")
        return self.masker.known(texts)

    def run_result(self) -> RunResult:
        report, run = self._report(self.original.report), self._run(self.original.run)
        if not (self.masker.found_any or self.any_truncated):
            return RunResult(report, run, self.original.results)
        return RunResult(report, run, self._results)

    def _id(self, name: str) -> str:
        if name not in self.ids:
            hidden = name if _DERIVED_ID.fullmatch(name) else self.masker.text(name, self.paths["id"])
            if hidden == name:
                return name
            self.ids[name] = _free(hidden, self.originals)
            self.originals[self.ids[name]] = name
        return self.ids[name]

    def _ids(self, names: Iterable[str]) -> list[str]:
        return [self._id(name) for name in names]

    def _category(self, name: str) -> str:
        return self.categories.get(name) or self.masker.text(name, self.paths["category"])

    @functools.cached_property
    def categories(self) -> dict[str, str]:
        """No two may merge: the one that got lost could be the one that fails."""
        originals: dict[str, str] = {}
        for name in self.original.report.categories:
            hidden = self.masker.derived(name, self.in_labels.get(name, {}), self.paths["category"])
            originals[_free(hidden, originals)] = name
        return {name: hidden for hidden, name in originals.items()}

    def _report(self, report: Report) -> Report:
        confusion: dict[str, dict[str, int]] = {}
        for expected, row in report.confusion.items():
            merged = confusion.setdefault(self._label(expected), {})
            for produced, trials in row.items():
                merged[self._label(produced)] = merged.get(self._label(produced), 0) + trials
        return replace(
            report,
            reasons=[self._notice(notice) for notice in report.reasons],
            warnings=[self._notice(notice) for notice in report.warnings],
            categories={self._category(name): rate for name, rate in report.categories.items()},
            comparison=report.comparison and self._comparison(report.comparison),
            observed={name: self.masker.text(text) for name, text in report.observed.items()},
            failed=self._ids(report.failed),
            unscored=self._ids(report.unscored),
            flaky=self._ids(report.flaky),
            always_failing=self._ids(report.always_failing),
            confusion=confusion,
            fields={self.masker.text(name): rate for name, rate in report.fields.items()},
        )

    def _run(self, run: Run) -> Run:
        floors = run.gate.categories
        return replace(
            run,
            version=replace(run.version, parts={k: self.masker.text(text) for k, text in run.version.parts.items()}),
            graders=tuple(replace(grader, text=self.masker.text(grader.text)) for grader in run.graders),
            gate=replace(run.gate, categories=floors and {self._category(k): floor for k, floor in floors.items()}),
            only_categories=tuple(map(self._category, run.only_categories)),
            only_cases=tuple(self._ids(run.only_cases)),
        )

    def _label(self, label: str) -> str:
        return self.masker.derived(label, self.in_labels.get(label, {}))

    def _message(self, message: str, ids: Iterable[str]) -> str:
        # Removed cases are not in the run, so only their ids' own column can show them to be personal.
        cited = [(self.paths["id"], name) for name in ids if name in message and not _DERIVED_ID.fullmatch(name)]
        return self.masker.derived(message, self.in_messages | self.masker.known(cited))

    def _notice(self, notice: Notice) -> Notice:
        return replace(
            notice,
            message=self._message(notice.message, notice.cases or ()),
            category=notice.category and self._category(notice.category),
            cases=notice.cases and self._ids(notice.cases),
            fix=notice.fix and {name: self.masker.text(text) for name, text in notice.fix.items()},
            line=notice.line and self.masker.text(notice.line),
        )

    def _comparison(self, old: Comparison) -> Comparison:
        names = {"overall": str, "category": self._category, "case": self._id}
        lines = [
            line if _DIFF_FRAME.match(line) else line[:1] + self.masker.derived(line[1:], self.in_diff)
            for line in old.version_diff.split("\n")
        ]
        return replace(
            old,
            message=self._message(old.message, ()),
            version_diff="\n".join(self._file_header(line) for line in lines),
            changes=[self._change(change) for change in old.changes],
            broken=self._ids(old.broken),
            fixed=self._ids(old.fixed),
            added=self._ids(old.added),
            removed=self._ids(old.removed),
            edited=self._ids(old.edited),
            moved={self._id(name): moved for name, moved in old.moved.items()},
            findings=[replace(found, name=names[found.scope](found.name)) for found in old.findings],  # type: ignore[operator]
            accepted=[
                replace(each, reason=self.masker.text(each.reason), cases=tuple(self._ids(each.cases)))
                for each in old.accepted
            ],
        )

    def _file_header(self, line: str) -> str:
        return self.masker.text(line) if line.startswith(("--- before/", "+++ after/")) else line

    def _change(self, change: Change) -> Change:
        """A word diff splits a value among its pieces, so each side is put together, masked and compared again."""
        sides = ["".join(text for kind, text in change.pieces if kind != other) for other in ("added", "removed")]
        before, after = (self.masker.derived(side, self.in_diff) for side in sides)
        pieces = change.pieces if [before, after] == sides else word_diff(before, after)
        return replace(change, name=self.masker.text(change.name), pieces=pieces)

    def _results(self, ids: Iterable[str] | None) -> Iterator[CaseResult]:
        wanted = None if ids is None else [self.originals.get(name, name) for name in ids]
        for result in self.original.results(wanted):
            case, known, masker = result.case, self._known(result), self.masker
            if not known and not any(trial.truncated for trial in (*result.trials, *result.reruns)):
                yield result
                continue
            hidden = replace(
                case,
                id=self._id(case.id),
                category=case.category and self._category(case.category),
                input=masker.learnt(case.input, self.paths["input"]),
                expected=masker.learnt(case.expected, self.paths["expected"]),
                extra=masker.learnt(case.extra, "extra"),
                file=case.file and Path(masker.derived(case.file.name, known)),
            )
            trials, reruns = ([self._trial(t, known) for t in group] for group in (result.trials, result.reruns))
            yield CaseResult(hidden, trials, reruns)

    def _trial(self, trial: Trial, known: Known) -> Trial:
        masker, output = self.masker, trial.output
        if trial.truncated and isinstance(output, str):
            # The rest of a value at the very end was never stored, so nothing can tell what it was.
            output = output[:-200] + _LAST_WORDS.sub("…", output[-200:], count=1)
        return replace(
            trial,
            output=masker.derived(output, known, "output") if type(output) is str else masker.learnt(output, "output"),
            error=trial.error and masker.derived(trial.error, known),
            grades=tuple(self._grade(grade, known) for grade in trial.grades),
            context=masker.learnt(trial.context),
            calls=tuple(self._call(call, known) for call in trial.calls),
            judge_calls=tuple(self._call(call, known) for call in trial.judge_calls),
        )

    def _grade(self, grade: GradeRecord, known: Known) -> GradeRecord:
        return replace(
            grade,
            reason=self.masker.derived(grade.reason, known),
            labels=grade.labels and (self._label(grade.labels[0]), self._label(grade.labels[1])),
            fields=grade.fields and {self.masker.text(name): right for name, right in grade.fields.items()},
        )

    def _call(self, call: Call, known: Known) -> Call:
        def hidden(data: Any) -> Any:
            """A prompt may quote a piece of the case, in any of its texts."""
            if isinstance(data, str):
                return self.masker.derived(data, known)
            if isinstance(data, dict):
                return {key: hidden(item) for key, item in data.items()}
            return [hidden(item) for item in data] if isinstance(data, list) else data

        learnt = self.masker.learnt
        return replace(
            call,
            instructions=hidden(call.instructions),
            messages=hidden(learnt(call.messages)),
            tools=learnt(call.tools),
            params=learnt(call.params),
            text=hidden(call.text),
            tool_calls=[ToolCall(tool.name, hidden(learnt(tool.arguments))) for tool in call.tool_calls],
            error=hidden(call.error),
        )


def _free(name: str, taken: Mapping[str, str]) -> str:
    """One value, written in two ways, has one placeholder; but two ids or categories must stay two."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name} ({number})"
    return free


def _texts(data: Any, path: str) -> Iterator[tuple[str, str]]:
    """Every text, key and number in JSON data, with the dotted path to it."""
    if isinstance(data, str):
        if data:
            yield path, data
    elif isinstance(data, dict):
        for key, item in data.items():
            yield "", str(key)
            yield from _texts(item, f"{path}.{key}" if path else str(key))
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _texts(item, path)
    elif data is not None and not isinstance(data, bool):
        yield path, as_text(int(data) if isinstance(data, float) and data.is_integer() else data)
