"""`pytest --evals`: each eval is a test. pytest loads this in every project, so it imports nothing until asked."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from bancada.config.imports import Imports
    from bancada.config.spec import EvalSpec


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("bancada").addoption(
        "--evals", action="store_true", help="Also run the evals in *_eval.py and *_eval.yaml files, one test each."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("evals"):
        config.addinivalue_line("markers", "eval: a Bancada eval, collected by --evals")
        config.pluginmanager.register(_Evals(), "bancada-evals")


class _Evals:
    def __init__(self) -> None:
        self.imports: dict[Path, Imports] = {}
        self.found: dict[tuple[Path, str], EvalSpec] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
        from bancada.config.loading import is_eval_file

        others = yield
        if is_eval_file(file_path.name):
            # pytest takes any named .py file for a test module, and importing it so would mix up folders' modules.
            kept = others.get_result() if _holds_tests(file_path, parent.config) else []
            others.force_result([*kept, EvalFile.from_parent(parent, path=file_path)])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        # From `addopts`, the flag also comes with runs of a single test.
        typed = "--evals" in session.config.invocation_params.args
        if typed and not session.testsfailed and not any(isinstance(item, EvalItem) for item in items):
            raise pytest.UsageError("--evals found no *_eval.py or *_eval.yaml with an eval. Name the evals' folder.")


def _holds_tests(path: Path, config: pytest.Config) -> bool:
    return any(path.match(pattern) for pattern in config.getini("python_files"))


class EvalFile(pytest.File):
    def collect(self) -> Iterator[EvalItem]:
        from bancada.config.imports import Imports
        from bancada.config.loading import load_file
        from bancada.errors import BancadaError
        from bancada.reports.text import escape_control, for_log

        shared: _Evals = self.config.pluginmanager.get_plugin("bancada-evals")  # type: ignore[assignment]
        file = self.path.resolve()
        try:
            evals = load_file(file, shared.imports.setdefault(file.parent, Imports(file.parent)))
        except BancadaError as error:
            raise self.CollectError(for_log(escape_control(str(error)))) from None
        named = self.session.isinitpath(self.path)
        if not evals and not _holds_tests(self.path, self.config):
            problem = f"{self.path.name} has no Eval at its top level."
            if named:
                raise self.CollectError(problem)
            self.warn(pytest.PytestCollectionWarning(problem))
        for each in evals:
            key = (each.origin.folder, each.name.casefold())
            if shared.found.setdefault(key, each).origin.file != each.origin.file or _twice(each, evals):
                raise self.CollectError(f'Two evals in this folder are named "{each.name}". Rename one.')
            item = EvalItem.from_parent(self, name=each.name, eval=each)
            item.add_marker("eval")
            if each.benchmark and not named:
                item.add_marker(pytest.mark.skip(reason="a benchmark: name its file to run it"))
            yield item


def _twice(one: EvalSpec, evals: list[EvalSpec]) -> bool:
    return (
        sum(
            other.name.casefold() == one.name.casefold() and other.origin.folder == one.origin.folder for other in evals
        )
        > 1
    )


class EvalItem(pytest.Item):
    def __init__(self, *, eval: EvalSpec, **node: Any) -> None:
        super().__init__(**node)
        self.eval = eval

    def runtest(self) -> None:
        import click

        from bancada.config.plan import prepare
        from bancada.errors import BancadaError
        from bancada.reports.files import publish
        from bancada.reports.terminal import report_lines
        from bancada.reports.text import escape_control, for_log
        from bancada.workflows.run import run_eval

        try:
            run_result = run_eval(prepare(self.eval))
            publish([run_result], [], unmasked=False)
        except BancadaError as error:
            raise pytest.fail.Exception(for_log(escape_control(str(error))), pytrace=False) from None
        report, text = run_result.report, for_log(click.unstyle("\n".join(report_lines(run_result))))
        if report.verdict != "pass" and not report.benchmark:
            # pytest's short summary shows the first line alone.
            first = for_log(f"{report.verdict.upper()}: {escape_control(report.reasons[0].message)}")
            pytest.fail(f"{first}\n\n{text}", pytrace=False)
        self.add_report_section("call", "report", text)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"eval {self.name}"
