"""A CI log outlives the run, and more people read it than read the cases. There, the terminal report is masked."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from bancada.analysis.result import RunResult
from bancada.files import project_root


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def for_terminal(results: Sequence[RunResult], *, unmasked: bool = False) -> Sequence[RunResult]:
    if unmasked or not in_ci():
        return results
    from bancada.reports.masked import masked

    return masked(results, project_root(Path.cwd()))[0]


def text_for_terminal(text: str, *, unmasked: bool = False) -> str:
    if unmasked or not in_ci():
        return text
    from bancada.privacy.masking import Masker

    return Masker.for_project(Path.cwd()).text(text)
