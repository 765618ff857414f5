"""Report files and the step summary: which format, whether the path may be written, and writing it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bancada.errors import InputError
from bancada.files import project_root, write_atomically
from bancada.reports.text import escape_control

if TYPE_CHECKING:
    from bancada.analysis.result import RunResult
    from bancada.messages import Message

# How each format's files begin. Any other file is the user's own, and is never replaced.
_BEGINNINGS = {
    ".html": rb'(?is).{0,1000}<meta name="generator" content="Bancada',
    ".md": rb"<!-- bancada report -->",
    ".xml": rb'<\?xml[^>]*>\s*<testsuites name="bancada"',
    ".csv": rb"\xef\xbb\xbfeval,model,run,verdict,verdict_reasons,id,",
    ".json": rb'\{\s*"format":\s*\d+,\s*"eval":\s*"[^"]*",\s*"run":',
}
_SUMMARY = "GITHUB_STEP_SUMMARY"
# GitHub drops a larger summary whole, and says nothing.
SUMMARY_BYTES = 1024 * 1024


def check_report_paths(paths: Sequence[str], read: Iterable[Path] = ()) -> None:
    """Refuse, before any call, what would go wrong after the last one. `read` are the files that the evals read."""
    sources = {path.resolve() for path in read} if paths else set()
    for name in paths:
        try:
            problem = _problem(Path(name), sources)
        except (OSError, RuntimeError) as error:
            problem = f"cannot write it ({getattr(error, 'strerror', error)}). Choose another place."
        if problem:
            raise InputError(f"--report {name}: {problem}")
    if paths or os.environ.get(_SUMMARY):
        from bancada.privacy.rules import MaskRules

        MaskRules.of_project(Path.cwd())


def _problem(path: Path, sources: set[Path]) -> str | None:
    beginning, target = _BEGINNINGS.get(path.suffix.lower()), path.resolve()
    if beginning is None:
        return "the name must end in .html, .md, .xml, .csv or .json, which chooses the format."
    if target in sources:
        return "an eval reads this file, and the report would replace it. Choose another name."
    if target.exists():
        if not target.is_file():
            return "this is not a file. Choose another name."
        with target.open("r+b") as stream:
            start = stream.read(2000)
        if start and not (re.match(beginning, start) and _is_as_written(path)):
            return "this file exists and is not a Bancada report. Choose another name, or delete it first."
    # Only trying tells: permissions say nothing of read-only disks, or of a name that is too long.
    folder = next(parent for parent in target.parents if parent.exists())
    trial = folder / f".{target.name}.{os.urandom(4).hex()}.tmp"
    trial.touch(exist_ok=False)
    trial.unlink()
    return None


def _is_as_written(path: Path) -> bool:
    """People add columns to a CSV report, to label its outputs."""
    if path.suffix.lower() != ".csv":
        return True
    from bancada.reports.csv_report import has_its_own_columns

    return has_its_own_columns(path)


def write_reports(run_results: Sequence[RunResult], paths: Sequence[str], *, unmasked: bool) -> None:
    if paths:
        _write(*_to_share(run_results, unmasked), paths)


def publish(run_results: Sequence[RunResult], paths: Sequence[str], *, unmasked: bool) -> None:
    """What a command that gates leaves behind: the report files and, in GitHub Actions, the step summary."""
    summary = os.environ.get(_SUMMARY)
    if paths or summary:
        shared, masking = _to_share(run_results, unmasked)
        if summary:
            _add_to_summary(Path(summary), shared, masking)
        _write(shared, masking, paths)


def _to_share(run_results: Sequence[RunResult], unmasked: bool) -> tuple[Sequence[RunResult], Message | None]:
    """The runs as others may see them, and a sentence on what was masked."""
    if unmasked:
        return run_results, None
    from bancada.reports.masked import masked

    return masked(run_results, project_root(Path.cwd()))


def _write(run_results: Sequence[RunResult], masking: Message | None, paths: Sequence[str]) -> None:
    root = project_root(Path.cwd())
    case_files = [root / run_result.run.cases_file for run_result in run_results if run_result.run.cases_file]
    for name in dict.fromkeys(paths):
        # A run can take hours, in which the user may have saved a file of that name.
        check_report_paths([name], case_files)
        write_atomically(Path(name), _pieces(Path(name).suffix.lower(), run_results, masking))


def _pieces(ending: str, run_results: Sequence[RunResult], masking: Message | None) -> Iterator[bytes]:
    if ending == ".md":
        from bancada.reports import markdown

        yield markdown.document(run_results, footnote=masking)
    elif ending == ".html":
        from bancada.reports import html

        yield from html.render(run_results, masking)
    elif ending == ".json":
        from bancada.reports.json_report import json_pieces
        from bancada.reports.overview import advice_for

        advice = {each.model: each for each in advice_for(run_results)}
        for run_result in run_results:
            extra = {"advice": advice.get(run_result.run.model or "")} if advice else {}
            yield from json_pieces(run_result, {**extra, "masked": masking is not None})
    elif ending == ".xml":
        from bancada.reports import junit

        yield from junit.render(run_results)
    else:
        from bancada.reports import csv_report

        yield from csv_report.render(run_results)


def _add_to_summary(path: Path, run_results: Sequence[RunResult], masking: Message | None) -> None:
    """The summary is an extra: trouble with it must not change the exit code."""
    from bancada.reports import markdown

    try:
        with path.open("ab") as stream:
            room = SUMMARY_BYTES - stream.tell() - 2
            text = markdown.document(run_results, footnote=masking, limit=room)
            if len(text) <= room:
                stream.write(b"\n\n" * bool(stream.tell()) + text)
                return
        problem = "it is full"
    except OSError as error:
        problem = error.strerror or str(error)
    print(escape_control(f"The step summary, {path}, was not written: {problem}."), file=sys.stderr)
