"""Collects evals as pytest's tests, and runs them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import click
import pytest

from bancada.config.binding import active
from bancada.config.imports import Imports
from bancada.config.loading import is_eval_file, load_file
from bancada.config.plan import prepare
from bancada.config.spec import EvalSpec
from bancada.errors import BancadaError
from bancada.exits import no_early_exit
from bancada.reports.files import publish
from bancada.reports.terminal import report_lines
from bancada.reports.text import escape_control, for_log
from bancada.workflows.finding import stays_out
from bancada.workflows.log_masking import for_terminal
from bancada.workflows.run import run_eval
from bancada.workflows.unclaimed import refuse_unclaimed

PLUGIN = "bancada-evals"


class Evals:
    def __init__(self) -> None:
        self.imports: dict[Path, Imports] = {}
        self.found: dict[tuple[Path, str], EvalSpec] = {}
        self._saw_a_file = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
        others = yield
        if is_eval_file(file_path.name):
            self._saw_a_file = True
            # pytest takes any named .py file for a test module, and importing it so would mix up folders' modules.
            kept = others.get_result() if _holds_tests(file_path, parent.config) else []
            others.force_result([*kept, EvalFile.from_parent(parent, path=file_path)])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, config: pytest.Config) -> None:
        if session.testsfailed:
            return
        try:
            self._refuse_unclaimed(config)
        except BancadaError as error:
            pytest.exit(_safe(str(error)), returncode=error.exit_code)
        # From `addopts`, the flag also comes with runs of a single test. `--lf` leaves out the files that passed.
        typed = "--evals" in config.invocation_params.args
        if typed and not self.found and not (self._saw_a_file and config.getoption("lf", False)):
            raise pytest.UsageError("--evals found no *_eval.py or *_eval.yaml with an eval. Name the evals' folder.")

    def _refuse_unclaimed(self, config: pytest.Config) -> None:
        evals = list(self.found.values())
        plans = []
        for spec in evals:
            # An eval that cannot be read says so when its test runs.
            with contextlib.suppress(BancadaError):
                if not spec.baseline_path.exists():
                    plans.append(prepare(spec, calls=False))
        paths = [config.invocation_params.dir / argument.partition("::")[0] for argument in config.args]
        refuse_unclaimed([path for path in paths if path.exists()], evals, plans)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        """A fixture that patches the project's modules must get the same ones as the eval."""
        with active(item.eval) if isinstance(item, EvalItem) else contextlib.nullcontext():
            yield


def _holds_tests(path: Path, config: pytest.Config) -> bool:
    return any(path.match(pattern) for pattern in config.getini("python_files"))


def _safe(text: str) -> str:
    return for_log(escape_control(text))


def _tell(message: str) -> None:
    os.write(2, f"{message}\n".encode())


class EvalFile(pytest.File):
    def collect(self) -> Iterator[EvalItem]:
        try:
            with no_early_exit(_tell):
                items = list(self._items())
        except BancadaError as error:
            raise self.CollectError(_safe(str(error))) from None
        return iter(items)

    def _items(self) -> Iterator[EvalItem]:
        shared: Evals = self.config.pluginmanager.get_plugin(PLUGIN)  # type: ignore[assignment]
        file = self.path.resolve()
        evals = load_file(file, shared.imports.setdefault(file.parent, Imports(file.parent)))
        named = self.session.isinitpath(self.path)
        if not evals and not _holds_tests(self.path, self.config):
            problem = f"{self.path.name} has no Eval at its top level."
            if named:
                raise self.CollectError(problem)
            self.warn(pytest.PytestCollectionWarning(problem))
        keys = [(each.origin.folder, each.name.casefold()) for each in evals]
        for key, each in zip(keys, evals, strict=True):
            if shared.found.setdefault(key, each).origin.file != each.origin.file or keys.count(key) > 1:
                raise self.CollectError(f'Two evals in this folder are named "{each.name}". Rename one.')
            item = EvalItem.from_parent(self, name=each.name, eval=each)
            item.add_marker("eval")
            if not named and stays_out(each):
                item.add_marker(pytest.mark.skip(reason="a benchmark: name its file to run it"))
            yield item


class EvalItem(pytest.Function):
    """It is a `Function`, since only those get fixtures."""

    def __init__(self, *, eval: EvalSpec, **node: Any) -> None:
        super().__init__(callobj=lambda: self._run(), **node)
        self.eval = eval

    def _run(self) -> None:
        try:
            with no_early_exit(_tell):
                result = run_eval(prepare(self.eval))
            publish([result], [], unmasked=False)
            [shown] = for_terminal([result])
        except BancadaError as error:
            raise pytest.fail.Exception(_safe(str(error)), pytrace=False) from None
        report, text = shown.report, for_log(click.unstyle("\n".join(report_lines(shown))))
        if report.verdict != "pass" and not report.benchmark:
            # pytest's short summary shows the first line alone.
            first = _safe(f"{report.verdict.upper()}: {report.reasons[0].message}")
            pytest.fail(f"{first}\n\n{text}", pytrace=False)
        self.add_report_section("call", "report", text)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"eval {self.name}"
