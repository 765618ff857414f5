"""Real runs, made in this process, for the tests of report files."""

from pathlib import Path

from bancada import Case, Eval
from bancada.config.plan import prepare
from bancada.config.spec import Origin
from bancada.reports.files import write_reports
from bancada.workflows.options import RunOptions
from bancada.workflows.run import run_eval

ENDINGS = ("md", "xml", "csv", "json", "html")


def run_result(cases, system=str, name="support", model=None, options=None, **settings):
    built = Eval(name, cases=cases, system=system, **settings)
    built.origin = Origin(Path.cwd())
    return run_eval(prepare(built, model=model), RunOptions(**options or {}))


def good(number, category="servico"):
    """Cases that the default system, which echoes its input, gets right."""
    return [Case(f"{category} {n}", f"{category} {n}", id=f"{category}-{n}", category=category) for n in range(number)]


def bad(number, category="desconto"):
    return [Case(f"bruto {n}", "liquido", id=f"{category}-{n}", category=category) for n in range(number)]


def written(ending, *run_results, unmasked=False):
    write_reports(run_results, [f"report.{ending}"], unmasked=unmasked)
    return Path(f"report.{ending}").read_bytes().decode("utf-8-sig")
